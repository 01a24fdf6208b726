"""The optimal model for the problem that another model set out to solve."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline

from svmqp._audit.subproblems import Subproblem
from svmqp._audit.training_data import TrainingRows
from svmqp._estimators.attributes import record_of, set_record
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.candidates import estimator_for
from svmqp._estimators.classifiers import SVC
from svmqp._estimators.fitting import fit_model
from svmqp._estimators.linear import LinearSVC, LinearSVR
from svmqp._estimators.linear_base import LOSS_PENALTIES
from svmqp._estimators.svm import SVM
from svmqp._store.fitted import Fitted
from svmqp._store.model import FileModel
from svmqp._store.scalers import is_resampler

#: The settings that say how a model was fitted, and not which problem it solves.
_HOW_FITTED = {"solver", "form", "solver_options", "max_iter", "n_jobs", "verbose", "probability"}


def optimal_estimator(
    fitted: Fitted,
    rows: TrainingRows,
    parts: list[Subproblem],
    tol: float,
    time_limit: float | None,
) -> BaseSVM:
    """One of svmqp's estimators, fitted on the rows as the model's last step saw them."""
    model = fitted.model
    svm = _unfitted(fitted).set_params(tol=tol, time_limit=time_limit)
    y = rows.targets
    if model.classes is not None:
        # A ``FileModel``'s estimator numbers its classes, since as text "10" sorts before "9".
        labels = np.arange(len(model.classes)) if fitted.layout else model.classes
        y = labels[rows.codes]
        by_class = dict(zip(labels.tolist(), rows.class_weight.tolist(), strict=True))
        svm.set_params(class_weight=by_class if (rows.class_weight != 1).any() else None)
    fit_model(svm, rows.X, y, rows.sample_weight, names=tuple(map(str, rows.classes)))
    if "kernel" in svm.get_params():  # Put it as a user would.
        shape = {name: getattr(model.kernel, name) for name in model.kernel.settings}
        svm.set_params(kernel=model.kernel.function or model.kernel.name, **shape)
    if fitted.settings.bias is None:
        _move_to_nearest_intercepts(svm, parts)
    return svm


def taking_the_same_input(fitted: Fitted, svm: BaseSVM) -> Any:
    """The estimator behind the audited model's own steps, or its own way of reading files."""
    if fitted.layout is not None:
        return FileModel(svm, fitted.layout, fitted.model.scaling)
    if fitted.feature_names:
        svm.feature_names_in_ = np.array(fitted.feature_names, dtype=object)
    transformers = [step for step in fitted.steps if not is_resampler(step)]
    return make_pipeline(*transformers, svm) if transformers else svm


def _unfitted(fitted: Fitted) -> BaseSVM:
    settings, model = fitted.settings, fitted.model
    if settings.bias is not None:
        return _unfitted_linear(fitted)
    kind = estimator_for(settings.task, has_nu=settings.nu is not None)
    if kind is SVM and settings.follows_sklearn:
        kind = SVC
    given = vars(settings) | {
        "break_ties": model.break_ties,
        "decision_function_shape": "ovo" if model.decides_by_pair else "ovr",
    }
    svm = kind()
    names = (svm.get_params().keys() & given.keys()) - _HOW_FITTED
    return svm.set_params(**{name: given[name] for name in names})


def _unfitted_linear(fitted: Fitted) -> BaseSVM:
    settings = fitted.settings
    losses = [loss for loss, penalty in LOSS_PENALTIES.items() if penalty == settings.penalty]
    for_classes, for_targets = losses
    shared: dict[str, Any] = {
        "C": settings.C,
        "fit_intercept": bool(settings.bias),
        "intercept_scaling": settings.bias or 1.0,
    }
    if fitted.model.task.has_classes:
        return LinearSVC("l1" if settings.l1_ratio else "l2", for_classes, **shared)
    return LinearSVR(loss=for_targets, epsilon=settings.epsilon, **shared)


def _move_to_nearest_intercepts(svm: BaseSVM, parts: list[Subproblem]) -> None:
    """Where b is not unique, the optimum that is nearest to the model's b is the fair one."""
    best = record_of(svm)
    moves = np.zeros(len(parts))
    for number, (pair, part) in enumerate(zip(svm.summary().pairs, parts, strict=True)):
        moves[number] = np.clip(part.point.b or 0.0, *pair.b_interval) - pair.b
        if pair.rho and best.task.has_classes:  # A ν-classifier has been divided by its ρ.
            moves[number] /= pair.rho
    radii = best.radii
    if radii is not None:
        radii = replace(radii, offset=radii.offset + np.abs(moves))
    set_record(svm, replace(best, intercept=best.intercept - best.layout.sign * moves, radii=radii))
