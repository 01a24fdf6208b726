"""What every penalty P(ξ) answers for: its value, its two cvxpy terms, and its side of the proof.

The dual subtracts P*(λ), the supremum over ξ ≥ 0 of λᵀξ − P(ξ). P never falls as a slack grows, so
P* never falls as a multiplier grows: a bound on P*(λ) holds for every smaller λ too.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from svmqp._penalties.outer import Outer, Power
from svmqp._rounding import unwrapped


@dataclass(frozen=True, eq=False)
class Term:
    """A part of a cvxpy objective, with the constraints that it brings."""

    expression: Any
    constraints: list[Any] = field(default_factory=list)
    delta: Any = None


@dataclass(frozen=True)
class Conjugate:
    """``value`` is at least P*(λ), rounding included. ``delta`` is the δ that gave it."""

    value: float
    delta: float | None = None


@dataclass(frozen=True)
class Penalty(ABC):
    """A checked penalty. Where it is not C·F(Σ s ξ^σ), F(u) = u and σ = 1 give only its scale."""

    name: str
    F: Outer = field(default_factory=lambda: Power(1).frozen())
    sigma: float = 1.0

    #: There are no slacks.
    hard: ClassVar[bool] = False
    #: It is C·F(Σ s ξ^σ), and so has the solution of δ·Σ s ξ^σ at some δ.
    has_delta: ClassVar[bool] = False

    @abstractmethod
    def value(self, xi: np.ndarray, s: np.ndarray, C: float) -> float:
        """At least P(ξ), rounding included."""

    @abstractmethod
    def primal_term(self, xi: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        """P(ξ) in cvxpy."""

    @abstractmethod
    def dual_term(self, lam: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        """P*(λ) in cvxpy."""

    def repaired(
        self, lam: np.ndarray, s: np.ndarray, C: float, xi: np.ndarray, delta: float | None
    ) -> np.ndarray:
        """λ ≥ 0, lowered to where P* is finite. The slacks and δ of the solver are hints."""
        return lam

    @abstractmethod
    def conjugate(self, lam: np.ndarray, s: np.ndarray, C: float, xi: np.ndarray) -> Conjugate:
        """A bound on P* at a repaired λ, or at λ less a few roundings. ``xi`` is a hint."""

    def on_rows(self, s: np.ndarray, copies: int) -> Penalty:
        """The penalty for rows of these weights, each of which has ``copies`` slacks."""
        return self

    def plain(self) -> Penalty:
        """Σ s ξ^σ with F(u) = u: at C = δ it has the same solution as this penalty."""
        return self

    def baseline(self, C: float) -> float:
        """P(0)."""
        return C * self.F.value(0.0)

    def is_quadratic(self, form: str) -> bool:
        """Whether QP solvers can take this form, if need be through a search on δ."""
        return self.sigma in (1, 2)

    @property
    def formula(self) -> str:
        """P(ξ) in LaTeX, with the weights left out."""
        power = "" if self.sigma == 1 else f"^{{{self.sigma:g}}}"
        return self.F.formula(rf"\Sigma\,\xi{power}")

    @property
    def q(self) -> float:
        """The exponent conjugate to σ."""
        return self.sigma / (self.sigma - 1) if self.sigma > 1 else math.inf

    @property
    def boxed(self) -> bool:
        """Whether the dual bounds λ by δ·s."""
        return self.has_delta and self.sigma == 1

    def total_slack(self, xi: np.ndarray, s: np.ndarray) -> float:
        """u = Σ s ξ^σ."""
        with np.errstate(over="ignore"):
            return unwrapped(np.vecdot(s, xi if self.sigma == 1 else xi**self.sigma))
