"""A data file for a model of any kind: from the command, from Python or from another program."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp._data import limits
from svmqp._data.cells import clean, is_number
from svmqp._data.dataset import Dataset
from svmqp._data.labels import class_named, label_text
from svmqp._data.layout import MISSING_RULES, Column, Format, Layout, Role, TaskName
from svmqp._data.libsvm import read_libsvm
from svmqp._data.reader import Markers, checked_markers, read, read_table
from svmqp._data.source import MISSING, Source, listed, quoted
from svmqp._data.tables.table import check_size
from svmqp._data.tables.tabular import for_prediction
from svmqp._exceptions import InputError, setting
from svmqp._model.fitted_model import FittedModel, no_calibration
from svmqp._model.score_bounds import are_final, checked_radii, score_bounds
from svmqp._problem.tasks import TASKS
from svmqp._store.file_rows import feature_blocks, file_matrix
from svmqp._store.fitted import Fitted
from svmqp._store.reading import read_fitted
from svmqp._store.scalers import with_steps_folded
from svmqp._store.text_model import renumbered
from svmqp._validation import choice
from svmqp._workflows.selection import are_uneven


@dataclass(frozen=True, eq=False)
class Predictions:
    """For each row that was kept: its label, and the figures that were asked for."""

    labels: np.ndarray
    figures: np.ndarray  # Of shape (rows, columns): any scores, probabilities and bounds.
    #: With bounds: whether each label is surely the optimum's, and each row's widest interval.
    are_final: np.ndarray | None = None
    widths: np.ndarray | None = None


def open_for_prediction(
    model_path: str | os.PathLike[str],
    path: str | os.PathLike[str],
    needs_probabilities: bool,
    needs_bounds: bool,
    **reading: Any,
) -> tuple[Fitted, Dataset]:
    """Read a model file of any kind, and a data file for it."""
    fitted = read_fitted(model_path)
    if needs_probabilities and fitted.model.calibration is None:
        raise InputError(f"{model_path}: {no_calibration()}")
    if needs_bounds:
        checked_radii(fitted.model)
    return with_data(fitted, path, **reading)


def predict_rows(
    fitted: Fitted, data: Dataset, scores: bool, probabilities: bool, bounds: bool
) -> Predictions:
    """One pass over the kernel serves the labels and all of the figures."""
    labels, figures, final, widths = [], [], [], []
    assert fitted.layout is not None
    matrix = file_matrix(fitted.model, fitted.layout, data)
    for model, rows in feature_blocks(fitted.model, fitted.layout, matrix):
        block = model.scores(rows)
        labels.append(model.labels(block))
        columns = [np.empty((len(block), 0))]
        if scores:
            columns.append(model.decisions(block))
        if probabilities:
            columns.append(model.probabilities(block))
        if bounds:
            found = score_bounds(model, rows, block)
            columns.append(np.stack(found, axis=2).reshape(len(block), -1))  # Low, high, low ...
            final.append(are_final(model, found))
            widths.append((found.high - found.low).max(axis=1))
        figures.append(np.column_stack(columns))
    predictions = Predictions(np.concatenate(labels), np.concatenate(figures))
    if not bounds:
        return predictions
    return replace(predictions, are_final=np.concatenate(final), widths=np.concatenate(widths))


def about_bounds(model: FittedModel, predictions: Predictions) -> list[str]:
    """Lines that say what the bounds are of, and how much they leave open."""
    assert predictions.are_final is not None
    assert predictions.widths is not None
    meaning = f"The last columns are a low and a high bound on {_bounded_scores(model)}."
    if model.task.has_targets:
        middle, widest = np.median(predictions.widths), predictions.widths.max()
        extent = f"The median interval is {middle:.2g} wide, and the widest {widest:.2g}."
        return [meaning, f"{extent} A fit with a lower {setting('tol')} narrows them."]
    count, unsettled = len(predictions.labels), np.count_nonzero(~predictions.are_final)
    if not unsettled:
        return [meaning, f"All {count} labels are final: the exact optimum gives the same."]
    return [
        meaning,
        f"{unsettled} of {count} labels are not yet final: the exact optimum may give another. "
        f"A fit with a lower {setting('tol')} settles more.",
    ]


def _bounded_scores(model: FittedModel) -> str:
    if model.classes is None:
        return "the exact optimum's score"
    if model.layout.one_against_rest:
        return f"the exact optimum's score for each of {', '.join(model.classes)}"
    if not model.layout.shares_lines:
        return f"the exact optimum's score, which is positive for {model.classes[1]}"
    pairs = (" vs ".join(model.classes[pair]) for pair in model.layout.pairs)
    return f"the exact optimum's score for each pair, positive for its first class: {listed(pairs)}"


def quality(data: Dataset, predicted: np.ndarray) -> list[str]:
    """Lines that say how the predictions compare with the file's own labels."""
    task = TASKS[data.layout.task]
    if not task.is_two_sided:
        outside = (predicted < 0).sum()
        return [f"outside {outside / len(predicted):.2%} ({outside} of {len(predicted)})"]
    y = data.labels
    if y is None:
        return []
    if task.has_targets:
        known = ~np.isnan(y)
        return [_errors(predicted[known], y[known])]
    return _accuracy(data.classes, y, predicted)


def _errors(predicted: np.ndarray, targets: np.ndarray) -> str:
    errors, variance = predicted - targets, targets.var()
    square = np.mean(errors**2)
    sizes = f"root mean squared error {square**0.5:.6g}, mean absolute {abs(errors).mean():.6g}"
    return f"{sizes}, R² {1 - square / variance:.4f}" if variance else sizes


def _accuracy(classes: tuple[str, ...], y: np.ndarray, predicted: np.ndarray) -> list[str]:
    right, labelled = predicted == y, (y != "").sum()
    accuracy = f"accuracy {right.sum() / labelled:.2%} ({right.sum()} of {labelled})"
    by_class = {name: right[y == name] for name in classes}
    by_class = {name: found for name, found in by_class.items() if len(found)}
    if not are_uneven(np.array([len(found) for found in by_class.values()])):
        return [accuracy]
    recalls = ", ".join(f"{name}: {found.mean():.1%}" for name, found in by_class.items())
    return [f"recall {recalls}", accuracy]


def with_data(
    fitted: Fitted, path: str | os.PathLike[str], missing: str | None, **reading: Any
) -> tuple[Fitted, Dataset]:
    """Read a data file, and give the model that file's layout and its labels as text."""
    if fitted.layout is not None:
        rule = missing or fitted.layout.missing
        return fitted, read(path, layout=fitted.layout, missing=rule, **reading)
    fitted = with_steps_folded(fitted, cure="Use the model in Python.")
    model = fitted.model
    assert model.n_features is not None
    classes = _as_in_files(model.classes)
    # Another program's file names each feature by its index, and keeps a column for the index 0.
    indexed = fitted.estimator is None
    data = _read_for_arrays(
        path,
        model.n_features - 1 if indexed else model.n_features,
        tuple(map(clean, fitted.feature_names)),
        classes,
        task=fitted.settings.task,  # type: ignore[arg-type]
        indexed=indexed,
        missing=missing,
        **reading,
    )
    if indexed:
        model = renumbered(model, data.layout.base, data.layout.width)
    if classes:
        model = replace(model, classes=np.array(classes, dtype=object), decides_by_pair=False)
    return replace(fitted, model=model, layout=data.layout), data


def _as_in_files(labels: np.ndarray | None) -> tuple[str, ...]:
    classes = () if labels is None else tuple(map(label_text, labels))
    if len(set(classes) - MISSING) < len(classes):
        raise InputError(
            f"In a data file, the model's labels {listed(map(quoted, classes))} would read as "
            "missing or as each other. Rename them and fit again, or use the model in Python."
        )
    return classes


def _read_for_arrays(
    path: str | os.PathLike[str],
    width: int,
    names: tuple[str, ...],
    classes: tuple[str, ...],
    *,
    task: TaskName = "classification",
    indexed: bool = False,
    missing: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    missing_as: Markers = None,
) -> Dataset:
    """Read LIBSVM text, or a table of `width` numeric columns and perhaps a label.

    An ``indexed`` model names features by their LIBSVM index, so column j of such text is index j.
    """
    if missing == "impute":
        raise InputError(
            "This model is not from 'svmqp fit', and holds no values to impute. "
            f"Use {setting('missing', 'drop')}."
        )
    rule: Any = choice(setting("missing"), missing or "error", MISSING_RULES)
    source = Source(path, checked_markers(missing_as)).unpack()
    source.limit(width, limits.MAX_INDEX, "features in a model for files", "Use it in Python.")
    bare = Layout(Format.LIBSVM, width, classes, task=task)
    layout = _numeric_table(bare, names) if width <= limits.MAX_COLUMNS else bare
    table = read_table(source, encoding, sheet, layout)
    if table is None:
        if not indexed:
            return read_libsvm(source, bare, task, any_base=True)
        data = read_libsvm(source, replace(bare, width=width + 1, base=0), task)
        return replace(data, notices=())  # Such a model does not know how wide its data was.
    check_size(source, width, 0)
    if names and table.header:
        # The model never saw its label column's name. It is the last that may hold its labels.
        for column in table.as_text(name for name in table if name not in names):
            fits = (class_named(v, classes) if classes else is_number(v) for v in column.values)
            if column.values and all(fits):
                layout = _numeric_table(bare, names, column.name)
    return for_prediction(table, layout, rule)


def _numeric_table(bare: Layout, names: tuple[str, ...], label: str = "last column") -> Layout:
    titles = names or [f"column {position}" for position in range(1, bare.width + 1)]
    columns = *(Column(name, Role.NUMBER, fill=0.0) for name in titles), Column(label, Role.LABEL)
    return replace(bare, format=Format.TABLE, header=bool(names), columns=columns)
