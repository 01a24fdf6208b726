"""Setting each run against the best bounds that are known on its problem's optimum.

They say which of a run's two bounds is off, and by how much. They also judge a run that gave no
multipliers: it has only the trivial lower bound, but its distance from the best one is still a
proof of how near the optimum it is.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmqp._certificate.certificate import relative_gap
from svmqp._compare.runs import Run, false_claim_of
from svmqp._compare.slips import likely_slips
from svmqp._compare.traces import Trace
from svmqp._driver.solution import Status
from svmqp._driver.solve import solve
from svmqp._exceptions import InputError, SolverFailure
from svmqp._problem.problem import Problem
from svmqp._threadsafe import silenced

# The best bounds are wanted within this share of a gap, so that they add little to a distance.
_REFERENCE_SHARE = 0.01


class Bounds(NamedTuple):
    lower: float = -math.inf
    upper: float = math.inf


def reference_bounds(problem: Problem, tol: float, time_limit: float | None) -> Bounds:
    """From a solve by ``auto``, which is off every run's clock."""
    try:
        with silenced():
            proven = solve(problem, tol=_REFERENCE_SHARE * tol, time_limit=time_limit).certificate
    except (InputError, SolverFailure):
        return Bounds()
    return Bounds(proven.dual, proven.primal)


def with_best_bounds(
    problem: Problem, runs: Sequence[Run], tol: float, reference: Callable[[], Bounds]
) -> list[Run]:
    """The runs on one problem. ``reference`` is called only if their own bounds are too wide."""
    known = [
        Bounds(run.dual, run.primal)
        for run in runs
        if run.dual is not None and run.primal is not None
    ]
    if not known:
        return list(runs)
    if _gap(problem, _tightest(known)) > _REFERENCE_SHARE * tol:
        known.append(reference())
    best = _tightest(known)
    return [run if run.primal is None else _against(problem, run, best, tol) for run in runs]


def _tightest(known: Sequence[Bounds]) -> Bounds:
    return Bounds(max(each.lower for each in known), min(each.upper for each in known))


def _gap(problem: Problem, bounds: Bounds) -> float:
    return float(relative_gap(problem, bounds.upper, bounds.lower))


def _against(problem: Problem, run: Run, best: Bounds, tol: float) -> Run:
    point, run = run._point, replace(run, _point=None, _best_bounds=best)
    if "lam" in run.supplied:
        run = _judged_by(problem, run, best, tol)
    assert run.primal is not None and run.dual is not None and run.relative_gap is not None
    if _gap(problem, best) > max(tol, _REFERENCE_SHARE * min(run.relative_gap, 1)):
        return run  # The optimum is not known well enough to tell the two sides apart.
    own, optimum = Bounds(run.dual, run.primal), (best.lower + best.upper) / 2
    run = replace(
        run,
        primal_excess=_share(problem, run.primal - optimum, optimum),
        dual_shortfall=None
        if "lam" in run.supplied
        else _share(problem, optimum - run.dual, optimum),
    )
    if point is None or run.status == Status.CERTIFIED:
        return run
    slips = " ".join(likely_slips(problem, point, own, optimum, tol))
    return replace(run, message=f"{slips} {run.message}".strip(), _slips=slips)


def _share(problem: Problem, distance: float, optimum: float) -> float:
    """Of the optimum less P(0), as a relative gap is."""
    size = abs(optimum - problem.baseline)
    if distance <= 0:
        return 0.0
    return float(distance / size) if size else math.inf


def _judged_by(problem: Problem, run: Run, best: Bounds, tol: float) -> Run:
    assert run.primal is not None
    if run.status == Status.CERTIFIED:  # The trivial bound was enough.
        return run
    gap = _gap(problem, Bounds(best.lower, run.primal))
    # A wide gap may be the fault of the bound. Only a better model refutes a claim of "optimal".
    refuted = _gap(problem, Bounds(best.upper, run.primal)) > tol
    status = Status.CERTIFIED if gap <= tol else run.status
    trace = run.trace and _above(problem, run.trace, best.lower)
    run = replace(run, status=status, dual=best.lower, relative_gap=gap, trace=trace)
    return replace(run, false_claim=false_claim_of(run, tol, refuted))


def _above(problem: Problem, trace: Trace, lower: float) -> Trace:
    lowers = np.fmax(trace.lower, lower)
    gaps = [relative_gap(problem, *pair) for pair in zip(trace.upper, lowers, strict=True)]
    return replace(trace, lower=lowers, relative_gap=np.array(gaps))
