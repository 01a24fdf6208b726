"""The worst case of floating-point rounding.

A sum or inner product of k terms, taken in any order, is off by at most k·UNIT times the sum of the
terms' sizes (Higham, Accuracy and Stability of Numerical Algorithms, chapter 3). Every allowance in
the certificate is a count of such roundings.
"""

from __future__ import annotations

import sys
from typing import Any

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
#: At least what a figure loses by falling below the range of float64.
TINY = 1e-307


def unwrapped(values: Any) -> Any:
    """A float for one problem, and the array itself for a stack of problems."""
    if isinstance(values, np.ndarray) and values.ndim:
        return values
    return float(values)


def as_column(values: Any) -> Any:
    """A figure of each problem in a stack, shaped to spread along that problem's line."""
    return values[:, None] if isinstance(values, np.ndarray) else values


def nonzero_terms(values: np.ndarray) -> tuple[Any, int]:
    """An index that leaves out terms of zero where that is simple, and how many it keeps."""
    if values.ndim > 1:
        return ..., values.shape[-1]
    return (terms := np.flatnonzero(values)), len(terms)


def long_dot(a: np.ndarray, b: np.ndarray) -> tuple[Any, Any]:
    """a·b along the last axis, summed in long double, and a bound on its error."""
    terms, count = nonzero_terms(a)
    a, b = a[terms], b[terms]
    value = unwrapped(np.vecdot(a.astype(np.longdouble), b.astype(np.longdouble)).astype(float))
    sizes = unwrapped(np.vecdot(np.abs(a), np.abs(b)))
    return value, UNIT * abs(value) + (count + 1) * LONG_UNIT * sizes


def two_sum(a: np.ndarray, b: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """The rounded a + b, and exactly what the rounding lost (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)
