"""The scores of a grid search."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle

from svmqp._exceptions import InputError
from svmqp._plots.canvas import COLOURS, axes_or_new, literal, require
from svmqp._search.search import PathSearchCV
from svmqp._validation import choice

_MOST_WRITTEN_COLUMNS, _MOST_WRITTEN_ROWS = 12, 16
# Labels on the x axis are slanted if together they are longer than this.
_MOST_LEVEL_CHARACTERS = 60


def heat_map(
    search: PathSearchCV,
    x: str | None = None,
    y: str | None = None,
    metric: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The mean test score over two parameters, with the best cell framed.

    Parameters
    ----------
    search : PathSearchCV
        After ``fit``.
    x, y : str, optional
        Names from the grid. By default they are the first two that vary, C before the others. A
        cell shows the best candidate over any further parameters.
    metric : str, optional
        For a search with several. By default it is the one that ``refit`` names, or the first.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    require(search, PathSearchCV, "a fitted PathSearchCV")
    if not hasattr(search, "cv_results_"):
        raise InputError("This search has no results yet. Call its fit first.")
    results = search.cv_results_
    metrics = [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]
    metric = metric or (search.refit if search.refit in metrics else metrics[0])
    scores = results[f"mean_test_{choice('metric', metric, metrics)}"]
    x, y = _axes_names(results["params"], x, y)
    across, columns = _places(results["params"], x)
    up, rows = _places(results["params"], y)
    cells = np.full((len(up), len(across)), np.nan)
    np.fmax.at(cells, (rows, columns), np.where(np.isfinite(scores), scores, np.nan))
    if np.isnan(cells).all():
        raise InputError("No candidate has a score, so there is nothing to draw.")

    ax = axes_or_new(ax)
    _draw_cells(ax, cells, f"mean test {metric}")
    best = results[f"rank_test_{metric}"].argmin()
    corner = columns[best] - 0.5, rows[best] - 0.5
    ax.add_patch(Rectangle(corner, 1, 1, fill=False, color=COLOURS[1], linewidth=2, clip_on=False))
    is_crowded = len("".join(across)) > _MOST_LEVEL_CHARACTERS and "^" not in across[0]
    ax.set_xticks(range(len(across)), across, rotation=45 if is_crowded else 0)
    ax.set_yticks(range(len(up)), up)
    ax.set(xlabel=literal(x or ""), ylabel=literal(y or ""))
    widest = np.fmax.reduce(results["widest_gap"])
    ax.set_title(f"best {scores[best]:.4g}; widest proven gap {widest:.1e}", fontsize="medium")
    return ax


def _draw_cells(ax: Axes, cells: np.ndarray, label: str) -> None:
    # Most of the colours go to the best scores, among which the choice is made.
    image = ax.imshow(cells, "viridis", PowerNorm(3), aspect="auto", origin="lower")
    low, high = np.nanmin(cells), np.nanmax(cells)
    ticks = low + (high - low) * np.linspace(0, 1, 5) ** (1 / 3)
    ax.figure.colorbar(image, ax=ax, label=literal(label), ticks=ticks, format="%.3g")
    if cells.shape[1] <= _MOST_WRITTEN_COLUMNS and cells.shape[0] <= _MOST_WRITTEN_ROWS:
        shades = np.asarray(image.norm(cells))
        for row, column in np.argwhere(~np.isnan(cells)):
            colour = "black" if shades[row, column] > 0.55 else "white"
            text = f"{cells[row, column]:#.3g}"
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize="x-small")


def _axes_names(candidates: list[dict], x: str | None, y: str | None) -> tuple[Any, Any]:
    names = sorted({name for each in candidates for name in each})
    given = [choice(axis, name, names) for axis, name in (("x", x), ("y", y)) if name]
    spare = [name for name in names if name not in given]
    spare.sort(
        key=lambda name: (len(_places(candidates, name)[0]) == 1, name.split("__")[-1] != "C")
    )
    rest = iter(spare)
    return x or next(rest, None), y or next(rest, None)


def _places(candidates: list[dict], name: str | None) -> tuple[list[str], list[int]]:
    """An axis's labels, with numbers in order, and each candidate's place on it."""
    values = [each.get(name, "") for each in candidates]
    keys = [(float(v), "") if isinstance(v, Real) else (math.inf, str(v)) for v in values]
    order = sorted(set(keys))
    numbers = [number for number, _ in order if number < math.inf]
    binary = len(numbers) > 3 and all(math.frexp(number)[0] == 0.5 for number in numbers)
    labels = []
    for number, text in order:
        if number < math.inf:
            labels.append(f"$2^{{{math.log2(number):.0f}}}$" if binary else f"{number:.3g}")
        elif text:
            labels.append(literal(text))
        else:
            labels.append("inf" if math.inf in values else "")
    return labels, [order.index(key) for key in keys]
