"""What ``svmqp fit`` prints."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from svmqp._cli.messages import finite
from svmqp._data.dataset import Dataset
from svmqp._driver.summary import PairSummary
from svmqp._estimators.attributes import record_of
from svmqp._store.model import FileModel, class_codes
from svmqp._text import aligned, printable
from svmqp._workflows.metrics import ACCURACY
from svmqp._workflows.selection import Candidate, Selection
from svmqp._workflows.training import Training

SCALINGS = {"standard": "to mean 0 and variance 1", "range": "to [-1, 1]"}
# How much the report lists, so that it fits on one screen.
MOST_WEIGHTS = 10
MOST_WEIGHTS_A_PAIR = 3
MOST_PAIRS = 10
MOST_RECALLS = 6
#: Relative to the largest. An interior point stops a little short of a bound of 0.
NO_WEIGHT = 1e-5


def as_text(data: Dataset, training: Training, saved: Path | None) -> str:
    model = training.model
    closing = []
    if model.scaling:
        closing.append(f"The features are scaled {SCALINGS[model.scaling.kind]}.")
    if model.summary().l1_ratio:
        used = np.count_nonzero(abs(model.svm.coef_).sum(axis=0))
        closing.append(f"It uses {used:,} of the {data.n_features:,} features.")
    if model.calibration:
        closing.append("Probabilities are calibrated on held-out rows.")
    if saved:
        closing.append(f"Saved to {saved}.")
    blocks = [_selection_table(training.selection, data)] if training.selection else []
    blocks += [str(model.summary()), _weights_table(model), " ".join(closing)]
    return printable("\n\n".join(filter(None, blocks)))


def as_dict(data: Dataset, training: Training, saved: Path | None) -> dict[str, Any]:
    model, selection = training.model, training.selection
    svm, summary, kernel = model.svm, model.summary(), model.svm.kernel_
    pairs = [
        {"classes": list(pair.classes), **_proof(pair), "weights": _largest_weights(model, number)}
        for number, pair in enumerate(summary.pairs)
    ]
    return {
        "rows": data.X.shape[0],
        "features": data.n_features,
        "task": summary.task,
        "classes": list(data.classes),
        "penalty": summary.penalty,
        "C": summary.C if hasattr(svm, "C") and summary.penalty != "hard" else None,
        "nu": summary.nu,
        "epsilon": getattr(svm, "epsilon_", summary.epsilon),
        "quantile": getattr(svm, "quantile", None),
        "l1_ratio": summary.l1_ratio,
        "kernel": kernel.name,
        "gamma": kernel.gamma if "gamma" in kernel.settings else None,
        "scaling": model.scaling and model.scaling.kind,
        "probability": model.calibration is not None,
        **_proof(summary.worst),
        "support_vectors": len(svm.support_),
        "pairs": pairs,
        "cv": selection and _selection_dict(selection, data.classes),
        "model": saved and str(saved),
        "notices": [*data.notices, *training.notices],
    }


def _proof(pair: PairSummary) -> dict[str, Any]:
    proof = pair.certificate
    return {
        "status": pair.status,
        "solver": pair.solver,
        "primal": finite(proof.primal),
        "dual": finite(proof.dual),
        "relative_gap": finite(proof.relative_gap),
    }


def _largest_weights(model: FileModel, problem: int) -> dict[str, float] | None:
    """By name, with the sign that favours the problem's second class."""
    svm, layout = model.svm, model.layout
    if not svm.kernel_.is_linear:
        return None
    if svm.summary().pairs[problem].is_constant:
        return {}
    w = record_of(svm).w(problem)
    names = layout.feature_names
    sizes = np.abs(w)
    kept = np.flatnonzero(sizes > NO_WEIGHT * sizes.max())
    order = kept[np.argsort(-sizes[kept], kind="stable")[:MOST_WEIGHTS]].tolist()
    return {names[at] if names else f"feature {at + layout.base}": float(w[at]) for at in order}


def _weights_table(model: FileModel) -> str:
    pairs = model.summary().pairs
    found = [_largest_weights(model, at) or {} for at in range(min(len(pairs), MOST_PAIRS))]
    if not any(found):
        return ""
    title = f"Largest weights, on the features {'as scaled' if model.scaling else 'in their units'}"
    if len(pairs) == 1:
        if pairs[0].classes:
            title += f"; a positive one favours {pairs[0].classes[1]}"
        return f"{title}\n{aligned([(name, f'{w:+.4g}') for name, w in found[0].items()])}"
    rows = []
    for pair, weights in zip(pairs, found, strict=False):
        cells = [f"{name} {w:+.3g}" for name, w in weights.items()] or ["w = 0"]
        cells += [""] * MOST_WEIGHTS_A_PAIR
        rows.append((" vs ".join(pair.classes), *cells[:MOST_WEIGHTS_A_PAIR]))
    more = f"\nand {len(pairs) - len(rows)} more, in --json" if len(pairs) > len(rows) else ""
    return f"{title}; a positive one favours the second class\n{aligned(rows)}{more}"


def _selection_dict(selection: Selection, classes: tuple[str, ...]) -> dict[str, Any]:
    trials = [
        {
            **trial.settings(),
            "score": trial.score,
            "deviation": trial.deviation,
            "accuracy": trial.accuracy,
            "recall": dict(zip(classes, trial.recalls, strict=False)) or None,
            "relative_gap": finite(trial.relative_gap),
            "failure": trial.failure and str(trial.failure),
        }
        for trial in selection.trials
    ]
    best = trials[selection.trials.index(selection.best)]
    return {"folds": selection.folds, "metric": selection.metric, "best": best, "trials": trials}


def _selection_table(selection: Selection, data: Dataset) -> str:
    best = selection.best
    settings = [trial.settings() for trial in selection.trials]
    names = [name for name in settings[0] if any(each[name] is not None for each in settings)]
    if "l1_ratio" in names and not any(each["l1_ratio"] for each in settings):
        names.remove("l1_ratio")
    shown = []
    if selection.uneven:
        sizes = np.bincount(class_codes(data), data.weights)
        shown = sorted(np.argsort(sizes, kind="stable")[:MOST_RECALLS].tolist())
    recalls = [f"recall {data.classes[code]}" for code in shown]
    rows = [(*names, selection.metric, "deviation", *recalls, "widest gap", "")]
    failures: dict[str, None] = {}
    for trial, values in zip(selection.trials, settings, strict=True):
        mark = "best" if trial is best and len(settings) > 1 else ""
        figures = _figures(trial, selection.metric, shown)
        rows.append((*(setting_text(values[name]) for name in names), *figures, mark))
        if trial.failure:
            name = values["penalty"] or f"nu {values['nu']:g}"
            failures[f"{name} failed: {trial.failure}"] = None
    title = f"{selection.folds}-fold cross-validation"
    if 0 < len(shown) < len(data.classes):
        title += f", with the recall of the {len(shown)} smallest classes"
    return "\n".join([title, aligned(rows), *failures])


def setting_text(value: str | float | None) -> str:
    if value is None:
        return "-"
    return value if isinstance(value, str) else f"{value:g}"


def _figures(trial: Candidate, metric: str, recalled: list[int]) -> list[str]:
    if trial.failure:
        return ["failed", *["-"] * (2 + len(recalled))]
    style = ".2%" if metric == ACCURACY else "#.4g"
    recalls = [f"{trial.recalls[code]:.1%}" for code in recalled]
    figures = [f"{trial.score:{style}}", f"{trial.deviation:{style}}"]
    return [*figures, *recalls, f"{trial.relative_gap:.1e}"]
