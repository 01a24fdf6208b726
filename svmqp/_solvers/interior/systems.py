"""The linear algebra of a Newton step, in the size d + 1 or the size n.

Both systems solve, for a positive diagonal D and the margins m = y (<w, x> − b),

    Δm + D Δλ = R,    w + Δw = Σ (λ + Δλ) y x,    yᵀ(λ + Δλ) + imbalance = 0.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtrs

from svmqp._kernels.linear import LinearGram
from svmqp._resources import EPS, cores

# From this size, a factorisation gains from more than one thread.
_THREADED_SIZE = 700


@dataclass(frozen=True, eq=False)
class Step:
    """Changes to the model (w, or β for a kernel), b, the margins and λ."""

    model: np.ndarray
    b: float
    margins: np.ndarray
    lam: np.ndarray

    def plus(self, other: Step, times: float = 1.0) -> Step:
        return Step(
            self.model + times * other.model,
            self.b + times * other.b,
            self.margins + times * other.margins,
            self.lam + times * other.lam,
        )


class Cholesky:
    """Factors matrix + diag(shift), scaled to a unit diagonal and nudged until it is definite."""

    def __init__(self, matrix: np.ndarray, shift: np.ndarray) -> None:
        diagonal = matrix.diagonal() + shift
        self.scale = 1 / np.sqrt(diagonal)
        nudge = 0.0
        while nudge < 1:
            unit = matrix * self.scale
            unit *= self.scale[:, None]
            np.fill_diagonal(unit, 1 + nudge)
            with cores.lent() if len(unit) >= _THREADED_SIZE else nullcontext():
                self.factor, failed = dpotrf(unit.T, lower=1, overwrite_a=1, clean=0)
            if not failed:
                return
            nudge = max(30 * nudge, 4 * EPS * np.sqrt(len(unit)))
        raise np.linalg.LinAlgError("The Newton system is not finite.")

    def solve(self, right: np.ndarray) -> np.ndarray:
        return dpotrs(self.factor, right * self.scale, lower=1)[0] * self.scale

    def inverse_root(self, right: np.ndarray) -> np.ndarray:
        """Turns columns of white noise into noise whose covariance is the matrix's inverse."""
        return dtrtrs(self.factor, right, lower=1, trans=1)[0] * self.scale[:, None]


class System(ABC):
    y: np.ndarray
    D: np.ndarray

    @abstractmethod
    def first_model(self, lam: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def scores(self, model: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def factor(self, D: np.ndarray) -> None: ...

    @abstractmethod
    def solve(
        self,
        R: np.ndarray,
        lam: np.ndarray | float,
        model: np.ndarray | float,
        imbalance: float = 0,
    ) -> Step: ...

    def refined(self, step: Step, R: np.ndarray, lam: np.ndarray, model: np.ndarray) -> Step:
        """One round of iterative refinement."""
        left = R - step.margins - self.D * step.lam
        return step.plus(self.solve(left, lam + step.lam, model + step.model))


class TallSystem(System):
    """Eliminates Δλ, which leaves diag(1, …, 1, 0) + Aᵀ D⁻¹ A for A = diag(y) [Z, −1]."""

    def __init__(self, rows: LinearGram, y: np.ndarray) -> None:
        self.rows, self.y = rows, y
        self.identity = np.append(np.ones(rows.d), 0.0)

    def first_model(self, lam: np.ndarray) -> np.ndarray:
        return np.zeros(self.rows.d)

    def scores(self, model: np.ndarray) -> np.ndarray:
        return self.rows.scores(model)

    def factor(self, D: np.ndarray) -> None:
        self.D, self.theta = D, 1 / D
        self.cholesky = Cholesky(self.rows.moments(self.theta), self.identity)

    def solve(
        self,
        R: np.ndarray,
        lam: np.ndarray | float,
        model: np.ndarray | float,
        imbalance: float = 0,
    ) -> Step:
        beta = self.y * (lam + self.theta * R)
        right = np.append(self.rows.combine(beta) - model, beta.sum() + imbalance)
        change = self.cholesky.solve(right)
        margins = self.y * (self.rows.scores(change[:-1]) + change[-1])
        return Step(change[:-1], -float(change[-1]), margins, self.theta * (R - margins))


class WideSystem(System):
    """Eliminates Δw, which leaves K + D. The model must start as, and stays, Σ λ y x.

    Given ``rows``, the model is an explicit w, which keeps digits that Σ λ y x would lose.
    """

    def __init__(self, K: np.ndarray, y: np.ndarray, rows: LinearGram | None = None) -> None:
        self.K, self.y, self.rows = K, y, rows

    def first_model(self, lam: np.ndarray) -> np.ndarray:
        return self.rows.combine(self.y * lam) if self.rows else self.y * lam

    def scores(self, model: np.ndarray) -> np.ndarray:
        return self.rows.scores(model) if self.rows else self.K @ model

    def factor(self, D: np.ndarray) -> None:
        self.D, self.cholesky = D, Cholesky(self.K, D)
        self.per_b = self.cholesky.solve(np.ones(len(D)))

    def solve(
        self,
        R: np.ndarray,
        lam: np.ndarray | float,
        model: np.ndarray | float,
        imbalance: float = 0,
    ) -> Step:
        beta = self.cholesky.solve(self.y * R)
        b = -float(((self.y * lam).sum() + imbalance + beta.sum()) / self.per_b.sum())
        change = self.y * (beta + b * self.per_b)
        moved = self.first_model(change)
        return Step(moved, b, self.y * (self.scores(moved) - b), change)
