"""What reading a data file gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from svmqp._data.layout import Format, Layout
from svmqp._data.source import counted, listed
from svmqp._pickles import public


@public
@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of a data file, as numbers.

    Attributes
    ----------
    X : ndarray or CSR matrix of shape (n, d)
        float64; sparse for LIBSVM, sparse ARFF and a wide one-hot table. A LIBSVM file read for
        prediction can be wider than ``layout.width``.
    y : ndarray of shape (n,), or None
        Labels as str objects, spelled as in the training file; float64 for regression. Whole
        numbers whose text would sort out of order, such as -1 and +1, are integers. None if the
        file has no labels; at prediction, ``""`` or NaN in a row that lacks one.
    kept : ndarray of bool
        One entry for each data row of the file; False where the row was dropped.
    weights : ndarray of shape (n,), or None
        The rows' weights, if the file has them.
    path, layout, notices
        The file, how the training file was turned into numbers, and what the user should know.
    """

    path: str
    X: np.ndarray | sparse.csr_matrix
    y: np.ndarray | None
    kept: np.ndarray
    layout: Layout
    notices: tuple[str, ...]
    weights: np.ndarray | None = None
    _relearn: Callable[[np.ndarray], Any] | None = field(default=None, repr=False)
    _text: np.ndarray | None = field(default=None, repr=False)  # Where y has numbers in its place.

    @property
    def labels(self) -> np.ndarray | None:
        """``y``, but with classes always as text, spelled as in the training file."""
        return self.y if self._text is None else self._text

    @property
    def learns(self) -> bool:
        """Whether X depends on the training rows, by way of categories or imputed values."""
        return self._relearn is not None

    def fold(self, train: np.ndarray) -> np.ndarray | sparse.csr_matrix:
        """All of X, with categories and imputed values learnt from the rows ``train`` alone."""
        return self._relearn(train) if self._relearn else self.X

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
        return self.layout.feature_names

    def summary(self) -> str:
        """Say in one line what was read: rows, features, label column and classes."""
        rows, features = counted(len(self.kept), "row"), counted(self.n_features, "feature")
        if not self.kept.all():
            rows += f" ({self.kept.sum()} kept)"
        if self.X.shape[1] != self.n_features:
            features += f" ({self.X.shape[1]} after one-hot encoding)"
        if self.labels is None:
            return f"{self.path}: {rows}, {features}, no labels"
        start = f"{self.path}: {rows}, {features}, label: {self.layout.label or 'first field'}"
        if not self.classes:
            return start
        found = set(self.labels) - {""}
        names = [name for name in self.classes if name in found] + sorted(found - {*self.classes})
        return f"{start}, {counted(len(names), 'class', 'classes')} ({listed(names)})"
