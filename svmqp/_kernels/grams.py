"""The Gram matrix of each kernel, and the check that an unknown one is a kernel at all."""

from __future__ import annotations

import threading
from functools import cached_property

import numpy as np
from scipy.linalg import eigvalsh
from scipy.linalg.lapack import dpotrf
from sklearn.utils.extmath import row_norms

from svmqp._exceptions import InputError
from svmqp._kernels.dots import Dots
from svmqp._kernels.gram import Gram
from svmqp._kernels.kernel import Kernel, Matrix, dense
from svmqp._kernels.linear import LinearGram
from svmqp._kernels.rbf import RbfGram
from svmqp._resources import EPS, cores, slices

#: Semidefiniteness is checked on all rows up to this count, and on a sample of this size beyond.
CHECKED_ROWS = 4000
# A defect below this share of the diagonal counts as rounding, and is charged to the gap.
_ROUNDING_DEFECT = 1e-10
# A user's kernel need not be safe to call from two threads.
_USER_CODE = threading.RLock()


class PolynomialGram(Gram):
    def __init__(self, X: Matrix, kernel: Kernel) -> None:
        self.n, self.X, self.kernel = X.shape[0], X, kernel
        self.dots = Dots(X)
        self.entry_error = EPS * max(kernel.degree, 1) * (1 + self.dots.roundings)
        self.entry_cost = 3 + self.dots.cost

    def side(self, index: np.ndarray | slice) -> Matrix:
        return self.dots.side(index)

    def tile(self, left: Matrix, right: Matrix) -> np.ndarray:
        return self.kernel.polynomial(self.dots.tile(left, right))

    @cached_property
    def diagonal(self) -> np.ndarray:
        return self.kernel.polynomial(row_norms(self.X, squared=True))


class CallableGram(Gram):
    def __init__(self, X: Matrix, kernel: Kernel) -> None:
        self.n, self.X, self.kernel = X.shape[0], X, kernel

    def side(self, index: np.ndarray | slice) -> Matrix:
        return self.X[index]

    def tile(self, left: Matrix, right: Matrix) -> np.ndarray:
        with _USER_CODE:
            return self.kernel.call(left, right).copy()


class StoredGram(Gram):
    """The caller's own matrix."""

    entry_cost = 1.0

    def __init__(self, K: Matrix) -> None:
        self.n, self.K = K.shape[0], dense(K)

    def side(self, index: np.ndarray | slice) -> np.ndarray | slice:
        return index

    def tile(self, left: np.ndarray, right: np.ndarray | slice) -> np.ndarray:
        return self.K[left, right] if isinstance(right, slice) else self.K[np.ix_(left, right)]


def gram_of(X: Matrix, kernel: Kernel) -> Gram:
    match kernel.name:
        case "linear":
            return LinearGram(X)
        case "rbf":
            return RbfGram(X, kernel.gamma)
        case "poly":
            return PolynomialGram(X, kernel)
        case "precomputed":
            return StoredGram(X)
        case _:
            return CallableGram(X, kernel)


def checked_gram(X: Matrix, kernel: Kernel) -> Gram:
    gram = gram_of(X, kernel)
    if (gram.diagonal < 0).any():
        raise _indefinite(f"K(x, x) is {gram.diagonal.min():.3g} for one row", kernel)
    if not kernel.always_semidefinite:
        rows = np.arange(gram.n)
        if gram.n > CHECKED_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(rows, CHECKED_ROWS, replace=False))
        gram.entry_error = max(np.max(gram.entry_error), _defect(gram, rows, kernel))
    return gram


def _defect(gram: Gram, rows: np.ndarray, kernel: Kernel) -> float:
    """How far K[rows, rows], scaled to a unit diagonal, is from symmetric and semidefinite."""
    lengths = np.sqrt(gram.diagonal[rows])
    lengths[lengths == 0] = 1.0
    K = np.vstack([gram.block(rows[part], rows) for part in slices(len(rows), 512)])
    K /= lengths
    K /= lengths[:, None]
    asymmetry = float(np.abs(K - K.T).max())
    if asymmetry > _ROUNDING_DEFECT:
        raise InputError(
            f"The kernel matrix is not symmetric: K[i, j] and K[j, i] differ by up to "
            f"{asymmetry:.2g} of the diagonal. Compute it in float64, or pass (K + K.T) / 2."
        )
    with cores.lent():
        if dpotrf(K + 8 * len(K) * EPS * np.eye(len(K)), overwrite_a=1)[1] == 0:
            return asymmetry
        lowest = float(eigvalsh(K, subset_by_index=(0, 0))[0])
    if lowest < -_ROUNDING_DEFECT:
        raise _indefinite(f"scaled to a unit diagonal, it has the eigenvalue {lowest:.2g}", kernel)
    return max(asymmetry, -lowest)


def _indefinite(evidence: str, kernel: Kernel) -> InputError:
    cure = (
        "Use coef0 of zero or more."
        if kernel.name == "poly"
        else "Compute it in float64 if it was in float32, or clip its negative eigenvalues."
    )
    return InputError(
        f"The kernel matrix is not positive semidefinite: {evidence}. The problem is then not "
        f"convex, and no gap can be proven. {cure}"
    )
