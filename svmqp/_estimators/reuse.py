"""What the fits of a search take over from each other: binary problems, and kernel columns."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmqp._driver.solve import with_cache
from svmqp._estimators.training_set import TrainingSet
from svmqp._kernels.gram import Gram
from svmqp._kernels.grams import gram_of
from svmqp._kernels.shared import reading_from
from svmqp._problem.inputs import checked_rows
from svmqp._problem.problem import Problem
from svmqp._resources import affordable
from svmqp._validation import number


class KernelStore:
    """Columns of K on the rows X, for fits on any of them. Each pair of classes has its own."""

    def __init__(self, X: Any, y: Any) -> None:
        self.X, self.y = X, y
        self.wholes: dict[tuple, tuple[np.ndarray, Gram]] = {}

    def gram(self, problem: Problem, data: TrainingSet, places: np.ndarray) -> Gram | None:
        """The problem's K, if it can be had from here. ``places`` finds the data's rows in X."""
        kernel, own = data.kernel, places[problem.rows]
        if kernel.is_linear or kernel.is_precomputed:
            return None
        labels = tuple(np.unique(data.y[problem.rows])) if _row_sets(data) > 1 else ()
        if (key := (labels, kernel.gamma)) not in self.wholes:
            X = self.X = checked_rows(self.X, kernel)
            rows = np.flatnonzero(np.isin(self.y, labels)) if labels else np.arange(X.shape[0])
            whole = gram_of(X[rows] if labels else X, kernel)
            self.wholes[key] = rows, whole.with_cache(_megabytes(data) * 2**20)
        rows, whole = self.wholes[key]
        # A problem may have restated its kernel, and then has other entries.
        if type(whole) is not type(problem.gram) or not np.isin(own, rows).all():
            return None
        return reading_from(whole, np.searchsorted(rows, own), problem.gram)


class PathProblems:
    """The binary problems of one fold, which along a path change only in C."""

    def __init__(self, store: KernelStore, places: np.ndarray) -> None:
        self.store, self.places = store, places
        self.problems: dict[int, Problem] = {}

    def __call__(self, data: TrainingSet, position: int) -> Problem:
        if position in self.problems:
            return self.problems[position].replace(penalty=data.penalty, C=data.C)
        problem = data.problem(position)
        # With many classes, the pairs' copies of their rows add up to many times X.
        if _row_sets(data) > 1 and 8 * problem.X.size > _megabytes(data) * 2**20:
            return with_cache(problem, data.settings.cache_size)
        gram = self.store.gram(problem, data, self.places)
        problem = problem.with_gram(gram) if gram else with_cache(problem, _megabytes(data))
        self.problems[position] = problem
        return problem


def _row_sets(data: TrainingSet) -> int:
    return 1 if data.layout.one_against_rest else len(data.layout.pairs)


def _megabytes(data: TrainingSet) -> float:
    """The cache for each set of rows, when all of them are kept at once."""
    size, count = number("cache_size", data.settings.cache_size, above=0), _row_sets(data)
    return size if count == 1 else affordable(size * 2**20) / 2**20 / count
