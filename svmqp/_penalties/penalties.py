"""Penalties on the slacks. Each soft one is C·F(Σ s ξ^σ) for some F and σ."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from svmqp._exceptions import InputError
from svmqp._penalties.outer import Outer, Power, UserOuter
from svmqp._pickles import public
from svmqp._validation import choice, number


@public
class General(BaseEstimator):
    """The penalty C·F(Σ s ξ^σ).

    Parameters
    ----------
    F : Power, Exp, Huber or callable, default F(u) = u
        Convex and increasing on u ≥ 0. A callable receives and returns a cvxpy expression.
    sigma : float, default 1
        The power of each slack, at least 1.
    """

    def __init__(self, F: Outer | Callable[[Any], Any] | None = None, sigma: float = 1.0) -> None:
        self.F = F
        self.sigma = sigma


@dataclass(frozen=True)
class Penalty:
    """A checked penalty. The hard margin has no slacks, and ignores F and σ."""

    name: str
    F: Outer
    sigma: float
    hard: bool = False

    @property
    def q(self) -> float:
        """The exponent conjugate to σ > 1."""
        return self.sigma / (self.sigma - 1)

    @property
    def boxed(self) -> bool:
        """Whether the dual bounds λ by δ·s."""
        return self.sigma == 1 and not self.hard

    def total_slack(self, margins: np.ndarray, weights: np.ndarray) -> float:
        """u = Σ s ξ^σ, with ξ = max(0, 1 − margin)."""
        xi = np.maximum(1 - margins, 0)
        with np.errstate(over="ignore"):
            return float(weights @ (xi if self.sigma == 1 else xi**self.sigma))

    def plain(self) -> Penalty:
        """Σ s ξ^σ with F(u) = u: at C = δ it has the same solution as this penalty."""
        return Penalty(self.name, Power(1), self.sigma, self.hard)


NAMED = {
    "hard": Penalty("hard", Power(1), 1.0, hard=True),
    "l1": Penalty("l1", Power(1), 1.0),
    "squared_sum": Penalty("squared_sum", Power(2), 1.0),
    "squared_hinge": Penalty("squared_hinge", Power(1), 2.0),
}

PenaltyLike = str | General | Penalty


def resolve_penalty(penalty: PenaltyLike) -> Penalty:
    if isinstance(penalty, Penalty):
        return penalty
    if isinstance(penalty, General):
        return _general(penalty)
    if isinstance(penalty, str) and penalty == "l2":
        raise InputError(
            "penalty='l2' could mean two things: 'squared_hinge' is C·Σξ², and 'squared_sum' is "
            "½C·(Σξ)². Choose one. The term ½‖w‖² is always there."
        )
    if isinstance(penalty, str) and penalty == "hinge":
        return NAMED["l1"]
    try:
        return NAMED[choice("penalty", penalty, NAMED)]
    except InputError as error:
        raise InputError(f"{error} For any other, use General(F, sigma).") from None


def _general(penalty: General) -> Penalty:
    sigma = number("sigma", penalty.sigma)
    if sigma < 1:
        raise InputError(f"sigma must be at least 1, not {sigma:g}: below 1, ξ^σ is not convex.")
    F: Outer
    if penalty.F is None:
        F = Power(1)
    elif isinstance(penalty.F, Outer):
        F = copy.copy(penalty.F)  # A later set_params must not change a solved problem.
    elif isinstance(penalty.F, type) and issubclass(penalty.F, Outer):
        name = penalty.F.__name__
        raise InputError(f"F is the class {name} itself. Give it a value, as in {name}(2).")
    elif callable(penalty.F):  # cvxpy's atoms, such as cp.exp, are classes.
        F = UserOuter(penalty.F)
    else:
        raise InputError(
            "F must be Power(p), Exp(scale), Huber(threshold) or a function of a cvxpy "
            f"expression, not {penalty.F!r}."
        )
    F.check()
    return Penalty(f"{F.label}, sigma={sigma:g}", F, sigma)
