"""Columns of K on a fixed set of rows, with a cache of bounded size."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp import _costs
from svmqp._kernels.loops import add_lines, gather
from svmqp._resources import even_slices, parallel_map, slices

if TYPE_CHECKING:
    from svmqp._kernels.gram import Gram

# A tile's sum runs over this many columns. More would be a little quicker, and round more.
_TILE_COLUMNS = 384
# A tile that is computed only to be kept should stay in the CPU's cache until it is.
_KEPT_ENTRIES = 2**17
# From this many rows they are split among the cores, in two parts for each so many.
_SHARED_ROWS, _ROWS_IN_TWO_PARTS = 512, 2048
# A compiled sum makes its own small tiles, so its parts can be longer, and cost fewer calls.
_LONGER_IF_FUSED = 3
# In nanoseconds. Below this, one tile is quicker than two that are then copied together.
_LEAST_SHARED_SQUARE = 6e5
#: The longest running sum in a compiled loop over one tile: 24 lines, then 16 such groups.
COMPILED_SUM = 40


class Columns:
    """K[rows, j] for any j. ``rows`` is None for all of them, and ``space`` holds the cache."""

    def __init__(
        self, gram: Gram, rows: np.ndarray | None = None, space: np.ndarray | None = None
    ) -> None:
        self.gram, self.rows = gram, rows
        self.space = (np.empty(0) if space is None else space).view(gram.dtype)
        self.height = height = gram.n if rows is None else len(rows)
        # The split does not depend on the cores, so neither does the rounding.
        in_two_parts = _ROWS_IN_TWO_PARTS * (_LONGER_IF_FUSED if gram.longest_sum else 1)
        count = 1 if height < _SHARED_ROWS else 2 * math.ceil(height / in_two_parts)
        self.parts = even_slices(height, count)
        lines = min(len(self.space) // height, height)
        self.store = self.space[: lines * height].reshape(lines, height)
        self.slots = np.full(gram.n, -1)
        self.owners = np.full(lines, -1)
        self.last_used, self.clock = np.zeros(lines, dtype=int), 0
        self.spent = np.zeros(gram.n)
        #: A column is kept once this many nanoseconds an entry have been spent on it.
        is_few = self.store.nbytes <= _costs.FEW_BYTES and lines == height
        keeping = _costs.KEEPING_FEW if is_few else _costs.KEEPING
        self.keeping_cost = keeping * self.space.itemsize / 8
        self.reading_cost = _costs.READING * self.space.itemsize / 8
        #: An estimate of the nanoseconds spent so far, which is the same on every run.
        self.work = 0.0

    @cached_property
    def _sides(self) -> list[Any]:
        rows = self.rows
        return [self.gram.side(part if rows is None else rows[part]) for part in self.parts]

    @cached_property
    def _whole_side(self) -> Any:
        return self.gram.side(slice(0, self.height) if self.rows is None else self.rows)

    def narrowed(self, positions: np.ndarray) -> Columns:
        """The columns of some of these rows, on those rows. It takes over this one's space."""
        assert self.rows is not None
        other = Columns(self.gram, self.rows[positions], self.space)
        slots = self.slots[self.rows[positions]]
        # In ascending order, no line is overwritten before it has been read.
        slots = np.sort(slots[slots >= 0])
        gather(self.store, slots, positions, other.store)
        other.owners[: len(slots)], other.last_used[: len(slots)] = self.owners[slots], 1
        other.slots[self.owners[slots]] = np.arange(len(slots))
        other.spent, other.clock = self.spent, 1
        return other

    def give_up(self, entries: int) -> np.ndarray:
        """The end of this cache's space, for another use. The columns that it held are dropped."""
        self.space, given = np.split(self.space, [len(self.space) - entries])
        lines = min(len(self.space) // self.height, len(self.owners))
        dropped = self.owners[lines:]
        self.slots[dropped[dropped >= 0]] = -1
        self.store, self.owners = self.store[:lines], self.owners[:lines]
        self.last_used = self.last_used[:lines]
        return given

    def times(self, columns: np.ndarray, beta: np.ndarray) -> np.ndarray:
        """K[rows, columns] @ beta, for distinct columns. With no cache, beta may be a matrix."""
        held, beta = self.slots[columns] >= 0, beta.astype(self.gram.dtype, copy=False)
        old_slots, old_beta = self.slots[columns[held]], beta[held]
        columns, beta = columns[~held], beta[~held]
        new_slots = self._admit(columns, old_slots)
        chunks = [
            (self.gram.side(columns[some]), beta[some], new_slots[some])
            for some in slices(len(columns), _TILE_COLUMNS)
        ]
        result = np.zeros((self.height, *beta.shape[1:]))
        store = self.store

        def fill(job: tuple[slice, Any]) -> None:
            part, side = job
            # Each tile has a sum of its own, which keeps the worst case of rounding small.
            for some in slices(len(old_slots), _TILE_COLUMNS):
                sums = np.zeros(result[part].shape)
                add_lines(store, old_slots[some], old_beta[some], part.start, sums)
                result[part] += sums
            for chunk, factors, slots in chunks:
                sums = np.zeros(result[part].shape)
                self.gram.accumulate(chunk, side, factors, sums, store, slots, part.start)
                result[part] += sums

        work = self.height * (
            len(columns) * self.gram.entry_cost + len(old_slots) * self.reading_cost
        )
        self.work += work
        sides = self._sides if chunks else [None] * len(self.parts)
        jobs = list(zip(self.parts, sides, strict=True))
        parallel_map(fill, jobs, worth_it=work > _costs.LEAST_SHARED_WORK)
        kept = new_slots >= 0
        self.slots[columns[kept]], self.owners[new_slots[kept]] = new_slots[kept], columns[kept]
        return result

    def keep(self, columns: np.ndarray) -> None:
        """Put these distinct columns in ``store``, which must have room for all of K's."""
        columns = columns[self.slots[columns] < 0]
        slots, gram = np.flatnonzero(self.owners < 0)[: len(columns)], self.gram
        side = self._whole_side

        def fill(some: slice) -> None:
            self.store[slots[some]] = gram.tile(gram.side(columns[some]), side)

        work = self.height * len(columns) * gram.entry_cost
        self.work += work
        if len(columns):
            tiles = math.ceil(self.height * len(columns) / _KEPT_ENTRIES)
            parallel_map(fill, even_slices(len(columns), tiles), work > _costs.LEAST_SHARED_WORK)
        self.clock += 1
        self.slots[columns], self.owners[slots], self.last_used[slots] = slots, columns, self.clock

    def roundings(self, count: int) -> int:
        """The most roundings that a term meets in a product with this many columns.

        It meets those of its tile's sum, and one for each tile. The cached columns and the new ones
        may each end in a short tile, and one rounding is to spare.
        """
        return min(count, self.gram.longest_sum or _TILE_COLUMNS) + count // _TILE_COLUMNS + 3

    def square(self, positions: np.ndarray) -> np.ndarray:
        """K on the rows at these positions."""
        gram, index = self.gram, positions if self.rows is None else self.rows[positions]
        slots = self.slots[index]
        if gram.entry_cost < _costs.GATHERING:  # Scattered entries are no quicker to read.
            slots[:] = -1
        missing = int(np.count_nonzero(slots < 0))
        work = len(index) * (missing * gram.entry_cost + (len(index) - missing) * _costs.GATHERING)
        self.work += work
        if missing == len(index) and work < _LEAST_SHARED_SQUARE:
            # Given one array twice, NumPy computes a triangle and mirrors it, which is slow.
            return gram.tile(gram.side(index), gram.side(index))
        K = np.empty((len(index), len(index)), gram.dtype)
        side = gram.side(index) if missing else None

        def fill(some: slice) -> None:
            gather(self.store, slots[some], positions, K[some])
            new = some.start + np.flatnonzero(slots[some] < 0)
            if len(new):
                K[new] = gram.tile(gram.side(index[new]), side)

        parallel_map(fill, even_slices(len(index), 2), work > _costs.LEAST_SHARED_WORK)
        return K

    def _admit(self, columns: np.ndarray, in_use: np.ndarray) -> np.ndarray:
        """A slot for each column that has earned one, and −1 for the others."""
        self.clock += 1
        self.last_used[in_use] = self.clock
        self.spent[columns] += self.gram.entry_cost
        earned = np.flatnonzero(self.spent[columns] >= self.keeping_cost)
        earned = earned[: len(self.owners) - len(in_use)]
        slots = np.full(len(columns), -1)
        if len(earned):
            taken = np.argsort(self.last_used, kind="stable")[: len(earned)]
            evicted = self.owners[taken]
            evicted = evicted[evicted >= 0]
            self.slots[evicted], self.spent[evicted] = -1, 0.0
            slots[earned], self.last_used[taken], self.owners[taken] = taken, self.clock, -1
        return slots
