"""All of ``smo`` on a small problem, compiled. Importing this imports numba, so do it late.

A round takes pair steps on the worst violators. Once rounds have cost about as much as a system in
the free multipliers would, that system is solved (``face.py``). So neither method can waste much
more than the other spends, and the last system gives true zeros and the last digits.

At offsets b, the duality gap is the sum of each multiplier's room to move times the size of g + b
in that direction. The solve stops on this figure. It only proposes, and the certificate judges.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmqp import _costs
from svmqp._kernels.loops import compiled
from svmqp._rounding import EPS
from svmqp._solvers.ascent.face import face_steps
from svmqp._solvers.ascent.steps import Knots, barriers, pair_steps, slack_of

#: The lines of a dual's table, which has a column for each multiplier. See ``Multipliers``.
LINES = 8
Y, GRADIENT, BETA, LOW, HIGH, COST, TARGET, JUMP = range(LINES)
#: The entries of a solve's counts: its rounds, its work in estimated nanoseconds, the work from
#: which rounds count towards the next system, and the relative gap when it was last seen.
COUNTS = 4
ROUNDS, WORK, LAST_FACE, GAP = range(COUNTS)

# A round takes this many violators, and the free multipliers too unless they are over _MOST_KEPT.
# Larger sets need fewer rounds, but their part of K no longer stays in the CPU's cache.
_WORKING_SET, _MOST_KEPT = 128, 256
# A round ends once its violation has fallen to this share, or after this many steps a multiplier.
# More steps would refine a set that the next round changes.
_INNER_SHARE, _STEPS_PER_MULTIPLIER, _FEWEST_STEPS = 0.05, 2, 10
# A system is solved once rounds have cost this share of its work.
_FACE_SHARE = 0.5
# Where the free multipliers' rows have at most _CHEAP_ENTRIES of K, the last digits cost little:
# the solve goes on to this gap whatever ``tol`` is. Weights then act exactly as repeated rows do.
_EXACT_GAP, _CHEAP_ENTRIES = 1e-12, 2e5
# A multiplier this near a bound, as a share of the largest, is on it.
_ON_BOUND = 1e-13
# The worst violators are told from the next to within one part in two to this power.
_BISECTIONS = 12


class SmallDual(NamedTuple):
    """K's row for the multiplier i is ``store[slots[i % len(slots)]]``, unless that slot is −1."""

    store: np.ndarray
    slots: np.ndarray
    table: np.ndarray
    #: With none, Σβ is free. With one it is fixed, and with two it is so for each sign of y.
    offsets: int
    #: The loss's ``for_steps``.
    sigma: float
    knots: Knots
    counts: np.ndarray


@compiled
def improve(dual: SmallDual, tol: float, most_work: float, most_rounds: int) -> np.ndarray:
    """Ascend until the gap is closed or a limit is met, or return rows of K that are missing."""
    table, counts, height = dual.table, dual.counts, len(dual.slots)
    while True:
        ends = extremes(table, dual.offsets)
        counts[GAP], free, noise = _progress(dual, ends)
        violation = max(ends[0, 0] - ends[0, 1], ends[1, 0] - ends[1, 1])
        wanted = tol / 2
        if height * len(free) <= _CHEAP_ENTRIES:
            wanted = min(wanted, _EXACT_GAP)
        if not (counts[GAP] > wanted and violation > noise):
            _snap(table)
            return free[:0]
        if counts[WORK] >= most_work or counts[ROUNDS] >= most_rounds:
            return free[:0]
        entries = float(len(free) * len(free))
        face_work = entries * (len(free) * _costs.FACE_FACTOR + _costs.FACE_ENTRY)
        face_work += _costs.COMPILED_ROUND + _costs.READING * height * len(free)
        is_due = counts[WORK] - counts[LAST_FACE] > _FACE_SHARE * face_work
        if dual.sigma == 1 and len(free) > dual.offsets and is_due:
            solving_work = _face_round(dual, free) * entries * _costs.FACE_SOLVE
            counts[ROUNDS] += 1
            counts[WORK] += face_work + solving_work
            # A system that met many bounds came too soon, so the next one waits longer.
            counts[LAST_FACE] = counts[WORK] + _FACE_SHARE * solving_work
            continue
        chosen, split = _working_set(table, ends, dual.offsets, free)
        for i in chosen:
            if dual.slots[i % height] < 0:
                return chosen
        K, part = _part(dual, chosen)
        pair_round(dual, K, part, chosen, split, max(_INNER_SHARE * violation, noise / 2))


@compiled
def _group(y: float, offsets: int) -> int:
    return 1 if offsets == 2 and y < 0 else 0


@compiled
def _one_sided(table: np.ndarray, i: int) -> tuple[float, float]:
    """The gradient that β has as it rises, and as it falls. It is infinite against a bound."""
    rise, fall = barriers(
        table[BETA, i], table[Y, i], table[LOW, i], table[HIGH, i], table[JUMP, i]
    )
    return table[GRADIENT, i] - rise, table[GRADIENT, i] + fall


@compiled
def extremes(table: np.ndarray, offsets: int) -> np.ndarray:
    """For each group, the largest gradient of a β that may rise, and the least that may fall."""
    ends = np.zeros((2, 2))
    for group in range(max(offsets, 1)):
        top, bottom = (-np.inf, np.inf) if offsets else (0.0, 0.0)
        for i in range(table.shape[1]):
            if _group(table[Y, i], offsets) == group:
                rising, falling = _one_sided(table, i)
                top, bottom = max(top, rising), min(bottom, falling)
        # A group that is all on one bound limits its offset from one side only.
        ends[group, 0] = top if top > -np.inf else bottom
        ends[group, 1] = bottom if bottom < np.inf else top
    return ends


@compiled
def _progress(dual: SmallDual, ends: np.ndarray) -> tuple[float, np.ndarray, float]:
    """The relative gap, the free multipliers, and the size of the rounding in a gradient."""
    table, height = dual.table, len(dual.slots)
    free, count = np.empty(table.shape[1], dtype=np.int64), 0
    gap, objective, terms = 0.0, 0.0, 0.0
    for i in range(table.shape[1]):
        gradient, beta = table[GRADIENT, i], table[BETA, i]
        group = _group(table[Y, i], dual.offsets)
        middle = (ends[group, 0] + ends[group, 1]) / 2 if dual.offsets else 0.0
        rising, falling = _one_sided(table, i)
        gap += max(rising - middle, 0.0) * min(table[HIGH, i] - beta, table[COST, i])
        gap += max(middle - falling, 0.0) * min(beta - table[LOW, i], table[COST, i])
        objective += beta * (table[TARGET, i] + gradient) / 2
        if table[LOW, i] < beta < table[HIGH, i] and table[JUMP, i] == 0:
            free[count] = i
            count += 1
    noise = 0.0
    if count:  # A few roundings of the terms in one free multiplier's gradient.
        line = dual.store[dual.slots[free[0] % height]]
        for i in range(table.shape[1]):
            terms += abs(table[BETA, i] * line[i if i < height else i - height])
        noise = 4 * EPS * (terms + abs(table[TARGET, free[0]]))
    return gap / max(abs(objective), 1e-300), free[:count], noise


@compiled
def _snap(table: np.ndarray) -> None:
    """A β that is free only by rounding would be a false support vector, and would pin b."""
    largest = 0.0
    for i in range(table.shape[1]):
        largest = max(largest, abs(table[BETA, i]) / table[COST, i])
    for i in range(table.shape[1]):
        for bound in (table[LOW, i], table[HIGH, i]):
            if abs(table[BETA, i] - bound) < _ON_BOUND * largest * table[COST, i]:
                table[BETA, i] = bound


@compiled
def _working_set(
    table: np.ndarray, ends: np.ndarray, offsets: int, free: np.ndarray
) -> tuple[np.ndarray, int]:
    """The worst violators in each direction, group by group, and the size of the first group."""
    n, groups = table.shape[1], max(offsets, 1)
    chosen, count, split = np.empty(n, dtype=np.int64), 0, 0
    excess, taken = np.empty(n), np.zeros(n, dtype=np.bool_)
    if len(free) <= _MOST_KEPT:  # Without them, one set would undo the work of the last.
        for i in free:
            taken[i] = True
    for group in range(groups):
        top, bottom = ends[group, 0], ends[group, 1]
        for rising in (True, False):
            for i in range(n):
                as_rising, as_falling = _one_sided(table, i)
                up, down = as_rising - bottom, top - as_falling
                is_open = _group(table[Y, i], offsets) == group and not taken[i]
                excess[i] = (up if rising else down) if is_open else -1.0
            _take_largest(excess, top - bottom, _WORKING_SET // (2 * groups), taken)
        for i in range(n):
            if taken[i] and _group(table[Y, i], offsets) == group:
                chosen[count] = i
                count += 1
        if split == 0:
            split = count
    return chosen[:count], split


@compiled
def _take_largest(values: np.ndarray, largest: float, quota: int, taken: np.ndarray) -> None:
    """Mark up to ``quota`` values that are not negative: the largest, to within a bisection."""
    low, high = 0.0, max(largest, 0.0)
    for _ in range(_BISECTIONS if len(values) > quota else 0):
        middle, above = (low + high) / 2, 0
        for i in range(len(values)):
            above += values[i] >= middle
        if above > quota:
            low = middle
        else:
            high = middle
    for least in (largest, high, low):
        for i in range(len(values)):
            if values[i] >= max(least, 0.0) and quota > 0 and not taken[i]:
                taken[i] = True
                quota -= 1


@compiled
def _part(dual: SmallDual, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """K and the table on the chosen multipliers.

    Without an intercept, a last variable with no bounds and no effect takes each step's other half.
    """
    count, height = len(chosen), len(dual.slots)
    size = count + (dual.offsets == 0)
    K, part = np.empty((size, size)), np.zeros((len(dual.table), size))
    rows = np.empty(count, dtype=np.uint64)
    for k in range(count):
        rows[k] = chosen[k] if chosen[k] < height else chosen[k] - height
        for line in range(len(part)):
            part[line, k] = dual.table[line, chosen[k]]
    for k in range(count):
        whole, gathered = dual.store[dual.slots[rows[k]]], K[k]
        for other in range(count):
            gathered[other] = whole[rows[other]]
    if size > count:
        part[LOW, count], part[HIGH, count], part[COST, count] = -np.inf, np.inf, np.inf
        for k in range(size):
            K[k, count] = K[count, k] = 0.0
    return K, part


@compiled
def move(dual: SmallDual, chosen: np.ndarray, beta: np.ndarray) -> None:
    """Give the chosen multipliers new values, and take K times the change from every gradient."""
    table, height = dual.table, len(dual.slots)
    sums = np.zeros(height)
    for k in range(len(chosen)):
        change = beta[k] - table[BETA, chosen[k]]
        if change != 0:
            table[BETA, chosen[k]] = beta[k]
            line = dual.store[dual.slots[chosen[k] % height]]
            for row in range(height):
                sums[row] += change * line[row]
            dual.counts[WORK] += _costs.READING * height
    for first in range(0, table.shape[1], height):  # A regression has each row twice.
        gradient = table[GRADIENT, first:]
        for row in range(height):
            gradient[row] -= sums[row]


@compiled
def pair_round(
    dual: SmallDual,
    K: np.ndarray,
    part: np.ndarray,
    chosen: np.ndarray,
    split: int,
    accuracy: float,
) -> None:
    """Pair steps on the chosen multipliers, given K on them and a copy of their columns."""
    most = _STEPS_PER_MULTIPLIER * len(K) + _FEWEST_STEPS
    y, gradient, beta, low, high = part[Y], part[GRADIENT], part[BETA], part[LOW], part[HIGH]
    if dual.offsets < 2:
        split = len(K)
    steps = pair_steps(
        K, y, gradient, beta, low, high, part[COST], dual.sigma, dual.knots, accuracy, most, split
    )
    for k in range(len(chosen)):  # A gradient also holds its row's own slack.
        i, cost = chosen[k], part[COST, k]
        before, _, _ = slack_of(abs(dual.table[BETA, i]), cost, dual.sigma, dual.knots)
        after, _, dual.table[JUMP, i] = slack_of(abs(beta[k]), cost, dual.sigma, dual.knots)
        dual.table[GRADIENT, i] -= y[k] * (after - before)
    move(dual, chosen, beta)
    dual.counts[ROUNDS] += 1
    # Gathering a row of the set's K costs about as much as a step.
    step_work = _costs.PAIR_STEP + _costs.PAIR_STEP_ROW * len(chosen)
    dual.counts[WORK] += (steps + len(chosen)) * step_work
    dual.counts[WORK] += _costs.COMPILED_ROUND + _costs.COMPILED_ROUND_ROW * dual.table.shape[1]


@compiled
def _face_round(dual: SmallDual, free: np.ndarray) -> int:
    """Each group's anchor is the multiplier that is farthest from its bounds."""
    K, part = _part(dual, free)
    beta, low, high = part[BETA], part[LOW], part[HIGH]
    anchors = np.empty(len(K), dtype=np.int64)
    for group in range(max(dual.offsets, 1)):
        anchor, most_room = 0, -1.0
        for k in range(len(K)):
            room = min(high[k] - beta[k], beta[k] - low[k])
            if _group(part[Y, k], dual.offsets) == group and room > most_room:
                anchor, most_room = k, room
        for k in range(len(K)):
            if _group(part[Y, k], dual.offsets) == group:
                anchors[k] = anchor
    solves = face_steps(K, part[GRADIENT], beta, low, high, anchors)
    move(dual, free, beta)
    return solves
