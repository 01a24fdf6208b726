"""The primal and the dual as cvxpy solves them, with no conditioning, polish or certificate."""

import cvxpy as cp
import numpy as np
import pytest

from svmqp import General, Huber, InputError, Problem, dual, primal, solve
from tests.reference import PENALTIES, blobs, blobs_for, gram, objective

pytestmark = pytest.mark.filterwarnings(
    "ignore:Solution may be inaccurate", "ignore:.*is being approximated"
)

WEIGHTS = np.random.default_rng(1).uniform(0.5, 2, 20)


def laplacian(A, B):
    return gram(A, B, "laplacian", gamma=0.3)


def value_of(declared, solver="CLARABEL"):
    declared.program.solve(solver)
    return declared.program.solution.opt_val


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "precomputed", laplacian])
@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.slow
def test_primal_equals_dual(name, kernel):
    X, y = blobs_for(name, n=20)
    rows = gram(X, X, "rbf") if kernel == "precomputed" else X
    shape = {"gamma": 0.3, "degree": 2, "coef0": 1.0}
    problem = Problem(rows, y, PENALTIES[name][0], 0.7, kernel, sample_weight=WEIGHTS, **shape)
    first, second = primal(problem), dual(problem)
    value = value_of(first)

    assert value_of(second) == pytest.approx(value, rel=1e-6)
    assert solve(problem).certificate.primal == pytest.approx(value, rel=1e-6)
    w = first.w.value
    margins = y * (first.features @ w - first.b.value)
    assert objective(name, 0.7, w @ w, margins, WEIGHTS) == pytest.approx(value, rel=1e-6)
    assert first.features.T @ (y * second.lam.value) == pytest.approx(w, abs=2e-3)


@pytest.mark.parametrize("name", ["sigma_1.5", "power_1.5_sigma_3", "power_2_sigma_2"])
@pytest.mark.parametrize("declare", [primal, dual])
def test_power_cones_pose_the_same_problem(name, declare):
    problem = Problem(*blobs(20), PENALTIES[name][0], sample_weight=WEIGHTS)
    expected = value_of(primal(problem))
    assert value_of(declare(problem, power_cones=True)) == pytest.approx(expected, rel=1e-6)


def test_the_squared_sum_has_delta_as_a_variable_equal_to_C_times_the_total_slack():
    problem = Problem(*blobs(), "squared_sum", C=0.1)
    first, second = primal(problem), dual(problem)
    value_of(first, "PIQP")
    value, lam, delta = value_of(second, "PIQP"), second.lam.value, second.delta.value
    w = problem.X.T @ (problem.y * lam)

    assert isinstance(second.delta, cp.Variable)
    assert delta == pytest.approx(0.1 * first.xi.value.sum(), rel=1e-6)
    assert lam.max() == pytest.approx(delta, rel=1e-6)
    assert value == pytest.approx(lam.sum() - w @ w / 2 - delta**2 / (2 * 0.1), rel=1e-9)
    assert first.margins.dual_value == pytest.approx(lam, abs=1e-5)


@pytest.mark.parametrize("declare", [primal, dual])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(
    "penalty", ["hard", "l1", "squared_sum", "squared_hinge", General(Huber())]
)
def test_a_qp_is_declared_as_a_qp(penalty, kernel, declare):
    assert declare(Problem(*blobs(), penalty, kernel=kernel)).program.is_qp()


def test_a_program_can_be_extended():
    X, y = blobs()
    declared = primal(Problem(X, y))
    program = declared.program
    without_first = cp.Problem(program.objective, [*program.constraints, declared.w[0] == 0])
    expected = solve(Problem(X[:, 1:], y)).certificate.primal
    assert without_first.solve("CLARABEL") == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("declare", [primal, dual])
def test_a_program_needs_a_problem(declare):
    with pytest.raises(InputError, match="Expected a Problem"):
        declare(blobs()[0])


@pytest.mark.parametrize("declare", [primal, dual])
def test_a_program_too_large_for_memory_is_refused(declare):
    with pytest.raises(InputError, match=r"GB of memory.*solver='auto'"):
        declare(Problem(*blobs(400_000, 1), kernel="rbf"))
