"""Problems that the driver and the solvers derive from a user's, and that no user could state."""

from __future__ import annotations

import copy
import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp._kernels.empty_columns import narrow
from svmqp._kernels.kernel import Matrix, read_only
from svmqp._kernels.linear import LinearGram, LinearKernel
from svmqp._kernels.semidefinite import checked_gram
from svmqp._kernels.signed import SignedGram
from svmqp._penalties.penalties import Penalty
from svmqp._problem.problem import Problem
from svmqp._rounding import two_sum


def with_targets(problem: Problem, targets: np.ndarray) -> Problem:
    """A regression with other targets, one for each of its rows."""
    margins, lost = two_sum(problem.y * problem.unfold(targets), -(problem.epsilon or 0.0))
    return problem._with(targets=targets, margins=margins, margin_rounding=np.abs(lost))


def with_level(problem: Problem, level: float) -> Problem:
    """The regression whose targets are these plus ``level``, for the certificate alone."""
    return problem._with(level=level)


def on_rows(problem: Problem, rows: np.ndarray, weights: np.ndarray) -> Problem:
    """Some rows, with a cache of their own. ``weights`` follow the rows, or the constraints."""
    X = problem.X[np.ix_(rows, rows)] if problem.kernel.is_precomputed else problem.X[rows]
    kept = np.concatenate([rows + side * problem.gram.n for side in range(problem.copies)])
    gram = checked_gram(X, problem.kernel, problem.is_balanced)
    return problem._with(
        _X=X,
        gram=gram.with_cache(problem.gram.cache.cache_bytes),
        rows=problem.rows[rows],
        y=problem.y[kept],
        weights=np.resize(weights, len(kept)),
        margins=problem.margins[kept],
        margin_rounding=np.broadcast_to(problem.margin_rounding, problem.n)[kept],
        targets=None if problem.targets is None else problem.targets[rows],
    )


def on_features(problem: Problem, Z: Matrix, **parts: Any) -> Problem:
    """The linear kernel on rows Z, used as they are. ``parts`` replace other attributes."""
    if "y" in parts:  # Z then has a row for each constraint.
        parts = {"copies": 1, "rows": np.arange(Z.shape[0]), "margin_rounding": 0.0} | parts
    gram = LinearGram(Z, np.zeros(Z.shape[1]))
    return problem._with(_X=gram.Z, kernel=LinearKernel(), gram=gram, **parts)


def writable_copy(problem: Problem) -> Problem:
    """A problem that shares no array with this one, for a solver that is not ours."""
    shared = {id(each): each for each in (problem.penalty, problem.kernel)}
    other = object.__new__(Problem)
    vars(other).update(
        copy.deepcopy(vars(problem.with_gram(problem.gram.origin)), shared), _writable=True
    )
    return other


def on_columns(problem: Problem, columns: np.ndarray) -> Problem:
    """A linear problem on sparse rows that are empty outside these ascending columns."""
    X = read_only(narrow(problem.X, columns))
    gram = problem.kernel.gram(X, problem.is_balanced)
    return problem._with(_X=X, gram=gram.with_cache(problem.gram.cache.cache_bytes))


def with_budget(problem: Problem, k: float) -> Problem:
    """An L1 problem under Σλ = C k: the ν form, with the wanted margins left as they are."""
    total = math.fsum(problem.weights) / problem.copies
    return problem._with(nu=k / total, _total_weight=total, spends_budget=True)


def on_signed_rows(problem: Problem) -> Problem:
    """A problem with no intercept as one class of the vectors y·x, for a solver's own use."""
    gram = problem.gram
    rows = np.arange(problem.n) % gram.n
    parts: dict[str, Any] = {"task": "one_class", "fit_intercept": True, "y": np.ones(problem.n)}
    parts |= {"classes": None, "targets": None, "epsilon": None}
    if problem.linear:
        return on_features(problem, sp.diags_array(problem.y) @ problem.linear.Z[rows], **parts)
    signed = SignedGram(gram, rows, problem.y).with_cache(gram.cache.cache_bytes)
    return problem._with(gram=signed, copies=1, rows=problem.rows[rows], **parts)


def with_labels(
    problem: Problem, y: np.ndarray, weights: np.ndarray, classes: Any, penalty: Penalty
) -> Problem:
    """A classifier without ν on the same rows and cache, with other signs and positive weights."""
    return problem._with(y=y, weights=weights, classes=classes).replace(penalty=penalty)
