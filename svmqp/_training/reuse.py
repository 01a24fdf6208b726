"""What the fits of a search take over from each other: starts, binary problems and kernel values.

A search calls each model's own ``fit``, whatever wraps the SVM. Every fit of ours then comes to
``solve_with_reuse``, which compares what reached the SVM with what reached it one candidate ago.
So nothing is shared on the word of a pipeline, a resampler or a subclass.

    equal in both fits                            shared
    the rows and the kernel                       kernel values
    also y, the weights, and each setting but C   the checked problems, and the answer as a start
"""

from __future__ import annotations

import io
import pickle
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp._exceptions import UncertifiedWarning
from svmqp._kernels.kernel import Matrix
from svmqp._problem.inputs import checked_rows
from svmqp._solvers.contract import Limits
from svmqp._training.kernel_store import KernelStore, PathProblems, is_worth_storing
from svmqp._training.subproblems import Fits, Hooks, solve_all
from svmqp._training.training_set import TrainingSet

# One model may fit many SVMs, as bagging does. Each that is remembered costs a copy of its rows.
_MOST_REMEMBERED = 8
# Fits within this gap score alike wherever they began. At a looser one the start would show.
_LOOSEST_WARM_TOL = 1e-3


@dataclass(eq=False)
class FitLog:
    """What svmqp's estimators did inside one call of a model's ``fit``."""

    work: SharedWork
    gaps: list[float] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    shared: bool = False


_current_log: ContextVar[FitLog | None] = ContextVar("current_log", default=None)


def warn_uncertified(message: str, stacklevel: int = 4) -> None:
    """Warn the caller of ``fit``. A search takes the message instead, and warns once for all."""
    log = _current_log.get()
    if log is None:
        warnings.warn(message, UncertifiedWarning, stacklevel=stacklevel)
    else:
        log.warnings.append(message)


def solve_with_reuse(data: TrainingSet, limits: Limits, hooks: Hooks) -> Fits:
    """``solve_all``, which within a search uses the work of the fits before it."""
    log = _current_log.get()
    if log is None:
        return solve_all(data, limits, hooks)
    fits = log.work.solve(log, data, limits, hooks)
    log.gaps.append(float(np.max(fits.gap)))
    return fits


@dataclass(eq=False)
class _EarlierFit:
    data: TrainingSet  # With its own copy of X, since a step may later overwrite the caller's.
    kernel: object  # This and ``statement`` are fingerprints.
    statement: object = None
    problems: PathProblems | None = None
    answer: Fits | None = None


class SharedWork:
    """What a search remembers from one candidate to the next.

    ``common_rows`` gives the training rows of all the folds, if one K on them would repay itself.
    """

    def __init__(self, common_rows: Callable[[], Any] | None = None) -> None:
        self.common_rows = common_rows
        self.places: np.ndarray | None = None
        self.folds_begun = 0
        self.earlier: dict[int, _EarlierFit] = {}  # By their order within one model's fit.
        self.store: KernelStore | None = None  # On the common rows.
        self.store_kernel: object = None  # The fingerprint of its kernel.

    def begin_fold(self, places: np.ndarray | None) -> None:
        """``places`` says where the fold's training rows are among the common ones."""
        self.places = places
        self.folds_begun += 1
        self.earlier.clear()

    @contextmanager
    def logged(self) -> Iterator[FitLog]:
        """Let the fits inside the block share work, and collect their gaps and warnings."""
        log = FitLog(self)
        token = _current_log.set(log)
        try:
            yield log
        finally:
            _current_log.reset(token)

    def solve(self, log: FitLog, data: TrainingSet, limits: Limits, hooks: Hooks) -> Fits:
        order = len(log.gaps)
        if order >= _MOST_REMEMBERED:
            return solve_all(data, limits, hooks)
        earlier = self._on_same_rows(log, order, data)
        statement = _statement(data)
        if statement == earlier.statement:
            log.shared = True
        else:
            earlier.statement, earlier.answer = statement, None
            if earlier.problems:
                earlier.problems.forget()
        earlier.data = replace(data, X=earlier.data.X)
        if earlier.answer is not None and _may_start_warm(limits):
            hooks = replace(hooks, start=earlier.answer)
        # Pairs of classes that are fitted in other processes cannot reach this one's cache.
        if earlier.problems and data.settings.n_jobs in (None, 1):
            hooks = replace(hooks, problem=earlier.problems)
        earlier.answer = solve_all(earlier.data, limits, hooks)
        return earlier.answer

    def _on_same_rows(self, log: FitLog, order: int, data: TrainingSet) -> _EarlierFit:
        """The earlier fit with these rows and this kernel, or a blank one in its place."""
        kernel, earlier = _fingerprint(data.kernel), self.earlier.get(order)
        if earlier and earlier.kernel == kernel and _same_rows(earlier.data.X, data.X):
            log.shared |= is_worth_storing(data.kernel)
            return earlier
        fresh = _EarlierFit(replace(data, X=data.X.copy()), kernel)
        self.earlier[order] = fresh
        if order > 0:  # cache_size goes to the first SVM of a model alone.
            return fresh
        fresh.problems = self._from_common_store(data, kernel)
        if fresh.problems:
            log.shared |= self.folds_begun > 1
        else:
            store = KernelStore(fresh.data.X, data.kernel)
            fresh.problems = PathProblems(store, np.arange(len(data.y)))
        return fresh

    def _from_common_store(self, data: TrainingSet, kernel: object) -> PathProblems | None:
        """None, unless the fold's rows reached the SVM unchanged, with the other folds' kernel."""
        if self.common_rows is None or self.places is None or not is_worth_storing(data.kernel):
            return None
        if data.settings.gamma == "scale" and not callable(data.settings.kernel):
            return None  # Each fold learns a gamma of its own.
        if self.store is None:
            try:
                self.store = KernelStore(checked_rows(self.common_rows(), data.kernel), data.kernel)
            except (TypeError, ValueError):  # Such as text, which a step turns into numbers.
                self.common_rows = None
                return None
            self.store_kernel = kernel
        if kernel == self.store_kernel and _same_rows(self.store.X[self.places], data.X):
            return PathProblems(self.store, self.places)
        return None


def _may_start_warm(limits: Limits) -> bool:
    """A fit that is cut short, as by ``max_iter``, ends at a point that depends on its start."""
    return limits.tol <= _LOOSEST_WARM_TOL and not limits.options


def _statement(data: TrainingSet) -> object:
    """A fingerprint of all that states the problems, but for the rows and C."""
    targets = (data.codes, data.names) if data.names else data.y
    return _fingerprint((replace(data.settings, C=1.0), targets, data.weights, data.sample_weight))


def _same_rows(first: Matrix, second: Matrix) -> bool:
    """Both come from ``checked_rows``, so sparse ones are in canonical form."""
    if type(first) is not type(second) or first.shape != second.shape:
        return False
    if first.dtype != second.dtype:
        return False
    if sp.issparse(first):
        parts = ("indptr", "indices", "data")
        return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in parts)
    if first.dtype.hasobject:
        pairs = zip(first.flat, second.flat, strict=True)
        return all(a is b for a, b in pairs) or _fingerprint(first) == _fingerprint(second)
    return np.array_equal(first, second)


class _FunctionsById(pickle.Pickler):
    """``clone`` copies every setting but functions and classes, which may have no name to store."""

    def persistent_id(self, value: Any) -> int | None:
        return id(value) if isinstance(value, FunctionType | type) else None


def _fingerprint(value: Any) -> object:
    """Equal only for values of equal content, while both values are alive. Never unpickled."""
    file = io.BytesIO()
    pickler = _FunctionsById(file)
    pickler.fast = True  # Without a memo, a copy is written just as the original is.
    try:
        pickler.dump(value)
    except Exception:  # A user's object may refuse in any way. It then equals nothing.
        return object()
    return file.getvalue()
