"""A model file and its training file, brought together for a new proof."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from svmqp._audit.recheck import Recheck, recheck
from svmqp._estimators.svm import SVM
from svmqp._exceptions import InputError
from svmqp._io.dataset import Dataset
from svmqp._io.labels import class_named
from svmqp._io.models.adoption import with_data
from svmqp._io.models.archive import is_libsvm_model
from svmqp._io.models.libsvm_model import DIGITS, LibsvmModel, read_libsvm_model
from svmqp._io.models.model import FileModel
from svmqp._io.models.store import load
from svmqp._io.models.terms import lacks_F
from svmqp._io.models.training import class_weights, without_serial_numbers
from svmqp._io.reader import read
from svmqp._io.source import listed
from svmqp._validation import number

SAME_C = 1e-6  # Relative. Some builds of svm-train read C in single precision.
SAME_OBJECTIVE = 1e-6  # Relative.


@dataclass(frozen=True, eq=False)
class Checked:
    problem: str
    rows: int
    proof: Recheck
    notices: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class SavedCheck:
    model: FileModel
    data: Dataset

    def run(self, tol: float | None, time_limit: float | None) -> Checked:
        """By default, hold the model to the tolerance that it was fitted with."""
        svm, summary, layout = self.model.svm, self.model.summary(), self.model.layout
        codes = _codes(self.data, layout.classes)
        labelled = codes >= 0  # Training dropped the others.
        shape = int(labelled.sum()), self.data.X.shape[1]
        rows = sum(pair.rows for pair in summary.pairs) // (len(layout.classes) - 1)
        if shape != (rows, layout.width):
            found = "{} rows of {} features".format(*shape)
            raise _other_data(f"it has {found}, and training had {rows} of {layout.width}")
        X, tol = self.model._features(self.data)[labelled], svm.tol if tol is None else tol
        proof = recheck(svm, X, codes[labelled], layout.classes, tol, time_limit)
        notices = [
            f"For {' vs '.join(new.classes)}, the model file records the objective "
            f"{old.primal:.10g} and the gap {old.relative_gap:.1e}, and this is not what the rows "
            "give. The rows or the model have changed, or the fit had sample weights."
            for old, new in zip(svm.certificates_, proof.pairs, strict=True)
            if not math.isclose(old.primal, new.primal, rel_tol=SAME_OBJECTIVE)
            or new.relative_gap > old.relative_gap + SAME_OBJECTIVE
        ]
        strength = "" if summary.pairs[0].delta is None else f", C = {summary.C:g}"
        problem = f"{summary.penalty}{strength}, kernel {summary.kernel}"
        return Checked(problem, rows, proof, tuple(notices[:1]))


@dataclass(frozen=True, eq=False)
class LibsvmCheck:
    """C and the class weights must be those that svm-train was given."""

    model: LibsvmModel
    data: Dataset
    C: float
    weight_texts: Sequence[str]

    def run(self, tol: float | None, time_limit: float | None) -> Checked:
        model, data, C = self.model, self.data, self.C
        classes = tuple(class_named(label, data.classes) or label for label in model.labels)
        codes, setting = _codes(data, classes), class_weights(self.weight_texts, classes)
        weights = compute_class_weight(setting, classes=np.arange(len(classes)), y=codes)
        doubts = _check_C(model, C, weights, classes)
        X = without_serial_numbers(data) if model.kernel.is_precomputed else data.X
        svm = model.as_svm(C, weights, data.layout.base, X.shape[1])
        proof = recheck(svm, X, codes, classes, svm.tol if tol is None else tol, time_limit, DIGITS)
        notices = () if proof.certified else doubts
        return Checked(f"l1, C = {C:g}, kernel {model.kernel}", len(codes), proof, notices)


def open_check(
    model_path: str | os.PathLike[str],
    data_path: str | os.PathLike[str],
    C: float | None,
    weight_texts: Sequence[str],
    missing: str | None,
    encoding: str,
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
        data = read(data_path, missing=missing or "error", encoding=encoding)
        return LibsvmCheck(foreign, data, C, weight_texts)
    model = load(model_path)
    if C is not None or weight_texts:
        raise InputError(
            f"{model_path}: this model holds its own C and class weights. "
            "Leave out --C and --class-weight."
        )
    if isinstance(model, SVM) and lacks_F(model.penalty):
        raise InputError(
            f"{model_path}: the model's F is a function, which a file cannot hold. "
            "Check it in Python: svmqp.audit(svmqp.load(path, F=...), X, y)."
        )
    return SavedCheck(*with_data(model, data_path, missing, encoding))


def _check_C(
    model: LibsvmModel, C: float, weights: np.ndarray, classes: tuple[str, ...]
) -> tuple[str, ...]:
    """Each multiplier is at most C times its class's weight, and most models reach that."""
    cure = "Give svm-train's -c as --C, and each -wi as --class-weight."
    by_class = np.split(np.abs(model.dual_coef), np.cumsum(model.n_support)[:-1], axis=1)
    doubts = []
    for name, ceiling, lam in zip(classes, C * weights, by_class, strict=True):
        largest = float(lam.max(initial=0))
        if largest > ceiling * (1 + SAME_C):
            raise InputError(
                f"The multipliers of class {name} reach {largest:.7g}, so its C was not "
                f"{ceiling:g}. {cure}"
            )
        if largest < ceiling * (1 - SAME_C) and (lam == largest).sum() > 1:
            doubts.append(
                f"Several multipliers of class {name} stop at {largest:.7g}. Was that its C, and "
                f"not {ceiling:g}? {cure}"
            )
    return tuple(doubts[:1])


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
