"""Choosing the penalty, C and gamma by cross-validation."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, cast

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline

from svmqp._estimators.paths import Trial
from svmqp._estimators.scaling import Scaler, can_shift
from svmqp._estimators.search import PathSearchCV
from svmqp._estimators.svm import SVM
from svmqp._exceptions import InputError, NotSeparableError, SolverFailure
from svmqp._kernels.kernel import Matrix
from svmqp._penalties.penalties import PenaltyLike, resolve_penalty
from svmqp._problem.problem import checked_C
from svmqp._threadsafe import silenced
from svmqp._validation import number, whole

Fold = tuple[np.ndarray, np.ndarray]  # The rows to fit on, and the rows to score.
KERNELS_WITH_GAMMA = ("rbf", "poly")
_VARIED = ("penalty", "C", "gamma")


@dataclass(frozen=True, eq=False)
class Candidate:
    """One candidate over all folds. If a fit failed, it has ``failure`` and no figures."""

    svm: SVM
    accuracy: float | None = None  # Over all held-out rows.
    deviation: float | None = None  # Between the folds.
    relative_gap: float | None = None  # The widest.
    failure: ValueError | None = None

    def settings(self) -> dict[str, Any]:
        """What was varied, with None for a setting that has no effect."""
        penalty = resolve_penalty(self.svm.penalty)
        return {
            "penalty": penalty.name,
            "C": None if penalty.hard else self.svm.C,
            "gamma": self.svm.gamma if self.svm.kernel in KERNELS_WITH_GAMMA else None,
        }


@dataclass(frozen=True, eq=False)
class Selection:
    folds: int
    trials: tuple[Candidate, ...]

    @property
    def best(self) -> Candidate:
        """The most accurate. A tie goes to the smallest C, and then to the first."""
        scored = [trial for trial in self.trials if trial.accuracy is not None]
        return min(scored, key=lambda trial: (-(trial.accuracy or 0), _strength(trial.svm)))


def _strength(svm: SVM) -> float:
    return math.inf if resolve_penalty(svm.penalty).hard else svm.C


def candidates(
    base: SVM, penalties: Sequence[PenaltyLike], Cs: Sequence[float], gammas: Sequence[float | str]
) -> list[SVM]:
    """Each combination that gives another model: the hard margin has no C, for one."""
    Cs = list(dict.fromkeys(map(checked_C, Cs)))
    gammas = [g if isinstance(g, str) else number("gamma", g, above=0) for g in gammas]
    gammas = list(dict.fromkeys(gammas if base.kernel in KERNELS_WITH_GAMMA else gammas[:1]))
    return [
        clone(base).set_params(penalty=penalty, C=C, gamma=gamma)
        for penalty in penalties
        for C, gamma in product(Cs[:1] if resolve_penalty(penalty).hard else Cs, gammas)
    ]


def stratified_folds(codes: np.ndarray, count: int) -> list[Fold]:
    """Shuffled with a fixed seed. ``codes`` are the rows' class numbers."""
    sizes = np.sort(np.bincount(codes))
    if whole("The number of folds", count, least=2) > sizes[-1]:
        raise InputError(
            f"{count} folds need a class of {count} rows, and the largest has {sizes[-1]}. "
            "Use fewer folds."
        )
    if sizes[-2] < 2:
        raise InputError("Cross-validation needs two classes of two rows or more. Add rows.")
    with silenced(UserWarning):  # Of classes with fewer rows than folds, which the caller reports.
        return list(StratifiedKFold(count, shuffle=True, random_state=0).split(codes, codes))


def cross_validate(
    svms: Sequence[SVM],
    X: Matrix,
    codes: np.ndarray,
    classes: tuple[str, ...],
    folds: Sequence[Fold],
    scale: str | None = None,
    progress: Callable[[float, float, str], None] = lambda done, total, text: None,
) -> Selection:
    """Score each candidate on each fold, with a scaling learnt from that fold's training rows."""
    front = [("scale", Scaler(scale, can_shift(X)))] if scale else []
    model = Pipeline([*front, ("svm", svms[0])])
    grid = [{f"svm__{name}": getattr(svm, name) for name in _VARIED} for svm in svms]
    search = PathSearchCV(model, {}, scoring=_rows_right, cv=folds)
    with silenced(UserWarning):  # scikit-learn takes many small classes for a regression.
        table = search._trials(
            grid,
            *search._rows_and_folds(X, codes, {}),
            lambda done, total: progress(done, total, f"fit {done} of {total}"),
        )
    sizes = np.array([len(test) for _, test in folds])
    trials = [_pooled(svm, line, sizes, classes) for svm, line in zip(svms, table, strict=True)]
    if all(failures := [trial.failure for trial in trials]):
        raise cast(ValueError, failures[0])
    return Selection(len(folds), tuple(trials))


def _rows_right(model: Pipeline, X: Matrix, codes: np.ndarray) -> int:
    return int(np.count_nonzero(model.predict(X) == codes))


def _pooled(svm: SVM, line: list[Trial], sizes: np.ndarray, classes: tuple[str, ...]) -> Candidate:
    for trial in line:
        if error := trial.error or trial.scoring_error:
            if isinstance(error, NotSeparableError) and error.classes:
                error.name_classes(*(classes[int(code)] for code in error.classes))
            if not isinstance(error, InputError | SolverFailure):
                raise error
            return Candidate(svm, failure=error)
    right = np.array([trial.test[None] for trial in line])
    accuracy, deviation = float(right.sum() / sizes.sum()), float((right / sizes).std())
    return Candidate(svm, accuracy, deviation, max(trial.gap for trial in line))
