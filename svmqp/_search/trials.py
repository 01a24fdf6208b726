"""Fitting and scoring each candidate of a search on each fold."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn import config_context, get_config

from svmqp._exceptions import InputError, SolverFailure
from svmqp._search.folds import Fold, Rows
from svmqp._search.paths import GridPoint, SearchTask, configured, tasks_of
from svmqp._search.search_scores import ScorerCall, Scores
from svmqp._search.shared_steps import (
    ending_in,
    final_step,
    fit_steps,
    global_random_state,
    may_seed_itself,
)
from svmqp._training.reuse import FitLog, SharedWork

# A fit reads only some of its K. So one K for all folds may be this many times their total size
# and still repay itself, since it also serves every C.
_MOST_COMMON_GROWTH = 2


@dataclass(eq=False)
class Trial:
    """One candidate on one fold. A fit that failed has an ``error``, and no scores."""

    candidate: int
    fold: int
    fit_time: float = 0.0
    score_time: float = 0.0
    test: Scores = field(default_factory=dict)
    train: Scores = field(default_factory=dict)
    gap: float = math.nan  # It stays NaN if the model fitted none of our estimators.
    shared: bool = False  # Whether the fit had the work of an earlier one.
    uncertified: str | None = None
    error: Exception | None = None
    scoring_error: Exception | None = None

    def take_logs(self, logs: Sequence[FitLog]) -> None:
        self.gap = max((gap for log in logs for gap in log.gaps), default=math.nan)
        self.shared |= any(log.shared for log in logs)
        self.uncertified = next((text for log in logs for text in log.warnings), None)


@dataclass(eq=False)
class _FittedSteps:
    """A model whose steps before the SVM are fitted on a fold, for all candidates of a group."""

    model: Any
    prefix: str
    train: Rows  # As the steps left them: some scale in place.
    inputs: Rows  # What they hand to the SVM.
    log: FitLog
    is_empty: bool
    uses: int = 0


@dataclass(frozen=True, eq=False)
class TrialRunner:
    """What all tasks of a search have in common."""

    estimator: Any
    scorers: Sequence[ScorerCall]
    train_scores: bool = False
    raises: bool = False
    n_jobs: int | None = None
    pre_dispatch: int | str = "2*n_jobs"
    config: dict = field(default_factory=get_config)  # scikit-learn keeps it for each thread.

    def table(
        self,
        candidates: Sequence[Mapping[str, Any]],
        rows: Rows,
        folds: list[Fold],
        progress: Callable[[int, int], None] | None,
    ) -> list[list[Trial]]:
        """A trial for each candidate and fold. ``progress`` gets how many are done, of how many."""
        tasks = tasks_of(self.estimator, candidates, folds, self.n_jobs)
        batches: Iterable[Iterable[Trial]]
        if effective_n_jobs(self.n_jobs) == 1:
            batches = (self._trials(task, rows) for task in tasks)
        else:
            batches = self._parallel()(delayed(self._run_in_job)(task, rows) for task in tasks)
        done = {}
        for trial in chain.from_iterable(batches):
            done[trial.candidate, trial.fold] = trial
            if progress:
                progress(len(done), len(candidates) * len(folds))
        return [[done[at, fold.number] for fold in folds] for at in range(len(candidates))]

    def _parallel(self) -> Parallel:
        settings = {"n_jobs": self.n_jobs, "pre_dispatch": self.pre_dispatch, "batch_size": 1}
        try:
            return Parallel(**settings, return_as="generator_unordered")
        except ValueError:  # This backend gives all results at the end.
            return Parallel(**settings)

    def _run_in_job(self, task: SearchTask, rows: Rows) -> list[Trial]:
        with config_context(**self.config):
            return list(self._trials(task, rows))

    def _trials(self, task: SearchTask, rows: Rows) -> Iterator[Trial]:
        blanks = [configured(self.estimator, path[0].params) for path in task.paths]
        common = _common_rows(task.folds)
        work = SharedWork(None if common is None else lambda: rows.take(common).X)
        for fold in task.folds:
            work.begin_fold(None if common is None else common.searchsorted(fold.train))
            steps = self._fitted_steps(task.paths[0][0], rows, fold)
            for path, blank in zip(task.paths, blanks, strict=True):
                for point in path:
                    yield self._trial(point, blank, steps, work, rows, fold)

    def _fitted_steps(self, point: GridPoint, rows: Rows, fold: Fold) -> _FittedSteps | None:
        """None unless another fit of the steps before the SVM would give the same again."""
        model = configured(self.estimator, point.params)
        final = final_step(model)
        if final is None or may_seed_itself(final.steps):
            return None
        train = rows.part(model, fold, fold.train)
        state = global_random_state()
        try:
            with SharedWork().logged() as log:
                inputs = fit_steps(model, train)
        except Exception:  # Each candidate's own fit will meet the error, and report it.
            return None
        if final.steps and global_random_state() != state:
            return None
        return _FittedSteps(model, final.prefix, train, inputs, log, not final.steps)

    def _trial(
        self,
        point: GridPoint,
        blank: Any,
        steps: _FittedSteps | None,
        work: SharedWork,
        rows: Rows,
        fold: Fold,
    ) -> Trial:
        """``blank`` is the unfitted model at the first point of the path."""
        trial = Trial(point.place, fold.number)
        began = time.perf_counter()
        if steps is None:
            model = fitted = configured(self.estimator, point.params)
            train = inputs = rows.part(model, fold, fold.train)
            logs = []
        else:
            fitted = _svm_at(point, blank, steps.prefix)
            model = ending_in(steps.model, fitted)
            train, inputs, logs = steps.train, steps.inputs, [steps.log]
            trial.shared = steps.uses > 0 and not steps.is_empty
            steps.uses += 1
        try:
            with work.logged() as log:
                fitted.fit(*inputs.data, **inputs.fit_params)
        except Exception as error:
            trial.error = self._kept(error)
        trial.fit_time = time.perf_counter() - began
        if trial.error is None:
            trial.take_logs([log, *logs])
            # A step or a scorer may overwrite its rows, so each call gets a copy.
            self._score(trial, model, train.copy, lambda: rows.part(model, fold, fold.test))
        return trial

    def _score(
        self, trial: Trial, model: Any, train: Callable[[], Rows], test: Callable[[], Rows]
    ) -> None:
        began = time.perf_counter()
        trial.test = self._scores(trial, model, test)
        trial.score_time = time.perf_counter() - began
        if self.train_scores:
            trial.train = self._scores(trial, model, train)

    def _scores(self, trial: Trial, model: Any, rows: Callable[[], Rows]) -> Scores:
        scores: Scores = {}
        for call in self.scorers:
            try:
                result = call(model, rows())
            except Exception as error:
                trial.scoring_error = self._kept(error)
                continue
            found, errors = call.read(result)
            scores |= found
            if errors:
                trial.scoring_error = errors[0]
        return scores

    def _kept(self, error: Exception) -> Exception:
        """The error in a form that can reach another process, and holds no large array."""
        if self.raises:
            raise error
        if isinstance(error, InputError | SolverFailure | MemoryError):
            return error.with_traceback(None)
        return RuntimeError(f"{type(error).__name__}: {error}")


def _svm_at(point: GridPoint, blank: Any, prefix: str) -> Any:
    """An unfitted SVM for a point of a path. A clone would cost a tenth of a quick fit."""
    final = final_step(blank)
    assert final is not None
    svm: Any = copy.deepcopy(final.svm)
    if f"{prefix}C" in point.params:
        svm.C = point.params[f"{prefix}C"]
    return svm


def _common_rows(folds: list[Fold]) -> np.ndarray | None:
    """The training rows of all the folds, if one K on them would repay itself."""
    if len(folds) == 1:
        return None
    common = np.unique(np.concatenate([fold.train for fold in folds]))
    separate = sum(len(fold.train) ** 2 for fold in folds)
    return common if len(common) ** 2 <= _MOST_COMMON_GROWTH * separate else None
