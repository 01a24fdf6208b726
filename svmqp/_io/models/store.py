"""``save`` and ``load``. docs/model-file.md describes the format."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from svmqp._estimators.base import BaseSVM
from svmqp._estimators.settings import settings_of
from svmqp._exceptions import InputError
from svmqp._io.layout import Layout
from svmqp._io.models import schema
from svmqp._io.models.archive import Stored, read_archive, write_archive
from svmqp._io.models.estimator import svm_from_file, svm_to_arrays, svm_to_document
from svmqp._io.models.model import FileModel
from svmqp._model.calibration import Calibration
from svmqp._model.scaling import Scaling


def save(model: BaseSVM | FileModel, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file, whole or not at all.

    Parameters
    ----------
    model : SVM, SVC, NuSVC, SVR, NuSVR, OneClassSVM or FileModel
        A fitted estimator, or what `load` returned. Your own functions are not stored.
    path : str or path-like
        Used as it is; no extension is added.

    Raises
    ------
    InputError
        If the model is not fitted or the path cannot be written.
    """
    svm = model.svm if isinstance(model, FileModel) else model
    if not isinstance(svm, BaseSVM):
        package = type(model).__module__.partition(".")[0]
        raise InputError(
            f"save takes svmqp's estimators, not {package}'s {type(model).__name__}. Of a search, "
            "save best_estimator_; of a Pipeline, save the last step, and keep the others yourself."
        )
    if not svm.__sklearn_is_fitted__():
        raise InputError("The model is not fitted. Call fit first.")
    document, arrays = svm_to_document(svm), svm_to_arrays(svm)
    if isinstance(model, FileModel):
        document.layout = model.layout.to_json()
        if scaling := model.scaling:
            document.scaling = schema.Scaling(scaling.kind)  # type: ignore[arg-type]
            arrays |= {"centre": scaling.centre, "spread": scaling.spread}
        if calibration := model.calibration:
            arrays["calibration"] = np.array([calibration.slope, calibration.offset])
    write_archive(path, document, arrays)


def load(
    path: str | os.PathLike[str],
    *,
    F: Callable[[Any], Any] | None = None,
    kernel: Callable[[Any, Any], Any] | None = None,
) -> BaseSVM | FileModel:
    """Open a model file. No code in the file is run.

    Parameters
    ----------
    path : str or path-like
    F : callable, optional
        Your own F, or the P of ``Convex``. It is needed only to audit, refit or save the model.
    kernel : callable, optional
        Your own kernel, if the model has one. It is always needed.

    Returns
    -------
    estimator or FileModel
        The class that was saved. A model from ``svmqp fit`` is a ``FileModel``, which applies
        the training file's encoding and scaling, and has the estimator as ``svm``.

    Raises
    ------
    InputError
        If the file is damaged or from a newer version, or a function is not the model's.
    """
    file = read_archive(path)
    svm = svm_from_file(file, F, kernel)
    if file.document.layout is None:
        file.require(file.document.scaling is None, "layout")
        return svm
    file.require(file.document.features, "layout")
    return FileModel(svm, _layout(file, svm), _scaling(file, svm), _calibration(file, svm))


def _layout(file: Stored, svm: BaseSVM) -> Layout:
    with file.judging("layout"):
        layout = Layout.from_json(file.document.layout)
    # LIBSVM starts each row of a precomputed kernel with its serial number.
    spare = (0, 1) if svm.kernel_.is_precomputed and layout.base == 0 else (0,)
    file.require((len(layout.serials) or layout.width) - svm.n_features_in_ in spare, "layout")
    file.require(len(layout.serials) in (0, svm.n_features_in_ * (1 in spare)), "layout")
    file.require(layout.task == settings_of(svm).task, "layout")
    codes = getattr(svm, "classes_", np.arange(0))
    numbered = codes.tolist() == list(range(len(layout.classes)))
    file.require(numbered and codes.dtype.kind == "i", "classes")
    return layout


def _scaling(file: Stored, svm: BaseSVM) -> Scaling | None:
    if file.document.scaling is None:
        return None
    centre, spread = (file.array(name, svm.n_features_in_) for name in ("centre", "spread"))
    file.require((spread > 0).all(), "spread")
    return Scaling(file.document.scaling.kind, centre, spread)


def _calibration(file: Stored, svm: BaseSVM) -> Calibration | None:
    if "calibration" not in file.arrays:
        return None
    file.require(file.document.classes, "calibration")
    return Calibration(*file.array("calibration", 2, len(svm.intercept_)))
