"""Any model that can be drawn, with its rows: a solution, an estimator or scikit-learn's SVC."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

from svmqp._driver.solution import ON_MARGIN, Solution, kinds_of
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.scoring import checked_input
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import dense
from svmqp._kernels.registry import is_precomputed, kernel_class, kernel_names
from svmqp._plots.canvas import literal, require
from svmqp._plots.titles import half_width, penalty_named, title_of
from svmqp._problem.inputs import checked_labels, checked_rows

_OTHER_ROWS = "X and y must be the rows and labels that the model was fitted on."


@dataclass(frozen=True)
class View:
    """With more than two classes, ``score`` gives the predicted class's number."""

    X: Any
    y: np.ndarray  # Class numbers, or a regression's targets.
    classes: list[str]  # Empty for a regression, and one name for one class.
    score: Callable[[Any], np.ndarray]
    values: np.ndarray  # The score of each row.
    support: np.ndarray
    kinds: np.ndarray
    title: str
    features: list[str]
    precomputed: bool
    epsilon: float = 0.0


def view_of(model: Any, X: Any, y: Any) -> View:
    require(model, Solution | BaseSVM | SVC, "a Solution, a fitted estimator or a fitted SVC")
    if isinstance(model, Solution):
        return _of_solution(model)
    check_is_fitted(model)
    ours = isinstance(model, BaseSVM)
    task = model.summary().task if ours else "classification"
    if X is None or (y is None and task != "one_class"):
        raise InputError(
            "An estimator does not keep its rows. Pass the X and y that it was fitted on."
        )
    X = checked_input(model, X) if ours else checked_rows(X, model.kernel)
    y = np.zeros(X.shape[0], dtype=int) if task == "one_class" else checked_labels(y, X.shape[0])
    support, classes = model.support_, getattr(model, "classes_", ["rows"] * (task == "one_class"))
    if not (ours or _has_vectors_of(model, X)):
        raise InputError(f"{_OTHER_ROWS} For an SVC, leave out any rows of weight zero.")
    if support.max(initial=0) >= len(y):
        raise InputError(_OTHER_ROWS)
    if task == "classification":
        if not np.array_equal(y[support], np.repeat(classes, model.n_support_)):
            raise InputError(_OTHER_ROWS)
        y = _numbers(y, model.classes_)
    score, epsilon = _scorer(model, len(classes)), half_width(model) if not len(classes) else 0.0
    values = score(X)
    # LIBSVM stops with the free rows up to its tol from the margin.
    rounding = ON_MARGIN if ours else model.tol
    kinds = _kinds(len(classes), y[support], values[support], epsilon, rounding)
    title, features = title_of(model) if ours else _svc_title(model), _feature_names(model)
    if ours and len(classes) == 2:  # A model fitted on a file has codes, and its summary the names.
        classes = model.summary().pairs[0].classes
    names, precomputed = _class_names(classes), is_precomputed(model.kernel)
    return View(X, y, names, score, values, support, kinds, title, features, precomputed, epsilon)


def _has_vectors_of(model: SVC, X: Any) -> bool:
    """LIBSVM's ``support_`` numbers only the rows of positive weight."""
    if model.support_.max(initial=0) >= X.shape[0] or X.shape[1:] != model.shape_fit_[1:]:
        return False
    kept = dense(model.support_vectors_)
    return not kept.size or np.array_equal(kept, dense(X[model.support_]))


def _of_solution(solution: Solution) -> View:
    problem, score = solution.problem, solution.decision_function
    X, y, epsilon = problem.X, np.zeros(len(problem.rows), dtype=int), 0.0
    classes = ["rows"]
    if problem.targets is not None:
        y, classes, epsilon = problem.targets, [], half_width(solution)
    elif problem.classes is not None:
        y, classes = (problem.y > 0).astype(int), _class_names(problem.classes)
    precomputed, columns = problem.kernel.is_precomputed, X
    if precomputed:  # Scoring takes a column for each of the caller's rows.
        columns = np.zeros((len(y), problem.given_rows))
        columns[:, problem.rows] = dense(X)
    parts = score(columns), solution.support, solution.kinds, title_of(solution)
    return View(X, y, classes, score, *parts, [], precomputed, epsilon)


def _scorer(model: Any, classes: int) -> Callable[[Any], np.ndarray]:
    def score(rows: Any) -> np.ndarray:
        if hasattr(model, "feature_names_in_"):
            import pandas as pd

            rows = pd.DataFrame(dense(rows), columns=model.feature_names_in_)
        elif not isinstance(model, BaseSVM) and isinstance(model.support_vectors_, np.ndarray):
            rows = dense(rows)
        if classes > 2:
            return _numbers(model.predict(rows), model.classes_)
        return np.asarray(model.decision_function(rows) if classes else model.predict(rows))

    return score


def _numbers(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each label's place among the classes, or −1 for one whose rows all had no weight."""
    places = {label: place for place, label in enumerate(classes.tolist())}
    return np.array([places.get(label, -1) for label in labels.tolist()])


def _kinds(
    classes: int, y: np.ndarray, values: np.ndarray, epsilon: float, rounding: float
) -> np.ndarray:
    if classes > 2:  # A row has a kind in each of its pairs, and so no one kind.
        return np.where(y == values, "support", "misclassified")
    if classes == 2:
        xi = 1 - (2 * y - 1) * values
        return kinds_of(np.where(xi <= rounding, 0.0, xi))
    xi = -values if classes else np.abs(y - values) - epsilon
    return np.where(xi <= rounding * np.abs(values).max(initial=1.0), "on_margin", "outside")


def _class_names(classes: Any) -> list[str]:
    return [literal(f"class {name}" if len(classes) > 1 else name) for name in classes]


def _feature_names(model: Any) -> list[str]:
    return [literal(name) for name in getattr(model, "feature_names_in_", ())]


def _svc_title(model: SVC) -> str:
    gamma = model.gamma if isinstance(model.gamma, Real) else None
    terms = [penalty_named("l1"), f"$C$ = {model.C:.3g}"]
    if model.kernel in kernel_names():  # scikit-learn also has the sigmoid, and functions.
        terms += kernel_class(model.kernel).title_terms(gamma, model.degree)  # type: ignore[arg-type]
    return f"{', '.join(terms)}\n{len(model.support_)} support vectors, by scikit-learn"
