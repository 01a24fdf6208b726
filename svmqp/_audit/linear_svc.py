"""LIBLINEAR and its ``LinearSVC``: each class against the rest, with no free intercept."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_class_weight

from svmqp._audit.subproblem import FittedModel, Subproblem, other_data, predictions
from svmqp._certificate.point import Point
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Matrix, dense
from svmqp._model.svc_layout import SVCLayout
from svmqp._problem.inputs import checked_rows
from svmqp._problem.problem import Problem


def read_linear_svc(model: LinearSVC, X: Matrix, y: np.ndarray, s: np.ndarray) -> FittedModel:
    if model.penalty != "l2" or model.multi_class != "ovr":
        raise InputError(
            "With penalty='l1' or multi_class='crammer_singer', LinearSVC solves a problem that is "
            "not of the form ½‖w‖² + C·F(Σξ^σ), and svmqp cannot audit it."
        )
    classes, W = model.classes_, dense(model.coef_)
    if not np.isin(y, classes).all():
        raise other_data("y has a class that the model lacks")
    predicted = predictions(model, X)
    note = "LinearSVC has no intercept here. It is held to that problem, which is not SVC's."
    if model.fit_intercept:
        stack: Any = sp if sp.issparse(X) else np
        X = stack.hstack([X, np.full((len(y), 1), float(model.intercept_scaling))])
        W = np.column_stack([W, model.intercept_ / model.intercept_scaling])
        note = (
            "LinearSVC penalises its intercept as one more weight. It is held to that problem, "
            "whose optimum differs from that of SVC and SVM."
        )
    weight = compute_class_weight(model.class_weight, classes=classes, y=y, sample_weight=s)
    penalty, codes = "l1" if model.loss == "hinge" else "squared_hinge", classes.searchsorted(y)
    fitted = against_the_rest(X, codes, W, classes, penalty, model.C, s, weight, (note,))
    return replace(fitted, predicted=predicted)


def against_the_rest(
    X: Matrix,
    codes: np.ndarray,
    W: np.ndarray,
    classes: Sequence[Any],
    penalty: str,
    C: float,
    s: np.ndarray,
    class_weight: np.ndarray,
    notes: tuple[str, ...],
) -> FittedModel:
    """Line k of W favours class k, or the second of two. X has any bias as its last column."""
    X, layout, parts = checked_rows(X, "linear"), SVCLayout(len(classes), len(classes) > 2), []
    # With more than two classes, LIBLINEAR leaves the rest at weight one.
    rest = class_weight[0] if len(classes) == 2 else 1.0
    for code, w in zip(layout.pairs[:, 1], W, strict=True):
        own = codes == code
        weights = s * np.where(own, class_weight[code], rest)
        problem = Problem.borrowing(X, own, penalty, C, sample_weight=weights, fit_intercept=False)
        parts.append(Subproblem(f"{classes[code]} vs the rest", problem, Point(w=w, b=0.0)))
    predicted = layout.votes(X @ W.T, break_ties=False).argmax(axis=1)
    return FittedModel(parts, X, predicted, layout, notes=notes)


def linear_regression(
    X: Matrix, y: np.ndarray, w: np.ndarray, penalty: str, notes: tuple[str, ...], **terms: Any
) -> FittedModel:
    """``terms`` are C and epsilon."""
    problem = Problem(X, y, penalty, task="regression", fit_intercept=False, **terms)
    part = Subproblem("regression", problem, Point(w=w, b=0.0))
    return FittedModel([part], problem.X, problem.X @ w, SVCLayout(1), notes=notes)
