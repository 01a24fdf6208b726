"""The k largest slacks in the native solvers, against cvxpy's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds

from svmqp import Problem, TopK, UnsupportedProblem, solve
from tests.family import data

X, t, y, _ = data()


@settings(max_examples=25)
@given(
    k=st.sampled_from([1, 2.5, 12, 30, 1000]),
    task=st.sampled_from(["classification", "regression"]),
    kernel=st.sampled_from(["linear", "rbf", "bounded"]),
    fit_intercept=st.booleans(),
    solver=st.sampled_from(["auto", "interior", "newton"]),
)
def test_the_native_bounds_meet_those_of_clarabel(k, task, kernel, fit_intercept, solver):
    shape = {"constraints": [Bounds(0.05, 0.4)]} if kernel == "bounded" else {"kernel": kernel}
    weights = 0.5 + np.arange(len(y)) % 3
    targets = t if task == "regression" else y
    problem = Problem(
        X, targets, TopK(k), task=task, sample_weight=weights, fit_intercept=fit_intercept, **shape
    )
    found, other = solve(problem, solver), solve(problem, "clarabel").certificate
    assert found.status == "certified" and found.solver in ("interior", "newton", "smo")
    assert other.dual <= found.certificate.primal and found.certificate.dual <= other.primal


def test_classes_that_overlap_give_no_w_and_k_slacks_of_one():
    found = solve(Problem([[0.0], [1], [2], [3]], [0, 1, 0, 1], TopK(2), C=3))
    assert not found.w.any() and found.certificate.primal == pytest.approx(6)


def test_coordinate_refuses_by_name():
    with pytest.raises(UnsupportedProblem, match=r"TopK.*smo"):
        solve(Problem(X, y, TopK(3)), "coordinate")
