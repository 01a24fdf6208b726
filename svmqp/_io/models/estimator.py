"""A fitted estimator as plain data and arrays, and back."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from types import NoneType
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from svmqp._estimators.attributes import Arrays, arrays_of, set_arrays, set_summary
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.settings import settings_of
from svmqp._exceptions import InputError
from svmqp._io.models import terms
from svmqp._io.models.fields import Fields
from svmqp._io.models.matrices import (
    constraints_from_arrays,
    constraints_to_arrays,
    matrix_from_arrays,
    matrix_to_arrays,
)
from svmqp._io.models.parameters import (
    constraints_of,
    estimator_from_json,
    parameters_to_json,
)
from svmqp._io.models.proofs import pair_from_json, pair_to_json
from svmqp._kernels.predict import Precision
from svmqp._problem.svc_layout import SVCLayout

LABEL_TYPES = re.compile(r"bool|u?int\d+|float\d+|str|object|datetime64\[\w+\]")
PLAIN_ARRAYS = ("support", "n_support", "dual_coef", "intercept", "coef", "precision", "delta")


def svm_to_json(svm: BaseSVM) -> dict[str, Any]:
    names, vectors = getattr(svm, "feature_names_in_", None), svm.support_vectors_
    return {
        **parameters_to_json(svm),
        "kernel": terms.kernel_to_json(svm.kernel_, vectors),
        "classes": _classes_to_json(svm.classes_) if is_classifier(svm) else None,
        "features": int(svm.n_features_in_) if hasattr(svm, "n_features_in_") else None,
        "feature_names": None if names is None else list(map(str, names)),
        "objects": _objects_to_json(vectors) if vectors.dtype.hasobject else None,
        "pairs": list(map(pair_to_json, svm.summary().pairs)),
    }


def svm_to_arrays(svm: BaseSVM) -> dict[str, np.ndarray]:
    fitted = arrays_of(svm)
    arrays = {name: getattr(fitted, name) for name in (*PLAIN_ARRAYS, "mu", "iterations")}
    if is_classifier(svm):
        arrays["class_weight"] = np.asarray(svm.class_weight_, dtype=float)
    if fitted.shape:
        arrays["shape"] = np.array(fitted.shape)
    if not fitted.vectors.dtype.hasobject:
        arrays |= matrix_to_arrays("vectors", fitted.vectors)
    arrays |= constraints_to_arrays(constraints_of(svm))
    return {name: array for name, array in arrays.items() if array is not None}


def svm_from_file(
    document: Fields, arrays: Fields, F: Any, function: Callable[[Any, Any], Any] | None
) -> BaseSVM:
    """Rebuild the estimator, checking every shape that a prediction relies on."""
    svm, kind = estimator_from_json(document, F), document.part("kernel").get("name", str)
    layout = SVCLayout(1)
    if is_classifier(svm):
        svm.classes_ = _classes(document)
        count = len(svm.classes_)
        svm.class_weight_ = arrays.array("class_weight", count)
        arrays.require((svm.class_weight_ > 0).all(), "class_weight")
        layout = SVCLayout(count, settings_of(svm).multi_class == "ovr" and count > 2)
    pairs = tuple(
        pair_from_json(Fields(document.path, pair), is_classifier(svm))
        for pair in document.items("pairs", dict, len(layout.pairs))
    )
    _restore_columns(svm, document, arrays, kind)
    settings = settings_of(svm)
    has_rho = settings.nu is not None and settings.task != "one_class"
    document.require(all((pair.rho is not None) == has_rho for pair in pairs), "rho")
    fitted = _arrays(svm, document, arrays, layout, pairs)
    kernel = terms.kernel_from_json(document.part("kernel"), fitted.vectors, function)
    svm.kernel = function or kind
    set_arrays(svm, kernel, fitted)
    label = document.part("penalty").get("label", str)
    set_summary(svm, settings.summary(label, str(kernel), pairs, fitted.mu))
    return svm


def _restore_columns(svm: BaseSVM, document: Fields, arrays: Fields, kernel: str) -> None:
    if kernel == terms.OWN and document.get("features", int, NoneType) is None:
        return
    svm.n_features_in_ = document.count("features", least=1)
    if document.get("feature_names", list, NoneType) is not None:
        names = document.items("feature_names", str, svm.n_features_in_)
        svm.feature_names_in_ = np.array(names, dtype=object)
    if "constraints" in document.values and (count := document.count("constraints")):
        with document.judging("constraints"):
            svm.set_params(constraints=constraints_from_arrays(arrays, count, svm.n_features_in_))


def _arrays(
    svm: BaseSVM, document: Fields, arrays: Fields, layout: SVCLayout, pairs: tuple[Any, ...]
) -> Arrays:
    kernel, count = document.part("kernel").get("name", str), len(pairs)
    support = arrays.array("support", None, whole=True)
    sizes = arrays.array("n_support", layout.count, whole=True)
    arrays.require(sum(sizes.tolist()) == len(support), "n_support")
    found: dict[str, Any] = {
        "delta": np.array([np.nan if pair.delta is None else pair.delta for pair in pairs])
    }
    if document.count("version") > 1:
        found["delta"] = arrays.array("delta", count, finite=False)
        found["precision"] = arrays.array("precision", count, whole=True)
        arrays.require(found["precision"].max() <= max(Precision), "precision")
    if settings_of(svm).follows_sklearn:
        found["iterations"] = arrays.array("iterations", count, whole=True)
        found["shape"] = tuple(arrays.array("shape", None, whole=True).tolist())
    found["coef"] = arrays.array("coef", count, svm.n_features_in_) if kernel == "linear" else None
    if kernel == "poly" and "coef" in arrays.values:
        found["coef"] = _monomial_coef(svm, document, arrays, count)
    if "mu" in arrays.values:
        found["mu"] = arrays.array("mu", count, None)
    return Arrays(
        support=support,
        vectors=_vectors(svm, document, arrays, support),
        n_support=sizes,
        dual_coef=arrays.array("dual_coef", layout.lines, len(support)),
        intercept=arrays.array("intercept", count),
        rho=None if pairs[0].rho is None else np.array([pair.rho for pair in pairs]),
        **found,
    )


def _monomial_coef(svm: BaseSVM, document: Fields, arrays: Fields, count: int) -> np.ndarray:
    stored, coef = document.part("kernel"), arrays.array("coef", count, None, finite=False)
    degree, factors = stored.count("degree"), svm.n_features_in_ + (stored.number("coef0") > 0)
    arrays.require(coef.shape[1] == math.comb(factors + degree - 1, factors - 1), "coef")
    arrays.require((np.isfinite(coef).all(axis=1) | np.isnan(coef).all(axis=1)).all(), "coef")
    return coef


def _vectors(svm: BaseSVM, document: Fields, arrays: Fields, support: np.ndarray) -> Any:
    kernel = document.part("kernel").get("name", str)
    if kernel == terms.OWN and "vectors_data" not in arrays.values:  # Its rows are of any kind.
        if document.values.get("objects") is None:
            vectors = arrays.get("vectors", np.ndarray)
        else:
            vectors = np.fromiter(document.get("objects", list), dtype=object)
        arrays.require(vectors.shape[:1] == support.shape, "vectors")
        return vectors
    if kernel == "precomputed":
        arrays.require((support < svm.n_features_in_).all(), "support")
        return arrays.array("vectors", 0, 0)
    return matrix_from_arrays(arrays, "vectors", (len(support), document.count("features")))


def _objects_to_json(vectors: np.ndarray) -> list[Any]:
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


def _classes_to_json(classes: np.ndarray) -> dict[str, Any]:
    kind = "str" if classes.dtype.kind == "U" else classes.dtype.name
    values = (classes.astype(str) if classes.dtype.kind == "M" else classes).tolist()
    if not LABEL_TYPES.fullmatch(kind) or not all(isinstance(v, str | int | float) for v in values):
        raise InputError(f"Labels of type {kind} cannot be saved. Fit with text or numbers.")
    return {"type": kind, "values": values}


def _classes(document: Fields) -> np.ndarray:
    stored = document.part("classes")
    kind, values = stored.get("type", str), stored.get("values", list)
    plain = all(isinstance(value, str | int | float) for value in values)
    document.require(LABEL_TYPES.fullmatch(kind) and plain, "classes")
    with document.judging("classes"):
        classes = np.array(values, dtype=kind)
        in_order = np.array_equal(classes, np.unique(classes))
    document.require(len(classes) > 1 and in_order, "classes")
    return classes
