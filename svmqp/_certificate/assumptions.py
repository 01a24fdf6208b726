"""What a certificate takes on trust about one problem, beyond the rounding of the libraries."""

from __future__ import annotations

from collections.abc import Iterator

from svmqp._kernels.semidefinite import FACTORED_ROWS
from svmqp._problem.problem import Problem


def assumptions(problem: Problem) -> tuple[str, ...]:
    return (*_about_kernel(problem), *problem.penalty.assumptions, *_about_constraints(problem))


def _about_kernel(problem: Problem) -> Iterator[str]:
    kernel = problem.kernel
    if kernel.always_semidefinite:
        return
    if kernel.is_callable:
        yield "your kernel function gives two rows the same value in every call"
    if problem.X.shape[0] > FACTORED_ROWS:
        yield f"K is positive semidefinite: over {FACTORED_ROWS:,} rows that is tested, not proved"
    if problem.gram.defect:
        yield f"K stands for the kernel whose diagonal is higher by {problem.gram.defect:.1e} of it"


def _about_constraints(problem: Problem) -> Iterator[str]:
    if problem.constraints and problem.constraints.general:
        yield f"w may miss a linear constraint by {problem.constraints.TOLERANCE:.0e} of its terms"
