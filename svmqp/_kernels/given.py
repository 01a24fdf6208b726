"""Kernels that users bring, as a function or as a matrix."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from svmqp import _costs
from svmqp._exceptions import InputError
from svmqp._kernels.gram import Gram
from svmqp._kernels.kernel import Kernel, Matrix, as_given, dense
from svmqp._kernels.predict import kernel_sums
from svmqp._pickles import forwarding
from svmqp._rounding import UNIT

# A user's kernel need not be safe to call from two threads.
_USER_CODE = threading.RLock()
# The model file's format fixes this: it holds K on so many support vectors.
_PROBED_VECTORS = 4


class CallableKernel(Kernel):
    """K(A, B) is ``function(A, B)``, whose values are taken as exact."""

    name = "callable"
    is_callable = True

    @classmethod
    def title_terms(cls, gamma: float | None, degree: int) -> list[str]:
        return []

    def entries(self, A: Matrix, B: Matrix) -> np.ndarray:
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

    def entry_error(self, X: Matrix) -> float:
        """The function may round a pair of rows up in one call, and down in another."""
        return 2 * UNIT

    def probe(self, vectors: Matrix) -> list[float]:
        """K on a few support vectors, evenly spaced."""
        count = vectors.shape[0]
        if not count:
            return []
        rows = vectors[np.arange(_PROBED_VECTORS) * (count - 1) // (_PROBED_VECTORS - 1)]
        return self.entries(rows, rows).ravel().tolist()


class PrecomputedKernel(Kernel):
    """A row of X holds its values of K with every training row."""

    name = libsvm_name = "precomputed"
    is_precomputed = True

    @classmethod
    def title_terms(cls, gamma: float | None, degree: int) -> list[str]:
        return []

    def entries(self, A: Matrix, B: np.ndarray) -> np.ndarray:
        """B holds the numbers of training rows."""
        return dense(A[:, B])

    def entry_error(self, X: Matrix) -> float:
        return 0.0

    def gram(self, X: Matrix, balanced: bool = True) -> Gram:
        return StoredGram(X)

    def to_onnx(self, graph: Any, rows: str, vectors: np.ndarray) -> str:
        return graph.column(rows, vectors)


class StoredGram(Gram):
    """The caller's own matrix."""

    entry_cost = _costs.GIVEN_ENTRY
    kernel = PrecomputedKernel()

    def __init__(self, K: Matrix) -> None:
        self.n, self.X = K.shape[0], dense(K)

    def side(self, index: np.ndarray | slice) -> np.ndarray | slice:
        return index

    def tile(self, left: np.ndarray, right: np.ndarray | slice) -> np.ndarray:
        return self.X[left, right] if isinstance(right, slice) else self.X[np.ix_(left, right)]

    def careful_sums(
        self, terms: np.ndarray, beta: np.ndarray, precision: int
    ) -> tuple[np.ndarray, np.ndarray]:
        sums, error = kernel_sums(self.kernel, self.X, terms, beta, precision, bounded=True)
        if np.any(self.entry_error):  # The bounds are for the symmetric part of K.
            mirrored, more = kernel_sums(self.kernel, self.X.T, terms, beta, precision, True)
            # Their mean is half the difference away, and 0.51 covers the difference's rounding.
            error += more + np.abs(sums - mirrored).astype(float) * 0.51
        return sums, error


__getattr__ = forwarding(
    CallableGram="_kernels.gram.EntrywiseGram", AnchoredGram="_kernels.semidefinite.AnchoredGram"
)
