"""Why an answer is not certified, as far as that is known, and what to do about it.

Advice names only settings that the model has, and only changes that would help on this data.
"""

from __future__ import annotations

import math

import numpy as np

from svmqp._certificate.certificate import Proof
from svmqp._certificate.constant import is_hidden_by_constant
from svmqp._driver.vanishing import is_too_small_to_prove
from svmqp._exceptions import InputError, setting
from svmqp._kernels.kernel import dense
from svmqp._problem.problem import Problem
from svmqp._problem.tasks import TASKS
from svmqp._solvers.contract import Attempt, Claim, Limits

# F is called steep where a relative change in the total slack changes F′ this many times as much.
_STEEP = 20
# Rounding keeps nearly every gap above this.
_FINEST_TOL = 1e-13
# Numbers are well scaled if their spread is within this factor of one, and their mean within this
# many spreads of zero. That is judged on a sample of about this many entries.
_WELL_SCALED, _SAMPLED_ENTRIES = 100, 1_000_000
# An RBF kernel is nearly constant if γ times the mean squared distance of the rows is below this.
_FLAT_KERNEL = 0.5


def diagnosis_of(proof: Proof, solver: str, attempt: Attempt, limits: Limits) -> str:
    """The warning for an uncertified proof. Where no model could be of use, it raises."""
    miss = f"the proven relative gap is {proof.gap:.1e}, above {setting('tol', limits.tol)}"
    cause = _cause(proof, solver, attempt, limits)
    if proof.problem.penalty.hard and proof.upper == math.inf:
        cause += f" {_undecided_hard_margin(proof.problem)}"
    return f"Not certified: {miss}. {cause}"


def _cause(proof: Proof, solver: str, attempt: Attempt, limits: Limits) -> str:
    problem, tol = proof.problem, limits.tol
    slack = problem.total_slack(proof.model.margins)
    if limits.seconds_left() <= 0:
        return (
            "The time limit was reached, and this is the best model so far. "
            f"Raise {setting('time_limit')}."
        )
    if problem.constraints and not problem.constraints.are_met(proof.model.coefficients):
        return "The model does not meet the constraints. Widen them, or try another solver."
    if proof.upper == math.inf and not problem.penalty.hard:
        raise InputError(
            f"The penalty {problem.penalty.name} overflows float64: the total slack is about "
            f"{slack:.4g}. Use a gentler F; for Exp, set scale near that figure."
        )
    if proof.upper < proof.bound.value:
        return (
            "The lower bound is above the upper one, which disproves an assumption. Check that "
            "the kernel is positive semidefinite, and that the penalty is convex."
        )
    if attempt.point is not None and attempt.point.lam is None and attempt.claim != Claim.LIMIT:
        return (
            f"Solver {solver} gave no multipliers, so the lower bound is the trivial one, however "
            "good the model is. Return them as the point's lam."
        )
    is_past_float64 = is_too_small_to_prove(proof, tol) or _is_rounded_at_level(proof)
    if attempt.claim == Claim.LIMIT and not is_past_float64:
        cause = f"Solver {solver} stopped at its limit of iterations. Raise that limit"
        if limits.seconds_left() == math.inf:
            return f"{cause}."
        return f"{cause}, or {setting('time_limit')}."
    if proof.upper == math.inf:
        return f"Solver {solver} stopped making progress."
    if problem.penalty.moves_delta and slack * problem.penalty.F.growth(slack) > _STEEP:
        return (
            f"F is too steep for float64 at the total slack of {slack:.4g}. Use a gentler F; "
            "for Exp, set scale near that figure."
        )
    return _numerical_cause(proof, solver, attempt.claim, tol)


def _numerical_cause(proof: Proof, solver: str, claim: str, tol: float) -> str:
    problem = proof.problem
    cures, looser = _conditioning_cures(problem), f"raise {setting('tol')}"
    if is_too_small_to_prove(proof, tol):
        return (
            f"At {setting('nu', problem.nu)} the classes overlap so much that w and the margin are "
            f"nearly zero, and are lost in rounding. {_one_of(cures)}"
        )
    if _is_rounded_at_level(proof):
        return (
            f"The targets are near {problem.level:.3g}, where float64 rounds the intercept and "
            "each prediction by more than the gap allows. "
            + _one_of(["subtract the targets' mean from them", looser])
        )
    if is_hidden_by_constant(problem, proof.upper, tol):
        return (
            f"Even with no slack the penalty has terms that round by up to "
            f"{problem.penalty.baseline_error(problem.C):.1g}, which hides the rest. "
            + _one_of(["leave any constant out of your loss, F or P", looser])
        )
    if problem.gram.defect and proof.limited_by_rounding(tol):
        return (
            f"The kernel matrix misses being semidefinite by {problem.gram.defect:.1e} of its "
            "diagonal, which counts against the gap. "
            + _one_of(["give it more digits", *cures, looser])
        )
    if tol < _FINEST_TOL or proof.limited_by_rounding(tol):
        return (
            f"Rounding in float64 is allowed for, and adds about {min(proof.rounding, 1):.0e} to "
            f"this model's gap. {_one_of([*cures, looser])}"
        )
    ending = "called its answer optimal" if claim == Claim.OPTIMAL else "stalled"
    return f"Solver {solver} {ending}. {_one_of([*cures, 'try another solver'])}"


def _is_rounded_at_level(proof: Proof) -> bool:
    """Whether moving every score by one last bit at the targets' level could explain the gap."""
    effect = math.ulp(proof.problem.level) * float(proof.bound.lam.sum())
    return bool(proof.problem.level) and proof.upper - proof.bound.value < 2 * effect


def _undecided_hard_margin(problem: Problem) -> str:
    soft = "A soft penalty, such as 'l1', always has a solution."
    if problem.epsilon == 0:
        return (
            "In float64 a model seldom meets every target exactly. "
            f"Raise {setting('epsilon')} above zero. {soft}"
        )
    model = "separating model" if TASKS[problem.task].has_classes else "model within epsilon"
    return f"No {model} was found, nor proof that there is none. {soft}"


def failure_advice(problem: Problem) -> str:
    """What to try when ``auto`` has found no point at all."""
    return _one_of([*_conditioning_cures(problem), "try a solver by name"])


def _conditioning_cures(problem: Problem) -> list[str]:
    """The changes that would leave this problem's arithmetic more digits."""
    kernel, cures = problem.kernel, []
    if kernel.has_formula:
        step = max(problem.gram.n * problem.d // _SAMPLED_ENTRIES, 1)
        sample = dense(problem.X[::step])
        if not _is_well_scaled(sample):
            cures.append("centre and scale the features")
        mean_squared_distance = 2 * sample.var(axis=0).sum()
        if kernel.separates_distinct_rows and kernel.gamma * mean_squared_distance < _FLAT_KERNEL:
            cures.append(f"raise {setting('gamma')}")
    targets = problem.targets
    if targets is not None and (problem.level or not _is_well_scaled(targets[:, None])):
        cures.append("centre and scale the targets")
    if "degree" in kernel.settings and kernel.degree > 2:
        cures.append(f"lower {setting('degree')}")
    if problem.is_homogeneous:  # There C only scales the objective.
        if _can_raise_nu(problem):
            cures.append(f"raise {setting('nu')}")
    elif problem.penalty.hard:
        cures.append("use a soft penalty")
    else:
        cures.append(f"lower {setting('C')}")
    return cures


def _can_raise_nu(problem: Problem) -> bool:
    """Whether every group's multipliers have room for a noticeably larger sum."""
    shares = [abs(total) / problem.weights[mask].sum() for mask, total in problem.groups]
    return max(shares) < 0.99 * problem.C


def _is_well_scaled(columns: np.ndarray) -> bool:
    means, spreads = np.abs(columns.mean(axis=0)), columns.std(axis=0)
    is_near_zero = means <= _WELL_SCALED * np.where(spreads > 0, spreads, 1.0)
    # A column of small spread does no harm beside larger ones.
    return bool(is_near_zero.all() and 1 / _WELL_SCALED <= spreads.max() <= _WELL_SCALED)


def _one_of(cures: list[str]) -> str:
    """A sentence that offers each of these."""
    if not cures:
        return "Use another kernel."
    text = cures[-1]
    if len(cures) > 1:
        text = f"{', '.join(cures[:-1])}, or {text}"
    return f"{text[0].upper()}{text[1:]}."
