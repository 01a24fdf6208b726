"""The steps before the SVM in a ``Pipeline``, fitted once for many candidates.

This does by hand what ``Pipeline.fit`` does, so it serves only scikit-learn's own class, ending in
one of our own. A subclass of either may fit in any way, and is left to its ``fit``.
"""

from __future__ import annotations

import copy
import random
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from svmqp._estimators.base import BaseSVM
from svmqp._search.folds import Rows


@dataclass(frozen=True, eq=False)
class FinalStep:
    """The SVM at the end of a model, the prefix of its parameters, and the steps before it."""

    svm: BaseSVM
    prefix: str
    steps: list[Any]


def final_step(model: Any) -> FinalStep | None:
    """None, unless the model is one of our estimators, bare or at the end of plain pipelines."""
    prefix = ""
    steps = []
    while type(model) is Pipeline and model.steps and model.transform_input is None:
        steps += [step for _, step in model.steps[:-1]]
        name, model = model.steps[-1]
        prefix += f"{name}__"
    if isinstance(model, BaseSVM) and _package(model) == "svmqp":
        return FinalStep(model, prefix, steps)
    return None


def _package(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def ending_in(model: Any, svm: BaseSVM) -> Any:
    """The model's own first steps, and then this SVM."""
    if not isinstance(model, Pipeline):
        return svm
    name, last = model.steps[-1]
    other = copy.copy(model)
    other.steps = [*model.steps[:-1], (name, ending_in(last, svm))]
    return other


def fit_steps(model: Any, rows: Rows) -> Rows:
    """Fit the steps before the SVM, in place, and return what they hand to it."""
    X, params = rows.X, dict(rows.fit_params)
    while isinstance(model, Pipeline):
        first_params, last_params = _split_params(model, params)
        first_steps = model[:-1]
        if len(first_steps) or first_params:
            X = first_steps.fit_transform(X, rows.y, **first_params)
            # A pipeline with a memory has fitted clones of its steps.
            model.steps = [*first_steps.steps, model.steps[-1]]
        model, params = model[-1], last_params
    return replace(rows, X=X, fit_params=params)


def _split_params(pipeline: Pipeline, params: dict) -> tuple[dict, dict]:
    """The keywords of ``fit`` that go to the first steps, and those that go to the last."""
    name = pipeline.steps[-1][0]
    if get_config()["enable_metadata_routing"]:
        last = dict(process_routing(pipeline, "fit", **params)[name]["fit"])
        if len(pipeline) == 1:
            return {}, last
        used = pipeline[:-1].get_metadata_routing().consumes("fit_transform", params)
        return {key: params[key] for key in used}, last
    first, last = {}, {}
    for key, value in params.items():
        if key.startswith(f"{name}__"):
            last[key.removeprefix(f"{name}__")] = value
        else:
            first[key] = value
    return first, last


def global_random_state() -> tuple:
    """It changes whenever a step without a seed draws from NumPy's generator or Python's."""
    _, key, *position = np.random.get_state()
    return np.asarray(key).tobytes(), position, random.getstate()


def may_seed_itself(steps: list[Any]) -> bool:
    """Whether a step has ``random_state=None``, and may then draw where no one can see it.

    scikit-learn's own steps draw from NumPy's global generator, and ours do too, if at all.
    """
    parts = list(steps)
    for step in steps:
        if hasattr(step, "get_params"):
            parts += step.get_params(deep=True).values()
    unseeded = [part for part in parts if getattr(part, "random_state", 0) is None]
    return any(_package(part) not in ("sklearn", "svmqp") for part in unseeded)
