"""How many test labels ``score_bounds`` shows to be final, and what it adds to a fit's time.

python -m benchmarks.score_bounds [--data FOLDER] [--only TEXT]
"""

from __future__ import annotations

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_svmlight_files
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import svmqp
from benchmarks import workloads
from svmqp._training import assembly, batches, subproblems
from svmqp._training.training_set import TrainingSet

TOLS = (1e-6, 1e-8, 1e-9, 1e-10, 1e-11)
WANTED_SHARE = 0.999
SMALL_REPEATS = 50
#: All that a fit does for the bounds.
WORK = (
    (subproblems, "radii_of"),
    (batches, "radii_of"),
    (TrainingSet, "lengths"),
    (assembly, "_radii"),
)


@contextmanager
def timed_work() -> Iterator[list[float]]:
    """The seconds of each call of ``WORK``. Calls on several threads are all counted in full."""
    seconds: list[float] = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            began = time.perf_counter()
            result = function(*arguments)
            seconds.append(time.perf_counter() - began)
            return result

        return call

    with ExitStack() as patches:
        for owner, name in WORK:
            patches.enter_context(mock.patch.object(owner, name, timed(getattr(owner, name))))
        yield seconds


def timed_fit(model: Any, X: Any, y: np.ndarray) -> tuple[float, float]:
    """The fit's seconds, and the work for the bounds as a share of the rest."""
    with timed_work() as seconds:
        began = time.perf_counter()
        model.fit(X, y)
        whole = time.perf_counter() - began
    return whole, sum(seconds) / (whole - sum(seconds))


def split_data(folder: Path | None) -> Iterator[tuple[str, Any, Any, np.ndarray]]:
    """Each name, training rows, test rows and training labels."""
    if folder is None:
        X, y = workloads.clusters(8000, 10)
        yield "generated", X[:6000], X[6000:], y[:6000]
        return
    X, y = load_svmlight_files([folder / "magic04.gz"])
    old, new, y, _ = train_test_split(X.toarray(), y, test_size=0.25, random_state=0)
    scaler = StandardScaler().fit(old)
    yield "magic04", scaler.transform(old), scaler.transform(new), y
    old, y, new, _ = load_svmlight_files([folder / "a9a.gz", folder / "a9a.t.gz"])
    yield "a9a", old, new, y


def show_final_labels(folder: Path | None, only: str) -> None:
    print("| data | kernel | tol | gap | test rows | final labels | fit, s | added by the bounds |")
    print("|---" * 8 + "|")
    for name, old, new, y in split_data(folder):
        for kernel in ("linear", "rbf"):
            if only not in f"{name} {kernel}":
                continue
            for tol in TOLS:
                model = svmqp.SVC(kernel=kernel, tol=tol)
                seconds, added = timed_fit(model, old, y)
                low, high = model.score_bounds(new)
                final = np.mean((low > 0) | (high <= 0))
                print(
                    f"| {name} | {kernel} | {tol:.0e} | {model.certificate_.relative_gap:.0e} "
                    f"| {len(low):,} | {final:.2%} | {seconds:.2g} | {added:.1%} |",
                    flush=True,
                )
                if final >= WANTED_SHARE:
                    break


def show_small_fits(only: str) -> None:
    """A fit's fixed cost is where the bounds could matter most."""
    iris, cancer = load_iris(return_X_y=True), load_breast_cancer(return_X_y=True)
    fits = {
        "iris, two classes": (svmqp.SVC, iris[0][50:], iris[1][50:]),
        "iris, two classes, NuSVC": (svmqp.NuSVC, iris[0][50:], iris[1][50:]),
        "iris": (svmqp.SVC, *iris),
        "breast cancer": (svmqp.SVC, *cancer),
        "digits": (svmqp.SVC, *load_digits(return_X_y=True)),
        "generated 200 x 4, SVR": (svmqp.SVR, *workloads.wave(200, 4)),
    }
    print("\n| small fit | kernel | fit, ms | added by the bounds |")
    print("|---" * 4 + "|")
    for name, (kind, X, y) in fits.items():
        X = StandardScaler().fit_transform(X)
        for kernel in ("linear", "rbf"):
            if only in f"small {name} {kernel}":
                runs = [timed_fit(kind(kernel=kernel), X, y) for _ in range(SMALL_REPEATS)]
                seconds, added = np.median(runs, axis=0)
                print(f"| {name} | {kernel} | {1000 * seconds:.1f} | {added:.1%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="LIBSVM files; without it, generated rows")
    parser.add_argument("--only", default="", help="text in a row's first two cells, or 'small'")
    options = parser.parse_args()
    warnings.simplefilter("error", svmqp.UncertifiedWarning)
    svmqp.SVC().fit(*workloads.clusters(4000, 10))  # This loads the compiled loops.
    show_final_labels(options.data, options.only)
    show_small_fits(options.only)


if __name__ == "__main__":
    main()
