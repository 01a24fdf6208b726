"""Columns as features: numbers as they are, and text one-hot encoded.

On its way to X, a text column is a float for each row too: the position of its category, -1 for
an unseen one, or NaN if the cell is missing.
"""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp._io import limits
from svmqp._io.cells import Cells, lookalikes
from svmqp._io.labels import as_trained
from svmqp._io.layout import Column, Layout, Role
from svmqp._io.source import listed, quoted
from svmqp._io.tables.numbers import holds_dates

ID_NAME = re.compile(r"(?i:(^|[\W_])id([\W_]|$))|[a-z]I[dD]$")
ID_DISTINCT_SHARE = 0.9
ID_MIN_ROWS = 10  # in fewer rows, any column may have no repeats


def learn_numbers(column: Cells, is_first: bool) -> Column:
    numbers, rows = np.asarray(column.cells)[~column.missing], len(column.lines)
    large = is_first and numbers.min() >= 1000
    serial = rows >= ID_MIN_ROWS and (large or (np.diff(numbers) == 1).all())
    if (serial or ID_NAME.search(column.name)) and (numbers == np.abs(numbers).round()).all():
        _notice_id(column, len(np.unique(numbers)))
    return Column(column.name, Role.NUMBER, fill=float(np.median(numbers, overwrite_input=True)))


def learn_categories(column: Cells) -> Column:
    source, values, title = column.source, column.values, column.title
    kind = "dates" if holds_dates(column) else "words"
    cure = "Leave it out with --drop."
    source.limit(len(values), limits.MAX_CATEGORIES, f"different {kind} in {title}", cure)
    may_be_id = len(values) >= ID_MIN_ROWS or ID_NAME.search(column.name)
    if kind == "dates":
        source.notice(f"{title} holds dates, and each counts as a category of its own. {cure}")
    elif not (may_be_id and _notice_id(column, len(values))) and (pair := lookalikes(values)):
        source.notice(
            f"{quoted(pair[0])} and {quoted(pair[1])} in {title} are kept as two categories. "
            "Spell them alike if they are one."
        )
    with_digits = [value for value in values if re.match(r"[-+]?\.?\d", value)]
    if with_digits and column.declared_numeric is None and kind == "words":
        source.notice(
            f"read {title} as text, with values such as {quoted(with_digits[0])}. "
            "If it holds quantities, write them as plain numbers."
        )
    commonest = min(zip(-column.counts, values, strict=True))[1]
    return Column(column.name, Role.TEXT, tuple(sorted(values)), commonest)


def _notice_id(column: Cells, distinct: int) -> bool:
    if looks := distinct >= ID_DISTINCT_SHARE * len(column.lines):
        column.source.notice(
            f"{column.title} looks like an id: it has {distinct} different values in "
            f"{len(column.lines)} rows. If it is one, leave it out with --drop."
        )
    return looks


def positions(column: Cells, trained: Column) -> np.ndarray:
    slots = {category: slot for slot, category in enumerate(trained.categories)}
    values = as_trained(column.values, trained.categories)
    if unseen := [quoted(value) for value in values if value not in slots]:
        column.source.notice(
            f"{column.title} has values that training never saw: {listed(unseen)}. "
            "They count as none of the known categories."
        )
    return column.spread((slots.get(value, -1) for value in values), np.nan, float)


def encode(layout: Layout, columns: list[Any], sparse: bool, train: Any = None) -> Any:
    """Return X. With the rows `train`, the categories and fills are theirs, not the layout's."""
    shape, start, entries = (len(columns[0]), layout.width), 0, []
    X = np.zeros((0, 0) if sparse else shape, order="F")  # Columns are written faster so.
    for trained, values in zip(layout.features, map(np.asarray, columns), strict=True):
        values = _filled(trained, values, train)
        if trained.categories:
            rows: Any = np.flatnonzero(values >= 0)
            at, values = start + values[rows].astype(int), np.ones(len(rows))
        else:
            rows = np.flatnonzero(values) if sparse else slice(None)
            at, values = start, values[rows]
        if sparse:
            entries.append((values, rows, np.broadcast_to(at, len(values))))
        else:
            X[rows, at] = values
        start += trained.width
    if not sparse:
        return np.ascontiguousarray(X)
    values, rows, at = map(np.concatenate, zip(*entries, strict=True))
    return sp.csr_matrix((values, (rows, at)), shape)


def _filled(trained: Column, values: np.ndarray, train: Any) -> np.ndarray:
    missing = np.isnan(values)
    fill: Any = trained.categories.index(trained.fill) if trained.categories else trained.fill
    if train is not None:
        seen = values[train][~missing[train]]
        if trained.categories:
            values = np.where(np.isin(values, seen), values, -1)
            fill = np.bincount(seen.astype(int)).argmax() if seen.size else -1
        elif missing.any():
            fill = np.median(seen) if seen.size else 0
    return np.where(missing, fill, values) if missing.any() else values
