"""Data files for a model that has no layout: one fitted in Python, or by another program."""

from __future__ import annotations

import copy
import os
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp._estimators.base import BaseSVM
from svmqp._estimators.settings import settings_of
from svmqp._exceptions import InputError
from svmqp._io import limits
from svmqp._io.cells import clean, is_number
from svmqp._io.dataset import Dataset
from svmqp._io.labels import class_named
from svmqp._io.layout import MISSING_RULES, Column, Format, Layout, Role, TaskName
from svmqp._io.libsvm import read_libsvm
from svmqp._io.models.archive import foreign_maker
from svmqp._io.models.liblinear_model import LiblinearModel, read_liblinear_model
from svmqp._io.models.libsvm_model import LibsvmModel, read_libsvm_model
from svmqp._io.models.model import FileModel
from svmqp._io.models.store import load
from svmqp._io.reader import Markers, checked_markers, read_table
from svmqp._io.source import MISSING, Source, listed, quoted
from svmqp._io.tables.table import check_size
from svmqp._io.tables.tabular import for_prediction
from svmqp._validation import choice

Foreign = LibsvmModel | LiblinearModel


def read_foreign(path: str | os.PathLike[str]) -> Foreign | None:
    """None if the file is not another program's model."""
    if (maker := foreign_maker(path)) is None:
        return None
    return read_libsvm_model(path) if maker == "LIBSVM" else read_liblinear_model(path)


def open_for_prediction(
    model_path: str | os.PathLike[str], path: str | os.PathLike[str], **reading: Any
) -> tuple[FileModel, Dataset]:
    """Read a model of any kind, and a data file for it."""
    if (foreign := read_foreign(model_path)) is None:
        return with_data(load(model_path), path, **reading)
    foreign = foreign.for_prediction()
    task, width = foreign.task, foreign.width
    data = read_for_arrays(path, width, (), foreign.labels, task=task, indexed=True, **reading)
    base = data.layout.base
    return FileModel(
        foreign.as_svm(base, data.layout.width), data.layout, None, foreign.calibration
    ), data


def with_data(
    model: BaseSVM | FileModel, path: str | os.PathLike[str], **reading: Any
) -> tuple[FileModel, Dataset]:
    """Read a data file for a model that svmqp saved. ``reading`` is as for ``FileModel.read``."""
    if isinstance(model, FileModel):
        return model, model.read(path, **reading)
    svm: Any = copy.copy(model)
    classes = tuple(map(_spelled, getattr(model, "classes_", ())))
    if len(set(classes) - MISSING) < len(classes):
        raise InputError(
            f"In a data file, the model's labels {listed(map(quoted, classes))} would read as "
            "missing or as each other. Rename them and fit again, or use the model in Python."
        )
    if classes:
        svm.classes_, svm.decision_function_shape = np.arange(len(classes)), "ovr"
    names = tuple(map(clean, getattr(svm, "feature_names_in_", ())))
    if names:  # The reader matches them, and the estimator then gets a bare matrix.
        del svm.feature_names_in_
    task: Any = settings_of(svm).task
    data = read_for_arrays(path, svm.n_features_in_, names, classes, task=task, **reading)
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
            "This model is not from 'svmqp fit', and holds no values to impute. Use --missing drop."
        )
    rule: Any = choice("--missing", missing or "error", MISSING_RULES)
    source = Source(path, checked_markers(missing_as)).unpack()
    source.limit(width, limits.MAX_INDEX, "features in a model for files", "Use it in Python.")
    bare = Layout(Format.LIBSVM, width, classes, task=task)
    layout = _numeric_table(bare, names) if width <= limits.MAX_COLUMNS else bare
    if (table := read_table(source, encoding, sheet, layout)) is None:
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
