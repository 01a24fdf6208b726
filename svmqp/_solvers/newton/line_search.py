"""How far to go along a Newton direction of the augmented Lagrangian."""

from __future__ import annotations

from typing import Protocol

import numpy as np
from scipy.optimize import brentq

# A whole step leaves true zeros, so it is taken even if it ends uphill by this share of its slope.
_OVERSHOOT = 0.3
# A curvature below this share of the slope is next to none.
_FLAT = 1e-6
# A longer one is tried if this share of the slope is left.
_UNDERSHOOT = 0.05
# The relative error in a length. Each digit costs a pass over the rows, and saves few steps.
_LENGTH_TOLERANCE = 0.03
# A short step looks this many times as far, plus this much, and moves λ by this share of what it
# sees. Looking further frees more rows at once, but makes the next system larger.
_FURTHER_TIMES, _FURTHER_LEAST, _AHEAD_SHARE = 6, 0.05, 0.2


class Rows(Protocol):
    def multipliers(self, v: np.ndarray) -> np.ndarray:
        """λ(v)."""


def step_length(
    proximal: Rows,
    v: np.ndarray,
    lam: np.ndarray,
    change: np.ndarray,
    slope: float,
    curvature: float,
    longest: float = 1.0,
) -> float:
    """The t ≤ ``longest`` at which slope + t·curvature + changeᵀ(λ(v + t·change) − λ) is zero."""

    def derivative(t: float) -> float:
        if t in known:
            return known[t]
        return slope + t * curvature + float(change @ (proximal.multipliers(v + t * change) - lam))

    known = {0.0: slope}
    known[1.0] = derivative(1.0)
    if longest > 1 and known[1.0] < _UNDERSHOOT * slope:
        further = slope / min(slope - known[1.0], slope / longest)  # By the secant.
        if derivative(further) <= -known[1.0]:
            return further
    # With next to no curvature of its own, as under ‖w‖₁, the way uphill may be long and gentle.
    is_far_past = known[1.0] > 0 and curvature < -_FLAT * slope and derivative(0.5) > 0
    if not (known[1.0] > -_OVERSHOOT * slope or is_far_past):
        return 1.0
    return float(brentq(derivative, 0, 1, xtol=1e-300, rtol=_LENGTH_TOLERANCE, disp=False))


def looked_ahead(
    proximal: Rows, v: np.ndarray, lam: np.ndarray, change: np.ndarray, length: float
) -> np.ndarray:
    """λ, moved towards its value on a longer step. That frees at once the rows that blocked one."""
    further = min(_FURTHER_TIMES * length + _FURTHER_LEAST, 1) - length
    return lam + _AHEAD_SHARE * (proximal.multipliers(v + further * change) - lam)
