"""A line gᵀξ − c below a convex P, that touches it near given slacks and has g near a given λ.

The bound clips λ to g, and loses in proportion to what is clipped. So the best line touches P where
λᵀξ − P(ξ) is greatest. Three are tried in turn, until one is good enough:

1. The tangent at the solver's slacks.
2. Where P is smooth, the tangent at that maximum, which a few quasi-Newton steps find.
3. At a kink no single tangent has g ≥ λ, but a mixture of them does. Kelley's cutting planes (1960)
   find it: in a small box around the slacks, maximise λᵀξ less the largest of the tangents so far,
   and take the next tangent at the maximiser. The mixture is that linear program's multipliers.

Any tangent and any mixture lies below P, however roughly it was found.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.optimize import Bounds, linprog, minimize

from svmqp._rounding import UNIT

if TYPE_CHECKING:
    from svmqp._penalties.gradient import VectorFunction
    from svmqp._penalties.running_error import Rounded

# The box's half-widths, as shares of the largest slack. One must cover the solver's error, and the
# smallest that does keeps the smooth parts of P out of the mixture.
_RADII = (1e-9, 1e-7, 1e-5)
# Slacks this small may be nothing but the solver's error, so the box must be able to reach zero.
_TINY_SLACK, _WIDE_RADII = 1e-4, (1e-3, 1.0)
# Each tangent costs a gradient from cvxpy and a linear program. The search also ends after a
# quarter as many idle tangents as there are rows, and this many more.
_MOST_TANGENTS, _PATIENCE = 400, 12
# The share of the penalty that the line may cost the bound.
_NEGLIGIBLE = 3e-8
# Quasi-Newton steps are tried if clipping takes less than this share of λ. More means a kink.
_NEARLY_TANGENT, _MOST_GRADIENTS = 1e-2, 30
# The linear programs cannot see a λ far below P's slopes, so they aim at least this high.
_LEAST_AIM = 1e-3
# Relative. A line that passes P by more than this is no tangent.
_SLOPE_ERROR = 1e-12


class Line(NamedTuple):
    g: np.ndarray
    c: float


class TangentSearch:
    """``near`` holds the solver's slacks."""

    def __init__(
        self,
        P: VectorFunction,
        gradient: Callable[[np.ndarray], Rounded],
        lam: np.ndarray,
        near: np.ndarray,
    ) -> None:
        self.P, self.gradient, self.lam, self.near = P, gradient, lam, near
        self.here, self.size = P.value(near), float(near.max()) or 1.0
        self.enough = _NEGLIGIBLE * self.size * float(lam.sum())

    def best(self) -> Line:
        first = self._tangent(self.near)
        if first is None or not self.lam.any():
            at_zero, error = self.P.rounded_value(0 * self.near)
            return Line(0 * self.near, error - at_zero + 2 * UNIT * (abs(at_zero) + error))
        best = first
        if self._shortfall(best) > self.enough and self._is_nearly_tangent(first):
            best = min(best, self._tangent(self._maximiser()) or best, key=self._shortfall)
        radii = _RADII + _WIDE_RADII if self.size < _TINY_SLACK else _RADII
        for radius in radii:
            if self._shortfall(best) <= self.enough:
                break
            if radius in _WIDE_RADII and self._is_nearly_tangent(best):
                break
            best = min(best, self._best_mixture(first, radius), key=self._shortfall)
        return best

    def _shortfall(self, line: Line) -> float:
        """Roughly what the bound loses by the line's height, and by clipping λ to it."""
        height = line.c + self.here - float(np.minimum(line.g, self.lam) @ self.near)
        return height + self.size * float(np.maximum(self.lam - line.g, 0).sum())

    def _is_nearly_tangent(self, line: Line) -> bool:
        return bool(np.maximum(self.lam - line.g, 0).sum() < _NEARLY_TANGENT * self.lam.sum())

    def _tangent(self, at: np.ndarray) -> Line | None:
        """On ξ ≥ 0, a slope that is too low by its error keeps the line below P."""
        (slope, slope_error), (height, error) = self.gradient(at), self.P.rounded_value(at)
        if not (np.isfinite(slope + slope_error).all() and math.isfinite(height + error)):
            return None
        rise = float(np.maximum(slope + slope_error, 0) @ at)
        rounding = (len(at) + 4) * UNIT * rise + 4 * UNIT * (abs(height) + error)
        least = np.maximum(slope - slope_error, 0) * (1 - 2 * UNIT)
        line = Line(least, rise - height + error + rounding)
        return line if self._is_below(line, at) else None

    def _is_below(self, line: Line, at: np.ndarray) -> bool:
        """A spot check of cvxpy's gradient, which underflow can spoil, on the ray to ``at``."""
        direction = at / at.max() if at.any() else np.ones(len(at))
        room = (_SLOPE_ERROR + 4 * len(at) * UNIT) * (line.g @ (direction + 2 * at) + abs(line.c))
        return all(
            line.g @ xi - line.c - room <= sum(self.P.rounded_value(xi))
            for xi in (at / 2, 2 * at, direction)
        )

    def _maximiser(self) -> np.ndarray:
        """Of λᵀξ − P(ξ), within a tenth of the largest slack. The steps are in units of that."""
        near, size, steepest = self.near, self.size, float(self.lam.max())

        def excess(step: np.ndarray) -> tuple[float, np.ndarray]:
            xi = np.maximum(near + size * step, 0)
            rise = (self.P.value(xi) - self.here) / size - float(self.lam @ step)
            return rise / steepest, (self.gradient(xi).value - self.lam) / steepest

        box = Bounds(-np.minimum(near / size, 0.1), 0.1)
        options = {"maxfun": _MOST_GRADIENTS, "maxls": 5, "ftol": 0.0, "gtol": _NEGLIGIBLE / 10}
        with np.errstate(all="ignore"):
            found = minimize(excess, 0 * near, jac=True, bounds=box, options=options)
        return np.maximum(near + size * np.nan_to_num(found.x), 0)

    def _best_mixture(self, first: Line, radius: float) -> Line:
        best, lowest, idle = first, math.inf, 0
        for line in self._mixtures(first, radius):
            shortfall = self._shortfall(line)
            idle += 1
            if shortfall < 0.999 * lowest:
                best, lowest, idle = line, shortfall, 0
            if lowest <= self.enough or idle > _PATIENCE + len(self.near) / 4:
                break
        return best

    def _mixtures(self, first: Line, radius: float) -> Iterator[Line]:
        """One for each new tangent, until the box holds no further kink."""
        near, width = self.near, radius * self.size
        bounds = [*((-min(each / width, 1.0), 1.0) for each in near), (None, None)]
        same_piece = min(100 * radius, 1e-3)  # Slopes that differ by less do so by curvature.
        G, intercepts = first.g[None], np.array([first.c])
        for _ in range(_MOST_TANGENTS):
            heights, unit = G @ near - intercepts, float(G.max()) or 1.0
            aim = self.lam * max(_LEAST_AIM * unit / self.lam.max(), 1.0)
            cuts = np.column_stack([(G - aim) / unit, -np.ones(len(G))])
            limits = (heights.max() - heights) / width / unit
            found = linprog(np.append(np.zeros(len(near)), 1.0), cuts, limits, bounds=bounds)
            if not found.success:
                return
            shares = np.maximum(-found.ineqlin.marginals, 0)
            yield _mixed(G, intercepts, shares / shares.sum())
            line = self._tangent(np.maximum(near + width * found.x[:-1], 0))
            if line is None or np.abs(G - line.g).max(axis=1).min() <= same_piece * unit:
                return
            G, intercepts = np.vstack([G, line.g]), np.append(intercepts, line.c)


def _mixed(G: np.ndarray, intercepts: np.ndarray, shares: np.ndarray) -> Line:
    # The shares' sum misses one by up to a rounding for each, and so does each sum of products.
    # Four more cover the steps that apply this allowance.
    rounding = (2 * len(G) + 4) * UNIT
    c = float(shares @ intercepts + rounding * (shares @ np.abs(intercepts)))
    return Line(shares @ G * (1 - rounding), c)
