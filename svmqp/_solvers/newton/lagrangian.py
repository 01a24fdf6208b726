"""Semismooth Newton on the augmented Lagrangian, for the plain penalty δ·Σ s φ(ξ).

With the shortfalls v = m − y <w, x> + B c, and λ(v) from ``proximal``, a round minimises the convex
function of (w, c) whose gradient is

    w − Σ λ(v) y x,        Bᵀλ(v) − r.

Only the free rows, where λ(v) is not on a bound, enter its Hessian. The round then moves the centre
λ⁰ to λ(v) and raises the stiffness τ (Niu, Wang, Tang, Wang and Song 2019; Yan and Li 2019).
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from scipy.optimize import brentq

from svmqp import _costs
from svmqp._penalties.power_loss import HINGE
from svmqp._problem.problem import Problem
from svmqp._solvers.contract import Limits
from svmqp._solvers.newton.constraint_rows import (
    AnyProximal,
    ConstrainedProximal,
    ConstraintStiffness,
)
from svmqp._solvers.newton.line_search import looked_ahead, step_length
from svmqp._solvers.newton.models import NewtonModel
from svmqp._solvers.newton.proximal import Proximal
from svmqp._solvers.newton.sparse_weights import weights_gap
from svmqp._solvers.newton.systems import Free

# A round that takes more steps than this has too large a τ, and is better ended.
_MOST_STEPS = 40
# Setting rows aside costs a copy of the rest. It pays from this many rows, if at most this share
# of them stay.
_SMALLEST_SHRUNK, _SHRUNK_SHARE = 500, 0.7
# τ grows by each factor after a round of at most that many steps. A larger τ means fewer rounds,
# but more steps in each.
_GROWTH_BY_STEPS = ((2, 30), (4, 10), (10, 5), (math.inf, 2))
# A step is expected to leave this share of the last decrement, and an iterative solve may leave
# this share of what is expected. Smaller shares cost products, and larger ones cost steps.
_EXPECTED_DECREMENT, _SOLVE_SHARE = 0.03, 0.3
# A whole step is exact if λ(v) misses the step's own multipliers by this share of the decrement.
_EXACT = 1e-6
# A round ends when the Newton decrement is this share of the centre's move, both squared.
_FORCING = 0.1
# Rows are kept within this many times the usual move of a shortfall in the last round.
_REACH = 3.0


class Lagrangian:
    """``v`` holds every row's shortfall, and ``lam`` the multipliers of the last Newton step.

    The rows are the n margin constraints, and then any constraints on w.
    """

    def __init__(
        self,
        problem: Problem,
        model: NewtonModel,
        lam: np.ndarray,
        delta: float,
        tau: float,
        limits: Limits,
    ) -> None:
        self.problem, self.model, self.delta, self.tau = problem, model, delta, tau
        self.weights = np.ones(problem.n) if problem.penalty.hard else problem.weights
        self.y, self.B, self.margins = problem.y, problem.B, problem.margins
        if problem.constraints:
            h = problem.constraints.h
            self.y, self.margins = np.append(self.y, np.ones(len(h))), np.append(self.margins, h)
            self.B = np.pad(self.B, ((0, len(h)), (0, 0)))
            self.constraint_stiffness = ConstraintStiffness(problem, self.weights)
        self.centre = self.lam = self.predicted = lam
        self.offsets = np.zeros(len(problem.r))
        self.seconds_left = limits.seconds_left
        #: Rows are set aside if their shortfall must move further than this to free them.
        self.reach = math.inf
        self.forcing = _FORCING
        #: The relative gap that would be left if the last round's minimum were exact.
        self.estimate = 1.0
        #: The part of it that a larger τ would close.
        self.rows_estimate = 1.0
        #: The steps that the last round took.
        self.steps = 0
        #: Whether too few rows were free to fix the offsets. The steps then barely move them.
        self.offsets_are_loose = False
        self._refresh()
        self._place_offsets()

    @property
    def margin_proximal(self) -> Proximal:
        loss, s = self.problem.penalty.loss, self.weights
        return Proximal(self.centre[: len(s)], self.tau * s, self.delta * s, loss)

    @property
    def proximal(self) -> AnyProximal:
        if not self.problem.constraints:
            return self.margin_proximal
        mu, tau = self.centre[self.problem.n :], self.constraint_stiffness.beside(self.tau)
        hard = Proximal(mu, tau, np.full(len(mu), math.inf), HINGE)
        return ConstrainedProximal(self.margin_proximal, hard)

    def _refresh(self) -> None:
        scores = self.model.all_scores()
        self.v = self.margins - self.y * scores + self.B @ self.offsets
        self.norm = self.model.norm(scores)

    def _place_offsets(self) -> None:
        """Meet the equalities exactly, so that the free rows are those near the margin."""
        proximal, problem, v = self.margin_proximal, self.problem, self.v[: self.problem.n]
        span = 2 * float(np.abs(v).max() + np.max(np.abs(proximal.centre) / proximal.tau))
        moves = np.eye(len(problem.r))
        if len(moves) == 2:  # b + ρ moves only the rows with y = +1, and b − ρ only the others.
            moves = np.array([[0.5, 0.5], [0.5, -0.5]])

        def imbalance(shift: float, column: np.ndarray, total: float) -> float:
            return float(column @ proximal.multipliers(v + shift * column) - total)

        for move in moves:
            equality = problem.B @ move, float(problem.r @ move)
            if imbalance(-span, *equality) < 0 < imbalance(span, *equality):
                shift = brentq(imbalance, -span, span, equality, 1e-9 * span, disp=False)
                self.offsets = self.offsets + shift * move
                v += shift * equality[0]  # This is a view of self.v.

    def round(self) -> Iterator[None]:
        """Minimise, yielding after each step. Then move the centre."""
        proximal, model, before = self.proximal, self.model, self.v
        held = proximal.multipliers(before)
        near = self._near(proximal, held)
        saved = model.coefficients, self.offsets, self.predicted
        steps = 0
        while True:
            model.coefficients = model.coefficients.copy()
            for _ in self._minimise(proximal, np.flatnonzero(near), held):
                steps += 1
                yield
            self._refresh()
            if self.offsets_are_loose:
                self._place_offsets()
            lam = proximal.multipliers(self.v)
            if not proximal.size((lam - held) * ~near) > proximal.size((lam - self.centre) * near):
                break
            # Too many rows were wrongly set aside, so the round is done again with them.
            model.coefficients, self.offsets, self.predicted = saved
            self.v = before
            self.reach *= 3
            near |= (lam != held) | (proximal.distance(before) < self.reach)
        self.estimate, self.rows_estimate = self._estimates(lam)
        self.centre = lam
        moves = (self.v - before)[: self.problem.n][near[: self.problem.n]]
        self.reach = _REACH * float(np.sqrt(np.mean(moves**2)))
        self.steps = steps

    def stiffen(self) -> None:
        """Raise τ, the more so the fewer steps the last round took."""
        self.tau *= next(growth for most, growth in _GROWTH_BY_STEPS if self.steps <= most)

    def _near(self, proximal: AnyProximal, lam: np.ndarray) -> np.ndarray:
        """The rows that may leave their bounds. The last set stays, unless a new one pays."""
        near = (proximal.distance(self.v) < self.reach) | (self.predicted != lam)
        near |= self.model.unsettled(self.y * lam)
        count, last = np.count_nonzero(near), self.model.rows
        too_few = np.count_nonzero(near[: self.problem.n]) < 2
        if count > _SHRUNK_SHARE * len(near) or len(near) < _SMALLEST_SHRUNK or too_few:
            near[:] = True
        elif count > _SHRUNK_SHARE * len(last) and np.count_nonzero(near[last]) == count:
            near[last] = True
        return near

    def _minimise(self, whole: AnyProximal, rows: np.ndarray, held: np.ndarray) -> Iterator[None]:
        """Newton steps on ``rows``, while the others' multipliers stay at ``held``."""
        problem, model, proximal = self.problem, self.model, whole.on(rows)
        y, B, v, lam = self.y[rows], self.B[rows], self.v[rows], held[rows]
        r = problem.r - held @ self.B + lam @ B  # What is left for these rows to balance.
        model.keep_to(rows, self.y * held, self.y * self.lam)
        usual_tau = self.tau * float(self.weights[rows[rows < problem.n]].mean())
        predicted = self.predicted[rows]
        self.lam, self.predicted = held.copy(), held.copy()
        slope = 0.0
        wanted_decrement = self.forcing * proximal.size(lam - proximal.centre)
        for _ in range(_MOST_STEPS):
            enough = _SOLVE_SHARE * max(wanted_decrement, -_EXPECTED_DECREMENT * slope)
            D = proximal.slopes(v, lam, predicted)
            J = np.flatnonzero(D)
            A = B[J] * y[J, None]
            ridge, usual = _ridge(A, usual_tau), float(D[J].mean()) if len(J) else usual_tau
            free = Free(J, D[J], A, ridge, r - lam @ B, enough, self.seconds_left, usual)
            self.offsets_are_loose = bool(free.ridge.any())
            step = model.direction(y * lam, free)
            model.work += _costs.NEWTON_STEP + _costs.NEWTON_ROW * len(rows)
            change = B @ step.offsets - y * step.scores
            slope = step.slope - float(free.imbalance @ step.offsets)
            if not math.isfinite(slope + step.norm):
                raise np.linalg.LinAlgError("The Newton step is not finite.")
            if slope < 0:
                length = step_length(proximal, v, lam, change, slope, step.norm)
            else:  # An exact direction that does not descend is all rounding, and does no harm.
                length = 0.0 if model.iterates else 1.0
            model.advance(length)
            v = v + length * change
            self.offsets = self.offsets + length * step.offsets
            lam = proximal.multipliers(v)
            target = np.clip(y * model.target, proximal.floor, proximal.ceiling)
            predicted = target - (1 - length) * (target - predicted)
            if length < 1:
                ahead = looked_ahead(proximal, v, lam, change, length)
                predicted = np.where(predicted == lam, ahead, predicted)
            self.lam[rows], self.predicted[rows] = target, predicted
            wanted_decrement = self.forcing * proximal.size(lam - proximal.centre)
            yield
            if model.iterates:
                is_done = max(-slope, enough) <= wanted_decrement
            else:
                is_exact = length == 1 and proximal.size(lam - y * model.target) < _EXACT * -slope
                is_done = is_exact or -slope <= wanted_decrement
            if is_done:
                return

    def _estimates(self, lam: np.ndarray) -> tuple[float, float]:
        problem, proximal = self.problem, self.margin_proximal
        v, violations = np.split(self.v, [problem.n])
        lam, mu = np.split(lam, [problem.n])
        if problem.penalty.hard:
            left = lam @ np.abs(v) + lam.sum() * max(v.max(), 0.0)
            whole = self.norm / 2
        else:
            cost = proximal.loss.total(proximal.loss.clipped(v), proximal.cost)
            left = proximal.complementarity(v, lam)
            whole = self.norm / 2 + cost - problem.r @ self.offsets
        left += mu @ np.abs(violations)
        in_rows = float(np.fmin(abs(left / whole), 1.0)) if left else 0.0
        if not problem.l1_ratio:
            return in_rows, in_rows
        left = weights_gap(problem, self.model.coefficients, self.lam)
        return float(np.fmin(in_rows + abs(left / whole), 1.0)) if left else in_rows, in_rows


def _ridge(A: np.ndarray, tau: float) -> np.ndarray:
    """A ridge on as many offsets as the free rows leave open. Each stands in for one more row."""
    ridge = np.full(A.shape[1], tau)
    if A.size:  # AᵀA holds whole numbers, so its rank is plain to see.
        ridge[: np.linalg.matrix_rank(A.T @ A, tol=0.1)] = 0.0
    return ridge
