"""Any convex, increasing loss. Solvers read a table of its slopes, and the bounds use φ itself."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import brentq

from svmqp._penalties.functions import stored_function
from svmqp._penalties.loss import Loss
from svmqp._penalties.notation import Notation
from svmqp._penalties.outer import Outer, Tangent
from svmqp._penalties.power_loss import BOX_ROUNDING
from svmqp._penalties.slope_table import ON_KNOT, Tangents, slope_table
from svmqp._penalties.tangent import find_tangent
from svmqp._penalties.terms import Term, scaled_conjugate
from svmqp._rounding import LIBRARY_ROUNDINGS, TINY, UNIT, unwrapped

# A chord between two tangents: two differences, a quotient, a product and a sum.
_CHORD_ROUNDING = 6 * UNIT
# A piece that is narrower than this share of its slack is a kink, where the chord is exact.
_KINK_WIDTH = 1e-12
# A kink at which the slope jumps by less than this share of its usual size is none to a solver.
_KINK_RISE = 1e-8
# The search for δ stays within e to this power of one.
_LOG_DELTA_RANGE = 600.0


class TabulatedLoss(Loss):
    """φ is ``function`` less its value at zero, which is ``offset``."""

    sigma = math.nan

    def __init__(self, function: Outer) -> None:
        self.function = function
        at_zero, error = function.at_zero, function.zero_error
        self.offset = at_zero if abs(at_zero) > error else 0.0
        self.offset_error = error + abs(at_zero - self.offset)

    def __reduce__(self) -> tuple[Any, ...]:
        return TabulatedLoss, (self.function,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TabulatedLoss) and self._settings == other._settings

    def __hash__(self) -> int:
        return hash(type(self.function))

    @property
    def _settings(self) -> tuple[type, dict[str, Any]]:
        return type(self.function), self.function.get_params(deep=False)

    @property
    def label(self) -> str:
        return f"loss={self.function.label}"

    def notation(self, delta: str) -> Notation:
        dual = f"{delta} Σ sᵢ φ*(λᵢ/({delta} sᵢ))"
        return Notation("Σ sᵢ φ(ξᵢ)", (dual,), where=(("φ", self.function.label),))

    def stored(self) -> dict[str, Any]:
        return {"loss": stored_function(self.function)}

    @cached_property
    def table(self) -> Tangents:
        return slope_table(self.slopes, self.slope_range, self._tangents)

    def values(self, xi: np.ndarray) -> np.ndarray:
        found, some = np.zeros(np.shape(xi)), xi > 0
        found[some] = self.function.value(xi[some]) - self.offset
        return found

    def slopes(self, xi: np.ndarray) -> np.ndarray:
        return np.asarray(self.function.slope(xi))

    def scaled_slopes(self, xi: np.ndarray) -> np.ndarray:
        return np.interp(xi, self.table.slacks, self.table.slopes) * (xi > 0)

    @property
    def max_slope(self) -> float:
        return float(self.table.slopes[-1])

    @cached_property
    def free_slack(self) -> float:
        return float(self.table.slacks[self.table.slopes == 0].max())

    @cached_property
    def corner(self) -> float:
        upright = self.table.slacks <= self.free_slack * (1 + _KINK_WIDTH)
        return float(self.table.slopes[upright].max())

    def usual_value(self, unit: float) -> float:
        slack = max(unit, 2 * self.free_slack)
        return slack * float(np.interp(slack / 2, self.table.slacks, self.table.slopes)) or slack

    def primal_total(self, xi: Any, s: np.ndarray, power_cones: bool) -> Any:
        return s @ self.function.expression(xi) - self.offset * s.sum()

    def dual_term(self, lam: Any, s: np.ndarray, delta: Any, power_cones: bool) -> Term:
        def total(xi: Any) -> Any:
            return self.primal_total(xi, s, power_cones)

        if delta.is_constant():  # Solvers do better with the scale outside the cones.
            return Term(delta * scaled_conjugate(total, lam / delta, 1.0))
        return Term(scaled_conjugate(total, lam, delta))

    def cones_needed(self, form: str) -> str | None:
        """cvxpy takes a support function to need cones, whatever its set is."""
        import cvxpy as cp

        if form == "primal" and self.function.expression(cp.Variable(2, nonneg=True)).is_qpwa():
            return None
        return f"and this loss's {form} needs cones"

    def values_above(self, xi: np.ndarray) -> np.ndarray:
        """At least φ(ξ)."""
        found, some = np.zeros(xi.shape), xi > 0
        underflow = 0.0 if self.function.may_be_flat else TINY
        found[some] = self.function.rise_above(xi[some]) + underflow
        return found

    def slope_range(self, xi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.function.slope_range(xi)

    def total_above(self, xi: np.ndarray, s: np.ndarray) -> float:
        # One rounding for each term of the sum, and a library call's for F's argument.
        roundings = unwrapped((xi > 0).sum(axis=-1)) + LIBRARY_ROUNDINGS
        return unwrapped(np.vecdot(s, self.values_above(xi))) * (1 + roundings * UNIT)

    def _tangents(self, xi: np.ndarray) -> Tangents:
        with np.errstate(over="ignore", invalid="ignore"):
            lines = self.function.tangent_to_rise(xi)
        return Tangents(xi, lines.slope, lines.conjugate)

    def conjugates(self, g: np.ndarray) -> np.ndarray:
        """At least φ*(g), for slopes up to ``max_slope``: a chord between two true tangents.

        The table's own chord is loose where the curve bends. There two more tangents close in on
        g: one where the table puts it, and one as far again past what that one missed by.
        """
        table, found = self.table, np.zeros(g.shape)
        some = g > table.slopes[table.slacks == 0].max()
        g = g[some]
        after = np.searchsorted(table.slopes, g)
        low, high = table.at(after - 1), table.at(after)
        chords = _chord(low, high, g)
        run = high.slacks - low.slacks
        curved = np.flatnonzero((g < high.slopes) & (run > _KINK_WIDTH * high.slacks))
        g, low, high = g[curved], low.at(curved), high.at(curved)
        rate = run[curved] / (high.slopes - low.slopes)
        slack = low.slacks + rate * (g - low.slopes)
        for _ in range(2):
            new = self._tangents(np.clip(slack, low.slacks, high.slacks))
            is_low = new.slopes < g
            low, high = low.unless(is_low, new), high.unless(~is_low, new)
            slack = new.slacks + 2 * rate * (g - new.slopes) + _KINK_WIDTH * slack * is_low
        chords[curved] = np.fmin(chords[curved], _chord(low, high, g))
        found[some] = chords
        return found

    def conjugate_above(self, lam: np.ndarray, s: np.ndarray, delta: float) -> float:
        if delta == 0:
            return unwrapped(np.where(lam.any(axis=-1), math.inf, 0.0))
        g = lam / (delta * s)
        inside = g.max(axis=-1) <= self.max_slope * (1 + BOX_ROUNDING)
        total = delta * np.vecdot(s, self.conjugates(np.minimum(g, self.max_slope)))
        roundings = np.count_nonzero(lam, axis=-1) + 3  # The sum, δ, and their product.
        return unwrapped(np.where(inside, total * (1 + roundings * UNIT), math.inf))

    def complementarity(self, xi: np.ndarray, lam: np.ndarray, cost: np.ndarray) -> np.ndarray:
        """At a kink φ′ has many values, so this is φ's height over the tangent that λ gives."""
        paid_for = self.slack(lam, cost)
        return np.abs(cost * (self.values(xi) - self.values(paid_for)) - lam * (xi - paid_for))

    def best_tangent(self, F: Outer, lam: np.ndarray, s: np.ndarray, C: float, u: float) -> Tangent:
        """At the best δ, C·F′ of the total slack that λ pays for is δ. That slack falls with δ."""
        used = np.flatnonzero(lam)
        shares, s = lam[used] / s[used], s[used]
        least = float(shares.max(initial=0.0)) / self.max_slope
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

    def _knots_near(self, g: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first knot at or above each slope, and whether the slope is on it."""
        slopes = self.table.slopes
        after = np.minimum(np.searchsorted(slopes, g * (1 - ON_KNOT)), len(slopes) - 1)
        return after, slopes[after] <= g * (1 + ON_KNOT)

    @cached_property
    def is_smooth(self) -> bool:
        table = self.table
        is_kink = np.diff(table.slacks) <= _KINK_WIDTH * table.slacks[1:]
        jumps = np.diff(table.slopes)[is_kink]
        return len(table.slacks) > 1 and not (jumps > _KINK_RISE * self.usual_value(1.0)).any()

    def smooth_slopes(self, v: np.ndarray) -> np.ndarray:
        return np.interp(v, self.table.slacks, self.table.slopes, left=0.0)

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
        below = np.append(0.0, np.where(levels > 0, table.slopes, 0.0)[:-1])
        columns = [table.slopes, table.slacks, self._rates, levels]
        columns += [np.minimum.accumulate(above[::-1])[::-1], np.maximum.accumulate(below)]
        return self.sigma, np.column_stack(columns)


def _chord(low: Tangents, high: Tangents, g: np.ndarray) -> np.ndarray:
    share = (g - low.slopes) / (high.slopes - low.slopes)
    chord = low.conjugates + share * (high.conjugates - low.conjugates)
    return chord + _CHORD_ROUNDING * (np.abs(low.conjugates) + share * np.abs(high.conjugates))
