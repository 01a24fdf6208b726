"""``save`` and ``load``. docs/model-file.md describes the format."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from svmqp._estimators.base import BaseClassifier, BaseSVM
from svmqp._estimators.scaling import SCALINGS, Scaling
from svmqp._exceptions import InputError
from svmqp._io.layout import Layout
from svmqp._io.models.archive import read_archive, write_archive
from svmqp._io.models.estimator import svm_from_file, svm_to_arrays, svm_to_json
from svmqp._io.models.fields import Fields
from svmqp._io.models.model import FileModel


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
    document, arrays = {"layout": None, "scaling": None, **svm_to_json(svm)}, svm_to_arrays(svm)
    if isinstance(model, FileModel):
        document["layout"] = model.layout.to_json()
        if scaling := model.scaling:
            document["scaling"] = {"kind": scaling.kind}
            arrays |= {"centre": scaling.centre, "spread": scaling.spread}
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
        the training file's encoding and scaling, and has the ``SVM`` as ``svm``.

    Raises
    ------
    InputError
        If the file is damaged or from a newer version, or a function is not the model's.
    """
    document, arrays = read_archive(path)
    svm = svm_from_file(document, arrays, F, kernel)
    layout, scaling = document.optional_part("layout"), document.optional_part("scaling")
    if layout is None:
        document.require(scaling is None, "layout")
        return svm
    if not isinstance(svm, BaseClassifier) or not hasattr(svm, "n_features_in_"):
        raise document.damaged("layout")
    return FileModel(svm, _layout(layout, svm), _scaling(scaling, arrays, svm) if scaling else None)


def _layout(stored: Fields, svm: BaseSVM) -> Layout:
    with stored.judging("layout"):
        layout = Layout.from_json(stored.values)
    # LIBSVM starts each row of a precomputed kernel with its serial number.
    spare = (0, 1) if svm.kernel_.is_precomputed and layout.base == 0 else (0,)
    stored.require((len(layout.serials) or layout.width) - svm.n_features_in_ in spare, "layout")
    stored.require(len(layout.serials) in (0, svm.n_features_in_ * (1 in spare)), "layout")
    numbered = svm.classes_.tolist() == list(range(len(layout.classes)))
    stored.require(numbered and svm.classes_.dtype.kind == "i", "classes")
    return layout


def _scaling(stored: Fields, arrays: Fields, svm: BaseSVM) -> Scaling:
    centre, spread = (arrays.array(name, svm.n_features_in_) for name in ("centre", "spread"))
    arrays.require((spread > 0).all(), "spread")
    return Scaling(stored.word("kind", SCALINGS), centre, spread)
