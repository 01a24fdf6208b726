"""C·P(ξ), for a user's convex P of the whole slack vector.

In cvxpy, P*(λ) is the support function of P's epigraph at (λ, −1). The bound trusts no such solve.
A line below P, P(ξ) ≥ gᵀξ − c, gives P*(λ) ≤ c for every λ ≤ g, so λ is clipped to such a line.
"""

from __future__ import annotations

import inspect
import math
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp._exceptions import InputError
from svmqp._penalties.base import Conjugate, Penalty, PenaltySettings
from svmqp._penalties.cutting_planes import TangentSearch
from svmqp._penalties.functions import OWN, PROBES
from svmqp._penalties.notation import Notation
from svmqp._penalties.own import label_of, own_atoms
from svmqp._penalties.terms import Term, scaled_conjugate
from svmqp._pickles import public
from svmqp._rounding import UNIT

if TYPE_CHECKING:
    from svmqp._penalties.gradient import VectorFunction
    from svmqp._penalties.running_error import Rounded

# A λ that was clipped to a line, and then divided by C, passes it by far less than this factor.
_SAME_LINE = 1.000001
# Two sums and the product with C, and one to spare.
_LAST_ROUNDING = 4 * UNIT


@public
class Convex(PenaltySettings):
    """The penalty C·P(ξ), for any convex function P of the slack vector.

    Parameters
    ----------
    P : callable
        ``P(xi)`` receives a cvxpy expression with one slack for each row, and returns a scalar
        expression that never falls as a slack grows. To honour sample or class weights, write
        ``P(xi, weights)``.
    """

    def __init__(self, P: Callable[..., Any]) -> None:
        self.P = P

    def checked(self) -> Penalty:
        if not callable(self.P):
            raise InputError(f"P must be a function of a cvxpy vector, not {self.P!r}.")
        return ConvexPenalty(f"Convex({label_of(self.P, 'own P')})", self.P)


@dataclass(frozen=True, eq=False)
class ConvexPenalty(Penalty):
    """In regression P sees one slack for each row: the sum of its two, of which one is zero."""

    P: Callable[..., Any] = sum
    weights: np.ndarray = field(default_factory=lambda: np.ones(0), repr=False)
    copies: int = 1

    shaped_by = ("convex",)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ConvexPenalty) and (self.name, self.P) == (other.name, other.P)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """What was cached is made again."""
        vars(self).update({each.name: state[each.name] for each in fields(self)})

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def notation(self) -> Notation:
        return Notation("C P(ξ)", ("C P*(λ/C)",), where=(("P", label_of(self.P, "own P")),))

    def on_rows(self, s: np.ndarray, copies: int) -> Penalty:
        if (s != 1).any() and not _takes_weights(self.P):
            raise InputError(
                "Convex(P) cannot honour sample weights, class weights or a quantile, since P "
                "takes only the slacks. Write it as P(xi, weights), such as lambda xi, s: s @ xi."
            )
        by_side = s.reshape(copies, -1)
        if (
            by_side != by_side[0]
        ).any():  # Under a quantile each of the two slacks counts as a row.
            copies = 1
        penalty = replace(self, weights=s[: len(s) // copies], copies=copies)
        penalty._check()
        return penalty

    def _of(self, xi: Any) -> Any:
        return self.P(xi, self.weights.copy()) if _takes_weights(self.P) else self.P(xi)

    @cached_property
    def _traced(self) -> VectorFunction:
        from svmqp._penalties.gradient import VectorFunction

        return VectorFunction(self._of, len(self.weights))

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
        self._gradient(np.zeros(size))  # A convex P that does not fall here is never below P(0).
        for scale in (1e-6, 1e-2, 1.0, 1e2):
            for filled in (0.1, 0.9, 1.0):
                self._gradient(scale * random.random(size) * (random.random(size) <= filled))

    def _gradient(self, xi: np.ndarray) -> Rounded:
        gradient = self._traced.gradient(xi)
        most = gradient.value + gradient.error
        if most.min() < -1e-12 * np.abs(gradient.value).max():
            raise InputError(
                f"P falls as the slack of row {most.argmin()} grows. More slack must never "
                "cost less: build P from atoms that are increasing on xi ≥ 0."
            )
        return gradient

    def _by_row(self, xi: np.ndarray) -> np.ndarray:
        return xi.reshape(self.copies, -1).sum(axis=0)

    def value(self, xi: np.ndarray, s: np.ndarray, C: float) -> float:
        # A row's two slacks are added, which rounds.
        slacks = self._by_row(xi) * (1 + 4 * UNIT * (self.copies - 1))
        value, error = self._traced.rounded_value(slacks)
        return C * (value + error + _LAST_ROUNDING * (abs(value) + error))

    @cached_property
    def _at_zero(self) -> Rounded:
        return self._traced.rounded_value(np.zeros(len(self.weights)))

    def baseline(self, C: float) -> float:
        return C * self._at_zero.value

    def baseline_error(self, C: float) -> float:
        value, error = self._at_zero
        return C * (error + _LAST_ROUNDING * (abs(value) + error))

    @property
    def assumptions(self) -> tuple[str, ...]:
        return own_atoms("P"), "your P never falls as a slack grows, which is tested at some points"

    def cones_needed(self, form: str) -> str | None:
        """cvxpy takes a support function to need cones, whatever its set is."""
        if form == "primal" and self._traced.expression.is_qpwa():
            return None
        return f"and this {form} needs cones"

    def size_advice(self) -> str:
        return (
            "If P is a sum over the rows, write its term as General(loss=...), which takes as many "
            "rows as L1 does; so does TopK(k)."
        )

    def primal_term(self, xi: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        size = len(self.weights)
        return Term(C * self._of(xi if self.copies == 1 else xi[:size] + xi[size:]))

    def dual_term(self, lam: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        import cvxpy as cp

        g = cp.Variable(len(self.weights), name="g")
        below = lam <= C * cp.hstack([g] * self.copies)
        return Term(C * scaled_conjugate(self._of, g, 1.0), [below])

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
        # The bound needs the very line that λ was clipped to, so the last one is kept.
        last_near, line = vars(self).get("_last", (None, None))
        if not (np.array_equal(last_near, near) and (wanted <= line.g * _SAME_LINE).all()):
            line = TangentSearch(self._traced, self._gradient, wanted, near).best()
            vars(self)["_last"] = near, line
        return C * np.tile(line.g, self.copies), C * line.c

    def stored(self, rows: int) -> dict[str, Any]:
        weights, slacks = np.ones(rows), np.arange(1, rows + 1) / rows
        penalty = self.on_rows(weights, 1)
        values = [penalty.value(size * slacks, weights, 1.0) for size in PROBES]
        return {"F": {"name": OWN, "rows": rows, "values": values}}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], functions: Iterator[Any]) -> Convex:
        return Convex(next(functions))

    @classmethod
    def from_spelling(cls, spelled: Mapping[str, Any]) -> Convex:
        given = spelled["convex"]
        try:
            return Convex(given if callable(given) else pkgutil.resolve_name(given))
        except (Exception, SystemExit) as error:
            raise InputError(
                f"Cannot load the penalty {given!r} ({type(error).__name__}: {error}). Write "
                "module:function, such as 'cvxpy:norm2', naming a function of the slack vector."
            ) from error


def _takes_weights(P: Callable[..., Any]) -> bool:
    try:
        parameters = list(inspect.signature(P).parameters.values())
    except (TypeError, ValueError):
        return False
    needed = [p for p in parameters if p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD]
    return len(needed) == 2
