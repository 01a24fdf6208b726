"""What the primal and the dual share."""

from __future__ import annotations

from typing import Any

import cvxpy as cp

from svmqp._exceptions import InputError, UnsupportedProblem
from svmqp._problem.problem import Problem
from svmqp._resources import memory_shortage

# cvxpy's copies of a matrix and the solver's factorisation, per entry.
_BYTES_PER_ENTRY = 200


def power(x: Any, exponent: float, power_cones: bool) -> Any:
    if exponent == 1:
        return x
    return cp.square(x) if exponent == 2 else cp.power(x, exponent, approx=not power_cones)


def too_large(problem: Problem) -> str | None:
    entries = problem.X.size if problem.kernel.is_linear else problem.n**2
    shortage = memory_shortage(_BYTES_PER_ENTRY * entries)
    return shortage and f"the cvxpy program {shortage}"


def require_declarable(problem: Problem) -> None:
    if not isinstance(problem, Problem):
        raise InputError(f"Expected a Problem(X, y, ...), not {type(problem).__name__}.")
    if reason := too_large(problem):
        raise UnsupportedProblem(f"Too large: {reason}. Use solver='smo' or solver='auto'.")
