"""Gaps and times."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from svmqp._compare.compare import Comparison
from svmqp._compare.runs import Run
from svmqp._compare.traces import Trace
from svmqp._driver.solution import Solution
from svmqp._estimators.base import BaseSVM
from svmqp._exceptions import InputError
from svmqp._plots.canvas import COLOURS, SMALLEST_GAP, axes_or_new, literal, require
from svmqp._plots.titles import penalty_named, penalty_of
from svmqp._plots.traces import retraced
from svmqp._solvers.through_cvxpy import installed


def convergence(model: Solution | BaseSVM, ax: Axes | None = None) -> Axes:
    """Draw the solver's running gap against iteration, ending in a star at the proven gap.

    A solver that reports nothing as it runs is traced, by solving again at rising limits. That
    needs a Solution: a fitted SVM has no data, and shows a dotted line at the proven gap. With more
    than two classes there is a line for each pair.

    Parameters
    ----------
    model : Solution or fitted estimator
        The solve to show.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    require(model, Solution | BaseSVM, "a Solution or a fitted SVM")
    ax = axes_or_new(ax)
    traced = _traced_if_silent(model) if isinstance(model, Solution) else None
    name = penalty_of(model)
    colour = None
    for number, pair in enumerate(model.summary().pairs):
        steps, values = np.array(pair.history).reshape(-1, 2).T
        if traced:
            steps, values = traced.iterations, traced.relative_gap
        label = f"{name}, {literal(pair.solver)}" if number == 0 else None
        style = ".-" if len(steps) else ":"
        (line,) = ax.plot(steps, values.clip(SMALLEST_GAP), style, color=colour, label=label)
        colour = line.get_color()
        proven = max(pair.certificate.relative_gap, SMALLEST_GAP)
        if len(steps):
            ax.plot(steps[-1], proven, "*", color=colour, markersize=12)
        else:
            ax.axhline(proven, color=colour, linestyle=style)
    ax.set(xlabel="iteration", ylabel="relative gap (★ proven)", yscale="log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()
    return ax


def _traced_if_silent(solution: Solution) -> Trace | None:
    return retraced(solution) if not solution.history and solution.solver in installed() else None


def gaps(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Draw each run's proven gap by solver, against the tolerance.

    Parameters
    ----------
    comparison : Comparison
        The result of `compare`.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        A run that is not certified has a hollow marker.
    """
    ax = _by_solver(comparison, lambda run: np.clip(run.relative_gap or 0, SMALLEST_GAP, 1), ax)
    ax.axvline(comparison.tol, color="0.2", linestyle="--", linewidth=0.9)
    ax.set_xlabel("proven relative gap (dashed: tol)")
    return ax


def times(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Draw each run's time by solver.

    Parameters
    ----------
    comparison : Comparison
        The result of `compare`.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        A run that is not certified has a hollow marker.
    """
    ax = _by_solver(comparison, lambda run: run.seconds, ax)
    ax.set_xlabel("seconds, set-up included")
    return ax


def _by_solver(comparison: Comparison, measure: Callable[[Run], float], ax: Axes | None) -> Axes:
    require(comparison, Comparison, "the result of compare")
    runs = [run for run in comparison.runs if run.relative_gap is not None]
    if not runs:
        raise InputError("No run in this comparison has an answer, so there is nothing to draw.")
    ax = axes_or_new(ax)
    solvers = list(dict.fromkeys(run.solver for run in comparison.runs))
    names = list(dict.fromkeys(run.penalty for run in runs))
    colours = {name: COLOURS[number % len(COLOURS)] for number, name in enumerate(names)}
    for run in runs:
        # Each penalty has a lane, in which the two forms are apart even when they agree.
        lane = names.index(run.penalty) + (0.3 if run.form == "primal" else 0.7)
        height = solvers.index(run.solver) + 0.8 * (lane / len(names) - 0.5)
        colour = colours[run.penalty]
        marker = "o" if run.form == "primal" else "^"
        face = colour if run.status == "certified" else "none"
        ax.plot(measure(run), height, marker, color=colour, markerfacecolor=face)
    for name, colour in colours.items():
        ax.plot([], [], "s", color=colour, label=penalty_named(name))
    ax.plot([], [], "o", color="0.4", label="primal")
    ax.plot([], [], "^", color="0.4", label="dual")
    ax.plot([], [], "o", color="0.4", markerfacecolor="none", label="not certified")
    ax.set_yticks(range(len(solvers)), [_solver_label(comparison, name) for name in solvers])
    ax.hlines(np.arange(1, len(solvers)) - 0.5, 0, 1, "0.9", transform=ax.get_yaxis_transform())
    ax.set(xscale="log", ylim=(len(solvers) - 0.5, -0.5))
    ax.legend(fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def _solver_label(comparison: Comparison, solver: str) -> str:
    """A run without an answer has no marker, and must not pass unseen."""
    unanswered = Counter(
        run.status.replace("_", " ")
        for run in comparison.runs
        if run.solver == solver and run.relative_gap is None
    )
    supplied = [part for run in comparison.runs if run.solver == solver for part in run.supplied]
    name = literal(solver)
    if "lam" in supplied:
        name += "\n(to the best lower bound)"
    return name + "".join(f"\n({count} {why})" for why, count in unanswered.items())
