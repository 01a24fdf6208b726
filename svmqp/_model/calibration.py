"""Probabilities from scores, as LIBSVM finds them.

Each binary problem has a sigmoid r = 1/(1 + exp(−(slope·score + offset))). Pairs are coupled by the
second method of Wu, Lin and Weng: p minimises Σ (r_ji p_i − r_ij p_j)² = pᵀQp under Σ p = 1, so
p ∝ (Q + 1)⁻¹ 1. One against the rest, p ∝ r.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from svmqp._model.svc_layout import SVCLayout
from svmqp._resources import slices

LEAST_PROBABILITY = 1e-7  # LIBSVM's. It keeps the coupling's matrix definite.
# Rows are coupled in blocks whose matrices have this many entries: less memory, for more calls.
_BLOCK_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Calibration:
    """A sigmoid for each binary problem, giving the chance of the class that its score favours."""

    slope: np.ndarray
    offset: np.ndarray

    def probabilities(self, layout: SVCLayout, scores: np.ndarray) -> np.ndarray:
        """Shape (rows, classes), from scores of shape (rows, problems)."""
        r = expit(self.slope * scores + self.offset).clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        if layout.count == 2:
            return np.column_stack([1 - r, r])
        if layout.shares_lines:
            blocks = slices(len(r), max(_BLOCK_CELLS // layout.count**2, 1))
            r = np.concatenate([_coupled(layout, r[block]) for block in blocks])
        return r / r.sum(axis=1, keepdims=True)


def _coupled(layout: SVCLayout, r: np.ndarray) -> np.ndarray:
    k = layout.count
    first, second = layout.pairs.T
    R = np.zeros((len(r), k, k))
    R[:, first, second] = r
    R[:, second, first] = 1 - r
    Q = -R * R.mT
    Q[:, range(k), range(k)] = (R**2).sum(axis=1)
    return np.linalg.solve(Q + 1, np.ones(k)).clip(0)
