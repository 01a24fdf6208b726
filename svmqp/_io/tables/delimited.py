"""Delimited text: which separator it has, where its data starts, and whether a header is above."""

import csv
import re
from collections import Counter
from functools import cache
from itertools import islice, pairwise
from statistics import mode
from typing import NamedTuple

from svmqp._io.cells import clean, fold, is_number, to_number
from svmqp._io.layout import Layout
from svmqp._io.source import Source, listed
from svmqp._io.tables.grid import Row, Table, check_size, read_text, split_rows, trimmed

# In order of preference: a comma may be a decimal mark, and a space may be part of a word.
SEPARATORS = "\t;,| "
SAMPLE_LINES, SAMPLE_CHARACTERS = 60, 100_000  # that show the separator
SEEN_CELLS, FEWEST_SEEN_ROWS = 10_000, 12  # that are split before the fast read
TOP_ROWS = 100  # A title and a header must lie within these.
TYPE_ROWS = 20  # The last of the top rows show which columns are numeric.
QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')  # No separator hides in here.
INDEX_NAMES = ("", "Unnamed: 0", "rownames", "row.names")


def read_delimited(source: Source, layout: Layout | None, separator: str = "") -> Table:
    separator, rows, size = separator or _separator(source, layout), [], 0
    for row in split_rows(source, separator, bool):
        check_size(source, len(row.cells), 0)
        rows.append(row)
        if (size := size + len(row.cells)) > SEEN_CELLS and len(rows) >= FEWEST_SEEN_ROWS:
            break
    if not rows:
        raise source.error("every cell is empty. Export the data again.")
    top = _Top(source, rows, layout)
    names, start = top.header()
    # Unquoted decimal commas make rows outgrow their header.
    above = list(filter(None, top.cells[start - 1])) if start and top.touches(start - 1) else []
    if not names and separator != " " and above[1:] and not any(map(is_number, above)):
        raise source.error(
            f"the header has {len(above)} names, but the next row has {len(rows[start].cells)} "
            "cells. Name every column and quote cells that hold the separator; or, if this is a "
            "title, leave a blank line below it.",
            rows[start - 1].line,
        )
    if skipped := [row.line for row in rows[: start - bool(names)]]:
        source.notice(f"skipped line{'s' * (len(skipped) > 1)} {listed(skipped)}, above the table.")
    table = read_text(source, names or [""] * top.width, rows[start:], separator)
    table.header, table.row_names = bool(names), bool(names) and names[0] in INDEX_NAMES
    return table


class Split(NamedTuple):
    separator: str
    width: int
    numbers: int
    regular_rows: int
    leftovers: bool  # Other separators remain inside words.


def _separator(source: Source, layout: Layout | None) -> str:
    # csv.Sniffer gives up at a title row, and takes decimal commas for the separator.
    filled = (line for line in source.text() if line.strip(SEPARATORS + "\n") and line[:2] != "# ")
    sample = [QUOTED.sub("text", line[:SAMPLE_CHARACTERS]) for line in islice(filled, SAMPLE_LINES)]
    *marks, spaces = (_try(sample, separator) for separator in SEPARATORS)
    if layout and layout.width == 1 and layout.decimal == "," and spaces.width == 1:
        # A lone column of decimal commas is not two columns.
        marks = [trial for trial in marks if trial.separator != "," or not spaces.numbers]
    usable = (trial for trial in marks if trial.width > 1)
    best = max(usable, key=lambda trial: (trial.numbers, trial.regular_rows), default=spaces)
    gains = (spaces.numbers - best.numbers, spaces.regular_rows - best.regular_rows)
    # At a tie with commas, every comma is inside a number.
    better = min(gains) >= 0 and (max(gains) > 0 or best.separator == ",")
    return " " if better and spaces.width > 1 and not spaces.leftovers else best.separator


def _try(sample: list[str], separator: str) -> Split:
    lines = (trimmed(line, separator) for line in sample)
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True)) or [[]]
    except csv.Error:
        rows = [[]]
    widths = [len(row) for row in reversed(rows)]
    cells = [clean(cell) for row in rows[len(rows) // 2 :][-10:] for cell in row[:200]]
    words = [cell for cell in cells if not is_number(cell) or re.search(r",$|,.*,| ", cell)]
    leftovers, width = any(mark in word for word in words for mark in ",;|"), mode(widths)
    return Split(separator, width, len(cells) - len(words), widths.count(width), leftovers)


class _Top:
    """Tells the title, the header and the data apart, by comparing a row with those below it."""

    def __init__(self, source: Source, rows: list[Row], layout: Layout | None):
        self.source, self.rows, self.layout = source, rows, layout
        self.cells = top = [[clean(cell) for cell in row.cells] for row in rows[:TOP_ROWS]]
        self.width = mode(map(len, reversed([c for c in top if c[0][:1] != "#"] or top)))
        self.below = [_unpadded(cells) for cells in top[-TYPE_ROWS:]]
        self.room = max(map(len, self.below))
        full = [cells for cells in top if len(cells) == self.width]
        self.numeric = {
            position
            for position, cells in enumerate(zip(*full[len(full) // 2 :][-TYPE_ROWS:], strict=True))
            if 2 * sum(map(is_number, cells)) >= max(sum(c not in source.markers for c in cells), 1)
        }
        self.trained = set(layout.classes if layout else ())
        self.trained.update(*(column.categories for column in layout.columns) if layout else ())
        self.tally = cache(lambda i: Counter(clean(c[i]) for _, c in rows if i < len(c)))

    def header(self) -> tuple[list[str], int]:
        """Return the names, if there are any, and the index of the first data row."""
        top, width = self.cells, self.width
        if (index := self._trained_header()) is None:
            start = next((i for i, cells in enumerate(top) if self._is_data(cells)), len(top))
            if not (candidates := [i for i in range(start) if self._can_name(i)]):
                if start == len(self.rows):
                    raise self.source.error("no table was found. Check that this is the data file.")
                return [], start
            # A row of group names or of units has gaps or repeats; a title has a blank line below.
            index = max(candidates, key=lambda i: (len(set(top[i]) - {""}), self.touches(i)))
            if not self.numeric or any(map(is_number, top[index])):
                found = f"took line {self.rows[index].line} as the header"
                self.source.notice(f"{found}. If it is data, add a header above it.")
        names = [""] * self._omits_row_names(index) + [top[index][0].removeprefix("# ")]
        names += top[index][1:]
        names = names[: max(width, len(_unpadded(names)))]
        if any(any(cells[len(names) :]) for cells in top[index:]):
            names += [""] * (width - len(names))
        return names, index + 1

    def touches(self, index: int) -> bool:
        return index + 1 < len(self.rows) and self.rows[index + 1].line == self.rows[index].line + 1

    def _trained_header(self) -> int | None:
        """Find the row that repeats most of the training header."""
        features = self.layout.features if self.layout and self.layout.header else ()
        names = {fold(column.name) for column in features}
        # Numeric names can turn up in data by chance, so only the whole set counts.
        needed = len(names) if any(map(is_number, names)) else len(names) // 2 + 1
        for index, cells in enumerate(self.cells if names else ()):
            if len(names.intersection(map(fold, cells))) >= needed:
                return index
            if len(cells) > 2 and sum(map(is_number, cells)) > len(cells) / 2:
                break
        return None

    def _is_data(self, cells: list[str]) -> bool:
        length = len(_unpadded(cells))
        # A spreadsheet pads "Sales" or "Exported,2024" to the table's width.
        is_caption = length == 1 < self.room or (length == 2 and self.room > 3)
        if is_caption and not is_number(cells[0]) and cells[0] not in self.source.markers:
            return False
        if self.width not in (len(cells), length):
            return 2 * sum(map(is_number, cells)) > len(cells)  # A broken first row is no title.
        filled = {
            i: cell for i, cell in enumerate(cells[: self.width]) if cell not in self.source.markers
        }
        if not self.numeric:  # Then a header shows only by words that never come again.
            if self.trained:
                return 2 * sum(cell in self.trained for cell in filled.values()) >= len(filled)
            repeating = (i for i in filled if len(self.tally(i)) < len(self.rows))
            votes = [self._recurs(i, filled[i]) for i in repeating]
            return bool(votes) and 2 * sum(votes) >= len(votes)
        numbers = [cell for i, cell in filled.items() if i in self.numeric and is_number(cell)]
        words = len(self.numeric.intersection(filled)) - len(numbers)
        if not numbers and words > 1:
            return False
        if any(recurs := [self._recurs(i, c) for i, c in filled.items() if i not in self.numeric]):
            return True
        values = [to_number(number, ".") for number in numbers]
        ascend = len(values) > 1 and all(a < b for a, b in pairwise(values))
        count_up = ascend and numbers == [str(i) for i in range(len(numbers))]
        if words:  # A stray word among numbers is data; "id,2023,2024,class" is a header.
            more_signs = bool(recurs) or words > 1 or len(numbers) > 3 or count_up
            return words <= len(numbers) and not (ascend and more_signs)
        # pandas' "0,1,2,label" is a header, as are years or wavelengths above a column of classes.
        spectrum = ascend and len(numbers) > 2 and length - 1 not in self.numeric
        if not (count_up or spectrum) or self._recurs(length - 1, cells[length - 1]):
            return True
        sizes = list(self.tally(length - 1).values())  # A lone value counts among full classes.
        well_filled = len(self.rows) > (2 if count_up else 5) * (len(sizes) - 1)
        return not (len(sizes) > 2 and well_filled and (count_up or sizes.count(1) == 1))

    def _recurs(self, position: int, cell: str) -> bool:
        return cell in self.trained or self.tally(position)[cell] > 1

    def _can_name(self, index: int) -> bool:
        cells, width = self.cells[index], self.width
        fits = min(self.room, width) <= len(_unpadded(cells)) <= width or len(cells) == width
        filled = min(width, max(sum(map(bool, each)) for each in self.below))
        return (fits and 2 * sum(map(bool, cells)) > filled) or self._omits_row_names(index)

    def _omits_row_names(self, index: int) -> bool:
        """Recognise R's write.table, whose header has no cell above the row names."""
        head, *below = rows = self.rows[index : index + TYPE_ROWS]
        if not (len(head.cells) == self.width - 1 > 1 and self.touches(index)):
            return False
        starts = [line[0] for line in islice(self.source.text(), rows[-1].line)]
        numbered = all(row.cells[0] == str(i) for i, row in enumerate(below, 1))
        is_quoted = all(starts[row.line - 1] == '"' for row in rows)
        return (is_quoted or numbered) and any(row.cells[-1].strip() for row in below)


def _unpadded(cells: list[str]) -> list[str]:
    return cells[: next((i for i in range(len(cells), 0, -1) if cells[i - 1]), 0)]
