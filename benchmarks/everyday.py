"""The five twins against scikit-learn's classes on small data, over usual grids, on one thread.

    python -m benchmarks.everyday [--data FOLDER] [--only SVC NuSVR ...] [--match iris] [--all]

The data are scikit-learn's bundled sets, and with ``--data`` also samples of the public files. A
ratio is scikit-learn's CPU time over svmqp's, whose fits include their certificates. A fit is
*slow* if it takes over three times scikit-learn's time plus 50 ms. ``--all`` prints every fit.
"""

from __future__ import annotations

import argparse
import statistics
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets, svm
from sklearn.model_selection import ParameterGrid
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import svmqp

# A short fit is repeated, in turns with its peer's, and its least time is kept.
ENOUGH_SECONDS, MOST_REPEATS = 0.03, 3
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


@dataclass(frozen=True)
class Timing:
    label: str
    ours: float
    theirs: float
    certified: bool

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def is_slow(self) -> bool:
        return self.ours > SLOW_FACTOR * self.theirs + SLOW_SECONDS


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


def timing(model: str, data: Data, settings: dict[str, Any]) -> Timing:
    ours, theirs = getattr(svmqp, model)(**settings), getattr(svm, model)(**settings)
    seconds: tuple[list[float], list[float]] = [], []
    for _ in range(MOST_REPEATS):
        for estimator, times in zip((ours, theirs), seconds, strict=True):
            if sum(times) < ENOUGH_SECONDS:
                began = time.process_time()
                estimator.fit(data.X, data.y)
                times.append(time.process_time() - began)
    numbers = [f"{name} = {value:.2g}" for name, value in settings.items() if name != "kernel"]
    label = ", ".join([data.name, settings["kernel"], *numbers])
    return Timing(label, min(seconds[0]), min(seconds[1]), ours.fit_status_ == 0)


def timings(model: str, sets: list[Data], refused: list[str]) -> Iterator[Timing]:
    """A ν that is infeasible, or that leaves w = 0, has no model to time."""
    for data in sets:
        for settings in grid(model, data.X.shape[1]):
            try:
                yield timing(model, data, settings)
            except ValueError:
                if "nu" not in settings:
                    raise
                refused.append(data.name)


def line(name: str, found: list[Timing], refused: int) -> str:
    worst = min(found, key=lambda each: each.ratio)
    cells = [
        name,
        len(found),
        sum(each.certified for each in found),
        refused,
        f"{statistics.geometric_mean(each.ratio for each in found):.2f}",
        sum(each.is_slow for each in found),
        f"{worst.ratio:.2f}: {worst.label} ({1e3 * worst.ours:.1f} ms)",
    ]
    return "| " + " | ".join(map(str, cells)) + " |"


def main() -> None:
    models = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of heart_scale, sonar and the rest")
    parser.add_argument("--only", nargs="+", choices=models, default=models)
    parser.add_argument("--match", nargs="+", default=[""], help="only data with such a name")
    parser.add_argument("--all", action="store_true", help="print every fit")
    options = parser.parse_args()
    warnings.simplefilter("ignore", svmqp.UncertifiedWarning)  # The table counts them.
    labelled, regression = labelled_sets(options.data), regression_sets(options.data)
    for data in labelled[:5]:  # This loads the compiled loops.
        svmqp.SVC().fit(data.X, data.y)
    lines, every, all_refused = [], [], 0
    for model in options.only:
        sets = regression if model.endswith("SVR") else labelled
        sets = [data for data in sets if any(part in data.name for part in options.match)]
        refused: list[str] = []
        with threadpool_limits(1):
            found = list(timings(model, sets, refused))
        if options.all:
            for each in found:
                print(f"{model}, {each.label}: {1e3 * each.ours:.1f} ms, ratio {each.ratio:.2f}")
        if found:
            lines.append(line(f"`{model}`", found, len(refused)))
        every, all_refused = every + found, all_refused + len(refused)
    print("| model | fits | certified | refused | geometric mean | slow | worst ratio |")
    print("|---|---|---|---|---|---|---|")
    print(*lines, line("**all**", every, all_refused), sep="\n")


if __name__ == "__main__":
    main()
