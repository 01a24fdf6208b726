"""The penalty C·F(Σ s ξ^σ), and its dual term, with q = σ/(σ − 1):

    C·F*(δ/C)                                       under λ ≤ δ s,   if σ = 1
    C·F*(δ/C) + (σ − 1) δ Σ s (λ / (σ δ s))^q                        if σ > 1

δ ≥ 0 is a variable of the dual. Any δ gives a valid bound. With a linear F, the numerical methods
also take a stack of problems, one on each line.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmqp._penalties.base import Conjugate, Penalty, Term
from svmqp._penalties.tangent import Tangent, find_tangent
from svmqp._rounding import LIBRARY_ROUNDINGS, TINY, UNIT, nonzero_terms, unwrapped

# No float64 has a logarithm beyond this in size.
_LARGEST_LOG = 745


class SlackSum(Penalty):
    has_delta = True

    def plain(self) -> Penalty:
        return SlackSum(self.name, sigma=self.sigma)

    def value(self, xi: np.ndarray, s: np.ndarray, C: float) -> float:
        F, terms = self.F, unwrapped((xi > 0).sum(axis=-1))
        u = self.total_slack(xi, s) * (1 + (terms + 2 * LIBRARY_ROUNDINGS) * UNIT)
        if self.sigma > 1:  # A power may underflow.
            u += TINY * unwrapped(np.vecdot(s + 1, xi > 0))
        cost = C * (F.value(0.0) + F.max_slope * u if F.is_linear else F.value(u))
        return cost + 3 * LIBRARY_ROUNDINGS * UNIT * abs(cost)

    def primal_term(self, xi: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        import cvxpy as cp

        if self.sigma == 2:  # Written as a sum of squares, it stays in the QP's objective.
            total = cp.sum_squares(cp.multiply(s**0.5, xi))
        else:
            total = s @ _power(xi, self.sigma, power_cones)
        if self.F.is_linear:
            return Term(C * (self.F.value(0) + self.F.max_slope * total))
        # F is increasing, so u falls to the total even where cvxpy cannot see that it is.
        u = cp.Variable(name="u", nonneg=True)
        return Term(C * self.F.expression(u), [total <= u])

    def dual_term(self, lam: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        import cvxpy as cp

        F, sigma, q = self.F, self.sigma, self.q
        if F.is_linear:
            delta, term, domain = cp.Constant(C * F.max_slope), -C * F.value(0), list[Any]()
        else:
            delta = cp.Variable(name="delta", nonneg=True)
            conjugate, domain = F.conjugate(delta / C)
            term = C * conjugate
        if sigma == 1:
            return Term(term, [*domain, lam <= delta * s], delta)
        if F.is_linear:
            # The scale stays inside the power, where it cannot overflow.
            fixed = float(delta.value)
            ratio = cp.multiply(lam, s ** (1 / q - 1) / (sigma * fixed))
            powers = cp.sum(_power(ratio, q, power_cones))
            return Term(term + (sigma - 1) * fixed * powers, domain, delta)
        # t ≥ δ Σ s (λ / (σ δ s))^q, in a form that is jointly convex in (λ, δ, t).
        t = cp.Variable(name="t", nonneg=True)
        norm = cp.pnorm(cp.multiply(lam, s ** (-1 / sigma)), q, approx=not power_cones or q == 2)
        mean = cp.geo_mean(cp.hstack([t, delta]), [1 / q, 1 / sigma], approx=not power_cones)
        return Term(term + (sigma - 1) * t, [*domain, norm / sigma <= mean], delta)

    def repaired(
        self, lam: np.ndarray, s: np.ndarray, C: float, xi: np.ndarray, delta: float | None
    ) -> np.ndarray:
        if self.sigma > 1:
            return lam
        ceiling = C * self.F.max_slope
        if delta is not None and not self.F.is_linear:
            ceiling = min(ceiling, max(delta, 0))
        return np.minimum(lam, ceiling * s)

    def conjugate(self, lam: np.ndarray, s: np.ndarray, C: float, xi: np.ndarray) -> Conjugate:
        sigma, q = self.sigma, self.q
        ratio = lam / (sigma * s)
        tangent = self._best_tangent(ratio, s, C, xi)
        delta, term = C * tangent.slope, C * tangent.conjugate
        if sigma == 1 or delta == 0:
            inside = ratio.max(axis=-1) <= delta * (1 + 8 * UNIT)
            return Conjugate(unwrapped(np.where(inside, term, math.inf)), delta)
        used, count = nonzero_terms(lam)
        powers = np.maximum((ratio[used] / delta * (1 + 12 * UNIT)) ** q, TINY)
        # A rounded exponent moves a power by that share of its logarithm.
        roundings = count + 3 * LIBRARY_ROUNDINGS + (0 if q == 2 else _LARGEST_LOG)
        total = unwrapped(np.vecdot(s[used], powers)) * (1 + roundings * UNIT)
        return Conjugate(term + (sigma - 1) * delta * total, delta)

    def _best_tangent(self, ratio: np.ndarray, s: np.ndarray, C: float, xi: np.ndarray) -> Tangent:
        """The tangent to F whose slope is the best δ/C, given λ/(σ s)."""
        if self.F.is_linear:
            return Tangent(self.F.max_slope, -self.F.value(0.0))
        largest, guess, q = float(ratio.max()), self.total_slack(xi, s), self.q
        if self.sigma == 1 or largest == 0:
            return find_tangent(self.F, lambda u: largest / C, guess)
        length = largest * float(s @ (ratio / largest) ** q) ** (1 / q)
        # At the best δ the dual's own total slack, u = (length / δ)^q, meets δ = C·F′(u).
        return find_tangent(self.F, lambda u: length / C / u ** (1 / q), guess)


def _power(x: Any, exponent: float, power_cones: bool) -> Any:
    import cvxpy as cp

    if exponent == 1:
        return x
    return cp.square(x) if exponent == 2 else cp.power(x, exponent, approx=not power_cones)
