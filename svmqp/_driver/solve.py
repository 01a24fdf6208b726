"""From a problem to its solution: the checks before the loop over routes, and the verdict after."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from svmqp._certificate.certificate import prove_adjusted
from svmqp._certificate.hulls import refuse_inseparable
from svmqp._certificate.point import Point, zero_point
from svmqp._driver.diagnosis import diagnosis_of, failure_advice
from svmqp._driver.loop import best_outcome
from svmqp._driver.no_model import with_no_model_first
from svmqp._driver.outcome import Outcome
from svmqp._driver.progress import Printer, Watcher
from svmqp._driver.restatements import statements
from svmqp._driver.routes import Route, in_time, routes
from svmqp._driver.solution import Solution
from svmqp._driver.start import first_point
from svmqp._driver.vanishing import refuse_equal_means, refuse_vanished
from svmqp._exceptions import InputError, SolverFailure, UncertifiedWarning, setting
from svmqp._problem.problem import Problem, checked_problem
from svmqp._resources import cores
from svmqp._solvers.contract import Claim, Limits, within
from svmqp._solvers.registry import SolverLike, is_auto
from svmqp._validation import number

DEFAULT_CACHE_SIZE = 1024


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
    start: Solution | Point | None = None,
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
    start : Solution or Point, optional
        An answer on the same rows, as at a nearby C. It changes the way to the optimum, and not
        the optimum. ``smo``, ``coordinate`` and ``newton`` start from its multipliers.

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
    limits = replace(limits, start=first_point(working, start))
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


def run_routes(
    problem: Problem,
    solver: SolverLike,
    form: str,
    limits: Limits,
    watcher: Watcher | None = None,
    polish: bool = True,
) -> Outcome:
    """``solve`` on checked settings, with the warning left to the caller."""

    def routes_for(posed: Problem) -> list[Route]:
        ways = in_time(posed, routes(posed, solver, form), limits.seconds_left())
        if posed.penalty.hard:
            refuse_inseparable(posed, None, limits.seconds_left())
        return with_no_model_first(posed, ways)

    with cores.held():
        if problem.linear:
            refuse_equal_means(problem)
        restated = statements(problem, solver, form, limits, polish)
        outcome = best_outcome(restated, routes_for, limits, watcher, polish)
        outcome = replace(outcome, problem=problem)
        if outcome.attempt.point:
            refuse_vanished(outcome.proof)
        return outcome if outcome.is_certified else _with_warning(outcome, solver, limits, polish)


def _with_warning(outcome: Outcome, solver: SolverLike, limits: Limits, polish: bool) -> Outcome:
    """An uncertified outcome with its cause and cure. Where it is of no use at all, this raises."""
    proof, attempt, name = outcome.proof, outcome.attempt, outcome.route.name
    problem = proof.problem
    if attempt.point is None and not outcome.is_out_of_time and attempt.claim != Claim.LIMIT:
        cure = failure_advice(problem) if is_auto(solver) else f"Use {setting('solver', 'auto')}."
        raise SolverFailure(
            f"Solver {name} gave no answer ({attempt.message or attempt.claim}). "
            f"That is no fact about the problem. {cure}"
        )
    if polish and problem.nu is None:  # An early iterate can be worse than no model at all.
        proof = prove_adjusted(problem, zero_point(problem), limits.tol).best_with(proof)
        outcome = replace(outcome, proof=proof)
    if outcome.is_certified:
        return outcome
    if outcome.is_out_of_time:
        limits = within(limits, 0)
    return replace(outcome, warning=diagnosis_of(proof, name, attempt, limits))
