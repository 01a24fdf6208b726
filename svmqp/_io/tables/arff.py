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

from svmqp._io.cells import Cells, clean
from svmqp._io.source import Source, listed, quoted
from svmqp._io.tables.grid import Row, Table, check_size, read_rows, whole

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


def content(source: Source) -> Lines:
    lines = enumerate(map(str.strip, source.text()), 1)
    return ((number, line) for number, line in lines if line.strip(", \t") and line[0] != "%")


def read_arff(source: Source) -> Table:
    lines, weights = content(source), list[str]()
    attributes, roles = _declarations(source, lines)
    names = [name for name, _ in attributes]
    first = list(islice(rows := _rows(lines, len(names), weights), 1))
    if first and first[0].cells[:1] == ["{"]:
        table = _sparse(source, attributes, chain(first, rows))
    else:
        check_size(source, len(names), len(names) * (source.line_count - len(names)))
        dense = (_dense(source, attributes, row) for row in chain(first, rows))
        table = read_rows(source, names, dense, ",")
    table.spelled(name for name, values in attributes if values is not None)
    for (_, values), column in zip(attributes, table.values(), strict=True):
        declared = frozenset(values or ()) - {"?"}
        column.declared_numeric = values is None
        column = table[column.name] = replace(column, declared=declared)
        if declared and (other := [value for value in column.values if value not in declared]):
            raise column.error(other[0], "is not among the attribute's values. Declare it.")
    if any(weights):
        cells = np.array([weight or "1" for weight in weights], dtype=object)
        table.weights = Cells(source, "weight", column.lines, cells)
    inputs, outputs = roles.get("@input", names), roles.get("@output", [])
    if unknown := [quoted(name) for name in {*inputs, *outputs} - {*names}]:
        raise source.error(f"@inputs or @outputs names {listed(unknown)}. Name only attributes.")
    table.label = outputs[0] if outputs else None
    table.unused = frozenset(names) - {*inputs, table.label or names[-1]} | {*outputs[1:]}
    return table


def _declarations(source: Source, lines: Lines) -> tuple[Attributes, dict[str, list[str]]]:
    header, attributes, roles = list[Row](), Attributes(), {}
    for number, line in lines:
        if line.lower().startswith("@data") and header[1:]:
            break
        header += [Row(number, [])] * (line[0] == "@")  # A declaration may take several lines.
        header[-1].cells.append(line)
    else:
        raise source.error("ARFF needs @attribute lines and then a @data line. Add them.")
    for number, text in ((number, "\n".join(parts)) for number, parts in header[1:]):
        if keyword := re.match(r"(@input|@output)s?\s", text, re.I):
            roles[keyword[1].lower()] = [clean(name) for name in _words(text[keyword.end() :])]
        elif found := ATTRIBUTE.match(text):
            listing = found[3] or ""
            words = _words(listing, PHRASES) * ("," in listing) + _words(listing)
            values = [clean(word) for word in words if word not in "{}"]
            attributes.append((clean(_unquoted(found[1])), None if found[2] else values))
        else:
            cure = "Write @attribute, a name, and then numeric, string, date or {a,b}."
            raise source.error(f"this is not an attribute that can be read. {cure}", number)
    return attributes, roles


def _words(text: str, form: re.Pattern[str] = WORDS) -> list[str]:
    return [_unquoted(word) for word in form.findall(text) if word[:1] != "%"]


def _unquoted(word: str) -> str:
    word = word[1:-1] if len(word) > 1 and word[0] == word[-1] in "'\"" else word
    if "\\" in word:
        return re.sub(r"\\(.)", lambda found: " " if found[1] in "nrt" else found[1], word)
    return "?" if word == "<null>" else word  # KEEL's missing value


def _rows(lines: Lines, width: int, weights: list[str]) -> Iterator[Row]:
    """Split each line, and move its weight, or "", to the list."""
    for number, line in lines:
        if len(words := line.split(",")) != width or re.search(r"""['"%{<\\]""", line):
            words = _words(line)
        weighted = words[-3::2] == ["{", "}"] and len(words) > 3
        if words[:1] != ["{"] and len(words) != width + 3 * weighted and "," in line:
            words = _words(line, PHRASES)
        weights.append(words[-2] if weighted else "")
        yield Row(number, words[:-3] if weighted else words)


def _given(source: Source, width: int, row: Row) -> dict[int, str]:
    """Return a row's cells by position."""
    if row.cells[:1] != ["{"]:
        return dict(enumerate(next(whole(source, [row], width)).cells))
    pairs = zip(row.cells[1:-1:2], row.cells[2:-1:2], strict=False)
    given = {int(index[:18]): value for index, value in pairs if index.isdecimal()}
    paired = row.cells[-1] == "}" and len(row.cells) == 2 * len(given) + 2
    if not paired or max(given, default=0) >= width:
        cure = f"Write {{0 1.5, 3 yes}}, with distinct indices below {width}."
        raise source.error(f"sparse ARFF has an index before each value. {cure}", row.line)
    return given


def _omitted(values: list[str] | None) -> str:
    return "0" if values is None else values[0] if values else "?"


def _dense(source: Source, attributes: Attributes, row: Row) -> Row:
    if row.cells[:1] != ["{"]:
        return row
    given = _given(source, len(attributes), row)
    return Row(row.line, [given.get(i, _omitted(each[1])) for i, each in enumerate(attributes)])


def _sparse(source: Source, attributes: Attributes, rows: Iterable[Row]) -> Table:
    width, cost = len(attributes), sum(SPARSE_COST if v is None else 1 for _, v in attributes)
    check_size(source, width, cost * (source.line_count - width))
    numbers, entries = list[int](), [dict[int, str]() for _ in attributes]
    for row in rows:
        for position, value in _given(source, width, row).items():
            entries[position][len(numbers)] = value
        numbers.append(row.line)
    lines, names = np.array(numbers), [name for name, _ in attributes]

    def column(position: int, as_text: bool = True) -> np.ndarray:
        (name, values), at = attributes[position], list(entries[position])
        given = np.array([*entries[position].values()], object)
        parse = values is None and not as_text
        cells = np.zeros(len(lines)) if parse else np.full(len(lines), _omitted(values), object)
        cells[at] = Cells(source, name, lines[at], given).numbers() if parse else given
        return pd.arrays.SparseArray(cells, fill_value=0.0) if parse else cells

    arrays = (column(position, as_text=False) for position in range(width))
    table = Table(source, names, lines, arrays, lambda positions: map(column, positions))
    table.sparse = True
    return table
