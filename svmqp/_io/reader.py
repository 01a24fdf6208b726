"""The one reader of data files."""

from __future__ import annotations

import os
from collections.abc import Iterable

from svmqp._exceptions import InputError
from svmqp._io.dataset import Dataset
from svmqp._io.layout import MISSING_RULES, Format, Layout
from svmqp._io.libsvm import is_libsvm, read_libsvm, refuse_resaved_libsvm
from svmqp._io.source import load
from svmqp._io.tables.arff import is_arff, read_arff
from svmqp._io.tables.delimited import read_delimited
from svmqp._io.tables.tabular import for_prediction, for_training


def read(
    path: str | os.PathLike[str],
    *,
    label: str | int | None = None,
    drop: Iterable[str | int] | str | int = (),
    categorical: Iterable[str | int] | str | int = (),
    missing: str = "error",
    encoding: str = "utf-8",
    layout: Layout | None = None,
) -> Dataset:
    """Read LIBSVM text, a delimited table or ARFF, plain or gzipped.

    The content decides the format, not the file's name.

    Parameters
    ----------
    path : str or path-like
        The file.
    label : str or int, optional
        A table's label column: its name, or its position from 1 (from the end if negative).
        By default, the last column that is not dropped.
    drop : str, int or a list of them
        Columns to leave out, given in the same way.
    categorical : str, int or a list of them
        Columns to one-hot encode although they hold numbers, given in the same way.
    missing : {"error", "drop", "impute"}
        What to do about a table's missing cells: stop, drop their rows, or fill in the
        training median or commonest category.
    encoding : str
        The encoding of the text.
    layout : Layout, optional
        The layout of the training file, to read a file for prediction. It takes the place of
        `label`, `drop` and `categorical`, and the file need not have labels.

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
    dropped, as_text = _as_list(drop), _as_list(categorical)
    chooses_columns = label is not None or bool(dropped or as_text)
    check_rule(missing)
    if layout and chooses_columns:
        raise InputError(
            "The model already fixes the columns. Leave out label, drop and categorical."
        )
    source = load(path, encoding)
    arff = is_arff(source)
    if not arff and is_libsvm(source, layout):
        if chooses_columns:
            raise source.error(
                "a LIBSVM file has no columns to choose. Omit --label, --drop and --categorical."
            )
        if layout and layout.format is not Format.LIBSVM:
            raise source.error("this is LIBSVM text, but training used a table. Give a table.")
        return read_libsvm(source, layout)
    if layout and layout.format is Format.LIBSVM:
        raise source.error("training used LIBSVM text. Give rows such as '+1 1:0.5 3:2'.")
    if not (arff or layout or chooses_columns):
        refuse_resaved_libsvm(source)
    table = read_arff(source) if arff else read_delimited(source, layout)
    if layout:
        return for_prediction(table, layout, missing)
    return for_training(table, label, dropped, as_text, missing)


def _as_list(keys: Iterable[str | int] | str | int) -> list[str | int]:
    return [keys] if isinstance(keys, str | int) else list(keys)


def check_rule(missing: str) -> None:
    if missing not in MISSING_RULES:
        raise InputError(f"--missing must be error, drop or impute, not {missing!r}.")
