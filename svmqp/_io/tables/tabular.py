"""From a table to X and y, for training or for prediction."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from svmqp._io import limits
from svmqp._io.cells import Cells
from svmqp._io.dataset import Dataset
from svmqp._io.labels import learn_classes, spell_labels
from svmqp._io.layout import Column, Format, Layout, Missing, Role, Task
from svmqp._io.source import Source, counted, listed
from svmqp._io.tables.features import encode, learn_categories, learn_numbers, positions
from svmqp._io.tables.grid import Table
from svmqp._io.tables.numbers import decimal_mark, to_numbers
from svmqp._io.tables.roles import match_columns

FEATURES = (Role.NUMBER, Role.TEXT)
# X is sparse if it is this large, and one-hot encoding widened it this many times.
SPARSE_CELLS, SPARSE_WIDENING = 2**20, 10


def for_training(table: Table, roles: dict[str, Role], task: Task, missing: Missing) -> Dataset:
    """Learn a layout from the table, and encode the table with it."""
    cure = "Correct the cell or delete the row; or give the column to --drop or --categorical."
    decimal = _parse_numbers(table, roles, task, None, cure)
    features = [table.columns[name] for name in roles if roles[name] in FEATURES]
    needed = [Role.WEIGHT] if task == "one_class" else [Role.WEIGHT, Role.LABEL]
    labels = [table.columns[name] for name in roles if roles[name] in needed]
    kept = _kept_rows(table.source, features, labels, missing)
    found = {name: table.columns[name].keep(kept) for name in roles}
    classes, described = tuple[str, ...](), list[Column]()
    for name, role in roles.items():
        if role is Role.LABEL and task == "classification":
            classes = learn_classes(found[name], "Choose the column of classes with --label.")
    for name, role in roles.items():
        if role in FEATURES and found[name].empty:
            table.source.notice(
                f"left out {found[name].title}, which is empty in the labelled rows."
            )
            described.append(Column(name, Role.DROPPED))
        elif role is Role.NUMBER:
            described.append(learn_numbers(found[name], is_first=not described))
        else:
            described.append(
                learn_categories(found[name]) if role is Role.TEXT else Column(name, role)
            )
    if not (width := sum(column.width for column in described)):
        raise table.source.error("no labelled row has a feature. Check --label.")
    layout = Layout(
        Format.TABLE, width, classes, 1, table.header, decimal, missing, (*described,), task
    )
    return _assemble(table, layout, found, kept, training=True)


def for_prediction(table: Table, layout: Layout, missing: Missing) -> Dataset:
    """Encode the table as the training table was."""
    names = match_columns(table, layout)
    trained = {names[column.name]: column for column in layout.columns if column.name in names}
    words = [Role.TEXT] if layout.task == "regression" else [Role.TEXT, Role.LABEL]
    for column in table.spelled(name for name in trained if trained[name].role in words):
        known = frozenset(trained[column.name].categories or layout.classes)
        table.columns[column.name] = replace(column, declared=column.declared | known)
    roles = {name: column.role for name, column in trained.items()}
    _parse_numbers(table, roles, layout.task, layout.decimal, "Correct the cell or delete the row.")
    features = [table.columns[name] for name in roles if roles[name] in FEATURES]
    kept = _kept_rows(table.source, features, [], missing)
    found = {column.name: table.columns[name].keep(kept) for name, column in trained.items()}
    return _assemble(table, layout, found, kept, training=False)


def _parse_numbers(
    table: Table, roles: dict[str, Role], task: Task, trained: str | None, cure: str
) -> Any:
    """Turn the columns that must be numbers into floats, and return their decimal mark."""
    numeric = [Role.NUMBER, Role.WEIGHT] + [Role.LABEL] * (task == "regression")
    names, notices = [name for name in roles if roles[name] in numeric], table.source.notices[:]
    mark = decimal_mark([table.columns[name] for name in names], table.separator, trained)
    if table.decimal and table.decimal != mark:  # The top rows misled the fast read.
        table.source.notices = notices
        mark = decimal_mark(table.spelled(names), table.separator, trained)
    for column in (table.columns[name] for name in names):
        advice = cure if roles[column.name] is Role.NUMBER else "Correct it, or check the options."
        table.columns[column.name] = replace(column, cells=to_numbers(column, mark or ".", advice))
    return mark


def _kept_rows(
    source: Source, features: list[Cells], labels: list[Cells], missing: Missing
) -> np.ndarray:
    """Apply the rule for missing cells. A label or a weight is never imputed."""
    holes = {c: rows for c in features + labels if (rows := np.flatnonzero(c.missing)).size}
    lines = features[0].lines
    if missing == "error" and holes:
        first, count = (
            min(holes, key=lambda column: holes[column][0]),
            sum(map(len, holes.values())),
        )
        raise source.error(
            f"the value is missing ({counted(count, 'missing cell')} in all). "
            "Fill it in, or use --missing drop or --missing impute.",
            lines[holes[first][0]],
            first.title,
        )
    kept = np.ones(len(lines), bool)
    for column, rows in holes.items():
        kept[rows] &= missing == "impute" and column not in labels
    if not kept.any():
        emptiest = max(holes, key=lambda column: len(holes[column]))
        raise source.error(
            f"every row has a missing cell, most often in {emptiest.title}. Use --missing impute."
        )
    if not kept.all():
        source.notice(
            f"dropped {counted((~kept).sum(), 'row')} with a missing "
            f"{'label' if missing == 'impute' else 'cell'} (line {listed(lines[~kept])})."
        )
    if filled := sum(kept[rows].sum() for rows in holes.values()):
        source.notice(
            f"filled {counted(filled, 'missing cell')} with the training median or the "
            "commonest category."
        )
    return kept


def _assemble(
    table: Table, layout: Layout, found: dict[str, Cells], kept: np.ndarray, training: bool
) -> Dataset:
    source, features, rows = table.source, layout.features, int(kept.sum())
    wide = layout.width >= SPARSE_WIDENING * len(features) and rows * layout.width > SPARSE_CELLS
    if not (sparse := table.sparse or wide):
        cure = "Use fewer rows, or leave out columns of text with --drop."
        source.limit(rows * layout.width, limits.MAX_ENCODED_CELLS, "one-hot cells", cure)
    columns = [
        positions(found[c.name], c) if c.categories else found[c.name].cells for c in features
    ]
    matrix = partial(encode, layout, columns, sparse)
    learns = training and any(c.categories or found[c.name].missing.any() for c in features)
    y, target = None, found.get(layout.label or "")
    if target and not target.empty:
        y = np.array(target.cells) if target.parsed else spell_labels(target, layout.classes)
    named = [found.get(c.name) for c in layout.columns if c.role is Role.WEIGHT]
    weights = _weights(named[0] if named else table.weights and table.weights.keep(kept), training)
    notices = tuple(source.notices)
    return Dataset(
        source.name, matrix(), y, kept, layout, notices, weights, matrix if learns else None
    )


def _weights(column: Cells | None, training: bool) -> np.ndarray | None:
    if column is None or (column.missing.any() and not training):
        return None
    weights = np.array(to_numbers(column, ".", "Correct it."))
    if not (weights >= 0).all():
        line = column.lines[np.argmin(weights >= 0)]
        raise column.source.error("a weight must be 0 or more. Correct it.", line, column.title)
    return weights
