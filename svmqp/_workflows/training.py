"""From a data file's rows to a model, by way of cross-validation if there is a choice."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from svmqp._data import limits
from svmqp._data.dataset import Dataset
from svmqp._data.labels import class_named
from svmqp._data.layout import Format
from svmqp._data.source import listed, quoted
from svmqp._driver.progress import Watcher
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.fitting import fit_model
from svmqp._exceptions import InputError, option, setting
from svmqp._kernels.kernel import Matrix, dense
from svmqp._kernels.registry import is_precomputed, kernel_class
from svmqp._model.calibration import Calibration
from svmqp._model.svc_layout import SVCLayout
from svmqp._problem.tasks import TASKS
from svmqp._store.model import FileModel, class_codes
from svmqp._training.calibration import calibrate
from svmqp._training.scaling import can_shift, learn_scaling
from svmqp._training.settings import settings_of
from svmqp._training.subproblems import Hooks
from svmqp._training.training_set import training_set
from svmqp._workflows.metrics import ACCURACY, ONE_SIDED, check_suits, default_metric
from svmqp._workflows.selection import (
    Examples,
    Progress,
    Selection,
    cross_validate,
)

#: A search by accuracy gets a notice if another candidate's mean recall is higher by this much.
BETTER_RECALL = 0.05


@dataclass(frozen=True)
class Plan:
    """What to do around the fit itself."""

    scale: str | None = None
    folds: int | None = None
    metric: str | None = None
    probability: bool = False
    jobs: int | None = None


@dataclass(frozen=True, eq=False)
class Training:
    """The model, how it was chosen, and why it is not certified if it is not."""

    model: FileModel
    selection: Selection | None
    notices: tuple[str, ...]
    warning: str | None


def train(data: Dataset, svms: Sequence[BaseSVM], plan: Plan, progress: Progress) -> Training:
    """Fit the only candidate, or the best on the folds. Class weights go by class number."""
    rows = _examples(data, svms[0], plan)
    selection = None
    notices = []
    if plan.scale and not can_shift(rows.X):
        notices.append("The features are divided but not shifted, to keep them sparse.")
    if plan.folds is not None:
        metric = plan.metric or default_metric(svms[0])
        check_suits(metric, len(data.classes))
        selection = cross_validate(svms, rows, plan.folds, metric, plan.jobs, progress)
        notices += _search_notices(selection, rows)
    svm = clone(selection.best.svm if selection else svms[0])
    if hasattr(svm, "n_jobs"):
        svm.set_params(n_jobs=plan.jobs)
    scaling = None
    if plan.scale:
        counted = rows.X if rows.weights.all() else rows.X[rows.weights > 0]
        scaling = learn_scaling(counted, plan.scale, can_shift(rows.X))
    warning = _fit(svm, scaling.apply(rows.X) if scaling else rows.X, rows, progress)
    notice = svm.summary().notice
    if notice:
        notices.append(notice)
    calibration = _calibration(svm, rows, plan, progress, notices) if plan.probability else None
    serials = serial_numbers(data) if is_precomputed(svm.kernel) else ()
    model = FileModel(svm, replace(data.layout, serials=serials), scaling, calibration)
    return Training(model, selection, tuple(notices), warning)


def _examples(data: Dataset, svm: BaseSVM, plan: Plan) -> Examples:
    X = _features(data, svm, plan.scale)
    classes = data.classes
    weights = np.ones(X.shape[0]) if data.weights is None else data.weights
    y = np.ones(len(weights))
    if TASKS[data.layout.task].has_targets and data.y is not None:
        y = data.y
    if classes:
        y = class_codes(data)
        _check_classes(data, np.bincount(y, weights > 0), plan.probability)
    if kernel_class(svm.kernel).is_linear:
        _check_size(_problems(svm, len(classes)), len(classes), X.shape[1])
    encode = data.fold if data.learns and not is_precomputed(svm.kernel) else None
    return Examples(X, y, classes, weights, plan.scale, encode)


def _check_classes(data: Dataset, sizes: np.ndarray, calibrated: bool) -> None:
    if len(sizes) < 2:
        cure = f" Check {option('label')}." if data.layout.label else ""
        raise InputError(f"every row has the label {data.classes[0]}, and two are needed.{cure}")
    smallest = quoted(data.classes[sizes.argmin()])
    if not sizes.min():
        raise InputError(f"every row of the class {smallest} has the weight 0. Remove those rows.")
    if calibrated and sizes.min() < 2:
        raise InputError(
            f"{option('probability')} is learnt on held-out rows, and the class {smallest} has "
            "only one. Add rows, or remove that one."
        )


def _calibration(
    svm: BaseSVM, rows: Examples, plan: Plan, progress: Progress, notices: list[str]
) -> Calibration:
    data = training_set(settings_of(svm), rows.X, rows.y, rows.weights, rows.classes)
    calibrated = calibrate(data, folds=plan.folds, features=rows.features, progress=progress)
    if calibrated.warning:
        notices.append(calibrated.warning)
    return calibrated.calibration


def class_weights(texts: Sequence[str], classes: tuple[str, ...]) -> dict[int, float] | str | None:
    """Weights by class number, from "balanced" or from texts such as "yes=3"."""
    if not texts:
        return None
    if list(texts) == ["balanced"]:
        return "balanced"
    flag = option("class_weight")
    weights = dict.fromkeys(range(len(classes)), 1.0)
    for text in texts:
        label, _, value = text.rpartition("=")
        try:
            weight = float(value)
        except ValueError:
            weight = math.nan
        if not label or not 0 < weight < math.inf:
            raise InputError(
                f"{flag} takes 'balanced' alone, or LABEL=WEIGHT with a positive weight, "
                f"such as {classes[-1]}=3; not {text!r}."
            )
        name = class_named(label, classes)
        if name is None:
            known = listed(map(quoted, classes), 30)
            raise InputError(f"{flag} names {label!r}, but the classes are {known}.")
        weights[classes.index(name)] = weight
    return weights


def serial_numbers(data: Dataset) -> tuple[int, ...]:
    """LIBSVM starts a precomputed kernel's rows with "0:i", where i is the row's own column."""
    rows, width = data.X.shape
    if data.layout.format is not Format.LIBSVM or data.layout.base or width <= rows:
        return ()
    serials = dense(data.X[:, [0]]).ravel()
    valid = np.isin(serials, np.arange(1, width))
    if not valid.all():
        raise InputError(
            f"Index 0 must give each row's own column, from 1 to {width - 1}, but row "
            f"{valid.argmin() + 1} has {serials[valid.argmin()]:g}. Correct it."
        )
    return tuple(serials.astype(int).tolist())


def without_serial_numbers(data: Dataset) -> Matrix:
    """A precomputed kernel, with a column for each row, in the rows' order."""
    X, rows = data.X, data.X.shape[0]
    serials = serial_numbers(data)
    if serials:
        X = X[:, list(serials)]
    if X.shape[1] != rows:
        raise InputError(
            f"A precomputed kernel has a column for each row, but there are {rows} rows and "
            f"{X.shape[1]} columns. Give K(X, X), or choose another {setting('kernel')}."
        )
    return X


def _features(data: Dataset, svm: BaseSVM, scale: str | None) -> Matrix:
    if not is_precomputed(svm.kernel):
        return data.X
    if scale:
        raise InputError("A precomputed kernel has no features to scale. Leave out the scaling.")
    return without_serial_numbers(data)


def _problems(svm: BaseSVM, classes: int) -> int:
    against_rest = classes > 2 and settings_of(svm).multi_class == "ovr"
    return len(SVCLayout(max(classes, 1), against_rest).pairs)


def _check_size(problems: int, classes: int, width: int) -> None:
    """A linear model has a dense w for each problem, however sparse the rows are."""
    if 8 * problems * width > limits.MAX_MODEL_BYTES:
        raise InputError(
            f"A linear model of {classes} classes and {width:,} features is past the limit of "
            f"{limits.MAX_MODEL_BYTES // 2**30} GiB. Use fewer, and number the features densely."
        )


def _fit(svm: BaseSVM, X: Matrix, rows: Examples, progress: Progress) -> str | None:
    """Fit on class numbers, since as text "+1" would sort before "-1", and "10" before "9"."""
    pairs = _problems(svm, len(rows.classes))
    # Other processes cannot report to this one's bar.
    alone = settings_of(svm).n_jobs in (None, 1) or pairs == 1
    hooks = Hooks(_watcher(progress, pairs, svm.tol) if alone else None)
    return fit_model(svm, X, rows.y, rows.weights, hooks, rows.classes).warning


def _watcher(progress: Progress, pairs: int, tol: float) -> Watcher:
    """Each pair fills its share of the bar as its gap falls from 1 to tol, on a log scale."""
    done = 0

    def watch(solver: str, iteration: int, gap: float) -> None:
        nonlocal done
        closed = math.log(max(gap, tol)) / math.log(tol) if gap < 1 else 0.0
        place = f"pair {done + 1} of {pairs}, " if pairs > 1 else ""
        progress(done + closed, pairs, f"{place}{solver}, gap {gap:.0e}")
        has_finished = iteration < 0 and gap <= tol
        if has_finished and done < pairs - 1:
            done += 1

    return watch


def _search_notices(selection: Selection, rows: Examples) -> list[str]:
    notices = []
    if any((trial.relative_gap or 0) > trial.svm.tol for trial in selection.trials):
        notices.append(f"Some folds were not certified, so their {selection.metric} may be off.")
    if not rows.classes:
        return notices
    sizes = np.bincount(rows.y, rows.weights > 0)
    small = [quoted(rows.classes[code]) for code in np.flatnonzero(sizes < selection.folds)]
    if small:
        notices.append(f"Some folds test no row of these small classes: {listed(small)}.")
    if selection.uneven:
        notices += _notices_on_uneven_classes(selection, rows.classes, sizes)
    return notices


def _notices_on_uneven_classes(
    selection: Selection, classes: tuple[str, ...], sizes: np.ndarray
) -> list[str]:
    """Say when the metric has let the search neglect a rare class."""
    if selection.metric in ONE_SIDED and len(sizes) == 2 and sizes.argmax() == 1:
        return [
            f"{selection.metric} judges only the later class, {quoted(classes[1])}, which is "
            "the larger. f1_macro and balanced_accuracy judge both."
        ]
    best = selection.best
    means = [np.mean(trial.recalls) for trial in selection.trials if trial.recalls]
    passed_over = max(means) > np.mean(best.recalls) + BETTER_RECALL
    misses_most = min(best.recalls) < 0.5
    if selection.metric == ACCURACY and (passed_over or misses_most):
        worst = int(np.argmin(best.recalls))
        cure = setting("metric", "balanced_accuracy")
        if not settings_of(best.svm).class_weight:
            cure += f", and {setting('class_weight', 'balanced')}"
        return [
            f"The classes are uneven, and the most accurate model finds {best.recalls[worst]:.0%} "
            f"of {quoted(classes[worst])}. Try {cure}."
        ]
    return []
