"""From a model file's content to the estimator, the pipeline or the ``FileModel`` that it holds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from svmqp._data.layout import Layout
from svmqp._estimators.base import BaseSVM
from svmqp._kernels.kernel import Matrix
from svmqp._model.calibration import Calibration
from svmqp._model.radii import Radii
from svmqp._model.scaling import Scaling
from svmqp._store.archive import Stored
from svmqp._store.estimator import svm_from_file
from svmqp._store.matrices import matrix_from_arrays
from svmqp._store.model import FileModel
from svmqp._store.scalers import behind_scaler
from svmqp._training.settings import settings_of


def restored(
    file: Stored, F: Any, kernel: Callable[[Any, Any], Any] | None
) -> BaseSVM | Pipeline | FileModel:
    svm = svm_from_file(file, F, kernel)
    svm._radii = _radii(file, svm)
    calibration = _calibration(file, svm)
    if file.document.layout is not None:
        file.require(file.document.features, "layout")
        return FileModel(svm, _layout(file, svm), _scaling(file, svm), calibration)
    svm._calibration = calibration
    scaling = _scaling(file, svm)
    if scaling is None:
        return svm
    file.require(file.version >= 3, "layout")  # Until then, only the command scaled.
    if file.document.feature_names is not None:
        del svm.feature_names_in_  # The scaler takes the named columns, and hands on a matrix.
    return behind_scaler(svm, scaling, file.document.feature_names)


def _layout(file: Stored, svm: BaseSVM) -> Layout:
    with file.judging("layout"):
        layout = Layout.from_json(file.document.layout)
    # LIBSVM starts each row of a precomputed kernel with its serial number, at the index 0.
    may_have_serials = svm.kernel_.is_precomputed and layout.base == 0
    if layout.serials:
        file.require(may_have_serials and len(layout.serials) == svm.n_features_in_, "layout")
    else:
        spare_columns = layout.width - svm.n_features_in_
        file.require(spare_columns == 0 or (may_have_serials and spare_columns == 1), "layout")
    file.require(layout.task == settings_of(svm).task, "layout")
    codes = getattr(svm, "classes_", np.arange(0))
    numbered = codes.tolist() == list(range(len(layout.classes)))
    file.require(numbered and codes.dtype.kind == "i", "classes")
    return layout


def _scaling(file: Stored, svm: BaseSVM) -> Scaling | None:
    if file.document.scaling is None:
        return None
    file.require(file.document.features, "scaling")
    centre = file.array("centre", svm.n_features_in_)
    spread = file.array("spread", svm.n_features_in_)
    file.require((spread > 0).all(), "spread")
    return Scaling(file.document.scaling.kind, centre, spread)


def _radii(file: Stored, svm: BaseSVM) -> Radii | None:
    if "radii" not in file.arrays:
        return None
    radii = file.array("radii", 2, len(svm.intercept_), finite=False)
    file.require(not (radii < 0).any(), "radii")
    return Radii(
        weights=radii[0],
        offset=radii[1],
        centre=_centre(file, svm),
        divides_by_rho=settings_of(svm).has_rho and file.document.classes is not None,
    )


def _centre(file: Stored, svm: BaseSVM) -> Matrix | None:
    key, width = "radii_centre", file.document.features or 0
    if key in file.arrays and not file.arrays[key].size:
        return None
    file.require(svm.kernel_.is_linear, key)
    if key in file.arrays:
        return file.array(key, width)
    return matrix_from_arrays(file, key, (1, width))


def _calibration(file: Stored, svm: BaseSVM) -> Calibration | None:
    if "calibration" not in file.arrays:
        return None
    file.require(file.document.classes, "calibration")
    return Calibration(*file.array("calibration", 2, len(svm.intercept_)))
