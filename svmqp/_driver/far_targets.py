"""Regression whose targets are far from zero for their spread, such as times since an epoch.

The level of such targets only moves b, but it would take most of the digits of every margin. So
solvers get the targets less their level, and the level returns only in the final proof.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from svmqp._certificate.certificate import Proof, prove_adjusted
from svmqp._certificate.point import Point
from svmqp._driver.simplify import Origin, Search
from svmqp._driver.tightening import tightened
from svmqp._exceptions import NotSeparableError, SolverFailure
from svmqp._problem.problem import Problem
from svmqp._problem.restatements import with_level, with_targets
from svmqp._solvers.contract import Limits, through

# Targets are far if their middle is this many times their range. Any figure above 1 makes the
# subtraction exact (Sterbenz), and below this one the digits that it saves are not missed.
_FAR = 1000
# The relative changes of w that are tried, in turn. Near the optimum of a smooth loss, the largest
# costs about its square. Each try costs a proof, so only problems of few rows get them.
_CHANGES = np.geomspace(1e-3, 1e-7, 48) * np.resize([1, -1], 48)
_MOST_ROWS = 2000


def with_centred_targets(
    search: Search[Origin], problem: Problem, limits: Limits
) -> tuple[Proof, Origin]:
    """``search``'s answer to the problem. The proof may be for it with a ``level``."""
    level = _far_level(problem)
    if problem.targets is None or not level:
        return search(problem, limits)
    centred = with_targets(problem, problem.targets - level)
    own = through(limits, lambda point: _with_b_moved(point, -level))
    if limits.start is not None:
        own = replace(own, start=_with_b_moved(limits.start, level))
    near_zero, origin = search(centred, own)
    proof = _at_level(near_zero, level)
    tighter = tightened(proof, limits)
    if tighter is not None:
        # A narrower tube may hold no model, which says nothing about the user's own.
        with suppress(NotSeparableError, SolverFailure):
            inner, _ = search(centred.with_margins(tighter.margins), own)
            proof = min(proof, _at_level(inner, level, centred), key=lambda each: each.gap)
    if near_zero.gap <= limits.tol and problem.gram.n <= _MOST_ROWS:
        proof = _with_kinder_rounding(proof, limits)
    return proof, origin


def _far_level(problem: Problem) -> float:
    """The middle of the targets if they are far, and otherwise zero."""
    if problem.targets is None or not problem.fit_intercept:
        return 0.0
    low, high = float(problem.targets.min()), float(problem.targets.max())
    middle = (low + high) / 2
    return middle if abs(middle) > _FAR * (high - low) else 0.0


def _with_b_moved(point: Point, change: float) -> Point:
    return point if point.b is None else replace(point, b=point.b + change)


def _at_level(proof: Proof, level: float, centred: Problem | None = None) -> Proof:
    """The same answer, judged on the true targets. ``centred`` replaces the proof's own margins."""
    problem = proof.problem if centred is None else proof.problem.with_margins(centred.margins)
    return prove_adjusted(with_level(problem, level), _point_of(proof, 1.0), proof.tol)


def _point_of(proof: Proof, factor: float) -> Point:
    bound, coefficients = proof.bound, proof.model.coefficients * factor
    point = Point(lam=bound.lam, delta=bound.delta, mu=bound.mu)
    if proof.problem.linear:
        return replace(point, w=coefficients)
    return replace(point, beta=coefficients)


def _with_kinder_rounding(proof: Proof, limits: Limits) -> Proof:
    """Of the models that are as good as this one, one whose float64 predictions are as good too.

    Each prediction is rounded to the spacing of float64 at the targets' level, and the upper bound
    must cover those predictions. The roundings can add up to either sign, and a change in w far too
    small to matter deals them anew.
    """
    best = proof
    for change in _CHANGES:
        if best.gap <= limits.tol or limits.seconds_left() <= 0:
            break
        other = prove_adjusted(proof.problem, _point_of(proof, 1 + change), limits.tol)
        if other.gap < best.gap:
            best = other
    return best
