"""``FileModel``: an SVM together with the way from a data file to its features."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from svmqp._certificate.certificate import Certificate
from svmqp._data.dataset import Dataset
from svmqp._data.layout import Layout
from svmqp._data.reader import Markers, read
from svmqp._driver.summary import Summary
from svmqp._estimators.attributes import proven_record_of
from svmqp._estimators.base import BaseSVM
from svmqp._model.calibration import Calibration
from svmqp._model.fitted_model import FittedModel
from svmqp._model.scaling import Scaling
from svmqp._model.score_bounds import ScoreBounds
from svmqp._store.file_rows import bounds_in_blocks, scores_in_blocks
from svmqp._text import for_stdout


@dataclass(frozen=True, eq=False, repr=False)
class FileModel:
    """A model that was fitted on a data file.

    Its methods take rows as a ``Dataset`` from `read`, as a ``DataFrame`` with the training
    file's columns, or as a matrix like ``Dataset.X``: one-hot encoded, and not yet scaled.

    Attributes
    ----------
    svm : estimator
        Fitted on the scaled features. A classifier's labels are positions in ``classes_``.
    layout : Layout
        The training file's columns, categories and labels.
    scaling : Scaling or None
    calibration : Calibration or None
        From ``--probability``: the ``slope`` and ``offset`` of each binary problem's sigmoid.
    """

    svm: BaseSVM
    layout: Layout
    scaling: Scaling | None = None
    calibration: Calibration | None = None

    def __repr__(self) -> str:
        scaling = self.scaling and self.scaling.kind
        classes = self.layout.classes
        return for_stdout(f"FileModel({self.svm!r}, classes={classes}, scaling={scaling!r})")

    @property
    def classes_(self) -> np.ndarray:
        """The labels as text: numbers by value, then words. Of two, the second is positive."""
        return np.array(self.layout.classes, dtype=object)

    @property
    def certificate_(self) -> Certificate:
        return self.svm.certificate_

    def summary(self) -> Summary:
        return self.svm.summary()

    def read(
        self,
        path: str | os.PathLike[str],
        *,
        missing: str | None = None,
        encoding: str = "utf-8",
        sheet: str | int | None = None,
        missing_as: Markers = None,
    ) -> Dataset:
        """Read a file as the training file was read, by default with its rule for missing cells.

        Its classes in ``y`` are always text, as those from ``predict`` are.
        """
        rule = missing or self.layout.missing
        data = read(
            path,
            layout=self.layout,
            missing=rule,
            encoding=encoding,
            sheet=sheet,
            missing_as=missing_as,
        )
        return replace(data, y=data.labels, _text=None)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label as the training file spells it, its target, or ±1 for one class."""
        model = record_of_file_model(self)
        blocks = scores_in_blocks(model, self.layout, X)
        return np.concatenate(list(map(model.labels, blocks)))

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores as from the estimator, with any classes in the order of ``classes_``."""
        model = record_of_file_model(self)
        blocks = scores_in_blocks(model, self.layout, X)
        return np.concatenate(list(map(model.decisions, blocks)))

    def score_bounds(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Bounds on the exact optimum's scores, as from the estimator."""
        model = record_of_file_model(self)
        blocks = bounds_in_blocks(model, self.layout, X)
        low, high = map(np.concatenate, zip(*blocks, strict=True))
        return ScoreBounds(low, high).of_decisions(model)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A probability for each row and class, if the model was fitted with ``--probability``."""
        model = record_of_file_model(self)
        blocks = scores_in_blocks(model, self.layout, X)
        return np.concatenate(list(map(model.probabilities, blocks)))


def record_of_file_model(model: FileModel) -> FittedModel:
    """The estimator's record, with the file's labels, scaling and calibration."""
    return replace(
        proven_record_of(model.svm),
        classes=model.classes_ if model.layout.classes else None,
        scaling=model.scaling,
        calibration=model.calibration,
    )


def class_codes(data: Dataset) -> np.ndarray:
    """Each row's position among the training file's classes, or -1."""
    return pd.Index(data.classes, dtype=object).get_indexer(data.labels)
