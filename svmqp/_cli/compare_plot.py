"""The picture that ``svmqp compare --plot`` draws: gap against time, a panel for each penalty."""

from __future__ import annotations

import io
from pathlib import Path

from matplotlib.figure import Figure

from svmqp._cli.output import notify
from svmqp._compare.compare import Comparison
from svmqp._exceptions import InputError
from svmqp._plots.traces import draw_runs
from svmqp._writing import check_distinct, check_writable, write_whole

_SUFFIXES = (".png", ".svg", ".pdf")
_PANEL_INCHES = 8.0, 4.2


def check(path: Path, data: Path | None) -> None:
    """Before the runs, which may be long."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"--plot {path}: the name must end in {', '.join(_SUFFIXES)}.")
    check_distinct({"the data file": data, "the plot": path})
    check_writable(path)


def draw(comparison: Comparison, path: Path) -> None:
    runs = comparison.runs
    penalties = list(dict.fromkeys(run.penalty for run in runs if run.trace))
    if not penalties:
        notify(f"No run gave a point, so {path} was not written.")
        return
    width, height = _PANEL_INCHES
    figure = Figure((width, height * len(penalties)), layout="constrained")
    axes = figure.subplots(len(penalties), squeeze=False)[:, 0]
    for ax, penalty in zip(axes, penalties, strict=True):
        draw_runs(ax, [run for run in runs if run.penalty == penalty], comparison.tol, "seconds")
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix[1:].lower(), dpi=130)
    write_whole(path, content.getvalue())
    notify(f"Wrote {path}.")
