"""The compiled exp, tiles of K, sums over rows and tiled prediction, against plain formulas."""

import tracemalloc

import numpy as np
import pytest

from svmqp import SVM, Problem, solve
from svmqp._kernels.columns import Columns
from svmqp._kernels.linear import LinearGram
from svmqp._kernels.loops import gaussian
from svmqp._rounding import EPS
from tests.cases import csr, exact_gram, needs_long_double, scattered
from tests.reference import gram

SHAPE = {"gamma": 0.125, "degree": 3, "coef0": 1.0}


def compiled_exp(x):
    values = np.array([x], dtype=float)
    gaussian(values, 1.0, np.zeros(1), np.zeros(len(x)))
    return values[0]


@needs_long_double
def test_the_compiled_exp_loses_little_more_than_the_rounding_of_its_argument():
    halves = np.log(2) * (np.arange(400) + 0.5)  # The series is at its worst here.
    x = -np.concatenate([np.linspace(0, 290, 100_001), np.geomspace(1e-300, 2, 100_001), halves])
    error = np.abs(compiled_exp(x) / np.exp(x.astype(np.longdouble)) - 1)
    assert np.max(error / (EPS * (2 + np.abs(x)))) <= 1


def test_the_compiled_exp_stays_between_zero_and_one():
    assert list(compiled_exp([0.0, 1e-12, 5.0])) == [1, 1, 1]
    tiny = compiled_exp([-300.0, -745.0, -1e18, -1e300, -np.inf])
    assert ((tiny >= 0) & (tiny < 1e-120)).all()


def share_of_stated_error(X, kernel, storage=np.asarray, count=150):
    """The worst error among the first rows' entries, over the error that is stated for it."""
    matrix = Problem(storage(X), np.arange(len(X)) % 2, kernel=kernel, **SHAPE).gram
    K, rows = exact_gram(X[:count], kernel, **SHAPE), np.arange(count)
    lengths = np.sqrt(np.diag(K))
    error = np.abs(matrix.block(rows, rows) - K) / np.outer(lengths, lengths)
    return np.max(error / np.broadcast_to(matrix.entry_error, len(X))[:count, None])


@pytest.mark.slow
@needs_long_double
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("storage", [np.asarray, csr], ids=["dense", "sparse"])
@pytest.mark.parametrize("n", [300, 1000])
@pytest.mark.parametrize("offset", [0.0, 30.0, 1e7])
def test_tiles_are_within_their_stated_error(kernel, storage, n, offset):
    X, _ = scattered(n, 40, filled=0.12)
    X[:, [5, 20]] += offset
    X[::3, 7] += offset  # No shift brings both clusters near zero.
    X[1] = 0
    assert share_of_stated_error(X, kernel, storage) <= 1


@needs_long_double
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_tiles_of_long_rows_are_within_their_stated_error(kernel):
    X = np.random.default_rng(0).random((1000, 784))
    assert share_of_stated_error(X, kernel, count=60) <= 1


@pytest.mark.parametrize("storage", [np.asarray, csr], ids=["dense", "sparse"])
@pytest.mark.slow
def test_compiled_sums_keep_the_columns_that_they_add(storage):
    X, y = scattered(1111, 30, filled=0.2)
    K, beta = gram(X, X, "rbf", **SHAPE), np.random.default_rng(0).normal(size=1111)
    matrix = Problem(storage(X), y, kernel="rbf", **SHAPE).gram
    columns = Columns(matrix, None, np.full(1111 * 401, np.nan))
    columns.keeping_cost = 0.0
    for _ in ("computed", "partly read"):
        np.testing.assert_allclose(columns.times(np.arange(1111), beta), K @ beta, 0, 1e-12)
    np.testing.assert_allclose(columns.store, K[columns.owners], 0, 1e-14)


@pytest.mark.parametrize("case", ["dense", "dense_blocks", "sparse", "sparse_small", "sparse_far"])
def test_moments_equal_the_plain_sum(case):
    n = {"dense_blocks": 20_000, "sparse_small": 200}.get(case, 3000)
    X, _ = scattered(n, 60, filled=0.15)
    if case == "sparse_far":
        X[:, [3, 40]] += 1000
    linear = LinearGram(csr(X) if case.startswith("sparse") else X)
    Z, weights = np.c_[X - linear.centre, np.ones(n)], np.random.default_rng(0).random(n)
    np.testing.assert_allclose(linear.moments(weights), Z.T * weights @ Z, 0, 1e-12 * n)
    np.testing.assert_allclose(linear.combine(weights), weights @ Z[:, :-1], 0, 1e-12 * n)
    assert np.array_equal(linear.column_max, np.abs(Z[:, :-1]).max(axis=0))


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("fitted", [np.asarray, csr], ids=["dense_fit", "sparse_fit"])
@pytest.mark.parametrize("asked", [np.asarray, csr], ids=["dense", "sparse"])
def test_prediction_in_chunks_equals_the_plain_sum(kernel, fitted, asked, monkeypatch):
    monkeypatch.setattr("svmqp._kernels.predict.BLOCK_TERMS", 16)
    (X, y), (new, _) = scattered(80, 30, filled=0.2), scattered(2201, 30, filled=0.2, seed=1)
    solution = solve(Problem(fitted(X), y, kernel=kernel, **SHAPE))
    expected = gram(new, X, kernel, **SHAPE) @ solution.beta - solution.b
    np.testing.assert_allclose(solution.decision_function(asked(new)), expected, 0, 1e-11)


def test_prediction_never_holds_the_whole_matrix():
    model, new = SVM(kernel="rbf").fit(*scattered(600, 4, noise=5)), scattered(40_000, 4)[0]
    model.predict(new[:1000])  # The compiler's memory is not the prediction's.
    tracemalloc.start()
    try:
        model.predict(new)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8 * len(new) * len(model.support_) / 3
