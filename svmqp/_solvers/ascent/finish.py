"""One factor finishes a large dual whose free multipliers are nearly known.

The move u from the present β maximises gᵀu − ½ uᵀ(K + D)u within the bounds, and keeps each group's
sum. D holds dξ/dλ, and a ridge that keeps the move short where K is nearly singular. A primal-dual
active set method (Hintermüller, Ito and Kunisch 2002) solves for the free multipliers, pins all
that then lie beyond a bound, frees all that are pulled from one, and repeats until none changes.
The same is then done from the new β, which takes out the ridge's bias and the factor's rounding.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from svmqp import _costs
from svmqp._kernels.columns import Columns
from svmqp._problem.problem import Problem
from svmqp._resources import memory_shortage
from svmqp._solvers.ascent.bordered import BorderedFactor, factoring_cost
from svmqp._solvers.ascent.stage import Stage
from svmqp._solvers.ascent.table import BEND, BETA, GRADIENT, HIGH, LOW
from svmqp._solvers.contract import Limits

# The ridge is at least this many roundings of K's diagonal, so that the factor exists.
_LEAST_RIDGE = 200
# With its ridge, the violation would move a multiplier by this many times the usual free one.
_REACH = 150
_USUAL_STEPS, _CYCLING_STEPS, _MOST_STEPS = 8, 12, 30
# The free multipliers were not known if they grow by this factor, and by this many.
_MOST_GROWTH, _FEW_MORE = 1.5, 30
# Once the violation falls by less than this factor from one β to the next, the ridge is too large.
_LEAST_GAIN = 3
# The rounds' pace is judged once they have cost this share of a finish.
_TRIAL_SHARE = 0.3
# A multiplier that is pulled from its bound will enter and drive others out, and counts so often.
_PULLED_WEIGHT = 10
# A factor takes at most this share of ``cache_size``, and its border less than as much again.
_CACHE_SHARE = 0.25


def has_finish(problem: Problem) -> bool:
    """Whether the dual is a quadratic within its bounds."""
    return problem.penalty.loss.for_steps[0] in (1, 2)


class Finisher:
    """Says when a finish is due, and keeps its factor for the next."""

    def __init__(self, problem: Problem, limits: Limits) -> None:
        self.limits = limits
        y, offsets = problem.y, len(problem.r)
        groups = [y > 0, y < 0] if offsets == 2 else [y != 0] * offsets
        self.groups = np.array(groups, dtype=float).reshape(offsets, len(y))
        self.most_bytes = _CACHE_SHARE * problem.gram.cache.cache_bytes
        self.factor: BorderedFactor | None = None
        self.ridge = self.least_ridge = self.work = 0.0
        self.patience = _TRIAL_SHARE
        self.first_step: np.ndarray | None = None
        #: Whether the last finish ended because the precision of K allows no smaller ridge.
        self.lacks_digits = False
        self.begin_waiting(0.0, math.inf)

    def begin_waiting(self, work: float, violation: float) -> None:
        """The pace is that of the ``least`` violation so far, from the last ``mark``."""
        self.since, self.least, self.mark = work, violation, (work, violation)

    def is_due(self, stage: Stage, work: float, accuracy: float) -> bool:
        """Whether the rest of the way, at the rounds' latest pace, is more work than a finish."""
        is_free = stage.are_free()
        free = int(np.count_nonzero(is_free))
        if self._keeps_factor(stage, stage.numbers[is_free]):
            return True
        spent = work - self.mark[0]
        self.least, cost = min(self.least, stage.violation), self._cost(free, stage.columns)
        if spent < self.patience * cost / 2:
            return False
        gained, self.mark = math.log(self.mark[1] / self.least), (work, self.least)
        cost *= (1 + _PULLED_WEIGHT * stage.count_pulled() / free) ** 2
        is_slow = spent * math.log(stage.violation / accuracy) > cost * gained
        return is_slow and work - self.since > self.patience * cost

    def _cost(self, free: int, columns: Columns) -> float:
        """Roughly the nanoseconds of a finish. It is infinite if the factor would not fit."""
        if not 0 < columns.gram.dtype.itemsize * free**2 <= self.most_bytes:
            return math.inf
        step = _costs.FINISH_STEP + free * columns.height * columns.reading_cost
        return factoring_cost(free, columns.gram) + _USUAL_STEPS * step

    def _keeps_factor(self, stage: Stage, free: np.ndarray) -> bool:
        factor = self.factor
        return bool(factor and factor.gram is stage.columns.gram and factor.has_room_for(free))

    def finish(self, stage: Stage, accuracy: float) -> None:
        """Improve the stage's β. If the active set does not settle, go only to the first bound."""
        best, self.first_step, self.lacks_digits, has_arrived = None, None, False, False
        with suppress(np.linalg.LinAlgError, MemoryError):
            before = stage.violation
            for best, violation in self._settled_points(stage, accuracy):  # noqa: B007
                has_arrived = violation < accuracy
                if has_arrived or violation > before / _LEAST_GAIN:
                    self.lacks_digits = not has_arrived and self.ridge == self.least_ridge
                    break
                before = violation
        if not has_arrived:
            self.factor = None
        if best is None:
            self.patience *= 2
            if self.first_step is not None:
                best = _to_first_bound(stage.table, self.first_step)
        if best is not None:
            moved = np.flatnonzero(best != stage.table[BETA])
            stage.move(moved, best[moved])

    def _settled_points(self, stage: Stage, accuracy: float) -> Iterator[tuple[np.ndarray, float]]:
        """Each β at which the active set settles, with its violation."""
        table, groups = stage.table, self.groups[:, stage.numbers]
        low, high, centre = table[LOW], table[HIGH], table[BETA]
        beta, pull, is_free = centre, table[GRADIENT].copy(), stage.are_free()
        most_free = _MOST_GROWTH * np.count_nonzero(is_free) + _FEW_MORE
        if not self._keeps_factor(stage, stage.numbers[is_free]):
            self._choose_ridge(stage, is_free)
        shift = table[BEND] + self.ridge
        last_settled = 0
        for count in range(_MOST_STEPS):
            if self.limits.seconds_left() <= 0:
                return
            step, offsets = self._step(stage, is_free, pull, groups @ (table[BETA] - beta))
            if count == 0:
                self.first_step = step
            beta = beta + step
            pull -= stage.product(step) + shift * step
            excess = pull - offsets @ groups
            rises, falls = excess > accuracy / 2, excess < -accuracy / 2
            enters = ~is_free & ((rises & (beta < high)) | (falls & (beta > low)))
            leaves = (beta < low) | (beta > high)
            if count - last_settled > _CYCLING_STEPS:  # With none to enter, it cannot go round.
                enters[:] = False
            if enters.any() or leaves.any():
                is_free = (is_free | enters) & ~leaves
                if np.count_nonzero(is_free) > most_free:
                    return
                inside = np.clip(beta, low, high)
                pull -= stage.product(inside - beta) + shift * (inside - beta)
                beta = inside
            else:
                held_back, centre = self.ridge * (beta - centre), beta
                pull, last_settled = pull + held_back, count
                if (
                    not (beta - table[BETA]) @ (table[GRADIENT] + pull - 2 * offsets @ groups) > 0
                ):  # The dual fell.
                    return
                yield beta, 2 * float(np.abs(excess + held_back)[is_free].max())

    def _choose_ridge(self, stage: Stage, is_free: np.ndarray) -> None:
        gram, table = stage.columns.gram, stage.table
        diagonal = gram.diagonal[stage.numbers[is_free] % gram.n].mean()
        self.least_ridge = _LEAST_RIDGE * float(np.finfo(gram.dtype).eps) * diagonal
        reach = _REACH * np.abs(table[BETA, is_free]).mean()
        self.ridge = max(0.0 if table[BEND].any() else stage.violation / reach, self.least_ridge)
        self.factor = None

    def _step(
        self, stage: Stage, is_free: np.ndarray, pull: np.ndarray, sums: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best move of the free multipliers that has these sums, and each group's offset."""
        free = stage.numbers[is_free]
        groups, gradient = self.groups[:, free], pull[is_free]
        sizes = groups.sum(axis=1)
        if not (len(free) and sizes.all()):
            raise np.linalg.LinAlgError("No multiplier is free to keep a group's sum.")
        if self.factor is None or not self.factor.has_room_for(free):
            self.factor, shift = None, np.zeros(self.groups.shape[1])
            if memory_shortage(2 * stage.columns.gram.dtype.itemsize * len(free) ** 2):
                raise MemoryError
            shift[:] = stage.table[BEND].max() + self.ridge
            shift[stage.numbers] = stage.table[BEND] + self.ridge
            self.factor = BorderedFactor(stage.columns.gram, free, shift, self.groups)
        # Taking out the usual gradient spares the digits that single precision would spend on it.
        usual = groups @ gradient / sizes
        move, offsets = self.factor.solve(free, gradient - usual @ groups, sums)
        if not np.isfinite(move).all():
            raise np.linalg.LinAlgError("The step diverged.")
        self.work += _costs.FINISH_STEP + self.factor.work
        self.factor.work = 0.0
        step = np.zeros(len(pull))
        # The sums must hold to the last digit, whatever the precision of the factor.
        step[is_free] = move + (sums - groups @ move) / sizes @ groups
        return step, usual + offsets


def _to_first_bound(table: np.ndarray, step: np.ndarray) -> np.ndarray:
    """The dual rises all along the step. Where K is singular, pair steps would crawl along it."""
    ends = np.where(step > 0, table[HIGH], table[LOW])
    shares = np.where(step != 0, (ends - table[BETA]) / step, np.inf)
    share = min(float(shares.min()), 1.0)
    inside = np.clip(table[BETA] + share * step, table[LOW], table[HIGH])
    return np.where(shares <= share, ends, inside)
