"""What the fits along one path take over from each other: the last answer, and the kernel cache.

A search sets a ``PathMemory`` as the ``warm_start`` of each SVM in its model, and then calls the
model's own ``fit``. The memory compares what reaches the SVM with what reached it before, so
nothing is shared on the word of a pipeline, a resampler or a subclass.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Self

from svmqp._driver.solve import with_cache
from svmqp._problem.problem import Problem
from svmqp._resources import affordable
from svmqp._solvers.contract import Limits
from svmqp._training.fits import Fits
from svmqp._training.settings import Settings
from svmqp._training.subproblems import Hooks, solve_all
from svmqp._training.training_set import TrainingSet
from svmqp._training.warm_start import WarmStart, digest, digest_of

# One model may fit many SVMs, as bagging does. Only the first keeps its kernel cache.
_MOST_REMEMBERED = 8
# Fits within this gap score alike wherever they began. At a looser one the start would show.
_LOOSEST_WARM_TOL = 1e-3
_MEGABYTE = 2**20


@dataclass(eq=False)
class _EarlierFit:
    data: TrainingSet  # With a copy of X, since a step may later overwrite the caller's.
    rows: object  # Their digest.
    fits: Fits | None = None
    problems: dict[int, Problem] = field(default_factory=dict)

    def has_kernel_of(self, data: TrainingSet) -> bool:
        own = self.data
        if own.settings.has_free_intercept != data.settings.has_free_intercept:
            return False  # Only with an intercept is K centred.
        # ``clone`` copies a kernel that is an object, such as a ``partial``.
        return own.kernel == data.kernel or digest(own.kernel) == digest(data.kernel)

    def problem(self, data: TrainingSet, number: int) -> Problem:
        """A binary problem, on the kernel values that earlier fits have computed for it."""
        settings, known = data.settings, self.problems.get(number)
        if known is not None:
            if _has_same_constraints(self.data.settings, settings):
                return known.replace(penalty=data.penalty, C=data.C)
            return data.problem(number).with_gram(known.gram)
        problem, count = data.problem(number), len(data.layout.pairs)
        room = settings.cache_size * _MEGABYTE
        share = room if count == 1 else affordable(room) / count
        # With many classes, the pairs' copies of their rows add up to many times X.
        is_too_large = count > 1 and problem.X.size * problem.X.dtype.itemsize > share
        if is_too_large or not _has_same_constraints(self.data.settings, settings):
            return with_cache(problem, settings.cache_size)
        self.problems[number] = with_cache(problem, share / _MEGABYTE)
        return self.problems[number]


def _has_same_constraints(first: Settings, second: Settings) -> bool:
    if first.is_constrained or second.is_constrained:  # SciPy's objects cannot be compared.
        return first is second
    names = ("nu", "epsilon", "quantile", "l1_ratio")
    return all(getattr(first, name) == getattr(second, name) for name in names)


class PathMemory(WarmStart):
    """It also takes the gaps and the warnings of the fits, so that a search can warn once."""

    def __init__(self) -> None:
        self.earlier: dict[int, _EarlierFit] = {}  # By their order within one model's fit.
        self.begin_model()

    def begin_model(self) -> None:
        self.gaps: list[float] = []
        self.warnings = []

    def solve(self, data: TrainingSet, limits: Limits, hooks: Hooks) -> Fits:
        order, rows = len(self.gaps), digest_of(data)
        # While it is in use, a fit in another thread must not find it.
        earlier = self.earlier.pop(order, None)
        if earlier is None or earlier.rows != rows or not earlier.has_kernel_of(data):
            earlier = _EarlierFit(replace(data, X=data.X.copy()), rows)
        # A fit that is cut short, as by ``max_iter``, ends at a point that depends on its start.
        if limits.tol <= _LOOSEST_WARM_TOL and not limits.options:
            hooks = replace(hooks, start=earlier.fits)
        # Pairs of classes that are fitted in other processes cannot reach this one's cache.
        if order == 0 and data.settings.n_jobs in (None, 1):
            hooks = replace(hooks, problem=earlier.problem)
        fits = earlier.fits = solve_all(replace(data, X=earlier.data.X), limits, hooks)
        if order < _MOST_REMEMBERED:
            self.earlier[order] = earlier
        self.gaps.append(float(fits.gap.max()))
        return fits

    def __sklearn_clone__(self) -> Self:
        """A wrapper clones its SVM before it fits it."""
        return self
