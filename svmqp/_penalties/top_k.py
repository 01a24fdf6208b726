"""C times the sum of the k largest slacks, where a row of weight s counts as s rows.

    P(ξ) = C · min over t ≥ 0 of  k t + Σ s max(ξ − t, 0)
    P*(λ) = 0   under λ ≤ C s and Σλ ≤ C k

Both are linear programs, so both forms are QPs (Ogryczak and Tamir 2003).
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._exceptions import InputError, option
from svmqp._penalties.base import Conjugate, Penalty, PenaltySettings
from svmqp._penalties.notation import Notation
from svmqp._penalties.terms import Term
from svmqp._pickles import public
from svmqp._rounding import UNIT
from svmqp._validation import number


@public
class TopK(PenaltySettings):
    """The penalty C times the sum of the k largest slacks.

    Parameters
    ----------
    k : float, default 1
        How many slacks count. A row of weight s stands for s rows, so k need not be whole.
    """

    def __init__(self, k: float = 1) -> None:
        self.k = k

    def checked(self) -> Penalty:
        k = number("TopK's k", self.k, above=0)
        return LargestSlacks(f"TopK({k:g})", k)


@dataclass(frozen=True)
class LargestSlacks(Penalty):
    k: float = 1.0

    shaped_by = ("top_k",)

    @property
    def slack_budget(self) -> float:
        return self.k

    @property
    def notation(self) -> Notation:
        limits = ("0 ≤ λᵢ ≤ C sᵢ", f"Σ λᵢ ≤ {self.k:g} C")
        meaning = f"the sum of the {self.k:g} largest" if self.k != 1 else "the largest"
        return Notation("C P(ξ)", on_multipliers=limits, where=(("P", meaning),))

    def value(self, xi: np.ndarray, s: np.ndarray, C: float) -> float:
        order = np.argsort(-xi)
        last = int(np.searchsorted(np.cumsum(s[order]), self.k))
        t = xi[order[last]] if last < len(xi) else 0.0  # Any t ≥ 0 would give an upper bound.
        return C * float(self.k * t + s @ np.maximum(xi - t, 0)) * (1 + (last + 8) * UNIT)

    def primal_term(self, xi: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        import cvxpy as cp

        t, excess = cp.Variable(name="t", nonneg=True), cp.Variable(len(s), nonneg=True)
        return Term(C * (self.k * t + s @ excess), [xi <= t + excess])

    def dual_term(self, lam: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        import cvxpy as cp

        return Term(0.0, [lam <= C * s, cp.sum(lam) <= C * self.k])

    def repaired(
        self, lam: np.ndarray, s: np.ndarray, C: float, xi: np.ndarray, delta: float | None
    ) -> np.ndarray:
        lam = np.minimum(lam, C * s)
        total = float(lam.sum()) * (1 + np.count_nonzero(lam) * UNIT)
        return lam * (C * self.k / total) if total > C * self.k else lam

    def conjugate(self, lam: np.ndarray, s: np.ndarray, C: float, xi: np.ndarray) -> Conjugate:
        return Conjugate(0.0)

    def stored(self, rows: int) -> dict[str, Any]:
        return {"k": self.k}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], functions: Iterator[Any]) -> TopK:
        return TopK(stored["k"])

    @classmethod
    def from_spelling(cls, spelled: Mapping[str, Any]) -> TopK:
        if not spelled:
            raise InputError(f"top_k counts the K largest slacks. Add {option('top_k')} K.")
        return TopK(spelled["top_k"])
