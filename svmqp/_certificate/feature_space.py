"""The rows in a kernel's feature space: as floats to find a witness, and exactly to prove it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp._certificate import exact_witness as exact
from svmqp._kernels.given import StoredGram
from svmqp._kernels.kernel import dense
from svmqp._problem.problem import Problem
from svmqp._rounding import TINY

# A witness on some of the rows is a witness on all, so a search may keep to a sample. These sizes
# trade the chance of finding one against the time that a search in vain takes.
_QUICK_COLUMNS, _QUICK_ROWS_PER_COLUMN, _QUICK_ROWS = 300, 20, 1000
MOST_ENTRIES, _MOST_MONOMIALS, _MOST_KERNEL_ROWS = 8_000_000, 2000, 1500


def _width(problem: Problem) -> int:
    kernel, d = problem.kernel, problem.d
    return math.comb(d + kernel.degree, d) if kernel.monomial_count(d) < math.inf else d


def has_coordinates(problem: Problem) -> bool:
    """Whether the kernel is linear, or a polynomial of few enough monomials to write out."""
    has_monomials = problem.kernel.monomial_count(problem.d) < math.inf
    return problem.kernel.is_linear or (has_monomials and _width(problem) <= _MOST_MONOMIALS)


def rough_features(problem: Problem, order: np.ndarray, thorough: bool) -> np.ndarray | None:
    """Floats that give about the same models as the kernel, for the first rows of ``order``."""
    if not has_coordinates(problem):
        rows = order[: _MOST_KERNEL_ROWS if thorough else _QUICK_COLUMNS]
        features = StoredGram(problem.gram.square(rows)).factor().features
        return features if features.shape[1] < len(np.unique(rows)) else None
    width = _width(problem)
    if thorough:
        count = max(MOST_ENTRIES // width, 2)
    elif width <= _QUICK_COLUMNS:
        count = _QUICK_ROWS_PER_COLUMN * width + _QUICK_ROWS
    else:
        return None
    return coordinates(problem, order[:count], np.asarray)


def coordinates(problem: Problem, rows: np.ndarray, numbers: Any) -> np.ndarray:
    """Columns that span the models on these rows. ``numbers`` makes floats or rationals."""
    kernel, X = problem.kernel, _dense_rows(problem, rows)
    if kernel.is_linear:
        return numbers(X)
    # All polynomials up to a degree are a set that no shift changes.
    centre = np.median(X, axis=0) * (kernel.coef0 > 0)
    _, exponents = np.frexp(largest_sizes(X - centre, axis=0))
    scaled = (numbers(X) - numbers(centre)) / numbers(np.ldexp(0.5, exponents))
    return exact.monomials(scaled, kernel.degree, with_lower=kernel.coef0 > 0)


def _dense_rows(problem: Problem, rows: np.ndarray) -> np.ndarray:
    X = problem.X[rows]
    if sp.issparse(X) and not problem.constraints:
        X = X[:, np.union1d(X.indices, 0)]
    return dense(X)


def exact_features(problem: Problem, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Rationals, a line for each row. Where a combination of the last vanishes, so does Σ λ y x.

    Any before the last are a part of it, and are quicker to rule out.
    """
    kernel = problem.kernel
    if has_coordinates(problem):
        yield coordinates(problem, rows, exact.rationals)
    elif kernel.is_of_inner_products:  # K is semidefinite, so βᵀKβ = 0 is enough.
        dots = exact.inner_products(exact.rationals(_dense_rows(problem, rows)))
        gamma, coef0 = exact.rationals([kernel.gamma, kernel.coef0])
        yield (dots * gamma + coef0) ** kernel.degree
    else:
        for columns in (rows, np.arange(problem.gram.n)):
            yield exact.rationals(np.unique(problem.gram.given.block(rows, columns), axis=1))


def largest_sizes(values: np.ndarray, axis: int) -> np.ndarray:
    """The largest magnitudes along an axis, or one where all are zero."""
    largest = np.abs(values).max(axis=axis)
    return np.where(largest > TINY, largest, 1.0)
