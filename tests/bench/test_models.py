"""Suites with other models, labelled entries and traces."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from svmqp import InputError, bench
from svmqp._bench.suites.plan import plan_of
from svmqp._bench.suites.suite import suite_of
from tests.bench.made_up import VERSION_1, keys, record, stored, write
from tests.family import EPSILON, MODELS, NU, C, optimum_of
from tests.family import data as family_data

pytestmark = pytest.mark.usefixtures("no_workers")
VERSION_2 = Path(__file__).with_name("version2")
VERSION_3 = Path(__file__).with_name("version3")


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
    assert "Supplied for model_only primal: the best known lower" in " ".join(str(result).split())
    with open(tmp_path / "results.csv") as file:
        assert {row["supplied"] for row in csv.DictReader(file)} == {"", "b", "lam"}
    with pytest.raises(InputError, match="'supplied' is not valid"):
        bench(write(tmp_path, [record("a", supplied=["luck"])]), report_only=True)


@pytest.mark.usefixtures("no_page")
def test_records_of_format_1_grow_by_records_of_the_newest_format(tmp_path):
    shutil.copy(VERSION_1 / "results.jsonl", tmp_path)
    solvers = ["auto", "clarabel", "osqp", "hasty=interior[max_iter=2]"]
    result = bench(tmp_path, VERSION_1 / "suite.toml", solvers=solvers, trace=True)
    records = stored(tmp_path)
    assert [each["format"] for each in records] == [1] * 15 + [3] * 6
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
