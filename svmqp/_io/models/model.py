"""An SVM together with the way from a data file to its features."""

from __future__ import annotations

import copy
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svmqp._certificate.certificate import Certificate
from svmqp._driver.summary import Summary
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.scoring import binary_scores, checked_input
from svmqp._exceptions import InputError
from svmqp._io.dataset import Dataset
from svmqp._io.layout import Format, Layout
from svmqp._io.reader import Markers, read
from svmqp._io.source import Source
from svmqp._io.tables.frames import frame_table
from svmqp._io.tables.tabular import for_prediction
from svmqp._kernels.kernel import Matrix
from svmqp._model.calibration import Calibration
from svmqp._model.scaling import Scaling
from svmqp._model.svc_layout import SVCLayout
from svmqp._problem.inputs import checked_rows
from svmqp._resources import slices

_BLOCK_CELLS = 2**24
NO_CALIBRATION = (
    "This model gives no probabilities. Fit a classifier with 'svmqp fit --probability', or with "
    "svm-train -b 1."
)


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
        return f"FileModel({self.svm!r}, classes={self.layout.classes}, scaling={scaling!r})"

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
        """Read a file as the training file was read, by default with its rule for missing cells."""
        rule = missing or self.layout.missing
        return read(
            path,
            layout=self.layout,
            missing=rule,
            encoding=encoding,
            sheet=sheet,
            missing_as=missing_as,
        )

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label as the training file spells it, its target, or ±1 for one class."""
        return self._in_blocks(X, self._predictions)[0]

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores as from the estimator, with any classes in the order of ``classes_``."""
        return self._in_blocks(X, self._scores)[0]

    def predict_proba(self, X: Any) -> np.ndarray:
        """A probability for each row and class, if the model was fitted with ``--probability``."""
        return self._in_blocks(X, self._probabilities)[0]

    def _predictions(self, scores: np.ndarray) -> np.ndarray:
        if self.layout.task == "regression":
            return scores[:, 0]
        labels = self.classes_ if self.layout.classes else np.array([-1, 1])
        if len(labels) == 2:
            return labels[(scores[:, 0] > 0).astype(int)]
        votes = SVCLayout.of(self.svm).votes(scores, getattr(self.svm, "break_ties", False))
        return labels[votes.argmax(axis=1)]

    def _scores(self, scores: np.ndarray) -> np.ndarray:
        if scores.shape[1] == 1:
            return scores[:, 0]
        in_pairs = getattr(self.svm, "decision_function_shape", None) == "ovo"
        return scores if in_pairs else SVCLayout.of(self.svm).votes(scores, break_ties=True)

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        if self.calibration is None:
            raise InputError(NO_CALIBRATION)
        return self.calibration.probabilities(SVCLayout.of(self.svm), scores)

    def _features(self, X: Any) -> Matrix:
        """The rows as ``svm`` takes them, without any features that training did not have."""
        return self._scaled(self._matrix(X))

    def _matrix(self, X: Any) -> Matrix:
        if isinstance(X, pd.DataFrame) and self.layout.format is Format.TABLE:
            table = frame_table(Source("the DataFrame", self.layout.missing_as), X)
            # No row may be dropped.
            X = for_prediction(
                table, self.layout, "impute" if self.layout.missing == "impute" else "error"
            )
            for notice in X.notices:
                warnings.warn(notice, stacklevel=4)
        if isinstance(X, Dataset):
            if (X.layout.columns, X.layout.base) != (self.layout.columns, self.layout.base):
                raise InputError(f"{X.path} was read in another way. Use the model's read method.")
            X, wider_is_fine = X.X, self.layout.format is Format.LIBSVM
        else:
            wider_is_fine = self.layout.format is Format.LIBSVM and sp.issparse(X)
        X = checked_rows(X, self.svm.kernel_)
        if X.shape[1] < self.layout.width or (X.shape[1] > self.layout.width and not wider_is_fine):
            raise InputError(
                f"X has {X.shape[1]} columns, and the model takes {self.layout.width}. "
                "Read the file with the model's read method."
            )
        return X

    def _scaled(self, X: Matrix) -> Matrix:
        if self.layout.serials:
            return X[:, list(self.layout.serials)]
        # Counting from the end leaves out the serial numbers of LIBSVM's precomputed kernels.
        if X.shape[1] != self.svm.n_features_in_:
            X = X[:, self.layout.width - self.svm.n_features_in_ : self.layout.width]
        return self.scaling.apply(X) if self.scaling else X

    def _counts_unseen_features(self) -> bool:
        kernel = self.svm.kernel_
        return kernel.has_formula and not kernel.is_of_inner_products

    def _in_blocks(self, X: Any, *readings: Callable[[np.ndarray], np.ndarray]) -> list[np.ndarray]:
        """Apply each reading to the binary problems' scores, from one pass over the kernel."""
        X, width = self._matrix(X), self.layout.width
        # Features that are zero in every support vector vanish from a dot product. They count in
        # a distance, and there the kernel gives one more column that stands for them all.
        widen = X.shape[1] > width and self._counts_unseen_features()
        svm = _with_zero_column(self.svm) if widen else self.svm
        shifts = self.scaling and self.scaling.centre.any()  # That makes sparse rows dense.
        cells = len(svm.intercept_) + (width if shifts else 0)  # for each row
        results = []
        for block in slices(X.shape[0], max(_BLOCK_CELLS // cells, 1)):
            rows = self._scaled(X[block])
            if widen:
                rows = _beside(rows, svm.kernel_.column_for_unseen(X[block, width:]))
            scores = binary_scores(svm, checked_input(svm, rows))
            results.append([reading(scores) for reading in readings])
        return [np.concatenate(parts) for parts in zip(*results, strict=True)]


def class_codes(data: Dataset, classes: tuple[str, ...] | None = None) -> np.ndarray:
    """Each row's position among the classes, by default the training file's, or -1."""
    return pd.Index(classes or data.classes, dtype=object).get_indexer(data.y)


def _with_zero_column(svm: BaseSVM) -> BaseSVM:
    wider, vectors = copy.copy(svm), svm.support_vectors_
    wider.support_vectors_ = _beside(vectors, np.zeros(vectors.shape[0]))
    wider.n_features_in_ += 1
    return wider


def _beside(X: Matrix, column: np.ndarray) -> Matrix:
    if sp.issparse(X):
        return sp.hstack([X, sp.csr_array(column[:, None])], format="csr")
    return np.column_stack([X, column])
