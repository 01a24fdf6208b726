"""The model on the rows that are not set aside, and its Newton direction: Σ β φ(x), or w itself."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from scipy.linalg.blas import dtrsm

from svmqp import _costs
from svmqp._kernels.columns import Columns
from svmqp._kernels.dots import COMPILED_ROWS
from svmqp._kernels.given import StoredGram
from svmqp._kernels.kernel import Matrix
from svmqp._kernels.linear import LinearGram
from svmqp._problem.problem import Problem
from svmqp._solvers.newton.systems import (
    Free,
    factor_by_rows,
    factor_cost,
    iterate_by_rows,
)

#: A system of this size is always factored.
SMALL_SYSTEM = 500
#: The rank of a preconditioner. A higher one saves products, and costs its square to form.
LARGEST_RANK = 700


@dataclass(frozen=True, eq=False)
class Direction:
    """Changes to the scores and the offsets, ‖Δw‖², and <w − Σ λ y x, Δw>."""

    scores: np.ndarray
    offsets: np.ndarray
    norm: float
    slope: float


class NewtonModel(ABC):
    """``coefficients`` is w, or a β for each constraint. Other vectors follow ``rows``."""

    #: The β at the end of the last direction.
    target: np.ndarray

    def __init__(self, problem: Problem, coefficients: np.ndarray) -> None:
        self.problem, self.coefficients, self.rows = problem, coefficients, np.empty(0, dtype=int)
        self.largest = largest_system(problem)
        #: Whether the last solve was iterative, and the products that the last such solve took.
        self.iterates, self.products = False, 5
        #: An estimate of the nanoseconds spent so far.
        self.work = 0.0

    def proposal(self) -> np.ndarray:
        """The coefficients to prove."""
        return self.coefficients.copy()

    @abstractmethod
    def all_scores(self) -> np.ndarray:
        """<w, x> for every constraint."""

    @abstractmethod
    def norm(self, scores: np.ndarray) -> float:
        """‖w‖², or twice the elastic net, given ``all_scores``."""

    @abstractmethod
    def unsettled(self, beta: np.ndarray) -> np.ndarray | bool:
        """The rows that cannot be set aside with their multipliers held at ``beta``."""

    @abstractmethod
    def keep_to(self, rows: np.ndarray, beta: np.ndarray, last: np.ndarray) -> None:
        """Hold the other rows at ``beta``. ``last`` is the last ``target``, on all rows."""

    @abstractmethod
    def direction(self, beta: np.ndarray, free: Free) -> Direction:
        """The Newton direction, given β = y·λ(v)."""

    @abstractmethod
    def advance(self, length: float) -> None:
        """Move along the last direction."""


def largest_system(problem: Problem) -> float:
    """The size at which a matrix and its factor fill a quarter of the cache."""
    return max(math.sqrt(problem.gram.cache.cache_bytes / 4 / 16), SMALL_SYSTEM)


class KernelModel(NewtonModel):
    """``ahead`` holds K·(target − β), so that a step costs only the columns that change."""

    def __init__(self, problem: Problem, beta: np.ndarray) -> None:
        super().__init__(problem, beta)
        self.gram, self.cache = problem.gram, problem.gram.cache

    def all_scores(self) -> np.ndarray:
        return self.problem.unfold(self.cache.product(self.problem.fold(self.coefficients)).scores)

    def norm(self, scores: np.ndarray) -> float:
        return float(self.coefficients @ scores)

    def unsettled(self, beta: np.ndarray) -> np.ndarray:
        return self.coefficients != beta

    def keep_to(self, rows: np.ndarray, beta: np.ndarray, last: np.ndarray) -> None:
        self.target, self.ahead = self.coefficients[rows], np.zeros(len(rows))
        if np.array_equal(rows, self.rows):
            return
        self.rows, self.index = rows, rows % self.gram.n
        distinct, self.places = np.unique(self.index, return_inverse=True)
        # Dear columns are best computed once, whole, and read from the cache.
        dear = self.gram.entry_cost > _costs.KEEPING and len(self.cache.columns.owners) > len(rows)
        if dear or len(distinct) == self.gram.n:
            self.columns, self.places = self.cache.columns, self.index
        else:
            space = self.cache.spare[: len(self.cache.spare) // 2]
            self.columns = Columns(self.gram, distinct, space)

    def direction(self, beta: np.ndarray, free: Free) -> Direction:
        J, pinned = free.rows, beta.copy()
        pinned[J] = self.target[J]
        self.ahead += self._times(slice(None), pinned - self.target)
        self.target, lag = pinned, beta[J] - pinned[J]
        if len(J):
            free = replace(free, imbalance=free.imbalance + lag @ free.A)
            u, offsets = self._solve(free, lag / free.D - self.ahead[J])
            self.target[J] += u
            self.ahead += self._times(J, u)
        else:
            offsets = free.imbalance / free.ridge
        own = self.coefficients[self.rows]
        norm, slope = (self.target - own) @ self.ahead, (own - beta) @ self.ahead
        return Direction(self.ahead.copy(), offsets, max(norm, 0.0), slope)

    def advance(self, length: float) -> None:
        own = self.coefficients[self.rows]
        self.coefficients[self.rows] = self.target - (1 - length) * (self.target - own)
        self.ahead *= 1 - length

    def _times(self, positions: np.ndarray | slice, beta: np.ndarray) -> np.ndarray:
        folded = np.bincount(self.index[positions], beta)
        used = np.flatnonzero(folded)
        self.work += len(used) * self.columns.height * self.gram.entry_cost
        return self.columns.times(used, folded[used])[self.places]

    def _solve(self, free: Free, R: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        J, index, gram = free.rows, self.index[free.rows], self.gram
        self.iterates = len(J) > self.largest
        if self.iterates:
            U = uncentred(self._low_rank(index))
            u, offsets, self.products = iterate_by_rows(
                free, R, lambda u: self._times(J, u)[J], U, gram.diagonal[index]
            )
            return u, offsets
        self.work += factor_cost(len(J))
        cached = gram.entry_cost > _costs.KEEPING / 3 and gram.n >= COMPILED_ROWS
        K = self.columns.square(self.places[J]) if cached else gram.square(index)
        return factor_by_rows(free, R, K)

    def _low_rank(self, rows: np.ndarray) -> np.ndarray:
        """U in Nyström's approximation K ≈ UUᵀ, from evenly spaced rows."""
        rank = int(min(LARGEST_RANK, len(rows) / 4, self.largest**2 / len(rows))) + 1
        sample = rows[np.linspace(0, len(rows) - 1, rank).astype(int)]
        factor = StoredGram(self.gram.square(sample)).factor()
        if not len(factor.pivots):
            return np.zeros((len(rows), 1))
        K = self.gram.block(rows, sample[factor.pivots])
        self.work += K.size * rank * _costs.DENSE_TERM
        return dtrsm(1.0, factor.features[factor.pivots], K.T, lower=1, overwrite_b=1).T


def uncentred(Z: Matrix) -> LinearGram:
    return LinearGram(Z, np.zeros(Z.shape[1]))


def scaled_columns(Z: LinearGram, factors: np.ndarray) -> LinearGram:
    if not Z.sparse:
        return uncentred(Z.Z * factors)
    rows = Z.Z
    values = rows.data * factors[rows.indices]
    return uncentred(sp.csr_array((values, rows.indices, rows.indptr), shape=rows.shape))
