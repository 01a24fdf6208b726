"""The model that a ``[[data]]`` table poses, and its penalties, from their plain spelling."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint

from svmqp._bench.results.records import PLAIN_MODEL
from svmqp._bench.suites.fingerprint import fingerprint
from svmqp._bench.suites.schema import refuse_unknown
from svmqp._bench.suites.suite import MODEL
from svmqp._exceptions import InputError
from svmqp._penalties.penalties import PenaltyLike
from svmqp._penalties.spelling import penalties_from_text, penalty_from_table, shaping_keys
from svmqp._problem.arguments import model_of
from svmqp._problem.problem import Problem
from svmqp._problem.tasks import MEDIAN

_NAMES = {
    ("classification", False): PLAIN_MODEL,
    ("classification", True): "nu-SVC",
    ("regression", False): "SVR",
    ("regression", True): "nu-SVR",
    ("one_class", True): "one-class",
}


def model_arguments(entry: Mapping[str, Any]) -> dict[str, Any]:
    """For ``Problem``, which checks them."""
    if "problem" in entry:
        return model_of(entry["problem"])
    arguments = {key: entry[key] for key in MODEL if key in entry}
    if "epsilon" in entry and (entry.get("task") != "regression" or "nu" in entry):
        raise InputError("epsilon is for task = 'regression' without nu. Leave it out.")
    if (given := arguments.get("constraints")) is not None:
        several = given if isinstance(given, list | tuple) else [given]
        arguments["constraints"] = [_constraint(each) for each in several]
    return arguments


def _constraint(given: Any) -> Any:
    if not isinstance(given, Mapping):
        return given
    refuse_unknown(given, ("A", "lower", "upper"))
    limits = given.get("lower", -np.inf), given.get("upper", np.inf)
    try:
        return LinearConstraint(given["A"], *limits) if "A" in given else Bounds(*limits)
    except (TypeError, ValueError) as error:
        raise InputError(f"A constraint's A, lower and upper must be numbers: {error}") from error


def model_name(problem: Problem) -> str:
    """Models that differ have different names, so the name needs no digest."""
    words = [_NAMES[problem.task, problem.nu is not None]]
    values = {"nu": problem.nu, "epsilon": problem.epsilon}
    words += [f"{name}={value:.15g}" for name, value in values.items() if value is not None]
    if problem.quantile != MEDIAN:
        words.append(f"quantile={problem.quantile:.15g}")
    if problem.l1_ratio:
        words.append(f"l1_ratio={problem.l1_ratio:.15g}")
    if not problem.fit_intercept:
        words.append("no intercept")
    if limits := problem.constraints:
        alike = not limits.general and all(len(set(v)) == 1 for v in (limits.lower, limits.upper))
        box = f"w in [{limits.lower[0]:.15g}, {limits.upper[0]:.15g}]"
        words.append(box if alike else f"constraints {fingerprint((limits.G, limits.h))[:8]}")
    return ", ".join(words)


def penalty_from(spelled: Any) -> PenaltyLike:
    if isinstance(spelled, str):
        return penalties_from_text([spelled], F=None)[0]
    if not isinstance(spelled, Mapping):
        return spelled
    refuse_unknown(spelled, shaping_keys())
    return penalty_from_table(spelled)
