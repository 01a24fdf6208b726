"""The multipliers that the augmented Lagrangian assigns to given shortfalls of the margin.

For a shortfall v, a centre λ⁰ and a stiffness τ, put z = λ⁰ + τ v. Then λ(v) is the proximal map of
the penalty's conjugate at z:

    σ = 1:  λ = clip(z, 0, cost),        σ > 1:  λ = cost·ξ^(σ−1)  where  λ + τ ξ = max(z, 0),

with cost = σ δ s. The hard margin is σ = 1 at an infinite cost.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_MOST_ROOT_STEPS = 30
# A secant needs multipliers that differ by this share, and counts from this share of the steepest.
_APART, _FLAT = 1e-5, 1e-12


@dataclass(frozen=True, eq=False)
class Proximal:
    centre: np.ndarray
    tau: np.ndarray
    cost: np.ndarray
    sigma: float

    def on(self, rows: np.ndarray) -> Proximal:
        return Proximal(self.centre[rows], self.tau[rows], self.cost[rows], self.sigma)

    @property
    def ceiling(self) -> np.ndarray | float:
        return self.cost if self.sigma == 1 else np.inf

    def multipliers(self, v: np.ndarray) -> np.ndarray:
        z = np.maximum(self.centre + self.tau * v, 0)
        if self.sigma == 1:
            return np.minimum(z, self.cost, out=z)
        if self.sigma == 2:
            return z * (self.cost / (self.cost + self.tau))
        if self.sigma == 1.5:
            return 2 * z / (1 + np.sqrt(1 + 4 * self.tau / self.cost * z / self.cost))
        used = np.flatnonzero(z)
        z[used] = _root(z[used], self.tau[used], self.cost[used], self.sigma - 1)
        return z

    def slopes(self, v: np.ndarray, lam: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """dλ/dv, or the secant to the λ that the last step ``predicted``, if that is steeper.

        The derivative alone forgets a row as soon as it reaches a bound, and the next step is then
        cut short by that same row. The secant, a primal-dual linearisation, takes about a quarter
        as many steps.
        """
        if self.sigma == 1:
            slopes = self.tau * ((lam > 0) & (lam < self.cost))
        else:
            tangent = 1 / (1 / self.tau + self._slack(lam) / lam / (self.sigma - 1))
            slopes = np.where(lam > 1e-100 * self.cost, tangent, 0.0)
        apart = np.flatnonzero(np.abs(predicted - lam) > _APART * np.maximum(predicted, lam))
        some, predicted = self.on(apart), predicted[apart]
        there = (predicted - some.centre) / some.tau + some._slack(predicted)
        secant = np.minimum(np.abs((predicted - lam[apart]) / (there - v[apart])), some.tau)
        slopes[apart] = np.maximum(slopes[apart], secant * (secant > _FLAT * slopes.max()))
        return slopes

    def _slack(self, lam: np.ndarray) -> np.ndarray | float:
        """The ξ that λ pays for."""
        return 0.0 if self.sigma == 1 else (lam / self.cost) ** (1 / (self.sigma - 1))

    def size(self, change: np.ndarray) -> float:
        """The proximal term of a change in λ, times two."""
        return float(change @ (change / self.tau))

    def distance(self, v: np.ndarray) -> np.ndarray:
        """How far v must move before λ leaves its bound. It is negative if λ is not on one."""
        z = self.centre + self.tau * v
        return np.maximum(-z, z - self.ceiling) / self.tau

    def complementarity(self, v: np.ndarray, lam: np.ndarray) -> float:
        """The part of the gap that is left when w = Σ λ y x, for a finite cost."""
        xi, sigma = np.maximum(v, 0), self.sigma
        if sigma == 1:
            return float((self.cost - lam) @ xi + lam @ (xi - v))
        own = self._slack(lam)
        return float(self.cost @ xi**sigma / sigma + lam @ (own * (1 - 1 / sigma) - v))


def _root(z: np.ndarray, tau: np.ndarray, cost: np.ndarray, power: float) -> np.ndarray:
    """Newton's method on log ξ. Each term alone bounds ξ, and the steps descend from there."""
    linear, curved = np.log(tau / z), np.log(cost / z)
    log_xi = np.minimum(-linear, -curved / power)
    for _ in range(_MOST_ROOT_STEPS):
        rest, share = np.exp(linear + log_xi), np.exp(curved + power * log_xi)
        total = rest + share
        excess = np.log(total)
        log_xi -= excess * total / (rest + power * share)
        if not (excess > 1e-9 * min(power, 1 / power)).any():
            break
    return z * np.exp(curved + power * log_xi)
