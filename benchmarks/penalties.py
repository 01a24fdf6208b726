"""What other penalties and constraints cost, as multiples of L1's time on the same rows.

    python -m benchmarks.penalties [--data FOLDER] [--only linear rbf constraints] [--match a9a]

Here a lower ratio is better. The squared sum gets the C at which its δ equals L1's C, and ``TopK``
a k just below the one at which it would equal L1. *Memory* is the largest peak of the process among
those fits, over its peak under L1.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from scipy.optimize import Bounds, LinearConstraint

import svmqp
from benchmarks import generated, harness, workloads
from benchmarks.harness import Ratio, Table, in_turns
from benchmarks.workloads import Work

MOST_ROWS = {"linear": 50_000, "rbf": 8_000}
# TopK is L1 unless k is below L1's Σλ/C, and has w = 0 if k is far below it.
SHARE_OF_L1 = 0.97
#: The column of a9a that marks one sex.
GROUP_COLUMN = 71
ENOUGH = 0.3


def penalties(l1: svmqp.Solution, C: float) -> dict[str, dict[str, Any]]:
    """The arguments for each penalty."""
    General = svmqp.General
    return {
        "squared sum": {"penalty": "squared_sum", "C": C / max(l1.xi.sum(), 1e-3)},
        "σ = 1.5": {"penalty": General(sigma=1.5)},
        "`Huber(0.5)`": {"penalty": General(loss=svmqp.Huber(0.5))},
        "max(ξ, 3ξ − 2)": {"penalty": General(loss=lambda xi: cp.maximum(xi, 3 * xi - 2))},
        "ξ + ξ²": {"penalty": General(loss=lambda xi: xi + cp.square(xi))},
        "`TopK`": {"penalty": svmqp.TopK(SHARE_OF_L1 * l1.lam.sum() / C)},
    }


def peak_of_fit(model: Any, X: Any, y: np.ndarray) -> float:
    with harness.Memory() as memory:
        model.fit(X, y)
    return memory.peak


def penalty_cells(work: Work) -> dict[str, Any]:
    X, y = work.make()
    l1 = svmqp.solve(svmqp.Problem(X, y, **work.settings))
    changes = {"L1": {}} | penalties(l1, work.settings["C"])
    calls = {name: partial(peak_of_fit, work.estimator(**changes[name]), X, y) for name in changes}
    times = in_turns(calls, ENOUGH)
    plain = times.pop("L1")
    cells = {"data": work.name, "rows": len(y), "L1 s": plain}
    cells |= {name: timing.over(plain) for name, timing in times.items()}
    return cells | {"memory": Ratio(max(each.result for each in times.values()) / plain.result)}


def show_penalties(kernel: str, options: harness.Options) -> None:
    works = workloads.GROUPS[kernel].works(options.data)
    heads = list(penalty_cells(works[0].on_sample(3100)))  # This loads the compiled loops too.
    with Table(f"Time over L1's, {kernel} kernel", heads, worst=max) as table:
        for work in works:
            if options.wants(work.name):
                table.row(*penalty_cells(work.on_sample(MOST_ROWS[kernel])).values())


def show_constraints(folder: Path | None) -> None:
    """The fairness band holds the mean scores of two groups of rows within 0.01 of each other."""
    if folder is None:
        name, (sparse, y), column = "generated", generated.text(20_000, 120, 14), 0
    else:
        name, column = "a9a", GROUP_COLUMN
        sparse, y = workloads.public(folder, "a9a.gz", "sparse")()
    dense = sparse.toarray()
    group = dense[:, column] > 0
    difference = dense[group].mean(axis=0) - dense[~group].mean(axis=0)
    constraints = {
        "free fit, s": None,
        "w ≥ 0": [Bounds(0, np.inf)],
        "−0.3 ≤ w ≤ 0.3": [Bounds(-0.3, 0.3)],
        "a fairness band": [LinearConstraint(difference, -0.01, 0.01)],
    }
    with Table("Time over the free fit's", [name, *constraints], worst=max) as table:
        for X in (dense, sparse):
            calls = {
                head: partial(svmqp.SVM(constraints=each).fit, X, y)
                for head, each in constraints.items()
            }
            free, *bound = in_turns(calls, ENOUGH).values()
            storage = "sparse" if sp.issparse(X) else "dense"
            table.row(storage, free, *(timing.over(free) for timing in bound))


def main() -> None:
    options = harness.Flags(__doc__, [*MOST_ROWS, "constraints"]).options()
    harness.require_certificates()
    workloads.warm_up()
    for name in options.only:
        if name == "constraints":
            show_constraints(options.data)
        else:
            show_penalties(name, options)


if __name__ == "__main__":
    main()
