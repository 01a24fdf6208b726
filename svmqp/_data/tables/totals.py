"""Rows that sum up other rows, as a spreadsheet or a pivot table has them.

Such a row is far from all the others, so one is enough to spoil a scaling or a regression. It is
known by its numbers. A word such as "Total" only lowers the evidence that is needed.
"""

import re

import numpy as np

from svmqp._data.cells import Cells

SUM_WORD = re.compile(
    r"\b((sub)?totals?|totale|totaal|sum|summe|suma|gesamt\w*|all|итого)\b|合計|合计", re.I
)
MEAN_WORD = re.compile(r"\b(average|avg|mean|mittelwert|moyenne)\b", re.I)
MOST_COLUMNS = 50  # that are looked at
MOST_NAMED_ROWS = 1000  # More than these are a category, such as "All".
FEWEST_ROWS = 10  # In fewer, a row with no such word may be the sum of the others by chance.
ROUNDING = 1e-3  # Relative. The cells may be rounded, and their total not.


def summary_rows(numeric: list[Cells], words: list[Cells]) -> np.ndarray:
    """Return a mask of the rows that hold totals, subtotals or a closing average."""
    count = len(numeric[0].lines)
    found = np.zeros(count, bool)
    columns = [column.cells for column in numeric[:MOST_COLUMNS]]
    is_mean = _has_word(words, MEAN_WORD, count)
    named = np.flatnonzero(is_mean | _has_word(words, SUM_WORD, count))
    if len(named):
        found[named] = _judged_by_name(np.column_stack(columns), named, is_mean)
    if count > FEWEST_ROWS and not found.any():
        for row in (0, count - 1):
            found[row] = _is_nameless_total(columns, row)
    return found


def _has_word(words: list[Cells], word: re.Pattern[str], count: int) -> np.ndarray:
    named = np.zeros(count, bool)
    for column in words:
        codes = [code for code, value in enumerate(column.values) if word.search(value)]
        if codes and column.counts[codes].sum() <= min(MOST_NAMED_ROWS, count / 3):
            named |= np.isin(column.codes, codes)
    return named


def _judged_by_name(table: np.ndarray, named: np.ndarray, is_mean: np.ndarray) -> list[bool]:
    """Each may sum all the plain rows, or those between it and the next such row on either side."""
    plain = np.delete(table, named, axis=0)
    if len(plain) < 2:
        return [False] * len(named)
    whole = _total(plain)
    with np.errstate(invalid="ignore"):
        mean = whole / np.count_nonzero(~np.isnan(plain), axis=0)
    mean[np.fmin.reduce(plain) == np.fmax.reduce(plain)] = np.nan  # Any row has a constant's mean.
    edges = [-1, *named, len(table)]
    verdicts = []
    for before, row, after in zip(edges, edges[1:], edges[2:], strict=False):
        totals = [whole, _total(table[before + 1 : row]), _total(table[row + 1 : after])]
        if is_mean[row]:  # Anywhere but at the end, it is more likely a grade.
            totals = [mean] if row >= len(plain) else []
        verdicts.append(any(_mostly_equal(table[row], total) for total in totals))
    return verdicts


def _total(rows: np.ndarray) -> np.ndarray:
    """NaN for a column with fewer than two terms, where an equal cell would show nothing."""
    terms = np.count_nonzero(np.abs(rows) > 0, axis=0)
    return np.where(terms > 1, np.nansum(rows, axis=0), np.nan)


def _mostly_equal(cells: np.ndarray, totals: np.ndarray) -> bool:
    """A third of the cells are enough, since years, prices and shares are not added up."""
    equal = np.abs(cells - totals) < ROUNDING * np.abs(totals)
    return bool(equal.any()) and 3 * equal.sum() >= np.count_nonzero(~np.isnan(cells))


def _is_nameless_total(columns: list[np.ndarray], row: int) -> bool:
    cells = np.array([column[row] for column in columns])
    totals = np.full(len(columns), np.nan)
    for position, column in enumerate(columns):
        others = column[1:] if row == 0 else column[:-1]
        stands_out = abs(cells[position]) > 2 * np.fmax.reduce(np.abs(others))
        if stands_out and np.count_nonzero(others) >= FEWEST_ROWS:
            totals[position] = np.nansum(others)
    return _mostly_equal(cells, totals)
