"""A run with its trace: from the points that the solver records, or else by running it again."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from svmqp._compare.best_bounds import reference_bounds, with_best_bounds
from svmqp._compare.entries import EntryLike, SolverConfig, solver_configs
from svmqp._compare.runs import OnClock, Run, run_once, warm_up
from svmqp._compare.traces import Recorder, Trace, TraceStep, trace_of
from svmqp._driver.routes import routes
from svmqp._driver.solution import Status
from svmqp._driver.solve import DEFAULT_CACHE_SIZE, limits_of, solve, with_cache
from svmqp._exceptions import SolverFailure
from svmqp._problem.problem import Problem, checked_problem
from svmqp._solvers.registry import resolve_solver

# Each rerun gives one point of a trace, and may cost as much as the whole run.
_RERUNS = 20
# The shortest time limit, as a share of the whole run.
_EARLIEST = 0.01

#: Runs the solver again, with further options and a time limit.
Rerun = Callable[[Mapping[str, Any], float | None], Run]


def trace(
    problem: Problem,
    solver: EntryLike = "auto",
    form: str = "auto",
    *,
    tol: float = 1e-6,
    time_limit: float | None = None,
) -> Trace:
    """Follow the two proven bounds through one solve.

    Parameters
    ----------
    problem : Problem
        What to solve.
    solver : str, Solver or Entry, default "auto"
        As in `compare`. One that records no points is run again at rising limits.
    form : {"auto", "primal", "dual"}
        For a named solver. "auto" is the form that `solve` would try first.
    tol : float, default 1e-6
        The relative gap to ask for.
    time_limit : float, optional
        Seconds for each run.

    Returns
    -------
    Trace
        The bounds, which ``plots.bounds`` draws.

    Examples
    --------
    >>> steps = trace(Problem([[-1.0], [1.0]], [-1, 1], C=10), "interior")
    >>> bool(all(steps.lower <= 0.5) and all(steps.upper >= 0.5))
    True
    """
    limits_of(tol, time_limit)
    (config,) = solver_configs([solver])
    first = routes(checked_problem(problem), config.solver, form)[0]
    form = "auto" if config.is_auto else first.form
    if isinstance(config.solver, str):
        warm_up(problem, config, form, tol)
    run = run_traced(problem, config, form, tol, time_limit)
    if run.status == Status.NOT_SEPARABLE:
        solve(problem, tol=tol, time_limit=time_limit)  # Raises the error with its witness.
    if "lam" in run.supplied:
        reference = partial(reference_bounds, problem, tol, time_limit)
        (run,) = with_best_bounds(problem, [run], tol, reference)
    if run.trace is None:
        raise SolverFailure(f"Solver {run.solver} gave no point to trace: {run.message}")
    return run.trace


def run_traced(
    problem: Problem,
    config: SolverConfig,
    form: str,
    tol: float,
    time_limit: float | None = None,
    on_clock: OnClock = nullcontext,
) -> Run:
    """``run_once``, with a trace if the run gave any point."""

    def rerun(options: Mapping[str, Any], seconds: float | None) -> Run:
        limited = replace(config, options={**config.options, **options})
        return run_once(problem, limited, form, tol, seconds or time_limit, on_clock)

    recorder = Recorder()
    run = run_once(problem, config, form, tol, time_limit, on_clock, recorder)
    if run.status == Status.NOT_SEPARABLE:
        return run
    steps, fault = recorder.proven(with_cache(problem, DEFAULT_CACHE_SIZE), tol)
    if run.relative_gap is not None:
        if not recorder.points:
            steps = _by_rerunning(run, config, rerun)
        last = _step(run)
        counts = [each.iterations for each in (*steps, last) if each.iterations is not None]
        steps.append(last._replace(iterations=max(counts, default=None)))
    label = ", ".join(dict.fromkeys([run.solver, run.form, run.penalty]))
    message = f"{run.message} {fault}".strip()
    return replace(run, trace=trace_of(problem, label, steps) if steps else None, message=message)


def _step(run: Run) -> TraceStep:
    assert run.primal is not None and run.dual is not None
    return TraceStep(run.seconds, run.iterations, run.primal, run.dual, run.supplied)


def _by_rerunning(whole: Run, config: SolverConfig, rerun: Rerun) -> list[TraceStep]:
    if not config.is_auto:
        option = getattr(resolve_solver(config.solver), "iteration_option", None)
        if option:
            return _by_iterations(whole, rerun, option)
    return _by_time(whole, rerun)


def _by_iterations(whole: Run, rerun: Rerun, option: str) -> list[TraceStep]:
    most = max(whole.iterations or 2**_RERUNS, 1)
    steps = []
    # An interior point's few iterations all get a run, and the many of other methods a sample.
    limits = np.arange(1, most) if most <= _RERUNS else np.geomspace(1, most, _RERUNS + 1)[:-1]
    for limit in np.unique(np.round(limits)).astype(int).tolist():
        run = rerun({option: limit}, None)
        if (run.primal, run.dual) == (whole.primal, whole.dual) or run.status == Status.TIME_LIMIT:
            break
        if run.relative_gap is not None:
            # Every run has the same set-up, whose noise would hide a short solve.
            seconds = whole.setup_seconds + run.solve_seconds
            steps.append(_step(run)._replace(iterations=limit, seconds=seconds))
    # A longer run passes through each shorter one, so a shorter one that took more time met noise.
    ceiling = whole.seconds
    for at in reversed(range(len(steps))):
        ceiling = min(ceiling, steps[at].seconds)
        steps[at] = steps[at]._replace(seconds=ceiling)
    return steps


def _by_time(whole: Run, rerun: Rerun) -> list[TraceStep]:
    steps = []
    for share in np.geomspace(_EARLIEST, 1, _RERUNS + 1)[:-1]:
        run = rerun({}, max(share * whole.seconds, math.ulp(1.0)))
        if (run.primal, run.dual) == (whole.primal, whole.dual):  # It does not watch the clock.
            break
        if run.relative_gap is not None and run.seconds < whole.seconds:
            steps.append(_step(run))
    return sorted(steps, key=lambda step: step.seconds)
