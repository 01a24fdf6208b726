import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from svmqp import SVC, InputError, LinearSVC


def peak_megabytes(call, *arguments):
    tracemalloc.start()
    try:
        call(*arguments)
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def blobs(classes, each, d=5):
    random, y = np.random.default_rng(0), np.arange(classes * each) % classes
    return random.normal(size=(classes, d))[y] + random.normal(size=(len(y), d)), y


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("method", ["predict", "decision_function", "predict_proba"])
def test_blocks_of_rows_give_what_all_the_rows_give(kernel, method, monkeypatch):
    X, y = blobs(5, 9)
    labels = np.array(["a", "bb", "ccc", "dddd", "eeeee"])[y]
    read = getattr(SVC(kernel=kernel, probability=True).fit(X, labels), method)
    whole = read(X)
    monkeypatch.setattr("svmqp._model.fitted_model._BLOCK_SCORES", 10)
    assert read(X).dtype == whole.dtype
    assert read(X).ravel().tolist() == pytest.approx(whole.ravel().tolist(), abs=1e-12)


def test_the_memory_of_a_prediction_does_not_grow_with_rows_times_pairs():
    X, y = blobs(60, 3)
    model, rows = SVC(kernel="linear").fit(X, y), np.tile(X, (40, 1))
    all_scores = len(rows) * len(model.intercept_) * 8 / 2**20
    assert peak_megabytes(model.predict, rows) < all_scores / 2


STORAGES = {
    "float32": lambda X: X.astype(np.float32),
    "by columns": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "a frame": pd.DataFrame,
    "a float32 frame": lambda X: pd.DataFrame(X.astype(np.float32)),
    "a mixed frame": lambda X: pd.DataFrame(X).astype({0: np.float32}),
    "sparse float32": lambda X: sp.csr_matrix(X.astype(np.float32)),
}


@pytest.mark.parametrize("storage", STORAGES)
def test_rows_in_any_storage_are_scored_and_bounded_in_float64(storage, monkeypatch):
    monkeypatch.setattr("svmqp._model.fitted_model._BLOCK_ENTRIES", 1)
    monkeypatch.setattr("svmqp._model.fitted_model._LEAST_COPIED_ROWS", 7)
    X, y = blobs(2, 20)
    X = X.astype(np.float32).astype(float)
    given = STORAGES[storage](X)
    for model in (SVC().fit(X, y), LinearSVC().fit(X, y)):
        assert model.decision_function(given) == pytest.approx(model.decision_function(X), 1e-12)
        np.testing.assert_allclose(model.score_bounds(given), model.score_bounds(X), rtol=1e-10)
    X[11, 2] = X[30, 0] = np.inf
    with pytest.raises(InputError, match="infinity at row 11, column 2"):
        model.predict(STORAGES[storage](X))


@pytest.mark.parametrize("storage", ["float32", "by columns", "a frame"])
def test_a_prediction_makes_no_copy_of_all_the_rows(storage):
    X, y = blobs(2, 20, d=100)
    model, rows = LinearSVC().fit(X, y), np.tile(X, (500, 1))
    assert peak_megabytes(model.predict, STORAGES[storage](rows)) < rows.nbytes / 2**20 / 4
