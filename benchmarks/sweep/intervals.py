"""The sweep's check on ``score_bounds``. Two true intervals for one score must meet."""

from __future__ import annotations

import warnings
from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from unittest import mock

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

import svmqp
from benchmarks.sweep.families import Arguments, estimator_of

LOOSE, TIGHT = 0.05, 1e-9
# Seconds for each fit. One that is cut short has wide intervals, which must be true all the same.
TIME_LIMIT = 1.0
MOST_ROWS = 100


class Intervals(StrEnum):
    MEET = "meet"
    APART = "apart"
    INFINITE = "infinite"  # They meet, but only because one of each pair bounds nothing.
    REFUSED = "refused"


def compare_intervals(arguments: Arguments) -> Intervals:
    """Fit the problem loosely and tightly, and compare their bounds on old rows and on new ones."""
    model = arguments["estimator"] if "estimator" in arguments else estimator_of(arguments)
    bounds = []
    for tol in (LOOSE, TIGHT):
        fit = clone(model).set_params(tol=tol, time_limit=TIME_LIMIT)
        try:
            with warnings.catch_warnings(action="ignore"), _polish_only_if(tol == TIGHT):
                fit.fit(arguments["X"], arguments["y"], arguments["sample_weight"])
            bounds.append(np.array(fit.score_bounds(_rows(arguments["X"]))))
        except (svmqp.InputError, svmqp.SolverFailure):
            return Intervals.REFUSED
    (loose_low, loose_high), (tight_low, tight_high) = bounds
    if not ((loose_low <= tight_high) & (tight_low <= loose_high)).all():
        return Intervals.APART
    return Intervals.MEET if np.isfinite(bounds).all(axis=0).any() else Intervals.INFINITE


def _polish_only_if(wanted: bool) -> AbstractContextManager:
    """The polish would make most loose fits exact, and then any intervals would meet."""
    if wanted:
        return nullcontext()
    return mock.patch("svmqp._driver.loop.polished", lambda proof, *arguments: proof)


def _rows(X: np.ndarray) -> np.ndarray:
    """Some training rows, and as many on the lines through pairs of them, between and beyond."""
    random = np.random.default_rng(0)
    rows = X.toarray() if sp.issparse(X) else np.asarray(X)
    first, second = rows[random.integers(len(rows), size=(2, MOST_ROWS // 2))]
    return np.vstack([first, first + random.uniform(-1, 2, (len(first), 1)) * (second - first)])
