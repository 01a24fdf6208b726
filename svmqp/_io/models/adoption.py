"""Data files for a model that was fitted on arrays in Python, and so has no layout."""

from __future__ import annotations

import copy
import os

import numpy as np

from svmqp._estimators.base import BaseClassifier, BaseSVM
from svmqp._exceptions import InputError
from svmqp._io import limits
from svmqp._io.cells import MISSING, clean
from svmqp._io.dataset import Dataset
from svmqp._io.labels import class_named
from svmqp._io.layout import Column, Format, Layout, Role
from svmqp._io.libsvm import is_libsvm, read_libsvm
from svmqp._io.models.model import FileModel
from svmqp._io.reader import check_rule
from svmqp._io.source import listed, load, quoted
from svmqp._io.table import check_size
from svmqp._io.tables.arff import is_arff, read_arff
from svmqp._io.tables.delimited import read_delimited
from svmqp._io.tables.tabular import for_prediction


def with_data(
    model: BaseSVM | FileModel, path: str | os.PathLike[str], missing: str | None, encoding: str
) -> tuple[FileModel, Dataset]:
    """Read a data file for either kind of model."""
    if isinstance(model, FileModel):
        return model, model.read(path, missing=missing, encoding=encoding)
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
    data = _read_for_arrays(path, svm.n_features_in_, names, classes, missing or "error", encoding)
    return FileModel(svm, data.layout), data


def _spelled(label: object) -> str:
    # scikit-learn's readers turn the label 1 into the float 1.0.
    return clean(str(int(label) if isinstance(label, float | np.floating) else label))


def _read_for_arrays(
    path: str | os.PathLike[str],
    width: int,
    names: tuple[str, ...],
    classes: tuple[str, ...],
    missing: str,
    encoding: str,
) -> Dataset:
    check_rule(missing)
    source, layout = load(path, encoding), Layout(Format.LIBSVM, width, classes)
    arff = is_arff(source)
    if width > limits.MAX_INDEX:
        raise source.error(
            f"the model has more features than the limit of {limits.MAX_INDEX:,} for a file. "
            "Use it in Python."
        )
    if not arff and is_libsvm(source, layout if width > 1 else _numeric_table(1, names, classes)):
        return read_libsvm(source, layout, base_is_known=False)
    check_size(source, width, 0)
    layout = _numeric_table(width, names, classes)
    table = read_arff(source) if arff else read_delimited(source, layout)
    if names and table.header:
        # The model never saw its label column's name. It is the one that holds the classes.
        spare = (column for column in reversed(table.columns) if column.name not in names)
        for column in spare:
            if column.values and all(class_named(value, classes) for value in column.values):
                layout = _numeric_table(width, names, classes, column.name)
                break
    return for_prediction(table, layout, missing)


def _numeric_table(
    width: int, names: tuple[str, ...], classes: tuple[str, ...], label: str = "last column"
) -> Layout:
    titles = names or [f"column {position}" for position in range(1, width + 1)]
    columns = *(Column(name, Role.NUMBER, fill=0.0) for name in titles), Column(label, Role.LABEL)
    return Layout(Format.TABLE, width, classes, header=bool(names), columns=columns)
