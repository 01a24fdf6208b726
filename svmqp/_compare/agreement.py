"""How far runs on one problem are from each other."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from svmqp._certificate.certificate import relative_gap
from svmqp._compare.runs import Answer, Run
from svmqp._problem.problem import Problem


@dataclass(frozen=True)
class Agreement:
    """One solver's primal beside its dual. A figure is None unless both forms gave an answer.

    Attributes
    ----------
    form_gap
        The relative gap between the primal form's model and the dual form's λ.
    w_distance
        The distance between their w, relative to the longer.
    score_distance
        The largest difference between their scores on the rows.
    from_best
        For each form, the relative distance of its w from that of the run with the smallest gap.
    """

    runs: tuple[Run, ...]
    from_best: tuple[float | None, ...]
    form_gap: float | None = None
    w_distance: float | None = None
    score_distance: float | None = None


def agreement(problem: Problem, runs: list[Run], rivals: list[Run]) -> Agreement:
    """``runs`` are one solver's, primal first; ``rivals`` are all runs on the problem."""
    answered = [run for run in rivals if run._answer]
    best = None
    if answered:
        best = min(answered, key=lambda run: run.relative_gap or 0.0)._answer
    from_best = tuple(_distance(problem, run._answer, best) for run in runs)
    first, last = runs[0], runs[-1]
    if first is last or not (first._answer and last._answer):
        return Agreement(tuple(runs), from_best)
    assert first.primal is not None and last.dual is not None
    return Agreement(
        tuple(runs),
        from_best,
        relative_gap(problem, first.primal, last.dual),
        _distance(problem, first._answer, last._answer),
        float(np.abs(first._answer.margins - last._answer.margins).max()),
    )


def _distance(problem: Problem, one: Answer | None, other: Answer | None) -> float | None:
    if one is None or other is None:
        return None

    def length(coefficients: np.ndarray, scores: np.ndarray) -> float:
        # ‖w‖² is wᵀw, or βᵀKβ, and Kβ is the scores.
        image = coefficients if problem.kernel.is_linear else scores
        return math.sqrt(abs(coefficients @ image))

    apart = length(one.coefficients - other.coefficients, one.scores - other.scores)
    longer = max(length(each.coefficients, each.scores) for each in (one, other))
    return apart / longer if longer else 0.0
