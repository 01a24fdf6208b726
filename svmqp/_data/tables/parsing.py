"""Rows of text into columns. pandas parses; the csv module looks closer only where it has to."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from svmqp._data.cells import is_ambiguous, is_number
from svmqp._data.source import MISSING, Source, counted
from svmqp._data.tables.numbers import shown_mark
from svmqp._data.tables.table import Table, check_size, floats
from svmqp._threadsafe import silenced

SAMPLE_ROWS = 100
REPETITIVE_SHARE = 0.9  # of the sample's cells, at most, that differ
NO_MARK = "\1"  # As the decimal mark, it leaves every number that has a mark as text.
# From 3.1, pandas always rounds correctly.
EXACT = {} if pd.__version__.split(".") >= ["3", "1"] else {"float_precision": "round_trip"}


class Row(NamedTuple):
    line: int
    cells: list[str]


def trimmed(line: str, separator: str) -> str:
    if separator == " ":
        return line.replace("\t", " ").strip()
    return line.rstrip(" \n")


def split_rows(
    source: Source, separator: str, wanted: Callable[[int], bool] = lambda line: True
) -> Iterator[Row]:
    """Split the lines whose numbers are wanted into cells, and leave out empty rows."""
    return (row for row in _split(source, separator, wanted) if any(map(str.strip, row.cells)))


def empty_rows(source: Source, separator: str, after: int) -> list[int]:
    """The lines such as ",," that pandas counts as rows. It does not count a blank one."""
    blank = " \n" if separator == "\t" else " \t\n"
    lines = enumerate(source.text(), 1)
    bare = {at for at, line in lines if not line.strip(f'{separator}" \t\n') and line.strip(blank)}
    if max(bare, default=0) <= after:
        return []
    rows = _split(source, separator, lambda line: line > after)  # It may lie in a quoted cell.
    return [row.line for row in rows if row.line in bare and not any(map(str.strip, row.cells))]


def _split(source: Source, separator: str, wanted: Callable[[int], bool]) -> Iterator[Row]:
    numbers: list[int] = []  # of the lines in the present row, since a quoted cell may span several

    def text() -> Iterator[str]:
        for number, line in enumerate(source.text(), 1):
            if wanted(number):
                numbers.append(number)
                yield trimmed(line, separator) + "\n"

    try:  # Without strict, an unclosed quote would swallow the rest of the file in silence.
        for cells in csv.reader(text(), delimiter=separator, skipinitialspace=True, strict=True):
            yield Row(numbers[0], cells)
            numbers.clear()
    except csv.Error as error:
        cause = f"the row cannot be split into cells ({error})"
        raise source.error(f"{cause}. Check its quotation marks.", numbers[0]) from error


def with_width(source: Source, rows: Iterable[Row], width: int) -> Iterator[Row]:
    """Refuse a row with too few or too many cells. Empty cells at its end do not count."""
    for line, cells in rows:
        if len(cells) < width or any(map(str.strip, cells[width:])):
            cause = f"the row has {counted(len(cells), 'cell')}, but the table has {width} columns"
            cure = "Complete or delete the row, and quote any text that holds the separator."
            raise source.error(f"{cause}. {cure}", line)
        yield Row(line, cells[:width])


def read_text(source: Source, names: list[str], top: list[Row], separator: str) -> Table:
    """Read delimited text from the first of the top rows on."""
    check_size(source, len(names), len(names) * source.line_count)
    first = top[0].line if top else source.line_count + 1
    table = _read_regular_text(source, names, top, separator) if top else None
    if table is not None:
        return table
    rows = split_rows(source, separator, lambda line: line >= first)
    return read_rows(source, names, rows, separator)


def _read_regular_text(
    source: Source, names: list[str], top: list[Row], separator: str
) -> Table | None:
    """The fast way: pandas on the file itself. None unless each line is one row that fits."""
    width = len(names)
    sample = list(with_width(source, top, width))
    if len(top[0].cells) > width + 1:  # pandas would cut every row to size.
        return None
    pattern = r"\s+" if separator == " " else separator
    parser = _Parser(source.data, width, sample, separator, sep=pattern, skiprows=top[0].line - 1)
    lines = np.arange(top[0].line, source.line_count + 1)
    try:
        # One more column of text catches the cells of a row that is too long.
        frame = parser.read(parser.text_columns | {width})
        if len(frame) != len(lines) or any(map(str.strip, frame.pop(width).unique())):
            return None
        kept = _filled_rows(source, frame[width - 1], lines, width, separator)
        return parser.table(source, names, frame, lines, kept)
    except pd.errors.ParserError:
        return None


def _filled_rows(
    source: Source, last_column: pd.Series, lines: np.ndarray, width: int, separator: str
) -> np.ndarray | slice:
    """pandas pads a short or empty row in silence, so look again where the last cell is missing."""
    doubtful = np.array(last_column.isna() | last_column.isin([""]))
    if not doubtful.any():
        return slice(None)
    numbers = set(lines[doubtful].tolist())
    rows = with_width(source, split_rows(source, separator, lambda line: line in numbers), width)
    return ~doubtful | np.isin(lines, [row.line for row in rows])


def read_rows(source: Source, names: list[str], rows: Iterable[Row], separator: str) -> Table:
    """Read rows that are already split, by writing them as regular CSV."""
    rows = with_width(source, rows, len(names))
    top = list(islice(rows, SAMPLE_ROWS))
    content = io.BytesIO()
    writer = csv.writer(io.TextIOWrapper(content, "utf-8", newline="", write_through=True))
    lines = []
    for line, cells in chain(top, rows):
        lines.append(line)
        writer.writerow(cells)
    parser = _Parser(content.getvalue(), len(names), top, separator)
    try:
        frame = parser.read(parser.text_columns)
        return parser.table(source, names, frame, np.array(lines), slice(None))
    except pd.errors.ParserError as error:  # The text is regular, so nothing else can be wrong.
        raise MemoryError from error


def _texts(values: pd.Series) -> Any:
    return values.array if values.dtype == "category" else values.to_numpy()


class _Parser:
    """pandas.read_csv, told by the top rows what the decimal mark is and which columns are text."""

    def __init__(self, data: bytes, width: int, top: list[Row], separator: str, **dialect: Any):
        self.data = data
        self.width = width
        self.separator = separator
        self.dialect = dialect
        self.samples = [[row.cells[i].strip() for row in top[:SAMPLE_ROWS]] for i in range(width)]
        self.mark = shown_mark(self.samples)
        if not self.mark and separator == "," and any(map(is_ambiguous, chain(*self.samples))):
            self.mark = "."
        self.text_columns: set[int] = set()
        #: As categories, these take no Python object for each cell. The last is the spare column.
        self.repetitive = {width}
        for position, cells in enumerate(self.samples):
            is_repetitive = len(set(cells)) < REPETITIVE_SHARE * SAMPLE_ROWS <= len(cells)
            if is_repetitive and not (is_number(cells[0]) or cells[0].title() in ("True", "False")):
                self.repetitive.add(position)
            # The label must keep its spelling. Guessing where it is saves a second pass.
            is_label = position in (0, width - 1) and 2 * len(set(cells)) < len(cells)
            if is_label or not all(cell in MISSING or is_number(cell) for cell in cells[:2]):
                self.text_columns.add(position)

    def read(self, text_columns: set[int], usecols: list[int] | None = None) -> pd.DataFrame:
        frame = self._read(text_columns, usecols)
        categorical = self.repetitive & text_columns
        if all(is_string_dtype(frame[i].cat.categories) for i in categorical):
            return frame
        self.repetitive.clear()  # pandas has made numbers or truth values of some.
        return self._read(text_columns, usecols)

    def _read(self, text_columns: set[int], usecols: list[int] | None) -> pd.DataFrame:
        count = self.width + 1 if self.width in text_columns else self.width
        with silenced(pd.errors.DtypeWarning), silenced(pd.errors.ParserWarning):
            return pd.read_csv(
                io.BytesIO(self.data),
                names=range(count),
                usecols=usecols,
                index_col=False,
                dtype={i: "category" if i in self.repetitive else object for i in text_columns},
                decimal=self.mark or NO_MARK,
                na_values={i: MISSING for i in range(self.width) if i not in text_columns},
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                **self.dialect | EXACT,
            )

    def table(
        self,
        source: Source,
        names: list[str],
        frame: pd.DataFrame,
        lines: np.ndarray,
        kept: np.ndarray | slice,
    ) -> Table:
        def reread(positions: list[int]) -> list[np.ndarray]:
            text = self.read(set(positions), positions)
            return [_texts(values)[kept] for _, values in text.items()]

        def cells(position: int) -> np.ndarray:
            if position in self.text_columns:
                return _texts(frame[position])[kept]
            return floats(frame[position])[kept]

        table = Table(source, names, lines[kept], map(cells, range(self.width)), reread)
        for column, sample in zip(table.values(), self.samples, strict=True):
            if column.parsed:
                column.values = sample
        table.separator = self.separator
        table.decimal = self.mark
        return table
