"""Why an answer is not certified, as far as that is known, and what to do about it."""

from __future__ import annotations

import math

import numpy as np

from svmqp._certificate.certificate import Proof
from svmqp._exceptions import ClassesError, InputError, setting
from svmqp._solvers.contract import Claim, Limits

# An optimum below this share of (Σ λ ‖x‖)² cannot be told from zero.
_VANISHED = 1e-12


def diagnosis_of(proof: Proof, solver: str, claim: str, limits: Limits) -> str:
    """The warning for an uncertified proof. Where no model could be of use, it raises."""
    problem, tol, out_of_time = proof.problem, limits.tol, limits.seconds_left() <= 0
    slack = problem.total_slack(proof.model.margins)
    feasible = problem.constraints is None or problem.constraints.are_met(proof.model.coefficients)
    if out_of_time:
        cause = (
            "The time limit was reached, and this is the best model so far. "
            f"Raise {setting('time_limit')}."
        )
    elif not feasible:
        cause = "The model does not meet the constraints. Widen them, or try another solver."
    elif proof.upper == math.inf and not problem.penalty.hard:
        raise InputError(
            f"The penalty {problem.penalty.name} overflows float64: the total slack is about "
            f"{slack:.4g}. Use a gentler F; for Exp, set scale near that figure."
        )
    elif proof.upper < proof.bound.value:
        cause = (
            "The lower bound is above the upper one, which disproves an assumption. Check that "
            "the kernel is positive semidefinite, and that the penalty is convex."
        )
    elif claim == Claim.LIMIT:
        cause = f"Solver {solver} stopped at its limit of iterations. Raise that limit"
        cause += "." if limits.seconds_left() == math.inf else f", or {setting('time_limit')}."
    elif proof.upper == math.inf:
        cause = f"Solver {solver} stopped making progress."
    elif problem.penalty.moves_delta and slack * problem.penalty.F.growth(slack) > 20:
        cause = (
            f"F is too steep for float64 at the total slack of {slack:.4g}. Use a gentler F; "
            "for Exp, set scale near that figure."
        )
    elif problem.gram.defect and proof.limited_by_rounding(tol):
        cause = (
            f"The kernel matrix misses being semidefinite by {problem.gram.defect:.1e} of its "
            "diagonal, which counts against the gap. Give it more digits, lower C, or raise tol."
        )
    elif tol < 1e-13 or proof.limited_by_rounding(tol):
        cause = (
            f"Rounding in float64 is allowed for, and adds about {min(proof.rounding, 1):.0e} to "
            "this model's gap. Centre and scale the features, lower C, or raise tol."
        )
    else:
        ending = "called its answer optimal" if claim == Claim.OPTIMAL else "stalled"
        cause = f"Solver {solver} {ending}. Scale the features, lower C, or try another solver."
    if problem.penalty.hard and proof.upper == math.inf:
        model = "separating model" if problem.task == "classification" else "model within epsilon"
        cause += (
            f" No {model} was found, nor proof that there is none. "
            "A soft penalty, such as 'l1', always has a solution."
        )
    miss = f"the proven relative gap is {proof.gap:.1e}, above {setting('tol', tol)}"
    return f"Not certified: {miss}. {cause}"


def refuse_vanished(proof: Proof) -> None:
    """With ν the optimum is −½‖w‖², so a lower bound of nearly zero proves that w = 0."""
    problem = proof.problem
    if not problem.is_homogeneous or proof.upper < 0:
        return
    size = float(proof.bound.lam @ problem.gram.lengths) ** 2
    if np.abs(proof.bound.value) <= _VANISHED * size:
        overlap = "the classes overlap too much for it"
        if problem.task == "one_class":
            overlap = "the rows surround the origin of the kernel's feature space"
        other = "gamma" if problem.kernel.separates_distinct_rows else "use a kernel such as 'rbf'"
        raise ClassesError(
            f"nu={problem.nu:g} is too small: {overlap}, so that the optimum has w = 0 and ρ = 0, "
            f"to within rounding, and predicts nothing. Raise nu, or {other}."
        )
