"""The interior-point loop, and when it stops."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from svmqp._certificate.cancelling import cancels
from svmqp._certificate.certificate import prove_adjusted, prove_as_given
from svmqp._certificate.point import Point
from svmqp._kernels.linear import LinearGram, far_centre
from svmqp._problem.problem import Problem
from svmqp._resources import cores, memory_shortage
from svmqp._solvers.contract import (
    Attempt,
    Claim,
    Limits,
    claim_of,
    iteration_limit,
    native_refusal,
    through,
)
from svmqp._solvers.delta import search_delta
from svmqp._solvers.features import on_factor, on_row_space, with_callers_b
from svmqp._solvers.interior.iterate import Iterate
from svmqp._solvers.interior.screening import screened
from svmqp._solvers.interior.systems import ConstrainedSystem, System, TallSystem, WideSystem

# Going this far below tol costs a step or two, and lets the polish see the active set.
_HEADROOM = 50
# It gives up after this many checks in a row that have not halved the gap.
_PATIENCE = 4
# A check costs a proof, so none is made until the estimate is within this factor of the target, or
# below the second figure, where it may never get lower.
_CHECK_FACTOR, _LEAST_ESTIMATE = 5, 1e-9
# Below this estimate, each step is refined. That costs one more solve, and keeps the last digits.
_REFINED_BELOW = 1e-6
# The default limit on steps is this plus √n. A usual run takes 10 to 60.
_BASE_STEPS = 150
# A shorter step makes no progress, and larger variables would overflow when they are multiplied.
_SHORTEST_STEP, _LARGEST_VARIABLE = 1e-10, 1e140
# Below this gap δ is about right, so if rounding is what is left, a search for δ cannot help.
_NEARLY_SOLVED = 0.1
# A change of basis makes two dense copies of X, so it is kept to data of this size.
_MOST_ROTATED_ENTRIES = 2e7


class Interior:
    """The primal form factors a system of size d + 1, and the dual form one of size n."""

    name = "interior"

    def refusal(self, problem: Problem, form: str) -> str | None:
        n, d = problem.gram.n, problem.width
        size, entries = n, 3 * n**2
        if problem.penalty.has_loss and not problem.penalty.loss.is_power:
            return "the only losses that it takes are the powers of a slack"
        if problem.constraints and form == "dual":
            return "it takes constraints on w in the primal form only"
        if problem.constraints:
            size, entries = d + 1, 4 * (d + 1) ** 2
        elif form == "primal" and problem.linear:
            size = min(n, d + 1)
            entries = 3 * size**2 + (3 * n * d if d > n else 0)
        elif form == "primal":
            size, entries = problem.gram.distinct, 6 * n * problem.gram.distinct
        shortage = memory_shortage(8 * entries)
        return native_refusal(problem) or (shortage and f"its system of size {size:,} {shortage}")

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        limits = replace(limits, start=None)  # Only a start that screening has centred helps.
        with cores.held():
            attempt = _in_callers_terms(problem, form, limits)
            return _without_unproven_offsets(problem, attempt, limits.tol)


def _in_callers_terms(problem: Problem, form: str, limits: Limits) -> Attempt:
    linear = problem.linear
    if form == "dual":
        attempt = _with_any_F(problem, form, limits)
    elif linear and _keeps_its_columns(problem, linear):
        attempt = screened(lambda part, own: _with_any_F(part, form, own), problem, limits)
    else:
        restated = on_row_space(problem) if linear else on_factor(problem)
        inner = restated.problem, through(limits, restated.back)
        attempt = screened(lambda part, own: _with_any_F(part, form, own), *inner)
        return replace(attempt, point=attempt.point and restated.back(attempt.point))
    return replace(attempt, point=attempt.point and with_callers_b(problem, attempt.point))


def _without_unproven_offsets(problem: Problem, attempt: Attempt, tol: float) -> Attempt:
    """Leave the offsets out if "optimal" was proven only for the best ones, and not for these.

    The two differ only where a unit of slack costs more than the whole objective, as at a huge C.
    """
    point = attempt.point
    if attempt.claim != Claim.OPTIMAL or point is None or point.b is None:
        return attempt
    if (point.delta or 0.0) <= abs(attempt.reported or 0.0):
        return attempt
    if prove_as_given(problem, point, tol).gap <= tol:
        return attempt
    return replace(attempt, point=replace(point, b=None, rho=None))


def _keeps_its_columns(problem: Problem, linear: LinearGram) -> bool:
    """Whether the system in the features needs no change of basis first.

    With no intercept, columns far from zero cannot be centred, and several of them are nearly
    parallel. A basis of the rows' span gathers what they share into one column.
    """
    if linear.d > linear.n and not problem.constraints:
        return False
    rows = linear.n + (len(problem.constraints.h) if problem.constraints else 0)
    if problem.is_balanced or max(rows, linear.d) * linear.d > _MOST_ROTATED_ENTRIES:
        return True
    return bool(np.count_nonzero(far_centre(linear.Z)) < 2)


def _with_any_F(problem: Problem, form: str, limits: Limits) -> Attempt:
    attempt = _follow_path(problem, form, limits)
    if attempt.claim != Claim.INACCURATE or not problem.penalty.moves_delta:
        return attempt
    first = attempt.point and prove_adjusted(problem, attempt.point, limits.tol)
    if first and first.gap < _NEARLY_SOLVED and first.limited_by_rounding(limits.tol):
        return attempt
    # Newton's method on δ can fail where F has a kink or a wall. The search cannot.
    searched = search_delta(_follow_path, problem, form, limits)
    proofs = {
        each: prove_adjusted(problem, each.point, limits.tol)
        for each in (attempt, searched)
        if each.point
    }
    return min(proofs, key=lambda each: (proofs[each].gap, proofs[each].upper), default=attempt)


def _system(problem: Problem, form: str) -> System:
    if form == "dual" or problem.linear is None:
        return WideSystem(problem.gram.matrix(), problem.y, problem.B, problem.linear)
    if problem.constraints:
        G = problem.constraints.G
        return ConstrainedSystem(problem.linear, problem.y, problem.B, G, problem.copies)
    return TallSystem(problem.linear, problem.y, problem.B, problem.copies)


def _follow_path(problem: Problem, form: str, limits: Limits) -> Attempt:
    most = iteration_limit(limits, _BASE_STEPS + math.isqrt(problem.n))
    target = limits.tol / _HEADROOM
    best, reported = None, None
    best_gap = math.inf
    idle_checks = 0
    with np.errstate(all="ignore"):
        iterate = Iterate(problem, _system(problem, form), limits.start)
        for iteration in range(most + 1):
            estimate = iterate.gap_estimate()
            limits.report(iteration, estimate)
            point = _point(iterate)
            limits.record(iteration, point)
            out_of_time = iteration == most or limits.seconds_left() <= 0
            if estimate <= _CHECK_FACTOR * target or estimate < _LEAST_ESTIMATE or out_of_time:
                proof = prove_adjusted(problem, point, limits.tol)
                idle_checks = 0 if proof.gap < best_gap / 2 else idle_checks + 1
                if best is None or proof.gap <= best_gap:
                    best, best_gap = point, proof.gap
                    reported = proof.upper if form == "primal" else proof.bound.value
                patience = 1 if best_gap <= limits.tol else _PATIENCE
                if best_gap <= target or idle_checks >= patience:
                    break
            if estimate == 1 and _w_vanishes(problem, point, limits.tol):
                best = point
                break
            refine = best is not None or estimate < _REFINED_BELOW
            if out_of_time or not _advanced(iterate, refine):
                break
    return Attempt(best or point, claim_of(best_gap, iteration, limits), reported, iteration)


def _w_vanishes(problem: Problem, point: Point, tol: float) -> bool:
    """Whether λ shows that the optimum is 0, where the relative gap would stay at 1 for ever."""
    if not (problem.is_homogeneous and problem.linear and cancels(problem, point.lam)):
        return False
    return cancels(problem, prove_adjusted(problem, point, tol).bound.lam)  # This λ is feasible.


def _advanced(iterate: Iterate, refine: bool) -> bool:
    if not iterate.complementarity > 0:  # It has underflowed, so there is no path left to follow.
        return False
    try:
        length = iterate.advance(refine)
    except np.linalg.LinAlgError:
        return False
    # λ runs away when a hard margin does not exist.
    sizes = iterate.complementarity, np.abs(iterate.model).max(), iterate.dual[iterate.rows].max()
    return length > _SHORTEST_STEP and all(size < _LARGEST_VARIABLE for size in sizes)


def _point(iterate: Iterate) -> Point:
    w = iterate.model if iterate.problem.linear else None
    offsets = dict(zip(("b", "rho"), iterate.offsets.tolist(), strict=False))
    delta = iterate.delta if iterate.soft else None
    mu = iterate.dual[iterate.constraint_rows] if iterate.problem.constraints else None
    return Point(w=w, **offsets, lam=iterate.dual[iterate.margin_rows], mu=mu, delta=delta)
