"""The library's words and the user's own text, made fit for a terminal."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

# Tabs and line ends are ours: the reader turns those in a cell into spaces.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_KEYWORD = re.compile(r"\b(solver|penalty|kernel|form|tol)='?(\w+(?:[-.]\w+)*)'?")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def with_flags(message: str) -> str:
    """Name a setting as its flag: solver='auto' becomes --solver auto."""
    message = _KEYWORD.sub(r"--\1 \2", message).replace("time_limit", "--time-limit")
    return message.replace(" (see the error's witness)", "")  # Only Python has one to see.


@contextmanager
def about(path: Path | None) -> Iterator[None]:
    """Name the file, and the flags, in errors from code that knows of neither."""
    from svmqp._exceptions import InputError, SolverFailure

    try:
        yield
    except (InputError, SolverFailure) as error:
        message = with_flags(str(error))
        error.args = (f"{path}: {message}" if path else message,)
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
