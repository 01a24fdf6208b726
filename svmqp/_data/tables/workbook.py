"""A sheet of a workbook, read by calamine and handed on as CSV."""

import csv
import io
from typing import Any

from svmqp._data.cells import clean, is_ambiguous
from svmqp._data.source import Source, listed, quoted
from svmqp._data.tables.roles import Key, find
from svmqp._exceptions import option

WORKBOOK_STARTS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # a zip that stayed packed, and the old .xls


def sheet_as_csv(source: Source, wanted: Key | None) -> Source:
    """Replace a workbook by one of its sheets, a row to a line."""
    calamine = source.import_extra("python_calamine", "excel")
    text = io.StringIO()
    with source.opening("workbook"):
        sheet = _chosen_sheet(source, calamine, wanted)
        rows = sheet.to_python()
        top, left = sheet.start or (0, 0)
        for first, last in _merged_ranges(sheet, calamine):
            merged_rows = range(first[0] - top, last[0] - top + 1)
            merged_columns = range(first[1] - left, last[1] - left + 1)
            _fill_merged(rows, merged_rows, merged_columns)
        text.write("\n" * top)  # Then a line's number is its row's.
        csv.writer(text).writerows(map(_text, row) for row in rows)
    source.data = text.getvalue().encode()
    return source.decode("utf-8")


def _chosen_sheet(source: Source, calamine: Any, wanted: Key | None) -> Any:
    """The sheet that the user names, or else the first visible one with a table."""
    book = calamine.load_workbook(io.BytesIO(source.data))

    def named(name: str) -> Any:
        try:
            return book.get_sheet_by_name(name, load_merged_cells=True)
        except calamine.MergedCellsNotSupported:  # An OpenDocument file.
            return book.get_sheet_by_name(name, load_merged_cells=False)

    if wanted is not None:
        return named(find(source, book.sheet_names, wanted, option("sheet"), "sheet"))
    visible = calamine.SheetVisibleEnum.Visible
    names = [each.name for each in book.sheets_metadata if each.visible == visible]
    tables = (s for s in map(named, names) if s.height and s.width > 1)
    sheet = next(tables, None) or named(names[0])
    if others := [quoted(name) for name in names if name != sheet.name]:
        source.notice(
            f"read sheet {quoted(sheet.name)}. For {listed(others)}, use {option('sheet')}."
        )
        source.place += f", sheet {quoted(sheet.name)} (see {option('sheet')})"
    return sheet


def _merged_ranges(sheet: Any, calamine: Any) -> list[Any]:
    try:
        return list(sheet.merged_cell_ranges)
    except calamine.MergedCellsNotSupported:
        return []


def _fill_merged(rows: list[list[Any]], merged_rows: range, merged_columns: range) -> None:
    """Give the cells of a merged range its value, which a workbook keeps only in the first."""
    top, left = merged_rows.start, merged_columns.start
    if not (0 <= top < len(rows) and 0 <= left < len(rows[top])):
        return  # The range lies outside the cells that hold anything.
    value = rows[top][left]
    for row in rows[top : merged_rows.stop]:
        others = row[:left] + row[merged_columns.stop :]
        # A title or a group's name spans columns too, and must stay one cell to be told from data.
        is_data = any(isinstance(cell, int | float) for cell in others)
        stop = min(merged_columns.stop, len(row)) if is_data else left + 1
        row[left:stop] = [value] * (stop - left)


def _text(cell: Any) -> str:
    if not isinstance(cell, float):
        return clean(str(cell))
    text = repr(cell).removesuffix(".0")
    if is_ambiguous(text):
        text += "0"  # As 1.2340, it cannot be taken for a thousand.
    return text
