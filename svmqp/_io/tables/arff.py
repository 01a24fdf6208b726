"""Weka's ARFF: SciPy reads the declarations, and the csv module the rows."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import replace
from typing import NamedTuple

from scipy.io import arff

from svmqp._io.cells import clean
from svmqp._io.source import Source
from svmqp._io.table import Table, TextColumn, check_size, split_rows, to_columns

FREE_TEXT_TYPE = re.compile(r"""\s(string|date(\s++('[^']*+'|"[^"]*+"|\S++))?)$""", re.I)
DOUBLE_QUOTED_NAME = re.compile(r'^(@attribute\s++)"([^"]*+)"', re.I)


class Attribute(NamedTuple):
    name: str
    numeric: bool
    values: frozenset[str]  # empty unless nominal


def is_arff(source: Source) -> bool:
    return next(filter(None, map(_content, source.lines)), "").lower().startswith("@relation")


def read_arff(source: Source) -> Table:
    """Split a dense ARFF file into typed columns."""
    # SciPy's own row reader fails on accents and ignores surplus cells.
    lines = [_content(line) for line in source.lines]
    start = next((i for i, line in enumerate(lines, 1) if line.lower().startswith("@data")), 0)
    declared = [(number, line) for number, line in enumerate(lines[:start], 1) if line][1:-1]
    if not declared:
        raise source.error("ARFF needs @attribute lines and then a @data line. Add them.")
    body = lines[start:]
    check_size(source, len(declared), len(declared) * sum(map(bool, body)))
    attributes = [_attribute(source, number, line) for number, line in declared]
    first = next(filter(None, body), "")
    if first.startswith("{"):
        raise source.error(
            "sparse ARFF is not supported. Save the data as dense ARFF or in the LIBSVM format.",
            lines.index(first, start) + 1,
        )
    separator = next((mark for mark in ",\t" if mark in first), " ")
    opening = re.search(r"""(?:^|[,\t]) *+(['"])""", "\n".join(body), re.M)
    quote = opening[1] if opening else "'"
    rows = split_rows(
        source, body, start + 1, delimiter=separator, quotechar=quote, escapechar="\\"
    )
    columns = to_columns(source, [attribute.name for attribute in attributes], rows)
    return Table(source, list(map(_typed, columns, attributes)), header=True, separator=separator)


def _content(line: str) -> str:
    line = line.strip()
    return "" if line.startswith("%") else line


def _attribute(source: Source, number: int, line: str) -> Attribute:
    # SciPy takes neither string attributes nor double quotes around a name.
    line, free_text = FREE_TEXT_TYPE.subn(" {text}", DOUBLE_QUOTED_NAME.sub(r"\1'\2'", line))
    try:
        _, meta = arff.loadarff(io.StringIO(f"@relation data\n{line}\n@data\n"))
        (name,) = meta.names()
    except (arff.ArffError, ValueError, NotImplementedError, StopIteration, csv.Error) as error:
        raise source.error(
            "this is not an attribute that can be read. Write @attribute, a name, and then "
            "numeric, string, date or {a,b} on one line.",
            number,
        ) from error
    kind, values = meta[name]
    nominal = values if kind == "nominal" and not free_text else ()
    return Attribute(clean(name), kind == "numeric", frozenset(map(_bare, nominal)))


def _typed(column: TextColumn, attribute: Attribute) -> TextColumn:
    for value in column.values if attribute.values else ():
        # SciPy can split a quoted value at its commas, so the parts count too.
        if not attribute.values.issuperset(map(_bare, value.split(","))) and (
            _bare(value) not in attribute.values
        ):
            raise column.error(value, "is not among the attribute's values. Correct or declare it.")
    return replace(column, declared_numeric=attribute.numeric)


def _bare(value: str) -> str:
    return clean(re.sub(r"""['"\\]""", "", value))
