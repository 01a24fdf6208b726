"""The three losses on the signed margin that have names. With g = λ/(δ s):

loss            φ(ξ)                φ*(g)                               g lies in
least squares   ξ²                  g²/4                                ℝ
pinball         max(ξ, −τξ)         0                                   [−τ, 1]
logistic        log(1 + e^(ξ−1))    g + g log g + (1 − g) log(1 − g)    [0, 1]
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from svmqp._exceptions import InputError, option
from svmqp._penalties.base import Penalty, PenaltySettings
from svmqp._penalties.curve_loss import CurveLoss, ends_of
from svmqp._penalties.loss import Loss
from svmqp._penalties.notation import Notation
from svmqp._penalties.slack_sum import SlackSum
from svmqp._penalties.terms import Term
from svmqp._pickles import public
from svmqp._rounding import EPS, FUNCTION_ROUNDING, TINY, UNIT
from svmqp._validation import number

# The logistic loss has its slopes of 0 and 1 only at infinity. Solvers stop at these.
_LOGISTIC_SLOPES = 1e-50, 1 - EPS / 2


class ClosedFormLoss(CurveLoss):
    """Only the penalty's name and numbers are stored, and never the table."""

    #: As ``verify`` knows it.
    name: ClassVar[str]

    is_signed = True
    corner = lower_corner = 0.0

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # type: ignore[attr-defined]

    def stored(self) -> dict[str, Any]:
        return self.__getstate__()

    def values_above(self, xi: np.ndarray) -> np.ndarray:
        return self.values(xi) * (1 + FUNCTION_ROUNDING) + TINY

    def scaled_slopes(self, xi: np.ndarray) -> np.ndarray:
        return self.slopes(xi)

    def smooth_slopes(self, v: np.ndarray) -> np.ndarray:
        return self.slopes(v)

    def cones_needed(self, form: str) -> str | None:
        return None


@dataclass(frozen=True)
class SquaredLoss(ClosedFormLoss):
    label = name = "least_squares"
    min_slope, max_slope = -math.inf, math.inf
    is_smooth = True
    for_steps = 2.0, None

    def notation(self, delta: str) -> Notation:
        return Notation("Σ sᵢ ξᵢ²", (f"Σ λᵢ²/(4{delta} sᵢ)",)).on_signed_margin()

    def values(self, xi: np.ndarray) -> np.ndarray:
        return xi * xi

    def slopes(self, xi: np.ndarray) -> np.ndarray:
        return 2 * xi

    def curvatures(self, v: np.ndarray) -> np.ndarray:
        return np.full(v.shape, 2.0)

    def slack(self, lam: np.ndarray, cost: np.ndarray) -> np.ndarray:
        return lam / (2 * cost)

    def slack_jump(self, lam: np.ndarray, cost: np.ndarray) -> None:
        return None

    def conjugates(self, g: np.ndarray) -> np.ndarray:
        return g * g * ((1 + 2 * UNIT) / 4) + TINY * (g != 0)

    def primal_total(self, xi: Any, s: np.ndarray, power_cones: bool) -> Any:
        import cvxpy as cp

        return cp.sum_squares(cp.multiply(s**0.5, xi))

    def dual_term(self, lam: Any, s: np.ndarray, delta: Any, power_cones: bool) -> Term:
        import cvxpy as cp

        return Term(delta * self.primal_total(cp.multiply(lam / delta, 0.5 / s), s, power_cones))


@dataclass(frozen=True)
class PinballLoss(ClosedFormLoss):
    tau: float

    name = "pinball"
    max_slope = corner = 1.0
    has_flat_conjugate = True
    for_steps = 1.0, None

    @property
    def label(self) -> str:
        return f"Pinball({self.tau:g})"

    @property
    def min_slope(self) -> float:
        return -self.tau

    lower_corner = min_slope  # type: ignore[assignment]

    def notation(self, delta: str) -> Notation:
        box = f"−τ {delta} sᵢ ≤ λᵢ ≤ {delta} sᵢ"
        notation = Notation("Σ sᵢ max(ξᵢ, −τ ξᵢ)", where=(("τ", f"{self.tau:g}"),))
        return notation.on_signed_margin(box)

    def values(self, xi: np.ndarray) -> np.ndarray:
        return np.maximum(xi, -self.tau * xi)

    def slopes(self, xi: np.ndarray) -> np.ndarray:
        return np.where(xi >= 0, 1.0, -self.tau)

    def slack(self, lam: np.ndarray, cost: np.ndarray) -> np.ndarray:
        return np.zeros(lam.shape)

    def conjugates(self, g: np.ndarray) -> np.ndarray:
        return np.zeros(g.shape)

    def primal_total(self, xi: Any, s: np.ndarray, power_cones: bool) -> Any:
        import cvxpy as cp

        return s @ cp.maximum(xi, -self.tau * xi)

    def dual_term(self, lam: Any, s: np.ndarray, delta: Any, power_cones: bool) -> Term:
        return Term(0.0, [lam >= -self.tau * delta * s, lam <= delta * s])


@dataclass(frozen=True)
class LogisticLoss(ClosedFormLoss):
    label = name = "logistic"
    min_slope, max_slope = 0.0, 1.0
    is_smooth = True

    def notation(self, delta: str) -> Notation:
        dual = f"{delta} Σ sᵢ (gᵢ + gᵢ log gᵢ + (1 − gᵢ) log(1 − gᵢ))"
        notation = Notation("Σ sᵢ log(1 + exp(ξᵢ − 1))", (dual,))
        return notation.on_signed_margin(f"λᵢ = {delta} sᵢ gᵢ", "0 ≤ gᵢ ≤ 1")

    def values(self, xi: np.ndarray) -> np.ndarray:
        return _softplus(xi - 1)

    def values_above(self, xi: np.ndarray) -> np.ndarray:
        return _softplus(_ends_less_one(xi)[1]) * (1 + FUNCTION_ROUNDING) + TINY

    def worst_slacks(self, shortfall: np.ndarray, error: np.ndarray) -> np.ndarray:
        return ends_of(shortfall, error)[1]  # It never falls.

    def slopes(self, xi: np.ndarray) -> np.ndarray:
        return _sigmoid(xi - 1)

    def slope_range(self, xi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high = _ends_less_one(xi)
        return _sigmoid(low), _sigmoid(high)

    def curvatures(self, v: np.ndarray) -> np.ndarray:
        small = np.exp(-np.abs(v - 1))
        return np.where(small > _LOGISTIC_SLOPES[0], small / (1 + small) ** 2, 0.0)

    def slack(self, lam: np.ndarray, cost: np.ndarray) -> np.ndarray:
        g = np.clip(lam / cost, *_LOGISTIC_SLOPES)
        return 1 + np.log(g / (1 - g))

    def slack_jump(self, lam: np.ndarray, cost: np.ndarray) -> None:
        return None

    def conjugates(self, g: np.ndarray) -> np.ndarray:
        rest = (1 - g) * np.log1p(-np.minimum(g, _LOGISTIC_SLOPES[1]))
        entropy = -(g * np.log(np.maximum(g, TINY)) + rest)
        return g - entropy + FUNCTION_ROUNDING * (g + entropy) + TINY * (g != 0)

    def primal_total(self, xi: Any, s: np.ndarray, power_cones: bool) -> Any:
        import cvxpy as cp

        return s @ cp.logistic(xi - 1)

    def dual_term(self, lam: Any, s: np.ndarray, delta: Any, power_cones: bool) -> Term:
        import cvxpy as cp

        g = cp.multiply(lam / delta, 1 / s)
        return Term(delta * (s @ (g - cp.entr(g) - cp.entr(1 - g))))

    def cones_needed(self, form: str) -> str | None:
        return "and the logistic loss needs exponential cones"


def _softplus(t: np.ndarray) -> np.ndarray:
    return np.maximum(t, 0) + np.log1p(np.exp(-np.abs(t)))


def _sigmoid(t: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-t))


def _ends_less_one(xi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two figures with ξ − 1 between them. exp would magnify the subtraction's rounding."""
    t = xi - 1
    rounding = 3 * UNIT * np.abs(t)
    return t - rounding, t + rounding


_SQUARED, _LOGISTIC = SquaredLoss(), LogisticLoss()


@dataclass(frozen=True)
class LeastSquares(SlackSum):
    """C Σ s ξ²: ridge regression on the labels (Suykens and Vandewalle 1999)."""

    loss: Loss = _SQUARED

    shaped_by = ()

    def stored(self, rows: int) -> dict[str, Any]:
        return {}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], functions: Iterator[Any]) -> Any:
        return stored["name"]


@dataclass(frozen=True)
class Logistic(LeastSquares):
    """C Σ s log(1 + e^(−y f(x))): logistic regression."""

    loss: Loss = _LOGISTIC


@public
class Pinball(PenaltySettings):
    """The penalty C Σ s max(ξ, −τξ), where ξ = 1 − y f(x) has either sign. It is for classifiers.

    Rows beyond the margin pay too, which steadies the boundary against noise near it (Huang, Shi
    and Suykens 2014).

    Parameters
    ----------
    tau : float, default 0.5
        From 0, which is the hinge, to 1, which is ``|ξ|``.
    """

    def __init__(self, tau: float = 0.5) -> None:
        self.tau = tau

    def checked(self) -> Penalty:
        tau = number("Pinball's tau", self.tau)
        if not 0 <= tau <= 1:
            raise InputError(
                f"Pinball's tau must be from 0 to 1, not {tau:g}. Below 0 the loss is negative "
                "beyond the margin. For other slopes, use General(loss=..., signed=True)."
            )
        loss = PinballLoss(tau)
        return PinballSum(loss.label, loss=loss)


class PinballSum(SlackSum):
    shaped_by: ClassVar[tuple[str, ...]] = ("tau",)

    def stored(self, rows: int) -> dict[str, Any]:
        return {"parameters": self.loss.stored()}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], functions: Iterator[Any]) -> Any:
        pinball = Pinball(stored["parameters"]["tau"])
        pinball.checked()
        return pinball

    @classmethod
    def from_spelling(cls, spelled: Mapping[str, Any]) -> Any:
        if not spelled:
            raise InputError(f"pinball needs its slope beyond the margin. Add {option('tau')} TAU.")
        return Pinball(spelled["tau"])
