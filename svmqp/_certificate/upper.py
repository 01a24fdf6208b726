"""The upper bound: the objective of a model, with its slacks recomputed."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from svmqp._certificate.intercept import best_interval
from svmqp._certificate.point import Point
from svmqp._kernels.gram import Expansion
from svmqp._problem.problem import Problem
from svmqp._resources import EPS, UNDERFLOW


@dataclass(frozen=True, eq=False)
class Model:
    """A classifier: w for the linear kernel, β otherwise, and b. It is evaluated on the rows."""

    coefficients: np.ndarray
    b: float
    b_interval: tuple[float, float]
    expansion: Expansion
    margins: np.ndarray  # y f(x)
    margin_error: np.ndarray


def model_of(problem: Problem, point: Point) -> Model:
    linear = problem.linear
    coefficients = point.w
    if coefficients is None:
        beta = problem.y * point.lam if point.beta is None else point.beta
        coefficients = linear.combine(beta) if linear else beta
    expansion = linear.evaluate(coefficients) if linear else problem.gram.expand(coefficients)
    return _placed(problem, coefficients, expansion, point.b)


def _placed(
    problem: Problem, coefficients: np.ndarray, expansion: Expansion, b: float | None
) -> Model:
    linear = problem.linear
    low, high = interval = (0.0, 0.0) if b is not None else best_interval(problem, expansion.scores)
    middle = (low + high) / 2
    if b is not None:
        interval = b, b
    elif linear:  # The scores are those of the centred rows, and b belongs to the caller's.
        b = linear.offset(coefficients, middle)
        interval = b + (low - middle), b + (high - middle)
    else:
        b = middle
    centred_b = -linear.offset(coefficients, -b) if linear else b
    margins = problem.y * (expansion.scores - centred_b)
    error = expansion.score_error + EPS * (np.abs(margins) + abs(centred_b)) / 2
    return Model(coefficients, b, interval, expansion, margins, error)


def upper_bound(problem: Problem, model: Model) -> float:
    """The objective, with every rounding counted against the model."""
    half_norm = (model.expansion.norm + model.expansion.norm_error) / 2
    margins = model.margins - model.margin_error
    if problem.penalty.hard:
        smallest = float(margins.min())
        usable = smallest > 0 and half_norm > UNDERFLOW
        return half_norm / smallest / smallest * (1 + 4 * EPS) if usable else math.inf
    u = problem.penalty.total_slack(margins, problem.weights) * (1 + 8 * EPS)
    cost = problem._cost(u)
    return half_norm + cost + 4 * EPS * (half_norm + abs(cost))


def rescaled(problem: Problem, model: Model) -> Model:
    """The model times the factor that lifts its rows out of the margin, where that pays.

    At a large C, a violation the size of a rounding error costs far more than a slightly longer w.
    """
    linear = problem.linear
    # A product with the caller's uncentred rows, as in prediction, rounds by about this much more.
    far = EPS * float(np.abs(linear.centre) @ np.abs(model.coefficients)) if linear else 0.0
    margins = model.margins - 2 * model.margin_error - far
    if problem.penalty.hard:
        factor = 1 / margins.min() if margins.min() > 0 else 1.0
    else:
        factor = _best_stretch(problem, margins, model.expansion.norm)
    if factor == 1:
        return model
    coefficients = model.coefficients * factor
    expansion = linear.evaluate(coefficients) if linear else model.expansion.scaled(factor)
    moved = _placed(problem, coefficients, expansion, None)
    if problem.penalty.hard:
        return moved
    # The room that the stretch opens around b is not part of the optimum's interval.
    half = (model.b_interval[1] - model.b_interval[0]) / 2
    return replace(moved, b_interval=(moved.b - half, moved.b + half))


def _best_stretch(problem: Problem, margins: np.ndarray, norm: float) -> float:
    near = np.flatnonzero(margins < 1)
    margins, weights = margins[near], problem.weights[near]

    def objective(factor: float) -> float:
        slack = problem.penalty.total_slack(factor * margins, weights)
        return factor**2 * norm / 2 + problem._cost(slack)

    # The objective is convex in the factor, and bends where a row reaches the margin.
    knots = np.sort(np.append(1 / margins[margins > 0.99] * (1 + 2 * EPS), 1.0))
    knots = knots[np.diff(knots, prepend=0) > 0]
    low, high = 0, len(knots) - 1
    while high - low > 2:
        third = (high - low) // 3
        if objective(knots[low + third]) <= objective(knots[high - third]):
            high -= third
        else:
            low += third
    return float(min(knots[low : high + 1], key=objective))
