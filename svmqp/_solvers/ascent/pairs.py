"""``smo`` on many small pairs of classes in one compiled call."""

from __future__ import annotations

import numpy as np

from svmqp import _costs
from svmqp._compiling.functions import compiled
from svmqp._kernels.pair_loops import pair_matrix
from svmqp._solvers.ascent.rounds import COUNTS, ROUNDS, SmallDual, improve
from svmqp._solvers.ascent.steps import Knots
from svmqp._solvers.ascent.table import BETA, CHANGE, COST, GRADIENT, HIGH, LINES, LOW, TARGET, Y


@compiled
def solve_strip(
    own: tuple,
    strip: np.ndarray,
    i: int,
    low: int,
    high: int,
    costs: np.ndarray,
    slopes: tuple[float, float],
    sigma: float,
    knots: Knots,
    nu: float,
    tol: float,
    most_rounds: int,
    beta: np.ndarray,
    results: np.ndarray,
) -> None:
    """Solve for ``beta``, from its values, in the pairs of class i with those from low to high.

    ``results[j - low]`` gets the ends of b's interval, ρ and the number of rounds, unless the pair
    has no model. Without ν, ``nu`` is zero.
    """
    starts = own[2]
    first = starts[i + 1] - starts[i]
    counts, ends = np.empty(COUNTS), np.empty((2, 2))
    for j in range(low, high):
        size = first + starts[j + 1] - starts[j]
        if size == first:
            continue
        K, slots = np.empty((size, size)), np.empty(size, np.int64)
        for k in range(size):
            slots[k] = k
        for k in range(COUNTS):
            counts[k] = 0.0
        pair_matrix(own, strip, i, low, j, K)
        negative, positive = costs[starts[i] : starts[i + 1]], costs[starts[j] : starts[j + 1]]
        table = _empty_table(negative, positive, slopes, nu)
        own_beta, other_beta = beta[j, starts[i] :], beta[i, starts[j] :]
        is_cold = True
        for k in range(size):
            table[BETA, k] = table[CHANGE, k] = own_beta[k] if k < first else other_beta[k - first]
            is_cold &= table[BETA, k] == 0
        if nu and is_cold:
            _fill(table, first, nu)
        dual = SmallDual(K, slots, True, table, 2 if nu else 1, sigma, knots, counts, ends)
        # A pair that is left to be solved alone starts again, so it is given up sooner.
        most_work = _costs.OTHER_ROUTES / 10 + _costs.OTHER_ROUTES_ENTRY * size * size
        improve(dual, tol, most_work, most_rounds)
        for k in range(first):
            own_beta[k] = table[BETA, k]
        for k in range(first, size):
            other_beta[k - first] = table[BETA, k]
        result = results[j - low]
        if nu:  # A free row's gradient is −(b + ρ) if y = +1, and −(b − ρ) otherwise.
            above, below = -(ends[0, 0] + ends[0, 1]) / 2, -(ends[1, 0] + ends[1, 1]) / 2
            result[0] = result[1] = (above + below) / 2
            result[2] = (above - below) / 2
        else:
            result[0], result[1], result[2] = -ends[0, 1], -ends[0, 0], 0.0
        result[3] = counts[ROUNDS]


@compiled
def _empty_table(
    negative: np.ndarray, positive: np.ndarray, slopes: tuple[float, float], nu: float
) -> np.ndarray:
    """The dual at β = 0, given the costs of each class's rows and the loss's range of slopes."""
    table = np.empty((LINES, len(negative) + len(positive)))
    for k in range(table.shape[1]):
        for line in range(LINES):
            table[line, k] = 0.0
        y, cost = (-1.0, negative[k]) if k < len(negative) else (1.0, positive[k - len(negative)])
        least, most = y * cost * slopes[0] + 0.0, y * cost * slopes[1]
        table[Y, k], table[COST, k] = y, cost
        table[LOW, k], table[HIGH, k] = min(least, most), max(least, most)
        table[GRADIENT, k] = table[TARGET, k] = 0.0 if nu else y
    return table


@compiled
def _fill(table: np.ndarray, negatives: int, nu: float) -> None:
    """Each class's multipliers must add up to half of ν times all the costs. Fill them in turn."""
    total = 0.0
    for k in range(table.shape[1]):
        total += nu * table[COST, k] / 2
    left = total
    for k in range(table.shape[1]):
        if k == negatives:
            left = total
        lam = min(left, table[COST, k])
        left -= lam
        table[BETA, k] = table[CHANGE, k] = table[Y, k] * lam
