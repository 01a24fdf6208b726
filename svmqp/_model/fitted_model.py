"""The record of a fitted model. Every interface predicts through it, or is written from it.

    rows → ``scores`` → ``labels``, ``decisions`` or ``probabilities``

The scores cost a pass over the kernel, and the three readings of them cost little, so a caller that
wants several readings scores the rows once. With many classes the scores are far larger than any
reading, so rows go through in ``blocks``.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from svmqp._exceptions import InputError, option
from svmqp._kernels.grouped import grouped_scores
from svmqp._kernels.kernel import Kernel, Matrix, dots
from svmqp._kernels.predict import Precision, least_precision, scores
from svmqp._model.calibration import Calibration
from svmqp._model.radii import Radii
from svmqp._model.scaling import Scaling
from svmqp._model.svc_layout import SVCLayout
from svmqp._model.weights import line_of, multiplied_out
from svmqp._problem.inputs import checked_rows, converted, needs_conversion
from svmqp._problem.tasks import Task
from svmqp._resources import slices

# The scores of one block of rows. Counting their votes takes several arrays of that size.
_BLOCK_SCORES = 2**20
# A copy of this size stays near the CPU's cache. Fewer rows would not repay a kernel's set-up.
_BLOCK_ENTRIES, _LEAST_COPIED_ROWS = 2**18, 2048


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class FittedModel:
    """All that it takes to predict. The arrays are in the order and the signs of ``layout``."""

    task: Task
    kernel: Kernel
    layout: SVCLayout
    #: The support vectors' numbers among the training rows, which are also the columns that a
    #: precomputed kernel is read at.
    support: np.ndarray
    #: The support vectors, after any scaling. Empty for a precomputed kernel.
    vectors: Matrix
    #: How many support vectors each class has.
    n_support: np.ndarray
    #: Dense, of shape (layout.lines, support vectors).
    dual_coef: np.ndarray
    #: Each binary problem's w, which then predicts in place of Σ β K. A polynomial kernel may have
    #: it on its monomials, with a line of NaN for each problem that does not. A linear model's may
    #: be sparse, or be left out: see ``_model.weights``.
    coef: Matrix | None
    intercept: np.ndarray
    #: The ``Precision`` that each problem's certificate asks of its scores.
    precision: np.ndarray
    #: The columns of a row. None if a callable kernel compares other objects.
    n_features: int | None
    #: The labels, or None if the task has none.
    classes: np.ndarray | None = None
    #: With one binary problem, the positive label goes to the scores that are above this. A format
    #: whose rule is "above zero" subtracts it from the intercept.
    threshold: float = 0.0
    #: Whether a tie of votes goes to the larger scores, and not to the first class.
    break_ties: bool = False
    #: Whether ``decisions`` has a column for each pair of classes, and not for each class.
    decides_by_pair: bool = False
    scaling: Scaling | None = None
    calibration: Calibration | None = None
    #: How far the optimum can be, for ``score_bounds``. None if that is not known.
    radii: Radii | None = None

    def scores(self, X: Matrix) -> np.ndarray:
        """Shape (rows, problems). X has passed ``unconverted_rows``, and is not yet scaled."""
        X = converted(X)
        if self.scaling is not None:
            X = checked_rows(self.scaling.apply(X), self.kernel)
        if self.coef is None:
            return self._kernel_scores(X, np.ones(len(self.intercept), dtype=bool))
        return self._explicit_scores(X, self.coef)

    def labels(self, scores: np.ndarray) -> np.ndarray:
        """Each row's class, its estimated target, or ±1 for one class."""
        if len(self.intercept) == 1:
            return self.task.labels(scores[:, 0], self.classes, self.threshold)
        votes = self.layout.votes(scores, self.break_ties)
        return self.task.labels(votes, self.classes, self.threshold)

    def decisions(self, scores: np.ndarray) -> np.ndarray:
        """The scores in the shape of scikit-learn's ``decision_function``."""
        if len(self.intercept) == 1:
            return self._zero_on_boundary(scores[:, 0])
        if self.decides_by_pair:
            return scores
        return self.layout.votes(scores, break_ties=True)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Shape (rows, classes)."""
        if self.calibration is None:
            raise InputError(no_calibration())
        return self.calibration.probabilities(self.layout, scores)

    def blocks(self, X: Matrix) -> list[slice]:
        """As many rows at a time as keep their scores small, and any copy of them."""
        rows = max(_BLOCK_SCORES // len(self.intercept), 1)
        if needs_conversion(X):
            rows = min(rows, max(_BLOCK_ENTRIES // X.shape[1], _LEAST_COPIED_ROWS))
        return slices(X.shape[0], rows)

    def predict(self, X: Matrix) -> np.ndarray:
        return self._in_blocks(self.labels, X)

    def decision_function(self, X: Matrix) -> np.ndarray:
        return self._in_blocks(self.decisions, X)

    def predict_proba(self, X: Matrix) -> np.ndarray:
        return self._in_blocks(self.probabilities, X)

    def beta(self, problem: int) -> tuple[np.ndarray, np.ndarray]:
        """A problem's positions among the support vectors, and its β on them. Some may be 0."""
        codes = np.repeat(np.arange(self.layout.count), self.n_support)
        own = self.layout.members(problem, codes)
        return own, self.layout.sign * self.dual_coef[self.layout.line(problem, codes[own]), own]

    @property
    def has_w(self) -> np.ndarray:
        """For each problem, whether it predicts from its line of ``coef``, and not from β."""
        if self.coef is None or self.kernel.is_linear:
            return np.full(len(self.intercept), self.coef is not None)
        return ~np.isnan(self.coef[:, 0])

    def w(self, problem: int) -> np.ndarray:
        """A problem's w, in its own sign. The model is linear, or the problem ``has_w``."""
        if self.coef is not None:
            return self.layout.sign * line_of(self.coef, problem)
        positions, beta = self.beta(problem)
        return beta @ self.vectors[positions]

    def weights(self) -> Matrix:
        """A linear model's ``coef``, whether or not it keeps it."""
        if self.coef is not None:
            return self.coef
        return multiplied_out(self.layout, self.n_support, self.dual_coef, self.vectors)

    def _in_blocks(self, reading: Callable[[np.ndarray], np.ndarray], X: Matrix) -> np.ndarray:
        first, *others = self.blocks(X)
        if not others:
            return reading(self.scores(X))
        start = reading(self.scores(X[first]))
        result = np.empty((X.shape[0], *start.shape[1:]), start.dtype)
        result[first] = start
        for rows in others:
            result[rows] = reading(self.scores(X[rows]))
        return result

    def _zero_on_boundary(self, scores: np.ndarray) -> np.ndarray:
        """A score that is negative and yet above the threshold must not read as an outlier's."""
        if self.threshold == 0:
            return scores
        return np.where(np.abs(scores) < -self.threshold, 0.0, scores)

    def _explicit_scores(self, X: Matrix, coef: Matrix) -> np.ndarray:
        """Score by w. The fast linear problems share one product, and any other has its own."""
        b = -self.intercept
        if self.kernel.is_linear and (len(b) > 1 or sp.issparse(coef)):
            result = dots(X, coef) - b
            alone = self.precision != Precision.FAST
        else:
            alone = self.has_w
            if alone.all():
                result = np.empty((X.shape[0], len(b)))
            else:
                result = self._kernel_scores(X, ~alone)
        for k in np.flatnonzero(alone).tolist():
            result[:, k] = scores(self.kernel, X, None, line_of(coef, k), b[k], self.precision[k])
        return result

    def _kernel_scores(self, X: Matrix, wanted: np.ndarray) -> np.ndarray:
        """Score by Σ β K. The fast problems share their kernel values, and any other has a sum."""
        kernel, layout, b = self.kernel, self.layout, -self.intercept
        vectors = self.support if kernel.is_precomputed else self.vectors
        result = np.zeros((X.shape[0], len(b)), order="F")  # As pairs are joined and counted.
        if not vectors.shape[0]:
            return result - b
        if len(b) == 1:
            return scores(kernel, X, vectors, self.dual_coef[0], b[0], self.precision[0])[:, None]
        fast = self.precision == Precision.FAST
        if (fast & wanted).any():
            if layout.shares_lines:
                sizes = self.n_support
                grouped_scores(kernel, X, vectors, self.dual_coef, sizes, layout.join, result)
                result -= b
            else:
                result = scores(kernel, X, vectors, self.dual_coef.T, b, Precision.FAST)
        for k in np.flatnonzero(wanted & ~fast).tolist():
            positions, beta = self.beta(k)
            own, factors = vectors[positions[beta != 0]], layout.sign * beta[beta != 0]
            result[:, k] = scores(kernel, X, own, factors, b[k], self.precision[k])
        return result


def no_calibration() -> str:
    flag = option("probability", is_switch=True)
    return f"This model gives no probabilities. Fit a classifier with {flag}, or svm-train -b 1."


def estimated_precision(
    kernel: Kernel, vectors: Matrix, dual_coef: np.ndarray, coef: Matrix | None, problems: int
) -> np.ndarray:
    """``precision`` for a model that was stored without one, or fitted by another program."""
    coefficients = dual_coef if coef is None else coef
    return np.full(problems, least_precision(kernel, vectors, coefficients.T))
