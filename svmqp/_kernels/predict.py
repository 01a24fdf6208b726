"""Scores of a model on new rows, at the precision that its certificate allows for.

Which formula a row goes through depends on the model alone, never on the other rows in the call.
This module uses no compiled loop and none of the solvers' tiles.
"""

from __future__ import annotations

from enum import IntEnum

import numpy as np
import scipy.sparse as sp

from svmqp._kernels.exact import exact_scores
from svmqp._kernels.kernel import Kernel, Matrix
from svmqp._kernels.monomials import Monomials
from svmqp._kernels.repeats import repeats_of
from svmqp._resources import parallel_map, slices
from svmqp._rounding import LONG_UNIT, UNIT

# Sums run over this many terms at a time, and those sums are added in long double.
BLOCK_TERMS = 256
_TILE_ENTRIES, _DENSE_ENTRIES, _SHARED_ENTRIES = 2**16, 2**24, 2**18
FEW_ROWS, _FEWEST_MERGED = 8, 256
# A stored model of unknown precision is scored carefully if it could otherwise be off by this much.
_HARMFUL_ERROR = 1e-7


class Precision(IntEnum):
    FAST = 0
    #: Products and sums in long double, and the RBF kernel's distances by subtracting the rows.
    CAREFUL = 1
    #: The RBF kernel itself in long double too, and a linear model's scores exactly.
    EXTENDED = 2


def scores(
    kernel: Kernel,
    X: Matrix,
    vectors: Matrix | None,
    coefficients: np.ndarray,
    b: np.ndarray | float,
    precision: int,
) -> np.ndarray:
    """X w − b for the linear kernel, and otherwise Σ β K(x, vector) − b.

    With a precomputed kernel, ``vectors`` are numbers of columns of X. Without ``vectors``, a
    polynomial model is w on its monomials. At the fast precision, ``coefficients`` may have a
    column for each ``b``.
    """
    if vectors is None and not kernel.is_linear:
        monomials, w = Monomials(kernel, X.shape[1]), coefficients.astype(np.longdouble)
        blocks = slices(X.shape[0], 256)
        return np.concatenate([monomials.of(X[rows]) @ w - b for rows in blocks]).astype(float)
    if not kernel.is_linear:
        return (kernel_sums(kernel, X, vectors, coefficients, precision)[0] - b).astype(float)
    if precision == Precision.FAST:
        # Unlike a matrix product, vecdot rounds a row in the same way wherever it stands.
        alone = coefficients.ndim == 1 and not sp.issparse(X)
        return (np.vecdot(X, coefficients) if alone else X @ coefficients) - b
    blocks = slices(X.shape[0], 1024)
    if precision == Precision.EXTENDED:
        return np.concatenate([exact_scores(X[rows], coefficients, float(b)) for rows in blocks])
    w = coefficients.astype(np.longdouble)
    return np.concatenate([X[rows].astype(np.longdouble) @ w - b for rows in blocks]).astype(float)


def summation_error(terms: int, precision: int) -> float:
    """The rounding in a kernel model's sum, as a share of Σ |β K|."""
    if precision > Precision.FAST:
        return (min(terms, BLOCK_TERMS) + terms // BLOCK_TERMS + 4) * LONG_UNIT
    # With many classes, the terms lie in any blocks, and a score adds the sums of two classes.
    return (min(terms, BLOCK_TERMS) + 4) * UNIT + terms * LONG_UNIT


def least_precision(kernel: Kernel, vectors: Matrix, coefficients: np.ndarray) -> int:
    """A precision for a stored model that names none. ``vectors`` are its support vectors."""
    error = kernel.avoidable_error(vectors, coefficients) if vectors.shape[0] else 0.0
    return Precision.CAREFUL if error > _HARMFUL_ERROR else Precision.FAST


def kernel_sums(
    kernel: Kernel,
    X: Matrix,
    vectors: Matrix,
    beta: np.ndarray,
    precision: int,
    bounded: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """K(X, vectors) β in long double and, if ``bounded``, its worst error. FAST has no bound."""
    if kernel.has_formula and min(X.shape[0], len(beta)) >= _FEWEST_MERGED:
        # Adding up equal vectors' β rounds once, as adding two classes' sums would.
        if precision == Precision.FAST and (equal := repeats_of(vectors)):
            vectors, beta = vectors[equal.first], equal.sums(beta)
        elif equal := repeats_of(X):
            sums, errors = kernel_sums(kernel, X[equal.first], vectors, beta, precision, bounded)
            return sums[equal.group], errors[equal.group]
    count, n = len(beta), X.shape[0]
    tiles = kernel.tiles(vectors, precision, n)
    width = BLOCK_TERMS * max(_TILE_ENTRIES // BLOCK_TERMS // max(n, 1), 1)
    factors = beta.astype(np.longdouble) if precision > Precision.FAST else beta
    sums = np.zeros((n, *beta.shape[1:]), dtype=np.longdouble)
    errors, share = np.zeros(sums.shape), summation_error(count, precision)

    def fill(rows: slice) -> None:
        A = X[rows]
        for part in slices(count, width):
            K, error = tiles(A, part)
            for some in slices(K.shape[1], BLOCK_TERMS):
                sums[rows] += K[:, some].astype(factors.dtype, copy=False) @ factors[part][some]
            if bounded:
                errors[rows] += (error() + share * np.abs(K, dtype=float)) @ np.abs(beta[part])

    parallel_map(
        fill, slices(n, _TILE_ENTRIES // BLOCK_TERMS), worth_it=n * count > _SHARED_ENTRIES
    )
    return sums, errors


def has_few_rows(vectors: Matrix, rows: int) -> bool:
    """Whether the rows to be scored are the side to make dense, against sparse vectors."""
    return sp.issparse(vectors) and rows <= FEW_ROWS and rows * vectors.shape[1] <= _SHARED_ENTRIES


def for_products(vectors: Matrix, rows: int) -> Matrix:
    """Sparse times dense is the quicker product, so sparse vectors that are small become dense."""
    if not sp.issparse(vectors) or has_few_rows(vectors, rows):
        return vectors
    if np.prod(vectors.shape) > min(_DENSE_ENTRIES, 300 * vectors.nnz):
        return vectors
    return np.asfortranarray(vectors.toarray())
