"""Peak memory, and the cost of the first call, each in a new process.

python -m benchmarks.footprint [--match RBF]
"""

from __future__ import annotations

import os
import tempfile
from functools import partial
from typing import Any

import svmqp
from benchmarks import harness
from benchmarks.generated import clusters, noisy_plane
from benchmarks.harness import MB, Table
from benchmarks.workloads import Make

RBF = {"kernel": "rbf", "C": 10, "gamma": 0.1}
FIRST_CALLS = {
    "RBF, 200 rows, nothing compiled": (partial(clusters, 200, 10), RBF),
    "RBF, 200 rows, in a later process": (partial(clusters, 200, 10), RBF),
    "RBF, 5,000 rows, after those": (partial(clusters, 5000, 10), RBF),
    "RBF, 5,000 rows, in a later process": (partial(clusters, 5000, 10), RBF),
}
LARGE_FITS = {
    "linear, 100,000 × 50": (partial(noisy_plane, 100_000, 50), {}),
    "linear, 1,000,000 × 50": (partial(noisy_plane, 1_000_000, 50), {}),
    "RBF, 100,000 × 10, cache 1,024 MB": (partial(clusters, 100_000, 10), RBF),
}


def fitted(make: Make, settings: dict[str, Any], calls: int) -> list[Any]:
    harness.require_certificates()
    X, y = make()
    fit = partial(svmqp.SVM(**settings).fit, X, y)
    with harness.Memory() as memory:
        seconds = [harness.timed(fit).seconds for _ in range(calls)]
    return [X.nbytes / MB, memory.peak, *seconds]


def main() -> None:
    options = harness.Flags(__doc__, data=False).options()
    heads = ["fit", "X, MB", "process peak, MB"]
    with Table("Large fits", [*heads, "s"]) as table:
        for name in filter(options.wants, LARGE_FITS):
            table.row(name, *harness.in_new_process(fitted, *LARGE_FITS[name], 1))
    table = Table("The first call", [*heads, "first call, s", "second call, s"])
    with table, tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        for name in filter(options.wants, FIRST_CALLS):
            table.row(name, *harness.in_new_process(fitted, *FIRST_CALLS[name], 2))


if __name__ == "__main__":
    main()
