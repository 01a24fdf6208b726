"""The outer function F of the penalty C·F(Σ s ξ^σ): convex and increasing on u ≥ 0."""

from __future__ import annotations

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from svmqp._exceptions import InputError
from svmqp._pickles import public
from svmqp._validation import number

_LARGEST_EXPONENT = 709.0
# A cvxpy expression is evaluated by assigning to its variable, which threads must not interleave.
_EVALUATION = threading.Lock()


class Outer(BaseEstimator, ABC):
    """F as numbers, for the certificate and the native solvers, and as a cvxpy expression.

    The scikit-learn base class lets a grid search set ``penalty__F__p`` and the like.
    """

    @abstractmethod
    def check(self) -> None:
        """Raise ``InputError`` unless F is convex and increasing."""

    @abstractmethod
    def value(self, u: float) -> float:
        """F(u), or infinity where it overflows."""

    @abstractmethod
    def slope(self, u: float) -> float:
        """A subgradient of F at u, or infinity where it overflows."""

    @abstractmethod
    def expression(self, u: Any) -> Any:
        """F of a cvxpy expression."""

    @abstractmethod
    def conjugate(self, t: Any) -> tuple[Any, list[Any]]:
        """F*(t) = sup over u ≥ 0 of t·u − F(u) in cvxpy, and the constraints that it puts on t."""

    @property
    def label(self) -> str:
        settings = ", ".join(f"{value:g}" for value in self.get_params().values())
        return f"{type(self).__name__}({settings})"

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


@public
class Power(Outer):
    """F(u) = u^p / p, for p ≥ 1."""

    def __init__(self, p: float = 2.0) -> None:
        self.p = p

    def check(self) -> None:
        if number("Power's p", self.p) < 1:
            raise InputError(f"F = Power({self.p}) is not convex. Use p of 1 or more.")

    def value(self, u: float) -> float:
        return self.slope(u) * u / self.p

    def slope(self, u: float) -> float:
        if u > 1 and (self.p - 1) * math.log(u) > _LARGEST_EXPONENT:
            return math.inf
        return float(u) ** float(self.p - 1)

    def expression(self, u: Any) -> Any:
        import cvxpy as cp

        return u if self.is_linear else cp.power(u, self.p) / self.p

    def conjugate(self, t: Any) -> tuple[Any, list[Any]]:
        if self.is_linear:
            return 0.0, [t <= 1]
        return Power(self.p / (self.p - 1)).expression(t), []

    @property
    def is_linear(self) -> bool:
        return self.p == 1

    @property
    def max_slope(self) -> float:
        return 1.0 if self.is_linear else math.inf


@public
class Exp(Outer):
    """F(u) = scale·(e^(u/scale) − 1). Choose ``scale`` near the total slack that you expect."""

    def __init__(self, scale: float = 1.0) -> None:
        self.scale = scale

    def check(self) -> None:
        number("Exp's scale", self.scale, above=0, cure="Otherwise F is not convex and increasing.")

    def value(self, u: float) -> float:
        exponent = u / self.scale
        return self.scale * math.expm1(exponent) if exponent < _LARGEST_EXPONENT else math.inf

    def slope(self, u: float) -> float:
        exponent = u / self.scale
        return math.exp(exponent) if exponent < _LARGEST_EXPONENT else math.inf

    def growth(self, u: float) -> float:
        return 1 / self.scale

    def expression(self, u: Any) -> Any:
        import cvxpy as cp

        return self.scale * (cp.exp(u / self.scale) - 1)

    def conjugate(self, t: Any) -> tuple[Any, list[Any]]:
        import cvxpy as cp

        # F* is zero up to t = 1, so nothing is lost by starting there.
        return self.scale * (-cp.entr(t) - t + 1), [t >= 1]


@public
class Huber(Outer):
    """F(u) = u²/2 up to ``threshold``, and linear beyond it."""

    def __init__(self, threshold: float = 1.0) -> None:
        self.threshold = threshold

    def check(self) -> None:
        number("Huber's threshold", self.threshold, above=0, cure="Otherwise F is not increasing.")

    def value(self, u: float) -> float:
        slope = self.slope(u)
        return slope * (u - slope / 2)

    def slope(self, u: float) -> float:
        return float(min(u, self.threshold))

    def expression(self, u: Any) -> Any:
        import cvxpy as cp

        return cp.huber(u, self.threshold) / 2

    def conjugate(self, t: Any) -> tuple[Any, list[Any]]:
        import cvxpy as cp

        return cp.square(t) / 2, [t <= self.threshold]

    @property
    def max_slope(self) -> float:
        return float(self.threshold)


class UserOuter(Outer):
    """A user's function of a cvxpy expression. cvxpy supplies its values, slopes and conjugate."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    @property
    def label(self) -> str:
        name = getattr(self.function, "__name__", "")
        return name if name.isidentifier() else "own F"

    @cached_property
    def _traced(self) -> tuple[Any, Any]:
        import cvxpy as cp

        u = cp.Variable(nonneg=True)
        try:
            traced = self.function(u)
        except Exception as error:
            cause = " ".join(str(error).split()).split(". ")[0].rstrip(".")
            raise InputError(
                f"F failed on a cvxpy expression ({type(error).__name__}: {cause}). "
                "Write it with cvxpy's atoms, such as cp.exp(u) rather than np.exp(u)."
            ) from error
        if not isinstance(traced, cp.Expression) or traced.is_constant():
            raise InputError("F must be increasing, but it gives a constant. Make it depend on u.")
        if not traced.is_scalar() or len(traced.variables()) > 1 or traced.parameters():
            raise InputError(
                "F must give one number that depends on u alone, with no other cvxpy Variable "
                "or Parameter."
            )
        return u, cp.sum(traced)

    def check(self) -> None:
        if not self._traced[1].is_convex():
            raise InputError(
                "F is not convex by cvxpy's rules (DCP). Build it from convex atoms, "
                "such as u**2 (not u * u), cp.exp(u) or cp.maximum(u, 2 * u - 5)."
            )
        if not math.isfinite(self.value(0.0)):
            raise InputError("F must be increasing from a finite value, but F(0) is not finite.")
        # A convex function that does not fall at first never falls.
        if self.slope(1e-100) < 0 or self.max_slope <= 0:
            raise InputError("F is not increasing on u ≥ 0. More slack must never cost less.")

    def value(self, u: float) -> float:
        variable, traced = self._traced
        with _EVALUATION, np.errstate(all="ignore"):
            variable.save_value(np.array(float(u)))
            inside = all(limit.value(tolerance=0) for limit in traced.domain)
            value = float(traced.value) if inside else math.inf
        return math.inf if math.isnan(value) else value

    def slope(self, u: float) -> float:
        variable, traced = self._traced
        with _EVALUATION, np.errstate(all="ignore"):
            # Some atoms have no gradient at the edge of their domain.
            variable.save_value(np.array(max(float(u), 1e-100)))
            gradient = traced.grad[variable]
        slope = math.nan if gradient is None else float(gradient.sum())
        return math.inf if math.isnan(slope) else slope

    def expression(self, u: Any) -> Any:
        return self.function(u)

    def conjugate(self, t: Any) -> tuple[Any, list[Any]]:
        """The support function of F's epigraph, at (t, −1)."""
        import cvxpy as cp

        point = cp.Variable(2)
        u = cp.Variable(nonneg=True)
        epigraph = [point[0] == u, self.function(u) <= point[1]]
        return cp.suppfunc(point, epigraph)(cp.hstack([t, -1.0])), []

    @cached_property
    def is_linear(self) -> bool:
        return bool(self._traced[1].is_affine())

    @cached_property
    def max_slope(self) -> float:
        return self.slope(1e100)
