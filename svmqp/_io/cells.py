"""What the text of one cell means: a number, a missing value or a word."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset(["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"])
INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff"))


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d++|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})++)"
    # "1." is a number, but "1," is a number and a separator.
    fraction = r"\.\d*+" if decimal == "." else r",\d++"
    return re.compile(rf"[-+−]?(?:{whole}(?:{fraction})?|[{decimal}]\d++)(?:[eE][-+]?\d++)?")


NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
TO_PYTHON = {".": str.maketrans("−", "-", ", '’"), ",": str.maketrans("−,", "-.", ". '’")}
# Wider than NUMBER, so that a column of "$5" or "12%" is refused rather than one-hot encoded.
NUMBER_LIKE = re.compile(
    r"[-+−(<>$€£¥ ]*+[.,]?\d[\d.,'’ ]*+(?:e[-+]?\d++)?[-%$€£¥)]*+|[-+]?inf(?:inity)?", re.I
)


def clean(cell: str) -> str:
    """Remove the differences that nobody sees: stray spaces, and how accents are stored."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(INVISIBLE))
    return " ".join(cell.split())


def fold(word: str) -> str:
    """Return a key that ignores letter case, full-width letters and a final period."""
    return unicodedata.normalize("NFKC", word).casefold().removesuffix(".")


def is_number(cell: str) -> bool:
    """Tell whether the cell is meant as a number, however it is written."""
    return NUMBER_LIKE.fullmatch(cell) is not None


def to_number(cell: str, decimal: str) -> float:
    """Return the cell's value, or NaN if it is no number with that decimal mark."""
    if not NUMBER[decimal].fullmatch(cell):
        return math.nan
    return float(cell.translate(TO_PYTHON[decimal]))


def is_ambiguous(cell: str) -> bool:
    """Tell whether the value depends on the decimal mark, as that of 1,234 does."""
    return cell[-4:-3] in (".", ",") and all(form.fullmatch(cell) for form in NUMBER.values())


def lookalikes(words: Iterable[str]) -> tuple[str, str] | None:
    """Find two of the distinct words that `fold` does not tell apart."""
    seen: dict[str, str] = {}
    for word in words:
        if (first := seen.setdefault(fold(word), word)) != word:
            return first, word
    return None


def respell(words: Iterable[str], known: Iterable[str]) -> list[str]:
    """Give each word its known spelling, if it has exactly one."""
    spellings: dict[str, list[str]] = {}
    for word in known:
        spellings.setdefault(fold(word), []).append(word)
    return [same[0] if len(same := spellings.get(fold(word), [])) == 1 else word for word in words]
