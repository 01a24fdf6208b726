"""What ``svmqp fit`` prints."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from svmqp._cli.messages import aligned, finite, printable
from svmqp._driver.summary import PairSummary
from svmqp._estimators.selection import KERNELS_WITH_GAMMA, Candidate, Selection
from svmqp._io.dataset import Dataset
from svmqp._io.models.training import Training

SCALINGS = {"standard": "to mean 0 and variance 1", "range": "to [-1, 1]"}


def as_text(training: Training, saved: Path | None) -> str:
    model, closing = training.model, []
    if model.scaling:
        closing.append(f"The features are scaled {SCALINGS[model.scaling.kind]}.")
    if saved:
        closing.append(f"Saved to {saved}.")
    blocks = [_selection_table(training.selection)] if training.selection else []
    blocks += [str(model.summary()), " ".join(closing)]
    return printable("\n\n".join(filter(None, blocks)))


def as_dict(data: Dataset, training: Training, saved: Path | None) -> dict[str, Any]:
    model, selection = training.model, training.selection
    svm, summary, kernel = model.svm, model.summary(), model.svm.kernel_
    worst = summary.worst
    return {
        "rows": data.X.shape[0],
        "features": data.n_features,
        "classes": list(data.classes),
        "penalty": summary.penalty,
        "C": None if summary.penalty == "hard" else summary.C,
        "kernel": kernel.name,
        "gamma": kernel.gamma if kernel.name in KERNELS_WITH_GAMMA else None,
        "scaling": model.scaling and model.scaling.kind,
        **_proof(worst),
        "support_vectors": len(svm.support_),
        "pairs": [{"classes": list(pair.classes), **_proof(pair)} for pair in summary.pairs],
        "cv": selection and _selection_dict(selection),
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


def _selection_dict(selection: Selection) -> dict[str, Any]:
    trials = [
        {
            **trial.settings(),
            "accuracy": trial.accuracy,
            "deviation": trial.deviation,
            "relative_gap": finite(trial.relative_gap),
            "failure": trial.failure and str(trial.failure),
        }
        for trial in selection.trials
    ]
    best = selection.trials.index(selection.best)
    return {"folds": selection.folds, "best": trials[best], "trials": trials}


def _selection_table(selection: Selection) -> str:
    best, settings = selection.best, [trial.settings() for trial in selection.trials]
    names = [name for name in settings[0] if any(each[name] is not None for each in settings)]
    rows = [(*names, "accuracy", "deviation", "widest gap", "")]
    for trial, values in zip(selection.trials, settings, strict=True):
        mark = "best" if trial is best and len(settings) > 1 else ""
        rows.append((*(setting_text(values[name]) for name in names), *_figures(trial), mark))
    failures = {
        f"{values['penalty']} failed: {trial.failure}": None
        for trial, values in zip(selection.trials, settings, strict=True)
        if trial.failure
    }
    return "\n".join([f"{selection.folds}-fold cross-validation", aligned(rows), *failures])


def setting_text(value: str | float | None) -> str:
    return "-" if value is None else value if isinstance(value, str) else f"{value:g}"


def _figures(trial: Candidate) -> tuple[str, str, str]:
    if trial.failure:
        return "failed", "-", "-"
    return f"{trial.accuracy:.2%}", f"{trial.deviation:.2%}", f"{trial.relative_gap:.1e}"
