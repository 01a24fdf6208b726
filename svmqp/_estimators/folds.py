"""One fold of a search: its rows, the steps before the SVM, and its scores."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags  # The first is public, despite its name.
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from svmqp._estimators.base import BaseSVM
from svmqp._exceptions import InputError


class Fold(NamedTuple):
    number: int
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Rows:
    """Data, with the keywords for ``fit`` and for the scorers, which may follow the rows."""

    X: Any
    y: Any
    fit_params: Mapping[str, Any]
    score_params: Mapping[str, Any]

    @property
    def data(self) -> tuple[Any, Any]:
        return self.X, self.y

    def split(self, model: Any, fold: Fold) -> tuple[Rows, Rows]:
        train, test = self.take(fold.train), self.take(fold.test)
        if not get_tags(model).input_tags.pairwise:
            return train, test
        if len(shape := np.shape(self.X)) != 2 or shape[0] != shape[1]:
            raise InputError(f"A precomputed kernel must be a square matrix, not of shape {shape}.")
        train, test = (
            replace(part, X=_safe_indexing(part.X, fold.train, axis=1)) for part in (train, test)
        )
        return train, test

    def take(self, index: np.ndarray) -> Rows:
        def taken(value: Any) -> Any:
            return _safe_indexing(value, index) if length(value) == length(self.X) else value

        keywords = (self.fit_params, self.score_params)
        fit, score = ({name: taken(value) for name, value in each.items()} for each in keywords)
        return Rows(taken(self.X), taken(self.y), fit, score)


def length(value: Any) -> int | None:
    """The rows of an array, a frame or a list, and None for anything else."""
    shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
    return shape[0] if shape else None


def final_step(model: Any) -> tuple[str, BaseSVM]:
    """The SVM at the end of a model, and the prefix of its parameters."""
    prefix = ""
    while isinstance(model, Pipeline):
        name, model = model.steps[-1]
        prefix += f"{name}__"
    if not isinstance(model, BaseSVM):
        kind = f"{type(model).__module__.partition('.')[0]}'s {type(model).__name__}"
        raise InputError(
            f"PathSearchCV takes one of svmqp's estimators, bare or ending a Pipeline, not {kind}. "
            "Use GridSearchCV for that."
        )
    return prefix, model


def has_front(model: Any) -> bool:
    return isinstance(model, Pipeline) and (len(model) > 1 or has_front(model[-1]))


def ending_in(model: Any, svm: BaseSVM) -> Any:
    """The model's own first steps, and then this SVM."""
    if not isinstance(model, Pipeline):
        return svm
    name, last = model.steps[-1]
    other = copy.copy(model)
    other.steps = [*model.steps[:-1], (name, ending_in(last, svm))]
    return other


def fit_front(model: Any, rows: Rows) -> Rows:
    """Fit the steps before the SVM, in place, and return what they hand to it."""
    X, params = rows.X, dict(rows.fit_params)
    while isinstance(model, Pipeline):
        name, front = model.steps[-1][0], model[:-1]
        if get_config()["enable_metadata_routing"]:
            own = dict(process_routing(model, "fit", **params)[name]["fit"])
            used = (
                front.get_metadata_routing().consumes("fit_transform", params) if len(front) else ()
            )
            params = {key: params[key] for key in used}
        else:
            keys = [key for key in params if key.startswith(f"{name}__")]
            own = {key.removeprefix(f"{name}__"): params.pop(key) for key in keys}
        if len(front) or params:
            X = front.fit_transform(X, rows.y, **params)
            model.steps = [*front.steps, model.steps[-1]]  # With a memory, it has fitted clones.
        model, params = model[-1], own
    if unknown := set(params) - {"sample_weight"}:
        raise InputError(f"fit takes sample_weight, and nothing named {min(unknown)!r}.")
    return replace(rows, X=X, fit_params=params)


def scored(scorer: Callable, model: Any, rows: Rows) -> tuple[Any, bool]:
    """What the scorer returns, and whether it had to do without the rows' weights."""
    given, params = (model, rows.X) if rows.y is None else (model, *rows.data), rows.score_params
    if get_config()["enable_metadata_routing"]:
        mapping = MethodMapping().add(caller="score", callee="score")
        router = MetadataRouter("PathSearchCV").add(scorer=scorer, method_mapping=mapping)
        routed = router.route_params(caller="score", params=params)
        return scorer(*given, **routed.scorer.score), False
    if params:
        with suppress(TypeError):
            return scorer(*given, **params), False
    return scorer(*given), bool(params)
