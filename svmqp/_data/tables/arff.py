"""Weka's ARFF, dense or sparse, and KEEL's dialect of it.

The words are split here, as Weka's tokenizer splits them: SciPy and liac-arff refuse or misread
comments after a row, row weights and KEEL's lines, and each lacks some types of attribute.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pandas as pd

from svmqp._data.cells import Cells, clean
from svmqp._data.source import Source, listed, quoted
from svmqp._data.tables.parsing import Row, read_rows, with_width
from svmqp._data.tables.table import Table, check_size

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
WORD = r"(?:[^\s,{}%]|(?<=\d)%(?!\s+\w))++"  # The sign in 5% starts no comment.
WORDS = re.compile(rf"{QUOTED}|%.*|[{{}}]|{WORD}")
# Other programs leave text with spaces unquoted, and missing cells empty.
PHRASES = re.compile(rf"{QUOTED}|%.*|[{{}}]|{WORD}(?: +{WORD})*+|(?<![^,])(?= *(?:,|$))")
TYPE = r"(numeric|real|integer)|string|date|(\{(?s:.*)\})"
ATTRIBUTE = re.compile(rf"@attribute\s++({QUOTED}|[^\s{{]++|\S++)\s*+(?:{TYPE})", re.I)
SPARSE_COST = 0.05  # of a number that a sparse row leaves out, towards the limit on cells
Attributes = list[tuple[str, list[str] | None]]  # names and nominal values; None if numeric
Lines = Iterator[tuple[int, str]]


def _content(source: Source) -> Lines:
    lines = enumerate(map(str.strip, source.text()), 1)
    return ((number, line) for number, line in lines if line.strip(", \t") and line[0] != "%")


def is_arff(source: Source) -> bool:
    _, first = next(_content(source), (0, ""))
    return first.lower().startswith("@relation")


def read_arff(source: Source) -> Table:
    lines = _content(source)
    attributes, roles = _declarations(source, _header(source, lines))
    names = [name for name, _ in attributes]
    weights: list[str] = []
    rows = _rows(lines, len(names), weights)
    first = list(islice(rows, 1))
    if first and first[0].cells[:1] == ["{"]:
        table = _sparse(source, attributes, chain(first, rows))
    else:
        check_size(source, len(names), len(names) * (source.line_count - len(names)))
        dense = (_dense(source, attributes, row) for row in chain(first, rows))
        table = read_rows(source, names, dense, ",")
    _declare_types(table, attributes)
    if any(weights):
        cells = np.array([weight or "1" for weight in weights], dtype=object)
        table.weights = Cells(source, "weight", table.lines, cells)
    _declare_keel_roles(table, names, roles.get("@input", names), roles.get("@output", []))
    return table


def _declare_types(table: Table, attributes: Attributes) -> None:
    table.as_text(name for name, values in attributes if values is not None)
    for (_, values), name in zip(attributes, list(table), strict=True):
        declared = frozenset(values or ()) - {"?"}
        column = replace(table[name], declared=declared, declared_numeric=values is None)
        table[name] = column
        undeclared = [value for value in column.values if value not in declared]
        if declared and undeclared:
            raise column.error(undeclared[0], "is not among the attribute's values. Declare it.")


def _declare_keel_roles(
    table: Table, names: list[str], inputs: list[str], outputs: list[str]
) -> None:
    if unknown := [quoted(name) for name in {*inputs, *outputs} - {*names}]:
        cause = f"@inputs or @outputs names {listed(unknown)}"
        raise table.source.error(f"{cause}. Name only attributes.")
    table.label = outputs[0] if outputs else None
    used = {*inputs, table.label or names[-1]}
    table.unused = (frozenset(names) - used) | frozenset(outputs[1:])


def _header(source: Source, lines: Lines) -> list[Row]:
    """Take the lines up to @data, and return those of each declaration after @relation."""
    declarations: list[Row] = []
    for number, line in lines:
        if line.lower().startswith("@data") and len(declarations) > 1:
            return declarations[1:]
        if line.startswith("@"):
            declarations.append(Row(number, []))
        declarations[-1].cells.append(line)
    raise source.error("ARFF needs @attribute lines and then a @data line. Add them.")


def _declarations(source: Source, header: list[Row]) -> tuple[Attributes, dict[str, list[str]]]:
    """Return the attributes, and the names after KEEL's @inputs and @outputs."""
    attributes: Attributes = []
    roles = {}
    for number, lines in header:
        text = "\n".join(lines)
        if keyword := re.match(r"(@input|@output)s?\s", text, re.I):
            roles[keyword[1].lower()] = [clean(name) for name in _words(text[keyword.end() :])]
        elif found := ATTRIBUTE.match(text):
            name, numeric_type, listing = found.groups()
            values = None if numeric_type else _nominal_values(listing or "")
            attributes.append((clean(_unquoted(name)), values))
        else:
            cure = "Write @attribute, a name, and then numeric, string, date or {a,b}."
            raise source.error(f"this is not an attribute that can be read. {cure}", number)
    return attributes, roles


def _nominal_values(listing: str) -> list[str]:
    """{New York, Bern} may mean two values or, to Weka, three. Both readings are allowed."""
    words = _words(listing)
    if "," in listing:
        words = _words(listing, PHRASES) + words
    return [clean(word) for word in words if word not in "{}"]


def _words(text: str, form: re.Pattern[str] = WORDS) -> list[str]:
    return [_unquoted(word) for word in form.findall(text) if word[:1] != "%"]


def _unquoted(word: str) -> str:
    if len(word) > 1 and word[0] in "'\"" and word[-1] == word[0]:
        word = word[1:-1]
    if "\\" in word:
        return re.sub(r"\\(.)", lambda found: " " if found[1] in "nrt" else found[1], word)
    return "?" if word == "<null>" else word  # KEEL's missing value


def _rows(lines: Lines, width: int, weights: list[str]) -> Iterator[Row]:
    """Split each line, and move its weight, or "", to the list."""
    for number, line in lines:
        words = line.split(",")
        if len(words) != width or re.search(r"""['"%{<\\]""", line):
            words = _words(line)
        is_weighted = words[-3::2] == ["{", "}"] and len(words) > 3
        expected = width + 3 if is_weighted else width
        if words[:1] != ["{"] and len(words) != expected and "," in line:
            words = _words(line, PHRASES)
        weights.append(words[-2] if is_weighted else "")
        yield Row(number, words[:-3] if is_weighted else words)


def _given(source: Source, width: int, row: Row) -> dict[int, str]:
    """Return a row's cells by position."""
    if row.cells[:1] != ["{"]:
        return dict(enumerate(next(with_width(source, [row], width)).cells))
    pairs = zip(row.cells[1:-1:2], row.cells[2:-1:2], strict=False)
    given = {int(index[:18]): value for index, value in pairs if index.isdecimal()}
    paired = row.cells[-1] == "}" and len(row.cells) == 2 * len(given) + 2
    if not paired or max(given, default=0) >= width:
        cure = f"Write {{0 1.5, 3 yes}}, with distinct indices below {width}."
        raise source.error(f"sparse ARFF has an index before each value. {cure}", row.line)
    return given


def _omitted(values: list[str] | None) -> str:
    """What a sparse row means by leaving an attribute out."""
    if values is None:
        return "0"
    return values[0] if values else "?"


def _dense(source: Source, attributes: Attributes, row: Row) -> Row:
    if row.cells[:1] != ["{"]:
        return row
    given = _given(source, len(attributes), row)
    return Row(row.line, [given.get(i, _omitted(each[1])) for i, each in enumerate(attributes)])


def _sparse(source: Source, attributes: Attributes, rows: Iterable[Row]) -> Table:
    names = [name for name, _ in attributes]
    width = len(attributes)
    cost = sum(SPARSE_COST if values is None else 1 for _, values in attributes)
    check_size(source, width, cost * (source.line_count - width))
    entries: list[dict[int, str]] = [{} for _ in attributes]  # each column's cells, by row
    line_numbers: list[int] = []
    for row in rows:
        for position, value in _given(source, width, row).items():
            entries[position][len(line_numbers)] = value
        line_numbers.append(row.line)
    lines = np.array(line_numbers)

    def text(position: int) -> np.ndarray:
        cells = np.full(len(lines), _omitted(attributes[position][1]), object)
        cells[list(entries[position])] = list(entries[position].values())
        return cells

    def column(position: int) -> np.ndarray:
        name, values = attributes[position]
        if values is not None:
            return text(position)
        filled = list(entries[position])
        given = np.array(list(entries[position].values()), object)
        numbers = np.zeros(len(lines))
        numbers[filled] = Cells(source, name, lines[filled], given).numbers()
        return pd.arrays.SparseArray(numbers, fill_value=0.0)

    table = Table(source, names, lines, map(column, range(width)), lambda at: map(text, at))
    table.sparse = True
    return table
