"""The library's errors and numbers, as a command gives them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Name the file in errors."""
    from svmqp._exceptions import InputError, SolverFailure

    try:
        yield
    except (InputError, SolverFailure) as error:
        error.args = (f"{path}: {error}",)
        raise
    except MemoryError as error:
        raise InputError(
            f"{path}: there is not enough memory. Use fewer rows, features or classes, or for a "
            "kernel fit lower --cache-size."
        ) from error


def finite(value: float | None) -> float | None:
    """JSON has no infinity."""
    return float(value) if value is not None and math.isfinite(value) else None
