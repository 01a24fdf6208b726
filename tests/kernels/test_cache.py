"""Remembered products against extended precision: the true error is within the stated one."""

from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from svmqp import Problem
from svmqp._kernels.columns import Columns
from tests.cases import calls_of, exact_gram, needs_long_double, scattered

N = 1000
SHAPE = {"gamma": 0.25, "degree": 3, "coef0": 1.0}


@cache
def grams(kernel):
    X, y = scattered(N, 4)
    K = exact_gram(X, "rbf" if kernel == "precomputed" else kernel, **SHAPE)
    if kernel == "precomputed":
        X = K.astype(float)
        K = X.astype(np.longdouble)
    return Problem(X, y, kernel=kernel, **SHAPE).gram, K


def changed(beta, action, rng):
    beta, few = beta.copy(), rng.choice(N, rng.integers(1, 60), replace=False)
    match action:
        case "step":
            beta[few] += rng.normal(size=len(few)) * np.abs(beta).max()
        case "drop":
            beta[few] = 0
        case "scale":
            beta *= 10 ** rng.uniform(-4, 4)
        case "scale_most":
            beta *= np.where(np.isin(np.arange(N), few), 1, rng.uniform(0.5, 2))
        case "last_bits":
            beta *= 1 + 2.0**-52 * rng.integers(4, 8, N) * (beta > 0)
        case "spike":
            beta[few[0]] = 1e9 * np.abs(beta).max()
        case "cap":
            beta = np.clip(beta, *np.quantile(beta, [0.05, 0.95]))
    return beta


ACTIONS = ["step", "drop", "scale", "scale_most", "last_bits", "spike", "cap", "same"]


@needs_long_double
@pytest.mark.parametrize("kernel", ["rbf", "poly", "precomputed"])
@settings(max_examples=5)
@example(seed=1557, lines=0)  # One term is nearly all of the sum.
@given(seed=st.integers(0, 2**32 - 1), lines=st.sampled_from([0, 20, N]))
@pytest.mark.slow
def test_every_product_in_a_sequence_is_within_its_allowance(kernel, seed, lines):
    (gram, K), rng = grams(kernel), np.random.default_rng(seed)
    gram = gram.with_cache(16 * N * lines)
    gram.cache.columns.keeping_cost = 0.0
    beta = rng.normal(size=N) * (rng.random(N) < 0.8)
    for action in rng.choice(ACTIONS, 14):
        beta[:] = changed(beta, action, rng)  # In place, as a solver does it.
        expansion, scores = gram.expand(beta), K.dot(beta.astype(np.longdouble))
        assert (np.abs(expansion.scores - scores) <= expansion.score_error).all()
        assert abs(expansion.norm - beta @ scores) <= expansion.norm_error


@needs_long_double
@pytest.mark.slow
def test_a_long_sum_from_the_cache_stays_within_the_allowance():
    # With sorted classes and a flat kernel, the partial sums are far larger than the result.
    X, y = scattered(2000, 3)[0], np.repeat([-1.0, 1.0], 1000)
    gram = Problem(X, y, kernel="rbf", gamma=1e-3).gram.with_cache(2**27)
    gram.cache.columns.keeping_cost = 0.0
    gram.expand(np.random.default_rng(0).normal(size=2000))
    expansion = gram.expand(0.1 * y)
    scores = (exact_gram(X, "rbf", 1e-3) * (0.1 * y)).sum(axis=1)
    assert np.max(np.abs(expansion.scores - scores) / expansion.score_error) <= 1


@pytest.mark.parametrize("factor", [1.0, 1.7])
def test_a_product_near_a_multiple_of_the_last_costs_only_what_differs(factor, monkeypatch):
    remembered = grams("rbf")[0].with_cache(0).cache
    beta = np.random.default_rng(0).normal(size=N)
    remembered.product(beta)
    beta *= factor
    beta[[3, 500]] = 1.0
    products = calls_of(monkeypatch, Columns, "times")
    remembered.product(beta)
    assert [list(columns) for _, columns, _ in products] == [[3, 500]]


@pytest.mark.parametrize("spike", [1e12, np.nan])
def test_a_product_that_is_huge_or_not_finite_spoils_no_later_one(spike):
    plain, beta = grams("rbf")[0], np.random.default_rng(0).normal(size=N)
    gram = plain.with_cache(0)
    gram.expand(np.append(spike, beta[1:]))
    later, fresh = gram.expand(beta), plain.expand(beta)
    assert np.array_equal(later.scores, fresh.scores)
    assert later.norm_error == fresh.norm_error
