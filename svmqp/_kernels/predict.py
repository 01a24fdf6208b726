"""Scores of a model on new rows, at the precision that its certificate allows for.

Which formula a row goes through depends on the model alone, never on the other rows in the call.
This module uses no compiled loop and none of the solvers' tiles.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.utils.extmath import row_norms

from svmqp._kernels.kernel import Kernel, Matrix, dense, dots, most_terms
from svmqp._kernels.monomials import Monomials
from svmqp._kernels.repeats import repeats_of
from svmqp._resources import parallel_map, slices
from svmqp._rounding import LIBRARY_ROUNDINGS, LONG_UNIT, UNIT

# Sums run over this many terms at a time, and those sums are added in long double.
BLOCK_TERMS = 256
_TILE_ENTRIES, _DENSE_ENTRIES, _SHARED_ENTRIES = 2**16, 2**24, 2**18
_MOST_SUBTRACTED, _FEW_ROWS, _FEWEST_MERGED = 2000, 8, 256
# From this many entries of K, the compiled exponential is used. It is several times quicker.
_COMPILED_ENTRIES = 2**18
#: Below this, exp gives denormal numbers, which are slow and add nothing.
LEAST_EXPONENT = -300.0
# A stored model of unknown precision is scored carefully if it could otherwise be off by this much.
_HARMFUL_ERROR = 1e-7

#: From some rows and a slice of the vectors to their K, and to a function that bounds its error.
_Tiles = Callable[[Matrix, slice], tuple[np.ndarray, Callable[[], np.ndarray | float]]]


class Precision(IntEnum):
    FAST = 0
    #: Products and sums in long double, and the RBF kernel's distances by subtracting the rows.
    CAREFUL = 1
    #: The RBF kernel itself in long double too.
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
    polynomial model is w on its monomials. ``coefficients`` may have a column for each ``b``.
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
    w, blocks = coefficients.astype(np.longdouble), slices(X.shape[0], 1024)
    return np.concatenate([X[rows].astype(np.longdouble) @ w - b for rows in blocks]).astype(float)


def summation_error(terms: int, precision: int) -> float:
    """The rounding in a kernel model's sum, as a share of Σ |β K|."""
    if precision > Precision.FAST:
        return (min(terms, BLOCK_TERMS) + terms // BLOCK_TERMS + 4) * LONG_UNIT
    # With many classes, the terms lie in any blocks, and a score adds the sums of two classes.
    return (min(terms, BLOCK_TERMS) + 4) * UNIT + terms * LONG_UNIT


def gaussian_error(terms: int, exponents: np.ndarray | None = None) -> np.ndarray | float:
    """The rounding in exp(−t), for t = γ‖x − z‖² on rows of this many terms.

    Subtracting the rows gives t to a few roundings, and t·exp(−t) < 0.37. Through ‖x‖² + ‖z‖² −
    2<x, z>, the roundings are of γ(‖x‖ + ‖z‖)² ≤ (2√a + √t)², where ``exponents`` holds a = γ‖x‖²
    for either row, and (2√a + √t)²·exp(−t) < 5a + 1.5.
    """
    if exponents is None:
        return (LIBRARY_ROUNDINGS + 0.37 * (2 * terms + 3)) * UNIT
    error = (2 * LIBRARY_ROUNDINGS + (terms + 8) * (5 * exponents + 1.5)) * UNIT
    return np.where(error < 1e-3, error, 1.0)


def gaussian_of(
    products: np.ndarray, gamma: float, left: np.ndarray, right: np.ndarray, compiled: bool
) -> np.ndarray:
    """The RBF kernel from <x, z>, which it overwrites, and from γ‖x‖² and γ‖z‖²."""
    if compiled:
        from svmqp._kernels.loops import gaussian

        gaussian(K := np.ascontiguousarray(products), 2 * gamma, left, right)
        return K
    products *= 2 * gamma
    products -= left[:, None]
    products -= right
    return np.exp(products.clip(LEAST_EXPONENT, 0.0, out=products), out=products)


def least_precision(kernel: Kernel, vectors: Matrix, coefficients: np.ndarray) -> int:
    """A precision for a stored model that names none. ``vectors`` are its support vectors."""
    if kernel.name not in ("linear", "rbf", "poly") or not vectors.shape[0]:
        return Precision.FAST
    squares, terms = float(row_norms(vectors, squared=True).max()), most_terms(vectors)
    if kernel.is_linear:
        error = terms * UNIT * squares**0.5 * np.linalg.norm(coefficients, axis=0).max()
    else:
        size = np.abs(coefficients).sum(axis=0).max()
        if kernel.name == "rbf":
            error = size * gaussian_error(terms, np.array(kernel.gamma * squares))
        else:
            error = size * BLOCK_TERMS * UNIT * kernel.polynomial_bound(np.array(squares))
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
    if kernel.name in ("rbf", "poly") and min(X.shape[0], len(beta)) >= _FEWEST_MERGED:
        # Adding up equal vectors' β rounds once, as adding two classes' sums would.
        if precision == Precision.FAST and (equal := repeats_of(vectors)):
            vectors, beta = vectors[equal.first], equal.sums(beta)
        elif equal := repeats_of(X):
            sums, errors = kernel_sums(kernel, X[equal.first], vectors, beta, precision, bounded)
            return sums[equal.group], errors[equal.group]
    count, n = len(beta), X.shape[0]
    tiles = tiles_of(kernel, vectors, precision, n)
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


def tiles_of(kernel: Kernel, vectors: Matrix, precision: int, rows: int) -> _Tiles:
    """``rows`` is the number to be scored. It chooses loops and layouts, and no formula."""
    if kernel.is_precomputed:
        return lambda A, part: (dense(A[:, vectors[part]]), lambda: 0.0)
    if kernel.name == "callable":
        return lambda A, part: (kernel.call(A, vectors[part]), lambda: 0.0)
    if kernel.name == "rbf" and precision > Precision.FAST:
        return _careful_gaussian(kernel.gamma, vectors, precision)
    terms, squares = most_terms(vectors), _squares(vectors)
    # Sparse times dense is the quicker product, so the smaller side is made dense.
    few = sp.issparse(vectors) and rows <= _FEW_ROWS and rows * vectors.shape[1] <= _SHARED_ENTRIES
    small = sp.issparse(vectors) and np.prod(vectors.shape) <= min(
        _DENSE_ENTRIES, 300 * vectors.nnz
    )
    if small and not few:
        vectors = np.asfortranarray(vectors.toarray())
    exponents = kernel.gamma * squares
    compiled = rows > _FEW_ROWS and rows * len(squares) >= _COMPILED_ENTRIES

    def gaussian(A: Matrix, part: slice) -> tuple[np.ndarray, Callable[[], float]]:
        K = (vectors @ dense(A).T)[part].T if few else dots(A, vectors[part])
        own = kernel.gamma * _squares(A)
        return gaussian_of(K, kernel.gamma, own, exponents[part], compiled), lambda: np.inf

    def polynomial(A: Matrix, part: slice) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
        kind = np.longdouble if precision > Precision.FAST else float
        K = kernel.polynomial(dots(A.astype(kind, copy=False), vectors[part].astype(kind)))

        def error() -> np.ndarray:
            sizes = kernel.polynomial_bound(np.outer(np.sqrt(_squares(A)), np.sqrt(squares[part])))
            return kernel.degree * (terms + 4) * LONG_UNIT * sizes

        return K, error

    return gaussian if kernel.name == "rbf" else polynomial


def _careful_gaussian(gamma: float, vectors: Matrix, precision: int) -> _Tiles:
    """Of sparse vectors, only the columns with large entries are subtracted."""
    kind, unit = (np.longdouble, LONG_UNIT) if precision == Precision.EXTENDED else (float, UNIT)
    terms, small = most_terms(vectors), None
    large: Any = slice(None)
    if sp.issparse(vectors):
        size = gamma * dense(abs(vectors).max(axis=0)).ravel() ** 2 if vectors.nnz else np.zeros(0)
        large = np.argsort(-size, kind="stable")[
            : min(np.count_nonzero(size > 1), _MOST_SUBTRACTED)
        ]
        small = np.setdiff1d(np.arange(vectors.shape[1]), large)
        rest = vectors[:, small].astype(np.longdouble)
    subtracted = dense(vectors[:, large])

    def tile(A: Matrix, part: slice) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
        left, right, extra = dense(A[:, large]), subtracted[part], 0.0
        if kind is float:
            t = (
                cdist(left, right, "sqeuclidean")
                if left.size
                else np.zeros((len(left), len(right)))
            )
        else:
            t = np.zeros((len(left), len(right)), dtype=kind)
            for x, z in zip(left.T.astype(kind), right.T, strict=True):
                t += np.square(x[:, None] - z)
        if small is not None:
            others = sp.csr_array(A[:, small]).astype(np.longdouble)
            both = others.power(2).sum(axis=1)[:, None] + rest[part].power(2).sum(axis=1)
            t += np.maximum(both - 2 * (others @ rest[part].T).toarray(), 0)
            extra = (
                2 * (max(terms, most_terms(others)) + 3) * LONG_UNIT * gamma * both.astype(float)
            )
        t *= gamma
        K = np.exp(-np.minimum(t, -LEAST_EXPONENT))

        def error() -> np.ndarray:
            exponent = t.astype(float)
            drift = (
                min(left.shape[1], 2 * max(terms, most_terms(A))) + 4
            ) * unit * exponent + extra
            # The exponent is off by at most the drift, and exp has this slope at the nearer end.
            slope = np.exp(-np.clip(exponent - drift, 0, -LEAST_EXPONENT))
            return slope * (np.minimum(drift, 1.0) + LIBRARY_ROUNDINGS * unit) + 1e-130

        return K, error

    return tile


def _squares(X: Matrix) -> np.ndarray:
    return row_norms(X, squared=True) if sp.issparse(X) else np.einsum("ij,ij->i", X, X)
