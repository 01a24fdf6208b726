"""``export``. docs/export.md describes the formats."""

from __future__ import annotations

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svmqp._data.layout import Layout
from svmqp._data.source import listed
from svmqp._exceptions import InputError
from svmqp._store.exports.to_libsvm import RANGE_HEAD, libsvm_files
from svmqp._store.reading import read_fitted, require_ours
from svmqp._store.scalers import SINGLE_PRECISION, scales_in_float32, with_steps_folded
from svmqp._writing import check_distinct, check_own, check_writable, write_whole

FORMATS = ("libsvm", "onnx")
_LAST_STEP_ALONE = "Export the last step alone, and transform the rows before they reach it."


@dataclass(frozen=True)
class Export:
    files: dict[Path, bytes]
    notes: tuple[str, ...]

    def check_spares(self, model: Path) -> None:
        for path in self.files:
            check_distinct({"the model": model, "the export": path})

    def write(self) -> None:
        model, *ranges = self.files
        check_writable(model)
        for path in ranges:
            check_own(path, RANGE_HEAD.encode(), "Move it, or give the export another name.")
        for path in reversed(self.files):  # The model comes last, so that it never lacks the rest.
            write_whole(path, self.files[path])


def export(model: Any, path: str | os.PathLike[str], format: str | None = None) -> list[Path]:
    """Write a fitted model for LIBSVM or for an ONNX runtime.

    Where the other program needs other input, or gives other labels, a ``UserWarning`` says how.

    Parameters
    ----------
    model : estimator or FileModel
        One of svmqp's: bare, in a ``Pipeline`` after scikit-learn's scalers, or a search's best.
    path : str or path-like
    format : {"libsvm", "onnx"}, optional
        By default, ONNX if the path ends in ``.onnx``, and otherwise LIBSVM's.

    Returns
    -------
    list of Path
        The model's file, and then svm-scale's range file if one is needed.

    Raises
    ------
    InputError
        If the format cannot hold the model. The message names the part that it lacks.
    """
    prepared = prepare_export(model, path, format)
    if isinstance(model, str | os.PathLike):
        prepared.check_spares(Path(model))
    prepared.write()
    for note in prepared.notes:
        warnings.warn(note, stacklevel=2)
    return list(prepared.files)


def prepare_export(model: Any, path: str | os.PathLike[str], format: str | None) -> Export:
    format = format or ("onnx" if Path(path).suffix.lower() == ".onnx" else "libsvm")
    if format not in FORMATS:
        raise InputError(f"The format must be {' or '.join(FORMATS)}, not {format!r}.")
    given = read_fitted(model)
    require_ours(given, "export", "Fit svmqp's class of the same name, and export that.")
    fitted = with_steps_folded(given, _LAST_STEP_ALONE)
    if format == "onnx":
        from svmqp._store.exports.to_onnx import onnx_files  # It needs an optional package.

        files, notes = onnx_files(fitted)
    else:
        files, notes = libsvm_files(fitted)
    if scales_in_float32(given):
        notes.append(SINGLE_PRECISION)
    if fitted.layout:
        notes += _notes_on_input(fitted.layout, format)
    return Export({Path(f"{path}{suffix}"): data for suffix, data in files.items()}, tuple(notes))


def _notes_on_input(layout: Layout, format: str) -> list[str]:
    """What svmqp's reader did to the training file, and the other program will not do."""
    notes = []
    if any(column.categories for column in layout.columns):
        order = listed(layout.feature_names, len(layout.feature_names))
        notes.append(f"Give the categories one-hot encoded. The features are {order}.")
    if layout.columns and layout.missing == "impute":
        notes.append("Missing cells are not filled in. Do that first, from layout.columns.")
    if layout.serials and format == "onnx":
        notes.append("Give the kernel with a column for each training row, and no serial numbers.")
    return notes
