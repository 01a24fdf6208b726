"""The one test of whether some data is what a model was fitted on.

A model remembers its columns, its classes, how many rows it had and its support vectors, so those
are compared. Of its other rows and its sample weights it knows nothing. A ``LinearSVC`` or a
``LinearSVR`` holds no rows at all, and is known by its objective: see ``check_objective``.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from svmqp._audit import steps
from svmqp._audit.support import differ, locate_support, other_data, with_rows_replaced
from svmqp._data.dataset import Dataset
from svmqp._data.labels import as_trained, label_text
from svmqp._data.source import listed
from svmqp._driver.solution import Solution
from svmqp._exceptions import InputError
from svmqp._model.fitted_model import FittedModel
from svmqp._problem.inputs import checked_labels, checked_rows, checked_targets, checked_weights
from svmqp._problem.tasks import TASKS
from svmqp._store.file_rows import encoded, file_matrix, model_features
from svmqp._store.fitted import Fitted

#: Relative. It leaves room for a pipeline's steps, which may round the rows to float32.
_SAME_OBJECTIVE = 1e-3


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """What a model's last step was fitted on."""

    X: Any
    targets: np.ndarray | None
    codes: np.ndarray  # Each row's position in ``classes``, or −1 if it has no weight.
    sample_weight: np.ndarray
    class_weight: np.ndarray
    support: np.ndarray  # The support vectors' rows.
    classes: list[Any]  # Empty if the task has none.
    #: The caller's rows as a prediction would see them, which no resampler has added to.
    as_predicted: Any

    @property
    def weights(self) -> np.ndarray:
        return self.sample_weight * self.class_weight[self.codes]


def training_rows(fitted: Fitted, X: Any, y: Any, sample_weight: Any) -> TrainingRows:
    """Bring the data to the model's last step, and refuse it if the fit cannot have had it."""
    if fitted.steps:
        return _through_steps(fitted, X, y, sample_weight)
    if fitted.layout is not None:
        return _from_file(fitted, X, y, sample_weight)
    names = fitted.feature_names
    if names and tuple(getattr(X, "columns", names)) != names:
        raise other_data("its columns have other names, or are in another order")
    return _compared(fitted, X, y, sample_weight)


def _through_steps(fitted: Fitted, X: Any, y: Any, sample_weight: Any) -> TrainingRows:
    """In a fit, a step may hand on other rows than its ``transform`` does, as TargetEncoder does.

    So if the transformed rows are not the model's, or it has no support vectors to show that, the
    steps are fitted again.
    """
    kernel = fitted.model.kernel
    as_predicted = checked_rows(steps.transformed(fitted.steps, X), kernel)

    def compared(rows: Any, labels: Any) -> TrainingRows:
        return replace(_compared(fitted, rows, labels, sample_weight), as_predicted=as_predicted)

    def refitted() -> TrainingRows | None:
        rows, labels, copies = steps.fit_again(fitted.steps, X, y)
        if differ(checked_rows(steps.transformed(copies, X), kernel), as_predicted, rounded=True):
            return None  # The copies have learnt something else.
        return compared(rows, labels)

    if fitted.settings.bias is not None or not len(fitted.model.support):
        return refitted() or compared(*steps.resampled(fitted.steps, X, y))
    try:
        return compared(*steps.resampled(fitted.steps, X, y))
    except InputError:
        found = refitted()
        if found is None:
            raise
        return found


def _from_file(fitted: Fitted, X: Any, y: Any, sample_weight: Any) -> TrainingRows:
    """A ``Dataset`` or a ``DataFrame`` may bring its own labels and weights."""
    model, layout = fitted.model, fitted.layout
    assert layout is not None
    X = encoded(layout, X)
    matrix = file_matrix(model, layout, X)
    if matrix.shape[1] != layout.width:
        raise other_data(f"it has {matrix.shape[1]} features, and the model {layout.width}")
    rows = model_features(model, layout, matrix)
    if isinstance(X, Dataset) and sample_weight is None:
        sample_weight = X.weights
    weights = checked_weights(sample_weight, rows.shape[0])
    if not model.task.is_two_sided:
        return _compared(fitted, rows, None, weights)
    if y is not None:
        y = checked_labels(y, len(weights))
        if model.task.has_classes:
            y = np.array(as_trained(list(map(label_text, y)), layout.classes), dtype=object)
    elif isinstance(X, Dataset) and X.labels is not None:
        y = X.labels
        labelled = y != "" if model.task.has_classes else ~np.isnan(y)
        if not labelled.all():  # Training dropped the others.
            found = _compared(fitted, rows[labelled], y[labelled], weights[labelled])
            return replace(found, as_predicted=rows)
    return _compared(fitted, rows, y, weights)


def _compared(fitted: Fitted, X: Any, y: Any, sample_weight: Any) -> TrainingRows:
    model = fitted.model
    X = checked_rows(X, model.kernel)
    _check_columns(model, X)
    s = checked_weights(sample_weight, X.shape[0])
    if y is None and model.task.is_two_sided:
        raise other_data("it has no labels")
    targets = checked_targets(y, len(s)) if model.task.has_targets else None
    if model.classes is None:
        classes, codes, class_weight = [], np.zeros(len(s), dtype=int), np.ones(1)
    else:
        classes = model.classes.tolist()
        labels = checked_labels(y, len(s))
        codes = _class_codes(fitted, classes, labels, s)
        class_weight = _class_weight(fitted, codes, s)
    codes[s * class_weight[codes] == 0] = -1
    s[codes < 0] = 0.0
    _check_counts(fitted, classes, codes)
    # Of equal rows, the one with the larger target or weight has the larger multiplier.
    ranks = s * class_weight[codes] if targets is None else targets
    support = locate_support(fitted, X, codes, ranks)
    if (fitted.steps or model.scaling) and model.vectors.size:
        # The rows may differ from the fit's by rounding, and the proof must be of the very model.
        X = with_rows_replaced(X, support, model.vectors)
    return TrainingRows(X, targets, codes, s, class_weight, support, classes, X)


def _check_columns(model: FittedModel, X: Any) -> None:
    if X.ndim > 1 and model.n_features not in (None, X.shape[1]):
        raise other_data(f"it has {X.shape[1]} features, and the model {model.n_features}")
    if model.kernel.is_precomputed and X.shape[0] != X.shape[1]:
        raise other_data(f"the kernel matrix has shape {X.shape}, and is not square")


def _class_codes(fitted: Fitted, classes: list[Any], y: np.ndarray, s: np.ndarray) -> np.ndarray:
    """A model lacks a class only if the fit gave it no weight."""
    labels = y.tolist()
    numbers = {label: number for number, label in enumerate(classes)}
    given = fitted.settings.class_weight
    weightless = set()
    if isinstance(given, Mapping):
        weightless = {label for label, weight in given.items() if weight == 0}
    strangers = set(y[s > 0].tolist()) - numbers.keys() - weightless
    if strangers or numbers.keys() - set(labels):
        found = sorted(set(map(str, labels)))
        raise other_data(f"its labels are {listed(found)}, not {listed(map(str, classes))}")
    return np.array([numbers.get(label, -1) for label in labels])


def _class_weight(fitted: Fitted, codes: np.ndarray, s: np.ndarray) -> np.ndarray:
    if fitted.class_weight is not None:
        return fitted.class_weight
    assert fitted.model.classes is not None
    classes, setting = fitted.model.classes.tolist(), fitted.settings.class_weight
    if isinstance(setting, Mapping):
        return np.array([float(setting.get(label, 1.0)) for label in classes])
    known = codes >= 0
    numbers = np.arange(len(classes))
    return compute_class_weight(setting, classes=numbers, y=codes[known], sample_weight=s[known])


def _check_counts(fitted: Fitted, classes: list[Any], codes: np.ndarray) -> None:
    if fitted.given_rows not in (None, len(codes)):
        raise other_data(f"it has {len(codes)} rows, and the fit had {fitted.given_rows}")
    weighted = codes[codes >= 0]
    if fitted.estimator is not None:
        # Each row is in as many binary problems as ``dual_coef`` has lines.
        in_problems = sum(pair.rows for pair in fitted.estimator.summary().pairs)
        count = in_problems // fitted.model.layout.lines
        if len(weighted) != count:
            found = f"it has {len(weighted)} rows of positive weight"
            raise other_data(f"{found}, and the fit had {count}")
    sizes = np.bincount(weighted, minlength=len(classes))
    if classes and not sizes.all():
        raise InputError(
            f"The model's class {classes[sizes.argmin()]!r} has no row of positive weight. "
            "scikit-learn fits without such a class and then mislabels the others. Drop its rows, "
            "and refit."
        )


def check_objective(fitted: Fitted, number: int, objective: float) -> None:
    """On its own data, an unedited model of ours has the objective that it proved."""
    model = fitted.model
    if fitted.estimator is None or model.radii is None or fitted.settings.bias is None:
        return
    proven = fitted.estimator.certificates_[number].primal
    if abs(objective - proven) > _SAME_OBJECTIVE * abs(proven):
        raise other_data(f"its objective was {proven:.6g}, and on these rows is {objective:.6g}")


def check_solution_data(solution: Solution, X: Any, y: Any, sample_weight: Any) -> None:
    """A ``Solution`` keeps all of its data, so whatever part is given must be equal to it."""
    problem = solution.problem
    rows, count = problem.rows, problem.given_rows
    if X is not None:
        X = checked_rows(X, problem.kernel)
        square = problem.kernel.is_precomputed
        if X.shape != ((count, count) if square else (count, *problem.X.shape[1:])):
            raise other_data(f"X has shape {X.shape}, which is not that of the problem")
        if differ(X[np.ix_(rows, rows)] if square else X[rows], problem.X):
            raise other_data("X has other values than the problem")
    if y is not None and TASKS[problem.task].is_two_sided:
        labels = problem.targets
        if labels is None:
            labels = problem.classes[(problem.y > 0).astype(int)]
        if checked_labels(y, count)[rows].tolist() != labels.tolist():
            raise other_data("y has other values than the problem")
    if sample_weight is not None:
        first_side, _ = TASKS[problem.task].side_weights(problem.quantile)
        s = first_side * checked_weights(sample_weight, count)
        if not np.array_equal(s, np.bincount(rows, problem.weights[: len(rows)], count)):
            raise other_data("the weights are not the problem's")
