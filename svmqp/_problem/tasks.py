"""How each model states its margin constraints  y <w, x> − (B c) ≥ m − ξ.

    task             constraints                  m         B      c        r
    classification   one for each row             1         y      b        0
      with ν                                      0         y, 1   b, ρ     0, C ν S
    regression       each row with y = +1, −1     y t − ε   y      b        0
      with ν                                      y t       y, 1   b, −ε    0, C ν S
    one_class        one for each row, y = +1     0         1      b        C ν S

S is the total weight of the rows, and t their targets. Without an intercept there is no b.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._exceptions import ClassesError, InputError
from svmqp._problem.inputs import checked_labels, checked_targets, weighted_classes
from svmqp._rounding import two_sum
from svmqp._validation import number


@dataclass(frozen=True, eq=False)
class Margins:
    """The sign and the wanted margin of each constraint, on the rows of positive weight."""

    y: np.ndarray
    margins: np.ndarray
    #: How far ``margins`` are from their exact values.
    margin_rounding: np.ndarray | float = 0.0
    copies: int = 1
    classes: np.ndarray | None = None
    targets: np.ndarray | None = None
    epsilon: float | None = None


def classification(y: Any, s: np.ndarray, epsilon: float, nu: float | None) -> Margins:
    y = checked_labels(y, len(s))
    classes = weighted_classes(y, s)
    if len(classes) > 2:
        raise InputError(
            f"y has {len(classes)} classes, and a Problem takes two. "
            "Pick two, or use SVM, which fits every pair."
        )
    signs, s = np.where(y[s > 0] == classes[1], 1.0, -1.0), s[s > 0]
    if nu is not None:
        smaller = min(s[signs > 0].sum(), s[signs < 0].sum())
        if nu * s.sum() / 2 > smaller:
            raise ClassesError(
                f"The specified nu is infeasible: nu={nu:g} is above twice the smaller class's "
                f"share of the weight. Use nu of at most {2 * smaller / s.sum():.4g}."
            )
    return Margins(signs, np.full(len(signs), float(nu is None)), classes=classes)


def regression(y: Any, s: np.ndarray, epsilon: float, nu: float | None) -> Margins:
    targets = checked_targets(y, len(s))[s > 0]
    if nu is None and number("epsilon", epsilon) < 0:
        raise InputError(f"epsilon is the tube's half-width, and cannot be negative: {epsilon:g}.")
    signs, fixed = np.repeat([1.0, -1.0], len(targets)), float(epsilon) if nu is None else None
    margins, lost = two_sum(signs * np.tile(targets, 2), -(fixed or 0.0))
    return Margins(signs, margins, np.abs(lost), 2, targets=targets, epsilon=fixed)


def one_class(y: Any, s: np.ndarray, epsilon: float, nu: float | None) -> Margins:
    if nu is None:
        raise InputError("task='one_class' needs nu, the largest share of rows to leave outside.")
    return Margins(np.ones(np.count_nonzero(s)), np.zeros(np.count_nonzero(s)))


TASKS = {"classification": classification, "regression": regression, "one_class": one_class}


def checked_nu(nu: float | None) -> float | None:
    if nu is not None and not 0 < number("nu", nu) <= 1:
        raise InputError(f"nu is a share of the rows, and must be above 0 and at most 1, not {nu}.")
    return None if nu is None else float(nu)
