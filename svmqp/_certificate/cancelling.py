"""Whether the terms of w = Σ λ y x cancel to their last digits."""

from __future__ import annotations

import numpy as np

from svmqp._problem.problem import Problem

#: A sum below this share of its terms' sizes is taken for zero. It is a few thousand roundings,
#: which is as near as a solver comes.
CANCELLED = 1e-12


def cancels(problem: Problem, lam: np.ndarray) -> bool:
    """Whether Σ λ y x is zero but for rounding. Each column is judged by its own size."""
    beta = problem.y * lam
    if problem.linear:
        sizes = lam.sum() * problem.linear.column_max
        return bool((np.abs(problem.linear.combine(beta)) <= CANCELLED * sizes).all())
    return problem.gram.expand(beta).norm <= CANCELLED * squared_size(problem, lam)


def squared_size(problem: Problem, lam: np.ndarray) -> float:
    """What ‖Σ λ y x‖² would be if nothing cancelled."""
    return float(lam @ problem.gram.lengths) ** 2
