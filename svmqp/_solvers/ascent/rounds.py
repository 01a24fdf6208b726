"""All of ``smo``'s rounds in one compiled loop, for a problem whose rows of K can all be kept.

Once rounds have cost about as much as a system in the free multipliers would, that system is solved
(``face.py``). So neither method can waste much more than the other spends, and the last system
gives true zeros and the last digits.

At offsets b, the duality gap is the sum of each multiplier's room to move times the size of g + b
in that direction. The solve stops on this figure. It only proposes, and the certificate judges.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmqp import _costs
from svmqp._compiling.functions import compiled, compiled_in_any_order
from svmqp._rounding import EPS
from svmqp._solvers.ascent.face import face_steps
from svmqp._solvers.ascent.steps import Knots
from svmqp._solvers.ascent.table import (
    BETA,
    CHANGE,
    COST,
    FALL,
    GRADIENT,
    HIGH,
    LOW,
    RISE,
    TARGET,
    Y,
    complete,
    extremes,
    pair_steps,
    part_of,
    put_back,
    working_set,
)

#: The entries of a solve's counts: its rounds, its work in estimated nanoseconds, the work from
#: which rounds count towards the next system, and the relative gap when it was last seen.
COUNTS = 4
ROUNDS, WORK, LAST_FACE, GAP = range(COUNTS)

# A round takes this many violators, and the free multipliers too unless they are over _MOST_KEPT.
# Larger sets need fewer rounds, but their part of K no longer stays in the CPU's cache.
_VIOLATORS, _MOST_KEPT = 128, 256
# A round ends once its violation has fallen to this share, or after this many steps a multiplier.
# More steps would refine a set that the next round changes.
_INNER_SHARE, _STEPS_PER_MULTIPLIER, _FEWEST_STEPS = 0.05, 2, 10
# A round on all the multipliers goes on to this share. The free ones are then known.
_WHOLE_SHARE = 5e-4
# A system is solved once rounds have cost this share of its work.
_FACE_SHARE = 0.5
# Where the free multipliers' rows have at most _CHEAP_ENTRIES of K, the last digits cost little:
# the solve goes on to this gap whatever ``tol`` is. Weights then act exactly as repeated rows do.
_EXACT_GAP, _CHEAP_ENTRIES = 1e-12, 2e5
# A multiplier this near a bound, as a share of the largest, is on it.
_ON_BOUND = 1e-13


class SmallDual(NamedTuple):
    """K's row for the multiplier i is ``store[slots[i % len(slots)]]``, unless that slot is −1."""

    store: np.ndarray
    slots: np.ndarray
    #: Whether ``store`` is K itself, with a line for each multiplier.
    is_whole: bool
    table: np.ndarray
    #: With none, Σβ is free. With one it is fixed, and with two it is so for each sign of y.
    offsets: int
    #: The loss's ``for_steps``.
    sigma: float
    knots: Knots
    counts: np.ndarray
    #: The ``extremes`` when they were last seen.
    ends: np.ndarray


@compiled
def improve(dual: SmallDual, tol: float, most_work: float, most_rounds: int) -> np.ndarray:
    """Ascend until the gap is closed or a limit is met, or return rows of K that are missing."""
    store, slots, is_whole, table, offsets, sigma, knots, counts, ends = dual
    n, height = table.shape[1], len(slots)
    numbers = np.empty(n, np.int64)
    complete(table, sigma, knots)
    while True:
        _apply_changes(store, slots, table)
        violation = extremes(table, offsets, ends)
        counts[GAP] = _relative_gap(table, offsets, ends)
        free = 0
        for i in range(n):
            numbers[free] = i
            free += table[RISE, i] + table[FALL, i] == 0
        noise = _noise(store[slots[numbers[0] % height]], table, numbers[0]) if free else 0.0
        wanted = min(tol / 2, _EXACT_GAP) if height * free <= _CHEAP_ENTRIES else tol / 2
        if not (counts[GAP] > wanted and violation > noise):
            _snap(table)
            complete(table, sigma, knots)
            extremes(table, offsets, ends)
            return numbers[:0]
        if counts[WORK] >= most_work or counts[ROUNDS] >= most_rounds:
            return numbers[:0]

        entries = float(free * free)
        face_work = entries * (free * _costs.FACE_FACTOR + _costs.FACE_ENTRY)
        face_work += _costs.COMPILED_ROUND + _costs.READING * height * free
        is_due = counts[WORK] - counts[LAST_FACE] > _FACE_SHARE * face_work
        on_face = sigma == 1 and free > offsets and is_due
        on_all = is_whole and offsets == 1 and counts[ROUNDS] == 0
        # Without the free multipliers, one set would undo the work of the last.
        kept = free if on_face or free <= _MOST_KEPT else 0
        if on_all:
            kept = n
            for i in range(n):
                numbers[i] = i
        violators = 0 if on_face or on_all else _VIOLATORS
        chosen, split = working_set(table, offsets, ends, numbers[:kept], violators)
        for k in range(len(chosen)):
            if slots[chosen[k] % height] < 0:
                return chosen

        part = part_of(table, offsets, chosen)
        size = part.shape[1]
        K = store if on_all else _square(store, slots, chosen, size)
        split = split if offsets == 2 else size
        if on_face:
            solves = face_steps(K, part[GRADIENT], part[BETA], part[LOW], part[HIGH], split)
            solving_work = solves * entries * _costs.FACE_SOLVE
            counts[WORK] += face_work + solving_work
            # A system that met many bounds came too soon, so the next one waits longer.
            counts[LAST_FACE] = counts[WORK] + _FACE_SHARE * solving_work
        else:
            accuracy = max((_WHOLE_SHARE if on_all else _INNER_SHARE) * violation, noise / 2)
            most = _STEPS_PER_MULTIPLIER * size + _FEWEST_STEPS
            steps = pair_steps(K, part, split, sigma, knots, accuracy, most)
            # Gathering a row of the set's K costs about as much as a step.
            counts[WORK] += (steps + size) * (_costs.PAIR_STEP + _costs.PAIR_STEP_ROW * size)
            counts[WORK] += _costs.READING * height * min(steps, size)
            counts[WORK] += _costs.COMPILED_ROUND + _costs.COMPILED_ROUND_ROW * n
        put_back(table, chosen, part[BETA], sigma, knots)
        counts[ROUNDS] += 1


@compiled
def _apply_changes(store: np.ndarray, slots: np.ndarray, table: np.ndarray) -> None:
    """Take K times the changes from every gradient."""
    height, n = len(slots), table.shape[1]
    sums = np.empty(height)
    for row in range(height):
        sums[row] = 0.0
    for i in range(n):
        change = table[CHANGE, i]
        if change != 0:
            slot = slots[i % height]
            for row in range(height):
                sums[row] += change * store[slot, row]
            table[CHANGE, i] = 0.0
    for copy in range(n // height):  # A regression has each row twice.
        for row in range(height):
            table[GRADIENT, np.uint64(copy * height + row)] -= sums[row]


@compiled_in_any_order
def _relative_gap(table: np.ndarray, offsets: int, ends: np.ndarray) -> float:
    positive = (ends[0, 0] + ends[0, 1]) / 2 if offsets else 0.0
    negative = (ends[1, 0] + ends[1, 1]) / 2 if offsets == 2 else positive
    gap, objective = 0.0, 0.0
    for i in range(table.shape[1]):
        beta, cost = table[BETA, i], table[COST, i]
        pull = table[GRADIENT, i] - (negative if table[Y, i] < 0 else positive)
        gap += max(pull - table[RISE, i], 0.0) * min(table[HIGH, i] - beta, cost)
        gap += max(-pull - table[FALL, i], 0.0) * min(beta - table[LOW, i], cost)
        objective += beta * (table[TARGET, i] + table[GRADIENT, i])
    return gap / max(abs(objective) / 2, 1e-300)


@compiled_in_any_order
def _noise(line: np.ndarray, table: np.ndarray, i: int) -> float:
    """A few roundings of the terms in one multiplier's gradient, given its row of K."""
    terms, height = abs(table[TARGET, i]), len(line)
    for copy in range(table.shape[1] // height):
        for row in range(height):
            terms += abs(table[BETA, np.uint64(copy * height + row)] * line[row])
    return 4 * EPS * terms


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
def _square(store: np.ndarray, slots: np.ndarray, chosen: np.ndarray, size: int) -> np.ndarray:
    """K on the chosen multipliers, with zeros for a last variable if ``size`` has one more."""
    count, height = len(chosen), len(slots)
    K, rows = np.empty((size, size)), np.empty(count, np.int64)
    for k in range(size):
        K[k, -1] = K[-1, k] = 0.0
    for k in range(count):
        rows[k] = chosen[k] % height
    for k in range(count):
        slot = slots[rows[k]]
        for other in range(count):
            K[k, other] = store[slot, np.uint64(rows[other])]
    return K
