"""The lower bound: mᵀλ + hᵀμ − ½‖Σ λ y x + Gᵀμ‖² − P*(λ), at a λ that has been made feasible.

In float64 the repaired λ is feasible only to rounding. The bound is the value at an exactly
feasible point beside it: the distance between the two is measured, and counted against the bound.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._certificate.upper import Model
from svmqp._problem.problem import Problem
from svmqp._rounding import EPS, UNDERFLOW, UNIT, long_dot, unwrapped

# The last sums, and a λ that passes the limits of P* by a few roundings and so is scaled down.
_LAST_ROUNDINGS = 16
# Any share that is safely below 1 would do. An open tube has Σ|β| = r to the solver's accuracy.
_CLOSED_TUBE = 0.999


@dataclass(frozen=True, eq=False)
class Bound:
    """A feasible dual point, the value that it proves, and how much of that rounding cost."""

    value: float
    lam: np.ndarray
    delta: float | None
    mu: np.ndarray | None = None
    rounding: float = 0.0


def feasible(problem: Problem, lam: np.ndarray, xi: np.ndarray, delta: float | None) -> np.ndarray:
    """λ within the limits of its penalty, and with Bᵀλ = r."""
    s, C = problem.weights, problem.C
    lam = problem.penalty.repaired(np.maximum(lam, 0), s, C, xi, delta)
    if problem.nu and problem.copies == 2 and lam.sum() < _CLOSED_TUBE * problem.r[-1]:
        lam = _with_both_raised(lam, problem.r[-1], C * s)
    for mask, total in problem.groups:
        if total:
            lam[mask] = _with_sum(lam[mask], abs(total), C * s[mask])
            continue
        positive = problem.y > 0
        totals = float(lam[~positive].sum()), float(lam[positive].sum())
        if abs(totals[0] - totals[1]) > EPS * sum(totals):
            # Scaling down the heavier class restores the balance without leaving the box.
            lam[positive if totals[1] > totals[0] else ~positive] *= min(totals) / max(totals)
    return lam


def with_closed_tube(problem: Problem, lam: np.ndarray) -> tuple[Problem, np.ndarray]:
    """For ν-SVR whose tube has closed, the problem with ε = 0 and λ for it. Otherwise no change.

    A row's two multipliers enter the dual's value only through their difference β. If Σ|β| is short
    of r, the optimum has ε = 0, and Σλ = r can be met by raising both multipliers of some rows.
    They have room for that, since ν ≤ 1. So a bound for the problem with ε = 0 is one for ν-SVR,
    and it keeps the digits of β that raising the multipliers would take.
    """
    if problem.nu is None or problem.targets is None or problem.spends_budget:
        return problem, lam
    beta = problem.fold(problem.y * lam)
    if not np.abs(beta).sum() < _CLOSED_TUBE * problem.r[-1]:
        return problem, lam
    return problem.without_tube(), np.maximum(problem.y * problem.unfold(beta), 0)


def _with_both_raised(lam: np.ndarray, total: float, ceiling: np.ndarray) -> np.ndarray:
    """A regression's λ, with its sum raised towards ``total`` and each row's β left as it is."""
    lack = total - float(lam.sum())
    room = np.tile(np.minimum(*np.split(ceiling - lam, 2)), 2)
    return np.minimum(lam + room * (lack / max(room.sum(), lack)), ceiling)


def _with_sum(lam: np.ndarray, total: float, ceiling: np.ndarray) -> np.ndarray:
    """Rows between their bounds make up any difference if they can, so that zeros stay zeros."""
    excess = float(lam.sum()) - total
    if abs(excess) <= 4 * EPS * total:
        return lam
    room = lam if excess > 0 else ceiling - lam
    free = room * ((lam > 0) & (lam < ceiling))
    room = next((each for each in (free, room * (lam > 0)) if each.sum() >= abs(excess)), room)
    return np.clip(lam - room * (excess / max(room.sum(), abs(excess))), 0, ceiling)


def floor_of(problem: Problem) -> float:
    """A lower bound that needs no solver: λ = 0 proves P(0), and ν-SVR's λ⁺ = λ⁻ proves zero."""
    if problem.is_homogeneous:
        return -math.inf
    return problem.baseline - EPS * abs(problem.baseline)


def lower_bound(
    problem: Problem, lam: np.ndarray, mu: np.ndarray | None, model: Model, precision: int
) -> Bound:
    """The dual's value at a repaired λ and its best δ. The model only gives hints."""
    gain, rounding = long_dot(lam, problem.margins)
    shift = _Shift(problem, lam)
    rounding += shift.effect(np.abs(problem.margins))
    rounding += unwrapped(np.sum(lam * problem.margin_rounding, axis=-1))
    if problem.linear:
        mu, norm, norm_error = _linear_norm(problem, lam, mu, shift, precision)
    else:
        beta, expansion = problem.fold(problem.y * lam), model.expansion
        if not np.array_equal(beta, expansion.coefficients):
            expansion = problem.gram.expand(beta, precision)
        sizes = np.abs(expansion.scores) + expansion.score_error
        lengths = shift.effect(problem.unfold(problem.gram.lengths))
        norm = expansion.norm
        norm_error = expansion.norm_error + 2 * shift.effect(problem.unfold(sizes)) + lengths**2
    if problem.constraints and mu is not None:
        room = problem.constraints.room(model.coefficients)
        more, error = long_dot(mu, problem.constraints.h - room)
        gain, rounding = gain + more, rounding + error + UNIT * (abs(gain) + abs(more))
    gain, norm = gain - rounding, norm + norm_error
    if problem.penalty.hard:
        # Any multiple of λ is feasible here, and this is the value at the best one.
        factor = gain / norm if gain > 0 and norm > UNDERFLOW else 0.0
        value = factor * gain / 2 * (1 - _LAST_ROUNDINGS * UNIT)
        return Bound(float(value), lam, None, mu, factor * (rounding + factor * norm_error / 2))
    xi = problem.slacks(model.margins)
    term = problem.penalty.conjugate(lam, problem.weights, problem.C, xi)
    last = _LAST_ROUNDINGS * UNIT * (abs(gain) + norm + abs(term.value))
    value = unwrapped(np.fmax(gain - norm / 2 - term.value - last, floor_of(problem)))
    return Bound(value, lam, term.delta, mu, rounding + norm_error / 2)


class _Shift:
    """The step from λ to an exactly feasible point, whose entries add up to at most ``size``."""

    def __init__(self, problem: Problem, lam: np.ndarray) -> None:
        self.lam, self.total = lam, unwrapped(lam.sum(axis=-1))
        # With r = 0 the heavier class is scaled down. Otherwise any row may have to move.
        self.proportional = problem.nu is None
        self.size = UNIT * self.total * ((problem.copies - 1) + (0 if self.proportional else 35))
        for mask, total in problem.groups:
            reached, error = long_dot(lam if len(problem.groups) == 1 else lam * mask, problem.y)
            self.size += 1.01 * (abs(reached - total) + error)

    def effect(self, sizes: np.ndarray) -> Any:
        """At least |step|·sizes."""
        if not self.proportional:
            return self.size * unwrapped(sizes.max(axis=-1))
        return unwrapped(
            2 * self.size / np.fmax(self.total, UNDERFLOW) * np.vecdot(self.lam, sizes)
        )


def _linear_norm(
    problem: Problem, lam: np.ndarray, mu: np.ndarray | None, shift: _Shift, precision: int
) -> tuple[np.ndarray | None, float, float]:
    """The best μ, ‖Σ λ y x + Gᵀμ‖², and a bound on the error in that."""
    linear, constraints = problem.linear, problem.constraints
    assert linear is not None
    w, error = linear.bounded_combination(problem.fold(problem.y * lam), precision)
    error = error + shift.size * linear.column_max
    if constraints:
        mu = constraints.multipliers(w, mu)
        error += (constraints.general + 4) * UNIT * (np.abs(w) + abs(constraints.G).T @ mu)
        w = w + constraints.G.T @ mu
    norm = float(w @ w)
    return (
        mu,
        norm,
        float(error @ (2 * np.abs(w) + error)) + (np.count_nonzero(w) + 1) * UNIT * norm,
    )
