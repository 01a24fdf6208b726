"""How far a point is from each KKT condition. That shows where a gap comes from."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmqp._certificate.lower import Bound
from svmqp._certificate.model import ScoredModel
from svmqp._penalties import elastic_net
from svmqp._problem.problem import Problem


def stationarity(problem: Problem, model: ScoredModel, bound: Bound) -> Any:
    """‖w − Σ λ y x − Gᵀμ‖, over ‖w‖."""
    beta = problem.fold(problem.y * bound.lam)
    if problem.linear:
        w = problem.linear.combine(beta)
        if problem.constraints:
            w = w + problem.constraints.G.T @ bound.mu
        if problem.l1_ratio:  # Here the sum is a slope of R at w, and not w itself.
            left = elastic_net.distance_from_slope(model.coefficients, w, problem.l1_ratio)
            return _ratio(np.linalg.norm(left), max(np.linalg.norm(w), np.linalg.norm(left)))
        distance = float(np.linalg.norm(model.coefficients - w))
    elif np.array_equal(beta, model.coefficients):
        distance = 0.0
    else:
        scores = problem.gram.expand(beta).scores - model.expansion.scores
        distance = math.sqrt(max((beta - model.coefficients) @ scores, 0.0))
    return _ratio(distance, np.maximum(np.sqrt(model.expansion.norm), distance))


def primal_feasibility(problem: Problem, model: ScoredModel) -> float:
    """The hard margin's worst violation."""
    return float(problem.slacks(model.margins).max()) if problem.penalty.hard else 0.0


def dual_feasibility(given: np.ndarray | None, repaired: np.ndarray) -> Any:
    """The largest change that the repair made to λ, over the largest λ."""
    if given is None:
        given = repaired
    return _ratio(np.abs(repaired - given).max(axis=-1), np.abs(given).max(axis=-1))


def complementarity(problem: Problem, model: ScoredModel, bound: Bound, objective: Any) -> Any:
    """Σ λ times each margin's surplus, plus the like term for the slacks, over the objective."""
    xi = problem.slacks(model.margins)
    total = np.vecdot(bound.lam, xi - (problem.margins - model.margins))
    if bound.delta is not None:
        costs = bound.delta * problem.weights
        with np.errstate(over="ignore", invalid="ignore"):
            total = total + problem.penalty.loss.complementarity(xi, bound.lam, costs).sum(axis=-1)
    return _ratio(total, abs(objective))


def _ratio(part: Any, whole: Any) -> Any:
    """Zero where the whole is."""
    if isinstance(whole, np.ndarray):
        with np.errstate(all="ignore"):
            return np.where(whole > 0, part / whole, 0.0)
    return float(part) / float(whole) if whole > 0 else 0.0
