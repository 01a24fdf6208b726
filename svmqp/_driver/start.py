"""A warm start: an earlier answer on the same rows, as the first point of the loop over routes."""

from __future__ import annotations

from dataclasses import replace

from svmqp._certificate.point import Point, checked_point
from svmqp._driver.solution import Solution
from svmqp._exceptions import InputError
from svmqp._problem.problem import Problem


def first_point(problem: Problem, start: Solution | Point | None) -> Point | None:
    """The start, in the terms of ``problem``, whose C and penalty may be others."""
    if start is None:
        return None
    if isinstance(start, Solution):
        start = _point_of(start, problem)
    elif not isinstance(start, Point):
        kind = type(start).__name__
        raise InputError(f"start must be a Solution or a Point on the same rows, not {kind}.")
    point = checked_point(problem, start)
    if point.lam is None:
        return point
    lam = problem.penalty.clipped(point.lam)
    if problem.penalty.hard:
        return replace(point, lam=lam, delta=None)
    # Solvers scale λ from its own δ to theirs. Without one, its largest share stands in.
    delta = point.delta if point.delta and point.delta > 0 else abs(lam / problem.weights).max()
    return replace(point, lam=lam, delta=float(delta)) if lam.any() else None


def _point_of(solution: Solution, problem: Problem) -> Point:
    earlier = solution.problem
    if (earlier.n, earlier.d) != (problem.n, problem.d):
        raise InputError(
            f"start must be on the same rows, but it solves {earlier!r}, and this is {problem!r}."
        )
    # A w on a polynomial's monomials, and the multipliers of other constraints, are of no use.
    w = solution.w if earlier.kernel.is_linear and problem.kernel.is_linear else None
    mu = solution.mu
    if not problem.constraints or mu is None or len(mu) != len(problem.constraints.h):
        mu = None
    return Point(w=w, lam=solution.lam, delta=solution.delta, mu=mu)
