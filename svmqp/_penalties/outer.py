"""A convex, increasing function on u ≥ 0: the F of C·F(Σ s φ(ξ)), which can also serve as its φ."""

from __future__ import annotations

import copy
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator

from svmqp._exceptions import InputError
from svmqp._penalties.notation import Notation
from svmqp._penalties.terms import scaled_conjugate
from svmqp._penalties.traced import NEAR_ZERO, Traced
from svmqp._rounding import unwrapped
from svmqp._validation import number

# On one number these do nothing, so whoever uses one in F expected a vector.
_VECTOR_ATOMS = {"max", "min", "Sum", "norm1", "norm_inf", "Pnorm", "PnormApprox", "log_sum_exp"}
_VECTOR_ATOMS |= {"sum_largest", "quad_over_lin"}


class Outer(BaseEstimator, ABC):
    """F as numbers, for the certificate and the native solvers, and as a cvxpy expression.

    To serve as a loss too, ``value``, ``slope`` and ``expression`` work on each entry of a vector.
    The scikit-learn base class lets a grid search set ``penalty__F__p`` and the like.
    """

    #: The names of its numbers, in the order of its spelling, as in ``huber:0.5``.
    parameters: ClassVar[tuple[str, ...]] = ()
    #: Whether F(u) = F(0) can be true of a positive u, and not the work of an underflow.
    may_be_flat = False
    #: A constant that is added to u before the function proper is applied.
    shift = 0.0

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

    @property
    def hidden_rounding(self) -> float:
        """The error of a value beyond that relative to its size, where larger terms cancel."""
        return 0.0

    def growth(self, u: float) -> float:
        """F″(u) / F′(u). It only steers Newton steps, so a difference quotient is enough."""
        step = 1e-6 * u
        here, ahead = self.slope(u), self.slope(u + step)
        return math.log(ahead / here) / step if step > 0 and 0 < here <= ahead < math.inf else 0.0


class UserOuter(Outer):
    """A user's function of a cvxpy expression. cvxpy supplies its values, slopes and conjugate."""

    may_be_flat = True

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    @property
    def label(self) -> str:
        return label_of(self.function, "own F")

    @cached_property
    def _traced(self) -> Traced:
        return Traced(self.function, (), "F", "u")

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update({key: value for key, value in state.items() if key != "_traced"})

    def check(self, role: str) -> None:
        _check_own(self, self._traced.expression, role, "u")
        if _reduces_a_scalar(self._traced.expression.args[0]):
            warnings.warn(
                "F looks meant for the vector of slacks, but General gives it one number, their "
                "total. For a function of the whole vector, such as its largest entry, use "
                "Convex(P) or TopK(k).",
                stacklevel=2,
            )

    def value(self, u: float) -> float:
        return self._traced.value(u)

    def slope(self, u: float) -> float:
        return float(self._traced.gradient(u)[0])

    def expression(self, u: Any) -> Any:
        return self.function(u)

    @cached_property
    def is_linear(self) -> bool:
        return bool(self._traced.expression.is_affine())

    @cached_property
    def max_slope(self) -> float:
        return self.slope(1e100)


class UserLoss(Outer):
    """A user's function of each entry of a cvxpy vector."""

    may_be_flat = True

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    @property
    def label(self) -> str:
        return label_of(self.function, "own")

    @cached_property
    def _traced(self) -> Any:
        from svmqp._penalties.elementwise import Elementwise

        return Elementwise(self.function)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_traced"}

    def check(self, role: str) -> None:
        _check_own(self, self._traced.expression, role, "xi")

    def value(self, u: Any) -> Any:
        return unwrapped(self._traced.values(u))

    def slope(self, u: Any) -> Any:
        return unwrapped(self._traced.slopes(u))

    def expression(self, u: Any) -> Any:
        return self.function(u)

    @cached_property
    def hidden_rounding(self) -> float:
        error = self._traced.rounding_at_zero()
        return error if error > NEAR_ZERO**0.5 else 0.0  # Less than that is relative to the slack.


class Shifted(Outer):
    """u ↦ F(u + shift). It takes up Σ s φ(0), so that everything else may take φ(0) to be zero."""

    def __init__(self, F: Outer, shift: float) -> None:
        self.F, self.shift, self.may_be_flat = F, shift, F.may_be_flat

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


def _check_own(function: Outer, expression: Any, role: str, of: str) -> None:
    if not expression.is_convex():
        raise InputError(
            f"{role} is not convex by cvxpy's rules (DCP). Build it from convex atoms, "
            f"such as {of}**2 (not {of} * {of}), cp.exp({of}) or cp.maximum({of}, 2 * {of} - 5)."
        )
    if not math.isfinite(function.value(0.0)):
        raise InputError(
            f"{role} must be increasing from a finite value, but {role}(0) is not finite."
        )
    # A convex function that does not fall at first never falls.
    if function.slope(NEAR_ZERO) < 0 or function.slope(1 / NEAR_ZERO) <= 0:
        raise InputError(f"{role} is not increasing on {of} ≥ 0. More slack must never cost less.")


def label_of(function: Callable[..., Any], otherwise: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else otherwise


def _reduces_a_scalar(expression: Any) -> bool:
    args = expression.args
    if type(expression).__name__ in _VECTOR_ATOMS and args[0].is_scalar() and args[0].variables():
        return True
    return any(map(_reduces_a_scalar, args))
