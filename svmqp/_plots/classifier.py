"""A classifier on its training rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.transforms import offset_copy
from scipy.spatial import KDTree

from svmqp._driver.solution import Solution, kinds_of
from svmqp._driver.solve import solve
from svmqp._driver.summary import Summary
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.scoring import binary_scores, checked_input
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import dense
from svmqp._penalties.penalties import PenaltyLike
from svmqp._plots.canvas import COLOURS, KIND_NAMES, axes_or_new, literal, require
from svmqp._problem.inputs import checked_labels
from svmqp._problem.problem import Problem, checked_problem
from svmqp._validation import listed

_MARKS = {"on_margin": "o", "inside": "s", "misclassified": "D"}
_GRID = 200
# With more rows than this, the markers shrink.
_ROOMY_ROWS = 150


@dataclass(frozen=True)
class _View:
    """A binary model of either type, with its rows."""

    X: Any
    y: np.ndarray
    margins: np.ndarray
    support: np.ndarray
    kinds: np.ndarray
    score: Callable[[Any], np.ndarray]
    summary: Summary


def _view(model: Solution | BaseSVM, X: Any, y: Any) -> _View:
    require(model, Solution | BaseSVM, "a Solution or a fitted SVM")
    if model.summary().task != "classification":
        raise InputError(
            "This plot shows a classifier's two classes, and the model has none. "
            "Use plots.convergence."
        )
    if isinstance(model, Solution):
        X, y, score = model.problem.X, model.problem.y, model.decision_function
        margins = model.margins if model.rho is None else model.margins / model.rho + 1
        return _View(X, y, margins, model.support, model.kinds, score, model.summary())
    if X is None or y is None:
        raise InputError("An SVM does not keep its rows. Pass the X and y that it was fitted on.")
    X = checked_input(model, X)
    if len(model.classes_) > 2:
        raise InputError("This plot shows two classes. Fit one pair, or use plots.convergence.")
    y = checked_labels(y, X.shape[0])
    own_labels = np.repeat(model.classes_, model.n_support_)
    if model.support_.max(initial=0) >= len(y) or not np.array_equal(y[model.support_], own_labels):
        raise InputError("X and y must be the rows and labels that the model was fitted on.")

    def scores(rows: Any) -> np.ndarray:
        return binary_scores(model, rows)[:, 0]

    signs = np.where(y == model.classes_[1], 1.0, -1.0)
    values = signs * scores(X)
    kinds = kinds_of(1 - values[model.support_])
    return _View(X, signs, values, model.support_, kinds, scores, model.summary())


def _title(summary: Summary) -> str:
    pair, terms = summary.pairs[0], summary.terms
    if pair.delta not in (None, summary.C):
        terms += f", δ = {pair.delta:.3g}"
    gap = pair.certificate.relative_gap
    return literal(f"{terms}\n{pair.support} support vectors, gap {gap:.0e}")


def boundary(
    model: Solution | BaseSVM, X: Any = None, y: Any = None, ax: Axes | None = None
) -> Axes:
    """The boundary in two features, with its margins, slacks and support vectors by kind.

    A ``Solution`` knows its rows; an ``SVM`` needs the X and y that it was fitted on. A thin line
    runs from each row with slack to the nearest point of its own margin.
    """
    view = _view(model, X, y)
    if view.summary.kernel == "precomputed" or view.X.ndim != 2:
        raise InputError(
            "A precomputed kernel, or one on objects, has no features to draw. Use plots.margins."
        )
    if view.X.shape[1] != 2:
        raise InputError(
            f"A boundary needs two features, and there are {view.X.shape[1]}. Use plots.margins."
        )
    ax, points = axes_or_new(ax), dense(view.X)
    extent = np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1.0)
    room = 0.12 * extent
    grid = np.meshgrid(*np.linspace(points.min(0) - room, points.max(0) + room, _GRID).T)
    scores = view.score(np.column_stack([each.ravel() for each in grid])).reshape(_GRID, _GRID)
    ax.contourf(*grid, scores, [-np.inf, -1, 1, np.inf], colors=["#DCEBF5", "white", "#FAE6D7"])
    lines = ax.contour(*grid, scores, [-1, 0, 1], colors="0.2", linewidths=[0.8, 1.6, 0.8])
    lines.set_linestyle(["--", "-", "--"])
    for side, level in ((-1, 0), (1, 2)):
        rows = points[view.support[(view.y[view.support] == side) & (view.kinds != "on_margin")]]
        margin = np.asarray(lines.get_paths()[level].vertices)
        ax.add_collection(_slack_lines(rows, margin, extent), autolim=False)
    _draw_rows(ax, view, points)
    if hasattr(model, "feature_names_in_"):
        across, up = map(literal, model.feature_names_in_)
        ax.set(xlabel=across, ylabel=up)
    ax.set_title(_title(view.summary), fontsize="medium")
    # A fixed distance in points leaves room for the axis's label at any size of figure.
    below = offset_copy(ax.transAxes, ax.figure.figure, y=-30, units="points")
    place: dict[str, Any] = {"bbox_to_anchor": (0.5, 0), "bbox_transform": below}
    ax.legend(fontsize="small", loc="upper center", ncols=2, frameon=False, **place)
    return ax


def _draw_rows(ax: Axes, view: _View, points: np.ndarray) -> None:
    size = max(min(_ROOMY_ROWS / len(points), 1.0) ** 0.5, 0.2)
    for side, name, colour in zip((-1, 1), view.summary.pairs[0].classes, COLOURS, strict=False):
        across, up = points[view.y == side].T
        label = literal(f"class {name}")
        ax.scatter(across, up, 20 * size, color=colour, linewidths=0, label=label, zorder=3)
    ax.plot([], [], " ", label=" ")  # It fills the legend's column of classes.
    outline: dict[str, Any] = {"facecolors": "none", "edgecolors": "k", "linewidths": 0.8 * size}
    for kind, marker in _MARKS.items():
        across, up = points[view.support[view.kinds == kind]].T
        label = f"{KIND_NAMES[kind]} ({len(up)})"
        ax.scatter(across, up, 55 * size, marker=marker, label=label, zorder=4, **outline)


def _slack_lines(rows: np.ndarray, margin: np.ndarray, extent: np.ndarray) -> LineCollection:
    """From each row to the margin's nearest point as drawn, whatever the features' scales."""
    segments = []
    if len(margin):
        ends = margin[KDTree(margin / extent).query(rows / extent)[1]]
        segments = list(np.stack([rows, ends], axis=1))
    return LineCollection(segments, colors="0.5", linewidths=0.6, label="_slacks")


def margins(
    model: Solution | BaseSVM, X: Any = None, y: Any = None, ax: Axes | None = None
) -> Axes:
    """A histogram of each class's scores against the margin, for any number of features."""
    view, ax = _view(model, X, y), axes_or_new(ax)
    scores = view.y * view.margins
    # A few far rows would squeeze the margin into one bin.
    low, high = min(np.quantile(scores, 0.01), -1.5), max(np.quantile(scores, 0.99), 1.5)
    for side, name, colour in zip((-1, 1), view.summary.pairs[0].classes, COLOURS, strict=False):
        own = scores[view.y == side].clip(low, high)
        label = literal(f"class {name}")
        ax.hist(own, bins=50, range=(low, high), color=colour, alpha=0.6, label=label)
    for level in (-1, 0, 1):
        ax.axvline(level, color="0.2", linestyle="--" if level else "-", linewidth=0.9)
    ax.set(xlabel="score f(x); the end bins hold the outliers", ylabel="rows")
    ax.set_title(_title(view.summary), fontsize="medium")
    ax.legend()
    return ax


def penalties(
    problem: Problem,
    penalties: Sequence[PenaltyLike] = ("l1", "squared_sum", "squared_hinge"),
    axes: Sequence[Axes] | None = None,
) -> list[Axes]:
    """Solve the problem under each penalty, and draw them side by side, one on each ``Axes``."""
    problem, penalties = checked_problem(problem), listed("penalties", penalties)
    if axes is not None and len(axes) != len(penalties):
        raise InputError(f"Give one Axes for each penalty: {len(penalties)}, not {len(axes)}.")
    solutions = [solve(problem.replace(penalty=each)) for each in penalties]
    if axes is None:
        import matplotlib.pyplot as plt

        size = 3.9 * len(penalties), 4.9
        grid = plt.subplots(1, len(penalties), figsize=size, squeeze=False, layout="constrained")
        axes = list(grid[1][0])
    draw = boundary if problem.X.shape[1] == 2 and not problem.kernel.is_precomputed else margins
    return [draw(solution, ax=ax) for solution, ax in zip(solutions, axes, strict=True)]
