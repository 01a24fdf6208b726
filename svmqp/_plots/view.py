"""Any model that can be drawn, with its rows: a solution, an estimator or scikit-learn's SVC."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

from svmqp._driver.solution import ON_MARGIN, Solution, kinds_of, record_of_solution
from svmqp._estimators.attributes import record_of
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.scoring import checked_input
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import dense
from svmqp._kernels.registry import is_precomputed, kernel_class, kernel_names
from svmqp._model.fitted_model import FittedModel
from svmqp._plots.canvas import literal, require
from svmqp._plots.titles import half_width, penalty_named, title_of
from svmqp._problem.inputs import checked_labels, checked_rows, converted

_NO_ROWS = "An estimator does not keep its rows. Pass the X and y that it was fitted on."
_OTHER_ROWS = "X and y must be the rows and labels that the model was fitted on."
_ONE_CLASS = ["rows"]  # What a legend calls a one-class model's rows.


@dataclass(frozen=True, kw_only=True)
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
    if isinstance(model, BaseSVM):
        return _of_estimator(model, X, y)
    return _of_svc(model, X, y)


def _of_solution(solution: Solution) -> View:
    problem, record = solution.problem, record_of_solution(solution)
    if record.task.has_classes:
        y, classes = (problem.y > 0).astype(int), _class_names(problem.classes)
    elif problem.targets is not None:
        y, classes = problem.targets, []
    else:
        y, classes = np.zeros(len(problem.rows), dtype=int), _ONE_CLASS
    columns = problem.X
    if problem.kernel.is_precomputed:  # Scoring takes a column for each of the caller's rows.
        columns = np.zeros((len(y), problem.given_rows))
        columns[:, problem.rows] = dense(problem.X)
    score = _scorer(record)
    return View(
        X=problem.X,
        y=y,
        classes=classes,
        score=score,
        values=score(columns),
        support=solution.support,
        kinds=solution.kinds,
        title=title_of(solution, record, solution.support),
        features=[],
        precomputed=problem.kernel.is_precomputed,
        epsilon=half_width(solution.summary()),
    )


def _of_estimator(model: BaseSVM, X: Any, y: Any) -> View:
    record, summary = record_of(model), model.summary()
    if X is None or (y is None and record.task.is_two_sided):
        raise InputError(_NO_ROWS)
    X = converted(checked_input(model, X))
    if record.support.max(initial=0) >= X.shape[0]:
        raise InputError(_OTHER_ROWS)
    if record.task.has_classes:
        y = _class_numbers(model, checked_labels(y, X.shape[0]))
        # A model fitted on a file has codes as its classes, and its summary has the names.
        classes = _class_names(
            summary.pairs[0].classes if len(model.classes_) == 2 else model.classes_
        )
    elif record.task.has_targets:
        y, classes = checked_labels(y, X.shape[0]), []
    else:
        y, classes = np.zeros(X.shape[0], dtype=int), _ONE_CLASS
    score = _scorer(record)
    values = score(X)
    support, epsilon = record.support, half_width(summary)
    return View(
        X=X,
        y=y,
        classes=classes,
        score=score,
        values=values,
        support=support,
        kinds=_kinds(
            len(classes), y[support], values[support], epsilon, ON_MARGIN, summary.worst.beyond > 0
        ),
        title=title_of(model, record, support),
        features=_feature_names(model),
        precomputed=record.kernel.is_precomputed,
        epsilon=epsilon,
    )


def _of_svc(model: SVC, X: Any, y: Any) -> View:
    """scikit-learn scores its own model, which may have a kernel that svmqp refuses."""
    if X is None or y is None:
        raise InputError(_NO_ROWS)
    X = checked_rows(X, model.kernel)
    y = checked_labels(y, X.shape[0])
    if not _has_vectors_of(model, X):
        raise InputError(f"{_OTHER_ROWS} For an SVC, leave out any rows of weight zero.")
    y = _class_numbers(model, y)
    score = _svc_scorer(model)
    values = score(X)
    support = model.support_
    return View(
        X=X,
        y=y,
        classes=_class_names(model.classes_),
        score=score,
        values=values,
        support=support,
        # LIBSVM stops with the free rows up to its tol from the margin.
        kinds=_kinds(len(model.classes_), y[support], values[support], 0.0, model.tol),
        title=_svc_title(model),
        features=_feature_names(model),
        precomputed=is_precomputed(model.kernel),
    )


def _has_vectors_of(model: SVC, X: Any) -> bool:
    """LIBSVM's ``support_`` numbers only the rows of positive weight."""
    if model.support_.max(initial=0) >= X.shape[0] or X.shape[1:] != model.shape_fit_[1:]:
        return False
    kept = dense(model.support_vectors_)
    return not kept.size or np.array_equal(kept, dense(X[model.support_]))


def _scorer(record: FittedModel) -> Callable[[Any], np.ndarray]:
    if record.layout.count > 2:
        return replace(record, classes=np.arange(record.layout.count)).predict
    return record.decision_function


def _svc_scorer(model: SVC) -> Callable[[Any], np.ndarray]:
    def score(rows: Any) -> np.ndarray:
        if hasattr(model, "feature_names_in_"):
            import pandas as pd

            rows = pd.DataFrame(dense(rows), columns=model.feature_names_in_)
        elif isinstance(model.support_vectors_, np.ndarray):
            rows = dense(rows)
        if len(model.classes_) > 2:
            return _numbers(model.predict(rows), model.classes_)
        return np.asarray(model.decision_function(rows))

    return score


def _class_numbers(model: Any, y: np.ndarray) -> np.ndarray:
    """The labels as class numbers, if they give each support vector the class that it has."""
    if not np.array_equal(y[model.support_], np.repeat(model.classes_, model.n_support_)):
        raise InputError(_OTHER_ROWS)
    return _numbers(y, model.classes_)


def _numbers(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each label's place among the classes, or −1 for one whose rows all had no weight."""
    places = {label: place for place, label in enumerate(classes.tolist())}
    return np.array([places.get(label, -1) for label in labels.tolist()])


def _kinds(
    classes: int,
    y: np.ndarray,
    values: np.ndarray,
    epsilon: float,
    rounding: float,
    is_signed: bool = False,
) -> np.ndarray:
    if classes > 2:  # A row has a kind in each of its pairs, and so no one kind.
        return np.where(y == values, "support", "misclassified")
    if classes == 2:
        xi = 1 - (2 * y - 1) * values
        return kinds_of(np.where((np.abs(xi) if is_signed else xi) <= rounding, 0.0, xi))
    xi = -values if classes else np.abs(y - values) - epsilon
    return np.where(xi <= rounding * np.abs(values).max(initial=1.0), "on_margin", "outside")


def _class_names(classes: Any) -> list[str]:
    return [literal(f"class {name}") for name in classes]


def _feature_names(model: Any) -> list[str]:
    return [literal(name) for name in getattr(model, "feature_names_in_", ())]


def _svc_title(model: SVC) -> str:
    gamma = model.gamma if isinstance(model.gamma, Real) else None
    terms = [penalty_named("l1"), f"$C$ = {model.C:.3g}"]
    if model.kernel in kernel_names():  # scikit-learn also has the sigmoid, and functions.
        terms += kernel_class(model.kernel).title_terms(gamma, model.degree)  # type: ignore[arg-type]
    return f"{', '.join(terms)}\n{len(model.support_)} support vectors, by scikit-learn"
