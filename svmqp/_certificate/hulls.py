"""Evidence that no hard margin exists: a point in the convex hulls of both classes."""

from __future__ import annotations

import math

import numpy as np
import scipy.sparse as sp
from scipy.optimize import nnls
from sklearn.preprocessing import PolynomialFeatures

from svmqp._exceptions import NotSeparableError, Witness
from svmqp._kernels.given import StoredGram
from svmqp._kernels.kernel import dense
from svmqp._problem.problem import Problem
from svmqp._rounding import EPS

# A witness on some of the rows is a witness on all, so the search may keep to a sample.
_QUICK_COLUMNS = 300
_MOST_ENTRIES = 8_000_000
_MOST_MONOMIALS = 2000
_MOST_KERNEL_ROWS = 1500
# Each coordinate of the two combinations must agree to this share of its size on their rows.
_AGREEMENT = 1e-12
# Until a solver has failed to separate the rows, a thin margin must not pass for rounding.
_QUICK_AGREEMENT = 1e-14


def refuse_inseparable(problem: Problem, lam: np.ndarray | None = None) -> None:
    """Raise ``NotSeparableError`` if a witness can be found.

    Without ``lam`` the search is quick. With it, the search is thorough, and tries first the rows
    where ``lam`` is large, which is where a diverging dual points.
    """
    if problem.task != "classification":
        return
    weights = None if problem.X.dtype.kind in "OV" else _contradiction(problem)
    if weights is None and not problem.kernel.separates_distinct_rows:
        weights = _meeting_point(problem, lam)
    if weights is not None:
        raise NotSeparableError(
            "The rows are not separable with this kernel, so the hard margin has no solution: "
            f"a convex combination of each class, on {np.count_nonzero(weights)} rows in all, "
            "gives the same point. Use a soft penalty, such as 'l1'.",
            _witness(problem, weights),
        )


def _witness(problem: Problem, weights: np.ndarray) -> Witness:
    distance = math.sqrt(problem.gram.expand(problem.y * weights).norm)
    point = problem.X.T @ (weights / 2) if problem.kernel.is_linear else None
    by_row = np.zeros(problem.given_rows)
    by_row[problem.rows] = weights
    return Witness(by_row, point, distance)


def _contradiction(problem: Problem) -> np.ndarray | None:
    """Two equal rows with opposite labels."""
    X, seen = problem.X, dict[bytes, int]()
    for row in range(problem.n):
        if sp.issparse(X):
            span = slice(X.indptr[row], X.indptr[row + 1])
            stored = X.data[span] != 0
            key = X.indices[span][stored].tobytes() + X.data[span][stored].tobytes()
        else:
            key = (
                X[row] + 0 if X.dtype.kind == "f" else X[row]
            ).tobytes()  # Adding zero turns −0 into 0.
        first = seen.setdefault(key, row)
        if problem.y[first] != problem.y[row]:
            return np.bincount([first, row], minlength=problem.n).astype(float)
    return None


def _meeting_point(problem: Problem, lam: np.ndarray | None) -> np.ndarray | None:
    order = np.random.default_rng(0).permutation(problem.n)
    if lam is not None:
        order = order[np.argsort(-lam[order], kind="stable")]
    # Classes take turns, so that a rare one is in every sample.
    turn = np.where(problem.y[order] > 0, np.cumsum(problem.y[order] > 0), 0)
    turn += np.where(problem.y[order] < 0, np.cumsum(problem.y[order] < 0), 0)
    order = order[np.argsort(turn, kind="stable")]
    features = _features(problem, order, thorough=lam is not None)
    if features is None:
        return None
    rows = order[: len(features)]
    found = _common_point(
        features, problem.y[rows], _QUICK_AGREEMENT if lam is None else _AGREEMENT
    )
    if found is None:
        return None
    weights = np.zeros(problem.n)
    weights[rows] = found
    return weights


def _features(problem: Problem, order: np.ndarray, thorough: bool) -> np.ndarray | None:
    """Coordinates in feature space, up to an affine map, for the first rows of ``order``."""
    kernel, d = problem.kernel, problem.d
    monomials = kernel.monomial_count(d) < math.inf
    width = math.comb(d + kernel.degree, d) if monomials else d
    if not (kernel.is_linear or (monomials and width <= _MOST_MONOMIALS)):
        rows = order[: _MOST_KERNEL_ROWS if thorough else _QUICK_COLUMNS]
        features = StoredGram(problem.gram.square(rows)).factor().features
        return features if features.shape[1] < len(rows) else None
    if not thorough and width > _QUICK_COLUMNS:
        return None
    count = max(_MOST_ENTRIES // width, 2) if thorough else 20 * width + 1000
    X = problem.X[order[:count]]
    if kernel.is_linear:
        return dense(X[:, np.unique(X.indices)] if sp.issparse(X) else X)
    if kernel.coef0 > 0:  # All polynomials up to a degree: a set that no shift changes.
        return PolynomialFeatures(kernel.degree).fit_transform(_standard(dense(X)))
    X = dense(X) / np.maximum(np.abs(dense(X)).max(axis=0), 1e-300)
    return PolynomialFeatures((kernel.degree,) * 2, include_bias=False).fit_transform(X)


def _standard(Z: np.ndarray) -> np.ndarray:
    Z = Z - np.median(Z, axis=0)
    return Z / np.maximum(np.abs(Z).max(axis=0), 1e-300)


def _common_point(features: np.ndarray, y: np.ndarray, agreement: float) -> np.ndarray | None:
    Z = _standard(features)
    system = np.vstack([Z.T * y, y > 0, y < 0])
    target = np.append(np.zeros(Z.shape[1]), [1.0, 1.0])
    try:
        weights, residual = nnls(system, target, maxiter=20 * sum(system.shape))
    except RuntimeError:
        return None
    if residual > 1e-9:
        return None
    weights[weights < 16 * EPS] = 0
    for side in (y > 0, y < 0):
        weights[side] /= weights[side].sum()
    used = weights > 0
    difference = (weights * y) @ Z
    return weights if (np.abs(difference) <= agreement * np.abs(Z[used]).max(0)).all() else None
