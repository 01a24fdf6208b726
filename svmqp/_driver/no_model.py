"""Problems whose answer may be w = 0, since its slack costs nothing. No solver need run then."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from svmqp._certificate.point import zero_point
from svmqp._driver.routes import Route
from svmqp._problem.problem import Problem
from svmqp._solvers.contract import Attempt, Limits

# Targets whose range is within this factor of the tube's width are left to the certificate.
_ROUNDING = 1 + 1e-6


@dataclass(frozen=True)
class _NoModel:
    """It answers under the name of the solver that it spares."""

    name: str

    def refusal(self, problem: Problem, form: str) -> str | None:
        return None

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        return Attempt(zero_point(problem), is_exact=True)


def with_no_model_first(problem: Problem, ways: list[Route]) -> list[Route]:
    penalty = problem.penalty
    # At w = 0 and b = 0, each slack of a classifier is one.
    is_flat = (
        penalty.has_delta
        and penalty.F.slope(penalty.total_slack(np.ones(problem.n), problem.weights)) == 0
    )
    if not (is_flat or _may_fit_in_tube(problem)):
        return ways
    no_model = Route(_NoModel(ways[0].name), ways[0].form)
    return [no_model] if problem.is_scalable else [no_model, *ways]


def _may_fit_in_tube(problem: Problem) -> bool:
    penalty = problem.penalty
    if problem.targets is None:
        return False
    if penalty.moves_delta or not problem.is_native:  # It may be flat up to any slack.
        return True
    width = 2 * ((problem.epsilon or 0.0) + penalty.free_slack)
    return bool(np.ptp(problem.targets) <= _ROUNDING * width)
