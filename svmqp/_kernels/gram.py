"""The Gram matrix K on demand: blocks, products and factors. None is stored whole."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg.lapack import dpstrf

from svmqp._kernels.cache import KernelCache
from svmqp._resources import EPS, LONG_EPS, cores, parallel_map, slices

_TILE = 256
# Scores that may be off by this much are summed again in long double, up to this many entries of K.
_HARMFUL_ERROR, _LONG_ENTRIES = 1e-9, 2**21


@dataclass(frozen=True)
class Expansion:
    """A vector w in feature space, with an estimate of the rounding in each figure."""

    scores: np.ndarray  # <w, x_i> for every row
    score_error: np.ndarray | float
    norm: float  # ‖w‖²
    norm_error: float

    def scaled(self, factor: float) -> Expansion:
        return Expansion(
            self.scores * factor,
            self.score_error * factor,
            self.norm * factor**2,
            self.norm_error * factor**2,
        )


@dataclass(frozen=True)
class Factor:
    """K ≈ ΦΦᵀ to rounding. The rows ``pivots`` of Φ form a lower triangle."""

    features: np.ndarray
    pivots: np.ndarray


class Gram(ABC):
    """K on n rows. A subclass supplies tiles, each from two ``side``s that may be used again."""

    n: int
    #: The rounding in K_ij, as a share of sqrt(K_ii K_jj).
    entry_error: np.ndarray | float = EPS
    #: Roughly the nanoseconds that one entry takes.
    entry_cost = 20.0
    _cache: KernelCache | None = None

    @abstractmethod
    def side(self, index: np.ndarray | slice) -> Any:
        """What a tile needs to know of these rows."""

    @abstractmethod
    def tile(self, left: Any, right: Any) -> np.ndarray:
        """K between two sides, in a new C-ordered array."""

    def accumulate(
        self,
        left: Any,
        right: Any,
        factors: np.ndarray,
        out: np.ndarray,
        store: np.ndarray,
        slots: np.ndarray,
        offset: int,
    ) -> None:
        """out += tileᵀ·factors. Line i is kept at store[slots[i], offset:], if slots[i] ≥ 0."""
        tile = self.tile(left, right)
        out += tile.T @ factors
        if (kept := slots >= 0).any():
            store[slots[kept], offset : offset + len(out)] = tile if kept.all() else tile[kept]

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """K[rows, columns], in a new array."""
        return self.tile(self.side(rows), self.side(columns))

    @cached_property
    def diagonal(self) -> np.ndarray:
        index = np.arange(self.n)
        blocks = (self.block(index[part], index[part]) for part in slices(self.n, 64))
        return np.concatenate([np.diag(block) for block in blocks])

    def square(self, rows: np.ndarray) -> np.ndarray:
        """K[rows, rows], in a new array."""
        if len(rows) <= 2 * _TILE:
            return self.block(rows, rows)
        K = np.empty((len(rows), len(rows)))

        def fill(part: slice) -> None:
            K[part, : part.stop] = self.block(rows[part], rows[: part.stop])
            K[: part.start, part] = K[part, : part.start].T

        parallel_map(fill, slices(len(rows), _TILE // 2)[::-1])
        return K

    def matrix(self) -> np.ndarray:
        return self.square(np.arange(self.n))

    def with_cache(self, cache_bytes: float) -> Self:
        """A view for one job, which keeps columns and its last product."""
        view = copy.copy(self)
        view._cache = KernelCache(self.origin, cache_bytes)
        return view

    @property
    def cache(self) -> KernelCache:
        return self._cache or KernelCache(self, 0)

    @property
    def origin(self) -> Gram:
        """This matrix without whatever a job has remembered."""
        return self._cache.gram if self._cache else self

    def expand(self, beta: np.ndarray) -> Expansion:
        """w = Σ β_i φ(x_i)."""
        product = self.cache.product(beta)
        scores, terms = product.scores, np.flatnonzero(beta)
        # |K_ij| ≤ sqrt(K_ii K_jj) bounds |K||β|. Sums of m terms lose about sqrt(m) roundings.
        roundings = 2 + math.sqrt(len(terms)) / 16
        error = (self.entry_error + EPS * roundings) * self.lengths * product.magnitude
        if error.max() > _HARMFUL_ERROR and 0 < self.n * len(terms) <= _LONG_ENTRIES:
            block = self.block(np.arange(self.n), terms)
            scores = (block.astype(np.longdouble) @ beta[terms]).astype(float)
            magnitude = float(np.abs(beta) @ self.lengths)
            error = (self.entry_error + LONG_EPS * roundings) * self.lengths * magnitude
            # What follows is in float64 again, on scores of at most sqrt(K_ii)·‖w‖.
            error += EPS * roundings * self.lengths * math.sqrt(abs(beta @ scores))
        norm = max(float(beta @ scores), 0.0)
        return Expansion(scores, error, norm, float(np.abs(beta) @ error))

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.sqrt(np.abs(self.diagonal))

    def factor(self) -> Factor:
        """Pivoted Cholesky, which stops at the numerical rank."""
        # With a unit diagonal, a long row cannot make a short one look like rounding.
        lengths = np.where(self.lengths > 0, self.lengths, 1.0)
        unit = self.matrix() / lengths / lengths[:, None]
        with cores.lent():
            triangle, order, rank, _ = dpstrf(unit, lower=1, tol=8 * math.sqrt(self.n) * EPS)
        features = np.zeros((self.n, max(rank, 1)))
        features[order - 1, :rank] = np.tril(triangle[:, :rank])
        return Factor(features * lengths[:, None], order[:rank] - 1)
