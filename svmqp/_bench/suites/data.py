"""The data sets that a suite names."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from svmqp._bench.suites.generators import BUNDLED, GENERATORS, REGRESSIONS, WORDS_IN_A_ROW, bundled
from svmqp._bench.suites.schema import File
from svmqp._data.reader import read
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Matrix
from svmqp._problem.arguments import labels_of, row_weights
from svmqp._problem.tasks import TASKS
from svmqp._training.scaling import learn_scaling
from svmqp._validation import choice, listed

MAX_GENERATED_VALUES = 50_000_000
READING = [key for key in File.__annotations__ if key != "file"]


@dataclass(frozen=True, eq=False)
class Data:
    """Rows with two classes or with targets, and what the user should know of their reading."""

    name: str
    X: Matrix
    y: Any
    ladder: str | None = None
    notices: tuple[str, ...] = ()
    weights: np.ndarray | None = None

    def standardised(self) -> Data:
        return replace(self, X=learn_scaling(self.X, "standard").apply(self.X))


def data_sets(entry: Mapping[str, Any], folder: Path, seed: int) -> list[Data]:
    """One ``[[data]]`` table's sets: several if it is a ladder. Files are found from ``folder``."""
    scale, given = entry.get("scale", False), entry.get("name")
    source = entry.get("bundled", entry.get("generate"))
    if source in REGRESSIONS and entry.get("task", "classification") == "classification":
        raise InputError(f"{source} has targets, and no classes. Add task = 'regression'.")
    suffix = " (scaled)" if scale else ""
    if "generate" in entry:
        sets = _generated(entry, given, suffix, seed)
    else:
        one = _single(entry, folder)
        sets = [replace(one, name=given or one.name + suffix)]
    return [each.standardised() if scale else each for each in sets]


def from_file(path: Path, **reading: Any) -> Data:
    """With more than two classes, the last one stands against the rest."""
    found = read(path, **reading)
    notices = [found.summary(), *found.notices]
    if reading.get("task", "classification") != "classification":
        return Data(path.name, found.X, found.y, None, tuple(notices), found.weights)
    if len(found.classes) == 1:
        raise InputError(f"{path} has only one class. A classifier needs two.")
    if len(found.classes) > 2:
        notices.append(f"{path}: class {found.classes[-1]} stands against the rest.")
    is_last = found.labels == found.classes[-1]
    return Data(path.name, found.X, is_last, None, tuple(notices), found.weights)


def _single(entry: Mapping[str, Any], folder: Path) -> Data:
    if "bundled" in entry:
        return Data(entry["bundled"], *bundled(choice("bundled", entry["bundled"], BUNDLED)))
    if "problem" in entry:
        problem = entry["problem"]
        return Data("data", problem.X, labels_of(problem), weights=row_weights(problem))
    if "arrays" in entry:
        if not isinstance(entry["arrays"], tuple) or len(entry["arrays"]) != 2:
            raise InputError("Data in memory must be a tuple (X, y), given from Python.")
        return Data("data", *entry["arrays"])
    name = entry["file"]
    path = folder / os.path.expanduser(name)
    if not name.isprintable() and not os.path.exists(path):
        raise InputError(
            f"There is no file {name!r}. Between double quotes a backslash starts an escape, so "
            "write the path with forward slashes."
        )
    reading = {key: entry[key] for key in READING if key in entry}
    task = choice("task", entry.get("task", "classification"), TASKS)
    return from_file(path, task=task, **reading)


def _generated(entry: Mapping[str, Any], given: str | None, suffix: str, seed: int) -> list[Data]:
    kind = choice("generate", entry["generate"], GENERATORS)
    sizes, d = sorted(set(listed("rows", entry.get("rows", 200)))), entry.get("features", 10)
    if max(sum(sizes) * (WORDS_IN_A_ROW if kind == "sparse" else d), d) > MAX_GENERATED_VALUES:
        raise InputError(
            f"{sum(sizes):,} rows of {d:,} features are past the limit of "
            f"{MAX_GENERATED_VALUES:,} generated values. Ask for fewer."
        )
    ladder = (given or f"{kind}, {d} features{suffix}") if len(sizes) > 1 else None
    sets = []
    for n in sizes:
        name = given if given and not ladder else f"{given or kind} {n}x{d}{suffix}"
        sets.append(Data(name, *GENERATORS[kind](np.random.default_rng(seed), n, d), ladder))
    return sets
