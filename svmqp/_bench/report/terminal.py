"""The finding and the scoreboard as text, in the terminal's width."""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from svmqp._bench.report import finding
from svmqp._bench.report.finding import Advice, duration, mean_time, share
from svmqp._bench.report.scores import LEVELS, SHIFT_SECONDS, Score, Scores
from svmqp._compare.text import terminal_width, wrapped
from svmqp._driver.solution import Status

_ADVICE_HEAD = ("penalty", "kernel", "use", "certified", "time", "next", "auto", "time")
_BOARD_HEAD = (
    *("solver", "form", "took", "1e-3", "1e-6", "1e-9"),
    *("too slow", "failed", "false claims", "time"),
)


def summary(scores: Scores) -> str:
    blocks = [_wrapped(finding.headline(scores))]
    if scores.cases:
        if advice := finding.advice_table(scores):
            rows = [_advice_row(*row) for row in advice]
            blocks.append(_table(_ADVICE_HEAD, rows, names={0, 1, 2, 5}))
        board = _table(_BOARD_HEAD, map(_board_row, scores.ranking(scores.cases)), names={0, 1})
        legend = (
            f"1e-3, 1e-6, 1e-9: the share of the problems taken with a gap proven that small; "
            f"every run was asked for {scores.settings.tol:g}. time: the geometric mean, shifted "
            f"by {duration(SHIFT_SECONDS)}, with each failure or refusal charged "
            f"{scores.settings.hard_seconds:g} s; * marks a mean that holds such a charge."
        )
        blocks += [board, _wrapped(legend)]
    if notes := [*finding.false_claims(scores), *finding.caveats(scores)]:
        blocks.append("\n".join(_wrapped(note, indent=2) for note in notes))
    return "\n\n".join(blocks)


def _advice_row(penalty: str, kernel: str, advice: Advice) -> list[str]:
    def counts(score: Score | None) -> list[str]:
        if score is None:
            return ["-", "-"]
        return [f"{score.certified}/{len(advice.cases)}", mean_time(score)]

    best, second = advice.best, advice.second
    rival = str(second.contender) if second else "-"
    use = str(best.contender) if best else "none"
    return [penalty, kernel, use, *counts(best), rival, *counts(advice.auto)]


def _board_row(score: Score) -> list[str]:
    counts = (
        score.ended(Status.TIME_LIMIT),
        score.ended(Status.FAILED),
        sum(bool(trial.false_claims) for trial in score.trials),
    )
    shares = (share(score.share_within(level)) for level in LEVELS)
    return [*score.contender, str(score.taken), *shares, *map(str, counts), mean_time(score)]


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
