"""Rows of text into columns. pandas parses; the csv module looks closer only where it has to."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from svmqp._io import limits
from svmqp._io.cells import MISSING, Cells, is_ambiguous, is_number
from svmqp._io.source import Source, counted, quoted
from svmqp._io.tables.numbers import shown_mark
from svmqp._threadsafe import silenced

TOP_CELLS, FEWEST_TOP_ROWS = 30_000, 8  # what is looked at before the fast read
SAMPLE_ROWS = 100
NO_MARK = "\1"  # As the decimal mark, it leaves every number that has a mark as text.
# From 3.1, pandas always rounds correctly.
EXACT = {} if pd.__version__.split(".") >= ["3", "1"] else {"float_precision": "round_trip"}


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(eq=False)
class Table:
    source: Source
    columns: dict[str, Cells]
    reread: Callable[[list[int]], Iterable[np.ndarray]]  # the text of the columns at positions
    separator: str = ","
    decimal: str | None = None  # the mark with which the floats were parsed
    header: bool = True
    row_names: bool = False  # the first column is R's or pandas' index
    sparse: bool = False
    weights: Cells | None = None  # ARFF's
    label: str | None = None  # KEEL's @outputs
    unused: frozenset[str] = frozenset()  # not among KEEL's @inputs

    def spelled(self, names: Iterable[str]) -> list[Cells]:
        """Return the columns as text, which they stay."""
        wanted = dict.fromkeys(names)
        at = {i: c for i, c in enumerate(self.columns.values()) if c.name in wanted and c.parsed}
        for column, cells in zip(at.values(), self.reread(list(at)) if at else (), strict=True):
            self.columns[column.name] = replace(column, cells=cells)
        return [self.columns[name] for name in wanted]


def table_of(
    source: Source, names: list[str], lines: np.ndarray, arrays: Iterable[Any], reread: Any
) -> Table:
    """Keep the arrays that are text or sound numbers. The others' text will show the bad cell."""
    if not len(lines):
        raise source.error("there is a header but no data. Export the rows too.")
    columns: dict[str, Cells] = {}
    for position, (name, cells) in enumerate(zip(names, arrays, strict=True), 1):
        if (name := name or f"column {position}") in columns:
            pair = f"columns {list(columns).index(name) + 1} and {position}"
            raise source.error(f"{pair} are both named {quoted(name)}. Rename one.")
        columns[name] = Cells(source, name, lines, cells)
    table = Table(source, columns, reread)
    parsed = ((c.name, np.asarray(c.cells)) for c in columns.values() if c.parsed)
    table.spelled([name for name, x in parsed if (np.abs(x) >= limits.MAX_VALUE).any()])
    return table


def floats(values: pd.Series) -> np.ndarray:
    """Return the numbers; or, if they are not all numbers, what `table_of` reads again as text."""
    if values.dtype.kind in "iuf":
        return values.to_numpy(float, na_value=np.nan)
    return np.full(len(values), np.inf)


def check_size(source: Source, columns: int, cells: float) -> None:
    source.limit(columns, limits.MAX_COLUMNS, "columns", "Use the LIBSVM format.")
    source.limit(cells, limits.MAX_CELLS, "cells", "Use a sample, or the LIBSVM format.")


def trimmed(line: str, separator: str) -> str:
    return line.replace("\t", " ").strip() if separator == " " else line.rstrip(" \n")


def split_rows(source: Source, lines: Iterable[tuple[int, str]], separator: str) -> Iterator[Row]:
    """Split numbered lines into cells, and leave out empty rows."""
    numbers: list[int] = []

    def text() -> Iterator[str]:
        for number, line in lines:
            numbers.append(number)
            yield trimmed(line, separator) + "\n"

    try:
        # Without strict, an unclosed quote would swallow the rest of the file in silence.
        for cells in csv.reader(text(), delimiter=separator, skipinitialspace=True, strict=True):
            if any(map(str.strip, cells)):
                check_size(source, len(cells), 0)
                yield Row(numbers[0], cells)
            numbers.clear()
    except csv.Error as error:
        cause = f"the row cannot be split into cells ({error})"
        raise source.error(f"{cause}. Check its quotation marks.", numbers[0]) from error


def top_rows(rows: Iterator[Row]) -> list[Row]:
    top, size = [], 0
    for row in rows:
        top.append(row)
        if (size := size + len(row.cells)) > TOP_CELLS and len(top) >= FEWEST_TOP_ROWS:
            break
    return top


def whole(source: Source, rows: Iterable[Row], width: int) -> Iterator[Row]:
    for line, cells in rows:
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise source.error(
                f"the row has {counted(len(cells), 'cell')}, but the table has {width} columns. "
                "Complete or delete the row, and quote any text that holds the separator.",
                line,
            )
        yield Row(line, cells[:width])


def read_text(source: Source, names: list[str], top: list[Row], separator: str) -> Table:
    """Read delimited text from the first of the top rows on."""
    width, first = len(names), top[0].line if top else source.line_count + 1
    check_size(source, width, width * source.line_count)
    top, lines = list(whole(source, top, width)), np.arange(first, source.line_count + 1)
    with suppress(pd.errors.ParserError):
        parser = _Parser(lambda: source.text(first), width, top, separator, separator)
        frame = parser.read(parser.words)
        if len(frame) == len(lines) and not any(map(str.strip, frame[width].unique())):
            # pandas pads a short or empty row in silence, so that its last cell is missing.
            filled = ~(frame[width - 1].isna() | frame[width - 1].isin([""])).to_numpy()
            if not filled.all():
                suspects = compress(enumerate(source.text(first), first), (~filled).tolist())
                rows = whole(source, split_rows(source, suspects, separator), width)
                filled[[row.line - first for row in rows]] = True
            return parser.table(source, names, frame, lines, filled)
    rest = split_rows(source, enumerate(source.text(first), first), separator)
    return read_rows(source, names, rest, separator)


def read_rows(source: Source, names: list[str], rows: Iterable[Row], separator: str) -> Table:
    """Read rows that are already split, by writing them as regular CSV."""
    rows, lines = whole(source, rows, len(names)), []
    top, text = top_rows(rows), io.TextIOWrapper(content := io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(text)
    for line, cells in chain(top, rows):
        lines.append(line)
        writer.writerow(cells)
    text.flush()
    parser = _Parser(Source("", content.getvalue()).text, len(names), top, ",", separator)
    try:
        frame = parser.read(parser.words)
    except pd.errors.ParserError as error:  # The text is regular, so nothing else can be wrong.
        raise MemoryError from error
    return parser.table(source, names, frame, np.array(lines), np.ones(len(lines), bool))


class _Parser:
    """pandas.read_csv, told by the top rows what the decimal mark is and which columns are text."""

    def __init__(self, text: Callable, width: int, top: list[Row], delimiter: str, separator: str):
        self.text, self.width, self.delimiter, self.separator = text, width, delimiter, separator
        self.samples = [[row.cells[i].strip() for row in top[:SAMPLE_ROWS]] for i in range(width)]
        points = separator == "," and any(map(is_ambiguous, chain(*self.samples)))
        self.decimal = shown_mark(self.samples) or ("." if points else None)
        # The label must keep its spelling. Guessing where it is saves a second pass.
        ends = {i for i in (0, width - 1) if 2 * len(set(self.samples[i])) < len(self.samples[i])}
        self.words = ends | {width}  # One column more catches the cells of a row that is too long.
        for i, cells in enumerate(self.samples):
            if not all(cell in MISSING or is_number(cell) for cell in cells[:2]):
                self.words.add(i)

    def read(self, words: set[int], only: bool = False) -> pd.DataFrame:
        with silenced(pd.errors.DtypeWarning), silenced(pd.errors.ParserWarning):
            return pd.read_csv(
                self.text(),
                sep=r"\s+" if self.delimiter == " " else self.delimiter,
                names=range(self.width + (not only)),
                usecols=words.__contains__ if only else None,
                index_col=False,
                dtype=dict.fromkeys(words, object),
                decimal=self.decimal or NO_MARK,
                na_values={i: MISSING for i in range(self.width) if i not in words},
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                **EXACT,
            )

    def table(
        self, source: Source, names: list[str], frame: Any, lines: np.ndarray, filled: np.ndarray
    ) -> Table:
        rows = slice(None) if filled.all() else filled

        def reread(positions: list[int]) -> list[np.ndarray]:
            text = self.read(set(positions), only=True)
            return [text[i].to_numpy()[rows] for i in positions]

        del frame[self.width]
        arrays = ((x.to_numpy() if i in self.words else floats(x))[rows] for i, x in frame.items())
        table = table_of(source, names, lines[rows], arrays, reread)
        for column, sample in zip(table.columns.values(), self.samples, strict=True):
            table.columns[column.name] = replace(column, sample=sample)
        table.separator, table.decimal = self.separator, self.decimal
        return table
