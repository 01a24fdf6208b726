"""One solver on one form of one problem.

A named solver's point is judged as it stands, with no polish and no retry. ``auto`` is judged as
users get it, with both.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from svmqp._certificate.certificate import Proof
from svmqp._certificate.hulls import refuse_inseparable
from svmqp._certificate.point import Point
from svmqp._compare.entries import SolverConfig
from svmqp._compare.supplied import completed, sentences
from svmqp._compare.tracebacks import described
from svmqp._compare.traces import Recorder, Trace
from svmqp._driver.loop import best_outcome
from svmqp._driver.restatements.budget import solves_budgets, within_budget
from svmqp._driver.restatements.restatement import Restatement
from svmqp._driver.routes import Route, routes
from svmqp._driver.solution import Status
from svmqp._driver.solve import (
    DEFAULT_CACHE_SIZE,
    limits_of,
    run_routes,
    with_cache,
)
from svmqp._exceptions import InputError, NotSeparableError, SolverFailure, UnsupportedProblem
from svmqp._pickles import public
from svmqp._problem.inputs import take_rows
from svmqp._problem.problem import Problem
from svmqp._solvers.contract import Attempt, Claim, Limits, Solver, name_of
from svmqp._validation import choice

#: Wraps the solver's own work, which a hard time limit applies to.
OnClock = Callable[[], AbstractContextManager[Any]]

_WARM_UP_ROWS = 12  # Of each class.
_WARM_UP_SECONDS = 0.25
# A solver reports the objective of a point that may be slightly infeasible. So a value is false
# only if it is this many times tol, and at least the relative distance below, outside the bounds.
_VALUE_TOLS = 100
_LEAST_VALUE_ROOM = 1e-4


@dataclass(frozen=True, eq=False)
class Answer:
    """A run's model: its w or β, its <w, x> on the rows, and its y f(x)."""

    coefficients: np.ndarray
    scores: np.ndarray
    margins: np.ndarray


@public
@dataclass(frozen=True)
class Run:
    """The record of one run.

    Attributes
    ----------
    penalty, solver, form : str
        Which run this is. ``solver`` is the entry's label.
    status : Status
        The certificate's verdict.
    claim, reported
        What the solver said, and the value that it gave.
    false_claim : {"optimal", "infeasible", "value"} or None
        "optimal" if it said so and is not certified, or gave no λ and another model is better by
        over ``tol``; "infeasible" if it said so with no witness to bear it out; "value" if what it
        reported lies far outside the proven bounds.
    primal, dual, relative_gap
        The proven bounds and their gap. If ``supplied`` has "lam", the lower bound is another's.
    primal_excess, dual_shortfall : float or None
        How far each bound is from the best known optimum, as a share of it. None if the optimum is
        not known well enough to say. A run that gave no λ has no ``dual_shortfall``.
    iterations : int or None
        As the solver counts them, so not comparable between solvers.
    seconds, setup_seconds, solve_seconds
        The whole run without its certificate, and the two parts of that. For ``auto``, the whole
        includes every fallback, the polish and the certificate.
    warmup_seconds
        In a worker process, the time spent loading and compiling before the timed run.
    route
        For ``auto``, the solver and form that gave the answer.
    message : str
        Any explanation of a refusal, a failure or a likely slip, and of what was supplied.
    settings
        What the solver really ran with: svmqp's settings, and the user's options over them. For
        one that was killed, only ``tol`` and those options are known.
    trace : Trace or None
        The bounds as the run went, if they were asked for.
    supplied : tuple of str
        What the solver left out, and was supplied to judge it: "w", "b", "rho", "scale",
        "projection", "mu" or "lam". The guide :doc:`/docs/compare` explains each.
    traceback : str
        If the solver raised an exception, the calls that led to it.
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
    settings: dict = field(default_factory=dict, hash=False)
    trace: Trace | None = field(default=None, repr=False, compare=False)
    supplied: tuple[str, ...] = ()
    primal_excess: float | None = None
    dual_shortfall: float | None = None
    traceback: str = field(default="", repr=False)
    _given_tol: bool = field(default=True, repr=False, compare=False)
    _answer: Answer | None = field(default=None, repr=False, compare=False)
    _point: Point | None = field(default=None, repr=False, compare=False)
    _best_bounds: tuple[float, float] | None = field(default=None, repr=False, compare=False)
    _slips: str = field(default="", repr=False, compare=False)
    _reason: str = field(default="", repr=False, compare=False)  # These two make up a refusal.
    _cure: str = field(default="", repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data. A bound that does not exist is None."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: plain(value) for name, value in values.items() if not name.startswith("_")}


def plain(value: Any) -> Any:
    match value:
        case None | bool():
            return value
        case np.generic() if not isinstance(value.item(), np.generic):
            return plain(value.item())
        case int():
            return int(value)
        case str():
            return str(value)
        case float():
            return float(value) if math.isfinite(value) else None
        case Trace():
            return value.to_dict()
        case Mapping():
            return {str(name): plain(each) for name, each in value.items()}
        case list() | tuple():
            return [plain(each) for each in value]
    return repr(value)


def run_once(
    problem: Problem,
    config: SolverConfig,
    form: str,
    tol: float,
    time_limit: float | None = None,
    on_clock: OnClock = nullcontext,
    recorder: Recorder | None = None,
) -> Run:
    """Whatever the solver does, short of Ctrl-C, becomes a record."""
    run = Run(problem.penalty.name, config.name, form, Status.FAILED)
    run = replace(run, settings=plain({"tol": tol, **config.options}))

    def start() -> Limits:
        limits = limits_of(tol, time_limit, config.options)
        return limits if recorder is None else replace(limits, record=recorder)

    @contextmanager
    def timed() -> Iterator[None]:
        with on_clock():
            clock.start()
            yield
            clock.stop()

    clock = recorder or Recorder()
    try:
        if config.is_auto:
            run = _run_auto(run, problem, start, timed)
        else:
            run = _run_named(run, problem, config, start, timed)
        setup = min(max(0.0, run.setup_seconds), clock.seconds)
        return replace(
            run, seconds=clock.seconds, setup_seconds=setup, solve_seconds=clock.seconds - setup
        )
    except NotSeparableError as error:
        return replace(run, status=Status.NOT_SEPARABLE, message=str(error))
    except UnsupportedProblem as error:
        run = replace(run, _reason=error.reason, _cure=error.cure)
        return replace(run, status=Status.UNSUPPORTED, message=str(error))
    except (InputError, SolverFailure) as error:
        return replace(run, message=str(error))
    except (Exception, SystemExit) as error:
        message, calls = described(error)
        return replace(run, message=message, traceback=calls)


def warm_up(
    problem: Problem, config: SolverConfig, form: str, tol: float, on_clock: OnClock = nullcontext
) -> None:
    """Run on a few rows, so that the timed run finds its code loaded and compiled."""
    signs = problem.y[: problem.gram.n]
    rows = np.sort(np.concatenate([np.flatnonzero(signs == y)[:_WARM_UP_ROWS] for y in (-1, 1)]))
    X = take_rows(problem.X, rows, problem.kernel)
    # The hard margin's search for a witness could end the warm-up before the solver ran.
    penalty = "l1" if problem.penalty.hard else problem.penalty
    with suppress(InputError):
        y = (problem.y if problem.targets is None else problem.targets)[rows]
        names = ("task", "nu", "fit_intercept", "l1_ratio")
        model: Any = {name: getattr(problem, name) for name in names}
        sample = Problem(X, y, penalty, problem.C, problem.kernel, **model)
        run_once(sample, config, form, tol, _WARM_UP_SECONDS, on_clock)


def _run_auto(run: Run, problem: Problem, start: Callable[[], Limits], on_clock: OnClock) -> Run:
    with on_clock():
        outcome = run_routes(with_cache(problem, DEFAULT_CACHE_SIZE), "auto", "auto", start())
    found, proven = outcome.solution, outcome.solution.certificate
    scores = problem.y * (found.margins + (found.rho or 0.0)) + found.b
    coefficients = found.w if found.w is not None and problem.kernel.is_linear else found.beta
    return replace(
        run,
        status=found.status,
        primal=proven.primal,
        dual=proven.dual,
        relative_gap=proven.relative_gap,
        iterations=found.iterations,
        route=f"{found.solver} {found.form}",
        message=outcome.warning or "",
        _answer=Answer(coefficients, scores[: problem.gram.n], found.margins),
    )


@dataclass(frozen=True)
class _TimedSolver:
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


def _run_named(
    run: Run, given: Problem, config: SolverConfig, start: Callable[[], Limits], on_clock: OnClock
) -> Run:
    problem = with_cache(given, DEFAULT_CACHE_SIZE)
    if problem.penalty.hard:
        refuse_inseparable(problem)
    with on_clock():
        solver = routes(problem, config.solver, run.form)[0].solver
    limits = start()
    route = Route(_TimedSolver(solver, on_clock), run.form)
    posed = within_budget(problem) if solves_budgets(config.solver) else [Restatement(problem)]
    outcome = best_outcome(posed, lambda _: [route], limits, polish=False)
    attempt, proof = outcome.attempt, None
    supplied: tuple[str, ...] = ()
    if attempt.point is not None:
        proof, supplied = completed(outcome.proof)
        outcome = replace(outcome, proof=proof)
    status = outcome.status
    run = _recorded(replace(run, supplied=supplied), attempt, proof, status)
    refuted = run.status != Status.CERTIFIED and "lam" not in supplied
    return replace(run, false_claim=false_claim_of(run, limits.tol, refuted))


def _recorded(run: Run, attempt: Attempt, proof: Proof | None, status: Status) -> Run:
    run = replace(
        run,
        claim=choice("An Attempt's claim", str(attempt.claim).lower(), list(map(str, Claim))),
        reported=None if attempt.reported is None else float(attempt.reported),
        iterations=None if attempt.iterations is None else int(attempt.iterations),
        setup_seconds=float(attempt.setup_seconds),
        settings=run.settings if attempt.settings is None else plain(dict(attempt.settings)),
        _given_tol=bool(attempt.given_tol),
    )
    if proof is None:
        status = Status.FAILED if status == Status.INACCURATE else status
        return replace(run, status=status, message=str(attempt.message) or "gave no point")
    model = proof.model
    return replace(
        run,
        status=status,
        primal=proof.upper,
        dual=proof.bound.value,
        relative_gap=proof.gap,
        message=str(attempt.message) or " ".join(sentences([(run.solver, run.supplied)])),
        _point=proof.point,
        _answer=Answer(model.coefficients, model.expansion.scores, model.margins),
    )


def false_claim_of(run: Run, tol: float, refuted: bool) -> str | None:
    """``refuted`` says whether the run's point counts against a claim of "optimal"."""
    if run.claim == Claim.INFEASIBLE:
        return "infeasible"
    if run.claim != Claim.OPTIMAL or not run._given_tol:
        return None
    if refuted:
        return "optimal"
    if run.reported is None or run.primal is None or run.dual is None:
        return None
    room = max(_VALUE_TOLS * tol, _LEAST_VALUE_ROOM) * abs(run.primal)
    return None if run.dual - room <= run.reported <= run.primal + room else "value"
