"""Models as LIBSVM's svm-train writes them.

LIBSVM's score for two labels is Σ coefficient·K(x, vector) − rho, and votes for the one that is
listed first if it is positive. With more than two classes, that is the layout of our own arrays.
Of two classes ours favour the second, so they change places, and the score stays as it is.
"""

from __future__ import annotations

import math
import os
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp._data import limits
from svmqp._data.layout import TaskName
from svmqp._data.libsvm import parse_pairs
from svmqp._data.source import Source, quoted
from svmqp._kernels.given import CallableKernel
from svmqp._kernels.kernel import Kernel, Matrix, dense, dots
from svmqp._kernels.registry import KERNELS
from svmqp._model.calibration import Calibration
from svmqp._model.fitted_model import FittedModel, estimated_precision
from svmqp._model.svc_layout import SVCLayout
from svmqp._model.weights import are_worth_keeping, compact, multiplied_out
from svmqp._problem.tasks import TASKS, Task
from svmqp._store.fitted import Fitted
from svmqp._store.text_model import CURE, ModelText
from svmqp._training.settings import Settings

#: svm-train prints the support vectors' features with this many significant digits.
_DIGITS = 8
#: Each type's task, and whether it has a ν.
SVM_TYPES: dict[str, tuple[TaskName, bool]] = {
    "c_svc": ("classification", False),
    "nu_svc": ("classification", True),
    "one_class": ("one_class", True),
    "epsilon_svr": ("regression", False),
    "nu_svr": ("regression", True),
}
#: The settings of each type's problem, none of which the file holds.
_UNSTATED = {
    "c_svc": ("C", "class_weight"),
    "nu_svc": ("nu",),
    "one_class": ("nu",),
    "epsilon_svr": ("C", "epsilon"),
    "nu_svr": ("C", "nu"),
}


def read_libsvm_model(path: str | os.PathLike[str]) -> Fitted:
    """The record has the index j in column j, and its labels as text."""
    text = ModelText(path, "SV")
    kind = text.word("svm_type")
    if kind not in SVM_TYPES:
        raise text.source.error(f"LIBSVM has no svm_type {quoted(kind)}. {CURE}", 1)
    task, _ = SVM_TYPES[kind]
    model = _record(text, TASKS[task])
    if model.layout.count == 2:
        model = with_classes_swapped(model)
    return Fitted(
        model=model,
        settings=Settings(task=task, kernel=model.kernel),
        name="LIBSVM's model",
        digits=_DIGITS,
        unstated=_UNSTATED[kind],
    )


def with_classes_swapped(model: FittedModel) -> FittedModel:
    """The two classes and their vectors listed in the other order, with the same scores."""
    assert model.classes is not None
    order = np.roll(np.arange(len(model.support)), model.n_support[1])
    return replace(
        model,
        classes=model.classes[::-1],
        n_support=model.n_support[::-1],
        support=model.support[order],
        vectors=model.vectors if model.kernel.is_precomputed else model.vectors[order],
        dual_coef=model.dual_coef[:, order],
    )


def _record(text: ModelText, task: Task) -> FittedModel:
    kernel = _kernel(text)
    if task.has_classes:
        classes = np.array(text.labels(), dtype=object)
        sizes = text.numbers("nr_sv", len(classes), int)
    else:
        classes = None
        sizes = text.numbers("total_sv", 1, int)
    layout = SVCLayout(len(sizes))
    problems = max(math.comb(layout.count, 2), 1)
    rho = np.array(text.numbers("rho", problems, float))
    calibration = _calibration(text, problems) if task.has_classes else None
    if not text.is_whole or min(sizes) < 0 or len(text.body) != sum(sizes):
        cause = f"the model is truncated: it should have {sum(sizes)} vectors"
        raise text.source.error(f"{cause}. {CURE}")
    dual_coef, vectors = _support_vectors(text, layout.lines)
    _check_vectors(text.source, kernel, vectors)
    if kernel.is_precomputed:  # A vector is then only its serial number, at the index 0.
        support = dense(vectors[:, [0]]).ravel().astype(int)
        width = int(support.max(initial=1)) + 1
        vectors = np.empty((0, 0))
    else:
        support = np.arange(sum(sizes))
        width = int(vectors.indices.max(initial=1)) + 1
        vectors.resize(len(support), width)
    coef = None
    if kernel.is_linear and are_worth_keeping(layout, vectors):
        coef = compact(multiplied_out(layout, np.array(sizes), dual_coef, vectors))
    return FittedModel(
        task=task,
        kernel=kernel,
        layout=layout,
        support=support,
        vectors=vectors,
        n_support=np.array(sizes),
        dual_coef=dual_coef,
        coef=coef,
        intercept=-rho,
        precision=estimated_precision(kernel, vectors, dual_coef, coef, problems),
        n_features=width,
        classes=classes,
        calibration=calibration,
    )


def _calibration(text: ModelText, problems: int) -> Calibration | None:
    if "probA" not in text.rows:
        return None
    slope = -np.array(text.numbers("probA", problems, float))
    offset = -np.array(text.numbers("probB", problems, float))
    return Calibration(slope, offset)


def _support_vectors(text: ModelText, count: int) -> tuple[np.ndarray, Matrix]:
    """Each line has ``count`` coefficients, and then the vector's features."""
    if not text.body:
        return np.zeros((count, 0)), sp.csr_array((0, 1))
    coefficients, features = [], []
    for number, line in text.body.items():
        words = line.split(None, count)
        coefficients.append(text.parse(number, words[:count], count, float))
        features.append("".join(words[count:]))
    vectors = sp.csr_array(parse_pairs(text.source, np.array(list(text.body)), features))
    vectors.eliminate_zeros()
    return np.array(coefficients).T, vectors


def _check_vectors(source: Source, kernel: Kernel, vectors: Matrix) -> None:
    if not (np.abs(vectors.data) < limits.MAX_VALUE).all():
        raise source.error(f"a support vector is not finite. {CURE}")
    serials = dense(vectors[:, [0]])
    if kernel.is_precomputed and not ((serials >= 1) & (serials < 2**31)).all():
        raise source.error(f"a support vector lacks its serial number. {CURE}")


def _kernel(text: ModelText) -> Kernel:
    word = text.word("kernel_type")
    if word == "sigmoid":
        return _sigmoid(**_settings(text, ("gamma", "coef0")))
    for kind in KERNELS.values():
        if kind.libsvm_name == word:
            return kind(**_settings(text, kind.settings))
    raise text.source.error(f"LIBSVM has no kernel_type {quoted(word)}. {CURE}")


def _settings(text: ModelText, names: tuple[str, ...]) -> dict[str, Any]:
    types = {"gamma": float, "degree": int, "coef0": float}
    settings = {name: text.numbers(name, 1, types[name])[0] for name in names}
    if settings.get("gamma", 1) <= 0 or settings.get("degree", 0) < 0:
        raise text.source.error(f"gamma must be positive, and the degree not negative. {CURE}")
    return settings


def _sigmoid(gamma: float, coef0: float) -> Kernel:
    """It is not semidefinite, so it is none of svmqp's kernels, but a model can predict by it."""

    def sigmoid(A: Any, B: Any) -> np.ndarray:
        return np.tanh(gamma * dots(A, B) + coef0)

    return CallableKernel(function=sigmoid)
