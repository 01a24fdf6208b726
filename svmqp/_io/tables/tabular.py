"""From a table of text to X and y, for training or for prediction."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from svmqp._io import limits
from svmqp._io.dataset import Dataset
from svmqp._io.labels import learn_classes, spell_labels
from svmqp._io.layout import Column, Format, Layout, Role
from svmqp._io.source import Source, counted, listed
from svmqp._io.table import Table, TextColumn
from svmqp._io.tables.features import learn_categories, learn_numbers, write_one_hot
from svmqp._io.tables.numbers import decimal_mark, is_numeric, to_numbers
from svmqp._io.tables.roles import choose_columns, match_columns


def for_training(
    table: Table,
    label: str | int | None,
    drop: Sequence[str | int],
    categorical: Sequence[str | int],
    missing: str,
) -> Dataset:
    """Learn a layout from the table, and encode the table with it."""
    columns, target, features = choose_columns(table, label, drop, categorical)
    numeric = [column for column in features if is_numeric(column)]
    decimal = decimal_mark(numeric, table.separator, None)
    cure = "Correct the cell or delete the row; or give the column to --drop or --categorical."
    numbers = {column.name: to_numbers(column, decimal or ".", cure) for column in numeric}
    kept = _kept_rows(table.source, features, [target], missing)
    target = target.keep(kept)
    classes = learn_classes(target, "Choose the column of classes with --label.")
    learned = {target.name: Column(target.name, Role.LABEL)}
    encoded: list[np.ndarray | TextColumn] = []
    for column in (column.keep(kept) for column in features):
        if not column.values:
            table.source.notice(f"left out {column.title}, which is empty in the labelled rows.")
        elif column.name in numbers:
            values = numbers[column.name][kept]
            learned[column.name] = learn_numbers(column, values, column.name == columns[0].name)
            encoded.append(values)
        else:
            learned[column.name] = learn_categories(column)
            encoded.append(column)
    if not encoded:
        raise table.source.error("no labelled row has a feature. Check --label.")
    described = tuple(learned.get(c.name) or Column(c.name, Role.DROPPED) for c in columns)
    width = sum(column.width for column in described)
    layout = Layout(Format.TABLE, width, classes, 1, table.header, decimal, missing, described)
    return _assemble(table.source, layout, encoded, target, kept)


def for_prediction(table: Table, layout: Layout, missing: str) -> Dataset:
    """Encode the table as the training table was."""
    found = match_columns(table, layout)
    features = {column.name: found[column.name] for column in layout.features}
    numeric = {c.name: found[c.name] for c in layout.features if c.role is Role.NUMBER}
    decimal = decimal_mark(list(numeric.values()), table.separator, layout.decimal) or "."
    cure = "Correct the cell or delete the row."
    numbers = {name: to_numbers(column, decimal, cure) for name, column in numeric.items()}
    target = found.get(layout.label or "")
    kept = _kept_rows(table.source, list(features.values()), [], missing)
    encoded = [
        numbers[name][kept] if name in numbers else column.keep(kept)
        for name, column in features.items()
    ]
    return _assemble(table.source, layout, encoded, target.keep(kept) if target else None, kept)


def _kept_rows(
    source: Source, features: list[TextColumn], labels: list[TextColumn], missing: str
) -> np.ndarray:
    """Apply the rule for missing cells. A label is never imputed."""
    columns = features + labels
    holes = np.column_stack([column.codes < 0 for column in columns])
    lines = columns[0].lines
    if missing == "error" and holes.any():
        row, position = divmod(int(holes.argmax()), len(columns))
        raise source.error(
            f"the value is missing ({counted(holes.sum(), 'missing cell')} in all). "
            "Fill it in, or use --missing drop or --missing impute.",
            lines[row],
            columns[position].title,
        )
    kept = holes[:, len(features) if missing == "impute" else 0 :].sum(axis=1) == 0
    if not kept.any():
        emptiest = columns[holes.sum(axis=0).argmax()]
        raise source.error(
            f"every row has a missing cell, most often in {emptiest.title}. Use --missing impute."
        )
    if not kept.all():
        source.notice(
            f"dropped {counted((~kept).sum(), 'row')} with a missing "
            f"{'label' if missing == 'impute' else 'cell'} (line {listed(lines[~kept])})."
        )
    if filled := holes[kept].sum():
        source.notice(
            f"filled {counted(filled, 'missing cell')} with the training median or the "
            "commonest category."
        )
    return kept


def _assemble(
    source: Source,
    layout: Layout,
    features: Sequence[np.ndarray | TextColumn],
    target: TextColumn | None,
    kept: np.ndarray,
) -> Dataset:
    rows = int(kept.sum())
    if rows * layout.width > limits.MAX_ENCODED_CELLS:
        widest = max(layout.features, key=lambda column: column.width)
        raise source.error(
            f"one-hot encoding gives {rows} rows of {layout.width} features, past the limit of "
            f"{limits.MAX_ENCODED_CELLS:,} cells. Use fewer rows, or train with --drop for "
            f"{widest.name!r}, which has {widest.width} categories."
        )
    X, start = np.zeros((rows, layout.width)), 0
    for trained, values in zip(layout.features, features, strict=True):
        if isinstance(values, TextColumn):
            write_one_hot(X[:, start : start + trained.width], values, trained)
        else:
            X[:, start] = np.where(np.isnan(values), float(trained.fill or 0), values)
        start += trained.width
    y = spell_labels(target, layout.classes) if target else None
    return Dataset(source.name, X, y, kept, layout, tuple(source.notices))
