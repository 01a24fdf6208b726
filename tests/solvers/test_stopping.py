"""``smo`` and ``coordinate`` stop when told to, or when they cannot win, with true bounds."""

import signal

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from svmqp import InputError, NotSeparableError, Problem, UncertifiedWarning, solve
from svmqp._solvers.ascent import coordinate, decomposition
from svmqp._solvers.contract import Limits
from tests.cases import calls_of, scattered, true_objective
from tests.reference import blobs, gram

X, y = scattered(1200, 8)
K = gram(X, X, "rbf", gamma=0.1)
KERNELS = {"smo": "rbf", "coordinate": "linear"}
LOOPS = {"smo": (decomposition, "pair_steps"), "coordinate": (coordinate, "coordinate_steps")}

pytestmark = pytest.mark.parametrize("solver", KERNELS)


@pytest.fixture(autouse=True)
def no_problem_is_small(monkeypatch):
    """The compiled loop has tests of its own. This gives ``smo``'s rounds these few rows."""
    monkeypatch.setattr("svmqp._costs.MOST_COMPILED_ROWS", 0)


def problem_for(solver, name="l1"):
    return Problem(X, y, name, 0.01 if name == "squared_sum" else 1, KERNELS[solver], gamma=0.1)


def assert_true_bounds(solution, name):
    claim = solution.certificate
    assert true_objective(solution, name, K) == pytest.approx(claim.primal, rel=1e-9)
    assert claim.dual <= solve(solution.problem).certificate.primal


@pytest.mark.slow
@pytest.mark.parametrize("name", ["l1", "squared_sum", "squared_hinge"])
def test_no_round_starts_after_the_time_limit(solver, name, monkeypatch):
    with monkeypatch.context() as patch, pytest.warns(UncertifiedWarning, match="time limit"):
        rounds = calls_of(patch, *LOOPS[solver])
        patch.setattr(Limits, "seconds_left", lambda _: 2 - len(rounds))
        solution = solve(problem_for(solver, name), solver, time_limit=2)
    assert (solution.status, len(rounds)) == ("time_limit", 2)
    assert_true_bounds(solution, name)


def test_a_time_limit_that_has_passed_at_once_still_gives_a_model(solver):
    with pytest.warns(UncertifiedWarning, match="time limit"):
        solution = solve(problem_for(solver), solver, time_limit=1e-9)
    assert_true_bounds(solution, "l1")


@pytest.mark.parametrize("most", [0, 1])
def test_max_iter_counts_rounds(solver, most, monkeypatch):
    rounds = calls_of(monkeypatch, *LOOPS[solver])
    with pytest.warns(UncertifiedWarning):
        solution = solve(problem_for(solver), solver, solver_options={"max_iter": most})
    assert (solution.status, len(rounds)) == ("inaccurate", most)
    assert_true_bounds(solution, "l1")


@pytest.mark.parametrize("options", [{"max_iter": -1}, {"max_iter": 2.5}, {"eps": 1e-3}])
def test_bad_options_are_refused(solver, options):
    with pytest.raises(InputError, match="max_iter"):
        solve(problem_for(solver), solver, solver_options=options)


def test_ctrl_c_stops_the_solve_and_leaves_no_trace(solver, monkeypatch):
    problem, threads = problem_for(solver), threadpool_info()
    before = solve(problem, solver)

    def seconds_left(_):
        if len(rounds) == 2:
            signal.raise_signal(signal.SIGINT)
        return 1.0

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        rounds = calls_of(patch, *LOOPS[solver])
        patch.setattr(Limits, "seconds_left", seconds_left)
        solve(problem, solver)
    assert len(rounds) == 2
    assert threadpool_info()[: len(threads)] == threads
    assert np.array_equal(solve(problem, solver).beta, before.beta)


def test_a_tolerance_beyond_float64_ends_with_a_good_model(solver):
    with pytest.warns(UncertifiedWarning, match="Rounding"):
        solution = solve(Problem(*blobs(), kernel=KERNELS[solver]), solver, tol=1e-18)
    assert solution.certificate.relative_gap < 1e-9


def test_a_hard_margin_that_does_not_exist_is_refused(solver):
    with pytest.raises(NotSeparableError):
        solve(Problem(*blobs(distance=0), "hard"), solver)
