"""The picture that ``svmqp fit --plot`` draws."""

from __future__ import annotations

import io
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svmqp import plots
from svmqp._cli.fit_report import setting_text
from svmqp._cli.output import notify
from svmqp._data.dataset import Dataset
from svmqp._plots.canvas import literal
from svmqp._problem.tasks import TASKS
from svmqp._store.file_rows import model_features
from svmqp._store.model import FileModel, class_codes, record_of_file_model
from svmqp._workflows.metrics import ACCURACY
from svmqp._workflows.selection import Selection
from svmqp._workflows.training import Training
from svmqp._writing import write_whole

PANEL_INCHES = 5.2, 4.8
MOST_NAMED_CLASSES = 30
MOST_COUNTED_CLASSES = 10


def draw(data: Dataset, training: Training, path: Path) -> None:
    """Side by side: the model on its rows, the closing gap, and any cross-validation."""
    model, selection = training.model, training.selection
    panels: list[Callable[[Axes], object]] = [
        partial(_model_panel(data), data, model),
        lambda ax: plots.convergence(model.svm, ax=ax),
    ]
    if selection and len(selection.trials) > 1:
        panels.append(partial(_search, selection))
    figure = Figure((PANEL_INCHES[0] * len(panels), PANEL_INCHES[1]), layout="constrained")
    for panel, ax in zip(panels, figure.subplots(1, len(panels)), strict=True):
        panel(ax)
    content = io.BytesIO()
    with warnings.catch_warnings(record=True, action="always") as seen:
        figure.savefig(content, format=path.suffix[1:].lower(), dpi=130)
    write_whole(path, content.getvalue())
    if path.suffix.lower() != ".svg" and any("Glyph" in str(each.message) for each in seen):
        notify("The plot's font lacks some letters. Set font.family in matplotlibrc.")


def _model_panel(data: Dataset) -> Callable[[Dataset, FileModel, Axes], None]:
    task = TASKS[data.layout.task]
    if task.has_targets:
        return _estimates
    if not task.is_two_sided:
        return _novelty
    return _two_classes if len(data.classes) == 2 else _confusion


def _two_classes(data: Dataset, model: FileModel, ax: Axes) -> None:
    X = model_features(record_of_file_model(model), model.layout, data.X)
    codes = class_codes(data)
    if X.shape[1] != 2 or model.svm.kernel_.is_precomputed:
        plots.margins(model.svm, X, codes, ax=ax)
        return
    plots.boundary(model.svm, X, codes, ax=ax)
    note = ", scaled" if model.scaling else ""
    across, up = (f"feature {name}" if name.isdigit() else name for name in data.feature_names)
    ax.set(xlabel=literal(across + note), ylabel=literal(up + note))


def _estimates(data: Dataset, model: FileModel, ax: Axes) -> None:
    targets, predicted = np.asarray(data.y), model.predict(data)
    epsilon = getattr(model.svm, "epsilon_", model.summary().epsilon) or 0.0
    ends = np.array([targets.min(), targets.max()])
    ax.plot(targets, predicted, ".", markersize=4, alpha=0.5, rasterized=len(targets) > 5000)
    ax.plot(ends, ends, color="0.2", linewidth=0.9)
    tube = f"the tube, ε = {epsilon:.3g}"
    ax.fill_between(ends, ends - epsilon, ends + epsilon, color="0.5", alpha=0.25, label=tube)
    ax.set(xlabel=literal(data.layout.label or "target"), ylabel="predicted")
    error = np.sqrt(np.mean((predicted - targets) ** 2))
    ax.set_title(f"root mean squared error {error:.4g} on the training rows", fontsize="medium")
    ax.legend()


def _novelty(data: Dataset, model: FileModel, ax: Axes) -> None:
    scores = model.decision_function(data)
    ax.hist(scores, bins=50)
    ax.axvline(0, color="0.2", linewidth=0.9)
    ax.set(xlabel="score f(x); a row is outside if it is negative", ylabel="rows")
    ax.set_title(f"{(scores < 0).sum()} of {len(scores)} training rows outside", fontsize="medium")


def _confusion(data: Dataset, model: FileModel, ax: Axes) -> None:
    count = len(data.classes)
    counts = np.zeros((count, count), dtype=int)
    predicted = class_codes(replace(data, y=model.predict(data), _text=None))
    np.add.at(counts, (class_codes(data), predicted), 1)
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


def _search(selection: Selection, ax: Axes) -> None:
    """The score along C, or along the first other setting that varies."""
    as_percent = selection.metric == ACCURACY
    factor = 100 if as_percent else 1
    unit = " (%)" if as_percent else ""
    scored = [(trial.settings(), trial) for trial in selection.trials if not trial.failure]
    varied = [
        name
        for name in ("C", "nu", "gamma", "epsilon", "l1_ratio", "penalty")
        if len({values[name] for values, _ in scored} - {None}) > 1
    ]
    if not varied:  # All candidates but one have failed.
        values, _ = scored[0]
        varied = ["nu"] if values["nu"] else ["penalty"]
    along = varied[0]
    lines = defaultdict(list)
    places = sorted(dict.fromkeys(values[along] for values, _ in scored), key=_numbers_first)
    for values, trial in scored:
        name = ", ".join(_named(other, values[other]) for other in varied[1:])
        point = places.index(values[along]), factor * (trial.score or 0)
        lines[name].append(point)
        if trial is selection.best:
            ax.plot(*point, "ko", markersize=13, markerfacecolor="none", label="best")
    for name, points in lines.items():
        ax.plot(*zip(*sorted(points), strict=True), "o-", label=name or None)
    ax.set_xticks(range(len(places)), map(setting_text, places))
    ax.set(xlabel=along, ylabel=f"{selection.metric} on {selection.folds} held-out folds{unit}")
    ax.legend(fontsize="small", ncols=1 + len(lines) // 12)


def _numbers_first(value: str | float | None) -> float:
    return value if isinstance(value, float) else np.inf


def _named(setting: str, value: str | float | None) -> str:
    return setting_text(value) if setting == "penalty" else f"{setting} {setting_text(value)}"
