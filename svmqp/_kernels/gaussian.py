"""The arithmetic of the RBF kernel: exp(−t) for t = γ‖x − z‖², and its worst rounding."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from svmqp._kernels.kernel import Matrix, Tiles, dense, dots, most_terms, squared_lengths
from svmqp._kernels.loops import gaussian
from svmqp._kernels.predict import FEW_ROWS, Precision, for_products, has_few_rows
from svmqp._rounding import LIBRARY_ROUNDINGS, LONG_UNIT, UNIT

#: Below this, exp gives denormal numbers, which are slow and add nothing.
LEAST_EXPONENT = -300.0
# From this many entries of K, the compiled exponential is used. It is several times quicker.
_COMPILED_ENTRIES = 2**18
# Subtracting sparse rows makes them dense, so at most this many of their columns are subtracted.
_MOST_SUBTRACTED = 2000
# At least exp(LEAST_EXPONENT), which is 5.2e-131: all that the clip can add to an entry.
_CLIPPING_ERROR = 1e-130
# At least t·exp(−t), whose maximum is 1/e.
_LARGEST_SENSITIVITY = 0.37
# An error δ in t moves exp(−t) by the share δ only to first order. Up to this δ, the rest is within
# the 1% that UNIT has to spare. Beyond it, we know only that both values lie between 0 and 1.
_LARGEST_LINEARISED = 1e-3


def gaussian_error(terms: int, exponents: np.ndarray | None = None) -> np.ndarray | float:
    """The rounding in exp(−t) on rows of this many terms. An error δ in t costs δ·exp(−t).

    **By subtraction**, two rows differ in up to 2·terms places. Each square has 3 roundings, their
    sum 2·terms − 1 and γ one, so δ is 2·terms + 3 roundings of t. Then exp adds its own.

    **By inner products**, ``exponents`` holds a = γ‖x‖² for either row. The three parts of
    ‖x‖² + ‖z‖² − 2<x, z> have ``terms`` roundings each. Centring the rows adds 2, γ adds 1, the
    subtractions 2, and the change to base two 2, which is under terms + 8 in all. These are
    roundings of γ(‖x‖ + ‖z‖)² ≤ (2√a + √t)². As √t·exp(−t) < 0.43 and 1.72√a < a + 0.74,

        (2√a + √t)²·exp(−t) < 4a + 1.72√a + 0.37 < 5a + 1.5.

    The compiled exponential is allowed twice the library's error: see ``loops._SERIES``.
    """
    if exponents is None:
        return (LIBRARY_ROUNDINGS + _LARGEST_SENSITIVITY * (2 * terms + 3)) * UNIT
    error = (2 * LIBRARY_ROUNDINGS + (terms + 8) * (5 * exponents + 1.5)) * UNIT
    return np.where(error < _LARGEST_LINEARISED, error, 1.0)


def expansion_error(terms: int) -> float:
    """The rounding in ‖x‖² + ‖z‖² − 2<x, z> in long double, as a share of ‖x‖² + ‖z‖².

    The squares have ``terms`` roundings of that sum, and so has the doubled inner product. Their
    sum has 1 more and their difference 2, which leaves 3 to spare.
    """
    return 2 * (terms + 3) * LONG_UNIT


def gaussian_of(
    products: np.ndarray, gamma: float, left: np.ndarray, right: np.ndarray, compiled: bool
) -> np.ndarray:
    """The RBF kernel from <x, z>, which it overwrites, and from γ‖x‖² and γ‖z‖²."""
    if compiled:
        K = np.ascontiguousarray(products)
        gaussian(K, 2 * gamma, left, right)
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


class CarefulTiles:
    """``Tiles`` from the differences of the rows, with a bound on each entry's error.

    Of sparse vectors, only the columns with large entries are subtracted. The others lose few
    digits in ‖x‖² + ‖z‖² − 2<x, z>, which keeps them sparse.
    """

    def __init__(self, gamma: float, vectors: Matrix, precision: int) -> None:
        self.gamma, self.terms = gamma, most_terms(vectors)
        self.is_extended = precision == Precision.EXTENDED
        self.large: np.ndarray | slice = slice(None)
        self.small: np.ndarray | None = None
        if sp.issparse(vectors):
            self.large = _large_columns(gamma, vectors)
            self.small = np.setdiff1d(np.arange(vectors.shape[1]), self.large)
            self.expanded = vectors[:, self.small].astype(np.longdouble)
        self.subtracted = dense(vectors[:, self.large])

    def __call__(self, A: Matrix, part: slice) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
        t = self._squared_distances(dense(A[:, self.large]), self.subtracted[part])
        expanded_error: Any = 0.0
        if self.small is not None:
            left = sp.csr_array(A[:, self.small]).astype(np.longdouble)
            right = self.expanded[part]
            sizes = left.power(2).sum(axis=1)[:, None] + right.power(2).sum(axis=1)
            t += np.maximum(sizes - 2 * (left @ right.T).toarray(), 0)
            terms = max(self.terms, most_terms(left))
            expanded_error = expansion_error(terms) * self.gamma * sizes.astype(float)
        t *= self.gamma
        K = np.exp(-np.minimum(t, -LEAST_EXPONENT))
        return K, lambda: self._error(A, t.astype(float), expanded_error)

    def _squared_distances(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        if self.is_extended:
            distances = np.zeros((len(left), len(right)), dtype=np.longdouble)
            for x, z in zip(left.T.astype(np.longdouble), right.T, strict=True):
                distances += np.square(x[:, None] - z)
            return distances
        if not left.size:
            return np.zeros((len(left), len(right)))
        return cdist(left, right, "sqeuclidean")

    def _error(self, A: Matrix, t: np.ndarray, expanded_error: np.ndarray | float) -> np.ndarray:
        unit = LONG_UNIT if self.is_extended else UNIT
        differences = min(self.subtracted.shape[1], 2 * max(self.terms, most_terms(A)))
        # As in ``gaussian_error``, and one more rounding where the other columns are added.
        t_error = (differences + 4) * unit * t + expanded_error
        # exp has this slope at the nearer end of t's range, and cannot change by more than it.
        slope = np.exp(-np.clip(t - t_error, 0, -LEAST_EXPONENT))
        return slope * (np.minimum(t_error, 1.0) + LIBRARY_ROUNDINGS * unit) + _CLIPPING_ERROR


def _large_columns(gamma: float, vectors: Matrix) -> np.ndarray:
    """The columns of sparse vectors in which γz² passes 1, largest first."""
    if not vectors.nnz:
        return np.zeros(0, dtype=int)
    sizes = gamma * dense(abs(vectors).max(axis=0)).ravel() ** 2
    count = min(np.count_nonzero(sizes > 1), _MOST_SUBTRACTED)
    return np.argsort(-sizes, kind="stable")[:count]
