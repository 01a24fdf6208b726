"""``SVC``'s time over ours at every C and γ of a search's grid, as a picture.

    python -m benchmarks.ratio_map [--data FOLDER] [--jobs 2] [--cap 3] [--picture FILE]

Each cell runs on one thread and is timed once, by CPU time. ``SVC`` is stopped at ``--cap`` times
our time, and the cell then shows a lower bound. Cells are saved as they end. A second run resumes,
and with a higher cap it times the stopped cells again.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import signal
import statistics
import time
import warnings
from functools import cache
from itertools import product
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from joblib import Parallel, delayed, parallel_config
from matplotlib.colors import LogNorm
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import svmqp
from benchmarks import workloads
from benchmarks.peers import CACHE_SIZE

LOG_Cs, LOG_GAMMAS = range(-5, 16, 2), range(-15, 4, 2)
# However quick our fit was, SVC gets this many seconds.
LEAST_SECONDS = 1.0

Cell = dict[str, Any]


@cache
def rows_of(folder: Path | None, count: int, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The data. The first call in a process also loads the compiled loops."""
    X, y = next(work for work in workloads.mapped(folder, count) if work.name == name).make()
    svmqp.SVC(C=1e4).fit(*workloads.clusters(1200, 3))
    return X, y


def svc_seconds(X: np.ndarray, y: np.ndarray, settings: dict[str, Any], cap: float) -> float | None:
    """None if it was stopped. LIBSVM cannot be interrupted, so it runs in a child process."""

    def fit(answer: Connection) -> None:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        began = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, cap)
        SVC(**settings).fit(X, y)
        answer.send(time.process_time() - began)

    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    child = context.Process(target=fit, args=(writer,))
    child.start()
    child.join()
    if child.exitcode not in (0, -signal.SIGPROF):
        raise RuntimeError(f"SVC's process ended with the code {child.exitcode}.")
    return reader.recv() if reader.poll() else None


def measured(cell: Cell, folder: Path | None, cap: float) -> Cell:
    X, y = rows_of(folder, cell["rows"], cell["data"])
    settings = {"C": 2.0 ** cell["C"], "gamma": 2.0 ** cell["gamma"], "cache_size": CACHE_SIZE}
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        began = time.process_time()
        model = svmqp.SVC(**settings).fit(X, y)
        ours = time.process_time() - began
        allowed = max(cap * ours, LEAST_SECONDS)
        theirs = svc_seconds(X, y, settings, allowed)
    return cell | {
        "ours": ours,
        "gap": float(model.certificate_.relative_gap),
        "solver": model.solver_,
        "ratio": (theirs or allowed) / ours,
        "stopped": theirs is None,
        "cap": cap,
    }


def key_of(cell: Cell) -> tuple[Any, ...]:
    return cell["data"], cell["rows"], cell["C"], cell["gamma"]


def draw(cells: list[Cell], names: list[str], picture: Path) -> None:
    figure, axes = plt.subplots(1, len(names), figsize=(4.8 * len(names), 4.6), squeeze=False)
    for ax, name in zip(axes[0], names, strict=True):
        ratios = np.full((len(LOG_Cs), len(LOG_GAMMAS)), np.nan)
        for cell in (each for each in cells if each["data"] == name):
            i, j = LOG_Cs.index(cell["C"]), LOG_GAMMAS.index(cell["gamma"])
            ratios[i, j] = ratio = cell["ratio"]
            shown = np.floor(ratio * 10) / 10 if ratio < 10 else int(ratio)
            text = f"{'≥' * cell['stopped']}{shown:g}{'!' * (cell['gap'] > 1e-6)}"
            ax.text(j, i, text, ha="center", va="center", fontsize=7)
            ax.set_title(f"{name}, {cell['rows']:,} rows")
        ax.imshow(ratios, cmap="RdBu", norm=LogNorm(1 / 100, 100), origin="lower", aspect="auto")
        ax.set_xticks(range(len(LOG_GAMMAS)), LOG_GAMMAS)
        ax.set_yticks(range(len(LOG_Cs)), LOG_Cs)
        ax.set(xlabel="log₂ γ", ylabel="log₂ C")
    figure.suptitle("SVC's time over svmqp's\n≥: SVC was stopped.  !: not certified.", fontsize=10)
    figure.tight_layout()
    figure.savefig(picture, dpi=100)


def report(cells: list[Cell], names: list[str]) -> None:
    for name in names:
        own = [cell for cell in cells if cell["data"] == name]
        mean = statistics.geometric_mean(cell["ratio"] for cell in own)
        print(
            f"{name}: {sum(cell['gap'] <= 1e-6 for cell in own)} of {len(own)} cells certified, "
            f"geometric mean at least {mean:.3g}, SVC stopped in {sum(c['stopped'] for c in own)}"
        )
        for cell in (each for each in own if each["ratio"] < 1):
            where = f"C = 2^{cell['C']}, γ = 2^{cell['gamma']}"
            print(f"  below 1: {where}: {cell['ratio']:.2f}, in {cell['ours']:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of magic04.gz and the rest")
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--cap", type=float, default=3.0)
    parser.add_argument("--cells", type=Path, default=Path("ratio-map.jsonl"))
    parser.add_argument("--picture", type=Path, default=Path("ratio-map.png"))
    options = parser.parse_args()
    names = [work.name for work in workloads.mapped(options.data, options.rows)]
    saved = options.cells.read_text().splitlines() if options.cells.exists() else []
    done = {key_of(cell): cell for cell in map(json.loads, saved)}
    grid = [
        {"data": name, "rows": options.rows, "C": C, "gamma": gamma}
        for name, C, gamma in product(names, LOG_Cs, LOG_GAMMAS)
    ]

    def is_wanted(old: Cell | None) -> bool:
        return old is None or (old["stopped"] and old["cap"] < options.cap)

    wanted = [cell for cell in grid if is_wanted(done.get(key_of(cell)))]
    tasks = (delayed(measured)(cell, options.data, options.cap) for cell in wanted)
    with parallel_config("loky", inner_max_num_threads=1), options.cells.open("a") as file:
        for cell in Parallel(options.jobs, return_as="generator_unordered", batch_size=1)(tasks):
            done[key_of(cell)] = cell
            print(json.dumps(cell), file=file, flush=True)
    cells = [done[key_of(cell)] for cell in grid]
    draw(cells, names, options.picture)
    report(cells, names)


if __name__ == "__main__":
    # By its own name, so that each worker imports it and keeps one ``rows_of`` cache.
    from benchmarks import ratio_map

    ratio_map.main()
