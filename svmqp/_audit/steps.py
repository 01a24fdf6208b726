"""A pipeline's steps, run again on its training data. The fitted steps are never changed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from svmqp._audit.support import other_data
from svmqp._exceptions import InputError
from svmqp._store.reading import NOT_FITTED
from svmqp._store.scalers import is_resampler


def transformed(steps: Sequence[Any], X: Any) -> Any:
    """The rows as a prediction hands them to the last step."""
    for step in steps:
        if not is_resampler(step):
            X = _run(step.transform, X)
    return X


def resampled(steps: Sequence[Any], X: Any, y: Any) -> tuple[Any, Any]:
    """The rows and labels after the fitted transformers, and after the resamplers too."""
    for step in steps:
        if is_resampler(step):
            X, y = _resample(step, X, y)
        else:
            X = _run(step.transform, X)
    return X, y


def fit_again(steps: Sequence[Any], X: Any, y: Any) -> tuple[Any, Any, list[Any]]:
    """The rows and labels that copies of the steps hand on as they are fitted, and those copies."""
    copies = []
    for step in steps:
        if is_resampler(step):
            X, y = _resample(step, X, y)
        elif hasattr(step, "fit_transform") and hasattr(step, "get_params"):
            copies.append(clone(step))
            X = _run(copies[-1].fit_transform, X, y)
        else:
            copies.append(step)
            X = _run(step.transform, X)
    return X, y, copies


def _resample(step: Any, X: Any, y: Any) -> tuple[Any, Any]:
    if not isinstance(getattr(step, "random_state", 0), Integral):
        raise InputError(
            f"The resampler {type(step).__name__} has no seed, so the rows that it gave the SVM "
            "cannot be drawn again. Give it a whole number as random_state, and fit again; or "
            "pass the last step alone, with the resampled rows."
        )
    return _run(clone(step).fit_resample, X, y)


def _run(method: Callable[..., Any], *data: Any) -> Any:
    try:
        return method(*data)
    except NotFittedError as error:
        raise InputError(NOT_FITTED) from error
    except ValueError as error:
        raise other_data(f"the pipeline's steps refuse it ({error})") from error
