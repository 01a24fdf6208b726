"""A user's loss on the signed margin, which is convex and not negative on the whole line.

Its least value need not be at ξ = 0, and need not be attained. So a *floor* below every value takes
the place of f(0), and then φ = f − floor has φ*(0) ≤ 0. A computed slope is known only to within
its error, so each tangent's slope is moved towards zero by that much. As φ* is convex,

    φ*(t·g) ≤ t·φ*(g)   for 0 ≤ t ≤ 1.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from svmqp._exceptions import InputError
from svmqp._penalties.outer import Tangent
from svmqp._penalties.own import ARITHMETIC, UserLoss
from svmqp._penalties.slope_table import SIGNED_KNOTS
from svmqp._rounding import unwrapped

# The least value is sought among this many points, in at most this many ever narrower intervals.
_SAMPLES, _MOST_NARROWINGS = 2048, 6
# A loss must be finite at the margin, around it, and at the slack of the model w = 0.
_NEEDED = np.array([-1e-6, 0.0, 1e-6, 1.0])
# Where a loss on the slack is compared with what it would be on the signed margin.
_BEYOND = -np.array([0.1, 0.5, 1.0, 3.0, 40.0])


class UserSignedLoss(UserLoss):
    is_signed = True

    def check(self, role: str) -> None:
        self._check_convex(role)
        if not np.isfinite(self.value(_NEEDED)).all():
            raise InputError(
                f"A signed {role} must be finite for xi of either sign. cvxpy defines most powers "
                "only from zero up, so write cp.abs(xi)**3 in place of xi**3."
            )
        if not self.slope(SIGNED_KNOTS[-1]) > 0:
            raise InputError(
                f"{role} never rises, so no row would pay for being wrong. It gets "
                "xi = 1 - y f(x), and not the margin y f(x): write the margin as 1 - xi."
            )
        _ = self.least

    @cached_property
    def least(self) -> tuple[float, float]:
        """The floor. A minimum lies between a point where f surely falls and one where it rises."""
        points, floor, width = SIGNED_KNOTS, 0.0, math.inf
        for _ in range(_MOST_NARROWINGS):
            found = self._traced.estimate(points)
            self._refuse_negative(points, found.value, found.error)
            lowest, highest = self.slope_range(points)
            falls, rises = points[highest < 0], points[lowest > 0]
            steepest = (np.abs(found.slope) + found.slope_error) * (1 + ARITHMETIC)
            with np.errstate(all="ignore"):
                drop = found.error + np.where(steepest == 0, 0.0, steepest * width)
                floors = found.value - drop - ARITHMETIC * (np.abs(found.value) + drop)
            floor = float(np.fmax.reduce(floors, initial=floor))
            if not (len(falls) and len(rises)):
                break
            points, width = np.linspace(falls[-1], rises[0], _SAMPLES), rises[0] - falls[-1]
        return floor, 0.0

    def _refuse_negative(self, points: np.ndarray, values: np.ndarray, errors: np.ndarray) -> None:
        negative = np.flatnonzero(values < -errors)
        if len(negative):
            at = negative[np.argmin(np.abs(np.log(np.abs(points[negative]) + 1e-300)))]
            raise InputError(
                f"A signed loss must not be negative, but loss({points[at]:.3g}) is "
                f"{values[at]:.3g}. Add a constant if it has a least value, or take cp.pos of it. "
                "For a loss on the slack alone, leave out signed."
            )

    def slope(self, u: Any) -> Any:
        return unwrapped(_outwards(self._traced.slopes(u), u))

    def slope_range(self, u: Any) -> tuple[Any, Any]:
        found = self._traced.estimate(u)
        slope = _outwards(found.slope, u)
        error = np.where(np.isfinite(slope), found.slope_error + found.doubt, 0.0)
        with np.errstate(over="ignore", invalid="ignore"):
            error = np.where(error > 0, error + ARITHMETIC * (error + np.abs(slope)), 0.0)
        return unwrapped(slope - error), unwrapped(slope + error)

    def rise_above(self, u: Any) -> Any:
        found, (floor, _) = self._traced.estimate(u), self.least
        with np.errstate(over="ignore"):
            size = np.abs(found.value) + found.error
            return unwrapped(found.value + found.error - floor + ARITHMETIC * size)

    def tangent_to_rise(self, u: Any) -> Tangent:
        found, (floor, _) = self._traced.estimate(u), self.least
        size, error = np.abs(found.slope), found.slope_error
        with np.errstate(all="ignore"):
            moved = np.where(error > 0, np.maximum(np.nextafter(size - error, 0), 0), size)
            errors = error * np.abs(u) + found.error
            terms = size * np.abs(u) + np.abs(found.value) + errors
            conjugate = found.slope * u - (found.value - floor) + errors + ARITHMETIC * terms
            least_share = moved / (size + error) * (1 - ARITHMETIC)
            conjugate = np.where(moved == 0, 0.0, np.maximum(conjugate, least_share * conjugate))
        return Tangent(unwrapped(np.sign(found.slope) * moved), unwrapped(conjugate))


def looks_signed(function: Any) -> bool:
    """Whether a loss on the slack would be another, and a sound, loss on the signed margin.

    An even function that leaves zero flat, as Huber's does, is the usual way to write a smoothed
    hinge, and so shows nothing. But ξ² does, since the squared hinge has a name of its own.
    """
    try:
        signed = UserSignedLoss(function).checked("loss")
    except InputError:
        return False
    beyond, at_zero = signed.value(_BEYOND), signed.value(0.0)
    if np.allclose(beyond, at_zero, rtol=1e-9, atol=0):
        return False
    is_even = np.allclose(beyond, signed.value(-_BEYOND), rtol=1e-9, atol=0)
    is_smoothed_hinge = is_even and signed.slope(1e-100) < 1e-6 * signed.slope(1.0)
    rises = (beyond - at_zero) / _BEYOND**2
    return not is_smoothed_hinge or np.allclose(rises, rises[0], rtol=1e-9, atol=0)


def _outwards(slopes: Any, u: Any) -> Any:
    """Where there is no slope, f has overflowed or has left its domain, on the side of u."""
    return np.where(np.isfinite(slopes), slopes, np.copysign(np.inf, u))
