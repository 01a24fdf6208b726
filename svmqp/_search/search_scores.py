"""The scorers of a search, called as ``GridSearchCV`` calls them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.metrics import check_scoring

from svmqp._exceptions import InputError
from svmqp._search.folds import Rows

#: By metric. A lone scorer's has the key None.
Scores = dict[str | None, float]


@dataclass(frozen=True, eq=False)
class ScorerCall:
    """One call, which may give several metrics from one prediction."""

    scorer: Callable
    metric: str | None = None
    drops_weights: bool = False
    #: scikit-learn's joint scorer gives a metric's traceback in place of its value.
    is_joint: bool = False

    def __call__(self, model: Any, rows: Rows) -> Any:
        params = {} if self.drops_weights else rows.score_params
        return self.scorer(model, *rows.data, **params)

    def read(self, result: Any) -> tuple[Scores, list[Exception]]:
        """The numbers in a call's result, and the errors of the metrics that failed."""
        named = (
            result if self.metric is None and isinstance(result, dict) else {self.metric: result}
        )
        scores: Scores = {}
        errors: list[Exception] = []
        for metric, value in named.items():
            if self.is_joint and isinstance(value, str):
                errors.append(RuntimeError(value.strip().splitlines()[-1]))
            else:
                scores[metric] = _as_number(value)
        return scores, errors


def _as_number(value: Any) -> float:
    array = np.asarray(value)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise InputError(f"scoring must return a number, or a dict of numbers, not {value!r}.")
    return float(array.item())


def has_several_metrics(scoring: Any) -> bool:
    return isinstance(scoring, list | tuple | set | dict)


def scorers_by_metric(estimator: Any, scoring: Any) -> dict[str | None, Callable]:
    scorer = check_scoring(estimator, scoring)  # It also refuses a bad collection.
    if not has_several_metrics(scoring):
        return {None: scorer}
    named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
    return {name: check_scoring(estimator, each) for name, each in named.items()}


def scorer_calls(
    estimator: Any, scoring: Any, params: Mapping[str, Any], raises: bool
) -> list[ScorerCall]:
    """Without metadata routing, ``params`` holds at most weights, for scorers that take them."""
    if params and not get_config()["enable_metadata_routing"]:
        scorers = scorers_by_metric(estimator, scoring)
        return [ScorerCall(each, name, not takes_weights(each)) for name, each in scorers.items()]
    scorer = check_scoring(estimator, scoring, raise_exc=raises)
    return [ScorerCall(scorer, is_joint=has_several_metrics(scoring) and not raises)]


def takes_weights(scorer: Callable) -> bool:
    # scikit-learn's scorers all have the argument, and no public way to ask about their metric.
    if hasattr(scorer, "_accept_sample_weight"):
        return bool(scorer._accept_sample_weight())
    return "sample_weight" in signature(scorer).parameters
