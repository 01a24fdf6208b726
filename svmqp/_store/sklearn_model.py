"""scikit-learn's SVMs, which LIBSVM and LIBLINEAR fit."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import svm

from svmqp._estimators.linear_base import LOSS_PENALTIES
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Kernel, dense
from svmqp._kernels.registry import kernel_class
from svmqp._model.fitted_model import FittedModel, estimated_precision
from svmqp._model.svc_layout import SVCLayout
from svmqp._model.weights import compact
from svmqp._problem.tasks import TASKS
from svmqp._store.fitted import Fitted
from svmqp._store.liblinear_model import record_of_weights
from svmqp._training.settings import Settings, settings_of


def _read_libsvm(estimator: Any) -> Fitted:
    # It keeps a C or a ν of zero in the classes that take none, so only its parameters count.
    given = estimator.get_params(deep=False)
    kernel = _kernel(estimator)
    settings = settings_of(estimator, kernel=kernel, C=given.get("C", 1.0), nu=given.get("nu"))
    class_weight, notes = None, []
    if TASKS[settings.task].has_classes:
        class_weight = estimator.class_weight_
        if settings.nu is not None and (class_weight != 1).any():
            class_weight = np.ones_like(class_weight)
            notes.append(
                "scikit-learn's NuSVC ignores class_weight, so it is held to no class weights."
            )
    return Fitted(
        model=_record(estimator, settings, kernel),
        settings=settings,
        name=f"sklearn's {type(estimator).__name__}",
        class_weight=class_weight,
        feature_names=tuple(getattr(estimator, "feature_names_in_", ())),
        notes=tuple(notes),
        given_rows=estimator.shape_fit_[0],
    )


def _kernel(estimator: Any) -> Kernel:
    kind = kernel_class(estimator.kernel)
    if kind.is_callable:
        return kind(function=estimator.kernel)
    if kind.settings:
        # scikit-learn has no public name for the number that gamma="scale" gave.
        return kind(estimator._gamma, estimator.degree, estimator.coef0)
    return kind()


def _record(estimator: Any, settings: Settings, kernel: Kernel) -> FittedModel:
    """With a callable kernel it has no vectors, which only the training rows can supply."""
    vectors = estimator.support_vectors_
    if sp.issparse(vectors):
        vectors = sp.csr_array(vectors)
    dual_coef = dense(estimator.dual_coef_)
    coef = compact(estimator.coef_) if kernel.is_linear else None
    problems = len(estimator.intercept_)
    return FittedModel(
        task=TASKS[settings.task],
        kernel=kernel,
        layout=SVCLayout.of(estimator),
        support=estimator.support_,
        vectors=vectors,
        n_support=estimator.n_support_,
        dual_coef=dual_coef,
        coef=coef,
        intercept=estimator.intercept_,
        precision=estimated_precision(kernel, vectors, dual_coef, coef, problems),
        n_features=getattr(estimator, "n_features_in_", None),
        classes=getattr(estimator, "classes_", None),
        break_ties=getattr(estimator, "break_ties", False),
        decides_by_pair=getattr(estimator, "decision_function_shape", None) == "ovo",
    )


def _read_liblinear(estimator: Any) -> Fitted:
    name = type(estimator).__name__
    given = estimator.get_params(deep=False)
    if given.get("multi_class", "ovr") != "ovr":
        raise InputError(
            "With multi_class='crammer_singer', LinearSVC solves one joint problem over all "
            "classes, and svmqp cannot audit it."
        )
    bias = float(estimator.intercept_scaling) if estimator.fit_intercept else 0.0
    penalty = LOSS_PENALTIES[estimator.loss]
    ratio = float(given.get("penalty") == "l1")
    settings = settings_of(estimator, penalty=penalty, multi_class="ovr", bias=bias, l1_ratio=ratio)
    coef = np.atleast_2d(dense(estimator.coef_))
    intercept = np.zeros(len(coef)) + estimator.intercept_
    if estimator.fit_intercept:
        note = (
            f"{name} penalises its intercept as one more weight. It is held to that problem, "
            "whose optimum differs from that of an SVM with a free intercept."
        )
    else:
        note = f"{name} has no intercept here, and is held to that problem."
    classes = getattr(estimator, "classes_", None)
    return Fitted(
        model=record_of_weights(TASKS[settings.task], coef, intercept, classes),
        settings=settings,
        name=f"sklearn's {name}",
        feature_names=tuple(getattr(estimator, "feature_names_in_", ())),
        notes=(note,),
    )


READERS: dict[tuple[type, ...], Callable[[Any], Fitted]] = {
    (svm.SVC, svm.NuSVC, svm.SVR, svm.NuSVR, svm.OneClassSVM): _read_libsvm,
    (svm.LinearSVC, svm.LinearSVR): _read_liblinear,
}
