"""The k largest slacks, as problems that the native solvers take already.

The dual is L1's under the budget Σλ ≤ C k. If L1's solution keeps to the budget, it is the answer.
Otherwise Σλ = C k, and that is the ν form with ν = k / Σ s and the problem's own margins. Its
second offset is −t, for the t in C·(k t + Σ s max(ξ − t, 0)).

Without an intercept the budget is the only equality, and the form is one class of the rows y·x.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from svmqp._certificate.certificate import Proof, prove_adjusted
from svmqp._certificate.point import Point
from svmqp._problem.problem import Problem
from svmqp._problem.restatements import on_signed_rows, with_budget
from svmqp._rounding import TINY
from svmqp._solvers.contract import Attempt, Limits, Solver, name_of, through
from svmqp._solvers.features import Restated

Origin = TypeVar("Origin")
Found = TypeVar("Found", Proof, Proof | None)


def within_budget(
    solve: Callable[[Problem, Limits], tuple[Found, Origin]], problem: Problem, limits: Limits
) -> tuple[Found, Origin]:
    """The proof for ``problem`` itself, from one or two calls of ``solve`` on plainer ones."""
    if not problem.has_budget:
        return solve(problem, limits)
    l1, k = problem.replace(penalty="l1"), problem.penalty.slack_budget
    found, origin = solve(l1, limits)
    if found is None:
        return found, origin
    first = prove_adjusted(problem, _point_of(found), limits.tol)
    share = problem.C * k / max(float(found.bound.lam.sum()), TINY)
    if first.gap <= limits.tol or share >= 1 or limits.seconds_left() <= 0:
        return first, origin
    restated = _spending_all(l1, k)
    # L1's multipliers, scaled down to the budget, are feasible and give a short w.
    mu = None if found.bound.mu is None else share * found.bound.mu
    start = Point(lam=share * found.bound.lam, mu=mu, delta=problem.C)
    found, last = solve(restated.problem, replace(through(limits, restated.back), start=start))
    if found is None:
        return first, origin
    second = prove_adjusted(problem, restated.back(_point_of(found)), limits.tol)
    if second.gap > limits.tol:
        second = second.best_with(first)
    return second, last


@dataclass(frozen=True)
class WithBudget:
    """A solver of the ν forms, which thereby takes the k largest slacks too."""

    solver: Solver

    @property
    def name(self) -> str:
        return name_of(self.solver)

    @property
    def true_zeros(self) -> bool:
        return getattr(self.solver, "true_zeros", False)

    def refusal(self, problem: Problem, form: str) -> str | None:
        if problem.has_budget:
            problem = problem.replace(penalty="l1")
        return self.solver.refusal(problem, form)

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        if not problem.has_budget:
            return self.solver.run(problem, form, limits)
        iterations = 0

        def solve(part: Problem, own: Limits) -> tuple[Proof | None, Attempt]:
            nonlocal iterations
            attempt = self.solver.run(part, form, own)
            iterations += attempt.iterations or 0
            if attempt.point is None:
                return None, attempt
            return prove_adjusted(part, attempt.point, own.tol), attempt

        proof, last = within_budget(solve, problem, limits)
        point = None if proof is None else _point_of(proof)
        return replace(last, point=point, iterations=iterations)


def _point_of(proof: Proof) -> Point:
    """The model and the multipliers that a proof rests on."""
    point = Point(lam=proof.bound.lam, mu=proof.bound.mu)
    if proof.problem.linear:
        return replace(point, w=proof.model.coefficients)
    return replace(point, beta=proof.model.coefficients)


def _spending_all(l1: Problem, k: float) -> Restated:
    """L1 under Σλ = C k."""
    if l1.fit_intercept:
        return Restated(with_budget(l1, k), _without_offsets)

    def back(point: Point) -> Point:
        beta = None if point.beta is None else l1.fold(l1.y * point.beta)
        return replace(_without_offsets(point), beta=beta)

    return Restated(with_budget(on_signed_rows(l1), k), back)


def _without_offsets(point: Point) -> Point:
    return replace(point, b=None, rho=None, delta=None)
