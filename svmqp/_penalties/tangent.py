"""Tangents to F: the one root search behind the dual bound and every move of δ."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

from scipy.optimize import brentq

from svmqp._penalties.outer import Outer, Tangent
from svmqp._rounding import FUNCTION_ROUNDING

_SMALLEST, _LARGEST = 1e-300, 1e300


def find_tangent(F: Outer, wanted: Callable[[float], float], guess: float) -> Tangent:
    """The tangent at the u where F′(u) = wanted(u), for a ``wanted`` that does not increase.

    The result mixes the exact tangents on either side of the root. It is therefore a valid bound
    however roughly the root was found, and it is tight at a kink.
    """
    if F.is_linear:
        return F.tangent(0.0)
    slope, tangent = cache(F.slope), cache(F.tangent)
    below, above = 0.0, math.inf

    def excess(log_u: float) -> float:
        nonlocal below, above
        u = math.exp(log_u)
        difference = _log(slope(u)) - _log(min(wanted(u), F.max_slope))
        if difference < 0:
            below = max(below, u)
        else:
            above = min(above, u)
        return difference

    def between(low: Tangent, high: Tangent, u: float) -> Tangent:
        target = min(max(wanted(u), low.slope), high.slope)
        share = (target - low.slope) / (high.slope - low.slope)
        rise = share * (high.conjugate - low.conjugate)
        return Tangent(
            target, low.conjugate + rise + FUNCTION_ROUNDING * (abs(rise) + abs(low.conjugate))
        )

    log_u, step = math.log(min(max(guess, _SMALLEST), _LARGEST) if guess > 0 else 1.0), 1e-3
    while (below == 0 or above == math.inf) and abs(log_u) < 700:
        log_u += step if excess(log_u) < 0 else -step
        step = min(8 * step, 8.0)
    if below == 0 or above == math.inf:
        return tangent(below or above)
    low, high = tangent(below), tangent(above)
    if math.isfinite(high.conjugate) and high.slope > low.slope:
        # If F passes through the point where the tangents cross, that is its one kink between
        # them. A root search could reach it only by bisection.
        kink = min(max((high.conjugate - low.conjugate) / (high.slope - low.slope), below), above)
        rounding = 4 * FUNCTION_ROUNDING * (high.slope * kink + abs(high.conjugate))
        value = F.value(kink)
        rounding += 4 * max(F.value_above(kink) - value, 0.0)
        if value <= low.slope * kink - low.conjugate + rounding:
            return between(low, high, kink)
    if excess(math.log(below)) < 0 < excess(math.log(above)):
        brentq(excess, math.log(below), math.log(above), xtol=1e-12, maxiter=200, disp=False)
    low, high = tangent(below), tangent(above)
    if not (math.isfinite(high.conjugate) and high.slope > low.slope):
        return low
    return between(low, high, above)


def _log(value: float) -> float:
    return math.log(min(max(value, _SMALLEST), _LARGEST))
