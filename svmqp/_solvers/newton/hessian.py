"""Σ D a aᵀ over the rows a = (z, −A), kept from one Newton step to the next.

Under a loss made of lines and parabolas, a row's D changes only when it crosses a bend. So a step
adds only those rows. At w = 0 most rows have one and the same D, and the sum starts from ZᵀZ, which
the problems of each class against the rest share.
"""

from __future__ import annotations

import numpy as np

from svmqp._kernels.linear import LinearGram

# A diagonal entry that has fallen by this factor has lost as many digits, and is summed afresh.
_MOST_CANCELLED = 1e3
# On fewer rows, a sum costs less than finding the rows that it could skip.
_FEWEST_SHARED = 200


class Hessian:
    """``A`` has a line for each row of ``Z``, and a column for each offset."""

    def __init__(self, Z: LinearGram, A: np.ndarray) -> None:
        self.Z, self.A = Z, A
        self.D: np.ndarray | float = 0.0
        self.matrix = self.peak = np.zeros(0)  # Wide data never asks for them.

    def at(self, D: np.ndarray) -> np.ndarray:
        count = np.count_nonzero(D > 0)
        if not self.matrix.size and 2 * count > len(D) >= _FEWEST_SHARED:
            self._start_evenly(D)
        change = D - self.D
        changed = np.count_nonzero(change != 0)
        if 0 < changed < count:
            self.matrix = self.matrix + self._sum(change)
            self.peak = np.maximum(self.peak, self.matrix.diagonal())
        if changed >= count or self._has_cancelled():
            self.matrix = self._sum(D)
            self.peak = self.matrix.diagonal()
        self.D = D
        return self.matrix

    def _has_cancelled(self) -> bool:
        left = self.matrix.diagonal().copy()
        left[: self.Z.d] += 1  # That of ½‖w‖², beside which a small sum needs no digits.
        return bool((self.peak > _MOST_CANCELLED * left).any())

    def _start_evenly(self, D: np.ndarray) -> None:
        usual = D[len(D) // 2]
        if usual and 2 * np.count_nonzero(usual == D) > len(D):
            self.D = usual
            self.matrix = usual * bordered(self.Z.plain_moments, self.Z, self.A, np.ones(len(D)))
            self.peak = self.matrix.diagonal()

    def _sum(self, weights: np.ndarray) -> np.ndarray:
        return bordered(self.Z.moments(weights), self.Z, self.A, weights)


def bordered(moments: np.ndarray, Z: LinearGram, A: np.ndarray, D: np.ndarray) -> np.ndarray:
    """The whole sum, given ``Z.moments(D)``."""
    d, offsets = Z.d, A.shape[1]
    if not offsets:
        return moments[:d, :d]
    matrix = np.empty((d + offsets, d + offsets))
    matrix[:d, :d] = moments[:d, :d]
    if offsets == 1 and (A == 1).all():
        matrix[:d, d], matrix[d, d] = -moments[d, :d], moments[d, d]
    else:
        weighted = A * D[:, None]
        matrix[:d, d:], matrix[d:, d:] = -Z.combine(weighted), A.T @ weighted
    matrix[d:, :d] = matrix[:d, d:].T
    return matrix
