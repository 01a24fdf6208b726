import copy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.base import clone

from svmqp import SVC, SVM, SVR, InputError, NuSVC, NuSVR, OneClassSVM, Problem, solve, verify
from svmqp._estimators.attributes import record_of, set_record
from svmqp._model.scaling import Scaling

random = np.random.default_rng(0)
X = random.normal(size=(40, 3))
TARGETS = X[:, 0] + 0.4 * random.normal(size=40)
TWO, THREE = TARGETS > 0, np.digitize(TARGETS, [-0.4, 0.4])


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 2**31), st.floats(0.05, 0.6), st.sampled_from([0, 30, 1e4]))
def test_every_one_class_row_gets_its_label_from_any_program(seed, nu, shift):
    """Another program rounds in its own way, and knows only the rule "above zero"."""
    rows = np.random.default_rng(seed).normal(size=(50, 4)) + shift
    model = OneClassSVM(nu=nu, gamma=0.5).fit(rows)
    labels, record = model.predict(rows), record_of(model)
    sums = np.exp(-0.5 * cdist(rows, record.vectors, "sqeuclidean")) @ record.dual_coef[0]
    assert (np.abs(sums + record.intercept) < 1e-10).any(), "no row is on the boundary"
    assert np.where(sums + (record.intercept - record.threshold) > 0, 1, -1).tolist() == list(
        labels
    )
    assert ((model.decision_function(rows) >= 0) == (labels > 0)).all()
    assert (labels < 0).mean() <= nu


def test_a_score_of_zero_is_an_inlier_even_if_rho_is_zero():
    model = OneClassSVM(kernel="linear").fit(X + 5)
    model.intercept_ = np.zeros(1)
    assert model.predict(np.zeros((1, 3))).tolist() == [1]


@pytest.mark.parametrize(
    ("model", "y", "task"),
    [
        (NuSVC(nu=0.4), TWO, {"nu": 0.4}),
        (SVR(), TARGETS, {"task": "regression"}),
        (OneClassSVM(nu=0.3), None, {"task": "one_class", "nu": 0.3}),
    ],
)
def test_a_solution_and_an_estimator_label_every_row_alike(model, y, task):
    solution = solve(Problem(X, y, kernel="rbf", **task), tol=1e-10)
    expected = clone(model).set_params(tol=1e-10).fit(X, y).predict(X)
    assert solution.predict(X).tolist() == pytest.approx(expected.tolist(), abs=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_predictions_follow_assigned_and_edited_attributes(kernel):
    model = SVC(kernel=kernel).fit(X, TWO)
    before, twin = model.decision_function(X), copy.copy(model)
    twin.intercept_ = model.intercept_ + 1
    assert twin.decision_function(X) == pytest.approx(before + 1)
    model.intercept_[0] -= 2
    assert model.decision_function(X) == pytest.approx(before - 2)
    model.classes_ = np.array(["no", "yes"])
    assert model.predict(X).tolist() == np.where(before > 2, "yes", "no").tolist()


def test_attributes_that_no_longer_agree_are_refused():
    model = SVC().fit(X, TWO)
    model.dual_coef_ = model.dual_coef_[:, 1:]
    with pytest.raises(InputError, match="representation of SVC was altered"):
        model.predict(X)


def test_an_estimator_made_from_a_record_predicts_as_its_source():
    source, made = SVM(kernel="poly", multi_class="ovr").fit(X, THREE), SVM()
    set_record(made, record_of(source))
    assert (made.decision_function(X) == source.decision_function(X)).all()


def test_a_record_scales_its_rows():
    centre, spread = np.array([1.0, -2.0, 0.0]), np.array([2.0, 0.5, 4.0])
    model = SVC().fit((X - centre) / spread, THREE)
    record = replace(record_of(model), scaling=Scaling("standard", centre, spread))
    assert (record.predict(X) == model.predict((X - centre) / spread)).all()


@pytest.mark.parametrize("kind", [np.float16, np.float32])
@pytest.mark.parametrize(
    ("make", "y", "numbers"),
    [
        (SVC, THREE, {"C": 2.3, "gamma": 0.3, "tol": 1e-4, "cache_size": 100, "time_limit": 600}),
        (NuSVR, TARGETS, {"nu": 0.3, "C": 0.7}),
        (SVR, TARGETS, {"epsilon": 0.3, "C": 0.7}),
    ],
)
def test_a_narrow_float_means_its_float64_value(make, y, numbers, kind):
    narrow = make(**{name: kind(value) for name, value in numbers.items()}).fit(X, y)
    wide = make(**{name: float(kind(value)) for name, value in numbers.items()}).fit(X, y)
    assert narrow.certificates_ == wide.certificates_
    assert verify(narrow, X, y).relative_gap == verify(wide, X, y).relative_gap


@pytest.mark.parametrize("value", [np.float32("inf"), np.float32("nan"), 10**400])
def test_a_number_that_no_float64_holds_is_refused_by_name(value):
    with pytest.raises(InputError, match="gamma must be"):
        SVC(gamma=value).fit(X, TWO)
    with pytest.raises(InputError, match="epsilon must be"):
        Problem(X, TARGETS, task="regression", epsilon=value)
