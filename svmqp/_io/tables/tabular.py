"""From a table to X and y: numbers as they are, and text one-hot encoded.

On its way to X, a text column is a float for each row too: the position of its category, -1 for
an unseen one, or NaN if the cell is missing.
"""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp._io import limits
from svmqp._io.cells import Cells, clean, lookalikes
from svmqp._io.dataset import Dataset
from svmqp._io.labels import as_trained, learn_classes, spell_labels
from svmqp._io.layout import Column, Format, Layout, Missing, Role, Task
from svmqp._io.source import counted, listed, quoted
from svmqp._io.tables.grid import Table
from svmqp._io.tables.numbers import (
    compare_unit_signs,
    likely_mark,
    parse_numbers,
    remove_unit_signs,
)
from svmqp._io.tables.roles import match_columns

FEATURES = (Role.NUMBER, Role.TEXT)
SPARSE_CELLS, SPARSE_WIDENING = 2**20, 10  # X is sparse if so large, and so widened by one-hot.
ID_NAME = re.compile(r"(?i:(^|[\W_])id([\W_]|$))|[a-z]I[dD]$")
TWO_LETTER_CODE = re.compile("[A-Z]{2}")
ID_DISTINCT_SHARE, ID_MIN_ROWS = 0.9, 10  # In fewer rows, any column may have no repeats.


def for_training(table: Table, roles: dict[str, Role], task: Task, missing: Missing) -> Dataset:
    """Learn a layout from the table, and encode the table with it."""
    numeric = _numeric_columns(roles, task)
    signs = remove_unit_signs(table, numeric)
    features = [name for name in numeric if roles[name] is Role.NUMBER]
    mark = parse_numbers(table, numeric, likely_mark(signs.values()), optional=features)
    _keep_NA_among_codes(table, roles)
    kept = _kept_rows(table, roles, [Role.WEIGHT] + [Role.LABEL] * (task != "one_class"), missing)
    found, classes = {name: table[name].keep(kept) for name in roles}, tuple[str, ...]()
    if task == "classification":
        label = next(found[name] for name in roles if roles[name] is Role.LABEL)
        classes = learn_classes(label, "Choose the column of classes with --label.")
    learnt = (_learn(found[name], roles[name], is_first=i == 0) for i, name in enumerate(roles))
    columns = tuple(replace(column, unit_sign=signs.get(column.name, "")) for column in learnt)
    if not (width := sum(column.width for column in columns)):
        raise table.source.error("no labelled row has a feature. Check --label.")
    layout = Layout(
        Format.TABLE,
        width,
        classes,
        header=table.header,
        decimal=mark,
        missing=missing,
        columns=columns,
        task=task,
        missing_as=tuple(sorted(table.source.missing_as)),
    )
    return _assemble(table, layout, found, kept, training=True)


def for_prediction(table: Table, layout: Layout, missing: Missing) -> Dataset:
    """Encode the table as the training table was."""
    names = match_columns(table, layout)
    trained = {names[column.name]: column for column in layout.columns if column.name in names}
    roles = {name: column.role for name, column in trained.items()}
    words = [Role.TEXT] + [Role.LABEL] * (layout.task != "regression")
    for column in table.spelled(name for name in roles if roles[name] in words):
        known = frozenset(trained[column.name].categories or layout.classes)
        table[column.name] = replace(column, declared=column.declared | known)
    numeric = _numeric_columns(roles, layout.task)
    signs = remove_unit_signs(table, numeric)
    for name in numeric:
        compare_unit_signs(table[name], signs.get(name, ""), trained[name].unit_sign)
    parse_numbers(table, numeric, layout.decimal or likely_mark(signs.values()), optional=[])
    kept = _kept_rows(table, roles, [], missing)
    found = {column.name: table[name].keep(kept) for name, column in trained.items()}
    return _assemble(table, layout, found, kept, training=False)


def _numeric_columns(roles: dict[str, Role], task: Task) -> list[str]:
    numeric = {Role.NUMBER, Role.WEIGHT}
    if task == "regression":
        numeric.add(Role.LABEL)
    return [name for name in roles if roles[name] in numeric]


def _keep_NA_among_codes(table: Table, roles: dict[str, Role]) -> None:
    """Among EU and AS, NA is North America, unless the file has missing cells that may be NA."""
    holed = [table[name] for name in roles if table[name].missing.size]
    if "NA" in table.source.missing_as:
        return
    coded = [column for column in holed if roles[column.name] is Role.TEXT and _has_codes(column)]
    others = [column.name for column in holed if column not in coded]
    if not coded or any("NA" in _markers(table, name) for name in others):
        return
    for column in coded:
        table[column.name] = replace(column, declared=column.declared | {"NA"})
        found = f"read 'NA' in {column.title} as a category, like {quoted(column.values[0])}"
        table.source.notice(f"{found}. If it marks a missing cell, use --missing-as NA.")


def _markers(table: Table, name: str) -> list[str]:
    """Return how the file spells a column's missing cells."""
    return replace(table[name], cells=table.text(name)).markers()


def _has_codes(column: Cells) -> bool:
    all_codes = all(map(TWO_LETTER_CODE.fullmatch, column.values))
    return all_codes and "NA" in column.markers()


def _kept_rows(table: Table, roles: dict, needed: list[Role], rule: Missing) -> np.ndarray:
    """Apply the rule for missing cells. Those of the `needed` roles are never imputed."""
    columns = [table[name] for kind in (FEATURES, needed) for name in roles if roles[name] in kind]
    source, lines, holed = table.source, columns[0].lines, [c for c in columns if c.missing.size]
    if rule == "error" and holed:
        count = counted(sum(column.missing.size for column in holed), "missing cell")
        first = min(holed, key=lambda column: column.missing[0])
        cell = clean(table.text(first.name)[first.missing[0]])
        found = f"{quoted(cell)} marks a missing value" if cell else "the value is missing"
        cure = "Write the value in, or use --missing drop or --missing impute."
        message = f"{found} ({count} in all). {cure}"
        raise source.error(message, lines[first.missing[0]], first.title)
    kept = np.ones(len(lines), bool)
    for column in holed:
        kept[column.missing] &= rule == "impute" and roles[column.name] not in needed
    if not kept.any():
        title = max(holed, key=lambda column: column.missing.size).title
        raise source.error(f"every row has a missing cell, most in {title}. Use --missing impute.")
    if not kept.all():
        rows, kind = counted((~kept).sum(), "row"), "label" if rule == "impute" else "cell"
        source.notice(f"dropped {rows} with a missing {kind} (line {listed(lines[~kept])}).")
    if filled := sum(kept[column.missing].sum() for column in holed):
        count = counted(filled, "missing cell")
        source.notice(f"filled {count} with the training median or the commonest category.")
    for column in holed:
        if markers := column.markers():  # Among words, a marker may be meant as one of them.
            source.notice(f"read {listed(map(quoted, markers))} in {column.title} as missing.")
    return kept


def _learn(column: Cells, role: Role, is_first: bool) -> Column:
    if role in FEATURES and column.empty:
        column.source.notice(f"left out {column.title}, which is empty in the labelled rows.")
        return Column(column.name, Role.DROPPED)
    if role is not Role.NUMBER:
        return _learn_categories(column) if role is Role.TEXT else Column(column.name, role)
    numbers = np.delete(np.asarray(column.cells), column.missing)
    serial = (is_first and numbers.min() >= 1000) or (np.diff(numbers) == 1).all()
    may_be_id = (serial and len(column.lines) >= ID_MIN_ROWS) or ID_NAME.search(column.name)
    if may_be_id and (numbers == np.abs(numbers).round()).all():
        _notice_id(column, len(np.unique(numbers)))
    numbers.sort()  # Several times quicker than np.median.
    middle = len(numbers) // 2
    return Column(column.name, role, fill=float(numbers[middle] + numbers[~middle]) / 2)


def _learn_categories(column: Cells) -> Column:
    values, title, notice = column.values, column.title, column.source.notice
    kind, cure = "dates" if column.holds_dates else "words", "Leave it out with --drop."
    column.source.limit(len(values), limits.MAX_CATEGORIES, f"different {kind} in {title}", cure)
    may_be_id = len(values) >= ID_MIN_ROWS or ID_NAME.search(column.name)
    if column.holds_dates:
        notice(f"{title} holds dates, and each counts as a category of its own. {cure}")
    elif not (may_be_id and _notice_id(column, len(values))) and (pair := lookalikes(values)):
        found = f"{quoted(pair[0])} and {quoted(pair[1])} in {title} are kept as two categories"
        notice(f"{found}. Spell them alike if they are one.")
    digits = [value for value in values if re.match(r"[-+]?\.?\d", value)]
    if digits and column.declared_numeric is None and not column.holds_dates:
        found = f"read {title} as text, with values such as {quoted(digits[0])}"
        notice(f"{found}. If it holds quantities, write them as plain numbers.")
    commonest = min(zip(-column.counts, values, strict=True))[1]
    return Column(column.name, Role.TEXT, tuple(sorted(values)), commonest)


def _notice_id(column: Cells, distinct: int) -> bool:
    if looks := distinct >= ID_DISTINCT_SHARE * (rows := len(column.lines)):
        found = f"{column.title} looks like an id: it has {distinct} different values in {rows}"
        column.source.notice(f"{found} rows. If it is one, leave it out with --drop.")
    return looks


def _assemble(table: Table, layout: Layout, found: dict, kept: Any, training: bool) -> Dataset:
    source, features, size = table.source, layout.features, int(kept.sum()) * layout.width
    wide = layout.width >= SPARSE_WIDENING * len(features) and size > SPARSE_CELLS
    sparse = table.sparse or wide
    cure = "Use fewer rows, or leave out columns of text with --drop."
    source.limit(size * (not sparse), limits.MAX_ENCODED_CELLS, "one-hot cells", cure)
    matrix = partial(_encode, layout, [_floats(found[c.name], c) for c in features], sparse)
    learns = training and any(c.categories or found[c.name].missing.size for c in features)
    y, weights = None, None
    if (target := found.get(layout.label)) and not target.empty:
        y = np.array(target.cells) if target.parsed else spell_labels(target, layout.classes)
    named = (found.get(c.name) for c in layout.columns if c.role is Role.WEIGHT)
    column = next(named, table.weights and table.weights.keep(kept))
    if column and (training or not column.missing.size):
        weights = np.array(column.numbers())
        if (bad := column.lines[~(weights >= 0)]).size:
            raise source.error("a weight must be 0 or more. Correct it.", bad[0], column.title)
    del source.data, table.reread  # The text makes room for X.
    notices, relearn = tuple(source.notices), matrix if learns else None
    return Dataset(source.name, matrix(), y, kept, layout, notices, weights, relearn)


def _floats(column: Cells, trained: Column) -> np.ndarray:
    if column.parsed:
        return column.cells
    slots = {category: slot for slot, category in enumerate(trained.categories)}
    values = as_trained(column.values, trained.categories)
    if unseen := [quoted(value) for value in values if value not in slots]:
        found = f"{column.title} has values that training never saw: {listed(unseen)}"
        column.source.notice(f"{found}. They count as none of the known categories.")
    return np.array([*(slots.get(value, -1) for value in values), np.nan])[column.codes]


def _encode(layout: Layout, columns: list[Any], sparse: bool, train: Any = None) -> Any:
    """Return X. With the rows `train`, the categories and fills are theirs, not the layout's."""
    shape, start, entries = (len(columns[0]), layout.width), 0, []
    X = np.zeros((0, 0) if sparse else shape, order="F")  # Columns are written faster so.
    for trained, values in zip(layout.features, map(np.asarray, columns), strict=True):
        at, values = start, _filled(trained, values, train)
        rows: Any = np.flatnonzero(values) if sparse else slice(None)
        if trained.categories:
            rows = np.flatnonzero(values >= 0)
            at, values = start + values[rows].astype(int), np.ones(len(values))
        if sparse:
            entries.append((values[rows], rows, np.broadcast_to(at, len(rows))))
        else:
            X[rows, at] = values[rows]
        start += trained.width
    if not sparse:
        return np.ascontiguousarray(X)
    values, *places = map(np.concatenate, zip(*entries, strict=True))
    return sp.csr_matrix((values, tuple(places)), shape)


def _filled(trained: Column, values: np.ndarray, train: Any) -> np.ndarray:
    missing = np.isnan(values)
    fill: Any = trained.categories.index(trained.fill) if trained.categories else trained.fill
    if train is not None and trained.categories:
        counts = np.bincount(values[train][~missing[train]].astype(int), minlength=1)
        values = np.where(np.isin(values, np.flatnonzero(counts)), values, -1)
        fill = counts.argmax() if counts.any() else -1
    elif train is not None and missing.any():
        fill = 0 if missing[train].all() else np.nanmedian(values[train])
    return np.where(missing, fill, values) if missing.any() else values
