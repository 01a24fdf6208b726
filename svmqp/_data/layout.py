"""How a training file became numbers, so that later files can be read in the same way."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Annotated, Any, Literal, Self, get_args

import msgspec

from svmqp._data import limits
from svmqp._exceptions import InputError
from svmqp._problem.tasks import TASKS

MissingRule = Literal["error", "drop", "impute"]
TaskName = str  # a key of TASKS
Index = Annotated[int, msgspec.Meta(gt=0, le=limits.MAX_INDEX + 1)]
MISSING_RULES = get_args(MissingRule)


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
    missing: MissingRule = "error"
    columns: tuple[Column, ...] = ()
    task: TaskName = "classification"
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
        names = []
        for column in self.features:
            if column.categories:
                names += [f"{column.name}={value}" for value in column.categories]
            else:
                names.append(column.name)
        return tuple(names)

    def to_json(self) -> dict[str, Any]:
        """Return plain dicts, lists, strings and numbers."""
        return msgspec.json.decode(msgspec.json.encode(asdict(self)))

    @classmethod
    def from_json(cls, data: Any) -> Self:
        """Rebuild a layout from the result of `to_json`, or raise InputError if it is damaged."""
        try:
            data = _with_newer_fields(data)
            layout = msgspec.convert(data, cls)
            if layout.to_json() != data or not _is_consistent(layout):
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


def _is_consistent(layout: Layout) -> bool:
    if layout.task not in TASKS or max(layout.serials, default=0) >= layout.width:
        return False
    task, columns = TASKS[layout.task], layout.columns
    if bool(layout.classes) != task.has_classes or _has_repeats(layout.classes):
        return False
    if layout.format is Format.LIBSVM:
        return not columns
    labels = sum(column.role is Role.LABEL for column in columns)
    needs_label = task.has_classes or task.has_targets
    return (
        (labels == 1 or (labels == 0 and not needs_label))
        and sum(column.width for column in columns) == layout.width
        and not _has_repeats([column.name for column in columns])
        and all(map(_suits_its_role, columns))
    )


def _suits_its_role(column: Column) -> bool:
    if column.role is Role.TEXT:
        return column.fill in column.categories and not _has_repeats(column.categories)
    if column.categories:
        return False
    return type(column.fill) is float if column.role is Role.NUMBER else column.fill is None


def _has_repeats(names: Sequence[str]) -> bool:
    return len(set(names)) < len(names)
