"""Solutions along C."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from svmqp._driver.solution import Solution
from svmqp._exceptions import InputError
from svmqp._plots.canvas import COLOURS, KIND_NAMES, axes_or_new, literal, require
from svmqp._plots.titles import formula
from svmqp._studies.path import Path
from svmqp._validation import choice

_MOST_NAMED_WEIGHTS, _MOST_LINES = 6, 1000
_KIND_COLOURS = {"misclassified": COLOURS[1], "inside": COLOURS[4], "outside": COLOURS[4]}
_KIND_COLOURS |= {"on_margin": COLOURS[0], "beyond": COLOURS[2]}


def path(solutions: Path, ax: Axes | None = None, *, show: str = "support") -> Axes:
    """Draw the support vectors, the weights or the multipliers along C.

    Parameters
    ----------
    solutions : Path
        The result of `svmqp.path`.
    ax : Axes, optional
        Where to draw.
    show : {"support", "w", "lam"}
        The count of support vectors of each kind; a line for each entry of w, for the linear
        kernel; or a line for each λ. Of more than 1,000 lines, the largest w or evenly spaced λ are
        drawn, and the legend says so.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    require(solutions, Path, "the result of svmqp.path")
    draw = _DRAWINGS[choice("show", show, _DRAWINGS)]
    ordered = sorted(solutions, key=lambda each: each.problem.C)
    if show == "w" and not ordered[0].problem.kernel.is_linear:
        raise InputError("A kernel model has no w to draw. Use show='lam'.")
    ax = axes_or_new(ax)
    draw(ax, np.array([each.problem.C for each in ordered]), ordered)
    worst = max(each.certificate.relative_gap for each in ordered)
    ax.set(xscale="log", xlabel="$C$")
    name = formula(ordered[0].problem.penalty)
    ax.set_title(f"{name}: {len(ordered)} solutions, widest gap {worst:.0e}", fontsize="medium")
    return ax


def _support(ax: Axes, Cs: np.ndarray, ordered: list[Solution]) -> None:
    kinds = dict(reversed(KIND_NAMES.items()))
    if ordered[0].problem.classes is None:
        kinds = {"outside": "outside", "on_margin": "on the edge"}
    elif not ordered[0].problem.penalty.is_signed:
        del kinds["beyond"]
    counts = [[int((each.kinds == kind).sum()) for each in ordered] for kind in kinds]
    colours = [_KIND_COLOURS[kind] for kind in kinds]
    ax.stackplot(Cs, counts, labels=kinds.values(), colors=colours)
    ax.plot(Cs, np.sum(counts, axis=0), "k.")
    ax.set_ylabel("support vectors")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(reverse=True, fontsize="small")


def _weights(ax: Axes, Cs: np.ndarray, ordered: list[Solution]) -> None:
    w = np.array([each.w for each in ordered])
    largest = np.argsort(-np.abs(w).max(axis=0))[:_MOST_LINES]
    for column, colour in zip(np.sort(largest[:_MOST_NAMED_WEIGHTS]), COLOURS, strict=False):
        ax.plot(Cs, w[:, column], ".-", color=colour, label=f"$w_{{{column}}}$", zorder=3)
    rest = largest[_MOST_NAMED_WEIGHTS:]
    if len(rest):
        lines = ax.plot(Cs, w[:, rest], color="0.7", linewidth=0.6)
        lines[0].set_label(f"the next {len(rest)}")
    ax.set_ylabel("$w$")
    sizes = np.abs(w).max(axis=1)
    if sizes.max() > 10 * np.median(sizes) > 0:  # The last few would flatten all the rest.
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(np.median(sizes))))
    ax.legend(fontsize="small")


def _multipliers(ax: Axes, Cs: np.ndarray, ordered: list[Solution]) -> None:
    problem = ordered[0].problem
    lam = np.array([each.lam for each in ordered]) / problem.weights
    used = np.flatnonzero(lam.any(axis=0))
    shown = used[:: max(math.ceil(len(used) / _MOST_LINES), 1)]
    names = [f"y = {sign}" for sign in ("−1", "+1")]
    if problem.classes is not None:
        names = [literal(f"class {name}") for name in problem.classes]
    for sign, name, colour in zip((-1, 1), names, COLOURS, strict=False):
        own = shown[problem.y[shown] == sign]
        if len(own):
            ax.plot(Cs, lam[:, own], color=colour, linewidth=0.7, alpha=0.6)[0].set_label(name)
    if problem.penalty.boxed:
        deltas = np.array([each.delta for each in ordered])
        ax.plot(Cs, deltas, "k--", linewidth=1, label=r"the bound, $\delta$")
    ax.set_ylabel(r"$\lambda$" if (problem.weights == 1).all() else r"$\lambda / s$")
    if len(used):
        least = np.abs(lam).max(axis=1)[lam.any(axis=1)].min() / 3
        if lam.min() < 0:
            ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(least)))
        else:  # A multiplier that becomes zero falls off the bottom.
            ax.set(yscale="log", ylim=(least, 3 * lam.max()))
        note = f"{len(shown)} of {len(used)} rows" if len(shown) < len(used) else None
        ax.legend(fontsize="small", loc="upper left", title=note)


_DRAWINGS = {"support": _support, "w": _weights, "lam": _multipliers}
