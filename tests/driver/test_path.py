"""``path`` against separate fits."""

import cvxpy as cp
import numpy as np
import pytest

from svmqp import General, InputError, Problem, TopK, UncertifiedWarning, path, plots, solve
from svmqp._kernels.cache import KernelCache
from tests.cases import BUILT_IN, assert_same_optimum, calls_of, scattered, true_objective
from tests.reference import PENALTIES, blobs, gram

CS = [1.0, 0.01, 5.0, 1.0, 0.2]
SMALL = Problem(*blobs())


def assert_like_separate_fits(problem, name, Cs, K=None, **options):
    solutions = path(problem, Cs, **options)
    assert [each.problem.C for each in solutions] == list(Cs)
    for C, each in zip(Cs, solutions, strict=True):
        assert_same_optimum(each, solve(problem.replace(C=C)))
        assert true_objective(each, name, K) == pytest.approx(each.certificate.primal, rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "hard"])
def test_a_warm_started_path_has_the_optima_of_separate_fits(name):
    X, y = blobs(60)
    weights = np.random.default_rng(0).uniform(0.2, 2, 60)
    problem = Problem(X, y, PENALTIES[name][0], kernel="rbf", gamma=0.3, sample_weight=weights)
    assert_like_separate_fits(problem, name, CS, gram(X, X, "rbf", gamma=0.3), solver="smo")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["l1", "squared_sum", "squared_hinge"])
@pytest.mark.parametrize("solver", ["coordinate", "interior", "clarabel"])
def test_other_solvers_follow_a_linear_path(name, solver):
    assert_like_separate_fits(SMALL.replace(penalty=name), name, CS, solver=solver)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cache_size"), [("l1", 100), ("l1", 0.5), ("squared_sum", 100), ("squared_hinge", 100)]
)
def test_a_shared_cache_changes_no_optimum(name, cache_size):
    X, y = scattered(1100, 8)
    problem, K = Problem(X, y, name, kernel="rbf", gamma=0.1), gram(X, X, "rbf", gamma=0.1)
    Cs = np.divide(CS, 100 if name == "squared_sum" else 1)
    assert_like_separate_fits(problem, name, Cs, K, cache_size=cache_size)


def test_one_cache_serves_the_path_and_no_solution_keeps_it_alive(monkeypatch):
    products = calls_of(monkeypatch, KernelCache, "product")
    solutions = path(Problem(*blobs(), kernel="rbf"), CS, solver="smo")
    (shared,) = {memory for memory, _ in products if memory.cache_bytes}
    assert all(each.problem.gram.cache is not shared for each in solutions)


def test_the_table_and_the_plot_show_every_C():
    solutions = path(SMALL, iter(CS))
    frame = solutions.to_frame()
    assert list(frame["C"]) == CS
    assert list(frame["primal"]) == [solutions[k].certificate.primal for k in range(len(solutions))]
    assert repr(solutions).count("certified") == len(CS)
    assert set(plots.path(solutions).lines[0].get_xdata()) == set(CS)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
@pytest.mark.parametrize("penalty", ["l1", "squared_sum", "squared_hinge"])
def test_its_own_range_runs_from_no_model_to_a_settled_one_at_any_scale(penalty, scale):
    X, y = blobs(40, 2, distance=2)
    problem = Problem(scale * X, y, penalty)
    solutions = path(problem)
    assert np.ptp(solutions[0].decision_function(problem.X)) < 1
    limit = solve(problem.replace(C=1e3 * solutions[-1].problem.C))
    assert solutions[-1].w == pytest.approx(limit.w, rel=0.02)
    assert np.diff(np.log10([each.delta for each in solutions])) == pytest.approx(0.25, abs=1e-3)


@pytest.mark.parametrize(
    "options",
    [{"kernel": "rbf"}, {"task": "regression"}, {"fit_intercept": False}, {"penalty": TopK(20)}],
    ids=str,
)
@pytest.mark.slow
def test_other_models_have_a_range_too(options):
    solutions = path(Problem(*blobs(30, 2, distance=2), **options))
    assert all(each.status == "certified" for each in solutions)
    assert solutions[0].margin > 5 * solutions[-1].margin


def test_the_range_of_a_curved_F_stops_short_of_the_hard_margin():
    solutions = path(Problem([[-1], [1]], [0, 1], "squared_sum"))
    assert 0.25 < solutions[-1].delta < 0.5  # At δ = ½ the slack is gone.


def test_a_path_with_no_range_says_why():
    with pytest.raises(InputError, match="Vary nu"):
        path(Problem(*blobs(), nu=0.5))
    with pytest.raises(InputError, match="flat"):
        path(SMALL.replace(penalty=General(lambda u: cp.pos(u - 1e4))))


def test_out_of_time_there_is_one_warning_and_a_model_for_every_C():
    with pytest.warns(UncertifiedWarning, match="of 4 solutions missed tol") as caught:
        solutions = path(Problem(*scattered(1000, 8), kernel="rbf"), CS, time_limit=1e-9)
    assert [each.filename for each in caught] == [__file__]
    assert [each.status for each in solutions] == ["time_limit"] * len(CS)


@pytest.mark.parametrize(
    "Cs", [[], [1, 0], [-1], [np.nan], [np.inf], [1e200], ["1"], [[1, 2]], [1, None], None], ids=str
)
def test_bad_Cs_are_refused(Cs):
    with pytest.raises(InputError, match=r"^Cs? "):
        path(SMALL, Cs)


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (SMALL.replace(penalty="hard"), {}, "does not depend on C"),
        (blobs(), {}, "Expected a Problem"),
        (SMALL, {"solver": "simplex"}, "no solver"),
        (SMALL, {"tol": 2}, "tol"),
        (SMALL, {"cache_size": 0}, "cache_size"),
        (SMALL, {"time_limit": -1}, "time_limit"),
    ],
)
def test_other_bad_input_is_refused(problem, options, message):
    with pytest.raises(InputError, match=message):
        path(problem, CS, **options)


def test_a_path_on_far_targets_is_that_of_near_ones_with_b_moved():
    rows = np.random.default_rng(0).normal(size=(40, 3))
    targets = np.round(rows @ [1.0, 2.0, 3.0])
    near, far = (Problem(rows, targets + level, task="regression") for level in (0, 1e7))
    for solution, C in zip(path(far, [0.5, 2.0], solver="newton"), [0.5, 2.0], strict=True):
        expected = solve(near.replace(C=C)).predict(rows)
        np.testing.assert_allclose(solution.predict(rows) - 1e7, expected, atol=1e-2)
