"""Feature scaling, as two vectors that a model file can hold."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler

from svmqp._kernels.kernel import Matrix, dense
from svmqp._problem.inputs import checked_rows
from svmqp._validation import choice

SCALINGS = ("standard", "range")
#: Shifting fills in the zeros, so a sparse X with more cells than this is only divided.
MAX_SHIFTED_CELLS = 30_000_000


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
        # What overflows is refused by the model's own check of its rows.
        with np.errstate(over="ignore"):
            if not sp.issparse(X) or self.centre.any():
                return (dense(X) - self.centre) / self.spread
            X = sp.csr_array(X)
            return sp.csr_array((X.data / self.spread[X.indices], X.indices, X.indptr), X.shape)


def can_shift(X: Matrix) -> bool:
    return not sp.issparse(X) or math.prod(X.shape) <= MAX_SHIFTED_CELLS


def learn_scaling(X: Matrix, kind: str, shift: bool | None = None) -> Scaling:
    """Measure the features. They are shifted unless that would fill in a large, sparse X."""
    seen, shift = checked_rows(X, "linear"), can_shift(X) if shift is None else shift
    # Dense and sparse sums round differently, and a file's format should not change its model.
    seen = dense(seen) if shift else seen
    if choice("scaling", kind, SCALINGS) == "standard":
        scaler = StandardScaler(with_mean=False).fit(seen)
        centre, spread = scaler.mean_, scaler.scale_
    else:
        low, high = dense(seen.min(axis=0)).ravel(), dense(seen.max(axis=0)).ravel()
        centre = (low + high) / 2
        spread = (high - low) / 2 if shift else np.maximum(-low, high)
    centre = centre if shift else np.zeros_like(centre)
    return Scaling(kind, centre, np.where(spread > 0, spread, 1.0))


class Scaler(TransformerMixin, BaseEstimator):
    """``learn_scaling`` as a step of a pipeline."""

    def __init__(self, kind: str, shift: bool) -> None:
        self.kind, self.shift = kind, shift

    def fit(self, X: Matrix, y: Any = None) -> Self:
        self.scaling_ = learn_scaling(X, self.kind, self.shift)
        return self

    def transform(self, X: Matrix) -> Matrix:
        return self.scaling_.apply(X)
