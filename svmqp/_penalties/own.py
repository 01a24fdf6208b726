"""A user's own F or loss, whose terms may cancel, as in exp(u) − 1.

Each figure of the proof has two bounds, and the closer one is taken. One is the computed figure
with its running error. The other serves where that error would swamp a small u, and needs only
slopes: a convex f has

    u·f′(0)  ≤  f(u) − f(0)  ≤  u·f′(u).
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from svmqp._exceptions import InputError
from svmqp._penalties.outer import Outer, Tangent
from svmqp._penalties.traced import NEAR_ZERO
from svmqp._rounding import UNIT, unwrapped

if TYPE_CHECKING:
    from svmqp._penalties.elementwise import Elementwise, Estimate

# On one number these do nothing, so whoever uses one in F expected a vector.
_VECTOR_ATOMS = {"max", "min", "Sum", "norm1", "norm_inf", "Pnorm", "PnormApprox", "log_sum_exp"}
_VECTOR_ATOMS |= {"sum_largest", "quad_over_lin"}
#: No figure here takes more than five operations, and one is to spare.
ARITHMETIC = 6 * UNIT
# A tangent gives up at most this share of its slope for the closer of the two bounds.
_MOST_DOUBT = 1e-13


class UserFunction(Outer):
    """A function of a cvxpy expression. cvxpy supplies its atoms and its conjugate."""

    may_be_flat = True
    role: ClassVar[str]

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __getstate__(self) -> dict[str, Any]:
        return _without_caches(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(_without_caches(state))

    @cached_property
    def _traced(self) -> Elementwise:
        from svmqp._penalties.elementwise import Elementwise

        return Elementwise(self.function, self.role, self.is_signed)

    def _check_convex(self, role: str) -> None:
        of = self._traced.of
        if not self._traced.expression.is_convex():
            raise InputError(
                f"{role} is not convex by cvxpy's rules (DCP). Build it from convex atoms, such as "
                f"{of}**2 (not {of} * {of}), cp.exp({of}) or cp.maximum({of}, 2 * {of} - 5)."
            )

    def check(self, role: str) -> None:
        self._check_convex(role)
        if not math.isfinite(self.at_zero + self.zero_error):
            raise InputError(
                f"{role} must be increasing from a finite value, but {role}(0) is not finite."
            )
        # A convex function that does not fall at first never falls.
        if self.slope_range(0.0)[1] < 0 or self.slope(1 / NEAR_ZERO) <= 0:
            cure = " For a loss that may fall, add signed=True." if role == "loss" else ""
            raise InputError(
                f"{role} is not increasing on {self._traced.of} ≥ 0. More slack must never cost "
                f"less.{cure}"
            )

    def value(self, u: Any) -> Any:
        return unwrapped(self._traced.values(u))

    def slope(self, u: Any) -> Any:
        return unwrapped(self._traced.slopes(u))

    def expression(self, u: Any) -> Any:
        return self.function(u)

    @cached_property
    def at_zero(self) -> float:
        return self._traced.at_zero().value

    @cached_property
    def zero_error(self) -> float:
        return self._traced.at_zero().error

    def slope_range(self, u: Any) -> tuple[Any, Any]:
        least, most = _slope_range(self._traced.estimate(u))
        return unwrapped(least), unwrapped(most)

    @cached_property
    def _first_slopes(self) -> tuple[float, float]:
        return self.slope_range(0.0)

    def _rise(self, found: Estimate) -> tuple[Any, Any]:
        """f(u) − f(0), and its error."""
        rise, error = found.value - self.at_zero, found.error + self.zero_error
        return rise, error + ARITHMETIC * (np.abs(rise) + error)

    def rise_above(self, u: Any) -> Any:
        found = self._traced.estimate(u)
        with np.errstate(over="ignore", invalid="ignore"):
            rise, error = self._rise(found)
            by_slope = u * _slope_range(found)[1] * (1 + ARITHMETIC)
            return unwrapped(np.fmin(rise + error, by_slope))

    def tangent_to_rise(self, u: Any) -> Tangent:
        """A slope that is too low by its error keeps the line below f however far it runs."""
        u = np.maximum(u, NEAR_ZERO)
        found = self._traced.estimate(u)
        with np.errstate(over="ignore", invalid="ignore"):
            rise, error = self._rise(found)
            by_value = u * (found.slope + found.slope_error) * (1 + ARITHMETIC) - rise + error
            least, _ = _slope_range(found)
            by_slope = u * np.maximum(least - self._first_slopes[0], 0) * (1 + ARITHMETIC)
        is_closer = (by_slope < by_value) & (found.doubt <= _MOST_DOUBT * found.slope)
        takes_slope = is_closer | (u == NEAR_ZERO)
        slope = np.where(takes_slope, least, _lowered(found.slope, found.slope_error))
        conjugate = np.where(takes_slope, by_slope, by_value)
        return Tangent(unwrapped(slope), unwrapped(conjugate))

    def value_above(self, u: Any) -> Any:
        return self.at_zero + (self.zero_error * (1 + ARITHMETIC) + self.rise_above(u))

    def tangent(self, u: Any) -> Tangent:
        line = self.tangent_to_rise(u)
        conjugate = line.conjugate + self.zero_error
        rounding = ARITHMETIC * (abs(conjugate) + abs(self.at_zero))
        return Tangent(line.slope, conjugate - self.at_zero + rounding)


class UserOuter(UserFunction):
    """A user's function of the total slack."""

    role = "F"

    @property
    def label(self) -> str:
        return label_of(self.function, "own F")

    def check(self, role: str) -> None:
        super().check(role)
        if _reduces_a_scalar(self._traced.expression):
            warnings.warn(
                "F looks meant for the vector of slacks, but General gives it one number, their "
                "total. For a function of the whole vector, such as its largest entry, use "
                "Convex(P) or TopK(k).",
                stacklevel=2,
            )

    def slope(self, u: Any) -> Any:
        """That of the proof's tangent, so that a solver's δ is one that can be proved."""
        return self.tangent_to_rise(u).slope

    def rise_above(self, u: Any) -> Any:
        if not self.is_linear:
            return super().rise_above(u)
        least, most = self._first_slopes  # Only here may u be negative, or a stack's array.
        return unwrapped(np.maximum(least * u, most * u) + ARITHMETIC * most * np.abs(u))

    @cached_property
    def is_linear(self) -> bool:
        return bool(self._traced.expression.is_affine())

    @cached_property
    def max_slope(self) -> float:
        return self.slope(1 / NEAR_ZERO)


class UserLoss(UserFunction):
    """A user's function of each entry of a cvxpy vector."""

    role = "loss"

    @property
    def label(self) -> str:
        return label_of(self.function, "own")


def own_atoms(role: str) -> str:
    return f"cvxpy gets each atom of your {role}, and its slope, right to a few roundings"


def label_of(function: Callable[..., Any], otherwise: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else otherwise


def _slope_range(found: Estimate) -> tuple[Any, Any]:
    error = (found.slope_error + found.doubt) * (1 + ARITHMETIC)
    with np.errstate(over="ignore"):
        most = np.where(error > 0, np.nextafter(found.slope + error, np.inf), found.slope)
    return _lowered(found.slope, error), most


def _lowered(slope: Any, error: Any) -> Any:
    """Surely at most slope − error, or zero, since f never falls. No slope at all is infinite."""
    with np.errstate(invalid="ignore"):
        lowered = np.where(error > 0, np.nextafter(slope - error, -np.inf), slope)
    return np.where(slope == np.inf, np.inf, np.maximum(lowered, 0))


def _without_caches(state: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in state.items() if key in ("function", "_frozen")}


def _reduces_a_scalar(expression: Any) -> bool:
    args = expression.args
    if type(expression).__name__ in _VECTOR_ATOMS and args[0].is_scalar() and args[0].variables():
        return True
    return any(map(_reduces_a_scalar, args))
