"""The compiled inner loops. Importing this imports numba, so do it late.

A step moves β along a line by the length that maximises the dual there: slope / curvature, within
the bounds, where the line is e_i − e_j for a pair (Platt 1998) and e_i for one coordinate (Hsieh,
Chang, Lin, Keerthi and Sundararajan 2008). For σ other than 1 and 2 it is a short Newton solve.
"""

from __future__ import annotations

import numpy as np

from svmqp._kernels.loops import compiled

# A search packs a row's number into the last bits of its score, so that it is one vectorised max.
_NUMBER_BITS = 2047
_LOWEST = -(2**63)
_FLAT = 1e-12


@compiled
def _ranked(value: float, number: int) -> int:
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & (2**63 - 1))) & ~_NUMBER_BITS) | number  # type: ignore[return-value]


@compiled
def _slack(lam: float, cost: float, power: float) -> tuple[float, float]:
    """ξ and dξ/dλ."""
    if power == 1:
        return lam / cost, 1 / cost
    if power == 0 or lam <= 0:
        return 0.0, 0.0
    xi = (lam / cost) ** 2 if power == 2 else (lam / cost) ** power
    return xi, power * xi / lam


@compiled
def _alone(lam: float, sign: float, xi: float, slope: float, cost: float, power: float) -> float:
    """The step at which one row's slack would absorb all of ``slope``."""
    if xi + sign * slope < 0:
        return lam
    step = sign * (cost * (xi + sign * slope) ** (1 / power) - lam)
    return step if step > 1e-9 * lam else np.inf


@compiled
def _length(
    slope: float, curve: float, room: float, first: tuple, second: tuple, power: float
) -> float:
    """The best step along a line. ``first`` and ``second`` are (λ, ±1, cost) of each row."""
    (a, sign_a, cost_a), (b, sign_b, cost_b) = first, second
    (xi_a, bend_a), (xi_b, bend_b) = _slack(a, cost_a, power), _slack(b, cost_b, power)
    if power == 0 or power == 1:
        return min(slope / (curve + bend_a + abs(sign_b) * bend_b), room)
    # Each term alone bounds the step, which puts Newton's method at the right scale for any σ.
    low, high = 0.0, min(slope / curve, room, _alone(a, sign_a, xi_a, slope, cost_a, power))
    if sign_b:
        high = min(high, _alone(b, sign_b, xi_b, slope, cost_b, power))
    step = high
    for _ in range(40):
        new_a, bend_a = _slack(a + sign_a * step, cost_a, power)
        new_b, bend_b = _slack(b + sign_b * step, cost_b, power)
        left = slope - curve * step - sign_a * (new_a - xi_a) - sign_b * (new_b - xi_b)
        if abs(left) <= 0.02 * slope or (left > 0 and step == high):
            return step
        low, high = (step, high) if left > 0 else (low, step)
        step += left / (curve + bend_a + abs(sign_b) * bend_b)
        if not low < step < high:
            step = (low + high) / 2
    return low


@compiled
def pair_steps(
    K: np.ndarray,
    y: np.ndarray,
    gradient: np.ndarray,
    beta: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    cost: np.ndarray,
    power: float,
    accuracy: float,
    most: int,
    split: int,
) -> int:
    """Pair steps on β, in place, with the second-order choice of Fan, Chen and Lin (2005).

    A pair lies wholly before ``split`` or wholly from there on, and the two sides take turns.
    """
    size = len(beta)
    xi, curves = np.empty(size), np.empty(size)
    # Zero where β may rise, or fall, and infinite where it may not.
    no_rise, no_fall = np.empty(size), np.empty(size)
    for k in range(size):
        xi[k], bend = _slack(abs(beta[k]), cost[k], power)
        curves[k] = K[k, k] + bend
        no_rise[k] = 0.0 if beta[k] < high[k] else np.inf
        no_fall[k] = 0.0 if beta[k] > low[k] else np.inf
    i, j, length, side, settled = 0, 0, 0.0, 0, 0
    # Unsigned numbers spare the loops a test for a negative index, which would stop vectorising.
    ends = np.uint64(0), np.uint64(split), np.uint64(size)
    for step in range(most):
        first, second, best = K[i], K[j], _LOWEST
        start, stop = ends[side], ends[side + 1]
        for at in range(ends[1 - side], ends[2 - side]):
            gradient[at] -= length * (first[at] - second[at])
        for at in range(start, stop):
            gradient[at] -= length * (first[at] - second[at])
            best = max(best, _ranked(gradient[at] - no_rise[at], np.int64(at)))
        i = best & _NUMBER_BITS
        first, top, own, best, violators = K[i], gradient[i] - no_rise[i], curves[i], _LOWEST, 0
        least = _FLAT * K[i, i] + 1e-300
        for at in range(start, stop):
            slope = max(top - gradient[at] - no_fall[at], 0.0)
            violators += slope > accuracy
            gain = slope * slope / max(own + curves[at] - 2 * first[at], least)
            best = max(best, _ranked(gain, np.int64(at)))
        j = best & _NUMBER_BITS
        side = 1 - side if split < size else 0
        if violators == 0 or not top - gradient[j] - no_fall[j] > 0:
            length, settled = 0.0, settled + 1
            if settled > (split < size):
                return step
            continue
        settled = 0
        curve = max(K[i, i] + K[j, j] - 2 * first[j], least)
        rise, fall = high[i] - beta[i], beta[j] - low[j]
        rows = (abs(beta[i]), y[i], cost[i]), (abs(beta[j]), -y[j], cost[j])
        length = _length(top - gradient[j], curve, min(rise, fall), rows[0], rows[1], power)
        if not 0 < length < 1e140:
            return step
        beta[i] = high[i] if length == rise else min(beta[i] + length, high[i])
        beta[j] = low[j] if length == fall else max(beta[j] - length, low[j])
        for k in (i, j):
            slack, bend = _slack(abs(beta[k]), cost[k], power)
            gradient[k] -= y[k] * (slack - xi[k])
            xi[k], curves[k] = slack, K[k, k] + bend
            no_rise[k] = 0.0 if beta[k] < high[k] else np.inf
            no_fall[k] = 0.0 if beta[k] > low[k] else np.inf
    return most


@compiled
def coordinate_steps(
    rows: tuple,
    order: np.ndarray,
    w: np.ndarray,
    beta: np.ndarray,
    table: np.ndarray,
    power: float,
    b: float,
    stiffness: float,
    imbalance: float,
    far: float,
) -> tuple[int, float, float]:
    """One step on each row in ``order``, for the dual plus b·Σβ − ½·stiffness·(Σβ)².

    A line of ``table`` is y, low, high, cost, ‖x‖² and y m. Rows that are pressed against a bound
    by more than ``far`` leave ``order``. Returns how many stay, the worst violation and the new Σβ.
    """
    values, features, starts = rows
    staying, worst = 0, 0.0
    for row in order:
        line = row if row < len(starts) - 1 else row - (len(starts) - 1)  # A row's second copy.
        first, last = np.uint64(starts[line]), np.uint64(starts[line + 1])
        y, low, high, cost = table[row, 0], table[row, 1], table[row, 2], table[row, 3]
        old, score = beta[row], 0.0
        for at in range(first, last):
            score += values[at] * w[np.uint64(features[at])]
        wanted = table[row, 5] - y * _slack(abs(old), cost, power)[0]
        slope = wanted - score + b - stiffness * imbalance
        sign, room = (1.0, high - old) if slope > 0 else (-1.0, old - low)
        if room > 0 or abs(slope) < far:
            order[staying] = row
            staying += 1
        if room <= 0 or slope == 0:
            continue
        worst = max(worst, abs(slope))
        moving = abs(old), sign * y, cost
        length = _length(
            abs(slope), table[row, 4] + stiffness, room, moving, (0.0, 0.0, 1.0), power
        )
        beta[row] = (high if slope > 0 else low) if length >= room else old + sign * length
        change = beta[row] - old
        imbalance += change
        for at in range(first, last):
            w[np.uint64(features[at])] += change * values[at]
    return staying, worst, imbalance
