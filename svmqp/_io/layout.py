"""How a training file became numbers, so that later files can be read in the same way."""

from __future__ import annotations

import sys
from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from typing import Any

from svmqp._exceptions import InputError
from svmqp._io import limits

MISSING_RULES = ("error", "drop", "impute")


class Format(StrEnum):
    LIBSVM = "libsvm"
    TABLE = "table"  # delimited text or ARFF; a model trained on one reads the other


class Role(StrEnum):
    NUMBER = "number"
    TEXT = "text"
    LABEL = "label"
    DROPPED = "dropped"


@dataclass(frozen=True)
class Column:
    """One column of a training table.

    Attributes
    ----------
    name : str
        From the header, or ``"column 3"``.
    role : Role
        What the column is used for.
    categories : tuple of str
        The values of a text column, in the order of their one-hot features.
    fill : float, str or None
        What stands in for a missing cell: the median, or the commonest category.
    """

    name: str
    role: Role
    categories: tuple[str, ...] = ()
    fill: float | str | None = None

    @property
    def width(self) -> int:
        """The number of columns that it takes in X."""
        return 1 if self.role is Role.NUMBER else len(self.categories)


@dataclass(frozen=True)
class Layout:
    """How a training file was turned into numbers. Pass it to `read` to predict.

    Attributes
    ----------
    format : Format
        ``"libsvm"`` or ``"table"``.
    width : int
        The number of columns of the training X.
    classes : tuple of str
        The labels as the training file spells them, in natural order.
    base : int
        The LIBSVM index of the first feature, 0 or 1.
    header : bool
        Whether the table named its columns.
    decimal : str or None
        The table's decimal mark, if its numbers showed one.
    missing : str
        The rule for missing cells that training used.
    columns : tuple of Column
        Every column of the table, in the file's order.
    """

    format: Format
    width: int
    classes: tuple[str, ...]
    base: int = 1
    header: bool = False
    decimal: str | None = None
    missing: str = "error"
    columns: tuple[Column, ...] = ()

    @property
    def label(self) -> str | None:
        """The name of the label column; None for LIBSVM."""
        return next((column.name for column in self.columns if column.role is Role.LABEL), None)

    @property
    def features(self) -> tuple[Column, ...]:
        """The columns that go into X."""
        return tuple(column for column in self.columns if column.width)

    def to_json(self) -> dict[str, Any]:
        """Return plain dicts, lists, strings and numbers."""
        columns = [
            {**asdict(column), "role": column.role.value, "categories": list(column.categories)}
            for column in self.columns
        ]
        plain = {"format": self.format.value, "classes": list(self.classes), "columns": columns}
        return {**vars(self), **plain}

    @classmethod
    def from_json(cls, data: Any) -> Layout:
        """Rebuild a layout from the result of `to_json`.

        Raises
        ------
        InputError
            If a field is absent, of the wrong type, or at odds with another.
        """
        _require(_has_fields(data, cls), "fields")
        _require(data["format"] in list(Format), "format")
        _require(type(data["width"]) is int and 0 < data["width"] <= limits.MAX_INDEX + 1, "width")
        _require(_distinct_strings(data["classes"]) and data["classes"], "classes")
        _require(type(data["base"]) is int and data["base"] in (0, 1), "base")
        _require(type(data["header"]) is bool, "header")
        _require(data["decimal"] in (None, ".", ","), "decimal")
        _require(data["missing"] in MISSING_RULES, "missing")
        _require(isinstance(data["columns"], list), "columns")
        columns = tuple(map(_column_from_json, data["columns"]))
        if data["format"] == Format.TABLE:
            _require(_distinct_strings([column.name for column in columns]), "column names")
            _require([column.role for column in columns].count(Role.LABEL) == 1, "label column")
            _require(sum(column.width for column in columns) == data["width"], "width")
        else:
            _require(not columns, "columns")
        typed = {"format": Format(data["format"]), "classes": tuple(data["classes"])}
        return cls(**{**data, **typed, "columns": columns})


def _column_from_json(data: Any) -> Column:
    _require(_has_fields(data, Column) and data["role"] in list(Role), "columns")
    role, categories, fill = Role(data["role"]), data["categories"], data["fill"]
    _require(
        _distinct_strings(categories) and bool(categories) == (role is Role.TEXT), "categories"
    )
    if role is Role.NUMBER:
        _require(type(fill) in (int, float) and abs(fill) <= sys.float_info.max, "fill")
    else:
        _require(fill in (categories or [None]), "fill")
    return Column(data["name"], role, tuple(categories), fill)


def _has_fields(data: Any, record: type) -> bool:
    return isinstance(data, dict) and set(data) == {field.name for field in fields(record)}


def _distinct_strings(items: Any) -> bool:
    is_text = isinstance(items, list) and all(isinstance(item, str) for item in items)
    return is_text and len(set(items)) == len(items)


def _require(holds: object, part: str) -> None:
    if not holds:
        raise InputError(f"The saved data layout is damaged (bad {part}). Fit the model again.")
