"""A model file and its training file, brought together for a new proof."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from svmqp._audit.linear_svc import against_the_rest, linear_regression
from svmqp._audit.recheck import Sample
from svmqp._audit.saved import Checked, Request, check_liblinear, check_libsvm, check_saved
from svmqp._audit.verify import fitted_rows
from svmqp._exceptions import InputError
from svmqp._io.dataset import Dataset
from svmqp._io.labels import class_named
from svmqp._io.models.liblinear_model import LiblinearModel
from svmqp._io.models.libsvm_model import DIGITS, SVM_TYPES, LibsvmModel
from svmqp._io.models.model import FileModel, class_codes
from svmqp._io.models.store import load
from svmqp._io.models.terms import lacks_F
from svmqp._io.reader import read
from svmqp._io.source import listed
from svmqp._validation import number
from svmqp._workflows.prediction import Foreign, read_foreign, with_data
from svmqp._workflows.training import class_weights, serial_numbers, without_serial_numbers

#: Each setting's flag in LIBSVM and LIBLINEAR, and its default there.
THEIR_FLAGS = {"C": ("-c", 1), "nu": ("-n", 0.5), "epsilon": ("-p", 0.1)}


@dataclass(frozen=True)
class Claimed:
    """The settings that another program's model file leaves out, as the user gives them."""

    C: float | None
    nu: float | None
    epsilon: float | None
    class_weight: Sequence[str]

    def only(self, path: object, program: str, names: Sequence[str]) -> dict[str, float]:
        """The numbers among ``names``, all of which are needed. Any other is a mistake."""
        for name, value in vars(self).items():
            if name not in names and value not in (None, []):
                flag = f"--{name.replace('_', '-')}"
                raise InputError(f"{path}: this model takes no {flag}. Leave out {flag}.")
            if name in names and value is None:
                theirs, default = THEIR_FLAGS[name]
                raise InputError(
                    f"{path}: the model file does not hold {name}. Give {program}'s {theirs} as "
                    f"--{name}; without {theirs}, that is --{name} {default}."
                )
        floors = {"C": 0, "nu": 0, "epsilon": -np.inf}  # The problem checks the rest.
        given = (name for name in names if name in floors)
        return {name: number(f"--{name}", vars(self)[name], above=floors[name]) for name in given}


@dataclass(frozen=True, eq=False)
class Check:
    data: Dataset
    run: Callable[[Request], Checked]


def open_check(
    model_path: str | os.PathLike[str],
    path: str | os.PathLike[str],
    claimed: Claimed,
    **reading: Any,
) -> Check:
    """Read both files. The model's content decides its kind."""
    if (foreign := read_foreign(model_path)) is None:
        model = load(model_path)
        claimed.only(model_path, "svmqp", ())
        if lacks_F(getattr(model, "penalty", None)):
            raise InputError(
                f"{model_path}: the model's F is a function, which a file cannot hold. "
                "Check it in Python: svmqp.audit(svmqp.load(path, F=...), X, y)."
            )
        fitted, data = with_data(model, path, **reading)
        return Check(data, partial(_saved, fitted, data))
    run: Any
    if isinstance(foreign, LibsvmModel):
        if foreign.kernel.is_callable:
            raise InputError(
                f"{model_path}: no gap can be proven for the sigmoid kernel, which need not give a "
                "convex problem. Train with -t 0, 1, 2 or 4."
            )
        run, program, has_nu = _libsvm, "svm-train", SVM_TYPES[foreign.kind][1]
    else:
        run, program, has_nu = _liblinear, "train", False
    if foreign.task == "regression":
        names = ["C", "nu" if has_nu else "epsilon"]
    else:
        names = ["nu"] if has_nu else ["C", "class_weight"]
    settings = claimed.only(model_path, program, names)
    reading["missing"] = reading["missing"] or "error"
    data = read(path, task=foreign.task, **reading)
    return Check(data, partial(run, foreign, data, settings, claimed.class_weight))


def _saved(model: FileModel, data: Dataset, request: Request) -> Checked:
    layout, y = model.layout, _labels(data, model.layout.classes)
    # Training dropped the rows that have no label.
    used = y >= 0 if layout.classes else ~np.isnan(y)
    weights = None if data.weights is None else data.weights[used]
    count = int(used.sum() if weights is None else np.count_nonzero(weights))
    if (count, data.X.shape[1]) != (rows := fitted_rows(model.svm), layout.width):
        found = f"{count} rows of {data.X.shape[1]} features"
        raise _other_data(f"it has {found}, and training had {rows} of {layout.width}")
    sample = Sample(model._features(data)[used], y[used], layout.classes, weights)
    return check_saved(model.svm, sample, request)


def _libsvm(
    model: LibsvmModel, data: Dataset, settings: dict, weights: Sequence[str], request: Request
) -> Checked:
    classes, y, by_class = _as_labelled(model, data, weights)
    if model.kernel.is_precomputed:
        X = without_serial_numbers(data)
        svm = model.as_svm(1, X.shape[1], serial_numbers(data))
    else:
        X, svm = data.X, model.as_svm(data.layout.base, data.X.shape[1])
    svm.set_params(**settings).class_weight_ = by_class
    return check_libsvm(svm, Sample(X, y, classes, digits=DIGITS), request)


def _liblinear(
    model: LiblinearModel, data: Dataset, settings: dict, weights: Sequence[str], request: Request
) -> Checked:
    model = model.for_prediction()
    classes, y, by_class = _as_labelled(model, data, weights)
    if data.X.shape[1] != model.width:
        raise _other_data(f"it has {data.X.shape[1]} features, and the model {model.width}")
    note = "LIBLINEAR penalises its bias as one more weight, and is held to that problem."
    X, notes = model.with_bias(data.X), (note,) if model.bias >= 0 else ()
    if not classes:
        fitted = linear_regression(X, y, model.w[0], model.penalty, notes=notes, **settings)
        return check_liblinear(fitted, [()], request)
    terms = model.penalty, settings["C"], np.ones(len(y)), by_class
    fitted = against_the_rest(X, y, model.w, classes, *terms, notes)
    sides: list[tuple[str, ...]] = [("the rest", name) for name in classes]
    return check_liblinear(fitted, sides if len(classes) > 2 else [classes], request)


def _as_labelled(
    model: Foreign, data: Dataset, weights: Sequence[str]
) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The model's classes as the data spells them, each row's y, and each class's weight."""
    classes = tuple(class_named(label, data.classes) or label for label in model.labels)
    y = _labels(data, classes)
    if not classes:
        return classes, y, np.ones(1)
    setting = class_weights(weights, classes)
    return classes, y, compute_class_weight(setting, classes=np.arange(len(classes)), y=y)


def _labels(data: Dataset, classes: tuple[str, ...]) -> np.ndarray:
    """Class numbers, targets, or ones for one class."""
    if data.layout.task == "one_class":
        return np.ones(data.X.shape[0])
    if data.y is None:
        raise _other_data("it has no labels")
    if not classes:
        return data.y
    if (found := set(data.y) - {""}) != set(classes):
        raise _other_data(f"its labels are {listed(sorted(found))}, not {listed(classes)}")
    return class_codes(data, classes)


def _other_data(evidence: str) -> InputError:
    return InputError(
        f"This is not the model's training data: {evidence}. Give the file that it was fitted on."
    )
