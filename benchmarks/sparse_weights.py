"""Sparse weights against scikit-learn's and ReHLine's, with each at its default tolerance.

    python -m benchmarks.sparse_weights [--data FOLDER] [--only lasso net] [--match a9a]

A ratio is the peer's time over svmqp's. *Excess* is how far the peer's objective lies above the
proven optimum, as a share of it. ReHLine, in the ``peers`` extra, is used if installed.
"""

from __future__ import annotations

import importlib.util
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import svm

import svmqp
from benchmarks import generated, harness
from benchmarks.harness import Table, in_turns, power_of_ten
from benchmarks.workloads import Make, public
from svmqp._training.training_set import with_bias

CS = (0.03, 1.0)
NET_RATIO = 0.5

#: From C to our estimator and the peer's.
Rivals = Callable[[float], tuple[Any, Any]]


def data_sets(folder: Path | None) -> dict[str, Make]:
    """Long, sparse and wide. The dense ones are standardised."""
    if folder is None:
        return {
            "generated 20,000 × 10": partial(generated.noisy_plane, 20_000, 10),
            "generated text, 5,000 × 20,000": partial(generated.text, 5_000, 20_000),
            "generated 100 × 3,000": partial(generated.noisy_plane, 100, 3_000),
        }
    sets = {name: public(folder, f"{name}.gz", "standard") for name in ("magic04", "spambase")}
    for name in ("a9a", "w8a", "news20_pcmac"):
        sets[name] = public(folder, f"{name}.gz", "sparse")
    return sets | {
        "mnist_5k, odd digits": public(folder, "mnist_5k.gz", "pixels", lambda y: y % 2),
        "colon-cancer": public(folder, "colon-cancer.gz", "standard"),
    }


def lasso(C: float) -> tuple[Any, Any]:
    return svmqp.LinearSVC("l1", C=C), svm.LinearSVC("l1", C=C, random_state=0)


def net(C: float) -> tuple[Any, Any]:
    """ReHLine penalises its intercept, so both get a constant column and no intercept."""
    from rehline import plq_ElasticNet_Classifier

    shared = {"C": C, "l1_ratio": NET_RATIO, "fit_intercept": False}
    return svmqp.SVM(**shared), plq_ElasticNet_Classifier({"name": "svm"}, **shared)


def excess(ours: Any, theirs: Any, X: Any, y: np.ndarray) -> float:
    ratio, power = (1.0, 2) if isinstance(ours, svmqp.LinearSVC) else (NET_RATIO, 1)
    w = np.append(theirs.coef_, theirs.intercept_)
    slacks = np.maximum(1 - np.where(y == y.max(), 1, -1) * theirs.decision_function(X), 0)
    objective = (1 - ratio) * w @ w / 2 + ratio * np.abs(w).sum() + ours.C * np.sum(slacks**power)
    return float(objective / ours.certificate_.dual - 1)


def against(title: str, rivals: Rivals, sets: dict[str, Make], bias: float | None) -> None:
    X, y = generated.text(300, 2000, 20)
    for rows in (X, X[:, :50].toarray()):  # This loads the compiled loops.
        for model in rivals(1.0):
            model.fit(rows, y)
    heads = ["data", "C", "weights", "svmqp s", "gap", "peer s", "ratio", "excess"]
    with Table(title, heads) as table:
        for name, make in sets.items():
            X, y = make()
            X = with_bias(X, bias)
            for C in CS:
                model, peer = rivals(C)
                times = in_turns(
                    {"ours": partial(model.fit, X, y), "peer": partial(peer.fit, X, y)}
                )
                ours, theirs = times["ours"], times["peer"]
                used, gap = int((model.coef_ != 0).sum()), model.certificate_.relative_gap
                above = power_of_ten(excess(model, peer, X, y))
                table.row(name, C, used, ours, power_of_ten(gap), theirs, theirs.over(ours), above)


def main() -> None:
    options = harness.Flags(__doc__, ("lasso", "net")).options()
    harness.require_certificates()
    sets = {name: make for name, make in data_sets(options.data).items() if options.wants(name)}
    if "lasso" in options.only:
        against('`LinearSVC(penalty="l1")`', lasso, sets, bias=None)
    if "net" in options.only and importlib.util.find_spec("rehline"):
        against(f"The hinge at `l1_ratio={NET_RATIO}`, against ReHLine", net, sets, bias=1.0)


if __name__ == "__main__":
    main()
