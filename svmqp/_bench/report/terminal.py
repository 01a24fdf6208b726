"""The finding and the scoreboard as text, in the terminal's width."""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from svmqp._bench.report import finding
from svmqp._bench.report.finding import Advice, duration, share
from svmqp._bench.report.scores import LEVELS, SHIFT_SECONDS, Score, Scores
from svmqp._compare.text import terminal_width, wrapped
from svmqp._driver.solution import Status


def summary(scores: Scores) -> str:
    blocks = [_wrapped(finding.headline(scores))]
    if scores.cases:
        head = ("penalty", "kernel", "use", "certified", "time", "next", "auto", "time")
        rows = [_advice_row(each) for each in finding.advice_by_penalty(scores) if not each.too_few]
        blocks += [_table(head, rows, {0, 1, 2, 5})] if rows else []
        ends = ("too slow", "failed", "false claims", "time")
        head_of_board = ("solver", "form", "took", "1e-3", "1e-6", "1e-9", *ends)
        board = _table(head_of_board, map(_board_row, scores.ranking(scores.cases)), {0, 1})
        legend = (
            f"1e-3, 1e-6, 1e-9: the share of the problems taken with a gap proven that small; "
            f"every run was asked for {scores.settings.tol:g}. time: the geometric mean, shifted "
            f"by {duration(SHIFT_SECONDS)}, with each failure or refusal charged "
            f"{scores.settings.hard_seconds:g} s."
        )
        blocks += [board, _wrapped(legend)]
    if notes := [*finding.false_claims(scores), *finding.caveats(scores)]:
        blocks.append("\n".join(_wrapped(note, indent=2) for note in notes))
    return "\n\n".join(blocks)


def _advice_row(advice: Advice) -> list[str]:
    def counts(score: Score | None) -> list[str]:
        if score is None:
            return ["-", "-"]
        return [f"{score.certified}/{len(advice.cases)}", duration(score.seconds)]

    case, best, second = advice.cases[0], advice.best, advice.second
    rival = str(second.contender) if second else "-"
    use = str(best.contender) if best else "none"
    return [case.objective, case.kernel, use, *counts(best), rival, *counts(advice.auto)]


def _board_row(score: Score) -> list[str]:
    counts = (
        score.ended(Status.TIME_LIMIT),
        score.ended(Status.FAILED),
        sum(bool(trial.false_claims) for trial in score.trials),
    )
    shares = (share(score.share_within(level)) for level in LEVELS)
    return [*score.contender, str(score.taken), *shares, *map(str, counts), duration(score.seconds)]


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
