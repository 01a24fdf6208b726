"""Inner products that are rounded only once, for rows so far from zero that their terms cancel."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from svmqp._kernels.kernel import Matrix


def exact_dot(x: np.ndarray, w: np.ndarray, constant: float) -> float:
    """The float64 that is nearest to x·w + constant."""
    return math.fsum([constant, *_partial_products(x, w).ravel().tolist()])


def exact_scores(X: Matrix, w: np.ndarray, b: float) -> np.ndarray:
    """For each row, the float64 that is nearest to x·w − b."""
    rows = sp.csr_array(X)
    products = _partial_products(rows.data, w[rows.indices])
    terms = (products[start:end].ravel().tolist() for start, end in pairwise(rows.indptr))
    return np.array([math.fsum([-b, *row]) for row in terms])


def _partial_products(x: np.ndarray, w: np.ndarray) -> np.ndarray:
    """For each pair of entries, four floats whose sum is exactly their product."""
    return np.column_stack([left * right for left in _halves(x) for right in _halves(w)])


def _halves(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Dekker's split into two 26-bit parts, whose products are exact."""
    scaled = values * (2**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high
