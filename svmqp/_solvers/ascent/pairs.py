"""``smo`` on many small pairs of classes in one compiled call. Importing this imports numba.

A violation ε of the KKT conditions leaves a gap of at most about ε/2 times the cost of the free
rows, and the objective is at least Σλ/2. A rough solve measures both, and so gives the ε to reach.
"""

from __future__ import annotations

import numpy as np

from svmqp._kernels.loops import compiled
from svmqp._kernels.pair_loops import pair_matrix
from svmqp._solvers.ascent.steps import pair_steps

_ROUGH_ACCURACY = 1e-2
# Past this many steps for each row, a pair is better left to a solver of its own.
_STEPS_PER_ROW = 100


@compiled
def solve_strip(
    own: tuple,
    strip: np.ndarray,
    i: int,
    low: int,
    high: int,
    costs: np.ndarray,
    power: float,
    tol: float,
    beta: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Fill ``beta`` for each pair, and ``ends[i, j]`` with the two limits on b and the steps."""
    starts, widest = own[2], 0
    first = starts[i + 1] - starts[i]
    for j in range(low, high):
        widest = max(widest, first + starts[j + 1] - starts[j])
    space, lines = np.empty(widest * widest), np.empty((6, widest))
    for j in range(low, high):
        size = first + starts[j + 1] - starts[j]
        if size == first:
            continue
        K = space[: size * size].reshape(size, size)
        pair_matrix(own, strip, i, low, j, K)
        y, gradient, found = lines[0, :size], lines[1, :size], lines[2, :size]
        floor, ceiling, cost = lines[3, :size], lines[4, :size], lines[5, :size]
        for k in range(size):
            y[k] = gradient[k] = -1.0 if k < first else 1.0
            cost[k] = costs[starts[i] + k if k < first else starts[j] + k - first]
            limit = np.inf if power else cost[k]
            found[k], floor[k], ceiling[k] = 0.0, min(y[k] * limit, 0.0), max(y[k] * limit, 0.0)
        accuracy, steps, top, bottom = _ROUGH_ACCURACY, 0, -np.inf, np.inf
        for _ in range(2):
            most = _STEPS_PER_ROW * (size + 10) - steps
            steps += pair_steps(
                K, y, gradient, found, floor, ceiling, cost, power, accuracy, most, size
            )
            total, free, top, bottom = 0.0, cost[0] + cost[-1], -np.inf, np.inf
            for k in range(size):
                total += abs(found[k])
                free += cost[k] if floor[k] < found[k] < ceiling[k] else 0.0
                top = max(top, gradient[k]) if found[k] < ceiling[k] else top
                bottom = min(bottom, gradient[k]) if found[k] > floor[k] else bottom
            accuracy = tol * total / free / 2
        for k in range(size):
            if k < first:
                beta[j, starts[i] + k] = found[k]
            else:
                beta[i, starts[j] + k - first] = found[k]
        ends[i, j, 0], ends[i, j, 1], ends[i, j, 2] = -bottom, -top, steps
