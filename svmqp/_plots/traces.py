"""Proven bounds as solvers run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import cycle, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from svmqp._compare.compare import Comparison
from svmqp._compare.entries import Entry
from svmqp._compare.runs import Run
from svmqp._compare.traces import Trace
from svmqp._compare.tracing import trace
from svmqp._driver.solution import Solution
from svmqp._exceptions import InputError
from svmqp._plots.canvas import COLOURS, SMALLEST_GAP, axes_or_new, literal, require
from svmqp._plots.titles import penalty_named
from svmqp._solvers.registry import BASELINES, SOLVERS
from svmqp._solvers.through_cvxpy import installed
from svmqp._validation import choice, listed

_MARKERS = "osD^vPX<>"
_X_LABELS = {"seconds": "seconds, set-up included and proving left out", "iterations": "iterations"}


def traces(
    comparison: Comparison | Sequence[Trace], ax: Axes | None = None, *, x: str = "seconds"
) -> Axes:
    """Draw the proven gap against time, with a line for each run.

    Parameters
    ----------
    comparison : Comparison or sequence of Trace
        The result of ``compare(..., trace=True)``, or traces that you have picked.
    ax : Axes, optional
        Where to draw.
    x : {"seconds", "iterations"}
        The horizontal axis.

    Returns
    -------
    Axes
        Each line ends in a large marker, where its solver stopped.
    """
    choice("x", x, _X_LABELS)
    if isinstance(comparison, Comparison):
        if not any(run.trace for run in comparison.runs):
            raise InputError("No run in this comparison has a trace. Use compare(..., trace=True).")
        return draw_runs(axes_or_new(ax), comparison.runs, comparison.tol, x)
    require(comparison, list | tuple, "the result of compare, or a list of traces")
    for each in listed("The list of traces", comparison):
        require(each, Trace, "traces, from trace() or compare(..., trace=True)")
    ax = axes_or_new(ax)
    for each, look in zip(comparison, _looks(), strict=False):
        draw_gap(ax, each, x, label=literal(each.label), **look)
    return _finished(ax, x)


def draw_runs(ax: Axes, runs: Sequence[Run], tol: float, x: str) -> Axes:
    """A look for each solver, and a line style for each penalty and form."""
    looks = dict(zip(dict.fromkeys(run.solver for run in runs), _looks(), strict=False))
    runs = [run for run in runs if run.trace]
    penalties = dict.fromkeys(run.penalty for run in runs)
    forms = dict.fromkeys(run.form for run in runs if run.form != "auto")
    kinds = product(penalties, sorted(forms, reverse=True) or ["auto"])
    styles = dict(zip(kinds, cycle(("-", "--", "-.", ":")), strict=False))
    for run in runs:
        assert run.trace
        style = styles[run.penalty, run.form if run.form in forms else max(forms, default="auto")]
        parts = [run.solver]
        if len(forms) > 1:
            parts.append(run.form)
        if len(penalties) > 1:
            parts.append(run.penalty)
        label = ", ".join(map(penalty_named, dict.fromkeys(parts)))
        draw_gap(ax, run.trace, x, linestyle=style, label=label, **looks[run.solver])
    ax.axhline(tol, color="0.5", linewidth=0.8, zorder=1.8)
    ax.text(0.01, tol, "tol", transform=ax.get_yaxis_transform(), va="bottom", color="0.4")
    shared = (name for names in (penalties, forms) if len(names) == 1 for name in names)
    ax.set_title(", ".join(map(penalty_named, shared)), fontsize="medium")
    return _finished(ax, x)


def _looks() -> Iterator[dict[str, Any]]:
    return ({"color": a, "marker": b} for a, b in zip(cycle(COLOURS), cycle(_MARKERS)))


def draw_gap(ax: Axes, steps: Trace, x: str, **style: Any) -> None:
    """A gap with no upper bound is drawn as 1, which is its limit."""
    across, gap = getattr(steps, x), steps.relative_gap.clip(SMALLEST_GAP, 1)
    if "label" in style:
        style["label"] += supplied_note(steps.supplied)
    ax.plot(np.where(across > 0, across, np.nan), gap, markevery=[-1], **style)


def supplied_note(supplied: Sequence[str]) -> str:
    """Words for a label, if the gap is not wholly the solver's own."""
    notes = []
    if "b" in supplied:
        notes.append("b supplied")
    if "lam" in supplied:
        notes.append("to the best lower bound")
    return f" ({'; '.join(notes)})" if notes else ""


def _finished(ax: Axes, x: str) -> Axes:
    ax.set(xscale="log", yscale="log", xlabel=_X_LABELS[x], ylabel="proven relative gap")
    plain_log_ticks(ax)
    ax.grid(color="0.93")
    columns = 1 + len(ax.lines) // 22
    ax.legend(fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5), ncols=columns)
    return ax


def plain_log_ticks(ax: Axes) -> None:
    low, high = ax.get_xlim()
    subs: Sequence[int] = range(1, 10)
    if high > 200 * low:
        subs = (1,)
    elif high > 5 * low:
        subs = (1, 2, 5)
    ax.xaxis.set_major_locator(LogLocator(subs=subs))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())


def bounds(steps: Trace | Solution, ax: Axes | None = None, *, x: str = "iterations") -> Axes:
    """Draw one solve's upper and lower bounds closing on the optimum.

    Parameters
    ----------
    steps : Trace or Solution
        A solution's problem is solved again, by the same solver, to trace it.
    ax : Axes, optional
        Where to draw.
    x : {"iterations", "seconds"}
        The horizontal axis. It is seconds for a solver that counts no iterations.

    Returns
    -------
    Axes
        Early bounds that are far from the optimum run off it.
    """
    require(steps, Trace | Solution, "a Trace or a Solution")
    choice("x", x, _X_LABELS)
    steps = retraced(steps) if isinstance(steps, Solution) else steps
    x = "seconds" if np.isnan(steps.iterations).any() else x
    ax = axes_or_new(ax)
    across = getattr(steps, x)
    upper, lower = steps.upper, steps.lower
    bottom, top = _height_range(upper, lower)
    marker = "." if len(across) <= 60 else ""
    ax.plot(across, upper, marker=marker, color=COLOURS[1], label="upper bound, from a model")
    source = "another solver" if "lam" in steps.supplied else "multipliers"
    ax.plot(across, lower, marker=marker, color=COLOURS[0], label=f"lower bound, from {source}")
    far = 1e3 * (top - bottom)  # An infinite bound would leave a hole in the band.
    band = lower.clip(bottom - far), upper.clip(max=top + far)
    ax.fill_between(across, *band, color="0.92", label="the optimum is in here")
    ax.set(xlabel=_X_LABELS[x], ylabel="objective", ylim=(bottom, top))
    if _spans_decades(across):
        ax.set_xscale("log")
        plain_log_ticks(ax)
    elif x == "iterations":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    title = f"{steps.label}: relative gap {steps.relative_gap[-1]:.0e} at the end"
    title += supplied_note(steps.supplied)
    ax.set_title(literal(title), fontsize="medium")
    ax.legend(loc="upper right")
    return ax


def _spans_decades(across: np.ndarray) -> bool:
    """Whether a linear axis would crowd the first steps into its corner."""
    if len(across) < 2 or across[0] <= 0:
        return False
    return bool(across[-1] > 100 * across[0] and across[-1] > 200 * (across[1] - across[0]))


def _height_range(upper: np.ndarray, lower: np.ndarray) -> tuple[float, float]:
    """The last bounds, and the earlier ones as far as a few times their size."""
    last = [each[-1] for each in (lower, upper) if np.isfinite(each[-1])] or [0.0]
    size = max(map(abs, last)) or 1.0
    bottom = max(lower.min(), min(last) - 1.5 * size)
    top = min(upper.max(), max(last) + 3 * size)
    room = 0.05 * (top - bottom) or 0.05 * size
    return bottom - room, top + room


def retraced(solution: Solution) -> Trace:
    if solution.solver not in {*SOLVERS, *BASELINES, *installed()}:
        raise InputError(
            f"A solution does not keep your solver {solution.solver}. Use trace(problem, solver)."
        )
    entry = Entry(solution.solver, solution.solver_options, solution.solver)
    return trace(solution.problem, entry, solution.form, tol=solution.tol)
