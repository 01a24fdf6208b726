"""Results go to standard output; notices and progress go to standard error."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from svmqp._text import printable


def notify(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2, allow_nan=False))


@contextmanager
def progress_bar() -> Iterator[Callable[[float, float, str], None]]:
    """Gives ``show(done, total, text)``. The bar appears only on a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    text = TextColumn("{task.description}", markup=False)
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), text
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, text: bar.update(
            task, completed=done, total=total, description=text
        )


@contextmanager
def clean_stdout() -> Iterator[None]:
    """Some solvers print from C. Sending that to standard error keeps results parseable."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
