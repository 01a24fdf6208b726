"""Rows and targets far from zero. Shifting them changes only b, so the optimum is known."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint

from svmqp import SVM, SVR, InputError, Problem, UncertifiedWarning, solve, verify
from svmqp._certificate.alignment import aligned
from svmqp._kernels.exact import exact_scores
from tests.cases import needs_long_double


def on_a_grid(seed, shape):
    """Multiples of 1/64, to which 2^46 can be added exactly."""
    return np.round(64 * np.random.default_rng(seed).normal(size=shape)) / 64


def exact_score(x, w, b):
    return sum(Fraction(p) * Fraction(q) for p, q in zip(x, w, strict=True)) - Fraction(b)


def assert_same_optimum(far, near):
    assert far.status == "certified"
    assert far.certificate.dual <= near.certificate.primal
    assert near.certificate.dual <= far.certificate.primal
    proven = verify(far)
    assert far.certificate.dual <= proven.dual
    assert proven.primal <= far.certificate.primal


@needs_long_double
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("model", [{}, {"penalty": "squared_hinge"}, {"nu": 0.5}])
def test_far_targets_are_certified_and_so_are_their_rounded_predictions(kernel, model):
    X, t, level = on_a_grid(0, (18, 3)), on_a_grid(1, 18), 2.0**31
    settings = model | {"kernel": kernel, "task": "regression"}
    far = solve(Problem(X, t + level, **settings))
    assert_same_optimum(far, solve(Problem(X, t, **settings)))

    epsilon = -far.rho if "nu" in model else 0.1
    slacks = np.maximum(np.abs(far.predict(X) - level - t) - epsilon, 0)
    cost = slacks @ slacks if "penalty" in model else slacks.sum()
    objective = 2 / far.margin**2 + cost + model.get("nu", 0) * len(t) * epsilon
    assert objective <= far.certificate.primal
    assert far.problem.slacks(far.margins) == pytest.approx(far.xi, abs=1e-5)


@needs_long_double
@pytest.mark.parametrize("penalty", ["l1", "squared_hinge", "hard"])
def test_rows_far_from_zero_are_certified(penalty):
    X, y = on_a_grid(2, (18, 3)), np.arange(18) % 2
    X[:, 0] += (6 if penalty == "hard" else 1) * y
    offsets = 2.0**46 - np.array([12345.671875, 7e12 + 0.5, 31e12 + 0.015625])
    far, near = solve(Problem(X + offsets, y, penalty)), solve(Problem(X, y, penalty))
    assert_same_optimum(far, near)
    assert far.decision_function(X + offsets) == pytest.approx(near.decision_function(X), abs=1e-5)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32))
def test_exact_scores_are_the_nearest_floats(seed):
    random = np.random.default_rng(seed)
    X, w = 1e15 + random.normal(size=(3, 4)), random.normal(size=4)
    X[0, 1] = 0
    b = float(X[1] @ w)
    assert exact_scores(X, w, b).tolist() == [float(exact_score(x, w, b)) for x in X]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32))
def test_aligning_makes_up_for_the_rounding_of_b_and_hardly_moves_w(seed):
    random = np.random.default_rng(seed)
    centre, w = 1e14 * random.uniform(1, 2, 3), random.uniform(1, 2, 3)
    b = float(centre @ w)
    excess = random.uniform(-0.5, 0.5) * np.spacing(b)
    other_w, other_b = aligned(w, centre, b, excess)
    moved = exact_score(centre, other_w, other_b) - exact_score(centre, w, b)
    assert abs(moved - excess) < 1e-5 * np.spacing(b)
    assert other_w == pytest.approx(w, rel=2e-9)


def test_a_tube_that_closes_has_the_optimum_of_epsilon_zero():
    X, t = on_a_grid(3, (15, 4)), on_a_grid(4, 15)
    settings = {"C": 1e5, "kernel": "rbf", "gamma": 1.0, "task": "regression"}
    closed = solve(Problem(X, t, nu=0.5, **settings))
    assert_same_optimum(closed, solve(Problem(X, t, epsilon=0, **settings)))
    assert closed.predict(X) == pytest.approx(t, abs=1e-9)


def test_an_array_of_dates_is_not_read_as_nanoseconds():
    months = np.arange("2015-01", "2016-01", dtype="datetime64[M]").astype("datetime64[ns]")
    with pytest.raises(InputError, match="dates"):
        SVR(kernel="linear").fit(months[:, None], np.arange(12.0))


@pytest.mark.slow
def test_constraints_that_force_zero_leave_no_denormal_weight():
    y = np.arange(60) % 2
    for seed in range(20):
        random = np.random.default_rng(seed)
        X = random.normal(size=(60, 1))
        zero = LinearConstraint(1e-6 * random.normal(size=(3, 1)), 0, 0)
        model = SVM("squared_hinge", constraints=[zero]).fit(X, y)
        assert model.coef_.item() == 0
        assert verify(model, X, y).primal == pytest.approx(60)


def test_a_tube_that_just_holds_far_targets_is_not_refused():
    model = SVR(kernel="linear", C=np.inf, epsilon=0.5, solver="interior")
    with pytest.warns(UncertifiedWarning):  # It leaves no room for rounding.
        model.fit([[0.0], [0.0], [1.0], [1.0]], 1e9 + np.array([0, 1, 1, 2]))
    assert model.predict([[0.0], [1.0]]) - 1e9 == pytest.approx([0.5, 1.5], abs=1e-6)
