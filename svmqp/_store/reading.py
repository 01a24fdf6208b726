"""The one reader of fitted things. ``audit``, ``verify``, ``save`` and ``export`` start here.

What it does not fully understand it refuses, and never takes for its nearest relative.
"""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from svmqp._estimators.attributes import proven_record_of
from svmqp._estimators.base import BaseSVM
from svmqp._exceptions import InputError
from svmqp._kernels.registry import kernel_class
from svmqp._store import sklearn_model
from svmqp._store.archive import foreign_maker, read_archive
from svmqp._store.fitted import Fitted
from svmqp._store.liblinear_model import read_liblinear_model
from svmqp._store.libsvm_model import read_libsvm_model
from svmqp._store.loading import restored
from svmqp._store.model import FileModel, record_of_file_model
from svmqp._training.settings import settings_of

NOT_FITTED = "The model is not fitted. Call fit first."
_TEXT_READERS = {"LIBSVM": read_libsvm_model, "LIBLINEAR": read_liblinear_model}
#: The packages whose classes are known to fit and predict as this reader assumes.
_KNOWN_PACKAGES = ("svmqp", "sklearn", "imblearn")
_PREDICTING = ("predict", "decision_function", "predict_proba", "score_samples")


def read_fitted(thing: Any) -> Fitted:
    """Read an SVM of ours or of scikit-learn's, whatever wraps one, or the path of a model file."""
    if isinstance(thing, str | os.PathLike):
        return _read_file(thing)
    if isinstance(thing, FileModel):
        _refuse_overrides(thing, _PREDICTING)
        return replace(
            read_fitted(thing.svm), model=record_of_file_model(thing), layout=thing.layout
        )
    if isinstance(thing, FrozenEstimator):
        return read_fitted(thing.estimator)
    if isinstance(thing, Pipeline):
        return _read_pipeline(thing)
    if hasattr(thing, "best_estimator_"):
        _refuse_overrides(thing, _PREDICTING)  # Each kind of search has a fit of its own.
        return read_fitted(thing.best_estimator_)
    if isinstance(thing, BaseSVM):
        _check_estimator(thing)
        return _read_ours(thing)
    for kinds, read in sklearn_model.READERS.items():
        if isinstance(thing, kinds):
            _check_estimator(thing)
            return read(thing)
    raise _not_understood(thing)


def require_ours(fitted: Fitted, job: str, cure: str) -> BaseSVM:
    """The estimator, for a job that rests on svmqp's own record of the fit."""
    if fitted.estimator is None:
        raise InputError(f"{job} takes svmqp's own models, not {fitted.name}. {cure}")
    return fitted.estimator


def _read_file(path: str | os.PathLike[str]) -> Fitted:
    maker = foreign_maker(path)
    if maker is not None:
        return _TEXT_READERS[maker](path)
    return read_fitted(restored(read_archive(path), F=None, kernel=None))


def _read_ours(svm: BaseSVM) -> Fitted:
    kernel_class(svm.kernel_)  # It refuses a kernel that is not listed.
    settings = settings_of(svm, kernel=svm.kernel_)
    return Fitted(
        model=proven_record_of(svm),
        settings=settings,
        name=f"svmqp's {type(svm).__name__}",
        estimator=svm,
        class_weight=getattr(svm, "class_weight_", None),
        feature_names=tuple(getattr(svm, "feature_names_in_", ())),
    )


def _read_pipeline(pipeline: Pipeline) -> Fitted:
    _refuse_overrides(pipeline, ("fit", *_PREDICTING))
    if not pipeline.steps or isinstance(pipeline.steps[-1][1], str):
        raise InputError("The Pipeline does not end in an SVM. Add one as its last step.")
    *front, (_, last) = pipeline.steps
    inner = read_fitted(last)
    steps = tuple(step for _, each in front for step in _flattened(each))
    return replace(inner, steps=(*steps, *inner.steps))


def _flattened(step: Any) -> list[Any]:
    if step is None or isinstance(step, str):  # The only word is "passthrough".
        return []
    if type(step) is FrozenEstimator:
        return _flattened(step.estimator)
    if type(step) is Pipeline:
        return [inner for _, each in step.steps for inner in _flattened(each)]
    return [step]


def _check_estimator(estimator: Any) -> None:
    _refuse_overrides(estimator, ("fit", *_PREDICTING))
    try:
        check_is_fitted(estimator)
    except NotFittedError as error:
        raise InputError(NOT_FITTED) from error


def _refuse_overrides(thing: Any, methods: tuple[str, ...]) -> None:
    """Refuse a user's subclass, or object, that replaces one of these methods of a known class."""
    for method in methods:
        owners = [kind for kind in type(thing).__mro__ if method in vars(kind)]
        known = [kind for kind in owners if kind.__module__.split(".")[0] in _KNOWN_PACKAGES]
        if known and (owners[0] is not known[0] or method in vars(thing)):
            raise InputError(
                f"This {type(thing).__name__} has a {method} of its own, so its fitted numbers do "
                "not say what it computes. Use the class that it is derived from, and do the "
                "extra work outside it. To store it whole, use joblib or skops."
            )


def _not_understood(thing: Any) -> InputError:
    if hasattr(thing, "cv_results_"):
        return InputError("This search has kept no model. Fit it with refit=True.")
    if hasattr(thing, "refit"):
        return InputError(NOT_FITTED)
    return InputError(
        "The model must be a fitted SVM of svmqp's or scikit-learn's: bare, at the end of a "
        f"Pipeline, or as a search's best estimator, and not {type(thing).__name__}. To check an "
        "SVM inside it, pass that with the data that it saw. For probabilities, fit the SVM with "
        "probability=True. To store any other model, use joblib or skops."
    )
