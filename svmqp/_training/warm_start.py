"""What an estimator with ``warm_start`` keeps of its last fit."""

from __future__ import annotations

from dataclasses import replace
from pickle import PicklingError
from typing import Any

import joblib

from svmqp._solvers.contract import Limits
from svmqp._training.fits import Fits
from svmqp._training.subproblems import Hooks, solve_all
from svmqp._training.training_set import TrainingSet


class WarmStart:
    """The last answers, and a digest of the rows that they are for. It holds no rows."""

    #: If it is a list, it takes the warnings of the fits, and the estimator gives none.
    warnings: list[str] | None = None

    def __init__(self) -> None:
        self.rows: object = None
        self.fits: Fits | None = None

    def solve(self, data: TrainingSet, limits: Limits, hooks: Hooks) -> Fits:
        """``solve_all``, from the last answers if the rows are the same."""
        rows = digest_of(data)
        start = self.fits if rows == self.rows else None
        self.fits, self.rows = solve_all(data, limits, replace(hooks, start=start)), rows
        return self.fits

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """It is no part of the model, so a pickle has False in its place, and starts afresh."""
        return bool, ()


def digest_of(data: TrainingSet) -> object:
    """Equal for two training sets whose binary problems have the same rows, labels and weights."""
    labels = data.codes if data.names else data.y
    return digest(
        (data.X, labels, data.weights, data.sample_weight, data.layout.pairs, data.settings.task)
    )


def digest(value: Any) -> object:
    try:
        return joblib.hash(value)
    except PicklingError:  # Such as a lambda. It then equals nothing.
        return object()
