"""The SVMs of LIBLINEAR's train: one class against the rest, with any bias as one more feature."""

from __future__ import annotations

import os

import numpy as np
import scipy.sparse as sp

from svmqp._data.layout import TaskName
from svmqp._data.source import quoted
from svmqp._kernels.linear import LinearKernel
from svmqp._kernels.predict import Precision
from svmqp._model.fitted_model import FittedModel
from svmqp._model.svc_layout import SVCLayout
from svmqp._problem.tasks import TASKS, Task
from svmqp._store.fitted import Fitted
from svmqp._store.text_model import CURE, ModelText
from svmqp._training.settings import Settings

#: Each solver's task, and our name for its loss.
SOLVERS: dict[str, tuple[TaskName, str]] = {
    "L2R_L2LOSS_SVC_DUAL": ("classification", "squared_hinge"),
    "L2R_L2LOSS_SVC": ("classification", "squared_hinge"),
    "L2R_L1LOSS_SVC_DUAL": ("classification", "l1"),
    "L1R_L2LOSS_SVC": ("classification", "squared_hinge"),
    "L2R_L2LOSS_SVR": ("regression", "squared_hinge"),
    "L2R_L2LOSS_SVR_DUAL": ("regression", "squared_hinge"),
    "L2R_L1LOSS_SVR_DUAL": ("regression", "l1"),
}
_PENALISED_BIAS = "LIBLINEAR penalises its bias as one more weight, and is held to that problem."


def read_liblinear_model(path: str | os.PathLike[str]) -> Fitted:
    """The record has the index j in column j, and its labels as text."""
    text = ModelText(path, "w")
    solver = text.word("solver_type")
    if solver not in SOLVERS:
        raise text.source.error(
            f"the solver {quoted(solver)} does not minimise a hinge or a squared hinge. "
            "Train with -s 1, 2, 3, 5, 11, 12 or 13.",
            1,
        )
    task_name, penalty = SOLVERS[solver]
    task = TASKS[task_name]
    labels = text.labels() if task.has_classes else ()
    if len(labels) == 2:  # Its score favours the first label, and ours the second.
        labels = labels[::-1]
    (bias,) = text.numbers("bias", 1, float)  # It is negative if there is none.
    coef, intercept = _weights(text, bias, problems=len(labels) if len(labels) > 2 else 1)
    classes = np.array(labels, dtype=object) if labels else None
    settings = Settings(
        task=task_name,
        penalty=penalty,
        l1_ratio=float(solver.startswith("L1R")),
        multi_class="ovr",
        bias=max(bias, 0.0),
    )
    return Fitted(
        model=record_of_weights(task, coef, intercept, classes),
        settings=settings,
        name="LIBLINEAR's model",
        notes=(_PENALISED_BIAS,) if bias >= 0 else (),
        unstated=("C", "class_weight") if task.has_classes else ("C", "epsilon"),
    )


def record_of_weights(
    task: Task, coef: np.ndarray, intercept: np.ndarray, classes: np.ndarray | None
) -> FittedModel:
    """A linear model that has no multipliers. Line k favours class k, or the second of two."""
    count = 1 if classes is None else len(classes)
    layout = SVCLayout(count, one_against_rest=count > 2)
    return FittedModel(
        task=task,
        kernel=LinearKernel(),
        layout=layout,
        support=np.zeros(0, dtype=int),
        vectors=sp.csr_array((0, coef.shape[1])),
        n_support=np.zeros(count, dtype=int),
        dual_coef=np.zeros((layout.lines, 0)),
        coef=coef,
        intercept=intercept,
        precision=np.full(len(coef), Precision.FAST),
        n_features=coef.shape[1],
        classes=classes,
    )


def _weights(text: ModelText, bias: float, problems: int) -> tuple[np.ndarray, np.ndarray]:
    """Each problem's w, with a zero for the index 0 that LIBLINEAR lacks, and its intercept."""
    (width,) = text.numbers("nr_feature", 1, int)
    lines = width + 1 if bias >= 0 else width
    if not text.is_whole or width < 1 or len(text.body) != lines:
        raise text.source.error(f"the model is truncated: it should have {width} features. {CURE}")
    w = np.array([text.parse(at, line.split(), problems, float) for at, line in text.body.items()])
    intercept = bias * w[-1] if bias >= 0 else np.zeros(problems)
    return np.column_stack([np.zeros(problems), w[:width].T]), intercept
