"""The tasks. Each states its margin constraints  y <w, x> − (B c) ≥ m − ξ, and labels its scores.

    task             constraints                  m         B      c        r
    classification   one for each row             1         y      b        0
      with ν                                      0         y, 1   b, ρ     0, C ν S
    regression       each row with y = +1, −1     y t − ε   y      b        0
      with ν                                      y t       y, 1   b, −ε    0, C ν S
    one_class        one for each row, y = +1     0         1      b        C ν S

S is the total weight of the rows, and t their targets. Without an intercept there is no b.

Each constraint has its row's weight s, but for a quantile q of a regression. The side y = +1, whose
slack is that of a target above the fit, then has the weights 2 q s, and the other 2 (1 − q) s.
"""

from __future__ import annotations

import math
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from svmqp._exceptions import ClassesError, InputError
from svmqp._problem.inputs import checked_labels, checked_targets, weighted_classes
from svmqp._rounding import EPS, two_sum
from svmqp._validation import number

#: The quantile at which both sides of a regression weigh the same.
MEDIAN = 0.5
# A one-class score within this share of ρ is on the boundary. It is far above the rounding of a
# score, so that any program agrees on those rows, and far below what a fit's tolerance resolves.
_ON_BOUNDARY = 1e-9


@dataclass(frozen=True, eq=False)
class Margins:
    """The sign, wanted margin and weight of each constraint, on the rows of positive weight."""

    y: np.ndarray
    margins: np.ndarray
    weights: np.ndarray
    #: How far ``margins`` are from their exact values.
    margin_rounding: np.ndarray | float = 0.0
    copies: int = 1
    classes: np.ndarray | None = None
    targets: np.ndarray | None = None
    epsilon: float | None = None


class Task(ABC):
    """What a model is for. Other code asks these properties, and never compares the name."""

    name: ClassVar[str]
    #: What a summary calls the task's ν form, and the place where a row's slack begins.
    nu_name: ClassVar[str]
    edge: ClassVar[str]
    #: Whether y holds labels. The margin then lies at a score of ±1, or with ν at ±ρ.
    has_classes: ClassVar[bool] = False
    #: Whether y holds numbers to estimate, within a tube of half-width ε.
    has_targets: ClassVar[bool] = False
    #: Whether constraints of both signs occur. If so, b makes Σ y λ = 0, and ν brings a second
    #: offset. If not, there is no y, and b itself is the level ρ that ν sets.
    is_two_sided: ClassVar[bool] = True

    @abstractmethod
    def margins(self, y: Any, s: np.ndarray, epsilon: float, nu: float | None) -> Margins:
        """Check y, and state the constraints for rows of the weights s."""

    @abstractmethod
    def labels(self, scores: np.ndarray, classes: Any, threshold: float) -> np.ndarray:
        """Predictions, from a score for each row, or from a column of votes for each class."""

    def side_weights(self, quantile: float) -> tuple[float, float]:
        """What multiplies the weights of the constraints with y = +1, and of those with y = −1."""
        if quantile != MEDIAN:
            raise InputError(f"quantile is for task='regression', not {self.name!r}. Leave it out.")
        return 1.0, 1.0

    def threshold(self, intercept: np.ndarray) -> float:
        """The score above which a model of one binary problem gives the positive label."""
        return 0.0


class Classification(Task):
    name = "classification"
    nu_name = "ν-SVC"
    edge = "the margin"
    has_classes = True

    def margins(self, y: Any, s: np.ndarray, epsilon: float, nu: float | None) -> Margins:
        y = checked_labels(y, len(s))
        classes = weighted_classes(y, s)
        if len(classes) > 2:
            raise InputError(
                f"y has {len(classes)} classes, and a Problem takes two. "
                "Pick two, or use SVM, which fits every pair."
            )
        signs = np.where(y[s > 0] == classes[1], 1.0, -1.0)
        s = s[s > 0]
        if nu is None:
            return Margins(signs, np.ones(len(s)), s, classes=classes)
        smaller = min(math.fsum(s[signs > 0]), math.fsum(s[signs < 0]))
        # The largest feasible ν may have been rounded upwards when it was computed.
        if nu * math.fsum(s) / 2 > smaller * (1 + 2 * EPS):
            raise ClassesError(
                f"The specified nu is infeasible: nu={nu:g} is above twice the smaller class's "
                f"share of the weight. Use nu of at most {2 * smaller / s.sum():.4g}."
            )
        return Margins(signs, np.zeros(len(s)), s, classes=classes)

    def labels(self, scores: np.ndarray, classes: Any, threshold: float) -> np.ndarray:
        if scores.ndim == 1:
            return classes[(scores > threshold).astype(int)]
        return classes[scores.argmax(axis=1)]


class Regression(Task):
    name = "regression"
    nu_name = "ν-SVR"
    edge = "the edge of the tube"
    has_targets = True

    def margins(self, y: Any, s: np.ndarray, epsilon: float, nu: float | None) -> Margins:
        targets = checked_targets(y, len(s))[s > 0]
        half_width = _checked_epsilon(epsilon) if nu is None else None
        signs = np.repeat([1.0, -1.0], len(targets))
        margins, lost = two_sum(signs * np.tile(targets, 2), -(half_width or 0.0))
        weights = np.tile(s[s > 0], 2)
        return Margins(
            signs, margins, weights, np.abs(lost), copies=2, targets=targets, epsilon=half_width
        )

    def labels(self, scores: np.ndarray, classes: Any, threshold: float) -> np.ndarray:
        return scores

    def side_weights(self, quantile: float) -> tuple[float, float]:
        return 2 * quantile, 2 * (1 - quantile)


class OneClass(Task):
    name = "one_class"
    nu_name = "one-class"
    edge = "the boundary"
    is_two_sided = False

    def margins(self, y: Any, s: np.ndarray, epsilon: float, nu: float | None) -> Margins:
        if nu is None:
            raise InputError(
                "task='one_class' needs nu, the largest share of rows to leave outside."
            )
        s = s[s > 0]
        return Margins(np.ones(len(s)), np.zeros(len(s)), s)

    def labels(self, scores: np.ndarray, classes: Any, threshold: float) -> np.ndarray:
        return np.where(scores > threshold, 1, -1)

    def threshold(self, intercept: np.ndarray) -> float:
        """Below zero, even if ρ = 0, so that the training rows on the boundary are inliers."""
        return -max(_ON_BOUNDARY * abs(float(intercept[0])), sys.float_info.min)


TASKS: dict[str, Task] = {task.name: task for task in (Classification(), Regression(), OneClass())}


def checked_nu(nu: float | None) -> float | None:
    if nu is None:
        return None
    share = number("nu", nu)
    if not 0 < share <= 1:
        raise InputError(f"nu is a share of the rows, and must be above 0 and at most 1, not {nu}.")
    return share


def checked_quantile(quantile: float) -> float:
    share = number("quantile", quantile)
    if not 0 < share < 1:
        raise InputError(f"quantile must lie strictly between 0 and 1, as 0.9 does, not {share:g}.")
    return share


def _checked_epsilon(epsilon: float) -> float:
    epsilon = number("epsilon", epsilon)
    if epsilon < 0:
        raise InputError(f"epsilon is the tube's half-width, and cannot be negative: {epsilon:g}.")
    return epsilon
