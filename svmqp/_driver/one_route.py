"""One route: run its solver, prove the answer, and polish it."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

from svmqp._certificate.certificate import Proof, prove_adjusted, prove_as_given, with_best_scale
from svmqp._certificate.point import checked_point
from svmqp._driver.progress import Watcher, reporter
from svmqp._driver.routes import Route
from svmqp._driver.tightening import tightened
from svmqp._exceptions import InputError
from svmqp._problem.problem import Problem
from svmqp._solvers.contract import Attempt, Limits
from svmqp._solvers.polish import polished


@dataclass(frozen=True, eq=False)
class RouteResult:
    """What one route gave. ``own`` is the proof for the solver's answer, before any polish."""

    route: Route
    attempt: Attempt
    history: tuple[tuple[int, float], ...] = ()
    own: Proof | None = None
    proof: Proof | None = None

    def is_better_than(self, other: RouteResult) -> bool:
        if other.proof is None:
            return True
        if self.proof is None:
            return False
        return (self.proof.gap, self.proof.upper) < (other.proof.gap, other.proof.upper)


def run_route(
    problem: Problem, route: Route, limits: Limits, watcher: Watcher | None, polish: bool
) -> RouteResult:
    steps: list[tuple[int, float]] = []
    reporting = replace(limits, report=reporter(route.name, steps, watcher))
    polishes = polish and route.needs_polish

    def answer(posed: Problem) -> tuple[Attempt, Proof | None, Proof | None]:
        """The attempt, and its proof before and after the polish."""
        attempt, _, own = judged(posed, route, reporting, adjust=polishes)
        if own is None:
            return attempt, None, None
        if own.gap > limits.tol and not route.needs_polish:
            own = with_best_scale(own)
        is_only_a_start = route.hands_over and own.gap > limits.tol
        if is_only_a_start or not polishes or (attempt.is_exact and own.gap <= limits.tol):
            return attempt, own, own
        return attempt, own, polished(own, limits, getattr(route.solver, "true_zeros", False))

    attempt, own, proof = answer(problem)
    tighter = tightened(proof, limits) if proof and polishes else None
    if proof and tighter:
        _, _, inner = answer(tighter)
        if inner:
            proof = proof.best_with(prove_adjusted(problem, inner.point, limits.tol))
    if proof and watcher:
        watcher(route.name, -1, proof.gap)
    return RouteResult(route, attempt, tuple(steps), own, proof)


class Judged(NamedTuple):
    attempt: Attempt
    seconds: float
    proof: Proof | None


def judged(problem: Problem, route: Route, limits: Limits, adjust: bool = True) -> Judged:
    """One run, and the proof for the solver's own answer, with the best b if ``adjust``."""
    began = time.perf_counter()
    attempt = route.solver.run(problem, route.form, limits)
    seconds = time.perf_counter() - began
    if not isinstance(attempt, Attempt):
        kind = type(attempt).__name__
        raise InputError(f"Solver {route.name} must return an Attempt(point), but returned {kind}.")
    if attempt.point is None:
        return Judged(attempt, seconds, None)
    try:
        point = checked_point(problem, attempt.point)
    except InputError as error:
        return Judged(replace(attempt, point=None, message=str(error)), seconds, None)
    prove = prove_adjusted if adjust else prove_as_given
    return Judged(attempt, seconds, prove(problem, point, limits.tol))
