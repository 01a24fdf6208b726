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
    lines = [f"{_place(each)}\n  {each.line}".rstrip() for each in frames]
    what = f"{type(error).__name__}: {error}"
    return f"{what.rstrip('.')}, at {_place(own[-1])}", "\n".join([*lines, what])


def _place(frame: traceback.FrameSummary) -> str:
    return f"{Path(frame.filename).name}, line {frame.lineno}, in {frame.name}"
