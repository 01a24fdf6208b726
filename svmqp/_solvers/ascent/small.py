"""``smo`` for a small problem, where Python's own time would exceed that of the arithmetic."""

from __future__ import annotations

import numpy as np

from svmqp._kernels.columns import Columns
from svmqp._problem.problem import Problem
from svmqp._solvers.ascent.multipliers import Multipliers
from svmqp._solvers.contract import Attempt, Claim, Limits

#: On fewer rows than this a fit is over before numba has loaded, so it does without.
FEWEST_ROWS = 20
MOST_ROWS = 3000
_ALL_ROWS = 250
_WORK_BETWEEN_REPORTS = 2e7


def is_small(problem: Problem, limits: Limits) -> bool:
    """Whether ``SmallSmo`` should have the first try."""
    rows = problem.gram.n
    if not FEWEST_ROWS <= rows <= MOST_ROWS or limits.options:
        return False
    has_room = len(problem.gram.cache.columns.store) == rows
    return has_room and not SmallSmo().refusal(problem, "dual")


def most_work(problem: Problem) -> float:
    return 1e7 + 100 * problem.gram.n**2


class SmallSmo:
    """Its iterations are pair steps. It stops once another solver would have been quicker."""

    name = "smo"

    def refusal(self, problem: Problem, form: str) -> str | None:
        if problem.constraints or problem.penalty.moves_delta or not problem.penalty.boxed:
            return "it takes only L1, with no constraints on w"
        return None if form == "dual" else "it works on the dual only"

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        from svmqp._solvers.ascent import small_loops as loops

        kept = problem.gram.cache.columns
        if kept.height <= _ALL_ROWS:
            kept.keep(np.arange(kept.height))
        with np.errstate(all="ignore"):
            start = Multipliers(problem, limits.start)
        table, counts = np.zeros((loops.LINES, problem.n)), np.zeros(4)
        table[loops.Y], table[loops.COST] = start.y, start.cost
        table[loops.LOW], table[loops.HIGH] = start.low, start.high
        table[loops.GRADIENT] = table[loops.TARGET] = start.targets
        dual = loops.SmallDual(
            kept.store, kept.slots, table, len(problem.r), *start.loss.for_steps, counts
        )
        support = np.flatnonzero(start.beta)
        if len(support):
            _keep_rows(kept, support)
            loops.move(dual, support, start.beta[support])
        start.beta = table[loops.BETA]
        budget, claim = most_work(problem), Claim.LIMIT
        while counts[loops.WORK] < budget and limits.seconds_left() > 0:
            pause = min(counts[loops.WORK] + _WORK_BETWEEN_REPORTS, budget)
            missing = loops.improve(dual, limits.tol, pause)
            if len(missing):
                _keep_rows(kept, missing)
                continue
            limits.report(int(counts[loops.STEPS]), min(float(counts[loops.GAP]), 1.0))
            limits.record(int(counts[loops.STEPS]), start.point)
            if counts[loops.WORK] < pause:
                claim = Claim.OPTIMAL
                break
        return Attempt(start.point(), claim, iterations=int(counts[loops.STEPS]))


def _keep_rows(columns: Columns, constraints: np.ndarray) -> None:
    wanted = np.zeros(columns.height, dtype=bool)
    wanted[constraints % columns.height] = True
    columns.keep(np.flatnonzero(wanted))
