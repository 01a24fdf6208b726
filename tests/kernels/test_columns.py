"""The column cache against a plain matrix, under random use."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmqp import Problem
from svmqp._kernels.columns import Columns
from tests.cases import calls_of, scattered
from tests.reference import gram

X, y = scattered(600, 40)
K = gram(X, X, "rbf", gamma=0.02)
GRAM = Problem(X, y, kernel="rbf", gamma=0.02).gram


def some(rng, among, most):
    """Distinct numbers, mostly low ones, so that they recur."""
    odds = 1 / (5 + np.arange(among))
    return rng.choice(among, rng.integers(1, min(most, among) + 1), False, odds / odds.sum())


@settings(max_examples=25)
@given(
    seed=st.integers(0, 2**32 - 1),
    lines=st.sampled_from([0, 1, 7, 60, 600]),
    keeping_cost=st.sampled_from([0.0, 5.0]),
    whole=st.booleans(),
)
@pytest.mark.slow
def test_no_sequence_of_uses_leaves_a_stale_column(seed, lines, keeping_cost, whole):
    rng = np.random.default_rng(seed)
    rows = np.arange(600) if whole else np.flatnonzero(rng.random(600) < 0.93)
    columns = Columns(GRAM, None if whole else rows, np.full(600 * lines, np.nan))
    for action in rng.choice(["times", "square", "narrow"], 20, p=[0.65, 0.2, 0.15]):
        columns.keeping_cost = keeping_cost
        positions = some(rng, len(rows), rng.choice([4, 30, 300]))
        chosen = rows[positions]
        if action == "times":
            beta = rng.normal(size=len(chosen))
            expected = K[np.ix_(rows, chosen)] @ beta
            np.testing.assert_allclose(columns.times(chosen, beta), expected, 0, 1e-12)
        elif action == "square":
            expected = K[np.ix_(chosen, chosen)]
            np.testing.assert_allclose(columns.square(positions), expected, 0, 1e-14)
        elif not whole:
            kept = np.union1d(positions[:1], np.flatnonzero(rng.random(len(rows)) < 0.7))
            columns, rows = columns.narrowed(kept), rows[kept]
        held = np.flatnonzero(columns.slots >= 0)
        stored = columns.store[columns.slots[held]]
        np.testing.assert_allclose(stored, K[np.ix_(held, rows)], 0, 1e-14)


@pytest.mark.parametrize(("column", "computed"), [(0, False), (1, True), (2, False), (3, False)])
def test_the_column_unused_for_longest_is_the_one_evicted(column, computed, monkeypatch):
    columns = Columns(GRAM, None, np.empty(600 * 3))
    columns.keeping_cost = 0.0
    for used in (0, 1, 2, 0, 3):
        columns.times(np.array([used]), np.ones(1))
    tiles = calls_of(monkeypatch, type(GRAM), "tile")
    assert columns.times(np.array([column]), np.ones(1)) == pytest.approx(K[column], abs=1e-14)
    assert bool(tiles) == computed


def test_an_interrupted_product_leaves_no_half_written_column(monkeypatch):
    columns, beta = Columns(GRAM, None, np.empty(600 * 5)), np.ones(5)
    columns.keeping_cost = 0.0
    old, new = np.arange(5), np.arange(5, 10)
    columns.times(old, beta)
    tiles = [GRAM.tile(GRAM.side(new), columns._sides[0])]

    def only_once(*_):
        if not tiles:
            raise KeyboardInterrupt
        return tiles.pop()

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(type(GRAM), "tile", only_once)
        columns.times(new, beta)
    both = np.arange(10)
    assert columns.times(both, np.ones(10)) == pytest.approx(K[:, both].sum(axis=1), abs=1e-13)
