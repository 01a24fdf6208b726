"""Asking for slightly more margin, where violations too small to matter keep the gap open.

At a hard margin or a huge C, any violation is dear. A plain classifier is rescaled to lose them.
Other models are solved again with every wanted margin raised, which costs the rise times Σλ.
"""

from __future__ import annotations

from svmqp._certificate.certificate import Proof
from svmqp._problem.problem import Problem
from svmqp._solvers.contract import Limits

# The share of ``tol`` that the rise may cost. The rest is left for the solver.
_SHARE_OF_TOL = 1 / 4


def tightened(proof: Proof, limits: Limits) -> Problem | None:
    """The proof's problem with raised margins, or None if solving that would not help."""
    problem, total = proof.problem, float(proof.bound.lam.sum())
    if proof.gap <= limits.tol or limits.seconds_left() <= 0:
        return None
    free_slack = problem.penalty.free_slack  # It moves the margin that rescaling aims at.
    if (problem.is_scalable and not free_slack) or problem.nu is not None or not total:
        return None
    _, lower = proof.above_baseline
    rise = _SHARE_OF_TOL * limits.tol * lower / total
    if problem.slacks(proof.model.margins).max() < free_slack + rise:
        return problem.with_margins(problem.margins + rise)
    return None
