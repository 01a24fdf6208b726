"""The compiled ``smo`` that small problems take, against the interior point and the closed form."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmqp import SVC, Problem, UncertifiedWarning, solve
from svmqp._certificate import certificate
from svmqp._solvers.ascent.face import face_steps
from tests.cases import calls_of

MODELS = [
    {},
    {"fit_intercept": False},
    {"nu": 0.6},
    {"task": "regression"},
    {"task": "regression", "nu": 0.4},
    {"task": "one_class", "nu": 0.3},
]


def drawn(seed, rows, task=None):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3)) + 1
    y = X[:, 0] + 0.5 * random.normal(size=rows)
    return X, y if task == "regression" else y > np.median(y), random.uniform(0.5, 2, rows)


@pytest.mark.parametrize("model", MODELS, ids=str)
@settings(max_examples=6)
@given(
    seed=st.integers(0, 1000),
    rows=st.sampled_from([25, 90, 280]),
    kernel=st.sampled_from(["linear", "rbf"]),
    C=st.sampled_from([0.05, 1.0, 20.0]),
)
def test_it_has_the_scores_and_the_support_of_the_interior_point(model, seed, rows, kernel, C):
    X, y, weights = drawn(seed, rows, model.get("task"))
    problem = Problem(X, y, C=C, kernel=kernel, sample_weight=weights, **model)
    own, other = solve(problem), solve(problem, solver="interior")
    assert (own.solver, own.status, own.polished) == ("smo", "certified", False)
    assert own.decision_function(X) == pytest.approx(other.decision_function(X), abs=1e-7)
    assert np.array_equal(own.support, other.support)


def test_it_takes_a_power_of_the_hinge_with_a_kernel():
    X, y, _ = drawn(0, 80)
    problem = Problem(X, y, "squared_hinge", kernel="rbf")
    own, other = solve(problem), solve(problem, solver="interior")
    assert own.solver == "smo"
    assert own.decision_function(X) == pytest.approx(other.decision_function(X), abs=1e-7)


def test_one_proof_is_enough(monkeypatch):
    proofs = calls_of(monkeypatch, certificate, "lower_bound")
    assert SVC().fit(*drawn(0, 400)).fit_status_ == 0
    assert len(proofs) == 1


def test_a_step_on_a_face_stops_one_multiplier_at_its_bound_and_goes_on_with_the_others():
    # With K = I the best point is the nearest one to the gradient that keeps Σβ = 0.
    beta, bound = np.zeros(3), np.array([1.0, 9.0, 9.0])
    face_steps(np.eye(3), np.array([4.0, 1.0, -2.0]), beta, -bound, bound, 3)
    assert beta == pytest.approx([1.0, 1.0, -2.0])


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("limit", [{"time_limit": 1000}, {"max_iter": 10**7}, {"solver": "smo"}])
def test_a_limit_that_is_never_reached_changes_nothing_and_nor_does_the_name(classes, limit):
    X, y, _ = drawn(0, 90)
    y = y + 2 * (X[:, 1] > 1) if classes == 4 else y
    free, limited = SVC().fit(X, y), SVC(**limit).fit(X, y)
    assert free.solver_ == limited.solver_ == "smo"
    assert np.array_equal(free.n_iter_, limited.n_iter_)
    assert np.array_equal(free.decision_function(X), limited.decision_function(X))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("most", [1, 2])
def test_max_iter_stops_the_compiled_loop(classes, most):
    X, y, _ = drawn(0, 400)
    y = y + 2 * (X[:, 1] > 1) if classes == 4 else y
    with pytest.warns(UncertifiedWarning, match="limit of iterations"):
        assert SVC(C=1e4, solver="smo", max_iter=most).fit(X, y).n_iter_.max() == most
