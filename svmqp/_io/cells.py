"""What the text of a cell means, and a column of cells that remembers where each came from."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from svmqp._exceptions import InputError
from svmqp._io.source import Source, quoted

MISSING = frozenset(["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"])
ALREADY_CLEAN = re.compile(r"[!-~]*+")  # visible ASCII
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


@dataclass(frozen=True, eq=False)
class Cells:
    """One column: floats if a library has parsed them all, and otherwise text."""

    source: Source
    name: str
    lines: np.ndarray  # the line of each row
    cells: Any  # an array of str objects, or of floats with NaN where one is missing
    sample: Iterable[str] = ()  # the text of the first floats
    declared_numeric: bool | None = None
    declared: frozenset[str] = frozenset()  # values that are themselves, even "NA" or "1.10"

    @property
    def parsed(self) -> bool:
        return self.cells.dtype.kind == "f"

    @property
    def title(self) -> str:
        return self.name if self.name.startswith("column ") else f"column {quoted(self.name)}"

    @cached_property
    def _factors(self) -> tuple[np.ndarray, list[str]]:
        """Each distinct text is judged only once."""
        codes, raw = pd.factorize(self.cells)
        if MISSING.isdisjoint(raw) and ALREADY_CLEAN.fullmatch("".join(raw)):
            return codes, list(raw)
        missing = MISSING - self.declared
        cleaned = [None if cell in missing else cell for cell in map(clean, raw)]
        merged, values = pd.factorize(np.array(cleaned, dtype=object))
        return merged[codes], list(values)

    @property
    def values(self) -> list[str]:
        """The distinct texts, in order of first appearance, without those for a missing cell."""
        return self._factors[1]

    @property
    def missing(self) -> np.ndarray:
        return np.isnan(np.asarray(self.cells)) if self.parsed else self._factors[0] < 0

    @cached_property
    def empty(self) -> bool:
        return bool(self.missing.all())

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self._factors[0] + 1, minlength=len(self.values) + 1)[1:]

    def keep(self, kept: np.ndarray) -> Cells:
        return self if kept.all() else replace(self, lines=self.lines[kept], cells=self.cells[kept])

    def spread(self, per_value: Iterable[Any], if_missing: Any, dtype: type) -> np.ndarray:
        """Turn one result per distinct value into one per row."""
        return np.array([*per_value, if_missing], dtype=dtype)[self._factors[0]]

    def error(self, value: str, message: str) -> InputError:
        """Return an error about the first cell that holds the value."""
        line = self.lines[np.argmax(self._factors[0] == self.values.index(value))]
        return self.source.error(f"{quoted(value)} {message}", line, self.title)
