"""The five twins against scikit-learn's classes on small data, over usual grids, on one thread.

    python -m benchmarks.everyday [--data FOLDER] [--only SVC NuSVR ...] [--match iris] [--all]

The data are scikit-learn's bundled sets, and with ``--data`` also samples of the public files. A
ratio is scikit-learn's CPU time over svmqp's, whose fits include their certificates. A fit is
*slow* if it takes over three times scikit-learn's time plus 50 ms. A ν that is infeasible, or that
leaves w = 0, is *refused* and has no model to time.
"""

from __future__ import annotations

import time
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets, svm
from sklearn.model_selection import ParameterGrid
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import svmqp
from benchmarks import harness, workloads
from benchmarks.harness import Ratio, Table, Timing, geometric_mean, in_turns
from benchmarks.workloads import Work

MODELS = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")
#: Seconds after which a fit is not repeated.
ENOUGH = 0.015
SLOW_FACTOR, SLOW_SECONDS = 3, 0.05
#: The rows that are sampled from each public file, and how many of its largest classes are kept.
FILES = {
    "heart_scale": (270, 2),
    "sonar": (208, 2),
    "australian": (690, 2),
    "splice_scale.gz": (1000, 2),
    "spambase.gz": (1200, 2),
    "magic04.gz": (2000, 2),
    "shuttle.gz": (1000, 3),
    "letter.gz": (1500, 6),
}


@dataclass(frozen=True)
class Data:
    name: str
    X: np.ndarray
    y: np.ndarray

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        return self.X, self.y


@dataclass(frozen=True)
class Fit:
    work: Work
    ours: Timing
    theirs: Timing

    @property
    def ratio(self) -> Ratio:
        return self.theirs.over(self.ours)

    @property
    def is_slow(self) -> bool:
        return self.ours.seconds > SLOW_FACTOR * self.theirs.seconds + SLOW_SECONDS


def sample(name: str, X: np.ndarray, y: np.ndarray, rows: int, classes: int) -> Data:
    labels, counts = np.unique(y, return_counts=True)
    kept = np.flatnonzero(np.isin(y, labels[np.argsort(-counts, kind="stable")[:classes]]))
    kept = np.random.default_rng(0).permutation(kept)[:rows]
    return Data(name, scale(X[kept]), y[kept])


def labelled_sets(folder: Path | None) -> list[Data]:
    digits, digit = datasets.load_digits(return_X_y=True)
    sets = [
        sample("iris", *datasets.load_iris(return_X_y=True), 150, 3),
        sample("wine", *datasets.load_wine(return_X_y=True), 178, 3),
        sample("breast cancer", *datasets.load_breast_cancer(return_X_y=True), 569, 2),
        sample("five digits", digits, digit, 900, 5),
        sample("odd digits", digits, digit % 2, 1797, 2),
    ]
    if folder is not None:
        for name, (rows, classes) in FILES.items():
            X, y = datasets.load_svmlight_file(str(folder / name))
            sets.append(sample(name.removesuffix(".gz"), X.toarray(), y, rows, classes))
    return sets


def regression_sets(folder: Path | None) -> list[Data]:
    """Each labelled set that is used gives its first column as the target."""
    found = {
        "diabetes": datasets.load_diabetes(return_X_y=True),
        "Friedman": datasets.make_friedman1(1000, noise=1.0, random_state=0),
    }
    for data in labelled_sets(folder):
        if data.name in ("iris", "wine", "sonar", "magic04"):
            found[data.name] = data.X[:, 1:], data.X[:, 0]
    return [Data(name, scale(X), scale(y)) for name, (X, y) in found.items()]


def grid(model: str, columns: int) -> ParameterGrid:
    """γ is a tenth of, equal to and five times what "scale" gives."""
    gammas = [0.1 / columns, 1 / columns, 5 / columns]
    if model == "OneClassSVM":  # On centred rows, its other kernels have w = 0.
        return ParameterGrid({"kernel": ["rbf"], "gamma": gammas, "nu": [0.05, 0.2, 0.5]})
    if model == "NuSVC":
        strengths = mild = {"nu": [0.1, 0.3, 0.5]}
    elif model == "NuSVR":
        strengths, mild = {"nu": [0.2, 0.5], "C": [1, 10]}, {"nu": [0.2, 0.5], "C": [1]}
    else:
        strengths, mild = {"C": [0.1, 1, 10, 100]}, {"C": [0.1, 1, 10]}
    rbf = {"kernel": ["rbf"], "gamma": gammas, **strengths}
    return ParameterGrid([rbf, {"kernel": ["linear", "poly"], **mild}])


def works(folder: Path | None) -> list[Work]:
    labelled, regression = labelled_sets(folder), regression_sets(folder)
    return [
        Work(f"`{model}`, {data.name}, {spelt(settings)}", data.arrays, model, settings)
        for model in MODELS
        for data in (regression if model.endswith("SVR") else labelled)
        for settings in grid(model, data.X.shape[1])
    ]


def spelt(settings: dict[str, Any]) -> str:
    symbols = {"C": "C", "gamma": "γ", "nu": "ν"}
    numbers = [f"{symbols[name]} = {settings[name]:.3g}" for name in symbols if name in settings]
    return ", ".join([settings["kernel"], *numbers])


def fitted(work: Work) -> Fit | None:
    """None if it is refused."""
    calls = {
        library.__name__: partial(getattr(library, work.model)(**work.settings).fit, *work.make())
        for library in (svmqp, svm)
    }
    try:
        return Fit(work, *in_turns(calls, ENOUGH, time.process_time).values())
    except ValueError:
        if "nu" not in work.settings:
            raise
        return None


def counted(tried: list[Fit | None]) -> list[Any]:
    fits = [fit for fit in tried if fit]
    worst = min(fits, key=lambda fit: fit.ratio)
    return [
        len(fits),
        sum(fit.ours.result.fit_status_ == 0 for fit in fits),
        len(tried) - len(fits),
        geometric_mean(fit.ratio for fit in fits),
        sum(fit.is_slow for fit in fits),
        f"{worst.ratio}: {worst.work.name} ({1e3 * worst.ours.seconds:.1f} ms)",
    ]


def main() -> None:
    flags = harness.Flags(__doc__, MODELS)
    flags.add_argument("--all", action="store_true", help="print every fit")
    options = flags.options()
    warnings.simplefilter("ignore", svmqp.UncertifiedWarning)  # The table counts them.
    workloads.warm_up()
    tried: dict[str, list[Fit | None]] = {model: [] for model in options.only}
    with threadpool_limits(1), Table("Each fit", ["fit", "svmqp ms", "ratio"]) as table:
        for work in works(options.data):
            if work.model in tried and options.wants(work.name):
                tried[work.model].append(fit := fitted(work))
                if fit and options.all:
                    table.row(work.name, 1e3 * fit.ours.seconds, fit.ratio)
    heads = ["model", "fits", "certified", "refused", "mean ratio", "slow", "worst ratio"]
    with Table("Everyday fits", heads, worst=None) as table:
        for model, fits in tried.items():
            if any(fits):
                table.row(f"`{model}`", *counted(fits))
        if len(table.rows) > 1:
            table.row("**all**", *counted([fit for fits in tried.values() for fit in fits]))


if __name__ == "__main__":
    main()
