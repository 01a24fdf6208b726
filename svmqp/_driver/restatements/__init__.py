"""Easier statements of a problem. Solvers get those, and the certificate judges the original.

Each entry of the list takes a problem and yields its statements, in the order in which to try
them. Where it does not fit, it yields the problem as it is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from svmqp._driver.restatements.budget import solves_budgets, within_budget
from svmqp._driver.restatements.centred_targets import with_centred_targets
from svmqp._driver.restatements.merged_rows import with_merged_rows
from svmqp._driver.restatements.monomials import with_monomials
from svmqp._driver.restatements.restatement import Restatement
from svmqp._driver.restatements.sample import on_sample
from svmqp._driver.restatements.used_columns import on_used_columns
from svmqp._problem.problem import Problem
from svmqp._solvers.contract import Limits
from svmqp._solvers.newton.plain import suits_plain_steps
from svmqp._solvers.registry import SolverLike, is_auto

Restate = Callable[[Problem], Iterator[Restatement]]


def statements(
    problem: Problem, solver: SolverLike, form: str, limits: Limits, polish: bool
) -> Iterable[Restatement]:
    """The statements of a problem that these settings allow. Each is made when it is wanted."""
    simplifies = is_auto(solver) and form == "auto" and (problem.is_native or problem.has_budget)
    restatements: list[tuple[Restate, bool]] = [
        (partial(on_sample, seconds=limits.seconds_left()), problem.nu is not None),
        (with_centred_targets, polish),
        (on_used_columns, simplifies),
        # Merging rows takes about as long as all of the plain Newton steps.
        (with_merged_rows, simplifies and not suits_plain_steps(problem)),
        (with_monomials, simplifies),
        (within_budget, solves_budgets(solver)),
    ]
    found: Iterable[Restatement] = [Restatement(problem)]
    for restate, is_allowed in restatements:
        if is_allowed:
            found = _each_restated(found, restate)
    return found


def _each_restated(found: Iterable[Restatement], restate: Restate) -> Iterator[Restatement]:
    for outer in found:
        for inner in restate(outer.problem):
            yield outer.then(inner)
