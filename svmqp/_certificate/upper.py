"""The upper bound: the objective of a model, with its slacks recomputed.

Each margin is lowered by the worst rounding of the scores that were computed here, and again by
that of the scores that prediction computes. The bound therefore holds for the exact model, and for
the scores that ``decision_function`` returns.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from svmqp._certificate.alignment import ALIGNMENT_ERROR, aligned
from svmqp._certificate.intercept import best_offsets
from svmqp._certificate.point import Point
from svmqp._kernels.gram import Expansion
from svmqp._kernels.predict import Precision
from svmqp._problem.problem import Problem
from svmqp._rounding import EPS, LONG_UNIT, TINY, UNDERFLOW, UNIT, as_column, two_sum, unwrapped


@dataclass(frozen=True, eq=False)
class Model:
    """A model, evaluated on the rows. ``precision`` is that at which it must predict."""

    expansion: Expansion
    b: float
    b_interval: tuple[float, float]
    rho: float
    margins: np.ndarray  # y <w, x> − B c
    margin_error: np.ndarray
    precision: int

    @property
    def coefficients(self) -> np.ndarray:
        return self.expansion.coefficients


def model_of(problem: Problem, point: Point, precision: int, prediction: int) -> Model:
    """Scores are computed at ``precision``, and the model will predict at ``prediction``."""
    coefficients, constraints = point.w, problem.constraints
    if coefficients is None:
        beta = problem.fold(problem.y * point.lam) if point.beta is None else point.beta
        coefficients = problem.gram.coefficients(beta)
        if constraints:
            mu = constraints.multipliers(coefficients, point.mu)
            coefficients = coefficients + constraints.G.T @ mu
    if constraints:
        coefficients = constraints.projected(coefficients)
    expansion = problem.gram.evaluate(coefficients, precision)
    return _with_offsets(problem, expansion, prediction, point.b, point.rho)


def _with_offsets(
    problem: Problem,
    expansion: Expansion,
    precision: int,
    b: float | None = None,
    rho: float | None = None,
) -> Model:
    gram, coefficients, count = problem.gram, expansion.coefficients, len(problem.r)
    if b is None or not count or (rho is None and count == 2):
        (low, high), rho = best_offsets(problem, expansion.scores)
        middle = (low + high) / 2
        # The scores may be those of centred rows and targets, and b belongs to the caller's.
        b = gram.offset(coefficients, middle) - problem.level
        if _is_aligned(problem, precision):
            excess = _centred_b(problem, coefficients, b) - middle
            coefficients, b = aligned(coefficients, problem.linear.centre, b, excess)
            expansion = gram.evaluate(coefficients)
        interval = b + (low - middle), b + (high - middle)
    else:
        interval = b, b
    if rho is None or count < 2:
        rho = 0.0
    centred_b, lift = as_column(_centred_b(problem, coefficients, b)), as_column(rho)
    signed = problem.y * (problem.unfold(expansion.scores) - centred_b)
    margins, error = signed - lift, np.zeros(problem.n)
    if coefficients.any() or np.any(rho):  # Otherwise nothing is rounded.
        by_row = expansion.score_error + gram.prediction_error(expansion, precision)
        if _divides_by_rho(problem):
            by_row = by_row + gram.coefficient_rounding(coefficients) + UNIT * abs(as_column(b))
        error = problem.unfold(by_row) + UNIT * (4 * np.abs(signed) + abs(centred_b) + abs(lift))
        if problem.level:  # Then ``_centred_b`` rounds twice.
            error += UNIT * (abs(centred_b) + UNIT * abs(b + problem.level))
    return Model(expansion, b, interval, rho, margins, error, precision)


def _centred_b(problem: Problem, coefficients: np.ndarray, b: float) -> float:
    """The b that goes with the centred rows and targets."""
    if not problem.level:
        return -problem.gram.offset(coefficients, -b)
    total, lost = two_sum(b, problem.level)
    return lost - problem.gram.offset(coefficients, -total)


def _is_aligned(problem: Problem, precision: int) -> bool:
    """Whether the last bits of w are chosen to suit b. A step in them could break a constraint."""
    can_move = problem.linear is not None and not problem.constraints
    return precision == Precision.EXTENDED and can_move and not _divides_by_rho(problem)


def _divides_by_rho(problem: Problem) -> bool:
    """ν-SVC predicts from the model over ρ, which rounds each of its numbers once more."""
    return problem.nu is not None and problem.task == "classification"


def upper_bound(problem: Problem, model: Model) -> float:
    """The objective, with every rounding counted against the model."""
    half_norm = unwrapped(model.expansion.norm + model.expansion.norm_error) / 2
    if _divides_by_rho(problem) and not problem.linear:
        sizes = np.abs(model.coefficients)
        half_norm += 2 * unwrapped(np.vecdot(sizes, problem.gram.coefficient_rounding(sizes)))
    if problem.constraints and not problem.constraints.are_met(model.coefficients):
        return math.inf
    if problem.penalty.hard and problem.is_scalable:
        smallest = float((model.margins - model.margin_error).min())
        usable = smallest > 0 and half_norm > UNDERFLOW
        return half_norm / smallest / smallest * (1 + 8 * UNIT) if usable else math.inf
    shortfall = (problem.margins - model.margins) + (model.margin_error + problem.margin_rounding)
    xi = np.maximum(shortfall, 0) * (1 + 4 * UNIT)
    cost = unwrapped(problem.penalty.value(xi, problem.weights, problem.C))
    if problem.level:
        returned = np.maximum(_shortfall_of_predictions(problem, model), 0) * (1 + 4 * UNIT)
        cost = max(cost, problem.penalty.value(returned, problem.weights, problem.C))
    reward = 0.0
    if problem.nu:  # Only the last offset has an r other than zero.
        reward = unwrapped(problem.r[-1] * (model.rho if len(problem.r) == 2 else model.b))
    # An objective that underflowed to zero would meet the trivial lower bound.
    positive = bool(model.coefficients.any() or (xi.any() and not problem.penalty.may_be_flat))
    rounding = 8 * UNIT * (half_norm + abs(cost) + 2 * abs(reward))
    rounding += TINY * (1 + problem.C) * positive
    return half_norm + cost - reward + rounding


def _shortfall_of_predictions(problem: Problem, model: Model) -> np.ndarray:
    """At least m less each margin, for scores that have the level added and are then rounded.

    That rounding is far larger than any other, so it is carried out and not merely bounded.
    Rounding keeps order, so the worst score before it gives the worst score after it.
    """
    y, level, rho = problem.y, problem.level, model.rho
    # A long double sum holds the level before it becomes a float64. The next line rounds 3 times.
    error = LONG_UNIT * abs(level) + 3 * UNIT * (np.abs(model.margins) + abs(rho))
    worst_scores = y * (model.margins + rho - (model.margin_error + error))
    predictions = worst_scores + level
    margins = y * (predictions - level) - rho
    rounding = UNIT * (2 * np.abs(margins) + abs(rho))  # The two subtractions just above.
    return (problem.margins - margins) + (rounding + problem.margin_rounding)


def rescaled(problem: Problem, model: Model, least_gain: float) -> Model:
    """A classifier times the factor that lifts its rows out of the margin, where that pays.

    At a large C, a violation the size of a rounding error costs far more than a slightly longer w.
    """
    # The new coefficients and the new b are rounded, which moves the scores a little.
    moved = problem.gram.coefficient_rounding(model.coefficients)
    if _is_aligned(problem, model.precision):
        moved = np.minimum(moved, ALIGNMENT_ERROR)
    if problem.penalty.hard:
        return _with_unit_margin(problem, model, moved)
    margins = model.margins - 2 * model.margin_error - 2 * moved
    factor = _best_factor(problem, model, margins, least_gain)
    if factor == 1:
        return model
    other = multiple_of(problem, model, factor)
    # The room that the factor opens around b is not part of the optimum's interval.
    half = (model.b_interval[1] - model.b_interval[0]) / 2
    return replace(other, b_interval=(other.b - half, other.b + half))


def multiple_of(problem: Problem, model: Model, factor: float) -> Model:
    return _with_offsets(problem, problem.gram.scaled(model.expansion, factor), model.precision)


def _with_unit_margin(problem: Problem, model: Model, moved: np.ndarray) -> Model:
    """The least multiple whose margins surely reach one. Rounding seldom does its worst."""
    lowest, other = model.margins - model.margin_error, model
    for share in (1 / 32, 1 / 4, 4):
        least = float((lowest - share * (moved + model.margin_error) - 4 * UNIT * lowest).min())
        if not least > 0:
            break
        other = multiple_of(problem, model, 1 / least)
        if (other.margins - other.margin_error).min() >= 1:
            break
    return other


def _best_factor(problem: Problem, model: Model, margins: np.ndarray, least_gain: float) -> float:
    penalty, norm = problem.penalty, model.expansion.norm
    near = np.flatnonzero(margins < 1) if penalty.has_delta else slice(None)
    weights, lowest = problem.weights[near], margins[near]

    def objective(factor: float, margins: np.ndarray = lowest) -> float:
        xi = np.maximum(1 - factor * margins, 0)
        return factor**2 * norm / 2 + penalty.value(xi, weights, problem.C)

    # The objective is convex in the factor, and bends where a row reaches the margin.
    knots = np.unique(np.append(1 / lowest[(lowest > 0.99) & (lowest < 1)] * (1 + 2 * EPS), 1.0))
    low, high = 0, len(knots) - 1
    while high - low > 2:
        third = (high - low) // 3
        if objective(knots[low + third]) <= objective(knots[high - third]):
            high -= third
        else:
            low += third
    factor = float(min(knots[low : high + 1], key=objective))
    now = objective(1.0, (model.margins - model.margin_error)[near])
    return factor if not now - objective(factor) < least_gain else 1.0
