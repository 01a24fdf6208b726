"""How far is somebody's fitted model from the optimum of the problem that it set out to solve?"""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass, field
from typing import Any

from svmqp._audit.optimum import optimal_estimator, taking_the_same_input
from svmqp._audit.predictions import Differences, differences
from svmqp._audit.subproblems import Subproblem, reads_wrong_columns, subproblems
from svmqp._audit.training_data import TrainingRows, check_objective, training_rows
from svmqp._certificate.certificate import Certificate
from svmqp._driver.solve import limits_of
from svmqp._driver.summary import enclosure
from svmqp._estimators.attributes import record_of
from svmqp._exceptions import InputError, setting
from svmqp._pickles import public
from svmqp._problem.problem import Problem
from svmqp._store.fitted import Fitted
from svmqp._store.reading import read_fitted

#: An excess below this is called nearly optimal, and is too small to print as a percentage.
_SMALL_EXCESS = 1e-3
_WRONG_COLUMNS = (
    "scikit-learn numbers its support vectors after dropping the rows of zero weight, and so "
    "predicts from the wrong columns of a precomputed or callable kernel. Drop those rows, and "
    "refit."
)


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
        that are over 1% of their standard deviation apart. Rows on the optimum's boundary are left
        out, and the verdict says how many of those differ.
    verdict : str
    findings : tuple of Finding
        One for each pair of classes, or for each class against the rest.
    notes : tuple of str
        Where the model's problem differs from the textbook one.
    differing_rows : tuple of int
        The positions in X of the rows that ``differing_predictions`` counts.
    optimal_model : estimator, Pipeline or FileModel
        One of svmqp's estimators, fitted to the same problem. It takes the same input as the
        audited model, and shares any fitted steps with it.
    """

    objective: float
    certificate: Certificate
    excess: float
    differing_predictions: int
    verdict: str
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    differing_rows: tuple[int, ...] = ()
    optimal_model: Any = field(default=None, compare=False)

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
    y: Any = None,
    sample_weight: Any = None,
    *,
    tol: float = 1e-6,
    time_limit: float | None = None,
) -> Audit:
    """Recompute a fitted model's objective, and compare it with the proven optimum.

    Parameters
    ----------
    model : fitted SVC, NuSVC, SVR, NuSVR, OneClassSVM, LinearSVC, LinearSVR or SVM
        Ours or scikit-learn's: bare, at the end of a ``Pipeline``, or a search's best estimator.
        Or what ``load`` returned.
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
    limits_of(tol, time_limit)
    fitted = read_fitted(model)
    if fitted.unstated:
        raise InputError(
            f"{fitted.name} does not hold its {fitted.unstated[0]}. Check the file with "
            "'svmqp gap', which takes that as a flag."
        )
    rows = training_rows(fitted, X, y, sample_weight)
    return audit_parts(fitted, rows, subproblems(fitted, rows), tol, time_limit)


def audit_parts(
    fitted: Fitted,
    rows: TrainingRows,
    parts: list[Subproblem],
    tol: float,
    time_limit: float | None,
) -> Audit:
    """Find the optimum, to a tenth of ``tol`` so that its own gap does not decide the verdict."""
    objectives = [part.objective or part.proof(tol / 10).upper for part in parts]
    for number, objective in enumerate(objectives):
        check_objective(fitted, number, objective)
    best = optimal_estimator(fitted, rows, parts, tol / 10, time_limit)
    findings = []
    for part, objective, certificate in zip(parts, objectives, best.certificates_, strict=True):
        excess = _excess(part.problem, objective, certificate.dual)
        findings.append(Finding(part.name, objective, certificate, excess))
    differing = differences(fitted.model, record_of(best), rows)
    worst = max(findings, key=lambda finding: finding.excess)
    notes = fitted.notes
    if reads_wrong_columns(fitted, rows):
        notes += (_WRONG_COLUMNS,)
    return Audit(
        objective=worst.objective,
        certificate=worst.certificate,
        excess=worst.excess,
        differing_predictions=len(differing.rows),
        verdict=_verdict(worst, len(findings), differing, tol),
        findings=tuple(findings),
        notes=notes,
        differing_rows=tuple(differing.rows.tolist()),
        optimal_model=taking_the_same_input(fitted, best),
    )


def _excess(problem: Problem, objective: float, lower: float) -> float:
    # Where r ≠ 0, the optimum may be negative, and P(0) is no floor.
    size = abs(lower) if problem.r.any() else lower - problem.baseline
    if size > 0:
        return max((objective - lower) / size, 0.0)
    return math.inf if objective > max(lower, problem.baseline) else 0.0


def _share(excess: float) -> str:
    return f"{excess:,.1%}" if _SMALL_EXCESS <= excess < math.inf else f"{excess:.1e}"


def _verdict(worst: Finding, problems: int, changes: Differences, tol: float) -> str:
    where = f" on {worst.name}, the worst of {problems} problems" if problems > 1 else ""
    size = _share(worst.excess)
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
    word = "Nearly optimal" if worst.excess < _SMALL_EXCESS else "Not optimal"
    return f"{word}: the objective is {at_most}{size} above the optimum{where}. {changes}"
