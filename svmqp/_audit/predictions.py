"""Where a model's predictions differ from those of the optimum."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from svmqp._audit.training_data import TrainingRows
from svmqp._model.fitted_model import FittedModel

#: The margin is at a score of 1, or for one class at ρ. This share of it is below what a fit to
#: the default tolerance resolves, so a smaller score is a tie.
_TIE = 1e-6
#: Estimates of a target differ if they are this share of the targets' standard deviation apart.
_SAME_ESTIMATE = 0.01


@dataclass(frozen=True, eq=False)
class Differences:
    rows: np.ndarray
    #: How many more rows have other labels, where the optimum's scores are tied.
    ties: int
    compared: int

    def __str__(self) -> str:
        count = f"{len(self.rows)} of {self.compared} predictions differ from the optimal model's"
        if not self.ties:
            return f"{count}."
        return f"{count}, leaving out {self.ties} more on its boundary, where the label is a tie."


def differences(model: FittedModel, best: FittedModel, rows: TrainingRows) -> Differences:
    numbers = np.arange(model.layout.count)
    model = replace(model, scaling=None, classes=numbers)
    best = replace(best, classes=numbers)
    if model.kernel.is_callable and not model.vectors.size:  # scikit-learn keeps no vectors then.
        model = replace(model, vectors=rows.X[model.support])
    predicted = model.predict(rows.as_predicted)
    best_scores = best.scores(rows.as_predicted)
    if rows.targets is not None:
        targets = rows.targets[rows.codes >= 0]
        room = max(_SAME_ESTIMATE * targets.std(), _TIE * np.abs(targets).max())
        apart = np.abs(best_scores[:, 0] - predicted) > room
        return Differences(np.flatnonzero(apart), 0, len(predicted))
    other = best.labels(best_scores) != predicted
    clearly = other & (best.labels(best_scores + _toward(model, predicted)) != predicted)
    return Differences(np.flatnonzero(clearly), int(other.sum() - clearly.sum()), len(predicted))


def _toward(model: FittedModel, labels: np.ndarray) -> np.ndarray:
    """What to add to the scores so that each tie goes to these labels."""
    if not model.task.has_classes:
        return _TIE * abs(model.intercept) * labels[:, None]
    negative, positive = model.layout.pairs.T
    side = 1.0 * (positive == labels[:, None]) - 1.0 * (negative == labels[:, None])
    return _TIE * model.layout.sign * side
