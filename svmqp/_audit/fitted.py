"""Fitted models of other libraries, read as the binary problems that they set out to solve."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from svmqp._certificate.point import Point
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.settings import settings_of
from svmqp._estimators.training_set import TrainingSet, training_set
from svmqp._exceptions import InputError
from svmqp._kernels.grams import gram_of
from svmqp._kernels.kernel import Kernel, Matrix, dense
from svmqp._problem.inputs import checked_labels, checked_rows, checked_weights
from svmqp._problem.problem import Problem
from svmqp._problem.svc_layout import SVCLayout, vector_classes


@dataclass(frozen=True, eq=False)
class Subproblem:
    """A binary problem, and the model as a point in it, or its ``objective`` if it is none."""

    name: str
    problem: Problem
    point: Point
    objective: float | None = None


@dataclass(frozen=True, eq=False)
class FittedModel:
    parts: list[Subproblem]
    X: Matrix  # As the parts' solutions take it.
    predicted: np.ndarray  # The model's class numbers on X.
    layout: SVCLayout
    break_ties: bool = False
    notes: tuple[str, ...] = ()


def fitted_model_of(model: Any, X: Any, y: Any, sample_weight: Any) -> FittedModel:
    while isinstance(model, Pipeline) or hasattr(model, "best_estimator_"):
        if not isinstance(model, Pipeline):
            model = model.best_estimator_
            continue
        _require_fitted(model)
        X, model = (model[:-1].transform(X) if len(model) > 1 else X), model[-1]
    if not isinstance(model, BaseSVM | SVC | LinearSVC):
        raise InputError(
            "audit takes a fitted SVC, LinearSVC or SVM, alone or at the end of a Pipeline, "
            f"and not {type(model).__name__}."
        )
    _require_fitted(model)
    rows = checked_rows(X, getattr(model, "kernel", "linear"))
    y = checked_labels(y, rows.shape[0])
    s = checked_weights(sample_weight, len(y))
    if missing := set(model.classes_.tolist()) - set(y.tolist()):
        raise _other_data(f"y lacks the model's class {missing.pop()!r}")
    if rows.shape[1] != getattr(model, "n_features_in_", rows.shape[1]):
        raise _other_data(f"X has {rows.shape[1]} columns, and the model {model.n_features_in_}")
    names = list(getattr(model, "feature_names_in_", []))
    if names and list(getattr(X, "columns", names)) != names:
        raise _other_data("its columns have other names, or are in another order")
    if weightless := set(model.classes_.tolist()) - set(y[s > 0].tolist()):
        raise InputError(
            f"The model's class {weightless.pop()!r} has no row of positive weight. scikit-learn "
            "fits without such a class and then mislabels the others. Drop its rows, and refit."
        )
    if isinstance(model, LinearSVC):
        return _one_against_rest(model, rows, y, s)
    return _one_against_one(model, rows, y, s)


def _require_fitted(model: Any) -> None:
    try:
        check_is_fitted(model)
    except NotFittedError as error:
        raise InputError("The model is not fitted. Call fit first.") from error


def _other_data(evidence: str) -> InputError:
    return InputError(
        f"This is not the model's training data: {evidence}. Pass the X, y and sample_weight "
        "that fit was given, in the same order."
    )


def _one_against_one(model: BaseSVM | SVC, X: Matrix, y: np.ndarray, s: np.ndarray) -> FittedModel:
    weights = dict(zip(model.classes_.tolist(), model.class_weight_, strict=True))
    if isinstance(model, BaseSVM):
        settings = settings_of(model, kernel=model.kernel_)
    else:
        settings = settings_of(model, class_weight=weights, nu=None)
        if model.kernel in ("rbf", "poly"):
            kernel = Kernel(model.kernel, model._gamma, model.degree, model.coef0)
            settings = replace(settings, kernel=kernel)
    data = training_set(settings, X, y, s)
    if len(data.classes) != len(model.classes_):
        raise _other_data(
            f"it has {len(data.classes)} classes, and the model {len(model.classes_)}"
        )
    support = _support_rows(model, data)
    parts = pair_parts(data, model, support)
    predicted = np.searchsorted(model.classes_, model.predict(_as_fitted(model, X)))
    fitted = FittedModel(parts, X, predicted, data.layout, model.break_ties)
    if model.support_vectors_.size or np.array_equal(support, model.support_):
        return fitted
    note = (
        "SVC numbers its support vectors after dropping the rows of zero weight, and so predicts "
        "from the wrong columns of a precomputed or callable kernel. Drop those rows, and refit."
    )
    parts = [_as_it_predicts(part, data, support, model.support_) for part in parts]
    return replace(fitted, parts=parts, notes=(note,))


def _as_it_predicts(
    part: Subproblem, data: TrainingSet, meant: np.ndarray, used: np.ndarray
) -> Subproblem:
    """The part with the objective of a model whose coefficients sit on the wrong rows."""
    problem, beta = part.problem, np.zeros(len(data.y))
    beta[problem.rows] = part.point.beta
    misplaced = np.bincount(used, beta[meant], minlength=len(beta))
    w = gram_of(data.X, data.kernel).expand(misplaced)
    margins = problem.y * (w.scores[problem.rows] - part.point.b)
    slack = problem.total_slack(margins)
    return replace(part, objective=w.norm / 2 + problem.cost(slack))


def pair_parts(
    data: TrainingSet, model: BaseSVM | SVC, support: np.ndarray | None
) -> list[Subproblem]:
    """The model in each binary problem. Given its support vectors' rows, it has λ as well."""
    layout, parts = data.layout, []
    coef = layout.sign * dense(model.coef_) if data.kernel.is_linear else None
    for number, b in enumerate(layout.b(model).tolist()):
        problem, point = data.problem(number), Point(w=None if coef is None else coef[number], b=b)
        if support is not None:
            beta, (own, values) = np.zeros(len(data.y)), layout.beta(model, number)
            beta[support[own]] = values
            point = replace(point, beta=beta[problem.rows], lam=np.abs(beta[problem.rows]))
        parts.append(Subproblem(" vs ".join(data.sides(number)), problem, point))
    return parts


def _support_rows(model: BaseSVM | SVC, data: TrainingSet) -> np.ndarray:
    """The support vectors' rows in X, checked against the vectors that the model kept."""
    support = model.support_
    if isinstance(model, SVC):  # It numbers them after dropping the rows of zero weight.
        kept = np.flatnonzero(data.weights)
        support = kept[support] if support.max(initial=0) < len(kept) else support
    matches = support.max(initial=0) < len(data.y) and np.array_equal(
        data.codes[support], vector_classes(model)
    )
    if matches and model.support_vectors_.size:
        matches = not (sp.csr_array(model.support_vectors_) != sp.csr_array(data.X[support])).nnz
    if not matches:
        raise _other_data("its support vectors are not the rows that it numbers in X")
    if isinstance(model, SVC):
        if model.shape_fit_[0] != len(data.y):
            raise _other_data(f"X has {len(data.y)} rows, and fit had {model.shape_fit_[0]}")
        ceiling = model.C * data.weights[support] * (1 + 1e-6)
        if (np.abs(dense(model.dual_coef_)) > ceiling).any():
            raise _other_data("its multipliers exceed C times the weights")
    return support


def _as_fitted(model: Any, X: Matrix) -> Any:
    """X in the container that the model's own ``predict`` accepts without warning."""
    if hasattr(model, "feature_names_in_"):
        import pandas as pd

        return pd.DataFrame(dense(X), columns=model.feature_names_in_)
    if sp.issparse(X) and isinstance(model, SVC):
        if not sp.issparse(model.support_vectors_):
            return dense(X)
        return sp.csr_array((X.data, X.indices.astype("i4"), X.indptr.astype("i4")), shape=X.shape)
    return X


def _one_against_rest(model: LinearSVC, X: Matrix, y: np.ndarray, s: np.ndarray) -> FittedModel:
    """LinearSVC has no free intercept.

    Beside its mirror image (−x, −y), every row pulls b both ways, so that b = 0 is optimal, and
    the ordinary problem on the doubled rows, at half their weights, is LinearSVC's own.
    """
    if model.penalty != "l2" or model.multi_class != "ovr":
        raise InputError(
            "With penalty='l1' or multi_class='crammer_singer', LinearSVC solves a problem that is "
            "not of the form ½‖w‖² + C·F(Σξ^σ), and svmqp cannot audit it."
        )
    classes, W = model.classes_, dense(model.coef_)
    if not np.isin(y, classes).all():
        raise _other_data("y has a class that the model lacks")
    predicted = np.searchsorted(classes, model.predict(_as_fitted(model, X)))
    stack = sp if sp.issparse(X) else np
    note = "LinearSVC has no intercept here. It is held to that problem, which is not SVC's."
    if model.fit_intercept:
        X = stack.hstack([X, np.full((len(y), 1), float(model.intercept_scaling))])
        W = np.column_stack([W, model.intercept_ / model.intercept_scaling])
        note = (
            "LinearSVC penalises its intercept as one more weight. It is held to that problem, "
            "whose optimum differs from that of SVC and SVM."
        )
    weight = compute_class_weight(model.class_weight, classes=classes, y=y, sample_weight=s)
    mirrored = stack.vstack([X, -X])
    penalty = "l1" if model.loss == "hinge" else "squared_hinge"
    parts = []
    for code, w in zip([1] if len(classes) == 2 else range(len(classes)), W, strict=True):
        own = y == classes[code]
        # With more than two classes, LIBLINEAR leaves the rest at weight one.
        weights = s * np.where(own, weight[code], weight[0] if len(classes) == 2 else 1.0)
        labels, weights = np.append(own, ~own), np.tile(weights / 2, 2)
        problem = Problem(mirrored, labels, penalty, model.C, sample_weight=weights)
        parts.append(Subproblem(f"{classes[code]} vs the rest", problem, Point(w=w, b=0.0)))
    X = checked_rows(X, "linear")
    return FittedModel(
        parts, X, predicted, SVCLayout(len(classes), len(classes) > 2), notes=(note,)
    )
