"""A model file and its training file, brought together for a new proof."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp._audit.recheck import Recheck, recheck, recheck_rigorously
from svmqp._audit.stated_settings import doubts_about_settings
from svmqp._audit.support import other_data
from svmqp._audit.training_data import training_rows
from svmqp._data.dataset import Dataset
from svmqp._data.labels import class_named
from svmqp._data.reader import read
from svmqp._estimators.base import BaseSVM
from svmqp._exceptions import InputError, option
from svmqp._penalties.penalties import resolve_penalty
from svmqp._store.fitted import Fitted
from svmqp._store.reading import read_fitted
from svmqp._store.terms import lacks_F
from svmqp._store.text_model import renumbered
from svmqp._validation import number
from svmqp._workflows.prediction import with_data
from svmqp._workflows.training import class_weights, serial_numbers, without_serial_numbers

#: Each setting's flag in LIBSVM and LIBLINEAR, and its default there.
_THEIR_FLAGS = {"C": ("-c", 1), "nu": ("-n", 0.5), "epsilon": ("-p", 0.1)}
_SAME_OBJECTIVE = 1e-6  # Relative. A file's record that is this near the new proof gets no notice.


@dataclass(frozen=True)
class StatedSettings:
    """The settings that another program's model file leaves out, as the user gives them."""

    C: float | None
    nu: float | None
    epsilon: float | None
    class_weight: Sequence[str] | None


@dataclass(frozen=True, eq=False)
class CheckedModel:
    problem: str
    rows: int
    proof: Recheck
    notices: tuple[str, ...]


def open_for_recheck(
    model_path: str | os.PathLike[str],
    path: str | os.PathLike[str],
    stated: StatedSettings,
    missing: str | None,
    **reading: Any,
) -> tuple[Fitted, Dataset]:
    """Read both files. The model's content decides its kind."""
    fitted = read_fitted(model_path)
    _refuse_unprovable(model_path, fitted)
    numbers = _stated_numbers(model_path, fitted, stated)
    if fitted.estimator is not None:
        return with_data(fitted, path, missing, **reading)
    task: Any = fitted.settings.task
    data = read(path, task=task, missing=missing or "error", **reading)
    return replace(fitted, settings=replace(fitted.settings, **numbers)), data


def recheck_file(
    fitted: Fitted,
    data: Dataset,
    stated: StatedSettings,
    *,
    tol: float | None,
    time_limit: float | None,
    rigorous: bool,
    show: Callable[[float], None],
) -> CheckedModel:
    """Without ``tol``, a model is held to its own. ``show`` gets the share of the work done."""
    if fitted.estimator is None:
        fitted = _with_features_of(data, _with_labels_of(data, fitted, stated))
    rows = training_rows(fitted, data, None, None)
    doubts = doubts_about_settings(fitted, rows) if len(fitted.model.support) else []
    tol = fitted.settings.tol if tol is None else tol
    if rigorous:
        proof = recheck_rigorously(fitted, rows, tol, show)
    else:
        proof = recheck(fitted, rows, tol, time_limit)
    notices = list(fitted.notes)
    if not proof.certified:
        notices += doubts
    if fitted.estimator is not None:
        notices += _changes_since_fit(fitted.estimator, proof)
    return CheckedModel(_problem_text(fitted), rows.X.shape[0], proof, tuple(notices))


def _refuse_unprovable(path: object, fitted: Fitted) -> None:
    if lacks_F(fitted.settings.penalty):
        raise InputError(
            f"{path}: the model's F is a function, which a file cannot hold. "
            "Check it in Python: svmqp.audit(svmqp.load(path, F=...), X, y)."
        )
    if fitted.model.kernel.is_callable:  # Our own files open only with their function.
        raise InputError(
            f"{path}: no gap can be proven for the sigmoid kernel, which need not give a "
            "convex problem. Train with -t 0, 1, 2 or 4."
        )


def _stated_numbers(path: object, fitted: Fitted, stated: StatedSettings) -> dict[str, Any]:
    """Each number that the file leaves out is needed, and any other flag is a mistake."""
    numbers = {}
    for name, value in vars(stated).items():
        flag = option(name)
        if name not in fitted.unstated:
            if value is not None:
                raise InputError(f"{path}: this model takes no {flag}. Leave out {flag}.")
        elif name in _THEIR_FLAGS:
            if value is None:
                program = "svm-train" if fitted.settings.bias is None else "train"
                theirs, default = _THEIR_FLAGS[name]
                raise InputError(
                    f"{path}: the model file does not hold {name}. Give {program}'s {theirs} as "
                    f"{flag}; without {theirs}, that is {flag} {default}."
                )
            # The problem checks the rest.
            numbers[name] = number(flag, value, above=-np.inf if name == "epsilon" else 0)
    return numbers


def _with_labels_of(data: Dataset, fitted: Fitted, stated: StatedSettings) -> Fitted:
    """Another program's model, with its classes as the data spells them, and their weights."""
    if fitted.model.classes is None:
        return fitted
    classes = tuple(class_named(label, data.classes) or label for label in fitted.model.classes)
    weights: Any = class_weights(stated.class_weight or [], classes)
    if isinstance(weights, dict):
        weights = {classes[code]: weight for code, weight in weights.items()}
    return replace(
        fitted,
        model=replace(fitted.model, classes=np.array(classes, dtype=object)),
        settings=replace(fitted.settings, class_weight=weights),
    )


def _with_features_of(data: Dataset, fitted: Fitted) -> Fitted:
    """Another program's model, with its features numbered as the data's columns are."""
    model, layout = fitted.model, data.layout
    assert model.n_features is not None
    if fitted.settings.bias is not None:  # LIBLINEAR's file says how many features there were.
        width = model.n_features - 1
        if layout.width != width:
            raise other_data(f"it has {layout.width} features, and the model {width}")
        model = renumbered(model, 1, width)
    elif model.kernel.is_precomputed:
        width = without_serial_numbers(data).shape[1]
        layout = replace(layout, serials=serial_numbers(data))
        # The data's rows may be a subset of the kernel's, in any order.
        row_of = {serial: row for row, serial in enumerate(layout.serials or range(1, width + 1))}
        support = [row_of.get(serial, width) for serial in model.support.tolist()]
        model = replace(model, support=np.array(support, dtype=int), n_features=width)
    else:
        model = renumbered(model, layout.base, layout.width)
    return replace(fitted, model=model, layout=layout)


def _changes_since_fit(svm: BaseSVM, proof: Recheck) -> list[str]:
    for old, new in zip(svm.certificates_, proof.pairs, strict=True):
        same_objective = math.isclose(old.primal, new.primal, rel_tol=_SAME_OBJECTIVE)
        if not same_objective or new.relative_gap > old.relative_gap + _SAME_OBJECTIVE:
            return [
                f"For {' vs '.join(new.classes) or 'this fit'}, the model file records the "
                f"objective {old.primal:.10g} and the gap {old.relative_gap:.1e}, and this is not "
                "what the rows give. The rows or the model have changed, or the fit had other "
                "sample weights."
            ]
    return []


def _problem_text(fitted: Fitted) -> str:
    if fitted.estimator is not None:
        terms = fitted.estimator.summary().terms
    else:
        settings = fitted.settings
        terms = settings.summary(resolve_penalty(settings.penalty).name, "", (), None).terms
    if fitted.settings.bias is not None:
        terms += ", no free intercept"
    return f"{terms}, kernel {fitted.model.kernel}"
