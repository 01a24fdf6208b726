"""Feature scaling, as two vectors that a model file can hold."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from svmqp._kernels.kernel import Matrix, dense


@dataclass(frozen=True, eq=False)
class Scaling:
    """x ↦ (x − centre) / spread.

    Attributes
    ----------
    kind : {"standard", "range"}
        To mean 0 and variance 1, or to [−1, 1].
    centre, spread : ndarray of shape (d,)
        A constant feature has the spread 1.
    """

    kind: str
    centre: np.ndarray
    spread: np.ndarray

    def apply(self, X: Matrix) -> Matrix:
        """Scale a copy of X. It stays sparse only if there is no shift."""
        # What overflows is refused by the check of the scaled rows.
        with np.errstate(over="ignore"):
            if not sp.issparse(X) or self.centre.any():
                return (dense(X) - self.centre) / self.spread
            X = sp.csr_array(X)
            return sp.csr_array((X.data / self.spread[X.indices], X.indices, X.indptr), X.shape)
