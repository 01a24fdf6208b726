"""``LinearSVC`` and ``LinearSVR``, against a converged LIBLINEAR and against closed forms."""

import inspect
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV

import svmqp
from svmqp import InputError, LinearSVC, LinearSVR, PathSearchCV, UncertifiedWarning
from tests.io.exports.peers import onnx_run

X, three = make_classification(90, 5, n_informative=4, n_redundant=0, n_classes=3, random_state=0)
X = X + 1
two = np.where(three > 0, "yes", "no")
targets = X @ [1.0, -2, 0, 0.5, 1] + 3 + np.sin(np.arange(90))
weights = np.arange(90) % 4 / 2


def scores(model, rows=X):
    return getattr(model, "decision_function", model.predict)(rows)


@pytest.mark.parametrize("name", ["LinearSVC", "LinearSVR"])
def test_the_arguments_are_scikit_learns(name):
    ours, theirs = (inspect.signature(getattr(each, name)).parameters for each in (svmqp, svm))
    assert list(ours)[: len(theirs)] == list(theirs)
    for key, parameter in theirs.items():
        assert ours[key].kind == parameter.kind
        assert ours[key].default == (1e-6 if key == "tol" else parameter.default)


@pytest.mark.slow
@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    y=st.sampled_from([two, three, targets]),
    squared=st.booleans(),
    scaling=st.sampled_from([None, 0.3, 1, 3]),
    C=st.sampled_from([0.05, 1.0]),
    class_weight=st.sampled_from([None, "balanced"]),
    sample_weight=st.sampled_from([None, weights]),
    sparse=st.booleans(),
)
def test_the_model_is_liblinears(y, squared, scaling, C, class_weight, sample_weight, sparse):
    options = {"C": C, "fit_intercept": bool(scaling), "intercept_scaling": scaling or 1}
    if y is targets:
        name, loss = "LinearSVR", "epsilon_insensitive"
        options["epsilon"] = 0.3
    else:
        name, loss = "LinearSVC", "hinge"
        options["class_weight"] = class_weight
    options["loss"] = f"squared_{loss}" if squared else loss
    rows = sp.csr_array(X) if sparse else X
    ours = getattr(svmqp, name)(**options, tol=1e-10).fit(rows, y, sample_weight)
    peer = getattr(svm, name)(**options, tol=1e-9, max_iter=10**6, dual=True, random_state=0)
    peer.fit(rows, y, sample_weight)
    assert ours.coef_.shape == peer.coef_.shape and isinstance(ours.n_iter_, int)
    np.testing.assert_allclose(ours.coef_, peer.coef_, atol=1e-4)
    np.testing.assert_allclose(ours.intercept_, peer.intercept_, atol=1e-4)
    np.testing.assert_allclose(scores(ours, rows), scores(peer, rows), atol=1e-3)


def test_the_certificate_is_for_the_penalised_intercept():
    # With no feature to use, ½(b/2)² + (3 − b)² is least at b = 8/3, where it is 1.
    model = LinearSVR(loss="squared_epsilon_insensitive", intercept_scaling=2).fit([[0.0]], [3.0])
    assert model.intercept_ == pytest.approx([8 / 3], rel=1e-3)
    assert model.certificate_.dual <= 1 <= model.certificate_.primal <= 1 + 1e-6
    assert model.summary().pairs[0].b == -model.intercept_[0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"penalty": "squared_sum"}, "use SVM"),
        ({"multi_class": "crammer_singer"}, "crammer_singer' is one joint problem"),
        ({"multi_class": "ovo"}, "multi_class"),
        ({"loss": "log"}, "loss"),
        ({"dual": "yes"}, "dual"),
        ({"intercept_scaling": 0}, "intercept_scaling"),
        ({"C": np.inf}, "C must"),
        ({"max_iter": -1}, "max_iter"),
        ({"class_weight": {0: 0}}, "class_weight"),
    ],
)
def test_other_problems_and_bad_settings_are_refused_by_name(options, words):
    with pytest.raises(InputError, match=words):
        LinearSVC(**options).fit(X, three)


def test_a_small_max_iter_is_a_limit():
    with pytest.warns(UncertifiedWarning, match="limit of iterations"):
        assert LinearSVC(loss="hinge", max_iter=1, solver="smo", C=100).fit(X, two).n_iter_ == 1


def test_the_weights_can_be_read_set_and_pickled_as_in_scikit_learn():
    model = LinearSVC().fit(X, three)
    before = scores(model)
    assert SelectFromModel(model, prefit=True).transform(X).shape[1] < 5
    again = pickle.loads(pickle.dumps(model.sparsify()))
    assert sp.issparse(again.coef_) and np.array_equal(scores(again), before)
    again.densify().coef_[:] = 0
    assert np.array_equal(scores(again), np.tile(model.intercept_, (90, 1)))
    assert not sp.issparse(model.fit(X, three).coef_)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "y"), [(LinearSVC(), three), (LinearSVR(), targets)])
def test_a_search_scores_them_as_a_grid_search_does(model, y):
    grid = {"C": [3, 0.03], "intercept_scaling": [1, 4]}
    options = {"cv": 2, "scoring": lambda model, X, y: np.mean(scores(model, X) ** 2)}
    ours, theirs = (
        kind(model, grid, **options).fit(X, y).cv_results_ for kind in (PathSearchCV, GridSearchCV)
    )
    np.testing.assert_allclose(ours["mean_test_score"], theirs["mean_test_score"], 1e-3)
    assert ours["widest_gap"].max() <= 1e-6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "rows", "y"),
    [
        (LinearSVC(class_weight={0: 3}, intercept_scaling=3), X, three),
        (LinearSVC(loss="hinge", fit_intercept=False), sp.csr_array(X), two),
        (LinearSVR(epsilon=0.2), sp.csr_array(X), targets),
    ],
)
def test_they_are_audited_verified_saved_and_exported(model, rows, y, tmp_path):
    model.fit(rows, y, weights)
    svmqp.save(model, tmp_path / "model.svmqp")
    loaded = svmqp.load(tmp_path / "model.svmqp")
    assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
    assert np.array_equal(scores(loaded), scores(model)) and loaded.n_iter_ == model.n_iter_
    assert svmqp.audit(loaded, rows, y, weights).excess <= 1e-6
    exact = svmqp.verify(loaded, rows, y, weights)
    assert exact.relative_gap <= 1e-6 and not exact.notes
    assert bool(exact.trusted) == (model.intercept_scaling == 3)
    svmqp.export(model, tmp_path / "model.onnx")
    labels = onnx_run(tmp_path / "model.onnx", X)[0]
    if y is targets:
        np.testing.assert_allclose(labels, model.predict(X), atol=1e-5)
    else:
        assert labels.tolist() == model.predict(X).tolist()


def test_score_bounds_allow_for_the_penalised_intercept():
    # At the origin a score is the intercept: 5 times a weight that is within √(2·gap) of the best.
    model = LinearSVC(intercept_scaling=5).fit(X, two)
    low, high = model.score_bounds(np.zeros((1, 5)))
    best = svm.LinearSVC(intercept_scaling=5, tol=1e-12).fit(X, two).intercept_
    assert low <= best <= high
    assert 2 * 5 * np.sqrt(2 * model.certificate_.gap) <= high - low < 0.2


@pytest.mark.parametrize("rows", [X, sp.csr_array(X)], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    ("model", "y"),
    [(LinearSVC(), three), (LinearSVC(fit_intercept=False), two), (LinearSVR(), targets)],
)
def test_a_model_holds_no_training_row_and_is_still_proven_from_the_data(model, y, rows, tmp_path):
    svmqp.save(model.fit(rows, y), tmp_path / "m")
    with np.load(tmp_path / "m") as file:
        arrays = [file[name].tobytes() for name in file if name != "model.json"]
    stored = b"".join([pickle.dumps(model), *arrays])
    assert not any(value.tobytes() in stored for value in X.ravel())
    for kept in (pickle.loads(pickle.dumps(model)), svmqp.load(tmp_path / "m")):
        assert svmqp.verify(kept, rows, y).relative_gap < 2e-6
        assert svmqp.audit(kept, rows, y).excess < 2e-6
        low, high = kept.score_bounds(rows)
        scores = getattr(kept, "decision_function", kept.predict)(rows)
        assert ((low <= scores) & (scores <= high)).all()
        assert svmqp.verify(kept, 2 * rows, y).notes
        with pytest.raises(InputError, match="not the model's training data"):
            svmqp.audit(kept, 2 * rows, y)


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("LinearSVC", {"intercept_": [0.1, 0, -2], "coef_": X[:3], "classes_": np.arange(3)}),
        ("LinearSVC", {"coef_": X[:1], "intercept_": 0.0, "classes_": np.array(["no", "yes"])}),
        ("LinearSVR", {"coef_": X[0], "intercept_": np.array([2.0])}),
    ],
)
def test_a_new_model_predicts_with_the_weights_that_it_is_given(name, given):
    ours, theirs = getattr(svmqp, name)(), getattr(svm, name)()
    for attribute, value in given.items():
        setattr(ours, attribute, value)
        setattr(theirs, attribute, value)
    assert ours.predict(X - 1).tolist() == pytest.approx(theirs.predict(X - 1).tolist())
    with pytest.raises(ValueError, match="assigned, so they have no proof"):
        ours.summary()
