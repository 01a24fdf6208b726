import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC

from svmqp import SVM, InputError, TopK
from svmqp._driver.solve import run_routes
from tests.reference import blobs, gram

X, y = blobs()
ROWS, CODES = make_blobs(60, 3, centers=4, cluster_std=2, random_state=0)
ROWS = ROWS / 4


@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_one_against_the_rest_is_libsvm_on_each_class(kernel, classes):
    rows, codes = ROWS[classes > CODES], CODES[classes > CODES]
    ours = SVM(kernel=kernel, multi_class="ovr").fit(rows, codes)
    theirs = OneVsRestClassifier(SVC(kernel=kernel, tol=1e-7)).fit(rows, codes)
    assert ours.decision_function(ROWS) == pytest.approx(theirs.decision_function(ROWS), abs=1e-3)
    assert np.array_equal(ours.predict(ROWS), theirs.predict(ROWS))
    assert len(ours.certificates_) == len(ours.dual_coef_) == len(theirs.estimators_)
    assert ("classes against the rest" in repr(ours.summary())) == (classes > 2)


def test_without_an_intercept_it_is_liblinear():
    ours = SVM("squared_hinge", fit_intercept=False, multi_class="ovr").fit(ROWS, CODES)
    theirs = LinearSVC(fit_intercept=False, tol=1e-10).fit(ROWS, CODES)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-4)
    assert not ours.intercept_.any()


def test_constraints_hold_and_have_multipliers():
    # Without the bound, w = 1. With it each row has slack, so λ = C, and w = 2C − μ.
    model = SVM(constraints=[Bounds(-np.inf, 0.5)]).fit([[-1.0], [1.0]], [0, 1])
    assert (model.coef_.item(), model.mu_.item()) == pytest.approx((0.5, 1.5), abs=1e-5)
    assert model.coef_.item() <= 0.5
    assert "1 constraint on w" in repr(model.summary())


def test_constraints_on_many_classes_need_one_against_the_rest():
    model = SVM(constraints=[Bounds(0, np.inf), LinearConstraint(np.ones(3), ub=0.5)])
    with pytest.raises(InputError, match="multi_class='ovr'"):
        model.fit(ROWS, CODES)
    coef = model.set_params(multi_class="ovr").fit(ROWS, CODES).coef_
    assert coef.min() >= 0 and coef.sum(axis=1).max() == pytest.approx(0.5)
    assert model.mu_.shape == (4, 4)


def test_delta_is_the_C_of_the_same_l1_model():
    model = SVM("squared_sum", C=0.1).fit(X, y)
    assert SVM(C=model.delta_.item()).fit(X, y).coef_ == pytest.approx(model.coef_, abs=1e-5)
    assert np.isnan(SVM(TopK(30)).fit(X, y).delta_).all()


def test_a_gamma_without_effect_warns_where_it_was_set():
    with pytest.warns(UserWarning, match="gamma=0.5 has no effect with the linear") as caught:
        SVM(gamma=0.5).fit(X, y)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"multi_class": "all"}, "multi_class must be one of"),
        ({"multi_class": "ovr", "decision_function_shape": "ovo"}, "no pairs"),
        ({"fit_intercept": "no"}, "True or False"),
        ({"constraints": [Bounds(0, 1)], "kernel": "rbf"}, "no explicit w"),
        ({"constraints": [Bounds(0, 1), Bounds(2, 3)]}, "contradict"),
    ],
)
def test_settings_that_cannot_work(settings, message):
    with pytest.raises(InputError, match=message):
        SVM(**settings).fit(X, y)


def test_a_model_that_always_predicts_one_class_says_so():
    rows, labels = blobs(200, distance=0)[0], np.where(np.arange(200) < 20, "rare", "usual")
    text = repr(SVM(C=0.1).fit(rows, labels).summary())
    assert "w = 0, so one class, usual, is always predicted" in text
    assert "none, as w = 0" in text and "class_weight='balanced'" in text
    assert "always" not in repr(SVM(C=0.1, class_weight="balanced").fit(rows, labels).summary())


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_each_problem_is_scored_at_its_own_precision(kernel, multi_class):
    model = SVM(kernel=kernel, multi_class=multi_class).fit(ROWS, CODES)
    model.decision_function_shape = "ovo"
    fast = model.decision_function(ROWS)
    model.precision_[1:3] = 1, 2
    assert model.decision_function(ROWS) == pytest.approx(fast, abs=1e-12)


def test_rows_far_from_the_origin_are_scored_as_their_certificates_assume():
    near = SVM(kernel="rbf", gamma=1, decision_function_shape="ovo").fit(ROWS, CODES)
    far = clone(near).fit(ROWS + 1e7, CODES)
    assert far.decision_function(ROWS + 1e7) == pytest.approx(
        near.decision_function(ROWS), abs=1e-4
    )


def test_classes_with_several_blocks_of_support_vectors():
    rows, codes = np.random.default_rng(0).normal(size=(810, 2)), np.arange(810) % 3
    model = SVM(C=1e-3, kernel="rbf", gamma=1, decision_function_shape="ovo").fit(rows, codes)
    assert model.n_support_.min() > 256
    K, own = gram(rows, model.support_vectors_, "rbf", gamma=1), codes[model.support_] < 2
    wanted = K[:, own] @ model.dual_coef_[0, own] + model.intercept_[0]
    assert model.decision_function(rows)[:, 0] == pytest.approx(wanted, abs=1e-12)


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
def test_a_built_in_solver_works_on_the_callers_X(monkeypatch, multi_class):
    def run(problem, *arguments):
        shared.append(np.shares_memory(problem.X, ROWS))
        return run_routes(problem, *arguments)

    shared, codes = [], CODES if multi_class == "ovr" else CODES < 2
    monkeypatch.setattr("svmqp._training.subproblems.run_routes", run)
    model = SVM(multi_class=multi_class).fit(ROWS, codes)
    assert shared == [True] * len(model.intercept_)
    assert ROWS.flags.writeable and not np.shares_memory(model.support_vectors_, ROWS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_released_pickles_gain_the_new_parameters_and_attributes():
    files = list((Path(__file__).parents[1] / "pickles").glob("0.1.0/*.pickle"))
    assert files
    for file in files:
        model, _ = pickle.loads(file.read_bytes())
        assert model.get_params(deep=False).keys() == SVM().get_params().keys()
        assert "multi_class" not in repr(model)
        assert model.precision_.shape == model.delta_.shape == model.intercept_.shape
        assert all(hasattr(model, name) for name in vars(clone(model).fit(X, y)))
