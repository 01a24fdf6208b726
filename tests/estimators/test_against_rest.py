"""Small classes against the rest in one stack, against the same classes one at a time."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import RidgeClassifier

from svmqp import SVM, General, Huber, LinearSVC, load, save, verify
from svmqp._training import subproblems
from tests.cases import calls_of


def drawn(seed, n, d):
    random, y = np.random.default_rng(seed), np.arange(n) % 4
    return random.normal(size=(4, d))[y] + random.normal(size=(n, d)), y, random.uniform(0.5, 2, n)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 999),
    d=st.sampled_from([3, 70]),
    penalty=st.sampled_from(["squared_hinge", "least_squares", "logistic", General(loss=Huber(1))]),
    C=st.sampled_from([0.01, 1.0, 100.0]),
    fit_intercept=st.booleans(),
    as_rows=st.sampled_from([np.asarray, sp.csr_array]),
)
def test_the_bounds_hold_each_class_fitted_alone(seed, d, penalty, C, fit_intercept, as_rows):
    X, y, weights = drawn(seed, 40, d)
    X, shared = as_rows(X), {"C": C, "fit_intercept": fit_intercept}
    model = SVM(penalty, multi_class="ovr", **shared).fit(X, y, weights)
    low, high = model.score_bounds(X)
    for code, proof in enumerate(model.certificates_):
        alone = SVM(penalty, **shared).fit(X, y == code, weights)
        assert proof.dual <= alone.certificate_.primal and alone.certificate_.dual <= proof.primal
        own_low, own_high = alone.score_bounds(X)
        assert (low[:, code] <= own_high).all() and (own_low <= high[:, code]).all()
    assert verify(model, X, y, weights).relative_gap <= 1e-6


@pytest.mark.parametrize("d", [3, 70])
def test_least_squares_is_ridge_regression_and_no_class_is_solved_alone(d, monkeypatch):
    X, y, weights = drawn(0, 40, d)
    solved_alone = calls_of(monkeypatch, subproblems, "run_routes")
    model = SVM("least_squares", multi_class="ovr").fit(X, y, weights)
    ridge = RidgeClassifier(alpha=0.5).fit(X, y, weights)
    assert model.decision_function(X) == pytest.approx(ridge.decision_function(X), abs=1e-9)
    assert not solved_alone


@pytest.mark.parametrize(
    "model", [SVM("logistic", multi_class="ovr"), LinearSVC(fit_intercept=False), LinearSVC()]
)
def test_a_stack_of_many_classes_comes_back_whole_from_a_file_and_a_pickle(model, tmp_path):
    X, y = np.random.default_rng(0).normal(size=(120, 5)), np.arange(120) % 40
    save(model.fit(X, y), tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert list(copy.summary().pairs) == list(model.summary().pairs)
        assert np.array_equal(copy.score_bounds(X), model.score_bounds(X))
        assert verify(copy, X, y).relative_gap <= 1e-6
