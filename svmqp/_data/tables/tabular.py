"""From a table to a ``Dataset``: parse its numbers, settle its missing cells, and encode it."""

from dataclasses import replace
from functools import partial

import numpy as np

from svmqp._data.cells import Cells
from svmqp._data.dataset import Dataset
from svmqp._data.labels import learn_classes, spell_labels
from svmqp._data.layout import Format, Layout, MissingRule, Role, TaskName
from svmqp._data.source import counted, listed
from svmqp._data.tables.encoding import as_floats, encode
from svmqp._data.tables.learning import learn_column
from svmqp._data.tables.missing import keep_NA_among_codes, kept_rows
from svmqp._data.tables.numbers import (
    compare_unit_signs,
    likely_mark,
    parse_numbers,
    remove_unit_signs,
)
from svmqp._data.tables.roles import match_columns
from svmqp._data.tables.table import Table
from svmqp._data.tables.totals import summary_rows
from svmqp._exceptions import option
from svmqp._problem.tasks import TASKS

# X is sparse if it has so many cells, and one-hot encoding has made it so many times as wide.
SPARSE_CELLS = 2**20
SPARSE_WIDENING = 10


def for_training(
    table: Table, roles: dict[str, Role], task: TaskName, missing: MissingRule
) -> Dataset:
    """Learn a layout from the table, and encode the table with it."""
    numeric = _numeric_columns(roles, task)
    signs = remove_unit_signs(table, numeric)
    mark = parse_numbers(table, numeric, likely_mark(signs.values()), _named(roles, Role.NUMBER))
    keep_NA_among_codes(table, list(roles), [name for name in _words(roles) if name not in numeric])
    lines = table.lines
    _leave_out_totals(table, numeric)

    required = _named(roles, Role.WEIGHT)
    if TASKS[task].has_classes or TASKS[task].has_targets:
        required = _named(roles, Role.WEIGHT, Role.LABEL)
    kept = kept_rows(table, _named(roles, Role.NUMBER, Role.TEXT), required, missing)
    found = {name: table[name].keep(kept) for name in roles}

    classes: tuple[str, ...] = ()
    if TASKS[task].has_classes:
        (label,) = _named(roles, Role.LABEL)
        classes = learn_classes(found[label], is_chosen=True)
    columns = []
    for position, (name, role) in enumerate(roles.items()):
        column = learn_column(found[name], role, is_first=position == 0)
        columns.append(replace(column, unit_sign=signs.get(name, "")))
    width = sum(column.width for column in columns)
    if not width:
        raise table.source.error(f"no labelled row has a feature. Check {option('label')}.")
    layout = Layout(
        Format.TABLE,
        width,
        classes,
        header=table.header,
        decimal=mark,
        missing=missing,
        columns=tuple(columns),
        task=task,
        missing_as=tuple(sorted(table.source.missing_as)),
    )
    return _dataset(table, layout, found, lines, training=True)


def for_prediction(
    table: Table, layout: Layout, missing: MissingRule, keeps_totals: bool = False
) -> Dataset:
    """Encode the table as the training table was. ``kept`` has each row that pandas would count."""
    names = match_columns(table, layout)
    trained = {names[column.name]: column for column in layout.columns if column.name in names}
    roles = {name: column.role for name, column in trained.items()}
    numeric = _numeric_columns(roles, layout.task)
    words = [name for name in _words(roles) if name not in numeric]
    for column in table.as_text(words):
        known = frozenset(trained[column.name].categories or layout.classes)
        table[column.name] = replace(column, declared=column.declared | known)
    signs = remove_unit_signs(table, numeric)
    parse_numbers(table, numeric, layout.decimal or likely_mark(signs.values()), optional=[])
    for name in numeric:
        compare_unit_signs(table[name], signs.get(name, ""), trained[name])
    empty = table.empty_lines
    lines = np.insert(table.lines, np.searchsorted(table.lines, empty), empty)
    if not keeps_totals:
        _leave_out_totals(table, numeric)
    kept = kept_rows(table, _named(roles, Role.NUMBER, Role.TEXT), [], missing)
    found = {column.name: table[name].keep(kept) for name, column in trained.items()}
    if empty:
        fate = "filled in" if missing == "impute" else "dropped"
        table.source.notice(f"{fate} {counted(len(empty), 'empty row')} (line {listed(empty)}).")
        if missing == "impute":
            found = {name: column.with_empty_rows(empty) for name, column in found.items()}
    return _dataset(table, layout, found, lines, training=False)


def _leave_out_totals(table: Table, numeric: list[str]) -> None:
    if table.sparse or not numeric:
        return
    words = [column for column in table.values() if not column.parsed]
    totals = summary_rows([table[name] for name in numeric], words)
    if totals.any():
        found = f"left out line {listed(table.lines[totals])}"
        table.source.notice(f"{found}, where the numbers sum up other rows.")
        table.keep(~totals)


def _words(roles: dict[str, Role]) -> list[str]:
    return _named(roles, Role.TEXT, Role.LABEL)


def _named(roles: dict[str, Role], *wanted: Role) -> list[str]:
    return [name for name, role in roles.items() if role in wanted]


def _numeric_columns(roles: dict[str, Role], task: TaskName) -> list[str]:
    if TASKS[task].has_targets:
        return _named(roles, Role.NUMBER, Role.WEIGHT, Role.LABEL)
    return _named(roles, Role.NUMBER, Role.WEIGHT)


def _dataset(
    table: Table, layout: Layout, found: dict[str, Cells], lines: np.ndarray, training: bool
) -> Dataset:
    """``found`` has the kept rows of each column, under its name in the training file.

    ``lines`` are those of all the file's rows.
    """
    source, features = table.source, layout.features
    kept_lines = found[features[0].name].lines
    kept = np.isin(lines, kept_lines, kind="table")
    size = int(kept.sum()) * layout.width
    is_widened = layout.width >= SPARSE_WIDENING * len(features) and size > SPARSE_CELLS
    sparse = table.sparse or is_widened
    if not sparse:
        cure = f"Use fewer rows, or leave out columns of text with {option('drop')}."
        source.limit_by_memory(size, "one-hot cells", cure)
    columns = [as_floats(found[column.name], column) for column in features]
    matrix = partial(encode, layout, columns, sparse)
    y = _labels(layout, found)
    weights = _weights(table, layout, found, kept_lines, training)
    del source.data, table.reread  # The text makes room for X.
    learns = any(column.categories or found[column.name].missing.size for column in features)
    relearn = matrix if training and learns else None
    return Dataset(source.name, matrix(), y, kept, layout, tuple(source.notices), weights, relearn)


def _labels(layout: Layout, found: dict[str, Cells]) -> np.ndarray | None:
    column = found.get(layout.label or "")
    if column is None or column.empty:
        return None
    return np.array(column.cells) if column.parsed else spell_labels(column, layout.classes)


def _weights(
    table: Table, layout: Layout, found: dict[str, Cells], lines: np.ndarray, training: bool
) -> np.ndarray | None:
    """The column that was named for weights, or else the format's own."""
    column = table.weights.keep(np.isin(table.lines, lines)) if table.weights else None
    is_real = ~np.isin(lines, table.empty_lines)  # Training has passed over the others.
    for trained in layout.columns:
        if trained.role is Role.WEIGHT:
            column = found.get(trained.name)
    if column is None:
        return None if is_real.all() else is_real.astype(float)
    column = column.keep(is_real)
    if column.missing.size and not training:
        return None
    weights = np.zeros(len(lines))
    weights[is_real] = column.weights()
    return weights
