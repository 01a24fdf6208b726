"""A table of any format, as named columns of cells."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from svmqp._data import limits
from svmqp._data.cells import Cells
from svmqp._data.source import Source, listed, quoted

#: From the positions of some columns to their cells, as the file spells them.
Reread = Callable[[list[int]], Iterable[np.ndarray]]


class Table(dict[str, Cells]):
    """Columns by name. Most arrive as floats, which is fast, and are read as text on demand."""

    separator = ","
    header = True
    sparse = False
    row_names = False  # The first column is R's or pandas' index.
    decimal: str | None = None  # the mark with which the floats were parsed
    weights: Cells | None = None  # ARFF's
    label: str | None = None  # KEEL's @outputs
    unused: frozenset[str] = frozenset()  # not among KEEL's @inputs
    is_workbook = False
    empty_lines: Sequence[int] = ()  # of rows with no value, which are not among the columns' rows

    def __init__(
        self,
        source: Source,
        names: list[str],
        lines: np.ndarray,
        arrays: Iterable[np.ndarray],
        reread: Reread,
    ) -> None:
        if not len(lines):
            raise source.error("there is a header but no data. Export the rows too.")
        self.source = source
        self.reread = reread
        names = [name or f"column {position}" for position, name in enumerate(names, 1)]
        #: The names that the header has more than once.
        self.repeated = [name for name, count in Counter(names).items() if count > 1]
        for name, cells in zip(_made_distinct(names), arrays, strict=True):
            self[name] = Cells(source, name, lines, cells)
        if self.repeated:
            found = f"the header repeats {listed(map(quoted, self.repeated))}"
            later = [quoted(new) for new, old in zip(self, names, strict=True) if new != old]
            source.notice(f"{found}. The later columns are called {listed(later)}.")
        self.as_text([column.name for column in self.values() if _needs_text(column)])

    @property
    def lines(self) -> np.ndarray:
        return next(iter(self.values())).lines

    def text(self, name: str) -> np.ndarray:
        """Return a column's cells as the file has them, and leave the column as it is."""
        (cells,) = self.reread([list(self).index(name)])
        return cells

    def keep(self, kept: np.ndarray) -> None:
        """Remove the other rows."""
        reread = self.reread
        self.reread = lambda positions: (cells[kept] for cells in reread(positions))
        self.update({name: column.keep(kept) for name, column in self.items()})
        self.weights = self.weights and self.weights.keep(kept)

    def as_text(self, names: Iterable[str]) -> list[Cells]:
        """Turn the columns back into text, and return them."""
        wanted = dict.fromkeys(names)
        parsed = {
            position: column
            for position, column in enumerate(self.values())
            if column.name in wanted and column.parsed
        }
        if parsed:
            for column, cells in zip(parsed.values(), self.reread(list(parsed)), strict=True):
                self[column.name] = replace(column, cells=cells)
        return [self[name] for name in wanted]


def floats(values: pd.Series) -> np.ndarray:
    """Return the numbers; or else infinities, in whose place `Table` reads the text."""
    if values.dtype.kind in "iuf":
        return values.to_numpy(float, na_value=np.nan)
    return np.full(len(values), np.inf)


def check_size(source: Source, columns: int, cells: float) -> None:
    source.limit(columns, limits.MAX_COLUMNS, "columns", "Use the LIBSVM format.")
    source.limit_by_memory(cells, "cells", "Use a sample, or the LIBSVM format.")


def _needs_text(column: Cells) -> bool:
    """A value past the limit is either a stand-in from `floats`, or must be quoted in an error."""
    return column.parsed and bool((np.abs(np.asarray(column.cells)) >= limits.MAX_VALUE).any())


def _made_distinct(names: list[str]) -> Iterator[str]:
    """Call a second "flow" "flow.1", as pandas and R do."""
    taken = set(names)
    repeats: dict[str, int] = {}
    for name in names:
        if name not in repeats:
            repeats[name] = 0
            yield name
            continue
        repeats[name] += 1
        while f"{name}.{repeats[name]}" in taken:
            repeats[name] += 1
        yield f"{name}.{repeats[name]}"
