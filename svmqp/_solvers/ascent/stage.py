"""A large dual between two proofs: its table on the rows that are not set aside, and K on those."""

from __future__ import annotations

import math

import numpy as np

from svmqp import _costs
from svmqp._kernels.columns import Columns
from svmqp._kernels.gram import Gram
from svmqp._solvers.ascent.multipliers import Multipliers
from svmqp._solvers.ascent.table import (
    CHANGE,
    FALL,
    GRADIENT,
    RISE,
    Y,
    complete,
    extremes,
    put_back,
)

# Rows are set aside once at most this share is left. Moving the cache would not repay fewer.
_SHRUNK_SHARE = 0.7


def keeps_whole_columns(gram: Gram, count: int) -> bool:
    """The proof needs its columns whole and in float64, so dear ones are best computed just so."""
    return gram.entry_cost > _costs.KEEPING and len(gram.cache.columns.owners) >= count


class Stage:
    """``table`` has every copy of the rows of ``columns``, at these ``numbers`` in the whole dual.

    The gradient starts from the proof's own product. Its changes come from ``single``, if there is
    one. The ``earlier`` stage's columns are taken over if they have all the rows that can move.
    """

    def __init__(self, dual: Multipliers, single: Gram | None, earlier: Columns) -> None:
        problem, cache = dual.problem, dual.problem.gram.cache
        self.dual, self.problem, self.cache, self.single = dual, problem, cache, single
        self.offsets, self.curve = len(problem.r), dual.loss.for_steps
        self.table, self.numbers = dual.table(), np.arange(problem.n)
        #: Kβ, until rows are set aside or single precision takes over.
        self.scores = cache.product(problem.fold(dual.beta)).scores
        self.table[GRADIENT] -= problem.unfold(self.scores)
        complete(self.table, *self.curve)
        self.ends = np.zeros((2, 2))
        self.violation = extremes(self.table, self.offsets, self.ends)
        #: About the rounding that single precision has left in a gradient.
        self.noise = 0.0
        #: The nanoseconds of the products on its own columns.
        self.work = 0.0
        self.columns, active = cache.columns, self._active_rows()
        rows = earlier.rows if earlier.gram is (single or problem.gram) else None
        if rows is not None and np.count_nonzero(active[rows]) == np.count_nonzero(active):
            self._keep_to(earlier, rows)
        elif single:
            self.columns = Columns(single, np.arange(single.n), cache.spare)

    def are_free(self, some: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.table[RISE, some] + self.table[FALL, some] == 0

    def count_pulled(self) -> int:
        """How many multipliers would leave a bound, at the offsets between the extremes."""
        table = self.table
        pull = table[GRADIENT] - self._own_ends().mean(axis=0)
        is_pulled = (pull > table[RISE]) | (-pull > table[FALL])
        return int(np.count_nonzero(is_pulled & ~self.are_free()))

    def square(self, chosen: np.ndarray) -> np.ndarray:
        """K on these multipliers."""
        before = self.columns.work
        K = self.columns.square(chosen % self.columns.height)
        self._count_since(before)
        return K

    def product(self, change: np.ndarray) -> np.ndarray:
        """K times a change of the table's β."""
        problem, columns, before = self.problem, self.columns, self.columns.work
        change = problem.fold(change)
        moved = np.flatnonzero(change)
        added = columns.times(moved if columns.rows is None else columns.rows[moved], change[moved])
        self._count_since(before)
        return problem.unfold(added)

    def move(self, chosen: np.ndarray, beta: np.ndarray) -> None:
        """Give these multipliers new values, and bring every gradient up to date."""
        problem, table = self.problem, self.table
        put_back(table, chosen, beta, *self.curve)
        self.dual.beta[self.numbers[chosen]] = beta
        if self.columns.rows is None:  # These products spare the proof its own.
            before = self.scores
            self.scores = self.cache.product(problem.fold(self.dual.beta)).scores
            table[GRADIENT] -= problem.unfold(self.scores - before)
        else:
            table[GRADIENT] -= self.product(table[CHANGE])
        if self.single:
            shares = np.take(self.single.entry_error, self.numbers[chosen] % self.single.n)
            self.noise = math.hypot(self.noise, np.linalg.norm(shares * table[CHANGE, chosen]))
        table[CHANGE, chosen] = 0.0
        self.violation = extremes(table, self.offsets, self.ends)

    def shrunk(self) -> bool:
        """Keep to the rows that can move, if they are few enough to repay that."""
        active = self._active_rows()
        count, gram = int(np.count_nonzero(active)), self.problem.gram
        if count > _SHRUNK_SHARE * len(active):
            return False
        positions = np.flatnonzero(active)
        if self.columns.rows is not None:
            self._keep_to(self.columns.narrowed(positions), positions)
        elif keeps_whole_columns(gram, count):
            return False
        else:
            self._keep_to(Columns(gram, positions, self.cache.spare), positions)
        return True

    def _active_rows(self) -> np.ndarray:
        """Which rows have a multiplier that some pair step could move."""
        table, (top, bottom) = self.table, self._own_ends()
        may_rise = table[GRADIENT] - table[RISE] >= bottom
        return self.problem.fold(may_rise | (table[GRADIENT] + table[FALL] <= top))

    def _own_ends(self) -> np.ndarray:
        """The two extremes of each multiplier's group."""
        return self.ends[(self.table[Y] < 0).astype(int)].T if self.offsets == 2 else self.ends[0]

    def _keep_to(self, columns: Columns, positions: np.ndarray) -> None:
        if self.problem.copies == 2:
            positions = np.append(positions, positions + len(self.numbers) // 2)
        self.table, self.numbers = self.table.take(positions, axis=1), self.numbers[positions]
        self.columns = columns

    def _count_since(self, before: float) -> None:
        if self.columns.rows is not None:
            self.work += self.columns.work - before
