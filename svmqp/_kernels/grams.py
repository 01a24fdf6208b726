"""The Gram matrix of each kernel."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from sklearn.utils.extmath import row_norms

from svmqp._kernels.dots import Dots
from svmqp._kernels.given import CallableGram, StoredGram, semidefinite
from svmqp._kernels.gram import Gram
from svmqp._kernels.kernel import Kernel, Matrix, read_only
from svmqp._kernels.linear import LinearGram
from svmqp._kernels.rbf import RbfGram
from svmqp._rounding import UNIT


class PolynomialGram(Gram):
    def __init__(self, X: Matrix, kernel: Kernel) -> None:
        self.n, self.X, self.kernel = X.shape[0], X, kernel
        self.dots = Dots(X)
        self.entry_error = kernel.degree * (self.dots.terms + 4) * UNIT
        self.entry_cost = 3 + self.dots.cost

    def side(self, index: np.ndarray | slice) -> Matrix:
        return self.dots.side(index)

    def tile(self, left: Matrix, right: Matrix) -> np.ndarray:
        return self.kernel.polynomial(self.dots.tile(left, right))

    @cached_property
    def diagonal(self) -> np.ndarray:
        return read_only(self.kernel.polynomial(row_norms(self.X, squared=True)))

    @cached_property
    def lengths(self) -> np.ndarray:
        return read_only(np.sqrt(self.kernel.polynomial_bound(row_norms(self.X, squared=True))))


def gram_of(X: Matrix, kernel: Kernel, balanced: bool = True) -> Gram:
    match kernel.name:
        case "linear":
            return LinearGram(X, None if balanced else np.zeros(X.shape[1]))
        case "rbf":
            return RbfGram(X, kernel)
        case "poly":
            return PolynomialGram(X, kernel)
        case "precomputed":
            return StoredGram(X)
        case _:
            return CallableGram(X, kernel)


def checked_gram(X: Matrix, kernel: Kernel, balanced: bool) -> Gram:
    """``balanced`` says that Σβ = 0, so that a shift of the rows changes only b."""
    gram = gram_of(X, kernel, balanced)
    _ = gram.diagonal if kernel.name == "poly" else None  # It raises if the kernel overflows.
    return gram if kernel.always_semidefinite else semidefinite(gram, kernel, balanced)
