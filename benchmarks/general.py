"""The time and memory of other losses and of TopK, as multiples of L1's on the same rows.

python -m benchmarks.general [--data FOLDER] [--only TEXT]
"""

from __future__ import annotations

import argparse
import threading
import time
import warnings
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import psutil

import svmqp
from benchmarks import workloads

MOST_ROWS = {"linear": 50_000, "rbf": 20_000}
PUBLIC = {"linear": ("magic04 standardised", "a9a", "shuttle"), "rbf": ("magic04", "spambase")}
PENALTIES = {
    "smooth: `Huber(0.5)`": lambda k: svmqp.General(loss=svmqp.Huber(0.5)),
    "kinked: max(ξ, 3ξ − 2)": lambda k: svmqp.General(loss=lambda xi: cp.maximum(xi, 3 * xi - 2)),
    "unbounded: ξ + ξ²": lambda k: svmqp.General(loss=lambda xi: xi + cp.square(xi)),
    "`TopK`": svmqp.TopK,
}
# TopK is L1 unless k is below L1's Σλ/C, and has w = 0 if k is far below it.
SHARE_OF_L1 = 0.97


class Fit(NamedTuple):
    model: Any
    seconds: float
    #: The peak of the whole process.
    megabytes: float


def measured(penalty: Any, X: Any, y: np.ndarray, settings: dict[str, Any]) -> Fit:
    process, finished = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not finished.wait(0.005):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    began = time.perf_counter()
    model = svmqp.SVM(penalty, **settings).fit(X, y)
    seconds = time.perf_counter() - began
    finished.set()
    watcher.join()
    return Fit(model, seconds, max(sizes) / 2**20)


def chosen_work(folder: Path | None) -> list[workloads.Work]:
    found = []
    for kernel, every in (("linear", workloads.linear), ("rbf", workloads.rbf)):
        for work in every(folder):
            if folder is None or work.name in PUBLIC[kernel]:
                found.append(replace(work, make=workloads.shuffled(work.make, MOST_ROWS[kernel])))
    return found


def load_compiled_loops() -> None:
    X, y = workloads.clusters(4000, 10)
    for penalty in ("l1", svmqp.General(loss=svmqp.Huber(0.5))):
        svmqp.SVM(penalty, kernel="rbf").fit(X, y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="LIBSVM files; without it, generated rows")
    parser.add_argument("--only", default="", help="text in a row's first two cells")
    options = parser.parse_args()
    warnings.simplefilter("error", svmqp.UncertifiedWarning)
    load_compiled_loops()
    print("| data | penalty | s | time / L1's | peak MB | memory / L1's | gap | solver |")
    print("|---" * 8 + "|")
    ratios = {}
    for work in chosen_work(options.data):
        X, y = work.make()
        data = f"{work.name}, {len(y):,} rows, {work.settings['kernel']}"
        names = [name for name in PENALTIES if options.only in f"{data} {name}"]
        if not names:
            continue
        l1 = measured("l1", X, y, work.settings)
        show(data, "L1", l1, l1)
        k = SHARE_OF_L1 * np.abs(l1.model.dual_coef_).sum() / work.C
        for name in names:
            fit = measured(PENALTIES[name](k), X, y, work.settings)
            ratios[f"{name} on {data}"] = show(data, name, fit, l1)
    print()
    for column, quantity in enumerate(("Time", "Memory")):
        of_row = {row: each[column] for row, each in ratios.items()}
        worst = max(of_row, key=of_row.__getitem__)
        mean = geometric_mean(of_row.values())
        print(f"{quantity}: {mean:.2f} times L1's; at worst {of_row[worst]:.2f}, for {worst}.")


def show(data: str, name: str, fit: Fit, l1: Fit) -> tuple[float, float]:
    """Print a row, and return its time and its memory as multiples of L1's."""
    slower, larger = fit.seconds / l1.seconds, fit.megabytes / l1.megabytes
    print(
        f"| {data} | {name} | {fit.seconds:.2g} | {slower:.2f} | {fit.megabytes:.0f} "
        f"| {larger:.2f} | {fit.model.certificate_.relative_gap:.0e} | {fit.model.solver_} |",
        flush=True,
    )
    return slower, larger


if __name__ == "__main__":
    main()
