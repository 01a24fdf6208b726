"""The outer function F of the penalty C·F(Σ s ξ^σ): convex and increasing on u ≥ 0."""

from __future__ import annotations

import copy
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

from sklearn.base import BaseEstimator

from svmqp._exceptions import InputError
from svmqp._penalties.traced import Traced
from svmqp._pickles import public
from svmqp._validation import number

_LARGEST_EXPONENT = 709.0
# On one number these do nothing, so whoever uses one in F expected a vector.
_VECTOR_ATOMS = {"max", "min", "Sum", "norm1", "norm_inf", "Pnorm", "PnormApprox", "log_sum_exp"}
_VECTOR_ATOMS |= {"sum_largest", "quad_over_lin"}


class Outer(BaseEstimator, ABC):
    """F as numbers, for the certificate and the native solvers, and as a cvxpy expression.

    The scikit-learn base class lets a grid search set ``penalty__F__p`` and the like.
    """

    #: Whether F(u) = F(0) can be true of a positive u, and not the work of an underflow.
    may_be_flat = False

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

    def frozen(self) -> Self:
        """A copy that no later ``set_params`` can change, for a problem to hold."""
        other = copy.copy(self)
        other._frozen = True
        return other

    def __setattr__(self, name: str, value: Any) -> None:
        if "_frozen" in vars(self):
            raise AttributeError("A problem's F cannot change. Use problem.replace(penalty=...).")
        super().__setattr__(name, value)

    @property
    def label(self) -> str:
        settings = ", ".join(f"{value:g}" for value in self.get_params().values())
        return f"{type(self).__name__}({settings})"

    def formula(self, u: str) -> str:
        """C·F(u) in LaTeX."""
        return rf"C\,F{subscript(self.label)}({u})"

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
    """F(u) = u^p / p, for ``General``.

    Parameters
    ----------
    p : float
        At least 1.
    """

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

    def formula(self, u: str) -> str:
        return rf"C\,{u}" if self.is_linear else rf"C\,({u})^{{{self.p:g}}}/{self.p:g}"

    @property
    def is_linear(self) -> bool:
        return self.p == 1

    @property
    def max_slope(self) -> float:
        return 1.0 if self.is_linear else math.inf


@public
class Exp(Outer):
    """F(u) = scale·(e^(u/scale) − 1), for ``General``.

    Parameters
    ----------
    scale : float
        Choose it near the total slack that you expect.
    """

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
    """F(u) = u²/2 up to ``threshold``, and linear beyond it, for ``General``.

    Parameters
    ----------
    threshold : float
        A total slack, above zero.
    """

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

    def check(self) -> None:
        if not self._traced.expression.is_convex():
            raise InputError(
                "F is not convex by cvxpy's rules (DCP). Build it from convex atoms, "
                "such as u**2 (not u * u), cp.exp(u) or cp.maximum(u, 2 * u - 5)."
            )
        if not math.isfinite(self.value(0.0)):
            raise InputError("F must be increasing from a finite value, but F(0) is not finite.")
        # A convex function that does not fall at first never falls.
        if self.slope(1e-100) < 0 or self.max_slope <= 0:
            raise InputError("F is not increasing on u ≥ 0. More slack must never cost less.")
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

    def conjugate(self, t: Any) -> tuple[Any, list[Any]]:
        """The support function of F's epigraph, at (t, −1)."""
        import cvxpy as cp

        point = cp.Variable(2)
        u = cp.Variable(nonneg=True)
        epigraph = [point[0] == u, self.function(u) <= point[1]]
        return cp.suppfunc(point, epigraph)(cp.hstack([t, -1.0])), []

    @cached_property
    def is_linear(self) -> bool:
        return bool(self._traced.expression.is_affine())

    @cached_property
    def max_slope(self) -> float:
        return self.slope(1e100)


def label_of(function: Callable[..., Any], otherwise: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else otherwise


def subscript(label: str) -> str:
    return r"_\mathrm{" + label.replace("_", " ").replace(" ", r"\ ") + "}"


def _reduces_a_scalar(expression: Any) -> bool:
    args = expression.args
    if type(expression).__name__ in _VECTOR_ATOMS and args[0].is_scalar() and args[0].variables():
        return True
    return any(map(_reduces_a_scalar, args))
