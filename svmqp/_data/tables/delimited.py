"""Delimited text, such as CSV: find the separator and the header, and then parse the rest."""

import re
from codecs import BOM_UTF8
from itertools import islice

from svmqp._data.cells import Cells, clean, is_number
from svmqp._data.layout import Layout
from svmqp._data.source import MISSING, Source, counted, listed
from svmqp._data.tables.header import TopRows
from svmqp._data.tables.parsing import Row, empty_rows, read_text, split_rows
from svmqp._data.tables.separator import find_separator
from svmqp._data.tables.table import Table, check_size

# This much is split by the slow csv module, to find the header and the columns' types.
TOP_CELLS = 10_000
FEWEST_TOP_ROWS = 12
ROWS_TO_A_HEADER = 4  # at least, in joined files
INDEX_NAMES = ("", "Unnamed: 0", "rownames", "row.names")


def read_delimited(source: Source, layout: Layout | None, separator: str = "") -> Table:
    separator = separator or find_separator(source, layout)
    rows = _first_rows(source, separator)
    top = TopRows(source, _without_repeats_of_names(source, rows, layout), layout)
    rows = top.rows
    names, start = top.header()
    if not names and start and separator != " ":
        _refuse_outgrown_header(top, start)
    titles = rows[: start - 1] if names else rows[:start]
    if titles:
        noun = "lines" if len(titles) > 1 else "line"
        source.notice(f"skipped {noun} {listed(row.line for row in titles)}, above the table.")
    above = rows[start - 1].line if start else 0
    earlier_notices = list(source.notices)
    table = read_text(source, names or [""] * top.width, rows[start:], separator)
    may_repeat = names and any(map(_holds_its_name, table.values()))
    if may_repeat and (count := _blank_repeats(source, above)):
        source.notices = earlier_notices
        source.notice(f"skipped {counted(count, 'repeat')} of the header.")
        data = [row for row in _first_rows(source, separator) if row.line > above]
        table = read_text(source, names, data, separator)
    if layout and len(table.lines) < source.line_count - above:
        table.empty_lines = empty_rows(source, separator, above)
    table.header = bool(names)
    table.row_names = bool(names) and names[0] in INDEX_NAMES
    return table


def _without_repeats_of_names(source: Source, rows: list[Row], layout: Layout | None) -> list[Row]:
    """Joined files repeat their header, which would pass for data, since its words come again."""
    names = list(map(clean, rows[0].cells))
    others = [row for row in rows if not _repeats(row, rows[0])]
    repeats = len(rows) - len(others)
    if not 1 < repeats <= len(rows) / ROWS_TO_A_HEADER or len(set(names)) < max(len(names), 2):
        return rows
    cells = {clean(cell) for row in others for cell in row.cells}
    if any(is_number(name) or name in cells or name in MISSING - {""} for name in names):
        return rows
    if not (layout or any(map(is_number, cells))):
        again = next(row for row in rows[1:] if _repeats(row, rows[0]))
        cause = f"the row repeats line {rows[0].line}, which may be a header or data"
        cure = "If it is a header, delete its repeats; if it is data, add a header above it."
        raise source.error(f"{cause}. {cure}", again.line)
    return [rows[0], *others]


def _repeats(row: Row, first: Row) -> bool:
    """Each of the joined files may start with a byte order mark, which ``clean`` removes."""
    return row.cells[1:] == first.cells[1:] and clean(row.cells[0]) == clean(first.cells[0])


def _holds_its_name(column: Cells) -> bool:
    return not (column.parsed or is_number(column.name)) and column.name in column.values


def _blank_repeats(source: Source, line: int) -> int:
    """Make an empty row of each later copy of the header, and count them."""
    header = next(islice(source.text(), line - 1, None)).rstrip("\n").encode()
    end = source.data.find(header) + len(header)
    copies = re.compile(rb"(?<=[\r\n])(?:%b)?%b(?![^\r\n])" % (BOM_UTF8, re.escape(header)))
    rest, count = copies.subn(b'""', source.data[end:])
    source.data = source.data[:end] + rest
    return count


def _first_rows(source: Source, separator: str) -> list[Row]:
    rows = []
    cells = 0
    for row in split_rows(source, separator):
        check_size(source, len(row.cells), 0)
        rows.append(row)
        cells += len(row.cells)
        if cells > TOP_CELLS and len(rows) >= FEWEST_TOP_ROWS:
            break
    if not rows:
        raise source.error("every cell is empty. Export the data again.")
    return rows


def _refuse_outgrown_header(top: TopRows, start: int) -> None:
    """Unquoted decimal commas make rows wider than their header, which would pass for a title."""
    above = [cell for cell in top.cells[start - 1] if cell]
    if top.touches_next(start - 1) and len(above) > 1 and not any(map(is_number, above)):
        raise top.source.error(
            f"the header has {len(above)} names, but the next row has {len(top.rows[start].cells)} "
            "cells. Name every column and quote cells that hold the separator; or, if this is a "
            "title, leave a blank line below it.",
            top.rows[start - 1].line,
        )
