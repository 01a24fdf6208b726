"""Compiled loops over tiles of K and rows of X, in the precision of their arrays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmqp._compiling.functions import compiled

# The series of 2^x. For |x| ≤ ½ the first term left out is 1.7e-16, or about 2 roundings of the
# value. Evaluating it costs under 4 more, as the leading 1 is exact and the rest is under 0.42.
_SERIES = tuple(math.log(2) ** power / math.factorial(power) for power in range(13))
# Adding this rounds to a whole number, and leaves that number in the lowest bits.
_ROUNDER = 1.5 * 2**52
# 2 to this power is about exp(−300). Products of two such entries are still not denormal.
_LEAST_POWER = -430.0
# The same in single precision, where the first term left out is 1.2e-7.
_SINGLE_SERIES = tuple(map(np.float32, _SERIES[:7]))
_SINGLE_ROUNDER, _LEAST_SINGLE_POWER = np.float32(1.5 * 2**23), np.float32(-40)
# The rows that a sparse and a dense tile spans, so that it stays in the CPU's cache.
_PANEL, _DENSE_PANEL = 128, 256
# A running sum is over this many lines. ``columns.COMPILED_SUM`` counts on it.
_LINES = 24


@compiled
def _exp2(x: float) -> float:
    """In a form that LLVM vectorises. Below the clip lie denormal numbers, which are slow."""
    x = min(max(x, _LEAST_POWER), 0.0)
    rounded = x + _ROUNDER
    x -= rounded - _ROUNDER
    c = _SERIES
    x2 = x * x
    x4 = x2 * x2
    low = c[1] + c[2] * x + (c[3] + c[4] * x) * x2
    middle = c[5] + c[6] * x + (c[7] + c[8] * x) * x2
    high = c[9] + c[10] * x + (c[11] + c[12] * x) * x2
    series = 1.0 + x * (low + (middle + high * x4) * x4)
    # Adding the whole part to the bits of the exponent multiplies by that power of two.
    bits = np.float64(series).view(np.int64) + (np.float64(rounded).view(np.int64) << 52)
    return np.int64(bits).view(np.float64)  # type: ignore[return-value]


@compiled
def _single_exp2(x: np.float32) -> np.float32:
    x = min(max(x, _LEAST_SINGLE_POWER), np.float32(0))
    rounded = x + _SINGLE_ROUNDER
    x -= rounded - _SINGLE_ROUNDER
    c = _SINGLE_SERIES
    series = c[0] + x * (c[1] + x * (c[2] + x * (c[3] + x * (c[4] + x * (c[5] + x * c[6])))))
    bits = np.float32(series).view(np.int32) + (np.float32(rounded).view(np.int32) << 23)
    return np.int32(bits).view(np.float32)  # type: ignore[return-value]


@compiled
def _exp(x: Any) -> Any:
    """In the precision of x, which is at most zero but for rounding."""
    if isinstance(x, np.float32):
        return _single_exp2(np.float32(x) * np.float32(1 / math.log(2)))
    return _exp2(x * (1 / math.log(2)))


@compiled
def gaussian(dots: np.ndarray, scale: float, left: np.ndarray, right: np.ndarray) -> None:
    """exp(scale·dots[i, j] − left[i] − right[j]), in place."""
    for i in range(len(left)):
        line, own = dots[i], left[i]
        for j in range(len(right)):
            line[j] = _exp(scale * line[j] - own - right[j])


@compiled
def sparse_dots(left: tuple, right: tuple, width: int, out: np.ndarray) -> None:
    """out = left·rightᵀ for CSR triples. Right rows are spread into a panel, a few at a time."""
    values, features, starts = left
    others, places, bounds = right
    panel, line = np.zeros((width, _PANEL), out.dtype), np.zeros(_PANEL, out.dtype)
    zero = line[0]
    for first in range(0, out.shape[1], _PANEL):
        count = min(_PANEL, out.shape[1] - first)
        for j in range(count):
            for at in range(bounds[first + j], bounds[first + j + 1]):
                panel[np.uint64(places[at]), j] = others[at]
        for i in range(len(out)):
            last = starts[i + 1] - 1
            for at in range(starts[i], last + 1, 4):  # Four features to one pass over the line.
                # Past the row's end its last feature is read again, and multiplied by zero.
                at2, at3, at4 = min(at + 1, last), min(at + 2, last), min(at + 3, last)
                a, b = values[at], values[at2] if at2 > at else zero
                c, d = values[at3] if at3 > at2 else zero, values[at4] if at4 > at3 else zero
                p, q = np.uint64(features[at]), np.uint64(features[at2])
                r, s = np.uint64(features[at3]), np.uint64(features[at4])
                for j in range(_PANEL):
                    line[j] += a * panel[p, j] + b * panel[q, j] + c * panel[r, j] + d * panel[s, j]
            target = out[i, first:]
            for j in range(count):
                target[j], line[j] = line[j], 0.0
        for j in range(count):
            for at in range(bounds[first + j], bounds[first + j + 1]):
                panel[np.uint64(places[at]), j] = 0.0


@compiled
def _carry(sums: np.ndarray, done: int, count: int, out: np.ndarray) -> None:
    """Move a group's sums to ``out``. One long running sum would round more than is allowed for."""
    if done % _LINES == 0 or done == count:
        for j in range(len(sums)):
            out[j] += sums[j]
            sums[j] = 0.0


@compiled
def _add_gaussian_tile(dots: np.ndarray, first: int, job: tuple) -> None:
    """Add to the sum a tile of inner products, whose columns start at ``first``."""
    scale, left, right, factors, out, store, slots, offset = job
    width = dots.shape[1]
    others = right[first : first + width]
    sums = np.zeros(width, dots.dtype)
    for i in range(len(dots)):
        line, own, factor = dots[i], left[i], factors[i]
        for j in range(width):
            line[j] = _exp(scale * line[j] - own - others[j])
            sums[j] += factor * line[j]
        _carry(sums, i + 1, len(dots), out[first:])
        if slots[i] >= 0:
            kept = store[slots[i], offset + first :]
            for j in range(width):
                kept[j] = line[j]


@compiled
def dense_gaussian_sums(left: np.ndarray, right: np.ndarray, job: tuple) -> None:
    """``Gram.accumulate`` for the RBF kernel, in tiles that never leave the CPU's cache."""
    space = np.empty(len(left) * _DENSE_PANEL, left.dtype)
    for first in range(0, len(right), _DENSE_PANEL):
        panel = right[first : first + _DENSE_PANEL]
        dots = space[: len(left) * len(panel)].reshape(len(left), len(panel))
        np.dot(left, panel.T, dots)
        _add_gaussian_tile(dots, first, job)


@compiled
def sparse_gaussian_sums(left: tuple, right: tuple, width: int, job: tuple) -> None:
    """As ``dense_gaussian_sums``, for CSR triples."""
    others, places, bounds = right
    count = len(left[2]) - 1
    space = np.empty(count * _PANEL, others.dtype)
    for first in range(0, len(bounds) - 1, _PANEL):
        some = bounds[first : first + _PANEL + 1]
        dots = space[: count * (len(some) - 1)].reshape(count, len(some) - 1)
        sparse_dots(left, (others, places, some), width, dots)
        _add_gaussian_tile(dots, first, job)


@compiled
def add_lines(
    store: np.ndarray, slots: np.ndarray, factors: np.ndarray, first: int, out: np.ndarray
) -> None:
    """out += factors @ store[slots, first : first + len(out)], without the copy."""
    sums = np.zeros(len(out), store.dtype)
    for k in range(len(slots)):
        line, factor = store[slots[k], first : first + len(out)], factors[k]
        for j in range(len(out)):
            sums[j] += factor * line[j]
        _carry(sums, k + 1, len(slots), out)


@compiled
def gather(store: np.ndarray, slots: np.ndarray, positions: np.ndarray, out: np.ndarray) -> None:
    """out[k] = store[slots[k], positions], where slots[k] is not negative."""
    for k in range(len(slots)):
        if slots[k] >= 0:
            line = store[slots[k]]
            for j in range(len(positions)):
                out[k, j] = line[np.uint64(positions[j])]


@compiled
def sparse_moments(rows: tuple, weights: np.ndarray, out: np.ndarray) -> None:
    """Fill ``out``, all zeros, with Σ weight·(z, 1)(z, 1)ᵀ over CSR rows with sorted indices."""
    values, features, starts = rows
    last = out[-1]
    for row in range(len(weights)):
        if weights[row] == 0:
            continue
        start = np.uint64(starts[row])
        last[-1] += weights[row]
        for at in range(start, np.uint64(starts[row + 1])):
            line, factor = out[np.uint64(features[at])], weights[row] * values[at]
            last[np.uint64(features[at])] += factor
            for other in range(start, at + np.uint64(1)):
                line[np.uint64(features[other])] += factor * values[other]
    for i in range(len(out)):
        for j in range(i):
            out[j, i] = out[i, j]
