"""A fitted model's scores on new rows, at the precision that each certificate allows for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import check_is_fitted, validate_data

from svmqp._exceptions import InputError
from svmqp._kernels.grouped import grouped_scores
from svmqp._kernels.kernel import Matrix, dense
from svmqp._kernels.predict import Precision, scores
from svmqp._model.svc_layout import SVCLayout
from svmqp._problem.inputs import checked_rows
from svmqp._rounding import UNIT

if TYPE_CHECKING:
    from svmqp._estimators.base import BaseSVM


def checked_input(model: BaseSVM, X: Any) -> Matrix:
    """X as ``binary_scores`` takes it, if it has the columns that the model was fitted on."""
    if not model.__sklearn_is_fitted__():  # scikit-learn's checks take as long as scoring a row.
        check_is_fitted(model)
    rows = checked_rows(X, model.kernel_)
    if not hasattr(model, "n_features_in_"):  # The kernel's function judges its own objects.
        return rows
    is_bare = type(X) in (np.ndarray, list) and not hasattr(model, "feature_names_in_")
    if not (is_bare and rows.shape[1:] == (model.n_features_in_,)):
        validate_data(model, X if hasattr(X, "shape") else rows, skip_check_array=True, reset=False)
    return rows


def binary_scores(model: BaseSVM, X: Matrix) -> np.ndarray:
    """Shape (rows, problems), with the order and the signs of ``intercept_``."""
    kernel, coef, b, precision = model.kernel_, model._coef, -model.intercept_, model.precision_
    if coef is None:
        return _kernel_scores(model, X, np.ones(len(b), dtype=bool))
    if kernel.is_linear:
        alone = (precision != Precision.FAST) | (len(b) == 1)
        result = scores(kernel, X, None, coef.T, b, Precision.FAST) if len(b) > 1 else None
    else:
        alone = ~np.isnan(coef[:, 0])  # These predict from their monomials.
        result = None if alone.all() else _kernel_scores(model, X, ~alone)
    result = np.empty((X.shape[0], len(b))) if result is None else result
    for k in np.flatnonzero(alone):
        result[:, k] = scores(kernel, X, None, coef[k], b[k], precision[k])
    return result


def dual_coef_warning(model: BaseSVM, rows: int) -> str | None:
    """Programs for ``SVC`` compute Σ β K themselves. Tell them if rounding would swamp that sum.

    With few monomials for its rows, the problem is a linear one, and w is its ordinary model.
    """
    vectors, kernel = model.support_vectors_, model.kernel_
    if (w := model.monomial_coef_) is None or 2 * w.shape[1] <= rows or not vectors.shape[0]:
        return None
    lengths = np.sqrt(kernel.polynomial_bound(row_norms(vectors, squared=True)))
    rounding = UNIT * lengths.max() * (abs(model.dual_coef_) @ lengths).max()
    if rounding <= np.abs(binary_scores(model, vectors)).max():
        return None
    return (
        f"Only monomial_coef_ is certified, and the model predicts from it. Scores computed from "
        f"dual_coef_ would round by up to {rounding:.0e}. If you need those, scale the features, "
        "or lower gamma or the degree."
    )


def _kernel_scores(model: BaseSVM, X: Matrix, wanted: np.ndarray) -> np.ndarray:
    """The fast problems share their kernel values. Any other has a sum of its own."""
    kernel, layout, b = model.kernel_, SVCLayout.of(model), -model.intercept_
    result, fast = np.zeros((X.shape[0], len(b))), model.precision_ == Precision.FAST
    together = len(b) > 1 and (fast & wanted).any()
    vectors = model.support_ if kernel.is_precomputed else model.support_vectors_
    dual_coef = dense(model.dual_coef_)
    if not vectors.shape[0] == dual_coef.shape[1] == model.n_support_.sum():
        raise InputError(
            f"The internal representation of {type(model).__name__} was altered: n_support_, "
            "dual_coef_ and the support vectors no longer agree. Fit it again."
        )
    if not vectors.shape[0]:
        return result - b
    if together and layout.shares_lines:
        grouped_scores(kernel, X, vectors, dual_coef, model.n_support_, layout.join, result)
        result -= b
    elif together:
        result = scores(kernel, X, vectors, dual_coef.T, b, Precision.FAST)
    for k in np.flatnonzero(wanted & ~(fast & together)).tolist():
        own, beta = vectors, dual_coef[0]
        if len(b) > 1:
            positions, beta = layout.beta(model, k)
            own, beta = vectors[positions[beta != 0]], layout.sign * beta[beta != 0]
        result[:, k] = scores(kernel, X, own, beta, b[k], model.precision_[k])
    return result
