"""The best point on a face of the dual's box, compiled. Importing this imports numba.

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

from svmqp._kernels.loops import compiled

# A share of K's diagonal. It must exceed the rounding in H, and each step leaves an error its size.
_RIDGE = 1e-12
# Solves end when they have read this many entries of the factor, and have cost a few times what
# the factor did. A step that meets more bounds than that is better left to pair steps.
_ENTRIES_READ, _ROWS_PER_SOLVE = 2e7, 16


@compiled
def face_steps(
    K: np.ndarray,
    gradient: np.ndarray,
    beta: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    anchors: np.ndarray,
) -> int:
    """Move the free multipliers β, in place, and return how many systems that solved.

    ``anchors[i]`` is the anchor of i's group. An anchor is its own. Without an intercept it is a
    variable that has no bounds, no gradient and no entries in K.
    """
    size = len(beta)
    moving = np.empty(size, dtype=np.bool_)
    slopes, direction = np.empty(size), np.empty(size)
    for i in range(size):
        moving[i] = anchors[i] != i
        slopes[i] = gradient[i] - gradient[anchors[i]]
    try:
        factor = np.linalg.cholesky(_reduced(K, anchors)).T.copy()
    except Exception:  # K is short of semidefinite, so pair steps must do all the work.
        return 0
    most = min(size, int(_ENTRIES_READ / size**2) + size // _ROWS_PER_SOLVE)
    for solves in range(1, most + 1):
        _solve(factor, slopes, moving, direction)
        for i in range(size):
            if moving[i]:
                direction[anchors[i]] -= direction[i]
        length = 1.0
        blocked: Any = np.int64(-1)  # With a plain −1, numba would compile ``_remove`` twice.
        for i in range(size):
            room = high[i] - beta[i] if direction[i] > 0 else beta[i] - low[i]
            if room < length * abs(direction[i]):
                length, blocked = room / abs(direction[i]), i
        for i in range(size):
            beta[i] = min(max(beta[i] + length * direction[i], low[i]), high[i])
            slopes[i] *= 1 - length
        if blocked < 0:
            return solves
        beta[blocked] = high[blocked] if direction[blocked] > 0 else low[blocked]
        if not moving[blocked]:  # Another anchor needs another H.
            return solves
        moving[blocked] = False
        _remove(factor, blocked, moving)
    return most


@compiled
def _reduced(K: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """H with its ridge. An anchor has the line of an identity matrix."""
    H = np.empty_like(K)
    differences = np.empty(len(K))
    for i in range(len(K)):
        a = anchors[i]
        for j in range(len(K)):
            differences[j] = K[i, j] - K[a, j]
        for j in range(len(K)):
            H[i, j] = differences[j] - differences[np.uint64(anchors[j])]
        H[i, i] += 1.0 if a == i else _RIDGE * (K[i, i] + K[a, a]) + 1e-100
    return H


@compiled
def _solve(U: np.ndarray, slopes: np.ndarray, moving: np.ndarray, out: np.ndarray) -> None:
    """UᵀU out = slopes on the moving variables, and zero on the others."""
    for i in range(len(U)):
        out[i] = slopes[i]
    for i in range(len(U)):
        if moving[i]:
            out[i] /= U[i, i]
            value, line, rest = out[i], U[i, i + 1 :], out[i + 1 :]
            for j in range(len(rest)):
                rest[j] -= value * line[j]
        else:
            out[i] = 0.0
    for i in range(len(U) - 1, -1, -1):
        if moving[i]:
            out[i] = (out[i] - np.dot(U[i, i + 1 :], out[i + 1 :])) / U[i, i]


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
