"""Tiles of inner products between rows, by the quickest way for the data's shape."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from svmqp import _costs
from svmqp._kernels.kernel import Matrix, dense, dots, most_terms, read_only
from svmqp._kernels.loops import sparse_dots

#: On fewer rows, compiled loops do not repay the import of numba.
COMPILED_ROWS = 1000
# Past this share of entries, BLAS on dense rows beats any sparse loop.
_MOSTLY_FILLED = 0.3
# The compiled loop spreads rows into a dense panel, which past this width leaves the CPU's cache.
_WIDEST_PANEL = 1000


def triple(X: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A CSR matrix as compiled loops take it: always read-only, so that each compiles once."""
    return read_only(X.data), read_only(X.indices), read_only(X.indptr)


def is_mostly_filled(X: Matrix) -> bool:
    return not sp.issparse(X) or X.nnz > _MOSTLY_FILLED * X.shape[0] * X.shape[1]


class Dots:
    """By BLAS on dense rows, by a compiled loop on narrow sparse ones, and otherwise by SciPy."""

    def __init__(self, X: Matrix) -> None:
        self.X = X
        n, d = X.shape
        self.as_dense = is_mostly_filled(X)
        self.by_panel = not self.as_dense and d <= _WIDEST_PANEL and n >= COMPILED_ROWS
        self.terms = most_terms(X)
        if self.as_dense:
            terms_cost = _costs.DENSE_TERM * d
        else:
            terms_cost = X.nnz / n * (_costs.PANEL_TERM if self.by_panel else _costs.SPARSE_TERM)
        #: Roughly the nanoseconds for one product.
        self.cost = _costs.PRODUCT + terms_cost

    def side(self, index: np.ndarray | slice) -> Matrix:
        return (
            read_only(np.ascontiguousarray(dense(self.X[index])))
            if self.as_dense
            else self.X[index]
        )

    def tile(self, left: Matrix, right: Matrix) -> np.ndarray:
        if self.as_dense:
            return left @ right.T
        if not self.by_panel:
            return np.ascontiguousarray(dots(left, right))
        values = np.empty((left.shape[0], right.shape[0]), left.dtype)
        sparse_dots(triple(left), triple(right), left.shape[1], values)
        return values
