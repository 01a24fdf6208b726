"""Run routes until the certificate is satisfied."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from svmqp._certificate.certificate import Proof, prove_adjusted
from svmqp._certificate.hulls import refuse_inseparable
from svmqp._certificate.point import Point
from svmqp._driver.diagnosis import diagnosis_of, failure_advice
from svmqp._driver.far_targets import with_centred_targets
from svmqp._driver.one_route import RouteResult, run_route
from svmqp._driver.progress import Printer, Watcher
from svmqp._driver.routes import Route, first_route, in_time, routes
from svmqp._driver.sampling import affordable_rows, on_sample
from svmqp._driver.simplify import simplified
from svmqp._driver.solution import Solution, Status, solution_of
from svmqp._driver.vanishing import is_hopeless, refuse_equal_means, refuse_vanished
from svmqp._exceptions import InputError, SolverFailure, UncertifiedWarning, setting
from svmqp._problem.constraints import refuse_contradictory
from svmqp._problem.problem import Problem, checked_problem
from svmqp._resources import cores
from svmqp._solvers.budget import within_budget
from svmqp._solvers.contract import Attempt, Claim, Limits, within
from svmqp._solvers.registry import SolverLike, is_auto
from svmqp._validation import number

DEFAULT_CACHE_SIZE = 1024


@dataclass(frozen=True, eq=False)
class Outcome:
    """A solution, why it is not certified if it is not, and the proof that it came from."""

    solution: Solution
    warning: str | None
    proof: Proof


def solve(
    problem: Problem,
    solver: SolverLike = "auto",
    form: str = "auto",
    *,
    tol: float = 1e-6,
    time_limit: float | None = None,
    solver_options: Mapping[str, Any] | None = None,
    cache_size: float = DEFAULT_CACHE_SIZE,
    verbose: bool = False,
    polish: bool = True,
) -> Solution:
    """Solve a problem, polish the answer and prove how near the optimum it is.

    Parameters
    ----------
    problem : Problem
    solver : str or Solver
        A named solver is retried in other ways, but never swapped for another.
    form : {"auto", "primal", "dual"}
    tol : float
        The relative gap to prove. An answer that misses it warns with ``UncertifiedWarning``.
    time_limit : float, optional
        Seconds, after which the best answer so far is returned.
    solver_options : mapping, optional
        Raw options, which override svmqp's settings for the solver.
    cache_size : float
        The most megabytes of kernel columns to keep.
    verbose : bool
        Show the gap on standard error as it closes.
    polish : bool
        If False, the answer is the solver's own point, with its own b if it gave one.

    Returns
    -------
    Solution

    Raises
    ------
    NotSeparableError
        For a hard margin that does not exist.
    UnsupportedProblem
        If the solver cannot take the problem. The message names those that can.
    """
    limits = limits_of(tol, time_limit, solver_options)
    working = with_cache(problem, cache_size)
    outcome = run_routes(working, solver, form, limits, Printer() if verbose else None, polish)
    if outcome.warning:
        warnings.warn(outcome.warning, UncertifiedWarning, stacklevel=2)
    return outcome.solution


def limits_of(
    tol: float, time_limit: float | None = None, options: Mapping[str, Any] | None = None
) -> Limits:
    """Checked limits, whose clock starts now."""
    if number("tol", tol, above=0) >= 1:
        raise InputError(f"tol is a relative gap, and must be below 1, not {tol:g}.")
    if not isinstance(options, Mapping | None):
        raise InputError(f"solver_options must be a dict, not {options!r}.")
    unlimited = time_limit is None or time_limit == math.inf
    seconds = math.inf if unlimited else number(setting("time_limit"), time_limit, above=0)
    return within(Limits(tol=float(tol), options=options or {}), seconds)


def with_cache(problem: Problem, cache_size: float) -> Problem:
    """A copy for one job, so that what the job remembers cannot change a later one."""
    size = number("cache_size", cache_size, above=0) * 2**20
    return checked_problem(problem).with_gram(problem.gram.with_cache(size))


def status_of(gap: float, limits: Limits) -> Status:
    if gap <= limits.tol:
        return Status.CERTIFIED
    return Status.TIME_LIMIT if limits.seconds_left() <= 0 else Status.INACCURATE


def run_routes(
    problem: Problem,
    solver: SolverLike,
    form: str,
    limits: Limits,
    watcher: Watcher | None = None,
    polish: bool = True,
) -> Outcome:
    """``solve`` on checked settings, and without the warning."""
    search = partial(_quickest_first, solver=solver, form=form, watcher=watcher, polish=polish)
    with cores.held():
        count = affordable_rows(problem, limits)
        if count is not None:
            best, winner = on_sample(search, problem, count, limits)
            limits = within(limits, 0)  # The time limit is the cause, even if some of it is left.
        elif polish:
            best, winner = with_centred_targets(search, problem, limits)
        else:
            best, winner = search(problem, limits)
        return _outcome(problem, best, winner, limits)


def _quickest_first(
    problem: Problem,
    limits: Limits,
    solver: SolverLike,
    form: str,
    watcher: Watcher | None,
    polish: bool,
) -> tuple[Proof, RouteResult]:
    """The quick route if there is one, and then the others on the simplest form of the problem."""
    search = partial(_search, solver=solver, form=form, watcher=watcher, polish=polish)
    if problem.linear:
        refuse_equal_means(problem)
    first = first_route(problem, solver, form) if polish else None
    if first is not None:
        result = run_route(problem, first, limits, watcher, polish)
        if result.proof and (result.proof.gap <= limits.tol or limits.seconds_left() <= 0):
            return result.proof, result
        has_monomials = problem.kernel.monomial_count(problem.d) < math.inf
        if result.proof and is_hopeless(result.proof, limits.tol) and not has_monomials:
            return result.proof, result
        if result.attempt.claim != Claim.OPTIMAL:
            limits = replace(limits, start=result.attempt.point)
    if is_auto(solver):
        search = partial(within_budget, search)
    if is_auto(solver) and form == "auto" and (problem.is_native or problem.has_budget):
        return simplified(search, problem, limits)
    return search(problem, limits)


def _search(
    problem: Problem,
    limits: Limits,
    solver: SolverLike,
    form: str,
    watcher: Watcher | None,
    polish: bool,
) -> tuple[Proof, RouteResult]:
    """The best proof from the routes in turn, and the route that did best."""
    ways = in_time(problem, routes(problem, solver, form), limits.seconds_left())
    if problem.penalty.hard:
        refuse_inseparable(problem, None, limits.seconds_left())
    winner = RouteResult(ways[0], Attempt(None))
    best = _without_solving(problem, limits)
    if best is None:
        best, winner = _in_turn(problem, ways, limits, watcher, polish)
    if best is None and limits.seconds_left() > 0 and winner.attempt.claim != Claim.LIMIT:
        raise _failure(problem, winner, solver)
    if best is None or (best.gap > limits.tol and polish and problem.nu is None):
        # An early iterate can be worse than no model at all.
        nothing = prove_adjusted(problem, Point(lam=np.zeros(problem.n)), limits.tol)
        best = nothing if best is None else nothing.best_with(best)
    return best, winner


def _in_turn(
    problem: Problem, ways: list[Route], limits: Limits, watcher: Watcher | None, polish: bool
) -> tuple[Proof | None, RouteResult]:
    """Run the routes until one is certified, the time is up, or no other could do better."""
    best = None
    winner = RouteResult(ways[0], Attempt(None))
    for route in ways:
        result = run_route(problem, route, limits, watcher, polish)
        if result.is_better_than(winner):
            winner = result
        if best and result.proof and polish and result.proof.gap > limits.tol:
            best = best.best_with(result.proof)  # One may have the better model, and one the λ.
        elif result.proof:
            best = winner.proof
        if limits.seconds_left() <= 0:
            break
        if best and (best.gap <= limits.tol or is_hopeless(best, limits.tol)):
            break
        if route.hands_over:
            limits = replace(limits, start=result.attempt.point)
        if route is ways[0] and not (best and best.upper < math.inf):
            _refuse_infeasible(problem, best, limits)
    return best, winner


def _refuse_infeasible(problem: Problem, best: Proof | None, limits: Limits) -> None:
    """A solver has found no feasible model, so look hard for proof that there is none."""
    if problem.constraints:
        refuse_contradictory(problem.constraints, limits.seconds_left())
    if problem.penalty.hard:
        lam = best.bound.lam if best else np.zeros(problem.n)
        refuse_inseparable(problem, lam, limits.seconds_left())


def _without_solving(problem: Problem, limits: Limits) -> Proof | None:
    """w = 0, if its slack costs nothing: the targets fit in the tube, or F is flat that far."""
    penalty = problem.penalty
    # At w = 0 and b = 0, each slack of a classifier is one.
    is_flat = (
        penalty.has_delta
        and penalty.F.slope(penalty.total_slack(np.ones(problem.n), problem.weights)) == 0
    )
    if problem.targets is not None or is_flat:
        proof = prove_adjusted(problem, Point(lam=np.zeros(problem.n)), limits.tol)
        if proof.gap <= limits.tol or problem.is_scalable:
            return proof
    return None


def _failure(problem: Problem, result: RouteResult, solver: SolverLike) -> SolverFailure:
    attempt = result.attempt
    cure = failure_advice(problem) if is_auto(solver) else f"Use {setting('solver', 'auto')}."
    return SolverFailure(
        f"Solver {result.route.name} gave no answer ({attempt.message or attempt.claim}). "
        f"That is no fact about the problem. {cure}"
    )


def _outcome(problem: Problem, best: Proof, winner: RouteResult, limits: Limits) -> Outcome:
    route, status = winner.route, status_of(best.gap, limits)
    refuse_vanished(best)
    warning = None
    if status != Status.CERTIFIED:
        warning = diagnosis_of(best, route.name, winner.attempt, limits)
    solution = solution_of(
        problem.with_gram(problem.gram.origin),
        best,
        status,
        solver=route.name,
        form=route.form,
        history=winner.history,
        solver_gap=winner.own.gap if winner.own else None,
        polished=winner.proof is not winner.own,
        iterations=winner.attempt.iterations,
        tol=limits.tol,
        solver_options=dict(limits.options),
    )
    return Outcome(solution, warning, best)
