"""One cache of kernel columns for many subsets of the rows, such as the folds of a search."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp._kernels.cache import KernelCache
from svmqp._kernels.columns import Columns

if TYPE_CHECKING:
    from svmqp._kernels.gram import Gram


def reading_from(whole: Gram, rows: np.ndarray, gram: Gram) -> Gram:
    """``gram``, which is K on these ``rows`` of ``whole``, with the columns that ``whole`` keeps.

    The two may centre the rows differently, and so round an entry differently. A product can hold
    entries of both, so the view answers for the larger error.
    """
    view = gram.with_cache(0)
    borrowed = np.broadcast_to(whole.entry_error, whole.n)[rows]
    view._cache, view.entry_error = None, np.maximum(gram.entry_error, borrowed)
    view = view.with_cache(0)
    view._cache = _SharedCache(view.origin, whole.cache, rows)
    return view


class _SharedCache(KernelCache):
    def __init__(self, gram: Gram, whole: KernelCache, rows: np.ndarray) -> None:
        super().__init__(gram, whole.cache_bytes)
        self.whole, self.index = whole, rows

    @cached_property
    def columns(self) -> Any:
        return _SomeRows(self.whole.columns, self.index)

    @cached_property
    def spare(self) -> np.ndarray:
        return self.whole.spare


class _SomeRows:
    """Whole columns on more rows than the problem has, numbered and cut as the problem's own."""

    def __init__(self, whole: Columns, index: np.ndarray) -> None:
        self.whole, self.index = whole, index

    def times(self, columns: np.ndarray, beta: np.ndarray) -> np.ndarray:
        return self.whole.times(self.index[columns], beta)[self.index]

    def square(self, positions: np.ndarray) -> np.ndarray:
        return self.whole.square(self.index[positions])

    def __getattr__(self, name: str) -> Any:
        return getattr(self.whole, name)
