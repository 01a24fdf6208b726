"""K for every pair of classes, with few entries computed twice.

The rows are sorted by class. A class's own block serves all of its pairs, and is kept. The block
between two classes serves one pair, so it is computed in a strip with its neighbours, and dropped.
A vector on the pairs is an array of shape (classes, rows): line j holds each row's entry in its
pair with class j.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from svmqp._kernels.gram import Expansion, Gram
from svmqp._kernels.kernel import read_only
from svmqp._kernels.predict import Precision
from svmqp._resources import parallel_map
from svmqp._rounding import UNIT

# A strip should stay near the CPU's cache. Smaller ones cost more calls.
_STRIP_ENTRIES = 2**18
# A tile of fewer rows costs less than the call that makes it. So small classes are computed
# together, in bands of about this many rows, if all of K is small enough to keep.
_BAND_ROWS, _KEPT_ENTRIES = 96, 2**19


class ClassBlocks:
    """Class c has the rows from ``starts[c]`` to ``starts[c + 1]`` of ``gram``."""

    def __init__(self, gram: Gram, starts: np.ndarray) -> None:
        self.gram, self.starts, self.sizes = gram, starts, np.diff(starts)
        self.kept = self._in_bands() if self._has_small_classes() else None
        places = np.append(0, np.cumsum(self.sizes**2))
        own = np.empty(places[-1])

        def fill(c: int) -> None:
            own[places[c] : places[c + 1]] = self._block(c, c, c + 1).ravel()

        parallel_map(fill, np.flatnonzero(self.sizes).tolist(), len(own) > _STRIP_ENTRIES)
        #: The classes' own blocks, as compiled loops take them.
        self.own = read_only(own), places, starts

    def _has_small_classes(self) -> bool:
        n = self.gram.n
        return n**2 <= _KEPT_ENTRIES and n < _BAND_ROWS * int(np.count_nonzero(self.sizes))

    def _in_bands(self) -> np.ndarray:
        """K, of which only each class's own block and those to its right are filled."""
        gram, n = self.gram, self.gram.n
        K, top = np.empty((n, n)), 0
        for bottom in self.starts.tolist():
            if bottom > top and (bottom == n or min(bottom - top, n - bottom) >= _BAND_ROWS):
                left, right = gram.side(np.arange(top, bottom)), gram.side(slice(top, n))
                K[top:bottom, top:] = gram.tile(left, right)
                top = bottom
        return K

    def _block(self, first: int, low: int, high: int) -> np.ndarray:
        gram, starts = self.gram, self.starts
        if self.kept is not None:
            return self.kept[starts[first] : starts[first + 1], starts[low] : starts[high]]
        left = gram.side(np.arange(starts[first], starts[first + 1]))
        return gram.tile(left, gram.side(slice(starts[low], starts[high])))

    def strips(self) -> list[tuple[int, int, int]]:
        """Each is a class, and a range of later classes. Together they hold every pair."""
        found, starts = [], self.starts
        for first in np.flatnonzero(self.sizes).tolist():
            low = first + 1
            while starts[low] < starts[-1]:
                end = starts[low] + _STRIP_ENTRIES // self.sizes[first]
                high = max(int(np.searchsorted(starts, end, side="right")) - 1, low + 1)
                if starts[high] > starts[low]:
                    found.append((first, low, high))
                low = high
        return found

    def strip(self, first: int, low: int, high: int) -> np.ndarray:
        return read_only(np.ascontiguousarray(self._block(first, low, high)))


class StackedGram(Gram):
    """The Gram matrices of many pairs, each on its line of ``rows``. It knows one product, Kβ."""

    def __init__(self, whole: Gram, rows: np.ndarray, beta: np.ndarray, sums: np.ndarray) -> None:
        self.n, self.beta, self.sums = rows.shape[1], beta, sums
        self.lengths, self.defect = whole.lengths[rows], whole.defect
        errors = whole.errors_on_subsets(self.n)
        self.entry_error, self.predicted = (e[rows] if np.ndim(e) else e for e in errors)

    def side(self, index: np.ndarray | slice) -> Any:
        raise TypeError("A stack of Gram matrices has no tiles.")

    def tile(self, left: Any, right: Any) -> np.ndarray:
        raise TypeError("A stack of Gram matrices has no tiles.")

    def prediction_entry_error(self, precision: int) -> np.ndarray | float:
        return self.predicted

    def coefficient_rounding(self, coefficients: np.ndarray) -> np.ndarray:
        return self.entry_rounding(UNIT, ..., coefficients)

    def expand(self, beta: np.ndarray, precision: int = Precision.FAST) -> Expansion:
        assert np.array_equal(beta, self.beta)
        # A rounding for each term, and one as the two classes' sums are added.
        error = self.entry_rounding(self.entry_error + (self.n + 1) * UNIT, ..., beta)
        return self._expansion(beta, self.sums, error, Precision.FAST)
