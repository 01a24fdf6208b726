"""Where the data of delimited text starts, and which row above it, if any, names the columns.

A row is data if it looks like the rows below it: it has numbers where they have numbers, and words
that come again. Of the rows above the first such row, the one with most names is the header, and
the others are titles.
"""

from collections import Counter
from itertools import islice, pairwise
from statistics import mode

from svmqp._data.cells import clean, fold, is_number, to_number
from svmqp._data.layout import Layout
from svmqp._data.source import Source
from svmqp._data.tables.parsing import Row

TOP_ROWS = 100  # A title and a header must lie within these.
LONG_RUN = 6  # of 0, 1, 2 and so on, which data is unlikely to start with
TYPE_ROWS = 20  # The last of the top rows show which columns are numeric.


class TopRows:
    """The first rows of a file. An ``index`` counts them, and a ``position`` counts their cells."""

    def __init__(self, source: Source, rows: list[Row], layout: Layout | None):
        self.source = source
        self.rows = rows
        self.layout = layout
        self.cells = [[clean(cell) for cell in row.cells] for row in rows[:TOP_ROWS]]
        uncommented = [cells for cells in self.cells if not cells[0].startswith("#")] or self.cells
        self.width = mode(map(len, reversed(uncommented)))  # At a tie, the lower rows are the data.
        self.lowest = [_unpadded(cells) for cells in self.cells[-TYPE_ROWS:]]
        self.filled_width = max(map(len, self.lowest))
        self.numeric = self._numeric_positions()
        #: The labels and categories of the training file.
        self.trained: set[str] = set()
        if layout:
            self.trained.update(layout.classes, *(column.categories for column in layout.columns))
        self._counts: dict[int, Counter[str]] = {}

    def header(self) -> tuple[list[str], int]:
        """Return the names, if there are any, and the index of the first data row."""
        index = self._trained_header()
        if index is not None:
            return self._names(index), index + 1
        top = self.cells
        start = next((i for i, cells in enumerate(top) if self._is_data(cells)), len(top))
        candidates = [i for i in range(start) if self._can_name(i)]
        if not candidates:
            if start == len(self.rows):
                raise self.source.error("no table was found. Check that this is the data file.")
            return [], start
        # A row of group names or of units has gaps or repeats; a title has a blank line below.
        index = max(candidates, key=lambda i: (len(set(top[i]) - {""}), self.touches_next(i)))
        if not self.numeric or any(map(is_number, top[index])):
            found = f"took line {self.rows[index].line} as the header"
            self.source.notice(f"{found}. If it is data, add a header above it.")
        return self._names(index), index + 1

    def touches_next(self, index: int) -> bool:
        """Tell whether the next row follows with no blank line between."""
        return index + 1 < len(self.rows) and self.rows[index + 1].line == self.rows[index].line + 1

    def _numeric_positions(self) -> set[int]:
        whole_rows = [cells for cells in self.cells if len(cells) == self.width]
        sample = whole_rows[len(whole_rows) // 2 :][-TYPE_ROWS:]
        numeric = set()
        for position, column in enumerate(zip(*sample, strict=True)):
            filled = sum(cell not in self.source.markers for cell in column)
            if 2 * sum(map(is_number, column)) >= max(filled, 1):
                numeric.add(position)
        return numeric

    def _names(self, index: int) -> list[str]:
        first, *others = self.cells[index]
        names = [first.removeprefix("# "), *others]  # NumPy writes its header as a comment.
        if self._omits_row_names(index):
            names.insert(0, "")
        names = names[: max(self.width, len(_unpadded(names)))]
        if any(any(cells[len(names) :]) for cells in self.cells[index:]):
            names += [""] * (self.width - len(names))
        return names

    def _trained_header(self) -> int | None:
        """Find the row that repeats most of the training header."""
        if not (self.layout and self.layout.header):
            return None
        names = {fold(column.name) for column in self.layout.features}
        # Numeric names can turn up in data by chance, so only the whole set counts.
        needed = len(names) if any(map(is_number, names)) else len(names) // 2 + 1
        for index, cells in enumerate(self.cells):
            if len(names.intersection(map(fold, cells))) >= needed:
                return index
            if len(cells) > 2 and _is_mostly_numbers(cells):
                break
        return None

    def _is_data(self, cells: list[str]) -> bool:
        length = len(_unpadded(cells))
        if self._is_caption(cells[0], length):
            return False
        if self.width not in (len(cells), length):
            return _is_mostly_numbers(cells)  # A broken first row is no title.
        markers = self.source.markers
        filled = {i: cell for i, cell in enumerate(cells[: self.width]) if cell not in markers}
        if not self.numeric:
            return self._is_data_among_words(filled)
        in_numeric = [cell for position, cell in filled.items() if position in self.numeric]
        numbers = [cell for cell in in_numeric if is_number(cell)]
        stray_words = len(in_numeric) - len(numbers)
        if not numbers and stray_words > 1:
            return False
        in_text = [position for position in filled if position not in self.numeric]
        if any(self._recurs(position, filled[position]) for position in in_text):
            return True
        if not stray_words:
            return not self._is_header_of_numbers(numbers, length - 1, cells[length - 1])
        # A stray word among numbers is data; "id,2023,2024,class" is a header.
        more_signs = bool(in_text) or stray_words > 1 or len(numbers) > 3 or _count_up(numbers)
        return stray_words <= len(numbers) and not (_ascend(numbers) and more_signs)

    def _is_caption(self, first: str, length: int) -> bool:
        """A spreadsheet pads "Sales" or "Exported,2024" to the table's width."""
        if is_number(first) or first in self.source.markers:
            return False
        return (length == 1 and self.filled_width > 1) or (length == 2 and self.filled_width > 3)

    def _is_data_among_words(self, filled: dict[int, str]) -> bool:
        """With no numeric column, a header shows only by words that never come again."""
        if self.trained:
            return 2 * sum(cell in self.trained for cell in filled.values()) >= len(filled)
        repeating = [position for position in filled if len(self._count(position)) < len(self.rows)]
        recurring = sum(self._recurs(position, filled[position]) for position in repeating)
        return bool(repeating) and 2 * recurring >= len(repeating)

    def _is_header_of_numbers(self, numbers: list[str], last: int, last_cell: str) -> bool:
        """Recognise pandas' "0,1,2,label", and years or wavelengths above a column of classes."""
        count_up = _count_up(numbers)
        if count_up and last in self.numeric and self._names_columns_by_number(len(numbers)):
            return True
        is_series = _ascend(numbers) and len(numbers) > 2 and last not in self.numeric
        if not (count_up or is_series) or self._recurs(last, last_cell):
            return False
        # The last cell is alone of its kind. That tells only if the other kinds are well filled.
        sizes = list(self._count(last).values())
        rows_to_a_class = 2 if count_up else 5
        is_well_filled = len(self.rows) > rows_to_a_class * (len(sizes) - 1)
        return len(sizes) > 2 and is_well_filled and (count_up or sizes.count(1) == 1)

    def _names_columns_by_number(self, count: int) -> bool:
        """Tell whether a first row of "0,1,2" is what pandas writes above a bare matrix."""
        first, *below = self.cells
        if not below or not _count_up(first[-count:]) or count < self.width - 1:
            return False
        if count < self.width:
            return not first[0] and all(cells[0] for cells in below)
        # Above fractions, whole numbers stand out. Among others, the run must be a long one.
        if all("." in cell for cells in below for cell in cells if cell):
            # "0,1" may well be the first point of a curve.
            return count > 2 or bool(self.layout and len(self.layout.features) == 2)
        return count >= LONG_RUN and not any(map(_ascend, below))

    def _count(self, position: int) -> Counter[str]:
        """How often each text stands in a column."""
        if position not in self._counts:
            column = (row.cells[position] for row in self.rows if position < len(row.cells))
            self._counts[position] = Counter(map(clean, column))
        return self._counts[position]

    def _recurs(self, position: int, cell: str) -> bool:
        return cell in self.trained or self._count(position)[cell] > 1

    def _can_name(self, index: int) -> bool:
        """Tell whether the row is as wide as the data, and more than half as full."""
        cells, width = self.cells[index], self.width
        length = len(_unpadded(cells))
        fits = min(self.filled_width, width) <= length <= width or len(cells) == width
        fullest = min(width, max(sum(map(bool, each)) for each in self.lowest))
        return (fits and 2 * sum(map(bool, cells)) > fullest) or self._omits_row_names(index)

    def _omits_row_names(self, index: int) -> bool:
        """Recognise R's write.table, whose header has no cell above the row names."""
        rows = self.rows[index : index + TYPE_ROWS]
        head, *below = rows
        if self.width < 3 or len(head.cells) != self.width - 1 or not self.touches_next(index):
            return False
        starts = [line[0] for line in islice(self.source.text(), rows[-1].line)]
        is_numbered = all(row.cells[0] == str(i) for i, row in enumerate(below, 1))
        is_quoted = all(starts[row.line - 1] == '"' for row in rows)
        return (is_quoted or is_numbered) and any(row.cells[-1].strip() for row in below)


def _unpadded(cells: list[str]) -> list[str]:
    """The row without the empty cells at its end."""
    length = len(cells)
    while length and not cells[length - 1]:
        length -= 1
    return cells[:length]


def _is_mostly_numbers(cells: list[str]) -> bool:
    return 2 * sum(map(is_number, cells)) > len(cells)


def _ascend(numbers: list[str]) -> bool:
    values = [to_number(number, ".") for number in numbers]
    return len(values) > 1 and all(a < b for a, b in pairwise(values))


def _count_up(numbers: list[str]) -> bool:
    return len(numbers) > 1 and numbers == [str(i) for i in range(len(numbers))]
