"""``smo``: rounds of pair steps on the worst violators, and a system in the free multipliers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from svmqp._certificate.point import Point
from svmqp._problem.problem import Problem
from svmqp._problem.tasks import TASKS
from svmqp._solvers.ascent.decomposition import Decomposition
from svmqp._solvers.ascent.outer_loop import Progress, StoppingRule, ascend
from svmqp._solvers.ascent.small import compiled_rounds, is_small
from svmqp._solvers.contract import (
    Attempt,
    Claim,
    Limits,
    continuing,
    for_subproblem,
    native_refusal,
)
from svmqp._solvers.scales import first_delta, margin_unit

# A rough start has this δ·K(x, x), and this gap. It pays if the true δ is _STEEP times as large.
_EASY_DELTA, _ROUGH_TOL, _STEEP = 50, 0.01, 8


@dataclass(frozen=True)
class Smo:
    """With a ``stopping_rule``, it stops as soon as another solver would be quicker."""

    stopping_rule: StoppingRule | None = None
    #: Whether to stop where the compiled loop does, since a surer solver is cheap at this size.
    is_first_try: bool = False
    name = "smo"
    true_zeros = True

    def refusal(self, problem: Problem, form: str) -> str | None:
        if problem.constraints:
            return "it takes no constraints on w"
        return native_refusal(problem) or (None if form == "dual" else "it works on the dual only")

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        if not runs_compiled(problem):
            return self._decomposed(problem, limits)
        first = compiled_rounds(problem, limits)
        if first.claim != Claim.INACCURATE or first.is_exact or self.is_first_try:
            return first
        rest = self._decomposed(problem, continuing(limits, first))
        return replace(rest, iterations=(first.iterations or 0) + (rest.iterations or 0))

    def _decomposed(self, problem: Problem, limits: Limits) -> Attempt:
        if tube_may_close(problem):
            attempt = _without_tube(problem, limits, self.stopping_rule)
            if attempt is not None:
                return attempt
        steep = (
            problem.nu is None and _easy_delta(problem) < first_delta(problem, share=0.1) / _STEEP
        )
        if steep and limits.start is None:
            limits = replace(limits, start=rough_start(problem, limits))
        return _in_stages(problem, limits, self.stopping_rule)


def _in_stages(problem: Problem, limits: Limits, stopping_rule: StoppingRule | None) -> Attempt:
    return ascend(problem, partial(Decomposition, limits=limits), limits, stopping_rule)


def runs_compiled(problem: Problem) -> bool:
    """Whether ``smo`` begins in its compiled loop."""
    return is_small(problem) and not tube_may_close(problem)


def tube_may_close(problem: Problem) -> bool:
    """Whether this is ν-SVR at a C so large that its model may pass through the targets."""
    return problem.nu is not None and problem.copies == 2 and _easy_delta(problem) < problem.C


def _without_tube(
    problem: Problem, limits: Limits, stopping_rule: StoppingRule | None
) -> Attempt | None:
    """ν-SVR's answer as that for ε = 0, or None as soon as that needs a Σ|β| above r.

    With ν, the multipliers that the model does not need must cancel in pairs, and pair steps are
    very slow to arrange that.
    """
    most = float(problem.r[-1])

    def stops(closed: Problem, progress: Progress) -> bool:
        return progress.total > most or (
            stopping_rule is not None and stopping_rule(closed, progress)
        )

    attempt = _in_stages(problem.without_tube(), replace(limits, start=None), stops)
    assert attempt.point is not None
    if np.abs(problem.fold(problem.y * attempt.point.lam)).sum() > most:
        return None
    return attempt if attempt.claim == Claim.OPTIMAL or stopping_rule else None


def rough_start(problem: Problem, limits: Limits) -> Point | None:
    """A rough solution at a δ low enough to be easy. It shows which rows will rest on a bound."""
    if problem.penalty.hard:
        easy = problem.replace(penalty="l1", C=_easy_delta(problem))
    elif problem.nu is None or TASKS[problem.task].has_targets:
        easy = problem.with_delta(min(_easy_delta(problem), first_delta(problem, share=0.1)))
    else:
        easy = problem

    def enough(problem: Problem, progress: Progress) -> bool:
        return progress.settled or progress.done > 0.5

    return _in_stages(easy, for_subproblem(limits, _ROUGH_TOL), enough).point


def _easy_delta(problem: Problem) -> float:
    size = float(np.mean(problem.weights * problem.unfold(problem.gram.diagonal))) or 1.0
    return min(max(_EASY_DELTA * margin_unit(problem) / size, 1e-100), 1e100)
