"""The records as flat rows, and as CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable
from typing import Any

from svmqp._bench.results.records import Record

_FORMULA_STARTS = ("=", "+", "-", "@")
_TOO_LONG = ("trace", "traceback")


def flat_rows(records: Iterable[Record]) -> list[dict[str, Any]]:
    """Each table within a record becomes one cell, so that the columns are always the same."""
    return [
        {name: _cell(value) for name, value in record.to_dict().items() if name not in _TOO_LONG}
        for record in records
    ]


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return ", ".join(f"{name}={each}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(value)
    return value


def as_csv(records: Iterable[Record]) -> str:
    rows, text = flat_rows(records), io.StringIO()
    # With all text in quotes, no choice of separator can start a cell in the middle of a name.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(rows[0])
    writer.writerows(map(_as_text, row.values()) for row in rows)
    return text.getvalue()


def _as_text(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    risky = isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS)
    return f"'{value}" if risky else value
