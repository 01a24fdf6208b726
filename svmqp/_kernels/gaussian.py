"""The arithmetic of the RBF kernel: exp(−t) for t = γ‖x − z‖², and its worst rounding."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from svmqp._kernels.kernel import Matrix, Tiles, dense, dots, most_terms, squared_lengths
from svmqp._kernels.predict import FEW_ROWS, Precision, for_products, has_few_rows
from svmqp._rounding import LIBRARY_ROUNDINGS, LONG_UNIT, UNIT

#: Below this, exp gives denormal numbers, which are slow and add nothing.
LEAST_EXPONENT = -300.0
# From this many entries of K, the compiled exponential is used. It is several times quicker.
_COMPILED_ENTRIES = 2**18
_MOST_SUBTRACTED = 2000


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


def expansion_error(terms: int, sizes: np.ndarray) -> np.ndarray:
    """The rounding in t from ‖x‖² + ‖z‖² − 2<x, z> in long double. ``sizes`` is γ(‖x‖² + ‖z‖²).

    The squares have ``terms`` roundings of the sizes, and so has the doubled inner product. Their
    sum has 1 more and their difference 2, which leaves 3 to spare.
    """
    return 2 * (terms + 3) * LONG_UNIT * sizes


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


def gaussian_by_subtraction(gamma: float, A: Matrix, B: Matrix) -> np.ndarray:
    """The RBF kernel from the differences of the rows, which loses no digits far from zero."""
    values = cdist(dense(A), dense(B), "sqeuclidean")
    values *= -gamma
    return np.exp(np.maximum(values, LEAST_EXPONENT, out=values), out=values)


def fast_tiles(gamma: float, vectors: Matrix, rows: int) -> Tiles:
    """Through ‖x‖² + ‖z‖² − 2<x, z>. ``gaussian_error`` bounds these tiles' error."""
    exponents = gamma * squared_lengths(vectors)
    few = has_few_rows(vectors, rows)
    vectors = for_products(vectors, rows)
    compiled = rows > FEW_ROWS and rows * len(exponents) >= _COMPILED_ENTRIES

    def tile(A: Matrix, part: slice) -> tuple[np.ndarray, Callable[[], float]]:
        products = (vectors @ dense(A).T)[part].T if few else dots(A, vectors[part])
        own = gamma * squared_lengths(A)
        return gaussian_of(products, gamma, own, exponents[part], compiled), lambda: np.inf

    return tile


def careful_tiles(gamma: float, vectors: Matrix, precision: int) -> Tiles:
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
