"""A ν form with a kernel, under a time limit that is too short even to begin.

A feasible λ is positive on about ν·n rows, so the first step and every lower bound need ν·n²
entries of K, and cannot stop halfway. If those do not fit in the time, the model is fitted to a
sample of the rows. It is judged on all of them, and is not certified.
"""

from __future__ import annotations

import time

import numpy as np

from svmqp._certificate.certificate import Proof
from svmqp._certificate.primal_only import prove_model_alone
from svmqp._driver.simplify import Origin, Search, has_few_monomials
from svmqp._problem.problem import Problem
from svmqp._solvers.contract import Limits, for_subproblem, within
from svmqp._solvers.structure import equal_rows

# K is timed only if the first step might not fit, were it this many times slower than is usual.
_DOUBT = 50
# Enough entries to time them fairly, in at least this many columns.
_TIMED_ENTRIES, _FEWEST_TIMED_COLUMNS = 1e7, 8
# The shares of the time that is left for solving the sample, and for scoring every row with it.
_SOLVING_SHARE, _SCORING_SHARE = 0.4, 0.6
_SMALLEST_SAMPLE = 100
# A first step this short is always taken. A limit promises no better than to end within a second.
_NEGLIGIBLE_SECONDS = 0.25


def affordable_rows(problem: Problem, limits: Limits) -> int | None:
    """How many rows to sample, or None if there is time to begin on them all."""
    if problem.nu is None or problem.linear or limits.start or has_few_monomials(problem):
        return None
    gram, seconds = problem.gram, max(limits.seconds_left(), _NEGLIGIBLE_SECONDS)
    if _DOUBT * 1e-9 * gram.entry_cost * problem.nu * gram.n**2 < seconds:
        return None
    repeats = equal_rows(problem)
    distinct = gram.n if repeats is None else len(repeats.first)
    per_entry = _seconds_per_entry(problem)
    if per_entry * distinct * min(distinct, problem.nu * gram.n) < seconds:
        return None
    count = max(int(_SCORING_SHARE * limits.seconds_left() / per_entry / gram.n), _SMALLEST_SAMPLE)
    return count if count < gram.n else None


def on_sample(
    search: Search[Origin], problem: Problem, count: int, limits: Limits
) -> tuple[Proof, Origin]:
    """The proof for all of ``problem``, of the model that about ``count`` of its rows give."""
    rows, weights = _sample(problem, count)
    own = within(for_subproblem(limits, limits.tol), _SOLVING_SHARE * limits.seconds_left())
    proof, origin = search(problem.on_rows(rows, weights), own)
    lam = np.zeros((problem.copies, problem.gram.n))
    lam[:, rows] = proof.bound.lam.reshape(problem.copies, -1)
    return prove_model_alone(problem, lam.ravel(), limits.tol), origin


def _seconds_per_entry(problem: Problem) -> float:
    n, columns = problem.gram.n, problem.gram.cache.columns
    count = min(max(int(_TIMED_ENTRIES / n), _FEWEST_TIMED_COLUMNS), n // 2)
    # The first call may load compiled code, which is no part of the pace.
    columns.times(np.arange(count), np.ones(count))
    began = time.perf_counter()
    columns.times(np.arange(count, 2 * count), np.ones(count))
    return (time.perf_counter() - began) / (count * n)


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
