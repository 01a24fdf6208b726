"""The best offsets for given scores. They need no free support vector."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from svmqp._problem.problem import Problem

_GOLDEN, _GOLDEN_STEPS = (math.sqrt(5) - 1) / 2, 76


def best_offsets(problem: Problem, scores: np.ndarray) -> tuple[tuple[float, float], float]:
    """The interval of b that minimises the objective, or maximises the hard margin; and ρ."""
    # Constraint j has slack when its offset is past this: above it for y = +1, below it for y = −1.
    knots = problem.unfold(scores) - problem.y * problem.margins
    if not problem.groups:
        return (0.0, 0.0), 0.0
    if problem.nu is None:
        return _best_interval(problem, knots), 0.0
    intervals = []
    for mask, total in problem.groups:
        s = problem.weights[mask]
        target = total / problem.C + (float(s.sum()) if total < 0 else 0.0)
        intervals.append(_weighted_quantile(knots[mask], s, target))
    if len(intervals) == 1:
        return intervals[0], 0.0
    # The rows with y = +1 have the offset b + ρ, and the others b − ρ.
    above, below = (sum(each) / 2 for each in intervals)
    return ((above + below) / 2,) * 2, (above - below) / 2


def _best_interval(problem: Problem, knots: np.ndarray) -> tuple[float, float]:
    y, s, penalty = problem.y, problem.weights, problem.penalty
    low, high = float(knots[y < 0].max()), float(knots[y > 0].min())
    if penalty.hard:
        return (low + high) / 2, (low + high) / 2
    if low <= high:
        return low, high
    if penalty.boxed:
        return _weighted_quantile(knots, s, float(s[y < 0].sum()))

    def slacks(b: float) -> np.ndarray:
        return np.maximum(y * (b - knots), 0)

    def slope(b: float) -> float:
        return float((s * y) @ penalty.loss.scaled_slopes(slacks(b)))

    if penalty.has_delta:
        b = brentq(slope, high, low, xtol=1e-16, maxiter=200, disp=False)
    else:
        b = _golden_section(lambda b: penalty.value(slacks(b), s, problem.C), high, low)
    return b, b


def _weighted_quantile(knots: np.ndarray, s: np.ndarray, target: float) -> tuple[float, float]:
    """The objective's slope in the offset is the weight of the knots below it, less ``target``."""
    last = len(s) - 1
    if s.min() == s.max():
        count = target / s[0]
        places = [min(max(math.floor(count + side), 0), last) for side in (-1e-9, 1e-9)]
        low, high = np.partition(knots, places)[places]
        return float(low), float(high)
    order = np.argsort(knots)
    reached = np.cumsum(s[order])
    tie = min(1e-12 * target, s.min() / 4)
    positions = np.searchsorted(reached, [target - tie, target + tie])
    low, high = knots[order[np.minimum(positions, last)]]
    return float(low), float(high)


def _golden_section(convex: Callable[[float], float], low: float, high: float) -> float:
    """SciPy's searches stop at half of the digits, and at a kink the objective needs them all."""
    left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
    at_left, at_right = convex(left), convex(right)
    for _ in range(_GOLDEN_STEPS):
        if at_left <= at_right:
            high, right, at_right = right, left, at_left
            at_left = convex(left := high - _GOLDEN * (high - low))
        else:
            low, left, at_left = left, right, at_right
            at_right = convex(right := low + _GOLDEN * (high - low))
    return left if at_left <= at_right else right
