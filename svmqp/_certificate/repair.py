"""Making a solver's λ feasible, to rounding: of the right sign, with P*(λ) finite and Bᵀλ = r."""

from __future__ import annotations

import numpy as np

from svmqp._problem.problem import Problem
from svmqp._rounding import EPS

# A tube is closed if Σ|β| is below this share of r. Any share that is safely below 1 would do, and
# an open tube has Σ|β| = r to the solver's accuracy.
_CLOSED_TUBE = 0.999
# A sum within this share of its target is left alone, since a repair would round as much. What it
# misses by is measured in the lower bound.
_NEAR_ENOUGH = 4 * EPS


def feasible(problem: Problem, lam: np.ndarray, xi: np.ndarray, delta: float | None) -> np.ndarray:
    """A feasible λ near the given one. The solver's slacks and δ are hints."""
    s, C = problem.weights, problem.C
    lam = problem.penalty.repaired(problem.penalty.clipped(lam.copy()), s, C, xi, delta)
    if problem.nu is None:
        return _balanced(lam, problem.y) if problem.groups else lam
    if problem.copies == 2 and lam.sum() < _CLOSED_TUBE * problem.r[-1]:
        lam = _with_both_raised(lam, problem.r[-1], C * s)
    for mask, total in problem.groups:
        lam[mask] = _with_sum(lam[mask], abs(total), C * s[mask])
    return lam


def _balanced(lam: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Scaling down the heavier sign of y·λ gives yᵀλ = 0, and cannot make P*(λ) infinite."""
    beta = y * lam
    positive, negative = float(np.maximum(beta, 0).sum()), -float(np.minimum(beta, 0).sum())
    if not abs(positive - negative) > EPS * (positive + negative):
        return lam
    if positive > negative:
        lam[beta > 0] *= negative / positive
    else:
        lam[beta < 0] *= positive / negative
    return lam


def _with_sum(lam: np.ndarray, total: float, ceiling: np.ndarray) -> np.ndarray:
    """λ with this sum, between zero and the ceiling."""
    excess = float(lam.sum()) - total
    if abs(excess) <= _NEAR_ENOUGH * total:
        return lam
    room = lam if excess > 0 else ceiling - lam
    # So that zeros stay zeros, the rows between their bounds make up the difference if they can,
    # and failing that the support vectors.
    is_support = lam > 0
    for movable in (is_support & (lam < ceiling), is_support):
        if (room * movable).sum() >= abs(excess):
            room = room * movable
            break
    return np.clip(lam - room * (excess / max(room.sum(), abs(excess))), 0, ceiling)


def _with_both_raised(lam: np.ndarray, total: float, ceiling: np.ndarray) -> np.ndarray:
    """A regression's λ, with its sum raised towards ``total`` and each row's β left as it is."""
    lack = total - float(lam.sum())
    room = np.tile(np.minimum(*np.split(ceiling - lam, 2)), 2)
    return np.minimum(lam + room * (lack / max(room.sum(), lack)), ceiling)


def with_closed_tube(problem: Problem, lam: np.ndarray) -> tuple[Problem, np.ndarray]:
    """For ν-SVR whose tube has closed, the problem with ε = 0 and λ for it. Otherwise no change.

    A row's two multipliers enter the dual's value only through their difference β. If Σ|β| is short
    of r, then Σλ = r can be met by raising both multipliers of some rows. They have room for that,
    since ν ≤ 1 and the two have one bound. So a lower bound for the problem with ε = 0 is one for
    ν-SVR, and it keeps the digits of β that raising the multipliers would take.
    """
    if problem.nu is None or problem.targets is None or problem.spends_budget:
        return problem, lam
    beta = problem.fold(problem.y * lam)
    if not np.abs(beta).sum() < _CLOSED_TUBE * problem.r[-1]:
        return problem, lam
    return problem.without_tube(), np.maximum(problem.y * problem.unfold(beta), 0)
