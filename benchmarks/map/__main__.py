"""Every estimator on every shape of data, against scikit-learn: time and memory of each task.

    python -m benchmarks.map [--size 10] [--shapes tiny wide] [--tasks fit save] [--match LinearSVC]

A ratio is scikit-learn's time over svmqp's. A cell may take twice scikit-learn's time plus 5 ms, or
plus 1 ms to predict, and twice its memory plus 200 MB and, in a fit, the kernel cache. Its *load*
is the share of that allowance which it took, so a load above 1 is a miss. A fit that is not
certified fails. ``save`` and ``load`` are timed against joblib's, and the command against a script.
The exit code is 1 if any cell misses or fails.
"""

from __future__ import annotations

import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

from rich.console import Console
from rich.progress import track
from sklearn.base import is_classifier

import svmqp
from benchmarks import harness, workloads
from benchmarks.harness import Table, geometric_mean
from benchmarks.map.cells import COMMAND_TASKS, PYTHON_TASKS, Cell, command_cells, python_cells
from benchmarks.map.settings import SETTINGS, Setting
from benchmarks.map.shapes import SHAPES, SHAPES_OF_KERNELS

TASKS = (*PYTHON_TASKS, *COMMAND_TASKS)


@dataclass(frozen=True)
class Place:
    setting: Setting
    shape: str

    def __str__(self) -> str:
        return f"`{self.setting.name}`, {self.shape}"


def places(options: harness.Options) -> Iterator[Place]:
    for shape in options.shapes:
        for setting in SETTINGS:
            suits = is_classifier(setting.ours) or not SHAPES[shape].has_many_classes
            if setting.takes_kernel_values:
                suits = shape in SHAPES_OF_KERNELS
            if suits and options.wants(setting.name):
                yield Place(setting, shape)


def measured(options: harness.Options) -> tuple[list[tuple[Place, Cell]], list[tuple[Place, str]]]:
    """The cells, and the failures with their messages."""
    cells, failures = [], []
    data_of = cache(lambda shape, long: SHAPES[shape].data(options.size, long))
    console = Console(stderr=True)
    # With no thread to refresh it, the bar takes no time from the calls.
    bar = {"console": console, "auto_refresh": False, "disable": not console.is_terminal}
    with tempfile.TemporaryDirectory() as folder:
        for place in track(list(places(options)), "Measuring", **bar):
            data = data_of(place.shape, place.setting.takes_long_data)
            if place.setting.takes_kernel_values:
                data = data.as_kernel_values()
            job = place.setting, data, options.tasks, Path(folder)
            try:
                for cell in chain(python_cells(*job), command_cells(*job)):
                    cells.append((place, cell))
            except (svmqp.UncertifiedWarning, ValueError, RuntimeError, MemoryError) as error:
                failures.append((place, " ".join(str(error).split())))
    return cells, failures


def show_worst(cells: list[tuple[Place, Cell]], count: int) -> None:
    heads = ["cell", "task", "svmqp ms", "peer ms", "ratio", "svmqp MB", "peer MB", "load"]
    with Table("The worst cells", heads, worst=None) as table:
        for place, cell in sorted(cells, key=lambda each: -each[1].load)[:count]:
            times = 1e3 * cell.ours.seconds, 1e3 * cell.peer.seconds
            sizes = round(cell.ours.megabytes), round(cell.peer.megabytes)
            table.row(place, cell.task, *times, cell.ratio, *sizes, cell.load)


def show_groups(by: str, groups: dict[str, list[Cell]]) -> None:
    heads = [by, "cells", "missed", "mean ratio", "worst ratio", "worst load"]
    with Table(f"By {by}", heads, worst=None) as table:
        for name, cells in groups.items():
            if cells:
                ratios, loads = [cell.ratio for cell in cells], [cell.load for cell in cells]
                missed = sum(load > 1 for load in loads)
                table.row(name, len(cells), missed, geometric_mean(ratios), min(ratios), max(loads))


def main() -> int:
    flags = harness.Flags(__doc__, data=False)
    flags.add_argument("--size", type=float, default=1, help="a multiple of the usual rows")
    flags.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    flags.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    flags.add_argument("--worst", type=int, default=10, help="how many cells to list")
    options = flags.options()
    harness.require_certificates()
    warnings.filterwarnings("ignore", category=FutureWarning, module="sklearn")
    workloads.warm_up()
    cells, failures = measured(options)
    with Table("Failures", ["cell", "message"]) as table:
        for failure in failures:
            table.row(*failure)
    show_worst(cells, options.worst)
    show_groups("task", {task: [cell for _, cell in cells if cell.task == task] for task in TASKS})
    fits = [(place, cell) for place, cell in cells if cell.task == "fit"]
    by_shape = {name: [cell for place, cell in fits if place.shape == name] for name in SHAPES}
    show_groups("shape, fits alone", by_shape)
    return int(bool(failures) or any(cell.load > 1 for _, cell in cells))


if __name__ == "__main__":
    sys.exit(main())
