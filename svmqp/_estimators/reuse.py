"""What the fits of a search take over from each other: binary problems, and kernel values."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmqp._driver.solve import with_cache
from svmqp._estimators.training_set import TrainingSet
from svmqp._kernels.grams import gram_of
from svmqp._kernels.shared import SharedGram
from svmqp._problem.inputs import checked_rows
from svmqp._problem.problem import Problem
from svmqp._resources import affordable
from svmqp._validation import number

# The share of ``cache_size`` that K may take. The rest is for the solvers.
_STORED_SHARE = 0.75


class KernelStore:
    """K on the rows X, if it fits, for fits with one kernel on any of those rows."""

    def __init__(self, X: Any) -> None:
        self.X, self.K, self.error = X, np.empty((0, 0)), np.empty(0)
        self.filled = False

    def shared(self, problem: Problem, rows: np.ndarray, room: float) -> Problem:
        """The problem, whose rows are these of X, reading from K if it can."""
        kernel, own = problem.kernel, problem.gram
        if kernel.is_linear or kernel.is_precomputed or own.given is not own:
            return problem
        if not self.filled:
            X = checked_rows(self.X, kernel)
            if (needed := 8 * X.shape[0] ** 2) <= min(_STORED_SHARE * room, affordable(needed)):
                whole = gram_of(X, kernel)
                self.K, self.error = whole.matrix(), np.broadcast_to(whole.entry_error, whole.n)
            self.filled = True
        if not self.K.size:
            return problem
        return problem.with_gram(SharedGram(own, self.K, self.error, rows))


class PathProblems:
    """The binary problems of one fold, which along a path change only in C."""

    def __init__(self, store: KernelStore, places: np.ndarray) -> None:
        self.store, self.places = store, places  # Where the fold's rows are in the store.
        self.problems: dict[int, Problem] = {}

    def __call__(self, data: TrainingSet, position: int) -> Problem:
        if position in self.problems:
            return self.problems[position].replace(penalty=data.penalty, C=data.C)
        room = number("cache_size", data.settings.cache_size, above=0) * 2**20
        problem = data.problem(position)
        problem = self.store.shared(problem, self.places[problem.rows], room)
        room, count = room - self.store.K.nbytes, len(data.layout.pairs)
        share = room if count == 1 else affordable(room) / count
        # With many classes, the pairs' copies of their rows add up to many times X.
        if count > 1 and 8 * problem.X.size > share:
            return with_cache(problem, room / 2**20)
        self.problems[position] = with_cache(problem, share / 2**20)
        return self.problems[position]
