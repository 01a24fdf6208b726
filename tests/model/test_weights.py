"""A linear model's w is dense, sparse or left out, and the user sees no difference."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import svm
from sklearn.base import clone

import svmqp
from svmqp import SVC, SVM, SVR, InputError, LinearSVC, NuSVC
from svmqp._estimators import attributes
from svmqp._kernels import repeats
from svmqp._kernels.kernel import dense, dots
from svmqp._model.weights import compact
from tests.model.test_cost_of_prediction import peak_megabytes

WORDS, WIDTH = 1200, 2**17


def documents(sizes):
    """The same rows on their words alone, and hashed to many columns."""
    random, y = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    narrow = (random.random((len(y), WORDS)) < 0.02) + np.eye(WORDS)[y]
    columns = np.sort(random.choice(WIDTH, WORDS, replace=False))
    spread = sp.csr_array((np.ones(WORDS), (np.arange(WORDS), columns)), (WORDS, WIDTH))
    wide = sp.csr_array(narrow) @ spread
    wide.indices, wide.indptr = wide.indices.astype(np.int32), wide.indptr.astype(np.int32)
    return narrow, wide, y, columns


PAIRS = {"kernel": "linear", "decision_function_shape": "ovo", "tol": 1e-10}
CASES = {
    "two classes": (SVC(**PAIRS), [10, 10]),
    "pairs in a batch": (SVC(**PAIRS), [4] * 15),
    "pairs with ν": (NuSVC(**PAIRS), [6] * 4),
    "pairs alone": (SVC(**PAIRS, solver="interior"), [5] * 3),
    "some pairs in a batch": (SVC(**PAIRS), [5, 5, 260]),
    "SVM": (SVM(**PAIRS), [5] * 4),
    "against the rest": (LinearSVC(tol=1e-10), [5] * 3),
    "regression": (SVR(kernel="linear", tol=1e-10), [5] * 3),
}


def scores_of(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize("case", CASES)
def test_empty_columns_change_no_score_weight_bound_or_proof(case, tmp_path):
    unfitted, sizes = CASES[case]
    narrow, wide, y, columns = documents(sizes)
    expected, model = clone(unfitted).fit(narrow, y), clone(unfitted).fit(wide, y)
    assert (model._coef is None) == (case == "pairs in a batch")
    scores = scores_of(model, wide)
    assert scores == pytest.approx(scores_of(expected, narrow), abs=1e-3)
    assert scores_of(model, wide[[3]]) == pytest.approx(scores[[3]], abs=1e-12)
    assert scores_of(model, wide[:2].toarray()) == pytest.approx(scores[:2], abs=1e-12)
    assert dense(model.coef_[:, columns]) == pytest.approx(expected.coef_, abs=1e-3)
    assert svmqp.verify(model, wide, y).relative_gap < 1e-8
    assert svmqp.audit(model, wide, y).excess < 1e-8
    svmqp.save(model, tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < WIDTH * 4
    for copy in (svmqp.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert (scores_of(copy, wide) == scores).all()
        low, high = copy.score_bounds(wide)
        assert ((low <= scores) & (scores <= high)).all() and np.median(high - low) < 0.1


@pytest.mark.parametrize("sizes", [[10, 10], [4] * 30])
def test_a_pickle_is_about_as_small_as_scikit_learns(sizes):
    _, X, y, _ = documents(sizes)
    ours, theirs = (pickle.dumps(each.SVC(kernel="linear").fit(X, y)) for each in (svmqp, svm))
    assert len(ours) < 5 * len(theirs)


@pytest.mark.parametrize("case", ["two classes", "pairs in a batch", "pairs alone", "regression"])
def test_a_fit_holds_no_array_of_floats_as_long_as_the_width(case):
    unfitted, sizes = CASES[case]
    narrow, _, y, _ = documents(sizes)
    X = sp.csr_array(narrow)
    clone(unfitted).fit(X, y)  # This loads any compiled code.
    X.resize(len(y), 2**22)
    assert peak_megabytes(clone(unfitted).fit, X, y) < 8 * X.shape[1] / 2**20


@pytest.mark.parametrize("gamma", ["scale", "auto", 0.1])
def test_an_rbf_model_counts_the_columns_that_were_empty_in_its_fit(gamma):
    _, X, y, columns = documents([6] * 3)
    new = X.tolil()
    new[:, np.setdiff1d(np.arange(WORDS + 1), columns)[0]] = 1.5
    settings = {"gamma": gamma, "tol": 1e-10, "decision_function_shape": "ovo"}
    ours, theirs = (each.SVC(**settings).fit(X, y) for each in (svmqp, svm))
    assert ours.support_vectors_.shape[1] == WIDTH and ours.kernel_.gamma == pytest.approx(
        theirs._gamma
    )
    assert ours.decision_function(new) == pytest.approx(theirs.decision_function(new), abs=1e-4)


def test_an_audit_sees_a_weight_on_an_empty_column():
    _, X, y, columns = documents([5, 5])
    model = LinearSVC().fit(X, y)
    honest = svmqp.audit(model, X, y).objective
    model.coef_[0, np.setdiff1d(np.arange(WORDS + 1), columns)[0]] = 2.0
    assert svmqp.audit(model, X, y).objective == pytest.approx(honest + 2.0)


def test_predicting_a_row_copies_no_weights():
    _, X, y, _ = documents([4] * 6)
    model = LinearSVC().fit(X, y)
    assert peak_megabytes(model.predict, X[[0]]) < model.coef_.nbytes / 2**20 / 10


@pytest.mark.parametrize("case", ["two classes", "pairs in a batch"])
def test_an_export_predicts_as_the_model_does(case, tmp_path):
    from libsvm.svmutil import svm_load_model, svm_predict

    unfitted, sizes = CASES[case]
    _, X, y, _ = documents(sizes)
    model = clone(unfitted).fit(X, y)
    svmqp.export(model, tmp_path / "model.txt", format="libsvm")
    theirs = svm_load_model(str(tmp_path / "model.txt"))
    assert svm_predict(y, sp.csr_matrix(X), theirs, "-q")[0] == model.predict(X).tolist()


def test_an_edit_that_could_not_reach_the_model_is_refused():
    _, X, y, _ = documents([5, 5])
    with pytest.raises(ValueError, match="read-only"):
        SVM().fit(X, y).coef_[0, 0] = 1.0


@pytest.mark.parametrize("case", ["pairs in a batch", "against the rest"])
def test_edited_coefficients_predict_and_have_no_bounds(case):
    unfitted, sizes = CASES[case]
    _, X, y, _ = documents(sizes)
    model = clone(unfitted).fit(X, y)
    sums = model.decision_function(X) - model.intercept_
    edited = model.coef_ if isinstance(model, LinearSVC) else model.dual_coef_.data
    edited *= 2
    assert model.decision_function(X) - model.intercept_ == pytest.approx(2 * sums)
    with pytest.raises(InputError, match="edited"):
        model.score_bounds(X)


def test_the_checksum_of_dense_weights_in_an_old_pickle_still_counts():
    _, X, y, _ = documents([5] * 3)
    model = LinearSVC().fit(X, y)
    record = attributes.record_of(model)
    model._checksum = attributes._checksum(record, record.coef)
    assert np.isfinite(model.score_bounds(X)).all()


def spread_out(array):
    """So wide that a pass over the columns could not be made."""
    rows, columns = np.nonzero(array)
    return sp.csr_array((array[rows, columns], (rows, 10**11 * columns)), (len(array), 10**12))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 2**31), st.integers(1, 4), st.integers(1, 4), st.floats(0, 1))
def test_every_storage_gives_the_same_product_and_the_same_compact_form(seed, m, n, share):
    random = np.random.default_rng(seed)
    A, B = (random.integers(1, 9, (k, 7)) * (random.random((k, 7)) < share) * 1.0 for k in (m, n))
    for left in (A, sp.csr_array(A)):
        for right in (B, sp.csr_array(B)):
            assert (dots(left, right) == A @ B.T).all()
    assert (dots(spread_out(A), spread_out(B)) == A @ B.T).all()
    forms = [compact(each, parts=10**6) for each in (A, np.asfortranarray(A), sp.csr_array(A))]
    assert len(set(map(type, forms))) == 1 and all((dense(form) == A).all() for form in forms)


def test_wide_rows_are_merged_only_with_their_equals():
    columns = np.tile([5, 5 + repeats._LONGEST_PROBE, 10**11], 10)  # Two of them share a hash.
    X = sp.csr_array((np.ones(30), columns, np.arange(31)), (30, 10**12))
    found = repeats.repeats_of(X)
    assert (columns[found.first[found.group]] == columns).all() and len(found.first) < 15
