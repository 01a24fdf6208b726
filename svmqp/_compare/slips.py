"""The usual slips of a new solver. Each is named only if undoing it mends the answer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmqp._certificate.certificate import prove_as_given
from svmqp._certificate.point import Point
from svmqp._problem.problem import Problem

# A slip explains a bound if undoing it leaves at most this share of the distance to the optimum.
_LEFT = 0.1
# A wrong sign or scale puts a bound further off than this share of the optimum.
_GROSS = 0.01


def likely_slips(
    problem: Problem, point: Point, bounds: tuple[float, float], optimum: float, tol: float
) -> Iterator[str]:
    """At most one sentence on the multipliers, and one on the model."""
    size = abs(optimum - problem.baseline)
    shortfall, excess = optimum - bounds[0], bounds[1] - optimum
    if shortfall > _GROSS * size:
        for words, mended in _of_multipliers(problem, point):
            if optimum - prove_as_given(problem, mended, tol).bound.value < _LEFT * shortfall:
                yield words
                break
    if excess > _GROSS * size:
        for words, mended in _of_model(problem, point):
            if prove_as_given(problem, mended, tol).upper - optimum < _LEFT * excess:
                yield words
                return
    if excess > tol * size and point.b is not None and len(problem.r):
        best = prove_as_given(problem, replace(point, b=None), tol)
        if best.upper - optimum < max(_LEFT * excess, tol * size):
            yield (
                f"Its intercept is off: b is {point.b:.8g}, and the best for its weights is "
                f"{best.model.b:.8g}. The model is <w, x> − b."
            )


def _of_multipliers(problem: Problem, point: Point) -> Iterator[tuple[str, Point]]:
    lam = point.lam
    if lam is None:
        return
    if problem.penalty.is_signed:
        yield "Its lam seems to be negated. It has the sign of φ′(ξ).", replace(point, lam=-lam)
        words = "Its lam seems to carry the labels' signs. Give λ, not y·λ."
        yield words, replace(point, lam=problem.y * lam)
    if lam.min() < 0 and not problem.penalty.is_signed:
        yield "Its lam seems to be negated. Give λ ≥ 0.", replace(point, lam=-lam)
        yield (
            "Its lam seems to carry the labels' signs. Give λ ≥ 0, not y·λ.",
            replace(point, lam=np.abs(lam)),
        )
    elif problem.C != 1:
        words = "Its lam seems to be λ/C. Multiply it by C."
        yield words, replace(point, lam=lam * problem.C, delta=None)


def _of_model(problem: Problem, point: Point) -> Iterator[tuple[str, Point]]:
    free = replace(point, b=None)
    negated = "Its model seems to be negated. y is +1 for the larger label, where <w, x> − b > 0."
    if point.w is not None:
        yield negated, replace(free, w=-point.w)
    elif point.beta is not None:
        yield negated, replace(free, beta=-point.beta)
        if problem.copies == 1:
            words = "Its beta seems to lack the labels' signs. Give y·λ."
            yield words, replace(free, beta=problem.y * point.beta)
