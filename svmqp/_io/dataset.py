"""What reading a data file gives."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from svmqp._io.layout import Format, Layout
from svmqp._io.source import counted, listed


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of a data file, as numbers.

    Attributes
    ----------
    path : str
        The file that was read.
    X : ndarray or CSR matrix of shape (n, d)
        float64; sparse for LIBSVM. A LIBSVM file read for prediction can be wider than
        ``layout.width``.
    y : ndarray of str objects, shape (n,), or None
        Labels, spelled as in the training file. Only at prediction: None if the file has no
        labels, and ``""`` in a row that lacks one.
    kept : ndarray of bool
        One entry for each data row of the file; False where the row was dropped.
    layout : Layout
        How the training file was turned into numbers.
    notices : tuple of str
        What the user should know about the reading.
    """

    path: str
    X: np.ndarray | sparse.csr_matrix
    y: np.ndarray | None
    kept: np.ndarray
    layout: Layout
    notices: tuple[str, ...]

    @property
    def classes(self) -> tuple[str, ...]:
        """The training labels in natural order: numbers by value, then words."""
        return self.layout.classes

    @property
    def n_features(self) -> int:
        """The number of features in the file, before one-hot encoding."""
        return len(self.layout.features) or self.X.shape[1]

    @property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each column of X: ``"age"``, ``"city=Bern"``, or a LIBSVM index."""
        if self.layout.format is Format.LIBSVM:
            return tuple(str(self.layout.base + index) for index in range(self.X.shape[1]))
        return tuple(
            name
            for column in self.layout.features
            for name in [f"{column.name}={value}" for value in column.categories] or [column.name]
        )

    def _codes(self, classes: tuple[str, ...]) -> np.ndarray:
        """Each row's position in `classes`, or -1."""
        return pd.Index(classes, dtype=object).get_indexer(self.y)

    def summary(self) -> str:
        """Say in one line what was read: rows, features, label column and classes."""
        rows, features = counted(len(self.kept), "row"), counted(self.n_features, "feature")
        if not self.kept.all():
            rows += f" ({self.kept.sum()} kept)"
        if self.X.shape[1] != self.n_features:
            features += f" ({self.X.shape[1]} after one-hot encoding)"
        if self.y is None:
            return f"{self.path}: {rows}, {features}, no labels"
        found = set(self.y) - {""}
        names = [name for name in self.classes if name in found] + sorted(found - {*self.classes})
        return (
            f"{self.path}: {rows}, {features}, label: {self.layout.label or 'first field'}, "
            f"{counted(len(names), 'class', 'classes')} ({listed(names)})"
        )
