"""Rows of text into columns. pandas parses; the csv module looks closer only where it has to."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from svmqp._io import limits
from svmqp._io.cells import Cells, is_ambiguous, is_number, shown_mark
from svmqp._io.source import MISSING, Source, counted, listed, quoted
from svmqp._threadsafe import silenced

SAMPLE_ROWS = 100
NO_MARK = "\1"  # As the decimal mark, it leaves every number that has a mark as text.
# From 3.1, pandas always rounds correctly.
EXACT = {} if pd.__version__.split(".") >= ["3", "1"] else {"float_precision": "round_trip"}


class Row(NamedTuple):
    line: int
    cells: list[str]


class Table(dict[str, Cells]):
    """Columns by name. `reread` gives the text of those at some positions."""

    separator, header, sparse = ",", True, False
    row_names = False  # The first column is R's or pandas' index.
    decimal: str | None = None  # the mark with which the floats were parsed
    weights: Cells | None = None  # ARFF's
    label: str | None = None  # KEEL's @outputs
    unused: frozenset[str] = frozenset()  # not among KEEL's @inputs

    def __init__(self, source: Source, names: list[str], lines: Any, arrays: Any, reread: Callable):
        self.source, self.reread = source, reread
        if not len(lines):
            raise source.error("there is a header but no data. Export the rows too.")
        names = [name or f"column {position}" for position, name in enumerate(names, 1)]
        #: The names that the header has more than once.
        self.repeated = [name for name, count in Counter(names).items() if count > 1]
        for name, cells in zip(_made_distinct(names), arrays, strict=True):
            self[name] = Cells(source, name, lines, cells)
        if self.repeated:
            found = f"the header repeats {listed(map(quoted, self.repeated))}"
            later = [quoted(new) for new, old in zip(self, names, strict=True) if new != old]
            source.notice(f"{found}. The later columns are called {listed(later)}.")
        parsed = ((c.name, np.asarray(c.cells)) for c in self.values() if c.parsed)
        self.spelled([name for name, x in parsed if (np.abs(x) >= limits.MAX_VALUE).any()])

    def text(self, name: str) -> np.ndarray:
        """Return a column's cells as the file has them."""
        (cells,) = self.reread([list(self).index(name)])
        return cells

    def spelled(self, names: Iterable[str]) -> list[Cells]:
        """Return the columns as text, which they stay."""
        wanted = dict.fromkeys(names)
        at = {i: c for i, c in enumerate(self.values()) if c.name in wanted and c.parsed}
        for column, cells in zip(at.values(), self.reread(list(at)) if at else (), strict=True):
            self[column.name] = replace(column, cells=cells)
        return [self[name] for name in wanted]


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


def floats(x: pd.Series) -> np.ndarray:
    """Return the numbers; or else infinities, in whose place `Table` reads the text."""
    return x.to_numpy(float, na_value=np.nan) if x.dtype.kind in "iuf" else np.full(len(x), np.inf)


def check_size(source: Source, columns: int, cells: float) -> None:
    source.limit(columns, limits.MAX_COLUMNS, "columns", "Use the LIBSVM format.")
    source.limit(cells, limits.MAX_CELLS, "cells", "Use a sample, or the LIBSVM format.")


def trimmed(line: str, separator: str) -> str:
    return line.replace("\t", " ").strip() if separator == " " else line.rstrip(" \n")


def split_rows(source: Source, separator: str, wanted: Callable[[int], Any]) -> Iterator[Row]:
    """Split the lines whose numbers are wanted into cells, and leave out empty rows."""
    numbers: list[int] = []

    def text() -> Iterator[str]:
        for number, line in enumerate(source.text(), 1):
            if wanted(number):
                numbers.append(number)
                yield trimmed(line, separator) + "\n"

    try:  # Without strict, an unclosed quote would swallow the rest of the file in silence.
        for cells in csv.reader(text(), delimiter=separator, skipinitialspace=True, strict=True):
            if any(map(str.strip, cells)):
                yield Row(numbers[0], cells)
            numbers.clear()
    except csv.Error as error:
        cause = f"the row cannot be split into cells ({error})"
        raise source.error(f"{cause}. Check its quotation marks.", numbers[0]) from error


def whole(source: Source, rows: Iterable[Row], width: int) -> Iterator[Row]:
    for line, cells in rows:
        if len(cells) < width or any(map(str.strip, cells[width:])):
            cause = f"the row has {counted(len(cells), 'cell')}, but the table has {width} columns"
            cure = "Complete or delete the row, and quote any text that holds the separator."
            raise source.error(f"{cause}. {cure}", line)
        yield Row(line, cells[:width])


def read_text(source: Source, names: list[str], top: list[Row], separator: str) -> Table:
    """Read delimited text from the first of the top rows on."""
    width, first = len(names), top[0].line if top else source.line_count + 1
    check_size(source, width, width * source.line_count)
    fits = bool(top) and len(top[0].cells) <= width + 1  # Or pandas would cut every row to size.
    top, lines = list(whole(source, top, width)), np.arange(first, source.line_count + 1)
    sep = r"\s+" if separator == " " else separator
    parser = _Parser(source.data, width, top, separator, sep=sep, skiprows=first - 1)
    with suppress(pd.errors.ParserError):
        frame, rows = parser.read(parser.words | {width}), cast(Any, slice(None))
        if fits and len(frame) == len(lines) and not any(map(str.strip, frame.pop(width).unique())):
            # pandas pads a short or an empty row in silence, so that its last cell is missing.
            if (padded := np.array(frame[width - 1].isna() | frame[width - 1].isin([""]))).any():
                found = split_rows(source, separator, set(lines[padded].tolist()).__contains__)
                rows = ~padded | np.isin(lines, [row.line for row in whole(source, found, width)])
            return parser.table(source, names, frame, lines, rows)
    return read_rows(source, names, split_rows(source, separator, first.__le__), separator)


def read_rows(source: Source, names: list[str], rows: Iterable[Row], separator: str) -> Table:
    """Read rows that are already split, by writing them as regular CSV."""
    rows, lines, content = whole(source, rows, len(names)), [], io.BytesIO()
    top = list(islice(rows, SAMPLE_ROWS))
    writer = csv.writer(io.TextIOWrapper(content, "utf-8", newline="", write_through=True))
    for line, cells in chain(top, rows):
        lines.append(line)
        writer.writerow(cells)
    parser = _Parser(content.getvalue(), len(names), top, separator)
    try:
        return parser.table(source, names, parser.read(parser.words), np.array(lines), slice(None))
    except pd.errors.ParserError as error:  # The text is regular, so nothing else can be wrong.
        raise MemoryError from error


class _Parser:
    """pandas.read_csv, told by the top rows what the decimal mark is and which columns are text."""

    def __init__(self, data: bytes, width: int, top: list[Row], separator: str, **dialect: Any):
        self.data, self.width, self.separator, self.dialect = data, width, separator, dialect
        self.samples = [[row.cells[i].strip() for row in top[:SAMPLE_ROWS]] for i in range(width)]
        points = separator == "," and any(map(is_ambiguous, chain(*self.samples)))
        self.mark, self.words = shown_mark(self.samples) or ("." if points else None), set[int]()
        for i, cells in enumerate(self.samples):
            # The label must keep its spelling. Guessing where it is saves a second pass.
            is_label = i in (0, width - 1) and 2 * len(set(cells)) < len(cells)
            if is_label or not all(cell in MISSING or is_number(cell) for cell in cells[:2]):
                self.words.add(i)

    def read(self, words: set[int], usecols: Any = None) -> pd.DataFrame:
        """A column of words past the last one catches the cells of a row that is too long."""
        with silenced(pd.errors.DtypeWarning), silenced(pd.errors.ParserWarning):
            return pd.read_csv(
                io.BytesIO(self.data),
                names=range(self.width + (self.width in words)),
                usecols=usecols,
                index_col=False,
                dtype=dict.fromkeys(words, object),
                decimal=self.mark or NO_MARK,
                na_values={i: MISSING for i in range(self.width) if i not in words},
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                **self.dialect | EXACT,
            )

    def table(self, source: Source, names: list[str], frame: Any, lines: Any, rows: Any) -> Table:
        def reread(at: list[int]) -> list[np.ndarray]:
            return [x.to_numpy()[rows] for _, x in self.read({*at}, at).items()]

        arrays = ((x.to_numpy() if i in self.words else floats(x))[rows] for i, x in frame.items())
        table = Table(source, names, lines[rows], arrays, reread)
        for column, sample in zip(table.values(), self.samples, strict=True):
            column.values = sample if column.parsed else column.values
        table.separator, table.decimal = self.separator, self.mark
        return table
