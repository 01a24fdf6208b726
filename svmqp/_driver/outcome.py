"""What the loop over routes has found so far: a proof, and who proposed its point."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from svmqp._certificate.certificate import Proof
from svmqp._driver.routes import Route
from svmqp._driver.solution import Solution, Status, solution_of
from svmqp._problem.problem import Problem
from svmqp._solvers.contract import Attempt, Limits


@dataclass(frozen=True, eq=False)
class Outcome:
    #: What was asked. The proof may be for an equal problem, such as one on monomials.
    problem: Problem
    limits: Limits
    route: Route
    attempt: Attempt
    proof: Proof
    history: tuple[tuple[int, float], ...]
    #: That of the solver's own answer, before any polish.
    solver_gap: float
    is_polished: bool
    is_out_of_time: bool = False
    #: Why it is not certified, and what to do, once the loop has ended.
    warning: str | None = None

    @property
    def is_certified(self) -> bool:
        return self.proof.gap <= self.proof.tol

    @property
    def status(self) -> Status:
        if self.is_certified:
            return Status.CERTIFIED
        return Status.TIME_LIMIT if self.is_out_of_time else Status.INACCURATE

    @cached_property
    def solution(self) -> Solution:
        """The answer, without the proof's hold on the kernel cache."""
        return solution_of(
            self.problem.with_gram(self.problem.gram.origin),
            self.proof,
            self.status,
            solver=self.route.name,
            form=self.route.form,
            history=self.history,
            solver_gap=self.solver_gap if self.attempt.point else None,
            polished=self.is_polished,
            iterations=self.attempt.iterations,
            tol=self.limits.tol,
            solver_options=dict(self.limits.options),
        )


def better_of(earlier: Outcome | None, later: Outcome, may_mix: bool) -> Outcome:
    """With ``may_mix``, the proof may have the model of one and the multipliers of the other."""
    if earlier is None or earlier.attempt.point is None:
        return later
    if later.attempt.point is None:
        return earlier
    best = min(earlier, later, key=lambda each: (each.proof.gap, each.proof.upper))
    # A polynomial's model on its monomials does not go with a proof for Σ β K.
    are_alike = bool(earlier.proof.problem.linear) == bool(later.proof.problem.linear)
    if may_mix and are_alike and not best.is_certified:
        return replace(best, proof=earlier.proof.best_with(later.proof))
    return best
