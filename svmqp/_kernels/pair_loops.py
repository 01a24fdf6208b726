"""Compiled loops over a strip of ``ClassBlocks``."""

from __future__ import annotations

import numpy as np

from svmqp._compiling.functions import compiled

# A block is transposed in bands of this many rows, so that the reads stay in the CPU's cache.
_BAND_ROWS = 32


@compiled
def pair_matrix(own: tuple, strip: np.ndarray, i: int, low: int, j: int, K: np.ndarray) -> None:
    """Fill K for the classes i and j, with i's rows first. The strip starts at class ``low``."""
    blocks, places, starts = own
    first, second = starts[i + 1] - starts[i], starts[j + 1] - starts[j]
    left = starts[j] - starts[low]
    for a in range(first):
        line, near, far = K[a], blocks[places[i] + a * first :], strip[a, left:]
        for c in range(first):
            line[c] = near[c]
        line = line[first:]
        for c in range(second):
            line[c] = far[c]
    for a in range(second):
        line, near = K[first + a, first:], blocks[places[j] + a * second :]
        for c in range(second):
            line[c] = near[c]
    for top in range(0, first, _BAND_ROWS):
        for a in range(second):
            for c in range(top, min(top + _BAND_ROWS, first)):
                K[first + a, np.uint64(c)] = strip[np.uint64(c), np.uint64(left + a)]


@compiled
def pair_sums(
    own: tuple, strip: np.ndarray, i: int, low: int, high: int, beta: np.ndarray, out: np.ndarray
) -> None:
    """Add Kβ to ``out``, for each pair in the strip."""
    blocks, places, starts = own
    for j in range(low, high):
        # Each class's own block, and then the block between the two, read both ways.
        for one, other in ((i, j), (j, i)):
            size, sums = starts[one + 1] - starts[one], out[other, starts[one] :]
            for a in range(size):
                factor, line = beta[other, starts[one] + a], blocks[places[one] + a * size :]
                if factor != 0:
                    for c in range(size):
                        sums[c] += factor * line[c]
        factors, sums = beta[i, starts[j] : starts[j + 1]], out[i, starts[j] :]
        terms, count = np.empty(len(factors), np.int64), 0
        for c in range(len(factors)):
            terms[count] = c
            count += factors[c] != 0
        for a in range(len(strip)):
            factor = beta[j, starts[i] + a]
            line = strip[a, starts[j] - starts[low] :]
            if factor != 0:
                for c in range(len(factors)):
                    sums[c] += factor * line[c]
            total = 0.0
            for k in range(count):
                term = np.uint64(terms[k])
                total += factors[term] * line[term]
            out[j, starts[i] + a] += total
