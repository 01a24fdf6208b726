"""What the reader makes of anything fitted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._data.layout import Layout
from svmqp._estimators.base import BaseSVM
from svmqp._model.fitted_model import FittedModel
from svmqp._training.settings import Settings


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Fitted:
    """A model's record, the problem that it set out to solve, and the way of rows to it.

    Rows pass through ``layout`` or ``steps``, and then through the record's own scaling.
    """

    model: FittedModel
    #: The problem, whose ``kernel`` is the record's.
    settings: Settings
    #: As messages call it, such as "sklearn's SVC".
    name: str
    #: svmqp's own estimator, which holds the proofs. None for another program's model.
    estimator: BaseSVM | None = None
    #: Each class's weight in the fit. If None, ``settings.class_weight`` and the rows give it.
    class_weight: np.ndarray | None = None
    #: The transformers and resamplers of a pipeline, in their order.
    steps: tuple[Any, ...] = ()
    #: How a data file becomes rows.
    layout: Layout | None = None
    #: The columns of the ``DataFrame`` that it was fitted on.
    feature_names: tuple[str, ...] = ()
    #: Where its problem differs from the textbook's.
    notes: tuple[str, ...] = ()

    #: How many rows scikit-learn's LIBSVM was given. It numbers its support vectors after it has
    #: dropped those of zero weight.
    given_rows: int | None = None
    #: The significant digits to which a text file has rounded the support vectors.
    digits: int | None = None
    #: The settings that the model's file leaves out. In ``settings`` they are mere defaults.
    unstated: tuple[str, ...] = ()
