"""Which character separates the cells of delimited text.

csv.Sniffer gives up at a title row, and takes decimal commas for the separator. So each candidate
splits the first lines, and the one that lays bare the most numbers wins.
"""

import csv
import re
from itertools import islice
from statistics import mode
from typing import NamedTuple

from svmqp._data.cells import clean, is_number
from svmqp._data.layout import Layout
from svmqp._data.source import Source
from svmqp._data.tables.parsing import trimmed

# In order of preference: a comma may be a decimal mark, and a space may be part of a word.
SEPARATORS = "\t;,| "
SAMPLE_LINES = 60
SAMPLE_CHARACTERS = 100_000  # of each line
QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')  # No separator hides in here.
#: It passes for a number, and is more likely several that were not split.
UNSPLIT = re.compile(r",$|,.*,| ")


class _Split(NamedTuple):
    """How well one separator splits the sample."""

    separator: str
    width: int
    numbers: int
    regular_rows: int
    has_leftovers: bool  # Other separators remain inside words.


def find_separator(source: Source, layout: Layout | None) -> str:
    filled = (line for line in source.text() if line.strip(SEPARATORS + "\n") and line[:2] != "# ")
    sample = [QUOTED.sub("text", line[:SAMPLE_CHARACTERS]) for line in islice(filled, SAMPLE_LINES)]
    *splits, by_spaces = (_split(sample, separator) for separator in SEPARATORS)
    splits = [split for split in splits if split.width > 1]
    expects_one_column = layout and layout.width == 1 and layout.decimal == ","
    if expects_one_column and by_spaces.width == 1 and by_spaces.numbers:
        # A lone column of decimal commas is not two columns.
        splits = [split for split in splits if split.separator != ","]
    best = max(splits, key=lambda split: (split.numbers, split.regular_rows), default=by_spaces)
    return " " if _spaces_are_better(by_spaces, best) else best.separator


def _spaces_are_better(by_spaces: _Split, other: _Split) -> bool:
    if by_spaces.width <= 1 or by_spaces.has_leftovers:
        return False
    gains = by_spaces.numbers - other.numbers, by_spaces.regular_rows - other.regular_rows
    if min(gains) < 0:
        return False
    return max(gains) > 0 or other.separator == ","  # At a tie, every comma is inside a number.


def _split(sample: list[str], separator: str) -> _Split:
    lines = (trimmed(line, separator) for line in sample)
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True)) or [[]]
    except csv.Error:
        rows = [[]]
    widths = [len(row) for row in reversed(rows)]  # At a tie, the lower rows are the data.
    width = mode(widths)
    lowest_rows = rows[len(rows) // 2 :][-10:]
    cells = [clean(cell) for row in lowest_rows for cell in row[:200]]
    words = [cell for cell in cells if not is_number(cell) or UNSPLIT.search(cell)]
    has_leftovers = any(mark in word for word in words for mark in ",;|")
    return _Split(separator, width, len(cells) - len(words), widths.count(width), has_leftovers)
