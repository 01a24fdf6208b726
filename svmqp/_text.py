"""Users' own words, made fit for a terminal."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, but for tabs and line ends."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def printable_name(text: str) -> str:
    """Spell out every character that does not show, so that names differ visibly."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def distinct(names: Iterable[str]) -> list[str]:
    taken: list[str] = []
    for name in names:
        free = (spelling for spelling in spellings(name) if spelling not in taken)
        taken.append(next(free))
    return taken


def spellings(name: str) -> Iterator[str]:
    """The name in printable characters, and then with "#2" and so on, in case it is taken."""
    yield printable_name(name)
    yield from (f"{printable_name(name)} #{number}" for number in count(2))


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
