"""Semismooth Newton on the augmented Lagrangian, for the plain penalty δ·Σ s ξ^σ.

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

from svmqp._problem.problem import Problem
from svmqp._solvers.contract import Limits
from svmqp._solvers.newton.models import Model
from svmqp._solvers.newton.proximal import Proximal
from svmqp._solvers.newton.systems import Free

_MOST_STEPS, _SMALLEST_SHRUNK = 40, 500
# Nanoseconds for a step's bookkeeping, and for each of its rows.
_STEP_COST, _ROW_COST = 5e5, 100
# A round ends when the Newton decrement is this share of the centre's move, both squared.
_FORCING = 0.1
# Rows are kept within this many times the usual move of a shortfall in the last round.
_REACH = 3.0


class Lagrangian:
    """``v`` holds every row's shortfall, and ``lam`` the multipliers of the last Newton step."""

    def __init__(
        self,
        problem: Problem,
        model: Model,
        lam: np.ndarray,
        delta: float,
        tau: float,
        limits: Limits,
    ) -> None:
        self.problem, self.model, self.delta, self.tau = problem, model, delta, tau
        self.weights = np.ones(problem.n) if problem.penalty.hard else problem.weights
        self.centre = self.lam = self.predicted = lam
        self.offsets, self.seconds_left = np.zeros(len(problem.r)), limits.seconds_left
        #: Rows are set aside if their shortfall must move further than this to free them.
        self.reach = math.inf
        self.forcing = _FORCING
        #: The relative gap that would be left if the last round's minimum were exact.
        self.estimate, self.steps = 1.0, 0
        self._refresh()
        self._place_offsets()

    @property
    def proximal(self) -> Proximal:
        sigma, s = self.problem.penalty.sigma, self.weights
        return Proximal(self.centre, self.tau * s, sigma * self.delta * s, sigma)

    def _refresh(self) -> None:
        problem, scores = self.problem, self.model.all_scores()
        self.v = problem.margins - problem.y * scores + problem.B @ self.offsets
        self.norm = self.model.norm(scores)

    def _place_offsets(self) -> None:
        """Meet each equality in turn, so that the first free rows are those near the margin."""
        proximal, problem = self.proximal, self.problem
        span = 2 * float(np.abs(self.v).max() + np.max(self.centre / proximal.tau))

        def imbalance(shift: float, k: int) -> float:
            column = problem.B[:, k]
            return float(column @ proximal.multipliers(self.v + shift * column) - problem.r[k])

        for k in range(len(problem.r)):
            if imbalance(-span, k) < 0 < imbalance(span, k):
                self.offsets[k] = brentq(imbalance, -span, span, (k,), 1e-9 * span, disp=False)
                self.v += self.offsets[k] * problem.B[:, k]

    def round(self) -> Iterator[None]:
        """Minimise, yielding after each step. Then move the centre."""
        proximal, model, before, steps = self.proximal, self.model, self.v, 0
        held = proximal.multipliers(before)
        near, saved = self._near(proximal, held), (model.coefficients, self.offsets, self.predicted)
        while True:
            model.coefficients = model.coefficients.copy()
            for _ in self._minimise(proximal, np.flatnonzero(near), held):
                steps += 1
                yield
            self._refresh()
            lam = proximal.multipliers(self.v)
            if not proximal.size((lam - held) * ~near) > proximal.size((lam - self.centre) * near):
                break
            # Too many rows were wrongly set aside, so the round is done again with them.
            (model.coefficients, self.offsets, self.predicted), self.v = saved, before
            self.reach *= 3
            near |= (lam != held) | (proximal.distance(before) < self.reach)
        self.centre, self.estimate = lam, self._estimate(proximal, lam)
        self.reach = _REACH * float(np.sqrt(np.mean((self.v - before)[near] ** 2)))
        self.steps = steps

    def stiffen(self) -> None:
        """Raise τ, the more so the fewer steps the last round took."""
        self.tau *= (
            30 if self.steps <= 2 else 10 if self.steps <= 4 else 5 if self.steps <= 10 else 2
        )

    def _near(self, proximal: Proximal, lam: np.ndarray) -> np.ndarray:
        """The rows that may leave their bounds. The last set stays, unless a new one pays."""
        near = (proximal.distance(self.v) < self.reach) | (self.predicted != lam)
        near |= self.model.unsettled(self.problem.y * lam)
        count, last = np.count_nonzero(near), self.model.rows
        if count > 0.7 * len(near) or len(near) < _SMALLEST_SHRUNK or count < 2:
            near[:] = True
        elif count > 0.7 * len(last) and np.count_nonzero(near[last]) == count:
            near[last] = True
        return near

    def _minimise(self, whole: Proximal, rows: np.ndarray, held: np.ndarray) -> Iterator[None]:
        """Newton steps on ``rows``, while the others' multipliers stay at ``held``."""
        problem, model, proximal = self.problem, self.model, whole.on(rows)
        y, B, v, lam = problem.y[rows], problem.B[rows], self.v[rows], held[rows]
        r, predicted = problem.r - held @ problem.B + lam @ B, self.predicted[rows]
        model.keep_to(rows, problem.y * held, problem.y * self.lam)
        self.lam, self.predicted = held.copy(), held.copy()
        slope, moved = 0.0, self.forcing * proximal.size(lam - proximal.centre)
        for _ in range(_MOST_STEPS):
            # An iterative solve need only be well within the decrement that is expected.
            enough = 0.3 * max(moved, -0.03 * slope)
            J = np.flatnonzero(D := proximal.slopes(v, lam, predicted))
            A = B[J] * y[J, None]
            free = Free(J, D[J], A, _ridge(A, proximal.tau), r - lam @ B, enough, self.seconds_left)
            step = model.direction(y * lam, free)
            model.work += _STEP_COST + _ROW_COST * len(rows)
            change = B @ step.offsets - y * step.scores
            slope = step.slope - float(free.imbalance @ step.offsets)
            if not math.isfinite(slope + step.norm):
                raise np.linalg.LinAlgError("The Newton step is not finite.")
            # An exact direction that does not descend is all rounding, and does no harm.
            length = 1.0 - model.iterates
            if slope < 0:
                length = proximal.step_length(v, lam, change, slope, step.norm)
            model.advance(length)
            v, self.offsets = v + length * change, self.offsets + length * step.offsets
            lam = proximal.multipliers(v)
            self.lam[rows] = target = np.clip(y * model.target, 0, proximal.ceiling)
            predicted = target - (1 - length) * (target - predicted)
            if length < 1:
                predicted = np.where(
                    predicted == lam, _ahead(proximal, v, lam, change, length), predicted
                )
            self.predicted[rows], moved = (
                predicted,
                self.forcing * proximal.size(lam - proximal.centre),
            )
            yield
            exact = length == 1 and proximal.size(lam - y * model.target) < 1e-6 * -slope
            if max(-slope, enough * model.iterates) <= moved or (exact and not model.iterates):
                return

    def _estimate(self, proximal: Proximal, lam: np.ndarray) -> float:
        problem, v = self.problem, self.v
        if problem.penalty.hard:
            left, whole = (lam @ np.abs(v) + lam.sum() * max(v.max(), 0.0)), self.norm / 2
        else:
            cost = proximal.cost @ np.maximum(v, 0) ** proximal.sigma / proximal.sigma
            left = proximal.complementarity(v, lam)
            whole = self.norm / 2 + cost - problem.r @ self.offsets
        return float(np.fmin(abs(left / whole), 1.0)) if left else 0.0


def _ridge(A: np.ndarray, tau: np.ndarray) -> np.ndarray:
    """If too few rows are free to fix the offsets, a ridge stands in for one more."""
    return np.full(A.shape[1], 0.0 if np.linalg.det(A.T @ A) > 0.5 else tau.mean())


def _ahead(
    proximal: Proximal, v: np.ndarray, lam: np.ndarray, change: np.ndarray, length: float
) -> np.ndarray:
    """λ, moved towards its value on a longer step. That frees at once the rows that blocked one."""
    further = min(6 * length + 0.05, 1) - length
    return lam + 0.2 * (proximal.multipliers(v + further * change) - lam)
