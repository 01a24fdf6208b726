import sys

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import SVC

from svmqp import Huber, InputError, bench
from svmqp._bench.suites.generators import GENERATORS
from svmqp._bench.suites.plan import plan_of
from svmqp._bench.suites.suite import DEFAULTS, suite_of
from svmqp._solvers.registry import BASELINES, COMPARED
from tests.reference import blobs, objective

SUITE = """\
solvers = ["interior", "auto"]
penalties = ["hard", "l1", {F = "huber:3", sigma = 2}]
C = [0.5, 2]
repeats = 2

[[data]]
file = "rows/café.csv"
label = "kind"
kernels = ["linear", {name = "rbf", gamma = 0.5}]

[[data]]
generate = "overlapping"
rows = [20, 10]
features = 3
penalties = "squared_sum"
"""


@pytest.fixture
def planned(tmp_path):
    """The plan of a suite whose file is not in the working folder."""
    (tmp_path / "rows").mkdir()
    (tmp_path / "rows/café.csv").write_text("kind,a\nx,0\nx,1\ny,2\nz,3\nz,5\n")

    def plan(text, **flags):
        (tmp_path / "suite.toml").write_bytes(text.encode() if isinstance(text, str) else text)
        return plan_of(suite_of(tmp_path / "suite.toml", None, flags))

    return plan


def outline(plan):
    return [task.key for task in plan.tasks], plan.meanings, plan.settings


def test_a_suite_is_the_product_of_its_axes(planned):
    plan = planned(SUITE)
    # The hard margin has no C, and auto has no form.
    assert len(plan.tasks) == 2 * 3 * ((1 + 2 * 2) * 2 + 2 * 2)
    cases = {task.case: task.problem for task in plan.tasks}
    assert {case.data for case in cases} == {"café.csv", "overlapping 10x3", "overlapping 20x3"}
    (problem,) = [
        problem
        for case, problem in cases.items()
        if (case.penalty, case.C, case.kernel) == ("Huber(3), sigma=2", 2, "rbf (gamma=0.5)")
    ]
    assert isinstance(problem.penalty.F, Huber) and problem.penalty.sigma == 2
    assert (problem.C, problem.kernel.gamma, list(problem.y)) == (2, 0.5, [-1, -1, -1, 1, 1])
    assert any("class z stands against the rest" in notice for notice in plan.notices)


def test_a_flag_replaces_the_setting_everywhere(planned):
    text = SUITE + "[solver_options.interior]\nmax_iter = 5\n"
    plan = planned(text, penalties=["l1"], C=[7], solvers=["osqp"], repeats=1)
    assert {(t.key.penalty, t.key.C, t.key.solver) for t in plan.tasks} == {("l1", 7, "osqp")}


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SUITE,
        SUITE.replace("\n", "\r\n"),
        SUITE.replace("\n", "  # a note\n\t").rstrip(),
        SUITE.replace('"', "'"),
        SUITE.replace("[0.5, 2]", "[5e-1, 2.0, 2,]").replace("sigma = 2", "sigma = 2.0"),
        SUITE.replace('"interior", "auto"', '"Interior", "AUTO"'),
    ],
    ids=["BOM", "CRLF", "comments", "single quotes", "numbers", "capitals"],
)
def test_a_suite_as_people_save_it_is_the_same_suite(planned, saved):
    assert outline(planned(saved)) == outline(planned(SUITE))


@pytest.mark.parametrize("data", ['data = "{}"', 'data = ["{}"]', '[data]\nfile = "{}"'])
def test_data_may_be_written_shortly(planned, tmp_path, data):
    (tmp_path / "a.svm").write_text("1 1:1\n-1 1:-1\n")
    assert outline(planned(data.format("a.svm"))) == outline(planned('[[data]]\nfile = "a.svm"'))


WINE = '\n[[data]]\nbundled = "wine"\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no data is named"),
        ("data = []", "data is empty"),
        ('solver = "osqp"' + WINE, "Did you mean 'solvers'"),
        ("time-limit = 3" + WINE, "Did you mean 'time_limit'"),
        ("c = 3" + WINE, "Did you mean 'C'"),
        (WINE + "repeats = 3", "Move it above the first"),
        (WINE + "rows = 3", "'rows' is not a setting here"),
        (WINE + 'generate = "sparse"', "needs one of file, bundled and generate"),
        (WINE + 'scale = "false"', "scale must be true or false"),
        (WINE + "name = 3", "name must be text"),
        (WINE.replace("wine", "beer"), "bundled must be one of"),
        ("solvers = [“osqp”]" + WINE, "line 1.*straight quotes"),
        ("C = 0,5" + WINE, "line 1"),
        ('C = "1"' + WINE, "C must be a positive"),
        ("C = [1, 0]" + WINE, "C must be a positive"),
        ("C = []" + WINE, "C is empty"),
        ("tol = 2" + WINE, "must be below 1"),
        ("time_limit = inf" + WINE, "time_limit must be"),
        ('memory_limit = "4GB"' + WINE, "It is in MB"),
        ("repeats = true" + WINE, "repeats must be a whole number"),
        ("threads = 99999" + WINE, "threads must be 1024 or fewer"),
        ("seed = -1" + WINE, "seed must be"),
        ('solvers = "osqp, scs"' + WINE, "There is no solver"),
        ('penalties = "l2"' + WINE, "two things"),
        ("penalties = [3]" + WINE, "penalty must be one of"),
        ('penalties = {F = "cube"}' + WINE, "F must be power:P"),
        ("penalties = {F = 0}" + WINE, "F must be power:P"),
        ("penalties = {sigma = 0.5}" + WINE, "sigma must be at least 1"),
        ('kernels = "gaussian"' + WINE, "kernel must be one of"),
        ('kernels = {name = "rbf", degree = 2}' + WINE, "'degree' is not a setting here"),
        ('kernels = {name = "rbf", gamma = -1}' + WINE, "gamma must be a positive"),
        ('data = "absent.csv"', "absent.csv: cannot be read"),
        ('data = "rows\\train.csv"', "forward slashes"),
        ('data = "C:\\Users\\me.csv"', "forward slashes"),
        ('[[data]]\nfile = "rows/café.csv"\nlabel = 1.5', "label must be text"),
        ('[[data]]\nfile = "rows/café.csv"\nencoding = 8', "encoding must be text"),
        ('[[data]]\ngenerate = "sparse"\nrows = 1e4', "rows must be a whole number"),
        ('[[data]]\ngenerate = "spheres"\nrows = 1_000_000_000', "past the limit"),
        ("repeats = 1_000_000_000" + WINE, "past the limit of 200,000"),
        pytest.param("#" * 2**20 + WINE, "1 MiB at most", id="huge"),
        pytest.param(WINE.encode("utf-16"), "Save it as UTF-8", id="utf-16"),
    ],
)
def test_a_bad_suite_is_refused_with_its_name_and_the_cause(planned, text, words):
    with pytest.raises(InputError, match=f"suite.toml: .*{words}"):
        planned(text)


_NUMBERS = st.sampled_from(["0", "1", "-3", "0.5", "nan", "true", "2026-01-01"])
_WORDS = st.sampled_from(['""', '"l1"', '"rbf"', '"auto"', '"wine"', '"sparse"', '"dual"'])
_VALUES = st.recursive(
    _NUMBERS | _WORDS,
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda items: f"[{', '.join(items)}]")
        | st.builds("{{{} = {}}}".format, st.sampled_from(["name", "F", "sigma", "auto"]), inner)
    ),
    max_leaves=3,
)
_DATA_KEYS = ["generate", "bundled", "file", "arrays", "rows", "features", "name", "scale", "C"]


@settings(max_examples=300)
@given(key=st.sampled_from([*DEFAULTS, "data", *_DATA_KEYS]), value=_VALUES)
@pytest.mark.slow
def test_any_value_under_any_key_gives_a_plan_or_a_message(tmp_path_factory, key, value):
    source = "" if key in _DATA_KEYS[:4] else 'generate = "spheres"\n'
    text = f"{key} = {value}\n" + ("" if key == "data" else f"[[data]]\n{source}")
    text = f"[[data]]\n{source}{key} = {value}" if key in _DATA_KEYS else text
    path = tmp_path_factory.getbasetemp() / "any.toml"
    path.write_text(text)
    try:
        assert plan_of(suite_of(path, None, {})).tasks
    except InputError as error:
        assert "any.toml" in str(error)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"data": blobs()}, "Give arrays a name"),
        ({"data": blobs()[0]}, "data must hold paths"),
        ({"data": {"mine": (blobs()[0], [1, 2])}}, "mine: X and y have inconsistent lengths"),
        ({"suite": "quik"}, "Name a TOML file, 'standard' or 'quick'"),
        ({"suite": 3}, "suite must be"),
        ({"suite": "quick", "jobs": 0}, "jobs must be"),
        ({"suite": "quick", "jobs": 10**6}, "or fewer on this machine"),
        ({"suite": "quick", "scheduler": 8786}, "scheduler must be an address"),
        ({"suite": "quick", "scheduler": "inproc://unused", "jobs": 2}, "Leave out jobs"),
    ],
)
def test_a_bad_call_leaves_nothing_behind(tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        bench(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_two_files_of_one_name_stay_apart_and_no_folder_is_recorded(tmp_path):
    for folder, value in (("a", 1), ("b", 2)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "train").write_text(f"1 1:{value}\n-1 1:-1\n")
    files = [tmp_path / folder / "train" for folder in "aba"]
    plan = plan_of(suite_of(None, files, {"solvers": "auto", "penalties": "l1"}))
    assert [task.case.data for task in plan.tasks] == ["train", "train #2"]


@pytest.mark.usefixtures("no_workers", "no_page")
def test_a_solver_beside_the_suite_is_found_and_its_lie_is_caught(tmp_path):
    (tmp_path / "beside_the_suite.py").write_text("from tests.compare.outsiders import Liar\n")
    (tmp_path / "suite.toml").write_text('solvers = "beside_the_suite:Liar"\npenalties = "l1"')
    path = list(sys.path)
    result = bench(tmp_path, tmp_path / "suite.toml", data={"blobs": blobs()}, forms="dual")
    assert 'Said "optimal", but not certified: liar dual (1).' in str(result)
    assert sys.path == path


@pytest.mark.usefixtures("no_workers", "no_page")
def test_each_record_brackets_the_optimum_of_its_own_problem(tmp_path):
    sets = {"near": blobs(distance=1), "far": blobs(distance=3)}
    grid = {"C": [0.1, 10], "kernels": ["linear", {"name": "rbf", "gamma": 0.3}]}
    runs = bench(tmp_path, data=sets, solvers="auto", penalties="l1", **grid).to_dict()["runs"]
    assert len(runs) == 8
    for run in runs:
        X, y = sets[run["data"]]
        fitted = SVC(C=run["C"], kernel=run["kernel"].split()[0], gamma=0.3, tol=1e-10).fit(X, y)
        scores = fitted.decision_function(X)
        norm = fitted.dual_coef_[0] @ (scores - fitted.intercept_)[fitted.support_]
        optimum = objective("l1", run["C"], norm, y * scores)
        assert (run["dual"], run["primal"]) == pytest.approx((optimum, optimum), rel=1e-5)


@pytest.mark.parametrize("name", ["quick", "standard"])
def test_the_built_in_suites_cover_every_solver_and_penalty(name):
    tasks = plan_of(suite_of(name, None, {})).tasks
    assert len(tasks) >= 50
    baselines = BASELINES if name == "standard" else ()
    assert {task.config.name for task in tasks} == {"auto", *COMPARED, *baselines}
    assert len({task.case.penalty for task in tasks}) == {"quick": 5, "standard": 7}[name]
    assert {task.problem.task for task in tasks} == {"classification", "regression", "one_class"}
    assert any(task.trace for task in tasks)
    assert any(task.case.ladder for task in tasks)


def test_the_standard_suite_has_wide_sparse_and_unscaled_data():
    matrices = [task.problem.X for task in plan_of(suite_of(None, None, {"solvers": "auto"})).tasks]
    dense = [X for X in matrices if not sp.issparse(X)]
    assert len(dense) < len(matrices) and any(X.shape[1] > 10 * len(X) for X in dense)
    assert any(X.std(axis=0).max() > 1e6 * X.std(axis=0).min() > 0 for X in dense)


@settings(max_examples=40)
@given(st.sampled_from(list(GENERATORS)), st.integers(4, 60), st.integers(1, 30), st.integers(0, 9))
def test_generated_data_has_its_shape_and_two_classes_and_follows_the_seed(kind, n, d, seed):
    (X, y), (again, _) = (GENERATORS[kind](np.random.default_rng(seed), n, d) for _ in range(2))
    assert X.shape == (n, d) and abs(X - again).max() == 0
    assert len(set(y)) == (n if kind == "noisy_plane" else 2)


def test_barely_separable_data_has_the_stated_margin():
    import cvxpy as cp

    X, y = GENERATORS["barely_separable"](np.random.default_rng(0), 200, 10)
    w, b, half = cp.Variable(10), cp.Variable(), cp.Variable()
    fits = [cp.multiply(2.0 * y - 1, X @ w - b) >= half, cp.norm(w) <= 1]
    assert 2 * cp.Problem(cp.Maximize(half), fits).solve("CLARABEL") == pytest.approx(1e-3, 1e-3)
