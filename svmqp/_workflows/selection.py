"""Choosing among candidates by cross-validation, as ``svmqp fit`` does."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from svmqp._estimators.base import BaseSVM
from svmqp._estimators.candidates import VARIED, varied_settings
from svmqp._exceptions import InputError, NotSeparableError, SolverFailure
from svmqp._kernels.kernel import Matrix
from svmqp._search.trials import Trial, Trials
from svmqp._training.folds import Fold, shuffled_folds
from svmqp._training.scaling import Scaler, can_shift, learn_scaling
from svmqp._validation import whole
from svmqp._workflows.metrics import ACCURACY, fold_scores

Progress = Callable[[float, float, str], None]
#: Classes are uneven if the largest has over this many times the weight of the smallest.
UNEVEN = 2.0


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows, and what each fold must learn for itself before the SVM sees them."""

    X: Matrix
    y: np.ndarray  # Positions in ``classes``, or targets.
    classes: tuple[str, ...]
    weights: np.ndarray
    scale: str | None = None
    #: From the numbers of the training rows to all of X, encoded as those rows alone would have it.
    encode: Callable[[np.ndarray], Matrix] | None = None

    def pipeline(self, svm: BaseSVM) -> Pipeline:
        steps: list[tuple[str, Any]] = []
        encode = self.encode
        if encode:  # A clone would copy a method's object, and with it the data.
            steps.append(("encode", _Encoder(lambda rows: encode(rows))))
        if self.scale:
            steps.append(("scale", Scaler(self.scale, can_shift(self.X))))
        return Pipeline([*steps, ("svm", svm)])

    def features(self, train: np.ndarray) -> Matrix:
        """All of X, encoded and scaled by what the rows ``train`` alone would teach."""
        X = self.encode(train) if self.encode else self.X
        if self.scale:
            return learn_scaling(X[train], self.scale, can_shift(self.X)).apply(X)
        return X

    def folds(self, count: int) -> list[Fold]:
        """Shuffled with a fixed seed, and stratified by any classes."""
        used = np.flatnonzero(self.weights)
        self._check_fold_count(whole("The number of folds", count, least=2), used)
        return shuffled_folds(used, self.y[used] if self.classes else None, count, 0)

    def _check_fold_count(self, count: int, used: np.ndarray) -> None:
        if not self.classes:
            if count > len(used):
                raise InputError(
                    f"{count} folds need {count} rows, and there are {len(used)}. Use fewer folds."
                )
            return
        sizes = np.sort(np.bincount(self.y[used]))
        if count > sizes[-1]:
            raise InputError(
                f"{count} folds need a class of {count} rows, and the largest has {sizes[-1]}. "
                "Use fewer folds."
            )
        if sizes[-2] < 2:
            raise InputError("Cross-validation needs two classes of two rows or more. Add rows.")


class _Encoder(TransformerMixin, BaseEstimator):
    """``Examples.encode`` as the first step of a pipeline, whose input is row numbers."""

    def __init__(self, encode: Callable[[np.ndarray], Matrix]) -> None:
        self.encode = encode

    def fit(self, rows: np.ndarray, y: Any = None) -> _Encoder:
        self.X_ = self.encode(rows)
        return self

    def transform(self, rows: np.ndarray) -> Matrix:
        return self.X_[rows]


@dataclass(frozen=True, eq=False)
class Candidate:
    """One candidate over all folds. If a fit failed, it has ``failure`` and no figures."""

    svm: BaseSVM
    score: float | None = None  # The mean over the folds; accuracy is over all held-out rows.
    deviation: float | None = None  # Between the folds.
    relative_gap: float | None = None  # The widest.
    accuracy: float | None = None
    recalls: tuple[float, ...] = ()  # Of each class, over all held-out rows.
    failure: ValueError | None = None

    def settings(self) -> dict[str, Any]:
        return varied_settings(self.svm)


@dataclass(frozen=True, eq=False)
class Selection:
    folds: int
    metric: str
    trials: tuple[Candidate, ...]
    uneven: bool

    @property
    def best(self) -> Candidate:
        """The highest score. A tie goes to the smallest C, and then to the first."""
        scored = [trial for trial in self.trials if trial.score is not None]
        return min(scored, key=lambda each: (-(each.score or 0), each.settings()["C"] or math.inf))


def are_uneven(sizes: np.ndarray) -> bool:
    return len(sizes) > 1 and bool(sizes.max() > UNEVEN * sizes.min())


def cross_validate(
    svms: Sequence[BaseSVM],
    data: Examples,
    count: int,
    metric: str,
    jobs: int | None,
    progress: Progress,
) -> Selection:
    """Score each candidate on each of ``count`` folds."""
    names = [name for name in VARIED if hasattr(svms[0], name)]
    grid = [{f"svm__{name}": getattr(svm, name) for name in names} for svm in svms]
    folds = data.folds(count)
    search = Trials(data.pipeline(svms[0]), grid, folds, partial(_scores, data, metric))
    found = search.run(jobs, lambda done, total: progress(done, total, f"fit {done} of {total}"))
    by_candidate = (found[first : first + count] for first in range(0, len(found), count))
    trials = [_pooled(svm, row, data, metric) for svm, row in zip(svms, by_candidate, strict=True)]
    failures = [trial.failure for trial in trials if trial.failure]
    if len(failures) == len(trials):
        raise failures[0]
    uneven = bool(data.classes) and are_uneven(np.bincount(data.y, data.weights))
    return Selection(count, metric, tuple(trials), uneven)


def _scores(
    data: Examples, metric: str, model: Pipeline, train: np.ndarray, test: np.ndarray
) -> dict[str, float] | ValueError:
    """One fold's scores, or an error that only rules its candidate out."""
    X = np.arange(len(data.y)) if data.encode else data.X
    if get_tags(model).input_tags.pairwise:
        X = X[:, train]
    weights = data.weights[test] if (data.weights != 1).any() else None
    try:
        model.fit(X[train], data.y[train], svm__sample_weight=data.weights[train])
        return fold_scores(metric, len(data.classes), model, X[test], data.y[test], weights)
    except (InputError, SolverFailure) as error:
        if isinstance(error, NotSeparableError) and error.classes:
            # The folds are fitted on the classes' numbers.
            error.name_classes(*(data.classes[int(code)] for code in error.classes))
        return error.with_traceback(None)


def _pooled(svm: BaseSVM, trials: list[Trial], data: Examples, metric: str) -> Candidate:
    """One candidate's figures over all its folds."""
    for trial in trials:
        if isinstance(trial.result, ValueError):
            return Candidate(svm, failure=trial.result)
    scores = np.array([trial.result["score"] for trial in trials])
    gap = max(trial.gap for trial in trials)
    if not data.classes:
        return Candidate(svm, float(scores.mean()), float(scores.std()), gap)
    sizes = np.bincount(data.y, data.weights)
    by_fold = [[trial.result[str(code)] for code in range(len(sizes))] for trial in trials]
    right = np.sum(by_fold, axis=0)
    accuracy = float(right.sum() / sizes.sum())
    recalls = tuple((right / sizes).tolist())
    score = accuracy if metric == ACCURACY else float(scores.mean())
    return Candidate(svm, score, float(scores.std()), gap, accuracy, recalls)
