"""Asking for slightly more margin, where violations too small to matter keep the gap open.

At a hard margin or a huge C, any violation is dear. A plain classifier is rescaled to lose them.
Other models are solved again with every wanted margin raised, which costs the rise times Σλ.
"""

from __future__ import annotations

from svmqp._certificate.certificate import Proof

# The share of ``tol`` that the rise may cost. The rest is left for the solver.
_SHARE_OF_TOL = 1 / 4


def useful_rise(proof: Proof) -> float:
    """How far to raise the margins of an uncertified proof's problem. Zero if it would not help."""
    problem, total = proof.problem, float(proof.bound.lam.sum())
    if problem.penalty.is_signed:  # A row would pay for passing the margin too.
        return 0.0
    free_slack = problem.penalty.free_slack  # It moves the margin that rescaling aims at.
    if (problem.is_scalable and not free_slack) or problem.nu is not None or not total:
        return 0.0
    _, lower = proof.above_baseline
    rise = _SHARE_OF_TOL * proof.tol * lower / total
    return rise if problem.slacks(proof.model.margins).max() < free_slack + rise else 0.0
