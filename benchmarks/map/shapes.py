"""The map's kinds of data. Each is made at a multiple of its usual size."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize, scale

#: Long data has this many times the rows for a peer whose time grows in proportion to them.
LINEAR_FACTOR = 10
#: "Many rows" are as many as were fitted, and at least this many.
LEAST_NEW_ROWS = 500

#: From a number of rows and of classes to X and the labels.
Rows = Callable[[int, int], tuple[Any, np.ndarray]]


@dataclass(frozen=True)
class Data:
    X: Any
    labels: np.ndarray
    targets: np.ndarray
    new: Any

    def as_kernel_values(self) -> Data:
        new = self.new[:LEAST_NEW_ROWS]
        return replace(self, X=rbf_kernel(self.X), new=rbf_kernel(new, self.X))


@dataclass(frozen=True)
class Shape:
    rows_of: Rows
    rows: int
    classes: int
    #: Whether it is about its classes, so that they multiply with its size and regressors skip it.
    has_many_classes: bool = False
    is_long: bool = False

    def data(self, size: float, takes_long_data: bool) -> Data:
        n = int(self.rows * size) * (LINEAR_FACTOR if self.is_long and takes_long_data else 1)
        classes = round(self.classes * size**0.5) if self.has_many_classes else self.classes
        X, y = self.rows_of(n + max(n, LEAST_NEW_ROWS), classes)
        random = np.random.default_rng(1)
        signal = np.asarray(X[:n] @ random.standard_normal(X.shape[1]), dtype=float)
        targets = scale(np.tanh(scale(signal)) + 0.2 * random.standard_normal(n))
        return Data(X[:n], y[:n], targets, X[n:])


def blobs(n: int, classes: int, d: int, apart: float = 3.0) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian for each class, with centres about this far apart. The classes take turns."""
    random, y = np.random.default_rng(0), np.arange(n) % classes
    centres = apart / (2 * d) ** 0.5 * random.standard_normal((classes, d))
    return scale(centres[y] + random.standard_normal((n, d))), y


def hashed_text(n: int, classes: int, width: int) -> tuple[Any, np.ndarray]:
    """Unit rows of 50 common words and 5 of the class's own, hashed to ``width`` columns."""
    random, y = np.random.default_rng(0), np.arange(n) % classes
    common = (10 * 5000 ** random.random((n, 50))).astype(int)
    own = 50_000 + 20 * y[:, None] + random.integers(30, size=(n, 5))
    words = np.column_stack([common, own])
    columns = random.integers(width, size=words.max() + 1, dtype=np.int32)[words]
    rows = np.repeat(np.arange(n, dtype=np.int32), words.shape[1])
    return normalize(sp.csr_matrix((np.ones(words.size), (rows, columns.ravel())), (n, width))), y


def frame(n: int, classes: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Named columns of float32, with words for labels."""
    X, y = blobs(n, classes, 30, apart=4.0)
    names = np.array([f"class {code}" for code in range(classes)], dtype=object)
    return pd.DataFrame(X.astype(np.float32)).add_prefix("x"), names[y]


SHAPES = {
    "tiny": Shape(partial(blobs, d=4), rows=100, classes=3),
    "long": Shape(partial(blobs, d=10), rows=1000, classes=2, is_long=True),
    "wide": Shape(partial(blobs, d=2000, apart=8.0), rows=80, classes=2),
    "many classes": Shape(partial(blobs, d=20, apart=6.0), 300, 30, has_many_classes=True),
    "hashed text": Shape(partial(hashed_text, width=2**20), rows=250, classes=2),
    "text in classes": Shape(partial(hashed_text, width=2**17), 200, 20, has_many_classes=True),
    "float32 frame": Shape(frame, rows=500, classes=4),
}
#: A matrix of kernel values has only rows and classes, so other shapes would repeat these.
SHAPES_OF_KERNELS = ("tiny", "long", "many classes")
