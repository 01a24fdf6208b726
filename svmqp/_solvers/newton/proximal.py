"""The multipliers that the augmented Lagrangian assigns to given shortfalls of the margin.

For a shortfall v, a centre λ⁰ and a stiffness τ, put z = λ⁰ + τ v. Then λ(v) is the proximal map of
the penalty's conjugate at z:

    λ = cost·φ′(ξ)   at the ξ where   λ + τ ξ = z,

with cost = δ s. For a loss on the slack, z is first raised to zero. For the hinge λ is then
clip(z, 0, cost), and the hard margin's cost is infinite.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from svmqp._penalties.loss import Loss

# A secant needs multipliers that differ by this share, and counts from this share of the steepest.
_APART, _FLAT = 1e-5, 1e-12


@dataclass(frozen=True, eq=False)
class Proximal:
    centre: np.ndarray
    tau: np.ndarray
    cost: np.ndarray
    loss: Loss

    def on(self, rows: np.ndarray) -> Proximal:
        return Proximal(self.centre[rows], self.tau[rows], self.cost[rows], self.loss)

    @property
    def floor(self) -> np.ndarray | float:
        return self.cost * self.loss.min_slope if self.loss.is_signed else 0.0

    @property
    def ceiling(self) -> np.ndarray:
        return self.cost * self.loss.max_slope

    def multipliers(self, v: np.ndarray) -> np.ndarray:
        return self.loss.proximal(
            self.loss.clipped(self.centre + self.tau * v), self.tau, self.cost
        )

    def slopes(self, v: np.ndarray, lam: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """dλ/dv, or the secant to the λ that the last step ``predicted``, if that is steeper.

        The derivative alone forgets a row as soon as it reaches a bound, and the next step is then
        cut short by that same row. The secant, a primal-dual linearisation, takes about a quarter
        as many steps.
        """
        slopes = self.loss.proximal_slopes(self.centre + self.tau * v, lam, self.tau, self.cost)
        sizes = np.maximum(np.abs(predicted), np.abs(lam))
        apart = np.flatnonzero(np.abs(predicted - lam) > _APART * sizes)
        some, predicted = self.on(apart), predicted[apart]
        there = (predicted - some.centre) / some.tau + self.loss.slack(predicted, some.cost)
        secant = np.minimum(np.abs((predicted - lam[apart]) / (there - v[apart])), some.tau)
        slopes[apart] = np.maximum(slopes[apart], secant * (secant > _FLAT * slopes.max()))
        return slopes

    def size(self, change: np.ndarray) -> float:
        """The proximal term of a change in λ, times two."""
        return float(change @ (change / self.tau))

    def distance(self, v: np.ndarray) -> np.ndarray:
        """How far v must move before λ leaves a bound or a level. It is negative if λ is free."""
        return self.loss.clearance(self.centre + self.tau * v, self.tau, self.cost) / self.tau

    def complementarity(self, v: np.ndarray, lam: np.ndarray) -> float:
        """The part of the gap that is left when w = Σ λ y x, for a finite cost."""
        loss, paid_for = self.loss, self.loss.slack(lam, self.cost)
        rise = loss.values(loss.clipped(v)) - loss.values(paid_for)
        return float(np.sum(self.cost * rise - lam * (v - paid_for)))
