"""A suite's settings, from a TOML file and from the caller, with every key checked."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from svmqp._bench.suites.schema import (
    SOURCES,
    DataFields,
    GridFields,
    SuiteFields,
    checked,
    refuse_unknown,
)
from svmqp._exceptions import InputError
from svmqp._problem.problem import Problem, checked_problem
from svmqp._validation import listed

BUILT_IN = ("standard", "quick")
MAX_SUITE_BYTES = 2**20
#: The settings that one data set may have to itself.
GRID = ("penalties", "C", "kernels")
#: What a data set may say of its model. They are arguments of ``Problem``.
MODEL = ("task", "nu", "epsilon", "l1_ratio", "fit_intercept", "constraints")
DEFAULTS = asdict(SuiteFields())


@dataclass(frozen=True)
class Suite:
    """``entries`` are the ``[[data]]`` tables, each with its grid filled in.

    ``folder`` is the TOML file's, where its solvers are found, and ``data_folder`` is where the
    entries' files are found. ``origin`` names the file in messages.
    """

    settings: dict[str, Any]
    entries: list[dict[str, Any]]
    folder: Path
    data_folder: Path
    origin: str


def suite_of(source: str | os.PathLike[str] | None, data: Any, given: Mapping[str, Any]) -> Suite:
    """What the caller gives, unless it is None, replaces what the suite says."""
    if source is None and data is None:
        source = "standard"
    table, folder, origin = _read_suite(source)
    chosen = {name: value for name, value in given.items() if value is not None}
    # Each axis is read once for each data set, which would exhaust an iterator.
    chosen |= {name: _several(name, chosen[name]) for name in (*GRID, "solvers") if name in chosen}
    entries = None if data is None else _entries(data)
    with errors_located(origin):
        refuse_unknown(table, [*DEFAULTS, "data"])
        if entries is None and "data" not in table:
            raise InputError("no data is named. Add a [[data]] table, such as file = 'train.csv'.")
        entries = entries or _entries(_several("data", table["data"]))
        table.pop("data", None)
        settings = checked(
            DEFAULTS | _for_solvers(table, chosen.get("solvers")) | chosen, SuiteFields
        )
        grids = [
            _with_grid(entry, settings | _own_grid(entry) | entry | chosen) for entry in entries
        ]
    return Suite(settings, grids, folder, folder if data is None else Path(), origin)


def _read_suite(source: str | os.PathLike[str] | None) -> tuple[dict[str, Any], Path, str]:
    """Return the suite's table, its folder, and its name for messages."""
    if source is None:
        return {}, Path(), ""
    if isinstance(source, str) and source in BUILT_IN:
        return _table(Path(__file__).with_name(f"{source}.toml")), Path(), ""
    if isinstance(source, str | os.PathLike):
        return _table(Path(source)), Path(source).parent, os.fspath(source)
    raise InputError(f"suite must be 'standard', 'quick' or a TOML file, not {source!r}.")


def _own_grid(entry: dict[str, Any]) -> dict[str, Any]:
    if "problem" not in entry:
        return {}
    problem = checked_problem(entry["problem"])
    return {"penalties": problem.penalty, "C": problem.C, "kernels": problem.kernel}


def _with_grid(entry: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    grid = {name: _several(name, settings[name]) for name in GRID}
    return entry | grid | {"trace": settings["trace"]}


def _for_solvers(table: dict[str, Any], solvers: list[Any] | None) -> dict[str, Any]:
    """The suite's options for a built-in solver go when the caller leaves that solver out."""
    options = table.get("solver_options")
    if solvers is None or not isinstance(options, dict):
        return table
    gone = [name for name in DEFAULTS["solvers"] if name not in solvers]
    return table | {"solver_options": {k: v for k, v in options.items() if k not in gone}}


@contextmanager
def errors_located(place: str) -> Iterator[None]:
    """Start any message about bad input with where the input is."""
    try:
        yield
    except InputError as error:
        if not place:
            raise
        raise InputError(f"{place}: {error}") from error


def _several(name: str, value: Any) -> list[Any]:
    return [value] if isinstance(value, Mapping) else listed(name, value)


def _table(path: Path) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_SUITE_BYTES + 1)
        if len(content) > MAX_SUITE_BYTES:
            raise InputError(f"{path}: a suite may hold 1 MiB at most. Is this a data file?")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}). Name a TOML file, 'standard' or 'quick'."
        ) from error
    except UnicodeError as error:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path}: this is not TOML: {error}. Put text in straight quotes, write paths with "
            "forward slashes, and write numbers as 0.1."
        ) from error


def _entries(data: Any) -> list[dict[str, Any]]:
    if isinstance(data, Mapping):
        return listed(
            "data",
            [_entry(each) | checked({"name": name}, DataFields) for name, each in data.items()],
        )
    if (
        isinstance(data, tuple)
        and data
        and not isinstance(data[0], str | os.PathLike | Mapping | Problem)
    ):
        raise InputError("Give arrays a name: data={'mine': (X, y)}.")
    return [_entry(each) for each in listed("data", data)]


def _entry(source: Any) -> dict[str, Any]:
    if isinstance(source, str | os.PathLike):
        return {"file": os.fspath(source)}
    if isinstance(source, tuple):
        return {"arrays": source}
    if isinstance(source, Problem):
        return {"problem": source}
    if not isinstance(source, Mapping):
        kind = type(source).__name__
        raise InputError(f"data must hold paths, tuples (X, y), Problems or tables, not {kind}.")
    for key in source:
        if key in DEFAULTS and key not in GridFields.__struct_fields__:
            raise InputError(f"{key} is for the whole suite. Move it above the first [[data]].")
    kinds = [kind for kind in SOURCES if kind in source]
    if len(kinds) != 1:
        found = ", ".join(map(repr, source)) or "nothing"
        raise InputError(f"[[data]] needs one of file, bundled and generate, and has {found}.")
    return checked(source, SOURCES[kinds[0]])
