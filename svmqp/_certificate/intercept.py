"""The best b for given scores. It needs no free support vector."""

from __future__ import annotations

import numpy as np
from scipy.optimize import brentq

from svmqp._problem.problem import Problem


def best_interval(problem: Problem, scores: np.ndarray) -> tuple[float, float]:
    """The interval of b that minimises the total slack, or maximises the hard margin."""
    y, s, sigma = problem.y, problem.weights, problem.penalty.sigma
    # Row i has slack when b is past this: above it for y = +1, below it for y = −1.
    knots = scores - y
    low, high = float(knots[y < 0].max()), float(knots[y > 0].min())
    if problem.penalty.hard:
        return (low + high) / 2, (low + high) / 2
    if low <= high:
        return low, high
    if sigma == 1:
        return _weighted_quantile(knots, s, float(s[y < 0].sum()))

    signed = s * y

    def slope(b: float) -> float:
        xi = np.maximum(y * (b - knots), 0)
        return float(signed @ (xi / xi.max()) ** (sigma - 1))

    b = brentq(slope, high, low, xtol=1e-16, maxiter=200, disp=False)
    return b, b


def _weighted_quantile(knots: np.ndarray, s: np.ndarray, target: float) -> tuple[float, float]:
    """The slack's slope in b is the weight of the knots below b, less the negatives' weight."""
    if s.min() == s.max():
        count = round(target / s[0])
        ends = np.partition(knots, [count - 1, count])
        return float(ends[count - 1]), float(ends[count])
    order = np.argsort(knots)
    reached = np.cumsum(s[order])
    tie = min(1e-12 * target, s.min() / 4)
    positions = np.searchsorted(reached, [target - tie, target + tie])
    low, high = knots[order[np.minimum(positions, len(s) - 1)]]
    return float(low), float(high)
