import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris, make_blobs
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from svmqp import SVM, General, Power
from tests.reference import PENALTIES, blobs, blobs_for, breast_cancer, gram

X, y = blobs()
ROWS, CODES = make_blobs(80, 3, centers=4, cluster_std=4, random_state=0)
ROWS, LABELS = ROWS / 4, np.array(["pear", "apple", "quince", "fig"])[CODES]
NEW = np.random.default_rng(0).normal(scale=2, size=(200, 3))


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_attributes_have_the_shapes_and_signs_of_svc(kernel, classes):
    rows, labels = ROWS[classes > CODES], LABELS[classes > CODES]
    shared = {"kernel": kernel, "degree": 2, "coef0": 1.0, "C": 0.7, "class_weight": {"pear": 2}}
    ours, theirs = SVM(**shared).fit(rows, labels), SVC(tol=1e-10, **shared).fit(rows, labels)

    for name in ("classes_", "support_", "n_support_", "support_vectors_", "class_weight_"):
        assert np.array_equal(getattr(ours, name), getattr(theirs, name)), name
    # LIBSVM keeps its kernel in float32, so it agrees only to about this.
    assert ours.dual_coef_ == pytest.approx(theirs.dual_coef_, abs=1e-3)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, abs=1e-4)
    assert hasattr(ours, "coef_") == (kernel == "linear")
    if kernel == "linear":
        assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-4)
    for shape, break_ties in (("ovo", False), ("ovr", False), ("ovr", True)):
        for model in (ours, theirs):
            model.set_params(decision_function_shape=shape, break_ties=break_ties)
        assert ours.decision_function(NEW) == pytest.approx(theirs.decision_function(NEW), abs=1e-3)
        assert np.array_equal(ours.predict(NEW), theirs.predict(NEW))


def test_each_pair_has_its_certificate_and_the_worst_leads():
    model = SVM("squared_sum").fit(ROWS, CODES)
    pairs = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]
    for pair, certificate in zip(pairs, model.certificates_, strict=True):
        own = np.isin(CODES, pair)
        alone = SVM("squared_sum").fit(ROWS[own], CODES[own]).certificate_
        assert certificate.primal == pytest.approx(alone.primal, rel=1e-9)
    assert model.certificate_.relative_gap == max(c.relative_gap for c in model.certificates_)


@pytest.mark.slow
def test_pairs_fitted_in_other_processes_give_the_same_model():
    own = General(lambda u: u + 0.1 * u**2)
    serial, parallel = (SVM(own, kernel="rbf", n_jobs=n).fit(ROWS, LABELS) for n in (None, 2))
    assert parallel.dual_coef_ == pytest.approx(serial.dual_coef_, abs=1e-9)
    assert parallel.intercept_ == pytest.approx(serial.intercept_, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", PENALTIES)
def test_whole_weights_equal_repeated_and_removed_rows(name, kernel):
    X, y = blobs_for(name, n=24)
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    weighted, repeated = (
        SVM(PENALTIES[name][0], 0.3, kernel, class_weight="balanced") for _ in range(2)
    )
    weighted.fit(X, y, counts)
    repeated.fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert weighted.decision_function(X) == pytest.approx(repeated.decision_function(X), abs=1e-6)
    assert counts[weighted.support_].all()
    assert np.array_equal(weighted.support_vectors_, X[weighted.support_])


def test_balanced_class_weights_are_those_of_svc_and_are_not_resolved_by_pair():
    rows, labels = (each[20:130] for each in load_iris(return_X_y=True))
    ours = SVM(kernel="rbf", class_weight="balanced").fit(rows, labels)
    theirs = SVC(class_weight="balanced", tol=1e-10).fit(rows, labels)
    assert ours.class_weight_ == pytest.approx(theirs.class_weight_)
    assert ours.decision_function(rows) == pytest.approx(theirs.decision_function(rows), abs=1e-4)


def test_a_class_of_zero_weight_is_removed():
    kept = CODES != 1
    without = SVM().fit(ROWS[kept], CODES[kept])
    for model in (SVM().fit(ROWS, CODES, kept), SVM(class_weight={1: 0}).fit(ROWS, CODES)):
        assert model.classes_.tolist() == [0, 2, 3]
        assert model.coef_ == pytest.approx(without.coef_, abs=1e-9)


@pytest.mark.parametrize("labels", [(False, True), ("no", "yes"), (-7, 3), (2.0, 4.0)])
def test_any_labels_come_back(labels):
    model = SVM().fit([[3.0], [-3.0]], labels[::-1])
    assert model.predict([[-1.0], [1.0]]).tolist() == list(labels)


@pytest.mark.slow
@pytest.mark.parametrize("width", [np.int32, np.int64])
@pytest.mark.parametrize("container", [sp.csr_array, sp.csc_matrix])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_sparse_rows_give_the_dense_model(kernel, container, width):
    rows = ROWS * (np.abs(ROWS) > 0.7)
    sparse = container(rows)
    sparse.indices, sparse.indptr = sparse.indices.astype(width), sparse.indptr.astype(width)
    from_dense, from_sparse = (SVM(kernel=kernel).fit(each, CODES) for each in (rows, sparse))
    expected = from_dense.decision_function(rows)
    for model, given_rows in ((from_sparse, sparse), (from_sparse, rows), (from_dense, sparse)):
        assert model.decision_function(given_rows) == pytest.approx(expected, abs=1e-6)


def test_precomputed_and_callable_kernels_give_the_named_kernels_model():
    def kernel(A, B):
        return gram(A, B, "rbf", gamma=0.5)

    weights = np.arange(len(CODES)) % 3
    expected = SVM(kernel="rbf", gamma=0.5).fit(ROWS, CODES, weights).decision_function(NEW)
    called = SVM(kernel=kernel).fit(ROWS, CODES, weights)
    stored = SVM(kernel="precomputed").fit(kernel(ROWS, ROWS), CODES, weights)
    assert called.decision_function(NEW) == pytest.approx(expected, abs=1e-7)
    assert stored.decision_function(kernel(NEW, ROWS)) == pytest.approx(expected, abs=1e-7)


def test_a_data_frame_keeps_its_feature_names():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = SVM().fit(frame, pd.Series(y).astype(str).astype("category"))
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "c"]])


def test_a_pickled_model_keeps_its_scores_and_its_proof():
    model = SVM(General(Power(3), 1.5), kernel="rbf").fit(ROWS, LABELS)
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.decision_function(NEW), model.decision_function(NEW))
    assert (copy.certificate_, repr(copy.summary())) == (model.certificate_, repr(model.summary()))


def test_a_grid_search_really_changes_the_penalty():
    grid = [
        {"svm__penalty": ["l1", "squared_sum", "squared_hinge"]},
        {"svm__penalty__sigma": [1, 2], "svm__penalty__F__p": [1, 2]},
    ]
    search = GridSearchCV(
        make_pipeline(StandardScaler(), SVM(General(Power(3)))),
        grid,
        scoring=lambda model, X, y: model[-1].certificate_.primal,
        cv=2,
    )
    objectives = search.fit(X, y).cv_results_["mean_test_score"]
    l1, squared_sum, squared_hinge = objectives[:3]
    assert objectives[3:6] == pytest.approx([l1, squared_hinge, squared_sum])
    assert len(set(objectives.round(3))) == 4


@pytest.mark.slow
def test_cross_validation_slices_a_precomputed_kernel():
    stored = cross_val_score(SVM(kernel="precomputed"), ROWS @ ROWS.T, CODES)
    assert stored == pytest.approx(cross_val_score(SVM(), ROWS, CODES))


@pytest.mark.slow
def test_probabilities_come_from_calibration():
    with pytest.raises(AttributeError) as absent:
        SVM().fit(X, y).predict_proba(X)
    assert "probability=True" in str(absent.value.__cause__)
    ours, theirs = (
        CalibratedClassifierCV(model, cv=3).fit(ROWS, LABELS).predict_proba(ROWS)
        for model in (SVM(kernel="rbf"), SVC(tol=1e-10))
    )
    assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize(
    ("penalty", "optimum"),
    [("l1", pytest.approx(48.876, abs=5e-4)), ("hard", pytest.approx(2.92126e8, rel=2e-6))],
)
def test_raw_breast_cancer_needs_no_scaling(penalty, optimum):
    assert SVM(penalty).fit(*breast_cancer()).certificate_.primal == optimum


@pytest.mark.slow
@settings(max_examples=30)
@given(
    name=st.sampled_from(["l1", "squared_sum", "squared_hinge", "sigma_1.5"]),
    seed=st.integers(0, 99),
    scale=st.sampled_from([1e-5, 1.0, 1e5]),
    offset=st.sampled_from([0.0, 1e6]),
)
def test_units_origin_order_and_label_signs_do_not_change_the_model(name, seed, scale, offset):
    X, y = blobs(20, seed=seed)
    order, moved = np.random.default_rng(seed).permutation(20), (X + offset) * scale
    plain = SVM(PENALTIES[name][0]).fit(X, y)
    other = SVM(PENALTIES[name][0], C=scale**-2).fit(moved[order], -y[order])
    assert other.certificate_.primal * scale**2 == pytest.approx(
        plain.certificate_.primal, rel=1e-6
    )
    assert -other.decision_function(moved) == pytest.approx(plain.decision_function(X), abs=1e-4)
