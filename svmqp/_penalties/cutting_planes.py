"""A line gᵀξ − c below a convex P, that touches it near given slacks and has g near a given λ.

Where P is smooth, that is its tangent. At a kink no single tangent has g ≥ λ, but a mixture of
them does. Kelley's cutting planes (1960) find it: in a small box around the slacks, maximise λᵀξ
less the largest of the tangents so far, and take the next tangent at the maximiser. The mixture is
that linear program's multipliers. Any mixture lies below P, however roughly it was found.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy.optimize import linprog

from svmqp._rounding import UNIT

Line = tuple[np.ndarray, float]

# The box's half-widths, as shares of the largest slack. One must cover the solver's error, and the
# smallest that does keeps the smooth parts of P out of the mixture.
_RADII = (1e-9, 1e-7, 1e-5)
_MOST_TANGENTS, _PATIENCE = 400, 12
# The share of the penalty that the line may cost the bound.
_NEGLIGIBLE = 3e-8
# Relative. A line that passes P by more than this is no tangent.
_SLOPE_ERROR = 1e-12


def line_above(
    value: Callable[[np.ndarray], float],
    gradient: Callable[[np.ndarray], np.ndarray],
    lam: np.ndarray,
    near: np.ndarray,
) -> Line:
    here, size = value(near), float(near.max()) or 1.0

    def tangent(at: np.ndarray) -> Line | None:
        slope, height = gradient(at), value(at)
        if not (np.isfinite(slope).all() and math.isfinite(height)):
            return None
        rise = float(slope @ at)
        line = slope, rise - height + (len(at) + 16) * UNIT * (rise + abs(height))
        return line if _is_below(line, value, at) else None

    def loss(line: Line) -> float:
        """Roughly what the bound loses by the line's height, and by clipping λ to it."""
        g, c = line
        return c + here - float(np.minimum(g, lam) @ near) + size * np.maximum(lam - g, 0).sum()

    first = tangent(near)
    if first is None or not lam.any():
        return np.zeros(len(near)), -value(0 * near)
    best, enough = first, _NEGLIGIBLE * size * float(lam.sum())
    for radius in _RADII:
        if loss(best) <= enough:
            break
        idle, lowest = 0, math.inf
        for line in _mixtures(tangent, first, lam, near, radius):
            idle, lowest = (0, loss(line)) if loss(line) < 0.999 * lowest else (idle + 1, lowest)
            best = min(best, line, key=loss)
            if lowest <= enough or idle > _PATIENCE + len(near) / 4:
                break
    return best


def _is_below(line: Line, value: Callable[[np.ndarray], float], at: np.ndarray) -> bool:
    """A spot check of cvxpy's gradient, which underflow can spoil, along the ray through ``at``."""
    (g, c), direction = line, at / at.max() if at.any() else np.ones(len(at))
    # Near zero, P's values may be differences of larger numbers.
    room = (_SLOPE_ERROR + 4 * len(at) * UNIT) * (g @ (direction + 2 * at) + abs(c))
    return all(g @ xi - c - room <= value(xi) for xi in (at / 2, 2 * at, direction))


def _mixtures(
    tangent: Callable[[np.ndarray], Line | None],
    first: Line,
    lam: np.ndarray,
    near: np.ndarray,
    radius: float,
) -> Iterator[Line]:
    """One for each new tangent, until the box holds no further kink."""
    width = radius * (float(near.max()) or 1.0)
    bounds = [*((-min(each / width, 1.0), 1.0) for each in near), (None, None)]
    G, intercepts = first[0][None], np.array([first[1]])
    for _ in range(_MOST_TANGENTS):
        heights, unit = G @ near - intercepts, float(G.max()) or 1.0
        cuts = np.column_stack([(G - lam) / unit, -np.ones(len(G))])
        limits = (heights.max() - heights) / width / unit
        found = linprog(np.append(np.zeros(len(near)), 1.0), cuts, limits, bounds=bounds)
        if not found.success:
            return
        shares = np.maximum(-found.ineqlin.marginals, 0)
        shares, rounding = shares / shares.sum(), (2 * len(G) + 4) * UNIT
        c = float(shares @ intercepts + rounding * (shares @ np.abs(intercepts)))
        yield shares @ G * (1 - rounding), c
        line = tangent(np.maximum(near + width * found.x[:-1], 0))
        if line is None or np.abs(G - line[0]).max(axis=1).min() <= 100 * radius * unit:
            return
        G, intercepts = np.vstack([G, line[0]]), np.append(intercepts, line[1])
