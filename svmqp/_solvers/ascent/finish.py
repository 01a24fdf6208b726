"""One Cholesky factor finishes a dual whose free multipliers are nearly known.

The move u from the present β maximises gᵀu − ½ uᵀ(K + D)u within the bounds, and keeps each group's
sum. D holds dξ/dλ, and a ridge that keeps the move short where K is nearly singular. A primal-dual
active set method (Hintermüller, Ito and Kunisch 2002) solves for the free multipliers, pins all
that then lie beyond a bound, frees all that are pulled from one, and repeats until none changes.

With H = LLᵀ on the multipliers that were free at first, those that leave or enter are a border B
of H, as are the groups' sums. With V = L⁻¹B, a step needs only the Schur complement of the corner:

    [H  B] [u]   [g]
    [Bᵀ C] [x] = [h],      (C − VᵀV) x = h − VᵀL⁻¹g,      u = L⁻ᵀ(L⁻¹g − V x).
"""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from svmqp import _costs
from svmqp._kernels.columns import Columns
from svmqp._problem.problem import Problem
from svmqp._solvers.ascent.table import BEND, BETA, FALL, GRADIENT, HIGH, LOW, RISE, Y

# The ridge is at least this many roundings of K's diagonal, so that the factor exists.
_LEAST_RIDGE = 200
# With this ridge, the violation would move a multiplier by so many times the usual free one.
_REACH = 150
_USUAL_STEPS, _MOST_STEPS = 8, 30
# The free multipliers were not known if they grow by this factor, and by the border's fewest.
_MOST_GROWTH = 1.5
# Once the ridge lets the violation fall by less than this factor, a smaller one is needed.
_LEAST_GAIN = 3
# A border is dearer than a new factor once it has this share of the factor's size, and these rows.
_WIDEST_BORDER, _FEWEST_BORDERED = 0.3, 30


def has_finish(problem: Problem) -> bool:
    """Whether the dual is a quadratic within its bounds."""
    return problem.penalty.loss.for_steps[0] in (1, 2)


def finishing_cost(free: int, columns: Columns, cache_bytes: float) -> float:
    """Roughly the nanoseconds of a finish. It is infinite if the factor would not fit."""
    size = columns.store.itemsize * free**2
    if not 0 < size <= cache_bytes / 4:
        return math.inf
    step = _costs.FINISH_STEP + free * columns.height * columns.reading_cost
    return _factoring_cost(free, columns) + _USUAL_STEPS * step


def _factoring_cost(size: int, columns: Columns) -> float:
    factor = size * _costs.NEWTON_FACTOR * columns.store.itemsize / 8
    return size**2 * (factor + columns.gram.entry_cost)


class Finish:
    """``beta`` may lie beyond its bounds, and ``pull`` is the model's gradient there."""

    def __init__(self, table: np.ndarray, columns: Columns, offsets: int, violation: float) -> None:
        self.table, self.columns, self.gram = table, columns, columns.gram
        self.places = np.arange(table.shape[1]) % columns.height
        self.rows = self.places if columns.rows is None else columns.rows[self.places]
        signs = [table[Y] > 0, table[Y] < 0] if offsets == 2 else [table[Y] != 0] * offsets
        self.groups = np.array(signs, dtype=float).reshape(offsets, table.shape[1])
        self.beta, self.pull = table[BETA].copy(), table[GRADIENT].copy()
        self.free = table[RISE] + table[FALL] == 0
        self.violation, self.work = violation, 0.0
        self.most_free = _MOST_GROWTH * np.count_nonzero(self.free) + _FEWEST_BORDERED
        diagonal = self.gram.diagonal[self.rows[self.free]].mean()
        self.least_ridge = _LEAST_RIDGE * float(np.finfo(self.gram.dtype).eps) * diagonal
        reach = _REACH * np.abs(self.beta[self.free]).mean()
        self.ridge = max(0.0 if table[BEND].any() else violation / reach, self.least_ridge)
        self.shift = table[BEND] + self.ridge
        #: Whether it ended because the precision of K allows no smaller ridge.
        self.lacks_digits = False

    def best_beta(self, accuracy: float) -> np.ndarray | None:
        """A better β, or None if the active set does not settle."""
        low, high, centre = self.table[LOW], self.table[HIGH], self.table[BETA]
        best = None
        with suppress(np.linalg.LinAlgError, MemoryError):
            self._factor()
            for _ in range(_MOST_STEPS):
                offsets = self._step()
                excess = self.pull - offsets @ self.groups
                rises, falls = excess > accuracy / 2, excess < -accuracy / 2
                enter = ~self.free & ((rises & (self.beta < high)) | (falls & (self.beta > low)))
                leave = (self.beta < low) | (self.beta > high)
                if enter.any() or leave.any():
                    self.free = (self.free | enter) & ~leave
                    if np.count_nonzero(self.free) > self.most_free:
                        break
                    self._go_to(np.clip(self.beta, low, high))
                    continue
                # The ridge now pulls towards this point, and no longer holds the next step back.
                held_back = self.ridge * (self.beta - centre)
                self.pull += held_back
                best = centre = self.beta
                before, self.violation = (
                    self.violation,
                    2 * np.abs(excess + held_back)[self.free].max(),
                )
                if self.violation < accuracy:
                    break
                if self.violation > before / _LEAST_GAIN:
                    self.lacks_digits = self.ridge == self.least_ridge
                    break
        return best

    def _factor(self) -> None:
        self.base = np.flatnonzero(self.free)
        self.in_base = self.free
        H = self.gram.square(self.rows[self.base])
        H.flat[:: len(H) + 1] += self.shift[self.base]
        self.factor = cholesky(H.T, lower=True, overwrite_a=True, check_finite=False)
        self.group_lines = self._forward(self.groups[:, self.base])
        #: The line of Vᵀ for each multiplier that has left or entered.
        self.lines: dict[int, np.ndarray] = {}
        self.work += _factoring_cost(len(H), self.columns)

    def _forward(self, lines: np.ndarray) -> np.ndarray:
        """L⁻¹ times each line."""
        given = lines.astype(self.gram.dtype).T
        return solve_triangular(self.factor, given, lower=True, check_finite=False).T.astype(float)

    def _border(self, changed: np.ndarray) -> np.ndarray:
        """Vᵀ. One that left has a unit vector in B, and one that entered has its column of K."""
        new = np.array([i for i in changed.tolist() if i not in self.lines], dtype=int)
        if len(new):
            lines = self.gram.block(self.rows[new], self.rows[self.base])
            has_left = self.in_base[new]
            lines[has_left] = new[has_left, None] == self.base
            self.lines.update(zip(new.tolist(), self._forward(lines), strict=True))
            self.work += (
                3 * len(new) * _factoring_cost(len(self.base), self.columns) / len(self.base)
            )
        return np.vstack([*(self.lines[i] for i in changed.tolist()), self.group_lines])

    def _step(self) -> np.ndarray:
        """Go to the best point for the free multipliers, and return each group's offset there."""
        if not (self.free.any() and (self.groups @ self.free).all()):
            raise np.linalg.LinAlgError("No multiplier is free to keep a group's sum.")
        changes = np.count_nonzero(self.free != self.in_base)
        if changes > _WIDEST_BORDER * len(self.base) + _FEWEST_BORDERED:
            self._factor()
        left = np.flatnonzero(self.in_base & ~self.free)
        entered = np.flatnonzero(self.free & ~self.in_base)
        V = self._border(np.append(left, entered))
        own, sums = (
            slice(len(left), len(left) + len(entered)),
            slice(len(left) + len(entered), None),
        )
        corner = np.zeros((len(V), len(V)))
        if len(entered):
            corner[own, own] = self.gram.square(self.rows[entered]) + np.diag(self.shift[entered])
        corner[sums, own] = self.groups[:, entered]
        corner[own, sums] = self.groups[:, entered].T
        # Taking out the usual gradient spares the digits that single precision would spend on it.
        usual = self.groups @ (self.pull * self.free) / (self.groups @ self.free)
        pull = (self.pull - usual @ self.groups) * self.free
        z = self._forward(pull[self.base])
        lacking = self.groups @ (self.table[BETA] - self.beta)
        wanted = np.concatenate([np.zeros(len(left)), pull[entered], lacking])
        x = np.linalg.solve(corner - V @ V.T, wanted - V @ z)
        rest = (z - x @ V).astype(self.gram.dtype)
        step = np.zeros(len(self.beta))
        step[self.base] = solve_triangular(
            self.factor, rest, lower=True, trans="T", check_finite=False
        )
        step[entered], step[left] = x[own], 0.0
        # The sums must hold to the last digit, whatever the precision of the factor.
        step += (lacking - self.groups @ step) / (self.groups @ self.free) @ self.groups * self.free
        if not np.isfinite(step).all():
            raise np.linalg.LinAlgError("The step diverged.")
        self._go_to(self.beta + step)
        self.work += _costs.FINISH_STEP + len(V) ** 2 * len(self.base) * 3 * _costs.NEWTON_FACTOR
        self.work += len(self.base) ** 2 * self.columns.reading_cost
        return usual + x[sums]

    def _go_to(self, beta: np.ndarray) -> None:
        change, self.beta = beta - self.beta, beta
        folded = np.bincount(self.places, change)
        moved = np.flatnonzero(folded)
        added = self.columns.times(self.rows[moved], folded[moved])
        self.pull -= added[self.places] + self.shift * change
