"""What every format is written from: an estimator, its labels, and the scaling before it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from svmqp._estimators.base import BaseSVM
from svmqp._exceptions import InputError
from svmqp._io.layout import Layout
from svmqp._io.models.model import FileModel
from svmqp._kernels.predict import Precision
from svmqp._kernels.registry import kernel_class
from svmqp._model.calibration import Calibration
from svmqp._model.scaling import Scaling

PRECOMPUTE = "Fit on its matrix with kernel='precomputed', which can be exported."
#: Each scaler's centre and spread. By exact type, since a subclass may do anything.
SCALERS = {
    StandardScaler: lambda s: (s.mean_ if s.with_mean else 0.0, s.scale_ if s.with_std else 1.0),
    MinMaxScaler: lambda s: (-s.min_ / s.scale_, 1 / s.scale_),
    MaxAbsScaler: lambda s: (0.0, s.scale_),
}


@dataclass(frozen=True, eq=False)
class Portable:
    svm: BaseSVM
    labels: np.ndarray  # Empty without classes.
    names: tuple[str, ...]  # Of the features, if they have any.
    scaling: Scaling | None = None
    calibration: Calibration | None = None
    layout: Layout | None = None

    @property
    def task(self) -> str:
        return self.svm.summary().task


def portable(model: Any) -> Portable:
    while hasattr(model, "best_estimator_"):
        model = model.best_estimator_
    if isinstance(model, FileModel):
        layout = model.layout
        names = layout.feature_names if layout.columns else ()
        return Portable(model.svm, model.classes_, names, model.scaling, model.calibration, layout)
    *front, svm = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    if not isinstance(svm, BaseSVM):
        kind = f"{type(svm).__module__.partition('.')[0]}'s {type(svm).__name__}"
        raise InputError(f"export takes svmqp's estimators, bare or after a scaler, not {kind}.")
    if not svm.__sklearn_is_fitted__():
        raise InputError("The model is not fitted. Call fit first.")
    front = [step for step in front if step not in (None, "passthrough")]
    names = tuple(map(str, getattr([*front, svm][0], "feature_names_in_", ())))
    return Portable(svm, getattr(svm, "classes_", np.empty(0)), names, _scaling(front, svm))


def _scaling(steps: list[Any], svm: BaseSVM) -> Scaling | None:
    if not steps:
        return None
    centre, spread = np.zeros(svm.n_features_in_), np.ones(svm.n_features_in_)
    for step in steps:
        if type(step) not in SCALERS or getattr(step, "clip", False):
            raise InputError(
                f"The pipeline's step {step!r} cannot be exported: only StandardScaler, "
                "MinMaxScaler and MaxAbsScaler can, without clip. Export the last step alone, "
                "and transform the rows before they reach it."
            )
        shift, divisor = SCALERS[type(step)](step)
        centre, spread = centre + shift * spread, spread * divisor
    return Scaling("standard", centre, spread)


def refusal(format: str, what: str, cure: str) -> InputError:
    return InputError(f"{format} cannot hold {what}. {cure}")


def check_arithmetic(model: Portable, format: str) -> None:
    """Refuse what no format computes as the certificate has it."""
    svm = model.svm
    if kernel_class(svm.kernel_).is_callable:
        raise refusal(format, "a callable kernel", PRECOMPUTE)
    cure = "Scale the features or lower C, and fit again; or predict with svmqp."
    if svm.monomial_coef_ is not None:
        what = "this polynomial model, which predicts from its monomials and not from Σ β K"
        raise refusal(format, what, cure)
    if svm.precision_.max() > Precision.FAST:
        what = "this model, whose certificate needs a higher precision than plain float64 sums"
        raise refusal(format, what, cure)
    if model.scaling and svm.kernel_.is_precomputed:
        raise refusal(format, "a scaled precomputed kernel", "Export the last step alone.")


def weights(svm: BaseSVM) -> np.ndarray:
    """A linear model predicts from w, which under constraints is not Σ β x."""
    return svm.coef_.toarray() if sp.issparse(svm.coef_) else np.asarray(svm.coef_)
