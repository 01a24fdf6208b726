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
from svmqp._solvers.ascent.smo import tube_may_close
from svmqp._solvers.contract import Attempt, Claim, Limits

if TYPE_CHECKING:
    from svmqp._solvers.ascent.small_loops import SmallDual

# Up to this many rows, computing all of K at once is quicker than asking for its rows in turn.
_WHOLE_MATRIX = 250
# Progress is reported, and the clock is read, when the work has grown by this factor, or by this
# many nanoseconds if that is sooner.
_PAUSE_GROWTH, _LONGEST_PAUSE = 10, 2e7


def is_small(problem: Problem, limits: Limits) -> bool:
    """Whether ``SmallSmo`` should have the first try."""
    rows = problem.gram.n
    if not _costs.FEWEST_COMPILED_ROWS <= rows <= _costs.MOST_COMPILED_ROWS:
        return False
    if limits.options or not limits.may_compile or SmallSmo().refusal(problem, "dual"):
        return False
    return not tube_may_close(problem) and len(problem.gram.cache.columns.store) == rows


class SmallSmo:
    """Its iterations are pair steps. It stops once another solver would have been quicker."""

    name = "smo"

    def refusal(self, problem: Problem, form: str) -> str | None:
        penalty = problem.penalty
        if problem.constraints or not penalty.has_delta or penalty.moves_delta:
            return "it takes only C times a sum of losses, with no constraints on w"
        # Only the hinge has the system in the free multipliers, without which linear data crawls.
        if not (penalty.boxed or (penalty.loss.is_power and not problem.linear)):
            return "it takes the hinge, and with a kernel its powers"
        return None if form == "dual" else "it works on the dual only"

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        from svmqp._solvers.ascent.small_loops import BETA, GAP, STEPS, WORK, improve

        kept = problem.gram.cache.columns
        if kept.height <= _WHOLE_MATRIX:
            kept.keep(np.arange(kept.height))
        with np.errstate(all="ignore"):
            multipliers = Multipliers(problem, limits.start)
            dual = _compiled_form(multipliers, kept)
        multipliers.beta, counts = dual.table[BETA], dual.counts
        budget = _costs.OTHER_ROUTES + _costs.OTHER_ROUTES_ENTRY * kept.height**2
        claim, pause = Claim.LIMIT, _costs.COMPILED_ROUND
        while counts[WORK] < budget and limits.seconds_left() > 0:
            missing = improve(dual, limits.tol, pause)
            if len(missing):
                _keep_rows(kept, missing)
                continue
            limits.report(int(counts[STEPS]), min(float(counts[GAP]), 1.0))
            limits.record(int(counts[STEPS]), multipliers.point)
            work = float(counts[WORK])
            if work < pause:  # It stopped by itself.
                claim = Claim.OPTIMAL
                break
            pause = min(_PAUSE_GROWTH * work, work + _LONGEST_PAUSE, budget)
        return Attempt(multipliers.point(), claim, iterations=int(counts[STEPS]))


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
