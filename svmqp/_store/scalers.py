"""A pipeline's scalers as one ``Scaling``, and back."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from svmqp._estimators.base import BaseSVM
from svmqp._exceptions import InputError
from svmqp._model.scaling import Scaling
from svmqp._store.fitted import Fitted

#: The kind of a scaling that stands for a pipeline's scalers.
OF_SCALERS = "scalers"
SINGLE_PRECISION = (
    "The pipeline was fitted on float32 rows, which its scalers scale in float32. The file holds "
    "the scaling in float64, so scores can differ, and labels near the boundary too. Fit on "
    "X.astype(float) to get the same."
)


def _of_standard(scaler: StandardScaler) -> tuple[Any, Any]:
    centre = scaler.mean_ if scaler.with_mean else 0.0
    spread = scaler.scale_ if scaler.with_std else 1.0
    return centre, spread


def _of_min_max(scaler: MinMaxScaler) -> tuple[Any, Any]:
    factor = scaler.scale_.astype(float)
    return -scaler.min_ / factor, 1 / factor


#: Each scaler's centre and spread. By exact type, since a subclass may do anything.
_SCALERS = {
    StandardScaler: _of_standard,
    MinMaxScaler: _of_min_max,
    MaxAbsScaler: lambda scaler: (0.0, scaler.scale_),
}


def is_resampler(step: Any) -> bool:
    """Whether it is one of imbalanced-learn's steps, which act in a fit and in no prediction."""
    return hasattr(step, "fit_resample")


def with_steps_folded(fitted: Fitted, cure: str) -> Fitted:
    """The same predictions from the record alone, whose scaling then stands for the steps."""
    scalers = [step for step in fitted.steps if not is_resampler(step)]
    if not scalers:
        return replace(fitted, steps=())
    for step in scalers:
        if type(step) not in _SCALERS or getattr(step, "clip", False):
            raise InputError(
                f"The pipeline's step {step!r} cannot be written: only StandardScaler, "
                f"MinMaxScaler and MaxAbsScaler can, without clip. {cure}"
            )
        if not hasattr(step, "n_features_in_"):
            raise InputError(f"The pipeline's step {step!r} is not fitted. Call fit first.")
    centre = np.zeros(scalers[0].n_features_in_)
    spread = np.ones_like(centre)
    for step in scalers:
        shift, divisor = _SCALERS[type(step)](step)
        centre = centre + shift * spread
        spread = spread * divisor
    model = replace(fitted.model, scaling=Scaling(OF_SCALERS, centre, spread))
    names = tuple(getattr(scalers[0], "feature_names_in_", ()))
    return replace(fitted, model=model, steps=(), feature_names=names)


def scales_in_float32(fitted: Fitted) -> bool:
    """Whether the pipeline's scalers were fitted on float32 rows, and rounded as those do."""
    scalers = [step for step in fitted.steps if type(step) in _SCALERS]
    for scaler in scalers:
        if type(scaler) is not StandardScaler:
            return bool(scaler.scale_.dtype != np.float64)
    # A StandardScaler's own numbers are always float64, so only the rows that it made can tell.
    if scalers and fitted.estimator is not None and fitted.estimator._was_given_float32:
        return True
    # An older pickle has only its support vectors to show for them.
    # Short numbers such as ±1 are exact in any type, and tell nothing.
    vectors = fitted.model.vectors
    values = vectors.data if sp.issparse(vectors) else vectors
    return bool(scalers) and is_exact_in(values, np.float32) and not is_exact_in(values, np.float16)


def is_exact_in(values: np.ndarray, dtype: type) -> bool:
    with np.errstate(over="ignore"):
        return bool((values.astype(dtype) == values).all())


def behind_scaler(svm: BaseSVM, scaling: Scaling, feature_names: list[str] | None) -> Pipeline:
    """The scaler is frozen, since it may stand for several, and a new fit could not learn it."""
    scaler = StandardScaler(with_mean=bool(scaling.centre.any()))
    scaler.mean_ = scaling.centre
    scaler.scale_ = scaling.spread
    scaler.n_features_in_ = len(scaling.spread)
    if feature_names is not None:
        scaler.feature_names_in_ = np.array(feature_names, dtype=object)
    return Pipeline([("scaler", FrozenEstimator(scaler)), ("svm", svm)])
