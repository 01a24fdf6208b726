"""A pandas frame, read as the table that it would be in a file."""

from __future__ import annotations

import numpy as np
import pandas as pd

from svmqp._io.cells import clean
from svmqp._io.dataset import Dataset
from svmqp._io.layout import Layout
from svmqp._io.source import Source
from svmqp._io.table import Table, TextColumn
from svmqp._io.tables.tabular import for_prediction


def read_frame(frame: pd.DataFrame, layout: Layout) -> Dataset:
    """Encode a frame's rows as the training table was. No row is dropped."""
    source, lines = Source("the DataFrame"), np.arange(1, len(frame) + 1)
    if frame.empty:
        raise source.error("it is empty. Give at least one row.")
    named = all(isinstance(name, str) for name in frame.columns)
    columns = []
    for position, (name, values) in enumerate(frame.items(), 1):
        cells = ["" if pd.isna(value) else str(value) for value in values.tolist()]
        title = clean(name) if named else f"column {position}"
        columns.append(TextColumn.of(source, title, lines, cells))
    missing = "impute" if layout.missing == "impute" else "error"
    return for_prediction(Table(source, columns, named, ","), layout, missing)
