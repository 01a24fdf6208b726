"""Mehrotra's predictor-corrector step on the KKT conditions of any penalty.

With a the margins that are reached, m those that are wanted and t the surplus, the conditions are

    a + ξ − t = m,    λ + γ = δ σ s ξ^(σ−1),    δ = C·F′(Σ s ξ^σ),    λ t = γ ξ = μ s,

beside the two that a ``System`` holds. The second and third are linearised in logarithms, which
keeps steps sound when σ or F is steep.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from svmqp._certificate.point import Point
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
    """``primal`` stacks t and ξ, and ``dual`` stacks λ and γ. A hard margin has only t and λ."""

    def __init__(self, problem: Problem, system: System, start: Point | None = None) -> None:
        self.problem, self.system, self.penalty = problem, system, problem.penalty
        self.soft = not self.penalty.hard
        self.s = self.shares = problem.weights if self.soft else np.ones(problem.n)
        self.delta = first_delta(problem) if self.soft else _hard_start(problem)
        unit, sigma = margin_unit(problem), self.penalty.sigma
        self.primal = np.full((1 + self.soft, problem.n), unit)
        slope = self.delta * sigma * np.float64(unit) ** (sigma - 1 if self.soft else 1)
        self.dual = np.ones_like(self.primal) * (min(max(slope, 1e-100), 1e100) / 2 * self.s)
        self.model, self.offsets = system.first_model(self.dual[0]), first_offsets(problem)
        self.moves_delta = self.soft and not self.penalty.F.is_linear
        if start is not None:
            self._centre_on(start)
        elif self.model.any():
            # Σ λ y x can start with huge margins, and surpluses far below them would block steps.
            self.primal[: 1 + self.penalty.boxed] += np.abs(system.scores(self.model)).max() / 1e3
        self._measure()

    def _centre_on(self, start: Point) -> None:
        """Take a soft problem's w, b and δ, with t·λ = ξ·γ and every row's conditions met."""
        self.model, self.offsets = start.w, np.array([start.b, start.rho][: len(self.offsets)])
        if self.moves_delta and start.delta:
            self.delta = start.delta
        excess = self.system.margins(self.model, self.offsets) - self.problem.margins
        # A very heavy row stands for many whose side of the margin is known, so it starts settled.
        self.shares = np.minimum(self.s, 10 * np.median(self.s))
        blur = (
            max(float(np.median(np.abs(excess))), 1e-4 * margin_unit(self.problem))
            * self.shares
            / self.s
        )
        smaller = blur + 2 * blur**2 / (np.hypot(excess, 2 * blur) + np.abs(excess))
        t, xi = self.primal = smaller + np.maximum([excess, -excess], 0)
        sigma = self.penalty.sigma
        self.dual = self.primal[::-1] * (self.delta * sigma * self.s * xi ** (sigma - 1) / (t + xi))

    def _measure(self, margins: np.ndarray | None = None) -> None:
        """Until the last digits matter, updated ``margins`` spare a pass over the data."""
        if margins is None:
            margins = self.system.margins(self.model, self.offsets)
        self.margins = margins
        self.products = self.primal * self.dual
        self.complementarity = float(self.products.sum())
        self.u = float(self.s @ self.primal[1] ** self.penalty.sigma) if self.soft else 0.0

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
        mu = centring * self.complementarity / (len(self.primal) * self.shares.sum())
        # After a very short predictor, its second-order term is more noise than guidance.
        crossed *= min(10 * longest, 1.0)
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
        (t, *slack), (lam, *slack_dual), sigma = self.primal, self.dual, self.penalty.sigma
        self.shortfall = self.problem.margins + t - self.margins
        if not self.soft:
            self.system.factor(t / lam)
            return
        xi, gamma = slack[0], slack_dual[0]
        self.shortfall -= xi
        multiplier_sum = lam + gamma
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
        self.system.factor(t / lam + self.inverse_curvature)
        if self.moves_delta:
            F = self.penalty.F
            self.growth = F.growth(self.u)
            wanted = min(max(self.problem.C * F.slope(self.u), 1e-300), 1e300)
            self.delta_error = math.log(wanted) - math.log(self.delta)
            self.per_delta = self.system.solve(
                self.inverse_curvature * self.sum_per_delta, 0.0, 0.0, 0.0
            )
            self.xi_per_delta = self.inverse_curvature * (self.per_delta.lam - self.sum_per_delta)

    def _direction(self, targets: np.ndarray, refine: bool) -> _Direction:
        """The Newton direction that changes λt and γξ by ``targets``."""
        lam, primal, dual = self.dual[0], np.empty_like(self.primal), np.empty_like(self.dual)
        R, delta = self.shortfall + targets[0] / lam, 0.0
        if self.soft:
            push = self.inverse_curvature * (targets[1] / self.primal[1] - self.residual)
            R -= push
        step = self.system.solve(R, lam, self.model, self.problem.r)
        if self.moves_delta:
            moved = self.growth * (self.gradient @ (push + self.inverse_curvature * step.lam))
            stiffness = 1 / self.delta + self.growth * abs(self.gradient @ self.xi_per_delta)
            delta = float((self.delta_error + moved) / stiffness)
            step = step.plus(self.per_delta, delta)
            shift = delta * self.inverse_curvature * self.sum_per_delta
            R, push = R + shift, push - shift
        if refine:
            step = self.system.refined(step, R, lam, self.model, self.problem.r)
        dual[0] = step.lam
        primal[0] = (targets[0] - self.primal[0] * step.lam) / lam
        if self.soft:
            primal[1] = push + self.inverse_curvature * step.lam
            dual[1] = (targets[1] - self.dual[1] * primal[1]) / self.primal[1]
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
