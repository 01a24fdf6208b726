"""Tests on every row of a matrix that is too large to factor. They can only disprove.

Each figure is for K scaled to a unit diagonal, and is at most the true one, but for rounding.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigvalsh, qr

from svmqp._kernels.gram import Gram
from svmqp._resources import slices

_TILE_ROWS = 512
# Reading K takes longer than the arithmetic, so each pass multiplies several vectors.
_PASSES, _VECTORS = 24, 8


def defects_of_pairs(gram: Gram) -> tuple[float, float]:
    """The largest asymmetry, and minus the least eigenvalue that any two rows have."""
    asymmetry, defect = 0.0, 0.0
    halves = gram.diagonal * _scales(gram, slice(None)) ** 2 / 2
    for rows, columns in _lower_tiles(gram.n):
        K = gram.tile(gram.side(rows), gram.side(columns))
        mirror = gram.tile(gram.side(columns), gram.side(rows)).T
        if K[gram.lengths[rows] == 0].any() or K[:, gram.lengths[columns] == 0].any():
            defect = math.inf
        scales = np.outer(_scales(gram, rows), _scales(gram, columns))
        if not np.array_equal(K, mirror):
            asymmetry = max(asymmetry, float(np.abs((K - mirror) * scales).max()))
            K = (K + mirror) / 2
        first, second = halves[rows, None], halves[columns]
        radius = np.sqrt((first - second) ** 2 + (K * scales) ** 2)
        defect = max(defect, float((radius - first - second).max()))
    return asymmetry, defect


def least_eigenvalue(gram: Gram) -> float:
    """Of K on a random Krylov space: block Lanczos (Golub and Underwood 1977).

    Such a space soon holds the directions of the extreme eigenvalues, at either end.
    """
    scales, everything = _scales(gram, slice(None))[:, None], gram.side(slice(0, gram.n))
    basis = products = np.empty((gram.n, 0))
    block = np.random.default_rng(0).normal(size=(gram.n, _VECTORS))
    for _ in range(_PASSES):
        for _ in range(2):  # Once is not enough where the block lies almost within the basis.
            block = qr(block - basis @ (basis.T @ block), mode="economic")[0]
        basis, scaled = np.hstack([basis, block]), scales * block
        bands = (gram.tile(gram.side(rows), everything) for rows in slices(gram.n, _TILE_ROWS))
        block = scales * np.vstack([band @ scaled for band in bands])
        products = np.hstack([products, block])
    projected = basis.T @ products
    return float(eigvalsh((projected + projected.T) / 2)[0])


def _scales(gram: Gram, rows: slice) -> np.ndarray:
    lengths = gram.lengths[rows]
    return 1 / np.where(lengths > 0, lengths, 1.0)


def _lower_tiles(n: int) -> Iterator[tuple[slice, slice]]:
    parts = slices(n, _TILE_ROWS)
    for number, rows in enumerate(parts):
        for columns in parts[: number + 1]:
            yield rows, columns
