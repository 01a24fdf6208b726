"""scikit-learn's scorers by name, on a fold of a search."""

from __future__ import annotations

import math
from difflib import get_close_matches
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import d2_pinball_score, get_scorer, get_scorer_names, make_scorer

from svmqp._exceptions import InputError, option, setting
from svmqp._problem.tasks import MEDIAN
from svmqp._threadsafe import silenced

ACCURACY = "accuracy"
R2 = "r2"
#: R² rewards the mean, so a quantile is judged by the like share of its own loss.
D2_PINBALL = "d2_pinball"
#: These judge only the later of two classes.
ONE_SIDED = ("f1", "precision", "recall", "jaccard", "average_precision")


def default_metric(svm: Any) -> str:
    if is_classifier(svm):
        return ACCURACY
    return R2 if getattr(svm, "quantile", MEDIAN) == MEDIAN else D2_PINBALL


def _scorer(metric: str, svm: Any) -> Any:
    if metric == D2_PINBALL:
        return make_scorer(d2_pinball_score, alpha=getattr(svm, "quantile", MEDIAN))
    return get_scorer(metric)


def check_name(metric: str) -> None:
    names = [*get_scorer_names(), D2_PINBALL]
    if metric in names:
        return
    alike = get_close_matches(metric, names, cutoff=0.5)
    longer = [name for name in names if metric in name][:3]
    offered = list(dict.fromkeys(alike + longer)) or ["balanced_accuracy", "f1", "roc_auc", R2]
    raise InputError(
        f"{option('metric')} takes one of scikit-learn's scorers, such as {', '.join(offered)}; "
        f"not {metric!r}."
    )


def check_suits(metric: str, classes: int) -> None:
    """Try the scorer on a toy model of this many classes, before any time goes into real fits."""
    check_name(metric)
    y = np.arange(classes).repeat(2) if classes else np.array([0.5, 1.5, 3.5])
    X = y[:, None].astype(float)
    toy = RidgeClassifier() if classes else Ridge()
    try:
        with silenced(Warning):
            _scorer(metric, toy)(toy.fit(X, y), X, y)
    except (AttributeError, IndexError, ValueError) as error:
        kind = f"the labels or the scores of {classes} classes" if classes else "a regression"
        others = "balanced_accuracy or f1_macro" if classes else f"{R2} or neg_mean_absolute_error"
        cause = f"{setting('metric', metric)} cannot score {kind}"
        raise InputError(f"{cause}. Use {others}.") from error


def fold_scores(
    metric: str, classes: int, model: Any, X: Any, y: np.ndarray, sample_weight: Any = None
) -> dict[str, float]:
    """The "score", and under each class's number the weight of its rows that are right."""
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    scores = {}
    # Of many small classes, taken for a regression; and of a class that is never predicted.
    with silenced(UserWarning):
        if classes:
            right = np.bincount(y, weights * (model.predict(X) == y), classes)
            scores = {str(code): value for code, value in enumerate(right)}
        if metric == ACCURACY:
            scores["score"] = right.sum() / weights.sum()
        else:
            scores["score"] = _score(metric, model, X, y, sample_weight)
    return scores


def _score(metric: str, model: Any, X: Any, y: np.ndarray, sample_weight: Any) -> float:
    scorer = _scorer(metric, model[-1])
    params = {}
    # scikit-learn's scorers all have the argument, and no public way to ask about their metric.
    if sample_weight is not None and scorer._accept_sample_weight():
        params["sample_weight"] = sample_weight
    try:
        score = scorer(model, X, y, **params)
    except ValueError as error:
        raise _no_value(metric, str(error).rstrip(".")) from error
    if not math.isfinite(score):
        raise _no_value(metric, "it is too small, or lacks a class")
    return score


def _no_value(metric: str, cause: str) -> InputError:
    return InputError(
        f"{setting('metric', metric)} has no value on a fold ({cause}). "
        "Use fewer folds, or another metric."
    )
