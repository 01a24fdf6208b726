"""Fitting any of the estimators, and storing the answers in its attributes."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from svmqp._driver.progress import Printer
from svmqp._estimators.attributes import set_counts, set_multipliers, set_record, set_summary
from svmqp._exceptions import InputError
from svmqp._model.fitted_model import FittedModel
from svmqp._problem.tasks import TASKS
from svmqp._training.assembly import margin_levels
from svmqp._training.calibration import calibrate
from svmqp._training.fits import Fits
from svmqp._training.settings import settings_of
from svmqp._training.subproblems import Hooks, solve_all
from svmqp._training.training_set import TrainingSet, training_set
from svmqp._training.used_columns import fitted_on_used_columns
from svmqp._training.warm_start import WarmStart
from svmqp._validation import flag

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
    """``model.fit``, with the solvers' warning left to the caller. ``names`` spells the classes."""
    model._check_parameters()
    settings = settings_of(model)
    limits = settings.limits()
    if y is None and TASKS[settings.task].is_two_sided:
        name = type(model).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    data = training_set(settings, X, y, sample_weight, names)
    if data.names and names is None:
        _check_classes(data)
    if hasattr(X, "columns"):  # scikit-learn refuses some names, and should before the work.
        validate_data(BaseEstimator(), X, skip_check_array=True)
    warm_start = _warm_start_of(model)
    solve = warm_start.solve if warm_start else solve_all
    hooks = hooks or Hooks(Printer() if settings.verbose else None)
    fits, record = fitted_on_used_columns(solve, data, limits, hooks)
    warning = fits.warning
    if settings.probability:
        calibrated = calibrate(data, limits=limits)
        record = replace(record, calibration=calibrated.calibration)
        warning = warning or calibrated.warning
    # Nothing is stored before this point, so a failed fit leaves an earlier one whole.
    _store_columns(model, X, data)
    _store(model, data, fits, record)
    model.__dict__.pop("_last_fit", None)
    if warm_start and warm_start is not model.warm_start:
        model._last_fit = warm_start
    return replace(fits, warning=warning)


def _warm_start_of(model: BaseSVM) -> WarmStart | None:
    """A search gives a ``WarmStart`` of its own in place of True."""
    if isinstance(model.warm_start, WarmStart):
        return model.warm_start
    return (model._last_fit or WarmStart()) if flag("warm_start", model.warm_start) else None


def _check_classes(data: TrainingSet) -> None:
    """scikit-learn's check takes a sixth of a small fit, so labels that it would pass skip it."""
    y = data.y
    is_whole = y.dtype.kind == "f" and (np.abs(y) < 2**31).all() and (y == y.round()).all()
    are_few = data.weights.all() and 2 * len(data.classes) <= len(y)
    is_text = y.dtype.hasobject and all(isinstance(label, str) for label in data.classes)
    if are_few and (y.dtype.kind in "biuU" or is_whole or is_text):
        return
    try:
        check_classification_targets(y)
    except (TypeError, ValueError) as error:
        raise InputError(f"{error} Give the classes as whole numbers or as text.") from error


def _store_columns(model: BaseSVM, X: Any, data: TrainingSet) -> None:
    """Replace what an earlier fit knew of the columns. A bare array has no names to read."""
    for name in ("n_features_in_", "feature_names_in_", "_was_given_float32"):
        model.__dict__.pop(name, None)
    if np.all(getattr(X, "dtypes", getattr(X, "dtype", None)) == np.float32):
        model._was_given_float32 = True
    if type(X) is not np.ndarray:
        validate_data(model, X if data.X.ndim == 2 else data.X, skip_check_array=True)


def _store(model: BaseSVM, data: TrainingSet, fits: Fits, record: FittedModel) -> None:
    set_record(model, record)
    set_multipliers(model, delta=fits.delta / margin_levels(data, fits), rho=fits.rho, mu=fits.mu)
    if data.settings.reports_iterations:
        shape = data.X.shape
        if data.settings.bias:
            shape = (shape[0], shape[1] - 1)
        set_counts(model, fits.iterations, shape)
    if data.names:
        model.class_weight_ = data.class_weight
    pairs = fits.summaries
    if data.settings.bias:  # Its problems have no b, but its model has.
        offsets = (-record.intercept).tolist()
        pairs = [
            replace(pair, b=b, b_interval=(b, b)) for pair, b in zip(pairs, offsets, strict=True)
        ]
    summary = data.settings.summary(data.penalty.name, str(data.kernel), pairs, fits.mu)
    set_summary(model, summary, int(fits.gap.argmax()))
