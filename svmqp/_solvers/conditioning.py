"""Centring and scaling, which general solvers need and which change no answer."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from svmqp._certificate.point import Point
from svmqp._kernels.grams import StoredGram
from svmqp._problem.problem import Problem
from svmqp._solvers.features import Restated, on_factor


def conditioned(problem: Problem, form: str, scale: float) -> Restated:
    """The problem with K times ``scale`` and C over it: objective, λ and δ all shrink by it."""
    explicit = Restated(problem, lambda point: point)
    if not problem.kernel.is_linear and form == "primal":
        explicit = on_factor(problem)
    if linear := explicit.problem.linear:
        Z = linear.Z if linear.sparse else linear.Z - linear.Z.mean(axis=0)
        scaled = problem.on_features(Z * math.sqrt(scale))
    else:
        scaled = problem.with_gram(StoredGram(problem.gram.matrix() * scale))

    def back(point: Point) -> Point:
        return explicit.back(
            replace(
                point,
                w=None if point.w is None else np.ravel(point.w) * math.sqrt(scale),
                lam=None if point.lam is None else np.ravel(point.lam) * scale,
                delta=None if point.delta is None else float(point.delta) * scale,
            )
        )

    return Restated(scaled.replace(C=problem.C / scale), back)
