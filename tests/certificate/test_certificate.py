from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.svm import SVC

from svmqp import InputError, Point, Problem, certify, primal, solve
from tests.reference import PENALTIES, blobs, blobs_for, gram, objective

pytestmark = pytest.mark.filterwarnings("ignore:.*is being approximated")

N, C = 10, 0.7
WEIGHTS = np.random.default_rng(1).uniform(0.5, 2, N)
TWO_POINTS = Problem([[-1.0], [1.0]], [-1, 1], C=0.25)


@cache
def problem_of(name, kernel):
    X, y = blobs_for(name, n=N, d=2)
    return Problem(X, y, PENALTIES[name][0], C, kernel, gamma=0.5, sample_weight=WEIGHTS)


@cache
def optimum_of(name, kernel):
    """From cvxpy alone, to about 1e-8."""
    return primal(problem_of(name, kernel)).program.solve("CLARABEL")


@cache
def solution_of(name, kernel):
    return solve(problem_of(name, kernel))


def assert_encloses(certificate, optimum):
    assert certificate.dual <= optimum * (1 + 1e-7)
    assert certificate.primal >= optimum * (1 - 1e-7)
    assert certificate.dual <= certificate.primal


numbers = st.floats(-3, 3)
vectors = arrays(float, N, elements=numbers)
kernels = st.sampled_from(["linear", "rbf"])


@pytest.mark.parametrize("name", PENALTIES)
@settings(max_examples=25)
@given(
    kernel=kernels,
    beta=vectors,
    lam=vectors,
    b=st.none() | numbers,
    delta=st.none() | numbers,
    size=st.sampled_from([1e-30, 1e-3, 0.1, 1, 1e3, 1e30]),
)
@pytest.mark.slow
def test_any_bad_point_bounds_the_optimum(name, kernel, beta, lam, b, delta, size):
    point = Point(beta=beta * size, lam=lam * size, b=b, delta=delta)
    assert_encloses(certify(problem_of(name, kernel), point), optimum_of(name, kernel))


@pytest.mark.parametrize("name", PENALTIES)
@settings(max_examples=20)
@given(kernel=kernels, noise=vectors, size=st.sampled_from([1e-5, 1e-3, 1e-1]), grow=st.booleans())
@pytest.mark.slow
def test_a_point_near_the_optimum_does_not_pass_it(name, kernel, noise, size, grow):
    """An unrepaired dual is above the optimum here, and not at a wild point."""
    lam = solution_of(name, kernel).lam * (1 + size * grow) + size * noise
    assert_encloses(certify(problem_of(name, kernel), Point(lam=lam)), optimum_of(name, kernel))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", PENALTIES)
def test_the_upper_bound_is_the_objective_of_the_model_as_given(name, kernel):
    problem = problem_of(name, kernel)
    beta = problem.y * np.linspace(0.1, 0.2, N)
    scores = gram(problem.X, problem.X, kernel, gamma=0.5) @ beta
    expected = objective(name, C, beta @ scores, problem.y * (scores - 0.01), WEIGHTS)
    assert np.isfinite(expected)
    assert certify(problem, Point(beta=beta, b=0.01)).primal == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("lam", "repaired"), [([0.2, 0.2], 0.2), ([9.0, 9.0], 0.25), ([0.1, 0.2], 0.1), ([-1, 1], 0.0)]
)
def test_the_lower_bound_is_the_dual_after_clipping_and_balancing(lam, repaired):
    certificate = certify(TWO_POINTS, Point(lam=lam))
    assert certificate.dual == pytest.approx(2 * repaired - 2 * repaired**2, abs=1e-14)


def test_a_point_from_libsvm_is_certified():
    X, y = blobs()
    theirs = SVC(kernel="linear", tol=1e-9).fit(X, y)
    lam = np.zeros(len(y))
    lam[theirs.support_] = np.abs(theirs.dual_coef_[0])
    right, wrong = (
        certify(Problem(X, y), Point(w=theirs.coef_, b=sign * theirs.intercept_, lam=lam))
        for sign in (-1, 1)
    )
    assert right.relative_gap < 1e-6 < 0.1 < wrong.relative_gap


def test_the_gap_is_relative_even_when_the_objective_is_tiny():
    certificate = certify(TWO_POINTS.replace(C=1e-12), Point(w=[0.0], lam=[5e-13, 5e-13]))
    assert certificate.gap == pytest.approx(1e-12, rel=1e-9, abs=0)
    assert certificate.relative_gap == pytest.approx(0.5)


def test_a_hard_margin_model_is_rescaled_or_proves_nothing():
    hard = TWO_POINTS.replace(penalty="hard")
    short = certify(hard, Point(w=[0.25], b=0.0))
    assert short.primal == pytest.approx(0.5)
    assert short.residuals.primal_feasibility == pytest.approx(0.75)
    assert certify(hard, Point(w=[1.0], b=2.0)).relative_gap == np.inf


def test_each_residual_shows_its_own_defect():
    def residuals(**parts):
        point = Point(**{"w": [0.5], "b": 0.0, "lam": [0.25, 0.25]} | parts)
        found = vars(certify(TWO_POINTS, point).residuals)
        return {name: value for name, value in found.items() if value > 1e-12}

    assert residuals() == {}
    assert residuals(w=[1.0]) == {"stationarity": pytest.approx(0.5)}
    assert residuals(lam=[1.0, 1.0]) == {"dual_feasibility": pytest.approx(0.75)}
    # The first row is 0.25 beyond its margin, and the objective is 0.125 + 0.25 · 1.25.
    assert residuals(b=0.75) == {"complementarity": pytest.approx(0.25 * 0.25 / 0.4375)}


@pytest.mark.parametrize(
    ("point", "words"),
    [
        (Point(), "empty"),
        (Point(w=[1.0, 2.0]), "2 entries, and needs 1"),
        (Point(lam=[np.nan, 1.0]), "NaN"),
        ([0.5], "Expected a Point"),
    ],
)
def test_a_malformed_point_is_refused(point, words):
    with pytest.raises(InputError, match=words):
        certify(TWO_POINTS, point)
