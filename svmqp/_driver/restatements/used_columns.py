"""Sparse rows without their empty columns, as hashed text has. Those columns' weights are zero."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmqp._certificate.certificate import Proof, prove_adjusted
from svmqp._certificate.point import Point
from svmqp._driver.restatements.restatement import Restatement, point_of
from svmqp._kernels.empty_columns import few_used_columns
from svmqp._problem.derived import on_columns
from svmqp._problem.problem import Problem


def on_used_columns(problem: Problem) -> Iterator[Restatement]:
    columns = few_used_columns(problem.X) if problem.linear and not problem.constraints else None
    if columns is None:
        yield Restatement(problem)
        return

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
