"""The length of a step under any loss, and the sweep of ``coordinate``, compiled.

A step moves β along a line by the length that maximises the dual there: slope / curvature, within
the bounds, where the line is e_i − e_j for a pair (Platt 1998) and e_i for one coordinate (Hsieh,
Chang, Lin, Keerthi and Sundararajan 2008). For a loss other than ξ or ξ² it is a short Newton
solve, which ends where a slack would jump.

``sigma`` and ``knots`` are the loss's ``for_steps``, and a row's cost is δ s. numba compiles the
case of no knots apart, so that a power pays nothing for them.
"""

from __future__ import annotations

import numpy as np

from svmqp._compiling.functions import compiled
from svmqp._penalties.slope_table import ON_KNOT

# A step is long enough once it leaves this share of the slope. An exact one would gain little more.
_SLOPE_LEFT, _MOST_NEWTON_STEPS = 0.02, 40
# The columns of ``knots``.
_SLOPE, _SLACK, _RATE, _JUMP, _LEVEL_ABOVE, _LEVEL_BELOW = range(6)

Knots = np.ndarray | None


@compiled
def _knot(slope: float, knots: np.ndarray) -> int:
    """The first knot that is at or above this slope, or else the last."""
    low, high = 0, len(knots) - 1
    while low < high:
        middle = (low + high) // 2
        if knots[middle, _SLOPE] < slope - ON_KNOT * abs(slope):
            low = middle + 1
        else:
            high = middle
    return low


@compiled
def slack_of(lam: float, cost: float, sigma: float, knots: Knots) -> tuple[float, float, float]:
    """The least ξ that λ pays for, dξ/dλ, and the jump in ξ if λ grows at all."""
    if knots is not None:
        slope = lam / cost
        k = _knot(slope, knots)
        if k > 0 and knots[k, _SLOPE] > slope + ON_KNOT * abs(slope):
            xi = knots[k - 1, _SLACK] + (slope - knots[k - 1, _SLOPE]) * knots[k, _RATE]
            return xi, knots[k, _RATE] / cost, 0.0
        # At the least λ the piece ahead is the only one that a step can take.
        return knots[k, _SLACK], knots[max(k, 1), _RATE] / cost, knots[k, _JUMP]
    if sigma == 2:
        return lam / (2 * cost), 1 / (2 * cost), 0.0
    if sigma == 1 or lam <= 0:
        return 0.0, 0.0, 0.0
    power = 1 / (sigma - 1)
    xi = (lam / (sigma * cost)) ** 2 if power == 2 else (lam / (sigma * cost)) ** power
    return xi, power * xi / lam, 0.0


@compiled
def _room(lam: float, sign: float, cost: float, knots: np.ndarray) -> float:
    """How far λ can move in this direction before it reaches a level, where its slack jumps."""
    slope = lam / cost
    k = _knot(slope, knots)
    if sign < 0:
        return lam - knots[k, _LEVEL_BELOW] * cost
    if knots[k, _JUMP] > 0 and knots[k, _SLOPE] > slope + ON_KNOT * abs(slope):
        return knots[k, _SLOPE] * cost - lam
    return knots[k, _LEVEL_ABOVE] * cost - lam


@compiled
def _alone(row: tuple, xi: float, slope: float, sigma: float, knots: Knots) -> float:
    """A limit on the step from one row: where its slack alone would absorb all of ``slope``."""
    lam, sign, cost = row
    if sign == 0:
        return np.inf
    if knots is not None:
        return _room(lam, sign, cost, knots)
    if xi + sign * slope < 0:
        return lam
    step = sign * (sigma * cost * (xi + sign * slope) ** (sigma - 1) - lam)
    return step if step > 1e-9 * lam else np.inf


@compiled
def step_length(
    slope: float, curve: float, room: float, a: tuple, b: tuple, sigma: float, knots: Knots
) -> float:
    """The best step along a line. ``a`` and ``b`` are (λ, ±1, cost) of each row."""
    (lam_a, sign_a, cost_a), (lam_b, sign_b, cost_b) = a, b
    xi_a, bend_a, jump_a = slack_of(lam_a, cost_a, sigma, knots)
    xi_b, bend_b, jump_b = slack_of(lam_b, cost_b, sigma, knots)
    if sigma == 1 or sigma == 2:
        return min(slope / (curve + bend_a + abs(sign_b) * bend_b), room)
    # A rising λ leaves a level from its far end, and a falling λ arrives at that end.
    xi_a += jump_a * (sign_a > 0)
    xi_b += jump_b * (sign_b > 0)
    # Each term alone bounds the step, which puts Newton's method at the right scale for any σ.
    alone = min(_alone(a, xi_a, slope, sigma, knots), _alone(b, xi_b, slope, sigma, knots))
    low, high = 0.0, min(slope / curve, room, alone)
    step = high
    if knots is not None:  # Pieces are straight, so this is often the answer.
        step = min(slope / (curve + bend_a + abs(sign_b) * bend_b), high)
    limit_tried = False
    for _ in range(_MOST_NEWTON_STEPS):
        new_a, bend_a, jump_a = slack_of(lam_a + sign_a * step, cost_a, sigma, knots)
        new_b, bend_b, jump_b = slack_of(lam_b + sign_b * step, cost_b, sigma, knots)
        new_a += jump_a * (sign_a < 0)
        new_b += jump_b * (sign_b < 0)
        left = slope - curve * step - sign_a * (new_a - xi_a) - sign_b * (new_b - xi_b)
        if abs(left) <= _SLOPE_LEFT * slope or (left > 0 and step == high):
            return step
        if left > 0:
            low = step
        else:
            high, limit_tried = step, True
        step += left / (curve + bend_a + abs(sign_b) * bend_b)
        if step >= high and not limit_tried:
            step = high
        elif not low < step < high:
            step = (low + high) / 2
    return low


# On a parabola any step below twice the exact one gains. A longer one saves sweeps.
_OVER_RELAXATION = 1.3


@compiled
def coordinate_steps(
    rows: tuple,
    order: np.ndarray,
    w: np.ndarray,
    beta: np.ndarray,
    table: np.ndarray,
    sigma: float,
    knots: Knots,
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
        xi, _, jump = slack_of(y * old, cost, sigma, knots)
        slope = table[row, 5] - y * xi - score + b - stiffness * imbalance
        sign, room = (1.0, high - old) if slope > 0 else (-1.0, old - low)
        if (
            knots is not None and jump > 0 and sign * y > 0
        ):  # λ would leave a level from its far end.
            if abs(slope) > jump:
                slope -= sign * jump
            else:
                slope, room = min(abs(slope), jump - abs(slope)), 0.0
        if room > 0 or abs(slope) < far:
            order[staying] = row
            staying += 1
        if room <= 0 or slope == 0:
            continue
        worst = max(worst, abs(slope))
        moving = y * old, sign * y, cost
        length = step_length(
            abs(slope), table[row, 4] + stiffness, room, moving, (0.0, 0.0, 1.0), sigma, knots
        )
        if sigma == 2:
            length *= _OVER_RELAXATION
        beta[row] = (high if slope > 0 else low) if length >= room else old + sign * length
        change = beta[row] - old
        imbalance += change
        for at in range(first, last):
            w[np.uint64(features[at])] += change * values[at]
    return staying, worst, imbalance
