"""From the answers of a training set's binary problems to one fitted model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from svmqp._kernels.kernel import Matrix, dense
from svmqp._model.fitted_model import FittedModel
from svmqp._model.radii import Radii
from svmqp._model.weights import are_worth_keeping, compact, compact_row, divided, stacked
from svmqp._problem.tasks import TASKS
from svmqp._rounding import SPARE, TINY
from svmqp._training.fits import Fits
from svmqp._training.training_set import TrainingSet


def margin_levels(data: TrainingSet, fits: Fits) -> np.ndarray:
    """What each answer is divided by. A ν-classifier's margin moves from ρ to 1, as any other's."""
    if fits.rho is None or not TASKS[data.settings.task].has_classes:
        return np.ones(len(fits.b))
    return np.where(fits.rho > 0, fits.rho, 1.0)  # An unfinished fit may have no margin.


def assembled(data: TrainingSet, fits: Fits) -> FittedModel:
    """The answers in the order and the signs of the layout."""
    layout = data.layout
    divisor = layout.sign * margin_levels(data, fits)
    problems, rows = fits.beta.problems, fits.beta.rows
    support = np.flatnonzero(np.bincount(rows))
    support = support[np.argsort(data.codes[support], kind="stable")]
    position = np.zeros(len(data.codes), dtype=int)
    position[support] = np.arange(len(support))
    dual_coef = np.zeros((layout.lines, len(support)))
    lines = layout.line(problems, data.codes[rows])
    dual_coef[lines, position[rows]] = fits.beta.values / divisor[problems]
    vectors = _kept_rows(data, support)
    w = _linear_weights(data, fits, vectors) if data.kernel.is_linear else _monomial_weights(fits)
    model = FittedModel(
        task=TASKS[data.settings.task],
        kernel=data.kernel,
        layout=layout,
        support=support,
        vectors=vectors,
        n_support=np.bincount(data.codes[support], minlength=layout.count),
        dual_coef=dual_coef,
        coef=None if w is None else divided(w, divisor),
        intercept=-fits.b / divisor,
        precision=fits.precision,
        n_features=data.X.shape[1] if data.X.ndim == 2 else None,
        classes=data.classes if data.names else None,
        radii=_radii(data, fits),
    )
    if data.settings.bias:
        return _without_bias_column(model, data.settings.bias)
    return model


def _kept_rows(data: TrainingSet, support: np.ndarray) -> Matrix:
    """The support vectors. LIBLINEAR's models hold no training rows, and so ours hold none."""
    if data.kernel.is_precomputed:
        return np.empty((0, 0))
    if data.settings.bias is not None:
        return np.empty((0, data.X.shape[1]))
    return data.X[support]


def _linear_weights(data: TrainingSet, fits: Fits, vectors: Matrix) -> Matrix | None:
    """A batch gives only β, and a problem that is solved alone gives its own w."""
    count, own, beta = len(fits.b), fits.own_w, fits.beta
    if len(own) == count:
        return compact(stacked([own[number] for number in range(count)]))
    if not own and not are_worth_keeping(data.layout, vectors):
        return None
    w = sp.csr_array((beta.values, (beta.problems, beta.rows)), beta.shape) @ data.X
    if own:
        lines = np.arange(count)
        lines[list(own)] = count + np.arange(len(own))
        w = stacked([w, *own.values()])[lines]
    return compact(w)


def _monomial_weights(fits: Fits) -> np.ndarray | None:
    """NaN in the lines of the problems whose β predicts."""
    if not fits.own_w:
        return None
    lines = dense(stacked(list(fits.own_w.values())))
    w = np.full((len(fits.b), lines.shape[1]), np.nan)
    w[list(fits.own_w)] = lines
    return w


def _without_bias_column(model: FittedModel, bias: float) -> FittedModel:
    """The constant feature's term becomes the intercept.

    A score would have rounded that product too, so the certificate has allowed for it.
    """
    assert model.coef is not None and model.radii is not None
    return replace(
        model,
        vectors=model.vectors[:, :-1].copy(),
        coef=compact(model.coef[:, :-1].copy()),
        intercept=bias * dense(model.coef[:, -1:])[:, 0],
        n_features=model.coef.shape[1] - 1,
        radii=model.radii.without_constant_column(bias),
    )


def _radii(data: TrainingSet, fits: Fits) -> Radii:
    centre = None if data.centre is None else compact_row(data.centre)
    if fits.rho is None or not TASKS[data.settings.task].has_classes:
        return Radii(weights=fits.radius, offset=fits.offset_radius, centre=centre)
    # An unfinished fit may have no margin. It is then not divided by ρ, and bounds nothing.
    with np.errstate(over="ignore"):
        scale = SPARE / np.maximum(fits.rho, TINY)
        return Radii(
            weights=fits.radius * scale,
            offset=np.where(fits.rho > 0, fits.offset_radius * scale, np.inf),
            centre=centre,
            divides_by_rho=True,
        )
