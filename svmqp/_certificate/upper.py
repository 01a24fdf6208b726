"""The upper bound: the objective ½‖w‖² + P(ξ) − rᵀc of one model, which the optimum cannot exceed.

The slacks ξ are recomputed from the model's margins, each lowered by its worst rounding. The model
then surely meets every constraint, and since P never falls as a slack grows, the bound holds both
for the exact model and for the scores that ``decision_function`` returns. A signed loss may fall,
so it takes whichever end of each margin's interval costs more.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmqp._certificate.model import R_ROUNDINGS, ScoredModel, divides_by_rho
from svmqp._penalties import elastic_net
from svmqp._problem.problem import Problem
from svmqp._rounding import LONG_UNIT, TINY, UNDERFLOW, UNIT, unwrapped

# The last line rounds each term at most 3 times. ½‖w‖² has 2 roundings from adding its errors,
# or 1 and then 2 from ν-SVC's division of w by ρ. That makes 6, and 2 are to spare.
_LAST_ROUNDINGS = 8
# rᵀc has the roundings of r itself, that of the product, the last line's 3, and one to spare.
_REWARD_ROUNDINGS = R_ROUNDINGS + 1 + 3 + 1
# ½‖w‖² has 1 rounding, and the margin 1 that counts twice. The 2 divisions and this factor add 3.
# The last 2 cover a w that is longer by one rounding of the division.
_HARD_FACTOR = 1 + 8 * UNIT


def upper_bound(problem: Problem, model: ScoredModel) -> float:
    """The objective, with every rounding counted against the model."""
    if problem.constraints and not problem.constraints.are_met(model.coefficients):
        return math.inf
    half_norm = _half_norm(problem, model)
    if problem.penalty.hard and problem.is_scalable:
        return _at_unit_margin(model, half_norm)

    error = model.margin_error + problem.margin_rounding
    xi = problem.penalty.worst_slacks(problem.margins - model.margins, error)
    cost = _cost(problem, xi)
    if problem.level:
        cost = max(cost, _cost(problem, _slacks_of_predictions(problem, model)))
    reward = _reward(problem, model)
    rounding = _LAST_ROUNDINGS * UNIT * (half_norm + abs(cost))
    rounding += _REWARD_ROUNDINGS * UNIT * abs(reward)
    # An objective that underflowed to zero would meet the trivial lower bound. ½‖w‖² can lose TINY
    # in that way, and so can the sum that C multiplies.
    if model.coefficients.any() or (xi.any() and not problem.penalty.may_be_flat):
        rounding += TINY * (1 + problem.C)
    return half_norm + cost - reward + rounding


def _half_norm(problem: Problem, model: ScoredModel) -> Any:
    """At least ½‖w‖², for the model and for the one that predicts. Or the elastic net."""
    if problem.l1_ratio:
        return elastic_net.value(model.coefficients, problem.l1_ratio)
    half_norm = unwrapped(model.expansion.norm + model.expansion.norm_error) / 2
    if divides_by_rho(problem) and not problem.linear:
        # Rounding β by e adds eᵀKβ + ½eᵀKe to ½βᵀKβ. The sum below bounds the first of these, and
        # the second is far smaller.
        sizes = np.abs(model.coefficients)
        half_norm += 2 * unwrapped(np.vecdot(sizes, problem.gram.coefficient_rounding(sizes)))
    return half_norm


def _at_unit_margin(model: ScoredModel, half_norm: float) -> float:
    """A classifier with no errors meets the hard margin once it is divided by its least margin."""
    least = float((model.margins - model.margin_error).min())
    if not (least > 0 and half_norm > UNDERFLOW):
        return math.inf
    return half_norm / least / least * _HARD_FACTOR


def _cost(problem: Problem, xi: np.ndarray) -> Any:
    return unwrapped(problem.penalty.value(xi, problem.weights, problem.C))


def _reward(problem: Problem, model: ScoredModel) -> Any:
    """rᵀc. Only a ν form's last offset has an r other than zero."""
    if problem.nu is None:
        return 0.0
    last_offset = model.rho if len(problem.r) == 2 else model.b
    return unwrapped(problem.r[-1] * last_offset)


def _slacks_of_predictions(problem: Problem, model: ScoredModel) -> np.ndarray:
    """At least each slack, for scores that have the level added and are then rounded.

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
    error = rounding + problem.margin_rounding
    return problem.penalty.worst_slacks(problem.margins - margins, error)
