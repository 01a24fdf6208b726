"""The lower bound: the dual's value at a point that has been made feasible."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from svmqp._penalties.tangent import find_tangent
from svmqp._problem.problem import Problem
from svmqp._resources import EPS, UNDERFLOW


@dataclass(frozen=True, eq=False)
class Bound:
    """A feasible dual point and the value that it proves."""

    value: float
    lam: np.ndarray
    delta: float | None


def feasible(problem: Problem, lam: np.ndarray, delta: float | None = None) -> np.ndarray:
    """λ clipped to its bounds and balanced, so that yᵀλ = 0 to one rounding."""
    lam = np.maximum(lam, 0)
    if problem.penalty.boxed:
        ceiling = problem.C * problem.penalty.F.max_slope
        if delta is not None and not problem.penalty.F.is_linear:
            ceiling = min(ceiling, max(delta, 0))
        lam = np.minimum(lam, ceiling * problem.weights)
    positive = problem.y > 0
    # NumPy sums pairwise, so these are good to a rounding or two.
    totals = float(lam[~positive].sum()), float(lam[positive].sum())
    if abs(totals[0] - totals[1]) > EPS * sum(totals):
        # Scaling down the heavier class restores the balance without leaving the box.
        lam[positive if totals[1] > totals[0] else ~positive] *= min(totals) / max(totals)
    return lam


def lower_bound(problem: Problem, lam: np.ndarray, slack_guess: float = 1.0) -> Bound:
    """The dual's value at a feasible λ and its best δ, with every rounding counted against it."""
    beta = problem.y * lam
    if linear := problem.linear:
        norm, error = linear.norm_of_combination(linear.combine(beta), beta)
    else:
        expansion = problem.gram.expand(beta)
        norm, error = expansion.norm, expansion.norm_error
    return bound_from_norm(problem, lam, norm + error, slack_guess)


def bound_from_norm(problem: Problem, lam: np.ndarray, norm: float, slack_guess: float) -> Bound:
    """As ``lower_bound``, given ``norm`` ≥ λᵀQλ."""
    total = float(lam.sum())
    if problem.penalty.hard:
        # Any multiple of λ is feasible here, and this is the value at the best one.
        value = total / norm * total / 2 * (1 - 8 * EPS) if norm > UNDERFLOW else 0.0
        return Bound(value, lam, None)
    delta, term = _penalty_term(problem, lam, slack_guess)
    value = total - norm / 2 - term - 8 * EPS * (total + norm + abs(term))
    # λ = 0 is always feasible, and proves C·F(0).
    floor = problem._cost(0.0)
    return Bound(value if value > floor else floor, lam, delta)


def _penalty_term(problem: Problem, lam: np.ndarray, slack_guess: float) -> tuple[float, float]:
    """The best δ, and C·F*(δ/C) + (σ − 1) δ Σ s (λ / (σ δ s))^q there."""
    penalty, C, s = problem.penalty, problem.C, problem.weights
    ratio = lam / (penalty.sigma * s)
    largest = float(ratio.max())
    if penalty.sigma == 1 or largest == 0:
        tangent = find_tangent(penalty.F, lambda u: largest / C, slack_guess)
        delta = C * tangent.slope
        return delta, C * tangent.conjugate if largest <= delta * (1 + 4 * EPS) else math.inf
    q = penalty.q
    length = largest * float(s @ (ratio / largest) ** q) ** (1 / q)
    # At the best δ the dual's own total slack, u = (length / δ)^q, meets δ = C·F′(u).
    tangent = find_tangent(penalty.F, lambda u: length / C / u ** (1 / q), slack_guess)
    delta = C * tangent.slope
    if delta == 0 or q * math.log(length / delta) > 700:
        return delta, math.inf
    power = (length / delta) ** q * (1 + 4 * q * EPS)
    return delta, C * tangent.conjugate + (penalty.sigma - 1) * delta * power
