"""Awkward problems of the sweep on which the native solvers once stalled."""

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint

from benchmarks.sweep.families import case
from svmqp import NotSeparableError, Problem, solve
from tests.cases import scattered


def test_a_bound_on_a_constant_column_does_not_hide_that_no_model_exists():
    with pytest.raises(NotSeparableError, match="under these constraints"):
        solve(Problem(**case("constraints", 100)))


@pytest.mark.parametrize("constraint", [LinearConstraint([1, -2, 0, 1], 0.3, 0.3), Bounds(-0.1, 1)])
@pytest.mark.parametrize("seed", range(3))
def test_constraints_on_far_columns_without_an_intercept(constraint, seed):
    X, y = scattered(27, 4, seed=seed)
    problem = Problem(X + 6e7, y, C=0.01, fit_intercept=False, constraints=[constraint])
    assert solve(problem, "interior").status == "certified"


def test_contradictory_wide_rows_at_a_huge_C_get_a_system_in_the_features():
    X, y = scattered(12, 300)
    X = X * np.geomspace(1e-6, 1e6, 300)
    problem = Problem(np.vstack([X, X[:3]]), np.append(y, -y[:3]), C=5e6)
    # Each contradicted pair pays for two units of slack, and the other rows are free.
    assert solve(problem, "newton").certificate.primal == pytest.approx(6 * 5e6, rel=1e-6)
