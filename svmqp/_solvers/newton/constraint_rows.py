"""The constraints G w ≥ h as more rows of the augmented Lagrangian.

They follow the n margin constraints. Each has y = 1, no offset and no slack, so its multiplier is
that of a hard margin, and it has a stiffness of its own. They are never set aside.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from svmqp._kernels.linear import LinearGram
from svmqp._problem.problem import Problem
from svmqp._solvers.newton.linear_model import LinearModel
from svmqp._solvers.newton.models import Direction, scaled_columns, uncentred
from svmqp._solvers.newton.proximal import Proximal
from svmqp._solvers.newton.systems import Free

# A constraint is as stiff as this many times ½‖w‖², plus this share of the margin rows. A stiffer
# one is met in fewer rounds, but cuts more steps short.
_TIMES_THE_NORM, _SHARE_OF_ROWS = 30.0, 0.1


class ConstraintStiffness:
    """The τ of each constraint, from the curvature that it has to overcome in each column."""

    def __init__(self, problem: Problem, weights: np.ndarray) -> None:
        assert problem.linear is not None and problem.constraints is not None
        self.constraints = problem.constraints
        self.column_squares = problem.linear.column_squares(problem.fold(weights))

    def beside(self, tau: float) -> np.ndarray:
        """Given the τ of a margin row of weight one."""
        curvature = _TIMES_THE_NORM + _SHARE_OF_ROWS * tau * self.column_squares
        return 1 / self.constraints.compliance(curvature)


@dataclass(frozen=True, eq=False)
class ConstrainedProximal:
    """The proximal maps of the margin rows and of the constraints, as one map on all rows."""

    margins: Proximal
    constraints: Proximal

    def _parts(self, *vectors: np.ndarray) -> list[tuple[Proximal, list[np.ndarray]]]:
        n = len(self.margins.centre)
        return [
            (self.margins, [vector[:n] for vector in vectors]),
            (self.constraints, [vector[n:] for vector in vectors]),
        ]

    def on(self, rows: np.ndarray) -> ConstrainedProximal:
        n = len(self.margins.centre)
        return replace(self, margins=self.margins.on(rows[rows < n]))

    @property
    def centre(self) -> np.ndarray:
        return np.append(self.margins.centre, self.constraints.centre)

    @property
    def floor(self) -> np.ndarray:
        parts = self.margins, self.constraints
        return np.concatenate([np.broadcast_to(part.floor, len(part.centre)) for part in parts])

    @property
    def ceiling(self) -> np.ndarray:
        parts = self.margins, self.constraints
        return np.concatenate([np.broadcast_to(part.ceiling, len(part.centre)) for part in parts])

    def multipliers(self, v: np.ndarray) -> np.ndarray:
        return np.concatenate([part.multipliers(*own) for part, own in self._parts(v)])

    def slopes(self, v: np.ndarray, lam: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.concatenate([part.slopes(*own) for part, own in self._parts(v, lam, predicted)])

    def size(self, change: np.ndarray) -> float:
        return sum(part.size(*own) for part, own in self._parts(change))

    def distance(self, v: np.ndarray) -> np.ndarray:
        return np.concatenate([part.distance(*own) for part, own in self._parts(v)])


AnyProximal = Proximal | ConstrainedProximal


class ConstrainedModel(LinearModel):
    """A general constraint joins the rows of Z. A bound only adds to the curvature of one weight.

    So the bounds never enlarge the system, however many they are: they scale its columns.
    """

    def __init__(self, problem: Problem, w: np.ndarray, tol: float) -> None:
        super().__init__(problem, w, tol)
        assert problem.constraints is not None
        self.G, general = problem.constraints.G, problem.constraints.general
        self.general, self.bounds = self.G[:general], self.G[general:]
        self.pull_of_bounds, self.bounded_weight = self.bounds.T, abs(self.bounds).T

    def all_scores(self) -> np.ndarray:
        return np.append(super().all_scores(), self.G @ self.coefficients)

    def unsettled(self, beta: np.ndarray) -> np.ndarray:
        return np.arange(len(beta)) >= self.problem.n

    def keep_to(self, rows: np.ndarray, beta: np.ndarray, last: np.ndarray) -> None:
        super().keep_to(rows, beta, last)
        self.pull_of_others = self.fixed

    def _gathered(self, rows: np.ndarray) -> LinearGram:
        Z = super()._gathered(rows[rows < self.problem.n])
        if not self.general.shape[0]:
            return Z
        if Z.sparse:
            return uncentred(sp.vstack([Z.Z, self.general], format="csr"))
        return uncentred(np.vstack([Z.Z, self.general.toarray()]))

    def direction(self, beta: np.ndarray, free: Free) -> Direction:
        first_bound = self.Z.n
        mu, in_system = beta[first_bound:], free.rows < first_bound
        slopes = np.zeros(len(mu))
        slopes[free.rows[~in_system] - first_bound] = free.D[~in_system]
        self.fixed = self.pull_of_others + self.pull_of_bounds @ mu
        self.curvature = self.ridge + self.bounded_weight @ slopes
        self.target = self.target[:first_bound]
        free = replace(free, rows=free.rows[in_system], D=free.D[in_system], A=free.A[in_system])
        step = super().direction(beta[:first_bound], free)
        moved = self.bounds @ self.change
        self.target = np.append(self.target, mu - slopes * moved)
        return replace(step, scores=np.append(step.scores, moved))

    def _solve(
        self, Z: LinearGram, free: Free, g: np.ndarray, lag: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if not self.bounds.shape[0]:
            return super()._solve(Z, free, g, lag)
        scale = 1 / np.sqrt(self.curvature)
        w, offsets, u = super()._solve(scaled_columns(Z, scale), free, g * scale, lag)
        return w * scale, offsets, u
