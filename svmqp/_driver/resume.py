"""A solve that starts from the answer at a smaller C."""

from __future__ import annotations

import numpy as np

from svmqp._certificate.point import Point
from svmqp._driver.progress import Watcher
from svmqp._driver.solve import Outcome, run_routes
from svmqp._problem.problem import Problem
from svmqp._solvers.contract import Limits
from svmqp._solvers.registry import SolverLike, is_auto

# With more support vectors than this share, too many rows change sides for Newton's few steps.
_MOST_SUPPORT = 0.5
_SMALL = 1000


def resume(
    problem: Problem,
    solver: SolverLike,
    form: str,
    limits: Limits,
    watcher: Watcher | None,
    last: str,
) -> Outcome:
    """``run_routes``, given that the solver named ``last`` found ``limits.start``.

    Where ``newton`` was needed, it is needed at a larger C too, and the start suits it better than
    the point that ``smo`` would hand over. Small problems are polished as in any fit.
    """
    if is_auto(solver) and last == "newton" and _suits_newton(problem, limits.start):
        outcome = run_routes(problem, last, form, limits, watcher)
        if not outcome.warning or limits.seconds_left() <= 0:
            return outcome
    return run_routes(problem, solver, form, limits, watcher)


def _suits_newton(problem: Problem, start: Point | None) -> bool:
    if start is None or start.lam is None or not start.delta:
        return False
    lam = start.lam / problem.weights
    # If no row was held at its bound, the start is still the optimum.
    moves = not problem.penalty.boxed or lam.max() >= start.delta * (1 - 1e-9)
    return bool(moves and np.mean(lam > 0) < _MOST_SUPPORT)
