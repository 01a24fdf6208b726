"""From a fitted model to a model file's content: one document, and arrays."""

from __future__ import annotations

import json
from typing import Any

import msgspec
import numpy as np

from svmqp._estimators.base import BaseSVM
from svmqp._exceptions import InputError
from svmqp._model.fitted_model import FittedModel
from svmqp._model.weights import compact
from svmqp._store import schema, terms
from svmqp._store.fitted import Fitted
from svmqp._store.matrices import constraints_to_arrays, matrix_to_arrays
from svmqp._store.parameters import constraints_of, stored_parameters
from svmqp._store.proofs import stored_pairs
from svmqp._training.settings import settings_of


def content_of(fitted: Fitted, svm: BaseSVM) -> tuple[schema.Document, dict[str, np.ndarray]]:
    pairs, batched = stored_pairs(svm.summary().pairs)
    return _document(fitted, svm, pairs), _of_record(fitted.model) | _of_fit(svm) | batched


def _document(fitted: Fitted, svm: BaseSVM, pairs: list[schema.Pair | None]) -> schema.Document:
    model = fitted.model
    scaling_kind: Any = model.scaling and model.scaling.kind
    return schema.Document(
        **stored_parameters(svm),
        kernel=terms.stored_kernel(model.kernel, model.vectors),
        # Of a model from the command, these are numbers, and the layout has the labels.
        classes=_stored_classes(svm.classes_) if model.task.has_classes else None,
        features=None if model.n_features is None else int(model.n_features),
        feature_names=list(map(str, fitted.feature_names)) or None,
        objects=_stored_objects(model.vectors) if model.vectors.dtype.hasobject else None,
        pairs=pairs,
        layout=fitted.layout.to_json() if fitted.layout else None,
        scaling=schema.StoredScaling(scaling_kind) if scaling_kind else None,
    )


def _of_record(model: FittedModel) -> dict[str, np.ndarray]:
    """What predictions need."""
    arrays = {
        "support": model.support,
        "n_support": model.n_support,
        "dual_coef": model.dual_coef,
        "intercept": model.intercept,
        "precision": model.precision,
    }
    if model.coef is not None:
        coef = compact(model.coef) if model.kernel.is_linear else model.coef
        arrays |= matrix_to_arrays("coef", coef)
    if not model.vectors.dtype.hasobject:
        arrays |= matrix_to_arrays("vectors", model.vectors)
    if model.scaling is not None:
        arrays["centre"] = model.scaling.centre
        arrays["spread"] = model.scaling.spread
    if model.calibration is not None:
        arrays["calibration"] = np.array([model.calibration.slope, model.calibration.offset])
    if model.radii is not None:
        radii = model.radii
        arrays["radii"] = np.array([radii.weights, radii.offset])
        centre = np.empty(0) if radii.centre is None else radii.centre
        arrays |= matrix_to_arrays("radii_centre", centre)
    return arrays


def _of_fit(svm: BaseSVM) -> dict[str, np.ndarray]:
    """What a new proof needs, and the estimator's other attributes."""
    arrays = {"delta": svm.delta_}
    if svm.mu_ is not None:
        arrays["mu"] = svm.mu_
    if settings_of(svm).reports_iterations:
        arrays["iterations"] = np.full(len(svm.intercept_), svm.n_iter_)
        arrays["shape"] = np.array(svm.shape_fit_)
    if hasattr(svm, "class_weight_"):
        arrays["class_weight"] = np.asarray(svm.class_weight_, dtype=float)
    return arrays | constraints_to_arrays(constraints_of(svm))


def _stored_objects(vectors: np.ndarray) -> list[Any]:
    """A callable kernel's support vectors, if JSON gives them back as they are."""
    objects = vectors.tolist()
    try:
        same = vectors.ndim == 1 and json.loads(json.dumps(objects, allow_nan=False)) == objects
    except (TypeError, ValueError):
        same = False
    if not same:
        raise InputError(
            "A model file holds rows that are numbers, text, or lists and dicts of those, and "
            "this kernel's rows are other objects. Use pickle, or give the kernel the rows' ids."
        )
    return objects


def _stored_classes(classes: np.ndarray) -> schema.Classes:
    kind = "str" if classes.dtype.kind == "U" else classes.dtype.name
    values = (classes.astype(str) if classes.dtype.kind == "M" else classes).tolist()
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    try:
        return msgspec.convert({"type": kind, "values": values}, schema.Classes)
    except msgspec.ValidationError as error:
        cause = f"Labels of type {kind} cannot be saved"
        raise InputError(f"{cause}. Fit with text or numbers.") from error
