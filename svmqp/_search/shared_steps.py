"""The steps before the SVM in a ``Pipeline``, fitted once for all the candidates of a path."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from svmqp._search.paths import svms_in


def may_share_steps(model: Any) -> bool:
    """A subclass of the pipeline or of its SVM may fit in any way, or overwrite its rows."""
    if type(model) is not Pipeline or model.memory is not None or not model.steps:
        return False
    svm, steps = model.steps[-1][1], [step for _, step in model.steps[:-1]]
    # The gap of an SVM among the steps counts for each candidate, so each must fit it.
    is_only_svm = list(svms_in(model).values()) == [svm]
    return is_only_svm and _package(svm) == "svmqp" and not _may_seed_itself(steps)


class FittedSteps:
    """A pipeline's ``memory`` that gives each model of a path the steps of the first.

    Unlike joblib's, it does not hash the rows, since a path has only those of its one fold.
    """

    location = None

    def __init__(self) -> None:
        self.results: list[Any] = []
        self.count, self.is_lent = 0, False

    def lend_to(self, pipeline: Pipeline) -> None:
        """For one fit. Any later fit, as by a scorer, may be on other rows."""
        self.count = sum(step not in (None, "passthrough") for _, step in pipeline.steps[:-1])
        self.is_lent, pipeline.memory = True, self

    def cache(self, fit_step: Callable, **options: Any) -> Callable:
        if not self.is_lent:
            return fit_step
        self.is_lent = False
        if len(self.results) == self.count:
            known = iter(self.results)
            return lambda *arguments, **keywords: next(known)
        self.results = []

        def fit_and_keep(*arguments: Any, **keywords: Any) -> Any:
            state = _global_random_state()
            result = fit_step(*arguments, **keywords)
            if _global_random_state() == state:  # Otherwise another fit would give another step.
                self.results.append(result)
            return result

        return fit_and_keep

    def __reduce__(self) -> tuple[type, tuple]:
        """A copy of the pipeline has no memory."""
        return type(None), ()


def _package(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def _global_random_state() -> tuple:
    """It changes whenever a step without a seed draws from NumPy's generator or Python's."""
    _, key, *position = np.random.get_state()
    return np.asarray(key).tobytes(), position, random.getstate()


def _may_seed_itself(steps: list[Any]) -> bool:
    """Whether a step has ``random_state=None``, and may then draw where no one can see it.

    scikit-learn's own steps draw from NumPy's global generator, and ours do too, if at all.
    """
    parts = list(steps)
    for step in steps:
        if hasattr(step, "get_params"):
            parts += step.get_params(deep=True).values()
    unseeded = [part for part in parts if getattr(part, "random_state", 0) is None]
    return any(_package(part) not in ("sklearn", "svmqp") for part in unseeded)
