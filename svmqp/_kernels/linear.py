"""The linear kernel, K(x, z) = <x, z>. Its Gram matrix is held as the rows themselves."""

from __future__ import annotations

import math
from functools import cached_property, reduce
from operator import iadd

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms

from svmqp._kernels.dots import Dots, triple
from svmqp._kernels.exact import exact_dot
from svmqp._kernels.gram import Expansion, Gram
from svmqp._kernels.kernel import (
    Kernel,
    Matrix,
    dense,
    dots,
    most_terms,
    read_only,
    squared_lengths,
)
from svmqp._kernels.loops import sparse_moments
from svmqp._kernels.predict import Precision, scores
from svmqp._resources import even_slices, parallel_map, slices
from svmqp._rounding import LONG_UNIT, UNIT

# Products with more entries of X than this are shared among the cores.
_BLOCK_ENTRIES = 2**20
# Weighted rows are formed in blocks of about this many entries, which stay in the CPU's cache.
_CACHED_ENTRIES = 2**16
# With fewer stored entries, the compiled loop does not repay the import of numba.
_COMPILED_ENTRIES = 20_000
# The centre comes from about this many rows. Any centre is valid, so a rough one will do.
_SAMPLED_ROWS = 128
# A column is far from zero if its median is this many times the distance from it within which
# this share of the rows lies. Nearer columns lose under three digits of K, and are not copied.
_FAR_RATIO, _NEAR_SHARE = 16, 0.9
# Each part of a weighted sum of squares holds a d × d array, so wide rows get fewer parts.
_MOST_PARTS, _MOST_WIDE_PARTS, _WIDE = 8, 2, 1000
# NumPy reduces short rows slowly, so they are folded into lines of about this length.
_FOLDED_LENGTH = 1024
# A sum in long double runs over blocks of at least this many rows. Shorter ones cost more calls.
_LEAST_BLOCK_ROWS = 256


class LinearKernel(Kernel):
    """Most of its models predict from w, and all are exported so."""

    name = libsvm_name = "linear"
    is_linear = True
    is_of_inner_products = True
    ignores_empty_columns = True

    @property
    def always_semidefinite(self) -> bool:
        return True

    @classmethod
    def title_terms(cls, gamma: float | None, degree: int) -> list[str]:
        return []

    def entries(self, A: Matrix, B: Matrix) -> np.ndarray:
        return dots(A, B)

    def entry_error(self, X: Matrix) -> float:
        return most_terms(X) * UNIT

    def lengths(self, X: Matrix) -> np.ndarray:
        return np.sqrt(squared_lengths(X))

    def gram(self, X: Matrix, balanced: bool = True) -> Gram:
        return LinearGram(X, None if balanced else np.zeros(X.shape[1]))

    def avoidable_error(self, vectors: Matrix, coefficients: np.ndarray) -> float:
        longest = float(row_norms(vectors, squared=True).max()) ** 0.5
        return most_terms(vectors) * UNIT * longest * squared_lengths(coefficients.T).max() ** 0.5


def sampled(X: Matrix) -> Matrix:
    """Evenly spaced rows, enough to find a centre."""
    return X[:: max(1, X.shape[0] // _SAMPLED_ROWS)]


def far_centre(X: Matrix) -> np.ndarray:
    """The median of each column that lies far from zero for its spread, and zero for the others.

    Only such columns lose digits. Leaving the rest alone avoids a copy of most dense data, and
    keeps sparse data sparse, since a far column is nearly full.
    """
    sample = sampled(X)
    if sp.issparse(X):
        filled = np.bincount(sample.indices, minlength=X.shape[1])
        columns = np.flatnonzero(filled > sample.shape[0] / 2)
        sample = sample[:, columns].toarray()
    else:  # Only a column whose near rows all have one sign can be far, and sorting is dear.
        majority = np.abs(np.sign(sample).sum(axis=0))
        columns = np.flatnonzero(majority >= (2 * _NEAR_SHARE - 1) * len(sample))
        sample = sample[:, columns]
    centre = np.zeros(X.shape[1])
    if not len(columns):
        return centre
    median = np.sort(sample, axis=0)[len(sample) // 2]
    deviation = np.sort(np.abs(sample - median), axis=0)[int(_NEAR_SHARE * len(sample))]
    centre[columns] = np.where(np.abs(median) > _FAR_RATIO * deviation, median, 0.0)
    return centre


def shifted(X: Matrix, centre: np.ndarray) -> Matrix:
    if not centre.any():
        return X
    if sp.issparse(X):
        Z = X - sp.csr_array(centre[None, :])[np.zeros(X.shape[0], dtype=np.int32)]
        Z.sort_indices()
        return Z
    return X - centre


class LinearGram(Gram):
    """K = ZZᵀ for Z = X − centre. Since yᵀλ = 0, the shift changes b and nothing else."""

    def __init__(self, X: Matrix, centre: np.ndarray | None = None) -> None:
        self.centre = far_centre(X) if centre is None else centre
        self.X, self.Z = X, read_only(shifted(X, self.centre))
        self.n, self.d = X.shape
        self.sparse = sp.issparse(X)
        self.dots = Dots(self.Z)
        self.entry_cost = self.dots.cost
        if self.centre.any():
            self.precisions = tuple(Precision)

    def side(self, index: np.ndarray | slice) -> Matrix:
        return self.dots.side(index)

    def tile(self, left: Matrix, right: Matrix) -> np.ndarray:
        return self.dots.tile(left, right)

    @cached_property
    def diagonal(self) -> np.ndarray:
        return read_only(row_norms(self.Z, squared=True))

    @cached_property
    def _blocks(self) -> list[slice]:
        pairs = self.n * self.d // _BLOCK_ENTRIES
        return even_slices(self.n, max(2 * pairs, 1))

    def scores(self, w: np.ndarray) -> np.ndarray:
        """Z w."""
        if self.sparse or len(self._blocks) == 1:
            return self.Z @ w
        return np.concatenate(parallel_map(lambda rows: self.Z[rows] @ w, self._blocks))

    def combine(self, beta: np.ndarray) -> np.ndarray:
        """Zᵀ β."""
        if self.sparse or len(self._blocks) == 1:
            return self._transposed @ beta
        return np.sum(parallel_map(lambda rows: self.Z[rows].T @ beta[rows], self._blocks), axis=0)

    def column_squares(self, weights: np.ndarray) -> np.ndarray:
        """The diagonal of Zᵀ diag(weights) Z."""
        if self.sparse:
            return self.Z.power(2).T @ weights
        return np.einsum("ij,ij,i->j", self.Z, self.Z, weights)

    def moments(self, weights: np.ndarray) -> np.ndarray:
        """[Z, 1]ᵀ diag(weights) [Z, 1]. A row of weight zero costs next to nothing."""
        result = np.zeros((self.d + 1, self.d + 1))
        if not self.dots.as_dense and self.Z.nnz >= _COMPILED_ENTRIES:
            sparse_moments(triple(self.Z), weights, result)
            return result
        if self.dots.as_dense:
            second, first = self._dense_moments(weights)
        else:
            second = dense(self._transposed @ (self.Z * weights[:, None]))
            first = self.combine(weights)
        result[:-1, :-1] = second
        result[-1, :-1] = result[:-1, -1] = first
        result[-1, -1] = weights.sum()
        return result

    @cached_property
    def plain_moments(self) -> np.ndarray:
        """``moments`` with every weight one."""
        return read_only(self.moments(np.ones(self.n)))

    @cached_property
    def whole_matrix(self) -> np.ndarray:
        """K, kept for all the problems on these rows."""
        return read_only(self.matrix())

    def _dense_moments(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        used = (weights != 0).nonzero()[0]
        step = max(_CACHED_ENTRIES // self.d, 4 * self.d)

        def of_share(share: slice) -> tuple[np.ndarray, np.ndarray]:
            second, first = np.zeros((self.d, self.d)), np.zeros(self.d)
            for some in slices(share.stop, step, share.start):
                rows = some if len(used) == self.n else used[some]
                side, own = self._dense_rows(rows), weights[rows]
                if own.min() < 0:
                    second += side.T @ (side * own[:, None])
                else:  # The product of a matrix with itself takes half the work.
                    scaled = side if (own == 1).all() else side * np.sqrt(own)[:, None]
                    second += scaled.T @ scaled
                first += own @ side
            return second, first

        count = 2 * (len(used) * self.d // _BLOCK_ENTRIES)
        if not count:
            return of_share(slice(0, len(used)))
        shares = even_slices(
            len(used), min(count, _MOST_WIDE_PARTS if self.d > _WIDE else _MOST_PARTS)
        )
        seconds, firsts = zip(*parallel_map(of_share, shares), strict=True)
        return reduce(iadd, seconds), reduce(iadd, firsts)  # In place: the parts can be large.

    def _dense_rows(self, rows: np.ndarray | slice) -> np.ndarray:
        if self.sparse or isinstance(rows, slice):
            return dense(self.Z[rows])
        return self.Z.take(rows, axis=0)  # On narrow rows, it is twice as quick as indexing.

    @cached_property
    def _transposed(self) -> Matrix:
        return self.Z.T

    @cached_property
    def column_max(self) -> np.ndarray:
        """The largest magnitude in each column of Z."""
        if not self.sparse:
            fold = max(min(_FOLDED_LENGTH // self.d, self.n), 1)
            folded = self.Z[: self.n // fold * fold].reshape(-1, fold * self.d)
            ends = [folded.max(axis=0), folded.min(axis=0), self.Z[-fold:].ravel()]
            return np.abs(ends).reshape(-1, self.d).max(axis=0)
        column_max = np.zeros(self.d)
        # Without the view, an array that was once pickled takes a path that is 30 times slower.
        np.maximum.at(column_max, self.Z.indices, np.abs(self.Z.data).view(np.float64))
        return column_max

    @cached_property
    def _column_counts(self) -> np.ndarray | int:
        """The entries stored in each column of Z."""
        return np.bincount(self.Z.indices, minlength=self.d) if self.sparse else self.n

    def coefficients(self, beta: np.ndarray) -> np.ndarray:
        return self.combine(beta)

    def expand(self, beta: np.ndarray, precision: int = Precision.FAST) -> Expansion:
        w, error = self.bounded_combination(beta, precision)
        exact = self.evaluate(w)
        score_error = exact.score_error + self.magnitudes(error)
        norm_error = exact.norm_error + float(error @ (2 * np.abs(w) + error))
        return Expansion(w, exact.scores, score_error, exact.norm, norm_error)

    def bounded_combination(
        self, beta: np.ndarray, precision: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Zᵀβ, and a bound on the rounding in each entry."""
        terms, lam = np.flatnonzero(beta != 0), np.abs(beta)
        counts = np.minimum(self._column_counts, len(terms))
        # No column's Σ|z β| exceeds its largest |z| times the Σ|β| of the rows that it can hold.
        sizes = np.minimum(lam.sum(), counts * lam.max()) * self.column_max
        # Subtracting a centre is exact for a value within a factor of two of it (Sterbenz).
        centring = UNIT * ((self.centre != 0) & (2 * self.column_max > np.abs(self.centre)))
        if precision == Precision.FAST:  # A rounding for each term, and one to spare.
            return self.combine(beta), ((counts + 1) * UNIT + centring) * sizes
        # A block's sum has d entries, so a block of sparse rows should hold as many.
        step = max(
            math.isqrt(len(terms)), _LEAST_BLOCK_ROWS, self.d * self.n // max(self.Z.size, 1)
        )
        total = np.zeros(self.d, dtype=np.longdouble)
        for some in slices(len(terms), step):
            total += self.Z[terms[some]].astype(np.longdouble).T @ beta[terms[some]]
        # One for each term of a block and one for each block, of which the last may be short. One
        # more is to spare.
        roundings = min(len(terms), step) + len(terms) // step + 2
        w = total.astype(float)
        return w, (roundings * LONG_UNIT + centring) * sizes + UNIT * np.abs(w)

    def evaluate(self, coefficients: np.ndarray, precision: int = Precision.FAST) -> Expansion:
        """An explicit w, with scores on the centred rows."""
        w, norm = coefficients, float(coefficients @ coefficients)
        norm_error = (np.count_nonzero(w) + 1) * UNIT * norm
        # A rounding for each term, one for the centring of the row, and one to spare.
        roundings = (self.dots.terms + 2) * self.magnitudes(w)
        if precision == Precision.FAST or self.centre.any():
            return Expansion(w, self.scores(w), UNIT * roundings, norm, norm_error)
        # With no intercept, far rows cannot be centred, and the terms of their scores cancel.
        sums = scores(LinearKernel(), self.Z, None, w, 0.0, Precision.CAREFUL)
        error = LONG_UNIT * roundings + UNIT * np.abs(sums)
        return Expansion(w, sums, error, norm, norm_error, precision)

    def scaled(self, expansion: Expansion, factor: float) -> Expansion:
        return self.evaluate(expansion.coefficients * factor, expansion.precision)

    def magnitudes(self, w: np.ndarray) -> np.ndarray:
        """At least |z|·|w|. Hölder's bound is tight where Cauchy's is loose, and the reverse."""
        return np.minimum(self.column_max @ np.abs(w), self.lengths * math.sqrt(w @ w))

    def coefficient_rounding(self, coefficients: np.ndarray) -> np.ndarray:
        return UNIT * (self.magnitudes(coefficients) + np.abs(self.centre) @ np.abs(coefficients))

    def prediction_error(self, expansion: Expansion, precision: int) -> np.ndarray:
        """Prediction multiplies the caller's rows, which are not centred, and subtracts b."""
        if precision == Precision.EXTENDED:
            return np.zeros(self.n)
        terms = most_terms(self.X) + 1
        share = terms if precision == Precision.FAST else terms * LONG_UNIT / UNIT
        return share * self.coefficient_rounding(expansion.coefficients)

    def errors_on_subsets(self, count: int) -> tuple[float, float]:
        """Such a model predicts from w = Σ β z, whose rounding moves its scores and its norm.

        An entry has a rounding for each term. w has ``count`` more, which ‖w‖² meets twice. The 4
        is for the centring of both rows and for b, with one to spare.
        """
        return ((self.dots.terms + 2 * count + 4) * UNIT,) * 2

    def offset(self, coefficients: np.ndarray, b: float) -> float:
        """<w, centre> + b with one rounding: its terms cancel when the data is far from zero."""
        far = np.flatnonzero(self.centre)
        if not len(far):
            return b
        return exact_dot(self.centre[far], coefficients[far], b)

    def subset(self, rows: np.ndarray) -> LinearGram:
        # On narrow rows, take is twice as quick as indexing.
        chosen = self.Z[rows] if self.sparse else self.Z.take(rows, axis=0)
        return LinearGram(chosen, np.zeros(self.d))
