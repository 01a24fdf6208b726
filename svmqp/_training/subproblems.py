"""Solving all the binary problems of a training set."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from svmqp._certificate.radii import radii_of
from svmqp._driver.progress import Printer, Watcher
from svmqp._driver.solution import pair_summary
from svmqp._driver.solve import run_routes, with_cache
from svmqp._driver.start import first_point
from svmqp._exceptions import ClassesError, InputError, setting
from svmqp._model.weights import compact
from svmqp._problem.problem import Problem
from svmqp._resources import cores
from svmqp._solvers.contract import Limits, for_turn
from svmqp._training.against_rest import solve_against_rest
from svmqp._training.batches import solve_batches
from svmqp._training.fits import Fits, gathered
from svmqp._training.pair_table import Answers
from svmqp._training.training_set import TrainingSet

# From this many binary problems, those that the time limit leaves get no model at all.
_MANY_PROBLEMS = 20
# A fit writes about this many numbers for each pair. A first write to memory is slow.
_NUMBERS_PER_PAIR, _SECONDS_PER_NUMBER = 20, 1e-8
# How far past its time limit a fit may go in storing its model.
_GRACE_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Hooks:
    """How a caller can follow a fit, and give it what earlier fits have learnt."""

    watcher: Watcher | None = None
    start: Fits | None = None  # Of a fit on the same rows, labels and weights.
    problem: Callable[[TrainingSet, int], Problem] | None = None  # Gives each, with its cache.


def solve_all(data: TrainingSet, limits: Limits, hooks: Hooks) -> Fits:
    _refuse_too_many(data, limits)
    count = len(data.layout.pairs)
    answers = solve_batches(data, limits, hooks.start) or solve_against_rest(data, limits)
    is_left = np.ones(count, dtype=bool)
    for stack in answers:
        gaps = np.asarray(stack.summary.certificate.relative_gap)
        is_left[stack.numbers] = ~(gaps <= limits.tol)
        if hooks.watcher:
            for number, gap in zip(stack.numbers, gaps, strict=True):
                _watcher_of(data, hooks, number)(stack.summary.solver, -1, gap)
    alone = _solve_alone(data, limits, hooks, np.flatnonzero(is_left))
    return gathered(data, answers, alone, int(is_left.sum()) - len(alone), limits.tol)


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
    if data.layout.one_against_rest and count and jobs == 1 and not hooks.problem:
        first = _with_new_cache(data, 0)  # Every problem has every row.
        hooks = replace(hooks, problem=lambda data, number: data.against_rest(number, first))

    def tasks() -> Iterator[tuple]:
        for done, number in enumerate(numbers):
            if _is_too_late(data, limits):
                return
            turns_left = math.ceil((count - done) / jobs)
            yield data, limits, hooks, int(number), turns_left, math.ceil(count / jobs)

    if jobs > 1:
        found = Parallel(n_jobs=jobs)(delayed(_solve_one)(*task) for task in tasks())
    else:
        with cores.held():
            found = list(starmap(_solve_one, tasks()))
    return [each for each in found if each is not None]


def _is_too_late(data: TrainingSet, limits: Limits) -> bool:
    """With many problems, even their set-up would overrun the time limit."""
    many = len(data.layout.pairs) >= _MANY_PROBLEMS
    return many and limits.seconds_left() <= 0 and not data.settings.is_constrained


def _watcher_of(data: TrainingSet, hooks: Hooks, number: int) -> Any:
    if isinstance(hooks.watcher, Printer) and data.layout.count > 2:
        hooks.watcher.prefix = "{} against {}  ".format(*data.sides(number))
    return hooks.watcher


def _with_new_cache(data: TrainingSet, number: int) -> Problem:
    return with_cache(data.problem(number), data.settings.cache_size)


def _solve_one(
    data: TrainingSet, limits: Limits, hooks: Hooks, number: int, turns_left: int, turns: int
) -> Answers | None:
    if _is_too_late(data, limits):
        return None
    limits = for_turn(limits, turns_left, turns)
    settings, several = data.settings, data.layout.count > 2
    try:
        problem = (hooks.problem or _with_new_cache)(data, number)
        if hooks.start:
            limits = replace(limits, start=first_point(problem, hooks.start.point(number, problem)))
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
