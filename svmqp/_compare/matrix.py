"""A comparison on one screen: the verdict, then how well each solver's primal and dual agree."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from svmqp._compare.agreement import Agreement
from svmqp._compare.runs import Run
from svmqp._compare.text import padded, shortened, wrapped
from svmqp._compare.verdict import verdict
from svmqp._driver.solution import Status

# The command adds up to six lines of its own, for 50 in all.
_MOST_LINES = 44
_LINES_OF_A_SENTENCE = 3
# In columns. A longer name loses its middle, so that one column cannot crowd out the others.
_LONGEST_SOLVER = 32
_LONGEST_PENALTY = 24
_SPACING = "  "
_MOST_DIGITS = 7  # Of the optimum.
_TITLE = "The proven relative gap between each solver's primal and its dual:"
#: What may stand in a cell. The key explains those that do.
_KEY = {"✓": "✓ within tol", "✗": "✗ not within tol", "–": "– the solver does not take it"}


class _MatrixColumn(NamedTuple):
    cells: list[str]
    width: int


def first_screen(
    agreements: Sequence[Agreement], tol: float, notes: Sequence[str], width: int
) -> str:
    runs = [run for each in agreements for run in each.runs]
    head = [line for text in verdict(runs, tol) for line in _briefly(text, width)]
    cells = {(each.runs[0].penalty, each.runs[0].solver): _cell(each, tol) for each in agreements}
    foot = [line for text in (*_key(cells.values()), *notes) for line in _briefly(text, width)]
    above, below = [*head, "", _TITLE, ""], ["", *foot]
    body = _matrix(cells, runs, width)
    room = _MOST_LINES - len(above) - len(below)
    if len(body) > room:
        body[room - 1 :] = [f"… and {len(body) - room + 1} more lines. The details have every run."]
    return "\n".join([*above, *body, *below]).rstrip()


def _key(cells: Iterable[str]) -> list[str]:
    """A sentence that explains the marks in the cells, if they have any."""
    marks = {mark for text in cells for mark in text.split()}
    used = [words for mark, words in _KEY.items() if mark in marks]
    return [f"{'; '.join(used)}."] if used else []


def _briefly(text: str, width: int) -> list[str]:
    lines = wrapped(text, width - 2, indent=2).splitlines()
    if len(lines) > _LINES_OF_A_SENTENCE:
        lines[_LINES_OF_A_SENTENCE - 1 :] = [f"{lines[_LINES_OF_A_SENTENCE - 1]} …"]
    return lines


def _cell(each: Agreement, tol: float) -> str:
    if any(run.status == Status.NOT_SEPARABLE for run in each.runs):
        return "not separable"
    taken = [run for run in each.runs if run.status != Status.UNSUPPORTED]
    if not taken:
        return "–"
    unanswered = [run for run in taken if run.relative_gap is None]
    if unanswered:
        words = ["✗", "too slow" if unanswered[0].status == Status.TIME_LIMIT else "failed"]
    else:
        gap = taken[0].relative_gap if each.form_gap is None else each.form_gap
        assert gap is not None
        words = ["✓" if gap <= tol else "✗", _figure(gap)]
    if len(taken) == 1 and taken[0].form != "auto":
        words.append(f"({taken[0].form} only)")
    return " ".join(words)


def _figure(gap: float) -> str:
    if gap == math.inf:
        return "no bound"
    return f"{gap:.0e}" if gap else "0"


def _optimum(runs: Sequence[Run], penalty: str) -> str:
    """The digits on which the best known bounds agree."""
    known = (run._best_bounds for run in runs if run.penalty == penalty and run._best_bounds)
    lower, upper = next(known, (-math.inf, math.inf))
    for digits in range(_MOST_DIGITS, 1, -1):
        text = f"{upper:#.{digits}g}"
        if text == f"{lower:#.{digits}g}":
            return text.rstrip(".")
    return ""


def _only_form(row: Sequence[str]) -> str:
    """The one form that all the cells of a row have. It stands once, beside the name."""
    taken = [text for text in row if text != "–"]
    for mark in (" (primal only)", " (dual only)"):
        if taken and all(mark in text for text in taken):
            return mark
    return ""


def _matrix(cells: dict[tuple[str, str], str], runs: Sequence[Run], width: int) -> list[str]:
    """A column for each penalty. Those that do not fit go below, in a block of their own."""
    penalties = dict.fromkeys(penalty for penalty, _ in cells)
    solvers = dict.fromkeys(solver for _, solver in cells)
    forms = {name: _only_form([cells[penalty, name] for penalty in penalties]) for name in solvers}
    labels = [shortened(name, _LONGEST_SOLVER) + forms[name] for name in solvers]
    names = _column(["", "", *labels, "optimum"])
    blocks = [[names]]
    for penalty in penalties:
        texts = [cells[penalty, solver].replace(forms[solver], "") for solver in solvers]
        column = _column([*_heading(penalty), *texts, _optimum(runs, penalty)])
        if _width([*blocks[-1], column]) > width:
            blocks.append([names])
        blocks[-1].append(column)
    lines = _block_lines(blocks[0])
    for block in blocks[1:]:
        lines += ["", *_block_lines(block)]
    return lines


def _block_lines(block: list[_MatrixColumn]) -> list[str]:
    columns = [[padded(text, column.width) for text in column.cells] for column in block]
    rows = [_SPACING.join(row).rstrip() for row in zip(*columns, strict=True)]
    heading = rows[:2] if rows[0] else rows[1:2]
    rule = "─" * _width(block)
    return [*heading, rule, *rows[2:-1], rule, rows[-1]]


def _width(block: list[_MatrixColumn]) -> int:
    return sum(column.width for column in block) + len(_SPACING) * (len(block) - 1)


def _column(cells: list[str]) -> _MatrixColumn:
    return _MatrixColumn(cells, max(map(cell_len, cells)))


def _heading(penalty: str) -> list[str]:
    """Two lines, split at the name's last comma. The first is empty if it has none."""
    start, comma, end = penalty.rpartition(", ")
    return [shortened(text, _LONGEST_PENALTY) for text in (start + comma.strip(), end)]
