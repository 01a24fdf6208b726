"""The page's pictures. Users' text never enters them: titles and legends are the page's."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svmqp._bench.report.looks import line_style, plain_numbers
from svmqp._bench.report.profile import draw_profile
from svmqp._bench.report.scores import Contender, Scores, grouped
from svmqp._bench.results.records import Case
from svmqp._data.source import counted
from svmqp._plots.traces import draw_gap

MOST_TRACED = 24

_STYLE: Any = {"svg.hashsalt": "svmqp", "font.size": 10, "axes.edgecolor": "#999999"}


class Picture(NamedTuple):
    """``panels`` has an image for each form, so that a narrow screen can stack them."""

    title: str
    panels: dict[str, str]


def profiles(scores: Scores) -> list[Picture]:
    """Dolan and Moré's performance profiles, for each kernel."""
    by_kernel = grouped(scores.cases, lambda case: case.kernel)
    with matplotlib.style.context(["default", _STYLE]):
        return [
            Picture(f"{kernel} kernel, {counted(len(cases), 'problem')}", _profile(scores, cases))
            for kernel, cases in by_kernel.items()
            if scores.ranking(cases)
        ]


def scaling(scores: Scores) -> list[Picture]:
    """Time against rows, for each ladder. Without one, all the data sets stand in for it."""
    on_ladders = [case for case in scores.cases if case.ladder]
    groups = grouped(on_ladders or scores.cases, lambda case: (case.ladder, case.kernel))
    with matplotlib.style.context(["default", _STYLE]):
        return [
            Picture(f"{ladder or 'All data sets'}; {kernel} kernel", _times(scores, cases))
            for (ladder, kernel), cases in groups.items()
        ]


def traces(scores: Scores) -> list[Picture]:
    """Gap against time, for each problem that has traces."""
    traced = [
        case
        for case in scores.cases
        if any(run.trace for each in scores.contenders for run in scores.trial(case, each).runs)
    ]
    with matplotlib.style.context(["default", _STYLE]):
        return [Picture(str(case), _gaps(scores, case)) for case in traced[:MOST_TRACED]]


def _gaps(scores: Scores, case: Case) -> dict[str, str]:
    axes, lines = _panels(scores, [case])
    for ax, contender, style in lines:
        for run in scores.trial(case, contender).runs:
            if run.trace:
                draw_gap(ax, run.trace, "seconds", **style)
    times = np.concatenate([line.get_xdata() for ax in axes for line in ax.lines])
    times = times[times > 0] if (times > 0).any() else np.ones(1)
    for ax in axes:
        ax.axhline(scores.settings.tol, color="#999999", linestyle=":", zorder=0)
        ax.set(xscale="log", yscale="log", xlim=(times.min() / 1.3, times.max() * 1.3))
        ax.set_xlabel("time, set-up included")
        plain_numbers(ax.xaxis, "{x:g} s", times.max() / times.min() * 10)
        ax.set_ylabel("proven relative gap")
    return _embedded(axes)


def _profile(scores: Scores, cases: Sequence[Case]) -> dict[str, str]:
    axes, lines = _panels(scores, cases)
    for ax in axes:
        draw_profile(ax, scores, cases, [each for own, each, _ in lines if own is ax])
    return _embedded(axes)


def _times(scores: Scores, cases: Sequence[Case]) -> dict[str, str]:
    rungs = sorted(grouped(cases, lambda case: (case.rows, case.data)).items())
    rows = np.array([size for (size, _), _ in rungs])
    axes, lines = _panels(scores, cases)
    for ax, contender, style in lines:
        own = [scores.of(contender, rung) for _, rung in rungs]
        seconds = np.array([max(each.seconds, 1e-5) if each.took else math.nan for each in own])
        short = np.array([each.is_charged for each in own])
        joined = style.pop("linestyle") if cases[0].ladder else "none"
        style["linestyle"] = "none"
        ax.plot(rows, seconds, color=style["color"], linestyle=joined)
        ax.plot(rows[~short], seconds[~short], **style)
        ax.plot(rows[short], seconds[short], markerfacecolor="white", **style)
    for ax in axes:
        ax.axhline(scores.settings.hard_seconds, color="#999999", linestyle=":", zorder=0)
        ax.set(xscale="log", yscale="log", xlabel="rows", xlim=(rows[0] / 1.3, rows[-1] * 1.3))
        plain_numbers(ax.xaxis, "{x:,.0f}", rows[-1] / rows[0])
        if len(set(rows)) == 1 or (cases[0].ladder and len(rows) <= 8):
            ax.set_xticks(sorted(set(rows)))
        plain_numbers(ax.yaxis, "{x:g} s", ax.get_ylim()[1] / ax.get_ylim()[0])
        ax.set_ylabel("mean time (dotted: a failure's charge)")
    return _embedded(axes)


def _panels(
    scores: Scores, cases: Sequence[Case]
) -> tuple[list[Axes], list[tuple[Axes, Contender, dict[str, Any]]]]:
    """A panel for each form, and the lines that belong in each. ``auto`` is in all."""
    present = [each for each in scores.contenders if scores.of(each, cases).took]
    forms = [form for form in ("primal", "dual") if any(each.form == form for each in present)]
    axes: list[Axes] = []
    lines = []
    for form in forms or ["auto"]:
        figure = Figure(figsize=(4.8, 3.6), layout="constrained")
        ax = figure.add_subplot(sharey=axes[0] if axes else None)
        ax.set_title(form if form == "auto" else f"{form} form")
        ax.grid(color="#eeeeee")
        ax.spines[["top", "right"]].set_visible(False)
        axes.append(ax)
        for each in present:
            if each.form in (form, "auto"):
                lines.append((ax, each, line_style(scores, each)))
    return axes, lines


def _embedded(axes: Sequence[Axes]) -> dict[str, str]:
    """Each panel as a data address, by its title."""
    sources = {}
    for ax in axes:
        image = io.BytesIO()
        figure: Any = ax.figure
        figure.savefig(image, format="svg", metadata={"Date": None})
        encoded = base64.b64encode(image.getvalue()).decode()
        sources[ax.get_title()] = f"data:image/svg+xml;base64,{encoded}"
    return sources
