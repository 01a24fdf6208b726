"""The numeric columns of a table, from text to floats: their unit signs and their decimal mark."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from svmqp._io.cells import UNIT_SIGN, Cells, decimal_mark, is_number
from svmqp._io.tables.grid import Table

#: Amounts in these currencies have a decimal point, so that $1,234 is over a thousand dollars.
DECIMAL_POINT_CURRENCIES = frozenset("$£¥₹")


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


def compare_unit_signs(column: Cells, sign: str, trained: str) -> None:
    """Guard a table for prediction against a change of unit."""
    if sign and trained and sign != trained:
        cause = f"{column.title} is in {sign}, and in training it was in {trained}"
        raise column.source.error(f"{cause}. Convert it.")
    if trained == "%" and not sign and not column.empty:  # A workbook holds 5% as 0.05.
        found = f"{column.title} was in % in training, where 5% counted as 5"
        column.source.notice(f"{found}. If it holds shares such as 0.05, multiply them by 100.")


def likely_mark(signs: Iterable[str]) -> str | None:
    return None if DECIMAL_POINT_CURRENCIES.isdisjoint(signs) else "."


def parse_numbers(
    table: Table, names: list[str], expected_mark: str | None, optional: Collection[str]
) -> Any:
    """Turn the named columns into floats, and return their decimal mark.

    ``optional`` names the columns that the user could drop or read as categories.
    """
    earlier_notices = list(table.source.notices)
    mark = decimal_mark([table[name] for name in names], table.separator, expected_mark)
    if table.decimal and table.decimal != mark:  # The top rows misled the fast read.
        table.source.notices = earlier_notices
        mark = decimal_mark(table.spelled(names), table.separator, expected_mark)
    for name in names:
        column = table[name]
        if not column.parsed:
            cure = partial(_cure, is_optional=name in optional)
            table[name] = replace(column, cells=column.numbers(mark or ".", cure))
    return mark


def _cure(value: str, is_optional: bool) -> str:
    cure = "Correct the cell or delete the row"
    if is_optional:
        cure += "; or use --drop or --categorical"
    if not is_number(value):
        return f"{cure}. If it marks a missing cell, declare it with --missing-as."
    if UNIT_SIGN.search(value):
        return f"{cure}. A currency or percent sign is read only if every number has the same."
    return f"{cure}."
