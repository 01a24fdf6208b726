"""Parquet, as one file or as a folder of parts, read by Arrow."""

import io
import os
import re
from typing import Any

import pandas as pd

from svmqp._data import limits
from svmqp._data.source import Source, listed, quoted
from svmqp._data.tables.frames import frame_table
from svmqp._data.tables.table import Table, check_size

PARQUET_START = b"PAR1\x15"
#: What pandas and Dask call an index that has no name, and so only numbers the rows.
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def read_parquet(source: Source) -> Table:
    kind = "folder of Parquet parts" if source.is_folder else "Parquet file"
    with source.opening(kind):
        table = _read_folder(source) if source.is_folder else _read_file(source)
        frame = _as_frame(table)
    return frame_table(source, frame)


def _read_file(source: Source) -> Any:
    parquet = source.import_extra("pyarrow.parquet", "parquet")
    file = parquet.ParquetFile(io.BytesIO(source.data))
    _check_parts(source, file.schema_arrow, [file.metadata])
    return file.read(use_threads=False)


def _read_folder(source: Source) -> Any:
    """Arrow passes over markers such as _SUCCESS, and makes a column of folders like year=2024."""
    arrow = source.import_extra("pyarrow", "parquet")
    datasets = source.import_extra("pyarrow.dataset", "parquet")
    folder = os.path.abspath(source.name)
    if os.path.isdir(os.path.join(folder, "_delta_log")):
        cause = "this is a Delta table, whose folder also holds rows that were deleted"
        raise source.error(f"{cause}. Export it as plain Parquet.")
    try:
        found = datasets.dataset(folder, format="parquet", partitioning="hive")
        parts = sorted(found.get_fragments(), key=lambda part: _natural_order(part.path))
        schemas = [part.physical_schema for part in parts]
    except arrow.ArrowInvalid as error:
        cure = "Give one data file, or a folder that holds only the parts of a Parquet table."
        raise source.error(f"this folder has files that are not Parquet. {cure}") from error
    if not parts:
        raise source.error("this folder holds no Parquet parts. Give a data file.")
    for part, schema in zip(parts, schemas, strict=True):
        if set(schema.names) != set(schemas[0].names):
            names = [quoted(os.path.relpath(each.path, folder)) for each in (parts[0], part)]
            cause = f"the parts {names[0]} and {names[1]} have different columns"
            raise source.error(f"{cause}. Keep one table in a folder.")
    # A column may be of whole numbers in one part and of fractions in the next.
    schema = arrow.unify_schemas([found.schema, *schemas], promote_options="permissive")
    _check_parts(source, schema, [part.metadata for part in parts])
    whole = datasets.FileSystemDataset(parts, schema, found.format, found.filesystem)
    return whole.to_table(_column_order(source, schema, schemas[0].names), use_threads=False)


def _natural_order(path: str) -> list[str | int]:
    """Dask numbers its parts without padding, and part.2 must come before part.10."""
    return [int(piece) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", path)]


def _column_order(source: Source, schema: Any, stored: list[str]) -> list[str]:
    """Put the columns from folders' names where they were, or else first: the last is the label."""
    written = [column["field_name"] for column in _pandas_columns(schema)]
    if set(written) == set(schema.names):
        return written
    partitions = [name for name in schema.names if name not in stored]
    if partitions:
        source.notice(f"the folders' names give {listed(map(quoted, partitions))}, placed first.")
    return partitions + stored


def _check_parts(source: Source, schema: Any, footers: list[Any]) -> None:
    """Refuse from the footers alone, before anything is unpacked."""
    check_size(source, len(schema), len(schema) * sum(footer.num_rows for footer in footers))
    groups = (footer.row_group(i) for footer in footers for i in range(footer.num_row_groups))
    source.limit(sum(group.total_byte_size for group in groups), limits.MAX_BYTES, "bytes")
    if nested := [quoted(field.name) for field in schema if field.type.num_fields]:
        raise source.error(f"column {nested[0]} holds lists or records. Flatten it.")


def _pandas_columns(schema: Any) -> list[dict[str, Any]]:
    return (schema.pandas_metadata or {}).get("columns", [])


def _as_frame(table: Any) -> pd.DataFrame:
    frame = table.to_pandas(use_threads=False)
    # An index with a name is data, such as the label.
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    frame = frame.drop(columns=[name for name in frame if UNNAMED_INDEX.fullmatch(str(name))])
    # Arrow restores the categories that are text, and forgets those that are numbers.
    for column in _pandas_columns(table.schema):
        if column["pandas_type"] == "categorical" and column["name"] in frame:
            frame[column["name"]] = frame[column["name"]].astype("category")
    return frame
