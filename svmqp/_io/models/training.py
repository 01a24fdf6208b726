"""From a data file's rows to a model, by way of cross-validation if there is a choice."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from svmqp._driver.solve import Watcher
from svmqp._estimators.fitting import fit_model
from svmqp._estimators.scaling import can_shift, learn_scaling
from svmqp._estimators.selection import Selection, cross_validate, stratified_folds
from svmqp._estimators.subproblems import Hooks
from svmqp._estimators.svm import SVM
from svmqp._exceptions import InputError
from svmqp._io import limits
from svmqp._io.dataset import Dataset
from svmqp._io.labels import class_named
from svmqp._io.layout import Format
from svmqp._io.models.model import FileModel
from svmqp._io.source import listed, quoted
from svmqp._kernels.kernel import Matrix, dense

Progress = Callable[[float, float, str], None]


@dataclass(frozen=True, eq=False)
class Training:
    """The model, how it was chosen, and why it is not certified if it is not."""

    model: FileModel
    selection: Selection | None
    notices: tuple[str, ...]
    warning: str | None


def train(
    data: Dataset,
    svms: Sequence[SVM],
    scale: str | None = None,
    folds: int | None = None,
    progress: Progress = lambda done, total, text: None,
) -> Training:
    """Fit the only candidate, or the best on ``folds`` folds. Class weights go by class number."""
    if len(data.classes) < 2:
        cure = " Check --label." if data.layout.label else ""
        raise InputError(f"every row has the label {data.classes[0]}, and two are needed.{cure}")
    X, codes = _features(data, svms[0], scale), data._codes(data.classes)
    if svms[0].kernel == "linear":
        _check_size(len(data.classes), X.shape[1])
    selection, notices = None, []
    if scale and not can_shift(X):
        notices.append("The features are divided but not shifted, to keep them sparse.")
    if folds is not None:
        splits = stratified_folds(codes, folds)
        selection = cross_validate(svms, X, codes, data.classes, splits, scale, progress)
        if any((trial.relative_gap or 0) > trial.svm.tol for trial in selection.trials):
            notices.append("Some folds were not certified, so their accuracy may be off.")
        notices += _small_classes(codes, data.classes, folds)
    scaling = learn_scaling(X, scale) if scale else None
    svm = clone(selection.best.svm if selection else svms[0])
    warning = _fit(svm, scaling.apply(X) if scaling else X, codes, data.classes, progress)
    if notice := svm.summary().notice:
        notices.append(notice)
    layout = replace(
        data.layout, serials=serial_numbers(data) if svm.kernel == "precomputed" else ()
    )
    return Training(FileModel(svm, layout, scaling), selection, tuple(notices), warning)


def class_weights(texts: Sequence[str], classes: tuple[str, ...]) -> dict[int, float] | str | None:
    """Weights by class number, from "balanced" or from texts such as "yes=3"."""
    if list(texts) in ([], ["balanced"]):
        return texts[0] if texts else None
    weights = dict.fromkeys(range(len(classes)), 1.0)
    for text in texts:
        label, _, value = text.rpartition("=")
        try:
            weight = float(value)
        except ValueError:
            weight = math.nan
        if not label or not 0 < weight < math.inf:
            raise InputError(
                "--class-weight takes 'balanced' alone, or LABEL=WEIGHT with a positive weight, "
                f"such as {classes[-1]}=3; not {text!r}."
            )
        if (name := class_named(label, classes)) is None:
            known = listed(map(quoted, classes), 30)
            raise InputError(f"--class-weight names {label!r}, but the classes are {known}.")
        weights[classes.index(name)] = weight
    return weights


def serial_numbers(data: Dataset) -> tuple[int, ...]:
    """LIBSVM starts a precomputed kernel's rows with "0:i", where i is the row's own column."""
    X, (rows, width) = data.X, data.X.shape
    if data.layout.format is not Format.LIBSVM or data.layout.base or width <= rows:
        return ()
    serials = dense(X[:, [0]]).ravel()
    if not (valid := np.isin(serials, np.arange(1, width))).all():
        raise InputError(
            f"Index 0 must give each row's own column, from 1 to {width - 1}, but row "
            f"{valid.argmin() + 1} has {serials[valid.argmin()]:g}. Correct it."
        )
    return tuple(serials.astype(int).tolist())


def without_serial_numbers(data: Dataset) -> Matrix:
    """A precomputed kernel, with a column for each row, in the rows' order."""
    X, rows = data.X, data.X.shape[0]
    if serials := serial_numbers(data):
        X = X[:, list(serials)]
    if X.shape[1] != rows:
        raise InputError(
            f"A precomputed kernel has a column for each row, but there are {rows} rows and "
            f"{X.shape[1]} columns. Give K(X, X), or choose another --kernel."
        )
    return X


def _features(data: Dataset, svm: SVM, scale: str | None) -> Matrix:
    if svm.kernel != "precomputed":
        return data.X
    if scale:
        raise InputError("A precomputed kernel has no features to scale. Leave out the scaling.")
    return without_serial_numbers(data)


def _check_size(classes: int, width: int) -> None:
    """A linear model has a dense w for each pair of classes, however sparse the rows are."""
    if 8 * math.comb(classes, 2) * width > limits.MAX_MODEL_BYTES:
        raise InputError(
            f"A linear model of {classes} classes and {width:,} features is past the limit of "
            f"{limits.MAX_MODEL_BYTES // 2**30} GiB. Use fewer, and number the features densely."
        )


def _fit(
    svm: SVM, X: Matrix, codes: np.ndarray, classes: tuple[str, ...], progress: Progress
) -> str | None:
    """Fit on class numbers, since as text "+1" would sort before "-1", and "10" before "9"."""
    pairs = math.comb(len(classes), 2)
    # Other processes cannot report to this one's bar.
    watcher = _watcher(progress, pairs, svm.tol) if svm.n_jobs in (None, 1) or pairs == 1 else None
    return fit_model(svm, X, codes, hooks=Hooks(watcher), names=classes).warning


def _watcher(progress: Progress, pairs: int, tol: float) -> Watcher:
    """Each pair fills its share of the bar as its gap falls from 1 to tol, on a log scale."""
    done = 0

    def watch(solver: str, iteration: int, gap: float) -> None:
        nonlocal done
        closed = math.log(max(gap, tol)) / math.log(tol) if gap < 1 else 0.0
        place = f"pair {done + 1} of {pairs}, " if pairs > 1 else ""
        progress(done + closed, pairs, f"{place}{solver}, gap {gap:.0e}")
        done = min(done + (iteration < 0 and gap <= tol), pairs - 1)

    return watch


def _small_classes(codes: np.ndarray, classes: tuple[str, ...], folds: int) -> list[str]:
    small = [quoted(classes[code]) for code in np.flatnonzero(np.bincount(codes) < folds)]
    return [f"Some folds test no row of these small classes: {listed(small)}."] if small else []
