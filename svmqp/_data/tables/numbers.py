"""The numeric columns of a table, from text to floats: their unit signs and their decimal mark."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from svmqp._data.cells import (
    MARKS,
    NUMBER,
    SAMPLE_CELLS,
    UNIT_SIGN,
    Cells,
    is_ambiguous,
    is_number,
    to_number,
)
from svmqp._data.layout import Column
from svmqp._data.source import quoted
from svmqp._data.tables.table import Table
from svmqp._exceptions import option

#: Amounts in these currencies have a decimal point, so that $1,234 is over a thousand dollars.
DECIMAL_POINT_CURRENCIES = frozenset("$£¥₹")
AMBIGUITY = "may hold a decimal mark or a thousands separator"
HUNDREDS = re.compile(r"-?[1-9]\d\d")
#: For each mark, the first cell such as 1,234 that has it, with its column.
Examples = dict[str, tuple[Cells, str]]


def remove_unit_signs(table: Table, names: list[str]) -> dict[str, str]:
    """Take a currency or percent sign off each column that has it on every number."""
    signs = {}
    for name in names:
        column = table[name]
        if sign := column.unit_sign():
            table[name] = column.without_unit_sign()
            signs[name] = sign
            table.source.notice(f"read the numbers in {column.title} without their {sign} sign.")
    return signs


def compare_unit_signs(column: Cells, sign: str, trained: Column) -> None:
    """Guard a table for prediction against a change of unit. A workbook holds 5% as 0.05."""
    source, title, was = column.source, column.title, trained.unit_sign
    if sign and was and sign != was:
        raise source.error(f"{title} is in {sign}, and in training it was in {was}. Convert it.")
    if column.empty or (sign == "%") == (was == "%"):
        return
    median = abs(trained.fill) if isinstance(trained.fill, float) else None
    largest = np.nanmax(np.abs(column.cells))
    if sign and median is not None and median <= 1 and largest > 1:
        cause = f"{title} is in %, and training had shares such as {median:g}"
        raise source.error(f"{cause}. Write its numbers as training did, with no sign.")
    if was == "%":
        found = f"{title} was in % in training, where 5% counted as 5"
        if 0 < largest <= 1 and median is not None and median > 1:
            cure = "Multiply them by 100; or, if they are percentages, add the sign."
            raise source.error(f"{found}, and here it seems to hold shares such as 0.05. {cure}")
        source.notice(f"{found}. If it holds shares such as 0.05, multiply them by 100.")


def likely_mark(signs: Iterable[str]) -> str | None:
    return None if DECIMAL_POINT_CURRENCIES.isdisjoint(signs) else "."


def parse_numbers(
    table: Table, names: list[str], expected_mark: str | None, optional: Collection[str]
) -> Any:
    """Turn the named columns into floats, and return their decimal mark.

    ``optional`` names the columns that the user could drop or read as categories.
    """
    if table.is_workbook and expected_mark == ",":
        # Its true numbers are never ambiguous, and their points say nothing about its text.
        for column in table.as_text(names):
            for value in filter(is_ambiguous, column.values):
                raise column.error(value, f"is text, and {AMBIGUITY}. Make the cell a number.")
    earlier_notices = list(table.source.notices)
    mark = _decimal_mark([table[name] for name in names], table.separator, expected_mark)
    if table.decimal and table.decimal != mark:  # The top rows misled the fast read.
        table.source.notices = earlier_notices
        mark = _decimal_mark(table.as_text(names), table.separator, expected_mark)
    for name in names:
        column = table[name]
        if not column.parsed:
            cure = partial(_cure, is_optional=name in optional)
            table[name] = replace(column, cells=column.numbers(mark or ".", cure))
    return mark


def shown_mark(columns: Sequence[Iterable[str]]) -> str | None:
    """Return the decimal mark of most of the numbers that can be read in only one way."""
    votes: Counter[str] = Counter()
    for values in columns:
        telling = (v for v in values if ("." in v or "," in v) and not is_ambiguous(v))
        for value in islice(telling, SAMPLE_CELLS // len(columns) + 1):
            votes.update(mark for mark, form in NUMBER.items() if form.fullmatch(value))
    if not votes:
        return None
    return "," if votes[","] > votes["."] else "."


def _decimal_mark(columns: list[Cells], separator: str, expected: str | None) -> str | None:
    """Return the mark that the numbers show, or else the expected one."""
    ambiguous: Examples = {}
    for column in columns:
        for value in filter(is_ambiguous, column.values):
            ambiguous.setdefault("," if "," in value else ".", (column, value))
    mark = shown_mark([column.values for column in columns])
    if mark is None and not ambiguous:
        return expected
    if mark is None:
        mark = _mark_of_ambiguous(ambiguous, separator, expected)
    for other, (column, value) in ambiguous.items():
        if other != mark:
            found = f"read {quoted(value)} in {column.title} as {to_number(value, mark):.0f}"
            column.source.notice(f"{found}, taking the decimal mark to be a {MARKS[mark]}.")
    return mark


def _mark_of_ambiguous(ambiguous: Examples, separator: str, expected: str | None) -> str:
    """Decide, or refuse to, when every mark is followed by exactly three digits."""
    if separator == "," and "," not in ambiguous:
        return "."
    if expected and (separator == "," or ambiguous.keys() == {expected}):
        return expected
    mark = "," if "," in ambiguous else "."
    column, value = ambiguous[mark]
    # Semicolons separate the cells where commas are the decimal mark.
    is_unclear = mark == "," and (separator != ";" or len(ambiguous) > 1)
    if separator == ";" and mark == "." and any(map(HUNDREDS.fullmatch, column.values)):
        is_unclear = True  # 988 beside 2.988
    if expected or is_unclear:
        cure = "Save the numbers without thousands separators, and with decimal points."
        raise column.error(value, f"{AMBIGUITY}. {cure}")
    if separator == ";":
        found = f"read {quoted(value)} in {column.title} as {to_number(value, mark)}."
        cure = f"If the {MARKS[mark]} separates thousands, save the file without it."
        column.source.notice(f"{found} {cure}")
    return mark


def _cure(value: str, is_optional: bool) -> str:
    cure = "Correct the cell or delete the row"
    if is_optional:
        cure += f"; or use {option('drop')} or {option('categorical')}"
    if not is_number(value):
        return f"{cure}. If it marks a missing cell, declare it with {option('missing_as')}."
    if UNIT_SIGN.search(value):
        return f"{cure}. A currency or percent sign is read only if every number has the same."
    return f"{cure}."
