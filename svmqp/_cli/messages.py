"""The library's words and the user's own text, made fit for a terminal."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

# Tabs and line ends are ours: the reader turns those in a cell into spaces.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


@contextmanager
def about(path: Path | None) -> Iterator[None]:
    """Name the file in errors, and have all messages name settings as flags."""
    from svmqp._exceptions import InputError, SolverFailure, settings_as_flags

    try:
        with settings_as_flags():
            yield
    except (InputError, SolverFailure) as error:
        error.args = (f"{path}: {error}" if path else str(error),)
        raise
    except MemoryError as error:
        raise InputError(
            f"{path}: there is not enough memory. Use fewer rows, features or classes, or for a "
            "kernel fit lower --cache-size."
        ) from error


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def finite(value: float | None) -> float | None:
    """JSON has no infinity."""
    return float(value) if value is not None and math.isfinite(value) else None
