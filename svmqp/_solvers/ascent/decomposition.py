"""``smo`` where K is too large to keep: single precision proposes, and double finishes.

The gradient is held in float64, and each *stage* takes it afresh from the proof's own product. Only
its changes within a stage come from float32 columns. Their error is a share of those changes, so
each stage gains several digits on the last, as in iterative refinement. Once the rounding of a
stage rivals what it had to mend, the same rounds go on with float64 columns.

Rows that are pressed against a bound are set aside until the stage ends. Where the rounds slow
down, one factor finishes the rest (``finish.py``).
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from svmqp import _costs
from svmqp._certificate.point import Point
from svmqp._kernels.columns import Columns
from svmqp._rounding import EPS
from svmqp._solvers.ascent.finish import Finish, finishing_cost, has_finish
from svmqp._solvers.ascent.multipliers import Multipliers
from svmqp._solvers.ascent.table import (
    BETA,
    CHANGE,
    FALL,
    GRADIENT,
    RISE,
    Y,
    complete,
    extremes,
    pair_steps,
    part_of,
    put_back,
    working_set,
)

# A larger working set needs fewer rounds, but each of its pair steps looks at all of it.
_WORKING_SET = 512
# A working set is left once its violation has fallen to this share, or after this many steps for
# each multiplier. A set that holds every multiplier has no other to wait for, and takes more.
_INNER_SHARE, _STEPS_IN_PART, _STEPS_IN_WHOLE = 0.03, 10, 200
# Rows are set aside once at most this share is left. Moving the cache would not repay fewer.
_SHRUNK_SHARE = 0.7
# Single precision is left once its rounding is this share of the violation that a stage began with.
_MOST_NOISE = 0.1
# A stage that has its accuracy spends this share of a sweep on reaching the second share of it.
_SPARE_WORK, _SPARE_ACCURACY = 0.03, 0.01
# The rounds' pace is judged once they have cost this share of a finish.
_TRIAL_SHARE = 0.3
# To a finish, a multiplier that is pulled from its bound costs as much as this many free ones.
_PULLED_WEIGHT = 3


class Decomposition:
    """``table`` has every copy of the rows that are not set aside, and ``columns`` is on those.

    ``numbers`` are the places of the table's multipliers in the whole dual.
    """

    stalled = False

    def __init__(self, dual: Multipliers) -> None:
        self.dual, self.problem, self.gram = dual, dual.problem, dual.problem.gram
        self.cache, self.offsets = self.gram.cache, len(self.problem.r)
        self.curve, self.has_finish = dual.loss.for_steps, has_finish(self.problem)
        self.columns, self.ends = self.cache.columns, np.zeros((2, 2))
        # The proof needs its columns in float64, so dear ones are best computed once, and kept.
        keeps_all = self._keeps_whole(self.gram.n)
        self.single = None if keeps_all else self.gram.origin.in_single()
        self.violation, self.other_work = math.inf, -self.columns.work
        self.failed_finishes = 0

    @property
    def work(self) -> float:
        own = 0.0 if self.columns.rows is None else self.columns.work
        return self.other_work + self.cache.columns.work + own

    def sweep_cost(self) -> float:
        return (
            self.gram.n * np.count_nonzero(self.dual.beta) * (self.single or self.gram).entry_cost
        )

    def point(self) -> Point:
        return self.dual.point()

    def rounds(self, accuracy: float) -> Iterator[None]:
        """One stage."""
        self._begin_stage()
        first_violation, kept = self.violation * self.dual.unit, np.empty(0, dtype=np.int64)
        last_work = math.inf
        while self.violation > self._finest(accuracy) and self.work < last_work:
            if self._shrunk():
                kept = kept[:0]
            if self._is_finish_due(accuracy):
                self._finish(self._finest(accuracy))
            else:
                chosen = self._pair_round(kept, self._finest(accuracy))
                if chosen is None:
                    return
                # Without some of the newest free rows, one set would undo the work of the last.
                chosen = np.append(np.setdiff1d(chosen, kept, assume_unique=True), kept)
                kept = chosen[self._are_free(chosen)][: len(chosen) // 2]
            yield
            self._look()
            if self.single and not self.noise < _MOST_NOISE * first_violation:
                self.single = None
                self._begin_stage()
                kept = kept[:0]
            if self.violation <= accuracy:
                last_work = min(last_work, self.work + _SPARE_WORK * self.sweep_cost())

    def _finest(self, accuracy: float) -> float:
        """The violation that is worth reaching if it comes cheap, since it may spare a proof."""
        return min(max(_SPARE_ACCURACY * accuracy, self.noise / self.dual.unit / 4), accuracy)

    def _begin_stage(self) -> None:
        problem, dual = self.problem, self.dual
        scores = problem.unfold(self.cache.product(problem.fold(dual.beta)).scores)
        self.table, self.numbers = dual.table(), np.arange(problem.n)
        self.table[GRADIENT] -= scores
        complete(self.table, *self.curve)
        #: About the rounding that single precision has left in a gradient.
        self.noise = 0.0
        #: The work and the violation from which the rounds' pace is measured.
        self.mark: tuple[float, float] | None = None
        self._look()
        rows, active = self.columns.rows, self._active_rows()
        is_same = self.columns.gram is (self.single or self.gram)
        if is_same and rows is not None and np.count_nonzero(active[rows]) == active.sum():
            self._keep_to(rows)
        elif self.single:
            self._use(Columns(self.single, np.arange(self.gram.n), self.cache.spare))
        else:
            self._use(self.cache.columns)

    def _look(self) -> None:
        table, dual = self.table, self.dual
        if self.problem.is_homogeneous and len(self.numbers) == self.problem.n:
            # The margin is about ‖w‖²/Σλ, which may end far below where it began.
            size = abs(float(table[BETA] @ table[GRADIENT])) / float(self.problem.r[-1])
            dual.unit = size or dual.unit
        self.violation = extremes(table, self.offsets, self.ends) / dual.unit

    def _are_free(self, some: np.ndarray | slice) -> np.ndarray:
        return self.table[RISE, some] + self.table[FALL, some] == 0

    def _pair_round(self, kept: np.ndarray, accuracy: float) -> np.ndarray | None:
        """The working set, or None if its steps were lost in rounding."""
        table, offsets = self.table, self.offsets
        whole = table.shape[1] <= 1.5 * _WORKING_SET
        if whole:
            kept = np.arange(table.shape[1])
        violators = 0 if whole else _WORKING_SET - len(kept)
        chosen, split = working_set(table, offsets, self.ends, kept, violators)
        part, count = part_of(table, offsets, chosen), len(chosen)
        size = part.shape[1]
        K = np.empty((size, size))
        K[-1] = K[:, -1] = 0.0
        K[:count, :count] = self.columns.square(chosen % self.columns.height)
        wanted = max(accuracy / 2, 0 if whole else _INNER_SHARE * self.violation) * self.dual.unit
        most = (_STEPS_IN_WHOLE if whole else _STEPS_IN_PART) * count
        steps = pair_steps(K, part, split if offsets == 2 else size, *self.curve, wanted, most)
        self.other_work += _costs.SMO_ROUND + steps * (
            _costs.PAIR_STEP + _costs.PAIR_STEP_ROW * size
        )
        beta = part[BETA, :count]
        # Steps below the rounding of the largest β can go round in a circle.
        improved = np.abs(beta - table[BETA, chosen]).max() > EPS * np.abs(beta).max()
        self._move(chosen, beta)
        return chosen if improved else None

    def _is_finish_due(self, accuracy: float) -> bool:
        """Whether the rest of the stage, at the pace so far, is more work than a finish."""
        if not self.has_finish or self.violation <= accuracy:
            return False
        self.mark = self.mark or (self.work, self.violation)
        spent, gained = self.work - self.mark[0], math.log(self.mark[1] / self.violation)
        is_free = self._are_free(slice(None))
        free, patience = np.count_nonzero(is_free), _TRIAL_SHARE * 2**self.failed_finishes
        if spent < patience * self._finishing_cost(free):
            return False
        # Multipliers that are pulled from a bound will enter, and drive others out.
        pull = self.table[GRADIENT] - self._own_ends().mean(axis=0)
        is_pulled = (pull > self.table[RISE]) | (-pull > self.table[FALL])
        cost = self._finishing_cost(free + _PULLED_WEIGHT * np.count_nonzero(is_pulled & ~is_free))
        if spent < patience * cost:
            return False
        self.mark = None
        return spent * math.log(self.violation / accuracy) > cost * gained

    def _finishing_cost(self, free: Any) -> float:
        return finishing_cost(int(free), self.columns, self.cache.cache_bytes)

    def _finish(self, accuracy: float) -> None:
        unit = self.dual.unit
        finish = Finish(self.table, self.columns, self.offsets, self.violation * unit)
        beta = finish.best_beta(accuracy * unit)
        self.other_work += finish.work
        if beta is None:
            self.failed_finishes += 1
        else:
            moved = np.flatnonzero(beta != self.table[BETA])
            self._move(moved, beta[moved])
        if finish.lacks_digits and self.single:
            self.noise = math.inf

    def _move(self, chosen: np.ndarray, beta: np.ndarray) -> None:
        """Give these multipliers new values, and bring every gradient up to date."""
        problem, table, rows = self.problem, self.table, self.columns.rows
        put_back(table, chosen, beta, *self.curve)
        self.dual.beta[self.numbers[chosen]] = beta
        if rows is None:  # These products are the proof's too.
            before = self.cache.last.scores
            added = self.cache.product(problem.fold(self.dual.beta)).scores - before
        else:
            change = problem.fold(table[CHANGE])
            moved = np.flatnonzero(change)
            added = self.columns.times(rows[moved], change[moved])
            if self.single:
                errors = np.asarray(self.single.entry_error)[rows[moved]] * change[moved]
                self.noise = math.hypot(self.noise, np.linalg.norm(errors))
        table[CHANGE, chosen] = 0.0
        table[GRADIENT] -= problem.unfold(added)

    def _active_rows(self) -> np.ndarray:
        """Which rows have a multiplier that some pair step could move."""
        table = self.table
        top, bottom = self._own_ends()
        may_rise = table[GRADIENT] - table[RISE] >= bottom
        return self.problem.fold(may_rise | (table[GRADIENT] + table[FALL] <= top))

    def _own_ends(self) -> np.ndarray:
        """The two extremes of each multiplier's group."""
        return self.ends[(self.table[Y] < 0).astype(int)].T if self.offsets == 2 else self.ends[0]

    def _shrunk(self) -> bool:
        """Keep to the active rows, if they are few enough to repay the move."""
        if self.columns.height <= _WORKING_SET:
            return False
        positions = np.flatnonzero(self._active_rows())
        if len(positions) > _SHRUNK_SHARE * self.columns.height:
            return False
        if self.columns.rows is not None:
            self._use(self.columns.narrowed(positions))
        elif self._keeps_whole(len(positions)):
            return False
        else:
            self._use(Columns(self.gram, positions, self.cache.spare))
        self._keep_to(positions)
        return True

    def _keeps_whole(self, count: int) -> bool:
        return self.gram.entry_cost > _costs.KEEPING and len(self.cache.columns.owners) >= count

    def _keep_to(self, positions: np.ndarray) -> None:
        if self.problem.copies == 2:
            positions = np.append(positions, positions + len(self.numbers) // 2)
        self.table, self.numbers = self.table.take(positions, axis=1), self.numbers[positions]

    def _use(self, columns: Columns) -> None:
        if self.columns.rows is not None:
            self.other_work += self.columns.work
        self.columns = columns
