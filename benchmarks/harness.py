"""What the timing scripts share: timing in turns, peak memory, tables of ratios, and their flags.

A machine's speed drifts, so only calls that took turns are compared, and only as a ratio.
"""

from __future__ import annotations

import argparse
import math
import multiprocessing
import signal
import statistics
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

import psutil
from sklearn.exceptions import ConvergenceWarning

import svmqp

MB = 2**20
MOST_REPEATS = 7
# Seconds between two looks at the memory. Touching 20 MB of new pages takes about as long.
_SAMPLING = 0.005
# A child spends milliseconds on copying its parent's pages, so a briefer call is timed again here.
_BRIEF_IN_CHILD = 0.2

Call = Callable[[], Any]


@dataclass(frozen=True)
class Timing:
    seconds: float
    #: What the call returned, the last time.
    result: Any = None
    #: The call was cut short, so it needs more than ``seconds``.
    stopped: bool = False

    def over(self, other: Timing) -> Ratio:
        return Ratio(self.seconds / other.seconds, at_least=self.stopped)

    def __str__(self) -> str:
        return ("> " if self.stopped else "") + figure(self.seconds)


@dataclass(frozen=True, order=True)
class Ratio:
    value: float
    at_least: bool = False

    def __str__(self) -> str:
        return ("> " if self.at_least else "") + figure(self.value)


def geometric_mean(ratios: Iterable[Ratio]) -> Ratio:
    ratios = list(ratios)
    mean = statistics.geometric_mean(ratio.value for ratio in ratios)
    return Ratio(mean, at_least=any(ratio.at_least for ratio in ratios))


def figure(value: float) -> str:
    """Three digits, and no exponent for a large number."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def power_of_ten(value: float) -> str:
    """One digit, as in 4e-7."""
    digit, _, exponent = f"{value:.0e}".partition("e")
    return f"{digit}e{int(exponent)}" if value and exponent else digit


def timed(call: Call, clock: Callable[[], float] = time.perf_counter) -> Timing:
    began = clock()
    result = call()
    return Timing(clock() - began, result)


def in_turns(
    calls: Mapping[str, Call], enough: float = 1.0, clock: Callable[[], float] = time.perf_counter
) -> dict[str, Timing]:
    """The least time of each call, which is repeated until ``enough`` seconds have gone into it."""
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    results = {}
    for _ in range(MOST_REPEATS):
        for name, call in calls.items():
            if not seconds[name] or sum(seconds[name]) < enough:
                run = timed(call, clock)
                seconds[name].append(run.seconds)
                results[name] = run.result
    return {name: Timing(min(seconds[name]), results[name]) for name in calls}


def timed_within(call: Call, patience: float) -> Timing:
    """The CPU time of a call on one thread, or ``patience`` if it had to be stopped.

    LIBSVM cannot be interrupted, so the call runs in a child process, and its result is lost.
    """

    def run(answer: Connection) -> None:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        if math.isfinite(patience):
            signal.setitimer(signal.ITIMER_PROF, patience)
        # While that timer runs, the process's clock moves only in whole ticks.
        answer.send(timed(call, time.thread_time).seconds)

    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    child = context.Process(target=run, args=(writer,))
    child.start()
    child.join()
    if child.exitcode not in (0, -signal.SIGPROF):
        raise RuntimeError(f"The timed process ended with the code {child.exitcode}.")
    if not reader.poll():
        return Timing(patience, stopped=True)
    seconds = reader.recv()
    return Timing(timed(call, time.thread_time).seconds if seconds < _BRIEF_IN_CHILD else seconds)


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


class Memory:
    """Watches the resident memory of a process, by default this one, during a ``with`` block."""

    def __init__(self, pid: int | None = None) -> None:
        self.process = psutil.Process(pid)
        self.finished = threading.Event()
        self.watcher = threading.Thread(target=self._watch, daemon=True)
        #: In MB, as is ``growth``.
        self.start = self.peak = 0.0

    @property
    def growth(self) -> float:
        return self.peak - self.start

    def _look(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self.peak = max(self.peak, self.process.memory_info().rss / MB)

    def _watch(self) -> None:
        while not self.finished.wait(_SAMPLING):
            self._look()

    def __enter__(self) -> Self:
        self._look()
        self.start = self.peak
        self.watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.finished.set()
        self.watcher.join()
        self._look()


class Table:
    """A Markdown table that is printed row by row, and is left out if it has none.

    With a ``worst``, which is ``min`` or ``max``, it ends with the geometric mean and the worst
    value of each column that holds ``Ratio`` cells.
    """

    def __init__(
        self, title: str, heads: Sequence[str], worst: Callable[..., Ratio] | None = min
    ) -> None:
        self.title, self.heads, self.worst = title, heads, worst
        self.rows: list[Sequence[Any]] = []

    def row(self, *cells: Any, shown: bool = True) -> None:
        """A row that is not ``shown`` still counts in the last two."""
        if not self.rows:
            print(f"\n### {self.title}\n")
            _print_row(self.heads)
            print("|---" * len(self.heads) + "|")
        self.rows.append(cells)
        if shown:
            _print_row(cells)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        columns = [
            [cell for cell in column if isinstance(cell, Ratio)]
            for column in zip(*self.rows, strict=True)
        ]
        if self.worst is None or len(self.rows) < 2 or not any(columns):
            return
        for name, summary in (("geometric mean", geometric_mean), ("worst", self.worst)):
            cells = [f"**{summary(column)}**" if column else "" for column in columns]
            _print_row([f"**{name}**", *cells[1:]])


def _print_row(cells: Sequence[Any]) -> None:
    print("| " + " | ".join(map(_text, cells)) + " |", flush=True)


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return figure(cell)
    return f"{cell:,}" if isinstance(cell, int) else str(cell)


class Options(argparse.Namespace):
    def wants(self, name: str) -> bool:
        """Whether ``--match`` chooses the row of this name."""
        return any(text in name for text in self.match)


class Flags(argparse.ArgumentParser):
    """``--match``, with ``--only`` if the script has several tables, and ``--data``."""

    def __init__(self, description: str | None, tables: Iterable[str] = (), data: bool = True):
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(description=description, formatter_class=layout)
        if data:
            self.add_argument("--data", type=Path, help="the public sets; or rows are generated")
        if tables := list(tables):
            self.add_argument("--only", nargs="+", choices=tables, default=tables)
        self.add_argument("--match", nargs="+", default=[""], help="rows whose name holds one")

    def options(self) -> Options:
        return self.parse_args(namespace=Options())


def require_certificates() -> None:
    """A fit of ours that misses ``tol`` ends the run. A peer that stops short is timed as it is."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.simplefilter("error", svmqp.UncertifiedWarning)
