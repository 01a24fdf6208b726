"""Sparse rows without their empty columns, as hashed text has. Those columns' weights are zero."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from svmqp._certificate.certificate import Proof, prove_adjusted
from svmqp._certificate.point import Point
from svmqp._driver.restatements.restatement import Restatement, point_of
from svmqp._problem.derived import on_columns
from svmqp._problem.problem import Problem

# Unless at most this share of the columns is used, dropping the others does not repay a proof.
_MOST_USED = 0.25


def on_used_columns(problem: Problem) -> Iterator[Restatement]:
    X = problem.X
    is_used = np.ones(1, dtype=bool)
    if problem.linear and sp.issparse(X) and not problem.constraints:
        is_used = np.zeros(problem.d, dtype=bool)
        is_used[X.indices] = True
    if not 0 < np.count_nonzero(is_used) <= _MOST_USED * len(is_used):
        yield Restatement(problem)
        return
    columns = np.flatnonzero(is_used)

    def forth(point: Point) -> Point:
        return point if point.w is None else replace(point, w=point.w[columns])

    def back(point: Point) -> Point:
        if point.w is None:
            return point
        w = np.zeros(problem.d)
        w[columns] = point.w
        return replace(point, w=w)

    def proven_back(proof: Proof) -> Proof:
        return prove_adjusted(problem, back(point_of(proof)), proof.tol)

    yield Restatement(on_columns(problem, columns), forth, back, proven_back)
