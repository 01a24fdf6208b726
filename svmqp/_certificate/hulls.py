"""Evidence that no model meets hard margins: a combination of them that reads 0 ≥ 1.

By Farkas's lemma, no w and b meet y (<w, x> − b) ≥ m and G w ≥ h exactly when some λ, μ ≥ 0 have

    Σ λ y x + Gᵀμ = 0,    yᵀλ = 0 (if there is a b),    mᵀλ + hᵀμ > 0.

For a plain classifier that is a point in the convex hulls of both classes. Non-negative least
squares looks for λ and μ, and they count only once these three conditions have been checked.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.optimize import nnls
from sklearn.preprocessing import PolynomialFeatures

from svmqp._exceptions import NotSeparableError, Witness, setting
from svmqp._kernels.given import StoredGram
from svmqp._kernels.kernel import dense
from svmqp._problem.problem import Problem
from svmqp._problem.tasks import TASKS
from svmqp._rounding import EPS, TINY

# A witness on some of the rows is a witness on all, so a search may keep to a sample. These sizes
# trade the chance of finding one against the time that a search in vain takes.
_QUICK_COLUMNS, _QUICK_ROWS_PER_COLUMN, _QUICK_ROWS = 300, 20, 1000
_MOST_ENTRIES, _MOST_MONOMIALS, _MOST_KERNEL_ROWS = 8_000_000, 2000, 1500
# Non-negative least squares cannot be stopped, and takes about this long per entry and pivot.
_SECONDS_PER_OPERATION = 3e-9
# Each coordinate of the combination must vanish to this share of its size on the rows that it uses.
_AGREEMENT = 1e-12
# Until a solver has failed to separate the rows, a thin margin must not pass for rounding.
_QUICK_AGREEMENT = 1e-14
# mᵀλ + hᵀμ must be this share of its terms, which is far more than the agreement could explain.
_LEAST_GAIN = 1e-9


@dataclass(frozen=True, eq=False)
class _Combination:
    """λ for each margin constraint, and whether constraints on w take part."""

    lam: np.ndarray
    uses_constraints: bool = False


def refuse_inseparable(
    problem: Problem, lam: np.ndarray | None = None, seconds: float = math.inf
) -> None:
    """Raise ``NotSeparableError`` if a witness can be found within about ``seconds``.

    Without ``lam`` the search is quick. With it, the search is thorough, and tries first the rows
    where ``lam`` is large, which is where a diverging dual points.
    """
    found = None if problem.X.dtype.kind in "OV" else _conflicting_copies(problem)
    if found is None and not problem.kernel.separates_distinct_rows:
        found = _vanishing_combination(problem, lam, seconds)
    if found is not None:
        witness = None if found.uses_constraints else _witness(problem, found.lam)
        raise NotSeparableError(_message(problem, found), witness)


def _message(problem: Problem, found: _Combination) -> str:
    rows, soft = np.count_nonzero(problem.fold(found.lam)), "a soft penalty, such as 'l1'"
    limits = "with this kernel"
    cures = [f"use {soft}"]
    if found.uses_constraints:
        limits = "under these constraints"
        cures.append("widen the constraints")
    if not problem.fit_intercept:
        limits += " and no intercept"
    if TASKS[problem.task].has_targets:
        epsilon = setting("epsilon", problem.epsilon)
        cause = f"No model {limits} comes within {epsilon} of every target"
        evidence = f"{rows} rows already rule one out"
        cures.append("raise epsilon")
        if not found.uses_constraints:
            lacking = float(found.lam @ problem.margins / found.lam.sum())
            cures[-1] += f" to at least {(problem.epsilon or 0.0) + lacking:.3g}"
    else:
        cause = f"The rows are not separable {limits}"
        evidence = (
            f"a convex combination of each class, on {rows} rows in all, gives the same point"
        )
        if found.uses_constraints or not problem.fit_intercept:
            evidence = f"the margins of {rows} of them cannot all hold"
    cure = ", or ".join(cures)
    return f"{cause}, so the hard margin has no solution: {evidence}. {cure.capitalize()}."


def _witness(problem: Problem, lam: np.ndarray) -> Witness:
    lam = lam / lam.sum() * (2 if problem.fit_intercept else 1)
    distance = math.sqrt(problem.gram.expand(problem.fold(problem.y * lam)).norm)
    weights, point = problem.fold(lam), None
    if problem.kernel.is_linear and problem.fit_intercept:
        point = problem.X.T @ (weights / 2)
    by_row = np.zeros(problem.given_rows)
    by_row[problem.rows] = weights
    return Witness(by_row, point, distance)


def _conflicting_copies(problem: Problem) -> _Combination | None:
    """Two equal rows, one of which wants a higher score than the other allows."""
    group = problem.unfold(_first_copies(problem))
    wanted = problem.margins - problem.margin_rounding
    up, down = problem.y > 0, problem.y < 0
    highest = np.full(problem.n, -np.inf)
    np.maximum.at(highest, group[up], wanted[up])
    overlap = np.where(down, highest[group] + wanted, -np.inf)
    lowered = int(np.argmax(overlap))
    if not overlap[lowered] > 0:
        return None
    raised = int(np.argmax(np.where(up & (group == group[lowered]), wanted, -np.inf)))
    return _Combination(np.bincount([raised, lowered], minlength=problem.n).astype(float))


def _first_copies(problem: Problem) -> np.ndarray:
    """For each row, the number of the first row that equals it."""
    X = problem.X
    if sp.issparse(X):
        X = X.copy()
        X.eliminate_zeros()
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        keys = (X.indices[span].tobytes() + X.data[span].tobytes() for span in spans)
    elif X.dtype.kind == "f":
        keys = ((row + 0).tobytes() for row in X)  # Adding zero turns −0 into 0.
    else:
        keys = (row.tobytes() for row in X)
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(key, number) for number, key in enumerate(keys)])


def _vanishing_combination(
    problem: Problem, hint: np.ndarray | None, seconds: float
) -> _Combination | None:
    order = _likeliest_first(problem, hint)
    features = _features(problem, order % problem.gram.n, thorough=hint is not None)
    if features is None:
        return None
    rows = order[: len(features)]
    on_w = len(problem.constraints.h) if problem.constraints else 0
    count, width = len(rows) + on_w, features.shape[1]
    too_slow = _SECONDS_PER_OPERATION * count * width * min(count, width) > seconds
    if too_slow or on_w * width > _MOST_ENTRIES:
        return None
    left, right = _inequalities(problem, rows, features)
    weights = _checked_weights(
        left, right, len(rows), _QUICK_AGREEMENT if hint is None else _AGREEMENT
    )
    if weights is None:
        return None
    lam = np.zeros(problem.n)
    lam[rows] = weights[: len(rows)]
    if not lam.any():  # The constraints alone are to blame, and they have a check of their own.
        return None
    return _Combination(lam, uses_constraints=bool(weights[len(rows) :].any()))


def _likeliest_first(problem: Problem, hint: np.ndarray | None) -> np.ndarray:
    """The margin constraints. The two signs take turns, so that a rare class is in every sample."""
    order = np.random.default_rng(0).permutation(problem.n)
    if hint is not None:
        order = order[np.argsort(-hint[order], kind="stable")]
    positive = problem.y[order] > 0
    turn = np.where(positive, np.cumsum(positive), np.cumsum(~positive))
    return order[np.argsort(turn, kind="stable")]


def _features(problem: Problem, order: np.ndarray, thorough: bool) -> np.ndarray | None:
    """Coordinates that give the same models as the kernel, for the first rows of ``order``."""
    kernel, d = problem.kernel, problem.d
    has_monomials = kernel.monomial_count(d) < math.inf
    width = math.comb(d + kernel.degree, d) if has_monomials else d
    if not (kernel.is_linear or (has_monomials and width <= _MOST_MONOMIALS)):
        rows = order[: _MOST_KERNEL_ROWS if thorough else _QUICK_COLUMNS]
        features = StoredGram(problem.gram.square(rows)).factor().features
        return features if features.shape[1] < len(np.unique(rows)) else None
    if thorough:
        count = max(_MOST_ENTRIES // width, 2)
    elif width <= _QUICK_COLUMNS:
        count = _QUICK_ROWS_PER_COLUMN * width + _QUICK_ROWS
    else:
        return None
    X = problem.X[order[:count]]
    if kernel.is_linear:
        if sp.issparse(X) and not problem.constraints:
            X = X[:, np.unique(X.indices)]
        return dense(X)
    X = dense(X)
    if kernel.coef0 > 0:  # All polynomials up to a degree: a set that no shift changes.
        X = X - np.median(X, axis=0)
        return PolynomialFeatures(kernel.degree).fit_transform(X / _sizes(X, axis=0))
    one_degree = PolynomialFeatures((kernel.degree, kernel.degree), include_bias=False)
    return one_degree.fit_transform(X / _sizes(X, axis=0))


def _inequalities(
    problem: Problem, rows: np.ndarray, features: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """left·u ≥ right, with entries of about one: the margins of ``rows``, and then G w ≥ h."""
    y, right = problem.y[rows], problem.margins[rows]
    rounding = np.broadcast_to(problem.margin_rounding, problem.n)[rows]
    if problem.fit_intercept:  # b takes up any shift of the rows, or of the targets.
        features = np.column_stack([features - np.median(features, axis=0), np.ones(len(rows))])
        if problem.targets is not None:
            right = right - y * np.median(problem.targets)
    right = right - rounding
    unit = float(_sizes(right, axis=0))
    scales = _sizes(features, axis=0)
    left, right = features / scales * y[:, None], right / unit
    if not problem.constraints:
        return left, right
    G = np.pad(dense(problem.constraints.G), ((0, 0), (0, int(problem.fit_intercept)))) / scales
    h = problem.constraints.h / unit
    lengths = _sizes(np.column_stack([G, h]), axis=1)
    return np.vstack([left, G / lengths[:, None]]), np.append(right, h / lengths)


def _sizes(values: np.ndarray, axis: int) -> np.ndarray:
    """The largest magnitudes along an axis, or one where all are zero."""
    largest = np.abs(values).max(axis=axis)
    return np.where(largest > TINY, largest, 1.0)


def _checked_weights(
    left: np.ndarray, right: np.ndarray, margin_count: int, agreement: float
) -> np.ndarray | None:
    """Weights ≥ 0 under which the left sides cancel, and the right sides add up to more than 0."""
    system = np.vstack([left.T, right])
    target = np.append(np.zeros(left.shape[1]), 1.0)
    try:
        weights, _ = nnls(system, target, maxiter=20 * sum(system.shape))
    except RuntimeError:
        return None
    lam, mu = np.split(weights, [margin_count])
    margins, on_w = np.split(np.abs(left), [margin_count])
    rounding = 8 * EPS * lam.sum()  # lam and mu are views of the weights.
    lam[lam < rounding] = 0
    mu[mu * on_w.max(axis=1, initial=0) < rounding] = 0
    sizes = margins[lam > 0].max(axis=0, initial=0) * lam.sum() / 2 + mu @ on_w
    cancels = (np.abs(weights @ left) <= agreement * sizes).all()
    gains = weights @ right > _LEAST_GAIN * (weights @ np.abs(right))
    return weights if cancels and gains else None
