"""The linear algebra of a Newton step, in the size d + 1 or the size n.

Both systems solve, for a positive diagonal D and the margins m = y <w, x> − B c,

    Δm + D Δλ = R,    w + Δw = Σ (λ + Δλ) y x,    Bᵀ(λ + Δλ) = r.

Where a row has two constraints, they are eliminated into one, so that the size stays the same.
Constraints G w ≥ h are more rows, with y = 1 and no offset. Only the system in d + 1 takes them.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtrs

from svmqp._kernels.kernel import Matrix
from svmqp._kernels.linear import LinearGram
from svmqp._resources import cores
from svmqp._rounding import EPS

# From this size, a factorisation gains from more than one thread.
_THREADED_SIZE = 700
# The first regularisation is about the rounding in a factorisation, in units of EPS·√size. Each
# failure multiplies it by the second figure: a larger one fails less often, and costs more digits.
_FIRST_RIDGE, _RIDGE_GROWTH = 4, 30

Values = np.ndarray | float


@dataclass(frozen=True, eq=False)
class Step:
    """Changes to the model (w, or β for a kernel), the offsets c, the margins and λ."""

    model: np.ndarray
    offsets: np.ndarray
    margins: np.ndarray
    lam: np.ndarray

    def plus(self, other: Step, times: float = 1.0) -> Step:
        return Step(
            self.model + times * other.model,
            self.offsets + times * other.offsets,
            self.margins + times * other.margins,
            self.lam + times * other.lam,
        )


class Cholesky:
    """Factors matrix + diag(shift), scaled to a unit diagonal and regularised until definite."""

    def __init__(self, matrix: np.ndarray, shift: np.ndarray) -> None:
        diagonal = matrix.diagonal() + shift
        self.scale = 1 / np.sqrt(diagonal)
        ridge = 0.0
        while ridge < 1:
            unit = matrix * self.scale
            unit *= self.scale[:, None]
            np.fill_diagonal(unit, 1 + ridge)
            with cores.lent() if len(unit) >= _THREADED_SIZE else nullcontext():
                self.factor, failed = dpotrf(unit.T, lower=1, overwrite_a=1, clean=0)
            if not failed:
                return
            ridge = max(_RIDGE_GROWTH * ridge, _FIRST_RIDGE * EPS * np.sqrt(len(unit)))
        raise np.linalg.LinAlgError("The Newton system is not finite.")

    def solve(self, right: np.ndarray) -> np.ndarray:
        scale = self.scale if right.ndim == 1 else self.scale[:, None]
        return dpotrs(self.factor, right * scale, lower=1)[0] * scale

    def inverse_root(self, right: np.ndarray) -> np.ndarray:
        """Turns columns of white noise into noise whose covariance is the matrix's inverse."""
        return dtrtrs(self.factor, right, lower=1, trans=1)[0] * self.scale[:, None]


class System(ABC):
    """``y`` and ``B`` have ``copies`` lines for each row."""

    D: np.ndarray

    def __init__(self, y: np.ndarray, B: np.ndarray, copies: int) -> None:
        self.y, self.copies = y, copies
        #: A score's offset is ``signs @ c``. The first column, if there is one, is all ones.
        self.signs = B * y[:, None]

    def fold(self, values: np.ndarray) -> np.ndarray:
        return values if self.copies == 1 else np.add(*np.split(values, 2))

    def margins(self, model: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        scores = self.scores(model)
        if self.copies == 2:
            scores = np.concatenate([scores, scores])
        if len(offsets) == 1:  # The usual case needs no product.
            return self.y * (scores - offsets[0])
        return self.y * (scores - self.signs @ offsets)

    @abstractmethod
    def first_model(self, lam: np.ndarray) -> np.ndarray:
        """A model that the system can start from, at these multipliers."""

    @abstractmethod
    def scores(self, model: np.ndarray) -> np.ndarray:
        """<w, x> for each row."""

    @abstractmethod
    def factor(self, D: np.ndarray) -> None:
        """Prepare to solve with this diagonal."""

    @abstractmethod
    def solve(self, R: np.ndarray, lam: Values, model: Values, r: Values) -> Step:
        """The step from λ and the model that meets the three equations above."""

    def refined(self, step: Step, R: np.ndarray, lam: Values, model: Values, r: Values) -> Step:
        """One round of iterative refinement."""
        left = R - step.margins - self.D * step.lam
        return step.plus(self.solve(left, lam + step.lam, model + step.model, r))


class TallSystem(System):
    """Eliminates Δλ, which leaves diag(1, …, 1, 0) + Aᵀ D⁻¹ A for A = [diag(y) Z, −B]."""

    def __init__(self, rows: LinearGram, y: np.ndarray, B: np.ndarray, copies: int = 1) -> None:
        super().__init__(y, B, copies)
        self.rows = rows
        self.identity = np.append(np.ones(rows.d), np.zeros(B.shape[1]))

    def first_model(self, lam: np.ndarray) -> np.ndarray:
        return np.zeros(self.rows.d)

    def scores(self, model: np.ndarray) -> np.ndarray:
        return self.rows.scores(model)

    def factor(self, D: np.ndarray) -> None:
        self.D = D
        self.cholesky = Cholesky(self._moments(D), self.identity)

    def _moments(self, D: np.ndarray) -> np.ndarray:
        """Aᵀ D⁻¹ A."""
        self.theta = 1 / D
        size = len(self.identity)
        moments = self.rows.moments(self.fold(self.theta))[:size, :size]
        if size > len(moments):  # A ν form has a second offset.
            weighted = self.theta * self.signs[:, 1]
            last = np.append(self.rows.combine(self.fold(weighted)), weighted @ self.signs)
            moments = np.block([[moments, last[:-1, None]], [last]])
        return moments

    def solve(self, R: np.ndarray, lam: Values, model: Values, r: Values) -> Step:
        right = self._transposed(lam + self.theta * R)
        d = self.rows.d
        right[:d] -= model
        right[d:] -= r
        change = self.cholesky.solve(right)
        margins = self.margins(change[:d], -change[d:])
        return Step(change[:d], -change[d:], margins, self.theta * (R - margins))

    def _transposed(self, lam: np.ndarray) -> np.ndarray:
        """Σ λ y x, and then Bᵀλ."""
        beta = self.y * lam
        return np.append(self.rows.combine(self.fold(beta)), beta @ self.signs)


class ConstrainedSystem(TallSystem):
    """The rows of G follow the margin constraints in D, R, λ and the margins."""

    def __init__(
        self, rows: LinearGram, y: np.ndarray, B: np.ndarray, G: Matrix, copies: int = 1
    ) -> None:
        super().__init__(rows, y, B, copies)
        self.G = LinearGram(G, np.zeros(rows.d))

    def margins(self, model: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return np.append(super().margins(model, offsets), self.G.scores(model))

    def _moments(self, D: np.ndarray) -> np.ndarray:
        n, d = len(self.y), self.rows.d
        moments = super()._moments(D[:n])
        self.theta = 1 / D
        moments[:d, :d] += self.G.moments(self.theta[n:])[:d, :d]
        return moments

    def _transposed(self, lam: np.ndarray) -> np.ndarray:
        sums = super()._transposed(lam[: len(self.y)])
        sums[: self.rows.d] += self.G.combine(lam[len(self.y) :])
        return sums


class WideSystem(System):
    """Eliminates Δw, which leaves K + D. The model must start as, and stays, Σ λ y x.

    Given ``rows``, the model is an explicit w, which keeps digits that Σ λ y x would lose.
    """

    def __init__(
        self, K: np.ndarray, y: np.ndarray, B: np.ndarray, rows: LinearGram | None = None
    ) -> None:
        super().__init__(y, B, len(y) // len(K))
        self.K, self.rows = K, rows

    def first_model(self, lam: np.ndarray) -> np.ndarray:
        return self._model(self.fold(self.y * lam))

    def _model(self, beta: np.ndarray) -> np.ndarray:
        return self.rows.combine(beta) if self.rows else beta

    def scores(self, model: np.ndarray) -> np.ndarray:
        return self.rows.scores(model) if self.rows else self.K @ model

    def factor(self, D: np.ndarray) -> None:
        self.D = D
        self.cholesky = Cholesky(self.K, D if self.copies == 1 else 1 / self.fold(1 / D))
        self.per_offset = np.array([self._inverse(line) for line in self.signs.T])
        self.per_offset = self.per_offset.reshape(-1, len(D))
        self.coupling = np.linalg.inv(self.per_offset @ self.signs)

    def _inverse(self, right: np.ndarray) -> np.ndarray:
        """(K + D)⁻¹ right, with K repeated for the copies."""
        if self.copies == 1:
            return self.cholesky.solve(right)
        first, second = np.split(right, 2)
        D1, D2 = np.split(self.D, 2)
        total = self.cholesky.solve((first * D2 + second * D1) / (D1 + D2))
        apart = first - second
        return np.concatenate([(total * D2 + apart) / (D1 + D2), (total * D1 - apart) / (D1 + D2)])

    def solve(self, R: np.ndarray, lam: Values, model: Values, r: Values) -> Step:
        beta = self._inverse(self.y * R)
        offsets = self.coupling @ (r - (self.y * lam) @ self.signs - beta @ self.signs)
        beta += offsets @ self.per_offset
        moved = self._model(self.fold(beta))
        return Step(moved, offsets, self.margins(moved, offsets), self.y * beta)
