"""From a table's features to X: numbers as they are, and text one-hot encoded.

On its way to X, a text column is a float for each row too: the position of its category, -1 for
an unseen one, or NaN if the cell is missing.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp._data.cells import Cells
from svmqp._data.labels import as_trained
from svmqp._data.layout import Column, Layout
from svmqp._data.source import listed, quoted

UNSEEN = -1


def as_floats(cells: Cells, trained: Column) -> np.ndarray:
    if cells.parsed:
        return cells.cells
    positions = {category: position for position, category in enumerate(trained.categories)}
    values = as_trained(cells.values, trained.categories)
    if unseen := [quoted(value) for value in values if value not in positions]:
        found = f"{cells.title} has values that training never saw: {listed(unseen)}"
        cells.source.notice(f"{found}. They count as none of the known categories.")
    by_code = [positions.get(value, UNSEEN) for value in values]
    return np.array([*by_code, np.nan])[cells.codes]  # A missing cell has the code -1.


def encode(
    layout: Layout, columns: list[Any], sparse: bool, train: np.ndarray | None = None
) -> np.ndarray | sp.csr_matrix:
    """Return X. With the rows `train`, the categories and fills are theirs, not the layout's."""
    shape = len(columns[0]), layout.width
    entries = _entries(layout, columns, sparse, train)
    if sparse:
        values, rows, places = zip(*entries, strict=True)
        places = tuple(np.broadcast_to(at, len(row)) for at, row in zip(places, rows, strict=True))
        coordinates = np.concatenate(rows), np.concatenate(places)
        return sp.csr_matrix((np.concatenate(values), coordinates), shape)
    # Whole columns are written faster in Fortran's order, but the copy would touch every zero.
    X = np.zeros(shape, order="C" if layout.width > 2 * len(columns) else "F")
    for column, rows, place in entries:
        X[rows, place] = column
    return np.ascontiguousarray(X)


def _entries(
    layout: Layout, columns: list[Any], sparse: bool, train: np.ndarray | None
) -> Iterator[tuple[np.ndarray, Any, Any]]:
    """For each feature: the values that it puts into X, with their rows and their columns."""
    start = 0
    for trained, column in zip(layout.features, columns, strict=True):
        if trained.categories:
            positions = _filled_categories(trained, np.asarray(column), train)
            rows = np.flatnonzero(positions != UNSEEN)
            yield np.ones(len(rows)), rows, start + positions[rows].astype(int)
        else:
            values = _filled_numbers(trained, np.asarray(column), train)
            stored = np.flatnonzero(values) if sparse else slice(None)
            yield values[stored], stored, start
        start += trained.width


def _filled_numbers(trained: Column, values: np.ndarray, train: np.ndarray | None) -> np.ndarray:
    missing = np.isnan(values)
    if not missing.any():
        return values
    fill: Any = trained.fill
    if train is not None:
        fill = 0 if missing[train].all() else np.nanmedian(values[train])
    return np.where(missing, fill, values)


def _filled_categories(
    trained: Column, positions: np.ndarray, train: np.ndarray | None
) -> np.ndarray:
    missing = np.isnan(positions)
    if train is None:
        return np.where(missing, trained.categories.index(trained.fill), positions)
    counts = np.bincount(positions[train][~missing[train]].astype(int), minlength=1)
    positions = np.where(np.isin(positions, np.flatnonzero(counts)), positions, UNSEEN)
    return np.where(missing, counts.argmax() if counts.any() else UNSEEN, positions)
