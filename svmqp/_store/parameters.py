"""An estimator's class and parameters in a model file."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from svmqp._estimators.base import BaseSVM
from svmqp._estimators.classifiers import SVC, NuSVC
from svmqp._estimators.linear import LinearSVC, LinearSVR
from svmqp._estimators.linear_base import LOSS_PENALTIES
from svmqp._estimators.one_class import OneClassSVM
from svmqp._estimators.regressors import SVR, NuSVR
from svmqp._estimators.svm import SVM
from svmqp._exceptions import InputError
from svmqp._model.svc_layout import SVCLayout
from svmqp._penalties.penalties import resolve_penalty
from svmqp._problem.constraints import checked_constraints
from svmqp._store import schema, terms
from svmqp._store.archive import Stored
from svmqp._training.settings import settings_of
from svmqp._validation import listed

ESTIMATORS = {
    kind.__name__: kind for kind in (SVM, SVC, NuSVC, SVR, NuSVR, OneClassSVM, LinearSVC, LinearSVR)
}
SETTINGS = schema.StoredSettings.__annotations__.keys()
#: The last version whose files may lack each setting, which then has its default.
ABSENT_UNTIL = {
    "fit_intercept": 1,
    "multi_class": 1,
    "probability": 2,
    "random_state": 2,
    "quantile": 2,
    "l1_ratio": 4,
    "warm_start": 4,
}


def constraints_of(svm: BaseSVM) -> list[Any]:
    constraints = settings_of(svm).constraints
    return listed("constraints", constraints) if constraints else []


def stored_parameters(svm: BaseSVM) -> dict[str, Any]:
    """Where the fit has a record of a parameter, that is stored, and not a later change."""
    name = next(name for name, kind in ESTIMATORS.items() if isinstance(svm, kind))
    summary = svm.summary()
    constraints = constraints_of(svm)
    present = checked_constraints(constraints, svm.n_features_in_) if constraints else None
    if (len(present.h) if present else 0) != summary.constraints:
        raise InputError("The constraints were changed after the fit. Fit again before saving.")
    recorded = ("nu", "epsilon", "quantile", "l1_ratio", "fit_intercept")
    fitted = {key: getattr(summary, key) for key in recorded}
    defaults = ESTIMATORS[name]().get_params()
    if summary.l1_ratio:  # ``LinearSVC`` has no such parameter, and says it by ``penalty``.
        defaults["l1_ratio"] = 0.0
    layout = SVCLayout.of(svm)
    if layout.count > 2:
        fitted["multi_class"] = "ovr" if layout.one_against_rest else "ovo"
    is_unbounded = summary.penalty == "hard" and getattr(svm, "C", None) == math.inf
    return {
        "estimator": name,
        "penalty": _stored_penalty(svm),
        "C": schema.storable(math.inf if is_unbounded else summary.C),
        "constraints": len(constraints),
        "settings": _stored_settings(svm, defaults, fitted),
    }


def estimator_from_file(file: Stored, F: Any) -> BaseSVM:
    """Unfitted, and without its kernel and its constraints."""
    document = file.document
    svm = ESTIMATORS[document.estimator]()
    names = svm.get_params().keys()
    given: dict[str, Any] = dict(document.settings)
    absent = (names & SETTINGS) - given.keys()
    file.require(all(file.version <= ABSENT_UNTIL.get(name, 0) for name in absent), "settings")
    if isinstance(given.get("class_weight"), list):
        given["class_weight"] = dict(given["class_weight"])
    given["C"] = float(document.C)
    if "loss" in names:  # It gives the penalty on the slacks, and ``penalty`` is the norm of w.
        file.require(LOSS_PENALTIES.get(given["loss"]) == document.penalty.name, "penalty")
        file.require(given.get("l1_ratio", 0) in (0, int("penalty" in names)), "settings")
        given["penalty"] = "l1" if given.get("l1_ratio") else "l2"
    else:
        given["penalty"] = terms.penalty_from_file(file, F)
    return svm.set_params(**{key: value for key, value in given.items() if key in names})


def _stored_penalty(svm: BaseSVM) -> schema.StoredPenalty:
    settings = settings_of(svm)
    given = getattr(svm, "penalty", "l1") if settings.bias is None else settings.penalty
    if terms.lacks_F(given):
        raise InputError("The model was loaded without its F. Load it with F=... to save it again.")
    stored = terms.stored_penalty(given, svm.summary().penalty, svm.summary().pairs[0].rows)
    # The name of a user's function says nothing, and need not be the same after loading.
    is_own = bool(terms.own_functions(stored))
    if resolve_penalty(settings.penalty).name != svm.summary().penalty and not is_own:
        raise InputError("The penalty was changed after the fit. Fit again before saving.")
    return stored


def _stored_settings(
    svm: BaseSVM, defaults: dict[str, Any], fitted: dict[str, Any]
) -> dict[str, Any]:
    """The others matter only to a later fit, so one that JSON cannot hold becomes its default."""
    settings = {}
    for key in SETTINGS:
        if key not in defaults:
            continue
        value = fitted.get(key, getattr(svm, key, defaults[key]))
        if key == "class_weight" and isinstance(value, Mapping):
            value = list(value.items())
        try:
            value = json.loads(json.dumps(value, default=np.generic.item, allow_nan=False))
            msgspec.convert({key: value}, schema.StoredSettings)
        except (TypeError, ValueError, msgspec.ValidationError):
            value = defaults[key]
        settings[key] = value
    return settings
