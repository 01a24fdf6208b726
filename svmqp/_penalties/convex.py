"""C·P(ξ), for a user's convex P of the whole slack vector.

In cvxpy, P*(λ) is the support function of P's epigraph at (λ, −1). The bound trusts no such solve.
A line below P, P(ξ) ≥ gᵀξ − c, gives P*(λ) ≤ c for every λ ≤ g, so λ is clipped to such a line.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmqp._exceptions import InputError
from svmqp._penalties.base import Conjugate, Penalty, Term
from svmqp._penalties.cutting_planes import line_above
from svmqp._penalties.outer import label_of, subscript
from svmqp._penalties.traced import Traced
from svmqp._rounding import UNIT


@dataclass(frozen=True, eq=False)
class ConvexPenalty(Penalty):
    """In regression P sees one slack for each row: the sum of its two, of which one is zero."""

    P: Callable[..., Any] = sum
    weights: np.ndarray = field(default_factory=lambda: np.ones(0), repr=False)
    copies: int = 1

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ConvexPenalty) and (self.name, self.P) == (other.name, other.P)

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def formula(self) -> str:
        return rf"C\,P{subscript(label_of(self.P, 'own'))}(\xi)"

    def on_rows(self, s: np.ndarray, copies: int) -> Penalty:
        if (s != 1).any() and not _takes_weights(self.P):
            raise InputError(
                "Convex(P) cannot honour sample or class weights, since P takes only the slacks. "
                "Write it as P(xi, weights), such as lambda xi, s: s @ xi, or drop the weights."
            )
        penalty = replace(self, weights=s, copies=copies)
        penalty._check()
        return penalty

    def _of(self, xi: Any) -> Any:
        return self.P(xi, self.weights.copy()) if _takes_weights(self.P) else self.P(xi)

    @cached_property
    def _traced(self) -> Traced:
        return Traced(self._of, self.weights.shape, "P", "xi")

    def _check(self) -> None:
        traced, size = self._traced, len(self.weights)
        if not traced.expression.is_convex():
            raise InputError(
                "P is not convex by cvxpy's rules (DCP). Build it from convex atoms, such as "
                "cp.sum(xi), cp.sum_squares(xi), cp.norm(xi, 2) or cp.max(xi)."
            )
        if not math.isfinite(traced.value(np.zeros(size))):
            raise InputError("P must rise from a finite value, but P(0) is not finite.")
        random = np.random.default_rng(0)
        for scale in (1e-6, 1e-2, 1.0, 1e2):
            for filled in (0.1, 0.9, 1.0):
                self._gradient(scale * random.random(size) * (random.random(size) <= filled))

    def _gradient(self, xi: np.ndarray) -> np.ndarray:
        gradient = self._traced.gradient(xi)
        if gradient.min() < -1e-12 * np.abs(gradient).max():
            raise InputError(
                f"P falls as the slack of row {gradient.argmin()} grows. More slack must never "
                "cost less: build P from atoms that are increasing on xi ≥ 0."
            )
        return np.maximum(gradient, 0)

    def _by_row(self, xi: np.ndarray) -> np.ndarray:
        return xi.reshape(self.copies, -1).sum(axis=0)

    def value(self, xi: np.ndarray, s: np.ndarray, C: float) -> float:
        cost = C * self._traced.value(self._by_row(xi))
        return cost + (np.count_nonzero(xi) + 16) * UNIT * abs(cost)

    def baseline(self, C: float) -> float:
        return C * self._traced.value(np.zeros(len(self.weights)))

    def is_quadratic(self, form: str) -> bool:
        """cvxpy takes a support function to need cones, whatever its set is."""
        return form == "primal" and bool(self._traced.expression.is_qpwa())

    def primal_term(self, xi: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        size = len(self.weights)
        return Term(C * self._of(xi if self.copies == 1 else xi[:size] + xi[size:]))

    def dual_term(self, lam: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        import cvxpy as cp

        size = len(self.weights)
        point, xi = cp.Variable(size + 1), cp.Variable(size, nonneg=True)
        support = cp.suppfunc(point, [point[:size] == xi, self._of(xi) <= point[size]])
        g = cp.Variable(size, name="g")
        return Term(C * support(cp.hstack([g, -1.0])), [lam <= C * cp.hstack([g] * self.copies)])

    def repaired(
        self, lam: np.ndarray, s: np.ndarray, C: float, xi: np.ndarray, delta: float | None
    ) -> np.ndarray:
        return np.minimum(lam, self.tangent(lam, s, C, xi)[0])

    def conjugate(self, lam: np.ndarray, s: np.ndarray, C: float, xi: np.ndarray) -> Conjugate:
        g, c = self.tangent(lam, s, C, xi)
        return Conjugate(c if (lam <= g).all() else math.inf)

    def tangent(
        self, lam: np.ndarray, s: np.ndarray, C: float, xi: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """g and c with C·P ≥ gᵀξ − c everywhere, which touch near ``xi``, with g ≥ λ if it can."""
        wanted, near = lam.reshape(self.copies, -1).max(axis=0) / C, self._by_row(xi)
        last = vars(self).get("_last")  # The bound needs the very tangent that λ was clipped to.
        if not (last and np.array_equal(last[0], near) and (wanted <= last[1] * 1.000001).all()):
            last = vars(self)["_last"] = (
                near,
                *line_above(self._traced.value, self._gradient, wanted, near),
            )
        return C * np.tile(last[1], self.copies), C * last[2]


def _takes_weights(P: Callable[..., Any]) -> bool:
    try:
        parameters = list(inspect.signature(P).parameters.values())
    except (TypeError, ValueError):
        return False
    needed = [p for p in parameters if p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD]
    return len(needed) == 2
