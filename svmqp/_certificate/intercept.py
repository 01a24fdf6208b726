"""The best offsets for given scores. They need no free support vector.

Nothing here is part of the proof: the upper bound holds for any offsets, and these make it low.

Constraint j starts to have slack when its offset passes a *knot*, the row's score less y·m. For
y = +1 the slack lies above the knot, and for y = −1 below it. So the objective is convex in an
offset, and with the hinge it is linear between knots, which makes its minimum a weighted quantile.
So it is with the pinball loss, whose slope beyond the margin only changes the quantile.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.optimize import brentq

from svmqp._problem.problem import Problem

Interval = tuple[float, float]

# Each step of the golden section leaves this share of the interval, and so 76 leave 1e-16 of it.
_GOLDEN = (math.sqrt(5) - 1) / 2
_GOLDEN_STEPS = 76
# A quantile within rounding of a knot's weight is a tie, and a whole interval is then the best.
# The first figure is in rows of equal weight, and the second is relative.
_TIE_IN_ROWS = 1e-9
_TIE_IN_WEIGHT = 1e-12
# A root is found to this share of its bracket.
_ROOT_SHARE = 1e-16


def best_offsets(problem: Problem, scores: np.ndarray) -> tuple[Interval, float]:
    """The interval of b that minimises the objective, or maximises the hard margin; and ρ."""
    if not problem.groups:
        return (0.0, 0.0), 0.0
    knots = problem.unfold(scores) - problem.y * problem.margins
    if problem.nu is None:
        return _best_interval(problem, knots), 0.0
    intervals = []
    for mask, total in problem.groups:
        s = problem.weights[mask]
        weight_below = total / problem.C
        if total < 0:  # These rows have slack when their knots are above the offset.
            weight_below += float(s.sum())
        intervals.append(_weighted_quantile(knots[mask], s, weight_below))
    if len(intervals) == 1:
        return intervals[0], 0.0
    # The rows with y = +1 have the offset b + ρ, and the others b − ρ.
    positive, negative = ((low + high) / 2 for low, high in intervals)
    b = (positive + negative) / 2
    return (b, b), (positive - negative) / 2


def _best_interval(problem: Problem, knots: np.ndarray) -> Interval:
    y, s, penalty = problem.y, problem.weights, problem.penalty
    # No row has slack while low ≤ b ≤ high. If these cross, the best b lies between them.
    low, high = float(knots[y < 0].max()), float(knots[y > 0].min())
    if penalty.hard:
        return (low + high) / 2, (low + high) / 2
    if low <= high and not penalty.is_signed:
        return low, high
    if penalty.has_delta and penalty.loss.has_flat_conjugate:
        tau = -penalty.loss.min_slope
        if low <= high and not tau:
            return low, high
        return _weighted_quantile(
            knots, s, float(s[y < 0].sum() + tau * s[y > 0].sum()) / (1 + tau)
        )

    def slacks(b: float) -> np.ndarray:
        return penalty.clipped(y * (b - knots))

    def slope(b: float) -> float:
        return float((s * y) @ penalty.loss.scaled_slopes(slacks(b)))

    if penalty.is_signed:
        b = _root_near(slope, float(s @ knots / s.sum()), float(np.ptp(knots)) / 8 or 1.0)
    elif penalty.has_delta:
        b = brentq(slope, high, low, xtol=1e-16, maxiter=200, disp=False)
    else:
        b = _golden_section(lambda b: penalty.value(slacks(b), s, problem.C), high, low)
    return b, b


def _root_near(rising: Callable[[float], float], start: float, step: float) -> float:
    """A root of a rising function, or ``start`` if there is none. The steps double to pass it."""
    rising = cache(rising)
    near, direction = start, -1.0 if rising(start) > 0 else 1.0
    while math.isfinite(far := near + direction * step) and math.isfinite(rising(near)):
        if direction * rising(far) >= 0:
            return brentq(rising, near, far, xtol=_ROOT_SHARE * step, maxiter=200, disp=False)
        near, step = far, 2 * step
    return start


def _weighted_quantile(knots: np.ndarray, s: np.ndarray, weight_below: float) -> Interval:
    """The offsets at which the knots below have this total weight."""
    last = len(s) - 1
    if s.min() == s.max():  # Selection is quicker than sorting.
        count = weight_below / s[0]
        ends = count - _TIE_IN_ROWS, count + _TIE_IN_ROWS
        places = [min(max(math.floor(end), 0), last) for end in ends]
        low, high = np.partition(knots, places)[places]
        return float(low), float(high)
    order = np.argsort(knots)
    reached = np.cumsum(s[order])
    tie = min(_TIE_IN_WEIGHT * weight_below, s.min() / 4)  # It must not span a whole row.
    positions = np.searchsorted(reached, [weight_below - tie, weight_below + tie])
    low, high = knots[order[np.minimum(positions, last)]]
    return float(low), float(high)


def _golden_section(convex: Callable[[float], float], low: float, high: float) -> float:
    """SciPy's searches stop at half of the digits, and at a kink the objective needs them all."""
    left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
    at_left, at_right = convex(left), convex(right)
    for _ in range(_GOLDEN_STEPS):
        if at_left <= at_right:
            high = right
            right, at_right = left, at_left
            left = high - _GOLDEN * (high - low)
            at_left = convex(left)
        else:
            low = left
            left, at_left = right, at_right
            right = low + _GOLDEN * (high - low)
            at_right = convex(right)
    return left if at_left <= at_right else right
