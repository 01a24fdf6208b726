"""Mehrotra's predictor-corrector step on the KKT conditions of any penalty.

With a the margins that are reached, m those that are wanted and t the surplus, the conditions are

    a + ξ − t = m,    λ + γ = δ σ s ξ^(σ−1),    δ = C·F′(Σ s ξ^σ),    λ t = γ ξ = μ s,

beside the two that a ``System`` holds. The second and third are linearised in logarithms, which
keeps steps sound when σ or F is steep.

A constraint on w is one more row, with a t and a λ but no ξ. Constraints may leave no room for a
positive t, as an equality does. So their violations are made to fall only as fast as μ, which keeps
their multipliers bounded.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from svmqp._certificate.point import Point
from svmqp._problem.constraints import Constraints
from svmqp._problem.problem import Problem
from svmqp._solvers.interior.systems import Step, System
from svmqp._solvers.scales import first_delta, first_offsets, margin_unit

# A step goes this share of the way to the boundary. More saves steps, but may get stuck there.
_TO_BOUNDARY = 0.995
# Mehrotra (1992) aims at μ times this power of the share of it that the predictor would leave.
_CENTRING_POWER = 3
# After a predictor shorter than one over this, its second-order term is more noise than guidance.
_SECOND_ORDER_TRUST = 10
# The first multipliers are kept within this factor of one, so that products of them stay finite.
_START_RANGE = 1e100
# The first surpluses are at least the largest first score over this.
_SCORE_PER_SURPLUS = 1e3
# In a warm start, no row's share of μ is above this multiple of the median. The start is moved
# inside the boundary by the median distance of a row from its margin, or by at least the second.
_HEAVIEST_SHARE, _LEAST_DISTANCE = 10, 1e-4
# A hard margin's first λ is this over the size of K.
_HARD_START = 1e4
_TINY = 1e-300  # Keeps a divisor or the argument of a logarithm positive.


@dataclass(frozen=True, eq=False)
class _Direction:
    step: Step
    primal: np.ndarray
    dual: np.ndarray
    delta: float


class Iterate:
    """``primal`` is t and then ξ, and ``dual`` is λ and then γ. A hard margin has no ξ or γ."""

    def __init__(self, problem: Problem, system: System, start: Point | None = None) -> None:
        self.problem, self.system, self.penalty = problem, system, problem.penalty
        self.soft = not self.penalty.hard
        n = problem.n
        h = problem.constraints.h if problem.constraints else np.empty(0)
        self.wanted = np.append(problem.margins, h)
        #: The places of t and λ, for every row and for each kind of row, and those of ξ and γ.
        self.rows = slice(n + len(h))
        self.margin_rows = slice(n)
        self.constraint_rows = slice(n, n + len(h))
        self.slacks = slice(n + len(h), None)
        self.s = problem.weights if self.soft else np.ones(n)
        self.delta = first_delta(problem) if self.soft else _hard_start(problem)
        self.moves_delta = self.penalty.moves_delta
        #: The central path has each product t·λ or ξ·γ in proportion to this.
        self.shares = self._on_all_rows(self.s, self.s)
        self._start_evenly()
        if start is not None:
            self._centre_on(start)
        if problem.constraints:
            self._start_constraints(problem.constraints)
        self._measure()

    def _start_evenly(self) -> None:
        """Give each t and ξ the size of a margin, and each λ and γ half of the penalty's slope."""
        problem, system = self.problem, self.system
        unit, sigma = margin_unit(problem), self.penalty.loss.sigma
        self.primal = np.full(len(self.shares), unit)
        slope = self.delta * sigma * np.float64(unit) ** (sigma - 1 if self.soft else 1)
        self.dual = min(max(slope, 1 / _START_RANGE), _START_RANGE) / 2 * self.shares
        self.model = system.first_model(self.dual[self.margin_rows])
        self.offsets = first_offsets(problem)
        if self.model.any():
            # Σ λ y x can start with huge margins, and surpluses far below them would block steps.
            raised = slice(None) if self.penalty.boxed else self.rows
            self.primal[raised] += np.abs(system.scores(self.model)).max() / _SCORE_PER_SURPLUS

    def _on_all_rows(self, for_margins: np.ndarray, for_slacks: np.ndarray) -> np.ndarray:
        """A vector laid out as ``primal`` is, with ones in the places of the constraints."""
        ones = np.ones(len(self.wanted) - self.problem.n)
        return np.concatenate([for_margins, ones, for_slacks] if self.soft else [for_margins, ones])

    def _start_constraints(self, constraints: Constraints) -> None:
        """Give each t the size of G w's likely move, and each λ a size that could stop it."""
        linear, rows, own = self.problem.linear, self.margin_rows, self.constraint_rows
        assert linear is not None
        t, lam, shares = self.primal[rows], self.dual[rows], self.shares[rows]
        spread = np.sqrt(linear.column_squares(np.ones(linear.n)) / linear.n)
        # A weight moves until the scores have moved by about t, or as far as Σ λ y x can take it.
        move = np.minimum(np.median(t) / np.maximum(spread, _TINY), lam.sum() * spread)
        excess = constraints.G @ self.model - constraints.h
        surplus = abs(constraints.G) @ move + np.abs(excess)
        surplus[surplus == 0] = 1.0
        product = float(t @ lam) / float(shares.sum())
        # However small the penalty is, w = Gᵀλ has to reach the constraints that w breaks.
        reaching = np.maximum(-excess, 0) / np.maximum(constraints.lengths**2, _TINY)
        multipliers = np.maximum(product * np.median(shares) / surplus, reaching)
        self.primal[own], self.dual[own] = surplus, multipliers
        self.shares[own] = surplus * multipliers / product

    def _centre_on(self, start: Point) -> None:
        """Take a soft problem's w, b and δ, with t·λ = ξ·γ and every row's conditions met."""
        self.model = start.w
        self.offsets = np.array([start.b, start.rho][: len(self.offsets)])
        if self.moves_delta and start.delta:
            self.delta = start.delta
        reached = self.system.margins(self.model, self.offsets)[self.margin_rows]
        excess = reached - self.problem.margins
        # A very heavy row stands for many whose side of the margin is known, so it starts settled.
        shares = np.minimum(self.s, _HEAVIEST_SHARE * np.median(self.s))
        usual = max(float(np.median(np.abs(excess))), _LEAST_DISTANCE * margin_unit(self.problem))
        distance = usual * shares / self.s
        # t − ξ is the excess, and the smaller of them solves t·ξ = distance·(t + ξ).
        smaller = distance + 2 * distance**2 / (np.hypot(excess, 2 * distance) + np.abs(excess))
        t, xi = smaller + np.maximum([excess, -excess], 0)
        sigma = self.penalty.loss.sigma
        ratio = self.delta * sigma * self.s * xi ** (sigma - 1) / (t + xi)
        self.shares = self._on_all_rows(shares, shares)
        self.primal = self._on_all_rows(t, xi)
        self.dual = self._on_all_rows(ratio * xi, ratio * t)

    def _measure(self, margins: np.ndarray | None = None) -> None:
        """Until the last digits matter, updated ``margins`` spare a pass over the data."""
        if margins is None:
            margins = self.system.margins(self.model, self.offsets)
        self.margins = margins
        self.products = self.primal * self.dual
        self.complementarity = float(self.products.sum())
        xi = self.primal[self.slacks]
        self.u = float(self.s @ xi**self.penalty.loss.sigma) if self.soft else 0.0

    def gap_estimate(self) -> float:
        """Complementarity over the objective. It is the gap once the iterate is feasible."""
        problem = self.problem
        if problem.linear:
            norm = self.model @ self.model
        else:  # The model is β, and ‖w‖² is β times the scores.
            scores = problem.y * (self.margins + problem.B @ self.offsets)
            norm = self.model @ scores[: len(self.model)]
        cost = 0.0
        if not problem.is_homogeneous:  # Otherwise the optimum is −½‖w‖².
            cost = min(problem.cost(self.u) - problem.baseline, self.delta * self.u)
            cost += abs(problem.r @ self.offsets)
        return min(self.complementarity / (abs(norm) / 2 + cost + _TINY), 1.0)

    def advance(self, refine: bool) -> float:
        """Take one step, and return its length."""
        self._linearise()
        predictor = self._direction(-self.products, refine=False)
        longest = min(self._longest_step(predictor), 1.0)
        crossed = predictor.primal * predictor.dual
        predicted = (1 - longest) * self.complementarity + longest**2 * float(crossed.sum())
        centring = min(max(predicted / self.complementarity, 0.0), 1.0) ** _CENTRING_POWER
        mu = centring * self.complementarity / self.shares.sum()
        crossed *= min(_SECOND_ORDER_TRUST * longest, 1.0)
        self.shortfall[self.constraint_rows] *= 1 - centring
        direction = self._direction(mu * self.shares - self.products - crossed, refine)
        length = min(_TO_BOUNDARY * self._longest_step(direction), 1.0)
        self.primal = self.primal + length * direction.primal
        self.dual = self.dual + length * direction.dual
        self.model = self.model + length * direction.step.model
        self.offsets = self.offsets + length * direction.step.offsets
        self.delta += length * direction.delta
        self._measure(None if refine else self.margins + length * direction.step.margins)
        return length

    def _linearise(self) -> None:
        """Eliminate Δξ, Δt and Δγ, which leaves Δm + D Δλ = R."""
        t, lam, rows = self.primal[self.rows], self.dual[self.rows], self.margin_rows
        self.shortfall = self.wanted + t - self.margins
        D = t / lam
        if not self.soft:
            self.system.factor(D)
            return
        xi, gamma = self.primal[self.slacks], self.dual[self.slacks]
        sigma = self.penalty.loss.sigma
        self.shortfall[rows] -= xi
        multiplier_sum = lam[rows] + gamma
        if sigma == 1:
            self.gradient = self.sum_per_delta = self.s
            self.residual = self.delta * self.s - multiplier_sum
            self.inverse_curvature = xi / gamma
        else:
            self.gradient = sigma * self.s * xi ** (sigma - 1)
            self.sum_per_delta = multiplier_sum / self.delta
            self.residual = multiplier_sum * np.log(
                np.maximum(self.gradient / self.sum_per_delta, _TINY)
            )
            self.inverse_curvature = xi / (gamma + (sigma - 1) * multiplier_sum)
        D[rows] += self.inverse_curvature
        self.system.factor(D)
        if self.moves_delta:
            self._linearise_delta()

    def _linearise_delta(self) -> None:
        """Find how far log δ is from log C·F′(u), and how the step responds to a change in δ."""
        F, rows = self.penalty.F, self.margin_rows
        self.growth = F.growth(self.u)
        wanted = min(max(self.problem.C * F.slope(self.u), _TINY), 1e300)
        self.delta_error = math.log(wanted) - math.log(self.delta)
        R = np.zeros(len(self.wanted))
        R[rows] = self.inverse_curvature * self.sum_per_delta
        self.per_delta = self.system.solve(R, 0.0, 0.0, 0.0)
        lam_per_delta = self.per_delta.lam[rows]
        self.xi_per_delta = self.inverse_curvature * (lam_per_delta - self.sum_per_delta)

    def _direction(self, targets: np.ndarray, refine: bool) -> _Direction:
        """The Newton direction that changes λt and γξ by ``targets``."""
        rows, margin_rows, slacks = self.rows, self.margin_rows, self.slacks
        t, lam = self.primal[rows], self.dual[rows]
        xi, gamma = self.primal[slacks], self.dual[slacks]
        R = self.shortfall + targets[rows] / lam
        delta = 0.0
        if self.soft:  # Δξ is push + inverse_curvature·Δλ.
            push = self.inverse_curvature * (targets[slacks] / xi - self.residual)
            R[margin_rows] -= push
        step = self.system.solve(R, lam, self.model, self.problem.r)
        if self.moves_delta:
            xi_change = push + self.inverse_curvature * step.lam[margin_rows]
            moved = self.growth * (self.gradient @ xi_change)
            stiffness = 1 / self.delta + self.growth * abs(self.gradient @ self.xi_per_delta)
            delta = float((self.delta_error + moved) / stiffness)
            step = step.plus(self.per_delta, delta)
            shift = delta * self.inverse_curvature * self.sum_per_delta
            R[margin_rows] += shift
            push -= shift
        if refine:
            step = self.system.refined(step, R, lam, self.model, self.problem.r)
        primal, dual = np.empty_like(self.primal), np.empty_like(self.dual)
        dual[rows] = step.lam
        primal[rows] = (targets[rows] - t * step.lam) / lam
        if self.soft:
            primal[slacks] = push + self.inverse_curvature * step.lam[margin_rows]
            dual[slacks] = (targets[slacks] - gamma * primal[slacks]) / xi
        return _Direction(step, primal, dual, delta)

    def _longest_step(self, direction: _Direction) -> float:
        """The longest step that keeps every variable positive."""
        fastest = -min(
            (direction.primal / self.primal).min(),
            (direction.dual / self.dual).min(),
            direction.delta / self.delta,
        )
        return 1 / float(fastest) if fastest > 0 else math.inf


def _hard_start(problem: Problem) -> float:
    """λ has the scale 1/K, and it is quicker to come down to it than to climb."""
    return _HARD_START / max(float(problem.gram.diagonal.mean()), 1e-200)
