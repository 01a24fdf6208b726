"""K computed once, for problems on many subsets of its rows, such as the folds of a search."""

from __future__ import annotations

import numpy as np

from svmqp import _costs
from svmqp._kernels.columns import COMPILED_SUM
from svmqp._kernels.dots import COMPILED_ROWS
from svmqp._kernels.gram import Gram

# Reading a whole stretch of a line is quicker than picking over one entry in this many.
_DENSE_PICKS = 3


class SharedGram(Gram):
    """``own``, with its entries read from ``K[rows, rows]``.

    K was rounded in its own way, within ``error`` for each of its rows. The bounds answer for that,
    and ``own`` still answers for what prediction computes.
    """

    entry_cost = _costs.SHARED_ENTRY

    def __init__(self, own: Gram, K: np.ndarray, error: np.ndarray, rows: np.ndarray) -> None:
        self.own, self.K, self.rows = own, K, rows
        self.n, self.X, self.kernel = own.n, own.X, own.kernel
        self.diagonal, self.lengths = own.diagonal, own.lengths
        self.defect, self.precisions = own.defect, own.precisions
        self.entry_error = np.maximum(error[rows], own.entry_error)
        self.compiled = own.n >= COMPILED_ROWS
        self.longest_sum = COMPILED_SUM if self.compiled else None

    def side(self, index: np.ndarray | slice) -> np.ndarray:
        return np.array(self.rows[index])

    def tile(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        if not self.compiled:
            return self.K[np.ix_(left, right)]
        from svmqp._kernels.loops import gather

        values = np.empty((len(left), len(right)))
        gather(self.K, left, right, values)
        return values

    def accumulate(
        self,
        left: np.ndarray,
        right: np.ndarray,
        factors: np.ndarray,
        out: np.ndarray,
        store: np.ndarray,
        slots: np.ndarray,
        offset: int,
    ) -> None:
        if not self.compiled or factors.ndim > 1:
            return super().accumulate(left, right, factors, out, store, slots, offset)
        from svmqp._kernels.loops import add_lines

        first, span = int(right.min()), np.ptp(right) + 1
        if span < _DENSE_PICKS * len(right):
            sums = np.zeros(span)
            add_lines(self.K, left, factors, first, sums)
            out += sums[right - first]
        else:
            add_lines(self.tile(left, right), np.arange(len(left)), factors, 0, out)
        kept = slots >= 0
        if kept.any():
            store[slots[kept], offset : offset + len(out)] = self.tile(left[kept], right)

    def careful_sums(
        self, terms: np.ndarray, beta: np.ndarray, precision: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.own.careful_sums(terms, beta, precision)

    def prediction_entry_error(self, precision: int) -> np.ndarray | float:
        return self.own.prediction_entry_error(precision)
