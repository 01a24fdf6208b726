"""``smo`` for a small problem, where Python's own time would exceed that of the arithmetic.

All the rounds run in ``rounds.py``, which comes back only to ask for rows of K or to report.
"""

from __future__ import annotations

import numpy as np

from svmqp import _costs
from svmqp._certificate.certificate import prove_adjusted
from svmqp._kernels.columns import Columns
from svmqp._problem.problem import Problem
from svmqp._solvers.ascent.multipliers import Multipliers
from svmqp._solvers.ascent.rounds import COUNTS, GAP, ROUNDS, WORK, SmallDual, improve
from svmqp._solvers.ascent.table import BETA, CHANGE
from svmqp._solvers.contract import Attempt, Limits, claim_of, iteration_limit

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
    most_rounds = iteration_limit(limits)
    kept = problem.gram.cache.columns
    if kept.height <= _WHOLE_MATRIX:
        kept.keep(np.arange(kept.height))
    with np.errstate(all="ignore"):
        multipliers = Multipliers(problem, limits.start)
        dual = _compiled_form(multipliers, kept)
    multipliers.beta, counts = dual.table[BETA], dual.counts
    budget = _costs.OTHER_ROUTES + _costs.OTHER_ROUTES_ENTRY * kept.height**2
    pause, rounds, is_exact = _costs.COMPILED_ROUND, 0, False
    while counts[WORK] < budget and limits.seconds_left() > 0:
        missing = improve(dual, limits.tol, pause, most_rounds)
        if len(missing):
            _keep_rows(kept, missing)
            continue
        rounds, work = int(counts[ROUNDS]), float(counts[WORK])
        limits.report(rounds, min(float(counts[GAP]), 1.0))
        limits.record(rounds, multipliers.point)
        is_exact = work < pause and rounds < most_rounds  # It stopped by itself.
        if work < pause:
            break
        pause = min(_PAUSE_GROWTH * work, work + _LONGEST_PAUSE, budget)
    point = multipliers.point()
    proof = prove_adjusted(problem, point, limits.tol)
    claim = claim_of(proof.gap, rounds, limits)
    return Attempt(point, claim, proof.bound.value, rounds, is_exact=is_exact, _proof=proof)


def _compiled_form(start: Multipliers, kept: Columns) -> SmallDual:
    table = start.table()
    table[CHANGE] = start.beta
    support = np.flatnonzero(start.beta)
    if len(support):
        _keep_rows(kept, support)
    is_few = len(start.y) == kept.height <= _WHOLE_MATRIX
    is_whole = is_few and np.array_equal(kept.slots, np.arange(kept.height))
    offsets, counts, ends = len(start.problem.r), np.zeros(COUNTS), np.zeros((2, 2))
    loss = start.loss.for_steps
    return SmallDual(kept.store, kept.slots, is_whole, table, offsets, *loss, counts, ends)


def _keep_rows(columns: Columns, constraints: np.ndarray) -> None:
    wanted = np.zeros(columns.height, dtype=bool)
    wanted[constraints % columns.height] = True
    columns.keep(np.flatnonzero(wanted))
