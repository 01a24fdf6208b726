"""A loss that solvers read from a table of its slopes. The bounds use φ itself."""

from __future__ import annotations

import math
from abc import abstractmethod
from functools import cached_property

import numpy as np
from scipy.optimize import brentq

from svmqp._penalties.base import Conjugate
from svmqp._penalties.loss import Loss
from svmqp._penalties.outer import Outer, Tangent
from svmqp._penalties.power_loss import BOX_ROUNDING
from svmqp._penalties.slope_table import KINK_WIDTH, ON_KNOT, Tangents, slope_table
from svmqp._penalties.tangent import find_tangent
from svmqp._rounding import LIBRARY_ROUNDINGS, TINY, UNIT, unwrapped

# A kink at which the slope jumps by less than this share of its usual size is none to a solver.
_KINK_RISE = 1e-8
# The search for δ stays within e to this power of one.
_LOG_DELTA_RANGE = 600.0


class CurveLoss(Loss):
    """A subclass gives φ, its slopes and its conjugate. All the rest follows from those."""

    sigma = math.nan

    @abstractmethod
    def values_above(self, xi: np.ndarray) -> np.ndarray:
        """At least φ(ξ)."""

    @abstractmethod
    def conjugates(self, g: np.ndarray) -> np.ndarray:
        """At least φ*(g), for slopes from ``min_slope`` to ``max_slope``."""

    def tangents(self, xi: np.ndarray) -> Tangents:
        slopes = self.slopes(xi)
        return Tangents(xi, slopes, self.conjugates(slopes))

    @cached_property
    def table(self) -> Tangents:
        return slope_table(self.slopes, self.slope_range, self.tangents, self.is_signed)

    def scaled_slopes(self, xi: np.ndarray) -> np.ndarray:
        return np.interp(xi, self.table.slacks, self.table.slopes) * (self.is_signed | (xi > 0))

    @property
    def min_slope(self) -> float:
        return float(self.table.slopes[0])

    @property
    def max_slope(self) -> float:
        return float(self.table.slopes[-1])

    @cached_property
    def _costless(self) -> np.ndarray:
        """Which knots have φ = 0."""
        slacks = self.table.slacks
        flat = slacks[self.table.slopes == 0]
        width = KINK_WIDTH * np.abs(slacks)
        return (slacks >= flat[0] - width) & (slacks <= flat[-1] + width)

    @cached_property
    def free_slack(self) -> float:
        return 0.0 if self.is_signed else float(self.table.slacks[self.table.slopes == 0].max())

    @property
    def corner(self) -> float:
        return float(self.table.slopes[self._costless].max())

    @property
    def lower_corner(self) -> float:
        return float(self.table.slopes[self._costless].min())

    def usual_value(self, unit: float) -> float:
        slack = max(unit, 2 * self.free_slack)
        return slack * abs(float(self.smooth_slopes(np.array(slack / 2)))) or slack

    # In the proof.

    def worst_slacks(self, shortfall: np.ndarray, error: np.ndarray) -> np.ndarray:
        """φ is convex, so it is largest at one end of each interval."""
        if not self.is_signed:
            return super().worst_slacks(shortfall, error)
        low, high = ends_of(shortfall, error)
        return np.where(self.values_above(low) > self.values_above(high), low, high)

    def total_above(self, xi: np.ndarray, s: np.ndarray) -> float:
        values = self.values_above(xi)
        # One rounding for each term of the sum, and a library call's for F's argument.
        roundings = unwrapped((values != 0).sum(axis=-1)) + LIBRARY_ROUNDINGS
        return unwrapped(np.vecdot(s, values)) * (1 + roundings * UNIT)

    def conjugate_above(self, lam: np.ndarray, s: np.ndarray, delta: float) -> Conjugate:
        if delta == 0:
            return Conjugate(unwrapped(np.where(lam.any(axis=-1), math.inf, 0.0)))
        g, least, most = lam / (delta * s), self.min_slope, self.max_slope
        inside = g.max(axis=-1) <= most * (1 + BOX_ROUNDING)
        inside &= g.min(axis=-1) >= least * (1 + BOX_ROUNDING)
        terms = self.conjugates(np.clip(g, least, most))
        total, size = delta * np.vecdot(s, terms), delta * np.vecdot(s, np.abs(terms))
        roundings = np.count_nonzero(lam, axis=-1) + 3  # The sum, δ, and their product.
        value = unwrapped(np.where(inside, total + size * roundings * UNIT, math.inf))
        return Conjugate(value, size=unwrapped(size) if self.is_signed else 0.0)

    def complementarity(self, xi: np.ndarray, lam: np.ndarray, cost: np.ndarray) -> np.ndarray:
        """At a kink φ′ has many values, so this is φ's height over the tangent that λ gives."""
        paid_for = self.slack(lam, cost)
        return np.abs(cost * (self.values(xi) - self.values(paid_for)) - lam * (xi - paid_for))

    def best_tangent(self, F: Outer, lam: np.ndarray, s: np.ndarray, C: float, u: float) -> Tangent:
        """At the best δ, C·F′ of the total slack that λ pays for is δ. That slack falls with δ."""
        used = np.flatnonzero(lam)
        shares, s = lam[used] / s[used], s[used]
        least = float(shares.max(initial=0.0)) / self.max_slope
        if self.min_slope:
            least = max(least, float(shares.min(initial=0.0)) / self.min_slope)
        if least == 0:
            return find_tangent(F, lambda total: 0.0, u)

        def excess(log_delta: float) -> float:
            total = self.total(self.slack(shares, np.exp(log_delta)), s)
            return log_delta - math.log(min(max(C * F.slope(total), TINY), 1 / TINY))

        delta, low = least, math.log(least)
        if (shortfall := excess(low)) < 0:
            high = min(low - shortfall + 1, _LOG_DELTA_RANGE)
            if excess(high) > 0:
                root = brentq(excess, low, high, xtol=1e-13, maxiter=200, disp=False)
                delta = max(math.exp(root), least)
        return find_tangent(F, lambda total: delta / C, u)

    # In the native solvers.

    def _knots_near(self, g: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first knot at or above each slope, and whether the slope is on it."""
        slopes, near = self.table.slopes, ON_KNOT * np.abs(g)
        after = np.minimum(np.searchsorted(slopes, g - near), len(slopes) - 1)
        return after, slopes[after] <= g + near

    @cached_property
    def is_smooth(self) -> bool:
        table = self.table
        is_kink = np.diff(table.slacks) <= KINK_WIDTH * np.abs(table.slacks[1:])
        jumps = np.diff(table.slopes)[is_kink]
        return len(table.slacks) > 1 and not (jumps > _KINK_RISE * self.usual_value(1.0)).any()

    def smooth_slopes(self, v: np.ndarray) -> np.ndarray:
        return np.interp(v, self.table.slacks, self.table.slopes, left=self.min_slope)

    def curvatures(self, v: np.ndarray) -> np.ndarray:
        return self._curvatures[np.searchsorted(self.table.slacks, v)]

    @cached_property
    def _curvatures(self) -> np.ndarray:
        """dg/dξ on the piece that ends at each knot, and past the last."""
        rates = np.append(self._rates, 0.0)
        return np.divide(1, rates, out=np.zeros(len(rates)), where=rates > 0)

    def slack(self, lam: np.ndarray, cost: np.ndarray) -> np.ndarray:
        table, g = self.table, lam / cost
        after, on_knot = self._knots_near(g)
        between = table.slacks[after - 1] + (g - table.slopes[after - 1]) * self._rates[after]
        return np.where(on_knot, table.slacks[after], between)

    @cached_property
    def _rates(self) -> np.ndarray:
        """dξ/dg on the piece that ends at each knot, and zero for a level one."""
        rise, run = np.diff(self.table.slopes), np.diff(self.table.slacks)
        return np.append(0.0, np.divide(run, rise, out=np.zeros(len(run)), where=rise > 0))

    @cached_property
    def _level_lengths(self) -> np.ndarray:
        """Of the piece that starts at each knot, and zero unless it is level."""
        return np.append(np.diff(self.table.slacks) * (np.diff(self.table.slopes) == 0), 0.0)

    def slack_jump(self, lam: np.ndarray, cost: np.ndarray) -> np.ndarray | None:
        if not self._level_lengths.any():
            return None
        after, on_knot = self._knots_near(lam / cost)
        return self._level_lengths[after] * on_knot

    def _sheared(self, tau: np.ndarray, cost: np.ndarray) -> np.ndarray:
        """g + κ ξ at each knot. κ = τ/cost is the same for every row, so one table serves all."""
        kappa = tau[0] / cost[0] if len(tau) else 0.0
        return self.table.slopes + kappa * self.table.slacks

    def proximal(self, z: np.ndarray, tau: np.ndarray, cost: np.ndarray) -> np.ndarray:
        return cost * np.interp(z / cost, self._sheared(tau, cost), self.table.slopes)

    def proximal_slopes(
        self, z: np.ndarray, lam: np.ndarray, tau: np.ndarray, cost: np.ndarray
    ) -> np.ndarray:
        knots, rise = self._sheared(tau, cost), np.diff(self.table.slopes)
        rates = rise / np.maximum(np.diff(knots), np.maximum(rise, TINY))
        return tau * np.pad(rates, 1)[np.searchsorted(knots, z / cost)]

    def clearance(self, z: np.ndarray, tau: np.ndarray, cost: np.ndarray) -> np.ndarray:
        knots = self._sheared(tau, cost)
        piece = np.searchsorted(knots, z / cost)
        ends = np.concatenate([[-np.inf], knots, [np.inf]])
        room = np.minimum(z - cost * ends[piece], cost * ends[piece + 1] - z)
        rises = np.pad(np.diff(self.table.slopes) > 0, 1)
        return np.where(rises[piece], -room, room)

    @cached_property
    def for_steps(self) -> tuple[float, np.ndarray | None]:
        table, levels = self.table, self._level_lengths
        # For each knot, the nearest level above its slope, and the nearest at a knot before it.
        above = np.append(np.where(levels > 0, table.slopes, np.inf)[1:], np.inf)
        below = np.append(self.min_slope, np.where(levels > 0, table.slopes, self.min_slope)[:-1])
        columns = [table.slopes, table.slacks, self._rates, levels]
        columns += [np.minimum.accumulate(above[::-1])[::-1], np.maximum.accumulate(below)]
        return self.sigma, np.column_stack(columns)


def ends_of(shortfall: np.ndarray, error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shortfall is rounded once as a difference, and again here. The error takes 3 more."""
    reach = error + 4 * UNIT * (np.abs(shortfall) + error)
    return shortfall - reach, shortfall + reach
