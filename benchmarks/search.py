"""PathSearchCV against GridSearchCV over scikit-learn's SVC, as ratios from one run.

    python -m benchmarks.search [--data FOLDER] [--match svmguide1] [--every 2] [--plot FILE]

The grid is that of LIBSVM's guide: C = 2^-5, 2^-3 … 2^15 by gamma = 2^-15, 2^-13 … 2^3, on five
folds. Without ``--data`` the rows are generated.
"""

from __future__ import annotations

import argparse
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import svmqp
from benchmarks import workloads
from benchmarks.peers import CACHE_SIZE, line, means, table

Cs, GAMMAS = 2.0 ** np.arange(-5, 16, 2), 2.0 ** np.arange(-15, 4, 2)


def data_sets(folder: Path | None) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    if folder is None:
        return {"clusters, 2,000 × 10": workloads.clusters(2000, 10)}
    X, y = load_svmlight_file(folder / "svmguide1")
    found = {"svmguide1, scaled to [−1, 1]": (MinMaxScaler((-1, 1)).fit_transform(X.toarray()), y)}
    X, y = load_svmlight_file(folder / "magic04.gz")
    rows = np.random.default_rng(0).permutation(len(y))[:2500]
    X = StandardScaler().fit_transform(X[rows].toarray())
    return found | {"magic04, 2,500 rows, standardised": (X, y[rows])}


def timed(search: Any, X: np.ndarray, y: np.ndarray) -> float:
    """After a short search, in which the workers start and load their code."""
    grid = search.param_grid
    search.set_params(param_grid={"C": [1.0, 2048.0], "gamma": [0.01]}).fit(X, y)
    began = time.perf_counter()
    search.set_params(param_grid=grid).fit(X, y)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="a folder with svmguide1 and magic04.gz")
    parser.add_argument("--match", default="", help="only data whose name holds this")
    parser.add_argument("--every", type=int, default=1, help="only every k-th gamma")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--plot", type=Path, help="draw the first search's heat map in this file")
    given = parser.parse_args()
    warnings.simplefilter("error", svmqp.UncertifiedWarning)
    grid, options = {"C": Cs, "gamma": GAMMAS[:: given.every]}, {"cv": 5, "n_jobs": given.jobs}
    heads = ["data", "svmqp s", "widest gap", "SVC s", "ratio", "best", "SVC's best", "most apart"]
    table("Grid searches, with their mean accuracies on held-out folds", heads)
    ratios = []
    for name, (X, y) in data_sets(given.data).items():
        if given.match not in name:
            continue
        ours = svmqp.PathSearchCV(svmqp.SVC(cache_size=CACHE_SIZE), grid, **options)
        theirs = GridSearchCV(SVC(cache_size=CACHE_SIZE), grid, **options)
        own, peer = timed(ours, X, y), timed(theirs, X, y)
        ratios.append(peer / own)
        scores = [each.cv_results_["mean_test_score"] for each in (ours, theirs)]
        gap, apart = ours.cv_results_["widest_gap"].max(), np.abs(scores[0] - scores[1]).max()
        best = [f"{each.max():.4f}" for each in scores]
        line([name, own, f"{gap:.0e}", peer, ratios[-1], *best, f"{apart:.4f}"])
        if given.plot and len(ratios) == 1:
            svmqp.plots.heat_map(ours).figure.savefig(given.plot, dpi=110)
    means({"GridSearchCV(SVC)": ratios})


if __name__ == "__main__":
    main()
