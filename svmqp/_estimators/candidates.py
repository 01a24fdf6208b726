"""The estimator for a task, and its copies for each combination of settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from sklearn.base import clone

from svmqp._estimators.base import BaseSVM
from svmqp._estimators.classifiers import NuSVC
from svmqp._estimators.one_class import OneClassSVM
from svmqp._estimators.regressors import SVR, NuSVR
from svmqp._estimators.svm import SVM
from svmqp._kernels.registry import kernel_class
from svmqp._penalties.penalties import resolve_penalty

VARIED = ("penalty", "nu", "C", "epsilon", "l1_ratio", "gamma")
#: By the task, and by whether ν is given.
_ESTIMATORS: dict[tuple[str, bool], type[BaseSVM]] = {
    ("classification", False): SVM,
    ("classification", True): NuSVC,
    ("regression", False): SVR,
    ("regression", True): NuSVR,
    ("one_class", False): OneClassSVM,  # It has a default ν.
    ("one_class", True): OneClassSVM,
}


def estimator_for(task: str, has_nu: bool) -> type[BaseSVM]:
    return _ESTIMATORS[task, has_nu]


def varied_settings(svm: BaseSVM) -> dict[str, Any]:
    """What a search may vary, with None for a setting that has no effect."""
    settings = {name: getattr(svm, name, None) for name in VARIED}
    if settings["penalty"] is not None:
        penalty = resolve_penalty(settings["penalty"])
        settings["penalty"] = penalty.name
        if penalty.hard:
            settings["C"] = None
    if "gamma" not in kernel_class(svm.kernel).settings:
        settings["gamma"] = None
    return settings


def candidates(base: BaseSVM, values: Mapping[str, Sequence[Any]]) -> list[BaseSVM]:
    """Each combination that gives another model: the hard margin has no C, for one."""
    found: dict[tuple, BaseSVM] = {}
    names = [name for name in VARIED if values.get(name)]
    for chosen in product(*(values[name] for name in names)):
        svm = clone(base).set_params(**dict(zip(names, chosen, strict=True)))
        key = varied_settings(svm) | {"penalty": repr(getattr(svm, "penalty", None))}
        found.setdefault(tuple(key.values()), svm)
    return list(found.values())
