"""The SVMs of LIBLINEAR's train: one class against the rest, with any bias as one more feature."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from svmqp._estimators.attributes import set_record
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.candidates import estimator_for
from svmqp._io.layout import TaskName
from svmqp._io.models.libsvm_model import CURE, Header
from svmqp._io.source import quoted
from svmqp._kernels.kernel import Matrix
from svmqp._kernels.linear import LinearKernel
from svmqp._kernels.predict import Precision
from svmqp._model.fitted_model import FittedModel
from svmqp._model.svc_layout import SVCLayout
from svmqp._problem.tasks import TASKS

#: Each solver's task, and our name for its loss.
SOLVERS: dict[str, tuple[TaskName, str]] = {
    "L2R_L2LOSS_SVC_DUAL": ("classification", "squared_hinge"),
    "L2R_L2LOSS_SVC": ("classification", "squared_hinge"),
    "L2R_L1LOSS_SVC_DUAL": ("classification", "l1"),
    "L2R_L2LOSS_SVR": ("regression", "squared_hinge"),
    "L2R_L2LOSS_SVR_DUAL": ("regression", "squared_hinge"),
    "L2R_L1LOSS_SVR_DUAL": ("regression", "l1"),
}


@dataclass(frozen=True, eq=False)
class LiblinearModel:
    task: TaskName
    penalty: str
    labels: tuple[str, ...]
    w: np.ndarray  # A line for each problem, which favours the label of that number.
    bias: float  # The last feature's value, or negative if there is none.
    calibration = None

    @property
    def width(self) -> int:
        return self.w.shape[1] - (self.bias >= 0)

    @property
    def layout(self) -> SVCLayout:
        return SVCLayout(len(self.labels) or 1, len(self.labels) > 2)

    def for_prediction(self) -> LiblinearModel:
        """Of two classes, ours favour the second."""
        return replace(self, labels=self.labels[::-1]) if len(self.labels) == 2 else self

    def with_bias(self, X: Matrix) -> Matrix:
        if self.bias < 0:
            return X
        return sp.hstack([sp.csr_array(X), np.full((X.shape[0], 1), self.bias)], format="csr")

    def as_svm(self, base: int, width: int) -> BaseSVM:
        """An estimator that can score rows, for data with this index base and width."""
        svm, layout = estimator_for(self.task, False)(), self.layout
        model = FittedModel(
            task=TASKS[self.task],
            kernel=LinearKernel(),
            layout=layout,
            precision=np.full(len(self.w), Precision.FAST),
            n_features=width,
            classes=np.arange(len(self.labels)),
            support=np.zeros(0),
            vectors=np.zeros((0, width)),
            n_support=np.zeros(layout.count),
            dual_coef=np.zeros((layout.lines, 0)),
            intercept=max(self.bias, 0) * self.w[:, -1],
            coef=np.pad(self.w[:, : self.width], [(0, 0), (1 - base, 0)]),
        )
        set_record(svm, model)
        return svm


def read_liblinear_model(path: str | os.PathLike[str]) -> LiblinearModel:
    header = Header(path, "w")
    if (solver := header.word("solver_type")) not in SOLVERS:
        raise header.source.error(
            f"the solver {quoted(solver)} does not minimise ½‖w‖² plus a hinge or a squared hinge. "
            "Train with -s 1, 2, 3, 11, 12 or 13.",
            1,
        )
    task, penalty = SOLVERS[solver]
    labels = header.labels() if task == "classification" else ()
    (width,), (bias,) = header.numbers("nr_feature", 1, int), header.numbers("bias", 1, float)
    if not header.is_whole or width < 1 or len(header.body) != width + (bias >= 0):
        raise header.source.error(
            f"the model is truncated: it should have {width} features. {CURE}"
        )
    problems = len(labels) if len(labels) > 2 else 1
    w = [header.parse(at, line.split(), problems, float) for at, line in header.body.items()]
    return LiblinearModel(task, penalty, labels, np.array(w).T, bias)
