"""Text that fits the terminal."""

from __future__ import annotations

import shutil
import textwrap

from rich.cells import cell_len, chop_cells

from svmqp._text import printable_name

NARROWEST, _WIDEST = 80, 120


def terminal_width() -> int:
    return min(max(shutil.get_terminal_size((100, 50)).columns, NARROWEST), _WIDEST)


def wrapped(text: str, width: int, first: str = "", indent: int = 0) -> str:
    text = printable_name(" ".join(text.split()))
    lines = textwrap.wrap(text, width, initial_indent=first, subsequent_indent=" " * indent)
    return "\n".join(part for line in lines for part in chop_cells(line, width))


def padded(text: str, width: int) -> str:
    """Some characters take two columns."""
    return text + " " * (width - cell_len(text))


def shortened(text: str, width: int) -> str:
    """Without its middle, since names that are alike mostly differ at an end."""
    if cell_len(text) <= width:
        return text
    start, end = chop_cells(text, width // 2)[0], chop_cells(text[::-1], (width - 1) // 2)[0]
    return f"{start}…{end[::-1]}"
