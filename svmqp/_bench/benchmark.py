"""What a benchmark found."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from svmqp._bench.report import finding, terminal
from svmqp._bench.report.scores import BOARD_COLUMNS, Scores
from svmqp._bench.report.spreadsheet import flat_rows
from svmqp._pickles import public


@public
@dataclass(frozen=True, repr=False)
class Benchmark:
    """The result of ``bench``. It prints as the finding and a scoreboard.

    Attributes
    ----------
    report : Path
        report.html, which has results.jsonl and results.csv beside it.
    notices : tuple of str
        What the user should know about how the data was read and the runs were done.
    """

    report: Path
    notices: tuple[str, ...]
    _scores: Scores

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data: the ``finding``, the ``advice`` for each penalty, and the ``runs``."""
        advice = [
            {
                "penalty": each.cases[0].penalty,
                "model": each.cases[0].model,
                "kernel": each.cases[0].kernel,
                "problems": len(each.cases),
                "solver": each.best and each.best.contender.solver,
                "form": each.best and each.best.contender.form,
                "certified": each.best.certified if each.best else 0,
                "seconds": each.best and each.best.seconds,
            }
            for each in finding.advice_by_penalty(self._scores)
        ]
        runs = [record.to_dict() for record in self._scores.records]
        return {"finding": finding.headline(self._scores), "advice": advice, "runs": runs}

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each run."""
        import pandas as pd

        return pd.DataFrame(flat_rows(self._scores.records))

    def table(self) -> Any:
        """Give the report's scoreboard, to restyle or to print with ``to_latex``.

        Returns
        -------
        pandas.DataFrame
            A row for each solver and form, the best first. It counts the problems that it "took"
            and "refused". Of those taken, it counts the "certified", gives the share with a gap
            within "1e-3", "1e-6" and "1e-9", and counts the "inaccurate", "time limit", "failed"
            and "false claims". "slowdown" is the geometric mean of its certified times over the
            fastest on the same problems, and "seconds" is its mean time, with failures charged.
        """
        import pandas as pd

        board = self._scores.board
        names = [str(row.contender) for row in board]
        return pd.DataFrame([row[1:] for row in board], names, BOARD_COLUMNS)

    def __repr__(self) -> str:
        return terminal.summary(self._scores)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"
