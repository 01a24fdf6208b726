"""How far the optimum can be from a model, given the gap between their objectives.

**The weights.** With the offsets at their best, the objective is ½‖w‖² plus a convex function of
w. It therefore rises by at least ½‖w − w*‖² from its minimum, and

    ‖w − w*‖ ≤ radius = √(2·gap).

So no training row's score, less its offset, differs from the optimum's by more than its *drift*,
radius·‖φ(x) − c‖. Here c is any fixed point if there is an offset to absorb <w − w*, c>, and
otherwise zero. An ``l1_ratio`` leaves only its complement of ½‖w‖², which divides the gap.

**The offsets.** Each group of constraints in ``Problem.groups`` has one offset, and the optimum's
minimises the objective at w*. Move the model's offset by d. A slack is then shortfall + y·d where
that is positive or the loss is signed, and the objective's slope in d is a positive multiple of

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
from svmqp._problem.problem import Problem
from svmqp._rounding import FUNCTION_ROUNDING, SHORTEST, SPARE, TINY, UNIT

# The first guess is this multiple of the largest drift, which nearly always passes the test. Where
# a few rows are far longer than the rest, this multiple of the mean is tried instead. Larger
# multiples widen every interval, and smaller ones need a second test more often.
_OVER_LARGEST, _OVER_MEAN = 1.125, 3.0
# The two ends, +D and −D, along a first axis.
_ENDS = np.array([1.0, -1.0])
# Doubling this often takes the least positive float past the largest.
_MOST_TESTS = 2100


def radii_of(proof: Proof, lengths: np.ndarray) -> tuple[Any, Any]:
    """Bounds on ‖w − w*‖ and on the move of each offset. ``lengths`` has each row's ‖φ(x) − c‖.

    A bound is infinite if the gap is, and NaN where the argument does not hold. For a stack of
    problems, each is an array.
    """
    problem = proof.problem
    if problem.gram.defect or problem.gram.given is not problem.gram or problem.l1_ratio == 1:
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
    _, upper, lower = proof.sharpest_bounds
    radius = np.sqrt(2 * (upper - lower) / (1 - problem.l1_ratio))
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
    largest = drift.max(axis=-1)
    excess = np.minimum(_OVER_LARGEST * largest, _OVER_MEAN / problem.n * drift.sum(axis=-1))
    # Where the loss is piecewise linear, a whole interval of offsets may be the best.
    low, high = model.b_interval
    half_width = (high - low) / 2
    for _ in range(_MOST_TESTS):
        move = half_width + excess
        holds = _holds_optimum(problem, shortfall, move[..., None] - drift)
        if (holds | ~np.isfinite(move)).all():
            return np.fmin(move * SPARE, np.inf)
        wider = 2 * excess + TINY
        if problem.penalty.boxed or problem.penalty.hard:
            # Once the move is past every drift, the slope cannot change before the next kink.
            kinks = np.where(distance + drift > move[..., None], distance + drift, np.inf)
            past_kink = _OVER_LARGEST * kinks.min(axis=-1) - half_width
            wider = np.where(excess > largest, np.maximum(wider, past_kink), wider)
        excess = np.where(holds, excess, wider)
    raise AssertionError("The move has overflowed by now.")


def _holds_optimum(problem: Problem, shortfall: np.ndarray, moves: np.ndarray) -> Any:
    """Whether the objective surely rises as each offset moves on from +D, and from −D.

    ``moves`` is D less each constraint's drift.
    """
    # At each end, +1 for a slack that grows as the offset moves outwards, and −1 if it shrinks.
    signs = np.multiply.outer(_ENDS, problem.y)
    slacks = shortfall + signs * moves
    is_short = slacks > 0
    if problem.penalty.hard:  # An offset that breaks a constraint is past the optimum's.
        return (is_short & (signs > 0)).any(axis=-1).all(axis=0)
    slopes, underflow = is_short, 0.0
    if not problem.penalty.boxed:
        loss = problem.penalty.loss
        least, most = loss.slope_range(loss.clipped(slacks))
        slopes = np.where(is_short | loss.is_signed, np.where(signs > 0, least, most), 0.0)
        # A slope may underflow, and so may its product with the weight.
        underflow = TINY * (problem.weights.sum(axis=-1) + problem.n)
    # Every term counts against the test by this share of its size: the slopes' own rounding, one
    # for each term of the sum, 2 for the factors here, and 6 for total/C and its allowance.
    share = FUNCTION_ROUNDING + (problem.n + 8) * UNIT
    terms = slopes * problem.weights * (signs - np.where(slopes < 0, -share, share))
    holds = True
    for mask, total in problem.groups:
        wanted = total / problem.C
        allowance = share * abs(wanted) + underflow
        upwards, downwards = np.vecdot(terms, mask)
        holds = holds & (upwards > wanted + allowance) & (downwards > allowance - wanted)
    return holds
