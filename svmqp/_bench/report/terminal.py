"""The finding and the scoreboard as text, in the terminal's width."""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from svmqp._bench.report import finding
from svmqp._bench.report.finding import Advice, mean_time, share, slowdown
from svmqp._bench.report.scores import BoardRow, Score, Scores
from svmqp._compare.text import terminal_width, wrapped

_ADVICE_HEAD = ("penalty", "kernel", "use", "certified", "time", "next", "auto", "time")
_BOARD_HEAD = (
    *("solver", "form", "took", "certified", "1e-3", "1e-6", "1e-9"),
    *("false\nclaims", "slow-\ndown", "time"),
)


def summary(scores: Scores) -> str:
    blocks = [_wrapped(finding.headline(scores))]
    if notes := [*finding.false_claims(scores), *finding.caveats(scores)]:
        blocks.append("\n".join(_wrapped(note, indent=2) for note in notes))
    if advice := finding.advice_table(scores):
        blocks.append(
            _table(_ADVICE_HEAD, [_advice_row(*row) for row in advice], names={0, 1, 2, 5})
        )
    if scores.board:
        blocks.append(_table(_BOARD_HEAD, map(_board_row, scores.board), names={0, 1}))
        blocks.append(_wrapped(f"{finding.legend(scores)} The report has the details."))
    return "\n\n".join(blocks)


def _advice_row(penalty: str, kernel: str, advice: Advice) -> list[str]:
    def counts(score: Score | None) -> list[str]:
        if score is None:
            return ["-", "-"]
        return [f"{score.certified}/{score.took}", mean_time(score)]

    best, second = advice.best, advice.second
    rival = str(second.contender) if second else "-"
    use = str(best.contender) if best else "none"
    return [penalty, kernel, use, *counts(best), rival, *counts(advice.auto)]


def _board_row(row: BoardRow) -> list[str]:
    shares = map(share, (row.within_1e3, row.within_1e6, row.within_1e9))
    times = slowdown(row.slowdown), mean_time(row)
    counts = str(row.took), str(row.certified)
    return [*row.contender, *counts, *shares, str(row.false_claims), *times]


def _table(head: Sequence[str], rows: Iterable[Sequence[str]], names: set[int]) -> str:
    """The columns ``names`` hold users' text, which is folded and never cut."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for position, title in enumerate(head):
        named = position in names
        table.add_column(
            title, justify="left" if named else "right", overflow="fold", no_wrap=not named
        )
    for row in rows:
        table.add_row(*row)
    text = io.StringIO()
    plain: dict[str, Any] = {
        "markup": False,
        "emoji": False,
        "highlight": False,
        "force_jupyter": False,
    }
    Console(file=text, width=_width(), height=1, color_system=None, **plain).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _wrapped(text: str, indent: int = 0) -> str:
    return wrapped(text, _width(), indent=indent)


def _width() -> int:
    return min(terminal_width(), 100)
