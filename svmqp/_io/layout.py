"""How a training file became numbers, so that later files can be read in the same way."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Annotated, Any, Literal, Self, get_args

import msgspec

from svmqp._exceptions import InputError
from svmqp._io import limits

Missing = Literal["error", "drop", "impute"]
Task = Literal["classification", "regression", "one_class"]
Index = Annotated[int, msgspec.Meta(gt=0, le=limits.MAX_INDEX + 1)]
MISSING_RULES, TASKS = get_args(Missing), get_args(Task)


class Format(StrEnum):
    LIBSVM = "libsvm"
    TABLE = "table"  # of any kind; a model trained on one reads the others


class Role(StrEnum):
    NUMBER = "number"
    TEXT = "text"
    LABEL = "label"
    WEIGHT = "weight"
    DROPPED = "dropped"


@dataclass(frozen=True)
class Column:
    """One column of a training table."""

    name: str  # from the header, or "column 3"
    role: Role
    categories: tuple[str, ...] = ()  # of a text column, in the order of their one-hot features
    fill: float | str | None = None  # for a missing cell: the median, or the commonest category
    unit_sign: str = ""  # the currency or percent sign that was on every number

    @property
    def width(self) -> int:
        """The number of columns that it takes in X."""
        return 1 if self.role is Role.NUMBER else len(self.categories)


@dataclass(frozen=True)
class Layout:
    """How a training file was turned into numbers. Pass it to `read` to predict.

    Attributes
    ----------
    format, width, task
        ``"libsvm"`` or ``"table"``, the number of columns of X, and what the label is.
    classes : tuple of str
        The labels as the training file spells them, in natural order. Only for classification.
    base, serials
        LIBSVM's first index, and for its precomputed kernels each training row's serial number.
    header, decimal, missing, columns
        Whether the table named its columns, its decimal mark if it showed one, the rule for
        missing cells, and every column in the file's order.
    missing_as : tuple of str
        The texts that were declared to mark a missing cell.
    """

    format: Format
    width: Index
    classes: tuple[str, ...]
    base: Literal[0, 1] = 1
    header: bool = False
    decimal: Literal[".", ","] | None = None
    missing: Missing = "error"
    columns: tuple[Column, ...] = ()
    task: Task = "classification"
    serials: tuple[Index, ...] = ()
    missing_as: tuple[str, ...] = ()

    @property
    def label(self) -> str | None:
        """The name of the label column; None for LIBSVM, or if there is none."""
        return next((column.name for column in self.columns if column.role is Role.LABEL), None)

    @property
    def features(self) -> tuple[Column, ...]:
        """The columns that go into X."""
        return tuple(column for column in self.columns if column.width)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each column of X that a table gives: ``"age"``, or ``"city=Bern"``."""
        return tuple(
            name
            for column in self.features
            for name in [f"{column.name}={value}" for value in column.categories] or [column.name]
        )

    def to_json(self) -> dict[str, Any]:
        """Return plain dicts, lists, strings and numbers."""
        return msgspec.json.decode(msgspec.json.encode(asdict(self)))

    @classmethod
    def from_json(cls, data: Any) -> Self:
        """Rebuild a layout from the result of `to_json`, or raise InputError if it is damaged."""
        try:
            data = _with_newer_fields(data)
            layout = msgspec.convert(data, cls)
            if layout.to_json() != data or not _agrees(layout):
                raise ValueError("its fields are at odds")
        except (TypeError, ValueError, msgspec.ValidationError) as error:
            cause = f"The saved data layout is damaged ({error})"
            raise InputError(f"{cause}. Fit the model again.") from error
        return layout


def _with_newer_fields(data: Any) -> dict[str, Any]:
    """Fill in the fields that the layouts in older model files lack."""
    data = {"task": "classification", "serials": [], "missing_as": []} | data
    if "columns" in data:
        data["columns"] = [{"unit_sign": ""} | column for column in data["columns"]]
    return data


def _agrees(layout: Layout) -> bool:
    columns, is_table = layout.columns, layout.format is Format.TABLE
    lists = [layout.classes, [c.name for c in columns], *(c.categories for c in columns)]
    labels = sum(column.role is Role.LABEL for column in columns)
    return (
        all(len(set(names)) == len(names) for names in lists)
        and bool(layout.classes) == (layout.task == "classification")
        and bool(columns) == is_table
        and (labels == is_table or (labels == 0 and layout.task == "one_class"))
        and sum(column.width for column in columns) == layout.width * is_table
        and max(layout.serials, default=0) < layout.width
        and all(bool(c.categories) == (c.role is Role.TEXT) for c in columns)
        and all(
            type(c.fill) is float if c.role is Role.NUMBER else c.fill in (c.categories or [None])
            for c in columns
        )
    )
