"""Numeric columns: recognising them, their decimal mark, and their values."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import filterfalse, islice
from typing import Any

import numpy as np

from svmqp._io import limits
from svmqp._io.cells import NUMBER, Cells, is_ambiguous, is_number, to_number
from svmqp._io.source import quoted

MARK_NAMES = {".": "point", ",": "comma"}
VOTES = 1000  # cells that settle the decimal mark
# These run over a whole column at once, a value to a line: many times faster than cell by cell.
PLAIN = {
    mark: re.compile(rf"(?:[-+]?[0-9]++(?:[{mark}][0-9]++)?+(?:[eE][-+]?[0-9]++)?+\n)*+")
    for mark in MARK_NAMES
}
THREE_DECIMALS = re.compile(r"[.,]\d{3}\n")
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.]) ?\d\d?\2 ?(?:\d\d){{1,2}}|"
    rf"(?:\d\d?\.?[- ]{MONTH}|{MONTH} \d\d?,?)[- ](?:\d\d){{1,2}})(?:,?[T ]\d\d?:\d\d.*)?",
    re.I,
)


def is_numeric(column: Cells) -> bool:
    """Tell whether numbers are at least half of the cells, or of the distinct values."""
    if column.declared_numeric is not None:
        return column.declared_numeric
    if column.parsed or any(form.fullmatch(_as_lines(column.values)) for form in PLAIN.values()):
        return True
    numbers = np.array([is_number(value) for value in column.values])
    mostly = numbers.mean() >= 0.5 or 2 * column.counts[numbers].sum() >= column.counts.sum()
    return bool(mostly) and not holds_dates(column)


def holds_dates(column: Cells) -> bool:
    sample = column.values[:VOTES]
    return 2 * sum(bool(DATE.fullmatch(value)) for value in sample) > len(sample)


def shown_mark(columns: Sequence[Iterable[str]]) -> str | None:
    """Return the decimal mark of most numbers that can be read in only one way."""
    votes: Counter[str] = Counter()
    for values in columns:
        marked = (value for value in values if "." in value or "," in value)
        for value in islice(filterfalse(is_ambiguous, marked), VOTES // len(columns) + 1):
            votes.update(mark for mark, form in NUMBER.items() if form.fullmatch(value))
    return max(NUMBER, key=votes.__getitem__) if votes else None


def decimal_mark(columns: list[Cells], separator: str, trained: str | None) -> Any:
    """Return the mark that the numbers show, or None if they show none."""
    texts = [column.sample if column.parsed else column.values for column in columns]
    doubtful: dict[str, tuple[Cells, str]] = {}
    for column, values in zip(columns, texts, strict=True):
        if THREE_DECIMALS.search(_as_lines(values)):
            for value in filter(is_ambiguous, values):
                doubtful.setdefault("," if "," in value else ".", (column, value))
    if shown := shown_mark(texts):
        mark = shown
    elif not doubtful:
        return trained
    elif separator == "," and "," not in doubtful:
        return "."
    elif trained and (separator == "," or doubtful.keys() == {trained}):
        mark = trained
    else:
        mark = _guess_mark(doubtful, separator, trained)
    for other in doubtful.keys() - {mark}:
        column, value = doubtful[other]
        column.source.notice(
            f"read {quoted(value)} in {column.title} as {to_number(value, mark):.0f}, "
            f"taking the decimal mark to be a {MARK_NAMES[mark]}."
        )
    return mark


def _guess_mark(doubtful: dict[str, tuple[Cells, str]], separator: str, trained: str | None) -> str:
    """Settle a file in which every mark is followed by exactly three digits."""
    mark = "," if "," in doubtful else "."
    column, value = doubtful[mark]
    if trained or (mark == "," and (separator != ";" or len(doubtful) > 1)):
        raise column.error(
            value,
            "may hold a decimal mark or a thousands separator. Save the numbers without "
            "thousands separators, and with decimal points.",
        )
    if separator == ";":
        column.source.notice(
            f"read {quoted(value)} in {column.title} as {to_number(value, mark)}. If the "
            f"{MARK_NAMES[mark]} separates thousands, save the file without it."
        )
    return mark


def to_numbers(column: Cells, decimal: str, cure: str) -> np.ndarray:
    """Return each row's value, with NaN for a missing cell."""
    if column.parsed:
        return column.cells
    if PLAIN[decimal].fullmatch(text := _as_lines(column.values)):
        numbers = np.fromiter(map(float, text.replace(",", ".").split()), float)
    else:
        numbers = np.array([to_number(value, decimal) for value in column.values])
    if (bad := ~np.isfinite(numbers)).any():
        raise column.error(
            column.values[bad.argmax()],
            f"is not a plain, finite number such as -12{decimal}5, in a column of numbers. {cure}",
        )
    if (bad := np.abs(numbers) >= limits.MAX_VALUE).any():
        raise column.error(
            column.values[bad.argmax()],
            f"is past the limit of {limits.MAX_VALUE:g}. Use a larger unit, or an empty cell if "
            "the value is missing.",
        )
    return column.spread(numbers.tolist(), np.nan, float)


def _as_lines(values: Iterable[str]) -> str:
    return "\n".join([*values, ""])
