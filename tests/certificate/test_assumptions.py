"""What a certificate takes on trust is stated with it, and all else is tested."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

import svmqp
from svmqp import SVC, SVM, Convex, General, InputError, Problem
from tests.reference import blobs

X, y = blobs(300)
K = rbf_kernel(X, gamma=0.05)
SAMPLE = 100


@pytest.fixture
def unsampled(monkeypatch):
    """Lowers the limit on factoring, and gives the rows that are then left out."""
    for module in ("_kernels.semidefinite", "_certificate.assumptions"):
        monkeypatch.setattr(f"svmqp.{module}.FACTORED_ROWS", SAMPLE)
    return np.setdiff1d(np.arange(300), np.random.default_rng(0).choice(300, SAMPLE, replace=False))


def as_function(matrix):
    return lambda A, B: matrix[np.ix_(A[:, 0].astype(int), B[:, 0].astype(int))]


@pytest.mark.parametrize("is_function", [False, True])
@pytest.mark.parametrize(
    ("entry", "mirror", "words"), [(5.0, 5.0, "semidefinite"), (0.9, 0.1, "symmetric")]
)
def test_one_bad_entry_outside_the_sample_is_found(entry, mirror, words, is_function, unsampled):
    (i, j), spoilt = unsampled[:2], K.copy()
    spoilt[i, j], spoilt[j, i] = entry, mirror
    rows, kernel = spoilt, "precomputed"
    if is_function:
        rows, kernel = np.arange(300.0)[:, None], as_function(spoilt)
    with pytest.raises(InputError, match=words):
        Problem(rows, y, kernel=kernel)


def test_a_defect_that_no_two_rows_show_is_found(unsampled):
    (i, j), spoilt = unsampled[:2], K.copy()
    spoilt[i, j] = spoilt[j, i] = 0.98 * K[i, j]
    assert np.linalg.eigvalsh(spoilt)[0] < -1e-3 and spoilt.max() <= 1
    with pytest.raises(InputError, match="semidefinite"):
        Problem(spoilt, y, kernel="precomputed")


@pytest.mark.parametrize(
    ("model", "rows", "words"),
    [
        (SVC(kernel="precomputed"), K, "tested, not proved"),
        (SVC(kernel=rbf_kernel), X, "same value in every call"),
        (SVC(kernel="precomputed", C=0.01), K.astype(np.float32), "diagonal is higher"),
        (SVM(General(loss=cp.square, signed=False)), X, "atom of your loss"),
        (SVM(General(cp.square)), X, "atom of your F"),
        (SVM(Convex(cp.sum_squares)), X, "your P never falls"),
    ],
)
def test_what_is_assumed_is_stated_and_kept(model, rows, words, unsampled, tmp_path):
    assumes = model.fit(rows, y).certificate_.assumes
    assert any(words in text for text in assumes)
    assert words in " ".join(str(model.summary()).split())
    svmqp.save(model, tmp_path / "model")
    penalty = model.get_params().get("penalty")
    own = {
        "F": next(filter(None, (getattr(penalty, key, None) for key in ("F", "loss", "P"))), None)
    }
    own["kernel"] = model.kernel if callable(model.kernel) else None
    assert svmqp.load(tmp_path / "model", **own).certificate_.assumes == assumes
    assert pickle.loads(pickle.dumps(model.certificate_)).assumes == assumes


def test_batched_pairs_keep_what_they_assume(unsampled, tmp_path):
    model = SVC(kernel="precomputed").fit(K, np.arange(300) % 30)
    svmqp.save(model, tmp_path / "model")
    for each in (model, svmqp.load(tmp_path / "model")):
        assert all("tested, not proved" in proof.assumes[0] for proof in each.certificates_)


@pytest.mark.parametrize(("kernel", "rows"), [("rbf", X), ("linear", X), ("precomputed", K)])
def test_nothing_is_assumed_where_all_is_proved(kernel, rows):
    model = SVC(kernel=kernel).fit(rows, y)
    assert model.certificate_.assumes == () and "assumes" not in str(model.summary())
