"""Is a refusal right? An exact proof that a problem has no model, which uses none of svmqp's code.

With φ(x) a row's features, each of these rules a model out:

    ν is too large      ν·Σs is above twice the weight of the lighter class.
    w = 0 with ν        Some 0 ≤ λ ≤ s has Σ λ y φ(x) = 0, Σλ = ν·Σs and, with two classes, yᵀλ = 0.
    nothing is feasible Some λ, μ ≥ 0 have Σ λ y φ(x) + Gᵀμ = 0, mᵀλ + hᵀμ = 1 and, with an
                        intercept, yᵀλ = 0 (Farkas). λ is zero unless the margins are hard.

The last two ask for a point of a polyhedron. HiGHS guesses one, and the simplex method goes on from
there in rational arithmetic, so rounding can lose a proof but cannot make one. With λ ≤ s, the
Farkas combination also shows that every model has Σ s ξ ≥ mᵀλ + hᵀμ, which can prove an overflow.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from itertools import combinations, combinations_with_replacement
from typing import Any

import numpy as np
import scipy.sparse as sp
from flint import fmpq, fmpq_mat
from scipy.optimize import LinearConstraint, linprog

from benchmarks.sweep.families import Arguments

# These bound the time of a check. Past them it gives up, and the refusal counts as a miss.
_MOST_FEATURES, _MOST_PIVOTS, _MOST_TABLEAU_ENTRIES = 130, 400, 6000
_NO_CEILING = 1e100

_exact: Any = np.frompyfunc(lambda x: fmpq(*float(x).as_integer_ratio()), 1, 1)


def has_no_model(arguments: Arguments) -> bool:
    """Whether one of the binary problems that these arguments state is proven to have no model."""
    for X, s, y, margins in _with_data(arguments):
        if "nu" in arguments and _is_nu_too_large(arguments, y, s):
            return True
        for features in _feature_maps(arguments, X):
            if "nu" in arguments and _has_zero_w(arguments, features, y, s):
                return True
            if "nu" not in arguments and _is_infeasible(arguments, features, y, margins):
                return True
    return False


def overflows(arguments: Arguments) -> bool:
    """Whether F is exponential, and every model's objective is proven to be beyond float64."""
    penalty = arguments["penalty"]
    scale = getattr(getattr(penalty, "F", None), "scale", None)
    if scale is None or getattr(penalty, "loss", None) is not None:
        return False
    # With one to spare, this total of s ξ^σ takes C·scale·(exp(total/scale) − 1) past the limit.
    total = scale * (math.log(sys.float_info.max) - math.log(arguments["C"] * scale) + 1)
    for X, s, y, margins in _with_data(arguments):
        weight = float(s.sum())
        enough = _exact(weight * (total / weight) ** (1 / penalty.sigma))  # Σ s ξ, by Jensen
        for features in _feature_maps(arguments, X):
            lines = _margin_lines(arguments, features, y, margins) + _constraint_lines(arguments)
            ceiling = np.append(s, np.full(len(lines) - len(s), _exact(_NO_CEILING)))
            if _is_solvable(np.array(lines).T, enough, ceiling):
                return True
    return False


def _with_data(arguments: Arguments) -> Iterator[tuple[np.ndarray, ...]]:
    """Each binary problem's row, weight, sign and wanted margin for each constraint."""
    X = arguments["X"].toarray() if sp.issparse(arguments["X"]) else arguments["X"]
    weights = np.ones(len(X)) if arguments["sample_weight"] is None else arguments["sample_weight"]
    for rows, y, margins in _binary_problems(arguments):
        quantile = arguments.get("quantile", 0.5)
        s = weights[rows] * np.where(y > 0, 2 * quantile, 2 * (1 - quantile))
        yield X[rows], _exact(s), y, margins


def _task(arguments: Arguments) -> str:
    return arguments.get("task", "classification")


def _binary_problems(arguments: Arguments) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The row, the sign and the wanted margin of each constraint."""
    labels, everyone = arguments["y"], np.arange(arguments["X"].shape[0])
    if _task(arguments) == "one_class":
        yield everyone, np.ones_like(everyone), _exact(0 * everyone)
    elif _task(arguments) == "regression":
        y = np.repeat([1, -1], len(labels))
        yield np.tile(everyone, 2), y, y * _exact(np.tile(labels, 2)) - _exact(arguments["epsilon"])
    elif getattr(arguments.get("estimator"), "multi_class", "ovo") == "ovr":
        for label in np.unique(labels):
            yield everyone, np.where(labels == label, 1, -1), _exact(np.ones(len(labels)))
    else:
        for pair in combinations(np.unique(labels), 2):
            rows = np.flatnonzero(np.isin(labels, pair))
            yield rows, np.where(labels[rows] == pair[1], 1, -1), _exact(np.ones(len(rows)))


def _feature_maps(arguments: Arguments, X: np.ndarray) -> Iterator[np.ndarray]:
    """Features, a line for each row. Where a combination of them vanishes, so does that of φ."""
    if "constraints" not in arguments:
        # Equal rows have equal features under every kernel.
        distinct, position = np.unique(X, axis=0, return_inverse=True)
        if len(distinct) < len(X):
            yield np.eye(len(distinct), dtype=int)[position.ravel()]
    if arguments["kernel"] not in ("linear", "poly") or X.shape[1] > _MOST_FEATURES:
        return
    columns, degree = list(_exact(X).T), 1
    if arguments["kernel"] == "poly":
        degree = arguments["degree"]
    has_constant = arguments["kernel"] == "poly" and arguments["coef0"] > 0
    has_intercept = arguments.get("fit_intercept", True) and _task(arguments) != "one_class"
    if has_constant or (degree == 1 and has_intercept):
        # A shift leaves the same functions, and spares the float64 guess its cancellation.
        columns = [column - column[0] for column in columns]
    if has_constant:
        columns.append(_exact(np.ones(len(X))))
    if math.comb(len(columns) + degree - 1, degree) <= _MOST_FEATURES:
        monomials = combinations_with_replacement(columns, degree)
        yield np.column_stack([math.prod(factors) for factors in monomials])


def _is_nu_too_large(arguments: Arguments, y: np.ndarray, s: np.ndarray) -> bool:
    if _task(arguments) != "classification":
        return False
    return _exact(arguments["nu"]) * s.sum() > 2 * min(s[y > 0].sum(), s[y < 0].sum())


def _has_zero_w(arguments: Arguments, features: np.ndarray, y: np.ndarray, s: np.ndarray) -> bool:
    if _task(arguments) == "regression":  # A constant is a model of the targets.
        return False
    equations = [*(features.T * y), np.ones_like(y)]
    if _task(arguments) == "classification":
        equations.insert(0, y)
    return _is_solvable(np.array(equations), _exact(arguments["nu"]) * s.sum(), s)


def _is_infeasible(
    arguments: Arguments, features: np.ndarray, y: np.ndarray, margins: np.ndarray
) -> bool:
    lines = _constraint_lines(arguments)
    if arguments["penalty"] == "hard":
        lines += _margin_lines(arguments, features, y, margins)
    return bool(lines) and _is_solvable(np.array(lines).T, fmpq(1), None)


def _margin_lines(
    arguments: Arguments, features: np.ndarray, y: np.ndarray, margins: np.ndarray
) -> list[np.ndarray]:
    """Each inequality's coefficients of w and b, and then its right side."""
    offset = y if arguments.get("fit_intercept", True) else np.zeros_like(y)
    return list(np.column_stack([features * y[:, None], offset, margins]))


def _constraint_lines(arguments: Arguments) -> list[np.ndarray]:
    lines = []
    for given in arguments.get("constraints", ()):
        A = given.A if isinstance(given, LinearConstraint) else np.eye(arguments["X"].shape[1])
        lows, highs = np.broadcast_to(given.lb, len(A)), np.broadcast_to(given.ub, len(A))
        for a, low, high in zip(A, lows, highs, strict=True):
            if low > -np.inf:
                lines.append(_exact(np.append(a, [0, low])))
            if high < np.inf:
                lines.append(_exact(np.append(-a, [0, -high])))
    return lines


def _is_solvable(M: np.ndarray, last: fmpq, ceiling: np.ndarray | None) -> bool:
    """Whether some 0 ≤ u ≤ ceiling is proven to have M u = (0, …, 0, last)."""
    right = np.array([fmpq(0)] * (len(M) - 1) + [last])
    guess = _guess(M.astype(float), right.astype(float), ceiling)
    at_ceiling = np.zeros(len(guess), dtype=bool)
    if ceiling is not None:
        at_ceiling = guess >= ceiling.astype(float) * (1 - 1e-9)
    # The first basis is made of the first columns, so those between their bounds go first.
    order = np.lexsort((-guess, at_ceiling | (guess <= 0)))
    tries = [order[guess[order] > 0]]
    if M.size <= _MOST_TABLEAU_ENTRIES:
        tries.append(order)
    for columns in tries:
        ceilings = None if ceiling is None else ceiling[columns]
        if len(columns) and _simplex(M[:, columns], right, ceilings, at_ceiling[columns]):
            return True
    return False


def _guess(M: np.ndarray, right: np.ndarray, ceiling: np.ndarray | None) -> np.ndarray:
    sizes = np.maximum(np.abs(M).max(axis=1), 1e-300)
    tops = np.full(M.shape[1], np.inf) if ceiling is None else ceiling.astype(float)
    found = linprog(
        np.zeros(M.shape[1]),
        A_eq=M / sizes[:, None],
        b_eq=right if ceiling is None else right / sizes,  # Without a ceiling, any multiple serves.
        bounds=np.column_stack([np.zeros(len(tops)), tops]),
    )
    return np.zeros(M.shape[1]) if found.x is None else found.x


def _simplex(
    M: np.ndarray, right: np.ndarray, ceiling: np.ndarray | None, at_ceiling: np.ndarray
) -> bool:
    """The dual simplex method with no objective, and Bland's rule against cycling."""
    count = M.shape[1]
    reduced, rank = fmpq_mat(np.column_stack([M, right]).tolist()).rref()
    tableau = np.array(reduced.tolist()[:rank])
    basis = (tableau != 0).argmax(axis=1)
    if count in basis:  # The equations contradict each other.
        return False
    at_ceiling[basis] = False
    for _ in range(_MOST_PIVOTS):
        values, too_high = tableau[:, -1], np.zeros(rank, dtype=bool)
        if ceiling is not None:
            values = values - tableau[:, :-1][:, at_ceiling] @ ceiling[at_ceiling]
            too_high = values > ceiling[basis]
        broken = np.flatnonzero((values < 0) | too_high)
        if not len(broken):
            return True
        line = broken[basis[broken].argmin()]
        # A variable at zero can only rise, and one at its ceiling only fall.
        effect = tableau[line, :-1] * np.where(at_ceiling == too_high[line], -1, 1)
        effect[basis] = 0
        helpful = np.flatnonzero(effect > 0)
        if not len(helpful):
            return False
        entering = helpful[0]
        at_ceiling[basis[line]] = too_high[line]
        at_ceiling[entering] = False
        basis[line] = entering
        pivot_line = tableau[line] / tableau[line, entering]
        tableau = tableau - np.outer(tableau[:, entering], pivot_line)
        tableau[line] = pivot_line
    return False
