"""``plain``'s steps for many small classifiers on the same rows, each on a line of every array.

A model is w = Σ β x, held as β and its scores s. Near these scores the multipliers are β = c − D s,
and a step solves that with s = Kβ − b: by features for narrow rows, and by rows for wide ones. Only
those systems are solved line by line. With an intercept Σβ = 0, and without one b = 0.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dposv

from svmqp._kernels.kernel import dense
from svmqp._kernels.linear import LinearGram
from svmqp._penalties.loss import Loss

# A line that needs more steps is better solved alone.
_MOST_STEPS = 50
# A line is finished when its multipliers miss the curve by this share of its objective.
_EXACT = 1e-14
# The search along a step takes this many Newton steps of its own, and goes at most this far.
_SEARCH_STEPS, _LONGEST = 2, 4.0

#: From c and D to β and its scores.
System = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def stacked_steps(
    gram: LinearGram,
    y: np.ndarray,
    cost: np.ndarray,
    loss: Loss,
    has_intercept: bool,
    most_steps: int,
    seconds_left: Callable[[], float],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each line's β, its scores, and the steps that it took. The wanted margin is one."""
    solve = _by_features(dense(gram.Z)) if gram.d <= gram.n else _by_rows(gram.whole_matrix)
    if has_intercept:
        solve = _with_intercept(solve)
    found, steps = np.zeros((2, *y.shape)), np.zeros(len(y), dtype=int)
    lines, beta, scores = np.arange(len(y)), np.zeros(y.shape), np.zeros(y.shape)
    for _ in range(min(most_steps, _MOST_STEPS)):
        v = 1 - y * scores
        D = cost * loss.curvatures(v)
        target, reached = solve(y * cost * loss.smooth_slopes(v) + D * scores, D)
        lam = cost * loss.smooth_slopes(1 - y * reached)
        found[:, lines], steps[lines] = (target, reached), steps[lines] + 1
        missed = np.vecdot(np.abs(lam - y * target), np.abs(reached - scores))
        is_open = missed > _EXACT * np.abs(lam).sum(axis=1)
        if not is_open.any() or seconds_left() <= 0:
            break
        if not is_open.all():
            lines, y, cost, v = lines[is_open], y[is_open], cost[is_open], v[is_open]
            beta, scores = beta[is_open], scores[is_open]
            target, reached = target[is_open], reached[is_open]
        moved = reached - scores
        slope, curvature = np.vecdot(beta, moved), np.vecdot(target - beta, moved)
        lengths = _lengths(v, -y * moved, slope, curvature, cost, loss)
        beta, scores = beta + lengths * (target - beta), scores + lengths * moved
    beta, scores = np.where(np.isfinite(found), found, 0.0)
    return beta, scores, steps


def _with_intercept(solve: System) -> System:
    """An intercept adds b·D to c, and so a multiple of the answer for D to the answer for c."""

    def balanced(c: np.ndarray, D: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (beta, sums), (beta_per_b, sums_per_b) = solve(c, D), solve(D, D)
        b = -beta.sum(axis=1, keepdims=True) / beta_per_b.sum(axis=1, keepdims=True)
        return beta + b * beta_per_b, sums + b * (sums_per_b - 1)

    return balanced


def _by_features(Z: np.ndarray) -> System:
    identity = np.eye(Z.shape[1])

    def solve(c: np.ndarray, D: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        w, roots, is_free = c @ Z, np.sqrt(D), D > 0
        if (D[0] == D).all():  # As at w = 0, where all the lines share one system.
            scaled = Z * roots[0, :, None]
            w = dposv(scaled.T @ scaled + identity, w.T)[1].T
        else:
            for line in range(len(c)):
                free = is_free[line].nonzero()[0]
                scaled = Z.take(free, axis=0) * roots[line].take(free)[:, None]
                w[line] = dposv(scaled.T @ scaled + identity, w[line])[1]
        scores = w @ Z.T
        return c - D * scores, scores

    return solve


def _by_rows(K: np.ndarray) -> System:
    def solve(c: np.ndarray, D: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        is_free = D > 0
        beta = np.where(is_free, 0.0, c)
        right = c / D - beta @ K
        if is_free.all() and (D[0] == D).all():
            beta = dposv(K + np.diag(1 / D[0]), right.T)[1].T
        else:
            for line in np.flatnonzero(is_free.any(axis=1)):
                free = is_free[line].nonzero()[0]
                matrix = K.take(free, axis=0).take(free, axis=1)
                matrix.flat[:: len(free) + 1] += 1 / D[line, free]
                beta[line, free] = dposv(matrix.T, right[line, free], lower=1, overwrite_a=1)[1]
        return beta, beta @ K

    return solve


def _lengths(
    v: np.ndarray,
    change: np.ndarray,
    slope: np.ndarray,
    curvature: np.ndarray,
    cost: np.ndarray,
    loss: Loss,
) -> np.ndarray:
    """A column of about the best lengths. ``slope`` and ``curvature`` are those of ½‖w‖²."""
    lengths, weighted = np.ones(len(v)), cost * change
    for _ in range(_SEARCH_STEPS):
        there = v + lengths[:, None] * change
        first = slope + lengths * curvature + np.vecdot(weighted, loss.smooth_slopes(there))
        second = curvature + np.vecdot(weighted * change, loss.curvatures(there))
        lengths = np.clip(lengths - first / second, lengths / 10, _LONGEST)
    return lengths[:, None]
