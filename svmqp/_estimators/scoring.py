"""A fitted model's scores on new rows, for each of its binary problems."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted, validate_data

from svmqp._kernels.kernel import Matrix, dense
from svmqp._kernels.predict import scores
from svmqp._problem.inputs import checked_rows
from svmqp._problem.svc_layout import SVCLayout

if TYPE_CHECKING:
    from svmqp._estimators.base import BaseSVM


def checked_input(model: BaseSVM, X: Any) -> Matrix:
    """X as ``binary_scores`` takes it, if it has the columns that the model was fitted on."""
    check_is_fitted(model)
    rows = checked_rows(X, model.kernel_)
    validate_data(model, X if hasattr(X, "shape") else rows, skip_check_array=True, reset=False)
    return rows


def binary_scores(model: BaseSVM, X: Matrix) -> np.ndarray:
    """Shape (rows, problems), with the order and the signs of ``intercept_``."""
    if model._coef is not None:
        return np.column_stack([X @ w for w in model._coef]) + model.intercept_
    layout, every = SVCLayout.of(model), np.arange(len(model.support_))
    dual_coef = dense(model.dual_coef_)
    if not layout.shares_lines:
        return np.column_stack(_sums(model, X, [(every, b) for b in dual_coef])) + model.intercept_
    by_class = np.split(every, np.cumsum(model.n_support_)[:-1])
    sums = _sums(model, X, [(own, dual_coef[:, own].T) for own in by_class])
    return layout.join(np.array(sums).transpose(0, 2, 1)).T + model.intercept_


def _sums(model: BaseSVM, X: Matrix, groups: list[tuple[np.ndarray, np.ndarray]]) -> list:
    if model.kernel_.is_precomputed:
        X = sp.csc_array(X) if sp.issparse(X) else X
        return [dense(X[:, model.support_[own]]) @ beta for own, beta in groups]
    vectors, precision = model.support_vectors_, 0
    return [scores(model.kernel_, X, vectors[own], beta, 0.0, precision) for own, beta in groups]
