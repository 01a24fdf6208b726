"""The Gram matrix K on demand: blocks, products and factors. None is stored whole."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg.lapack import dpstrf

from svmqp import _costs
from svmqp._kernels.cache import KernelCache
from svmqp._kernels.kernel import DIAGONAL_BLOCK, Kernel, read_only
from svmqp._kernels.predict import Precision, kernel_sums, summation_error
from svmqp._kernels.repeats import Repeats
from svmqp._resources import cores, parallel_map, slices
from svmqp._rounding import EPS, UNIT, long_dot, nonzero_terms, unwrapped

# Up to this many rows, a square of K is one tile. A larger one is filled in bands of so many rows,
# on all cores, and only its lower triangle is computed.
_LARGEST_TILE, _BAND_ROWS = 512, 128
# The factor stops at a pivot of this many times √n·EPS, which is about what rounding leaves of a
# pivot that should be zero. A lower limit keeps noise as features, and a higher one loses rank.
_PIVOT_ROUNDINGS = 8


@dataclass(frozen=True)
class Expansion:
    """A vector w in feature space, with a bound on the rounding in each figure."""

    coefficients: np.ndarray  # w itself for the linear kernel, and otherwise β
    scores: np.ndarray  # <w, x_i> for every row
    score_error: np.ndarray
    norm: float  # ‖w‖²
    norm_error: float
    precision: int = Precision.FAST


@dataclass(frozen=True)
class Factor:
    """K ≈ ΦΦᵀ to rounding. The rows ``pivots`` of Φ form a lower triangle."""

    features: np.ndarray
    pivots: np.ndarray


class Gram(ABC):
    """K on n rows. A subclass supplies tiles, each from two ``side``s that may be used again."""

    n: int
    X: Any
    kernel: Kernel
    #: The rounding in K_ij, as a share of lengths[i]·lengths[j]. Either row's figure bounds it.
    entry_error: np.ndarray | float = 0.0
    #: K + defect·diag(lengths²) is semidefinite, and the bounds hold for that matrix.
    defect = 0.0
    #: The longest running sum in ``accumulate``, or None if that is the whole tile's.
    longest_sum: int | None = None
    #: The precisions that are worth trying.
    precisions: tuple[Precision, ...] = (Precision.FAST, Precision.CAREFUL)
    #: Roughly the nanoseconds that one entry takes.
    entry_cost = _costs.CALLED_ENTRY
    dtype: np.dtype = np.dtype(np.float64)
    _cache: KernelCache | None = None

    @abstractmethod
    def side(self, index: np.ndarray | slice) -> Any:
        """What a tile needs to know of these rows."""

    @abstractmethod
    def tile(self, left: Any, right: Any) -> np.ndarray:
        """K between two sides, in a new C-ordered array."""

    def accumulate(
        self,
        left: Any,
        right: Any,
        factors: np.ndarray,
        out: np.ndarray,
        store: np.ndarray,
        slots: np.ndarray,
        offset: int,
    ) -> None:
        """out += tileᵀ·factors. Line i is kept at store[slots[i], offset:], if slots[i] ≥ 0."""
        tile = self.tile(left, right)
        out += tile.T @ factors
        kept = slots >= 0
        if kept.any():
            store[slots[kept], offset : offset + len(out)] = tile if kept.all() else tile[kept]

    def in_single(self) -> Gram | None:
        """This matrix in single precision, where that is quicker. No bound may rest on it."""
        return None

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """K[rows, columns], in a new array."""
        return self.tile(self.side(rows), self.side(columns))

    @cached_property
    def diagonal(self) -> np.ndarray:
        index = np.arange(self.n)
        blocks = (self.block(index[part], index[part]) for part in slices(self.n, DIAGONAL_BLOCK))
        return read_only(np.concatenate([np.diag(block) for block in blocks]))

    def square(self, rows: np.ndarray) -> np.ndarray:
        """K[rows, rows], in a new array."""
        if len(rows) <= _LARGEST_TILE:
            return self.block(rows, rows)
        K = np.empty((len(rows), len(rows)), self.dtype)

        def fill(part: slice) -> None:
            K[part, : part.stop] = self.block(rows[part], rows[: part.stop])
            K[: part.start, part] = K[part, : part.start].T

        parallel_map(fill, slices(len(rows), _BAND_ROWS)[::-1])
        return K

    def matrix(self) -> np.ndarray:
        return self.square(np.arange(self.n))

    def with_cache(self, cache_bytes: float, repeats: Repeats | None = None) -> Self:
        """A view for one job, which keeps columns and its last product."""
        view = copy.copy(self)
        view._cache = KernelCache(self.origin, cache_bytes, repeats)
        return view

    @property
    def cache(self) -> KernelCache:
        return self._cache or KernelCache(self, 0)

    @property
    def origin(self) -> Gram:
        """This matrix without whatever a job has remembered."""
        return self._cache.gram if self._cache else self

    @cached_property
    def lengths(self) -> np.ndarray:
        """|K_ij| ≤ lengths[i]·lengths[j]."""
        return read_only(np.sqrt(np.abs(self.diagonal) * (1 + self.defect)))

    @property
    def given(self) -> Gram:
        """The kernel as the caller gave it, where this is an equivalent one."""
        return self

    def coefficients(self, beta: np.ndarray) -> np.ndarray:
        """What the model Σ β_i K(x_i, ·) predicts from."""
        return beta

    def offset(self, coefficients: np.ndarray, b: float) -> float:
        """The b of the model that predicts, given the b that goes with this matrix's scores."""
        return b

    def evaluate(self, coefficients: np.ndarray, precision: int = Precision.FAST) -> Expansion:
        """The model with these ``coefficients``, on the rows."""
        return self.expand(coefficients, precision)

    def expand(self, beta: np.ndarray, precision: int = Precision.FAST) -> Expansion:
        """w = Σ β_i φ(x_i)."""
        terms, cache = np.flatnonzero(beta), self.cache
        if precision == Precision.FAST or not len(terms):
            product = cache.product(beta)
            return self._expansion(product.beta, product.scores, product.error, Precision.FAST)
        last = cache.careful
        if last and last.precision == precision and np.array_equal(last.coefficients, beta):
            return last
        sums, error = self.careful_sums(terms, beta[terms], precision)
        scores = sums.astype(float)
        error += UNIT * np.abs(scores)
        cache.careful = self._expansion(beta.copy(), scores, error, precision)
        return cache.careful

    def scaled(self, expansion: Expansion, factor: float) -> Expansion:
        """The model times ``factor``, with its coefficients rounded."""
        beta = expansion.coefficients * factor
        if expansion.precision > Precision.FAST:
            return self.expand(beta, expansion.precision)
        scores = expansion.scores * factor
        # One rounding is that of the new coefficients, and the other that of the scaled scores.
        error = expansion.score_error * factor + 2 * self.coefficient_rounding(beta)
        return self._expansion(beta, scores, error, Precision.FAST)

    def _expansion(
        self, beta: np.ndarray, scores: np.ndarray, error: np.ndarray, precision: int
    ) -> Expansion:
        norm, norm_error = long_dot(beta, scores)
        norm_error += unwrapped(np.vecdot(np.abs(beta), error))
        if self.defect:
            norm_error += self.defect * unwrapped(np.vecdot(beta**2, self.lengths**2))
        beta, scores, error = map(read_only, (beta, scores, error))
        return Expansion(beta, scores, error, unwrapped(np.maximum(norm, 0)), norm_error, precision)

    def careful_sums(
        self, terms: np.ndarray, beta: np.ndarray, precision: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """K[:, terms] β as prediction computes it, with no use of the cache, and its error."""
        return kernel_sums(self.kernel, self.X, self.X[terms], beta, precision, bounded=True)

    def entry_rounding(
        self, entry_error: np.ndarray | float, terms: Any, beta: np.ndarray
    ) -> np.ndarray:
        """What errors of this share in the entries can do to each row of K[:, terms] β."""
        sizes = np.abs(beta) * self.lengths[terms]
        error = entry_error * sizes.sum(axis=-1, keepdims=True)
        if isinstance(entry_error, np.ndarray):
            error = np.minimum(error, np.vecdot(entry_error[terms], sizes)[..., None])
        return self.lengths * error

    def coefficient_rounding(self, coefficients: np.ndarray) -> np.ndarray:
        """What one rounding of each coefficient can do to each score."""
        return UNIT * float(np.abs(coefficients) @ self.lengths) * self.lengths

    def prediction_entry_error(self, precision: int) -> np.ndarray | float:
        """``entry_error`` for the kernel values that prediction computes."""
        return self.entry_error

    def errors_on_subsets(self, count: int) -> tuple[Any, Any]:
        """``entry_error`` here and in fast prediction, for models on up to ``count`` rows."""
        return self.entry_error, self.prediction_entry_error(Precision.FAST)

    def prediction_error(self, expansion: Expansion, precision: int) -> np.ndarray:
        """How far the sums that prediction computes on these rows can be from the true ones."""
        if expansion.precision > Precision.FAST:  # They were computed in the same way.
            return expansion.score_error
        terms, count = nonzero_terms(expansion.coefficients)
        share = self.prediction_entry_error(precision) + summation_error(count, precision)
        return self.entry_rounding(share, terms, expansion.coefficients[terms])

    @property
    def distinct(self) -> int:
        """The number of rows, less those that this job knows to be copies."""
        return len(self.cache.repeats.first) if self.cache.repeats else self.n

    def factor(self) -> Factor:
        """Pivoted Cholesky, which stops at the numerical rank."""
        # With a unit diagonal, a long row cannot make a short one look like rounding.
        repeats = self.cache.repeats or Repeats(np.arange(self.n), np.arange(self.n))
        rows = repeats.first
        lengths = np.where(self.lengths > 0, self.lengths, 1.0)[rows]
        unit = self.square(rows) / lengths / lengths[:, None]
        least_pivot = _PIVOT_ROUNDINGS * math.sqrt(len(rows)) * EPS
        with cores.lent():
            triangle, order, rank, _ = dpstrf(unit, lower=1, tol=least_pivot)
        features = np.zeros((len(rows), max(rank, 1)))
        features[order - 1, :rank] = np.tril(triangle[:, :rank])
        return Factor((features * lengths[:, None])[repeats.group], rows[order[:rank] - 1])


class EntrywiseGram(Gram):
    """K from the kernel's own ``entries``, which serves any kernel that has no quicker way."""

    def __init__(self, X: Any, kernel: Kernel) -> None:
        self.n, self.X, self.kernel = X.shape[0], X, kernel
        self.entry_error = kernel.entry_error(X)

    def side(self, index: np.ndarray | slice) -> Any:
        return self.X[index]

    def tile(self, left: Any, right: Any) -> np.ndarray:
        return self.kernel.entries(left, right)

    def careful_sums(
        self, terms: np.ndarray, beta: np.ndarray, precision: int
    ) -> tuple[np.ndarray, np.ndarray]:
        sums, error = super().careful_sums(terms, beta, precision)
        return sums, error + self.entry_rounding(self.entry_error, terms, beta)
