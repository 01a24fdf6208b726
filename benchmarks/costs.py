"""The figures behind ``svmqp/_costs.py``: the cost model, and the thresholds of ``auto``.

    python -m benchmarks.costs

The first table sets the model's nanoseconds beside measured ones. A machine may be faster or slower
throughout, so it is the spread of the last column that matters. The second times the solvers on
each side of each threshold. Everything runs on one thread, and is timed by CPU time.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import generated
from benchmarks.harness import Table, in_turns
from svmqp import Problem, _costs, solve
from svmqp._kernels.columns import Columns
from svmqp._solvers.ascent.face import face_steps
from svmqp._solvers.ascent.multipliers import Multipliers
from svmqp._solvers.ascent.table import complete, pair_steps

ROWS, WORKING_SET = 2000, 500
#: What is timed, the model's nanoseconds for it, and the call.
Timed = tuple[str, float, Callable[[], Any]]


def milliseconds(call: Callable[[], Any]) -> float:
    call()  # This may load compiled code.
    return 1e3 * in_turns({"call": call}, 0.2, time.process_time)["call"].seconds


def products() -> Iterator[Timed]:
    every, ones = np.arange(ROWS), np.ones(ROWS)
    sets = {
        "10 features": generated.clusters(ROWS, 10),
        "300 features": generated.clusters(ROWS, 300),
        "sparse rows": generated.text(ROWS, 500, 20),
    }
    for name, data in sets.items():
        for kernel in ("linear", "rbf", "poly"):
            gram = Problem(*data, kernel=kernel).gram
            product = partial(Columns(gram).times, every, ones)
            yield f"Kβ, {kernel}, {name}", ROWS**2 * gram.entry_cost, product
    kept = Columns(gram, None, np.empty(ROWS**2))
    kept.keep(every)
    yield "Kβ, from the cache", ROWS**2 * _costs.READING, partial(kept.times, every, ones)


def steps() -> Iterator[Timed]:
    size, count = WORKING_SET, 2000
    problem = Problem(*generated.clusters(size, 10), kernel="rbf", C=100.0)
    K, y, loss = problem.kernel_matrix(), problem.y.copy(), problem.penalty.loss.for_steps
    table = Multipliers(problem, None).table()
    complete(table, *loss)

    def pairs() -> None:
        taken = pair_steps(K, table.copy(), size, *loss, 0.0, count)
        assert taken == count

    def face() -> None:
        free = np.full(size, np.inf)
        face_steps(K, y, np.zeros(size), -free, free, size)

    step = _costs.PAIR_STEP + _costs.PAIR_STEP_ROW * size
    yield f"{count:,} pair steps on {size} rows", count * step, pairs
    system = size**2 * (size * _costs.FACE_FACTOR + _costs.FACE_ENTRY + _costs.FACE_SOLVE)
    yield f"a system in {size} free multipliers", system, face


def thresholds() -> Iterator[tuple[str, Problem, tuple[str, ...]]]:
    """Problems at half and at twice each threshold, with the solvers that it chooses between."""
    for factor in (0.5, 2):
        rows = int(factor * _costs.SMALL_KERNEL_SYSTEM)
        problem = Problem(*generated.clusters(rows, 10), "squared_sum", kernel="rbf")
        yield f"RBF, squared sum, {rows} rows", problem, ("interior", "smo")
    for factor in (0.5, 2):
        width = int(factor * _costs.SMALL_LINEAR_SYSTEM)
        problem = Problem(*generated.noisy_plane(4000, width))
        yield f"linear, 4,000 rows, {width} features", problem, ("interior", "newton")
    for factor in (0.5, 2):
        rows = int(factor * _costs.LONG_DATA)
        problem = Problem(*generated.noisy_plane(rows, 20), "squared_hinge")
        yield f"linear, squared hinge, {rows:,} rows", problem, ("interior", "newton")
    for factor in (0.1, 0.5, 1):
        rows = int(factor * _costs.MOST_COMPILED_ROWS)
        problem = Problem(*generated.clusters(rows, 10), kernel="rbf")
        yield f"RBF, L1, {rows:,} rows", problem, ("smo",)


def main() -> None:
    with threadpool_limits(1):
        heads = ["work", "model ms", "measured ms", "measured over model"]
        with Table("The cost model", heads) as table:
            for name, nanoseconds, call in (*products(), *steps()):
                model, taken = nanoseconds / 1e6, milliseconds(call)
                table.row(name, model, taken, taken / model)
        with Table("The thresholds", ["problem", "`auto` ms", "named solvers, ms"]) as table:
            for name, problem, solvers in thresholds():
                named = (
                    f"`{solver}` {milliseconds(partial(solve, problem, solver)):.3g}"
                    for solver in solvers
                )
                table.row(name, milliseconds(partial(solve, problem)), ", ".join(named))


if __name__ == "__main__":
    main()
