"""The order of a search's fits, in which each can use the work of the one before it.

Candidates that differ only in the penalty's side of the problem have one kernel on each fold. They
form a path, along which C rises.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from svmqp._estimators.base import BaseSVM

Candidate = Mapping[str, Any]

#: The parameters of an SVM that leave its rows and its kernel as they are.
_SAME_KERNEL = ("C", "nu", "epsilon", "quantile", "penalty", "loss", "class_weight", "l1_ratio")


def configured(estimator: Any, candidate: Candidate) -> Any:
    return clone(estimator).set_params(**clone(dict(candidate), safe=False))


def svms_in(model: Any) -> dict[str, BaseSVM]:
    """svmqp's estimators in a clone, each under what the names of its parameters begin with.

    One that is fitted already is left out: it is frozen, and still the caller's own object.
    """
    if isinstance(model, BaseSVM):
        return {"": model}
    return {
        f"{name}__": part
        for name, part in model.get_params(deep=True).items()
        if isinstance(part, BaseSVM) and not part.__sklearn_is_fitted__()
    }


def paths_of(estimator: Any, candidates: Sequence[Candidate]) -> list[list[int]]:
    """The places of the candidates in the grid, path by path."""
    paths: dict[tuple, dict[tuple, list]] = defaultdict(lambda: defaultdict(list))
    for place, candidate in enumerate(candidates):
        prefixes = _varied_along_a_path(configured(estimator, candidate))
        same_kernel = [prefix + name for prefix in prefixes for name in _SAME_KERNEL]
        names_of_C = [f"{prefix}C" for prefix in prefixes if f"{prefix}C" in candidate]
        # A C that is no number will fail in its fit, so its place does not matter.
        Cs = [candidate[name] for name in names_of_C if isinstance(candidate[name], Real)]
        stretches = paths[_key(candidate, without=same_kernel)]
        stretches[_key(candidate, without=names_of_C)].append((Cs, place))
    return [
        [place for stretch in stretches.values() for _, place in sorted(stretch)]
        for stretches in paths.values()
    ]


def _varied_along_a_path(model: Any) -> list[str]:
    """An SVM among a pipeline's first steps is left out, since it changes the rows of the last."""
    last = f"{model.steps[-1][0]}__" if isinstance(model, Pipeline) else ""
    return [prefix for prefix in svms_in(model) if prefix.startswith(last)]


def _key(candidate: Candidate, without: Collection[str]) -> tuple:
    """Equal for candidates that agree in all other settings. Objects agree only with themselves."""
    return tuple(
        (name, (type(value), value) if isinstance(value, Real | str) else id(value))
        for name, value in sorted(candidate.items())
        if name not in without
    )
