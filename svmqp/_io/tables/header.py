"""Where the data of a delimited table starts, and whether a header is above it."""

from __future__ import annotations

from collections import Counter
from functools import cache
from itertools import pairwise
from statistics import mode
from typing import NamedTuple

from svmqp._io.cells import MISSING, clean, fold, is_number, to_number
from svmqp._io.layout import Layout
from svmqp._io.source import Source
from svmqp._io.tables.grid import Row

TOP_ROWS = 100  # a title and a header must lie within these
TYPE_ROWS = 20  # the last of the top rows show which columns are numeric


class Header(NamedTuple):
    found: bool
    names: list[str]  # one for each column; "" where there is none
    start: int  # the index of the first data row


def find_header(source: Source, rows: list[Row], layout: Layout | None) -> Header:
    """Tell the title, the header and the data apart."""
    top = [[clean(cell) for cell in row.cells] for row in rows[:TOP_ROWS]]
    uncommented = [cells for cells in top if not cells[0].startswith("#")] or top
    width = mode(map(len, reversed(uncommented)))
    index = _trained_header(top, layout)
    if index is None:
        judge = _RowJudge(rows, top, width, layout)
        start = next((i for i in range(len(top)) if judge.is_data(i)), len(top))
        candidates = [i for i in range(start) if _can_name(source, rows, i, width)]
        if not candidates:
            if start == len(rows):
                raise source.error("no table was found. Check that this is the data file.")
            return Header(False, [""] * width, start)
        # A row of group names or of units has gaps or repeats; a title has a blank line below.
        index = max(candidates, key=lambda i: (len(set(top[i]) - {""}), _touches_next(rows, i)))
        if not judge.numeric or any(map(is_number, top[index])):
            source.notice(
                f"took line {rows[index].line} as the header. If it is data, add a header above it."
            )
    names = [top[index][0].removeprefix("# "), *top[index][1:]]
    if _omits_row_names(source, rows, index, width):
        names.insert(0, "")
    while len(names) > width and not names[-1]:
        names.pop()
    if all(not any(cells[len(names) :]) for cells in top[index:]):
        width = len(names)
    return Header(True, names + [""] * (width - len(names)), index + 1)


def _trained_header(top: list[list[str]], layout: Layout | None) -> int | None:
    """Find the row that repeats most of the training header."""
    if layout is None or not layout.header:
        return None
    names = {fold(column.name) for column in layout.features}
    # Numeric names can turn up in data by chance, so only the whole set counts.
    needed = len(names) if any(map(is_number, names)) else len(names) // 2 + 1
    for index, cells in enumerate(top):
        if len(names.intersection(map(fold, cells))) >= needed:
            return index
        if len(cells) > 2 and sum(map(is_number, cells)) > len(cells) / 2:
            break
    return None


class _RowJudge:
    """Compares one of the top rows with the rows below it."""

    def __init__(self, rows: list[Row], top: list[list[str]], width: int, layout: Layout | None):
        self.top, self.width, self.n_rows = top, width, len(rows)
        full = [cells for cells in top if len(cells) == width]
        self.numeric = {
            position
            for position, cells in enumerate(zip(*full[len(full) // 2 :][-TYPE_ROWS:], strict=True))
            if any(map(is_number, cells))
            and 2 * sum(map(is_number, cells)) >= sum(cell not in MISSING for cell in cells)
        }
        self.trained = set(layout.classes if layout else ())
        self.trained.update(*(column.categories for column in layout.columns) if layout else ())
        self.tally = cache(
            lambda position: Counter(
                clean(row.cells[position]) for row in rows if position < len(row.cells)
            )
        )

    def is_data(self, index: int) -> bool:
        cells = self.top[index]
        if self._is_caption(cells):
            return False
        if len(cells) != self.width and len(_without_padding(cells)) != self.width:
            # A broken first row must be reported, not skipped as a title.
            return 2 * sum(map(is_number, cells)) > len(cells)
        filled = {i: cell for i, cell in enumerate(cells[: self.width]) if cell not in MISSING}
        numbers = [cell for i, cell in filled.items() if i in self.numeric and is_number(cell)]
        words = len(self.numeric.intersection(filled)) - len(numbers)
        recurring = [self._recurs(i, cell) for i, cell in filled.items() if i not in self.numeric]
        if not self.numeric:
            return self._is_text_data(filled)
        if not numbers and words > 1:
            return False
        if any(recurring):
            return True
        if not words:
            return not self._is_numbered_header(cells, numbers)
        # A stray word among numbers is data, to be reported; "id,2023,2024,class" is a header.
        more_signs = bool(recurring) or words > 1 or len(numbers) > 3 or _count_up(numbers)
        return words <= len(numbers) and not (_ascend(numbers) and more_signs)

    def _is_caption(self, cells: list[str]) -> bool:
        """Recognise "Sales" or "Exported,2024", which a spreadsheet pads to the table's width."""
        length = len(_without_padding(cells))
        room = max(len(_without_padding(other)) for other in self.top[-TYPE_ROWS:])
        if not length or is_number(cells[0]) or cells[0] in MISSING:
            return False
        return length == 1 < room or (length == 2 and room > 3)

    def _recurs(self, position: int, cell: str) -> bool:
        return cell in self.trained or self.tally(position)[cell] > 1

    def _is_text_data(self, filled: dict[int, str]) -> bool:
        """With no numeric column, a header shows only by words that never come again."""
        if self.trained:
            return 2 * len([cell for cell in filled.values() if cell in self.trained]) >= len(
                filled
            )
        votes = [self._recurs(i, cell) for i, cell in filled.items() if self._repeats(i)]
        return bool(votes) and 2 * sum(votes) >= len(votes)

    def _repeats(self, position: int) -> bool:
        return len(self.tally(position)) < self.n_rows

    def _is_numbered_header(self, cells: list[str], numbers: list[str]) -> bool:
        """Recognise pandas' "0,1,2,label", or wavelengths or years above a column of classes."""
        last = len(_without_padding(cells)) - 1
        counts_up = _count_up(numbers)
        ascends = len(numbers) > 2 and last not in self.numeric and _ascend(numbers)
        if not (counts_up or ascends) or self._recurs(last, cells[last]):
            return False
        # Only among well-filled classes is a lone value a sign of a header.
        sizes = list(self.tally(last).values())
        well_filled = self.n_rows > (2 if counts_up else 5) * (len(sizes) - 1)
        return len(sizes) > 2 and well_filled and (counts_up or sizes.count(1) == 1)


def _can_name(source: Source, rows: list[Row], index: int, width: int) -> bool:
    cells = _without_padding(rows[index].cells)
    below = [_without_padding(row.cells) for row in rows[:TOP_ROWS][-TYPE_ROWS:]]
    used, filled = max(map(len, below)), max(sum(map(bool, cells)) for cells in below)
    fits = min(used, width) <= len(cells) <= width or len(rows[index].cells) == width
    named = sum(map(bool, cells)) > min(filled, width) / 2
    return (fits and named) or _omits_row_names(source, rows, index, width)


def _omits_row_names(source: Source, rows: list[Row], index: int, width: int) -> bool:
    """Recognise R's write.table, whose header has no cell above the row names."""
    below = rows[index + 1 : index + TYPE_ROWS]
    if len(rows[index].cells) != width - 1 or width < 3 or not _touches_next(rows, index):
        return False
    if not any(row.cells[-1].strip() for row in below):
        return False
    is_quoted = all(source.text(row.line).read(1) == '"' for row in [rows[index], *below])
    return is_quoted or all(row.cells[0] == str(i) for i, row in enumerate(below, 1))


def _touches_next(rows: list[Row], index: int) -> bool:
    return index + 1 < len(rows) and rows[index + 1].line == rows[index].line + 1


def _without_padding(cells: list[str]) -> list[str]:
    length = len(cells)
    while length and not cells[length - 1].strip():
        length -= 1
    return cells[:length]


def _ascend(numbers: list[str]) -> bool:
    values = [to_number(number, ".") for number in numbers]
    return len(values) > 1 and all(a < b for a, b in pairwise(values))


def _count_up(numbers: list[str]) -> bool:
    return len(numbers) > 1 and numbers == [str(i) for i in range(len(numbers))]
