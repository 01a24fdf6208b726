"""Kernels, and the blocks K(A, B) that they give."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import safe_sparse_dot

from svmqp._exceptions import InputError, setting
from svmqp._validation import choice, number, whole

Matrix: TypeAlias = Any  # A float64 ndarray or CSR array.
KERNELS = ("linear", "rbf", "poly", "precomputed")
# A user's kernel need not be safe to call from two threads.
_USER_CODE = threading.RLock()


@dataclass(frozen=True)
class Kernel:
    """A checked kernel, with gamma as a number. ``name`` is one of ``KERNELS`` or "callable"."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    function: Callable[[Any, Any], Any] | None = None

    @property
    def is_linear(self) -> bool:
        return self.name == "linear"

    @property
    def is_precomputed(self) -> bool:
        return self.name == "precomputed"

    @property
    def always_semidefinite(self) -> bool:
        return self.name in ("linear", "rbf") or (self.name == "poly" and self.coef0 >= 0)

    def __str__(self) -> str:
        shapes = {
            "rbf": f" (gamma={self.gamma:.4g})",
            "poly": f" (gamma={self.gamma:.4g}, degree={self.degree}, coef0={self.coef0:g})",
        }
        return self.name + shapes.get(self.name, "")

    def polynomial(self, dots: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            base = self.gamma * dots + self.coef0
            values = np.ones_like(base)
            for bit in bin(self.degree)[2:]:  # Repeated squaring is many times faster than pow.
                values *= values
                if bit == "1":
                    values *= base
        if not (np.abs(values) < 1e290).all():
            raise InputError(
                f"The kernel {self} overflows float64 on this data. "
                "Scale the features, or lower gamma or the degree."
            )
        return values

    def polynomial_bound(self, products: np.ndarray) -> np.ndarray:
        """At least |K(x, z)|, given ‖x‖·‖z‖."""
        return (self.gamma * products + abs(self.coef0)) ** self.degree

    def call(self, A: Matrix, B: Matrix) -> np.ndarray:
        """The user's kernel on two sets of rows. It gets copies, and its answer is copied."""
        if self.function is None:
            raise InputError("This model's kernel is a function. Pass it again when loading.")
        try:
            with _USER_CODE:
                values = self.function(as_given(A), as_given(B))
                values = np.array(dense(values), dtype=float, order="C")
        except (TypeError, ValueError) as error:
            raise InputError(
                f"kernel(A, B) failed on arrays of shapes {A.shape} and {B.shape} ({error}). It "
                "must take two sets of rows and give a matrix, as lambda A, B: A @ B.T does."
            ) from error
        if values.shape != (A.shape[0], B.shape[0]):
            raise InputError(
                f"kernel(A, B) must give one value for each pair of rows, shape "
                f"{(A.shape[0], B.shape[0])}, but gave shape {values.shape}."
            )
        if not np.isfinite(values).all():
            raise InputError("The kernel gave NaN or overflowed to infinity. Scale the features.")
        return values


KernelLike = str | Callable[[Any, Any], Any] | Kernel


def dense(X: Matrix) -> np.ndarray:
    return X.toarray() if sp.issparse(X) else X


def as_given(X: Any) -> Any:
    """Rows in the container that the caller used: see ``checked_rows``."""
    if X.dtype.names:
        from pandas import DataFrame

        return DataFrame.from_records(X)
    return X.tolist() if X.dtype == object and X.ndim == 1 else X.copy()


def read_only(X: Matrix, owned: bool = False) -> Matrix:
    """A view that cannot be written to. If X is ``owned``, it cannot be made writable either."""
    if sp.issparse(X):
        view = copy.copy(X)
        for name in ("data", "indices", "indptr"):
            setattr(view, name, read_only(getattr(X, name), owned))
        return view
    view = X.view()
    view.flags.writeable = False
    if owned:
        X.flags.writeable = False
    return view


def most_terms(X: Matrix) -> int:
    """The most terms in an inner product with a row of X."""
    return int(np.diff(X.indptr).max(initial=0)) if sp.issparse(X) else X.shape[1]


def dots(A: Matrix, B: Matrix) -> np.ndarray:
    if type(A) is type(B) is np.ndarray:
        return A @ B.T
    return safe_sparse_dot(A, B.T, dense_output=True)


def resolve_kernel(
    kernel: KernelLike, gamma: float | str, degree: int, coef0: float, X: Matrix, s: np.ndarray
) -> Kernel:
    if isinstance(kernel, Kernel):
        return kernel
    if callable(kernel):
        return Kernel("callable", function=kernel)
    if kernel == "sigmoid":
        raise InputError(
            "The sigmoid kernel is not positive semidefinite, so the problem is not convex and no "
            f"gap can be proven. Use {setting('kernel', 'rbf')}."
        )
    name = choice("kernel", kernel, KERNELS)
    if name in ("linear", "precomputed"):
        return Kernel(name)
    if not isinstance(gamma, str):
        gamma = number("gamma", gamma, above=0)
    elif choice("gamma", gamma, ("scale", "auto")) == "auto":
        gamma = 1 / X.shape[1]
    else:
        variance = _variance(X, s)
        gamma = 1 / (X.shape[1] * variance) if variance > 1e-300 else 1.0
    return Kernel(name, gamma, whole("degree", degree, least=0), number("coef0", coef0))


def _variance(X: Matrix, s: np.ndarray) -> float:
    """The variance of all entries, with row i counted s[i] times."""
    share = s / s.sum() / X.shape[1]
    if X.min() == X.max():
        return 0.0
    mean = float(share @ X.sum(axis=1))
    if sp.issparse(X):
        stored = np.diff(X.indptr)
        squares = np.repeat(share, stored) @ (X.data - mean) ** 2
        return float(squares + share @ (X.shape[1] - stored) * mean**2)
    step = max(1, 2**20 // X.shape[1])
    blocks = (slice(start, start + step) for start in range(0, len(X), step))
    return float(sum(share[rows] @ ((X[rows] - mean) ** 2).sum(axis=1) for rows in blocks))
