"""Delimited text, such as CSV: find the separator and the header, and then parse the rest."""

from svmqp._data.cells import is_number
from svmqp._data.layout import Layout
from svmqp._data.source import Source, listed
from svmqp._data.tables.header import TopRows
from svmqp._data.tables.parsing import Row, read_text, split_rows
from svmqp._data.tables.separator import find_separator
from svmqp._data.tables.table import Table, check_size

# This much is split by the slow csv module, to find the header and the columns' types.
TOP_CELLS = 10_000
FEWEST_TOP_ROWS = 12
INDEX_NAMES = ("", "Unnamed: 0", "rownames", "row.names")


def read_delimited(source: Source, layout: Layout | None, separator: str = "") -> Table:
    separator = separator or find_separator(source, layout)
    rows = _first_rows(source, separator)
    top = TopRows(source, rows, layout)
    names, start = top.header()
    if not names and start and separator != " ":
        _refuse_outgrown_header(top, start)
    titles = rows[: start - 1] if names else rows[:start]
    if titles:
        noun = "lines" if len(titles) > 1 else "line"
        source.notice(f"skipped {noun} {listed(row.line for row in titles)}, above the table.")
    table = read_text(source, names or [""] * top.width, rows[start:], separator)
    table.header = bool(names)
    table.row_names = bool(names) and names[0] in INDEX_NAMES
    return table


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
