"""Decomposition: solve the dual on a few hundred worst violators at a time, for any kernel.

The dual is optimal when no β that may rise has a larger gradient than one that may fall (Joachims
1999). With ν that holds within each sign of y. Without an intercept, zero must lie between the two.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from svmqp import _costs
from svmqp._certificate.point import Point
from svmqp._kernels.columns import Columns
from svmqp._problem.problem import Problem
from svmqp._problem.tasks import TASKS
from svmqp._rounding import EPS
from svmqp._solvers.ascent.multipliers import Multipliers
from svmqp._solvers.ascent.outer_loop import Progress, StoppingRule, ascend
from svmqp._solvers.ascent.small import compiled_rounds, is_small
from svmqp._solvers.contract import (
    Attempt,
    Claim,
    Limits,
    continuing,
    for_subproblem,
    native_refusal,
)
from svmqp._solvers.scales import first_delta, margin_unit

# A larger working set needs fewer rounds, but each of its pair steps looks at all of it.
_WORKING_SET = 512
# A working set is left once its violation has fallen to this share, or after this many steps for
# each multiplier. A set that holds every multiplier has no other to wait for, and takes more.
_INNER_SHARE, _STEPS_IN_PART, _STEPS_IN_WHOLE = 0.03, 30, 200
# Rows are set aside once at most this share is left. Moving the cache would not repay fewer.
_SHRUNK_SHARE = 0.7
# Where most rows are free, a column is used about this many times as often, and is kept sooner.
_FREE_REUSE = 6
# A rough start has this δ·K(x, x), and this gap. It pays if the true δ is _STEEP times as large.
_EASY_DELTA, _ROUGH_TOL, _STEEP = 50, 0.01, 8


@dataclass(frozen=True)
class Smo:
    """With a ``stopping_rule``, it stops as soon as another solver would be quicker."""

    stopping_rule: StoppingRule | None = None
    #: Whether to stop where the compiled loop does, since a surer solver is cheap at this size.
    is_first_try: bool = False
    name = "smo"
    true_zeros = True

    def refusal(self, problem: Problem, form: str) -> str | None:
        if problem.constraints:
            return "it takes no constraints on w"
        return native_refusal(problem) or (None if form == "dual" else "it works on the dual only")

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        if not runs_compiled(problem):
            return self._decomposed(problem, limits)
        first = compiled_rounds(problem, limits)
        if first.claim != Claim.INACCURATE or self.is_first_try:
            return first
        rest = self._decomposed(problem, continuing(limits, first))
        return replace(rest, iterations=(first.iterations or 0) + (rest.iterations or 0))

    def _decomposed(self, problem: Problem, limits: Limits) -> Attempt:
        if tube_may_close(problem):
            attempt = _without_tube(problem, limits, self.stopping_rule)
            if attempt is not None:
                return attempt
        steep = (
            problem.nu is None and _easy_delta(problem) < first_delta(problem, share=0.1) / _STEEP
        )
        if self.stopping_rule and steep and limits.start is None:
            limits = replace(limits, start=rough_start(problem, limits))
        return ascend(problem, _Decomposition, limits, self.stopping_rule)


def runs_compiled(problem: Problem) -> bool:
    """Whether ``smo`` begins in its compiled loop."""
    return is_small(problem) and not tube_may_close(problem)


def tube_may_close(problem: Problem) -> bool:
    """Whether this is ν-SVR at a C so large that its model may pass through the targets."""
    return problem.nu is not None and problem.copies == 2 and _easy_delta(problem) < problem.C


def _without_tube(
    problem: Problem, limits: Limits, stopping_rule: StoppingRule | None
) -> Attempt | None:
    """ν-SVR's answer as that for ε = 0, or None as soon as that needs a Σ|β| above r.

    With ν, the multipliers that the model does not need must cancel in pairs, and pair steps are
    very slow to arrange that.
    """
    most = float(problem.r[-1])

    def stops(closed: Problem, progress: Progress) -> bool:
        return progress.total > most or (
            stopping_rule is not None and stopping_rule(closed, progress)
        )

    attempt = ascend(problem.without_tube(), _Decomposition, replace(limits, start=None), stops)
    assert attempt.point is not None
    if np.abs(problem.fold(problem.y * attempt.point.lam)).sum() > most:
        return None
    return attempt if attempt.claim == Claim.OPTIMAL or stopping_rule else None


def rough_start(problem: Problem, limits: Limits) -> Point | None:
    """A rough solution at a δ low enough to be easy. It shows which rows will rest on a bound."""
    if problem.penalty.hard:
        easy = problem.replace(penalty="l1", C=_easy_delta(problem))
    elif problem.nu is None or TASKS[problem.task].has_targets:
        easy = problem.with_delta(min(_easy_delta(problem), first_delta(problem, share=0.1)))
    else:
        easy = problem

    def enough(problem: Problem, progress: Progress) -> bool:
        return progress.settled or progress.done > 0.5

    return ascend(easy, _Decomposition, for_subproblem(limits, _ROUGH_TOL), enough).point


def _easy_delta(problem: Problem) -> float:
    size = float(np.mean(problem.weights * problem.unfold(problem.gram.diagonal))) or 1.0
    return min(max(_EASY_DELTA * margin_unit(problem) / size, 1e-100), 1e100)


class _Decomposition:
    """``part``, ``scores`` and ``columns`` are on the rows that shrinking has kept.

    ``part`` has every copy of those rows, and ``numbers`` are their places in the whole dual.
    """

    stalled = False

    def __init__(self, dual: Multipliers) -> None:
        self.dual, self.problem, self.gram = dual, dual.problem, dual.problem.gram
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
        self.part, self.numbers = self.dual, np.arange(self.problem.n)
        self.scores = self.cache.product(self.problem.fold(self.dual.beta)).scores
        self._use(self.cache.columns)
        while True:
            if self.problem.is_homogeneous and self.part is self.dual:
                # The margin is about ‖w‖²/Σλ, which may end far below where it began.
                size = abs(float(self.dual.beta @ self.scores)) / float(self.problem.r[-1])
                self.dual.unit = size or self.dual.unit
            gradient = self.part.gradient(self.scores)
            rising, falling = self.part.movable(gradient)
            top, bottom = self._extremes(rising, falling)
            self.violation = float(top - bottom) / self.dual.unit
            if not self.violation > accuracy:
                return
            if self._shrunk(self.problem.fold((rising >= bottom) | (falling <= top)), earlier):
                kept = kept[:0]
                continue
            if self.part is self.dual and self.gram.n > _WORKING_SET:
                self._expect_reuse()
            chosen = _working_set(rising, falling, top, bottom, kept)
            if not self._improved(chosen, gradient, accuracy):
                return
            # Without some of the newest free rows, one set would undo the work of the last.
            kept = chosen[self.part.free(chosen)][: len(chosen) // 2]
            yield

    def _extremes(self, rising: np.ndarray, falling: np.ndarray) -> tuple[float, float]:
        """The worst gradient in each direction. With two offsets, each sign's are centred first."""
        offsets = len(self.problem.r)
        if offsets == 2:
            _centre(rising, falling, self.part.y > 0)
            _centre(rising, falling, self.part.y < 0)
        if offsets == 0:
            return max(rising.max(), 0.0), min(falling.min(), 0.0)
        return rising.max(), falling.min()

    def _improved(self, chosen: np.ndarray, gradient: np.ndarray, accuracy: float) -> bool:
        from svmqp._solvers.ascent.steps import pair_steps

        part, rows, height = self.part, self.columns.rows, self.columns.height
        split = len(chosen)
        whole = len(chosen) == len(part.beta)
        if len(self.problem.r) == 2:
            chosen = chosen[np.argsort(-part.y[chosen], kind="stable")]
            split = int((part.y[chosen] > 0).sum()) or split
        K = self.columns.square(chosen % height)
        lines = [
            each[chosen] for each in (part.y, gradient, part.beta, part.low, part.high, part.cost)
        ]
        if not self.problem.fit_intercept:
            # A free variable with no gradient and no curvature makes any step's other half.
            K, split = np.pad(K, (0, 1)), split + 1
            lines = list(map(np.append, lines, (0.0, 0.0, 0.0, -np.inf, np.inf, np.inf)))
        y, slopes, beta, low, high, cost = lines
        wanted = max(accuracy / 2, 0 if whole else _INNER_SHARE * self.violation) * self.dual.unit
        most = (_STEPS_IN_WHOLE if whole else _STEPS_IN_PART) * len(chosen)
        steps = pair_steps(
            K, y, slopes, beta, low, high, cost, *part.loss.for_steps, wanted, most, split
        )
        step_work = _costs.PAIR_STEP + _costs.PAIR_STEP_ROW * len(chosen)
        self.other_work += _costs.SMO_ROUND + steps * step_work
        beta = beta[: len(chosen)]
        change = np.bincount(chosen % height, beta - part.beta[chosen], height)
        # Steps below the rounding of the largest β can go round in a circle.
        improved = bool(np.abs(beta - part.beta[chosen]).max() > EPS * np.abs(beta).max())
        part.beta[chosen] = self.dual.beta[self.numbers[chosen]] = beta
        if rows is None:
            self.scores = self.cache.product(self.problem.fold(part.beta)).scores
        else:
            moved = np.flatnonzero(change)
            self.scores += self.columns.times(rows[moved], change[moved])
        return improved

    def _shrunk(self, active: np.ndarray, earlier: Columns) -> bool:
        """Keep to the active rows, if they are few enough to repay the move."""
        count, rows = np.count_nonzero(active), self.columns.rows
        if count > _SHRUNK_SHARE * len(active) or len(active) <= _WORKING_SET:
            return False
        positions = np.flatnonzero(active)
        if rows is not None:
            columns = self.columns.narrowed(positions)
        elif self.gram.entry_cost > _costs.KEEPING and len(self.columns.owners) > count:
            return False  # Dear columns are best computed once, whole, and read from the cache.
        elif earlier.rows is not None and np.count_nonzero(active[earlier.rows]) == count:
            columns = earlier.narrowed(np.flatnonzero(active[earlier.rows]))
        else:
            columns = Columns(self.gram, positions, self.cache.spare)
        self._use(columns)
        kept = np.flatnonzero(self.problem.unfold(active))
        self.part, self.numbers = self.part.on(kept), self.numbers[kept]
        self.scores = self.scores[positions]
        self._expect_reuse()
        return True

    def _expect_reuse(self) -> None:
        """Once most rows are free, little will be set aside, and their columns are used often."""
        columns = self.columns
        half = columns.height / 2
        if len(columns.owners) > half and self.part.free(slice(None)).sum() > half:
            columns.keeping_cost = _costs.KEEPING / _FREE_REUSE

    def _use(self, columns: Columns) -> None:
        if self.columns.rows is not None:
            self.other_work += self.columns.work
        self.columns = columns


def _centre(rising: np.ndarray, falling: np.ndarray, group: np.ndarray) -> None:
    """Take a group's own offset from its gradients, in place."""
    ends = np.array([rising[group].max(initial=-np.inf), falling[group].min(initial=np.inf)])
    ends = ends[np.isfinite(ends)]
    if len(ends):
        rising[group] -= ends.mean()
        falling[group] -= ends.mean()


def _working_set(
    rising: np.ndarray, falling: np.ndarray, top: float, bottom: float, kept: np.ndarray
) -> np.ndarray:
    """The worst violators in each direction, and then the rows kept from the last set."""
    if len(rising) <= 1.5 * _WORKING_SET:
        return np.arange(len(rising))
    each = (_WORKING_SET - len(kept)) // 2
    rising[kept], falling[kept] = -np.inf, np.inf
    up, down = np.flatnonzero(rising > bottom), np.flatnonzero(falling < top)
    if len(up) > each:
        up = up[np.argpartition(-rising[up], each)[:each]]
    if len(down) > each:
        down = down[np.argpartition(falling[down], each)[:each]]
    return np.concatenate([np.union1d(up, down), kept])
