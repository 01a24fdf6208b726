"""Kernel sums over each class's support vectors, for models with many pairs of classes.

One tile of K serves every pair. The sums round no more than those of ``predict.scores`` at FAST.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from svmqp._kernels.kernel import Kernel, Matrix
from svmqp._kernels.predict import BLOCK_TERMS, Precision
from svmqp._resources import parallel_map, slices

# A block of rows is sized so that its tile of K and its sums stay near the CPU's cache.
_TILE_ENTRIES, _SUM_ENTRIES = 2**18, 2**20
# With fewer rows in a block, BLAS would read the vectors for too little work.
_LEAST_ROWS = 32


def grouped_scores(
    kernel: Kernel,
    X: Matrix,
    vectors: Matrix,
    beta: np.ndarray,
    sizes: np.ndarray,
    join: Callable[[np.ndarray], np.ndarray],
    out: np.ndarray,
) -> None:
    """Set ``out[rows] = join(sums).T`` for each block of rows.

    The vectors come in groups of these ``sizes``, and ``beta`` has a column for each vector.
    ``sums[group, line, row]`` is Σ beta[line, j] K(row, vector j) over the group.
    """
    lines, count = beta.shape
    tiles = kernel.tiles(vectors, Precision.FAST, X.shape[0])
    edges = [0, *np.cumsum(sizes).tolist()]

    def fill(rows: slice) -> None:
        K = tiles(X[rows], slice(0, count))[0].T
        sums = np.empty((len(sizes), lines, K.shape[1]))
        for group, (start, stop) in enumerate(pairwise(edges)):
            if stop - start <= BLOCK_TERMS:
                np.matmul(beta[:, start:stop], K[start:stop], out=sums[group])
                continue
            blocks = pairwise([*range(start, stop, BLOCK_TERMS), stop])
            sums[group] = sum((beta[:, i:j] @ K[i:j]).astype(np.longdouble) for i, j in blocks)
        out[rows] = join(sums).T

    rows_for_tile = max(_TILE_ENTRIES // count, _LEAST_ROWS)
    rows_for_sums = max(_SUM_ENTRIES // len(sizes) // lines, 1)
    step = min(rows_for_tile, rows_for_sums)
    parallel_map(fill, slices(X.shape[0], step), worth_it=X.shape[0] * count > _TILE_ENTRIES)
