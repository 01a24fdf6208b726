"""A warm start changes the way to the optimum, and never the optimum."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import svmqp
from svmqp import SVC, InputError, Point, Problem, TopK, solve
from svmqp._training import subproblems
from tests import family
from tests.cases import assert_same_optimum, scattered

X, y = scattered(600, 5, noise=1)
PENALTIES = ["l1", "squared_hinge", "squared_sum", TopK(7)]
ESTIMATORS = ["SVM", "SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"]


@settings(max_examples=30)
@given(
    before=st.sampled_from(PENALTIES),
    after=st.sampled_from(PENALTIES),
    C=st.sampled_from([0.01, 1, 100]),
    kernel=st.sampled_from(["linear", "rbf", "poly"]),
    solver=st.sampled_from(["auto", "newton"]),
)
def test_any_solution_on_the_rows_leads_to_the_same_optimum(before, after, C, kernel, solver):
    first = Problem(X[:80], y[:80], before, kernel=kernel)
    second = first.replace(penalty=after, C=C)
    assert_same_optimum(solve(second, solver, start=solve(first)), solve(second, "interior"))


@pytest.mark.parametrize("name", family.NATIVE)
@pytest.mark.parametrize("size", [0.0, 1.0, -1.0, 1e12])
def test_a_wild_point_does_no_harm(name, size):
    problem = family.problem_of(name, "rbf")
    lam = size * np.random.default_rng(0).random(problem.n)
    assert_same_optimum(solve(problem, start=Point(lam=lam)), solve(problem))


def test_a_soft_margin_can_start_a_hard_one():
    soft = Problem(X[:80], y[:80], kernel="rbf", gamma=1.0)
    hard = soft.replace(penalty="hard")
    assert_same_optimum(solve(hard, "smo", start=solve(soft)), solve(hard))


def test_a_nearby_solution_saves_iterations():
    problem = Problem(X, y, kernel="rbf")
    near = problem.replace(C=1.01)
    assert solve(near, start=solve(problem)).iterations < solve(near).iterations


def test_a_start_on_other_rows_is_refused():
    with pytest.raises(InputError, match="same rows"):
        solve(Problem(X, y), start=solve(Problem(X[:50], y[:50])))
    with pytest.raises(InputError, match="Solution or a Point"):
        solve(Problem(X, y), start=np.zeros(600))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_starts_from_its_last_fit_only_on_the_same_rows(name, monkeypatch):
    starts, run_routes = [], subproblems.run_routes

    def watched(problem, solver, form, limits, *rest):
        starts.append(limits.start is not None)
        return run_routes(problem, solver, form, limits, *rest)

    monkeypatch.setattr(subproblems, "run_routes", watched)
    model = getattr(svmqp, name)(warm_start=True)
    cold = model.fit(X, y).certificate_
    assert model.fit(X.copy(), y).certificate_.primal == pytest.approx(cold.primal, rel=1e-6)
    pickle.loads(pickle.dumps(model)).fit(X, y)
    other = model.fit(X[::-1], y[::-1]).certificate_
    assert starts == [False, True, False, False]
    assert other == clone(model).set_params(warm_start=False).fit(X[::-1], y[::-1]).certificate_


def test_warm_start_is_a_flag():
    with pytest.raises(InputError, match="warm_start"):
        SVC(warm_start="yes").fit(X, y)


@pytest.mark.parametrize("before", ["l1", "squared_hinge", "hard"])
def test_pairs_in_a_batch_start_from_the_last_fit(before):
    classes = 2 * (y > 0) + (X[:, 1] > 0)
    cold = SVC(C=1.01, gamma=1.0).fit(X, classes)
    warm = SVC(penalty=before, gamma=1.0, warm_start=True).fit(X, classes)
    warm.set_params(penalty="l1", C=1.01).fit(X, classes)
    assert warm.decision_function(X) == pytest.approx(cold.decision_function(X), abs=1e-6)
    assert (warm.n_iter_.sum() < cold.n_iter_.sum()) == (before == "l1")
