"""A problem's rows split for training and scoring, with wrong labels for the training part."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv

from svmqp._driver.solution import Solution
from svmqp._exceptions import InputError
from svmqp._problem.arguments import labels_of, model_of, row_weights
from svmqp._problem.inputs import take_rows
from svmqp._problem.problem import Problem
from svmqp._training.folds import shuffled_folds
from svmqp._training.training_set import class_weights
from svmqp._validation import whole


@dataclass(frozen=True, eq=False)
class StudyFold:
    """``order`` shuffles the training rows. Noise takes the first, so more of it adds to less."""

    problem: Problem
    train: np.ndarray
    test: np.ndarray
    order: np.ndarray

    def training(self, noise: float, class_weight: Any = None) -> Problem:
        problem, labels = self.problem, self._noisy_labels(noise)
        return Problem(
            take_rows(problem.X, self.train, problem.kernel),
            labels,
            kernel=problem.kernel,
            sample_weight=self._weights(labels, class_weight),
            **model_of(problem),
        )

    def _noisy_labels(self, noise: float) -> np.ndarray:
        true = labels_of(self.problem)[self.train]
        noisy = true.copy()
        classes = self.problem.classes
        if classes is None:
            chosen = self.order[: round(noise * len(true))]
            noisy[chosen] = true[np.roll(chosen, 1)]
        else:
            for own, other in (classes, classes[::-1]):
                members = self.order[true[self.order] == own]
                noisy[members[: round(noise * len(members))]] = other
        return noisy

    def _weights(self, labels: np.ndarray, class_weight: Any) -> np.ndarray:
        """By the labels that training sees, since a weight by the true label gives that away."""
        problem, weights = self.problem, row_weights(self.problem)[self.train]
        if problem.classes is None:
            return weights
        true = (problem.y[self.train] > 0).astype(int)
        seen = (labels == problem.classes[1]).astype(int)
        # The rows' own weights may hold class weights too, which show in each class's mean.
        usual = np.bincount(true, weights) / np.bincount(true)
        weights = weights * (usual[seen] / usual[true])
        totals = np.bincount(seen, weights)
        return weights * class_weights(class_weight, problem.classes, totals)[seen]

    def score(self, solution: Solution, scorer: Any) -> float:
        problem, weights = self.problem, row_weights(self.problem)[self.test]
        X = problem.X[self.test]
        if problem.kernel.is_precomputed:
            X = X[:, self.train]
        model = _Regressor(solution) if problem.classes is None else _Classifier(solution)
        options = {"sample_weight": weights} if np.ptp(weights) else {}
        try:
            return float(scorer(model, X, labels_of(problem)[self.test], **options))
        except (AttributeError, ValueError) as error:
            raise InputError(
                f"scoring does not suit this {problem.task}, whose models give predictions and "
                f"scores but no probabilities. Choose another. The scorer said: {error}"
            ) from error


class _Regressor(RegressorMixin, BaseEstimator):
    """A solution as scikit-learn's scorers expect it."""

    def __init__(self, solution: Solution) -> None:
        self.predict = solution.predict


class _Classifier(ClassifierMixin, BaseEstimator):
    def __init__(self, solution: Solution) -> None:
        self.predict, self.decision_function = solution.predict, solution.decision_function
        self.classes_ = solution.problem.classes


def folds_of(problem: Problem, cv: Any, seed: int) -> list[StudyFold]:
    random = np.random.default_rng(whole("random_state", seed, least=0))
    rows = np.arange(len(problem.rows))
    labels = labels_of(problem)
    regression = problem.classes is None
    try:
        if isinstance(cv, Integral):
            cv = shuffled_folds(rows, None if regression else labels, int(cv), seed)
        splits = check_cv(cv, labels, classifier=not regression).split(rows, labels)
        parts = [(np.sort(rows[train]), rows[test]) for train, test in splits]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"cv cannot split these {len(rows)} rows. {error}") from error
    if not parts or not all(0 < len(train) < len(rows) and len(test) for train, test in parts):
        raise InputError("cv must give at least one split, each with rows to train and to score.")
    if not regression and any(np.ptp(problem.y[train]) == 0 for train, _ in parts):
        raise InputError("cv leaves a fold with one class to train on. Each class needs more rows.")
    return [
        StudyFold(problem, train, test, random.permutation(len(train))) for train, test in parts
    ]


def scorer_of(problem: Problem, scoring: Any) -> tuple[str, Any]:
    """The score's name, and the scorer."""
    if scoring is None:
        scoring = "r2" if problem.classes is None else "accuracy"
    if callable(scoring):
        return getattr(scoring, "__name__", "score"), scoring
    try:
        return scoring, get_scorer(scoring)
    except ValueError as error:
        raise InputError(f"scoring must be a scorer or its name. {error}") from error
