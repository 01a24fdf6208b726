"""A pandas frame as a table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from svmqp._data.cells import clean
from svmqp._data.source import Source
from svmqp._data.tables.table import Table, floats


def frame_table(source: Source, frame: pd.DataFrame) -> Table:
    """A categorical column holds categories, whatever they look like."""

    def text(position: int) -> np.ndarray:
        values = frame.iloc[:, position]
        return np.where(values.isna(), "", np.array(list(map(str, values.tolist())), dtype=object))

    if frame.empty:
        raise source.error("it is empty. Give at least one row.")
    named = all(isinstance(name, str) for name in frame)
    arrays = (floats(values) for _, values in frame.items())
    names = [clean(name) if named else "" for name in frame]
    table = Table(source, names, np.arange(1, len(frame) + 1), arrays, lambda at: map(text, at))
    table.header = named
    for column, dtype in zip(list(table.values()), frame.dtypes, strict=True):
        if isinstance(dtype, pd.CategoricalDtype):
            categories = frozenset(clean(str(value)) for value in dtype.categories) - {""}
            table[column.name] = replace(column, declared=categories, declared_numeric=False)
    return table
