"""The RBF kernel, K(x, z) = exp(−γ‖x − z‖²)."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms

from svmqp import _costs
from svmqp._kernels.columns import COMPILED_SUM
from svmqp._kernels.dots import COMPILED_ROWS, Dots, triple
from svmqp._kernels.gaussian import (
    CarefulTiles,
    expansion_error,
    fast_tiles,
    gaussian_by_subtraction,
    gaussian_error,
    gaussian_of,
)
from svmqp._kernels.gram import Gram
from svmqp._kernels.kernel import (
    Kernel,
    Matrix,
    Tiles,
    dense,
    most_terms,
    read_only,
    squared_lengths,
)
from svmqp._kernels.linear import far_centre, sampled, shifted
from svmqp._kernels.loops import dense_gaussian_sums, sparse_gaussian_sums
from svmqp._kernels.predict import Precision

# ‖x‖² + ‖z‖² − 2<x, z> is fast, and loses about γ‖x‖² roundings. Past this, subtract the rows.
_LARGEST_EXPONENT = 1e5
# Up to this many multiplications in all of K, subtracting costs too little to matter.
_SMALL_WORK = 2e6
# Long double has no vector instructions, so only small problems can afford a kernel in it.
_EXTENDED_WORK = 2e8
# An exponential in long double costs about as much as this many terms of a distance.
_EXPONENTIAL_TERMS = 30
# Sparse rows are made dense to be subtracted, which past this width takes too much memory.
_WIDEST_SUBTRACTED = 20_000


class RbfKernel(Kernel):
    name = libsvm_name = "rbf"
    settings = ("gamma",)
    separates_distinct_rows = True
    ignores_empty_columns = True

    @property
    def always_semidefinite(self) -> bool:
        return True

    @classmethod
    def title_terms(cls, gamma: float | None, degree: int) -> list[str]:
        return ["RBF" if gamma is None else rf"RBF $\gamma$ = {gamma:.3g}"]

    def entries(self, A: Matrix, B: Matrix) -> np.ndarray:
        return gaussian_by_subtraction(self.gamma, A, B)

    def entry_error(self, X: Matrix) -> float:
        return float(gaussian_error(most_terms(X)))

    def lengths(self, X: Matrix) -> np.ndarray:
        return np.ones(X.shape[0])

    def prediction_error(self, X: Matrix, vectors: Matrix, precision: int) -> np.ndarray | float:
        terms = max(most_terms(X), most_terms(vectors))
        own = self.gamma * squared_lengths(X)
        longest = self.gamma * squared_lengths(vectors).max()
        if precision == Precision.FAST:
            return gaussian_error(terms, np.minimum(own, longest))
        if not sp.issparse(vectors):
            return gaussian_error(terms)
        # ``CarefulTiles`` takes some columns through inner products, in long double.
        expanded = expansion_error(terms) * (own + longest)
        return np.minimum(gaussian_error(terms + 1) + expanded, 1.0)

    def gram(self, X: Matrix, balanced: bool = True) -> Gram:
        return RbfGram(X, self)

    def tiles(self, vectors: Matrix, precision: int, rows: int) -> Tiles:
        if precision > Precision.FAST:
            return CarefulTiles(self.gamma, vectors, precision)
        return fast_tiles(self.gamma, vectors, rows)

    def avoidable_error(self, vectors: Matrix, coefficients: np.ndarray) -> float:
        exponent = np.array(self.gamma * row_norms(vectors, squared=True).max())
        size = np.abs(coefficients).sum(axis=0).max()
        return size * gaussian_error(most_terms(vectors), exponent)

    def column_for_unseen(self, features: Matrix) -> np.ndarray:
        """They add their squared length to every squared distance."""
        return row_norms(features)

    def to_onnx(self, graph: Any, rows: str, vectors: np.ndarray) -> str:
        gamma = self.gamma
        exponent = graph.times(rows, 2 * gamma * vectors.T, -gamma * (vectors**2).sum(axis=1))
        own = graph.times(graph("Mul", rows, rows), np.full((vectors.shape[1], 1), gamma))
        return graph("Exp", graph("Min", graph("Sub", exponent, own), 0.0))


class _Side(NamedTuple):
    rows: Matrix
    exponents: np.ndarray


class RbfGram(Gram):
    """It ``subtracts`` the rows, or uses inner products, which may be ``fused`` with the sums."""

    def __init__(self, X: Matrix, kernel: Kernel) -> None:
        self.n, self.X, self.kernel = X.shape[0], X, kernel
        self.gamma: Any = kernel.gamma
        narrow = not sp.issparse(X) or X.shape[1] <= _WIDEST_SUBTRACTED
        is_small = narrow and self.n**2 * X.shape[1] < _SMALL_WORK
        Z = X if is_small else shifted(X, far_centre(X))  # Differences need no centre.
        self.exponents = self.gamma * row_norms(Z, squared=True)
        self.subtracts = is_small or (narrow and self.exponents.max() > _LARGEST_EXPONENT)
        if self.subtracts:
            self.dots = Dots(X)
            self.entry_cost = _costs.EXPONENTIAL + _costs.DIFFERENCE_TERM * X.shape[1]
            self.entry_error = gaussian_error(self.dots.terms)
        else:
            self.dots = Dots(Z)
            self.entry_cost = _costs.EXPONENTIAL + self.dots.cost
            self.entry_error = gaussian_error(self.dots.terms, self.exponents)
        if self.n**2 * (self.dots.terms + _EXPONENTIAL_TERMS) <= _EXTENDED_WORK:
            self.precisions = tuple(Precision)
        is_compiled = self.dots.by_panel or self.dots.as_dense
        self.fused = is_compiled and self.n >= COMPILED_ROWS and not self.subtracts
        self.longest_sum = COMPILED_SUM if self.fused else None

    @cached_property
    def diagonal(self) -> np.ndarray:
        return read_only(np.ones(self.n))

    def prediction_entry_error(self, precision: int) -> np.ndarray | float:
        if precision > Precision.FAST and not sp.issparse(self.X):
            return gaussian_error(self.X.shape[1])
        return self._uncentred_error

    @cached_property
    def _uncentred_error(self) -> np.ndarray | float:
        return gaussian_error(most_terms(self.X), self.gamma * row_norms(self.X, squared=True))

    def in_single(self) -> Gram | None:
        return _SingleRbfGram(self) if self.fused else None

    def side(self, index: np.ndarray | slice) -> _Side:
        return _Side(self.dots.side(index), read_only(self.exponents[index]))

    def tile(self, left: _Side, right: _Side) -> np.ndarray:
        if self.subtracts:
            return gaussian_by_subtraction(self.gamma, left.rows, right.rows)
        products = self.dots.tile(left.rows, right.rows)
        return gaussian_of(products, self.gamma, left.exponents, right.exponents, compiled=True)

    def accumulate(
        self,
        left: _Side,
        right: _Side,
        factors: np.ndarray,
        out: np.ndarray,
        store: np.ndarray,
        slots: np.ndarray,
        offset: int,
    ) -> None:
        if not self.fused or factors.ndim > 1:
            return super().accumulate(left, right, factors, out, store, slots, offset)
        job = 2 * self.gamma, left.exponents, right.exponents, factors, out, store, slots, offset
        if self.dots.as_dense:
            return dense_gaussian_sums(left.rows, right.rows, job)
        return sparse_gaussian_sums(triple(left.rows), triple(right.rows), left.rows.shape[1], job)


class _SingleRbfGram(RbfGram):
    """On rows times √γ. Its ``entry_error`` is a usual figure, and no bound."""

    dtype = np.dtype(np.float32)
    subtracts, fused, longest_sum = False, True, COMPILED_SUM

    def __init__(self, double: RbfGram) -> None:
        self.n, self.X, self.kernel = double.n, double.X, double.kernel
        Z = double.dots.X
        if double.dots.as_dense:
            Z = dense(Z)
            Z = Z - sampled(Z).mean(axis=0)
        Z = (Z * math.sqrt(double.gamma)).astype(np.float32)
        self.gamma, self.dots = np.float32(1), Dots(Z)
        self.exponents = row_norms(Z, squared=True)
        self.entry_cost = double.entry_cost / 2
        self.entry_error = np.finfo(np.float32).eps * (1.0 + self.exponents.astype(float))
