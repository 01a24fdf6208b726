"""``save`` and ``load``. docs/model-file.md describes the format."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from typing import Any

from sklearn.pipeline import Pipeline

from svmqp._estimators.base import BaseSVM
from svmqp._store.archive import read_archive, write_archive
from svmqp._store.loading import restored
from svmqp._store.model import FileModel
from svmqp._store.reading import read_fitted, require_ours
from svmqp._store.saving import content_of
from svmqp._store.scalers import SINGLE_PRECISION, scales_in_float32, with_steps_folded

_STORE_WHOLE = "To store it whole, use joblib or skops."


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file, whole or not at all.

    Parameters
    ----------
    model : estimator, Pipeline, search or FileModel
        One of svmqp's fitted estimators: bare, after ``StandardScaler``, ``MinMaxScaler`` or
        ``MaxAbsScaler`` in a ``Pipeline``, or as a search's best. Or what `load` returned. Your
        own functions are not stored.
    path : str or path-like
        Used as it is; no extension is added.

    Raises
    ------
    InputError
        If a file cannot hold the model, or the path cannot be written.
    """
    given = read_fitted(model)
    svm = require_ours(given, "save", _STORE_WHOLE)
    fitted = with_steps_folded(given, _STORE_WHOLE)
    write_archive(path, *content_of(fitted, svm))
    if scales_in_float32(given):
        warnings.warn(SINGLE_PRECISION, stacklevel=2)


def load(
    path: str | os.PathLike[str],
    *,
    F: Callable[[Any], Any] | tuple[Callable[[Any], Any], ...] | None = None,
    kernel: Callable[[Any, Any], Any] | None = None,
) -> BaseSVM | Pipeline | FileModel:
    """Open a model file. No code in the file is run.

    Parameters
    ----------
    path : str or path-like
    F : callable or pair of callables, optional
        Your own F or loss, or the P of ``Convex``; for an own F with an own loss, the pair
        ``(F, loss)``. It is needed only to audit, verify, refit or save the model.
    kernel : callable, optional
        Your own kernel, if the model has one. It is always needed.

    Returns
    -------
    estimator, Pipeline or FileModel
        The class that was saved. A pipeline comes back as one frozen scaler and the estimator.
        A model from ``svmqp fit`` is a ``FileModel``, which applies the training file's encoding
        and scaling, and has the estimator as ``svm``.

    Raises
    ------
    InputError
        If the file is damaged or from a newer version, or a function is not the model's.
    """
    return restored(read_archive(path), F, kernel)
