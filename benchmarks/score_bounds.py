"""The share of test labels that ``score_bounds`` shows to be final, and what a lower tol costs.

python -m benchmarks.score_bounds [--data FOLDER] [--match a9a] [--tols 1e-6 1e-8]
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_files
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import svmqp
from benchmarks import generated, harness, workloads
from benchmarks.harness import Table, power_of_ten


def split_data(folder: Path | None) -> Iterator[tuple[str, Any, Any, np.ndarray]]:
    """Each name, training rows, test rows and training labels."""
    if folder is None:
        X, y = generated.clusters(8000, 10)
        yield "generated", X[:6000], X[6000:], y[:6000]
        return
    X, y = workloads.public(folder, "magic04.gz")()
    old, new, y, _ = train_test_split(X, y, test_size=0.25, random_state=0)
    scaler = StandardScaler().fit(old)
    yield "magic04, standardised", scaler.transform(old), scaler.transform(new), y
    old, y, new, _ = load_svmlight_files([folder / "a9a.gz", folder / "a9a.t.gz"])
    yield "a9a", old, new, y


def main() -> None:
    flags = harness.Flags(__doc__)
    flags.add_argument("--tols", type=float, nargs="+", default=[1e-6, 1e-8])
    options = flags.options()
    harness.require_certificates()
    workloads.warm_up()
    with Table("Final labels", ["data", "kernel", "`tol`", "gap", "fit, s", "final"]) as table:
        for name, old, new, y in split_data(options.data):
            for kernel, tol in product(("linear", "rbf"), options.tols):
                if not options.wants(f"{name}, {kernel}"):
                    continue
                model = svmqp.SVC(kernel=kernel, tol=tol)
                fit = harness.timed(partial(model.fit, old, y))
                low, high = model.score_bounds(new)
                final = np.mean((low > 0) | (high <= 0))
                gap = power_of_ten(model.certificate_.relative_gap)
                table.row(name, kernel, power_of_ten(tol), gap, fit, f"{final:.1%}")


if __name__ == "__main__":
    main()
