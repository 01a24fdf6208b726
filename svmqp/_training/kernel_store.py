"""One kernel matrix for many fits of a search, and the binary problems that read from it."""

from __future__ import annotations

import numpy as np

from svmqp._driver.solve import with_cache
from svmqp._kernels.kernel import Kernel, Matrix
from svmqp._kernels.shared import SharedGram
from svmqp._problem.problem import Problem
from svmqp._resources import affordable
from svmqp._training.training_set import TrainingSet
from svmqp._validation import number

# The share of ``cache_size`` that K may take. The rest is for the solvers' own columns.
_STORED_SHARE = 0.75
_MEGABYTE = 2**20
_ENTRY_BYTES = 8


def is_worth_storing(kernel: Kernel) -> bool:
    """Linear solvers work on the rows themselves, and a precomputed K is stored already."""
    return not (kernel.is_linear or kernel.is_precomputed)


class KernelStore:
    """K on the checked rows X, if it fits. It is computed when a problem first asks for it."""

    def __init__(self, X: Matrix, kernel: Kernel) -> None:
        self.X = X
        self.kernel = kernel
        self.K = np.empty((0, 0))
        self.error = np.empty(0)
        self.was_asked = False

    def attached(self, problem: Problem, rows: np.ndarray, room: float) -> Problem:
        """The problem, whose rows are these of X, reading from K if that fits in ``room`` bytes."""
        own = problem.gram
        if not is_worth_storing(self.kernel) or own.given is not own:
            return problem
        if not self.was_asked:
            self._fill(room)
            self.was_asked = True
        if not self.K.size:
            return problem
        return problem.with_gram(SharedGram(own, self.K, self.error, rows))

    def _fill(self, room: float) -> None:
        needed = _ENTRY_BYTES * self.X.shape[0] ** 2
        if needed <= min(_STORED_SHARE * room, affordable(needed)):
            whole = self.kernel.gram(self.X)
            self.K = whole.matrix()
            self.error = np.broadcast_to(whole.entry_error, whole.n)


class PathProblems:
    """The binary problems of one fold, which along a path change only in C."""

    def __init__(self, store: KernelStore, places: np.ndarray) -> None:
        self.store = store
        self.places = places  # Where the fold's rows are in the store.
        self.problems: dict[int, Problem] = {}

    def forget(self) -> None:
        """Begin another path on the same rows."""
        self.problems.clear()

    def __call__(self, data: TrainingSet, position: int) -> Problem:
        if position in self.problems:
            return self.problems[position].replace(penalty=data.penalty, C=data.C)
        room = number("cache_size", data.settings.cache_size, above=0) * _MEGABYTE
        problem = data.problem(position)
        problem = self.store.attached(problem, self.places[problem.rows], room)
        room -= self.store.K.nbytes
        count = len(data.layout.pairs)
        share = room if count == 1 else affordable(room) / count
        # With many classes, the pairs' copies of their rows add up to many times X.
        if count > 1 and _ENTRY_BYTES * problem.X.size > share:
            return with_cache(problem, room / _MEGABYTE)
        self.problems[position] = with_cache(problem, share / _MEGABYTE)
        return self.problems[position]
