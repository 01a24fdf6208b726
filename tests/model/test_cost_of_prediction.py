import tracemalloc

import numpy as np
import pytest

from svmqp import SVC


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
