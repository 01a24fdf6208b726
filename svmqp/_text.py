"""Text made fit for the place that it goes to: a terminal, a code page, or the command's user."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
#: For a code page that lacks the symbol. Those in tables keep their width.
_SPELLINGS = {
    **{"✓": "+", "✗": "x", "─": "-", "−": "-", "–": "-", "·": "*", "×": "x", "…": "..."},
    **{"≤": "<=", "≥": ">=", "≠": "!=", "∈": "in", "∞": "inf", "±": "+/-", "→": "->"},
    **{"‖": "||", "⟨": "<", "⟩": ">", "∑": "sum ", "Σ": "sum ", "√": "sqrt ", "′": "'"},
    **{"½": "1/2 ", "²": "^2", "ᵀ": "^T", "λ": "lambda"},
}
#: Whether messages name a setting as the command's flag, and not as Python's argument.
spells_flags = ContextVar("spells_flags", default=False)


@contextmanager
def settings_as_flags() -> Iterator[None]:
    token = spells_flags.set(True)
    try:
        yield
    finally:
        spells_flags.reset(token)


def for_stdout(text: str) -> str:
    """Spell out what ``print`` could not encode, as on Windows when the output goes to a file."""
    encoding = getattr(sys.stdout, "encoding", None)
    if text.isascii() or not isinstance(encoding, str):
        return text
    lacking = [each for each in set(text) if not each.encode(encoding, "ignore")]
    spelled = {each: _spelled(each) for each in lacking}
    for each, word in spelled.items():
        if word.endswith(" "):
            text = text.replace(f"{each} ", each)
    return text.translate(str.maketrans(spelled))


def _spelled(character: str) -> str:
    name = unicodedata.name(character, "")
    plain = unicodedata.normalize("NFKC", character)
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", name):
        return greek[2].lower() if greek[1] == "SMALL" else greek[2].title()
    if plain.isascii():
        return f"_{plain}" if "SUBSCRIPT" in name else plain
    return ascii(character)[1:-1]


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
    rows = [list(map(for_stdout, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
