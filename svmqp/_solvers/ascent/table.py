"""``smo``'s dual as a table with a column for each multiplier, and the compiled parts of a round.

A round chooses the worst violators, copies their columns, takes pair steps on the copy, and puts it
back. The dual is optimal when no β that may rise has a larger gradient than one that may fall
(Joachims 1999). With two offsets that holds within each sign of y, and the signs are the *groups*.
With none, zero must lie between the two.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from svmqp._compiling.functions import compiled
from svmqp._solvers.ascent.steps import Knots, slack_of, step_length

#: The first six are as in ``Multipliers``. CHANGE is the part of β that the gradient lacks. The
#: rest follow from β: the slack ξ that it pays for, dξ/dλ, and what the gradient must overcome for
#: it to rise and to fall, which is a jump in ξ, or infinity at a bound.
LINES = 12
Y, BETA, LOW, HIGH, COST, TARGET, GRADIENT, CHANGE, SLACK, BEND, RISE, FALL = range(LINES)

# A search packs a multiplier's number into the last bits of its score: one vectorised max.
_NUMBER_BITS = 2047
_LOWEST = -(2**63)
# A pair's curvature is taken to be at least this share of K(x, x), so that no step is infinite.
_FLAT = 1e-12
# Where a loss only nears zero, as the logistic does, dξ/dφ′ at λ = 0 is vast, and falls at once.
# Without this limit such a row would seem to gain nothing, and would never be chosen.
_MOST_BEND = 1e4
# The worst violators are told from the next to within one part in two to this power.
_BISECTIONS = 12


@compiled
def _mirrored(bits: int) -> int:
    """Between the bits of floats and integers in the same order, whose max LLVM can vectorise."""
    return bits ^ ((bits >> 63) & (2**63 - 1))


@compiled
def _key(value: float) -> int:
    return _mirrored(np.float64(value).view(np.int64))


@compiled
def _follow(table: np.ndarray, k: int, sigma: float, knots: Knots) -> None:
    """Bring the lines that follow from β up to date, and the slack's part of the gradient."""
    beta, y = table[BETA, k], table[Y, k]
    slack, bend, jump = slack_of(y * beta, table[COST, k], sigma, knots)
    table[BEND, k] = bend if knots is None else min(bend, _MOST_BEND / table[COST, k])
    table[GRADIENT, k] -= y * (slack - table[SLACK, k])
    table[SLACK, k] = slack
    table[RISE, k] = jump * (y > 0) if beta < table[HIGH, k] else np.inf
    table[FALL, k] = jump * (y < 0) if beta > table[LOW, k] else np.inf


@compiled
def complete(table: np.ndarray, sigma: float, knots: Knots) -> None:
    """Fill in what follows from each β."""
    for k in range(table.shape[1]):
        _follow(table, k, sigma, knots)


@compiled
def group_sign(group: int, offsets: int) -> float:
    """A group has the multipliers whose y times this is not negative."""
    return 1.0 - 2 * group if offsets == 2 else 0.0


@compiled
def extremes(table: np.ndarray, offsets: int, ends: np.ndarray) -> float:
    """The violation. Each group's line of ``ends`` gets the largest gradient of a β that may rise,
    and the least of one that may fall.
    """
    violation = -np.inf
    for group in range(2 if offsets == 2 else 1):
        sign = group_sign(group, offsets)
        most = least = _key(-np.inf if offsets else 0.0)
        for i in range(table.shape[1]):
            outside = np.inf if table[Y, i] * sign < 0 else 0.0
            most = max(most, _key(table[GRADIENT, i] - table[RISE, i] - outside))
            least = max(least, _key(-table[GRADIENT, i] - table[FALL, i] - outside))
        top = np.int64(_mirrored(most)).view(np.float64)
        bottom = -np.int64(_mirrored(least)).view(np.float64)
        # A group that is all on one bound limits its offset from one side only.
        ends[group, 0] = top if top > -np.inf else bottom
        ends[group, 1] = bottom if bottom < np.inf else top
        violation = max(violation, ends[group, 0] - ends[group, 1])
    return violation


@compiled
def working_set(
    table: np.ndarray, offsets: int, ends: np.ndarray, kept: np.ndarray, violators: int
) -> tuple[np.ndarray, int]:
    """``kept`` and so many of the worst violators, group by group, and the first group's size."""
    n, groups = table.shape[1], 2 if offsets == 2 else 1
    numbers, taken, excesses = np.empty(n + 1, np.int64), np.empty(n, np.int64), np.empty(n)
    for i in range(n):
        taken[i] = 0
    for k in range(len(kept)):
        taken[kept[k]] = 1
    for side in range(2 * groups if violators else 0):
        group, falls = side // 2, side % 2
        sign, direction, count = group_sign(group, offsets), 1.0 - 2 * falls, 0
        end, barriers = ends[group, 1 - falls], table[RISE + falls]
        for i in range(n):
            excess = direction * (table[GRADIENT, i] - end) - barriers[i]
            numbers[np.uint64(count)], excesses[np.uint64(count)] = i, excess
            count += (excess > 0) & (table[Y, i] * sign >= 0) & (taken[i] == 0)
        largest, quota = ends[group, 0] - ends[group, 1], violators // (2 * groups)
        low, high = 0.0, largest
        for _ in range(_BISECTIONS if count > quota else 0):
            middle, above = (low + high) / 2, 0
            for k in range(count):
                above += excesses[k] >= middle
            low, high = (middle, high) if above > quota else (low, middle)
        for least in (largest, high, low):
            for k in range(count if quota else 0):
                if excesses[k] >= least and quota > 0 and not taken[numbers[k]]:
                    taken[numbers[k]] = 1
                    quota -= 1
    count = split = 0
    for group in range(groups):
        sign = group_sign(group, offsets)
        for i in range(n):
            numbers[np.uint64(count)] = i
            count += taken[i] & (table[Y, i] * sign >= 0)
        if split == 0:
            split = count
    return numbers[:count], split


@compiled
def part_of(table: np.ndarray, offsets: int, chosen: np.ndarray) -> np.ndarray:
    """A copy of the chosen columns.

    Without an intercept, a last variable with no bounds and no effect takes each step's other half.
    """
    count = len(chosen)
    part = np.empty((LINES, count + (offsets == 0)))
    for line in range(LINES):
        part[line, -1] = 0.0
        for k in range(count):
            part[line, k] = table[line, np.uint64(chosen[k])]
    if offsets == 0:
        part[LOW, -1], part[HIGH, -1], part[COST, -1] = -np.inf, np.inf, np.inf
    return part


@compiled
def put_back(
    table: np.ndarray, chosen: np.ndarray, beta: np.ndarray, sigma: float, knots: Knots
) -> None:
    """Give the chosen multipliers new values. K times the CHANGE is still to leave the gradient."""
    for k in range(len(chosen)):
        i = chosen[k]
        if beta[k] != table[BETA, i]:
            table[CHANGE, i] += beta[k] - table[BETA, i]
            table[BETA, i] = beta[k]
            _follow(table, i, sigma, knots)


@compiled
def pair_steps(
    K: np.ndarray,
    part: np.ndarray,
    split: int,
    sigma: float,
    knots: Knots,
    accuracy: float,
    most: int,
) -> int:
    """Pair steps (Platt 1998) in place, with the second-order choice of Fan, Chen and Lin (2005).

    A pair lies wholly before ``split`` or wholly from there on, and the two sides take turns.
    """
    size = len(K)
    gradient, beta, rise, fall = part[GRADIENT], part[BETA], part[RISE], part[FALL]
    curves = np.empty(size)
    for k in range(size):
        curves[k] = K[k, k] + part[BEND, k]
    # Unsigned numbers spare the loops a test for a negative index, which would stop vectorising.
    ends = np.uint64(0), np.uint64(split), np.uint64(size)
    i = j = ends[0]
    length, side, settled = 0.0, 0, 0
    best: Any
    for step in range(most):
        start, stop, best = ends[side], ends[side + 1], _LOWEST
        for at in range(ends[1 - side], ends[2 - side]):
            gradient[at] -= length * (K[i, at] - K[j, at])
        for at in range(start, stop):
            gradient[at] -= length * (K[i, at] - K[j, at])
            best = max(best, (_key(gradient[at] - rise[at]) & ~_NUMBER_BITS) | np.int64(at))
        i = np.uint64(best & _NUMBER_BITS)
        top, own, least = gradient[i] - rise[i], curves[i], _FLAT * K[i, i] + 1e-300
        best, violators = _LOWEST, 0
        for at in range(start, stop):
            slope = max(top - gradient[at] - fall[at], 0.0)
            violators += slope > accuracy
            gain = slope * slope / max(own + curves[at] - 2 * K[i, at], least)
            best = max(best, (np.float64(gain).view(np.int64) & ~_NUMBER_BITS) | np.int64(at))
        j = np.uint64(best & _NUMBER_BITS)
        side = 1 - side if split < size else 0
        slope = top - gradient[j] - fall[j]
        if violators == 0 or not slope > 0:
            length, settled = 0.0, settled + 1
            if settled > (split < size):
                return step
            continue
        settled = 0
        curve = max(K[i, i] + K[j, j] - 2 * K[i, j], least)
        high, low = part[HIGH, i], part[LOW, j]
        up, down = high - beta[i], beta[j] - low
        rising = part[Y, i] * beta[i], part[Y, i], part[COST, i]
        falling = part[Y, j] * beta[j], -part[Y, j], part[COST, j]
        length = step_length(slope, curve, min(up, down), rising, falling, sigma, knots)
        if not 0 < length < 1e140:
            return step
        beta[i] = high if length == up else min(beta[i] + length, high)
        beta[j] = low if length == down else max(beta[j] - length, low)
        for moved in (np.int64(i), np.int64(j)):
            _follow(part, moved, sigma, knots)
            curves[moved] = K[moved, moved] + part[BEND, moved]
    return most
