"""Weka's ARFF, dense or sparse, and KEEL's dialect of it.

The words are split here, as Weka's tokenizer splits them. SciPy and liac-arff refuse or misread
comments after a row, row weights and KEEL's lines, and each lacks some attribute types.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from svmqp._io.cells import Cells, clean
from svmqp._io.source import Source, listed, quoted
from svmqp._io.tables.grid import Row, Table, check_size, read_rows, table_of, whole
from svmqp._io.tables.numbers import to_numbers

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
WORD = r"(?:[^\s,{}%]|(?<=\d)%(?!\s+\w))++"  # The sign in 5% starts no comment.
WORDS = re.compile(rf"{QUOTED}|%.*|[{{}}]|{WORD}")
# Other programs leave text with spaces unquoted, and missing cells empty.
PHRASES = re.compile(rf"{QUOTED}|%.*|[{{}}]|{WORD}(?: +{WORD})*+|(?<![^,])(?= *(?:,|$))")
ATTRIBUTE = re.compile(
    rf"@attribute\s++({QUOTED}|[^\s{{]++|\S++)\s*+(?:(numeric|real|integer)|string|date|(\{{.*))",
    re.I,
)
Attributes = list[tuple[str, list[str] | None]]  # names and nominal values; None if numeric
SPARSE_COST = 0.05  # of a numeric cell that a sparse row leaves out, towards the limit on cells


def is_arff(source: Source) -> bool:
    return next(_content(source), (0, ""))[1].lower().startswith("@relation")


def read_arff(source: Source) -> Table:
    lines = _content(source)
    attributes, roles = _declarations(source, lines)
    names, weights = [name for name, _ in attributes], list[str]()
    rows = _rows(lines, len(names), weights)
    first = [row for row in [next(rows, None)] if row]
    if first and first[0].cells[:1] == ["{"]:
        table = _sparse(source, attributes, chain(first, rows))
    else:
        check_size(source, len(names), len(names) * (source.line_count - len(names)))
        dense = (_dense(source, attributes, row) for row in chain(first, rows))
        table = read_rows(source, names, dense, ",")
    table.spelled(name for name, values in attributes if values is not None)
    for (_, values), column in zip(attributes, table.columns.values(), strict=True):
        declared = frozenset(values or ()) - {"?"}
        column = replace(column, declared_numeric=values is None, declared=declared)
        for value in column.values if declared else ():
            if value not in declared:
                raise column.error(value, "is not among the attribute's values. Declare it.")
        table.columns[column.name] = column
    if any(weights):
        cells = np.array([weight or "1" for weight in weights], dtype=object)
        table.weights = Cells(source, "weight", column.lines, cells)
    inputs, outputs = roles.get("@input", names), roles.get("@output", [])
    if unknown := [quoted(name) for name in {*inputs, *outputs} - {*names}]:
        raise source.error(f"@inputs or @outputs names {listed(unknown)}. Name only attributes.")
    table.label = outputs[0] if outputs else None
    table.unused = frozenset(names) - {*inputs, table.label or names[-1]} | {*outputs[1:]}
    return table


def _content(source: Source) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(map(str.strip, source.text()), 1):
        if line.strip(", \t") and line[0] != "%":
            yield number, line


def _declarations(
    source: Source, lines: Iterator[tuple[int, str]]
) -> tuple[Attributes, dict[str, list[str]]]:
    header, attributes, roles = list[tuple[int, str]](), Attributes(), {}
    for number, line in lines:
        if line.lower().startswith("@data") and header[1:]:
            break
        if line[0] == "@" or not header:
            header.append((number, line))
        else:  # A declaration may go on in the next lines.
            start, text = header.pop()
            header.append((start, f"{WORDS.sub(_uncommented, text)} {line}"))
            source.limit(number - start, 5_000, "lines in a declaration", "Add a @data line.")
    else:
        raise source.error("ARFF needs @attribute lines and then a @data line. Add them.")
    for number, line in header[1:]:
        if keyword := re.match(r"(@input|@output)s?\s", line, re.I):
            roles[keyword[1].lower()] = [clean(name) for name in _words(line[keyword.end() :])]
        elif (found := ATTRIBUTE.match(line)) and (not found[3] or "}" in found[3]):
            words = _words(found[3] or "", PHRASES if "," in line else WORDS)
            values = [clean(word) for word in words if word not in "{}"]
            attributes.append((clean(_unquoted(found[1])), None if found[2] else values))
        else:
            raise source.error(
                "this is not an attribute that can be read. Write @attribute, a name, and then "
                "numeric, string, date or {a,b}.",
                number,
            )
    return attributes, roles


def _uncommented(word: re.Match[str]) -> str:
    return "" if word[0][0] == "%" else word[0]


def _words(text: str, form: re.Pattern[str] = WORDS) -> list[str]:
    return [_unquoted(word) for word in form.findall(text) if word[:1] != "%"]


def _unquoted(word: str) -> str:
    if len(word) > 1 and word[0] == word[-1] in "'\"":
        word = word[1:-1]
    if "\\" in word:
        return re.sub(r"\\(.)", lambda found: " " if found[1] in "nrt" else found[1], word)
    return "?" if word == "<null>" else word  # KEEL's missing value


def _rows(lines: Iterator[tuple[int, str]], width: int, weights: list[str]) -> Iterator[Row]:
    """Split each line, and move its weight, or "", to the list."""
    for number, line in lines:
        words = line.split(",")
        if len(words) != width or re.search(r"""['"%{<\\]""", line):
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
    indices, values = row.cells[1:-1:2], row.cells[2:-1:2]
    if row.cells[-1] == "}" and len(indices) == len(values) and all(map(str.isdecimal, indices)):
        given = {int(index[:18]): value for index, value in zip(indices, values, strict=True)}
        if len(given) == len(values) and max(given, default=0) < width:
            return given
    cure = f"Write {{0 1.5, 3 yes}}, with distinct indices below {width}."
    raise source.error(f"sparse ARFF has an index before each value. {cure}", row.line)


def _omitted(values: list[str] | None) -> str:
    return "0" if values is None else values[0] if values else "?"


def _dense(source: Source, attributes: Attributes, row: Row) -> Row:
    if row.cells[:1] != ["{"]:
        return row
    given = _given(source, len(attributes), row)
    return Row(row.line, [given.get(i, _omitted(each[1])) for i, each in enumerate(attributes)])


def _sparse(source: Source, attributes: Attributes, rows: Iterator[Row]) -> Table:
    cost = sum(SPARSE_COST if values is None else 1 for _, values in attributes)
    check_size(source, len(attributes), cost * (source.line_count - len(attributes)))
    numbers, entries = list[int](), [dict[int, str]() for _ in attributes]
    for row in rows:
        for position, value in _given(source, len(attributes), row).items():
            entries[position][len(numbers)] = value
        numbers.append(row.line)
    lines = np.array(numbers)

    def column(position: int, as_text: bool = True) -> np.ndarray:
        (name, values), at = attributes[position], list(entries[position])
        given = np.array([*entries[position].values()], dtype=object)
        if as_text or values is not None:
            cells = np.full(len(lines), _omitted(values), dtype=object)
            cells[at] = given
            return cells
        cells = np.zeros(len(lines))
        cells[at] = to_numbers(Cells(source, name, lines[at], given), ".", "Correct it.")
        return pd.arrays.SparseArray(cells, fill_value=0.0)

    names, arrays = (
        [name for name, _ in attributes],
        (column(i, False) for i in range(len(entries))),
    )
    table = table_of(source, names, lines, arrays, lambda positions: map(column, positions))
    table.sparse = True
    return table
