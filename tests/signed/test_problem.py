"""Signed losses in the programs, the solvers and the two judges."""

import warnings
from functools import cache

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds

import svmqp
from svmqp import (
    Exp,
    General,
    InputError,
    Pinball,
    Point,
    Problem,
    UnsupportedProblem,
    certify,
    solve,
    verify,
)
from tests.signed.reference import GAMMA, PENALTIES, TARGETS, C, S, X, Y, optimum, own


@cache
def posed(name, kernel="linear"):
    penalty, cost = PENALTIES[name]
    return Problem(X, Y, penalty, C, kernel, gamma=GAMMA, sample_weight=S), optimum(cost, kernel)[0]


def assert_optimal(solution, best):
    proof = solution.certificate
    assert proof.relative_gap <= 1e-6
    assert proof.dual <= best * (1 + 1e-8) and proof.primal == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.parametrize("form", [svmqp.primal, svmqp.dual])
def test_both_programs_have_the_optimum(name, form):
    problem, best = posed(name)
    assert form(problem).program.solve(cp.CLARABEL) == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.parametrize(
    ("solver", "kernel"),
    [("newton", "linear"), ("newton", "rbf"), ("smo", "rbf"), ("coordinate", "linear")],
)
def test_the_native_solvers_reach_the_optimum_and_verify_agrees(name, solver, kernel):
    problem, best = posed(name, kernel)
    solution = solve(problem, solver)
    assert_optimal(solution, best)
    exact = verify(solution)
    assert exact.dual <= best * (1 + 1e-8) and exact.relative_gap <= 2e-6


@pytest.mark.parametrize("name", ["least_squares", "pinball"])
@pytest.mark.parametrize("form", ["primal", "dual"])
def test_a_solver_of_QPs_takes_both_forms(name, form):
    problem, best = posed(name)
    assert_optimal(solve(problem, "piqp", form=form), best)


@pytest.mark.parametrize("name", ["logistic", "pinball"])
def test_constraints_and_no_intercept(name):
    penalty, cost = PENALTIES[name]
    best, _ = optimum(cost, intercept=False, constrain=lambda w: [w >= 0])
    stated = {"sample_weight": S, "fit_intercept": False, "constraints": Bounds(0, np.inf)}
    assert_optimal(solve(Problem(X, Y, penalty, C, **stated), "newton"), best)


def test_least_squares_on_two_points_has_its_closed_form():
    solution = solve(Problem([[-1.0], [1.0]], [-1, 1], "least_squares", C=1))
    assert solution.w == pytest.approx([0.8]) and solution.lam == pytest.approx([0.4, 0.4])


def test_a_pinball_with_no_slope_beyond_the_margin_is_the_hinge():
    hinge, pinball = (solve(Problem(X, Y, each, C)) for each in ("l1", Pinball(0)))
    assert pinball.certificate.primal == pytest.approx(hinge.certificate.primal, rel=1e-6)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.sampled_from(list(PENALTIES)), st.integers(0, 10**6), st.integers(-9, 1))
def test_no_point_proves_a_false_bound(name, seed, digits):
    problem, best = posed(name)
    random, near = np.random.default_rng(seed), solve(problem)

    def moved(values):
        return values + 10.0**digits * random.normal(size=np.shape(values))

    proof = certify(problem, Point(w=moved(near.w), b=moved(near.b), lam=moved(near.lam)))
    assert proof.dual <= near.certificate.primal and proof.primal >= near.certificate.dual
    assert proof.dual <= best * (1 + 1e-8) <= proof.primal * (1 + 2e-8)


def test_the_upper_bound_takes_the_dearer_end_of_each_margin():
    loss = posed("pinball")[0].penalty.loss
    low, high = loss.worst_slacks(np.array([-2.0, 2.0]), np.array([0.5, 0.5]))
    assert low <= -2.5 and high >= 2.5


def test_the_gap_is_measured_from_the_least_penalty():
    problem, _ = posed("off_centre")
    proof = certify(problem, Point(w=np.zeros(5), b=0.0, lam=np.zeros(len(Y))))
    assert proof.dual == pytest.approx(2 * C * S.sum()) and proof.relative_gap == pytest.approx(1)


def test_rows_beyond_the_margin_pull_back_and_are_listed():
    solution = solve(posed("pinball")[0])
    table = solution.to_frame()
    beyond = table[table["kind"] == "beyond"]
    assert len(beyond) == np.count_nonzero(solution.margins > 1.001) > 0
    np.testing.assert_allclose(beyond["lam"], -0.3 * C * beyond["weight"])
    np.testing.assert_allclose(table["xi"], 1 - table["margin"])
    summary = solution.summary()
    assert summary.worst.support == 50 and f"{len(beyond)} beyond the margin" in str(summary)


def test_a_warm_start_keeps_negative_multipliers():
    problem, _ = posed("pinball", "rbf")
    first = solve(problem, tol=1e-9)
    assert first.lam.min() < 0
    again = solve(problem, "smo", start=first, solver_options={"max_iter": 0})
    assert again.status == "certified"


def test_the_programs_print_an_equality_and_the_bounds():
    problem = Problem(X, Y, Pinball(0.3))
    assert "= 1 − ξᵢ" in str(svmqp.primal(problem)) and "≥" not in str(svmqp.primal(problem))
    assert "−τ C ≤ λᵢ ≤ C" in str(svmqp.dual(problem))


@pytest.mark.parametrize(
    ("penalty", "stated", "words"),
    [
        ("logistic", {"nu": 0.5}, "Leave out nu"),
        ("least_squares", {"task": "regression", "y": TARGETS}, "squared_hinge"),
        (Pinball(-0.2), {}, "from 0 to 1"),
        (own(lambda xi: xi), {}, "must not be negative"),
        (own(lambda xi: cp.square(xi - 0.3) - 1e-9), {}, "must not be negative"),
        (own(lambda xi: xi**3), {}, "cp.abs"),
        (own(lambda xi: cp.logistic(-xi)), {}, "1 - xi"),
        (own(lambda xi: cp.square(cp.abs(xi) - 1)), {}, "not convex"),
        (own(Exp()), {}, "cannot be a signed"),
        (General(sigma=2, signed=True), {}, "least_squares"),
        (General(loss=cp.abs, signed="yes"), {}, "True or False"),
        (General(loss=lambda xi: cp.square(xi - 1)), {}, "signed=True"),
    ],
)
def test_what_makes_no_sense_is_refused_with_the_way_that_works(penalty, stated, words):
    with pytest.raises(InputError, match=words):
        Problem(X, penalty=penalty, **{"y": Y} | stated)


@pytest.mark.parametrize("solver", ["libsvm", "liblinear", "interior"])
@pytest.mark.parametrize("penalty", ["least_squares", Pinball(0.3)])
def test_a_solver_of_other_losses_refuses(solver, penalty):
    with pytest.raises(UnsupportedProblem, match="newton"):
        solve(Problem(X, Y, penalty, fit_intercept=solver != "liblinear"), solver)


@pytest.mark.parametrize(
    "loss",
    [cp.abs, cp.square, lambda xi: cp.logistic(xi - 1), lambda xi: cp.maximum(xi, -0.3 * xi)],
)
def test_a_loss_that_looks_signed_warns_unless_the_user_has_chosen(loss):
    with pytest.warns(UserWarning, match="signed=True"):
        Problem(X, Y, General(loss=loss))
    with warnings.catch_warnings(action="error"):
        assert not Problem(X, Y, General(loss=loss, signed=False)).penalty.is_signed
        Problem(X, TARGETS, General(loss=loss), task="regression")


@pytest.mark.parametrize("loss", [cp.huber, cp.pos, lambda xi: xi + cp.square(xi)])
def test_the_usual_losses_on_the_slack_do_not_warn(loss):
    with warnings.catch_warnings(action="error"):
        assert not Problem(X, Y, General(loss=loss)).penalty.is_signed
