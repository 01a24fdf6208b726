"""The flags of ``svmqp fit``, checked before any time is spent on the data."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import Bounds

from svmqp._data.dataset import Dataset
from svmqp._data.source import listed, quoted
from svmqp._driver.solve import limits_of
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.candidates import candidates, estimator_for
from svmqp._exceptions import InputError
from svmqp._kernels.registry import kernel_class, kernels_with, resolve_kernel
from svmqp._penalties.elastic_net import checked_l1_ratio
from svmqp._penalties.spelling import gamma_from_text, penalties_from_text
from svmqp._problem.inputs import checked_C
from svmqp._problem.tasks import MEDIAN, TASKS, checked_nu, checked_quantile
from svmqp._solvers.contract import FORMS
from svmqp._solvers.registry import is_auto, resolve_solver
from svmqp._validation import choice, number, whole
from svmqp._workflows.metrics import check_name
from svmqp._workflows.training import Plan, class_weights
from svmqp._writing import check_distinct, check_writable

PLOT_FORMATS = (".png", ".pdf", ".svg")
Texts = Sequence[str] | None
#: The parameters that only some estimators have, and the flags that set them.
FLAGS = {
    "penalty": "--penalty, --F, --sigma, --loss, --signed, --tau or --top-k",
    "C": "--C",
    "epsilon": "--epsilon",
    "quantile": "--quantile",
    "l1_ratio": "--l1-ratio",
    "class_weight": "--class-weight",
    "fit_intercept": "--no-intercept",
    "constraints": "--bounds",
    "multi_class": "--multi-class",
}


def task_of(text: str) -> Any:
    return choice("--task", text.replace("-", "_"), TASKS)


def models_to_try(
    task: str, fixed: Mapping[str, Any], optional: Mapping[str, Any], lists: Mapping[str, Any]
) -> list[BaseSVM]:
    """``optional`` and ``lists`` hold None, and an empty list, for a flag that was left out."""
    base = estimator_for(task, bool(lists["nu"]))().set_params(**fixed)
    given = {name: value for name, value in optional.items() if value is not None}
    for name in [*given, *(name for name, values in lists.items() if values)]:
        if not hasattr(base, name):
            model = f"--task {task}"
            if lists["nu"] and TASKS[task].is_two_sided:
                model += " with --nu"
            raise InputError(f"{model} takes no {FLAGS[name]}. Leave that out.")
    _check_fixed_settings(base.set_params(**given))
    if lists["gamma"] and "gamma" not in kernel_class(base.kernel).settings:
        raise InputError(
            f"The {base.kernel} kernel has no gamma. Add --kernel rbf, or leave out --gamma."
        )
    for ratio in lists["l1_ratio"]:
        checked_l1_ratio(ratio, base.kernel)
    return candidates(base, lists)


def lists_to_try(
    penalty: Texts, F: str | None, loss: Texts, gamma: Texts, signed: bool, **numbers: Texts
) -> dict[str, list[Any]]:
    found = {name: _numbers(name, texts) for name, texts in numbers.items()}
    gammas = map(gamma_from_text, _values(gamma))
    for value in found["epsilon"]:
        if not 0 <= value < math.inf:
            raise InputError(f"--epsilon must be finite and not negative, not {value:g}.")
    shapes = {name: found[name] for name in ("sigma", "tau", "top_k")}
    return {
        "penalty": penalties_from_text(
            _values(penalty), F=F, loss=_values(loss), signed=signed or None, **shapes
        ),
        "nu": list(map(checked_nu, found["nu"])),
        "C": list(map(checked_C, found["C"])),
        "epsilon": found["epsilon"],
        "l1_ratio": list(map(checked_l1_ratio, found["l1_ratio"])),
        "gamma": [g if isinstance(g, str) else number("gamma", g, above=0) for g in gammas],
    }


def check_plan(plan: Plan, task: str, count: int) -> None:
    """``count`` is the number of candidates."""
    if plan.probability and not TASKS[task].has_classes:
        raise InputError(f"--task {task} has no classes to give probabilities to. Leave that out.")
    if not TASKS[task].is_two_sided and (plan.folds is not None or count > 1):
        raise InputError(
            "--task one_class has no labels for --cv to score by. Give one --nu and one --gamma."
        )
    if plan.folds is not None:
        whole("--cv", plan.folds, least=2)
    elif count > 1:
        raise InputError(
            "Several values of a setting need a way to choose. Add --cv 5, or give one value, "
            "with a decimal point."
        )
    elif plan.metric:
        raise InputError("--metric scores the folds of a cross-validation. Add --cv 5.")
    if plan.metric:
        check_name(plan.metric)
    if plan.jobs == 0:
        raise InputError("--jobs must be a count, or -1 for all cores, not 0.")


def scaling(standard: bool, to_range: bool) -> str | None:
    if standard and to_range:
        raise InputError("--scale and --scale-range are two ways to scale. Choose one.")
    if standard:
        return "standard"
    return "range" if to_range else None


def parsed_bounds(texts: Texts) -> list[tuple[str, float, float]] | None:
    """Each column's name, or "" for all, with its lowest and highest weight."""
    found = []
    for text in texts or ():
        name, _, ends = text.rpartition("=")
        try:
            low_text, high_text = ends.split(":")
            low = float(low_text or "-inf")
            high = float(high_text or "inf")
        except ValueError:
            low = high = math.nan
        if not (low <= high and low < math.inf and high > -math.inf):
            raise InputError(
                "--bounds takes LOW:HIGH or COLUMN=LOW:HIGH, with LOW at most HIGH and either left "
                f"out for no limit, such as 0: or age=-1:1; not {text!r}."
            )
        found.append((name, low, high))
    return found or None


def resolved_on(
    data: Dataset, bounds: list[tuple[str, float, float]] | None, class_weight: Texts
) -> dict[str, Any]:
    """The settings that name columns and classes, which only the data can resolve."""
    settings: dict[str, Any] = {}
    if bounds:
        settings["constraints"] = [_bounds_on(data, bounds)]
    if class_weight:
        settings["class_weight"] = class_weights(class_weight, data.classes)
    return settings


def _bounds_on(data: Dataset, parsed: list[tuple[str, float, float]]) -> Bounds:
    """A named column's bounds replace those for all. A text column's hold for each category."""
    names = np.array(data.feature_names, dtype=object)
    columns = [column.name for column in data.layout.features for _ in range(column.width)]
    owners = np.array(columns or names, dtype=object)
    ends = np.tile([-np.inf, np.inf], (len(names), 1))
    for name, low, high in parsed:
        if not name:
            ends[:] = low, high
    for name, low, high in parsed:
        if not name:
            continue
        chosen = (names == name) | (owners == name)
        if not chosen.any():
            known = listed(map(quoted, names), 30)
            raise InputError(f"--bounds names {name!r}, but the features are {known}.")
        ends[chosen] = low, high
    return Bounds(*ends.T)


def check_targets(data: Path, model: Path | None, plot: Path | None) -> None:
    if plot and plot.suffix.lower() not in PLOT_FORMATS:
        raise InputError(f"{plot}: end the plot's name in one of {', '.join(PLOT_FORMATS)}.")
    check_distinct({"the data file": data, "the model": model, "the plot": plot})
    for path in filter(None, (model, plot)):
        check_writable(path)


def _check_fixed_settings(svm: Any) -> None:
    limits_of(svm.tol, svm.time_limit)
    checked_quantile(getattr(svm, "quantile", MEDIAN))
    number("--cache-size", svm.cache_size, above=0)
    choice("form", svm.form, ("auto", *FORMS))
    choice("--multi-class", getattr(svm, "multi_class", "ovo"), ("ovo", "ovr"))
    kernel = resolve_kernel(svm.kernel, "auto", svm.degree, svm.coef0, np.ones((1, 1)), np.ones(1))
    for name, default in (("degree", 3), ("coef0", 0)):
        if getattr(svm, name) != default and name not in kernel.settings:
            raise InputError(
                f"The {kernel.name} kernel has no --{name}. "
                f"Add --kernel {' or '.join(kernels_with(name))}."
            )
    if not kernel.is_linear and getattr(svm, "constraints", None):
        raise InputError("--bounds limits the weights, which only --kernel linear has.")
    if not is_auto(svm.solver):
        resolve_solver(svm.solver)


def _values(texts: Texts) -> list[str]:
    return [value.strip() for text in texts or () for value in text.split(",")]


def _numbers(name: str, texts: Texts) -> list[float]:
    numbers = []
    for text in _values(texts):
        try:
            numbers.append(float(text))
        except ValueError:
            flag = f"--{name.replace('_', '-')}"
            raise InputError(f"{flag} takes numbers, with commas between; not {text!r}.") from None
    return numbers
