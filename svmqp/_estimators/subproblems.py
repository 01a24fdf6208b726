"""Solving all the binary problems of a training set."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from joblib import Parallel, delayed, effective_n_jobs

from svmqp._certificate.point import Point
from svmqp._driver.solve import Printer, Watcher, run_routes, with_cache
from svmqp._driver.summary import PairSummary
from svmqp._estimators.training_set import TrainingSet
from svmqp._exceptions import ClassesError
from svmqp._problem.problem import Problem
from svmqp._resources import cores
from svmqp._solvers.contract import Limits


@dataclass(frozen=True, eq=False)
class Fits:
    """The answers, a line for each problem, in the problem's own signs."""

    beta: sp.csr_array  # A column for each row of the training set, and no stored zero.
    w: np.ndarray | None  # With a polynomial kernel: on its monomials, and NaN where β predicts.
    b: np.ndarray
    rho: np.ndarray | None  # The second offset of a ν form.
    mu: np.ndarray | None
    delta: np.ndarray  # NaN where the penalty has none.
    precision: np.ndarray
    gap: np.ndarray
    iterations: np.ndarray
    summaries: Sequence[PairSummary]  # Only the worst is read by a fit, so it may be lazy.
    warnings: Mapping[int, str]  # Why each uncertified problem is so.

    @property
    def warning(self) -> str | None:
        """One message for the whole fit, or None if every problem is certified."""
        if not self.warnings:
            return None
        worst = self.warnings[max(self.warnings, key=self.gap.__getitem__)]
        if len(self.b) == 1:
            return worst
        count = len(self.warnings)
        return f"{worst} This is the worst of {count} such pairs of classes, out of {len(self.b)}."

    def point(self, number: int, problem: Problem) -> Point:
        """An answer as the start for a like problem on the same rows."""
        beta, delta = self.beta[[number]].toarray()[0, problem.rows], float(self.delta[number])
        return Point(
            w=self.w[number] if self.w is not None and problem.kernel.is_linear else None,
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


class _Answer(NamedTuple):
    rows: np.ndarray
    beta: np.ndarray
    w: np.ndarray | None
    mu: np.ndarray | None
    precision: int
    iterations: int
    summary: PairSummary
    warning: str | None


def solve_all(data: TrainingSet, limits: Limits, hooks: Hooks) -> Fits:
    count = len(data.layout.pairs)
    jobs = min(effective_n_jobs(data.settings.n_jobs), count)
    if data.layout.one_against_rest and jobs == 1 and not hooks.problem:
        shared = _with_new_cache(data, 0).gram  # Every problem has every row.
        hooks = replace(hooks, problem=lambda data, number: data.problem(number).with_gram(shared))
    # Wall-clock time, unlike the performance counter, means the same in another process.
    solve = partial(_solve_one, data, limits, hooks, time.time() + limits.seconds_left())
    turns = [math.ceil((count - done) / jobs) for done in range(count)]
    if jobs == 1:
        with cores.held():
            answers = list(map(solve, range(count), turns))
    else:
        answers = Parallel(n_jobs=jobs)(map(delayed(solve), range(count), turns))
    rows, beta, w, mu, precision, iterations, summaries, warnings = zip(*answers, strict=True)
    entries = np.concatenate(beta), np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    return Fits(
        beta=sp.csr_array(entries, shape=(count, len(data.codes))),
        w=_stacked(w),
        b=np.array([each.b for each in summaries]),
        rho=None if summaries[0].rho is None else np.array([each.rho for each in summaries]),
        mu=None if mu[0] is None else np.array(mu),
        precision=np.array(precision),
        delta=np.array([math.nan if each.delta is None else each.delta for each in summaries]),
        gap=np.array([each.certificate.relative_gap for each in summaries]),
        iterations=np.array(iterations),
        summaries=summaries,
        warnings={number: text for number, text in enumerate(warnings) if text},
    )


def _stacked(weights: Sequence[np.ndarray | None]) -> np.ndarray | None:
    size = next((len(w) for w in weights if w is not None), None)
    if size is None:
        return None
    return np.array([np.full(size, np.nan) if w is None else w for w in weights])


def _with_new_cache(data: TrainingSet, number: int) -> Problem:
    return with_cache(data.problem(number), data.settings.cache_size)


def _solve_one(
    data: TrainingSet, limits: Limits, hooks: Hooks, end: float, number: int, turns_left: int
) -> _Answer:
    # A problem may take a few times its fair share, but must leave time for those after it.
    deadline = time.perf_counter() + (end - time.time()) * min(3 / (turns_left + 2), 1.0)
    settings, several = data.settings, data.layout.count > 2
    try:
        problem = (hooks.problem or _with_new_cache)(data, number)
        start = hooks.start.point(number, problem) if hooks.start else None
        limits = replace(limits, start=start, _deadline=deadline)
        if isinstance(hooks.watcher, Printer) and several:
            hooks.watcher.prefix = "{} against {}  ".format(*data.sides(number))
        outcome = run_routes(problem, settings.solver, settings.form, limits, hooks.watcher)
    except ClassesError as error:
        if several:
            error.name_classes(*data.sides(number))
        raise
    solution = outcome.solution
    support = solution.support
    return _Answer(
        problem.rows[support],
        solution.beta[support],
        solution.w,
        solution.mu,
        solution.precision,
        solution.iterations or 0,
        solution.summary().pairs[0],
        outcome.warning,
    )
