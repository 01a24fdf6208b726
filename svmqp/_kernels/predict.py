"""Scores of a model on new rows, at the precision that its certificate allows for.

Which formula a row goes through depends on the model alone, never on the other rows in the call.
The kernel supplies the tiles, and they are not the ones that the solvers use.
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

#: Sums run over this many terms at a time, and those sums are added in long double. Longer blocks
#: would be a little quicker, and their worst case of rounding larger.
BLOCK_TERMS = 256
#: Up to this many rows, setting up a quicker product takes longer than it saves.
FEW_ROWS = 8
# A tile of this many entries stays in the CPU's cache.
_TILE_ENTRIES = 2**16
# Below this many entries of K, waking other threads costs more than it saves.
_SHARED_ENTRIES = 2**18
# Sparse vectors are made dense up to this size, and up to this multiple of their stored entries.
_DENSE_ENTRIES, _DENSE_GROWTH = 2**24, 300
# With fewer rows or vectors, looking for equal ones costs more than merging them could save.
_FEWEST_MERGED = 256
# Rows are copied to long double, or expanded to monomials, this many at a time, to limit memory.
_LONG_ROWS, _MONOMIAL_ROWS = 1024, 256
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
    """Σ β K(x, vector) − b. Without ``vectors`` it is <w, x> − b, or that on a row's monomials.

    With a precomputed kernel, ``vectors`` are numbers of columns of X. At the fast precision, β
    may have a column for each ``b``.
    """
    if vectors is None and kernel.is_linear:
        return _linear_scores(X, coefficients, b, precision)
    if vectors is None:
        return _monomial_scores(kernel, X, coefficients, b)
    sums, _ = kernel_sums(kernel, X, vectors, coefficients, precision)
    return (sums - b).astype(float)


def _linear_scores(X: Matrix, w: np.ndarray, b: np.ndarray | float, precision: int) -> np.ndarray:
    if precision == Precision.FAST:
        if not sp.issparse(X):
            # Unlike a matrix product, vecdot rounds a row in the same way wherever it stands.
            return np.vecdot(X, w) - b
        return X @ w - b
    blocks = slices(X.shape[0], _LONG_ROWS)
    if precision == Precision.EXTENDED:
        return np.concatenate([exact_scores(X[rows], w, float(b)) for rows in blocks])
    w = w.astype(np.longdouble)
    return np.concatenate([X[rows].astype(np.longdouble) @ w - b for rows in blocks]).astype(float)


def _monomial_scores(kernel: Kernel, X: Matrix, w: np.ndarray, b: np.ndarray | float) -> np.ndarray:
    monomials = Monomials(kernel, X.shape[1])
    w = w.astype(np.longdouble)
    blocks = slices(X.shape[0], _MONOMIAL_ROWS)
    return np.concatenate([monomials.of(X[rows]) @ w - b for rows in blocks]).astype(float)


def summation_error(terms: int, precision: int) -> float:
    """The rounding in a kernel model's sum, as a share of Σ |β K|.

    A term is rounded once for each term of its block, and in long double once for each block. The
    4 covers the rest: the merging of equal vectors, the return from long double, and with many
    classes the adding of two classes' sums, with one to spare. With many classes a problem's terms
    may also lie in any of the blocks, so the fast sum allows a block for each term.
    """
    in_block = min(terms, BLOCK_TERMS)
    if precision > Precision.FAST:
        return (in_block + terms // BLOCK_TERMS + 4) * LONG_UNIT
    return (in_block + 4) * UNIT + terms * LONG_UNIT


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
        equal_vectors = repeats_of(vectors) if precision == Precision.FAST else None
        if equal_vectors:
            vectors, beta = vectors[equal_vectors.first], equal_vectors.sums(beta)
        elif equal_rows := repeats_of(X):
            distinct = X[equal_rows.first]
            sums, errors = _tiled_sums(kernel, distinct, vectors, beta, precision, bounded)
            return sums[equal_rows.group], errors[equal_rows.group]
    return _tiled_sums(kernel, X, vectors, beta, precision, bounded)


def _tiled_sums(
    kernel: Kernel, X: Matrix, vectors: Matrix, beta: np.ndarray, precision: int, bounded: bool
) -> tuple[np.ndarray, np.ndarray]:
    count, n = len(beta), X.shape[0]
    tiles = kernel.tiles(vectors, precision, n)
    width = BLOCK_TERMS * max(_TILE_ENTRIES // BLOCK_TERMS // max(n, 1), 1)
    factors = beta.astype(np.longdouble) if precision > Precision.FAST else beta
    sums = np.zeros((n, *beta.shape[1:]), dtype=np.longdouble)
    errors = np.zeros(sums.shape)
    share = summation_error(count, precision)

    def fill(rows: slice) -> None:
        A = X[rows]
        for part in slices(count, width):
            K, error = tiles(A, part)
            for some in slices(K.shape[1], BLOCK_TERMS):
                sums[rows] += K[:, some].astype(factors.dtype, copy=False) @ factors[part][some]
            if bounded:
                errors[rows] += (error() + share * np.abs(K, dtype=float)) @ np.abs(beta[part])

    blocks = slices(n, _TILE_ENTRIES // BLOCK_TERMS)
    parallel_map(fill, blocks, worth_it=n * count > _SHARED_ENTRIES)
    return sums, errors


def has_few_rows(vectors: Matrix, rows: int) -> bool:
    """Whether the rows to be scored are the side to make dense, against sparse vectors."""
    return sp.issparse(vectors) and rows <= FEW_ROWS and rows * vectors.shape[1] <= _SHARED_ENTRIES


def for_products(vectors: Matrix, rows: int) -> Matrix:
    """Sparse times dense is the quicker product, so sparse vectors that are small become dense."""
    if not sp.issparse(vectors) or has_few_rows(vectors, rows):
        return vectors
    if np.prod(vectors.shape) > min(_DENSE_ENTRIES, _DENSE_GROWTH * vectors.nnz):
        return vectors
    return np.asfortranarray(vectors.toarray())
