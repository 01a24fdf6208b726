"""What every penalty P(ξ) answers for: its value, its two cvxpy terms, its side of the proof, and
how it is stored and spelled.

The dual subtracts P*(λ), the supremum over ξ ≥ 0 of λᵀξ − P(ξ). P never falls as a slack grows, so
P* never falls as a multiplier grows: a bound on P*(λ) holds for every smaller λ too.

Under a *signed* penalty ξ and λ take either sign, and the supremum is over all ξ. P* is then a sum
of convex terms, none of which is above zero at λ = 0. So scaling a multiplier towards zero by some
share raises its term by at most that share of the term's size.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from svmqp._penalties.notation import Notation
from svmqp._penalties.outer import Outer
from svmqp._penalties.terms import Term
from svmqp._rounding import FUNCTION_ROUNDING, UNIT, unwrapped
from svmqp._validation import number

if TYPE_CHECKING:
    from svmqp._penalties.loss import Loss


@dataclass(frozen=True)
class Conjugate:
    """``value`` is at least P*(λ), rounding included. ``delta`` is the δ that gave it."""

    value: float
    delta: float | None = None
    #: For a signed penalty, the sum of the sizes of its terms.
    size: float = 0.0


def largest_slacks(shortfall: np.ndarray, error: np.ndarray) -> np.ndarray:
    # A slack is rounded as a difference, as its error is added, and by the factor. One is to spare.
    return np.maximum(shortfall + error, 0) * (1 + 4 * UNIT)


class PenaltySettings(BaseEstimator, ABC):
    """A penalty as a user writes it. It only stores, so that a grid search can set its parts."""

    @abstractmethod
    def checked(self) -> Penalty:
        """The frozen penalty that these settings stand for, with every number a float64."""


@dataclass(frozen=True)
class Penalty(ABC):
    """A checked penalty. A subclass's own fields are its parameters, and ``name`` is its label.

    Only the first four methods must be written. The defaults of the others suit a penalty that is
    zero at ξ = 0, and whose parameters are numbers.
    """

    name: str = ""

    #: There are no slacks.
    hard: ClassVar[bool] = False
    #: It is C·F(Σ s φ(ξ)), and so has the solution of δ·Σ s φ(ξ) at some δ.
    has_delta: ClassVar[bool] = False
    #: The ν forms are defined for it.
    takes_nu: ClassVar[bool] = False
    #: The flags, and the keys of a suite's table, that shape it. With none, its name is enough.
    shaped_by: ClassVar[tuple[str, ...]] = ()

    if TYPE_CHECKING:

        @property
        def F(self) -> Outer:
            """Only a penalty with a δ has an F."""

        @property
        def loss(self) -> Loss:
            """Only a penalty that ``has_loss`` has a φ."""

    @abstractmethod
    def value(self, xi: np.ndarray, s: np.ndarray, C: float) -> float:
        """At least P(ξ), rounding included."""

    @abstractmethod
    def primal_term(self, xi: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        """P(ξ) in cvxpy."""

    @abstractmethod
    def dual_term(self, lam: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        """P*(λ) in cvxpy."""

    @abstractmethod
    def conjugate(self, lam: np.ndarray, s: np.ndarray, C: float, xi: np.ndarray) -> Conjugate:
        """A bound on P* at a repaired λ, or at λ less a few roundings. ``xi`` is a hint."""

    def repaired(
        self, lam: np.ndarray, s: np.ndarray, C: float, xi: np.ndarray, delta: float | None
    ) -> np.ndarray:
        """λ, moved towards zero until P* is finite. The slacks and δ of the solver are hints."""
        return lam

    def baseline(self, C: float) -> float:
        """The least that P can be, which is P(0) unless it is signed."""
        return 0.0

    def baseline_error(self, C: float) -> float:
        """How far the true P(0) can be from ``baseline``."""
        return FUNCTION_ROUNDING * abs(self.baseline(C))

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What its side of the proof takes on trust."""
        return ()

    @property
    def may_be_flat(self) -> bool:
        """Whether P(ξ) = P(0) can be true of some slack, and not the work of an underflow."""
        return False

    @property
    def is_signed(self) -> bool:
        """Whether ξ is the shortfall m − y f(x) of either sign, and not its positive part."""
        return self.has_delta and self.loss.is_signed

    def clipped(self, values: np.ndarray) -> np.ndarray:
        """Shortfalls as slacks, or multipliers with the sign that they must have."""
        return values if self.is_signed else np.maximum(values, 0)

    def worst_slacks(self, shortfall: np.ndarray, error: np.ndarray) -> np.ndarray:
        """Slacks that cost no less than those of any shortfalls within ``error`` of these."""
        return largest_slacks(shortfall, error)

    @property
    def caution(self) -> str:
        """A warning for a classifier's user, who may have meant another penalty. Or nothing."""
        return ""

    @property
    def free_slack(self) -> float:
        """A slack that every row may have at no cost. In effect it lowers the wanted margin."""
        return self.loss.free_slack if self.has_loss else 0.0

    def on_rows(self, s: np.ndarray, copies: int) -> Penalty:
        """The penalty for slacks of these weights, of which each row has ``copies``."""
        return self

    # What the solvers ask.

    @property
    def has_loss(self) -> bool:
        """Whether each row's slack has a ``loss`` of its own, as the native solvers need."""
        return self.has_delta or self.hard

    @property
    def boxed(self) -> bool:
        """Whether the loss is the hinge, so that the dual's only term in λ is the bound λ ≤ δ s."""
        return self.has_delta and self.loss.is_hinge

    @property
    def moves_delta(self) -> bool:
        """Whether δ depends on the solution, because F is not linear."""
        return self.has_delta and not self.F.is_linear

    @property
    def slack_budget(self) -> float:
        """If it is finite, the penalty's dual is L1's under Σλ ≤ C times this."""
        return math.inf

    def price(self, C: float) -> float:
        """δ, where it does not move. For a penalty with no δ, the usual size of λ/s."""
        return C

    def plain(self) -> Penalty:
        """Σ s φ(ξ) with F(u) = u: at C = δ it has the same solution as this penalty."""
        return self

    def total_slack(self, xi: np.ndarray, s: np.ndarray) -> float:
        """u, which is Σ s φ(ξ) where there is a loss, and otherwise Σ s ξ."""
        return unwrapped(np.vecdot(s, xi))

    def cones_needed(self, form: str) -> str | None:
        """Why a solver of QPs cannot take this form, even through a search on δ."""
        import cvxpy as cp

        write = self.primal_term if form == "primal" else self.dual_term
        term = write(cp.Variable(2, nonneg=True), np.ones(2), 1.0, False)
        is_qp = cp.Problem(cp.Minimize(term.expression), term.constraints).is_qp()
        return None if is_qp else f"and this {form} needs cones"

    @property
    def exponents(self) -> tuple[float, ...]:
        """The powers that its cvxpy terms write exactly when they are allowed power cones."""
        return ()

    def size_advice(self) -> str:
        """A sentence on a like penalty that takes more rows, or nothing."""
        return ""

    # How it is written down.

    @property
    def parameters(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name != "name"}

    def checked(self) -> Penalty:
        """With its numbers as float64, and a name. Extend it to refuse bad parameters."""
        kind = type(self).__name__
        keys = [each.name for each in fields(self) if each.type in (float, "float")]
        numbers = {key: number(f"{kind}'s {key}", getattr(self, key)) for key in keys}
        if self.name and not numbers:
            return self
        label = ", ".join(f"{each:g}" for each in numbers.values())
        return replace(self, name=self.name or f"{kind}({label})", **numbers)

    @property
    def notation(self) -> Notation:
        """Its terms and constraints, as the two programs print them."""
        return Notation("P(ξ)", ("P*(λ)",), where=(("P", self.name),))

    def stored(self, rows: int) -> dict[str, Any]:
        """Its keys in a model file. ``rows`` is a number of slacks that it is known to take."""
        return {"parameters": self.parameters} if self.parameters else {}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], functions: Iterator[Any]) -> Any:
        """The setting that ``stored`` came from. ``functions`` yields the user's own, in order."""
        return cls(**stored["parameters"])

    @classmethod
    def from_spelling(cls, spelled: Mapping[str, Any]) -> Any:
        """The setting for some of the keys in ``shaped_by``."""
        return cls(**spelled)
