"""A comparison on one screen: the verdict, then how well each solver's primal and dual agree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from svmqp._compare.agreement import Agreement
from svmqp._compare.runs import Run
from svmqp._compare.supplied import MODEL_PARTS
from svmqp._compare.text import padded, shortened, wrapped
from svmqp._compare.verdict import verdict
from svmqp._driver.solution import Status

# The command adds up to six lines of its own, for 50 in all.
_MOST_LINES, _LINES_OF_A_SENTENCE = 44, 3
_LONGEST_SOLVER, _LONGEST_PENALTY = 32, 24
#: What may stand in a cell. The key explains those that do.
_KEY = {
    "✓": "✓ within tol",
    "✗": "✗ not within tol",
    "(p)": "(p) the primal run alone, between its own two bounds",
    "(d)": "(d) the dual run alone, between its own two bounds",
    "+w": "+w the weights were supplied, from the solver's multipliers",
    "+b": "+b the best intercept was supplied",
    "+wb": "+wb the weights and the best intercept were supplied",
    "+": "+ another part was supplied; the details name it",
    "~": "~ the solver gave no multipliers, so this is its distance from the best lower bound",
    "!": "! a false claim",
    "–": "– the solver does not take it",
}
_MARKS = {"w": "+w", "b": "+b", "lam": "~"}


class _MatrixColumn(NamedTuple):
    cells: list[str]
    width: int


def first_screen(
    agreements: Sequence[Agreement], tol: float, notes: Sequence[str], width: int
) -> str:
    runs = [run for each in agreements for run in each.runs]
    head = [line for text in verdict(runs, tol) for line in _briefly(text, width)]
    cells = {(each.runs[0].penalty, each.runs[0].solver): _cell(each, tol) for each in agreements}
    marks = {mark for text in cells.values() for mark in text.split()}
    key = "; ".join(words for mark, words in _KEY.items() if mark in marks)
    foot = [line for text in (key and f"{key}.", *notes) for line in _briefly(text, width)]
    title = "The proven relative gap between each solver's primal and its dual:"
    body, room = _matrix(cells, runs, width), _MOST_LINES - len(head) - len(foot) - 4
    if len(body) > room:
        body[room - 1 :] = [f"… and {len(body) - room + 1} more lines. The details have every run."]
    return "\n".join([*head, "", title, "", *body, "", *foot]).rstrip()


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
    claim = " !" * any(run.false_claim for run in taken)
    if unanswered := [run for run in taken if run.relative_gap is None]:
        return f"✗ {'too slow' if unanswered[0].status == Status.TIME_LIMIT else 'failed'}{claim}"
    gap = taken[0].relative_gap if each.form_gap is None else each.form_gap
    assert gap is not None
    alone = f" ({taken[0].form[0]})" if len(taken) == 1 and taken[0].form != "auto" else ""
    figure = "no bound" if gap == float("inf") else f"{gap:.0e}" if gap else "0"
    return f"{'✓' if gap <= tol else '✗'} {figure}{_supplied_marks(taken)}{alone}{claim}"


def _supplied_marks(runs: Sequence[Run]) -> str:
    """A cell sets the first run's model against the last run's multipliers."""
    parts = [part for part in runs[0].supplied if part in MODEL_PARTS]
    parts += [part for part in runs[-1].supplied if part not in MODEL_PARTS]
    marks = dict.fromkeys(_MARKS.get(part, "+") for part in parts)
    return "".join(f" {mark}" for mark in marks).replace(" +w +b", " +wb")


def _optimum(runs: Sequence[Run], penalty: str) -> str:
    """The digits on which the best bounds of all the runs agree."""
    own = [run for run in runs if run.penalty == penalty]
    uppers = [run.primal for run in own if run.primal is not None]
    lowers = [run.dual for run in own if run.dual is not None]
    for digits in range(7, 1, -1) if uppers and lowers else ():
        if (text := f"{min(uppers):#.{digits}g}") == f"{max(lowers):#.{digits}g}":
            return text.rstrip(".")
    return ""


def _matrix(cells: dict[tuple[str, str], str], runs: Sequence[Run], width: int) -> list[str]:
    """A column for each penalty. Those that do not fit go below, in a block of their own."""
    penalties, solvers = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    names = _column(["", "", *(shortened(name, _LONGEST_SOLVER) for name in solvers), "optimum"])
    blocks = [[names]]
    for penalty in penalties:
        texts = [cells[penalty, solver] for solver in solvers]
        column = _column([*_heading(penalty), *texts, _optimum(runs, penalty)])
        if sum(each.width + 2 for each in blocks[-1]) + column.width > width:
            blocks.append([names])
        blocks[-1].append(column)
    lines = []
    for block in blocks:
        rows = zip(
            *([padded(text, each.width) for text in each.cells] for each in block), strict=True
        )
        first, second, *middle, last = ("  ".join(row).rstrip() for row in rows)
        rule = "─" * (sum(each.width + 2 for each in block) - 2)
        lines += ["", *filter(None, [first]), second, rule, *middle, rule, last]
    return lines[1:]


def _column(cells: list[str]) -> _MatrixColumn:
    return _MatrixColumn(cells, max(map(cell_len, cells)))


def _heading(penalty: str) -> list[str]:
    start, comma, end = penalty.rpartition(", ")
    return [shortened(text, _LONGEST_PENALTY) for text in (start + comma.strip(), end)]
