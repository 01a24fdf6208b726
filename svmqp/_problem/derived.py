"""Problems that the driver and the solvers derive from a user's, and that no user could state."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp._kernels.kernel import read_only
from svmqp._kernels.signed import SignedGram
from svmqp._problem.problem import Problem
from svmqp._rounding import two_sum


def with_targets(problem: Problem, targets: np.ndarray) -> Problem:
    """A regression with other targets, one for each of its rows."""
    margins, lost = two_sum(problem.y * problem.unfold(targets), -(problem.epsilon or 0.0))
    return problem._with(targets=targets, margins=margins, margin_rounding=np.abs(lost))


def with_level(problem: Problem, level: float) -> Problem:
    """The regression whose targets are these plus ``level``, for the certificate alone."""
    return problem._with(level=level)


def on_columns(problem: Problem, columns: np.ndarray) -> Problem:
    """A linear problem on sparse rows that are empty outside these ascending columns."""
    X = problem.X
    indices = np.searchsorted(columns, X.indices).astype(X.indices.dtype)
    X = read_only(sp.csr_array((X.data, indices, X.indptr), (X.shape[0], len(columns))))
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
        return problem.on_features(sp.diags_array(problem.y) @ problem.linear.Z[rows], **parts)
    signed = SignedGram(gram, rows, problem.y).with_cache(gram.cache.cache_bytes)
    return problem._with(gram=signed, copies=1, rows=problem.rows[rows], **parts)
