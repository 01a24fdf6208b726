"""Scores of kernel models on new rows, in tiles and in bounded memory."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from svmqp._kernels.columns import Columns
from svmqp._kernels.grams import gram_of
from svmqp._kernels.kernel import Kernel, Matrix, dense
from svmqp._resources import slices

_CHUNK_ENTRIES = 2**23


def kernel_scores(
    kernel: Kernel, vectors: Matrix, groups: Sequence[tuple[np.ndarray, np.ndarray]], X: Matrix
) -> list[np.ndarray]:
    """K(X, vectors[columns]) @ beta for each (columns, beta) in ``groups``."""
    results = [np.empty((X.shape[0], *beta.shape[1:])) for _, beta in groups]
    count = vectors.shape[0]
    width = vectors.size // max(count, 1) if sp.issparse(vectors) else vectors.shape[1]
    for part in slices(X.shape[0], max(256, _CHUNK_ENTRIES // max(width, 64))):
        if sp.issparse(vectors):
            both = sp.vstack([vectors, sp.csr_array(X[part])], format="csr")
        else:
            both = np.vstack([vectors, dense(X[part])])
        new_rows = Columns(gram_of(both, kernel), np.arange(count, both.shape[0]))
        for result, (columns, beta) in zip(results, groups, strict=True):
            result[part] = new_rows.times(columns, beta)
    return results
