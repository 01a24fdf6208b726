"""Platt's sigmoids for all the binary problems at once.

Each minimises Σ s (log(1 + exp z) − t z) over its rows, where z = slope·score + offset. The target
t is (n₊ + 1)/(n₊ + 2) for a positive row and 1/(n₋ + 2) for a negative one, which keeps the slope
finite. The method is Newton's, and each problem halves its own step until its loss falls.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from svmqp._model.calibration import Calibration
from svmqp._solvers.contract import Limits

# A problem is done when a Newton step promises to lower its mean loss by less than this.
_LEAST_GAIN = 1e-13
_MOST_STEPS, _MOST_HALVINGS = 100, 40
# The share of its promise that a step must keep.
_ARMIJO = 1e-4
# Added to the curvatures, which are at most 1/4, so that constant scores get the slope 0.
_RIDGE = 1e-12
# Scores that spread by less than this share of their size differ only by rounding.
_LEAST_SPREAD = 1e-12


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Flat arrays, with an entry for each row of each problem. No problem is without rows."""

    problems: np.ndarray
    scores: np.ndarray
    positive: np.ndarray
    weights: np.ndarray

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Over each problem's rows."""
        return np.bincount(self.problems, values)


def fit_sigmoids(rows: HeldOut, limits: Limits) -> tuple[Calibration, bool]:
    """The sigmoids, and whether they were finished in time."""
    at = rows.problems
    sizes, above = np.bincount(at), rows.sums(rows.positive)
    targets = np.where(rows.positive, ((above + 1) / (above + 2))[at], 1 / (sizes - above + 2)[at])
    centre = rows.sums(rows.scores) / sizes
    spread = np.sqrt(rows.sums((rows.scores - centre[at]) ** 2) / sizes)
    spread[spread <= _LEAST_SPREAD * np.abs(centre)] = np.inf
    loss = _Loss(rows, (rows.scores - centre[at]) / spread[at], targets)
    (slope, offset), is_finished = _minimised(loss, limits)
    slope = slope / spread
    return Calibration(slope, offset - slope * centre), is_finished


class _Loss:
    """Each problem's mean loss. A ``line`` has their slopes and their offsets, on the scores u."""

    def __init__(self, rows: HeldOut, u: np.ndarray, targets: np.ndarray) -> None:
        self.at, self.sums, self.u, self.targets = rows.problems, rows.sums, u, targets
        self.shares = rows.weights / rows.sums(rows.weights)[self.at]

    def best_flat_line(self) -> np.ndarray:
        mean = self.sums(self.shares * self.targets)
        return np.array([np.zeros(len(mean)), np.log(mean / (1 - mean))])

    def _z(self, line: np.ndarray) -> np.ndarray:
        return line[0][self.at] * self.u + line[1][self.at]

    def values(self, line: np.ndarray) -> np.ndarray:
        z = self._z(line)
        softplus = np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))
        return self.sums(self.shares * (softplus - self.targets * z))

    def newton_step(self, line: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The step, and the fall in each loss that its slope promises."""
        chance = expit(self._z(line))
        errors = self.shares * (chance - self.targets)
        curvatures = self.shares * chance * (1 - chance)
        g, h = self.sums(errors * self.u), self.sums(errors)
        mixed = curvatures * self.u
        a, b, c = self.sums(mixed * self.u) + _RIDGE, self.sums(mixed), self.sums(curvatures)
        c += _RIDGE
        step = np.array([b * h - c * g, b * g - a * h]) / (a * c - b * b)
        return step, -(g * step[0] + h * step[1])


def _minimised(loss: _Loss, limits: Limits) -> tuple[np.ndarray, bool]:
    line = loss.best_flat_line()
    values = loss.values(line)
    is_open = np.ones(len(values), dtype=bool)
    for _ in range(_MOST_STEPS):
        step, promise = loss.newton_step(line)
        is_open &= promise > _LEAST_GAIN
        if not is_open.any():
            return line, True
        lengths = is_open.astype(float)
        for _ in range(_MOST_HALVINGS):
            new_values = loss.values(line + lengths * step)
            fails = new_values > values - _ARMIJO * lengths * promise
            if not fails.any():
                break
            lengths[fails] /= 2
        is_open &= ~fails & (new_values < values)  # Otherwise rounding hides what is left to gain.
        line, values = line + lengths * step, new_values
        if limits.seconds_left() <= 0:
            break
    return line, False
