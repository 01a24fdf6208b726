"""Which column of a table is the label, which are features, and which are left out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from svmqp._io.cells import clean, fold, respell
from svmqp._io.layout import Column, Layout, Role
from svmqp._io.source import counted, listed, quoted
from svmqp._io.table import Table, TextColumn


def choose_columns(
    table: Table,
    label: str | int | None,
    drop: Sequence[str | int],
    categorical: Sequence[str | int],
) -> tuple[list[TextColumn], TextColumn, list[TextColumn]]:
    """Return a training table's columns, its label and its features."""
    source, columns = table.source, _without_padding(table.columns, keep=1)
    dropped = _find_all(table, columns, drop, "--drop")
    as_text = _find_all(table, columns, categorical, "--categorical")
    remaining = [column for column in columns if column not in dropped]
    target = (
        (remaining or columns)[-1] if label is None else _find(table, columns, label, "--label")
    )
    if label is not None and target in dropped:
        raise source.error(f"{target.title} is given to both --label and --drop. Choose one.")
    features = []
    for column in remaining:
        if column is target:
            continue
        if table.row_names and column is columns[0] and column.values:
            source.notice("left out the first column, which holds row names.")
        elif not column.values:
            source.notice(f"left out {column.title}, which is empty.")
        else:
            features.append(
                replace(column, declared_numeric=False) if column in as_text else column
            )
    if not features:
        raise source.error(
            "no column is left as a feature. A table needs a label and at least one feature, "
            "separated by commas, semicolons, tabs or spaces."
        )
    if not target.values:
        raise source.error(f"the label, {target.title}, is empty. Choose another with --label.")
    return columns, target, features


def match_columns(table: Table, layout: Layout) -> dict[str, TextColumn]:
    """Find the training columns in a table for prediction, keyed by their training names."""
    if not (table.header and layout.header):
        return _match_by_position(table, layout)
    trained = [column.name for column in layout.columns]
    names = [column.name for column in table.columns]
    found = dict(zip(respell(names, trained), table.columns, strict=True))
    found.update(zip(names, table.columns, strict=True))  # an exact name beats a respelled one
    if absent := [quoted(column.name) for column in layout.features if column.name not in found]:
        raise table.source.error(
            f"the header lacks {listed(absent)}, which the model needs. Add or rename the columns."
        )
    used = {found[name] for name in trained if name in found}
    if extra := [column.title for column in table.columns if column.values and column not in used]:
        table.source.notice(f"ignored {listed(extra)}, which training did not have.")
    return found


def _match_by_position(table: Table, layout: Layout) -> dict[str, TextColumn]:
    columns = _without_padding(table.columns, keep=len(layout.columns))
    if len(columns) != len(layout.columns):
        columns = _without_padding(columns, keep=len(layout.features))
    if table.row_names and len(columns) > len(layout.columns):
        columns = columns[1:]
    readings: list[dict[str, TextColumn]] = []
    for absent in ([], [Role.LABEL], [Role.DROPPED], [Role.LABEL, Role.DROPPED]):
        names = [column.name for column in layout.columns if column.role not in absent]
        if len(names) == len(columns):
            reading = dict(zip(names, columns, strict=True))
            if not readings or (reading != readings[0] and _shows_classes(reading, layout)):
                readings.append(reading)
    if len(readings) > 1 and not _fits(readings[0], layout.features):
        return readings[1]
    if len(readings) == 1:
        return readings[0]
    if readings:
        raise table.source.error(
            "either the label or a dropped column is absent, and without names it is not clear "
            "which. Give the file every column of the training file."
        )
    raise table.source.error(
        f"the file has {counted(len(columns), 'column')}, but the training file had "
        f"{len(layout.columns)}. Give the same columns in the same order; the label may be absent."
    )


def _shows_classes(reading: dict[str, TextColumn], layout: Layout) -> bool:
    label = reading.get(layout.label or "")
    return label is not None and set(label.values) <= set(layout.classes)


def _fits(reading: dict[str, TextColumn], features: Sequence[Column]) -> bool:
    """Tell whether every numeric feature has digits to read."""
    numeric = (reading[column.name] for column in features if column.role is Role.NUMBER)
    return all(re.search(r"\d", value) for column in numeric for value in column.values[:1])


def _without_padding(columns: list[TextColumn], keep: int) -> list[TextColumn]:
    """Remove the nameless, empty columns that separators at the ends of lines make."""
    width = len(columns)
    while width > keep and columns[width - 1].name == f"column {width}":
        if columns[width - 1].values:
            break
        width -= 1
    return columns[:width]


def _find_all(
    table: Table, columns: list[TextColumn], keys: Sequence[str | int], flag: str
) -> set[TextColumn]:
    """A key with commas is a list, unless a column has that very name."""
    names = {fold(column.name) for column in columns}
    lists = (
        key.split(",") if isinstance(key, str) and fold(clean(key)) not in names else [key]
        for key in keys
    )
    return {_find(table, columns, key, flag) for each in lists for key in each}


def _find(table: Table, columns: list[TextColumn], key: str | int, flag: str) -> TextColumn:
    names = [column.name for column in columns]
    if isinstance(key, str) and (name := respell([clean(key)], names)[0]) in names:
        return columns[names.index(name)]
    if re.fullmatch(r"-?\d{1,9}", str(key).strip()) and 0 < abs(int(key)) <= len(columns):
        return columns[int(key) - (int(key) > 0)]
    choices = f"one of {listed(map(quoted, names), 20)}, or " if table.header else ""
    raise table.source.error(
        f"there is no column {key!r}. Give {flag} {choices}a position from 1 to {len(columns)}."
    )
