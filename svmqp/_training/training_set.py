"""From an estimator's input to its binary problems."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp._exceptions import InputError, setting
from svmqp._kernels.gram import Gram
from svmqp._kernels.kernel import Kernel, Matrix
from svmqp._kernels.registry import resolve_kernel
from svmqp._model.radii import distances_from
from svmqp._model.svc_layout import REST, REST_NAME, SVCLayout
from svmqp._penalties.elastic_net import checked_l1_ratio
from svmqp._penalties.penalties import Penalty, resolve_penalty
from svmqp._problem.derived import with_labels
from svmqp._problem.inputs import (
    checked_C,
    checked_labels,
    checked_rows,
    checked_weights,
    take_rows,
    weighted_classes,
)
from svmqp._problem.problem import Problem
from svmqp._problem.tasks import TASKS
from svmqp._training.settings import Settings
from svmqp._validation import choice


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Checked rows of any number of classes, with gamma and the class weights resolved once."""

    settings: Settings
    X: Matrix  # With the constant feature of ``settings.bias``, if there is one.
    y: np.ndarray
    classes: np.ndarray
    codes: np.ndarray  # Each row's position in ``classes``, or −1 if it has no weight.
    sample_weight: np.ndarray
    weights: np.ndarray  # The sample weights times the class weights.
    class_weight: np.ndarray
    penalty: Penalty
    C: float
    kernel: Kernel
    layout: SVCLayout
    names: tuple[str, ...]  # The classes, as summaries and messages spell them.

    @cached_property
    def centre(self) -> np.ndarray | None:
        """The mean row of a linear model with an intercept. Rows measured from it are shortest."""
        if not (self.kernel.is_linear and self.settings.has_free_intercept):
            return None
        return (self.weights / self.weights.sum()) @ self.X

    def lengths(self, gram: Gram, rows: np.ndarray) -> np.ndarray:
        """‖φ(x) − centre‖ for these rows, which are those of ``gram``."""
        return gram.lengths if self.centre is None else self._distances[rows]

    @cached_property
    def _distances(self) -> np.ndarray:
        assert self.centre is not None
        return distances_from(self.centre, self.X)

    def sides(self, number: int) -> tuple[str, ...]:
        """The names of a problem's negative and positive class, if it has classes."""
        first, second = self.layout.pairs[number]
        if not self.names:
            return ()
        return REST_NAME if first == REST else self.names[first], self.names[second]

    def problem(self, number: int) -> Problem:
        """One of ``layout``'s problems, whose ``rows`` are numbered as in the data."""
        settings = self.settings
        rows = self.layout.members(number, self.codes)
        positive = self.layout.pairs[number, 1]
        return Problem.borrowing(
            take_rows(self.X, rows, self.kernel),
            self.codes[rows] == positive if self.names else self.y[rows],
            self.penalty,
            self.C,
            self.kernel,
            sample_weight=self.weights_in(number, rows),
            task=settings.task,
            epsilon=settings.epsilon,
            quantile=settings.quantile,
            l1_ratio=settings.l1_ratio,
            nu=settings.nu,
            fit_intercept=settings.has_free_intercept,
            constraints=settings.constraints,
            rows=rows,
            given_rows=len(self.y),
            classes=np.array(self.sides(number)) if self.names else None,
        )

    def against_rest(self, number: int, other: Problem) -> Problem:
        """``problem``, on the checked rows and the cache of another class against the rest."""
        if other.nu is not None:  # Whether ν is feasible depends on the class.
            return self.problem(number).with_gram(other.gram)
        y = np.where(self.codes[other.rows] == self.layout.pairs[number, 1], 1.0, -1.0)
        weights, classes = self.weights_in(number, other.rows), np.array(self.sides(number))
        return with_labels(other, y, weights, classes, self.penalty)

    def weights_in(self, number: int, rows: np.ndarray) -> np.ndarray:
        if self.settings.bias is None:
            return self.weights[rows]
        return liblinear_weights(self.layout, number, self.codes, self.weights, self.sample_weight)[
            rows
        ]


def with_bias(X: Matrix, bias: float | None) -> Matrix:
    """Checked rows with LIBLINEAR's constant feature as their last column, if there is one."""
    if not bias:
        return X
    column = np.full((X.shape[0], 1), bias)
    if sp.issparse(X):
        return sp.hstack([X, sp.csr_array(column)], format="csr")
    return np.hstack([X, column])


def liblinear_weights(
    layout: SVCLayout, number: int, codes: np.ndarray, weights: np.ndarray, unweighted: np.ndarray
) -> np.ndarray:
    """The rows' weights in one of LIBLINEAR's problems, where "the rest" has no class weights."""
    if not layout.one_against_rest:
        return weights
    return np.where(codes == layout.pairs[number, 1], weights, unweighted)


def training_set(
    settings: Settings, X: Any, y: Any, sample_weight: Any, names: tuple[str, ...] | None = None
) -> TrainingSet:
    """Regression and one-class rows are all in one class, which has no name."""
    task = TASKS[settings.task]
    penalty, C = resolve_penalty(settings.penalty), checked_C(settings.C)
    X = checked_rows(X, settings.kernel)
    if not task.is_two_sided:
        y = np.ones(X.shape[0])
    y = checked_labels(y, X.shape[0], warn=True)
    s = sample_weight = checked_weights(sample_weight, len(y))
    counted = np.ones_like(s) if settings.follows_sklearn else s
    shape = settings.gamma, settings.degree, settings.coef0
    kernel = resolve_kernel(settings.kernel, *shape, X, counted)
    checked_l1_ratio(settings.l1_ratio, kernel.name)
    if task.has_classes:
        classes, class_weight, s = _weighted(settings.class_weight, y, s, counted)
        codes = np.where(s > 0, np.searchsorted(classes, y), -1)
        layout = _layout(settings, len(classes))
        if settings.bias is not None and ((s == 0) & (sample_weight > 0)).any():
            raise InputError(
                "A class_weight of 0 would leave that class's own problem with one side only. "
                "Drop its rows, or give it a small weight."
            )
        names = names or tuple(map(str, classes))
    else:
        classes, class_weight = np.zeros(1, dtype=int), np.ones(1)
        codes = np.where(s > 0, 0, -1)
        layout = SVCLayout(1)
        names = ()
    return TrainingSet(
        settings=settings,
        X=with_bias(X, settings.bias),
        y=y,
        classes=classes,
        codes=codes,
        sample_weight=sample_weight,
        weights=s,
        class_weight=class_weight,
        penalty=penalty,
        C=C,
        kernel=kernel,
        layout=layout,
        names=names,
    )


def _layout(settings: Settings, count: int) -> SVCLayout:
    against_rest = choice("multi_class", settings.multi_class, ("ovo", "ovr")) == "ovr"
    layout = SVCLayout(count, against_rest and count > 2)
    if layout.shares_lines and settings.is_constrained:
        raise InputError(
            f"With {count} classes fitted in pairs, the sign of each w depends on the order of the "
            "labels, and so would the constraints. "
            f"Use {setting('multi_class', 'ovr')}: each w then favours its own class."
        )
    return layout


def _weighted(
    setting: Any, y: np.ndarray, s: np.ndarray, counted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classes that have weight, their class weights, and each row's whole weight."""
    classes = weighted_classes(y, s)
    codes = np.searchsorted(classes, y).clip(max=len(classes) - 1)
    totals = np.bincount(codes, counted * (classes[codes] == y))
    class_weight = class_weights(setting, classes, totals)
    s = s * class_weight[codes]
    if np.count_nonzero(class_weight) < 2:
        raise InputError(
            "class_weight leaves only one class with any weight. Give two some weight."
        )
    if not class_weight.all():
        classes = weighted_classes(y, s)
    return classes, class_weight[class_weight > 0], s


def class_weights(setting: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """A weight for each class. ``totals`` are the sums of their rows' own weights."""
    if setting is None:
        return np.ones(len(classes))
    if isinstance(setting, str) and setting == "balanced":
        return totals.sum() / (len(classes) * totals)
    if not isinstance(setting, Mapping):
        raise InputError(f"class_weight must be a dict, 'balanced' or None, not {setting!r}.")
    labels = classes.tolist()
    # A fold may lack a class, so a spare key is a mistake only when a class has no key.
    spare_keys, lacking = set(setting) - set(labels), set(labels) - set(setting)
    if spare_keys and lacking:
        raise InputError(f"class_weight names {spare_keys.pop()!r}, which is not among {labels}.")
    try:
        return checked_weights([setting.get(label, 1.0) for label in labels], len(labels))
    except InputError:
        raise InputError(
            f"Each class_weight must be finite and not negative, and not all zero: {setting!r}."
        ) from None
