"""The polynomial kernel, K(x, z) = (γ<x, z> + coef0)^degree."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.extmath import row_norms

from svmqp import _costs
from svmqp._exceptions import InputError
from svmqp._kernels.dots import Dots
from svmqp._kernels.gram import Gram
from svmqp._kernels.kernel import (
    Kernel,
    Matrix,
    Tiles,
    dots,
    most_terms,
    read_only,
    squared_lengths,
)
from svmqp._kernels.predict import BLOCK_TERMS, Precision, for_products
from svmqp._rounding import LONG_UNIT, UNIT

# Larger entries would leave too little of float64's range for the sums of them.
_LARGEST_ENTRY = 1e290


class PolynomialKernel(Kernel):
    name = "poly"
    settings = ("gamma", "degree", "coef0")
    libsvm_name = "polynomial"
    is_of_inner_products = True
    indefinite_cure = "Use coef0 of zero or more."

    @property
    def always_semidefinite(self) -> bool:
        return self.coef0 >= 0

    @classmethod
    def title_terms(cls, gamma: float | None, degree: int) -> list[str]:
        return [f"degree {degree}"]

    def polynomial(self, dots: np.ndarray) -> np.ndarray:
        if self.degree == 0:
            return np.ones_like(dots, dtype=np.result_type(dots, float))
        with np.errstate(over="ignore", invalid="ignore"):
            base = self.gamma * dots
            base += self.coef0
            values = base
            for bit in f"{self.degree:b}"[1:]:  # Repeated squaring is many times faster than pow.
                values = values * values
                if bit == "1":
                    values *= base
        if not np.abs(values).max(initial=0) < _LARGEST_ENTRY:
            raise InputError(
                f"The kernel {self} overflows float64 on this data. "
                "Scale the features, or lower gamma or the degree."
            )
        return values

    def polynomial_bound(self, products: np.ndarray) -> np.ndarray:
        """At least |K(x, z)|, given ‖x‖·‖z‖."""
        return (self.gamma * products + abs(self.coef0)) ** self.degree

    def roundings(self, terms: int) -> int:
        """The roundings in an entry, as shares of ``polynomial_bound``, on rows of these terms.

        The base has terms + 2: the inner product's, one for γ and one for coef0. The power
        multiplies that by the degree, and repeated squaring adds one for each factor. One more
        for each factor is to spare.
        """
        return self.degree * (terms + 4)

    def entries(self, A: Matrix, B: Matrix) -> np.ndarray:
        return self.polynomial(dots(A, B))

    def entry_error(self, X: Matrix) -> float:
        return self.roundings(most_terms(X)) * UNIT

    def lengths(self, X: Matrix) -> np.ndarray:
        return np.sqrt(self.polynomial_bound(row_norms(X, squared=True)))

    def prediction_error(self, X: Matrix, vectors: Matrix, precision: int) -> float:
        unit = LONG_UNIT if precision > Precision.FAST else UNIT
        return self.roundings(most_terms(vectors)) * unit

    def gram(self, X: Matrix, balanced: bool = True) -> Gram:
        return PolynomialGram(X, self)

    def tiles(self, vectors: Matrix, precision: int, rows: int) -> Tiles:
        share = self.roundings(most_terms(vectors)) * LONG_UNIT
        lengths = np.sqrt(squared_lengths(vectors))
        vectors = for_products(vectors, rows)
        dtype = np.longdouble if precision > Precision.FAST else float

        def tile(A: Matrix, part: slice) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
            def error() -> np.ndarray:
                products = np.outer(np.sqrt(squared_lengths(A)), lengths[part])
                return share * self.polynomial_bound(products)

            return self.entries(A.astype(dtype, copy=False), vectors[part].astype(dtype)), error

        return tile

    def avoidable_error(self, vectors: Matrix, coefficients: np.ndarray) -> float:
        largest = self.polynomial_bound(np.array(row_norms(vectors, squared=True).max()))
        return np.abs(coefficients).sum(axis=0).max() * BLOCK_TERMS * UNIT * largest

    def monomial_count(self, d: int) -> float:
        if self.coef0 < 0 or self.degree == 0:
            return math.inf
        factors = d + 1 if self.coef0 > 0 else d
        return math.comb(factors + self.degree - 1, self.degree)

    def to_onnx(self, graph: Any, rows: str, vectors: np.ndarray) -> str:
        base = graph.times(rows, self.gamma * vectors.T, np.full(len(vectors), self.coef0))
        return graph("Pow", base, float(self.degree))


class PolynomialGram(Gram):
    kernel: PolynomialKernel

    def __init__(self, X: Matrix, kernel: PolynomialKernel) -> None:
        self.n, self.X, self.kernel = X.shape[0], X, kernel
        self.dots = Dots(X)
        self.entry_error = kernel.entry_error(X)
        self.entry_cost = _costs.POWER + self.dots.cost
        # Computed now, so that a kernel that overflows is refused before any solver starts.
        self.diagonal = read_only(kernel.polynomial(row_norms(X, squared=True)))

    def side(self, index: np.ndarray | slice) -> Matrix:
        return self.dots.side(index)

    def tile(self, left: Matrix, right: Matrix) -> np.ndarray:
        return self.kernel.polynomial(self.dots.tile(left, right))

    @cached_property
    def lengths(self) -> np.ndarray:
        return read_only(self.kernel.lengths(self.X))
