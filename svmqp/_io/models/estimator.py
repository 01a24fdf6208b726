"""A fitted SVM as plain data and arrays, and back."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from types import NoneType
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp._driver.summary import Summary
from svmqp._estimators.fitting import set_arrays, set_summary
from svmqp._estimators.svm import SVM
from svmqp._exceptions import InputError
from svmqp._io.models import terms
from svmqp._io.models.fields import Fields
from svmqp._io.models.proofs import pair_from_json, pair_to_json
from svmqp._kernels.kernel import Matrix
from svmqp._penalties.penalties import resolve_penalty

LABEL_TYPES = re.compile(r"bool|u?int\d+|float\d+|str|object|datetime64\[\w+\]")
#: The parameters that are stored as they were given, with their JSON types. Version 1 has all of
#: these, so one that is added later needs a default for the files that lack it.
SETTINGS: dict[str, tuple[type, ...]] = {
    "gamma": (str, float, int),
    "degree": (int,),
    "coef0": (float, int),
    "solver": (str,),
    "form": (str,),
    "tol": (float, int),
    "time_limit": (float, int, NoneType),
    "solver_options": (dict, NoneType),
    "class_weight": (list, str, NoneType),
    "cache_size": (float, int),
    "decision_function_shape": (str,),
    "break_ties": (bool, int),
    "n_jobs": (int, NoneType),
    "verbose": (bool, int),
}


def svm_to_json(svm: SVM) -> dict[str, Any]:
    summary, names = svm.summary(), getattr(svm, "feature_names_in_", None)
    return {
        "penalty": {**_penalty_to_json(svm), "label": summary.penalty},
        "C": summary.C,
        "kernel": terms.kernel_to_json(svm.kernel_, svm.support_vectors_),
        "classes": _classes_to_json(svm.classes_),
        "features": int(svm.n_features_in_),
        "feature_names": None if names is None else list(map(str, names)),
        "settings": _settings_to_json(svm),
        "pairs": list(map(pair_to_json, summary.pairs)),
    }


def svm_to_arrays(svm: SVM) -> dict[str, np.ndarray]:
    arrays = {
        "class_weight": np.asarray(svm.class_weight_, dtype=float),
        "n_support": svm.n_support_,
        "support": svm.support_,
        "dual_coef": svm.dual_coef_,
        "intercept": svm.intercept_,
    }
    if svm.kernel_.is_linear:
        arrays["coef"] = svm.coef_
    vectors: Matrix = svm.support_vectors_
    if not sp.issparse(vectors):
        return {**arrays, "vectors": vectors}
    parts = ("data", "indices", "indptr")
    return {**arrays, **{f"vectors_{part}": getattr(vectors, part) for part in parts}}


def svm_from_file(
    document: Fields, arrays: Fields, F: Any, function: Callable[[Any, Any], Any] | None
) -> SVM:
    """Rebuild the estimator, checking every shape that a prediction relies on."""
    penalty, C = document.part("penalty"), document.number("C", above=0)
    svm = SVM(terms.penalty_from_json(penalty, F), C, **_settings(document.part("settings")))
    svm.classes_, svm.n_features_in_ = _classes(document), document.count("features", least=1)
    if document.get("feature_names", list, NoneType) is not None:
        names = document.items("feature_names", str, svm.n_features_in_)
        svm.feature_names_in_ = np.array(names, dtype=object)
    kind = document.part("kernel").get("name", str)
    stored = _stored_arrays(svm, arrays, kind)
    kernel = terms.kernel_from_json(document.part("kernel"), stored["vectors"], function)
    set_arrays(svm, kernel, **stored)
    svm.kernel = function or kind
    pairs = document.items("pairs", dict, len(svm.intercept_))
    summaries = tuple(pair_from_json(Fields(document.path, pair)) for pair in pairs)
    set_summary(svm, Summary(penalty.get("label", str), C, str(svm.kernel_), summaries))
    return svm


def _stored_arrays(svm: SVM, arrays: Fields, kernel: str) -> dict[str, Any]:
    count, width = len(svm.classes_), svm.n_features_in_
    pairs = count * (count - 1) // 2
    support, sizes = (
        arrays.array("support", None, whole=True),
        arrays.array("n_support", count, whole=True),
    )
    arrays.require(sum(sizes.tolist()) == len(support), "n_support")
    svm.class_weight_ = arrays.array("class_weight", count)
    arrays.require((svm.class_weight_ > 0).all(), "class_weight")
    if kernel == "precomputed":
        arrays.require((support < width).all(), "support")
        vectors = arrays.array("vectors", 0, 0)
    elif "vectors_data" in arrays.values:
        vectors = _sparse_vectors(arrays, (len(support), width))
    else:
        vectors = arrays.array("vectors", len(support), width)
    return {
        "support": support,
        "vectors": vectors,
        "n_support": sizes,
        "dual_coef": arrays.array("dual_coef", count - 1, len(support)),
        "intercept": arrays.array("intercept", pairs),
        "coef": arrays.array("coef", pairs, width) if kernel == "linear" else None,
    }


def _sparse_vectors(arrays: Fields, shape: tuple[int, int]) -> Matrix:
    data = arrays.array("vectors_data", None)
    indices = arrays.array("vectors_indices", len(data), whole=True)
    starts = arrays.array("vectors_indptr", shape[0] + 1, whole=True)
    arrays.require(starts[-1] == len(data) and (np.diff(starts) >= 0).all(), "vectors_indptr")
    with arrays.judging("vectors_indices"):
        vectors = sp.csr_array((data, indices, starts), shape)
        vectors.check_format()  # SciPy's compiled loops trust the indices.
    return vectors


def _penalty_to_json(svm: SVM) -> dict[str, Any]:
    if terms.lacks_F(svm.penalty):
        raise InputError("The model was loaded without its F. Load it with F=... to save it again.")
    penalty = resolve_penalty(svm.penalty)
    # The name of a user's function says nothing, and need not be the same after loading.
    stored = terms.penalty_to_json(penalty)
    is_own = stored.get("F", {}).get("name") == terms.OWN
    if penalty.name != svm.summary().penalty and not is_own:
        raise InputError("The penalty was changed after the fit. Fit again before saving.")
    return stored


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


def _settings_to_json(svm: SVM) -> dict[str, Any]:
    """These matter only to a later fit, so one that JSON cannot hold gives way to its default."""
    given, defaults = svm.get_params(deep=False), SVM().get_params()
    if isinstance(svm.class_weight, Mapping):
        given["class_weight"] = list(svm.class_weight.items())
    settings = {}
    for key, kinds in SETTINGS.items():
        try:
            value = json.loads(json.dumps(given[key], default=np.generic.item, allow_nan=False))
        except (TypeError, ValueError):
            value = defaults[key]
        settings[key] = value if type(value) in kinds else defaults[key]
    return settings


def _settings(stored: Fields) -> dict[str, Any]:
    settings = {key: stored.get(key, *kinds) for key, kinds in SETTINGS.items()}
    stored.word("decision_function_shape", ("ovr", "ovo"))
    stored.require(stored.number("tol", above=0) < 1, "tol")
    if isinstance(settings["class_weight"], list):
        with stored.judging("class_weight"):
            settings["class_weight"] = dict(settings["class_weight"])
    return settings
