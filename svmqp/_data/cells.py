"""What the text of a cell means, and a column of cells that remembers where each came from."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from svmqp._data import limits
from svmqp._data.source import Source, quoted
from svmqp._exceptions import InputError

INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff"))
MARKS = {".": "point", ",": "comma"}
SAMPLE_CELLS = 1000  # that settle the decimal mark, or that a column holds dates
NUMBER = {  # "1." is a number, but "1," is a number and a separator.
    mark: re.compile(
        rf"[-+−]?(?:(?:\d++|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})++)(?:{fraction})?"
        rf"|[{mark}]\d++)(?:[eE][-+]?\d++)?"
    )
    for mark, thousands, fraction in ((".", ",", r"\.\d*+"), (",", ".", r",\d++"))
}
TO_PYTHON = {".": str.maketrans("−", "-", ", '’"), ",": str.maketrans("−,", "-.", ". '’")}
UNIT_SIGNS = "%$¢-¥₠-₿"  # percent, and Unicode's currency signs
UNIT_SIGN = re.compile(f" ?([{UNIT_SIGNS}]) ?")
# Wider than NUMBER, so that a column with "<5" or "$5" is not taken for categories.
NUMBER_LIKE = re.compile(
    rf"[-+−(<>{UNIT_SIGNS} ]*+[.,]?\d[\d.,'’ ]*+(?:e[-+]?\d++)?[-{UNIT_SIGNS})]*+"
    r"|[-+]?inf(?:inity)?",
    re.I,
)
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.]) ?\d\d?\2 ?(?:\d\d){1,2}|"
    rf"(?:\d\d?\.?[- ]{MONTH}|{MONTH} \d\d?,?)[- ](?:\d\d){{1,2}})(?:,?[T ]\d\d?:\d\d.*)?"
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


def to_number(cell: str, mark: str) -> float:
    return float(cell.translate(TO_PYTHON[mark])) if NUMBER[mark].fullmatch(cell) else math.nan


def identity(cell: str) -> Decimal | str:
    """Return a key under which +1, 1, 1.0 and 1,0 are the same. It keeps every digit."""
    mark = "," if "," in cell and "." not in cell else "."
    if math.isfinite(to_number(cell, mark)):
        with suppress(InvalidOperation):  # Its exponent has too many digits.
            return Decimal(cell.translate(TO_PYTHON[mark]))
    return cell


def without_unit_sign(cell: str) -> str:
    """Return "5" for "$5" or "5 %", and "-5" for an accountant's "($5)"."""
    plain = UNIT_SIGN.sub("", cell, count=1)
    if plain.startswith("(") and plain.endswith(")"):
        return "-" + plain[1:-1]
    return plain


def is_ambiguous(cell: str) -> bool:
    """Tell whether the value depends on the decimal mark, as that of 1,234 does."""
    return cell[-4:-3] in MARKS and all(form.fullmatch(cell) for form in NUMBER.values())


def lookalikes(words: Iterable[str]) -> tuple[str, str] | None:
    """Find two of the distinct words that `fold` does not tell apart."""
    seen: dict[str, str] = {}
    for word in words:
        first = seen.setdefault(fold(word), word)
        if first != word:
            return first, word
    return None


def respell(words: Iterable[str], known: Sequence[str]) -> list[str]:
    """Give each word its known spelling, if it has exactly one."""
    count = Counter(map(fold, known))
    spellings = {fold(word): word for word in known if count[fold(word)] == 1}
    return [spellings.get(fold(word), word) for word in words]


@dataclass(eq=False)
class Cells:
    """One column: floats if they have been parsed, and otherwise text."""

    source: Source
    name: str
    lines: np.ndarray  # the line of each row
    cells: Any  # str objects, in an array or a Categorical; or floats, with NaN if missing
    values: Sequence[str] = ()  # the distinct texts that are not missing; of floats, the first few
    declared_numeric: bool | None = None
    declared: frozenset[str] = frozenset()  # values that are themselves, even "NA" or "1.10"

    def __post_init__(self) -> None:
        self.parsed = self.cells.dtype.kind == "f"
        self.title = self.name if self.name.startswith("column ") else f"column {quoted(self.name)}"
        absent = self._blank_marked_numbers() if self.parsed else self._number_the_texts()
        self.missing = np.flatnonzero(absent)
        self.empty = bool(absent.all())

    def _blank_marked_numbers(self) -> np.ndarray:
        """Put NaN in place of a marker such as -999, and return which cells are missing."""
        keys = map(identity, self.source.missing_as)
        markers = [float(key) for key in keys if isinstance(key, Decimal)]
        if markers:
            self.cells = np.where(np.isin(self.cells, markers), np.nan, self.cells)
        return np.isnan(np.asarray(self.cells))

    def _number_the_texts(self) -> np.ndarray:
        """Give each row its text's position in ``values``, and return which cells are missing."""
        codes, raw = pd.factorize(self.cells)
        usual = self.source.markers - self.declared
        texts = [None if text in usual else text for text in map(clean, raw)]
        if own := set(map(identity, self.source.missing_as)):
            texts = [None if text is None or identity(text) in own else text for text in texts]
        merged, values = pd.factorize(np.array(texts, dtype=object))
        self.codes = merged[codes]
        self.values = list(values)
        self.counts = np.bincount(self.codes + 1, minlength=len(values) + 1)[1:]
        return self.codes < 0

    def markers(self) -> list[str]:
        """Return the texts of the missing cells that are not blank. Of floats they are lost."""
        if self.parsed:
            return []
        return sorted(set(map(clean, pd.unique(self.cells[self.missing]))) - {""})

    def unit_sign(self) -> str:
        """Return the currency or percent sign that every number in the column has, or ""."""
        if self.parsed:
            return ""
        signs = set()
        for value in filter(is_number, self.values):
            found = UNIT_SIGN.search(value)
            if found is None:
                return ""
            signs.add(found[1])
        return signs.pop() if len(signs) == 1 else ""

    def without_unit_sign(self) -> Self:
        plain = [without_unit_sign(value) if is_number(value) else value for value in self.values]
        return replace(self, cells=np.array([*plain, ""], dtype=object)[self.codes])

    @cached_property
    def holds_dates(self) -> bool:
        sample = self.values[:SAMPLE_CELLS]
        return 2 * sum(bool(DATE.fullmatch(value)) for value in sample) > len(sample)

    def is_numeric(self) -> bool:
        """Tell whether numbers are at least half of the cells, or of the distinct values."""
        if self.declared_numeric is not None:
            return self.declared_numeric
        if self.parsed:
            return True
        numbers = np.array([is_number(value) for value in self.values])
        mostly = numbers.mean() >= 0.5 or 2 * self.counts[numbers].sum() >= self.counts.sum()
        return bool(mostly) and not self.holds_dates

    def numbers(
        self, mark: str = ".", cure: Callable[[str], str] = lambda value: "Correct it."
    ) -> np.ndarray:
        """Return each row's value, with NaN for a missing cell."""
        if self.parsed:
            return self.cells
        numbers = np.array([to_number(value, mark) for value in self.values])
        bad = ~np.isfinite(numbers)
        if bad.any():
            value = self.values[bad.argmax()]
            cause = f"is not a plain, finite number such as -12{mark}5, in a column of numbers"
            raise self.error(value, f"{cause}. {cure(value)}")
        bad = np.abs(numbers) >= limits.MAX_VALUE
        if bad.any():
            cause = f"is past the limit of {limits.MAX_VALUE:g}"
            raise self.error(self.values[bad.argmax()], f"{cause}. Use a larger unit.")
        return np.append(numbers, np.nan)[self.codes]

    def weights(self) -> np.ndarray:
        weights = np.array(self.numbers())
        bad_lines = self.lines[~(weights >= 0)]
        if bad_lines.size:
            message = "a weight must be 0 or more. Correct it."
            raise self.source.error(message, bad_lines[0], self.title)
        return weights

    def with_empty_rows(self, lines: Sequence[int]) -> Self:
        at = np.searchsorted(self.lines, lines)
        cells = np.insert(np.asarray(self.cells), at, np.nan if self.parsed else "")
        return replace(self, lines=np.insert(self.lines, at, lines), cells=cells)

    def keep(self, kept: np.ndarray) -> Self:
        return self if kept.all() else replace(self, lines=self.lines[kept], cells=self.cells[kept])

    def error(self, value: str, message: str) -> InputError:
        """Return an error about the first cell that holds the value."""
        at = self.values.index(value)
        line = self.lines[at if self.parsed else np.argmax(self.codes == at)]
        return self.source.error(f"{quoted(value)} {message}", line, self.title)
