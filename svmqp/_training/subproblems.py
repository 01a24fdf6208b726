"""Solving all the binary problems of a training set."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from svmqp._certificate.point import Point
from svmqp._certificate.radii import radii_of
from svmqp._driver.progress import Printer, Watcher
from svmqp._driver.solution import pair_summary
from svmqp._driver.solve import run_routes, with_cache
from svmqp._driver.summary import PairSummary
from svmqp._exceptions import ClassesError, InputError, setting
from svmqp._kernels.kernel import Matrix
from svmqp._model.weights import compact, line_of
from svmqp._problem.problem import Problem
from svmqp._resources import cores
from svmqp._solvers.contract import Limits, within
from svmqp._training.batches import solve_batches
from svmqp._training.pair_table import Answers, PairTable
from svmqp._training.training_set import TrainingSet

# From this many binary problems, those that the time limit leaves get no model at all.
_MANY_PROBLEMS = 20
# A fit writes about this many numbers for each pair. A first write to memory is slow.
_NUMBERS_PER_PAIR, _SECONDS_PER_NUMBER = 20, 1e-8
# How far past its time limit a fit may go in storing its model.
_GRACE_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Coefficients:
    """The entries of β that are not zero. β has a line for each problem and a column for each row.

    SciPy's sparse arrays would hold the same, but checking one takes a twentieth of a small fit.
    """

    problems: np.ndarray
    rows: np.ndarray
    values: np.ndarray
    shape: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Fits:
    """The answers, a line for each problem, in the problem's own signs."""

    beta: Coefficients
    #: By problem, each w that is not just Σ β x, as a matrix of one line: see ``compact``. With a
    #: polynomial kernel it is on the monomials.
    own_w: dict[int, Matrix]
    b: np.ndarray
    rho: np.ndarray | None  # The second offset of a ν form.
    mu: np.ndarray | None
    delta: np.ndarray  # NaN where the penalty has none.
    precision: np.ndarray
    gap: np.ndarray
    iterations: np.ndarray
    radius: np.ndarray  # How far the optimum's w can be.
    offset_radius: np.ndarray
    summaries: Sequence[PairSummary]  # Only the worst is read by a fit, so it may be lazy.
    warning: str | None  # None if every problem is certified.

    def point(self, number: int, problem: Problem) -> Point:
        """An answer as the start for a like problem on the same rows."""
        own = self.beta.problems == number
        beta = np.zeros(self.beta.shape[1])
        beta[self.beta.rows[own]] = self.beta.values[own]
        beta = beta[problem.rows]
        delta = float(self.delta[number])
        w = None
        if problem.kernel.is_linear:
            w = line_of(self.own_w[number], 0) if number in self.own_w else beta @ problem.X
        return Point(
            w=w,
            b=float(self.b[number]),
            rho=None if self.rho is None else float(self.rho[number]),
            lam=np.maximum(problem.y * problem.unfold(beta), 0),
            delta=delta if math.isfinite(delta) else None,
        )


@dataclass(frozen=True, eq=False)
class Hooks:
    """How a caller can follow a fit, and give it what earlier fits have learnt."""

    watcher: Watcher | None = None
    start: Fits | None = None  # Of a fit on the same rows, labels and weights.
    problem: Callable[[TrainingSet, int], Problem] | None = None  # Gives each, with its cache.


def solve_all(data: TrainingSet, limits: Limits, hooks: Hooks) -> Fits:
    _refuse_too_many(data, limits)
    count = len(data.layout.pairs)
    answers, is_left = solve_batches(data, limits), np.ones(count, dtype=bool)
    for stack in answers:
        gaps = np.asarray(stack.summary.certificate.relative_gap)
        is_left[stack.numbers] = ~(gaps <= limits.tol)
        if hooks.watcher:
            for number, gap in zip(stack.numbers, gaps, strict=True):
                _watcher_of(data, hooks, number)(stack.summary.solver, -1, gap)
    alone = _solve_alone(data, limits, hooks, np.flatnonzero(is_left))
    return _gathered(data, answers, alone, int(is_left.sum()) - len(alone), limits.tol)


def _refuse_too_many(data: TrainingSet, limits: Limits) -> None:
    """A model has some numbers for every pair, solved or not, and writing them takes time."""
    classes = data.layout.count
    if not data.layout.shares_lines:
        return
    pairs = classes * (classes - 1) // 2
    seconds = pairs * _NUMBERS_PER_PAIR * _SECONDS_PER_NUMBER
    if seconds > max(limits.seconds_left(), 0) + _GRACE_SECONDS:
        raise InputError(
            f"{classes:,} classes make {pairs:,} binary problems, and merely storing their models "
            f"would take longer than {setting('time_limit')} allows. Raise it, or use fewer "
            "classes. If y holds measurements and not classes, fit a regression."
        )


def _solve_alone(
    data: TrainingSet, limits: Limits, hooks: Hooks, numbers: np.ndarray
) -> list[Answers]:
    count = len(numbers)
    jobs = min(effective_n_jobs(data.settings.n_jobs), count) if count > 1 else 1
    if data.layout.one_against_rest and jobs == 1 and not hooks.problem:
        shared = _with_new_cache(data, 0).gram  # Every problem has every row.
        hooks = replace(hooks, problem=lambda data, number: data.problem(number).with_gram(shared))
    # Wall-clock time, unlike the performance counter, means the same in another process.
    end = time.time() + limits.seconds_left()

    def tasks() -> Iterator[tuple]:
        for done, number in enumerate(numbers):
            if _is_too_late(data, end):
                return
            yield data, limits, hooks, end, int(number), math.ceil((count - done) / jobs)

    if jobs > 1:
        found = Parallel(n_jobs=jobs)(delayed(_solve_one)(*task) for task in tasks())
    else:
        with cores.held():
            found = [_solve_one(*task) for task in tasks()]
    return [each for each in found if each is not None]


def _is_too_late(data: TrainingSet, end: float) -> bool:
    """With many problems, even their set-up would overrun the time limit."""
    many = len(data.layout.pairs) >= _MANY_PROBLEMS
    return many and time.time() >= end and not data.settings.is_constrained


def _gathered(
    data: TrainingSet, stacks: list[Answers], alone: list[Answers], unsolved: int, tol: float
) -> Fits:
    """The answers of the batches, with those of the problems solved alone in their places."""
    answers, count = stacks + alone, len(data.layout.pairs)
    table = PairTable(
        answers, data.layout.pairs, data.names, data.codes, data.settings.has_rho, tol
    )

    def column(unreached: Any, figure: Callable[[Answers], Any]) -> np.ndarray:
        values = np.full(count, unreached)
        for each in answers:
            values[each.numbers] = figure(each)  # NumPy stores None as NaN.
        return values

    beta = _coefficients(answers, table.sources, (count, len(data.codes)))
    mu = [each.mu for each in alone if each.mu is not None]
    return Fits(
        beta=beta,
        own_w={each.numbers: each.w for each in alone if each.w is not None},
        b=column(0.0, lambda each: each.summary.b),
        rho=column(1.0, lambda each: each.summary.rho) if table.has_rho else None,
        mu=np.array(mu) if mu else None,
        delta=column(math.nan, lambda each: each.summary.delta),
        precision=column(np.int32(0), lambda each: each.precision),
        gap=column(math.inf, lambda each: each.summary.certificate.relative_gap),
        iterations=column(0, lambda each: each.iterations),
        radius=column(math.inf, lambda each: each.radius),
        offset_radius=column(math.inf, lambda each: each.offset_radius),
        summaries=table,
        warning=_warning(alone, unsolved, count),
    )


def _coefficients(
    answers: list[Answers], sources: np.ndarray, shape: tuple[int, int]
) -> Coefficients:
    """β from the answers that count: ``sources`` has the position of each problem's."""
    if not answers:
        return Coefficients(np.empty(0, dtype=int), np.empty(0, dtype=int), np.empty(0), shape)
    problems, rows, values = [], [], []
    for source, each in enumerate(answers):
        counts = sources[each.owners] == source
        problems.append(each.owners[counts])
        rows.append(each.rows[counts])
        values.append(each.beta[counts])
    return Coefficients(
        np.concatenate(problems), np.concatenate(rows), np.concatenate(values), shape
    )


def _warning(alone: list[Answers], unsolved: int, count: int) -> str | None:
    """One message for the whole fit, or None if every problem is certified."""
    if unsolved:
        return (
            f"Not certified: {setting('time_limit')} ran out before {unsolved:,} of the "
            f"{count:,} binary problems were solved, so predictions are poor. Raise it."
        )
    short = [each for each in alone if each.warning]
    if not short:
        return None
    worst = max(short, key=lambda each: each.summary.certificate.relative_gap).warning
    if count == 1:
        return worst
    return f"{worst} This is the worst of {len(short)} such pairs of classes, out of {count}."


def _watcher_of(data: TrainingSet, hooks: Hooks, number: int) -> Any:
    if isinstance(hooks.watcher, Printer) and data.layout.count > 2:
        hooks.watcher.prefix = "{} against {}  ".format(*data.sides(number))
    return hooks.watcher


def _with_new_cache(data: TrainingSet, number: int) -> Problem:
    return with_cache(data.problem(number), data.settings.cache_size)


def _solve_one(
    data: TrainingSet, limits: Limits, hooks: Hooks, end: float, number: int, turns_left: int
) -> Answers | None:
    if _is_too_late(data, end):
        return None
    # A problem may take a few times its fair share, but must leave time for those after it.
    limits = within(limits, (end - time.time()) * min(3 / (turns_left + 2), 1.0))
    settings, several = data.settings, data.layout.count > 2
    try:
        problem = (hooks.problem or _with_new_cache)(data, number)
        start = hooks.start.point(number, problem) if hooks.start else None
        limits = replace(limits, start=start)
        watcher = _watcher_of(data, hooks, number)
        outcome = run_routes(problem, settings.solver, settings.form, limits, watcher)
    except ClassesError as error:
        if several:
            error.name_classes(*data.sides(number))
        raise
    solution = outcome.solution
    support = solution.support
    radius, offset_radius = radii_of(outcome.proof, data.lengths(problem.gram, problem.rows))
    return Answers(
        numbers=number,
        summary=pair_summary(solution),
        iterations=solution.iterations or 0,
        radius=radius,
        offset_radius=offset_radius,
        owners=np.full(len(support), number),
        rows=problem.rows[support],
        beta=solution.beta[support],
        w=None if solution.w is None else compact(solution.w[None], len(data.layout.pairs)),
        mu=solution.mu,
        precision=solution.precision,
        warning=outcome.warning,
    )
