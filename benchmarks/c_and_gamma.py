"""``SVC``'s time over ours across the C and γ of a search's grid, as a table and a picture.

    python -m benchmarks.c_and_gamma [--data FOLDER] [--every 2] [--picture FILE]

Each cell runs on one thread and is timed once, by CPU time. ``SVC`` is stopped at ``--cap`` times
our time, and the cell then shows a lower bound.
"""

from __future__ import annotations

import time
import warnings
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import LogNorm
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import svmqp
from benchmarks import harness, workloads
from benchmarks.harness import Ratio, Table, geometric_mean

LOG_Cs, LOG_GAMMAS = range(-5, 16, 2), range(-15, 4, 2)
PUBLIC = ("magic04", "letter, A–M", "shuttle")
# However quick our fit was, SVC gets this many seconds.
LEAST_SECONDS = 0.3


@dataclass(frozen=True)
class Cell:
    seconds: float
    certified: bool
    ratio: Ratio

    def __str__(self) -> str:
        value = self.ratio.value
        shown = np.floor(value * 10) / 10 if value < 10 else int(value)
        return f"{'>' if self.ratio.at_least else ''}{shown:g}{'' if self.certified else '!'}"


#: The cells of one set, by log₂ C and log₂ γ.
Cells = dict[tuple[int, int], Cell]


def measured(X: np.ndarray, y: np.ndarray, log_C: int, log_gamma: int, cap: float) -> Cell:
    settings = {"C": 2.0**log_C, "gamma": 2.0**log_gamma, "cache_size": workloads.CACHE_SIZE}
    ours = harness.timed(partial(svmqp.SVC(**settings).fit, X, y), time.process_time)
    patience = max(cap * ours.seconds, LEAST_SECONDS)
    theirs = harness.timed_within(partial(SVC(**settings).fit, X, y), patience)
    return Cell(ours.seconds, ours.result.fit_status_ == 0, theirs.over(ours))


def draw(sets: dict[str, Cells], log_Cs: range, log_gammas: range, picture: Path) -> None:
    figure, axes = plt.subplots(1, len(sets), figsize=(4 * len(sets), 4), squeeze=False)
    for ax, (name, cells) in zip(axes[0], sets.items(), strict=True):
        ratios = [[cells[C, gamma].ratio.value for gamma in log_gammas] for C in log_Cs]
        ax.imshow(ratios, cmap="RdBu", norm=LogNorm(1 / 100, 100), origin="lower", aspect="auto")
        for (C, gamma), cell in cells.items():
            place = log_gammas.index(gamma), log_Cs.index(C)
            ax.text(*place, str(cell), ha="center", va="center", fontsize=8)
        ax.set_xticks(range(len(log_gammas)), log_gammas)
        ax.set_yticks(range(len(log_Cs)), log_Cs)
        ax.set(title=name, xlabel="log₂ γ", ylabel="log₂ C")
    figure.suptitle("SVC's time over svmqp's\n>: SVC was stopped.  !: not certified.", fontsize=10)
    figure.tight_layout()
    figure.savefig(picture, dpi=100)


def counted(cells: Cells) -> list[object]:
    (log_C, log_gamma), worst = min(cells.items(), key=lambda item: item[1].ratio)
    return [
        f"{sum(cell.certified for cell in cells.values())} of {len(cells)}",
        geometric_mean(cell.ratio for cell in cells.values()),
        sum(cell.ratio.value < 1 for cell in cells.values()),
        f"{worst.ratio}: C = 2^{log_C}, γ = 2^{log_gamma} ({worst.seconds:.2g} s)",
    ]


def main() -> None:
    flags = harness.Flags(__doc__)
    flags.add_argument("--rows", type=int, default=5000)
    flags.add_argument("--every", type=int, default=2, help="only every k-th C and γ")
    flags.add_argument("--cap", type=float, default=2.5)
    flags.add_argument("--picture", type=Path, help="where to draw the cells")
    options = flags.options()
    warnings.simplefilter("ignore", svmqp.UncertifiedWarning)  # The table counts them.
    workloads.warm_up()
    grid = LOG_Cs[:: options.every], LOG_GAMMAS[:: options.every]
    works = workloads.rbf(options.data)
    works = [work for work in works if work.name in PUBLIC] or works[:1]
    sets: dict[str, Cells] = {}
    heads = [f"data, {options.rows:,} rows", "certified", "geometric mean", "below 1", "worst"]
    with threadpool_limits(1), Table("Every C and γ", heads, worst=None) as table:
        for work in works:
            if options.wants(work.name):
                X, y = work.on_sample(options.rows).make()
                sets[work.name] = {at: measured(X, y, *at, options.cap) for at in product(*grid)}
                table.row(work.name, *counted(sets[work.name]))
    if options.picture:
        draw(sets, *grid, options.picture)


if __name__ == "__main__":
    main()
