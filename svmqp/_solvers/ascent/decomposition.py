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

import numpy as np

from svmqp import _costs
from svmqp._certificate.point import Point
from svmqp._rounding import EPS
from svmqp._solvers.ascent.finish import Finisher, has_finish
from svmqp._solvers.ascent.multipliers import Multipliers
from svmqp._solvers.ascent.stage import Stage, keeps_whole_columns
from svmqp._solvers.ascent.table import BETA, GRADIENT, pair_steps, part_of, working_set
from svmqp._solvers.contract import Limits

# A larger working set needs fewer rounds, but each of its pair steps looks at all of it.
_WORKING_SET = 512
# A working set is left once its violation has fallen to this share, or after this many steps for
# each multiplier. A set that holds every multiplier has no other to wait for, and takes more.
_INNER_SHARE, _STEPS_IN_PART, _STEPS_IN_WHOLE = 0.03, 10, 50
# Single precision is left once its rounding is this share of the violation that a stage began with.
_MOST_NOISE = 0.1
# A stage that has its accuracy spends this share of a sweep on reaching the second share of it,
# which may spare a proof.
_SPARE_WORK, _SPARE_ACCURACY = 0.03, 0.01


class Decomposition:
    stalled = False

    def __init__(self, dual: Multipliers, limits: Limits) -> None:
        self.dual, self.problem, self.gram = dual, dual.problem, dual.problem.gram
        self.single = None
        if not keeps_whole_columns(self.gram, self.gram.n):
            self.single = self.gram.origin.in_single()
        self.finisher, self.has_finish = Finisher(self.problem, limits), has_finish(self.problem)
        self.delta, self.columns = dual.delta, self.gram.cache.columns
        self.violation, self.own_work = math.inf, -self.columns.work

    @property
    def work(self) -> float:
        return self.own_work + self.finisher.work + self.gram.cache.columns.work

    def sweep_cost(self) -> float:
        entries = self.gram.n * np.count_nonzero(self.dual.beta)
        return entries * (self.single or self.gram).entry_cost

    def point(self) -> Point:
        return self.dual.point()

    def rounds(self, accuracy: float) -> Iterator[None]:
        if self.dual.delta != self.delta and not self.dual.loss.is_hinge:
            self.delta, self.finisher.factor = self.dual.delta, None  # Its diagonal held δ.
        single = self.single
        yield from self._stage(accuracy)
        if self.single is not single:
            yield from self._stage(accuracy)

    def _stage(self, accuracy: float) -> Iterator[None]:
        stage, finisher = Stage(self.dual, self.single, self.columns), self.finisher
        most_noise, last_work = _MOST_NOISE * stage.violation, math.inf
        kept = np.empty(0, dtype=np.int64)
        finisher.begin_waiting(self.work, stage.violation)
        while True:
            wanted = accuracy * self._measured(stage)
            finest = min(max(_SPARE_ACCURACY * wanted, stage.noise / 4), wanted)
            if stage.violation <= wanted:
                last_work = min(last_work, self.work + _SPARE_WORK * self.sweep_cost())
            if not (stage.violation > finest and self.work < last_work):
                return
            if stage.columns.height > _WORKING_SET and stage.shrunk():
                kept = kept[:0]
            may_finish = self.has_finish and stage.violation > wanted
            if may_finish and finisher.is_due(stage, self.work, wanted):
                finisher.finish(stage, finest)
                finisher.begin_waiting(self.work + stage.work, stage.violation)
            else:
                chosen = self._pair_round(stage, kept, finest)
                if chosen is None:
                    return
                # Without some of the newest free rows, one set would undo the work of the last.
                kept = _newest_first(chosen, kept)
                kept = kept[stage.are_free(kept)][: len(chosen) // 2]
            self.own_work, stage.work = self.own_work + stage.work, 0.0
            self.columns = stage.columns
            yield
            if self.single and (finisher.lacks_digits or not stage.noise < most_noise):
                self.single = None
                return

    def _measured(self, stage: Stage) -> float:
        """The size of a margin, in which ``violation`` is then given."""
        dual, table = self.dual, stage.table
        if self.problem.is_homogeneous and len(stage.numbers) == self.problem.n:
            # The margin is about ‖w‖²/Σλ, which may end far below where it began.
            size = abs(float(table[BETA] @ table[GRADIENT])) / float(self.problem.r[-1])
            dual.unit = size or dual.unit
        self.violation = stage.violation / dual.unit
        return dual.unit

    def _pair_round(self, stage: Stage, kept: np.ndarray, accuracy: float) -> np.ndarray | None:
        """The working set, or None if its steps were lost in rounding."""
        table, offsets = stage.table, stage.offsets
        whole = table.shape[1] <= 1.5 * _WORKING_SET
        if whole:
            kept = np.arange(table.shape[1])
        violators = 0 if whole else _WORKING_SET - len(kept)
        chosen, split = working_set(table, offsets, stage.ends, kept, violators)
        part, count = part_of(table, offsets, chosen), len(chosen)
        K, size = stage.square(chosen), part.shape[1]
        if size > count:
            K = np.pad(K, (0, 1))
        wanted = max(accuracy / 2, 0 if whole else _INNER_SHARE * stage.violation)
        most = (_STEPS_IN_WHOLE if whole else _STEPS_IN_PART) * count
        steps = pair_steps(K, part, split if offsets == 2 else size, *stage.curve, wanted, most)
        self.own_work += _costs.SMO_ROUND + steps * (_costs.PAIR_STEP + _costs.PAIR_STEP_ROW * size)
        beta = part[BETA, :count]
        # Steps below the rounding of the largest β can go round in a circle.
        improved = np.abs(beta - table[BETA, chosen]).max() > EPS * np.abs(beta).max()
        stage.move(chosen, beta)
        return chosen if improved else None


def _newest_first(chosen: np.ndarray, kept: np.ndarray) -> np.ndarray:
    is_new = np.ones(chosen.max() + 1, dtype=bool)
    is_new[kept] = False
    return np.append(chosen[is_new[chosen]], kept)
