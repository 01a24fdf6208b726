"""What constraints on w cost: a constrained fit's time over the free fit's, dense and sparse.

    python -m benchmarks.constrained --data FOLDER

The folder holds a9a.gz. Each time is the best of three, and the fits take turns.
"""

from __future__ import annotations

import argparse
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint
from sklearn.datasets import load_svmlight_file

import svmqp

REPEATS = 3
#: The column of a9a that marks one sex.
GROUP_COLUMN = 71


def constraint_sets(X: np.ndarray) -> dict[str, list[Any] | None]:
    group = X[:, GROUP_COLUMN] > 0
    difference = X[group].mean(axis=0) - X[~group].mean(axis=0)  # Of the groups' mean scores.
    return {
        "none": None,
        "w ≥ 0": [Bounds(0, np.inf)],
        "−0.3 ≤ w ≤ 0.3": [Bounds(-0.3, 0.3)],
        "a fairness band": [LinearConstraint(difference, -0.01, 0.01)],
    }


def timed_fits(X: Any, y: np.ndarray, sets: dict[str, Any]) -> dict[str, tuple[float, svmqp.SVM]]:
    best: dict[str, tuple[float, svmqp.SVM]] = {}
    for _ in range(REPEATS):
        for name, constraints in sets.items():
            began = time.perf_counter()
            model = svmqp.SVM(constraints=constraints).fit(X, y)
            seconds = time.perf_counter() - began
            if name not in best or seconds < best[name][0]:
                best[name] = seconds, model
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of a9a.gz")
    sparse, y = load_svmlight_file(str(parser.parse_args().data / "a9a.gz"))
    dense, ratios = sparse.toarray(), []
    print("| a9a | constraints | s | times the free fit | gap | solver |")
    print("|---|---|---|---|---|---|")
    for storage, X in {"dense": dense, "sparse": sparse}.items():
        fits = timed_fits(X, y, constraint_sets(dense))
        for name, (seconds, model) in fits.items():
            ratio, gap = seconds / fits["none"][0], model.certificate_.relative_gap
            cells = storage, name, f"{seconds:.2f}", f"{ratio:.1f}", f"{gap:.0e}", model.solver_
            print("| " + " | ".join(cells) + " |", flush=True)
            if model.constraints:
                ratios.append(ratio)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}, worst {max(ratios):.1f}.")


if __name__ == "__main__":
    main()
