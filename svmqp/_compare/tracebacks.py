"""Where a solver raised an exception."""

from __future__ import annotations

import traceback
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def described(error: BaseException) -> tuple[str, str]:
    """A sentence with the solver's own line, and the traceback from where the solver began.

    Files go by their names alone, since records are shared and hold no folder.
    """
    frames = list(traceback.extract_tb(error.__traceback__))
    outside = [each for each in frames if _PACKAGE not in Path(each.filename).parents]
    frames = frames[frames.index(outside[0]) :] if outside else frames
    own = [each for each in frames if each.filename == frames[0].filename] if outside else frames
    lines = [
        f"{Path(each.filename).name}, line {each.lineno}, in {each.name}\n  {each.line}".rstrip()
        for each in frames
    ]
    what = f"{type(error).__name__}: {error}"
    place = f"{Path(own[-1].filename).name}, line {own[-1].lineno}"
    return f"{what.rstrip('.')}, at {place}", "\n".join([*lines, what])
