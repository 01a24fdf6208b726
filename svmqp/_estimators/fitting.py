"""Fitting any of the estimators, and storing the answers in its attributes."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from svmqp._driver.solve import Printer, limits_of
from svmqp._driver.summary import Summary
from svmqp._estimators.settings import Settings, settings_of
from svmqp._estimators.subproblems import Fits, Hooks, solve_all
from svmqp._estimators.training_set import TrainingSet, training_set
from svmqp._exceptions import InputError
from svmqp._solvers.contract import Limits
from svmqp._validation import whole

if TYPE_CHECKING:
    from svmqp._estimators.base import BaseSVM


def fit_model(
    model: BaseSVM,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    hooks: Hooks | None = None,
    names: tuple[str, ...] | None = None,
) -> Fits:
    """``model.fit``, but the warning is left to the caller. ``names`` spells the sorted classes."""
    model._check_parameters()
    settings = settings_of(model)
    limits = _limits(settings)
    if y is None:
        name = type(model).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    data = training_set(settings, X, y, sample_weight, names)
    try:
        if names is None:
            check_classification_targets(data.y)
    except ValueError as error:
        raise InputError(f"{error} Give the classes as whole numbers or as text.") from error
    fits = solve_all(data, limits, hooks or Hooks(Printer() if settings.verbose else None))
    # Nothing is stored before this point, so a failed fit leaves an earlier one whole.
    validate_data(model, X, skip_check_array=True)
    model.n_features_in_ = data.X.shape[1]
    _store(model, data, fits)
    return fits


def _limits(settings: Settings) -> Limits:
    if not (settings.n_jobs is None or (isinstance(settings.n_jobs, Integral) and settings.n_jobs)):
        raise InputError(f"n_jobs must be a count, or -1 for all cores, not {settings.n_jobs!r}.")
    options = settings.solver_options
    if (max_iter := whole("max_iter", settings.max_iter, least=-1)) >= 0:
        options = {"max_iter": max_iter}
    return limits_of(settings.tol, settings.time_limit, options)


def _store(model: BaseSVM, data: TrainingSet, fits: Fits) -> None:
    layout, (problems, rows) = data.layout, fits.beta.tocoo().coords
    support = np.flatnonzero(np.bincount(rows))
    support = support[np.argsort(data.codes[support], kind="stable")]
    position = np.zeros(len(data.codes), dtype=int)
    position[support] = np.arange(len(support))
    dual_coef = np.zeros((layout.lines, len(support)))
    dual_coef[layout.line(problems, data.codes[rows]), position[rows]] = (
        layout.sign * fits.beta.data
    )
    model.classes_, model.class_weight_ = data.classes, data.class_weight
    if model._follows_sklearn:
        model.shape_fit_, model.n_iter_ = data.X.shape, fits.iterations.astype(np.int32)
    set_arrays(
        model,
        data.kernel,
        support=support,
        vectors=np.empty((0, 0)) if data.kernel.is_precomputed else data.X[support],
        n_support=np.bincount(data.codes[support], minlength=layout.count),
        dual_coef=dual_coef,
        intercept=-layout.sign * fits.b,
        coef=None if fits.w is None else layout.sign * fits.w,
    )
    summary = Summary(data.penalty.name, data.C, str(data.kernel), fits.summaries)
    set_summary(model, summary, int(fits.gap.argmax()))


def set_arrays(
    model: BaseSVM,
    kernel: Any,
    *,
    support: np.ndarray,
    vectors: Any,
    n_support: np.ndarray,
    dual_coef: np.ndarray,
    intercept: np.ndarray,
    coef: np.ndarray | None,
) -> None:
    """Give a model all that it predicts from, in the layout of ``SVCLayout``."""
    model.kernel_, model.support_vectors_ = kernel, vectors
    model.support_, model.n_support_ = support.astype(np.int32), n_support.astype(np.int32)
    model.dual_coef_, model.intercept_, model._coef = dual_coef, intercept, coef
    if model._follows_sklearn and sp.issparse(vectors):
        model.dual_coef_ = sp.csr_array(dual_coef)


def set_summary(model: BaseSVM, summary: Summary, worst: int | None = None) -> None:
    """Give a model its proofs. ``worst`` is the problem with the widest gap, if that is known."""
    pair = summary.worst if worst is None else summary.pairs[worst]
    model._summary, model.certificate_, model.solver_ = summary, pair.certificate, pair.solver
    model.fit_status_ = int(pair.status != "certified")
