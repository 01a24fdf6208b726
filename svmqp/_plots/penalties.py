"""Penalties side by side: their shapes, their models and their held-out scores."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.optimize import brentq

from svmqp._driver.solve import solve
from svmqp._penalties.penalties import Penalty, PenaltyLike, resolve_penalty
from svmqp._plots.boundary import boundary, margins
from svmqp._plots.canvas import COLOURS, literal, panels_or_new, require
from svmqp._plots.titles import formula
from svmqp._problem.problem import Problem, checked_problem
from svmqp._studies.penalty_study import PenaltyStudy
from svmqp._text import distinct
from svmqp._validation import listed

_USUAL = ("l1", "squared_sum", "squared_hinge")
# Curves often coincide here. Dashes and hollow markers leave the one beneath in sight.
_DASHES = ("-", (0, (4, 4)), (0, (6, 2, 1, 2)), (0, (1, 2)))
_MARKERS = (("o", 9), ("x", 5), ("s", 8), ("+", 6), ("D", 6), ("1", 7))


def penalties(
    problem: Problem, penalties: Sequence[PenaltyLike] = _USUAL, axes: Sequence[Axes] | None = None
) -> list[Axes]:
    """Solve a problem under each penalty, at the problem's C, and draw the models side by side.

    Parameters
    ----------
    problem : Problem
        It is drawn by `boundary` if it has one or two features, and otherwise by `margins`.
    penalties : sequence of str, General, Pinball, TopK or Convex
        The penalties to solve it under.
    axes : sequence of Axes, optional
        One for each penalty.

    Returns
    -------
    list of Axes
        The axes that were drawn on.
    """
    problem, penalties = checked_problem(problem), listed("penalties", penalties)
    solutions = [solve(problem.replace(penalty=each)) for each in penalties]
    panels = panels_or_new(axes, len(penalties), "penalty", (3.9, 4.9))
    flat = problem.X.ndim == 2 and problem.d <= 2 and not problem.kernel.is_precomputed
    draw = boundary if flat else margins
    return [draw(solution, ax=ax) for solution, ax in zip(solutions, panels, strict=True)]


def shapes(
    penalties: Sequence[PenaltyLike] = _USUAL, axes: Sequence[Axes] | None = None
) -> list[Axes]:
    """Draw what each penalty charges at C = 1, for one row and for two.

    The first panel has the cost of one row against its y·f(x). The second has the pairs of slacks
    that cost as much as (1, 0) does. Its curves depend on the loss alone, and not on F.

    Parameters
    ----------
    penalties : sequence of str, General, Pinball, TopK or Convex
        The penalties to draw. A `Convex` is given a vector of two slacks.
    axes : sequence of two Axes, optional
        Where to draw.

    Returns
    -------
    list of Axes
        The two panels.
    """
    checked = [resolve_penalty(p).on_rows(np.ones(2), 1) for p in listed("penalties", penalties)]
    one, two = panels_or_new(axes, 2, "panel", (4.8, 3.7))
    furthest = 3 if any(penalty.is_signed for penalty in checked) else 2
    reached, top = np.arange(-30, 20 * furthest + 1) / 20, 4.0
    looks = zip(_labels(checked), cycle(COLOURS), cycle(_DASHES), strict=False)
    for penalty, (label, colour, dashes) in zip(checked, looks, strict=True):
        style: dict[str, Any] = {"color": colour, "linestyle": dashes, "linewidth": 2}
        if penalty.hard:
            one.plot([1, 1, reached[-1]], [top, 0, 0], label=label, **style)
            continue
        one.plot(reached, _costs_of_one_row(penalty, 1 - reached), label=label, **style)
        two.plot(*_level_curve(penalty.plain().on_rows(np.ones(2), 1)).T, **style)
    one.set(xlabel=r"$y\,f(x)$", ylabel="cost", ylim=(-0.1, top))
    one.set_title("one row, at $C$ = 1", fontsize="medium")
    two.legend(handles=one.lines, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    two.set(xlabel=r"$\xi_1$", ylabel=r"$\xi_2$", aspect="equal", xlim=(0, 1.2), ylim=(0, 1.2))
    two.set_title("two rows: slacks of equal cost", fontsize="medium")
    return [one, two]


def _labels(penalties: Sequence[Penalty]) -> list[str]:
    return distinct(map(formula, penalties))


def _cost(penalty: Penalty, xi: np.ndarray) -> float:
    return penalty.value(xi, np.ones(2), 1.0) - penalty.baseline(1.0)


def _costs_of_one_row(penalty: Penalty, shortfalls: np.ndarray) -> list[float]:
    if not penalty.is_signed:
        return [_cost(penalty, np.array([max(each, 0), 0])) for each in shortfalls]
    alone = penalty.on_rows(np.ones(1), 1)  # A second row might cost something at any slack.
    return [alone.value(np.array([xi]), np.ones(1), 1.0) - alone.baseline(1.0) for xi in shortfalls]


def _level_curve(penalty: Penalty) -> np.ndarray:
    angles = np.linspace(0, np.pi / 2, 41)
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    level, far = _cost(penalty, rays[0]), 4.0

    def excess(length: float, ray: np.ndarray) -> float:
        return min(_cost(penalty, length * ray) - level, 1e100)

    lengths = [
        brentq(excess, 0, far, (ray,), 1e-6) if excess(0, ray) < 0 < excess(far, ray) else np.nan
        for ray in rays
    ]
    return np.asarray(rays * np.array(lengths)[:, None])


def study(study: PenaltyStudy, axes: Sequence[Axes] | None = None) -> list[Axes]:
    """Draw each penalty's held-out score against δ, with a panel for each share of noise.

    Parameters
    ----------
    study : PenaltyStudy
        The result of `compare_penalties`.
    axes : sequence of Axes, optional
        One for each share of noise.

    Returns
    -------
    list of Axes
        Each line is a mean over the folds, in a band of one standard deviation. Penalties of equal
        loss share a colour, and their markers fall on each other.
    """
    require(study, PenaltyStudy, "the result of compare_penalties")
    panels = panels_or_new(axes, len(study.noise), "share of noise", (4.2, 3.8), sharey=True)
    losses = dict.fromkeys(penalty.loss for penalty in study.penalties)
    colours = dict(zip(losses, cycle(COLOURS), strict=False))
    for ax, share, table in zip(panels, study.noise, study.scores, strict=True):
        shaded = set()
        lines = zip(study.penalties, _labels(study.penalties), table, cycle(_MARKERS))
        for penalty, label, scores, (marker, size) in lines:
            mean, std, colour = scores.mean(axis=1), scores.std(axis=1), colours[penalty.loss]
            look: dict[str, Any] = {"marker": marker, "markersize": size, "markerfacecolor": "none"}
            ax.plot(study.deltas, mean, color=colour, linewidth=1, label=label, **look)
            if penalty.loss not in shaded:
                ax.fill_between(study.deltas, mean - std, mean + std, color=colour, alpha=0.1, lw=0)
                shaded.add(penalty.loss)
        ax.set(xscale="log", xlabel=r"$\delta$, the effective $C$")
        title = f"{100 * share:.3g}% of the training labels wrong" if share else "true labels"
        ax.set_title(title, fontsize="medium")
        ax.grid(color="0.93")
    panels[0].set_ylabel(literal(f"held-out {study.scoring}"))
    panels[0].legend(fontsize="small")
    return panels
