"""Constraints on w in the native solvers, against cvxpy's."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import Bounds, LinearConstraint

from svmqp import General, Problem, UnsupportedProblem, solve
from tests.cases import assert_same_optimum
from tests.family import data

X, t, y, _ = data()
LIMITS = [Bounds(-0.1, 0.3), LinearConstraint([[1, 1, 0, 0], [0, 1, -1, 1]], [0.2, 0], [0.2, 1])]
MODELS = {
    "l1": {"y": y},
    "squared sum": {"y": y, "penalty": "squared_sum"},
    "no intercept": {"y": y, "penalty": General(sigma=1.5), "fit_intercept": False},
    "regression": {"y": t, "task": "regression"},
}


@pytest.mark.parametrize("solver", ["interior", "newton"])
@pytest.mark.parametrize("model", MODELS)
def test_a_native_solver_finds_the_optimum_that_clarabel_finds(model, solver):
    problem = Problem(X, constraints=LIMITS, **MODELS[model])
    assert_same_optimum(solve(problem, solver, polish=False), solve(problem, "clarabel"))


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_sign_bounds_on_wide_rows_give_the_free_fit_on_the_columns_that_they_leave(storage):
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(30, 600)) * (rng.random((30, 600)) < 0.1)
    labels = np.arange(30) % 2
    found = solve(Problem(storage(wide), labels, constraints=[Bounds(0, np.inf)]), tol=1e-9)
    assert found.solver == "newton" and found.w.min() == 0
    free = solve(Problem(wide[:, found.w > 0], labels), "interior")
    assert found.w[found.w > 0] == pytest.approx(free.w, abs=1e-4)


def test_newton_balances_the_classes_when_the_constraints_alone_fix_w():
    rng = np.random.default_rng(36)
    low, high, A = -rng.random(4) / 2, rng.random(4) / 2, rng.normal(size=(2, 4))
    limits = [Bounds(low, high), LinearConstraint(A, [-0.05, 0], [0.05, 0])]
    assert solve(Problem(X, y, constraints=limits), "newton").status == "certified"


@pytest.mark.parametrize("solver", ["smo", "coordinate"])
def test_the_other_native_solvers_refuse_by_name(solver):
    with pytest.raises(UnsupportedProblem, match=r"no constraints on w.*interior.*newton"):
        solve(Problem(X, y, constraints=LIMITS), solver)
