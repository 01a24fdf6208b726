"""Losses on the signed margin: against ``LogisticRegression()``, and with RBF against our own L1.

    python -m benchmarks.signed_losses [--data FOLDER] [--only linear rbf] [--match a9a]

In the first table a ratio is scikit-learn's time over ours, and *excess* is how far its objective
lies above the proven optimum, as a share of it. In the second, a ratio is a loss's time over L1's.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

import svmqp
from benchmarks import generated, harness
from benchmarks.harness import Table, in_turns, power_of_ten
from benchmarks.sparse_weights import data_sets
from benchmarks.workloads import Make, public, shuffled

KERNEL_ROWS = 10_000
LOSSES = {"least squares": "least_squares", "logistic": "logistic", "pinball": svmqp.Pinball(0.3)}


def kernel_sets(folder: Path | None) -> dict[str, Make]:
    sets: dict[str, Make] = {"generated, 10 features": partial(generated.noisy_plane, 10_000, 10)}
    if folder is not None:
        sets = {
            "magic04": public(folder, "magic04.gz", "standard"),
            "letter, A to M": public(folder, "letter.gz", "standard", lambda y: y <= 13),
            "a9a": public(folder, "a9a.gz", "sparse"),
        }
    return {name: shuffled(make, KERNEL_ROWS) for name, make in sets.items()}


def excess(ours: Any, theirs: Any, X: Any, y: np.ndarray) -> float:
    margins = np.where(y == y.max(), 1, -1) * theirs.decision_function(X)
    objective = np.sum(theirs.coef_**2) / 2 + np.logaddexp(0, -margins).sum()
    return float(objective / ours.certificate_.dual - 1)


def linear(sets: dict[str, Make]) -> None:
    model, peer = svmqp.SVM("logistic"), LogisticRegression()
    heads = ["data", "svmqp s", "gap", "scikit-learn s", "ratio", "excess"]
    with Table("The logistic loss, linear", heads) as table:
        for name, make in sets.items():
            X, y = make()
            model.fit(X, y)  # This loads the compiled loops.
            times = in_turns({"ours": partial(model.fit, X, y), "peer": partial(peer.fit, X, y)})
            ours, theirs = times["ours"], times["peer"]
            gap, above = model.certificate_.relative_gap, excess(model, peer, X, y)
            table.row(name, ours, power_of_ten(gap), theirs, theirs.over(ours), power_of_ten(above))


def rbf(sets: dict[str, Make]) -> None:
    models = {name: svmqp.SVM(each, kernel="rbf") for name, each in ({"L1": "l1"} | LOSSES).items()}
    heads = ["data", "L1's support vectors", "L1 s", *LOSSES]
    with Table(f"Signed losses with RBF, on {KERNEL_ROWS:,} rows", heads, worst=max) as table:
        for name, make in sets.items():
            X, y = make()
            for model in models.values():
                model.fit(X[:3500], y[:3500])  # This loads the compiled loops.
            times = in_turns({loss: partial(model.fit, X, y) for loss, model in models.items()})
            ratios = (times[loss].over(times["L1"]) for loss in LOSSES)
            table.row(name, len(models["L1"].support_), times["L1"], *ratios)


def main() -> None:
    options = harness.Flags(__doc__, ("linear", "rbf")).options()
    harness.require_certificates()
    for key, run, sets in (("linear", linear, data_sets), ("rbf", rbf, kernel_sets)):
        if key in options.only:
            run({name: make for name, make in sets(options.data).items() if options.wants(name)})


if __name__ == "__main__":
    main()
