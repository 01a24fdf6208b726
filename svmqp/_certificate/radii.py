"""How far the optimum can be from a model, given the gap between their objectives.

**The weights.** With the offsets at their best, the objective is ½‖w‖² plus a convex function of
w. It therefore rises by at least ½‖w − w*‖² from its minimum, and

    ‖w − w*‖ ≤ radius = √(2·gap).

So no training row's score, less its offset, differs from the optimum's by more than its *drift*,
radius·‖φ(x) − c‖. Here c is any fixed point if there is an offset to absorb <w − w*, c>, and
otherwise zero.

**The offsets.** Each group of constraints in ``Problem.groups`` has one offset, and the optimum's
minimises the objective at w*. Move the model's offset by d. A slack is then shortfall + y·d where
that is positive, and the objective's slope in d is a positive multiple of

    Σ y s φ′(slack) − total/C.

F does not enter, because it only rises with Σ s φ. Each term rises with d, and falls as its row's
score rises. So if the slope at d = D is positive even when every score has risen by its drift, the
optimum has d ≤ D, and likewise for −D. We guess D, test it, and widen it until it passes. Only the
test is part of the proof.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmqp._certificate.certificate import Proof
from svmqp._penalties.tangent import FUNCTION_ROUNDING
from svmqp._problem.problem import Problem
from svmqp._rounding import SHORTEST, SPARE, TINY, UNIT

# The first guess, as a multiple of the mean drift. It must pass 1 where all drifts are equal. A
# larger one widens every interval, and a smaller one needs a second test more often.
_FIRST_GUESS = 1.25
# Doubling this often takes the least positive float past the largest.
_MOST_TESTS = 2100


def radii_of(proof: Proof, lengths: np.ndarray) -> tuple[Any, Any]:
    """Bounds on ‖w − w*‖ and on the move of each offset. ``lengths`` has each row's ‖φ(x) − c‖.

    A bound is infinite if the gap is, and NaN where the argument does not hold. For a stack of
    problems, each is an array.
    """
    problem = proof.problem
    if problem.gram.defect or problem.gram.given is not problem.gram:
        return math.nan, math.nan
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        radius = _weight_radius(proof)
        if not problem.groups:
            return radius, 0.0
        if not (problem.penalty.has_delta or problem.penalty.hard):
            return radius, math.nan
        return radius, _offset_radius(proof, radius[..., None] * (lengths + SHORTEST))


def _weight_radius(proof: Proof) -> np.ndarray:
    problem, model = proof.problem, proof.model
    radius = np.sqrt(2 * (proof.upper - proof.bound.value))
    if problem.penalty.hard and problem.is_scalable:
        # The upper bound is for w over its smallest margin. That takes 2 roundings to find and to
        # divide by, and the bound's own allowance of 8 covers a w that is longer by 2 more.
        factor = 1 / (model.margins - model.margin_error).min()
        length = np.sqrt(model.expansion.norm + model.expansion.norm_error)
        radius = radius + length * (abs(factor - 1) + 4 * UNIT * abs(factor))
    # The root is NaN if the bounds cross, and then nothing is proven.
    return np.fmin(radius * SPARE, np.inf)


def _offset_radius(proof: Proof, drift: np.ndarray) -> np.ndarray:
    problem, model = proof.problem, proof.model
    shortfall = problem.margins - model.margins
    distance = np.abs(shortfall)
    # The shortfall is rounded as it is formed, and again as the offset's move is added to it.
    rounding = (model.margin_error + problem.margin_rounding + 2 * UNIT * distance) * SPARE
    drift = problem.unfold(drift) + rounding
    # Where the loss is piecewise linear, a whole interval of offsets may be the best.
    low, high = model.b_interval
    half_width = (high - low) / 2
    excess = _FIRST_GUESS / problem.n * drift.sum(axis=-1) + TINY
    for _ in range(_MOST_TESTS):
        move = half_width + excess
        failed = ~_holds_optimum(problem, shortfall, move[..., None] - drift) & (move < np.inf)
        if not failed.any():
            return np.fmin(move * SPARE, np.inf)
        wider = 2 * excess
        if problem.penalty.boxed or problem.penalty.hard:
            # Once the move is past every drift, the slope cannot change before the next kink.
            kinks = np.where(distance + drift > move[..., None], distance + drift, np.inf)
            next_kink = _FIRST_GUESS * kinks.min(axis=-1) - half_width
            wider = np.where(excess > drift.max(axis=-1), np.maximum(wider, next_kink), wider)
        excess = np.where(failed, wider, excess)
    raise AssertionError("The move has overflowed by now.")


def _holds_optimum(problem: Problem, shortfall: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Whether the objective surely rises with each offset at +D, and falls with it at −D.

    ``moves`` is D less each constraint's drift. The first axis below is for the two ends.
    """
    y = problem.y
    change = y * moves
    slacks = np.array([shortfall + change, shortfall - change])
    is_short = slacks > 0
    if problem.penalty.hard:  # An offset that breaks a constraint is past the optimum's.
        return (is_short[0] & (y > 0)).any(axis=-1) & (is_short[1] & (y < 0)).any(axis=-1)
    slopes, underflow = is_short, 0.0
    if not problem.penalty.boxed:
        slopes = problem.penalty.loss.slopes(np.maximum(slacks, 0)) * is_short
        # A slope may underflow, and so may its product with the weight.
        underflow = TINY * (problem.weights.sum(axis=-1) + problem.n)
    # The slopes' own rounding, one for each term of the sum, and 4 for total/C and the difference.
    share = FUNCTION_ROUNDING + (problem.n + 4) * UNIT
    holds = np.True_
    for mask, total in problem.groups:
        s, wanted = problem.weights * mask, total / problem.C
        slope = np.vecdot(slopes, s * y) - wanted
        error = share * (np.vecdot(slopes, s) + abs(wanted)) + underflow
        holds = holds & (slope[0] > error[0]) & (slope[1] < -error[1])
    return holds
