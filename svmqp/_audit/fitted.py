"""Reading a fitted estimator, ours or scikit-learn's, together with its training data."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import svm
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from svmqp._audit.linear_svc import read_linear_svc
from svmqp._audit.subproblem import FittedModel, Subproblem, other_data, predictions
from svmqp._certificate.point import Point
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.settings import Settings, settings_of
from svmqp._estimators.training_set import TrainingSet, training_set
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Matrix, dense
from svmqp._kernels.registry import kernel_class
from svmqp._model.svc_layout import vector_classes, versus
from svmqp._problem.inputs import checked_labels, checked_rows, checked_weights
from svmqp._problem.problem import Problem

LIBSVM = (svm.SVC, svm.NuSVC, svm.SVR, svm.NuSVR, svm.OneClassSVM)


def fitted_model_of(model: Any, X: Any, y: Any, sample_weight: Any) -> FittedModel:
    while isinstance(model, Pipeline) or hasattr(model, "best_estimator_"):
        if not isinstance(model, Pipeline):
            model = model.best_estimator_
            continue
        _require_fitted(model)
        X, model = (model[:-1].transform(X) if len(model) > 1 else X), model[-1]
    if not isinstance(model, (BaseSVM, svm.LinearSVC, *LIBSVM)):
        raise InputError(
            "audit takes a fitted SVC, NuSVC, SVR, NuSVR, OneClassSVM, LinearSVC or SVM, alone or "
            f"at the end of a Pipeline, and not {type(model).__name__}."
        )
    _require_fitted(model)
    rows = checked_rows(X, getattr(model, "kernel", "linear"))
    y = checked_labels(np.ones(rows.shape[0]) if is_outlier_detector(model) else y, rows.shape[0])
    s = checked_weights(sample_weight, len(y))
    if is_classifier(model):
        _check_classes(model, y, s)
    if rows.ndim == 2 and rows.shape[1] != getattr(model, "n_features_in_", rows.shape[1]):
        raise other_data(f"X has {rows.shape[1]} columns, and the model {model.n_features_in_}")
    names = list(getattr(model, "feature_names_in_", []))
    if names and list(getattr(X, "columns", names)) != names:
        raise other_data("its columns have other names, or are in another order")
    read = read_linear_svc if isinstance(model, svm.LinearSVC) else _read
    return read(model, rows, y, s)


def _require_fitted(model: Any) -> None:
    try:
        check_is_fitted(model)
    except NotFittedError as error:
        raise InputError("The model is not fitted. Call fit first.") from error


def _check_classes(model: Any, y: np.ndarray, s: np.ndarray) -> None:
    if missing := set(model.classes_.tolist()) - set(y.tolist()):
        raise other_data(f"y lacks the model's class {missing.pop()!r}")
    if weightless := set(model.classes_.tolist()) - set(y[s > 0].tolist()):
        raise InputError(
            f"The model's class {weightless.pop()!r} has no row of positive weight. scikit-learn "
            "fits without such a class and then mislabels the others. Drop its rows, and refit."
        )


def _read(model: Any, X: Matrix, y: np.ndarray, s: np.ndarray) -> FittedModel:
    is_ours, notes = isinstance(model, BaseSVM), []
    settings = settings_of(model, kernel=model.kernel_) if is_ours else _libsvm_settings(model)
    data = training_set(settings, X, y, s)
    if data.layout.count != len(model.n_support_):
        found = f"it has {data.layout.count} classes, and the model {len(model.n_support_)}"
        raise other_data(found)
    support = model.support_ if is_ours else _libsvm_support(model, data)
    _check_support(model, data, support)
    parts = pair_parts(data, model, support)
    if not is_ours:
        _check_multipliers(parts)
    if isinstance(model, svm.NuSVC) and (model.class_weight_ != 1).any():
        notes.append(
            "scikit-learn's NuSVC ignores class_weight, so it is held to no class weights."
        )
    if not (model.support_vectors_.size or np.array_equal(support, model.support_)):
        notes.append(
            f"{type(model).__name__} numbers its support vectors after dropping the rows of zero "
            "weight, and so predicts from the wrong columns of a precomputed or callable kernel. "
            "Drop those rows, and refit."
        )
        parts = [_as_it_predicts(part, data, support, model.support_) for part in parts]
    break_ties = getattr(model, "break_ties", False)
    return FittedModel(parts, X, predictions(model, X), data.layout, break_ties, tuple(notes))


def _libsvm_settings(model: Any) -> Settings:
    """scikit-learn keeps a C or a ν of zero in the classes that have none."""
    given = model.get_params(deep=False)
    changes: dict[str, Any] = {
        "C": given.get("C", 1.0),
        "nu": given.get("nu"),
        "class_weight": None,
    }
    if isinstance(model, svm.SVC):
        changes["class_weight"] = dict(
            zip(model.classes_.tolist(), model.class_weight_, strict=True)
        )
    kind = kernel_class(model.kernel)
    if kind.settings:
        changes["kernel"] = kind(model._gamma, model.degree, model.coef0)
    return settings_of(model, **changes)


def _libsvm_support(model: Any, data: TrainingSet) -> np.ndarray:
    """scikit-learn numbers the support vectors after dropping the rows of zero weight."""
    if model.shape_fit_[0] != len(data.y):
        raise other_data(f"X has {len(data.y)} rows, and fit had {model.shape_fit_[0]}")
    support, kept = model.support_, np.flatnonzero(data.weights)
    return kept[support] if support.max(initial=0) < len(kept) else support


def _check_support(model: Any, data: TrainingSet, support: np.ndarray) -> None:
    vectors = model.support_vectors_
    matches = support.max(initial=0) < len(data.y) and np.array_equal(
        data.codes[support], vector_classes(model)
    )
    if matches and vectors.size and vectors.ndim == 2:  # Other objects need not be comparable.
        matches = not (sp.csr_array(vectors) != sp.csr_array(data.X[support])).nnz
    if not matches:
        raise other_data("its support vectors are not the rows that it numbers in X")


def _check_multipliers(parts: list[Subproblem]) -> None:
    for part in parts:
        ceiling = part.problem.C * part.problem.weights * (1 + 1e-6)
        if not part.problem.penalty.hard and (part.point.lam > ceiling).any():
            raise other_data("its multipliers exceed C times the weights")


def _as_it_predicts(
    part: Subproblem, data: TrainingSet, meant: np.ndarray, used: np.ndarray
) -> Subproblem:
    """The part with the objective of a model whose coefficients sit on the wrong rows."""
    problem, point, beta = part.problem, part.point, np.zeros(len(data.y))
    beta[problem.rows] = point.beta
    w = data.kernel.gram(data.X).expand(np.bincount(used, beta[meant], minlength=len(beta)))
    offsets = np.array([point.b, point.rho or 0.0])[: len(problem.r)]
    margins = problem.y * problem.unfold(w.scores[problem.rows]) - problem.B @ offsets
    cost = problem.cost(problem.total_slack(margins)) - float(problem.r @ offsets)
    return replace(part, objective=w.norm / 2 + cost)


def pair_parts(data: TrainingSet, model: Any, support: np.ndarray) -> list[Subproblem]:
    """The model in each binary problem, given its support vectors' rows."""
    layout, parts = data.layout, []
    coef = dense(model.coef_) if data.kernel.is_linear else getattr(model, "monomial_coef_", None)
    for number, b in enumerate(layout.b(model).tolist()):
        problem, (own, values) = data.problem(number), layout.beta(model, number)
        beta = np.bincount(support[own], values, len(data.y))[problem.rows]
        rho = _rho(model, problem, number, beta)
        unit = rho if rho and problem.task == "classification" else 1.0
        point = Point(
            w=None
            if coef is None or np.isnan(coef[number, 0])
            else layout.sign * unit * coef[number],
            beta=unit * beta,
            b=unit * b,
            lam=np.maximum(problem.y * problem.unfold(unit * beta), 0),
            rho=rho,
            mu=model.mu_[number] if problem.constraints else None,
        )
        parts.append(Subproblem(versus(data.sides(number)) or problem.task, problem, point))
    return parts


def _rho(model: Any, problem: Problem, number: int, beta: np.ndarray) -> float | None:
    """The second offset. ν-SVR's is no part of its predictions, and is left to be the best."""
    if problem.nu is None or problem.task != "classification":
        return None
    if hasattr(model, "rho_"):
        return float(model.rho_[number])
    return float(problem.r[1] / np.abs(beta).sum())  # Before the division by ρ, Σλ = ν S.
