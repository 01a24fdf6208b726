"""Data files for a model that was fitted on arrays in Python, and so has no layout."""

from __future__ import annotations

import copy
import os
from dataclasses import replace

import numpy as np

from svmqp._estimators.base import BaseClassifier, BaseSVM
from svmqp._exceptions import InputError
from svmqp._io import limits
from svmqp._io.cells import MISSING, clean, is_number
from svmqp._io.dataset import Dataset
from svmqp._io.labels import class_named
from svmqp._io.layout import Column, Format, Layout, Role, Task
from svmqp._io.libsvm import read_libsvm
from svmqp._io.models.model import FileModel
from svmqp._io.reader import check_rule, read_table
from svmqp._io.source import Source, listed, quoted
from svmqp._io.tables.grid import check_size
from svmqp._io.tables.tabular import for_prediction


def with_data(
    model: BaseSVM | FileModel,
    path: str | os.PathLike[str],
    missing: str | None,
    encoding: str,
    sheet: str | None = None,
) -> tuple[FileModel, Dataset]:
    """Read a data file for either kind of model."""
    if isinstance(model, FileModel):
        return model, model.read(path, missing=missing, encoding=encoding, sheet=sheet)
    if not isinstance(model, BaseClassifier):
        raise InputError(
            f"The command takes classifiers, and this model's class is {type(model).__name__}. "
            "In Python, svmqp.load(path) gives it, to predict with or to pass to svmqp.audit."
        )
    if missing == "impute":
        raise InputError(
            "A model that was fitted in Python holds no values to impute. Use --missing drop."
        )
    svm, classes = copy.copy(model), tuple(map(_spelled, model.classes_))
    if len(set(classes) - MISSING) < len(classes):
        raise InputError(
            f"In a data file, the model's labels {listed(map(quoted, classes))} would read as "
            "missing or as each other. Rename them and fit again, or use the model in Python."
        )
    svm.classes_, svm.decision_function_shape = np.arange(len(classes)), "ovr"
    names = tuple(map(clean, getattr(svm, "feature_names_in_", ())))
    if names:  # The reader matches them, and the estimator then gets a bare matrix.
        del svm.feature_names_in_
    width, rule = svm.n_features_in_, missing or "error"
    data = read_for_arrays(
        path, width, names, classes, missing=rule, encoding=encoding, sheet=sheet
    )
    return FileModel(svm, data.layout), data


def _spelled(label: object) -> str:
    # scikit-learn's readers turn the label 1 into the float 1.0.
    return clean(str(int(label) if isinstance(label, float | np.floating) else label))


def read_for_arrays(
    path: str | os.PathLike[str],
    width: int,
    names: tuple[str, ...],
    classes: tuple[str, ...],
    *,
    task: Task = "classification",
    missing: str = "error",
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Dataset:
    """Read LIBSVM text, or a table of `width` numeric columns and perhaps a label."""
    rule, source = check_rule(missing), Source(path).unpack()
    source.limit(width, limits.MAX_INDEX, "features in a model for files", "Use it in Python.")
    bare = Layout(Format.LIBSVM, width, classes, task=task)
    layout = _numeric_table(bare, names) if width <= limits.MAX_COLUMNS else bare
    if (table := read_table(source, encoding, sheet, layout)) is None:
        return read_libsvm(source, bare, task, any_base=True)
    check_size(source, width, 0)
    if names and table.header:
        # The model never saw its label column's name. It is the last that may hold its labels.
        for column in table.spelled(name for name in table if name not in names):
            fits = (class_named(v, classes) if classes else is_number(v) for v in column.values)
            if column.values and all(fits):
                layout = _numeric_table(bare, names, column.name)
    return for_prediction(table, layout, rule)


def _numeric_table(bare: Layout, names: tuple[str, ...], label: str = "last column") -> Layout:
    titles = names or [f"column {position}" for position in range(1, bare.width + 1)]
    columns = *(Column(name, Role.NUMBER, fill=0.0) for name in titles), Column(label, Role.LABEL)
    return replace(bare, format=Format.TABLE, header=bool(names), columns=columns)
