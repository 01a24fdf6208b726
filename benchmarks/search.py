"""What sharing work between fits gains: in a grid search, and along a path of C.

    python -m benchmarks.search [--data FOLDER] [--only grid path] [--match svmguide1] [--every 2]

The grid is that of LIBSVM's guide: C = 2^-5, 2^-3 … 2^15 by γ = 2^-15, 2^-13 … 2^3, on five folds.
``PathSearchCV`` is timed against ``GridSearchCV`` over svmqp's ``SVC`` and over scikit-learn's.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import minmax_scale, scale
from sklearn.svm import SVC

import svmqp
from benchmarks import generated, harness, workloads
from benchmarks.harness import Table, in_turns, power_of_ten
from benchmarks.workloads import CACHE_SIZE

Cs, GAMMAS = 2.0 ** np.arange(-5, 16, 2), 2.0 ** np.arange(-15, 4, 2)
PATH = np.geomspace(0.1, 100, 20)


def data_sets(folder: Path | None) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    if folder is None:
        return {"generated 2,000 × 10": generated.clusters(2000, 10)}
    guide, guide_y = workloads.public(folder, "svmguide1")()
    magic, magic_y = workloads.shuffled(workloads.public(folder, "magic04.gz"), 2500)()
    return {
        "svmguide1, scaled to [−1, 1]": (minmax_scale(guide, (-1, 1)), guide_y),
        "magic04, 2,500 rows, standardised": (scale(magic), magic_y),
    }


def show_grids(options: harness.Options) -> None:
    grid, shared = {"C": Cs, "gamma": GAMMAS[:: options.every]}, {"cv": 5, "n_jobs": options.jobs}
    ours, theirs = svmqp.SVC(cache_size=CACHE_SIZE), SVC(cache_size=CACHE_SIZE)
    searches = {
        "`PathSearchCV`": partial(svmqp.PathSearchCV, ours, **shared),
        "`GridSearchCV(svmqp.SVC())`": partial(GridSearchCV, ours, **shared),
        "`GridSearchCV(SVC())`": partial(GridSearchCV, theirs, **shared),
    }
    own, plain, peer = (f"{name} s" for name in searches)
    heads = ["data", own, "widest gap", plain, "ratio", peer, "ratio", "accuracies differ by"]
    with Table(f"A grid of {len(Cs) * len(grid['gamma'])} candidates", heads) as table:
        for name, (X, y) in data_sets(options.data).items():
            if not options.wants(name):
                continue
            for search in searches.values():  # The workers start, and load their code.
                search({"C": [1.0, 2048.0], "gamma": [0.01]}).fit(X, y)
            calls = {key: partial(search(grid).fit, X, y) for key, search in searches.items()}
            own, plain, peer = in_turns(calls).values()
            results, reference = own.result.cv_results_, peer.result.cv_results_
            gap = power_of_ten(results["widest_gap"].max())
            apart = np.abs(results["mean_test_score"] - reference["mean_test_score"]).max()
            table.row(name, own, gap, plain, plain.over(own), peer, peer.over(own), f"{apart:.4f}")


def solved_apart(problem: svmqp.Problem) -> None:
    for C in PATH:
        svmqp.solve(problem.replace(C=C), cache_size=CACHE_SIZE)


def show_paths(options: harness.Options) -> None:
    heads = ["data", "rows", "`path` s", f"{len(PATH)} fits s", "ratio"]
    with Table(f"{len(PATH)} values of C, from {PATH[0]:g} to {PATH[-1]:g}", heads) as table:
        for work in workloads.rbf(options.data):
            if not options.wants(work.name):
                continue
            X, y = work.on_sample(options.rows).make()
            problem = svmqp.Problem(X, y, **work.settings)
            calls = {
                "path": partial(svmqp.path, problem, PATH, cache_size=CACHE_SIZE),
                "apart": partial(solved_apart, problem),
            }
            along, apart = in_turns(calls, 0.5).values()
            table.row(work.name, len(y), along, apart, apart.over(along))


def main() -> None:
    tables = {"grid": show_grids, "path": show_paths}
    flags = harness.Flags(__doc__, tables)
    flags.add_argument("--every", type=int, default=1, help="only every k-th γ of the grid")
    flags.add_argument("--jobs", type=int, default=2)
    flags.add_argument("--rows", type=int, default=4000, help="the most rows for a path")
    options = flags.options()
    harness.require_certificates()
    workloads.warm_up()
    for name in options.only:
        tables[name](options)


if __name__ == "__main__":
    main()
