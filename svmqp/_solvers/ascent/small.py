"""``smo`` for a small problem, where Python's own time would exceed that of the arithmetic.

All the rounds run in ``small_loops.py``, which comes back only to ask for rows of K or to report.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from svmqp import _costs
from svmqp._kernels.columns import Columns
from svmqp._problem.problem import Problem
from svmqp._solvers.ascent.multipliers import Multipliers
from svmqp._solvers.contract import Attempt, Claim, Limits, iteration_limit

if TYPE_CHECKING:
    from svmqp._solvers.ascent.small_loops import SmallDual

# Up to this many rows, computing all of K at once is quicker than asking for its rows in turn.
_WHOLE_MATRIX = 250
# Progress is reported, and the clock is read, when the work has grown by this factor, or by this
# many nanoseconds if that is sooner.
_PAUSE_GROWTH, _LONGEST_PAUSE = 10, 2e7


def is_small(problem: Problem) -> bool:
    """Whether the compiled loop takes the problem."""
    rows, penalty = problem.gram.n, problem.penalty
    if not _costs.FEWEST_COMPILED_ROWS <= rows <= _costs.MOST_COMPILED_ROWS:
        return False
    if problem.constraints or not penalty.has_delta or penalty.moves_delta:
        return False
    # Only the hinge has the system in the free multipliers, without which linear data crawls.
    if not (penalty.boxed or (penalty.loss.is_power and not problem.linear)):
        return False
    return len(problem.gram.cache.columns.store) == rows


def compiled_rounds(problem: Problem, limits: Limits) -> Attempt:
    """Ascend until the gap is closed, or another solver would have been quicker."""
    from svmqp._solvers.ascent.small_loops import BETA, GAP, ROUNDS, WORK, improve

    most_rounds = iteration_limit(limits)
    kept = problem.gram.cache.columns
    if kept.height <= _WHOLE_MATRIX:
        kept.keep(np.arange(kept.height))
    with np.errstate(all="ignore"):
        multipliers = Multipliers(problem, limits.start)
        dual = _compiled_form(multipliers, kept)
    multipliers.beta, counts = dual.table[BETA], dual.counts
    budget = _costs.OTHER_ROUTES + _costs.OTHER_ROUTES_ENTRY * kept.height**2
    claim, pause, rounds = Claim.INACCURATE, _costs.COMPILED_ROUND, 0
    while claim == Claim.INACCURATE and counts[WORK] < budget:
        missing = improve(dual, limits.tol, pause, most_rounds)
        if len(missing):
            _keep_rows(kept, missing)
            continue
        rounds, work = int(counts[ROUNDS]), float(counts[WORK])
        limits.report(rounds, min(float(counts[GAP]), 1.0))
        limits.record(rounds, multipliers.point)
        if rounds >= most_rounds or limits.seconds_left() <= 0:
            claim = Claim.LIMIT
        elif work < pause:  # It stopped by itself.
            claim = Claim.OPTIMAL
        pause = min(_PAUSE_GROWTH * work, work + _LONGEST_PAUSE, budget)
    is_exact = claim == Claim.OPTIMAL
    return Attempt(multipliers.point(), claim, iterations=rounds, is_exact=is_exact)


def _compiled_form(start: Multipliers, kept: Columns) -> SmallDual:
    from svmqp._solvers.ascent import small_loops as loops

    table = np.zeros((loops.LINES, len(start.y)))
    table[loops.Y], table[loops.COST], table[loops.TARGET] = start.y, start.cost, start.targets
    table[loops.LOW], table[loops.HIGH] = start.low, start.high
    table[loops.GRADIENT] = start.gradient(np.zeros(kept.height))  # ``move`` subtracts Kβ.
    offsets, counts = len(start.problem.r), np.zeros(loops.COUNTS)
    dual = loops.SmallDual(kept.store, kept.slots, table, offsets, *start.loss.for_steps, counts)
    support = np.flatnonzero(start.beta)
    if len(support):
        _keep_rows(kept, support)
        loops.move(dual, support, start.beta[support])
    return dual


def _keep_rows(columns: Columns, constraints: np.ndarray) -> None:
    wanted = np.zeros(columns.height, dtype=bool)
    wanted[constraints % columns.height] = True
    columns.keep(np.flatnonzero(wanted))
