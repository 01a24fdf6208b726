"""Tables that are not text: pandas frames, Parquet by Arrow, and workbooks by calamine."""

import csv
import io
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from svmqp._io import limits
from svmqp._io.cells import clean, is_ambiguous
from svmqp._io.source import Source, listed, quoted
from svmqp._io.tables.grid import Table, check_size, floats
from svmqp._io.tables.roles import Key, find

WORKBOOK_STARTS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # a zip that stayed packed, and the old .xls
PARQUET_START = b"PAR1\x15"


def frame_table(source: Source, frame: pd.DataFrame) -> Table:
    def text(position: int) -> np.ndarray:
        values = frame.iloc[:, position]
        return np.where(values.isna(), "", np.array(list(map(str, values.tolist())), dtype=object))

    if frame.empty:
        raise source.error("it is empty. Give at least one row.")
    named = all(isinstance(name, str) for name in frame)
    arrays = (floats(values) for _, values in frame.items())
    names = [clean(name) if named else "" for name in frame]
    table = Table(source, names, np.arange(1, len(frame) + 1), arrays, lambda at: map(text, at))
    table.header = named
    return table


def read_parquet(source: Source) -> Table:
    with source.opening("Parquet file"):
        file = _extra(source, "pyarrow.parquet", "parquet").ParquetFile(io.BytesIO(source.data))
        sizes = file.metadata
        check_size(source, sizes.num_columns, sizes.num_columns * sizes.num_rows)
        unpacked = sum(sizes.row_group(i).total_byte_size for i in range(sizes.num_row_groups))
        source.limit(unpacked, limits.MAX_BYTES, "bytes")
        if nested := [quoted(field.name) for field in file.schema_arrow if field.type.num_fields]:
            raise source.error(f"column {nested[0]} holds lists or records. Flatten it.")
        frame = file.read(use_threads=False).to_pandas(use_threads=False)
    # A named index is data, such as the label; one without a name only numbers the rows.
    index = [name for name in frame.index.names if name and name not in frame]
    return frame_table(source, frame.reset_index(index))


def as_csv(source: Source, sheet: Key | None) -> Source:
    """Replace a workbook by one of its sheets, a row to a line."""
    calamine, text = _extra(source, "python_calamine", "excel"), io.StringIO()
    with source.opening("workbook"):
        book, kinds = calamine.load_workbook(io.BytesIO(source.data)), calamine.SheetVisibleEnum
        names = [each.name for each in book.sheets_metadata if each.visible == kinds.Visible]
        if sheet is not None:
            names = [find(source, book.sheet_names, sheet, "--sheet", "sheet")]
        tables = (s for s in map(book.get_sheet_by_name, names) if s.height and s.width > 1)
        cells = next(tables, None) or book.get_sheet_by_name(names[0])
        if others := [quoted(name) for name in names if name != cells.name]:
            source.notice(f"read sheet {quoted(cells.name)}. For {listed(others)}, use --sheet.")
            source.place += f", sheet {quoted(cells.name)} (see --sheet)"
        text.write("\n" * (cells.start or (0, 0))[0])
        csv.writer(text).writerows(map(_text, row) for row in cells.to_python())
    source.data = text.getvalue().encode()
    return source.decode("utf-8")


def _text(cell: Any) -> str:
    text = repr(cell).removesuffix(".0") if isinstance(cell, float) else clean(str(cell))
    return text + "0" * (isinstance(cell, float) and is_ambiguous(text))  # 1.234 is no thousand.


def _extra(source: Source, module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        cause = f"reading it needs {module.partition('.')[0].replace('_', '-')}"
        raise source.error(f"{cause}. Run pip install 'svmqp[{extra}]', or give CSV.") from error
