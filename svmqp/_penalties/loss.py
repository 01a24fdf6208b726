"""The loss φ on each row, as the proof and the native solvers see it. Its least value is zero.

At an effective C of δ, a row of weight s has the cost δ s, and its multiplier and slack meet

    λ = cost·φ′(ξ).

That is a rising curve of λ against ξ. It is upright at each kink of φ, and level where φ is linear.
A solver needs nothing of φ but this curve. A *signed* loss takes ξ = m − y f(x) of either sign, and
its curve may go below λ = 0. A loss on the slack is the special case φ(max(ξ, 0)), whose curve
stays level at λ = 0 to the left of ξ = 0.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from svmqp._penalties.base import Conjugate, largest_slacks
from svmqp._penalties.notation import Notation
from svmqp._penalties.outer import Outer, Tangent
from svmqp._penalties.terms import Term
from svmqp._rounding import unwrapped


class Loss(ABC):
    """The numerical methods also take a stack of problems, one on each line."""

    #: The exponent if φ is ξ^σ, and otherwise NaN.
    sigma: float
    is_signed = False
    #: The least value of the user's function. F takes it up, and φ here leaves it out.
    offset: float = 0.0
    #: How far the true figure can be from that.
    offset_error: float = 0.0

    @property
    def is_power(self) -> bool:
        """Whether φ is ξ^σ, for which the interior point and the polish have closed forms."""
        return self.sigma >= 1

    @property
    def is_hinge(self) -> bool:
        return self.sigma == 1

    @property
    def has_flat_conjugate(self) -> bool:
        """Whether φ is two lines that meet at zero, so that the dual only has bounds on λ."""
        return self.is_hinge

    def clipped(self, values: np.ndarray) -> np.ndarray:
        """Shortfalls as slacks."""
        return values if self.is_signed else np.maximum(values, 0)

    @property
    @abstractmethod
    def label(self) -> str:
        """As an argument of ``General``, such as "sigma=1.5"."""

    @abstractmethod
    def notation(self, delta: str) -> Notation:
        """Σ s φ(ξ), and the dual's δ Σ s φ*(λ / (δ s)), with this symbol for δ."""

    @abstractmethod
    def stored(self) -> dict[str, Any]:
        """Its keys in a model file."""

    @abstractmethod
    def values(self, xi: np.ndarray) -> np.ndarray:
        """φ(ξ)."""

    @abstractmethod
    def slopes(self, xi: Any) -> np.ndarray:
        """φ′(ξ), from the right at ξ = 0."""

    @abstractmethod
    def scaled_slopes(self, xi: np.ndarray) -> np.ndarray:
        """About φ′(ξ), times one factor that keeps it finite; zero at no slack. Not for proofs."""

    @property
    def min_slope(self) -> float:
        """λ is at least this times its cost. It is never above zero."""
        return 0.0

    @property
    @abstractmethod
    def max_slope(self) -> float:
        """λ is at most this times its cost."""

    @property
    def free_slack(self) -> float:
        """The most slack that costs nothing."""
        return 0.0

    @property
    @abstractmethod
    def corner(self) -> float:
        """φ′ just past ``free_slack``. A row has no cost until λ reaches this times δ s."""

    @property
    def lower_corner(self) -> float:
        """Nor has it any until λ falls to this times δ s."""
        return 0.0

    @abstractmethod
    def usual_value(self, unit: float) -> float:
        """A positive φ for slacks of about this size, to start from. A steep φ is understated."""

    def order(self, unit: float) -> float:
        """The σ that φ resembles for slacks up to this size. Near one, it has a sharp corner."""
        if self.is_power:
            return self.sigma
        near, far = self.slopes(np.array([unit / 100, unit]))
        return 1 + math.log(far / near, 100) if 0 < near <= far < math.inf else 1.0

    def total(self, xi: np.ndarray, s: np.ndarray) -> float:
        """u = Σ s φ(ξ)."""
        with np.errstate(over="ignore"):
            return unwrapped(np.vecdot(s, self.values(xi)))

    # In cvxpy.

    @abstractmethod
    def primal_total(self, xi: Any, s: np.ndarray, power_cones: bool) -> Any:
        """Σ s φ(ξ)."""

    @abstractmethod
    def dual_term(self, lam: Any, s: np.ndarray, delta: Any, power_cones: bool) -> Term:
        """δ Σ s φ*(λ / (δ s)), where δ is a variable or a constant."""

    @abstractmethod
    def cones_needed(self, form: str) -> str | None:
        """Why a solver of QPs cannot take this form."""

    # In the proof.

    def slope_range(self, xi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As ``Outer.slope_range``."""
        slopes = self.slopes(xi)
        return slopes, slopes

    def worst_slacks(self, shortfall: np.ndarray, error: np.ndarray) -> np.ndarray:
        """As ``Penalty.worst_slacks``."""
        return largest_slacks(shortfall, error)

    @abstractmethod
    def total_above(self, xi: np.ndarray, s: np.ndarray) -> float:
        """At least Σ s φ(ξ), rounding included."""

    @abstractmethod
    def conjugate_above(self, lam: np.ndarray, s: np.ndarray, delta: float) -> Conjugate:
        """At least δ Σ s φ*(λ / (δ s)), at λ or at λ less a few roundings."""

    @abstractmethod
    def complementarity(self, xi: np.ndarray, lam: np.ndarray, cost: np.ndarray) -> np.ndarray:
        """For each row, a residual in the objective's units that is zero on the curve."""

    @abstractmethod
    def best_tangent(self, F: Outer, lam: np.ndarray, s: np.ndarray, C: float, u: float) -> Tangent:
        """The tangent to F whose slope is the best δ/C for this λ. ``u`` is a hint."""

    # In the native solvers.

    @property
    @abstractmethod
    def is_smooth(self) -> bool:
        """Whether the curve is nowhere upright, or nearly so. Each ξ then has one λ."""

    @abstractmethod
    def smooth_slopes(self, v: np.ndarray) -> np.ndarray:
        """The curve of a smooth loss, at shortfalls of either sign."""

    @abstractmethod
    def curvatures(self, v: np.ndarray) -> np.ndarray:
        """The derivative of ``smooth_slopes``."""

    @abstractmethod
    def slack(self, lam: np.ndarray, cost: np.ndarray) -> Any:
        """The least ξ that λ pays for."""

    def slack_jump(self, lam: np.ndarray, cost: np.ndarray) -> np.ndarray | None:
        """The length of the level piece that λ is on. None if no such piece lies below the top."""
        return None

    @abstractmethod
    def proximal(self, z: np.ndarray, tau: np.ndarray, cost: np.ndarray) -> np.ndarray:
        """The λ on the curve with λ + τ ξ = z, for a ``clipped`` z. It may overwrite z."""

    @abstractmethod
    def proximal_slopes(
        self, z: np.ndarray, lam: np.ndarray, tau: np.ndarray, cost: np.ndarray
    ) -> np.ndarray:
        """τ·dλ/dz, where λ is the proximal map of z."""

    @abstractmethod
    def clearance(self, z: np.ndarray, tau: np.ndarray, cost: np.ndarray) -> np.ndarray:
        """How far z must move before its λ changes. It is negative if λ changes at once."""

    @property
    @abstractmethod
    def for_steps(self) -> tuple[float, np.ndarray | None]:
        """The curve for the compiled steps: σ and None, or NaN and a line for each knot.

        A line holds φ′ and ξ; dξ/dφ′ on the piece that ends there; the length of the level piece
        that starts there; and φ′ on the nearest level that starts after it, and before it.
        """
