"""Tiles of inner products between rows, by the quickest way for the data's shape."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from svmqp._kernels.kernel import Matrix, dense, dots, most_terms, read_only

#: On fewer rows, compiled loops do not repay the import of numba.
COMPILED_ROWS = 1000
# Past this share of entries, BLAS on dense rows beats any sparse loop.
_MOSTLY_FILLED = 0.3
_WIDEST_PANEL = 1000


def triple(X: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A CSR matrix as compiled loops take it: always read-only, so that each compiles once."""
    return read_only(X.data), read_only(X.indices), read_only(X.indptr)


def is_mostly_filled(X: Matrix) -> bool:
    return not sp.issparse(X) or X.nnz > _MOSTLY_FILLED * X.shape[0] * X.shape[1]


class Dots:
    def __init__(self, X: Matrix) -> None:
        self.X, (n, d) = X, X.shape
        self.as_dense = is_mostly_filled(X)
        self.by_panel = not self.as_dense and d <= _WIDEST_PANEL and n >= COMPILED_ROWS
        self.terms = most_terms(X)
        #: Roughly the nanoseconds for one product.
        self.cost = 0.3 + (
            0.045 * d if self.as_dense else X.nnz / n * (0.1 if self.by_panel else 1)
        )

    def side(self, index: np.ndarray | slice) -> Matrix:
        return read_only(dense(self.X[index])) if self.as_dense else self.X[index]

    def tile(self, left: Matrix, right: Matrix) -> np.ndarray:
        if self.as_dense:
            return left @ right.T
        if not self.by_panel:
            return np.ascontiguousarray(dots(left, right))
        from svmqp._kernels.loops import sparse_dots

        values = np.empty((left.shape[0], right.shape[0]))
        sparse_dots(triple(left), triple(right), left.shape[1], values)
        return values
