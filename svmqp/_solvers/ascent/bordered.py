"""One Cholesky factor that solves for any set of free multipliers near the one that it was made on.

With H = LLᵀ on the first set, the multipliers that leave or enter are a border B of H, as are the
groups' sums. With V = L⁻¹B, a solve needs only the Schur complement of the corner:

    [H  B] [u]   [g]
    [Bᵀ C] [x] = [h],      (C − VᵀV) x = h − VᵀL⁻¹g,      u = L⁻ᵀ(L⁻¹g − V x).

One that left has a unit vector in B, which holds its move at zero. One that entered has its column
of K. L has the precision of K, and the rest is in float64.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from svmqp import _costs
from svmqp._kernels.gram import Gram

# A border is dearer than a new factor once it has this share of the factor's size, and these lines.
_WIDEST_SHARE, _FEWEST_LINES = 0.3, 30


def factoring_cost(size: int, gram: Gram) -> float:
    """Roughly its nanoseconds."""
    return size**2 * (size * _costs.NEWTON_FACTOR * gram.dtype.itemsize / 8 + gram.entry_cost)


class BorderedFactor:
    """Of K + diag(``shift``) on the multipliers ``base``, which are numbered as in the whole dual.

    Each line of ``groups`` marks multipliers whose sum is prescribed.
    """

    def __init__(self, gram: Gram, base: np.ndarray, shift: np.ndarray, groups: np.ndarray) -> None:
        self.gram, self.base, self.shift, self.groups = gram, base, shift, groups
        H = gram.square(base % gram.n)
        H.flat[:: len(H) + 1] += shift[base]
        self.L = cholesky(H.T, lower=True, overwrite_a=True, check_finite=False)
        #: Each multiplier's place in ``base``, and its line of Vᵀ. Either may be −1.
        self.places, self.lines = np.full((2, len(shift)), -1)
        self.places[base] = np.arange(len(base))
        room = int(_WIDEST_SHARE * len(base)) + _FEWEST_LINES
        self.V, self.products = np.empty((room, len(base))), np.empty((room, room))
        self.count = 0
        self.work = factoring_cost(len(base), gram)
        self._add_lines(groups[:, base])

    def has_room_for(self, free: np.ndarray) -> bool:
        changed = np.concatenate(self._changes(free))
        return self.count + int(np.count_nonzero(self.lines[changed] < 0)) <= len(self.V)

    def solve(
        self, free: np.ndarray, gradient: np.ndarray, sums: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best move of these multipliers that has these sums, and each group's offset."""
        left, entered = self._changes(free)
        changed = np.append(left, entered)
        self._border(changed[self.lines[changed] < 0])
        lines = np.append(self.lines[changed], np.arange(len(sums)))
        own, last = slice(len(left), len(changed)), slice(len(changed), None)
        corner = np.zeros((len(lines), len(lines)))
        if len(entered):
            corner[own, own] = self.gram.square(entered % self.gram.n) + np.diag(
                self.shift[entered]
            )
        corner[last, own] = self.groups[:, entered]
        corner[own, last] = self.groups[:, entered].T

        g, move = np.zeros((2, len(self.shift)))
        g[free] = gradient
        V, z = self.V[: self.count], self._forward(g[self.base])
        h = np.concatenate([g[changed], sums])
        x = np.zeros(self.count)
        x[lines] = np.linalg.solve(corner - self.products[np.ix_(lines, lines)], h - (V @ z)[lines])
        rest = (z - x @ V).astype(self.gram.dtype)
        move[self.base] = solve_triangular(self.L, rest, lower=True, trans="T", check_finite=False)
        move[entered] = x[self.lines[entered]]
        self.work += self.L.size * _costs.READING + 2 * len(lines) ** 3 * _costs.NEWTON_FACTOR
        return move[free], x[: len(sums)]

    def _changes(self, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The multipliers that have left ``base``, and those that have entered."""
        is_free = np.zeros(len(self.shift), dtype=bool)
        is_free[free] = True
        return self.base[~is_free[self.base]], free[self.places[free] < 0]

    def _border(self, new: np.ndarray) -> None:
        has_left = self.places[new] >= 0
        B = np.zeros((len(new), len(self.base)), self.gram.dtype)
        B[has_left, self.places[new[has_left]]] = 1
        if not has_left.all():
            B[~has_left] = self.gram.block(new[~has_left] % self.gram.n, self.base % self.gram.n)
        self.lines[new] = self.count + np.arange(len(new))
        self._add_lines(B)

    def _add_lines(self, B: np.ndarray) -> None:
        if not len(B):
            return
        new = slice(self.count, self.count + len(B))
        self.count = new.stop
        self.V[new] = self._forward(B)
        self.products[new, : new.stop] = self.V[new] @ self.V[: new.stop].T
        self.products[: new.start, new] = self.products[new, : new.start].T
        self.work += 4 * len(B) * factoring_cost(len(self.base), self.gram) / len(self.base)

    def _forward(self, lines: np.ndarray) -> np.ndarray:
        """L⁻¹ times each line."""
        given = lines.astype(self.gram.dtype, copy=False).T
        return solve_triangular(self.L, given, lower=True, check_finite=False).T.astype(float)
