"""An estimator's class and parameters in a model file."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from types import NoneType
from typing import Any

import numpy as np

from svmqp._estimators.base import BaseSVM
from svmqp._estimators.classifiers import SVC, NuSVC
from svmqp._estimators.one_class import OneClassSVM
from svmqp._estimators.regressors import SVR, NuSVR
from svmqp._estimators.settings import settings_of
from svmqp._estimators.svm import SVM
from svmqp._exceptions import InputError
from svmqp._io.models import terms
from svmqp._io.models.fields import Fields, storable
from svmqp._penalties.penalties import resolve_penalty
from svmqp._problem.constraints import checked_constraints
from svmqp._problem.svc_layout import SVCLayout
from svmqp._validation import listed

ESTIMATORS = {kind.__name__: kind for kind in (SVM, SVC, NuSVC, SVR, NuSVR, OneClassSVM)}
#: The parameters that are stored as they were given, with their JSON types.
SETTINGS: dict[str, tuple[type, ...]] = {
    "gamma": (str, float, int),
    "degree": (int,),
    "coef0": (float, int),
    "solver": (str,),
    "form": (str,),
    "tol": (float, int),
    "time_limit": (float, int, NoneType),
    "solver_options": (dict, NoneType),
    "class_weight": (list, str, NoneType),
    "cache_size": (float, int),
    "decision_function_shape": (str,),
    "break_ties": (bool, int),
    "n_jobs": (int, NoneType),
    "verbose": (bool, int),
    "fit_intercept": (bool,),
    "multi_class": (str,),
    "nu": (float, int),
    "epsilon": (float, int),
    "max_iter": (int,),
    "shrinking": (bool, int),
    "probability": (bool, str),
    "random_state": (int, NoneType),
}
NOT_IN_VERSION_1 = ("fit_intercept", "multi_class")


def constraints_of(svm: BaseSVM) -> list[Any]:
    constraints = settings_of(svm).constraints
    return listed("constraints", constraints) if constraints else []


def parameters_to_json(svm: BaseSVM) -> dict[str, Any]:
    """Where the fit has a record of a parameter, that is stored, and not a later change."""
    name = next(name for name, kind in ESTIMATORS.items() if isinstance(svm, kind))
    summary, constraints = svm.summary(), constraints_of(svm)
    present = checked_constraints(constraints, svm.n_features_in_) if constraints else None
    if (len(present.h) if present else 0) != summary.constraints:
        raise InputError("The constraints were changed after the fit. Fit again before saving.")
    fitted = {key: getattr(summary, key) for key in ("nu", "epsilon", "fit_intercept")}
    if (layout := SVCLayout.of(svm)).count > 2:
        fitted["multi_class"] = "ovr" if layout.one_against_rest else "ovo"
    is_unbounded = summary.penalty == "hard" and getattr(svm, "C", None) == math.inf
    return {
        "estimator": name,
        "penalty": {**_penalty_to_json(svm), "label": summary.penalty},
        "C": storable(math.inf if is_unbounded else summary.C),
        "constraints": len(constraints),
        "settings": _settings_to_json(svm, ESTIMATORS[name]().get_params(), fitted),
    }


def estimator_from_json(document: Fields, F: Any) -> BaseSVM:
    """Unfitted, and without its kernel and its constraints."""
    is_first = document.count("version") == 1
    svm = ESTIMATORS["SVM" if is_first else document.word("estimator", ESTIMATORS)]()
    names, stored = svm.get_params().keys(), document.part("settings")
    keys = names & SETTINGS.keys() - set(NOT_IN_VERSION_1 if is_first else ())
    given = {key: stored.get(key, *SETTINGS[key]) for key in sorted(keys)}
    _check_settings(stored, given)
    if isinstance(given.get("class_weight"), list):
        with stored.judging("class_weight"):
            given["class_weight"] = dict(given["class_weight"])
    unbounded = document.values.get("C") == "inf" and not is_first
    given["C"] = math.inf if unbounded else document.number("C", above=0)
    given["penalty"] = terms.penalty_from_json(document.part("penalty"), F)
    return svm.set_params(**{key: value for key, value in given.items() if key in names})


def _check_settings(stored: Fields, given: dict[str, Any]) -> None:
    """Those that a prediction or a summary relies on."""
    stored.require(stored.number("tol", above=0) < 1, "tol")
    for key in given.keys() & {"decision_function_shape", "multi_class"}:
        stored.word(key, ("ovr", "ovo"))
    for key in given.keys() & {"nu", "epsilon"}:
        stored.require(stored.number(key) >= 0, key)


def _penalty_to_json(svm: BaseSVM) -> dict[str, Any]:
    given = getattr(svm, "penalty", "l1")
    if terms.lacks_F(given):
        raise InputError("The model was loaded without its F. Load it with F=... to save it again.")
    stored = terms.penalty_to_json(given, svm.summary().pairs[0].rows)
    # The name of a user's function says nothing, and need not be the same after loading.
    is_own = stored.get("F", {}).get("name") == terms.OWN
    if resolve_penalty(settings_of(svm).penalty).name != svm.summary().penalty and not is_own:
        raise InputError("The penalty was changed after the fit. Fit again before saving.")
    return stored


def _settings_to_json(
    svm: BaseSVM, defaults: dict[str, Any], fitted: dict[str, Any]
) -> dict[str, Any]:
    """The others matter only to a later fit, so one that JSON cannot hold becomes its default."""
    settings = {}
    for key in (key for key in SETTINGS if key in defaults):
        value = fitted.get(key, getattr(svm, key, defaults[key]))
        if key == "class_weight" and isinstance(value, Mapping):
            value = list(value.items())
        try:
            value = json.loads(json.dumps(value, default=np.generic.item, allow_nan=False))
        except (TypeError, ValueError):
            value = defaults[key]
        settings[key] = value if type(value) in SETTINGS[key] else defaults[key]
    return settings
