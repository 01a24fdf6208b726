"""What one job remembers of K: some columns, and its last product."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from svmqp._kernels.columns import Columns
from svmqp._kernels.repeats import Repeats
from svmqp._resources import affordable
from svmqp._rounding import EPS, LONG_UNIT, UNIT

if TYPE_CHECKING:
    from svmqp._kernels.gram import Expansion, Gram

# The rounding that updates may pile up, in roundings of a score of one, and as a multiple of what a
# fresh product would have.
_HARMLESS_ERROR, _ERROR_FACTOR = 3e5, 3
# On fewer rows, keeping columns unasked would not repay the bookkeeping.
_SMALLEST_CACHED = 400
# With fewer changes to β, looking for a multiple of the last product costs more than it saves.
_FEWEST_RESCALED = 512
# An update that needs over this share of a fresh product's columns is not worth its rounding.
_MOST_UPDATED = 0.9
# A coefficient within this many times EPS of the scaled one is taken for it, and charged as error.
_SAME_COEFFICIENT = 8


@dataclass(frozen=True, eq=False)
class Product:
    """scores = K β, to within ``error``. ``magnitude`` is Σ |β| length over all of its updates."""

    beta: np.ndarray
    scores: np.ndarray
    error: np.ndarray
    magnitude: float

    def __post_init__(self) -> None:
        for array in (self.beta, self.scores, self.error):
            array.flags.writeable = False


class KernelCache:
    """A product near the last one, or near a multiple of it, costs only the columns that differ.

    The native solvers and the certificate share it. Products are read-only, and a solver can only
    ask for one, never supply one.
    """

    def __init__(self, gram: Gram, cache_bytes: float, repeats: Repeats | None = None) -> None:
        self.gram, self.cache_bytes, self.repeats = gram, cache_bytes, repeats
        self.last = self.nothing = Product(
            np.zeros(gram.n), np.zeros(gram.n), np.zeros(gram.n), 0.0
        )
        #: The last product at a higher precision, which both bounds may need.
        self.careful: Expansion | None = None

    @cached_property
    def columns(self) -> Columns:
        """Whole columns. They have all of the cache until a solver asks for ``spare``."""
        columns = Columns(self.gram, None, self._space(self.cache_bytes))
        if self.gram.n < _SMALLEST_CACHED:  # Only columns that a solver asks to keep repay it.
            columns.keeping_cost = math.inf
        return columns

    @cached_property
    def spare(self) -> np.ndarray:
        """Half of the cache, for a solver's own columns on fewer rows."""
        half = self.cache_bytes / 2
        if self.columns.space.nbytes <= half:
            return self._space(half)
        return self.columns.give_up(len(self.columns.space) // 2)

    def _space(self, most_bytes: float) -> np.ndarray:
        """Memory is taken only as it is written."""
        return np.empty(int(affordable(min(most_bytes, 8 * self.gram.n**2)) / 8))

    def product(self, beta: np.ndarray) -> Product:
        start = self._nearest(beta)
        columns = np.flatnonzero(beta != start.beta)
        change = beta[columns] - start.beta[columns]
        if not len(columns):
            self.last = start
            return start
        gram = self.gram
        added, share = self._times(columns, change)
        scores = start.scores + added
        share = gram.entry_error + share + UNIT  # The last is the rounding of the change.
        error = start.error + gram.entry_rounding(share, columns, change) + UNIT * np.abs(scores)
        magnitude = start.magnitude + float(np.abs(change) @ gram.lengths[columns])
        self.last = Product(beta.copy(), scores, error, magnitude)
        return self.last

    def _times(self, columns: np.ndarray, beta: np.ndarray) -> tuple[np.ndarray, float]:
        """K[:, columns] β, and the rounding of its sums. Equal rows are computed once."""
        if self.repeats is None:
            return self.columns.times(columns, beta), self.columns.roundings(len(columns)) * UNIT
        first, group = self.repeats.first, self.repeats.group
        sums = Repeats(first, group[columns]).sums(beta)
        used = np.flatnonzero(sums)
        share = (self._distinct.roundings(len(used)) + 1) * UNIT + len(columns) * LONG_UNIT
        return self._distinct.times(first[used], sums[used])[group], share

    @cached_property
    def _distinct(self) -> Columns:
        return Columns(self.gram, self.repeats.first if self.repeats else None)

    def _nearest(self, beta: np.ndarray) -> Product:
        start, lengths = self.last, self.gram.lengths
        terms, changes = np.count_nonzero(beta), np.count_nonzero(beta != start.beta)
        if changes > max(terms / 2, _FEWEST_RESCALED):
            scaled = self._scaled_towards(beta)
            fewer = np.count_nonzero(beta != scaled.beta)
            if fewer < changes:
                start, changes = scaled, fewer
        allowed = _ERROR_FACTOR * (np.abs(beta) @ lengths) * self._longest + _HARMLESS_ERROR
        inexact = not start.magnitude * self._longest <= allowed  # NaN is inexact too.
        return self.nothing if inexact or changes > _MOST_UPDATED * terms else start

    def _scaled_towards(self, beta: np.ndarray) -> Product:
        """The multiple of the last product that agrees with most of β, as after a move of δ."""
        last = self.last
        common = np.flatnonzero(beta * last.beta > 0)
        if not len(common):
            return last
        factor = float(np.median(beta[common] / last.beta[common]))
        scaled = last.beta * factor
        difference = np.abs(beta - scaled)
        same = difference <= _SAME_COEFFICIENT * EPS * np.abs(beta)
        # What is passed over counts as rounding, as does the scaling of β and of the scores.
        lengths = self.gram.lengths
        passed = float((difference * same + 2 * UNIT * np.abs(scaled)) @ lengths)
        error, magnitude = last.error * factor + passed * lengths, last.magnitude * factor
        return Product(np.where(same, beta, scaled), last.scores * factor, error, magnitude)

    @cached_property
    def _longest(self) -> float:
        return float(self.gram.lengths.max())
