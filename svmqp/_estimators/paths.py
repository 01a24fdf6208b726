"""The fits of a search, in an order that lets each use the work of those before it.

Candidates that differ only in the penalty's side of the problem form a group, which has one kernel
and one fit of the steps before the SVM on each fold. Within a group, those that differ only in C
form a path, which is solved from the smallest C up.
"""

from __future__ import annotations

import copy
import math
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn import config_context, get_config
from sklearn.base import clone

from svmqp._estimators.base import BaseSVM
from svmqp._estimators.fitting import fit_model
from svmqp._estimators.folds import Fold, Rows, ending_in, final_step, fit_front, has_front, scored
from svmqp._estimators.reuse import KernelStore, PathProblems
from svmqp._estimators.subproblems import Fits, Hooks
from svmqp._exceptions import InputError, SolverFailure

Candidate = Mapping[str, Any]
Path = list[tuple[int, Candidate]]  # Each with its place in the grid.

_SAME_KERNEL = ("C", "nu", "epsilon", "penalty", "class_weight")
# Paths differ much in cost, so each process needs several tasks for them to end together.
_TASKS_A_JOB = 8


@dataclass(eq=False)
class Trial:
    """One candidate on one fold. A fit that failed has an ``error``, and no scores."""

    candidate: int
    fold: int
    fit_time: float = 0.0
    score_time: float = 0.0
    test: dict[str | None, float] = field(default_factory=dict)
    train: dict[str | None, float] = field(default_factory=dict)
    gap: float = math.nan
    uncertified: str | None = None
    error: Exception | None = None
    scoring_error: Exception | None = None
    unweighted: bool = False  # A scorer takes no sample_weight.


@dataclass(frozen=True, eq=False)
class Task:
    """A group's paths on some of the folds."""

    paths: list[Path]
    folds: list[Fold]


def tasks_of(
    estimator: Any, candidates: Sequence[Candidate], folds: list[Fold], n_jobs: int | None
) -> list[Task]:
    groups: dict[tuple, dict[tuple, list]] = defaultdict(lambda: defaultdict(list))
    for place, candidate in enumerate(candidates):
        prefix, svm = final_step(configured(estimator, candidate))
        group = groups[_key(candidate, [prefix + name for name in _SAME_KERNEL])]
        C = getattr(svm, "C", None)
        path = group[f"{prefix}C" in candidate, _key(candidate, [f"{prefix}C"])]
        path.append((C if isinstance(C, Real) else 0, place))
    paths = [
        [[(place, candidates[place]) for _, place in sorted(path)] for path in group.values()]
        for group in groups.values()
    ]
    jobs = effective_n_jobs(n_jobs)
    parts = 1 if jobs == 1 else min(math.ceil(_TASKS_A_JOB * jobs / len(groups)), len(folds))
    return [Task(each, folds[part::parts]) for each in paths for part in range(parts)]


def _key(candidate: Candidate, but: Collection[str]) -> tuple:
    """Equal for candidates that agree in all other settings. Objects agree only with themselves."""
    return tuple(
        (name, (type(value), value) if isinstance(value, Real | str) else id(value))
        for name, value in sorted(candidate.items())
        if name not in but
    )


def configured(estimator: Any, candidate: Candidate) -> Any:
    return clone(estimator).set_params(**clone(dict(candidate), safe=False))


def _shared_rows(model: Any, folds: list[Fold]) -> np.ndarray | None:
    """The training rows of all the folds, if one K on them would serve each fold and repay it."""
    _, svm = final_step(model)
    # Steps that learn from a fold, and gamma="scale", give each fold a kernel of its own.
    learns = isinstance(svm.get_params()["gamma"], str) and not callable(svm.kernel)
    if learns or has_front(model) or svm.kernel in ("linear", "precomputed"):
        return None
    used = np.unique(np.concatenate([fold.train for fold in folds]))
    return used if len(used) ** 2 <= sum(len(fold.train) ** 2 for fold in folds) * 2 else None


@dataclass(frozen=True, eq=False)
class Runner:
    """What all tasks share. ``scorers`` has the key None for a lone scorer."""

    estimator: Any
    scorers: Mapping[str | None, Callable]
    train_scores: bool
    raises: bool
    config: dict = field(default_factory=get_config)  # scikit-learn keeps it for each thread.

    def run(self, task: Task, rows: Rows) -> list[Trial]:
        with config_context(**self.config):
            return list(self.trials(task, rows))

    def trials(self, task: Task, rows: Rows) -> Iterator[Trial]:
        first = task.paths[0][0][1]
        used = _shared_rows(configured(self.estimator, first), task.folds)
        store = None if used is None else KernelStore(rows.take(used).X)
        for fold in task.folds:
            model = configured(self.estimator, first)
            train, test = rows.split(model, fold)
            try:
                inputs = fit_front(model, train)
            except Exception as error:
                failure = self._kept(error)
                yield from (Trial(at, fold.number, error=failure) for at, _ in chain(*task.paths))
                continue
            source = store or KernelStore(inputs.X)
            places = np.arange(len(fold.train)) if used is None else used.searchsorted(fold.train)
            for path in task.paths:
                for trial, svm in self._along(path, fold, inputs, PathProblems(source, places)):
                    if not trial.error:
                        self._score(trial, ending_in(model, svm), train, test)
                    yield trial

    def _along(
        self, path: Path, fold: Fold, inputs: Rows, problems: PathProblems
    ) -> Iterator[tuple[Trial, BaseSVM]]:
        start: Fits | None = None
        prefix, blank = final_step(configured(self.estimator, path[0][1]))
        for place, candidate in path:
            trial, began = Trial(place, fold.number), time.perf_counter()
            svm: Any = copy.copy(blank)  # A clone would cost a tenth of a quick fit.
            if f"{prefix}C" in candidate:
                svm.C = candidate[f"{prefix}C"]
            # Pairs of classes that are fitted in other processes cannot reach this one's cache.
            alone = getattr(svm, "n_jobs", None) in (None, 1)
            hooks = Hooks(start=start, problem=problems if alone else None)
            try:
                start = fit_model(svm, *inputs.data, hooks=hooks, **inputs.fit_params)
                trial.gap, trial.uncertified = float(np.max(start.gap)), start.warning
            except Exception as error:
                trial.error = self._kept(error)
            trial.fit_time = time.perf_counter() - began
            yield trial, svm

    def _score(self, trial: Trial, model: Any, train: Rows, test: Rows) -> None:
        began = time.perf_counter()
        trial.test = self._scores(trial, model, test)
        trial.score_time = time.perf_counter() - began
        if self.train_scores:
            trial.train = self._scores(trial, model, train)

    def _scores(self, trial: Trial, model: Any, rows: Rows) -> dict[str | None, float]:
        scores: dict[str | None, Any] = {}
        for name, scorer in self.scorers.items():
            try:
                score, unweighted = scored(scorer, model, rows)
            except Exception as error:
                trial.scoring_error = self._kept(error)
                continue
            trial.unweighted |= unweighted
            scores |= score if name is None and isinstance(score, dict) else {name: score}
        if any(np.ndim(s) or np.asarray(s).dtype.kind not in "biuf" for s in scores.values()):
            given = scores.get(None, scores)
            raise InputError(f"scoring must return a number, or a dict of numbers, not {given!r}.")
        return {name: float(score) for name, score in scores.items()}

    def _kept(self, error: Exception) -> Exception:
        """The error in a form that can reach another process, and holds no large array."""
        if self.raises:
            raise error
        if isinstance(error, InputError | SolverFailure | MemoryError):
            return error.with_traceback(None)
        return RuntimeError(f"{type(error).__name__}: {error}")
