"""Dual coordinate descent for large sparse linear problems. It keeps w, and stores no system.

One multiplier cannot move while yᵀλ = 0 holds, so that constraint is an augmented Lagrangian term
whose multiplier is b. The intercept is therefore not penalised.

At a large δ, sweeps soon find which multipliers are free, and then crawl. Where those are few, one
linear system moves them all at once.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from svmqp import _costs
from svmqp._certificate.point import Point
from svmqp._kernels.dots import triple
from svmqp._kernels.kernel import Matrix
from svmqp._problem.problem import Problem
from svmqp._solvers.ascent.face import face_steps
from svmqp._solvers.ascent.multipliers import Multipliers
from svmqp._solvers.ascent.outer_loop import StoppingRule, ascend
from svmqp._solvers.ascent.steps import coordinate_steps
from svmqp._solvers.contract import Attempt, Limits, native_refusal
from svmqp._solvers.scales import first_offsets

# The weight of the augmented term, as a share of a row's mean ‖x‖².
_STIFFNESS = 0.01
# A solve on the free multipliers waits until the sweeps have cost this many times as much.
_SWEEP_WORK_PER_SOLVE, _MOST_FREE = 20, 1000
# A solve can afford a term this many times stiffer. It then finds b at once, where the sweeps'
# small corrections would swing around it for thousands of rounds.
_SOLVE_STIFFNESS = 1e4


@dataclass(frozen=True)
class Coordinate:
    """With a ``stopping_rule``, it stops as soon as another solver would be quicker."""

    stopping_rule: StoppingRule | None = None
    name = "coordinate"
    true_zeros = True

    def refusal(self, problem: Problem, form: str) -> str | None:
        if not problem.linear:
            return "it needs the linear kernel"
        if problem.nu is not None:
            return "it takes no problem with nu"
        if problem.constraints:
            return "it takes no constraints on w"
        return native_refusal(problem) or (None if form == "dual" else "it works on the dual only")

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        return ascend(problem, _Sweeps, limits, self.stopping_rule)


def _as_sparse(Z: Matrix) -> Matrix:
    """Full rows are stored whole, since SciPy's search for their zeros costs twenty sweeps."""
    if sp.issparse(Z) or 2 * np.count_nonzero(Z != 0) < Z.size:
        return sp.csr_array(Z)
    (n, d), kind = Z.shape, sp.get_index_dtype(maxval=Z.size)
    columns, starts = np.tile(np.arange(d, dtype=kind), n), np.arange(n + 1, dtype=kind) * d
    return sp.csr_array((Z.ravel(), columns, starts), Z.shape)


class _Sweeps:
    stalled = False

    def __init__(self, dual: Multipliers) -> None:
        assert dual.problem.linear is not None
        self.dual, self.linear = dual, dual.problem.linear
        self.rows = triple(_as_sparse(self.linear.Z))
        self.balances = dual.problem.fit_intercept
        self.least_stiffness = 0.0
        if self.balances:
            self.least_stiffness = _STIFFNESS * float(self.linear.diagonal.mean()) or 1.0
        self.stiffness = self.least_stiffness
        self.row_cost = _costs.SWEEP_ROW + _costs.SWEEP_ENTRY * len(self.rows[0]) / self.linear.n
        self.random = np.random.default_rng(0)
        self.b = float(first_offsets(dual.problem).sum())
        self.violation = math.inf
        self.work = 0.0

    def sweep_cost(self) -> float:
        return self.linear.n * self.row_cost

    def point(self) -> Point:
        return self.dual.point()

    def rounds(self, accuracy: float) -> Iterator[None]:
        dual, problem, n = self.dual, self.dual.problem, len(self.dual.y)
        squares = problem.unfold(np.maximum(self.linear.diagonal, 1e-100))
        table = np.column_stack([dual.y, dual.low, dual.high, dual.cost, squares, dual.targets])
        w, order = self.linear.combine(problem.fold(dual.beta)), np.arange(n)
        low, high = -math.inf, math.inf  # While b stays here, rows were rightly set aside.
        last_solve = self.work
        while True:
            if self._solved_face(order, w, self.work - last_solve):
                last_solve = self.work
                order, low, high = np.arange(n), -math.inf, math.inf  # Every score has moved.
            self.random.shuffle(order)
            self.work += _costs.SWEEP + len(order) * self.row_cost
            far = self.violation * dual.unit
            staying, worst, imbalance = coordinate_steps(
                self.rows,
                order,
                w,
                dual.beta,
                table,
                *dual.loss.for_steps,
                self.b,
                self.stiffness,
                float(dual.beta.sum()),
                far,
            )
            if staying < len(order):
                low, high = max(low, self.b - far), min(high, self.b + far)
            self.b -= self.stiffness * imbalance
            relative_imbalance = 0.0
            if self.balances:
                relative_imbalance = abs(imbalance) / (np.abs(dual.beta).sum() or 1.0)
            self.violation = max(worst / dual.unit, relative_imbalance)
            order = order[:staying]
            if not low <= self.b <= high:
                order, low, high = np.arange(n), -math.inf, math.inf
            # While every row is at a bound only b can move, and at a small C it would crawl.
            factor = 2.0 if worst == 0 and relative_imbalance > accuracy else 0.5
            self.stiffness = max(self.stiffness * factor, self.least_stiffness)
            yield
            if not self.violation > accuracy:
                return

    def _solved_face(self, order: np.ndarray, w: np.ndarray, work_spent: float) -> bool:
        """Move the free multipliers together, and w with them, if the sweeps have earned that."""
        dual, linear = self.dual, self.linear
        if not dual.loss.is_hinge or work_spent < _SWEEP_WORK_PER_SOLVE * self.sweep_cost():
            return False
        free = order[dual.free(order)]
        cost = _costs.SWEEP + len(free) ** 2 * (
            linear.entry_cost + len(free) * _costs.SWEEP_FACE_FACTOR
        )
        if not 0 < len(free) <= _MOST_FREE or work_spent < _SWEEP_WORK_PER_SOLVE * cost:
            return False
        rows = linear.subset(free % linear.n)
        stiffness = _SOLVE_STIFFNESS * self.stiffness
        gradient = dual.targets[free] - rows.scores(w) + self.b - stiffness * dual.beta.sum()
        # The augmented term stands in for the balance, so the anchor is a spare variable.
        K = np.pad(rows.matrix() + stiffness, (0, 1))
        beta = np.append(dual.beta[free], 0.0)
        low, high = np.append(dual.low[free], -np.inf), np.append(dual.high[free], np.inf)
        face_steps(K, np.append(gradient, 0.0), beta, low, high, len(beta))
        w += rows.combine(beta[:-1] - dual.beta[free])
        dual.beta[free] = beta[:-1]
        if dual.free(free).all():  # The step reached the minimum, where this is the right b.
            self.b -= stiffness * float(dual.beta.sum())
        self.work += cost
        return True
