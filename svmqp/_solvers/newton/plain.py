"""Plain Newton steps on the primal, for δ·Σ s φ(ξ) where φ has a continuous slope.

This is ``lagrangian`` at an infinite stiffness. The multipliers are then λ(v) = δ s φ′(v), with no
centre to move, and one minimisation is the whole solve (Keerthi and DeCoste 2005).

The dual point is the λ that the last step predicted. It has w = Σ λ y x and Bᵀλ = 0, so what is
left of the gap lies in the rows whose λ(v) differs from it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmqp import _costs
from svmqp._certificate.intercept import best_offsets
from svmqp._penalties.loss import Loss
from svmqp._problem.problem import Problem
from svmqp._rounding import EPS
from svmqp._solvers.contract import Limits
from svmqp._solvers.newton.line_search import step_length
from svmqp._solvers.newton.models import NewtonModel
from svmqp._solvers.newton.sparse_weights import weights_gap
from svmqp._solvers.newton.systems import Free
from svmqp._solvers.scales import first_offsets, margin_unit

# Where the loss bends too sharply for plain steps, the rows that cross a bend cut them short. It
# gives up after this many steps, or more than this many that were cut to less than this share.
_MOST_STEPS, _MOST_SHORT_STEPS, _SHORT = 40, 1, 0.2
# As rows leave the margin the objective flattens, and a step may go this many times as far.
_LONGEST = 4.0
# Setting rows aside costs a copy of the rest. It pays from this many rows, if at most this share of
# them stay. Rows are kept within this many times the usual move of a shortfall in the last step.
_SMALLEST_SHRUNK, _SHRUNK_SHARE, _REACH = 2000, 0.4, 1.0
# The gap is estimated only once the Newton decrement is below this share of the objective.
_NEAR = 0.03
# When the proof disagrees with the estimate, it aims this much lower, up to this many times.
_TIGHTENING, _MOST_DISAGREEMENTS = 100, 2
# An iterative solve may leave this share of the last decrement.
_SOLVE_SHARE = 0.003


def takes_plain_steps(problem: Problem) -> bool:
    """A constraint on w has a corner, whatever the loss."""
    penalty = problem.penalty
    return penalty.has_delta and penalty.loss.is_smooth and not problem.constraints


def suits_plain_steps(problem: Problem) -> bool:
    """Whether they are the quickest way, since each solves only a small system.

    Under a signed loss no row drops out of the sweeps of ``coordinate``, so they are at any size.
    """
    is_small = min(problem.width, problem.gram.n) <= _costs.SMALL_LINEAR_SYSTEM
    suits = is_small or problem.penalty.is_signed
    return bool(problem.linear) and suits and takes_plain_steps(problem)


@dataclass(frozen=True, eq=False)
class Slopes:
    """λ(v), for some of the rows."""

    cost: np.ndarray
    loss: Loss

    def multipliers(self, v: np.ndarray) -> np.ndarray:
        return self.cost * self.loss.smooth_slopes(v)


class PlainSteps:
    """``v`` holds the shortfalls of the ``rows`` that are not set aside, and ``lam`` every λ."""

    def __init__(self, problem: Problem, model: NewtonModel, limits: Limits) -> None:
        self.problem, self.model, self.offsets = problem, model, first_offsets(problem)
        if len(self.offsets) and model.coefficients.any():
            interval, _ = best_offsets(problem, model.all_scores()[: problem.gram.n])
            self.offsets[0] = sum(interval) / 2
        self.loss, self.seconds_left = problem.penalty.loss, limits.seconds_left
        self.longest = 1.0 if problem.l1_ratio else _LONGEST  # A longer step would pass zeros.
        self.lam = np.zeros(problem.n)
        #: The relative gap that the last step has left.
        self.estimate = 1.0
        self.has_given_up, self.disagreements, self.delta = False, 0, math.nan

    def minimise(self, delta: float, goal: float) -> Iterator[None]:
        """Yield after each step, until the estimate is below ``goal`` or it gives up."""
        if self.estimate <= goal and delta == self.delta:  # The proof disagreed.
            goal = max(self.estimate / _TIGHTENING, EPS)
            self.disagreements += 1
        self.delta, self.has_given_up = delta, self.disagreements > _MOST_DISAGREEMENTS
        if self.has_given_up:
            return
        self.whole = Slopes(delta * self.problem.weights, self.loss)
        unit = margin_unit(self.problem)
        self.usual = float(self.whole.cost.mean() * self.loss.usual_value(unit)) / unit**2
        v = self._shortfalls()
        self.held = self.whole.multipliers(v)
        self._keep_to(np.arange(self.problem.n), v)
        self.decrement = float(np.abs(self.held @ v))
        may_shrink, short_steps = True, 0
        for _ in range(_MOST_STEPS):
            short_steps += self._step() < _SHORT
            is_done = self.estimate <= goal
            if is_done and len(self.rows) < self.problem.n:
                is_done, may_shrink = self._were_rightly_set_aside(), False
            elif may_shrink and not is_done:
                self._shrink()
            yield
            if is_done:
                return
            if short_steps > _MOST_SHORT_STEPS:
                break
        self.has_given_up = True

    def _shortfalls(self) -> np.ndarray:
        problem = self.problem
        v = problem.margins + problem.B @ self.offsets if len(self.offsets) else problem.margins
        return v - problem.y * self.model.all_scores() if self.model.coefficients.any() else v

    def _keep_to(self, rows: np.ndarray, v: np.ndarray) -> None:
        """Work on these rows, whose shortfalls are ``v``. The others stay at ``held``."""
        problem = self.problem
        index = rows if len(rows) < problem.n else slice(None)
        self.rows, self.index, self.v = rows, index, v
        self.y, self.B, self.margins = problem.y[index], problem.B[index], problem.margins[index]
        self.slopes = Slopes(self.whole.cost[index], self.loss)
        self.own = self.held[index].copy()
        self.r = self.own @ self.B - self.held @ problem.B
        self.gain = float(self.held @ problem.margins - self.own @ self.margins)
        self.model.keep_to(rows, problem.y * self.held, problem.y * self.held)

    def _step(self) -> float:
        model, y, B, v, lam = self.model, self.y, self.B, self.v, self.own
        D = self.slopes.cost * self.loss.curvatures(v)
        J = np.flatnonzero(D > 0)
        self.free_count = len(J)
        ridge = np.full(B.shape[1], 0.0 if len(J) else self.usual * len(v))
        A = B[J] * y[J, None] if B.size else np.empty((len(J), 0))
        enough = _SOLVE_SHARE * self.decrement
        free = Free(J, D[J], A, ridge, self.r - lam @ B, enough, self.seconds_left, self.usual)
        step = model.direction(y * lam, free)
        model.work += _costs.NEWTON_STEP + _costs.NEWTON_ROW * len(v)
        self.change = change = -y * step.scores
        if B.size:
            change += B @ step.offsets
        slope = step.slope - float(free.imbalance @ step.offsets)
        if not math.isfinite(slope + step.norm):
            raise np.linalg.LinAlgError("The Newton step is not finite.")
        length = 1.0
        if slope < 0:
            length = step_length(self.slopes, v, lam, change, slope, step.norm, self.longest)
        model.advance(length)
        self.offsets = self.offsets + length * step.offsets
        self.v = v + length * change
        self.own = self.slopes.multipliers(self.v)
        self.decrement = abs(slope)
        self._estimate(length, free.enough)
        return length

    def _estimate(self, length: float, unsolved: float) -> None:
        # At the optimum mᵀλ is between the objective and twice that.
        objective = abs(self.gain + float(self.own @ self.margins)) / 2
        self.lam = self.held.copy()
        self.lam[self.index], left = self.own, self.decrement
        if length == 1 and left <= _NEAR * objective:
            predicted = self.y * self.model.target
            cost = self.slopes.cost
            lam = np.clip(predicted, cost * self.loss.min_slope, cost * self.loss.max_slope)
            self.lam[self.index], paid_for = lam, self.loss.slack(lam, cost)
            left = float(np.abs(self.own - lam) @ np.abs(self.v - paid_for)) / 2
            left += self._left_in_weights(lam - predicted, unsolved)
        elif self.problem.l1_ratio and left <= _NEAR * objective:
            left += weights_gap(self.problem, self.model.coefficients, self.lam)
        self.estimate = float(np.fmin(left / objective, 1.0)) if left else 0.0

    def _left_in_weights(self, clipped: np.ndarray, unsolved: float) -> float:
        """About ½‖w − Σ λ y x‖², which comes of clipping λ and of an iterative solve."""
        problem = self.problem
        if problem.l1_ratio:
            return weights_gap(problem, self.model.coefficients, self.lam)
        some = np.flatnonzero(clipped != 0)
        squares = problem.gram.diagonal[self.rows[some] % problem.gram.n]
        return float(clipped[some] ** 2 @ squares) / 2 + unsolved * self.model.iterates

    def _shrink(self) -> None:
        """Set aside the rows whose λ a few more such steps would not move."""
        count = len(self.rows)
        if count < _SMALLEST_SHRUNK or self.free_count > _SHRUNK_SHARE * count:
            return
        reach = _REACH * math.sqrt(self.change @ self.change / count)
        loss, v = self.loss, self.v
        self.held[self.index] = self.own
        near = loss.smooth_slopes(v + reach) != loss.smooth_slopes(v - reach)
        unsettled = self.model.unsettled(self.problem.y * self.held)
        near |= np.broadcast_to(unsettled, self.problem.n)[self.index]
        if 2 <= np.count_nonzero(near) <= _SHRUNK_SHARE * count:
            kept = np.flatnonzero(near)
            self._keep_to(self.rows[kept], v[kept])

    def _were_rightly_set_aside(self) -> bool:
        """If they were not, those that have moved are taken back."""
        v, self.held[self.index] = self._shortfalls(), self.own
        lam = self.whole.multipliers(v)
        moved = lam != self.held
        moved[self.index] = False
        if not moved.any():
            return True
        moved[self.index] = True
        self.held, rows = lam, np.flatnonzero(moved)
        self._keep_to(rows, v[rows])
        self.estimate = max(self.estimate, self.decrement / (abs(float(lam @ v)) or 1.0))
        return False
