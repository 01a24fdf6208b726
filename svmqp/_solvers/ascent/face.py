"""The best point on a face of the dual's box, compiled.

Pair steps soon find which multipliers rest on a bound, and then crawl. With those held, the dual is
a quadratic in the free ones, and one linear system gives its maximum. One free multiplier of each
group, its anchor a, takes up the others' moves u, so that the group's sum stays as it is:

    H u = g_i − g_a,    H_ij = K_ij − K_ia − K_aj + K_aa.

If the step meets a bound, that multiplier stays there and leaves the Cholesky factor of H by plane
rotations (Gill, Golub, Murray and Saunders 1974), and the step goes on without it. Where H is
singular a small ridge makes the step very long, so multipliers leave until it no longer is.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmqp._compiling.functions import Lapack, compiled, compiled_in_any_order

# A share of K's diagonal. It must exceed the rounding in H, and each step leaves an error its size.
_RIDGE = 1e-12
# Solves end when they have read this many entries of the factor, and have cost a few times what
# the factor did. A step that meets more bounds than that is better left to pair steps.
_ENTRIES_READ, _ROWS_PER_SOLVE = 2e7, 16

_CHOLESKY: Any = Lapack("dpotrf", arguments=5)
# LAPACK's lower triangle is the upper one of an array in C's order.
_LOWER = np.frombuffer(b"L", dtype=np.uint8)


@compiled
def face_steps(
    K: np.ndarray,
    gradient: np.ndarray,
    beta: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    split: int,
) -> int:
    """Move the free multipliers β, in place, and return how many systems that solved.

    One group lies before ``split``, and the other, if any, from there on. Without an intercept the
    anchor is a variable that has no bounds, no gradient and no entries in K.
    """
    size = len(beta)
    # Each variable's anchor is the one of its group that is farthest from its bounds.
    anchors, moving = np.empty(size, np.int64), np.empty(size, np.int64)
    slopes, direction, U = np.empty(size), np.empty(size), np.empty((size, size))
    for start, stop in ((0, split), (split, size)):
        anchor, most_room = start, -1.0
        for i in range(start, stop):
            room = min(high[i] - beta[i], beta[i] - low[i])
            if room > most_room:
                anchor, most_room = i, room
        for i in range(start, stop):
            anchors[i], moving[i], slopes[i] = anchor, i != anchor, gradient[i] - gradient[anchor]
    if not _factored(K, anchors, U):  # K is short of semidefinite, so pair steps must do it all.
        return 0
    most = min(size, int(_ENTRIES_READ / (size * size)) + size // _ROWS_PER_SOLVE)
    for solves in range(1, most + 1):
        _solve(U, slopes, moving, direction)
        for i in range(size):
            if moving[i]:
                direction[anchors[i]] -= direction[i]
        length, blocked = 1.0, size
        for i in range(size):
            room = high[i] - beta[i] if direction[i] > 0 else beta[i] - low[i]
            if room < length * abs(direction[i]):
                length, blocked = room / abs(direction[i]), i
        for i in range(size):
            beta[i] = min(max(beta[i] + length * direction[i], low[i]), high[i])
            slopes[i] *= 1 - length
        if blocked == size:
            return solves
        beta[blocked] = high[blocked] if direction[blocked] > 0 else low[blocked]
        if not moving[blocked]:  # Another anchor needs another H.
            return solves
        moving[blocked] = 0
        _remove(U, blocked, moving)
    return most


@compiled
def _factored(K: np.ndarray, anchors: np.ndarray, U: np.ndarray) -> bool:
    """Make UᵀU = H with its ridge, if that exists. An anchor has the line of an identity matrix."""
    size = np.uint64(len(K))
    for i in range(size):
        a = np.uint64(anchors[i])
        for j in range(i, size):
            b = np.uint64(anchors[j])
            U[i, j] = (K[i, j] - K[a, j]) - (K[i, b] - K[a, b])
        U[i, i] += 1.0 if a == i else _RIDGE * (K[i, i] + K[a, a]) + 1e-100
    numbers = np.empty(2, np.int32)
    numbers[0] = size
    order, failure = numbers.ctypes, numbers[1:].ctypes
    _CHOLESKY(_LOWER.ctypes, order, U.ctypes, order, failure)
    return numbers[1] == 0


@compiled_in_any_order
def _solve(U: np.ndarray, slopes: np.ndarray, moving: np.ndarray, out: np.ndarray) -> None:
    """UᵀU out = slopes on the moving variables, and zero on the others."""
    size = np.uint64(len(U))
    for i in range(size):
        out[i] = slopes[i]
    for i in range(size):
        value = out[i] / U[i, i] if moving[i] else 0.0
        for j in range(i, size):
            out[j] -= value * U[i, j]
        out[i] = value
    for row in range(len(U) - 1, -1, -1):
        if moving[row]:
            known = 0.0
            for j in range(np.uint64(row + 1), size):
                known += U[row, j] * out[j]
            out[row] = (out[row] - known) / U[row, row]


@compiled
def _remove(U: np.ndarray, leaving: int, moving: np.ndarray) -> None:
    """Rotate a variable's line of the factor into the lines below it."""
    for i in range(leaving + 1, len(U)):
        if moving[i]:
            line, extra = U[i, i:], U[leaving, i:]
            radius = math.hypot(line[0], extra[0])
            cosine, sine = line[0] / radius, extra[0] / radius
            for j in range(len(line)):
                kept = line[j]
                line[j] = cosine * kept + sine * extra[j]
                extra[j] = cosine * extra[j] - sine * kept
