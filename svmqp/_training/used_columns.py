"""Fitting on the columns that have entries, so that no problem's cost follows the width.

The problems are the same: an empty column changes no entry of K, and its weight is zero.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from svmqp._kernels.empty_columns import few_used_columns, narrow, widened
from svmqp._model.fitted_model import FittedModel
from svmqp._model.weights import compact, compact_row
from svmqp._solvers.contract import Limits
from svmqp._training.assembly import assembled
from svmqp._training.fits import Fits
from svmqp._training.subproblems import Hooks
from svmqp._training.training_set import TrainingSet

Solve = Callable[[TrainingSet, Limits, Hooks], Fits]


def fitted_on_used_columns(
    solve: Solve, data: TrainingSet, limits: Limits, hooks: Hooks
) -> tuple[Fits, FittedModel]:
    """The answers, whose w may lack the empty columns, and the model on all the columns."""
    may_drop = data.kernel.ignores_empty_columns and not data.settings.is_constrained
    columns = few_used_columns(data.X) if may_drop else None
    if columns is None:
        fits = solve(data, limits, hooks)
        return fits, assembled(data, fits)
    narrow_data = replace(data, X=narrow(data.X, columns))
    fits = solve(narrow_data, limits, hooks)
    model, width = assembled(narrow_data, fits), data.X.shape[1]
    if data.settings.bias:  # Its column is the last, and the model has lost it.
        columns, width = columns[:-1], width - 1
    return fits, _on_all_columns(model, columns, width)


def _on_all_columns(model: FittedModel, columns: np.ndarray, width: int) -> FittedModel:
    radii = model.radii
    if radii is not None and radii.centre is not None:
        centre = widened(radii.centre.reshape(1, -1), columns, width)
        radii = replace(radii, centre=compact_row(centre))
    has_no_rows = isinstance(model.vectors, np.ndarray)
    return replace(
        model,
        vectors=np.empty((0, width)) if has_no_rows else widened(model.vectors, columns, width),
        coef=None if model.coef is None else compact(widened(model.coef, columns, width)),
        n_features=width,
        radii=radii,
    )
