"""Solving all the binary problems of a training set."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from joblib import Parallel, delayed, effective_n_jobs

from svmqp._certificate.point import Point
from svmqp._driver.progress import Printer, Watcher
from svmqp._driver.resume import resume
from svmqp._driver.solve import run_routes, with_cache
from svmqp._driver.summary import PairSummary
from svmqp._estimators.batches import FEWEST_PAIRS, solve_batches
from svmqp._estimators.pair_table import PairTable
from svmqp._estimators.training_set import TrainingSet
from svmqp._exceptions import ClassesError, setting
from svmqp._kernels.kernel import dense
from svmqp._model.svc_layout import REST_NAME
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
    table = PairTable(data.layout.pairs, (*data.names, REST_NAME), data.settings.has_rho)
    sizes = np.bincount(data.codes[data.codes >= 0], minlength=data.layout.count)
    in_pair = sizes[data.layout.pairs].sum(axis=1) if data.layout.shares_lines else sizes.sum()
    table.fill(np.arange(len(table)), rows=in_pair)
    with cores.held():
        beta = solve_batches(data, limits, table)
    for number in np.flatnonzero(table.certified).tolist() if hooks.watcher else ():
        _watcher_of(data, hooks, number)("smo", -1, table.columns["gap"][number])
    left = np.flatnonzero(~table.certified).tolist()
    answers = zip(left, _solve_alone(data, limits, hooks, left), strict=True)
    return _gathered(data, table, beta, {number: each for number, each in answers if each})


def _solve_alone(
    data: TrainingSet, limits: Limits, hooks: Hooks, numbers: list[int]
) -> list[_Answer | None]:
    count = len(numbers)
    jobs = max(min(effective_n_jobs(data.settings.n_jobs), count), 1)
    if data.layout.one_against_rest and jobs == 1 and not hooks.problem:
        shared = _with_new_cache(data, 0).gram  # Every problem has every row.
        hooks = replace(hooks, problem=lambda data, number: data.problem(number).with_gram(shared))
    # Wall-clock time, unlike the performance counter, means the same in another process.
    solve = partial(_solve_one, data, limits, hooks, time.time() + limits.seconds_left())
    turns = [math.ceil((count - done) / jobs) for done in range(count)]
    if jobs > 1:
        return Parallel(n_jobs=jobs)(map(delayed(solve), numbers, turns))
    with cores.held():
        return list(map(solve, numbers, turns))


def _gathered(
    data: TrainingSet,
    table: PairTable,
    beta: sp.csr_array,
    answers: dict[int, _Answer],
) -> Fits:
    """The batches' β, with the answers of the problems that were solved alone in their places."""
    count, alone = len(table), answers.values()
    w = dense(beta @ data.X) if data.kernel.is_linear and beta.nnz else None
    if answers:
        kept = sp.diags_array(np.isin(np.arange(count), list(answers), invert=True).astype(float))
        numbers = np.repeat(list(answers), [len(each.rows) for each in alone])
        rows = np.concatenate([each.rows for each in alone])
        values = np.concatenate([each.beta for each in alone])
        beta = sp.csr_array((values, (numbers, rows)), beta.shape) + kept @ beta
    size = next((len(each.w) for each in alone if each.w is not None), None)
    if w is None and (size or data.kernel.is_linear):
        w = np.full((count, size or data.X.shape[1]), 0.0 if data.kernel.is_linear else np.nan)
    rho, mu = np.ones(count), [each.mu for each in alone if each.mu is not None]
    for number, each in answers.items():
        table.adopt(number, each.summary, iterations=each.iterations, precision=each.precision)
        rho[number] = each.summary.rho or 0.0
        if w is not None and each.w is not None:
            w[number] = each.w
    unreached = [n for n in np.flatnonzero(~table.certified).tolist() if n not in answers]
    late = (
        f"Not certified: {setting('time_limit')} ran out before {len(unreached):,} of the "
        f"{count:,} binary problems were solved, so predictions are poor. Raise it."
    )
    warnings = dict.fromkeys(unreached, late)
    warnings |= {number: each.warning for number, each in answers.items() if each.warning}
    columns = ("b", "delta", "precision", "gap", "iterations")
    return Fits(
        beta=beta,
        w=w,
        rho=rho if table.has_rho else None,
        mu=np.array(mu) if mu else None,
        summaries=table,
        warnings=warnings,
        **{name: table.columns[name] for name in columns},
    )


def _watcher_of(data: TrainingSet, hooks: Hooks, number: int) -> Any:
    if isinstance(hooks.watcher, Printer) and data.layout.count > 2:
        hooks.watcher.prefix = "{} against {}  ".format(*data.sides(number))
    return hooks.watcher


def _with_new_cache(data: TrainingSet, number: int) -> Problem:
    return with_cache(data.problem(number), data.settings.cache_size)


def _solve_one(
    data: TrainingSet, limits: Limits, hooks: Hooks, end: float, number: int, turns_left: int
) -> _Answer | None:
    # With many problems, even their set-up would overrun the time limit.
    many = len(data.layout.pairs) >= FEWEST_PAIRS
    if many and time.time() >= end and not data.settings.is_constrained:
        return None
    # A problem may take a few times its fair share, but must leave time for those after it.
    limits = limits.within((end - time.time()) * min(3 / (turns_left + 2), 1.0))
    settings, several = data.settings, data.layout.count > 2
    try:
        problem = (hooks.problem or _with_new_cache)(data, number)
        start = hooks.start.point(number, problem) if hooks.start else None
        limits = replace(limits, start=start)
        watcher = _watcher_of(data, hooks, number)
        job = problem, settings.solver, settings.form, limits, watcher
        last = hooks.start.summaries[number].solver if hooks.start else None
        outcome = resume(*job, last) if last else run_routes(*job)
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
