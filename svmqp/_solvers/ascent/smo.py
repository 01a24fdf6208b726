"""Decomposition: solve the dual on a few hundred worst violators at a time, for any kernel."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmqp._certificate.point import Point
from svmqp._kernels.columns import Columns
from svmqp._problem.problem import Problem
from svmqp._solvers.ascent.multipliers import Multipliers
from svmqp._solvers.ascent.outer_loop import ascend
from svmqp._solvers.contract import Attempt, Limits

_WORKING_SET = 512
# A working set is left once its violation has fallen to this share.
_INNER_SHARE = 0.03
# Nanoseconds for a round, and for each row of a pair step.
_ROUND_COST, _STEP_COST = 1e5, 1.0


@dataclass(frozen=True)
class Smo:
    """``budget`` is the work after which it gives way, for when another solver would be quicker."""

    budget: float = math.inf
    name = "smo"
    true_zeros = True

    def refusal(self, problem: Problem, form: str) -> str | None:
        return None if form == "dual" else "it works on the dual only"

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        return ascend(problem, _Decomposition, limits, self.budget)


class _Decomposition:
    """``part``, ``scores`` and ``columns`` are on the rows that have not been set aside."""

    def __init__(self, dual: Multipliers) -> None:
        self.dual, self.gram = dual, dual.problem.gram
        self.cache = self.gram.cache
        self.columns = self.cache.columns
        self.violation, self.other_work = math.inf, -self.columns.work

    @property
    def work(self) -> float:
        shrunk = 0.0 if self.columns.rows is None else self.columns.work
        return self.other_work + self.cache.columns.work + shrunk

    def sweep_cost(self) -> float:
        return self.gram.n * np.count_nonzero(self.dual.beta) * self.gram.entry_cost

    def point(self) -> Point:
        return self.dual.point()

    def rounds(self, accuracy: float) -> Iterator[None]:
        earlier, kept = self.columns, np.empty(0, dtype=int)
        self.part, self.scores = self.dual, self.cache.product(self.dual.beta).scores
        self._use(self.cache.columns)
        while True:
            gradient = self.part.gradient(self.scores)
            rising, falling = self.part.movable(gradient)
            top, bottom = rising.max(), falling.min()
            self.violation = float(top - bottom)
            if not self.violation > accuracy:
                return
            if self._shrunk((rising >= bottom) | (falling <= top), earlier):
                kept = kept[:0]
                continue
            chosen = _working_set(rising, falling, kept)
            if not self._improved(chosen, gradient[chosen], accuracy):
                return
            # Without some of the newest free rows, one set would undo the work of the last.
            kept = chosen[self.part.free(chosen)][: len(chosen) // 2]
            yield

    def _improved(self, chosen: np.ndarray, gradient: np.ndarray, accuracy: float) -> bool:
        from svmqp._solvers.ascent.steps import pair_steps

        part, rows = self.part, self.columns.rows
        before, beta, whole = part.beta[chosen], part.beta[chosen], len(chosen) == len(part.beta)
        steps = pair_steps(
            self.columns.square(chosen),
            part.y[chosen],
            gradient,
            beta,
            part.low[chosen],
            part.high[chosen],
            part.cost[chosen],
            part.power,
            max(accuracy / 2, 0 if whole else _INNER_SHARE * self.violation),
            (200 if whole else 30) * len(chosen),
        )
        self.other_work += _ROUND_COST + _STEP_COST * steps * (len(chosen) + 50)
        moved = beta != before
        part.beta[chosen] = beta
        if rows is None:
            self.scores = self.cache.product(part.beta).scores
        else:
            self.dual.beta[rows[chosen]] = beta
            self.scores += self.columns.times(rows[chosen[moved]], (beta - before)[moved])
        return bool(moved.any())

    def _shrunk(self, active: np.ndarray, earlier: Columns) -> bool:
        """Keep to the active rows, if they are few enough to repay the move."""
        count, rows = np.count_nonzero(active), self.columns.rows
        if count > 0.7 * len(active) or len(active) <= _WORKING_SET:
            return False
        positions = np.flatnonzero(active)
        if rows is not None:
            columns = self.columns.narrowed(positions)
        elif self.gram.entry_cost > self.columns.keeping_cost and len(self.columns.owners) > count:
            return False  # Dear columns are best computed once, whole, and read from the cache.
        elif earlier.rows is not None and np.count_nonzero(active[earlier.rows]) == count:
            columns = earlier.narrowed(np.flatnonzero(active[earlier.rows]))
        else:
            columns = Columns(self.gram, positions, self.cache.spare)
        self._use(columns)
        self.part, self.scores = self.part.on(positions), self.scores[positions]
        # Once most rows are free, little will be set aside, and their columns will be used often.
        if self.part.free(slice(None)).mean() > 0.5 and len(columns.owners) > count / 2:
            columns.keeping_cost /= 6
        return True

    def _use(self, columns: Columns) -> None:
        if self.columns.rows is not None:
            self.other_work += self.columns.work
        self.columns = columns


def _working_set(rising: np.ndarray, falling: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The worst violators in each direction, and then the rows kept from the last set."""
    if len(rising) <= 1.5 * _WORKING_SET:
        return np.arange(len(rising))
    each = (_WORKING_SET - len(kept)) // 2
    top, bottom = rising.max(), falling.min()
    rising[kept], falling[kept] = -np.inf, np.inf
    up, down = np.flatnonzero(rising > bottom), np.flatnonzero(falling < top)
    if len(up) > each:
        up = up[np.argpartition(-rising[up], each)[:each]]
    if len(down) > each:
        down = down[np.argpartition(falling[down], each)[:each]]
    return np.concatenate([np.union1d(up, down), kept])
