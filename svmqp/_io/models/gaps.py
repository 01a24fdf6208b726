"""A model file and its training file, brought together for a new proof."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from svmqp._audit.saved import Checked, Request, check_libsvm, check_saved
from svmqp._audit.verify import fitted_rows
from svmqp._exceptions import InputError
from svmqp._io.dataset import Dataset
from svmqp._io.labels import class_named
from svmqp._io.models.adoption import with_data
from svmqp._io.models.archive import is_libsvm_model
from svmqp._io.models.libsvm_model import DIGITS, LibsvmModel, read_libsvm_model
from svmqp._io.models.model import FileModel
from svmqp._io.models.store import load
from svmqp._io.models.terms import lacks_F
from svmqp._io.models.training import class_weights, serial_numbers, without_serial_numbers
from svmqp._io.reader import read
from svmqp._io.source import listed
from svmqp._validation import number


@dataclass(frozen=True, eq=False)
class SavedCheck:
    model: FileModel
    data: Dataset

    def run(self, request: Request) -> Checked:
        svm, layout = self.model.svm, self.model.layout
        codes = _codes(self.data, layout.classes)
        labelled = codes >= 0  # Training dropped the others.
        shape = int(labelled.sum()), self.data.X.shape[1]
        rows = fitted_rows(svm)
        if shape != (rows, layout.width):
            found = "{} rows of {} features".format(*shape)
            raise _other_data(f"it has {found}, and training had {rows} of {layout.width}")
        X = self.model._features(self.data)[labelled]
        return check_saved(svm, X, codes[labelled], layout.classes, request)


@dataclass(frozen=True, eq=False)
class LibsvmCheck:
    """C and the class weights must be those that svm-train was given."""

    model: LibsvmModel
    data: Dataset
    C: float
    weight_texts: Sequence[str]

    def run(self, request: Request) -> Checked:
        model, data, C = self.model, self.data, self.C
        classes = tuple(class_named(label, data.classes) or label for label in model.labels)
        codes, setting = _codes(data, classes), class_weights(self.weight_texts, classes)
        weights = compute_class_weight(setting, classes=np.arange(len(classes)), y=codes)
        X = without_serial_numbers(data) if model.kernel.is_precomputed else data.X
        serials = serial_numbers(data) if model.kernel.is_precomputed else ()
        svm = model.as_svm(C, weights, data.layout.base, X.shape[1], serials)
        return check_libsvm(svm, X, codes, classes, DIGITS, request)


def open_check(
    model_path: str | os.PathLike[str],
    data_path: str | os.PathLike[str],
    C: float | None,
    weight_texts: Sequence[str],
    missing: str | None,
    encoding: str,
    sheet: str | None = None,
) -> SavedCheck | LibsvmCheck:
    """Read both files. The model's content decides its kind."""
    if is_libsvm_model(model_path):
        foreign = read_libsvm_model(model_path)
        if C is None:
            raise InputError(
                f"{model_path}: LIBSVM's model file does not hold C. Give svm-train's -c as --C; "
                "without -c, that is --C 1."
            )
        C = number("--C", C, above=0)
        data = read(data_path, missing=missing or "error", encoding=encoding, sheet=sheet)
        return LibsvmCheck(foreign, data, C, weight_texts)
    model = load(model_path)
    if C is not None or weight_texts:
        raise InputError(
            f"{model_path}: this model holds its own C and class weights. "
            "Leave out --C and --class-weight."
        )
    if lacks_F(getattr(model, "penalty", None)):
        raise InputError(
            f"{model_path}: the model's F is a function, which a file cannot hold. "
            "Check it in Python: svmqp.audit(svmqp.load(path, F=...), X, y)."
        )
    return SavedCheck(*with_data(model, data_path, missing, encoding, sheet))


def _codes(data: Dataset, classes: tuple[str, ...]) -> np.ndarray:
    if data.y is None:
        raise _other_data("it has no labels")
    if (found := set(data.y) - {""}) != set(classes):
        raise _other_data(f"its labels are {listed(sorted(found))}, not {listed(classes)}")
    return data._codes(classes)


def _other_data(evidence: str) -> InputError:
    return InputError(
        f"This is not the model's training data: {evidence}. Give the file that it was fitted on."
    )
