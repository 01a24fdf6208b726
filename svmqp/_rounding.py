"""The worst case of floating-point rounding.

A sum or inner product of k terms, taken in any order, is off by at most k·UNIT times the sum of the
terms' sizes (Higham, Accuracy and Stability of Numerical Algorithms, chapter 3). Every allowance in
the certificate is a count of such roundings.
"""

from __future__ import annotations

import sys

import numpy as np

EPS = sys.float_info.epsilon
#: One rounding. The 1% to spare covers products of roundings, and the rounding of the allowances.
UNIT = 0.505 * EPS
#: Equal to UNIT on platforms whose long double is float64.
LONG_UNIT = 0.505 * float(np.finfo(np.longdouble).eps)
#: The library's exp, log and pow are taken to be right to this many roundings.
LIBRARY_ROUNDINGS = 4
#: A sum of squares below this may have lost its digits.
UNDERFLOW = 1e-280


def long_dot(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """a·b, summed in long double, and a bound on its error."""
    terms = np.flatnonzero(a)
    a, b = a[terms], b[terms]
    value = float(a.astype(np.longdouble) @ b.astype(np.longdouble))
    return value, UNIT * abs(value) + (len(terms) + 1) * LONG_UNIT * float(np.abs(a) @ np.abs(b))


def two_sum(a: np.ndarray, b: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """The rounded a + b, and exactly what the rounding lost (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)
