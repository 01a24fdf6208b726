"""A model on its training rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.transforms import offset_copy
from scipy.spatial import KDTree

from svmqp._driver.solution import ON_MARGIN, Solution
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import dense
from svmqp._plots.canvas import COLOURS, KIND_NAMES, axes_or_new
from svmqp._plots.view import View, view_of

_MARKS = {"on_margin": "o", "support": "o", "inside": "s", "outside": "s", "misclassified": "D"}
_MARKS |= {"beyond": "^"}
# Scores are computed at this many points along each axis. More is smoother, and slower.
_GRID = 200
# With more rows than this, the markers shrink.
_ROOMY_ROWS = 150
# More outlines or slack lines than this hide the rows under them.
_MOST_OUTLINES = 60
_MOST_NAMED_CLASSES = 12
_LINE: dict[str, Any] = {"colors": "0.15", "zorder": 5}


def boundary(
    model: Any, X: Any = None, y: Any = None, ax: Axes | None = None, *, numbered: bool = False
) -> Axes:
    """Draw a model of one or two features, with its rows and its support vectors by kind.

    Two classes get the boundary, the margins and a thin line for each slack; more classes get their
    predicted regions. With one feature the height is f(x), and a regression shows its tube. Among
    many support vectors the slack lines are left out, and rows that are no support vectors fade.

    Parameters
    ----------
    model : Solution, fitted estimator or fitted sklearn.svm.SVC
        A classifier or a one-class model; or a regression on one feature.
    X, y : array, optional
        The rows and labels that an estimator was fitted on. A `Solution` knows its own.
    ax : Axes, optional
        Where to draw.
    numbered : bool, default False
        Write each row's number beside it, as `Solution.to_frame` has it.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    view = view_of(model, X, y)
    _check_drawable(view)
    ax = axes_or_new(ax)
    points = dense(view.X).astype(float)
    extent = np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1.0)
    # The edges of regions are not interpolated, and so need a finer grid, if that is cheap.
    count = 2 * _GRID if 2 < len(view.classes) < len(COLOURS) else _GRID
    lines = np.linspace(points.min(0) - 0.1 * extent, points.max(0) + 0.1 * extent, count).T
    if len(lines) == 2:
        _draw_plane(ax, view, points, lines, extent)
    else:
        points = np.column_stack([points, _draw_line(ax, view, points[:, 0], lines[0])])
    _draw_rows(ax, view, points)
    if numbered:
        numbers = model.problem.rows if isinstance(model, Solution) else range(len(points))
        _draw_numbers(ax, numbers, points)
    ax.set(**dict(zip(("xlabel", "ylabel"), view.features, strict=False)))
    ax.set_title(view.title, fontsize="medium")
    # A fixed distance in points leaves room for the axis's label at any size of figure.
    below = offset_copy(ax.transAxes, ax.figure.figure, y=-34, units="points")
    place: dict[str, Any] = {"bbox_to_anchor": (0.5, 0), "bbox_transform": below}
    columns = 2 if len(view.classes) <= 4 else 3
    ax.legend(fontsize="small", loc="upper center", ncols=columns, frameon=False, **place)
    return ax


def _check_drawable(view: View) -> None:
    if view.precomputed or view.X.ndim != 2:
        raise InputError(
            "A precomputed kernel, or one on objects, has no features to draw. Use plots.margins."
        )
    features = view.X.shape[1]
    if not view.classes and features > 1:
        raise InputError(f"A tube is drawn over one feature, and there are {features}.")
    if features > 2:
        cure = "Use plots.margins" if len(view.classes) == 2 else "Fit on two of them"
        raise InputError(f"A boundary needs one or two features, and there are {features}. {cure}.")


def _colours(view: View) -> np.ndarray:
    if len(view.classes) < len(COLOURS):  # The last is black, which is kept for outlines.
        return to_rgba_array(COLOURS)
    return np.asarray(colormaps["turbo"](np.linspace(0.05, 0.95, len(view.classes))))


def _tints(view: View) -> np.ndarray:
    return 1 - 0.14 * (1 - _colours(view))


def _slack_rows(view: View) -> np.ndarray:
    rows = view.support[view.kinds != "on_margin"]
    return rows if len(rows) <= _MOST_OUTLINES else rows[:0]


def _draw_slacks(ax: Axes, starts: np.ndarray, ends: np.ndarray) -> None:
    segments = list(np.stack([starts, ends], axis=1))
    lines = LineCollection(segments, colors="0.5", linewidths=0.6, label="_slacks")
    ax.add_collection(lines, autolim=False)


def _draw_plane(
    ax: Axes, view: View, points: np.ndarray, lines: np.ndarray, extent: np.ndarray
) -> None:
    grid = np.meshgrid(*lines)
    tints = _tints(view)
    scores = view.score(np.column_stack([each.ravel() for each in grid])).reshape(grid[0].shape)
    if len(view.classes) > 2:
        for number in np.unique(scores):
            region = (scores == number).astype(float)
            ax.contourf(*grid, region, [0.5, 1.5], colors=[tints[number]])
            ax.contour(*grid, region, [0.5], linewidths=0.7, **_LINE)
    elif len(view.classes) == 1:
        ax.contourf(*grid, scores, [0, np.inf], colors=[tints[0]])
        ax.contour(*grid, scores, [0], linewidths=1.6, **_LINE)
    elif np.ptp(scores) < ON_MARGIN:  # Any contour would be one of rounding errors.
        ax.set(xlim=lines[0][[0, -1]], ylim=lines[1][[0, -1]])
        ax.text(0.5, 0.97, "$w$ = 0: no boundary", ha="center", va="top", transform=ax.transAxes)
    else:
        ax.contourf(*grid, scores, [-np.inf, -1, 1, np.inf], colors=[tints[0], "white", tints[1]])
        thin = 0.8 if (view.kinds == "on_margin").sum() <= _MOST_OUTLINES else 0.25
        levels = ax.contour(*grid, scores, [-1, 0, 1], linewidths=[thin, 1.6, thin], **_LINE)
        levels.set_linestyle(["--", "-", "--"])
        slack = _slack_rows(view)
        margin_curves = levels.get_paths()[::2]  # Those at −1 and +1.
        for number, margin in enumerate(margin_curves):
            rows = points[slack[view.y[slack] == number]]
            curve = np.asarray(margin.vertices)
            if len(curve):  # Nearest as drawn, whatever the features' scales.
                _, nearest = KDTree(curve / extent).query(rows / extent)
                _draw_slacks(ax, rows, curve[nearest])


def _draw_line(ax: Axes, view: View, x: np.ndarray, line: np.ndarray) -> np.ndarray:
    """Draw f(x), and give each row's height: the value that it asks of f."""
    scores = view.score(line[:, None])
    count = len(view.classes)
    tints = _tints(view)
    ax.set(xlim=line[[0, -1]], xlabel="$x$", ylabel="$f(x)$")
    if count > 2:
        ax.imshow(tints[scores][None], aspect="auto", extent=(line[0], line[-1], -0.5, count - 0.5))
        ax.set(yticks=range(count), yticklabels=view.classes, ylabel="")
        return view.y
    ax.plot(line, scores, color="0.15", linewidth=1.6, zorder=5)
    heights = ends = view.values
    if count == 0:
        ax.fill_between(line, scores - view.epsilon, scores + view.epsilon, color=tints[0])
        heights, ends = view.y, view.y.clip(ends - view.epsilon, ends + view.epsilon)
    else:
        ax.axhline(0, color="0.6", linewidth=0.8)
    if count == 2:
        heights = 2.0 * view.y - 1
        ax.hlines([-1, 1], line[0], line[-1], linestyles="--", linewidths=0.8, colors="0.15")
        reach = 1.15 * max(1.5, np.abs(view.values[view.support]).max(initial=0))
        ax.set_ylim(-reach, reach)
    rows = _slack_rows(view)
    _draw_slacks(ax, np.column_stack([x, heights])[rows], np.column_stack([x, ends])[rows])
    return heights


def _draw_rows(ax: Axes, view: View, points: np.ndarray) -> None:
    size = max(min(_ROOMY_ROWS / len(points), 1.0) ** 0.5, 0.15)
    crowded = len(view.support) > _MOST_OUTLINES
    codes = view.y if view.classes else np.zeros(len(points), dtype=int)
    colours = _colours(view)[codes]
    across, up = points.T
    if crowded:
        colours[:, 3] = np.where(np.isin(np.arange(len(points)), view.support), 1.0, 0.3)
    for number, name in enumerate(view.classes or ["rows"]):
        own = codes == number
        label = name if len(view.classes) <= _MOST_NAMED_CLASSES else ""
        ax.scatter(across[own], up[own], 20 * size, colours[own], lw=0, zorder=3, label="_rows")
        ax.plot([], [], "o", color=_colours(view)[number], markersize=4, label=label)
    if len(view.classes) <= 2:
        for _ in range(2 if "beyond" in view.kinds else 1):
            ax.plot([], [], " ", label=" ")  # It fills the legend's column of classes.
    for kind, name in _kind_names(len(view.classes)).items():
        rows = view.support[view.kinds == kind]
        if kind == "beyond" and not len(rows):  # Only a signed loss has any.
            continue
        style: dict[str, Any] = {"label": f"{name} ({len(rows)})", "zorder": 4}
        if not crowded or (kind == "on_margin" and len(rows) <= _MOST_OUTLINES):
            style |= {"facecolors": "none", "edgecolors": "k", "linewidths": 0.8 * size**0.5}
            ax.scatter(across[rows], up[rows], 55 * size, marker=_MARKS[kind], **style)
        elif kind == "misclassified":
            ax.scatter(across[rows], up[rows], 45 * size, colours[rows], marker="x", lw=0.8)
            ax.scatter([], [], 20, "0.3", marker="x", linewidths=0.8, **style)
        else:
            ax.scatter([], [], 14, "0.3", linewidths=0, **style)


def _draw_numbers(ax: Axes, numbers: Iterable[int], points: np.ndarray) -> None:
    at_place = defaultdict(list)  # Equal rows share a label, so that neither hides the other.
    for number, point in zip(numbers, points, strict=True):
        at_place[tuple(point)].append(str(number))
    for place, names in at_place.items():
        ax.annotate(", ".join(names), place, (5, 5), textcoords="offset points", zorder=6)


def _kind_names(classes: int) -> dict[str, str]:
    if classes > 2:
        return {"support": "support, right", "misclassified": "misclassified"}
    if classes == 2:
        return KIND_NAMES
    edge = "the boundary" if classes else "the tube"
    return {"on_margin": f"on {edge}", "outside": f"outside {edge}"}


def margins(model: Any, X: Any = None, y: Any = None, ax: Axes | None = None) -> Axes:
    """Draw a histogram of each class's scores against the margin, for any number of features.

    Parameters
    ----------
    model : Solution, fitted estimator or fitted sklearn.svm.SVC
        A classifier of two classes.
    X, y : array, optional
        The rows and labels that an estimator was fitted on. A `Solution` knows its own.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    view = view_of(model, X, y)
    if len(view.classes) != 2:
        raise InputError(
            f"This plot shows two classes, and the model has {len(view.classes) or 'none'}. "
            "Use plots.boundary or plots.convergence."
        )
    ax = axes_or_new(ax)
    scores = view.values
    # A few far rows would squeeze the margin into one bin.
    low, high = min(np.quantile(scores, 0.01), -1.5), max(np.quantile(scores, 0.99), 1.5)
    for number, name in enumerate(view.classes):
        own = scores[view.y == number].clip(low, high)
        ax.hist(own, bins=50, range=(low, high), color=COLOURS[number], alpha=0.6, label=name)
    for level in (-1, 0, 1):
        ax.axvline(level, color="0.2", linestyle="--" if level else "-", linewidth=0.9)
    ax.set(xlabel="score $f(x)$; the end bins hold the outliers", ylabel="rows")
    ax.set_title(view.title, fontsize="medium")
    ax.legend()
    return ax
