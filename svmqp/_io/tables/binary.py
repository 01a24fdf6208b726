"""Tables that are not text: pandas frames, Parquet by Arrow, and workbooks by calamine."""

from __future__ import annotations

import csv
import io
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from svmqp._io import limits
from svmqp._io.cells import clean, is_ambiguous
from svmqp._io.source import Source, listed, quoted
from svmqp._io.tables.grid import Table, check_size, floats, table_of
from svmqp._io.tables.roles import Key, find

WORKBOOK_STARTS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # a zip that stayed packed, and the old .xls
PARQUET_START = b"PAR1\x15"


def frame_table(source: Source, frame: pd.DataFrame) -> Table:
    """Return the table that the frame would be in a file."""
    if frame.empty:
        raise source.error("it is empty. Give at least one row.")

    def text(position: int) -> np.ndarray:
        values = frame.iloc[:, position]
        return np.where(values.isna(), "", np.array(list(map(str, values.tolist())), dtype=object))

    named = all(isinstance(name, str) for name in frame.columns)
    names = [clean(name) if named else "" for name in frame.columns]
    arrays = (floats(values) for _, values in frame.items())
    table = table_of(source, names, np.arange(1, len(frame) + 1), arrays, lambda at: map(text, at))
    table.header = named
    return table


def read_parquet(source: Source) -> Table:
    with source.opening("Parquet file"):
        file = _extra(source, "pyarrow.parquet", "parquet").ParquetFile(io.BytesIO(source.data))
        sizes = file.metadata
        check_size(source, sizes.num_columns, sizes.num_columns * sizes.num_rows)
        unpacked = sum(sizes.row_group(i).total_byte_size for i in range(sizes.num_row_groups))
        source.limit(unpacked, limits.MAX_BYTES, "bytes")
        frame = file.read(use_threads=False).to_pandas(use_threads=False)
    for field in file.schema_arrow:
        if field.type.num_fields:
            raise source.error(f"column {quoted(field.name)} holds lists or records. Flatten it.")
    # A named index is data, such as the label; one without a name only numbers the rows.
    named = [name for name in frame.index.names if name and name not in frame]
    return frame_table(source, frame.reset_index(named) if named else frame)


def as_csv(source: Source, sheet: Key | None) -> Source:
    """Replace a workbook by one of its sheets, a row to a line."""
    calamine = _extra(source, "python_calamine", "excel")
    with source.opening("workbook"):
        book = calamine.load_workbook(io.BytesIO(source.data))
        names = book.sheet_names
        if sheet is None:
            visible = calamine.SheetVisibleEnum.Visible
            shown = [each.name for each in book.sheets_metadata if each.visible == visible]
            name = next((name for name in shown if book.get_sheet_by_name(name).height), names[0])
            if others := [quoted(other) for other in shown if other != name]:
                source.notice(f"read sheet {quoted(name)}. For {listed(others)}, use --sheet.")
        else:
            name = find(source, names, sheet, "--sheet", "sheet")
        cells = book.get_sheet_by_name(name)
        check_size(source, cells.width, cells.width * cells.height)
        text = io.StringIO()
        text.write("\n" * (cells.start or (0, 0))[0])
        csv.writer(text).writerows(map(_text, row) for row in cells.to_python())
    source.data = text.getvalue().encode()
    return source


def _text(cell: Any) -> str:
    if not isinstance(cell, float):
        return clean(str(cell))
    text = repr(cell).removesuffix(".0")
    return text + "0" * is_ambiguous(text)  # The number 1.234 is never a thousand.


def _extra(source: Source, module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        cause = f"reading it needs {module.partition('.')[0].replace('_', '-')}"
        raise source.error(f"{cause}. Run pip install 'svmqp[{extra}]', or give CSV.") from error
