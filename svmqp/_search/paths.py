"""The order of a search's fits, in which each can use the work of those before it.

Candidates that differ only in the penalty's side of the problem form a group, which has one kernel
on each fold. Within a group, those that differ only in C form a path, which is solved from the
smallest C up. A task is a group on some of the folds, and is what one job runs at a time.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

from joblib import effective_n_jobs
from sklearn.base import clone

from svmqp._estimators.base import BaseSVM
from svmqp._search.folds import Fold
from svmqp._search.shared_steps import final_step

#: The parameters of an SVM that leave its rows and its kernel as they are.
_SAME_KERNEL = ("C", "nu", "epsilon", "quantile", "penalty", "loss", "class_weight")
# Paths differ much in cost, so each process needs several tasks for them to end together.
_TASKS_A_JOB = 8


class GridPoint(NamedTuple):
    place: int  # In the grid's own order.
    params: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class SearchTask:
    paths: list[list[GridPoint]]
    folds: list[Fold]


def configured(estimator: Any, params: Mapping[str, Any]) -> Any:
    return clone(estimator).set_params(**clone(dict(params), safe=False))


def tasks_of(
    estimator: Any, candidates: Sequence[Mapping[str, Any]], folds: list[Fold], n_jobs: int | None
) -> list[SearchTask]:
    groups = _groups(estimator, candidates)
    jobs = effective_n_jobs(n_jobs)
    parts = 1
    if jobs > 1:
        parts = min(math.ceil(_TASKS_A_JOB * jobs / len(groups)), len(folds))
    return [SearchTask(paths, folds[part::parts]) for paths in groups for part in range(parts)]


def _groups(estimator: Any, candidates: Sequence[Mapping[str, Any]]) -> list[list[list[GridPoint]]]:
    groups: dict[tuple, dict[tuple, list]] = defaultdict(lambda: defaultdict(list))
    for place, params in enumerate(candidates):
        prefixes = _svm_prefixes(configured(estimator, params))
        same_kernel = [prefix + name for prefix in prefixes for name in _SAME_KERNEL]
        names_of_C = tuple(f"{prefix}C" for prefix in prefixes if f"{prefix}C" in params)
        # A C that is no number will fail in its fit, so its place does not matter.
        Cs = [params[name] for name in names_of_C if isinstance(params[name], Real)]
        group = groups[_key(params, without=same_kernel)]
        group[names_of_C, _key(params, without=names_of_C)].append((Cs, place))
    return [
        [[GridPoint(at, candidates[at]) for _, at in sorted(path)] for path in group.values()]
        for group in groups.values()
    ]


def _svm_prefixes(model: Any) -> list[str]:
    """What the parameters of the model's SVMs begin with."""
    final = final_step(model)
    if final is not None:  # An SVM among the steps before it changes the rows that it gets.
        return [final.prefix]
    if isinstance(model, BaseSVM):
        return [""]
    parts = model.get_params(deep=True)
    return [f"{name}__" for name, part in parts.items() if isinstance(part, BaseSVM)]


def _key(params: Mapping[str, Any], without: Collection[str]) -> tuple:
    """Equal for candidates that agree in all other settings. Objects agree only with themselves."""
    return tuple(
        (name, (type(value), value) if isinstance(value, Real | str) else id(value))
        for name, value in sorted(params.items())
        if name not in without
    )
