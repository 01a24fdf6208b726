"""The fitted estimator in a model file."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from svmqp._estimators.attributes import (
    set_counts,
    set_multipliers,
    set_record,
    set_summary,
)
from svmqp._estimators.base import BaseSVM
from svmqp._kernels.kernel import Kernel, Matrix
from svmqp._kernels.predict import Precision
from svmqp._model.fitted_model import FittedModel, estimated_precision
from svmqp._model.svc_layout import SVCLayout
from svmqp._problem.tasks import TASKS
from svmqp._store import schema, terms
from svmqp._store.archive import Stored
from svmqp._store.matrices import (
    constraints_from_arrays,
    matrix_from_arrays,
)
from svmqp._store.parameters import (
    estimator_from_file,
)
from svmqp._store.proofs import pairs_from_file
from svmqp._training.pair_table import PairTable
from svmqp._training.settings import settings_of


def svm_from_file(file: Stored, F: Any, function: Callable[[Any, Any], Any] | None) -> BaseSVM:
    """Rebuild the estimator, checking every shape that a prediction relies on."""
    document = file.document
    svm = estimator_from_file(file, F)
    layout = SVCLayout(1)
    file.require(is_classifier(svm) == (document.classes is not None), "classes")
    if document.classes:
        svm.classes_ = _classes(file, document.classes)
        count = len(svm.classes_)
        svm.class_weight_ = file.array("class_weight", count)
        file.require((svm.class_weight_ > 0).all(), "class_weight")
        layout = SVCLayout(count, settings_of(svm).multi_class == "ovr" and count > 2)
    _restore_columns(svm, file)
    settings = settings_of(svm)
    pairs = pairs_from_file(file, layout, settings.has_rho)
    model = _record(svm, file, layout, function)
    svm.kernel = function or model.kernel.name
    set_record(svm, model)
    _restore_multipliers(svm, file, pairs)
    if settings.reports_iterations:
        shape = tuple(file.array("shape", None, whole=True).tolist())
        set_counts(svm, file.array("iterations", len(pairs), whole=True), shape)
    summary = settings.summary(document.penalty.label, str(model.kernel), pairs, svm.mu_)
    gaps = pairs.column(lambda pair: pair.certificate.relative_gap)
    set_summary(svm, summary, int(gaps.argmax()))
    return svm


def _restore_columns(svm: BaseSVM, file: Stored) -> None:
    document = file.document
    if document.features is None:
        file.require(terms.stored_kernel_class(file).is_callable, "features")
        return
    svm.n_features_in_ = width = document.features
    if document.feature_names is not None:
        file.require(len(document.feature_names) == width, "feature_names")
        svm.feature_names_in_ = np.array(document.feature_names, dtype=object)
    if document.constraints:
        with file.judging("constraints"):
            svm.set_params(constraints=constraints_from_arrays(file, document.constraints, width))


def _record(
    svm: BaseSVM, file: Stored, layout: SVCLayout, function: Callable[[Any, Any], Any] | None
) -> FittedModel:
    count = len(layout.pairs)
    support = file.array("support", None, whole=True)
    sizes = file.array("n_support", layout.count, whole=True)
    file.require(sum(sizes.tolist()) == len(support), "n_support")
    vectors = _vectors(file, support, may_be_empty=settings_of(svm).bias is not None)
    dual_coef = file.array("dual_coef", layout.lines, len(support))
    kernel = terms.kernel_from_file(file, vectors, function)
    coef = _coef(file, kernel, layout)
    if file.version > 1:
        precision = file.array("precision", count, whole=True)
        file.require(precision.max() <= max(Precision), "precision")
    else:
        precision = estimated_precision(kernel, vectors, dual_coef, coef, count)
    return FittedModel(
        task=TASKS[settings_of(svm).task],
        kernel=kernel,
        layout=layout,
        support=support,
        vectors=vectors,
        n_support=sizes,
        dual_coef=dual_coef,
        coef=coef,
        intercept=file.array("intercept", count),
        precision=precision,
        n_features=file.document.features,
        classes=getattr(svm, "classes_", None),
    )


def _restore_multipliers(svm: BaseSVM, file: Stored, pairs: PairTable) -> None:
    if file.version > 1:
        delta = file.array("delta", len(pairs), finite=False)
    else:
        delta = pairs.column(lambda pair: pair.delta)
    rho = pairs.column(lambda pair: pair.rho) if pairs.has_rho else None
    mu = file.array("mu", len(pairs), None) if "mu" in file.arrays else None
    set_multipliers(svm, delta=delta, rho=rho, mu=mu)


def _coef(file: Stored, kernel: Kernel, layout: SVCLayout) -> Matrix | None:
    """Each problem's w, on the columns or on the kernel's monomials, if the model has one."""
    count, width = len(layout.pairs), file.document.features or 0
    may_lack_w = not kernel.is_linear or (layout.shares_lines and file.version >= 4)
    if may_lack_w and not {"coef", "coef_data"} & file.arrays.keys():
        return None
    if kernel.is_linear:
        return matrix_from_arrays(file, "coef", (count, width))
    coef = file.array("coef", count, None, finite=False)
    file.require(coef.shape[1] == kernel.monomial_count(width), "coef")
    file.require((np.isfinite(coef).all(axis=1) | np.isnan(coef).all(axis=1)).all(), "coef")
    return coef


def _vectors(file: Stored, support: np.ndarray, may_be_empty: bool) -> Any:
    document = file.document
    width = document.features or 0
    kind = terms.stored_kernel_class(file)
    if kind.is_callable and "vectors_data" not in file.arrays:
        vectors = file.arrays.get("vectors")  # Its rows are of any kind.
        if document.objects is not None:
            vectors = np.fromiter(document.objects, dtype=object)
        file.require(vectors is not None and vectors.shape[:1] == support.shape, "vectors")
        return vectors
    if kind.is_precomputed:
        file.require((support < width).all(), "support")
        return file.array("vectors", 0, 0)
    if may_be_empty and np.shape(file.arrays.get("vectors", 0)) == (0, width):
        return file.array("vectors", 0, width)
    return matrix_from_arrays(file, "vectors", (len(support), width))


def _classes(file: Stored, stored: schema.Classes) -> np.ndarray:
    with file.judging("classes"):
        classes = np.array(stored.values, dtype=stored.type)
        in_order = np.array_equal(classes, np.unique(classes))
    file.require(in_order, "classes")
    return classes
