"""Each candidate of a search on each fold, path by path. One job runs one path on one fold."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import Any

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from svmqp._search.memory import PathMemory
from svmqp._search.paths import Candidate, configured, paths_of, svms_in
from svmqp._search.shared_steps import FittedSteps, may_share_steps
from svmqp._training.folds import Fold


@dataclass(frozen=True, eq=False)
class Trial:
    """One candidate on one fold."""

    candidate: int
    fold: int
    result: Any
    #: The widest. It is NaN if the model fitted none of svmqp's estimators.
    gap: float
    warning: str | None


@dataclass(frozen=True, eq=False)
class Trials:
    estimator: Any
    candidates: Sequence[Candidate]
    folds: Sequence[Fold]
    #: Fits and scores a model, given the keywords ``train`` and ``test``.
    evaluate: Callable[..., Any]
    #: False if ``evaluate`` reads the training rows again, which a step may have scaled in place.
    may_skip_steps: bool = True

    def run(
        self,
        n_jobs: int | None,
        progress: Callable[[int, int], None] | None,
        pre_dispatch: int | str = "2*n_jobs",
    ) -> list[Trial]:
        """Fold by fold within each candidate. ``progress`` gets how many are done, of how many."""
        tasks = product(paths_of(self.estimator, self.candidates), range(len(self.folds)))
        found: Iterable[Iterable[Trial]]
        if effective_n_jobs(n_jobs) == 1:
            found = (self._along(*task) for task in tasks)
        else:
            found = _parallel(n_jobs, pre_dispatch)(delayed(self._all)(*task) for task in tasks)
        done = []
        for trial in chain.from_iterable(found):
            done.append(trial)
            if progress:
                progress(len(done), len(self.candidates) * len(self.folds))
        return sorted(done, key=lambda trial: (trial.candidate, trial.fold))

    def _all(self, path: list[int], fold: int) -> list[Trial]:
        return list(self._along(path, fold))

    def _along(self, path: list[int], fold: int) -> Iterator[Trial]:
        memory, steps, (train, test) = PathMemory(), FittedSteps(), self.folds[fold]
        for place in path:
            model = configured(self.estimator, self.candidates[place])
            if self.may_skip_steps and may_share_steps(model):
                steps.lend_to(model)
            for svm in svms_in(model).values():
                svm.warm_start = memory
            memory.begin_model()
            result = self.evaluate(model, train=train, test=test)
            warning = next(iter(memory.warnings or ()), None)
            yield Trial(place, fold, result, max(memory.gaps, default=math.nan), warning)


def _parallel(n_jobs: int | None, pre_dispatch: int | str) -> Parallel:
    settings = {"n_jobs": n_jobs, "pre_dispatch": pre_dispatch, "batch_size": 1}
    try:
        return Parallel(**settings, return_as="generator_unordered")
    except ValueError:  # This backend gives all results at the end.
        return Parallel(**settings)
