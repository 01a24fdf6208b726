"""The Newton solver as a method of the ascent loop, which checks its gap and moves δ."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from svmqp import _costs
from svmqp._certificate.certificate import prove_adjusted
from svmqp._certificate.point import Point
from svmqp._problem.problem import Problem
from svmqp._rounding import EPS
from svmqp._solvers.ascent.multipliers import Multipliers
from svmqp._solvers.ascent.outer_loop import GAP_PER_VIOLATION, ascend
from svmqp._solvers.ascent.smo import rough_start
from svmqp._solvers.contract import Attempt, Limits, for_subproblem, native_refusal
from svmqp._solvers.newton.blending import Blending
from svmqp._solvers.newton.constraint_rows import ConstrainedModel
from svmqp._solvers.newton.lagrangian import Lagrangian
from svmqp._solvers.newton.linear_model import LinearModel, product_cost
from svmqp._solvers.newton.models import KernelModel, NewtonModel, largest_system
from svmqp._solvers.newton.plain import PlainSteps, takes_plain_steps
from svmqp._solvers.newton.systems import factor_cost

# From λ = 0 every row is free at first, so a larger kernel problem needs a better start.
_LARGEST_COLD = 600
# It gives up after this many rounds, or this many whose own estimate the proof did not bear out.
_MOST_ROUNDS, _MOST_LAST_ROUNDS = 50, 4
# However large its own estimate is, the gap is proved after this many rounds.
_ROUNDS_BETWEEN_CHECKS = 8
# The first τ of a cold start is at most this over K(x, x). That of a kernel's warm start frees rows
# within one over this of the margin.
_COLD_STIFFNESS, _SHARPNESS = 1e3, 30.0
# A loss of at least this order has no corner to smooth, so it starts this much stiffer.
_SMOOTH_ORDER, _SMOOTH_STIFFENING = 1.5, 100
# A linear start is proved to this gap, and is dropped if its gap is above the second.
_START_TOL, _USELESS_GAP = 0.1, 0.9
# On the way to a hard margin, C grows by this factor and each solve is to this gap. A multiplier
# within this share of its bound marks a row with slack.
_SOFT_GROWTH, _SOFT_TOL, _NEARLY = 300, 0.01, 0.95
# τ stops growing this far below tol, since more would only magnify rounding. When the proof
# disagrees with the estimate, each round is minimised this much more exactly.
_FINE_ENOUGH, _TIGHTENING = 30, 30
# Below this estimate of the gap, a spare round would settle hardly any more predictions.
_ENOUGH_DIGITS = 1e-10
# Up to this many rows, sparse weights get those digits too, which settles their zeros.
_FEW_ROWS = 1000


class Newton:
    """Its steps are few at any C, and each solves a system in the free rows or the features."""

    name = "newton"
    true_zeros = True

    def refusal(self, problem: Problem, form: str) -> str | None:
        reason = native_refusal(problem, takes_l1_ratio=True)
        return reason or (None if form == "dual" else "it works on the dual only")

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        start, sharpness = limits.start, _SHARPNESS
        if start is not None and start.lam is None:
            start = None
        if problem.linear and start is not None:
            # An explicit w that is far off, as after a stall on raw columns, is worse than none.
            proof = prove_adjusted(problem, start, _START_TOL)
            start = replace(start, w=proof.model.coefficients, mu=proof.bound.mu)
            if not proof.gap < _USELESS_GAP:
                start = None
            sharpness = max(proof.gap, limits.tol) ** -0.5
        elif not problem.linear and problem.penalty.hard and problem.n > _LARGEST_COLD:
            start = self._through_soft_margins(problem, limits)
        elif not problem.linear and start is None and problem.n > _LARGEST_COLD:
            start = rough_start(problem, limits)
        build = partial(_Rounds, start=start or Point(), sharpness=sharpness, limits=limits)
        return ascend(problem, build, replace(limits, start=start))

    def _through_soft_margins(self, problem: Problem, limits: Limits) -> Point | None:
        """Raise L1's C until no row has slack. Rows on its bound stay out of the Newton system."""
        start = rough_start(problem, limits)
        largest = 1 / EPS / float(problem.weights @ problem.unfold(problem.gram.diagonal) or 1.0)
        largest = min(largest, 1e90)  # The next C must stay within what a Problem takes.
        while start and start.delta and start.delta < largest and limits.seconds_left() > 0:
            if not (start.lam > _NEARLY * start.delta * problem.weights).any():
                break
            soft = problem.replace(penalty="l1", C=start.delta * _SOFT_GROWTH)
            start = self.run(soft, "dual", for_subproblem(limits, _SOFT_TOL, start)).point
        return start and replace(start, delta=None)


def expected_work(problem: Problem, free: int) -> float:
    """Roughly the nanoseconds of a solve, if this many rows are free."""
    if problem.linear:
        products = _costs.LINEAR_NEWTON_PRODUCTS * product_cost(problem.linear)
        return _costs.LINEAR_NEWTON + products
    size = _costs.NEWTON_SIZE_GROWTH * free + _costs.NEWTON_LEAST_SIZE
    entry = problem.gram.entry_cost
    if size <= largest_system(problem):
        system = factor_cost(size)
    else:
        system = _costs.NEWTON_GRADIENT_STEPS * size**2 * entry
    columns = problem.gram.n * size * min(entry, _costs.NEWTON_COLUMN_ENTRY)
    return _costs.NEWTON_STEPS * (2 * _costs.NEWTON_STEP + system + columns)


def _model_at(start: Point, dual: Multipliers, tol: float) -> NewtonModel:
    problem = dual.problem
    if not problem.linear:
        return KernelModel(problem, dual.beta.copy())
    w = np.zeros(problem.width) if start.w is None else start.w.copy()
    return (ConstrainedModel if problem.constraints else LinearModel)(problem, w, tol)


class _Rounds:
    """The first τ of a warm start is ``sharpness`` times the largest λ, for a unit of margin."""

    def __init__(self, dual: Multipliers, start: Point, sharpness: float, limits: Limits) -> None:
        self.dual, self.limits, self.tol = dual, limits, limits.tol
        problem = dual.problem
        self.model = _model_at(start, dual, self.tol)
        if problem.linear and start.w is None:  # With ν, even a cold start has multipliers.
            sharpness = 0.0
        #: The multipliers of the constraints on w.
        self.mu = np.zeros(len(problem.constraints.h) if problem.constraints else 0)
        if start.mu is not None:
            self.mu = start.mu
        self.violation = math.inf
        self.steps = 0
        self.stalled = False
        self.has_spare_round = not problem.penalty.moves_delta
        self.start, self.sharpness, self.first_beta = start, sharpness, dual.beta
        may_jump = problem.l1_ratio == 1 and problem.penalty.moves_delta and not problem.constraints
        self.blending = Blending(problem) if may_jump else None
        self.plain: PlainSteps | None = None
        if takes_plain_steps(problem):
            self.plain = PlainSteps(problem, self.model, limits)
        else:
            self._begin(self._first_stiffness(sharpness))

    def _first_stiffness(self, sharpness: float) -> float:
        dual, problem = self.dual, self.dual.problem
        weights = 1.0 if problem.penalty.hard else problem.weights
        size = float(np.mean(weights * problem.unfold(problem.gram.diagonal))) or 1.0
        cold = dual.delta * dual.loss.usual_value(dual.unit) / dual.unit**2
        if dual.loss.order(dual.unit) >= _SMOOTH_ORDER:
            cold *= _SMOOTH_STIFFENING
        cold = min(_COLD_STIFFNESS / size, cold)
        return max(cold, sharpness * float(np.max(np.abs(dual.beta) / weights)) / dual.unit)

    def _begin(self, tau: float) -> None:
        dual = self.dual
        lam = np.append(dual.y * dual.beta, self.mu)
        self.lagrangian = Lagrangian(dual.problem, self.model, lam, dual.delta, tau, self.limits)
        self.round = self.lagrangian.round()
        self.rounds_done = self.last_rounds = 0

    @property
    def work(self) -> float:
        return self.model.work

    def sweep_cost(self) -> float:
        return 10 * self.model.work / self.steps if self.steps else 1e10

    def point(self) -> Point:
        problem, coefficients = self.dual.problem, self.model.proposal()
        if self.blending and not self.plain:
            margins = problem.margins - self.lagrangian.v[: problem.n]
            coefficients = self.blending.best(coefficients, margins, self.lagrangian.delta)
        if problem.constraints:
            w = problem.constraints.on_bounds(coefficients, self.mu > 0)
            return replace(self.dual.point(w), mu=self.mu)
        if problem.linear:
            return self.dual.point(coefficients)
        # Only at the end is y·λ, with its true zeros, as good a model as the iterate.
        ending = (self.plain or self.lagrangian).estimate < 3 * self.tol
        return replace(self.dual.point(), beta=None if ending else problem.fold(coefficients))

    def rounds(self, accuracy: float) -> Iterator[None]:
        goal = self.tol / 2
        if self.dual.problem.penalty.moves_delta:
            goal = max(goal, GAP_PER_VIOLATION * accuracy / 10)
        elif self.plain and self.dual.problem.l1_ratio and self.dual.problem.n <= _FEW_ROWS:
            goal = min(goal, _ENOUGH_DIGITS)  # One more step costs less than a polish would.
        if self.plain:
            yield from self._plain_rounds(self.plain, goal)
        if not self.plain:
            yield from self._augmented_rounds(goal)

    def _plain_rounds(self, plain: PlainSteps, goal: float) -> Iterator[None]:
        """If they give up, the augmented Lagrangian starts afresh. It does no better from here."""
        dual = self.dual
        with suppress(np.linalg.LinAlgError):
            for _ in plain.minimise(dual.delta, goal):
                self.steps += 1
                dual.beta = dual.y * plain.lam
                self.violation = max(plain.estimate, 1e-300) / GAP_PER_VIOLATION
                yield
            if not plain.has_given_up:
                return
        self.plain, work = None, self.model.work
        dual.beta, self.violation = self.first_beta, math.inf
        self.model = _model_at(self.start, dual, self.tol)
        self.model.work = work
        self._begin(self._first_stiffness(self.sharpness))

    def _augmented_rounds(self, goal: float) -> Iterator[None]:
        self._follow_delta()
        dual, lagrangian = self.dual, self.lagrangian
        if lagrangian.estimate <= self.tol / 2:  # The proof disagreed, so the minimum was inexact.
            lagrangian.forcing /= _TIGHTENING
            self.last_rounds += 1
        while not self.stalled:
            try:
                for _ in self.round:
                    self.steps += 1
                    lam, self.mu = np.split(lagrangian.lam, [dual.problem.n])
                    dual.beta = dual.y * lam
                    yield
            except np.linalg.LinAlgError:
                self.stalled = True
                return
            if lagrangian.rows_estimate > self.tol / _FINE_ENOUGH:
                lagrangian.stiffen()
            elif lagrangian.estimate > goal:  # What is left comes of an inexact minimum.
                lagrangian.forcing /= _TIGHTENING
            self.round = lagrangian.round()
            self.rounds_done += 1
            self.violation = max(lagrangian.estimate, 1e-300) / GAP_PER_VIOLATION
            self.stalled = self.rounds_done >= _MOST_ROUNDS or self.last_rounds >= _MOST_LAST_ROUNDS
            if self.has_spare_round and self._wants_more_digits():
                self.has_spare_round = False
                lagrangian.forcing /= _TIGHTENING**2
            elif lagrangian.estimate <= goal or self.rounds_done % _ROUNDS_BETWEEN_CHECKS == 0:
                return

    def _wants_more_digits(self) -> bool:
        """Whether ``tol`` is met, and one more round would narrow the score bounds at little cost.

        Under the hinge a last round has few free rows, so it is cheap on narrow linear data.
        """
        estimate, dual = self.lagrangian.estimate, self.dual
        if not _ENOUGH_DIGITS < estimate <= self.tol / 2:
            return False
        is_narrow = dual.problem.linear and dual.problem.width <= _costs.SMALL_LINEAR_SYSTEM
        return bool(is_narrow) and dual.loss.is_hinge

    def _follow_delta(self) -> None:
        """Start again if δ has moved, with a τ that suits the size of the move."""
        dual, last = self.dual, self.lagrangian
        if dual.delta == last.delta:
            return
        ratio = dual.delta / last.delta
        before = float(np.abs(last.lam[: dual.problem.n]).sum())
        if before > 0:  # The constraints push back against the rows, so μ follows λ.
            self.mu = self.mu * (float(np.abs(dual.beta).sum()) / before)
        sharpness = 1.0
        if not dual.problem.linear:
            self.model.coefficients = dual.beta.copy()
            sharpness = _SHARPNESS
        sharpness /= float(np.clip(abs(math.log(ratio)), 1e-9, 1))  # A small move frees few rows.
        self._begin(min(last.tau * max(ratio, 1), self._first_stiffness(sharpness)))
