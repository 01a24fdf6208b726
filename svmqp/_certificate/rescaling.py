"""A slightly longer classifier, which lifts its rows out of the margin.

At a large C, a violation the size of a rounding error costs far more than a slightly longer w. This
only proposes a model, whose margins are then bounded like any other's.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from svmqp._certificate.alignment import ALIGNMENT_ERROR
from svmqp._certificate.model import ScoredModel, is_aligned, multiple_of
from svmqp._problem.problem import Problem
from svmqp._rounding import EPS, UNIT

# Only margins above this are lifted. A lower one is the solver's business, and no rounding error.
_LOWEST_LIFTED = 0.99
# Rounding seldom does its worst, so a hard margin leaves room for these shares of it, in turn.
_SHARES_OF_WORST = (1 / 32, 1 / 4, 4)


def rescaled(problem: Problem, model: ScoredModel, least_gain: float) -> ScoredModel:
    """The best multiple of the model, or the model itself if none gains ``least_gain``."""
    # The new coefficients and the new b are rounded, which moves the scores a little.
    moved = problem.gram.coefficient_rounding(model.coefficients)
    if is_aligned(problem, model.precision):
        moved = np.minimum(moved, ALIGNMENT_ERROR)
    if problem.penalty.hard:
        return _with_unit_margin(problem, model, moved)
    # Both the present margins and the new ones have their errors.
    margins = model.margins - 2 * model.margin_error - 2 * moved
    factor = _best_factor(problem, model, margins, least_gain)
    if factor == 1:
        return model
    other = multiple_of(problem, model, factor)
    # The room that the factor opens around b is not part of the optimum's interval.
    half = (model.b_interval[1] - model.b_interval[0]) / 2
    return replace(other, b_interval=(other.b - half, other.b + half))


def _with_unit_margin(problem: Problem, model: ScoredModel, moved: np.ndarray) -> ScoredModel:
    """The least multiple whose margins surely reach one."""
    lowest = model.margins - model.margin_error
    other = model
    for share in _SHARES_OF_WORST:
        least = float((lowest - share * (moved + model.margin_error) - 4 * UNIT * lowest).min())
        if not least > 0:
            break
        other = multiple_of(problem, model, 1 / least)
        if (other.margins - other.margin_error).min() >= 1:
            break
    return other


def _best_factor(
    problem: Problem, model: ScoredModel, margins: np.ndarray, least_gain: float
) -> float:
    penalty, norm = problem.penalty, model.expansion.norm
    # A loss on each row can leave out the rows with no slack.
    near = np.flatnonzero(margins < 1) if penalty.has_delta else slice(None)
    weights, lowest = problem.weights[near], margins[near]

    def objective(factor: float, margins: np.ndarray = lowest) -> float:
        xi = np.maximum(1 - factor * margins, 0)
        return factor**2 * norm / 2 + penalty.value(xi, weights, problem.C)

    # The objective is convex in the factor, and bends where a row reaches the margin. So a ternary
    # search finds the best of the factors that lift a row just past it.
    lifting = 1 / lowest[(lowest > _LOWEST_LIFTED) & (lowest < 1)] * (1 + 2 * EPS)
    factors = np.unique(np.append(lifting, 1.0))
    low, high = 0, len(factors) - 1
    while high - low > 2:
        third = (high - low) // 3
        if objective(factors[low + third]) <= objective(factors[high - third]):
            high -= third
        else:
            low += third
    factor = float(min(factors[low : high + 1], key=objective))
    now = objective(1.0, (model.margins - model.margin_error)[near])
    return 1.0 if now - objective(factor) < least_gain else factor
