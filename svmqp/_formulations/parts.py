"""What the primal and the dual share."""

from __future__ import annotations

from svmqp._exceptions import UnsupportedProblem
from svmqp._problem.problem import Problem, checked_problem
from svmqp._resources import memory_shortage

# cvxpy's copies of a matrix and the solver's factorisation, per entry.
_BYTES_PER_ENTRY = 200


def too_large(problem: Problem) -> str | None:
    entries = problem.X.size * problem.copies if problem.kernel.is_linear else problem.gram.n**2
    shortage = memory_shortage(_BYTES_PER_ENTRY * entries)
    return shortage and f"the cvxpy program {shortage}"


def require_declarable(problem: Problem) -> None:
    if reason := too_large(checked_problem(problem)):
        raise UnsupportedProblem(f"Too large: {reason}. Use solver='smo' or solver='auto'.")
