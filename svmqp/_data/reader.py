"""The one reader of data files."""

import os
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

from svmqp._data.cells import clean
from svmqp._data.dataset import Dataset
from svmqp._data.foreign import refuse_foreign
from svmqp._data.labels import as_numbers
from svmqp._data.layout import MISSING_RULES, Format, Layout, TaskName
from svmqp._data.libsvm import is_libsvm, read_libsvm
from svmqp._data.source import Source, listed
from svmqp._data.tables.arff import is_arff, read_arff
from svmqp._data.tables.delimited import read_delimited
from svmqp._data.tables.parquet import PARQUET_START, read_parquet
from svmqp._data.tables.roles import Key, choose_columns
from svmqp._data.tables.table import Table
from svmqp._data.tables.tabular import for_prediction, for_training
from svmqp._data.tables.workbook import WORKBOOK_STARTS, sheet_as_csv
from svmqp._exceptions import InputError, option, setting
from svmqp._problem.tasks import TASKS
from svmqp._validation import choice

Markers = Iterable[str | float] | str | float | None


def read(
    path: str | os.PathLike[str],
    *,
    label: Key | None = None,
    drop: Iterable[Key] | Key = (),
    categorical: Iterable[Key] | Key = (),
    missing: str = "error",
    encoding: str = "utf-8",
    layout: Layout | None = None,
    task: TaskName = "classification",
    weight: Key | None = None,
    sheet: Key | None = None,
    missing_as: Markers = None,
) -> Dataset:
    """Read LIBSVM text, a delimited table, ARFF, a workbook or Parquet, plain or compressed.

    Parameters
    ----------
    path : str or path-like
        The file, or ``"-"`` for standard input. Its content decides the format, not its name.
        A folder is read as the parts of one Parquet table.
    label : str or int, optional
        A table's label column: its name, or its position from 1 (from the end if negative).
        By default, the last column that is not dropped.
    drop, categorical : str, int or a list of them
        Columns to leave out, and columns to one-hot encode although they hold numbers.
    missing : {"error", "drop", "impute"}
        What to do about a table's missing cells: stop, drop their rows, or fill in the
        training median or commonest category.
    encoding : str
        The encoding of the text.
    layout : Layout, optional
        The layout of the training file, to read a file for prediction. It takes the place of
        `task` and of the options that choose columns, and the file need not have labels.
    task : {"classification", "regression", "one_class"}
        Whether the label is a class or a number. One-class has none, unless `label` names one.
    weight : str or int, optional
        The column of row weights. By default, ARFF's own weights.
    sheet : str or int, optional
        A workbook's sheet, by name or position from 1. By default, the first with data.
    missing_as : str, number or a list of them
        What marks a missing cell in this table, such as ``"."`` or ``-999``, besides the usual
        markers and those that `layout` holds.

    Returns
    -------
    Dataset
        X, y, the layout, and notices to show to the user.

    Raises
    ------
    InputError
        If the file cannot be used. The message names the place and the cure.

    Examples
    --------
    >>> train = read("train.csv", label="species", drop=["id"])  # doctest: +SKIP
    >>> test = read("test.csv", layout=train.layout)  # doctest: +SKIP
    """
    dropped = _keys(drop)
    as_text = _keys(categorical)
    chooses = label is not None or weight is not None or bool(dropped or as_text)
    rule: Any = choice(setting("missing"), missing, MISSING_RULES)
    choice(setting("task"), task, TASKS)
    if layout and chooses:
        raise InputError("The model fixes the columns. Omit label, weight, drop and categorical.")
    markers = checked_markers(missing_as)
    source = Source(path, markers + (layout.missing_as if layout else ())).unpack()
    table = read_table(source, encoding, sheet, layout, chooses)
    if table is None:
        if layout and layout.format is not Format.LIBSVM:
            raise source.error("this is LIBSVM text, but training used a table. Give a table.")
        if chooses:
            cure = f"Omit {listed(map(option, ('label', 'weight', 'drop', 'categorical')))}."
            raise source.error(f"a LIBSVM file has no columns to choose. {cure}")
        if markers:
            raise source.error(f"a LIBSVM file has no missing cells. Omit {option('missing_as')}.")
        return _in_order(read_libsvm(source, layout, layout.task if layout else task))
    if layout and layout.format is Format.LIBSVM:
        raise source.error("training used LIBSVM text. Give rows such as '+1 1:0.5 3:2'.")
    if layout:
        return _in_order(for_prediction(table, layout, rule))
    roles = choose_columns(table, task, label, weight, dropped, as_text)
    return _in_order(for_training(table, roles, task, rule))


def _in_order(data: Dataset) -> Dataset:
    """With a ``y`` that sorts as its classes do, if numbers in place of its text would."""
    numbers = None if data.y is None else as_numbers(data.y, data.classes)
    return data if numbers is None else replace(data, y=numbers, _text=data.y)


def _keys(given: Iterable[Key] | Key) -> list[Key]:
    return [given] if isinstance(given, Key) else list(given)


def checked_markers(missing_as: Any) -> tuple[str, ...]:
    """Return the user's markers of a missing cell as cells spell them."""
    if missing_as is None:
        return ()
    is_list = isinstance(missing_as, Iterable) and not isinstance(missing_as, str)
    markers = list(missing_as) if is_list else [missing_as]
    for marker in markers:
        if not isinstance(marker, str | Real):
            raise InputError(f"missing_as takes texts or numbers, and not {marker!r}.")
    return tuple(clean(str(marker)) for marker in markers)


def read_table(
    source: Source, encoding: str, sheet: Key | None, layout: Layout | None, chooses: bool = False
) -> Table | None:
    """Return the file's table, or None if it is LIBSVM text."""
    if source.data.startswith(WORKBOOK_STARTS):
        table = read_delimited(sheet_as_csv(source, sheet), layout, ",")
        table.is_workbook = True
        return table
    if sheet is not None:
        raise source.error(f"only a workbook has sheets. Omit {option('sheet')}.")
    if source.is_folder or source.data.startswith(PARQUET_START):
        return read_parquet(source)
    refuse_foreign(source)
    source.decode(encoding)
    if is_arff(source):
        return read_arff(source)
    if is_libsvm(source, layout, chooses):
        return None
    return read_delimited(source, layout)
