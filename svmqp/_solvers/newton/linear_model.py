"""The Newton direction of an explicit w, by the features or by the free rows."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from svmqp import _costs
from svmqp._kernels.kernel import dense
from svmqp._kernels.linear import LinearGram
from svmqp._penalties import elastic_net
from svmqp._problem.problem import Problem
from svmqp._solvers.interior.systems import Cholesky
from svmqp._solvers.newton.hessian import Hessian
from svmqp._solvers.newton.models import (
    LARGEST_RANK,
    SMALL_SYSTEM,
    Direction,
    NewtonModel,
    scaled_columns,
    uncentred,
)
from svmqp._solvers.newton.sparse_weights import SparseSteps
from svmqp._solvers.newton.systems import (
    Free,
    factor_by_rows,
    factor_cost,
    iterate_by_features,
    iterate_by_rows,
)

# With so few features, the system is always the one by features.
_FEW_FEATURES = 100
# The most that a row's D·K(x, x) may be in a system by rows.
_STIFFEST_BY_ROWS = 1e11
# A column is raw if it is this many times those that follow, and each raw one adds an unknown.
_RAW_RATIO, _MOST_RAW_COLUMNS = 10, 40


class LinearModel(NewtonModel):
    """Raw columns, far longer than the rest, would swamp K. They join the offsets, with a ridge."""

    def __init__(self, problem: Problem, w: np.ndarray, tol: float) -> None:
        super().__init__(problem, w)
        assert problem.linear is not None
        self.linear, self.raw = problem.linear, _raw_columns(problem.linear)
        self.ridge = 1 - problem.l1_ratio
        self.loss_is_gentle = problem.penalty.is_signed and problem.penalty.loss.is_smooth
        #: The diagonal of the Hessian, less the part that the free rows give.
        self.curvature = np.full(len(w), self.ridge)
        self.sparse = SparseSteps(problem, self.largest, tol) if problem.l1_ratio else None
        if self.sparse:  # Its systems are in the features, where raw columns do no harm.
            self.raw = self.raw[:0]

    def proposal(self) -> np.ndarray:
        """A step that was cut short has left part of the weights that it would have made zero."""
        if self.sparse:
            return np.where(self.sparse.heads_for_zero, 0.0, self.coefficients)
        return super().proposal()

    def all_scores(self) -> np.ndarray:
        return self.problem.unfold(self.linear.scores(self.coefficients))

    def norm(self, scores: np.ndarray) -> float:
        return 2 * elastic_net.value(self.coefficients, self.problem.l1_ratio)

    def unsettled(self, beta: np.ndarray) -> np.ndarray | bool:
        return False

    def keep_to(self, rows: np.ndarray, beta: np.ndarray, last: np.ndarray) -> None:
        self.target = last[rows]
        aside = beta.copy()
        aside[rows] = 0.0
        aside = aside[: self.problem.n]
        self.total_aside = float(np.abs(aside).sum())
        self.fixed = self.linear.combine(self.problem.fold(aside)) if aside.any() else 0.0
        if np.array_equal(rows, self.rows):
            return
        self.rows, self.Z = rows, self._gathered(rows)
        self.raw_values = np.empty((self.Z.n, 0))
        if len(self.raw):
            self.raw_values = dense(self.Z.Z[:, self.raw])
            kept = np.ones(self.linear.d)
            kept[self.raw] = 0.0
            self.Z = scaled_columns(self.Z, kept)
        self.hessian = Hessian(self.Z, np.hstack([self._signs(rows), -self.raw_values]))
        if self.sparse:
            self.sparse.keep_to(self.hessian)

    def _signs(self, rows: np.ndarray) -> np.ndarray:
        """y times the line of B, for each row of Z. A constraint on w has no offset."""
        problem, signs = self.problem, np.zeros((self.Z.n, len(self.problem.r)))
        if signs.size:
            rows = rows[rows < problem.n]
            signs[: len(rows)] = problem.B[rows] * problem.y[rows, None]
        return signs

    def _gathered(self, rows: np.ndarray) -> LinearGram:
        if len(rows) == self.problem.n == self.linear.n:
            return self.linear
        return self.linear.subset(rows % self.linear.n if self.problem.copies > 1 else rows)

    def direction(self, beta: np.ndarray, free: Free) -> Direction:
        k, J, raw = len(free.ridge), free.rows, self.raw
        g = self.fixed + self.Z.combine(beta) - self.ridge * self.coefficients
        if len(raw):
            free = replace(
                free,
                A=np.hstack([free.A, -self.raw_values[J]]),
                ridge=np.append(free.ridge, self.curvature[raw]),
                imbalance=np.append(free.imbalance, g[raw] + beta @ self.raw_values),
            )
            g[raw] = 0.0
        u, rise = None, 0.0
        if self.sparse:
            total = self.total_aside + float(np.abs(beta).sum())
            step = self.sparse.direction(self.coefficients, g, self.curvature, free, total)
            self.change, offsets, rise = step
            self.iterates, self.work = self.sparse.is_rough, self.work + self.sparse.work
        elif not len(J):
            self.change, offsets = g / self.curvature, free.imbalance / free.ridge
        elif self._factors_by_features(free):
            self.change, offsets = self._by_hessian(free, g)
        elif self.Z.n <= SMALL_SYSTEM and not self.problem.constraints:
            self.change, offsets, u = self._by_kept_matrix(free, g)
        else:
            Z = self.Z if len(J) == self.Z.n else self.Z.subset(J)
            self.change, offsets, u = self._solve(Z, free, g, (self.target - beta)[J])
        scores = self.Z.scores(self.change)
        if u is None:
            u = free.D * (free.A @ offsets - scores[J] if len(offsets) else -scores[J])
        self.target = beta.copy()
        self.target[J] += u
        if len(raw):
            self.change[raw], g[raw] = offsets[k:], free.imbalance[k:]
            scores += self.raw_values @ offsets[k:]
        self.work += product_cost(self.Z)
        # Along the step ‖w‖₁ lies below its chord, which therefore stands in for it.
        norm, slope = self.ridge * (self.change @ self.change), rise - g @ self.change
        return Direction(scores, offsets[:k], norm, slope)

    def advance(self, length: float) -> None:
        self.coefficients += length * self.change
        if self.sparse:
            self.sparse.follow(length)

    def _factors_by_features(self, free: Free) -> bool:
        """Choose the way that would have been the cheapest the last time, if it has the digits."""
        Z, count = self.Z, len(free.rows)
        by_rows, size = _is_by_rows(count, Z.d), min(count, Z.d)
        if by_rows and self._needs_features(free):
            self.factor_work, self.iterates = factor_cost(Z.d), False
            return True
        forming = size * count * Z.entry_cost / 2
        if not (by_rows or Z.dots.as_dense):
            forming = count * (Z.Z.nnz / Z.n) ** 2
        self.factor_work = factor_cost(size) + forming
        # Inexact steps are more numerous.
        by_products = 3 * self.products * product_cost(Z, count / Z.n)
        is_dearer = size > SMALL_SYSTEM and self.factor_work > by_products
        self.iterates = size > self.largest or is_dearer
        return not (by_rows or self.iterates)

    def _needs_features(self, free: Free) -> bool:
        """Whether D⁻¹ is lost in the rounding of K, and a system in the features can be held."""
        if min(self.largest, _costs.LARGEST_INTERIOR_SYSTEM) < self.Z.d:
            return False
        return float(np.max(free.D * self.Z.diagonal[free.rows])) > _STIFFEST_BY_ROWS

    def _by_hessian(self, free: Free, g: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Δw and Δc."""
        matrix = self.hessian.at(free.on_all_rows(self.Z.n))
        cholesky = Cholesky(matrix, np.concatenate([self.curvature, free.ridge]))
        step = cholesky.solve(np.concatenate([g, free.imbalance]))
        self.work += self.factor_work
        return step[: len(g)], step[len(g) :]

    def _solve(
        self, Z: LinearGram, free: Free, g: np.ndarray, lag: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Δw, Δc and u, where ``Z`` holds the free rows."""
        # Under a smooth signed loss every row is free and none is stiff, and a diagonal will do.
        if _is_by_rows(Z.n, Z.d) and not (self.iterates and self.loss_is_gentle):
            # Starting from the last target spares the work that was done for it.
            free = replace(free, imbalance=free.imbalance - lag @ free.A)
            R = -Z.scores(g + Z.combine(lag)) - lag / free.D
            u, offsets = self._by_rows(free, R, Z)
            w, u = g + Z.combine(u + lag), u + lag
        else:
            w, offsets, self.products = iterate_by_features(free, Z, g, self.loss_is_gentle)
            u = free.D * (free.A @ offsets - Z.scores(w))
        self.work += self.products * product_cost(Z) if self.iterates else self.factor_work
        return w, offsets, u

    def _by_rows(self, free: Free, R: np.ndarray, Z: LinearGram) -> tuple[np.ndarray, np.ndarray]:
        if not self.iterates:
            return factor_by_rows(free, R, Z.matrix())
        rank = int(min(LARGEST_RANK, Z.n / 16, self.largest))
        U = uncentred(Z.Z[:, np.sort(self._longest_columns[:rank])])
        u, offsets, self.products = iterate_by_rows(
            free, R, lambda u: Z.scores(Z.combine(u)), U, Z.diagonal
        )
        return u, offsets

    def _by_kept_matrix(
        self, free: Free, g: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Δw, Δc and u for a few wide rows, whose K serves every step and every class."""
        Z, J = self.Z, free.rows
        K = Z.whole_matrix if len(J) == Z.n else Z.whole_matrix.take(J, axis=0).take(J, axis=1)
        u, offsets = factor_by_rows(free, -Z.scores(g)[J], K)
        self.work += factor_cost(len(J))
        return g + Z.combine(np.bincount(J, u, Z.n)), offsets, u

    @cached_property
    def _longest_columns(self) -> np.ndarray:
        return np.argsort(-self.linear.column_squares(np.ones(self.linear.n)))


def _is_by_rows(rows: int, features: int) -> bool:
    return features > max(rows, _FEW_FEATURES)


def _raw_columns(linear: LinearGram) -> np.ndarray:
    """The few columns whose largest entry is far beyond those of the others."""
    if linear.d <= _FEW_FEATURES:
        return np.empty(0, dtype=int)
    order = np.argsort(-linear.column_max)[: _MOST_RAW_COLUMNS + 1]
    return order[:-1][linear.column_max[order[:-1]] > _RAW_RATIO * linear.column_max[order[-1]]]


def product_cost(Z: LinearGram, share: float = 1.0) -> float:
    """Nanoseconds for Z w and Zᵀβ, on this share of the rows."""
    entry = _costs.SPARSE_PRODUCT_ENTRY if Z.sparse else _costs.DENSE_PRODUCT_ENTRY
    return share * Z.Z.size * entry + _costs.PRODUCT_COLUMN * Z.d
