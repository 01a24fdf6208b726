"""The one loop over routes. Nothing else in a fit tries again.

For each statement of the problem, it runs the routes in turn, until an answer is certified for the
problem itself, the time is up, or no other route could do better.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from svmqp._certificate.certificate import Proof, prove_adjusted, prove_as_given
from svmqp._certificate.hulls import refuse_inseparable
from svmqp._certificate.point import checked_point, zero_point
from svmqp._driver.outcome import Outcome, better_of
from svmqp._driver.progress import Watcher, reporter
from svmqp._driver.restatements.restatement import Restatement, point_of
from svmqp._driver.routes import Route
from svmqp._driver.tightening import useful_rise
from svmqp._driver.vanishing import is_hopeless
from svmqp._exceptions import InputError
from svmqp._problem.constraints import refuse_contradictory
from svmqp._problem.problem import Problem
from svmqp._solvers.ascent.outer_loop import is_at_rounding_floor
from svmqp._solvers.contract import Attempt, Limits, through, within
from svmqp._solvers.polish import polished


def best_outcome(
    statements: Iterable[Restatement],
    routes_for: Callable[[Problem], list[Route]],
    limits: Limits,
    watcher: Watcher | None = None,
    polish: bool = True,
) -> Outcome:
    """Without ``polish``, the answer is one solver's own point, with its own b if it gave one."""
    best = None
    for statement in statements:
        start = point_of(best.proof) if best and statement.continues else limits.start
        own = replace(through(limits, statement.back), start=start and statement.forth(start))
        if statement.share_of_time < 1:
            own = within(own, statement.share_of_time * limits.seconds_left())
        for outcome in _in_turn(statement, routes_for(statement.problem), own, watcher, polish):
            best = better_of(best, outcome, may_mix=polish)
        assert best is not None
        if best.is_certified:
            break
        if limits.seconds_left() <= 0 or statement.share_of_time < 1:
            return replace(best, is_out_of_time=True)
    assert best is not None
    return best


def _in_turn(
    statement: Restatement, ways: list[Route], limits: Limits, watcher: Watcher | None, polish: bool
) -> Iterator[Outcome]:
    """The answers to one statement that are worth proving for the problem that it restates."""
    problem, waiting, unsolved = statement.problem, deque(ways), None
    while waiting:
        route = waiting.popleft()
        latest = outcome = _run(problem, route, limits, watcher, polish)
        if not outcome.is_certified:
            outcome = unsolved = better_of(unsolved, outcome, may_mix=polish)
        if outcome.is_certified:
            latest = replace(outcome, proof=statement.proven_back(outcome.proof))
            yield latest
            if latest.is_certified:
                return
            unsolved = None
            waiting.clear()  # What is lost on the way back, another solver would lose too.
        if limits.seconds_left() <= 0 or is_hopeless(outcome.proof, limits.tol):
            break
        if latest.attempt.is_exact and is_at_rounding_floor(latest.proof):
            break  # Every solver's model is a sum over the same kernel, and rounds as much.
        if route is ways[0] and outcome.proof.upper == math.inf:
            _refuse_infeasible(outcome.proof, limits)
        if route.hands_over and waiting:
            limits = replace(limits, start=latest.attempt.point)
        elif polish and not route.rise and (rise := useful_rise(latest.proof)):
            waiting.appendleft(replace(route, rise=rise))
    if unsolved:
        yield replace(unsolved, proof=statement.proven_back(unsolved.proof))


def _run(
    problem: Problem, route: Route, limits: Limits, watcher: Watcher | None, polish: bool
) -> Outcome:
    """Run one solver, prove its answer, and polish that."""
    steps: list[tuple[int, float]] = []
    limits = replace(limits, report=reporter(route.name, steps, watcher))
    posed = problem.with_moved_margins(route.rise) if route.rise else problem
    attempt = route.solver.run(posed, route.form, limits)
    attempt, own = _judged(posed, route, attempt, limits.tol, adjusts=polish)
    proof, is_certified = own, own.gap <= limits.tol
    is_only_a_start = route.hands_over and not attempt.is_exact
    needs_no_polish = attempt.is_exact if is_certified else is_only_a_start
    if polish and not needs_no_polish:
        proof = polished(own, limits, getattr(route.solver, "true_zeros", False))
    is_polished = proof is not own
    if route.rise:
        proof = prove_adjusted(problem, proof.point, limits.tol)
    if watcher and attempt.point:
        watcher(route.name, -1, proof.gap)
    return Outcome(problem, limits, route, attempt, proof, tuple(steps), own.gap, is_polished)


def _judged(
    problem: Problem, route: Route, attempt: Attempt, tol: float, adjusts: bool
) -> tuple[Attempt, Proof]:
    """The proof for a solver's own answer. Where it has none that is usable, λ = 0 stands in."""
    if not isinstance(attempt, Attempt):
        kind = type(attempt).__name__
        raise InputError(f"Solver {route.name} must return an Attempt(point), but returned {kind}.")
    # A user's solver works on a copy, so no proof of its own making is for this problem.
    if adjusts and attempt._proof and attempt._proof.problem is problem:
        return attempt, attempt._proof
    try:
        point = attempt.point and checked_point(problem, attempt.point)
    except InputError as error:
        attempt, point = replace(attempt, point=None, message=str(error)), None
    prove = prove_adjusted if adjusts else prove_as_given
    return attempt, prove(problem, point or zero_point(problem), tol)


def _refuse_infeasible(proof: Proof, limits: Limits) -> None:
    """A solver has found no feasible model, so look hard for proof that there is none."""
    problem = proof.problem
    if problem.constraints:
        refuse_contradictory(problem.constraints, limits.seconds_left())
    if problem.penalty.hard:
        refuse_inseparable(problem, proof.bound.lam, limits.seconds_left())
