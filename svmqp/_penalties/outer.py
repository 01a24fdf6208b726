"""A convex, increasing function on u ≥ 0: the F of C·F(Σ s φ(ξ)), which can also serve as its φ."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from svmqp._penalties.notation import Notation
from svmqp._penalties.terms import scaled_conjugate
from svmqp._pickles import forwarding
from svmqp._rounding import FUNCTION_ROUNDING, LIBRARY_ROUNDINGS, UNIT
from svmqp._validation import number


@dataclass(frozen=True)
class Tangent:
    """A line slope·u − conjugate that lies below F, so that F*(slope) ≤ conjugate."""

    slope: Any
    conjugate: Any


class Outer(BaseEstimator, ABC):
    """F as numbers, for the certificate and the native solvers, and as a cvxpy expression.

    To serve as a loss too, ``value``, ``slope`` and ``expression`` work on each entry of a vector.
    The scikit-learn base class lets a grid search set ``penalty__F__p`` and the like.
    """

    #: The names of its numbers, in the order of its spelling, as in ``huber:0.5``.
    parameters: ClassVar[tuple[str, ...]] = ()
    #: Whether F(u) = F(0) can be true of a positive u, and not the work of an underflow.
    may_be_flat = False
    #: Whether it is a loss on the whole line. Its "rise" is then measured from ``least``.
    is_signed = False
    #: Whether its formula is one of |u|, so that it can serve as such a loss.
    is_even: ClassVar[bool] = False

    @abstractmethod
    def check(self, role: str) -> None:
        """Raise ``InputError`` unless it is convex and increasing. Messages call it ``role``."""

    @abstractmethod
    def value(self, u: Any) -> Any:
        """F(u), or infinity where it overflows."""

    @abstractmethod
    def slope(self, u: Any) -> Any:
        """A subgradient of F at u, or infinity where it overflows."""

    @abstractmethod
    def expression(self, u: Any) -> Any:
        """F of a cvxpy expression."""

    def conjugate(self, t: Any) -> tuple[Any, list[Any]]:
        """F*(t) = sup over u ≥ 0 of t·u − F(u) in cvxpy, and the constraints that it puts on t."""
        return scaled_conjugate(self.expression, t, 1.0), []

    def checked(self, role: str = "F") -> Self:
        """A copy in float64 that no later ``set_params`` can change, for a problem to hold."""
        self.check(role)
        other = copy.copy(self)
        for name in self.parameters:
            other.__dict__[name] = number(f"{type(self).__name__}'s {name}", getattr(self, name))
        other.__dict__["_frozen"] = True
        return other

    def __setattr__(self, name: str, value: Any) -> None:
        if "_frozen" in vars(self):
            raise AttributeError("A problem's F cannot change. Use problem.replace(penalty=...).")
        super().__setattr__(name, value)

    @property
    def label(self) -> str:
        settings = ", ".join(f"{getattr(self, name):g}" for name in self.parameters)
        return f"{type(self).__name__}({settings})"

    def notation(self, u: str) -> Notation:
        """C·F(u), and the dual's C·F*(δ/C)."""
        return Notation(f"C F({u})", ("C F*(δ/C)",), where=(("F", self.label),))

    @property
    def unshifted(self) -> Outer:
        return self

    @property
    def is_linear(self) -> bool:
        return False

    @property
    def max_slope(self) -> float:
        return math.inf

    def growth(self, u: float) -> float:
        """F″(u) / F′(u). It only steers Newton steps, so a difference quotient is enough."""
        step = 1e-6 * u
        here, ahead = self.slope(u), self.slope(u + step)
        return math.log(ahead / here) / step if step > 0 and 0 < here <= ahead < math.inf else 0.0

    # In the proof. These suit a formula whose terms do not cancel, and ``own`` has those for any.

    @property
    def at_zero(self) -> float:
        return self.value(0.0)

    @property
    def zero_error(self) -> float:
        """How far the true F(0) can be from ``at_zero``."""
        return FUNCTION_ROUNDING * abs(self.at_zero)

    @property
    def least(self) -> tuple[float, float]:
        """What a loss's rise is measured from, and the error in that."""
        return self.at_zero, self.zero_error

    def value_above(self, u: Any) -> Any:
        """At least F(u), but for ``FUNCTION_ROUNDING`` of the result."""
        return self.value(u)

    def rise_above(self, u: Any) -> Any:
        """At least F(u) − F(0)."""
        # A longer u covers the rounding of the function's argument, as in u/scale.
        value = self.value(u * (1 + LIBRARY_ROUNDINGS * UNIT))
        return value - self.at_zero + (FUNCTION_ROUNDING * abs(value) + self.zero_error)

    def tangent(self, u: Any) -> Tangent:
        slope, value = self.slope(u), self.value(u)
        return Tangent(slope, slope * u - value + FUNCTION_ROUNDING * (slope * u + abs(value)))

    def tangent_to_rise(self, u: Any) -> Tangent:
        """A line below F − F(0)."""
        line = self.tangent(u)
        return Tangent(line.slope, line.conjugate + self.at_zero + self.zero_error)

    def slope_range(self, u: Any) -> tuple[Any, Any]:
        """Two figures with a subgradient between them, but for ``FUNCTION_ROUNDING`` of each."""
        slope = self.slope(u)
        return slope, slope


class Shifted(Outer):
    """u ↦ F(u + shift). It takes up Σ s φ(0), so that everything else may take φ(0) to be zero.

    The true sum is within ``error`` of ``shift``.
    """

    error = 0.0  # Pickles of earlier releases have none.

    def __init__(self, F: Outer, shift: float, error: float) -> None:
        self.F, self.shift, self.error, self.may_be_flat = F, shift, error, F.may_be_flat

    @property
    def unshifted(self) -> Outer:
        return self.F

    def check(self, role: str) -> None:
        """F has been checked."""

    def value(self, u: Any) -> Any:
        return self.F.value(u + self.shift)

    def slope(self, u: Any) -> Any:
        return self.F.slope(u + self.shift)

    def expression(self, u: Any) -> Any:
        return self.F.expression(u + self.shift)

    def conjugate(self, t: Any) -> tuple[Any, list[Any]]:
        """Exact from t = F′(shift) up, which is where δ/C lies. Below that it is too high."""
        conjugate, domain = self.F.conjugate(t)
        return conjugate - self.shift * t, domain

    @property
    def is_linear(self) -> bool:
        return self.F.is_linear

    @property
    def max_slope(self) -> float:
        return self.F.max_slope

    @property
    def zero_error(self) -> float:
        at_zero, above = self.at_zero, self.value_above(0.0)
        below = -self.tangent(0.0).conjugate
        return max(above - at_zero, at_zero - below) + FUNCTION_ROUNDING * abs(at_zero)

    def value_above(self, u: Any) -> Any:
        return self.F.value_above(u + self.error + self.shift)

    def tangent(self, u: Any) -> Tangent:
        line, least = self.F.tangent(max(u + self.shift, 0.0)), self.shift - self.error
        # Only a linear F is defined below zero, where the steeper of its slopes is the lower line.
        slope = self.F.slope_range(0.0)[1] if least < 0 and self.is_linear else line.slope
        rounding = FUNCTION_ROUNDING * (abs(line.conjugate) + abs(slope * least))
        return Tangent(line.slope, line.conjugate - slope * least + rounding)

    def slope_range(self, u: Any) -> tuple[Any, Any]:
        least, _ = self.F.slope_range(max(u + self.shift - self.error, 0.0))
        _, most = self.F.slope_range(max(u + self.shift + self.error, 0.0))
        return least, most


class Mirrored(Outer):
    """ξ ↦ F(|ξ|), a built-in function as a loss on the signed margin."""

    is_signed = True

    def __init__(self, F: Outer) -> None:
        self.F = F

    @property
    def unshifted(self) -> Outer:
        return self.F

    @property
    def label(self) -> str:
        return self.F.label

    def check(self, role: str) -> None:
        """F has been checked."""

    def value(self, u: Any) -> Any:
        return self.F.value(np.abs(u))

    def slope(self, u: Any) -> Any:
        return np.sign(u) * self.F.slope(np.abs(u))

    def expression(self, u: Any) -> Any:
        import cvxpy as cp

        return self.F.expression(cp.abs(u))


__getattr__ = forwarding(UserOuter="_penalties.own.UserOuter", UserLoss="_penalties.own.UserLoss")
