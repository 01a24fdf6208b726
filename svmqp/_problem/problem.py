"""One validated binary task."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from svmqp._exceptions import InputError, setting
from svmqp._kernels.gram import Gram
from svmqp._kernels.grams import checked_gram
from svmqp._kernels.kernel import Kernel, KernelLike, Matrix, resolve_kernel
from svmqp._kernels.linear import LinearGram
from svmqp._penalties.penalties import Penalty, PenaltyLike, resolve_penalty
from svmqp._pickles import public
from svmqp._problem.inputs import (
    checked_labels,
    checked_rows,
    checked_weights,
    weighted_classes,
)
from svmqp._validation import number


@public
class Problem:
    """Minimise ½‖w‖² + C·F(Σ s ξ^σ) subject to y (<w, x> − b) ≥ 1 − ξ and ξ ≥ 0.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, d)
        The rows, or the n × n matrix K when ``kernel="precomputed"``.
    y : array of shape (n,)
        Two distinct labels. The larger becomes +1.
    penalty : {"l1", "hard", "squared_sum", "squared_hinge"} or General
    C : float
    kernel : {"linear", "rbf", "poly", "precomputed"} or callable
    gamma, degree, coef0
        As in scikit-learn's ``SVC``.
    sample_weight : array of shape (n,), optional
        The weights s. Rows of weight zero are dropped.

    Attributes
    ----------
    X, y, weights
        The rows that were kept, their labels as ±1, and their weights. Every vector in a
        program, point or solution follows these rows.
    rows : ndarray
        Their numbers in the caller's X.
    classes : ndarray
        The labels that −1 and +1 stand for.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        penalty: PenaltyLike = "l1",
        C: float = 1.0,
        kernel: KernelLike = "linear",
        *,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        sample_weight: Any = None,
    ) -> None:
        self.penalty: Penalty = resolve_penalty(penalty)
        self.C = checked_C(C)
        X = checked_rows(X, kernel)
        y = checked_labels(y, X.shape[0])
        s = checked_weights(sample_weight, len(y))
        self.classes = weighted_classes(y, s)
        if len(self.classes) > 2:
            raise InputError(
                f"y has {len(self.classes)} classes, and a Problem takes two. "
                "Pick two, or use SVM, which fits every pair."
            )
        self.kernel: Kernel = resolve_kernel(kernel, gamma, degree, coef0, X, s)
        self.rows = np.flatnonzero(s)
        self.X = take_rows(X, self.rows, self.kernel)
        self.y = np.where(y[self.rows] == self.classes[1], 1.0, -1.0)
        self.weights = s[self.rows]
        self.given_rows = len(y)
        self.gram: Gram = checked_gram(self.X, self.kernel)

    def __repr__(self) -> str:
        return (
            f"Problem({self.n} rows, {self.X.shape[1]} columns, penalty={self.penalty.name!r}, "
            f"C={self.C:g}, kernel={self.kernel})"
        )

    @property
    def n(self) -> int:
        return len(self.y)

    def replace(self, *, penalty: PenaltyLike | None = None, C: float | None = None) -> Problem:
        """The same data and kernel under another penalty or another C."""
        other = copy.copy(self)
        if penalty is not None:
            other.penalty = resolve_penalty(penalty)
        if C is not None:
            other.C = checked_C(C)
        return other

    def kernel_matrix(self) -> np.ndarray:
        """K on the problem's rows, as a new n × n array."""
        if self.kernel.is_linear:
            return LinearGram(self.X, np.zeros(self.X.shape[1])).matrix()
        return self.gram.matrix()

    @property
    def linear(self) -> LinearGram | None:
        return self.gram if isinstance(self.gram, LinearGram) else None

    def _cost(self, total_slack: float) -> float:
        return self.C * self.penalty.F.value(total_slack)

    def with_delta(self, delta: float) -> Problem:
        """δ·Σ s ξ^σ in place of the penalty."""
        other = self.replace(penalty=self.penalty.plain())
        other.C = delta
        return other

    def with_gram(self, gram: Gram) -> Problem:
        other = copy.copy(self)
        other.gram = gram
        return other

    def on_features(
        self, Z: Matrix, y: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> Problem:
        """The same penalty with the linear kernel on rows Z, which are used as they are."""
        other = self.with_gram(LinearGram(Z, np.zeros(Z.shape[1])))
        other.X, other.kernel = Z, Kernel("linear")
        if y is not None and weights is not None:
            other.y, other.weights, other.rows = y, weights, np.arange(len(y))
        return other


def checked_problem(problem: Any) -> Problem:
    if not isinstance(problem, Problem):
        raise InputError(f"Expected a Problem(X, y, ...), not {type(problem).__name__}.")
    return problem


def checked_C(C: float) -> float:
    cure = f"For no slack at all, use {setting('penalty', 'hard')}."
    C = number("C", C, above=0, cure=cure)
    if not 1e-100 <= C <= 1e100:
        raise InputError(
            f"C must be from 1e-100 to 1e100, not {C:g}. {cure if C > 1 else ''}".strip()
        )
    return C


def take_rows(X: Matrix, rows: np.ndarray, kernel: Kernel) -> Matrix:
    """The training input restricted to ``rows``, which are sorted."""
    if kernel.is_precomputed and X.shape[0] != X.shape[1]:
        raise InputError(
            f"A precomputed kernel must be a square matrix, but X has shape {X.shape}. "
            "Pass K(X, X) to fit, and K(X_new, X) to predict."
        )
    if len(rows) == X.shape[0]:
        return X
    return X[np.ix_(rows, rows)] if kernel.is_precomputed else X[rows]
