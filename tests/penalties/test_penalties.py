import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmqp import SVM, Exp, General, Huber, InputError, Power, Problem, UncertifiedWarning, solve
from svmqp._penalties.penalties import resolve_penalty
from svmqp._penalties.tangent import find_tangent
from tests.reference import PENALTIES, SOFT, blobs

X, y = blobs()


def outer(name):
    return resolve_penalty(PENALTIES[name][0]).F


@pytest.mark.parametrize("name", SOFT)
@pytest.mark.parametrize("u", [0.5, 3.0, 30.0])
def test_value_slope_and_expression_follow_the_formula(name, u):
    F, formula = outer(name), PENALTIES[name][1]
    assert F.value(u) == pytest.approx(formula(u), rel=1e-13)
    assert F.slope(u) == pytest.approx((formula(u + 1e-5) - formula(u - 1e-5)) / 2e-5, rel=1e-7)
    assert F.expression(cp.Constant(u)).value == pytest.approx(formula(u), rel=1e-13)


@pytest.mark.parametrize("name", ["squared_sum", "power_3", "exp", "huber", "own", "own_kinked"])
def test_the_conjugate_is_the_supremum_over_a_grid(name):
    t = cp.Variable(nonneg=True)
    conjugate, domain = outer(name).conjugate(t)
    program = cp.Problem(cp.Minimize(conjugate), [*domain, t == 2.5])
    program.solve("CLARABEL")
    supremum = max(2.5 * u - PENALTIES[name][1](u) for u in np.linspace(0, 25, 10_001))
    assert program.solution.opt_val == pytest.approx(supremum, rel=1e-5)


@given(
    name=st.sampled_from(["l1", "squared_sum", "power_3", "exp", "huber"]),
    slope=st.floats(1e-6, 1e6),
    guess=st.floats(0, 1e9),
    u=st.floats(0, 1e3),
)
def test_a_tangent_lies_below_F_wherever_the_search_starts(name, slope, guess, u):
    tangent = find_tangent(outer(name), lambda _: slope, guess)
    assert tangent.slope * u - tangent.conjugate <= PENALTIES[name][1](u) * (1 + 1e-14) + 1e-290


@pytest.mark.slow
def test_at_a_kink_the_tangent_has_the_slope_that_was_asked_for():
    tangent = find_tangent(outer("own_kinked"), lambda _: 2.0, 1.0)
    assert (tangent.slope, tangent.conjugate) == pytest.approx((2.0, 2.0 * 5 - 5), rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("own", "built_in", "offset"),
    [
        (General(lambda u: u), "l1", 0),
        (General(lambda u: u - 100), "l1", -100),
        (General(lambda u: u**2 / 2), "squared_sum", 0),
        (General(sigma=2), "squared_hinge", 0),
        (General(cp.exp), General(Exp(1)), 1),
        (General(lambda u: cp.huber(u, 3) / 2, 1.5), General(Huber(3), 1.5), 0),
    ],
)
def test_an_own_F_equals_the_built_in_one(own, built_in, offset):
    mine, theirs = (solve(Problem(X[:12], y[:12], each)) for each in (own, built_in))
    assert mine.certificate.primal == pytest.approx(theirs.certificate.primal + offset, rel=1e-6)
    assert mine.w == pytest.approx(theirs.w, abs=1e-5)


@pytest.mark.parametrize(
    ("penalty", "words"),
    [
        ("l2", "squared_hinge.*squared_sum"),
        ("huber", "must be one of.*General"),
        (np.ones(2), "must be one of"),
        (General(sigma=0.5), "sigma must be at least 1"),
        (General(sigma=np.nan), "sigma must be a finite number"),
        (General(Power(0.5)), "not convex"),
        (General(Exp(0)), "scale must be a positive"),
        (General(Huber(-1)), "threshold must be a positive"),
        (General(Power), r"as in Power\(2\)"),
        (General("u**2"), "F must be Power"),
        (General(cp.sqrt), "not convex"),
        (General(lambda u: -u), "not increasing"),
        (General(lambda u: (u - 1) ** 2), "not increasing"),
        (General(lambda u: 3.0), "constant"),
        (General(cp.inv_pos), "not finite"),
        (General(lambda u: np.exp(u)), "cvxpy's atoms"),
        (General(lambda u: cp.hstack([u, u])), "one number"),
        (General(lambda u: cp.Parameter(nonneg=True) * u), "u alone"),
    ],
)
def test_a_bad_penalty_is_refused_with_the_reason(penalty, words):
    with pytest.raises(InputError, match=words):
        Problem(X, y, penalty)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_an_exp_that_overflows_says_so(solver):
    with pytest.raises(InputError, match=r"overflows.*set scale near"):
        SVM(General(Exp(0.01)), solver=solver).fit(X, y)


@pytest.mark.slow
def test_an_exp_too_steep_to_certify_says_so():
    with pytest.warns(UncertifiedWarning, match="too steep"):
        SVM(General(Exp(0.1))).fit(X, y)


def test_changing_a_penalty_leaves_an_earlier_problem_alone():
    penalty = General(Power(2))
    problem = Problem([[-1.0], [1.0]], [-1, 1], penalty, C=0.25)
    penalty.set_params(F__p=3, sigma=2)
    assert solve(problem).certificate.primal == pytest.approx(0.25)
