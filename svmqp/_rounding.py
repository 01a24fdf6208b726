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
#: One rounding to nearest is at most EPS/2. The 1% to spare covers the rounding of the allowances,
#: and products of roundings: (1 + EPS/2)^k − 1 is under k·UNIT for any k up to 1e14.
UNIT = 0.505 * EPS
#: Equal to UNIT on platforms whose long double is float64.
LONG_UNIT = 0.505 * float(np.finfo(np.longdouble).eps)
#: The library's exp, log and pow are taken to be right to this many roundings. That is 2 units in
#: the last place, twice what NumPy's own tests allow its float64 exp and log.
LIBRARY_ROUNDINGS = 4
#: The relative error of one function's value or slope. Each is a library function, and at most as
#: many roundings again in the arithmetic before it and after it.
FUNCTION_ROUNDING = 3 * LIBRARY_ROUNDINGS * UNIT
#: A sum of squares below this may have lost its digits. Above it, the terms that underflow lose
#: less than one rounding of the sum, if there are up to 1e11 of them and each loses TINY.
UNDERFLOW = 1e-280
#: At least what a figure loses by falling below the range of float64, even if it is flushed to
#: zero. The least normal number is 2.3e-308.
TINY = 1e-307
#: At least what a length loses when its square underflows.
SHORTEST = UNDERFLOW**0.5
#: A factor that covers 8e9 roundings of a product or a sum of positive figures. It saves counting
#: them where a bound need not be tight.
SPARE = 1 + 2.0**-20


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
    terms = np.flatnonzero(values != 0)  # A mask is searched five times as fast as floats are.
    return terms, len(terms)


def long_dot(a: np.ndarray, b: np.ndarray) -> tuple[Any, Any]:
    """a·b along the last axis, summed in long double, and a bound on its error."""
    terms, count = nonzero_terms(a)
    a, b = a[terms], b[terms]
    value = unwrapped(np.vecdot(a.astype(np.longdouble), b.astype(np.longdouble)).astype(float))
    sizes = unwrapped(np.vecdot(np.abs(a), np.abs(b)))
    # One rounding for the return to float64. In long double, one for each term and one to spare.
    return value, UNIT * abs(value) + (count + 1) * LONG_UNIT * sizes


def two_sum(a: np.ndarray | float, b: np.ndarray | float) -> tuple[Any, Any]:
    """The rounded a + b, and exactly what the rounding lost (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)
