"""The fields of a suite. A field of type Any is checked by the code that builds from it."""

from __future__ import annotations

import difflib
import os
import sys
from collections.abc import Collection, Mapping
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from svmqp._compare.entries import EVERY_PENALTY
from svmqp._exceptions import InputError
from svmqp._solvers.contract import FORMS
from svmqp._solvers.registry import COMPARED

MAX_THREADS = 1024
# Each description completes the message "<field> must be".
Flag = Annotated[bool, Meta(description="true or false")]
Text = Annotated[str, Meta(min_length=1, description="text in quotes")]
Count = Annotated[int, Meta(ge=1, description="a whole number, 1 or more")]
Seed = Annotated[int, Meta(ge=0, description="a whole number, 0 or more")]
Threads = Annotated[int, Meta(ge=1, le=MAX_THREADS, description=f"{MAX_THREADS} or fewer, from 1")]
Positive = Annotated[float, Meta(gt=0, le=sys.float_info.max, description="a positive number")]
Seconds = Annotated[Positive, Meta(description="a positive, finite number. It is in seconds")]
Megabytes = Annotated[Positive, Meta(description="a positive, finite number. It is in MB")]
Key = Annotated[Text | int, Meta(description="text in quotes, or a position")]
Keys = Annotated[Key | list[Key], Meta(description="text in quotes or a position, or a list")]
Markers = Annotated[
    str | int | float | list[str | int | float],
    Meta(description="text in quotes or a number, or a list"),
]
Size = Annotated[int, Meta(ge=4)]
Sizes = Annotated[Size | list[Size], Meta(description="a whole number, 4 or more, or a list")]


class GridFields(Struct, kw_only=True):
    """The settings that one data set may have to itself."""

    penalties: Any = EVERY_PENALTY
    C: Any = 1.0
    kernels: Any = "linear"
    trace: Flag = False


class SuiteFields(GridFields):
    solvers: Any = ("auto", *COMPARED)
    forms: Any = FORMS
    solver_options: Any = {}
    repeats: Count = 1
    tol: Positive = 1e-6
    time_limit: Seconds = 10.0
    memory_limit: Megabytes = 4096.0
    threads: Threads = 1
    seed: Seed = 0


class DataFields(GridFields):
    """What every ``[[data]]`` table may hold."""

    name: Text
    scale: Flag
    task: Any
    nu: Any
    epsilon: Any
    l1_ratio: Any
    fit_intercept: Any
    constraints: Any


class File(DataFields):
    file: Text
    label: Key
    drop: Keys
    categorical: Keys
    weight: Key
    missing: Text
    missing_as: Markers
    encoding: Text
    sheet: Key


class Bundled(DataFields):
    bundled: Text


class Generated(DataFields):
    generate: Text
    rows: Sizes
    features: Count


class Arrays(DataFields):
    arrays: Any


class Posed(GridFields):
    """A ``Problem`` states its own model."""

    name: Text
    problem: Any


#: By the key that says where the data comes from.
SOURCES: dict[str, Any] = {
    "file": File,
    "bundled": Bundled,
    "generate": Generated,
    "arrays": Arrays,
    "problem": Posed,
}


def checked(table: Mapping[str, Any], schema: type[Struct]) -> dict[str, Any]:
    """Return the fields that the table has, as their declared types."""
    types = {field.name: field.type for field in msgspec.structs.fields(schema)}
    refuse_unknown(table, types)
    return {key: _converted(key, value, types[key]) for key, value in table.items()}


def _converted(key: str, value: Any, kind: Any) -> Any:
    if kind is Any:
        return value
    try:
        return msgspec.convert(msgspec.to_builtins(value, enc_hook=_plain), kind)
    except (msgspec.ValidationError, TypeError) as error:
        wanted = kind.__metadata__[-1].description
        raise InputError(f"{key} must be {wanted}; not {value!r}.") from error


def _plain(value: Any) -> Any:
    """From Python come paths, NumPy's numbers and ranges too."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else list(value)


def refuse_unknown(table: Mapping[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            spelled = {name.lower(): name for name in known}
            near = difflib.get_close_matches(str(key).lower(), spelled, 1)
            cure = f"Did you mean {spelled[near[0]]!r}?" if near else f"Use {', '.join(known)}."
            raise InputError(f"{key!r} is not a setting here. {cure}")
