"""The relative gap where the rounding of the constant P(0), or of its terms, would hide the rest.

The gap is a share of the objective less P(0), so the constant can be left out of both bounds. F is
convex, so with u the total slack

    C·F′(0)·u  ≤  C·F(u) − C·F(0)  ≤  C·F′(u)·u.

The left side is a plain penalty with no constant, whose optimum is below the one that is wanted.
The right side is at most F′(u)/F′(0) times the left, a factor near 1 where the constant is large.
"""

from __future__ import annotations

import math

import numpy as np

from svmqp._certificate.lower import Bound, lower_bound
from svmqp._certificate.model import ScoredModel
from svmqp._certificate.repair import feasible
from svmqp._certificate.upper import upper_bound
from svmqp._problem.problem import Problem
from svmqp._rounding import FUNCTION_ROUNDING

# The two bounds together allow up to about this many times the error of P(0).
_TIMES_PAID = 8
# The error of F′, and as much again for the few products and quotients that it then enters.
_SLOPE_ROUNDING = 2 * FUNCTION_ROUNDING


def is_hidden_by_constant(problem: Problem, upper: float, tol: float) -> bool:
    """Whether the rounding of P(0) alone is more than ``tol`` of the rest of the objective."""
    if np.ndim(upper):  # A stack's open lines are solved again, alone.
        return False
    error = problem.penalty.baseline_error(problem.C)
    return error > 0 and _TIMES_PAID * error > tol * (upper - problem.baseline)


def without_constant(problem: Problem) -> Problem | None:
    """The problem with C·F′(0)·u as its penalty, if it has an F and that slope is positive."""
    if not problem.penalty.has_delta:
        return None
    least_slope = problem.C * problem.penalty.F.slope_range(0.0)[0] * (1 - _SLOPE_ROUNDING)
    return problem.with_delta(least_slope) if 0 < least_slope < math.inf else None


def bounds_less_constant(
    problem: Problem, plain: Problem, model: ScoredModel, bound: Bound
) -> tuple[float, float]:
    """At least the model's objective less P(0), and at most the optimum less P(0)."""
    F, upper = problem.penalty.F, upper_bound(plain, model)
    most_slack = upper / plain.C * (1 + _SLOPE_ROUNDING)
    most_slope = problem.C * F.slope_range(most_slack)[1] * (1 + _SLOPE_ROUNDING)
    lam = feasible(plain, bound.lam, plain.slacks(model.margins), None)
    lower = lower_bound(plain, lam, bound.mu, model, model.precision)
    return upper * (most_slope / plain.C), lower.value
