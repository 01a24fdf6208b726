"""Learning probabilities, for ``probability=True`` and for ``svmqp fit --probability``.

A model scores its own training rows too well. So the rows are split into stratified folds, each is
scored by a model that was fitted on the others, and each binary problem's sigmoid is fitted to
those scores.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from svmqp._exceptions import InputError, setting
from svmqp._kernels.kernel import Matrix
from svmqp._model.calibration import Calibration
from svmqp._model.fitted_model import FittedModel
from svmqp._problem.inputs import take_rows
from svmqp._solvers.contract import Limits, for_turn
from svmqp._training.folds import Fold, shuffled_folds
from svmqp._training.sigmoids import HeldOut, fit_sigmoids
from svmqp._training.subproblems import Hooks, solve_all
from svmqp._training.training_set import TrainingSet, training_set
from svmqp._training.used_columns import fitted_on_used_columns

#: LIBSVM's. More folds give models more like the final one, at the price of a fit each.
FOLDS = 5
# A fold's ν is at most this share of the largest feasible one, where λ would have no room to move.
_FEASIBLE_SHARE = 0.999


@dataclass(frozen=True, eq=False)
class Calibrated:
    calibration: Calibration
    #: None if the fit of every fold was certified, and time did not run out for the sigmoids.
    warning: str | None


def calibrate(
    data: TrainingSet,
    *,
    limits: Limits | None = None,
    folds: int | None = None,
    features: Callable[[np.ndarray], Matrix] | None = None,
    progress: Callable[[float, float, str], None] | None = None,
) -> Calibrated:
    """Class weights shape each fit and not the sigmoids, which keep the data's own class shares.

    The folds share ``limits``, or without them each has the settings' own. ``features`` gives all
    of X as it would be encoded and scaled if only the given rows were known.
    """
    splits = _splits(data, folds)
    problems = data.layout.problem_on_line[data.codes]
    scores = np.zeros(problems.shape)
    cause, turns = None, len(splits) + 1  # The sigmoids take the last turn.

    def limits_at(turn: int) -> Limits:
        return data.settings.limits() if limits is None else for_turn(limits, turns - turn, turns)

    for done, (train, test) in enumerate(splits):
        X = data.X if features is None else features(train)
        part = _training_part(data, X, train)
        fits, model = fitted_on_used_columns(solve_all, part, limits_at(done), Hooks())
        cause = cause or fits.warning
        held_out = X[np.ix_(test, train)] if data.kernel.is_precomputed else X[test]
        scores[test] = _own_scores(model, held_out, problems[test])
        if progress:
            progress(done + 1, len(splits), f"calibration, fit {done + 1} of {len(splits)}")
    sigmoids, finished = fit_sigmoids(_held_out(data, problems, scores), limits_at(len(splits)))
    if not (cause or finished):
        cause = f"{setting('time_limit')} ran out while they were being learnt. Raise it."
    doubt = "Some folds were not certified, so the probabilities may be off."
    return Calibrated(sigmoids, cause and f"{doubt} {cause}")


def shuffler(random_state: Any) -> np.random.RandomState:
    """None stands for the seed 0, so that a fit can always be repeated."""
    try:
        return check_random_state(0 if random_state is None else random_state)
    except ValueError as error:
        raise InputError(
            f"random_state must be a seed from 0 to 2³² − 1 or a RandomState, not {random_state!r}."
        ) from error


def _splits(data: TrainingSet, count: int | None) -> list[Fold]:
    """The rows to fit and to score. A class's only row is in every fit, which must know it."""
    used = np.flatnonzero(data.codes >= 0)
    codes = data.codes[used]
    sizes = np.bincount(codes)
    count = count or min(FOLDS, int(sizes.max()))
    tests = [used]
    if count > 1:
        random = shuffler(data.settings.random_state)
        tests = [test for _, test in shuffled_folds(used, codes, count, random)]
    splits = []
    for test in tests:
        is_fitted = data.sample_weight > 0
        is_fitted[test] = sizes[data.codes[test]] == 1
        splits.append((np.flatnonzero(is_fitted), test))
    return splits


def _training_part(data: TrainingSet, X: Matrix, train: np.ndarray) -> TrainingSet:
    rows = take_rows(X, train, data.kernel)
    part = training_set(data.settings, rows, data.y[train], data.sample_weight[train], data.names)
    if part.settings.nu is None:
        return part
    # A ν that the whole data allows may be too large for a fold, whose classes are less even.
    counted = part.codes >= 0
    totals = np.bincount(part.codes[counted], part.weights[counted])
    largest = 2 * totals.min() / (totals.min() + totals.max())
    nu = min(float(part.settings.nu), _FEASIBLE_SHARE * largest)
    return replace(part, settings=replace(part.settings, nu=nu))


def _own_scores(model: FittedModel, X: Matrix, problems: np.ndarray) -> np.ndarray:
    """Each row's scores in its line of ``problems``. With many classes those are few of them."""
    return np.concatenate(
        [
            np.take_along_axis(model.scores(X[rows]), problems[rows], axis=1)
            for rows in model.blocks(X)
        ]
    )


def _held_out(data: TrainingSet, problems: np.ndarray, scores: np.ndarray) -> HeldOut:
    used = data.codes >= 0
    positive = data.layout.favoured[problems[used]] == data.codes[used, None]
    weights = np.repeat(data.sample_weight[used], problems.shape[1])
    return HeldOut(problems[used].ravel(), scores[used].ravel(), positive.ravel(), weights)
