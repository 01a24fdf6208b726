"""What becomes of a table's missing cells: an error, dropped rows, or values to be filled in."""

import re
from dataclasses import replace

import numpy as np

from svmqp._data.cells import Cells, clean
from svmqp._data.layout import MissingRule
from svmqp._data.source import counted, listed, quoted
from svmqp._data.tables.table import Table
from svmqp._exceptions import InputError, setting

TWO_LETTER_CODE = re.compile("[A-Z]{2}")


def kept_rows(
    table: Table, features: list[str], required: list[str], rule: MissingRule
) -> np.ndarray:
    """Apply the rule, and return which rows stay. The ``required`` columns are never imputed."""
    source, lines = table.source, table[features[0]].lines
    incomplete = [table[name] for name in features + required if table[name].missing.size]
    if rule == "error" and incomplete:
        raise _first_missing_cell(table, incomplete)
    kept = np.ones(len(lines), bool)
    for column in incomplete:
        if rule == "drop" or column.name in required:
            kept[column.missing] = False
    if not kept.any():
        title = max(incomplete, key=lambda column: column.missing.size).title
        cure = f"Use {setting('missing', 'impute')}."
        raise source.error(f"every row has a missing cell, most in {title}. {cure}")
    if not kept.all():
        rows = counted((~kept).sum(), "row")
        kind = "label" if rule == "impute" else "cell"
        source.notice(f"dropped {rows} with a missing {kind} (line {listed(lines[~kept])}).")
    if filled := sum(kept[column.missing].sum() for column in incomplete):
        count = counted(filled, "missing cell")
        source.notice(f"filled {count} with the training median or the commonest category.")
    for column in incomplete:
        if markers := column.markers():  # Among words, a marker may be meant as one of them.
            source.notice(f"read {listed(map(quoted, markers))} in {column.title} as missing.")
    return kept


def keep_NA_among_codes(table: Table, names: list[str], of_words: list[str]) -> None:
    """Among EU and AS, NA is North America, unless the file has missing cells that may be NA."""
    if "NA" in table.source.missing_as:
        return
    incomplete = [table[name] for name in names if table[name].missing.size]
    coded = [each for each in incomplete if each.name in of_words and _has_codes(each)]
    others = [column for column in incomplete if column not in coded]
    if not coded or any(_spells_NA(table, column) for column in others):
        return
    for column in coded:
        table[column.name] = replace(column, declared=column.declared | {"NA"})
        found = f"read 'NA' in {column.title} as a category, like {quoted(column.values[0])}"
        cure = f"If it marks a missing cell, use {setting('missing_as', 'NA')}."
        table.source.notice(f"{found}. {cure}")


def _has_codes(column: Cells) -> bool:
    return all(map(TWO_LETTER_CODE.fullmatch, column.values)) and "NA" in column.markers()


def _spells_NA(table: Table, column: Cells) -> bool:
    return "NA" in map(clean, table.text(column.name)[column.missing])


def _first_missing_cell(table: Table, incomplete: list[Cells]) -> InputError:
    count = counted(sum(column.missing.size for column in incomplete), "missing cell")
    column = min(incomplete, key=lambda each: each.missing[0])
    row = column.missing[0]
    cell = clean(table.text(column.name)[row])
    found = f"{quoted(cell)} marks a missing value" if cell else "the value is missing"
    rules = " or ".join(setting("missing", rule) for rule in ("drop", "impute"))
    cure = f"Write the value in, or use {rules}."
    return table.source.error(f"{found} ({count} in all). {cure}", column.lines[row], column.title)
