"""Regression whose targets are far from zero for their spread, such as times since an epoch.

The level of such targets only moves b, but it would take most of the digits of every margin. So
solvers get the targets less their level, and the level returns only in the final proof.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from svmqp._certificate.certificate import Proof, prove_adjusted
from svmqp._certificate.point import Point
from svmqp._driver.restatements.restatement import Restatement, point_of
from svmqp._problem.derived import with_level, with_targets
from svmqp._problem.problem import Problem

# Targets are far if their middle is this many times their range. Any figure above 1 makes the
# subtraction exact (Sterbenz), and below this one the digits that it saves are not missed.
_FAR = 1000
# The relative changes of w that are tried, in turn. Near the optimum of a smooth loss, the largest
# costs about its square. Each try costs a proof, so only problems of few rows get them.
_CHANGES = np.geomspace(1e-3, 1e-7, 48) * np.resize([1, -1], 48)
_MOST_ROWS = 2000


def with_centred_targets(problem: Problem) -> Iterator[Restatement]:
    """The proof that comes back is for the centred problem with a ``level``."""
    level = _far_level(problem)
    if problem.targets is None or not level:
        yield Restatement(problem)
        return
    yield Restatement(
        with_targets(problem, problem.targets - level),
        forth=partial(_with_b_moved, change=level),
        back=partial(_with_b_moved, change=-level),
        proven_back=partial(_at_level, level=level),
    )


def _far_level(problem: Problem) -> float:
    """The middle of the targets if they are far, and otherwise zero."""
    if problem.targets is None or not problem.fit_intercept:
        return 0.0
    low, high = float(problem.targets.min()), float(problem.targets.max())
    middle = (low + high) / 2
    return middle if abs(middle) > _FAR * (high - low) else 0.0


def _with_b_moved(point: Point, change: float) -> Point:
    return point if point.b is None else replace(point, b=point.b + change)


def _at_level(near_zero: Proof, level: float) -> Proof:
    """The same answer, judged on the true targets, or one as good whose predictions round better.

    Each prediction is rounded to the spacing of float64 at the targets' level, and the upper bound
    must cover those predictions. The roundings can add up to either sign, and a change in w far too
    small to matter deals them anew.
    """
    problem, tol = with_level(near_zero.problem, level), near_zero.tol
    best = prove_adjusted(problem, point_of(near_zero), tol)
    if near_zero.gap > tol or problem.gram.n > _MOST_ROWS:
        return best
    for change in _CHANGES:
        if best.gap <= tol:
            break
        other = prove_adjusted(problem, point_of(near_zero, 1 + change), tol)
        if other.gap < best.gap:
            best = other
    return best
