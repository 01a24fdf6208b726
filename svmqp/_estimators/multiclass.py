"""One against one: from labelled rows to a problem for each pair of classes, and back to votes."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.utils.validation import column_or_1d

from svmqp._driver.solve import Printer, Watcher, run_routes, with_cache
from svmqp._driver.summary import PairSummary
from svmqp._exceptions import InputError, NotSeparableError
from svmqp._kernels.kernel import Kernel, Matrix, resolve_kernel
from svmqp._penalties.penalties import Penalty, resolve_penalty
from svmqp._problem.inputs import (
    checked_labels,
    checked_rows,
    checked_weights,
    weighted_classes,
)
from svmqp._problem.problem import Problem, checked_C, take_rows
from svmqp._resources import cores
from svmqp._solvers.contract import Limits


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Checked rows of any number of classes, with gamma and the class weights resolved once."""

    X: Matrix
    y: np.ndarray
    classes: np.ndarray
    codes: np.ndarray  # Each row's position in ``classes``, or −1 if it has no weight.
    weights: np.ndarray
    class_weight: np.ndarray
    penalty: Penalty
    C: float
    kernel: Kernel

    def rows(self, pair: tuple[int, int]) -> np.ndarray:
        return np.flatnonzero((self.codes == pair[0]) | (self.codes == pair[1]))

    def problem(self, pair: tuple[int, int]) -> Problem:
        """The pair's problem, whose ``rows`` are numbered as in the data."""
        rows = self.rows(pair)
        X, s = take_rows(self.X, rows, self.kernel), self.weights[rows]
        problem = Problem(X, self.codes[rows], self.penalty, self.C, self.kernel, sample_weight=s)
        problem.rows, problem.given_rows = rows, len(self.y)
        problem.classes = self.classes[list(pair)]
        return problem


@dataclass(frozen=True, eq=False)
class PairFit:
    summary: PairSummary
    support: np.ndarray
    beta: np.ndarray
    w: np.ndarray | None
    warning: str | None


def class_pairs(count: int) -> list[tuple[int, int]]:
    return list(combinations(range(count), 2))


def training_set(settings: Any, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
    """``settings`` has ``SVM``'s parameters as attributes."""
    penalty, C = resolve_penalty(settings.penalty), checked_C(settings.C)
    X = checked_rows(X, settings.kernel)
    if np.asarray(y).ndim == 2:
        y = column_or_1d(y, warn=True)
    y = checked_labels(y, X.shape[0])
    s = checked_weights(sample_weight, len(y))
    kernel = resolve_kernel(settings.kernel, settings.gamma, settings.degree, settings.coef0, X, s)
    classes = weighted_classes(y, s)
    codes = np.searchsorted(classes, y).clip(max=len(classes) - 1)
    class_weight = _class_weight(settings.class_weight, classes, np.bincount(codes, s))
    s = s * class_weight[codes]
    if not class_weight.all():
        classes, class_weight = weighted_classes(y, s), class_weight[class_weight > 0]
        codes = np.searchsorted(classes, y)
    return TrainingSet(
        X, y, classes, np.where(s > 0, codes, -1), s, class_weight, penalty, C, kernel
    )


def _class_weight(setting: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    if setting is None:
        return np.ones(len(classes))
    if isinstance(setting, str) and setting == "balanced":
        return totals.sum() / (len(classes) * totals)
    if not isinstance(setting, Mapping):
        raise InputError(f"class_weight must be a dict, 'balanced' or None, not {setting!r}.")
    labels = classes.tolist()
    # A fold may lack a class, so a spare key is a mistake only when a class has no key.
    if (spare := set(setting) - set(labels)) and set(labels) - set(setting):
        raise InputError(f"class_weight names {spare.pop()!r}, which is not among {labels}.")
    try:
        return checked_weights([setting.get(label, 1.0) for label in labels], len(labels))
    except InputError:
        raise InputError(
            f"Each class_weight must be finite and not negative, and not all zero: {setting!r}."
        ) from None


def fit_pairs(
    data: TrainingSet, settings: Any, limits: Limits, watcher: Watcher | None
) -> list[PairFit]:
    pairs = class_pairs(len(data.classes))
    jobs = min(effective_n_jobs(settings.n_jobs), len(pairs))
    # Wall-clock time, unlike the performance counter, means the same in another process.
    end = time.time() + limits.seconds_left()
    fit = partial(
        _fit_pair, data, settings.solver, settings.form, settings.cache_size, limits, watcher, end
    )
    turns = [math.ceil((len(pairs) - done) / jobs) for done in range(len(pairs))]
    if jobs == 1:
        with cores.held():
            return list(map(fit, pairs, turns))
    return Parallel(n_jobs=jobs)(map(delayed(fit), pairs, turns))


def _fit_pair(
    data: TrainingSet,
    solver: Any,
    form: str,
    cache_size: float,
    limits: Limits,
    watcher: Watcher | None,
    end: float,
    pair: tuple[int, int],
    turns_left: int,
) -> PairFit:
    # A pair may take a few times its fair share, but must leave time for those after it.
    allowed = (end - time.time()) * min(3 / (turns_left + 2), 1.0)
    limits = replace(limits, _deadline=time.perf_counter() + allowed)
    problem = data.problem(pair)
    if isinstance(watcher, Printer) and len(data.classes) > 2:
        watcher.prefix = f"{problem.classes[0]} against {problem.classes[1]}  "
    try:
        outcome = run_routes(with_cache(problem, cache_size), solver, form, limits, watcher)
    except NotSeparableError as error:
        if len(data.classes) > 2:
            error.args = (f"Classes {problem.classes[0]} and {problem.classes[1]}: {error}",)
        raise
    solution = outcome.solution
    support = solution.support
    return PairFit(
        solution._pair_summary(),
        problem.rows[support],
        solution.beta[support],
        solution.w,
        outcome.warning,
    )


def votes(scores: np.ndarray, count: int, break_ties: bool) -> np.ndarray:
    """Wins for each class from ``SVC``'s pair scores, plus under ⅓ for the size of the wins."""
    first, second = np.eye(count)[np.array(class_pairs(count)).T]
    wins = (scores > 0) @ (first - second) + second.sum(axis=0)
    if not break_ties:
        return wins
    confidence = scores @ (first - second)
    return wins + confidence / (3 * (np.abs(confidence) + 1))
