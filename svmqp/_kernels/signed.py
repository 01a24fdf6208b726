"""The Gram matrix of the vectors y·φ(x), for a solver's own use. No model predicts from it."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmqp._kernels.gram import Gram
from svmqp._kernels.predict import Precision


class SignedGram(Gram):
    """y_i y_j K[rows[i], rows[j]]. A row may occur twice, as in a regression."""

    precisions = (Precision.FAST,)

    def __init__(self, gram: Gram, rows: np.ndarray, y: np.ndarray) -> None:
        self.gram, self.rows, self.y, self.n = gram.origin, rows, y, len(rows)
        self.X, self.kernel = gram.X, gram.kernel
        self.defect, self.entry_cost = gram.defect, gram.entry_cost
        self.entry_error = np.broadcast_to(gram.entry_error, gram.n)[rows]

    def side(self, index: np.ndarray | slice) -> tuple[Any, np.ndarray]:
        return self.gram.side(self.rows[index]), self.y[index]

    def tile(self, left: tuple[Any, np.ndarray], right: tuple[Any, np.ndarray]) -> np.ndarray:
        values = self.gram.tile(left[0], right[0])
        values *= left[1][:, None]
        values *= right[1]
        return values
