"""Proximal Newton directions under the elastic net, on a growing set of features.

The direction minimises the rows' quadratic model plus R(w) itself, so weights reach exact zeros. It
keeps to the weights that are not zero and to those that are pulled hardest (Johnson and Guestrin
2015). ‖w‖₁ has no curvature, so the model is damped as in Levenberg and Marquardt's method.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from svmqp._kernels.linear import LinearGram
from svmqp._penalties import elastic_net
from svmqp._problem.problem import Problem
from svmqp._rounding import TINY, UNIT
from svmqp._solvers.newton.hessian import Hessian
from svmqp._solvers.newton.lasso import ColumnLasso, Lasso, MatrixLasso, Quadratic
from svmqp._solvers.newton.models import SMALL_SYSTEM, uncentred
from svmqp._solvers.newton.systems import Free
from svmqp._solvers.scales import margin_unit

# With so few features every one takes part, and the Hessian is only ever updated.
_FEW_FEATURES = 320
# The set may double in a step, or grow by this many. A weight may join from this share of α.
_LEAST_GROWTH, _NEARLY = 50, 0.9
# The damping is this share of one free row's curvature. It falls by the factor after a whole step,
# and rises by it after one shorter than the last figure.
_FIRST_DAMPING, _LEAST_DAMPING, _DAMPING_FACTOR, _SHORT = 1e-3, 1e-16, 10, 0.3
# Below this it falls only while it holds the steps back.
_AMPLE_DAMPING = 2e-6
# The share of its first sweep's gain at which a solve ends, by the matrix and by columns.
_MATRIX_SHARE, _COLUMN_SHARE = 1e-12, 1e-3
# At α = 1, Σ λ y x must be within ±1 even after its errors, so each price is lowered by a share of
# that sum's terms. That adds about the first figure to the gap. The share is at least the second,
# and the discount at most the third.
_DISCOUNT_GAP, _LEAST_SHARE, _MOST_DISCOUNT = 2e-11, 8 * UNIT, 0.5
# A step is not Newton's if the damping has more than this share of its gain.
_DAMPED_SHARE = 1e-3


class SparseSteps:
    """``is_rough`` says whether the last direction fell short of the model's minimum."""

    def __init__(self, problem: Problem, largest: float, tol: float) -> None:
        assert problem.linear is not None
        self.ratio, self.largest = problem.l1_ratio, largest
        self.discount_gap = min(_DISCOUNT_GAP, tol / 20)
        self.column_max, self.unit = problem.linear.column_max, margin_unit(problem)
        #: The weights that are zero at the end of the last direction.
        self.heads_for_zero = np.zeros(problem.width, dtype=bool)
        self.damping, self.is_damped = _FIRST_DAMPING, False
        self.is_rough, self.work = False, 0.0

    def keep_to(self, whole: Hessian) -> None:
        self.whole = self.hessian = whole
        self.features = np.arange(whole.Z.d)
        self.columns: sp.csr_array | None = None

    def direction(
        self, w: np.ndarray, g: np.ndarray, curvature: np.ndarray, free: Free, total: float
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Δw, Δc and the change in α‖w‖₁. ``g`` is Σ λ y x − (1 − α) w, and ``total`` is Σλ."""
        features, is_whole = self._chosen(w, g)
        k, price = len(free.ridge), np.full(len(features), self.ratio)
        sizes = self.column_max[features]
        if self.ratio == 1:
            share = self.discount_gap / max(float(self.column_max @ np.abs(w)) / self.unit, 1.0)
            price -= np.minimum(max(share, _LEAST_SHARE) * total * sizes, _MOST_DISCOUNT)
        damping = (
            self.damping * free.usual * np.append(np.where(sizes > 0, sizes, 1) ** 2, np.ones(k))
        )
        shift = np.append(curvature[features], free.ridge) + damping + TINY
        start, pull = np.append(w[features], np.zeros(k)), np.append(g[features], free.imbalance)
        lasso = self._lasso(
            features, free, Quadratic(start, pull, np.append(price, np.zeros(k)), shift)
        )
        by_matrix = isinstance(lasso, MatrixLasso)
        share = _MATRIX_SHARE if by_matrix else _COLUMN_SHARE
        is_solved = lasso.solve(share, self.largest, free.seconds_left)
        new, offsets = lasso.x[: len(features)], lasso.x[len(features) :]
        change = np.zeros(len(w))
        change[features] = new - w[features]
        self.heads_for_zero = w + change == 0
        rise, move = float(price @ (np.abs(new) - np.abs(w[features]))), lasso.x - start
        self.is_damped = damping @ move**2 > _DAMPED_SHARE * (pull @ move - rise)
        self.is_rough = self.is_damped or not (is_whole and by_matrix and is_solved)
        self.work = lasso.work
        return change, offsets, rise

    def follow(self, length: float) -> None:
        # Where optimal weights tie, a needlessly small damping lets rounding choose among them.
        if length == 1 and (self.is_damped or self.damping > _AMPLE_DAMPING):
            self.damping = max(self.damping / _DAMPING_FACTOR, _LEAST_DAMPING)
        elif length < _SHORT:
            self.damping = min(self.damping * _DAMPING_FACTOR, 1.0)

    def _chosen(self, w: np.ndarray, g: np.ndarray) -> tuple[np.ndarray, bool]:
        """The features of this step, and whether they hold all that are pulled past α."""
        if len(w) <= _FEW_FEATURES:
            return self.features, True
        urge = np.where(w != 0, np.inf, np.abs(g))
        wanted = np.flatnonzero(urge >= min(_NEARLY * self.ratio, urge.max()))  # Never none.
        used = int(np.count_nonzero(w != 0))
        most = used + max(used, _LEAST_GROWTH)
        if len(wanted) <= most:
            return wanted, True
        order = np.argpartition(-urge[wanted], most)
        return np.sort(wanted[order[:most]]), bool(urge[wanted[order[most]]] <= self.ratio)

    def _lasso(self, features: np.ndarray, free: Free, model: Quadratic) -> Lasso:
        Z, A = self.whole.Z, self.whole.A
        is_narrow = len(features) <= max(SMALL_SYSTEM, min(Z.n, self.largest))
        if Z.d <= _FEW_FEATURES or (Z.dots.as_dense and is_narrow):
            if not np.array_equal(features, self.features):
                self.features, self.hessian = features, Hessian(uncentred(Z.Z[:, features]), A)
            return MatrixLasso(model, self.hessian.at(free.on_all_rows(Z.n)))
        if self.columns is None:
            self.columns = sp.csr_array(Z.Z.T)
            if A.size:
                self.columns = sp.vstack([self.columns, sp.csr_array(-A.T)], format="csr")
        columns = self.columns[np.append(features, Z.d + np.arange(A.shape[1]))]
        if 2 * len(free.rows) > Z.n and len(features) < Z.n:  # Few rows would drop out.
            return ColumnLasso(model, columns, free.on_all_rows(Z.n))
        return ColumnLasso(model, columns[:, free.rows], free.D)


def weights_gap(problem: Problem, w: np.ndarray, lam: np.ndarray) -> float:
    """The part of the gap that lies between w and these multipliers of all the rows."""
    linear: LinearGram | None = problem.linear
    assert linear is not None
    v = linear.combine(problem.fold(problem.y * lam[: problem.n]))
    if problem.constraints:
        v = v + problem.constraints.G.T @ lam[problem.n :]
    return elastic_net.mismatch(w, v, problem.l1_ratio)
