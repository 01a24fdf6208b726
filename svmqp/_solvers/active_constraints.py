"""The polish's guess at which constraints on w hold with equality, and their multipliers μ."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from svmqp._certificate.certificate import Proof
from svmqp._certificate.point import Point

# A shortfall within this share of the row's terms is rounding, and does not make the row active.
_ROUNDING = 1e-13


class ActiveConstraints:
    """For a problem without constraints, every vector here is empty and nothing ever changes."""

    def __init__(self, proof: Proof, stiffness: float) -> None:
        """``stiffness`` is the usual size of λ, for a unit of margin."""
        self.constraints, linear = proof.problem.constraints, proof.problem.linear
        self.mu, self.active, self._compliance = np.zeros(0), np.zeros(0, dtype=bool), np.zeros(0)
        if not (self.constraints and linear):
            return
        assert proof.bound.mu is not None
        mean_squares = linear.column_squares(np.full(linear.n, 1 / linear.n))
        self._compliance = self.constraints.compliance(1 + stiffness * mean_squares)
        surplus = self.constraints.G @ proof.model.coefficients - self.constraints.h
        # A row is active if, without its multiplier, w would move by more than the row's surplus.
        self.active = proof.bound.mu * self._compliance > np.maximum(surplus, 0)
        self.restore(proof.bound.mu)

    def compliance(self) -> np.ndarray:
        """How far a multiplier of one moves each active row."""
        return self._compliance[self.active]

    def shortfalls(self, w: np.ndarray) -> np.ndarray:
        """h − G w on the active rows."""
        if not self.constraints:
            return np.zeros(0)
        return (self.constraints.h - self.constraints.G @ w)[self.active]

    def take(self, multipliers: np.ndarray) -> None:
        """Set the active rows' μ."""
        self.mu = np.zeros(len(self.active))
        self.mu[self.active] = multipliers

    def restore(self, mu: np.ndarray) -> None:
        self.mu = np.where(self.active, mu, 0.0)

    def release(self) -> bool:
        """Let go of the rows whose μ has turned negative, and say whether there were any."""
        negative = self.mu < 0
        self.active &= ~negative
        return bool(negative.any())

    def admit(self, w: np.ndarray) -> bool:
        """Hold the rows that w breaks, and say whether there were any."""
        if not self.constraints:
            return False
        G, h = self.constraints.G, self.constraints.h
        broken = ~self.active & (h - G @ w > _ROUNDING * (abs(G) @ np.abs(w) + np.abs(h)))
        self.active |= broken
        return bool(broken.any())

    def added_to(self, point: Point) -> Point:
        if not self.constraints:
            return point
        return replace(point, w=self.constraints.on_bounds(point.w, self.active), mu=self.mu)
