"""The second judge on regression, one class, the ν forms, constraints and the other penalties."""

from dataclasses import replace
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from flint import ctx
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint

import svmqp
from svmqp import InputError, Problem, solve, verify
from svmqp._audit.claims import solution_claim
from svmqp._verify.bounds import feasible
from tests.reference import blobs

X, y = blobs(24)
t = X @ [1.0, -0.5, 0.2] + np.sin(3 * X[:, 0]) + 2
s = np.resize([1.0, 0.3, 2.0], 24)
LINE = [[-1.0], [1.0]]
BAND = [Bounds(0, np.inf), LinearConstraint([1, 1, 0], 0.2, 0.3)]
MODELS = {
    "svr": {"y": t, "task": "regression"},
    "svr, squared sum": {"y": t, "task": "regression", "penalty": "squared_sum", "kernel": "rbf"},
    "svr, hard": {"y": t, "task": "regression", "penalty": "hard", "kernel": "rbf"},
    "nu-svr": {"y": t, "task": "regression", "nu": 0.4, "C": 3.0},
    "nu-svc": {"y": y, "nu": 0.6, "kernel": "rbf"},
    "one class": {"task": "one_class", "nu": 0.3, "kernel": "rbf"},
    "no intercept": {"y": y, "fit_intercept": False, "penalty": "squared_hinge"},
    "constraints": {"y": y, "constraints": BAND},
    "top k": {"y": y, "penalty": svmqp.TopK(5)},
}


@pytest.fixture(scope="module", params=MODELS)
def best(request):
    return solve(Problem(X, **MODELS[request.param], sample_weight=s))


@pytest.mark.parametrize(
    ("arguments", "optimum"),
    [
        # |w| = 3/4 brings both targets to the tube's edge.
        ({"y": [-1, 1], "task": "regression", "epsilon": 0.25}, Fraction(9, 32)),
        ({"y": [-1, 1], "task": "regression", "epsilon": 3}, Fraction(0)),
        # w²/2 + 2 C ν ε with ε = 1 − w is least at w = 1/2.
        ({"y": [-1, 1], "task": "regression", "nu": 0.25}, Fraction(3, 8)),
        # λ = (ν, ν), so that w = 2ν and the optimum is −w²/2.
        ({"y": [-1, 1], "nu": 0.25}, Fraction(-1, 8)),
        ({"X": [[1.0], [3.0]], "task": "one_class", "nu": 0.75}, Fraction(-25, 8)),
        ({"y": [-1, 1], "constraints": [Bounds(-1, 0.5)]}, Fraction(9, 8)),
        ({"X": [[-1.0], [3.0]], "y": [-1, 1], "fit_intercept": False, "C": 4}, Fraction(1, 2)),
        ({"y": [-1, 1], "penalty": svmqp.TopK(1), "C": 0.5}, Fraction(3, 8)),
    ],
)
def test_the_bounds_enclose_a_known_optimum(arguments, optimum):
    result = verify(solve(Problem(**{"X": LINE} | arguments)))
    assert Fraction(result.dual) <= optimum and result.relative_gap < 1e-6
    # A model may miss a constraint by its tolerance, and gain that much.
    assert optimum <= Fraction(result.primal) + Fraction(1e-11) * ("constraints" in arguments)


def test_it_agrees_with_the_certificate(best):
    result, claimed = verify(best), best.certificate
    assert claimed.dual <= result.dual <= result.primal <= claimed.primal
    assert result.relative_gap <= claimed.relative_gap <= 1e-6


@pytest.mark.slow
@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 999))
def test_a_wrong_point_is_made_exactly_feasible_and_gives_no_false_bound(best, seed):
    random = np.random.default_rng(seed)

    def shaken(values):
        noise = 10 ** random.uniform(-3, 0.5) * random.normal(size=np.shape(values))
        return None if values is None else values * random.uniform(0, 2) + noise

    keys = ["w", "beta", "lam", "delta", "mu", "rho"] + ["b"] * best.problem.fit_intercept
    wrong = replace(best, **{key: shaken(getattr(best, key)) for key in keys})
    result = verify(wrong)
    assert result.dual <= best.certificate.primal and result.primal >= best.certificate.dual
    assert result.relative_gap > 1e-6
    claim = solution_claim(wrong)
    with ctx.workprec(120):
        penalty = claim.penalty and claim.penalty()
        lam = feasible(claim, penalty)
    assert (lam >= 0).all() and (not penalty or penalty.box is None or (lam <= penalty.box).all())
    assert not claim.has_intercept or claim.y @ lam == 0
    assert claim.r is None or lam.sum() == claim.r
    assert not penalty or penalty.budget is None or lam.sum() <= penalty.budget


def test_a_model_that_breaks_a_constraint_has_no_upper_bound():
    solution = solve(Problem(X, y, constraints=BAND))
    assert verify(replace(solution, w=solution.w + 1e-9)).primal == np.inf


def test_constraints_that_were_set_after_the_fit_are_held_against_it():
    model = svmqp.SVM().fit(X, y).set_params(constraints=[Bounds(-1e-3, 1e-3)])
    assert verify(model, X, y).primal == np.inf


def test_the_largest_nu_is_feasible_although_its_float_is_too_large():
    labels = np.arange(10) < 2
    assert Fraction(0.4) > Fraction(2, 5)
    assert verify(solve(Problem(X[:10], labels, kernel="rbf", nu=0.4))).relative_gap < 1e-6


def test_targets_inside_the_tube_are_certified_although_no_slack_has_a_cost():
    penalty = svmqp.General(cp.exp)
    solution = solve(Problem(X, t, penalty, 0.3, task="regression", epsilon=100))
    assert solution.certificate.relative_gap == verify(solution).relative_gap == 0


def test_a_nu_model_that_is_exactly_zero_is_refused_and_not_certified():
    with pytest.raises(InputError, match=r"at every nu.*w = 0"):
        solve(Problem(np.full((24, 1), 0.5), y, nu=0.2))


def test_other_targets_are_refused():
    with pytest.raises(InputError, match="not the model's training data"):
        verify(solve(Problem(X, t, task="regression")), X, t + 1)


ESTIMATORS = {
    "SVC": ("SVC", {"C": 2.0, "class_weight": "balanced"}, np.resize([0, 1, 2], 24)),
    "SVC, hard": ("SVC", {"C": np.inf, "gamma": 2.0}, y),
    "ovr": ("SVM", {"multi_class": "ovr", "class_weight": {1: 2}}, np.resize([0, 1, 2], 24)),
    "NuSVC": ("NuSVC", {"nu": 0.25}, np.resize([0, 1, 2], 24)),
    "NuSVC, linear": ("NuSVC", {"nu": 0.7, "kernel": "linear"}, y),
    "SVR": ("SVR", {"penalty": "squared_sum", "C": 0.3}, t),
    "NuSVR": ("NuSVR", {"nu": 0.4, "C": 2.0}, t),
    "NuSVR, no tube": ("NuSVR", {"nu": 1.0, "C": 100.0}, t),
    "OneClassSVM": ("OneClassSVM", {"nu": 0.3}, None),
    "no intercept": ("SVM", {"fit_intercept": False, "kernel": "rbf"}, y),
    "constraints": ("SVM", {"constraints": BAND}, y),
    "top k": ("SVR", {"penalty": svmqp.TopK(4)}, t),
    "convex": ("SVM", {"penalty": svmqp.Convex(lambda xi, s: s @ (xi + cp.square(xi)))}, y),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_is_proven_from_its_public_numbers(name):
    kind, options, labels = ESTIMATORS[name]
    weights = s * (np.arange(24) != 5)
    model = getattr(svmqp, kind)(**options).fit(X, labels, weights)
    result = verify(model, X, labels, weights)
    assert result.relative_gap < 1e-6 and not result.notes
    assert bool(result.trusted) == (name == "convex")
    for pair, claimed in zip(result.pairs, model.certificates_, strict=True):
        assert claimed.dual <= pair.primal <= claimed.primal and pair.dual <= claimed.primal
    model.dual_coef_ = model.dual_coef_ * np.linspace(0.5, 1, model.dual_coef_.shape[1])
    assert verify(model, X, labels, weights).relative_gap > 1e-4


@pytest.mark.slow
def test_an_estimator_that_predicts_from_monomials_is_judged_on_them():
    rows, labels = 30 * X[:, :2] + 100, np.resize([0, 1, 2], 24)
    model = svmqp.SVC(kernel="poly", gamma=1.0, coef0=1.0).fit(rows, labels)
    assert not np.isnan(model.monomial_coef_).all()
    assert verify(model, rows, labels).relative_gap < 1e-6
    model.monomial_coef_ *= 1.1
    assert verify(model, rows, labels).relative_gap > 1e-4


def test_coefficients_that_one_row_keeps_for_its_copies_still_prove_the_model():
    random = np.random.default_rng(0)
    rows, labels = np.repeat(random.normal(size=(6, 2)), 80, axis=0), random.integers(0, 3, 480)
    model = svmqp.SVC(C=1e5).fit(rows, labels)
    assert verify(model, rows, labels).relative_gap <= 1e-6
