"""Each native solver reaches the optimum that Clarabel finds through cvxpy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmqp import Problem, solve
from tests.cases import BUILT_IN, assert_same_optimum, true_objective
from tests.reference import PENALTIES, blobs_for, gram

SHAPE = {"gamma": 0.3, "degree": 2, "coef0": 1.0}


def assert_cvxpy_optimum(kernel, name, seed):
    # Hypothesis starts from the same simplest example in every case, so the case joins the seed.
    rng = np.random.default_rng([seed, *f"{kernel} {name}".encode()])
    X, y = blobs_for(name, n=rng.integers(6, 50), d=rng.integers(1, 8), seed=rng)
    weights = 10 ** rng.uniform(-1, 1, len(y)) if rng.random() < 0.5 else None
    C = 10 ** rng.uniform(-2, 1)
    problem = Problem(X, y, PENALTIES[name][0], C, kernel, sample_weight=weights, **SHAPE)
    reference, K = solve(problem, "clarabel"), gram(X, X, kernel, **SHAPE)
    optimum = true_objective(reference, name, K)
    routes = [("smo", "dual"), ("interior", "primal"), ("interior", "dual")]
    # Coordinate descent is documented to stall, and warn, at a large effective C.
    if kernel == "linear" and (reference.lam * np.diag(K)).max() < 100:
        routes.append(("coordinate", "dual"))
    for solver, form in routes:
        solution = solve(problem, solver, form)
        assert (solution.solver, solution.status) == (solver, "certified")
        assert_same_optimum(solution, reference)
        assert true_objective(solution, name, K) == pytest.approx(optimum, rel=2e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@settings(max_examples=2)
@given(seed=st.integers(0, 2**32 - 1))
def test_native_solvers_reach_the_cvxpy_optimum(kernel, name, seed):
    assert_cvxpy_optimum(kernel, name, seed)


@pytest.mark.parametrize(("kernel", "name"), [("linear", "own"), ("rbf", "own_kinked")])
@pytest.mark.slow
def test_they_reach_it_with_an_F_written_in_cvxpy(kernel, name):
    assert_cvxpy_optimum(kernel, name, seed=4)


@pytest.mark.parametrize("solver", ["smo", "coordinate", "interior"])
def test_the_intercept_is_not_penalised(solver):
    solution = solve(Problem([[9.0], [11.0]], [-1, 1], C=10), solver)
    assert [*solution.w, solution.b] == pytest.approx([1, 10], rel=1e-6)


@pytest.mark.parametrize("solver", ["smo", "coordinate"])
def test_rows_of_zeros_leave_only_the_intercept(solver):
    solution = solve(Problem(np.zeros((5, 2)), [-1, -1, 1, 1, 1], C=2), solver)
    assert solution.status == "certified"
    assert solution.certificate.primal == pytest.approx(8, rel=1e-6)


@pytest.mark.parametrize("seed", [3, 233])
def test_delta_settles_when_the_optimum_has_no_slack(seed):
    assert_cvxpy_optimum("linear", "exp", seed)


def test_coordinate_goes_on_when_every_row_is_at_a_bound():
    assert_cvxpy_optimum("linear", "exp", seed=13)
