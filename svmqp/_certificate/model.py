"""The model that a point stands for, its margins, and a bound on the rounding in each margin.

That bound covers two things: the scores that are computed here, and those that prediction will
compute. A margin less its error is therefore below the exact model's, and below the one that
``decision_function`` gives.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._certificate.alignment import aligned
from svmqp._certificate.intercept import best_offsets
from svmqp._certificate.point import Point
from svmqp._kernels.gram import Expansion
from svmqp._kernels.predict import Precision
from svmqp._penalties import elastic_net
from svmqp._problem.problem import Problem
from svmqp._problem.tasks import TASKS
from svmqp._rounding import UNIT, as_column, two_sum

#: How far a ν form's stored r is from its exact value. Forming C·ν·Σs takes 3 roundings. A ν may
#: also pass the largest feasible one, and then stands for it: by the 4 roundings that the task's
#: check allows, and the 4 of that check itself.
R_ROUNDINGS = 3 + 4 + 4
# A score less b is rounded once here, and once more as ρ is taken off. Prediction rounds it when it
# subtracts b, and again if that was in long double.
_MARGIN_ROUNDINGS = 4


@dataclass(frozen=True, eq=False)
class ScoredModel:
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


def model_of(problem: Problem, point: Point, precision: int, prediction: int) -> ScoredModel:
    """Scores are computed at ``precision``, and the model will predict at ``prediction``."""
    expansion = problem.gram.evaluate(coefficients_of(problem, point), precision)
    offsets = len(problem.r)
    b = point.b
    rho = point.rho if offsets == 2 else 0.0
    if offsets == 0 or b is None or rho is None:
        return _with_best_offsets(problem, expansion, prediction)
    return _scored(problem, expansion, prediction, b, (b, b), rho)


def multiple_of(problem: Problem, model: ScoredModel, factor: float) -> ScoredModel:
    """The model with w times ``factor``, and the best offsets for that."""
    expansion = problem.gram.scaled(model.expansion, factor)
    return _with_best_offsets(problem, expansion, model.precision)


def divides_by_rho(problem: Problem) -> bool:
    """ν-SVC predicts from the model over ρ, which rounds each of its numbers once more."""
    return problem.nu is not None and TASKS[problem.task].has_classes


def is_aligned(problem: Problem, precision: int) -> bool:
    """Whether the last bits of w are chosen to suit b. A step in them could break a constraint."""
    if precision != Precision.EXTENDED or problem.linear is None:
        return False
    return not problem.constraints and not divides_by_rho(problem)


def coefficients_of(problem: Problem, point: Point) -> np.ndarray:
    """w, or β for a kernel, from whichever part the point has."""
    constraints = problem.constraints
    coefficients = point.w
    if coefficients is None:
        beta = problem.fold(problem.y * point.lam) if point.beta is None else point.beta
        coefficients = problem.gram.coefficients(beta)
        if constraints:
            mu = constraints.multipliers(coefficients, point.mu, problem.l1_ratio)
            coefficients = coefficients + constraints.G.T @ mu
        if problem.l1_ratio:
            coefficients = elastic_net.weights(coefficients, problem.l1_ratio)
    if constraints and problem.l1_ratio:  # Zeros stay zeros, if that can be done.
        coefficients = constraints.projected(coefficients, coefficients == 0)
    return constraints.projected(coefficients) if constraints else coefficients


def _with_best_offsets(problem: Problem, expansion: Expansion, precision: int) -> ScoredModel:
    (low, high), rho = best_offsets(problem, expansion.scores)
    middle = (low + high) / 2
    # The scores may be those of centred rows and targets, and b belongs to the caller's.
    b = problem.gram.offset(expansion.coefficients, middle) - problem.level
    if problem.linear and is_aligned(problem, precision):
        excess = _centred_b(problem, expansion.coefficients, b) - middle
        w, b = aligned(expansion.coefficients, problem.linear.centre, b, excess)
        expansion = problem.linear.evaluate(w)
    return _scored(problem, expansion, precision, b, (b + (low - middle), b + (high - middle)), rho)


def _centred_b(problem: Problem, coefficients: np.ndarray, b: float) -> float:
    """The b that goes with the centred rows and targets. A level adds a second rounding."""
    if not problem.level:
        return -problem.gram.offset(coefficients, -b)
    total, lost = two_sum(b, problem.level)
    return lost - problem.gram.offset(coefficients, -total)


def _scored(
    problem: Problem,
    expansion: Expansion,
    precision: int,
    b: Any,
    b_interval: tuple[float, float],
    rho: Any,
) -> ScoredModel:
    gram, coefficients = problem.gram, expansion.coefficients
    centred_b = as_column(_centred_b(problem, coefficients, b))
    signed_scores = problem.y * (problem.unfold(expansion.scores) - centred_b)
    margins = signed_scores - as_column(rho)
    if not (coefficients.any() or np.any(rho)):  # Then nothing is rounded.
        return ScoredModel(expansion, b, b_interval, rho, margins, np.zeros(problem.n), precision)

    score_error = expansion.score_error + gram.prediction_error(expansion, precision)
    if divides_by_rho(problem):
        score_error = score_error + gram.coefficient_rounding(coefficients)
        score_error = score_error + UNIT * abs(as_column(b))
    # Each offset adds one rounding: b as it is centred, and ρ as it is taken off.
    sizes = _MARGIN_ROUNDINGS * np.abs(signed_scores) + abs(centred_b) + abs(as_column(rho))
    error = problem.unfold(score_error) + UNIT * sizes
    if problem.level:  # The first of ``_centred_b``'s roundings, which is of centred_b − lost.
        error += UNIT * (abs(centred_b) + UNIT * abs(b + problem.level))
    return ScoredModel(expansion, b, b_interval, rho, margins, error, precision)
