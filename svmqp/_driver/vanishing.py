"""Seeing that the optimum of ν-SVC or of one class has w = 0, or a w too small to prove.

The optimum of these problems is −½‖w‖², so any feasible λ shows that ‖w‖ ≤ ‖Σ λ y x‖. Where the
terms of that sum cancel to their last digits, no solver can do better, and none need be tried.
"""

from __future__ import annotations

import numpy as np

from svmqp._certificate.cancelling import CANCELLED, cancels, squared_size
from svmqp._certificate.certificate import Proof
from svmqp._exceptions import ClassesError, setting
from svmqp._problem.problem import Problem
from svmqp._problem.tasks import TASKS
from svmqp._rounding import UNIT

_NO_MODEL = "the optimum has w = 0 and ρ = 0, to within rounding, and predicts nothing"


def is_hopeless(proof: Proof, tol: float) -> bool:
    """Whether w is so near zero that no other solver could earn a certificate."""
    problem = proof.problem
    if not problem.is_homogeneous:
        return False
    if problem.linear:
        return cancels(problem, proof.bound.lam)
    # Any kernel model with a negative objective has a margin, and is as good as can be shown.
    is_settled = proof.upper < 0 or abs(proof.bound.value) <= 2 * proof.bound.rounding
    return is_settled and is_too_small_to_prove(proof, tol)


def is_too_small_to_prove(proof: Proof, tol: float) -> bool:
    """Whether one rounding of each coefficient of Σ β K is more than ``tol`` of the objective."""
    problem = proof.problem
    if problem.linear or not (problem.is_homogeneous and TASKS[problem.task].has_classes):
        return False
    # A tol near the rounding of every fit is another cause.
    share = UNIT / max(tol, 1e-8)
    return abs(proof.bound.value) < share * squared_size(problem, proof.bound.lam)


def refuse_equal_means(problem: Problem) -> None:
    """Raise if w = 0 at every ν. With explicit features this is cheap enough to try first."""
    if not problem.is_homogeneous or not cancels(problem, _in_proportion_to_weights(problem)):
        return
    fact = "The rows' mean is the origin"
    if TASKS[problem.task].has_classes:
        fact = "The classes have the same mean"
    raise ClassesError(
        f"{fact} in the kernel's feature space, so at every nu {_NO_MODEL}. "
        f"To get a model, {_other_kernel(problem)}."
    )


def refuse_vanished(proof: Proof) -> None:
    """Raise if the best model found is no better than w = 0, and λ shows that none is."""
    problem = proof.problem
    if not problem.is_homogeneous or proof.upper < 0:
        return
    refuse_equal_means(problem)
    if abs(proof.bound.value) > CANCELLED * squared_size(problem, proof.bound.lam):
        return
    overlap = "the rows surround the origin of the kernel's feature space"
    if TASKS[problem.task].has_classes:
        overlap = "the classes overlap too much for it"
    raise ClassesError(
        f"{setting('nu', problem.nu)} is too small: {overlap}, so that {_NO_MODEL}. "
        f"Raise {setting('nu')}, or {_other_kernel(problem)}."
    )


def _other_kernel(problem: Problem) -> str:
    if problem.kernel.separates_distinct_rows:
        return f"raise {setting('gamma')}"
    return "use a kernel such as 'rbf'"


def _in_proportion_to_weights(problem: Problem) -> np.ndarray:
    """The λ that spreads each group's total evenly. A multiple of it is feasible at every ν."""
    lam = np.zeros(problem.n)
    for mask, total in problem.groups:
        lam[mask] = abs(total) * problem.weights[mask] / problem.weights[mask].sum()
    return lam
