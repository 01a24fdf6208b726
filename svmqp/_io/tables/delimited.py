"""Tables separated by commas, semicolons, tabs, bars or runs of spaces."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable
from itertools import islice
from statistics import mode
from typing import NamedTuple

from svmqp._io.cells import clean, is_number
from svmqp._io.layout import Layout
from svmqp._io.source import Source, listed
from svmqp._io.tables.grid import Row, Table, read_text, split_rows, top_rows, trimmed
from svmqp._io.tables.header import find_header

# In order of preference: a comma may be a decimal mark, and a space may be part of a word.
SEPARATORS = "\t;,| "
SAMPLE_LINES = 60
SAMPLE_CHARACTERS = 100_000  # of each line
QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')  # no separator hides in here
INDEX_NAMES = ("", "Unnamed: 0", "rownames", "row.names")


class Split(NamedTuple):
    """How well one separator splits the top of the file."""

    separator: str
    width: int
    regular_rows: int
    numbers: int
    leftovers: bool  # other separators remain inside words


def read_delimited(source: Source, layout: Layout | None, separator: str = "") -> Table:
    """Find the separator and the header at the top of the file, and read the rows below."""
    separator = separator or _best_trial(source.text(), layout).separator
    rows = top_rows(split_rows(source, enumerate(source.text(), 1), separator))
    if not rows:
        raise source.error("every cell is empty. Export the data again.")
    header = find_header(source, rows, layout)
    if header.start and not header.found and separator != " ":
        _refuse_unfit_header(source, rows[header.start - 1], rows[header.start])
    if skipped := [row.line for row in rows[: header.start - header.found]]:
        lines = f"line{'s' * (len(skipped) > 1)} {listed(skipped)}"
        source.notice(f"skipped {lines}, above the table.")
    table = read_text(source, header.names, rows[header.start :], separator)
    table.header, table.row_names = header.found, header.found and header.names[0] in INDEX_NAMES
    return table


def _refuse_unfit_header(source: Source, above: Row, first: Row) -> None:
    """Catch rows that outgrow their header, as unquoted decimal commas make them do."""
    names = list(filter(None, map(clean, above.cells)))
    if above.line + 1 == first.line and len(names) > 1 and not any(map(is_number, names)):
        raise source.error(
            f"the header has {len(names)} names, but the next row has {len(first.cells)} cells. "
            "Name every column and quote cells that hold the separator; or, if this is a title, "
            "leave a blank line below it.",
            above.line,
        )


def _best_trial(lines: Iterable[str], layout: Layout | None) -> Split:
    # csv.Sniffer gives up at a title row, and takes decimal commas for the separator.
    filled = (line for line in lines if line.strip(SEPARATORS + "\n") and line[:2] != "# ")
    sample = [QUOTED.sub("text", line[:SAMPLE_CHARACTERS]) for line in islice(filled, SAMPLE_LINES)]
    *marks, spaces = (_try(sample, separator) for separator in SEPARATORS)
    if layout and layout.width == 1 and layout.decimal == "," and spaces.width == 1:
        # A lone column of decimal commas is not two columns.
        marks = [trial for trial in marks if trial.separator != "," or not spaces.numbers]
    if not (usable := [trial for trial in marks if trial.width > 1]):
        return spaces
    best = max(usable, key=lambda trial: (trial.numbers, trial.regular_rows))
    gains = (spaces.numbers - best.numbers, spaces.regular_rows - best.regular_rows)
    # At a tie with commas, every comma is inside a number.
    better = min(gains) >= 0 and (max(gains) > 0 or best.separator == ",")
    return spaces if better and spaces.width > 1 and not spaces.leftovers else best


def _try(sample: list[str], separator: str) -> Split:
    lines = (trimmed(line, separator) for line in sample)
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True)) or [[]]
    except csv.Error:
        rows = [[]]
    widths = [len(row) for row in rows]
    width = mode(reversed(widths))
    cells = [clean(cell) for row in rows[len(rows) // 2 :][-10:] for cell in row[:200]]
    words = [cell for cell in cells if not _is_one_number(cell)]
    leftovers = any(mark in word for word in words for mark in ",;|")
    return Split(separator, width, widths.count(width), len(cells) - len(words), leftovers)


def _is_one_number(cell: str) -> bool:
    return is_number(cell) and not re.search(r",$|,.*,| ", cell)
