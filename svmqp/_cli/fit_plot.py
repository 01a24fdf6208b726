"""The picture that ``svmqp fit --plot`` draws."""

from __future__ import annotations

import io
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svmqp import plots
from svmqp._cli.fit_report import setting_text
from svmqp._cli.output import notify
from svmqp._estimators.selection import Selection
from svmqp._io.dataset import Dataset
from svmqp._io.models.model import FileModel
from svmqp._io.models.training import Training
from svmqp._io.writing import write_whole
from svmqp._plots.canvas import literal

PANEL_INCHES = 5.2, 4.8
MOST_NAMED_CLASSES = 30
MOST_COUNTED_CLASSES = 10


def draw(data: Dataset, training: Training, path: Path) -> None:
    """Side by side: the model on its rows, the closing gap, and any cross-validation."""
    model, selection = training.model, training.selection
    panels: list[Callable[[Axes], object]] = [
        partial(_two_classes if len(data.classes) == 2 else _confusion, data, model),
        lambda ax: plots.convergence(model.svm, ax=ax),
    ]
    if selection and len(selection.trials) > 1:
        panels.append(partial(_accuracies, selection))
    figure = Figure((PANEL_INCHES[0] * len(panels), PANEL_INCHES[1]), layout="constrained")
    for panel, ax in zip(panels, figure.subplots(1, len(panels)), strict=True):
        panel(ax)
    content = io.BytesIO()
    with warnings.catch_warnings(record=True, action="always") as seen:
        figure.savefig(content, format=path.suffix[1:].lower(), dpi=130)
    write_whole(path, content.getvalue())
    if path.suffix.lower() != ".svg" and any("Glyph" in str(each.message) for each in seen):
        notify("The plot's font lacks some letters. Set font.family in matplotlibrc.")


def _two_classes(data: Dataset, model: FileModel, ax: Axes) -> None:
    X, codes = model._features(data), data._codes(data.classes)
    if X.shape[1] != 2 or model.svm.kernel == "precomputed":
        plots.margins(model.svm, X, codes, ax=ax)
        return
    plots.boundary(model.svm, X, codes, ax=ax)
    note = ", scaled" if model.scaling else ""
    across, up = (f"feature {name}" if name.isdigit() else name for name in data.feature_names)
    ax.set(xlabel=literal(across + note), ylabel=literal(up + note))


def _confusion(data: Dataset, model: FileModel, ax: Axes) -> None:
    count, counts = len(data.classes), np.zeros((len(data.classes),) * 2, dtype=int)
    np.add.at(counts, (data._codes(data.classes), model.svm.predict(model._features(data))), 1)
    shares = counts / counts.sum(axis=1, keepdims=True)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if count <= MOST_NAMED_CLASSES:
        names = [literal(name if len(name) <= 16 else f"{name[:15]}…") for name in data.classes]
        turn = 90 if count * max(map(len, names)) > 40 else 0
        ax.set_xticks(range(count), names, rotation=turn, fontsize="small")
        ax.set_yticks(range(count), names, fontsize="small")
    if count <= MOST_COUNTED_CLASSES:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            text = str(counts[row, column])
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize="small")
    ax.set(xlabel="predicted", ylabel="label")
    ax.set_title(f"{counts.trace()} of {counts.sum()} training rows right", fontsize="medium")


def _accuracies(selection: Selection, ax: Axes) -> None:
    """Accuracy along C, or along gamma or the penalty if C does not vary."""
    scored = [(trial.settings(), trial) for trial in selection.trials if not trial.failure]
    varied = [
        name
        for name in ("C", "gamma", "penalty")
        if len({values[name] for values, _ in scored} - {None}) > 1
    ] or ["penalty"]
    along, lines = varied[0], defaultdict(list)
    places = sorted(dict.fromkeys(values[along] for values, _ in scored), key=_numbers_first)
    for values, trial in scored:
        name = ", ".join(_named(other, values[other]) for other in varied[1:])
        point = places.index(values[along]), 100 * (trial.accuracy or 0)
        lines[name].append(point)
        if trial is selection.best:
            ax.plot(*point, "ko", markersize=13, markerfacecolor="none", label="best")
    for name, points in lines.items():
        ax.plot(*zip(*sorted(points), strict=True), "o-", label=name or None)
    ax.set_xticks(range(len(places)), map(setting_text, places))
    ax.set(xlabel=along, ylabel=f"accuracy on {selection.folds} held-out folds (%)")
    ax.legend(fontsize="small", ncols=1 + len(lines) // 12)


def _numbers_first(value: str | float | None) -> float:
    return value if isinstance(value, float) else np.inf


def _named(setting: str, value: str | float | None) -> str:
    return setting_text(value) if setting == "penalty" else f"{setting} {setting_text(value)}"
