"""Proven bounds as solvers run."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter, LogLocator, MaxNLocator, NullFormatter

from svmqp._compare.compare import Comparison
from svmqp._compare.entrants import Entry
from svmqp._compare.traces import Trace
from svmqp._compare.tracing import trace
from svmqp._driver.solution import Solution
from svmqp._exceptions import InputError
from svmqp._plots.canvas import COLOURS, axes_or_new, literal, require
from svmqp._solvers.registry import SOLVERS
from svmqp._solvers.through_cvxpy import installed
from svmqp._validation import choice, listed

_SMALLEST_GAP = 1e-16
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
    lines, title = _lines(comparison)
    ax, solvers = axes_or_new(ax), dict.fromkeys(solver for _, _, solver, _ in lines)
    looks = dict(zip(solvers, zip(cycle(COLOURS), cycle(_MARKERS)), strict=False))
    for each, label, solver, style in lines:
        colour, marker = looks[solver]
        draw_gap(ax, each, x, color=colour, marker=marker, linestyle=style, label=literal(label))
    if isinstance(comparison, Comparison):
        ax.axhline(comparison.tol, color="0.5", linewidth=0.8, zorder=0)
        ax.text(0.01, comparison.tol, "tol", transform=ax.get_yaxis_transform(), va="bottom")
    ax.set(xscale="log", yscale="log", xlabel=_X_LABELS[x], ylabel="proven relative gap")
    plain_log_ticks(ax)
    ax.set_title(literal(title), fontsize="medium")
    ax.grid(color="0.93")
    ax.legend(
        fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5), ncols=1 + len(lines) // 25
    )
    return ax


def draw_gap(ax: Axes, steps: Trace, x: str, **style: object) -> None:
    """A gap with no upper bound is drawn as 1, which is its limit."""
    across, gap = getattr(steps, x), steps.relative_gap.clip(_SMALLEST_GAP, 1)
    ax.plot(np.where(across > 0, across, np.nan), gap, markevery=[-1], **style)  # type: ignore[arg-type]


def plain_log_ticks(ax: Axes) -> None:
    low, high = ax.get_xlim()
    ax.xaxis.set_major_locator(LogLocator(subs=(1,) if high > 200 * low else (1, 2, 5)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(LogFormatter() if high < 2.5 * low else NullFormatter())


def _lines(given: Comparison | Sequence[Trace]) -> tuple[list[tuple[Trace, str, str, str]], str]:
    """Each trace with its label, its solver and its line style; and what they all share."""
    if not isinstance(given, Comparison):
        require(given, list | tuple, "the result of compare, or a list of traces")
        for each in listed("The list of traces", given):
            require(each, Trace, "traces, from trace() or compare(..., trace=True)")
        return [(each, each.label, each.label, "-") for each in given], ""
    runs = [(run, run.trace) for run in given.runs if run.trace]
    if not runs:
        raise InputError("No run in this comparison has a trace. Use compare(..., trace=True).")
    parts = {
        part: list(dict.fromkeys(getattr(run, part) for run, _ in runs if run.form != "auto"))
        for part in ("form", "penalty")
    }
    varying = [part for part, values in parts.items() if len(values) > 1]
    kinds = dict.fromkeys(
        (run.penalty, run.form == "dual" and "form" in varying) for run, _ in runs
    )
    styles = dict(zip(kinds, cycle(("-", "--", "-.", ":")), strict=False))
    lines = [
        (
            steps,
            ", ".join(dict.fromkeys([run.solver, *(getattr(run, part) for part in varying)])),
            run.solver,
            styles[run.penalty, run.form == "dual" and "form" in varying],
        )
        for run, steps in runs
    ]
    return lines, ", ".join(values[0] for values in reversed(parts.values()) if len(values) == 1)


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
    ax, across, upper, lower = axes_or_new(ax), getattr(steps, x), steps.upper, steps.lower
    bottom, top = _view(upper, lower)
    marker = "." if len(across) <= 60 else ""
    ax.plot(across, upper, marker=marker, color=COLOURS[1], label="upper bound, from a model")
    ax.plot(across, lower, marker=marker, color=COLOURS[0], label="lower bound, from multipliers")
    band = lower.clip(bottom, top), upper.clip(bottom, top)
    ax.fill_between(across, *band, color="0.92", label="the optimum is in here")
    ax.set(xlabel=_X_LABELS[x], ylabel="objective", ylim=(bottom, top))
    if (
        across[-1] > 100 * across[0] > 0
        and len(across) > 1
        and across[-1] > 200 * np.diff(across)[0]
    ):
        ax.set_xscale("log")
        plain_log_ticks(ax)
    elif x == "iterations":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    title = f"{steps.label}: relative gap {steps.relative_gap[-1]:.0e} at the end"
    ax.set_title(literal(title), fontsize="medium")
    ax.legend(loc="upper right")
    return ax


def _view(upper: np.ndarray, lower: np.ndarray) -> tuple[float, float]:
    """The last bounds, and the earlier ones as far as a few times their size."""
    last = [each[-1] for each in (lower, upper) if np.isfinite(each[-1])] or [0.0]
    size = max(map(abs, last)) or 1.0
    bottom = max(lower.min(), min(last) - 1.5 * size)
    top = min(upper.max(), max(last) + 3 * size)
    room = 0.05 * (top - bottom) or 0.05 * size
    return bottom - room, top + room


def retraced(solution: Solution) -> Trace:
    if solution.solver not in SOLVERS and solution.solver not in installed():
        raise InputError(
            f"A solution does not keep your solver {solution.solver}. Use trace(problem, solver)."
        )
    entry = Entry(solution.solver, solution.solver_options, solution.solver)
    return trace(solution.problem, entry, solution.form, tol=solution.tol)
