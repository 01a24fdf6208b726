"""Equivalent linear problems on explicit, centred features."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from scipy.linalg import qr, solve_triangular

from svmqp._certificate.model import coefficients_of
from svmqp._certificate.point import Point
from svmqp._kernels.kernel import dense
from svmqp._problem.constraints import Constraints
from svmqp._problem.derived import on_features
from svmqp._problem.problem import Problem
from svmqp._resources import cores


@dataclass(frozen=True)
class Restated:
    """A problem with the same optimum, and the way back for its points."""

    problem: Problem
    back: Callable[[Point], Point]


def with_callers_b(problem: Problem, point: Point) -> Point:
    """The point with the b that goes with the caller's rows, in place of the centred ones'."""
    if point.b is None:
        return point
    return replace(point, b=problem.gram.offset(coefficients_of(problem, point), point.b))


def on_factor(problem: Problem) -> Restated:
    """A kernel problem on the rows of Φ, where K = ΦΦᵀ."""
    factor = problem.gram.factor()

    def back(point: Point) -> Point:
        beta, rank = np.zeros(problem.gram.n), len(factor.pivots)
        if point.w is None or rank == 0:
            return replace(point, w=None, b=None)
        triangle = factor.features[factor.pivots]
        beta[factor.pivots] = solve_triangular(triangle, point.w, lower=True, trans="T")
        return with_callers_b(problem, replace(point, w=None, beta=beta))

    return Restated(on_features(problem, factor.features), back)


def on_row_space(problem: Problem) -> Restated:
    """Wide data in n coordinates. Unlike ZZᵀ, this keeps columns of very different scales.

    Constraints may take w out of the rows' span, so with them the basis is one of all d features.
    """
    linear, constraints = problem.linear, problem.constraints
    assert linear is not None
    columns = np.argsort(-linear.column_max)
    if not constraints:
        columns = columns[: max(np.count_nonzero(linear.column_max), 1)]
    mode = "full" if constraints else "economic"
    with cores.lent():
        basis, triangle, order = qr(dense(linear.Z[:, columns]).T, mode=mode, pivoting=True)
    features = np.ascontiguousarray(triangle.T[np.argsort(order)])
    if constraints:
        G, h = sp.csr_array(constraints.G[:, columns] @ basis), constraints.h
        unbounded = np.full(linear.d, np.inf)
        constraints = Constraints(G, h, len(h), -unbounded, unbounded)

    def back(point: Point) -> Point:
        w = np.zeros(linear.d)
        w[columns] = basis @ point.w
        return with_callers_b(problem, replace(point, w=w))

    return Restated(on_features(problem, features, constraints=constraints), back)
