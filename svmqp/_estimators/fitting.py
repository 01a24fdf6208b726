"""Fitting any of the estimators, and storing the answers in its attributes."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from svmqp._driver.progress import Printer
from svmqp._driver.solve import limits_of
from svmqp._estimators.attributes import set_counts, set_multipliers, set_record, set_summary
from svmqp._estimators.settings import Settings, settings_of
from svmqp._estimators.subproblems import Fits, Hooks, solve_all
from svmqp._estimators.training_set import TrainingSet, training_set
from svmqp._exceptions import InputError
from svmqp._model.fitted_model import FittedModel
from svmqp._problem.tasks import TASKS
from svmqp._solvers.contract import Limits
from svmqp._solvers.registry import is_auto, resolve_solver
from svmqp._validation import number, whole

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
    if y is None and TASKS[settings.task].is_two_sided:
        name = type(model).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    data = training_set(settings, X, y, sample_weight, names)
    try:
        if data.names and names is None and not (hooks and hooks.start):  # A start had this y.
            check_classification_targets(data.y)
    except (TypeError, ValueError) as error:
        raise InputError(f"{error} Give the classes as whole numbers or as text.") from error
    if hasattr(X, "columns"):  # scikit-learn refuses some names, and should before the work.
        validate_data(BaseEstimator(), X, skip_check_array=True)
    fits = solve_all(data, limits, hooks or Hooks(Printer() if settings.verbose else None))
    # Nothing is stored before this point, so a failed fit leaves an earlier one whole.
    if hasattr(model, "n_features_in_"):
        del model.n_features_in_
    validate_data(model, X if data.X.ndim == 2 else data.X, skip_check_array=True)
    _store(model, data, fits)
    return fits


def _limits(settings: Settings) -> Limits:
    if not (settings.n_jobs is None or (isinstance(settings.n_jobs, Integral) and settings.n_jobs)):
        raise InputError(f"n_jobs must be a count, or -1 for all cores, not {settings.n_jobs!r}.")
    number("cache_size", settings.cache_size, above=0)
    options = settings.solver_options
    if (max_iter := whole("max_iter", settings.max_iter, least=-1)) >= 0:
        solver = settings.solver
        name = (
            None if is_auto(solver) else getattr(resolve_solver(solver), "iteration_option", None)
        )
        options = {name or "max_iter": max_iter}
    return limits_of(settings.tol, settings.time_limit, options)


def _store(model: BaseSVM, data: TrainingSet, fits: Fits) -> None:
    # A ν-classifier's margin is at ρ, and is put at 1 as any other's.
    unit = np.ones(len(fits.b))
    if fits.rho is not None and data.names:  # An unfinished fit may have no margin to divide by.
        unit = np.where(fits.rho > 0, fits.rho, unit)
    set_record(model, _record(data, fits, data.layout.sign * unit))
    set_multipliers(model, delta=fits.delta / unit, rho=fits.rho, mu=fits.mu)
    if data.settings.follows_sklearn:
        set_counts(model, fits.iterations, data.X.shape)
    if data.names:
        model.class_weight_ = data.class_weight
    summary = data.settings.summary(data.penalty.name, str(data.kernel), fits.summaries, fits.mu)
    set_summary(model, summary, int(fits.gap.argmax()))


def _record(data: TrainingSet, fits: Fits, divisor: np.ndarray) -> FittedModel:
    """The answers in the layout's order, with each problem's model over its ``divisor``."""
    layout = data.layout
    problems, rows = fits.beta.tocoo().coords
    support = np.flatnonzero(np.bincount(rows))
    support = support[np.argsort(data.codes[support], kind="stable")]
    position = np.zeros(len(data.codes), dtype=int)
    position[support] = np.arange(len(support))
    dual_coef = np.zeros((layout.lines, len(support)))
    lines = layout.line(problems, data.codes[rows])
    dual_coef[lines, position[rows]] = fits.beta.data / divisor[problems]
    return FittedModel(
        task=TASKS[data.settings.task],
        kernel=data.kernel,
        layout=layout,
        support=support,
        vectors=np.empty((0, 0)) if data.kernel.is_precomputed else data.X[support],
        n_support=np.bincount(data.codes[support], minlength=layout.count),
        dual_coef=dual_coef,
        coef=None if fits.w is None else fits.w / divisor[:, None],
        intercept=-fits.b / divisor,
        precision=fits.precision,
        n_features=data.X.shape[1] if data.X.ndim == 2 else None,
        classes=data.classes if data.names else None,
    )
