"""The elastic net, which takes the place of ½‖w‖² when ``l1_ratio`` is α > 0:

    R(w) = ½(1 − α)‖w‖² + α‖w‖₁,        R*(v) = ‖(|v| − α)₊‖² / (2(1 − α)).

With v = Σ λ y x, the dual loses R*(v) in place of ½‖v‖², and w is v moved towards zero by α, over
1 − α. At α = 1, R* is the constraint ‖v‖∞ ≤ 1, and w is that constraint's multiplier.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmqp._exceptions import InputError, setting
from svmqp._rounding import TINY, UNIT
from svmqp._validation import number

# Besides its sum, R has 1 − α, two products and an addition. R* has an addition and a subtraction
# in each term, which the square doubles, and then 1 − α and the division. Two more are to spare.
_VALUE_ROUNDINGS, _CONJUGATE_ROUNDINGS = 4 + 2, 6 + 2


def checked_l1_ratio(given: Any, kernel: str = "linear", nu: float | None = None) -> float:
    name = setting("l1_ratio")
    ratio = number(name, given)
    if not 0 <= ratio <= 1:
        raise InputError(f"{name} is a share, and must be from 0 to 1, not {ratio:g}.")
    if ratio and kernel != "linear":
        raise InputError(
            f"{name} acts on w, and a model with the kernel {kernel} has no explicit w. "
            f"Use {setting('kernel', 'linear')}, on features of your own if need be."
        )
    if ratio and nu is not None:
        raise InputError(f"{name} cannot be combined with nu. Use C, or epsilon, in its place.")
    return ratio


def value(w: np.ndarray, ratio: float) -> float:
    """At least R(w), rounding included."""
    total = (1 - ratio) * float(w @ w) / 2 + ratio * float(np.abs(w).sum())
    return total * (1 + (int(np.count_nonzero(w)) + _VALUE_ROUNDINGS) * UNIT)


def conjugate(v: np.ndarray, error: np.ndarray | float, ratio: float) -> float:
    """At least R* of any vector within ``error`` of v, for α < 1."""
    # The factor covers the sum's rounding, which the subtraction of α would magnify.
    excess = np.maximum((np.abs(v) + error) * (1 + 2 * UNIT) - ratio, 0)
    count = int(np.count_nonzero(excess))
    total = (float(excess @ excess) + count * TINY) / (2 * (1 - ratio))
    return total * (1 + (count + _CONJUGATE_ROUNDINGS) * UNIT)


def feasible_share(v: np.ndarray, error: np.ndarray | float, ratio: float) -> float:
    """A factor up to 1 that makes R* finite for any vector within ``error`` of v."""
    if ratio < 1:
        return 1.0
    reach = float((np.abs(v) + error).max()) * (1 + 4 * UNIT)  # The sum, this, and the division.
    if not reach < math.inf:
        return 0.0
    return 1 / max(reach, 1.0)


def weights(v: np.ndarray, ratio: float) -> np.ndarray:
    """The w that attains R*(v). At α = 1 that leaves its size open, and zero stands for it."""
    if ratio == 1:
        return np.zeros(len(v))
    return (v - np.clip(v, -ratio, ratio)) / (1 - ratio)


def distance_from_slope(w: np.ndarray, v: np.ndarray, ratio: float) -> np.ndarray:
    """How far each entry of v is from the slopes of R at w. It is zero at an optimum."""
    pull = v - (1 - ratio) * w
    return np.abs(pull - np.where(w != 0, ratio * np.sign(w), np.clip(pull, -ratio, ratio)))


def mismatch(w: np.ndarray, v: np.ndarray, ratio: float) -> float:
    """R(w) + R*(v) − <w, v>, the weights' part of the gap. At α = 1, v is scaled to be feasible."""
    if ratio == 1:
        return float(np.abs(w).sum() - w @ v / max(np.abs(v).max(), 1.0))
    return value(w, ratio) + conjugate(v, 0.0, ratio) - float(w @ v)


def rescaled(ratio: float, scale: float) -> tuple[float, float]:
    """The k and the ratio for which R(k·u) is ``scale`` times the elastic net of u."""
    if not ratio:
        return math.sqrt(scale), 0.0
    k = 2 * scale / (ratio + math.sqrt(ratio**2 + 4 * (1 - ratio) * scale))
    return k, min(ratio * k / scale, 1.0)


def primal_term(w: Any, ratio: float) -> Any:
    """R(w) in cvxpy."""
    import cvxpy as cp

    if ratio in (0, 1):
        return cp.norm1(w) if ratio else cp.sum_squares(w) / 2
    return (1 - ratio) * cp.sum_squares(w) / 2 + ratio * cp.norm1(w)


def dual_term(v: Any, ratio: float) -> tuple[Any, list[Any], Any]:
    """R*(v) in cvxpy, its constraints, and at α = 1 the one whose multiplier is w.

    R* measures how far v is from the nearest u with ‖u‖∞ ≤ α.
    """
    import cvxpy as cp

    if not ratio:
        return cp.sum_squares(v) / 2, [], None
    u = cp.Variable(v.size, name="u")
    box = [u >= -ratio, u <= ratio]
    if ratio == 1:
        return 0.0, [*box, (within := v == u)], within
    return cp.sum_squares(v - u) / (2 * (1 - ratio)), box, None


def primal_text(ratio: float) -> str:
    return {0.0: "½‖w‖²", 1.0: "‖w‖₁"}.get(ratio, "½(1 − α)‖w‖² + α‖w‖₁")


def dual_text(v: str, ratio: float) -> tuple[list[str], list[str]]:
    """What the printed dual subtracts, and its constraints, where ``v`` spells Σ λ y x."""
    if ratio == 1:
        return [], [f"−1 ≤ {v} ≤ 1"]
    return [f"‖max(|{v}| − α, 0)‖²/(2(1 − α))" if ratio else f"½‖{v}‖²"], []
