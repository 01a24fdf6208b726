"""Learning a scaling from the training rows."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler

from svmqp._kernels.kernel import Matrix, dense
from svmqp._model.scaling import Scaling
from svmqp._problem.inputs import checked_rows
from svmqp._validation import choice

SCALINGS = ("standard", "range")
#: Shifting fills in the zeros, so a sparse X with more cells than this is only divided.
MAX_SHIFTED_CELLS = 30_000_000


def can_shift(X: Matrix) -> bool:
    return not sp.issparse(X) or math.prod(X.shape) <= MAX_SHIFTED_CELLS


def learn_scaling(X: Matrix, kind: str, shift: bool | None = None) -> Scaling:
    """Measure the features. They are shifted unless that would fill in a large, sparse X."""
    seen = checked_rows(X, "linear")
    if shift is None:
        shift = can_shift(X)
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
