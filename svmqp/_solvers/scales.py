"""The sizes of things in a problem, read from the model w = 0, for solvers to start from."""

from __future__ import annotations

import numpy as np

from svmqp._problem.problem import Problem


def first_offsets(problem: Problem) -> np.ndarray:
    """c at w = 0. It takes up the level of a regression's targets."""
    offsets = np.zeros(len(problem.r))
    if problem.targets is not None and len(offsets):
        offsets[0] = -np.median(problem.targets)
    return offsets


def margin_unit(problem: Problem) -> float:
    """The usual size of a slack at w = 0. It is one for a plain classifier."""
    if problem.has_own_margins:
        return float(np.abs(problem.margins).mean()) or 1.0
    if problem.targets is None:
        return 1.0
    targets, middle = problem.targets, len(problem.targets) // 2
    # Any median gives the same mean distance, and NumPy's own takes five times as long to find.
    level = np.partition(targets, middle)[middle] if problem.fit_intercept else 0.0
    return float(np.abs(targets - level).mean()) or 1.0


def first_delta(problem: Problem, share: float = 1.0) -> float:
    """C·F′ at ``share`` of the slack that w = 0 leaves, or sooner if F is very steep by then."""
    penalty = problem.penalty
    if not penalty.moves_delta:
        return penalty.price(problem.C)
    F, each = penalty.F, min(penalty.loss.usual_value(margin_unit(problem)), 1e100)
    u = share * float(problem.weights.sum() / problem.copies * each)
    while u > 1e-100 and not (F.slope(u) < 1e50 and u * F.growth(u) <= 10):
        u /= 2
    while F.slope(u) == 0 and u < 1e100:
        u = max(2 * u, 1e-100)
    return problem.C * min(F.slope(u), 1e50)
