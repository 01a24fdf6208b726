"""Sparse rows without their empty columns, of which hashed text has a million, and back again."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from svmqp._kernels.kernel import Matrix

# Unless at most this share of the columns is used, dropping the others does not pay.
_MOST_USED = 0.25
_FIRST_ENTRIES = 20  # For each column.


def few_used_columns(X: Matrix) -> np.ndarray | None:
    """The columns that have entries, in order, if X is sparse and they are few of its own."""
    if not sp.issparse(X):
        return None
    is_used = np.zeros(X.shape[1], dtype=bool)
    # Of narrow rows, the first few already show that too many columns are used.
    for indices in np.split(X.indices, [_FIRST_ENTRIES * len(is_used)]):
        is_used[indices] = True
        if not 0 < np.count_nonzero(is_used) <= _MOST_USED * len(is_used):
            return None
    return np.flatnonzero(is_used)


def narrow(X: Matrix, columns: np.ndarray) -> Matrix:
    """``X[:, columns]``, for sparse rows that are empty outside these ascending columns."""
    position = np.empty(X.shape[1], dtype=X.indices.dtype)
    position[columns] = np.arange(len(columns))
    return sp.csr_array((X.data, position[X.indices], X.indptr), (X.shape[0], len(columns)))


def widened(X: Matrix, columns: np.ndarray, width: int) -> Matrix:
    """The sparse rows of this width whose ``narrow`` form is X."""
    X, kind = sp.csr_array(X), sp.get_index_dtype(maxval=max(width, X.size))
    indices = columns.astype(kind)[X.indices]
    return sp.csr_array((X.data, indices, X.indptr.astype(kind)), (X.shape[0], width))
