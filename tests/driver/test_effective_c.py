"""``C_for_delta`` against a closed form, and against the δ that a solve at its C reaches."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmqp import C_for_delta, Exp, General, Huber, InputError, Power, Problem, TopK, solve
from tests.reference import blobs

PAIR = Problem([[-1], [1]], [0, 1], "squared_sum")


@pytest.mark.parametrize("delta", [1e-6, 0.1, 0.49])
def test_two_points_have_a_closed_form(delta):
    """w = 2δ, so the total slack is 2 − 4δ."""
    assert C_for_delta(PAIR, delta) == pytest.approx(delta / (2 - 4 * delta))


@pytest.mark.slow
@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    F=st.sampled_from([Power(1), Power(2), Power(3), Exp(10), Huber(5)]),
    sigma=st.sampled_from([1, 1.5, 2]),
    exponent=st.floats(-3, 0.5),
    options=st.sampled_from([{}, {"kernel": "rbf"}, {"task": "regression"}]),
)
def test_a_solve_at_that_C_has_the_wanted_delta(F, sigma, exponent, options):
    weights = np.linspace(0.5, 2, 30)
    problem = Problem(
        *blobs(30, 2, distance=1), General(F, sigma), sample_weight=weights, **options
    )
    C = C_for_delta(problem, 10**exponent)
    assert solve(problem.replace(C=C)).delta == pytest.approx(10**exponent, rel=1e-4)


def test_a_linear_F_only_divides():
    # A user's slope is the least that its rounding allows, which is the float below 4.
    C = C_for_delta(PAIR.replace(penalty=General(lambda u: 4 * u)), 2)
    assert 2 / np.nextafter(4, 0) == C


@pytest.mark.parametrize(
    ("penalty", "delta", "words"),
    [
        ("squared_sum", 0.6, "leaves no slack"),
        (General(lambda u: cp.pos(u - 5)), 0.1, "slope of F is 0. Use a smaller δ"),
        (General(Exp(1e-4)), 0.1, "less steep"),
        ("hard", 1, "has no δ"),
        (TopK(1), 1, "has no δ"),
        ("l1", 0, "delta"),
        ("l1", 1e200, "delta"),
        ("l1", "1", "delta"),
    ],
)
def test_a_delta_that_no_C_gives_is_refused(penalty, delta, words):
    with pytest.raises(InputError, match=words):
        C_for_delta(PAIR.replace(penalty=penalty), delta)
