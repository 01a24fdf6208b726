"""Certified solutions along C."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from svmqp._certificate.point import Point
from svmqp._driver.solution import Solution
from svmqp._driver.solve import DEFAULT_CACHE_SIZE, limits_of, run_routes, with_cache
from svmqp._exceptions import InputError, UncertifiedWarning
from svmqp._pickles import public
from svmqp._problem.problem import Problem, checked_C
from svmqp._solvers.registry import SolverLike
from svmqp._validation import listed


@public
@dataclass(frozen=True, repr=False)
class Path:
    """The result of ``path``: a sequence of solutions, in the order that the Cs were given."""

    solutions: tuple[Solution, ...]

    def __len__(self) -> int:
        return len(self.solutions)

    def __iter__(self) -> Iterator[Solution]:
        return iter(self.solutions)

    def __getitem__(self, position: int) -> Solution:
        return self.solutions[position]

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each C."""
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
    Cs: Sequence[float],
    *,
    solver: SolverLike = "auto",
    tol: float = 1e-6,
    time_limit: float | None = None,
    cache_size: float = DEFAULT_CACHE_SIZE,
) -> Path:
    """Solve the problem at each C, from the smallest up.

    Each solve starts from those before it, and all share one kernel cache. ``time_limit`` is for
    the whole path. The other arguments are as in ``solve``.
    """
    limits, shared = limits_of(tol, time_limit), with_cache(problem, cache_size)
    if problem.penalty.hard:
        raise InputError("The hard margin does not depend on C. Use a soft penalty for a path.")
    problems = [shared.replace(C=checked_C(C)) for C in listed("Cs", Cs)]
    solved: dict[float, Solution] = {}
    misses, start = [], None
    for each in sorted({each.C: each for each in problems}.values(), key=lambda each: each.C):
        outcome = run_routes(each, solver, "auto", replace(limits, start=start))
        solved[each.C] = last = outcome.solution
        start = Point(w=last.w, b=last.b, lam=last.lam, delta=last.delta)
        if outcome.warning:
            misses.append(f"At C={each.C:g}: {outcome.warning}")
    if misses:
        message = f"{len(misses)} of {len(solved)} solutions missed tol. {misses[0]}"
        warnings.warn(message, UncertifiedWarning, stacklevel=2)
    return Path(tuple(solved[each.C] for each in problems))
