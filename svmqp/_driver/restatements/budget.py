"""The k largest slacks, as problems that the native solvers take already.

The dual is L1's under the budget Σλ ≤ C k. If L1's solution keeps to the budget, it is the answer.
Otherwise Σλ = C k, and that is the ν form with ν = k / Σ s and the problem's own margins. Its
second offset is −t, for the t in C·(k t + Σ s max(ξ − t, 0)).

Without an intercept the budget is the only equality, and the form is one class of the rows y·x.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from svmqp._certificate.certificate import Proof, prove_adjusted
from svmqp._certificate.point import Point
from svmqp._driver.restatements.restatement import Restatement, point_of
from svmqp._problem.derived import on_signed_rows, with_budget
from svmqp._problem.problem import Problem
from svmqp._solvers.registry import SolverLike

_SOLVERS_OF_NU_FORMS = ("auto", "interior", "smo", "newton")


def solves_budgets(solver: SolverLike) -> bool:
    """Whether the solver gets a budget in this way. cvxpy's solvers take it as it stands."""
    return isinstance(solver, str) and solver.lower() in _SOLVERS_OF_NU_FORMS


def within_budget(problem: Problem) -> Iterator[Restatement]:
    if not problem.has_budget:
        yield Restatement(problem)
        return
    l1, k = problem.replace(penalty="l1"), problem.penalty.slack_budget

    def proven_by(back: Callable[[Point], Point]) -> Callable[[Proof], Proof]:
        return lambda proof: prove_adjusted(problem, back(point_of(proof)), proof.tol)

    def forth(point: Point) -> Point:
        # The proof has scaled L1's multipliers down to the budget, and they give a short w.
        return Point(lam=point.lam, mu=point.mu, delta=problem.C)

    def back(point: Point) -> Point:
        if point.beta is not None and not problem.fit_intercept:
            point = replace(point, beta=problem.fold(problem.y * point.beta))
        return _without_offsets(point)

    yield Restatement(l1, proven_back=proven_by(_without_offsets))
    if k < math.fsum(problem.weights) / problem.copies:  # Otherwise L1 cannot pass the budget.
        spending_all = with_budget(l1 if problem.fit_intercept else on_signed_rows(l1), k)
        yield Restatement(spending_all, forth, back, proven_by(back), continues=True)


def _without_offsets(point: Point) -> Point:
    return replace(point, b=None, rho=None, delta=None)
