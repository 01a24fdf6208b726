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
        n, h = problem.n, problem.constraints.h if problem.constraints else np.empty(0)
        self.wanted = np.append(problem.margins, h)
        #: The places of t and λ, for every row and for each kind of row, and those of ξ and γ.
        self.rows, self.slacks = slice(n + len(h)), slice(n + len(h), None)
        self.margin_rows, self.constraint_rows = slice(n), slice(n, n + len(h))
        self.s = problem.weights if self.soft else np.ones(n)
        self.delta = first_delta(problem) if self.soft else _hard_start(problem)
        unit, sigma = margin_unit(problem), self.penalty.loss.sigma
        #: The central path has each product t·λ or ξ·γ in proportion to this.
        self.shares = self._on_all_rows(self.s, self.s)
        self.primal = np.full(len(self.shares), unit)
        slope = self.delta * sigma * np.float64(unit) ** (sigma - 1 if self.soft else 1)
        self.dual = min(max(slope, 1e-100), 1e100) / 2 * self.shares
        self.model = system.first_model(self.dual[self.margin_rows])
        self.offsets = first_offsets(problem)
        self.moves_delta = self.penalty.moves_delta
        if start is not None:
            self._centre_on(start)
        elif self.model.any():
            # Σ λ y x can start with huge margins, and surpluses far below them would block steps.
            raised = slice(None) if self.penalty.boxed else self.rows
            self.primal[raised] += np.abs(system.scores(self.model)).max() / 1e3
        if problem.constraints:
            self._start_constraints(problem.constraints)
        self._measure()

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
        move = np.minimum(np.median(t) / np.maximum(spread, 1e-300), lam.sum() * spread)
        excess = constraints.G @ self.model - constraints.h
        surplus = abs(constraints.G) @ move + np.abs(excess)
        surplus[surplus == 0] = 1.0
        product = float(t @ lam) / float(shares.sum())
        # However small the penalty is, w = Gᵀλ has to reach the constraints that w breaks.
        reaching = np.maximum(-excess, 0) / np.maximum(constraints.lengths**2, 1e-300)
        multipliers = np.maximum(product * np.median(shares) / surplus, reaching)
        self.primal[own], self.dual[own] = surplus, multipliers
        self.shares[own] = surplus * multipliers / product

    def _centre_on(self, start: Point) -> None:
        """Take a soft problem's w, b and δ, with t·λ = ξ·γ and every row's conditions met."""
        self.model, self.offsets = start.w, np.array([start.b, start.rho][: len(self.offsets)])
        if self.moves_delta and start.delta:
            self.delta = start.delta
        reached = self.system.margins(self.model, self.offsets)[self.margin_rows]
        excess = reached - self.problem.margins
        # A very heavy row stands for many whose side of the margin is known, so it starts settled.
        shares = np.minimum(self.s, 10 * np.median(self.s))
        usual = max(float(np.median(np.abs(excess))), 1e-4 * margin_unit(self.problem))
        blur = usual * shares / self.s
        smaller = blur + 2 * blur**2 / (np.hypot(excess, 2 * blur) + np.abs(excess))
        t, xi = smaller + np.maximum([excess, -excess], 0)
        sigma = self.penalty.loss.sigma
        ratio = self.delta * sigma * self.s * xi ** (sigma - 1) / (t + xi)
        self.shares, self.primal = self._on_all_rows(shares, shares), self._on_all_rows(t, xi)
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
        problem, image = self.problem, self.model
        if not problem.linear:
            image = (problem.y * (self.margins + problem.B @ self.offsets))[: len(self.model)]
        norm, cost = self.model @ image, 0.0
        if not problem.is_homogeneous:  # Otherwise the optimum is −½‖w‖².
            cost = min(problem.cost(self.u) - problem.baseline, self.delta * self.u)
            cost += abs(problem.r @ self.offsets)
        return min(self.complementarity / (abs(norm) / 2 + cost + 1e-300), 1.0)

    def advance(self, refine: bool) -> float:
        """Take one step, and return its length."""
        self._linearise()
        predictor = self._direction(-self.products, refine=False)
        longest = min(self._longest_step(predictor), 1.0)
        crossed = predictor.primal * predictor.dual
        predicted = (1 - longest) * self.complementarity + longest**2 * float(crossed.sum())
        centring = min(max(predicted / self.complementarity, 0.0), 1.0) ** 3
        mu = centring * self.complementarity / self.shares.sum()
        # After a very short predictor, its second-order term is more noise than guidance.
        crossed *= min(10 * longest, 1.0)
        self.shortfall[self.constraint_rows] *= 1 - centring
        direction = self._direction(mu * self.shares - self.products - crossed, refine)
        length = min(0.995 * self._longest_step(direction), 1.0)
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
        self.shortfall, D = self.wanted + t - self.margins, t / lam
        if not self.soft:
            self.system.factor(D)
            return
        xi, gamma, sigma = self.primal[self.slacks], self.dual[self.slacks], self.penalty.loss.sigma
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
                np.maximum(self.gradient / self.sum_per_delta, 1e-300)
            )
            self.inverse_curvature = xi / (gamma + (sigma - 1) * multiplier_sum)
        D[rows] += self.inverse_curvature
        self.system.factor(D)
        if self.moves_delta:
            F = self.penalty.F
            self.growth = F.growth(self.u)
            wanted = min(max(self.problem.C * F.slope(self.u), 1e-300), 1e300)
            self.delta_error = math.log(wanted) - math.log(self.delta)
            R = np.zeros(len(t))
            R[rows] = self.inverse_curvature * self.sum_per_delta
            self.per_delta = self.system.solve(R, 0.0, 0.0, 0.0)
            lam_per_delta = self.per_delta.lam[rows]
            self.xi_per_delta = self.inverse_curvature * (lam_per_delta - self.sum_per_delta)

    def _direction(self, targets: np.ndarray, refine: bool) -> _Direction:
        """The Newton direction that changes λt and γξ by ``targets``."""
        rows, margin_rows, slacks = self.rows, self.margin_rows, self.slacks
        t, lam, xi, gamma = (
            self.primal[rows],
            self.dual[rows],
            self.primal[slacks],
            self.dual[slacks],
        )
        R, delta = self.shortfall + targets[rows] / lam, 0.0
        if self.soft:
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
    return 1e4 / max(float(problem.gram.diagonal.mean()), 1e-200)
