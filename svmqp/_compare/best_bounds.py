"""Judging a run that gave no multipliers, by the bounds that other answers prove.

Such a run has an upper bound and only the trivial lower one. Its distance from the best lower bound
is still a proof of how near the optimum it is.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from svmqp._certificate.certificate import relative_gap
from svmqp._compare.runs import Run, false_claim_of
from svmqp._compare.traces import Trace
from svmqp._driver.solution import Status
from svmqp._driver.solve import DEFAULT_CACHE_SIZE, limits_of, run_routes, with_cache
from svmqp._exceptions import InputError, SolverFailure
from svmqp._problem.problem import Problem

# A reference solve aims at this share of tol, so that its own gap adds little to a distance.
_REFERENCE_SHARE = 0.01


def with_best_bounds(
    problem: Problem, runs: Sequence[Run], tol: float, time_limit: float | None
) -> list[Run]:
    """The runs on one problem. If none is certified, ``auto`` solves it to get the bounds."""
    if not any("lam" in run.supplied for run in runs):
        return list(runs)
    uppers = [run.primal for run in runs if run.primal is not None]
    lowers = [run.dual for run in runs if run.dual is not None]
    if not any(run.status == Status.CERTIFIED for run in runs):
        limits = limits_of(_REFERENCE_SHARE * tol, time_limit)
        try:
            outcome = run_routes(with_cache(problem, DEFAULT_CACHE_SIZE), "auto", "auto", limits)
        except (InputError, SolverFailure):
            pass  # The runs' own bounds are then the best that are known.
        else:
            uppers.append(outcome.solution.certificate.primal)
            lowers.append(outcome.solution.certificate.dual)
    return [
        _judged_by(problem, run, max(lowers), min(uppers), tol) if "lam" in run.supplied else run
        for run in runs
    ]


def _judged_by(problem: Problem, run: Run, lower: float, upper: float, tol: float) -> Run:
    assert run.primal is not None
    if run.status == Status.CERTIFIED:  # The trivial bound was enough.
        return run
    gap = relative_gap(problem, run.primal, lower)
    status = Status.CERTIFIED if gap <= tol else run.status
    trace = run.trace and _above(problem, run.trace, lower)
    run = replace(run, status=status, dual=lower, relative_gap=gap, trace=trace)
    # A wide gap may be the fault of the bound. Only a better model refutes a claim of "optimal".
    refuted = run.primal is not None and relative_gap(problem, run.primal, upper) > tol
    return replace(run, false_claim=false_claim_of(run, tol, refuted))


def _above(problem: Problem, trace: Trace, lower: float) -> Trace:
    lowers = np.fmax(trace.lower, lower)
    gaps = [relative_gap(problem, *pair) for pair in zip(trace.upper, lowers, strict=True)]
    return replace(trace, lower=lowers, relative_gap=np.array(gaps))
