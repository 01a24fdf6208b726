"""The sizes that TopK, Convex and constraints reach on cvxpy's solvers.

python -m benchmarks.general [--linear 2000 20000] [--rbf 300 1000]
"""

from __future__ import annotations

import argparse
import time
from typing import Any

import cvxpy as cp
import numpy as np
from scipy.optimize import Bounds, LinearConstraint

import svmqp
from benchmarks.workloads import noisy_plane

FEATURES = 20


def models(rows: int) -> dict[str, dict[str, Any]]:
    band = LinearConstraint(np.ones(FEATURES), -0.1, 0.1)
    return {
        "`TopK(n/2)`": {"penalty": svmqp.TopK(rows // 2)},
        "`Convex`, Σξ + Σξ²": {"penalty": svmqp.Convex(lambda xi: cp.sum(xi + cp.square(xi)))},
        "`Convex`, Σξ + 10 max ξ": {"penalty": svmqp.Convex(lambda x: cp.sum(x) + 10 * cp.max(x))},
        "w ≥ −0.2 and a band": {"constraints": [Bounds(-0.2, np.inf), band]},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--linear", type=int, nargs="*", default=[2_000, 20_000])
    parser.add_argument("--rbf", type=int, nargs="*", default=[300, 1_000])
    print("| model | kernel | rows | s | gap | solver |\n|---|---|---|---|---|---|")
    for kernel, sizes in vars(parser.parse_args()).items():
        for rows in sizes:
            for name, settings in models(rows).items():
                if kernel == "linear" or "constraints" not in settings:
                    began = time.perf_counter()
                    model = svmqp.SVM(kernel=kernel, **settings).fit(*noisy_plane(rows, FEATURES))
                    seconds, gap = time.perf_counter() - began, model.certificate_.relative_gap
                    cells = name, kernel, f"{rows:,}", f"{seconds:.2g}", f"{gap:.0e}", model.solver_
                    print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
