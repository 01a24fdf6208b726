"""Suites with other models, labelled entries and traces."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from scipy.optimize import Bounds

from svmqp import InputError, Problem, TopK, bench, solve
from svmqp._bench.suites.plan import plan_of
from svmqp._bench.suites.suite import suite_of
from tests.bench.made_up import VERSION_1, keys, record, stored, write
from tests.family import EPSILON, MODELS, NU, C, optimum_of
from tests.family import data as family_data

pytestmark = pytest.mark.usefixtures("no_workers")
VERSION_2 = Path(__file__).with_name("version2")
VERSION_3 = Path(__file__).with_name("version3")
VERSION_4 = Path(__file__).with_name("version4")


def cases(tables, **given):
    tasks = plan_of(suite_of(None, tables, {"solvers": "auto", "penalties": "l1"} | given)).tasks
    return [task.case for task in tasks]


@pytest.mark.usefixtures("no_page")
@pytest.mark.slow
def test_each_table_poses_its_own_model(tmp_path):
    X, t, y, s = family_data()
    X, t, y = (each.repeat(s.astype(int), axis=0) for each in (X, t, y))
    regression = {"arrays": (X, t), "task": "regression"}
    tables = {
        "svr": regression | {"epsilon": EPSILON},
        "nu_svr": regression | {"nu": NU},
        "nu_svc": {"arrays": (X, y), "nu": NU},
        "one_class": {"arrays": (X, None), "task": "one_class", "nu": NU},
        "no_intercept": {"arrays": (X, y), "fit_intercept": False},
        "signs": {"arrays": (X, y), "constraints": {"lower": 0}},
        "band_and_box": {"arrays": (X, y), "constraints": MODELS["band_and_box"][0]["constraints"]},
        "top_k": {"arrays": (X, y), "penalties": {"top_k": 25}},
    }
    tables = {name: {"penalties": "l1"} | table for name, table in tables.items()}
    runs = bench(tmp_path, data=tables, solvers="auto", C=C).to_dict()["runs"]
    assert len(runs) == len(tables)
    for run in runs:
        optimum = optimum_of(run["data"].partition(",")[0], "linear")
        assert run["primal"] == pytest.approx(optimum, rel=1e-5)


def test_models_on_one_data_set_stay_apart():
    changes = [{}, {"nu": 0.2}, {"nu": 0.2000001}, {"fit_intercept": False}]
    changes += [{"constraints": {"lower": low}} for low in (0, -1, [0, 0, 0, -1], [0, 0, -1, 0])]
    found = cases([{"bundled": "iris"} | each for each in changes])
    assert len({case.model for case in found}) == len(changes)
    assert {case.data for case in found} == {"iris"}


def test_a_regression_file_keeps_its_targets(tmp_path):
    (tmp_path / "t.csv").write_text("x,t\n0,0.5\n1,2.5\n2,4.5\n")
    suite = suite_of(None, [{"file": tmp_path / "t.csv", "task": "regression"}], {})
    assert plan_of(suite).tasks[0].problem.targets.tolist() == [0.5, 2.5, 4.5]


def test_a_flag_that_a_model_cannot_take_leaves_that_model_out():
    tables = [
        {"bundled": "iris"} | each for each in ({}, {"nu": 0.2}, {"constraints": {"lower": 0}})
    ]
    assert len(cases(tables, penalties="squared_sum", kernels="rbf")) == 1


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"task": "ranking"}, "task must be one of"),
        ({"task": ["regression"]}, "task must be one of"),
        ({"task": "one_class"}, "needs nu"),
        ({"nu": "a"}, "nu"),
        ({"epsilon": 1}, "epsilon is for"),
        ({"bundled": "diabetes"}, "has targets"),
        ({"trace": "yes"}, "trace"),
        ({"nu": 0.2, "penalties": "hard"}, "nothing to run"),
        ({"constraints": {"low": 0}}, "Did you mean 'lower'"),
        ({"constraints": {"A": "x"}}, "must be numbers"),
        ({"constraints": {"lower": "x"}}, "limits must be"),
        ({"penalties": {"top_k": 0}}, "positive"),
        ({"penalties": {"top_k": 1, "sigma": 2}}, "not a mixture"),
        ({"penalties": {"convex": "nowhere:f"}}, "Cannot load the penalty"),
    ],
)
def test_a_bad_model_is_refused_before_any_run(table, words):
    with pytest.raises(InputError, match=words):
        cases([{"bundled": "iris"} | table], penalties=None)


@pytest.mark.slow
def test_records_of_format_2_open_report_and_resume(tmp_path):
    shutil.copy(VERSION_2 / "results.jsonl", tmp_path)
    result = bench(tmp_path, VERSION_2 / "suite.toml")
    assert "10 of the 10 runs are already done." in result.notices
    runs = result.to_dict()["runs"]
    assert all(any(old.items() <= run.items() for run in runs) for old in stored(VERSION_2))
    page = result.report.read_text("utf-8")
    assert page.count('alt="Gap against time') == 2 and "max_iter 4" in page
    with open(tmp_path / "results.csv") as file:
        assert "trace" not in next(csv.reader(file))


@pytest.mark.usefixtures("no_page")
def test_records_of_format_3_say_what_was_supplied(tmp_path):
    shutil.copy(VERSION_3 / "results.jsonl", tmp_path)
    result = bench(tmp_path, report_only=True)
    runs = result.to_dict()["runs"]
    assert all(any(old.items() <= run.items() for run in runs) for old in stored(VERSION_3))
    with open(tmp_path / "results.csv") as file:
        assert {row["supplied"] for row in csv.DictReader(file)} == {"", "b", "lam"}
    with pytest.raises(InputError, match="'supplied' is not valid"):
        bench(write(tmp_path, [record("a", supplied=["luck"])]), report_only=True)


@pytest.mark.usefixtures("no_page")
def test_records_of_format_4_have_each_side_and_any_traceback(tmp_path):
    shutil.copy(VERSION_4 / "results.jsonl", tmp_path)
    runs = bench(tmp_path, report_only=True).to_dict()["runs"]
    assert all(any(old.items() <= run.items() for run in runs) for old in stored(VERSION_4))
    liar, loose, raises = runs
    assert liar["dual_shortfall"] > 0.1 and loose["primal_excess"] > 0
    assert raises["traceback"].startswith("outsiders.py, line") and "/" not in raises["traceback"]


@pytest.mark.usefixtures("no_page")
def test_records_of_format_1_grow_by_records_of_the_newest_format(tmp_path):
    shutil.copy(VERSION_1 / "results.jsonl", tmp_path)
    solvers = ["auto", "clarabel", "osqp", "hasty=interior[max_iter=2]"]
    result = bench(tmp_path, VERSION_1 / "suite.toml", solvers=solvers, trace=True)
    records = stored(tmp_path)
    assert [each["format"] for each in records] == [1] * 15 + [4] * 6
    assert len(set(keys(records))) == 21 and records[-1]["trace"]["iterations"][-1] == 2
    assert "earlier release" in str(result) and "have no trace" in result.notices[-1]


@pytest.mark.parametrize("trace", [3, {}, {"label": "a", "seconds": [1]}])
def test_a_damaged_trace_is_named(tmp_path, trace):
    with pytest.raises(InputError, match="'trace' is not valid"):
        bench(write(tmp_path, [record("a", trace=trace)]), report_only=True)


@pytest.mark.slow
def test_labels_models_and_settings_stay_text(tmp_path):
    trace = stored(VERSION_2)[0]["trace"] | {"label": "<script>"}
    words = {"model": "=1+<script>", "settings": {"=<script>": "<script>"}, "trace": trace}
    result = bench(write(tmp_path, [record("$\\frac$<script>", **words)]), report_only=True)
    assert "<script" not in result.report.read_text("utf-8")
    with open(tmp_path / "results.csv") as file:
        (row,) = csv.DictReader(file)
    assert row["model"].startswith("'=") and row["settings"].startswith("'=")
    assert json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.usefixtures("no_page")
def test_a_problem_brings_its_own_model_penalty_C_and_kernel(tmp_path):
    X, t, y, s = family_data()
    data = {
        "weighted": Problem(X, y, "squared_sum", 0.3, "rbf", gamma=0.2, sample_weight=s),
        "quantile": Problem(X, t, task="regression", quantile=0.8, fit_intercept=False),
        "bounded": Problem(X, y, TopK(5), constraints=Bounds(0, 1)),
        "given": Problem(X @ X.T, y, kernel="precomputed", nu=NU),
        "alone": Problem(X, task="one_class", nu=NU, kernel=lambda A, B: (A @ B.T + 1) ** 2),
    }
    runs = bench(tmp_path, data=data, solvers="auto").to_dict()["runs"]
    found = {run["data"].partition(",")[0]: run["primal"] for run in runs}
    wanted = {name: solve(problem).certificate.primal for name, problem in data.items()}
    assert len(runs) == len(data) and found == pytest.approx(wanted, rel=1e-6)
    data["weighted"] = Problem(X, y, "squared_sum", 0.3, "rbf", gamma=0.3, sample_weight=s)
    with pytest.raises(InputError, match="'weighted' has changed"):
        bench(tmp_path, data=data, solvers="auto")


def test_the_call_replaces_what_it_gives_of_a_problem():
    X, _, y, _ = family_data()
    data = {"mine": Problem(X, y, "squared_sum", 0.3, "rbf", fit_intercept=False)}
    found = cases(data, penalties=None, C=[1, 2]) + cases(data, kernels="linear")
    assert [(case.penalty, case.C, case.kernel, case.model) for case in found] == [
        ("squared_sum", 1, "rbf", "SVC, no intercept"),
        ("squared_sum", 2, "rbf", "SVC, no intercept"),
        ("l1", 0.3, "linear", "SVC, no intercept"),
    ]
    with pytest.raises(InputError, match="Leave out kernels"):
        cases(Problem(X @ X.T, y, kernel="precomputed"), kernels="rbf")
