"""Shuffled folds, for probabilities, for the command's search and for studies of penalties."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmqp._threadsafe import silenced

#: The rows to fit, and the rows to score.
Fold = tuple[np.ndarray, np.ndarray]


def shuffled_folds(
    rows: np.ndarray, classes: np.ndarray | None, count: int, random_state: Any
) -> list[Fold]:
    """Stratified by the ``classes`` of these ``rows``, if they have any."""
    from sklearn.model_selection import KFold, StratifiedKFold  # Most fits need neither.

    kind = KFold if classes is None else StratifiedKFold
    splitter = kind(count, shuffle=True, random_state=random_state)
    with silenced(UserWarning):  # Of classes with fewer rows than there are folds.
        return [(rows[train], rows[test]) for train, test in splitter.split(rows, classes)]
