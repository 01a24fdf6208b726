"""What training learns of one column: its categories, and the value for a missing cell."""

import re

import numpy as np

from svmqp._data import limits
from svmqp._data.cells import Cells, lookalikes
from svmqp._data.layout import Column, Role
from svmqp._data.source import quoted
from svmqp._exceptions import option

ID_NAME = re.compile(r"(?i:(^|[\W_])id([\W_]|$))|[a-z]I[dD]$")
ID_DISTINCT_SHARE = 0.9
ID_MIN_ROWS = 10  # In fewer rows, any column may have no repeats.
ID_MIN_NUMBER = 1000  # A first column of whole numbers this large may be customers' numbers.


def learn_column(cells: Cells, role: Role, is_first: bool) -> Column:
    if role not in (Role.NUMBER, Role.TEXT):
        return Column(cells.name, role)
    if cells.empty:
        cells.source.notice(f"left out {cells.title}, which is empty in the labelled rows.")
        return Column(cells.name, Role.DROPPED)
    if role is Role.TEXT:
        return _learn_categories(cells)
    return _learn_numbers(cells, is_first)


def _learn_numbers(cells: Cells, is_first: bool) -> Column:
    numbers = np.delete(np.asarray(cells.cells), cells.missing)
    is_serial = (is_first and numbers.min() >= ID_MIN_NUMBER) or (np.diff(numbers) == 1).all()
    may_be_id = (is_serial and len(cells.lines) >= ID_MIN_ROWS) or ID_NAME.search(cells.name)
    if may_be_id and (numbers == np.abs(numbers).round()).all():
        distinct = len(np.unique(numbers))
        if _is_mostly_distinct(cells, distinct):
            _notice_id(cells, distinct)
    numbers.sort()  # Several times quicker than np.median.
    middle = len(numbers) // 2
    median = float(numbers[middle] + numbers[-1 - middle]) / 2
    return Column(cells.name, Role.NUMBER, fill=median)


def _learn_categories(cells: Cells) -> Column:
    kind = "dates" if cells.holds_dates else "words"
    unit = f"different {kind} in {cells.title}"
    cells.source.limit(len(cells.values), limits.MAX_CATEGORIES, unit, _drop_it())
    _notice_doubts(cells)
    _, commonest = min(zip(-cells.counts, cells.values, strict=True))  # Ties go by the alphabet.
    return Column(cells.name, Role.TEXT, tuple(sorted(cells.values)), commonest)


def _notice_doubts(cells: Cells) -> None:
    """Say so if a column of text may not be meant as categories."""
    values, title, source = cells.values, cells.title, cells.source
    if cells.holds_dates:
        found = f"{title} holds dates, and each counts as a category of its own"
        source.notice(f"{found}. {_drop_it()}")
        return
    may_be_id = len(values) >= ID_MIN_ROWS or ID_NAME.search(cells.name)
    if may_be_id and _is_mostly_distinct(cells, len(values)):
        _notice_id(cells, len(values))
    elif pair := lookalikes(values):
        found = f"{quoted(pair[0])} and {quoted(pair[1])} in {title} are kept as two categories"
        source.notice(f"{found}. Spell them alike if they are one.")
    quantities = [value for value in values if re.match(r"[-+]?\.?\d", value)]
    if quantities and cells.declared_numeric is None:
        found = f"read {title} as text, with values such as {quoted(quantities[0])}"
        source.notice(f"{found}. If it holds quantities, write them as plain numbers.")


def _drop_it() -> str:
    return f"Leave it out with {option('drop')}."


def _is_mostly_distinct(cells: Cells, distinct: int) -> bool:
    return distinct >= ID_DISTINCT_SHARE * len(cells.lines)


def _notice_id(cells: Cells, distinct: int) -> None:
    found = f"it has {distinct} different values in {len(cells.lines)} rows"
    cure = f"If it is one, leave it out with {option('drop')}."
    cells.source.notice(f"{cells.title} looks like an id: {found}. {cure}")
