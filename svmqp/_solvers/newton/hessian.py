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


class Hessian:
    """``A`` has a line for each row of ``Z``, and a column for each offset."""

    def __init__(self, Z: LinearGram, A: np.ndarray) -> None:
        self.Z, self.A = Z, A
        self.D = np.zeros(Z.n)
        self.matrix = self.peak = np.zeros(0)  # Wide data never asks for them.

    def at(self, D: np.ndarray) -> np.ndarray:
        count = np.count_nonzero(D > 0)
        if not self.matrix.size and 2 * count > len(D):
            self._start_evenly(D)
        changed = np.flatnonzero(D != self.D)
        if len(changed) < count:
            self.matrix += self._sum(changed, D[changed] - self.D[changed])
            self.peak = np.maximum(self.peak, self.matrix.diagonal())
        if len(changed) >= count or self._has_cancelled():
            used = np.flatnonzero(D != 0)
            self.matrix = self._sum(used, D[used])
            self.peak = self.matrix.diagonal().copy()
        self.D = D
        return self.matrix

    def _has_cancelled(self) -> bool:
        left = self.matrix.diagonal().copy()
        left[: self.Z.d] += 1  # That of ½‖w‖², beside which a small sum needs no digits.
        return bool((self.peak > _MOST_CANCELLED * left).any())

    def _start_evenly(self, D: np.ndarray) -> None:
        usual = D[len(D) // 2]
        if usual and 2 * np.count_nonzero(usual == D) > len(D):
            self.D = np.full(len(D), usual)
            self.matrix = usual * bordered(self.Z.products, self.Z, self.A, np.ones(len(D)))
            self.peak = self.matrix.diagonal().copy()

    def _sum(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if not len(rows):
            return np.zeros((self.Z.d + self.A.shape[1],) * 2)
        Z = self.Z if len(rows) == self.Z.n else self.Z.subset(rows)
        return bordered(Z.moments(weights)[:-1, :-1], Z, self.A[rows], weights)


def bordered(products: np.ndarray, Z: LinearGram, A: np.ndarray, D: np.ndarray) -> np.ndarray:
    """The whole sum, given its corner Zᵀ diag(D) Z."""
    if not A.shape[1]:
        return products
    weighted, d = A * D[:, None], Z.d
    matrix = np.empty((d + A.shape[1],) * 2)
    matrix[:d, :d], matrix[d:, d:] = products, A.T @ weighted
    matrix[:d, d:] = -Z.combine(weighted)
    matrix[d:, :d] = matrix[:d, d:].T
    return matrix
