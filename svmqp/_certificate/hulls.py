"""Evidence that no model meets hard margins: a combination of them that reads 0 ≥ 1.

By Farkas's lemma, no w and b meet y (<w, x> − b) ≥ m and G w ≥ h exactly when some λ, μ ≥ 0 have

    Σ λ y x + Gᵀμ = 0,    yᵀλ = 0 (if there is a b),    mᵀλ + hᵀμ > 0.

For a plain classifier that is a point in the convex hulls of both classes. Non-negative least
squares looks for λ and μ, and they count only once these three conditions have been shown to hold
exactly, for the kernel itself and not for a rounded copy of it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.optimize import nnls

from svmqp._certificate import exact_witness as exact
from svmqp._certificate.feature_space import (
    MOST_ENTRIES,
    coordinates,
    exact_features,
    has_coordinates,
    largest_sizes,
    rough_features,
)
from svmqp._exceptions import NotSeparableError, Witness, setting
from svmqp._kernels.kernel import dense
from svmqp._problem.problem import Problem
from svmqp._problem.tasks import TASKS

# Non-negative least squares cannot be stopped, and takes about this long per entry and pivot.
_SECONDS_PER_OPERATION = 3e-9
# A search with magnified noise holds each entry as a rational, and so keeps to fewer. Each of its
# rounds shrinks a column by 1e-16.
_MOST_EXACT_ENTRIES, _MOST_ROUNDS = 400_000, 6
# A combination is worth the exact check if it vanishes to this share of its terms.
_AGREEMENT = 1e-9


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
    if problem.has_own_margins and problem.margins.min() <= 0:
        return  # Such margins may be met where the hulls overlap.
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
    features = rough_features(problem, order % problem.gram.n, thorough=hint is not None)
    if features is None:
        return None
    rows = order[: len(features)]
    on_w = len(problem.constraints.h) if problem.constraints else 0
    count, width = len(rows) + on_w, features.shape[1]
    too_slow = _SECONDS_PER_OPERATION * count * width * min(count, width) > seconds
    if too_slow or on_w * width > MOST_ENTRIES:
        return None
    guess = _guessed_weights(*_inequalities(problem, rows, features))
    if guess is None:
        return None
    found = _proven(problem, rows, guess)
    if found is None and has_coordinates(problem) and not problem.constraints:
        used = guess > 0
        rows = np.append(rows[used], rows[~used][: _MOST_EXACT_ENTRIES // width])
        return _despite_noise(problem, rows)
    return found


def _despite_noise(problem: Problem, rows: np.ndarray) -> _Combination | None:
    """The search again, where columns that depend on others to rounding have spoilt the first."""
    features = coordinates(problem, rows % problem.gram.n, exact.rationals)
    if problem.fit_intercept:
        features = np.column_stack([features - features[0], exact.rationals(np.ones(len(rows)))])
    # A product of noisy columns is smaller again, so each degree takes a round.
    for _ in range(1 if problem.kernel.is_linear else min(problem.kernel.degree, _MOST_ROUNDS)):
        if not exact.magnify_noise(features):
            return None
        guess = _guessed_weights(*_inequalities(problem, rows, features.astype(float)))
        if guess is None:
            return None
        if found := _proven(problem, rows, guess):
            return found
    return None


def _proven(problem: Problem, rows: np.ndarray, guess: np.ndarray) -> _Combination | None:
    """``guess`` has a weight for each of ``rows``, and then for each constraint on w."""
    lam, mu = np.split(guess, [len(rows)])
    rows, limits = rows[lam > 0], np.flatnonzero(mu)
    if not len(rows):  # The constraints alone are to blame, and they have a check of their own.
        return None
    rounding = np.broadcast_to(problem.margin_rounding, problem.n)
    right = exact.rationals(problem.margins[rows]) - exact.rationals(rounding[rows])
    if problem.constraints:
        right = np.append(right, exact.rationals(problem.constraints.h[limits]))
    for features in exact_features(problem, rows % problem.gram.n):
        intercept = exact.rationals(np.ones((len(rows), int(problem.fit_intercept))))
        left = np.hstack([features, intercept]) * problem.y[rows, None].astype(int)
        if problem.constraints:
            left = np.vstack([left, exact.rationals(_on_w(problem)[limits])])
        weights = exact.proven_weights(left, right, guess[guess > 0])
        if weights is None or not weights[: len(rows)].any():
            return None
    assert weights is not None
    lam = np.bincount(rows, weights[: len(rows)], problem.n)
    return _Combination(lam, uses_constraints=bool(weights[len(rows) :].any()))


def _likeliest_first(problem: Problem, hint: np.ndarray | None) -> np.ndarray:
    """The margin constraints. The two signs take turns, so that a rare class is in every sample."""
    order = np.random.default_rng(0).permutation(problem.n)
    if hint is not None:
        order = order[np.argsort(-hint[order], kind="stable")]
    positive = problem.y[order] > 0
    turn = np.where(positive, np.cumsum(positive), np.cumsum(~positive))
    return order[np.argsort(turn, kind="stable")]


def _on_w(problem: Problem) -> np.ndarray:
    """G, with a column of zeros for any intercept."""
    assert problem.constraints is not None
    return np.pad(dense(problem.constraints.G), ((0, 0), (0, int(problem.fit_intercept))))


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
    unit = float(largest_sizes(right, axis=0))
    scales = largest_sizes(features, axis=0)
    left, right = features / scales * y[:, None], right / unit
    if not problem.constraints:
        return left, right
    G, h = _on_w(problem) / scales, problem.constraints.h / unit
    lengths = largest_sizes(np.column_stack([G, h]), axis=1)
    return np.vstack([left, G / lengths[:, None]]), np.append(right, h / lengths)


def _guessed_weights(left: np.ndarray, right: np.ndarray) -> np.ndarray | None:
    """Weights ≥ 0 under which the left sides about cancel, and the right sides add up to 1."""
    system = np.vstack([left.T, right])
    target = np.append(np.zeros(left.shape[1]), 1.0)
    try:
        weights, _ = nnls(system, target, maxiter=20 * sum(system.shape))
    except RuntimeError:
        return None
    cancels = np.abs(weights @ left).max(initial=0) <= _AGREEMENT * weights.sum()
    return weights if cancels and weights @ right > 0 else None
