"""``smo`` on many small pairs of classes in one compiled call. Importing this imports numba."""

from __future__ import annotations

import numpy as np

from svmqp import _costs
from svmqp._kernels.loops import compiled
from svmqp._kernels.pair_loops import pair_matrix
from svmqp._solvers.ascent.small_loops import (
    BETA,
    COST,
    COUNTS,
    GRADIENT,
    HIGH,
    JUMP,
    LINES,
    LOW,
    ROUNDS,
    TARGET,
    SmallDual,
    Y,
    extremes,
    improve,
    move,
    pair_round,
)
from svmqp._solvers.ascent.steps import Knots, slack_of

# In margins. At this violation the free multipliers are known, and one system finishes the pair.
_FIRST_ACCURACY = 1e-3


@compiled
def solve_strip(
    own: tuple,
    strip: np.ndarray,
    i: int,
    low: int,
    high: int,
    costs: np.ndarray,
    max_slope: float,
    sigma: float,
    knots: Knots,
    nu: float,
    tol: float,
    most_rounds: int,
    beta: np.ndarray,
    results: np.ndarray,
) -> None:
    """Fill ``beta`` for the pairs of class i with the classes from ``low`` to ``high``.

    ``results[j - low]`` gets the ends of b's interval, ρ and the number of rounds, unless the pair
    has no model. Without ν, ``nu`` is zero.
    """
    starts, widest = own[2], 0
    first = starts[i + 1] - starts[i]
    for j in range(low, high):
        widest = max(widest, first + starts[j + 1] - starts[j])
    space, slots = np.empty(widest * widest), np.empty(widest, dtype=np.int64)
    for k in range(widest):
        slots[k] = k
    for j in range(low, high):
        size = first + starts[j + 1] - starts[j]
        if size == first:
            continue
        K = space[: size * size].reshape(size, size)
        pair_matrix(own, strip, i, low, j, K)
        table = _table(
            costs[starts[i] : starts[i + 1]], costs[starts[j] : starts[j + 1]], max_slope, nu
        )
        for k in range(size):  # A loss that is flat at first gives some slack for nothing.
            table[JUMP, k] = slack_of(0.0, 1.0, sigma, knots)[2]
        dual = SmallDual(K, slots[:size], table, 2 if nu else 1, sigma, knots, np.zeros(COUNTS))
        if nu:
            move(dual, slots[:size], _first_beta(table, nu))
        else:  # The pair's K is at hand, so a first round on all of it gathers nothing.
            pair_round(dual, K, table.copy(), slots[:size], size, _FIRST_ACCURACY)
        # A pair that is left to be solved alone starts again, so it is given up sooner.
        most_work = _costs.OTHER_ROUTES / 10 + _costs.OTHER_ROUTES_ENTRY * size**2
        improve(dual, tol, most_work, most_rounds)
        for k in range(first):
            beta[j, starts[i] + k] = table[BETA, k]
        for k in range(first, size):
            beta[i, starts[j] + k - first] = table[BETA, k]
        ends, result = extremes(table, dual.offsets), results[j - low]
        if nu:  # A free row's gradient is −(b + ρ) if y = +1, and −(b − ρ) otherwise.
            above, below = -(ends[0, 0] + ends[0, 1]) / 2, -(ends[1, 0] + ends[1, 1]) / 2
            result[0] = result[1] = (above + below) / 2
            result[2] = (above - below) / 2
        else:
            result[0], result[1], result[2] = -ends[0, 1], -ends[0, 0], 0.0
        result[3] = dual.counts[ROUNDS]


@compiled
def _table(negative: np.ndarray, positive: np.ndarray, max_slope: float, nu: float) -> np.ndarray:
    """The dual at β = 0, given the costs of each class's rows."""
    table = np.zeros((LINES, len(negative) + len(positive)))
    for k in range(table.shape[1]):
        y, cost = (-1.0, negative[k]) if k < len(negative) else (1.0, positive[k - len(negative)])
        limit = cost * max_slope
        table[Y, k], table[COST, k] = y, cost
        table[LOW, k], table[HIGH, k] = min(y * limit, 0.0), max(y * limit, 0.0)
        table[GRADIENT, k] = table[TARGET, k] = 0.0 if nu else y
    return table


@compiled
def _first_beta(table: np.ndarray, nu: float) -> np.ndarray:
    """Each class's multipliers must add up to half of ν times all the costs. Fill them in turn."""
    beta, left = np.empty(table.shape[1]), np.zeros(2)
    for k in range(len(beta)):
        left[0] += nu * table[COST, k] / 2
    left[1] = left[0]
    for k in range(len(beta)):
        side = 0 if table[Y, k] < 0 else 1
        lam = min(left[side], table[COST, k])
        left[side] -= lam
        beta[k] = table[Y, k] * lam
    return beta
