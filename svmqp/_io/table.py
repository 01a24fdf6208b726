"""A grid of text cells, from delimited text or ARFF, that remembers where each came from."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from svmqp._exceptions import InputError
from svmqp._io import limits
from svmqp._io.cells import MISSING, clean
from svmqp._io.source import Source, counted, quoted

ALREADY_CLEAN = re.compile(r"[!-~]*+")  # visible ASCII


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True, eq=False)
class TextColumn:
    """One column's cells. Each distinct value is stored, and later judged, only once."""

    source: Source
    name: str
    lines: np.ndarray  # the line of each row
    values: list[str]  # distinct, in order of first appearance; none is a missing marker
    codes: np.ndarray  # each row's index into values, or -1 if its cell is missing
    declared_numeric: bool | None = None

    @classmethod
    def of(cls, source: Source, name: str, lines: np.ndarray, cells: Sequence[str]) -> TextColumn:
        raw_codes, raw = pd.factorize(np.asarray(cells, dtype=object))
        if MISSING.isdisjoint(raw) and ALREADY_CLEAN.fullmatch("".join(raw)):
            return cls(source, name, lines, list(raw), raw_codes)
        cleaned = [None if cell in MISSING else cell for cell in map(clean, raw)]
        codes, values = pd.factorize(np.array(cleaned, dtype=object))
        return cls(source, name, lines, list(values), codes[raw_codes])

    @property
    def title(self) -> str:
        return self.name if self.name.startswith("column ") else f"column {quoted(self.name)}"

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.values))

    def keep(self, kept: np.ndarray) -> TextColumn:
        """Return the column without the other rows, and without values that only they hold."""
        if kept.all():
            return self
        cells = self.spread(self.values, "", object)[kept].tolist()
        column = TextColumn.of(self.source, self.name, self.lines[kept], cells)
        return replace(column, declared_numeric=self.declared_numeric)

    def spread(self, per_value: Iterable[Any], if_missing: Any, dtype: type) -> np.ndarray:
        """Turn one result per distinct value into one per row."""
        return np.array([*per_value, if_missing], dtype=dtype)[self.codes]

    def error(self, value: str, message: str) -> InputError:
        """Return an error about the first cell that holds the value."""
        line = self.lines[np.argmax(self.codes == self.values.index(value))]
        return self.source.error(f"{quoted(value)} {message}", line, self.title)


@dataclass(frozen=True, eq=False)
class Table:
    source: Source
    columns: list[TextColumn]
    header: bool
    separator: str
    row_names: bool = False  # the first column is R's or pandas' index


def split_rows(source: Source, lines: Iterable[str], first: int = 1, **dialect: Any) -> list[Row]:
    """Split lines into cells and leave out empty rows. The lines are numbered from `first`."""
    # Without strict, an unclosed quote would swallow the rest of the file in silence.
    reader = csv.reader(
        (f"{line}\n" for line in lines), skipinitialspace=True, strict=True, **dialect
    )
    rows, line, size = [], first, 0
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                rows.append(Row(line, cells))
                size += len(cells)
                check_size(source, len(cells), size)
            line = first + reader.line_num
    except csv.Error as error:
        raise source.error(
            f"the row cannot be split into cells ({error}). Check its quotation marks.", line
        ) from error
    return rows


def check_size(source: Source, columns: int, cells: int) -> None:
    if columns > limits.MAX_COLUMNS or cells > limits.MAX_CELLS:
        raise source.error(
            f"more than the limit of {limits.MAX_COLUMNS:,} columns or {limits.MAX_CELLS:,} cells. "
            "Use a sample, or the LIBSVM format."
        )


def to_columns(source: Source, names: list[str], rows: list[Row]) -> list[TextColumn]:
    """Turn rows into one column for each name. A column named "" is called by its position."""
    if not rows:
        raise source.error("there is a header but no data. Export the rows too.")
    width = len(names)
    for line, cells in rows:
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise source.error(
                f"the row has {counted(len(cells), 'cell')}, but the table has {width} columns. "
                "Complete or delete the row, and quote any text that holds the separator.",
                line,
            )
    positions: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        if (first := positions.setdefault(name or f"column {position}", position)) != position:
            raise source.error(
                f"columns {first} and {position} are both named {quoted(name)}. Rename one."
            )
    lines = np.array([row.line for row in rows])
    grid = zip(*(row.cells for row in rows), strict=False)
    return [TextColumn.of(source, name, lines, next(grid)) for name in positions]
