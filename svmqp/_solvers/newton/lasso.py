"""A Newton step's quadratic model plus a price on each |x|:

    minimise   ½ Δᵀ(Mᵀ diag(D) M + diag(shift)) Δ − gᵀΔ + Σ price·|x + Δ|.

Coordinate descent finds which entries are zero, and then crawls (Yuan, Ho and Lin 2012). So once
its sweeps have cost as much as a factorisation, one moves all the other entries together, or
conjugate gradients do. Every move lowers the objective, so a solve that is cut short still gives a
direction of descent.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, cg

from svmqp import _costs
from svmqp._kernels.dots import triple
from svmqp._kernels.kernel import Matrix
from svmqp._kernels.loops import sparse_moments
from svmqp._solvers.interior.systems import Cholesky
from svmqp._solvers.newton.lasso_sweeps import column_sweeps, matrix_sweeps
from svmqp._solvers.newton.models import scaled_columns, uncentred
from svmqp._solvers.newton.systems import Operator, factor_cost

_MOST_TURNS = 20
# A system too large to factor gets this many products, or is left at this share of its residual.
# Its step is halved up to this many times.
_MOST_PRODUCTS, _LEFT, _MOST_HALVINGS = 40, 0.03, 8
# A turn has at least and at most this many sweeps. A factorisation in Python costs this many
# nanoseconds, however small it is.
_FEWEST_SWEEPS, _MOST_SWEEPS, _LEAST_FACTOR_WORK = 3, 200, 5e4
# One factorisation serves until this many entries, plus this share of all, have reached zero.
_MOST_STOPPED, _STOPPED_SHARE = 20, 0.1


class Quadratic(NamedTuple):
    """The parts of the model that have an entry for each unknown."""

    x: np.ndarray
    g: np.ndarray
    price: np.ndarray
    shift: np.ndarray


class Lasso(ABC):
    """``x`` starts at the present weights, and ends at the step's."""

    #: Of the Hessian.
    diagonal: np.ndarray

    def __init__(self, model: Quadratic) -> None:
        self.x, self.price, self.shift = model.x.copy(), model.price, model.shift
        #: An estimate of the nanoseconds spent.
        self.work = 0.0

    def solve(self, share: float, largest: float, seconds_left: Callable[[], float]) -> bool:
        """Until a sweep gains this share of what the first did. Say whether it came so far."""
        enough = share * self._sweeps(1, 0.0)
        count = _FEWEST_SWEEPS
        for _ in range(_MOST_TURNS):
            if self._sweeps(count, enough) <= enough:
                return True
            if seconds_left() <= 0:
                break
            face = np.flatnonzero((self.x != 0) | (self.price == 0))
            size = self._system_size(face)
            if size > largest:
                self._move_roughly(face)
                continue
            due = (factor_cost(size) + _LEAST_FACTOR_WORK) / self._sweep_cost(face)
            count = int(np.clip(due, _FEWEST_SWEEPS, _MOST_SWEEPS))
            if self._sweeps(count, enough) <= enough:
                return True
            face, count = np.flatnonzero((self.x != 0) | (self.price == 0)), _FEWEST_SWEEPS
            if 0 < self._system_size(face) <= largest:
                self.work += factor_cost(size)
                self._move_together(face)
        return False

    def _move_roughly(self, face: np.ndarray) -> None:
        """Newton's step with the signs fixed, by conjugate gradients."""
        hessian = LinearOperator((len(face), len(face)), self._product(face), dtype=float)
        residual = self._pull(face) - self.price[face] * np.sign(self.x[face])
        scaling = sp.diags_array(1 / self.diagonal[face])
        step, _ = cg(hessian, residual, rtol=_LEFT, maxiter=_MOST_PRODUCTS, M=scaling)
        self._has_moved_up_to_zero(face, step, residual)

    def _has_moved_up_to_zero(
        self, face: np.ndarray, step: np.ndarray, residual: np.ndarray
    ) -> bool:
        """Take the step, with each entry that would pass zero stopped there, if that gains."""
        x, times = self.x[face], self._product(face)
        signs = np.sign(x) * (self.price[face] > 0)
        for halvings in range(_MOST_HALVINGS):
            new = x + step / 2**halvings
            new[new * signs < 0] = 0.0
            if (new - x) @ (residual - times(new - x) / 2) > 0:
                self._move(face, new)
                return True
        return False

    def _move_together(self, face: np.ndarray) -> None:
        """Newton's step with the signs fixed. An entry that reaches zero stays, and the rest go on.

        Holding entry j takes u uᵀ/u_j off the inverse, where u is the inverse's column j.
        """
        x, price, inverse = self.x[face], self.price[face], self._inverse(face)
        signs = np.sign(x) * (price > 0)
        residual = self._pull(face) - price * signs
        step = inverse(residual)
        many_stop = np.count_nonzero((x + step) * signs < 0) > _MOST_STOPPED
        if many_stop and self._has_moved_up_to_zero(face, step, residual):
            return
        held = np.zeros((int(_MOST_STOPPED + _STOPPED_SHARE * len(face)), len(face)))
        is_moving = np.ones(len(face), dtype=bool)
        for count in range(len(held)):
            room = np.where(step * signs < 0, -x / step, np.inf)
            first = int(room.argmin())
            length = min(max(room[first], 0.0), 1.0)
            x += length * step
            if not length < 1:
                break
            column = inverse(np.arange(len(face)) == first) - held[:count, first] @ held[:count]
            x[first], is_moving[first] = 0.0, False
            if not column[first] > 0:
                break
            held[count] = column / np.sqrt(column[first])
            step = (1 - length) * (step - column * (step[first] / column[first])) * is_moving
        self._move(face, x)

    @abstractmethod
    def _sweeps(self, count: int, enough: float) -> float:
        """Sweep until one gains no more than ``enough``, and return what the last one gained."""

    @abstractmethod
    def _sweep_cost(self, face: np.ndarray) -> float: ...

    def _system_size(self, face: np.ndarray) -> int:
        return len(face)

    @abstractmethod
    def _inverse(self, face: np.ndarray) -> Operator:
        """Of the Hessian on these entries."""

    @abstractmethod
    def _product(self, face: np.ndarray) -> Operator:
        """With the Hessian on these entries."""

    @abstractmethod
    def _pull(self, face: np.ndarray) -> np.ndarray:
        """The quadratic's negative gradient at x."""

    @abstractmethod
    def _move(self, face: np.ndarray, x: np.ndarray) -> None: ...


class MatrixLasso(Lasso):
    """On few features, for which ``H`` is Mᵀ diag(D) M."""

    def __init__(self, model: Quadratic, H: np.ndarray) -> None:
        super().__init__(model)
        self.H, self.pull = H + np.diag(model.shift), model.g.copy()
        self.diagonal = self.H.diagonal()

    def _sweeps(self, count: int, enough: float) -> float:
        return matrix_sweeps(self.H, self.pull, self.x, self.price, count, enough)

    def _sweep_cost(self, face: np.ndarray) -> float:
        return (len(face) + 1) * len(self.x) * _costs.READING

    def _inverse(self, face: np.ndarray) -> Operator:
        return Cholesky(self.H.take(face, axis=0).take(face, axis=1), np.zeros(len(face))).solve

    def _product(self, face: np.ndarray) -> Operator:
        return self.H.take(face, axis=0).take(face, axis=1).dot

    def _pull(self, face: np.ndarray) -> np.ndarray:
        return self.pull[face]

    def _move(self, face: np.ndarray, x: np.ndarray) -> None:
        self.pull -= (x - self.x[face]) @ self.H[face]
        self.x[face] = x


class ColumnLasso(Lasso):
    """On the sparse ``columns`` of M, which are held as rows. ``pushed`` is D·MΔ."""

    def __init__(self, model: Quadratic, columns: Matrix, D: np.ndarray) -> None:
        super().__init__(model)
        self.columns, self.D, self.pushed = columns, D, np.zeros(len(D))
        owners = np.repeat(np.arange(len(model.x)), np.diff(columns.indptr))
        squares = np.bincount(owners, columns.data**2 * D[columns.indices], len(model.x))
        self.g, self.diagonal = model.g + model.shift * model.x, model.shift + squares

    def _sweeps(self, count: int, enough: float) -> float:
        parts = self.g, self.shift, self.diagonal, self.price
        gain, sweeps = column_sweeps(
            triple(self.columns), self.D, parts, self.pushed, self.x, count, enough
        )
        self.work += sweeps * self.columns.nnz * _costs.SWEEP_ENTRY
        return gain

    def _sweep_cost(self, face: np.ndarray) -> float:
        return (self.columns.nnz + len(self.x)) * _costs.SWEEP_ENTRY

    def _system_size(self, face: np.ndarray) -> int:
        # More weights than rows are a passing state under ‖w‖₁ alone, and usual beside ½‖w‖².
        return len(self.D) if len(face) > 2 * len(self.D) else len(face)

    def _inverse(self, face: np.ndarray) -> Operator:
        M, shift = self.columns[face].T.tocsr(), self.shift[face]
        if self._system_size(face) == len(face):
            moments = np.zeros((len(face) + 1, len(face) + 1))
            sparse_moments(triple(M), self.D, moments)
            return Cholesky(moments[:-1, :-1], shift).solve
        root = 1 / np.sqrt(shift)
        scaled = scaled_columns(uncentred(M), root)
        by_rows = Cholesky(scaled.matrix(), 1 / self.D).solve

        def by_woodbury(right: np.ndarray) -> np.ndarray:
            return root * (root * right - scaled.combine(by_rows(scaled.scores(root * right))))

        return by_woodbury

    def _product(self, face: np.ndarray) -> Operator:
        columns, shift = self.columns[face], self.shift[face]
        rows = columns.T

        def times(x: np.ndarray) -> np.ndarray:
            self.work += columns.nnz * _costs.SPARSE_PRODUCT_ENTRY
            return columns @ (self.D * (rows @ x)) + shift * x

        return times

    def _pull(self, face: np.ndarray) -> np.ndarray:
        return (self.g - self.shift * self.x - self.columns @ self.pushed)[face]

    def _move(self, face: np.ndarray, x: np.ndarray) -> None:
        change = np.zeros(len(self.x))
        change[face] = x - self.x[face]
        self.pushed += self.D * (change @ self.columns)
        self.x[face] = x
