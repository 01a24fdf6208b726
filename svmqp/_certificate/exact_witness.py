"""Farkas's three conditions, decided in rational arithmetic. Every float is taken as exact.

A combination that vanishes only to rounding proves nothing: a column of times since 1970 can hide,
in its last digits, all that another column adds to a polynomial kernel.
"""

from __future__ import annotations

import math
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat
from scipy.linalg import qr, solve_triangular

# A column is taken to depend on the others if they leave less than this share of it.
_DEPENDENT = 1e-9

rationals: Any = np.frompyfunc(lambda x: fmpq(*float(x).as_integer_ratio()), 1, 1)


def monomials(X: np.ndarray, degree: int, with_lower: bool) -> np.ndarray:
    """The products of ``degree`` columns, or of up to that many. X holds floats or rationals."""
    ones = X[:, :1] * 0 + 1
    columns = list(np.hstack([X, ones]).T if with_lower else X.T)
    factors = combinations_with_replacement(columns, degree)
    return np.column_stack([math.prod(each, start=ones[:, 0]) for each in factors])


def inner_products(X: np.ndarray) -> np.ndarray:
    matrix = fmpq_mat(X.tolist())
    return np.array((matrix * matrix.transpose()).tolist())


def proven_weights(left: np.ndarray, right: np.ndarray, guess: np.ndarray) -> np.ndarray | None:
    """Weights ≥ 0 near ``guess`` under which the lines of ``left`` cancel, and ``right`` gains.

    The equations are solved for as many weights as they fix, and the others keep their guesses.
    """
    reduced, rank = fmpq_mat(left.T.tolist()).rref()
    if rank == len(guess):
        return None
    weights = rationals(guess)
    if rank:
        lines = np.array(reduced.tolist()[:rank])
        fixed = (lines != 0).argmax(axis=1)
        free = np.setdiff1d(np.arange(len(guess)), fixed)
        weights[fixed] = -lines[:, free] @ weights[free]
    return weights.astype(float) if (weights >= 0).all() and weights @ right > 0 else None


def magnify_noise(features: np.ndarray) -> bool:
    """Replace rational columns that depend on the others to rounding, and say if there were any.

    A rounded sum of two columns is a third direction, which a witness must cancel too, and which
    float64 cannot see. So the others' part is taken out of such a column exactly.
    """
    rough = features.astype(float)
    sizes = np.maximum(np.abs(rough).max(axis=0), np.finfo(float).tiny)
    R, order = qr(rough / sizes, mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(np.diag(R)) > _DEPENDENT * abs(R[0, 0]))
    kept, dependent = order[:rank], order[rank:]
    if not (rank and len(dependent)):
        return False
    shares = solve_triangular(R[:rank, :rank], R[:rank, rank : len(order)])
    shares = rationals(shares * sizes[dependent] / sizes[kept, None])
    explained = fmpq_mat(features[:, kept].tolist()) * fmpq_mat(shares.tolist())
    features[:, dependent] -= np.array(explained.tolist())
    return True
