"""Checks around an estimator's scores: of the rows that it is given, and of its ``dual_coef_``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from svmqp._estimators.attributes import record_of
from svmqp._kernels.kernel import Matrix
from svmqp._problem.inputs import unconverted_rows
from svmqp._rounding import UNIT

if TYPE_CHECKING:
    from svmqp._estimators.base import BaseSVM


def checked_input(model: BaseSVM, X: Any) -> Matrix:
    """X as ``FittedModel`` takes it, if it has the columns that the model was fitted on."""
    if not model.__sklearn_is_fitted__():  # scikit-learn's checks take as long as scoring a row.
        check_is_fitted(model)
    if not hasattr(model, "n_features_in_"):  # The kernel's function judges its own objects.
        return unconverted_rows(X, model.kernel_)
    if hasattr(X, "columns"):  # A wrong name is the cause of any missing values, so it comes first.
        validate_data(model, X, skip_check_array=True, reset=False)
        return unconverted_rows(X, model.kernel_)
    rows = unconverted_rows(X, model.kernel_)
    is_bare = type(X) in (np.ndarray, list) and not hasattr(model, "feature_names_in_")
    if not (is_bare and rows.shape[1:] == (model.n_features_in_,)):
        validate_data(model, X if hasattr(X, "shape") else rows, skip_check_array=True, reset=False)
    return rows


def dual_coef_warning(model: BaseSVM, rows: int) -> str | None:
    """Programs for ``SVC`` compute Σ β K themselves. Tell them if rounding would swamp that sum.

    With few monomials for its rows, the problem is a linear one, and w is its ordinary model.
    """
    vectors, kernel = model.support_vectors_, model.kernel_
    w = model.monomial_coef_
    if w is None or 2 * w.shape[1] <= rows or not vectors.shape[0]:
        return None
    lengths = kernel.lengths(vectors)
    rounding = UNIT * lengths.max() * (abs(model.dual_coef_) @ lengths).max()
    if rounding <= np.abs(record_of(model).scores(vectors)).max():
        return None
    return (
        f"Only monomial_coef_ is certified, and the model predicts from it. Scores computed from "
        f"dual_coef_ would round by up to {rounding:.0e}. If you need those, scale the features, "
        "or lower gamma or the degree."
    )
