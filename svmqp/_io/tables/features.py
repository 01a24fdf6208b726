"""One column of a table as features: numbers as they are, and text one-hot encoded."""

from __future__ import annotations

import re

import numpy as np

from svmqp._io import limits
from svmqp._io.cells import lookalikes
from svmqp._io.labels import as_trained
from svmqp._io.layout import Column, Role
from svmqp._io.source import listed, quoted
from svmqp._io.table import TextColumn

ID_NAME = re.compile(r"(?i:(^|[\W_])id([\W_]|$))|[a-z]I[dD]$")
ID_DISTINCT_SHARE = 0.9
ID_MIN_ROWS = 10  # in fewer rows, any column may have no repeats


def learn_numbers(column: TextColumn, numbers: np.ndarray, is_first: bool) -> Column:
    """Describe a numeric training column."""
    present = numbers[~np.isnan(numbers)]
    if _mostly_distinct(column) and all(map(str.isdigit, column.values)):
        counts_up = bool((np.diff(present) == 1).all())
        if ID_NAME.search(column.name) or (
            len(numbers) >= ID_MIN_ROWS and (counts_up or (is_first and present.min() >= 1000))
        ):
            _notice_id(column)
    # Halving first keeps the mean of the two middle values from overflowing.
    return Column(column.name, Role.NUMBER, fill=2 * float(np.median(present / 2)))


def learn_categories(column: TextColumn) -> Column:
    """Describe a text training column."""
    source, values = column.source, column.values
    if len(values) > limits.MAX_CATEGORIES:
        raise source.error(
            f"{column.title} has {len(values)} different words, and the limit for one-hot "
            f"encoding is {limits.MAX_CATEGORIES:,}. Leave it out with --drop."
        )
    with_digits = [value for value in values if re.match(r"[-+]?\.?\d", value)]
    if _mostly_distinct(column) and (len(values) >= ID_MIN_ROWS or ID_NAME.search(column.name)):
        _notice_id(column)
    elif pair := lookalikes(values):
        source.notice(
            f"{quoted(pair[0])} and {quoted(pair[1])} in {column.title} are kept as two "
            "categories. Spell them alike if they are one."
        )
    if with_digits and column.declared_numeric is None:
        source.notice(
            f"read {column.title} as text, with values such as {quoted(with_digits[0])}. "
            "If it holds quantities, write them as plain numbers."
        )
    commonest = min(zip(-column.counts, values, strict=True))[1]
    return Column(column.name, Role.TEXT, tuple(sorted(values)), commonest)


def write_one_hot(block: np.ndarray, column: TextColumn, trained: Column) -> None:
    """Set each row's category to one in a block of zeros. An unseen category sets nothing."""
    slots = {category: slot for slot, category in enumerate(trained.categories)}
    values = as_trained(column.values, trained.categories)
    if unseen := [quoted(value) for value in values if value not in slots]:
        column.source.notice(
            f"{column.title} has values that training never saw: {listed(unseen)}. "
            "They count as none of the known categories."
        )
    slot = column.spread((slots.get(value, -1) for value in values), slots[str(trained.fill)], int)
    block[slot >= 0, slot[slot >= 0]] = 1


def _mostly_distinct(column: TextColumn) -> bool:
    return len(column.values) >= ID_DISTINCT_SHARE * len(column.codes)


def _notice_id(column: TextColumn) -> None:
    column.source.notice(
        f"{column.title} looks like an id: it has {len(column.values)} different values in "
        f"{len(column.codes)} rows. If it is one, leave it out with --drop."
    )
