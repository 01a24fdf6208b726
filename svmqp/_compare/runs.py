"""One solver on one form of one problem.

A named solver is judged as it stands, with no polish and no retry. ``auto`` is judged as users get
it, with both.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

import numpy as np

from svmqp._certificate.certificate import Proof
from svmqp._certificate.hulls import refuse_inseparable
from svmqp._compare.entrants import Entrant
from svmqp._driver.routes import Route, routes
from svmqp._driver.solution import Status
from svmqp._driver.solve import (
    DEFAULT_CACHE_SIZE,
    judged,
    limits_of,
    run_routes,
    status_of,
    with_cache,
)
from svmqp._exceptions import InputError, NotSeparableError, SolverFailure, UnsupportedProblem
from svmqp._problem.problem import Problem, take_rows
from svmqp._solvers.contract import Attempt, Claim, Limits, Solver, name_of

#: Wraps the solver's own work, which a hard time limit applies to.
OnClock = Callable[[], AbstractContextManager[Any]]

_WARM_UP_ROWS = 12  # Of each class.
_WARM_UP_SECONDS = 0.25


@dataclass(frozen=True, eq=False)
class Answer:
    """A run's model: its w or β, its <w, x> on the rows, and its y f(x)."""

    coefficients: np.ndarray
    scores: np.ndarray
    margins: np.ndarray


@dataclass(frozen=True)
class Run:
    """The record of one run.

    Attributes
    ----------
    status : Status
        The certificate's verdict.
    claim, reported
        What the solver said, and the value that it gave.
    false_claim : {"optimal", "infeasible", "value"} or None
        "optimal" if it said so and is not certified; "infeasible" if it said so with no witness to
        bear it out; "value" if what it reported lies far outside the proven bounds.
    primal, dual, relative_gap
        The proven bounds and their gap.
    seconds, setup_seconds, solve_seconds
        The whole run without its certificate, and the two parts of that. For ``auto``, the whole
        includes every fallback, the polish and the certificate.
    warmup_seconds
        In a worker process, the time spent loading and compiling before the timed run.
    route
        For ``auto``, the solver and form that gave the answer.
    """

    penalty: str
    solver: str
    form: str
    status: Status
    claim: str | None = None
    false_claim: str | None = None
    reported: float | None = None
    primal: float | None = None
    dual: float | None = None
    relative_gap: float | None = None
    iterations: int | None = None
    seconds: float = 0.0
    setup_seconds: float = 0.0
    solve_seconds: float = 0.0
    warmup_seconds: float = 0.0
    route: str | None = None
    message: str = ""
    _answer: Answer | None = field(default=None, repr=False, compare=False)
    _reason: str = field(default="", repr=False, compare=False)  # These two make up a refusal.
    _cure: str = field(default="", repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data. A bound that does not exist is None."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: plain(value) for name, value in values.items() if not name.startswith("_")}


def plain(value: Any) -> Any:
    if isinstance(value, str):
        return str(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def run_once(
    problem: Problem,
    entrant: Entrant,
    form: str,
    tol: float,
    time_limit: float | None = None,
    on_clock: OnClock = nullcontext,
) -> Run:
    """Whatever the solver does, short of Ctrl-C, becomes a record."""
    run = Run(problem.penalty.name, entrant.name, form, Status.FAILED)
    start = partial(limits_of, tol, time_limit, entrant.options)
    try:
        if entrant.is_auto:
            return _as_users_get_it(run, problem, start, on_clock)
        return _as_it_stands(run, problem, entrant, start, on_clock)
    except NotSeparableError as error:
        return replace(run, status=Status.NOT_SEPARABLE, message=str(error))
    except UnsupportedProblem as error:
        run = replace(run, _reason=error.reason, _cure=error.cure)
        return replace(run, status=Status.UNSUPPORTED, message=str(error))
    except (InputError, SolverFailure) as error:
        return replace(run, message=str(error))
    except (Exception, SystemExit) as error:
        return replace(run, message=f"{type(error).__name__}: {error}")


def warm_up(
    problem: Problem, entrant: Entrant, form: str, tol: float, on_clock: OnClock = nullcontext
) -> None:
    """Run on a few rows, so that the timed run finds its code loaded and compiled."""
    signs = problem.y[: problem.gram.n]
    rows = np.sort(np.concatenate([np.flatnonzero(signs == y)[:_WARM_UP_ROWS] for y in (-1, 1)]))
    X = take_rows(problem.X, rows, problem.kernel)
    # The hard margin's search for a witness could end the warm-up before the solver ran.
    penalty = "l1" if problem.penalty.hard else problem.penalty
    with suppress(InputError):
        sample = Problem(X, problem.y[rows], penalty, problem.C, problem.kernel)
        run_once(sample, entrant, form, tol, _WARM_UP_SECONDS, on_clock)


def _as_users_get_it(
    run: Run, problem: Problem, start: Callable[[], Limits], on_clock: OnClock
) -> Run:
    with on_clock():
        began = time.perf_counter()
        outcome = run_routes(with_cache(problem, DEFAULT_CACHE_SIZE), "auto", "auto", start())
        seconds = time.perf_counter() - began
    found, proven = outcome.solution, outcome.solution.certificate
    scores = problem.y * (found.margins + (found.rho or 0.0)) + found.b
    coefficients = found.beta if found.w is None else found.w
    return replace(
        run,
        status=found.status,
        primal=proven.primal,
        dual=proven.dual,
        relative_gap=proven.relative_gap,
        seconds=seconds,
        solve_seconds=seconds,
        route=f"{found.solver} {found.form}",
        message=outcome.warning or "",
        _answer=Answer(coefficients, scores[: problem.gram.n], found.margins),
    )


@dataclass(frozen=True)
class _Clocked:
    """Runs a solver on the clock."""

    solver: Solver
    on_clock: OnClock

    def refusal(self, problem: Problem, form: str) -> str | None:
        return self.solver.refusal(problem, form)

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        with self.on_clock():
            return self.solver.run(problem, form, limits)

    @property
    def name(self) -> str:
        return name_of(self.solver)


def _as_it_stands(
    run: Run, given: Problem, entrant: Entrant, start: Callable[[], Limits], on_clock: OnClock
) -> Run:
    problem = with_cache(given, DEFAULT_CACHE_SIZE)
    if problem.penalty.hard:
        refuse_inseparable(problem)
    with on_clock():
        solver = routes(problem, entrant.solver, run.form)[0].solver
    limits = start()
    route = Route(_Clocked(solver, on_clock), run.form)
    attempt, seconds, proof = judged(problem, route, limits)
    status = status_of(proof.gap if proof else math.inf, limits)
    if problem.penalty.hard and not (proof and proof.upper < math.inf):
        refuse_inseparable(problem, proof.bound.lam if proof else np.zeros(problem.n))
    return _recorded(run, attempt, seconds, proof, status, limits.tol)


def _recorded(
    run: Run, attempt: Attempt, seconds: float, proof: Proof | None, status: Status, tol: float
) -> Run:
    reported = None if attempt.reported is None else float(attempt.reported)
    false_claim = None
    if attempt.claim == Claim.INFEASIBLE:
        false_claim = "infeasible"
    elif attempt.claim == Claim.OPTIMAL and status != Status.CERTIFIED:
        false_claim = "optimal"
    elif attempt.claim == Claim.OPTIMAL and proof and reported is not None:
        room = 100 * max(tol, 1e-6) * abs(proof.upper)
        if not proof.bound.value - room <= reported <= proof.upper + room:
            false_claim = "value"
    setup = min(max(0.0, float(attempt.setup_seconds)), seconds)
    run = replace(
        run,
        status=Status.FAILED if proof is None and status == Status.INACCURATE else status,
        claim=str(attempt.claim),
        false_claim=false_claim,
        reported=reported,
        iterations=None if attempt.iterations is None else int(attempt.iterations),
        seconds=seconds,
        setup_seconds=setup,
        solve_seconds=seconds - setup,
        message=str(attempt.message) or ("" if proof else "gave no point"),
    )
    if proof is None:
        return run
    answer = Answer(proof.model.coefficients, proof.model.expansion.scores, proof.model.margins)
    return replace(
        run, primal=proof.upper, dual=proof.bound.value, relative_gap=proof.gap, _answer=answer
    )
