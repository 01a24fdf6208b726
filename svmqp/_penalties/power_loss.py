"""The loss ξ^σ, in closed form. With q = σ/(σ − 1), its term in the dual is

nothing, under λ ≤ δ s              if σ = 1
(σ − 1) δ Σ s (λ / (σ δ s))^q       if σ > 1
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._penalties.base import Conjugate
from svmqp._penalties.loss import Loss
from svmqp._penalties.notation import Notation
from svmqp._penalties.outer import Outer, Tangent
from svmqp._penalties.tangent import find_tangent
from svmqp._penalties.terms import Term
from svmqp._rounding import LIBRARY_ROUNDINGS, TINY, UNIT, nonzero_terms, unwrapped

# No float64 has a logarithm beyond this in size.
_LARGEST_LOG = 745
#: How far λ may pass its bound. Clipping forms the bound in up to 3 roundings, and testing it takes
#: up to 4 more. The lower bound pays for scaling λ down by this share.
BOX_ROUNDING = 8 * UNIT
# The base λ/(σ δ s) takes 4 roundings, with δ's own. The rest covers the 2 in the exponent q, for
# bases so near 1 that the allowance by the logarithm would be too small once it is raised to q.
_BASE_ROUNDING = 12 * UNIT
_MOST_ROOT_STEPS = 30
# A lower power leaves zero so steeply that it is as good as a corner.
_LEAST_SMOOTH_POWER = 1.5


@dataclass(frozen=True)
class PowerLoss(Loss):
    sigma: float = 1.0

    @property
    def q(self) -> float:
        """The exponent conjugate to σ."""
        return self.sigma / (self.sigma - 1) if self.sigma > 1 else math.inf

    @property
    def label(self) -> str:
        return f"sigma={self.sigma:g}"

    def notation(self, delta: str) -> Notation:
        sigma = self.sigma
        if self.is_hinge:
            return Notation("Σ sᵢ ξᵢ", on_multipliers=(f"0 ≤ λᵢ ≤ {delta} sᵢ",))
        if sigma == 2:
            return Notation("Σ sᵢ ξᵢ²", (f"Σ λᵢ²/(4{delta} sᵢ)",))
        dual = f"{sigma - 1:g} {delta} Σ sᵢ (λᵢ/({sigma:g} {delta} sᵢ))^{self.q:g}"
        return Notation(f"Σ sᵢ ξᵢ^{sigma:g}", (dual,))

    def stored(self) -> dict[str, Any]:
        return {"sigma": self.sigma}

    def values(self, xi: np.ndarray) -> np.ndarray:
        return xi if self.is_hinge else xi**self.sigma

    def slopes(self, xi: np.ndarray) -> np.ndarray:
        return self.sigma * xi ** (self.sigma - 1)

    def scaled_slopes(self, xi: np.ndarray) -> np.ndarray:
        return np.sign(xi) if self.is_hinge else (xi / xi.max()) ** (self.sigma - 1)

    @property
    def max_slope(self) -> float:
        return 1.0 if self.is_hinge else math.inf

    @property
    def corner(self) -> float:
        return 1.0 if self.is_hinge else 0.0

    def usual_value(self, unit: float) -> float:
        return np.float64(unit) ** min(self.sigma, 3)

    def primal_total(self, xi: Any, s: np.ndarray, power_cones: bool) -> Any:
        import cvxpy as cp

        if self.sigma == 2:  # Written as a sum of squares, it stays in the QP's objective.
            return cp.sum_squares(cp.multiply(s**0.5, xi))
        return s @ _power(xi, self.sigma, power_cones)

    def dual_term(self, lam: Any, s: np.ndarray, delta: Any, power_cones: bool) -> Term:
        import cvxpy as cp

        sigma, q = self.sigma, self.q
        if self.is_hinge:
            return Term(0.0, [lam <= delta * s])
        if delta.is_constant():
            # The scale stays inside the power, where it cannot overflow.
            fixed = float(delta.value)
            ratio = cp.multiply(lam, s ** (1 / q - 1) / (sigma * fixed))
            return Term((sigma - 1) * fixed * cp.sum(_power(ratio, q, power_cones)))
        # t ≥ δ Σ s (λ / (σ δ s))^q, in a form that is jointly convex in (λ, δ, t).
        t = cp.Variable(name="t", nonneg=True)
        norm = cp.pnorm(cp.multiply(lam, s ** (-1 / sigma)), q, approx=not power_cones or q == 2)
        mean = cp.geo_mean(cp.hstack([t, delta]), [1 / q, 1 / sigma], approx=not power_cones)
        return Term((sigma - 1) * t, [norm / sigma <= mean])

    def cones_needed(self, form: str) -> str | None:
        return None if self.sigma in (1, 2) else "so sigma must be 1 or 2"

    def total_above(self, xi: np.ndarray, s: np.ndarray) -> float:
        # One rounding for each term of the sum, and a library call's for the power. A second such
        # allowance covers the rounding of F's argument, as in u/scale.
        roundings = unwrapped((xi > 0).sum(axis=-1)) + 2 * LIBRARY_ROUNDINGS
        u = self.total(xi, s) * (1 + roundings * UNIT)
        if not self.is_hinge:  # A power may underflow, and so may its product with s.
            u += TINY * unwrapped(np.vecdot(s + 1, xi > 0))
        return u

    def conjugate_above(self, lam: np.ndarray, s: np.ndarray, delta: float) -> Conjugate:
        sigma, q = self.sigma, self.q
        ratio = lam / (sigma * s)
        if self.is_hinge or delta == 0:
            inside = ratio.max(axis=-1) <= delta * (1 + BOX_ROUNDING)
            return Conjugate(unwrapped(np.where(inside, 0.0, math.inf)))
        used, count = nonzero_terms(lam)
        powers = np.maximum((ratio[used] / delta * (1 + _BASE_ROUNDING)) ** q, TINY)
        # The sum's terms; the power, and twice as many again for the products that follow it.
        roundings = count + 3 * LIBRARY_ROUNDINGS
        if q != 2:  # A rounded exponent moves a power by that share of its logarithm.
            roundings += _LARGEST_LOG
        total = unwrapped(np.vecdot(s[used], powers)) * (1 + roundings * UNIT)
        return Conjugate((sigma - 1) * delta * total)

    def complementarity(self, xi: np.ndarray, lam: np.ndarray, cost: np.ndarray) -> np.ndarray:
        return np.abs(cost * self.slopes(xi) - lam) * xi

    def best_tangent(self, F: Outer, lam: np.ndarray, s: np.ndarray, C: float, u: float) -> Tangent:
        ratio, q = lam / (self.sigma * s), self.q
        largest = float(ratio.max())
        if self.is_hinge or largest == 0:
            return find_tangent(F, lambda total: largest / C, u)
        length = largest * float(s @ (ratio / largest) ** q) ** (1 / q)
        # At the best δ the dual's own total slack, (length / δ)^q, meets δ = C·F′ of it.
        return find_tangent(F, lambda total: length / C / total ** (1 / q), u)

    @property
    def is_smooth(self) -> bool:
        return self.sigma >= _LEAST_SMOOTH_POWER

    def smooth_slopes(self, v: np.ndarray) -> np.ndarray:
        xi = np.maximum(v, 0)
        return 2 * xi if self.sigma == 2 else self.slopes(xi)

    def curvatures(self, v: np.ndarray) -> np.ndarray:
        if self.sigma == 2:
            return 2.0 * (v > 0)
        powers = np.power(v, self.sigma - 2, out=np.zeros(v.shape), where=v > 0)
        return self.sigma * (self.sigma - 1) * powers

    def slack(self, lam: np.ndarray, cost: np.ndarray) -> Any:
        return 0.0 if self.is_hinge else (lam / (self.sigma * cost)) ** (1 / (self.sigma - 1))

    def proximal(self, z: np.ndarray, tau: np.ndarray, cost: np.ndarray) -> np.ndarray:
        if self.is_hinge:
            return np.minimum(z, cost, out=z)
        slope = self.sigma * cost  # λ = slope·ξ^(σ−1)
        if self.sigma == 2:
            return z * (slope / (slope + tau))
        if self.sigma == 1.5:
            return 2 * z / (1 + np.sqrt(1 + 4 * tau / slope * z / slope))
        used = np.flatnonzero(z)
        z[used] = _root(z[used], tau[used], slope[used], self.sigma - 1)
        return z

    def proximal_slopes(
        self, z: np.ndarray, lam: np.ndarray, tau: np.ndarray, cost: np.ndarray
    ) -> np.ndarray:
        if self.is_hinge:
            return tau * ((lam > 0) & (lam < cost))
        slopes = 1 / (1 / tau + self.slack(lam, cost) / lam / (self.sigma - 1))
        return np.where(lam > 1e-100 * cost, slopes, 0.0)  # Below that, ξ/λ is 0/0.

    def clearance(self, z: np.ndarray, tau: np.ndarray, cost: np.ndarray) -> np.ndarray:
        return np.maximum(-z, z - cost) if self.is_hinge else -z

    @property
    def for_steps(self) -> tuple[float, np.ndarray | None]:
        return self.sigma, None


HINGE = PowerLoss(1.0)


def _power(x: Any, exponent: float, power_cones: bool) -> Any:
    import cvxpy as cp

    if exponent == 1:
        return x
    return cp.square(x) if exponent == 2 else cp.power(x, exponent, approx=not power_cones)


def _root(z: np.ndarray, tau: np.ndarray, slope: np.ndarray, power: float) -> np.ndarray:
    """λ = slope·ξ^power with λ + τ ξ = z, by Newton's method on log ξ.

    Each term alone bounds ξ, and the steps descend from there.
    """
    linear, curved = np.log(tau / z), np.log(slope / z)
    log_xi = np.minimum(-linear, -curved / power)
    for _ in range(_MOST_ROOT_STEPS):
        rest, share = np.exp(linear + log_xi), np.exp(curved + power * log_xi)
        total = rest + share
        excess = np.log(total)
        log_xi -= excess * total / (rest + power * share)
        if not (excess > 1e-9 * min(power, 1 / power)).any():
            break
    return z * np.exp(curved + power * log_xi)
