"""Users' functions whose terms cancel, held to their closed forms in ball arithmetic."""

import warnings

import cvxpy as cp
import numpy as np
import pytest
from flint import arb, ctx
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.sweep.cancelling import SHAPES, Cancelling, Summed
from svmqp import SVM, Convex, General, InputError, Problem, solve, verify
from svmqp._penalties.own import UserLoss, UserOuter
from svmqp._penalties.penalties import resolve_penalty
from tests.reference import blobs

X, y = blobs(30)
TARGETS = X[:, 0] + np.sin(3 * X[:, 1])
#: The kinked shape bends at 1.
POINTS = np.array(
    [0, *np.geomspace(1e-22, 50, 40), *(1 + np.array([-1e-9, -1e-16, 0, 3e-16, 1e-9]))]
)


def drawn(shape, share):
    least, most = SHAPES[shape].exponents
    return Cancelling(shape, 3 * 2.0 ** round(least + share * (most - least)))


@pytest.mark.parametrize("kind", [UserOuter, UserLoss])
@pytest.mark.parametrize("share", [0, 1])
@pytest.mark.parametrize("shape", SHAPES)
def test_values_are_above_the_function_and_tangents_below_it(shape, share, kind):
    function = drawn(shape, share)
    own = kind(function).checked()
    with ctx.workprec(400):
        exact = [function.exact().value(arb(u)) for u in POINTS]
        assert not abs(exact[0] - own.at_zero) > own.zero_error
        for u, value in zip(POINTS.tolist(), exact, strict=True):
            assert not value - exact[0] > own.rise_above(u)
            line = own.tangent_to_rise(u)
            heights = [arb(line.slope) * v - line.conjugate + exact[0] for v in POINTS.tolist()]
            assert not any(height > f for height, f in zip(heights, exact, strict=True))


@settings(max_examples=40)
@given(shape=st.sampled_from(list(SHAPES)), share=st.floats(0, 1), seed=st.integers(0, 10**6))
def test_a_P_is_between_its_tangent_and_its_value(shape, share, seed):
    P, ones = Summed(drawn(shape, share)), np.ones(4)
    penalty = resolve_penalty(Convex(P)).on_rows(ones, 1)
    xi, *others = np.random.default_rng(seed).choice(POINTS, (6, 4))
    g, c = penalty.tangent(penalty._traced.gradient(xi).value.clip(0), ones, 1.0, xi)
    with ctx.workprec(400):
        for point in (xi, 0 * xi, *others):
            point = np.array([arb(each) for each in point.tolist()])
            exact = P.exact().value(point)
            assert not point @ g - c > exact
            assert not exact > penalty.value(point.astype(float), ones, 1.0)


@pytest.mark.parametrize("C", [1e4, 1e8, 1e12])
@pytest.mark.parametrize(
    "penalty",
    [
        General(lambda u: cp.exp(u) - 1, sigma=2),
        General(lambda u: (cp.square(u + 3) - 9) / 6, sigma=2),
        General(lambda u: cp.exp(u + 1) / np.e - 1, sigma=2),
    ],
)
def test_two_rows_are_certified_however_large_the_terms_that_cancel(penalty, C):
    """Each F is u to first order, and the optimum of the squared hinge is 2C / (1 + 4C)."""
    model = SVM(penalty, C=C).fit([[-1.0], [1.0]], [0, 1])
    proof, optimum = model.certificate_, 2 * C / (1 + 4 * C)
    assert proof.relative_gap <= 1e-6
    assert proof.dual <= optimum * (1 + 1 / C**3 + 1e-15) and optimum <= proof.primal


@pytest.mark.parametrize(
    "loss",
    [
        lambda xi: xi + cp.pos(cp.max(xi) - 5),
        lambda xi: xi + cp.pos(xi[::-1] - 1e30),
        lambda xi: xi + cp.pos(cp.cumsum(xi) - 1e30),
        lambda xi: xi + cp.pos(xi - 100 - np.arange(xi.size)),
        lambda xi: xi + cp.pos(xi - xi.size),
    ],
)
def test_a_loss_is_refused_although_only_large_slacks_show_its_fault(loss):
    with pytest.raises(InputError, match="loss must"):
        Problem(X, y, General(loss=loss))


@pytest.mark.parametrize("quantile", [0.5, 0.8])
def test_a_regression_pays_a_losss_constant_once_for_each_row(quantile):
    plain, raised = (
        solve(Problem(X, TARGETS, General(loss=loss), 2, task="regression", quantile=quantile))
        for loss in (cp.square, lambda xi: cp.square(xi) + 3)
    )
    for proof in (raised.certificate, verify(raised)):
        assert proof.primal == pytest.approx(plain.certificate.primal + 2 * 3 * 30, rel=1e-6)
        assert proof.relative_gap <= 1e-6


def test_a_fractional_sum_of_the_largest_along_an_axis_is_certified_at_ties():
    def along_axis(xi):
        return cp.sum(cp.sum_largest(cp.reshape(xi, (10, 4), order="C"), 1.5, axis=1))

    with warnings.catch_warnings(action="error"):
        model = SVM(Convex(along_axis)).fit(np.repeat(X[::3], 4, axis=0), np.repeat(y[::3], 4))
    # Four equal slacks cost as much as one and a half.
    expected = SVM(C=1.5).fit(X[::3], y[::3]).certificate_.primal
    assert model.certificate_.primal == pytest.approx(expected, rel=2e-6)
