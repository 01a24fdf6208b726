"""The compiled coordinate descent of ``lasso``."""

from __future__ import annotations

import numpy as np

from svmqp._compiling.functions import compiled


@compiled
def _best(x: float, pull: float, curvature: float, price: float) -> float:
    """The minimum along one entry."""
    z = curvature * x + pull
    return (z - min(max(z, -price), price)) / curvature


@compiled
def matrix_sweeps(
    H: np.ndarray, pull: np.ndarray, x: np.ndarray, price: np.ndarray, count: int, enough: float
) -> float:
    gain = 0.0
    for _ in range(count):
        gain = 0.0
        for j in range(len(x)):
            new = _best(x[j], pull[j], H[j, j], price[j])
            move, line = new - x[j], H[j]
            if move != 0:
                x[j] = new
                gain += line[j] * move * move
                for k in range(len(x)):
                    pull[k] -= move * line[k]
        if gain <= enough:
            break
    return gain


@compiled
def column_sweeps(
    columns: tuple,
    D: np.ndarray,
    parts: tuple,
    pushed: np.ndarray,
    x: np.ndarray,
    count: int,
    enough: float,
) -> tuple[float, int]:
    """The last sweep's gain, and the number of sweeps."""
    values, rows, starts = columns
    g, shift, diagonal, price = parts
    gain = 0.0
    for sweep in range(count):
        gain = 0.0
        for j in range(len(x)):
            pull = g[j] - shift[j] * x[j]
            for at in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
                pull -= values[at] * pushed[np.uint64(rows[at])]
            new = _best(x[j], pull, diagonal[j], price[j])
            move = new - x[j]
            if move != 0:
                x[j] = new
                gain += diagonal[j] * move * move
                for at in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
                    row = np.uint64(rows[at])
                    pushed[row] += move * D[row] * values[at]
        if gain <= enough:
            return gain, sweep + 1
    return gain, count
