"""Learning probabilities, for ``probability=True`` and for ``svmqp fit --probability``.

A model scores its own training rows too well. So the rows are split into stratified folds, each is
scored by a model that was fitted on the others, and each binary problem's sigmoid is fitted to
those scores with Platt's targets, (n₊ + 1)/(n₊ + 2) and 1/(n₋ + 2).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Matrix
from svmqp._model.calibration import Calibration
from svmqp._problem.inputs import take_rows
from svmqp._solvers.contract import Limits, within
from svmqp._threadsafe import silenced
from svmqp._training.assembly import assembled
from svmqp._training.reuse import solve_with_reuse
from svmqp._training.subproblems import Hooks
from svmqp._training.training_set import TrainingSet, training_set

#: LIBSVM's. More folds give models more like the final one, at the price of a fit each.
FOLDS = 5
UNCERTIFIED_FOLDS = "Some folds were not certified, so the probabilities may be off."
# A fold's ν is at most this share of the largest feasible one, where λ would have no room to move.
_FEASIBLE_SHARE = 0.999

Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Calibrated:
    calibration: Calibration
    #: Whether the fit of every fold was certified.
    certified: bool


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
    scores = np.zeros((len(data.codes), len(data.layout.pairs)))
    certified = True
    for done, (train, test) in enumerate(splits):
        X = data.X if features is None else features(train)
        part = _training_part(data, X, train)
        if limits is None:
            own_limits = data.settings.limits()
        else:
            own_limits = within(limits, limits.seconds_left() / (len(splits) - done))
        fits = solve_with_reuse(part, own_limits, Hooks())
        certified = certified and fits.warning is None
        held_out = X[np.ix_(test, train)] if data.kernel.is_precomputed else X[test]
        scores[test] = assembled(part, fits).scores(held_out)
        if progress:
            progress(done + 1, len(splits), f"calibration, fit {done + 1} of {len(splits)}")
    return Calibrated(_sigmoids(data, scores), certified)


def shuffler(random_state: Any) -> np.random.RandomState:
    """None stands for the seed 0, so that a fit can always be repeated."""
    try:
        return check_random_state(0 if random_state is None else random_state)
    except ValueError as error:
        raise InputError(
            f"random_state must be a seed from 0 to 2³² − 1 or a RandomState, not {random_state!r}."
        ) from error


def _splits(data: TrainingSet, count: int | None) -> list[Split]:
    """The rows to fit and to score. A class's only row is in every fit, which must know it."""
    from sklearn.model_selection import StratifiedKFold

    used = np.flatnonzero(data.codes >= 0)
    codes = data.codes[used]
    sizes = np.bincount(codes)
    count = count or min(FOLDS, int(sizes.max()))
    tests = [used]
    if count > 1:
        random = shuffler(data.settings.random_state)
        splitter = StratifiedKFold(count, shuffle=True, random_state=random)
        with silenced(UserWarning):  # Of classes with fewer rows than there are folds.
            tests = [used[test] for _, test in splitter.split(used, codes)]
    weighted = np.flatnonzero(data.sample_weight)
    only_rows = used[sizes[codes] == 1]
    return [(np.setdiff1d(weighted, np.setdiff1d(test, only_rows)), test) for test in tests]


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


def _sigmoids(data: TrainingSet, scores: np.ndarray) -> Calibration:
    layout, codes, weights = data.layout, data.codes, data.sample_weight
    favoured = layout.pairs[:, 0 if layout.shares_lines else 1]
    lines = []
    for problem, code in enumerate(favoured):
        rows = layout.members(problem, codes)
        lines.append(_sigmoid(scores[rows, problem], codes[rows] == code, weights[rows]))
    slopes, offsets = np.array(lines).T
    return Calibration(slopes, offsets)


def _sigmoid(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    from sklearn.linear_model import LogisticRegression

    above, below = positive.sum(), (~positive).sum()
    target = np.where(positive, (above + 1) / (above + 2), 1 / (below + 2))
    centre, spread = scores.mean(), scores.std() or 1.0
    # A target between 0 and 1 is the row twice, once in each class.
    # The large C switches the regularisation off, and the targets keep the slope finite.
    fit = LogisticRegression(C=1e12, tol=1e-9, max_iter=1000).fit(
        np.tile((scores - centre) / spread, 2)[:, None],
        np.repeat([0, 1], len(scores)),
        np.concatenate([1 - target, target]) * np.tile(weights / weights.mean(), 2),
    )
    slope = fit.coef_.item() / spread
    return slope, fit.intercept_.item() - slope * centre
