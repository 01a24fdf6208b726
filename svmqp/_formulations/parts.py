"""What the primal and the dual share."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from svmqp._exceptions import UnsupportedProblem
from svmqp._problem.problem import Problem, checked_problem
from svmqp._resources import memory_shortage

# cvxpy's copies of a matrix and the solver's factorisation, per entry.
_BYTES_PER_ENTRY = 200


def matrix_entries(problem: Problem) -> int:
    """The size of the program's one large matrix. cvxpy keeps only its non-zeros."""
    if not problem.kernel.is_linear:
        return problem.gram.n**2
    X = problem.X
    return problem.copies * int(X.size if sp.issparse(X) else np.count_nonzero(X))


def too_large(problem: Problem) -> str | None:
    shortage = memory_shortage(_BYTES_PER_ENTRY * matrix_entries(problem))
    return shortage and f"the cvxpy program {shortage}"


def require_declarable(problem: Problem) -> None:
    if reason := too_large(checked_problem(problem)):
        advice = problem.penalty.size_advice() or "Use solver='smo' or solver='auto'."
        raise UnsupportedProblem(f"Too large: {reason}. {advice}")
