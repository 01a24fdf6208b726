"""A ν form with a kernel, under a time limit that is too short even to begin.

A feasible λ is positive on about ν·n rows, so the first step and every lower bound need ν·n²
entries of K, and cannot stop halfway. If those do not fit in the time, the model is fitted to a
sample of the rows. It is judged on all of them, and is not certified.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmqp._certificate.certificate import Proof
from svmqp._certificate.point import Point
from svmqp._certificate.primal_only import prove_model_alone
from svmqp._driver.restatements.merged_rows import equal_rows
from svmqp._driver.restatements.monomials import has_few_monomials
from svmqp._driver.restatements.restatement import Restatement
from svmqp._problem.derived import on_rows
from svmqp._problem.problem import Problem

# The shares of the time that is left for solving the sample, and for scoring every row with it.
_SOLVING_SHARE, _SCORING_SHARE = 0.4, 0.6
_SMALLEST_SAMPLE = 100
# A first step this short is always taken. A limit promises no better than to end within a second.
_NEGLIGIBLE_SECONDS = 0.25


def on_sample(problem: Problem, seconds: float) -> Iterator[Restatement]:
    count = _affordable_rows(problem, seconds)
    if count >= problem.gram.n:
        yield Restatement(problem)
        return
    rows, weights = _sample(problem, count)

    def forth(point: Point) -> Point:
        if point.lam is None:
            return point
        return replace(point, beta=None, lam=point.lam.reshape(problem.copies, -1)[:, rows].ravel())

    def on_all_rows(sampled: np.ndarray) -> np.ndarray:
        lam = np.zeros((problem.copies, problem.gram.n))
        lam[:, rows] = sampled.reshape(problem.copies, -1)
        return lam.ravel()

    def back(point: Point) -> Point:
        return Point(lam=on_all_rows(point.lam))

    def proven_back(proof: Proof) -> Proof:
        return prove_model_alone(problem, on_all_rows(proof.bound.lam), proof.tol)

    sample = on_rows(problem, rows, weights)
    yield Restatement(sample, forth, back, proven_back, share_of_time=_SOLVING_SHARE)


def _affordable_rows(problem: Problem, seconds: float) -> int:
    """All of them, if the cost model leaves time for the first step."""
    gram = problem.gram
    if problem.nu is None or problem.linear or has_few_monomials(problem):
        return gram.n
    entries = max(seconds, _NEGLIGIBLE_SECONDS) / (1e-9 * gram.entry_cost)
    if problem.nu * gram.n**2 < entries:
        return gram.n
    repeats = equal_rows(problem)
    distinct = gram.n if repeats is None else len(repeats.first)
    if distinct * min(distinct, problem.nu * gram.n) < entries:
        return gram.n
    return max(int(_SCORING_SHARE * entries / gram.n), _SMALLEST_SAMPLE)


def _sample(problem: Problem, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of each class, with weights that keep the class's total, and so keep ν feasible."""
    n, random = problem.gram.n, np.random.default_rng(0)
    y, s = problem.y[:n], problem.weights[:n]
    weights = np.zeros(n)
    for label in np.unique(y):
        members = np.flatnonzero(y == label)
        taken = random.choice(members, max(count * len(members) // n, 1), replace=False)
        weights[taken] = s[taken] * (s[members].sum() / s[taken].sum())
    rows = np.flatnonzero(weights)
    return rows, weights[rows]
