"""Finding a model's support vectors among some rows."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp._exceptions import InputError
from svmqp._store.fitted import Fitted
from svmqp._store.scalers import OF_SCALERS, is_exact_in

#: Scaled features are near 1 in size. If scalers made them, they match to this many decimals.
_SCALED_DECIMALS = 7


def other_data(evidence: str) -> InputError:
    return InputError(
        f"This is not the model's training data: {evidence}. Give the very rows, labels and "
        "sample_weight that it was fitted on."
    )


def locate_support(fitted: Fitted, X: Any, codes: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Each support vector's row, which has its class and its features.

    The rows of a data file may come in any order. Of equal rows, one of higher rank then goes to a
    larger coefficient.
    """
    model = fitted.model
    own_codes = np.repeat(np.arange(model.layout.count), model.n_support)
    rows = model.support
    if fitted.given_rows is not None:
        weighted = np.flatnonzero(codes >= 0)
        if rows.max(initial=0) < len(weighted):
            rows = weighted[rows]
    is_numbered = fitted.digits is None or model.kernel.is_precomputed
    if is_numbered and _are_at(fitted, rows, X, codes, own_codes):
        return rows
    if fitted.layout is None or model.kernel.is_precomputed:
        raise other_data(
            "its support vectors are not among the rows, at the places and with the labels that "
            "it has for them"
        )
    vectors = model.vectors
    if not vectors.shape[0]:  # The model holds no rows, so any row of the class will do.
        X, vectors = np.empty((len(codes), 0)), np.empty((len(rows), 0))
    keys = list(_keys(fitted, X, codes))
    wanted = list(_keys(fitted, vectors, own_codes))
    rows = _matched(fitted, keys, wanted, ranks)
    absent = int((rows < 0).sum())
    if absent:
        raise other_data(f"{absent} of its {len(rows)} support vectors are not among the rows")
    return rows


def differ(A: Any, B: Any, rounded: bool = False) -> bool:
    """Whether two sets of rows differ; if they may be ``rounded``, in over half of their digits."""
    if A.shape != B.shape:
        return True
    if A.dtype.hasobject:  # Items for a callable kernel, which may have no equality of their own.
        return False
    if sp.issparse(A) or sp.issparse(B):
        A, B = sp.csr_array(A), sp.csr_array(B)
    if A.dtype.kind != "f":
        return not np.array_equal(A, B)
    allowed = 0.0
    if rounded:
        values = A.data if sp.issparse(A) else A
        precision = np.float32 if is_exact_in(values, np.float32) else np.float64
        allowed = float(np.finfo(precision).eps) ** 0.5 * np.abs(values).max(initial=0)
    return not abs(A - B).max() <= allowed


def with_rows_replaced(X: Any, rows: np.ndarray, values: Any) -> Any:
    if not differ(values, X[rows]):
        return X
    order = np.arange(X.shape[0])
    order[rows] = X.shape[0] + np.arange(len(rows))
    if sp.issparse(X):
        return sp.vstack([X, sp.csr_array(values)], format="csr")[order]
    return np.vstack([X, values.toarray() if sp.issparse(values) else values])[order]


def _are_at(
    fitted: Fitted, rows: np.ndarray, X: Any, codes: np.ndarray, own_codes: np.ndarray
) -> bool:
    if rows.max(initial=0) >= len(codes) or not np.array_equal(codes[rows], own_codes):
        return False
    vectors = fitted.model.vectors
    if not vectors.size:
        return True
    # A step's transform and its fit_transform round differently, as PCA's do.
    return not differ(vectors, X[rows], rounded=bool(fitted.steps) or _had_scalers(fitted))


def _had_scalers(fitted: Fitted) -> bool:
    scaling = fitted.model.scaling
    return scaling is not None and scaling.kind == OF_SCALERS


def _matched(fitted: Fitted, keys: list, wanted: list, ranks: np.ndarray) -> np.ndarray:
    """A row of its own for each support vector, or −1.

    A poor match among equal rows weakens only the lower bound: the model is the same on any.
    """
    beta = fitted.model.dual_coef
    free: dict[tuple, deque[int]] = defaultdict(deque)
    for row in np.argsort(ranks, kind="stable").tolist():
        free[keys[row]].append(row)
    rows = np.full(len(wanted), -1)
    for at in np.argsort(-np.abs(beta).max(axis=0), kind="stable").tolist():
        equal = free[wanted[at]]
        if not equal:
            continue
        is_below_the_fit = fitted.model.task.has_targets and beta[0, at] < 0
        rows[at] = equal.popleft() if is_below_the_fit else equal.pop()
    return rows


def _keys(fitted: Fitted, X: Any, codes: np.ndarray) -> Iterator[tuple[int, bytes, bytes]]:
    """Each row's class and features, rounded as the model's support vectors may have been."""
    X = sp.csr_array(X, copy=True)
    if fitted.digits is not None:
        distinct, position = np.unique(X.data, return_inverse=True)
        printed = [float(f"{value:.{fitted.digits}g}") for value in distinct.tolist()]
        X.data = np.array(printed)[position]
    if _had_scalers(fitted):
        X.data = X.data.round(_SCALED_DECIMALS)
    X.eliminate_zeros()
    indices = X.indices.astype(np.int64)
    for code, (start, end) in zip(codes.tolist(), pairwise(X.indptr.tolist()), strict=True):
        yield code, indices[start:end].tobytes(), X.data[start:end].tobytes()
