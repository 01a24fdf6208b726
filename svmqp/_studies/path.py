"""Certified solutions along C."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from types import EllipsisType
from typing import Any

from svmqp._driver.outcome import Outcome
from svmqp._driver.solution import Solution
from svmqp._driver.solve import DEFAULT_CACHE_SIZE, limits_of, run_routes, with_cache
from svmqp._driver.start import first_point
from svmqp._exceptions import InputError, UncertifiedWarning
from svmqp._pickles import public
from svmqp._problem.inputs import checked_C
from svmqp._problem.problem import Problem
from svmqp._solvers.contract import Limits
from svmqp._solvers.registry import SolverLike
from svmqp._studies.effective_c import least_delta, matching_C
from svmqp._validation import listed

_STEPS = 4  # for each power of ten
# Powers of ten that a path spans. With a kernel it ends sooner, since a large C is so dear there.
_LEAST_DECADES, _MOST_KERNEL_DECADES, _MOST_LINEAR_DECADES = 4, 6, 12
# The relative growth of ‖w‖, over a power of ten of δ, below which a path has ended.
_SETTLED = 0.01


@public
@dataclass(frozen=True, repr=False)
class Path:
    """The result of `path`. It can be indexed and looped over, and prints as a table.

    Attributes
    ----------
    solutions : tuple of Solution
        In the order that the Cs were given.
    """

    solutions: tuple[Solution, ...]

    def __len__(self) -> int:
        return len(self.solutions)

    def __iter__(self) -> Iterator[Solution]:
        return iter(self.solutions)

    def __getitem__(self, position: int) -> Solution:
        return self.solutions[position]

    def to_frame(self) -> Any:
        """Tabulate the solutions.

        Returns
        -------
        pandas.DataFrame
            A row for each C, with its bounds, δ, margin and counts of rows.
        """
        import pandas as pd

        return pd.DataFrame(
            {
                "C": each.problem.C,
                "status": str(each.status),
                "primal": each.certificate.primal,
                "dual": each.certificate.dual,
                "relative_gap": each.certificate.relative_gap,
                "delta": each.delta,
                "margin": each.margin,
                "support": len(each.support),
                "misclassified": int((each.kinds == "misclassified").sum()),
            }
            for each in self
        )

    def __repr__(self) -> str:
        return str(self.to_frame().to_string(index=False, float_format="{:.6g}".format))


def path(
    problem: Problem,
    Cs: Sequence[float] | EllipsisType = ...,
    *,
    solver: SolverLike = "auto",
    tol: float = 1e-6,
    time_limit: float | None = None,
    cache_size: float = DEFAULT_CACHE_SIZE,
) -> Path:
    """Solve the problem at each C, from the smallest up.

    Each solve starts from the one before it, and all share one kernel cache.

    Parameters
    ----------
    problem : Problem
        Its own C is ignored.
    Cs : sequence of float, optional
        By default, four values for each power of ten of δ, the effective C: from where w is nearly
        zero to where ‖w‖ has stopped growing. That range spans at most 12 powers of ten, or 6 with
        a kernel, and ends early at a solution that misses ``tol``.
    solver : str or Solver
        As in `solve`.
    tol : float
        The relative gap to prove at each C. Any misses are named in one ``UncertifiedWarning``.
    time_limit : float, optional
        Seconds for the whole path.
    cache_size : float
        The most megabytes of kernel columns to keep.

    Returns
    -------
    Path
        A `Solution` for each C.
    """
    limits, shared = limits_of(tol, time_limit), with_cache(problem, cache_size)
    if problem.penalty.hard:
        raise InputError("The hard margin does not depend on C. Use a soft penalty for a path.")
    if Cs is ...:
        outcomes = _on_own_range(shared, solver, limits)
        wanted = [each.solution.problem.C for each in outcomes]
    else:
        wanted = [checked_C(C) for C in listed("Cs", Cs)]
        outcomes = list(along(shared, sorted(set(wanted)), solver, limits))
    solved = {each.solution.problem.C: each.solution for each in outcomes}
    misses = [each for each in outcomes if each.warning]
    if misses:
        first = f"At C={misses[0].solution.problem.C:g}: {misses[0].warning}"
        message = f"{len(misses)} of {len(solved)} solutions missed tol. {first}"
        warnings.warn(message, UncertifiedWarning, stacklevel=2)
    return Path(tuple(solved[C] for C in wanted))


def along(
    problem: Problem, Cs: Iterable[float], solver: SolverLike, limits: Limits
) -> Iterator[Outcome]:
    """Solve at each C in turn, starting from the last solution."""
    last = None
    for C in Cs:
        at_C = problem.replace(C=C)
        outcome = run_routes(at_C, solver, "auto", replace(limits, start=first_point(at_C, last)))
        last = outcome.solution
        yield outcome


def until_settled(
    problem: Problem, steps: int, solver: SolverLike, limits: Limits
) -> list[Outcome]:
    """Raise the C of a linear F, in ``steps`` for each power of ten, until ‖w‖ stops growing."""
    first, slope = least_delta(problem), problem.penalty.price(1.0)
    decades = _MOST_LINEAR_DECADES if problem.kernel.is_linear else _MOST_KERNEL_DECADES
    Cs = [first * 10 ** (step / steps) / slope for step in range(decades * steps + 1)]
    outcomes: list[Outcome] = []
    for outcome in along(problem, Cs, solver, limits):
        outcomes.append(outcome)
        if outcome.warning:
            break
        if len(outcomes) > _LEAST_DECADES * steps:
            now, before = outcome.solution, outcomes[-1 - steps].solution
            has_yet_to_start = problem.l1_ratio and now.margin == math.inf
            if before.margin <= (1 + _SETTLED) * now.margin and not has_yet_to_start:
                break
    return outcomes


def _on_own_range(problem: Problem, solver: SolverLike, limits: Limits) -> list[Outcome]:
    penalty = problem.penalty
    if problem.is_homogeneous:
        raise InputError("With nu, C only scales the answer, so it has no range. Vary nu instead.")
    if not penalty.moves_delta:
        return until_settled(problem, _STEPS, solver, limits)
    plain = until_settled(problem.with_delta(1.0), _STEPS, solver, limits)
    matches = [matching_C(penalty, each.solution) for each in plain]
    Cs = {C for C in matches if math.isfinite(C)}
    if not Cs:
        raise InputError(
            f"The F of {penalty.name} is flat, or too steep, at every total slack that these rows "
            "give, so C has no range. Give Cs, or rescale F if the rows have slack."
        )
    return list(along(problem, sorted(Cs), solver, limits))
