"""How far is somebody's fitted model from the optimum of the problem that it set out to solve?"""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._audit.fitted import fitted_model_of
from svmqp._audit.subproblem import FittedModel, Subproblem
from svmqp._certificate.certificate import Certificate
from svmqp._driver.solution import Solution
from svmqp._driver.solve import DEFAULT_CACHE_SIZE, limits_of, run_routes, with_cache
from svmqp._driver.summary import enclosure
from svmqp._exceptions import setting
from svmqp._pickles import public
from svmqp._problem.problem import Problem

# The margin is at a score of one, so a score or a lead below this is rounding.
_TIE = 1e-6
# Estimates of a target differ if they are this share of the targets' standard deviation apart.
_SAME_ESTIMATE = 0.01


@dataclass(frozen=True)
class Finding:
    """One binary problem: the model's objective, the optimum's certificate, and the excess."""

    name: str
    objective: float
    certificate: Certificate
    excess: float


@public
@dataclass(frozen=True, repr=False)
class Audit:
    """The result of ``audit``. With several binary problems, it leads with the worst.

    Attributes
    ----------
    objective : float
        The model's true objective.
    certificate : Certificate
        The bounds on the optimum.
    excess : float
        How far the objective is above the optimum, relative to the optimum. It is measured from
        the proven lower bound, so the true figure is no larger.
    differing_predictions : int
        Rows of X on which the model and the optimal one predict different classes, or targets
        that are over 1% of their standard deviation apart.
    verdict : str
    findings : tuple of Finding
        One for each pair of classes, or for each class against the rest.
    notes : tuple of str
        Where the model's problem differs from the textbook one.
    """

    objective: float
    certificate: Certificate
    excess: float
    differing_predictions: int
    verdict: str
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        lines = [
            f"objective  {self.objective:.10g}",
            f"optimum    {enclosure(self.certificate, 10)}",
            f"excess     {_share(self.excess)}",
        ]
        return "\n".join(lines + [textwrap.fill(text, 99) for text in (self.verdict, *self.notes)])


def audit(
    model: Any,
    X: Any,
    y: Any = (),
    sample_weight: Any = None,
    *,
    tol: float = 1e-6,
    time_limit: float | None = None,
) -> Audit:
    """Recompute a fitted model's objective, and compare it with the proven optimum.

    Parameters
    ----------
    model : fitted SVC, NuSVC, SVR, NuSVR, OneClassSVM, LinearSVC or SVM
        Ours or scikit-learn's: bare, at the end of a ``Pipeline``, or a search's best estimator.
    X, y, sample_weight
        What it was fitted on. A one-class model needs no y.
    tol : float
        The excess up to which the model counts as optimal.
    time_limit : float, optional
        Seconds for finding the optimum.

    Returns
    -------
    Audit
    """
    return audit_fitted(fitted_model_of(model, X, y, sample_weight), tol, time_limit)


def audit_fitted(fitted: FittedModel, tol: float, time_limit: float | None) -> Audit:
    limits_of(tol)
    limits = limits_of(tol / 10, time_limit)
    findings, best_scores = [], []
    for part in fitted.parts:
        problem = with_cache(part.problem, DEFAULT_CACHE_SIZE)
        objective = part.objective or part.proof(tol / 10).upper
        best = run_routes(problem, "auto", "auto", limits).solution
        excess = _excess(problem, objective, best.certificate.dual)
        findings.append(Finding(part.name, objective, best.certificate, excess))
        best_scores.append(_nearest_scores(best, part, fitted.X))
    differing = _differing(fitted, np.column_stack(best_scores))
    worst = max(findings, key=lambda finding: finding.excess)
    count = int(differing.sum())
    verdict = _verdict(worst, len(findings), count, len(differing), tol)
    return Audit(
        worst.objective,
        worst.certificate,
        worst.excess,
        count,
        verdict,
        (*findings,),
        fitted.notes,
    )


def _excess(problem: Problem, objective: float, lower: float) -> float:
    # Where r ≠ 0, the optimum may be negative, and P(0) is no floor.
    size = abs(lower) if problem.r.any() else lower - problem.baseline
    if size > 0:
        return max((objective - lower) / size, 0.0)
    return math.inf if objective > max(lower, problem.baseline) else 0.0


def _nearest_scores(best: Solution, part: Subproblem, X: Any) -> np.ndarray:
    """Where b is not unique, the optimum that is nearest to the model's b is the fair one."""
    b = float(np.clip(part.point.b or 0.0, *best.b_interval))
    unit = best.rho if best.rho and part.problem.task == "classification" else 1.0
    return best.decision_function(X) + (best.b - b) / unit


def _differing(fitted: FittedModel, scores: np.ndarray) -> np.ndarray:
    problem = fitted.parts[0].problem
    if problem.targets is not None:
        room = max(_SAME_ESTIMATE * problem.targets.std(), _TIE * np.abs(problem.targets).max())
        return np.abs(scores[:, 0] - fitted.predicted) > room
    if problem.task == "one_class":  # The rows on the boundary score zero, in units of ρ.
        return fitted.predicted * scores[:, 0] < -_TIE * abs(fitted.parts[0].point.b or 0.0)
    return _winners(fitted, scores) != fitted.predicted


def _winners(fitted: FittedModel, scores: np.ndarray) -> np.ndarray:
    """The optimal model's classes, with each tie going to the class that was predicted."""
    layout = fitted.layout
    negative, positive = (side == fitted.predicted[:, None] for side in layout.pairs.T)
    scores = scores + _TIE * positive - _TIE * negative
    return layout.votes(layout.sign * scores, fitted.break_ties).argmax(axis=1)


def _share(excess: float) -> str:
    return f"{excess:,.1%}" if 1e-3 <= excess < math.inf else f"{excess:.1e}"


def _verdict(worst: Finding, problems: int, differing: int, rows: int, tol: float) -> str:
    where = f" on {worst.name}, the worst of {problems} problems" if problems > 1 else ""
    size = _share(worst.excess)
    changes = f"{differing} of {rows} predictions differ from the optimal model's."
    if worst.excess <= tol:
        return f"Optimal: the objective is within {size} of the optimum{where}. {changes}"
    proof = worst.certificate
    if worst.objective <= proof.primal + tol * abs(proof.primal) and proof.relative_gap > tol:
        return (
            f"Undecided: no better model was found{where}, but the optimum is proven only to a "
            f"gap of {proof.relative_gap:.1e}. Raise {setting('time_limit')} or tol."
        )
    if worst.excess == math.inf and math.isfinite(worst.objective):  # The lower bound is zero.
        return f"Not optimal: another model has a lower objective{where}, {proof.primal:.6g}."
    at_most = "up to " if proof.relative_gap > worst.excess / 100 else ""
    word = "Nearly optimal" if worst.excess < 1e-3 else "Not optimal"
    return f"{word}: the objective is {at_most}{size} above the optimum{where}. {changes}"
