"""Parquet, as one file or as a folder of parts, read by Arrow."""

import io
import os
import re
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

import pandas as pd

from svmqp._data.source import Source, listed, quoted
from svmqp._data.tables.frames import frame_table
from svmqp._data.tables.table import Table, check_size

PARQUET_START = b"PAR1\x15"
#: What pandas and Dask call an index that has no name, and so only numbers the rows.
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
KEY = re.compile(r"/([^/=]+)=[^/]*(?=/)")
WHOLE = {"int64": pd.Int64Dtype(), "uint64": pd.UInt64Dtype()}


def read_parquet(source: Source) -> Table:
    kind = "folder of Parquet parts" if source.is_folder else "Parquet file"
    with source.opening(kind):
        frame = _read_folder(source) if source.is_folder else _read_file(source)
    return frame_table(source, frame)


def _read_file(source: Source) -> pd.DataFrame:
    parquet = source.import_extra("pyarrow.parquet", "parquet")
    file = parquet.ParquetFile(io.BytesIO(source.data))
    _check_parts(source, file.schema_arrow, [file.metadata])
    return _with_categories(_as_frame(file.read(use_threads=False)), file.schema_arrow)


def _read_folder(source: Source) -> pd.DataFrame:
    """Each part is read alone, since one may have whole numbers where the next has fractions."""
    parts, keys = _parts(source)
    schema = parts[0].physical_schema
    _check_parts(source, schema, [part.metadata for part in parts])
    frames = [_as_frame(part.to_table(use_threads=False)) for part in parts]
    stored = list(frames[0])
    from_folders = [name for name in keys[0] if name not in stored]
    for part, frame, own in zip(parts, frames, keys, strict=True):
        if set(frame) != set(stored):
            paths = [quoted(os.path.relpath(each.path, source.name)) for each in (parts[0], part)]
            cause = f"the parts {paths[0]} and {paths[1]} have different columns"
            raise source.error(f"{cause}. Keep one table in a folder.")
        for name in from_folders:
            frame[name] = own[name]
    whole = pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)
    for column in _pandas_columns(schema):
        if column["name"] in from_folders and column["pandas_type"] == "bool":
            whole[column["name"]] = whole[column["name"]].str.title()  # Arrow writes "true".
    return _with_categories(whole, schema)[_column_order(source, schema, stored, from_folders)]


def _parts(source: Source) -> tuple[list[Any], list[dict[str, str | None]]]:
    """The files, without markers such as _SUCCESS, and what folders like year=2024 say of each."""
    arrow = source.import_extra("pyarrow", "parquet")
    datasets = source.import_extra("pyarrow.dataset", "parquet")
    folder = os.path.abspath(source.name)
    if os.path.isdir(os.path.join(folder, "_delta_log")):
        cause = "this is a Delta table, whose folder also holds rows that were deleted"
        raise source.error(f"{cause}. Export it as plain Parquet.")
    try:
        found = datasets.dataset(folder, format="parquet").get_fragments()
        parts = sorted(found, key=lambda part: _natural_order(part.path))
        for part in parts:
            part.ensure_complete_metadata()
    except arrow.ArrowInvalid as error:
        cure = "Give one data file, or a folder that holds only the parts of a Parquet table."
        raise source.error(f"this folder has files that are not Parquet. {cure}") from error
    if not parts:
        raise source.error("this folder holds no Parquet parts. Give a data file.")
    paths = [f"/{PurePath(part.path).relative_to(folder).as_posix()}" for part in parts]
    names = dict.fromkeys(unquote(name) for path in paths for name in KEY.findall(path))
    # As text, so that 007 keeps its zeros.
    hive = datasets.HivePartitioning(arrow.schema([(name, arrow.string()) for name in names]))
    return parts, [names | datasets.get_partition_keys(hive.parse(path)) for path in paths]


def _natural_order(path: str) -> list[str | int]:
    """Dask numbers its parts without padding, and part.2 must come before part.10."""
    return [int(piece) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", path)]


def _column_order(source: Source, schema: Any, stored: list[str], keys: list[str]) -> list[str]:
    """Put the columns from folders' names where they were, or else first: the last is the label."""
    if not keys:
        return stored
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    written = [each["name"] for each in _pandas_columns(schema) if each["field_name"] not in index]
    if set(keys) <= set(written) <= {*stored, *keys}:
        return [name for name in stored if name not in written] + written
    source.notice(f"the folders' names give {listed(map(quoted, keys))}, placed first.")
    return keys + stored


def _check_parts(source: Source, schema: Any, footers: list[Any]) -> None:
    """Refuse from the footers alone, before anything is unpacked."""
    check_size(source, len(schema), len(schema) * sum(footer.num_rows for footer in footers))
    groups = (footer.row_group(i) for footer in footers for i in range(footer.num_row_groups))
    source.limit_by_memory(sum(group.total_byte_size for group in groups), "bytes")
    if nested := [quoted(field.name) for field in schema if field.type.num_fields]:
        raise source.error(f"column {nested[0]} holds lists or records. Flatten it.")


def _pandas_columns(schema: Any) -> list[dict[str, Any]]:
    return (schema.pandas_metadata or {}).get("columns", [])


def _as_frame(table: Any) -> pd.DataFrame:
    # With a missing cell, whole numbers would become floats, and long codes would lose digits.
    frame = table.to_pandas(use_threads=False, types_mapper=lambda kind: WHOLE.get(str(kind)))
    # An index with a name is data, such as the label.
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    return frame.drop(columns=[name for name in frame if UNNAMED_INDEX.fullmatch(str(name))])


def _with_categories(frame: pd.DataFrame, schema: Any) -> pd.DataFrame:
    """Arrow restores the categories that are text, and forgets those that are numbers."""
    for column in _pandas_columns(schema):
        if column["pandas_type"] == "categorical" and column["name"] in frame:
            frame[column["name"]] = frame[column["name"]].astype("category")
    return frame
