"""The lower bound, and why it holds. Every model is stated as

    minimise ½‖w‖² + P(ξ) − rᵀc   subject to   y <w, x> − B c + ξ ≥ m,   ξ ≥ 0,   G w ≥ h.

Call multipliers *feasible* if λ ≥ 0, μ ≥ 0 and Bᵀλ = r. Take any such, and put v = Σ λ y x + Gᵀμ.
Then every (w, c, ξ) that meets the constraints also meets these three inequalities:

    <w, v> − rᵀc + λᵀξ ≥ mᵀλ + hᵀμ      the constraints, times their multipliers and added up
    ½‖w‖² − <w, v>     ≥ −½‖v‖²         because ‖w − v‖² ≥ 0
    P(ξ) − λᵀξ         ≥ −P*(λ)         P*(λ) is by definition the largest value of λᵀξ − P(ξ)

The left sides add up to the objective. So the sum of the right sides,

    mᵀλ + hᵀμ − ½‖v‖² − P*(λ),

is below the objective of every model, and so below the optimum. This is weak duality. It asks
nothing of λ and μ but feasibility, which is why no solver has to be trusted.

With the elastic net R(w) in place of ½‖w‖², its conjugate R*(v) replaces ½‖v‖² in the same way.
Under a signed loss each margin's constraint is an equality, so ξ and λ may take either sign.

Floating point leaves two things to do. Each of the three terms is moved against the bound by its
worst rounding. And a repaired λ is feasible only to rounding, so the bound is for an exactly
feasible point beside it, which is never formed: see ``_StepToFeasible``.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._certificate.model import R_ROUNDINGS, ScoredModel
from svmqp._penalties import elastic_net
from svmqp._problem.problem import Problem
from svmqp._rounding import EPS, UNDERFLOW, UNIT, long_dot, unwrapped

# A penalty's conjugate lets λ pass its bound by this many roundings: the 8 that it allows, and 4 in
# its own test. What it returns is P* at λ scaled down by as much.
_PAST_BOUND_ROUNDINGS = 12
# That scaling takes the same share off mᵀλ + hᵀμ, and only shortens v. Then each term is rounded
# once as its error is added to it, and at most 3 times in the last line's subtractions.
_LAST_ROUNDINGS = _PAST_BOUND_ROUNDINGS + 1 + 3
# A conjugate is taken within that many roundings of λ, and so within twice as many of the scaled λ.
_SIGNED_ROUNDINGS = 2 * _PAST_BOUND_ROUNDINGS
# With ν the sums of λ are fixed, so what is taken off some multipliers to bring them within their
# bounds must be added to others. And the sums have to reach the exact r, not the stored one.
_NU_STEP_ROUNDINGS = 2 * _PAST_BOUND_ROUNDINGS + R_ROUNDINGS
# Covers the rounding of Σλ, by which a step is divided: n·UNIT is below 1% for any n up to 1e13.
_SUM_ALLOWANCE = 1.01
# Scaling λ down by less than this share is not worth another product with the rows.
_NEGLIGIBLE_SHARE = 1e-12


@dataclass(frozen=True, eq=False)
class Bound:
    """A feasible dual point, the value that it proves, and how much of that rounding cost."""

    value: float
    lam: np.ndarray
    delta: float | None
    mu: np.ndarray | None = None
    rounding: float = 0.0


def lower_bound(
    problem: Problem, lam: np.ndarray, mu: np.ndarray | None, model: ScoredModel, precision: int
) -> Bound:
    """The dual's value at a repaired λ and its best δ. The model only gives hints."""
    if problem.l1_ratio:
        return _with_elastic_net(problem, lam, mu, model, precision)
    step = _StepToFeasible(problem, lam)
    if problem.linear:
        mu, v, error = _combination(problem, lam, mu, step, precision)
        norm, norm_error = _linear_norm(v, error)
    else:
        norm, norm_error = _kernel_norm(problem, lam, model, step, precision)
    gain, gain_error = _gain(problem, lam, mu, model, step)
    gain = gain - gain_error  # At most mᵀλ + hᵀμ
    norm = norm + norm_error  # At least ‖v‖²

    if problem.penalty.hard:
        # P* is zero for every λ, so t·λ is feasible too. It gives t·gain − t²·norm/2, which is
        # largest at this t. Forming that value takes 6 roundings.
        t = gain / norm if gain > 0 and norm > UNDERFLOW else 0.0
        value = t * gain / 2 * (1 - _LAST_ROUNDINGS * UNIT)
        return Bound(float(value), lam, None, mu, t * (gain_error + t * norm_error / 2))

    value, delta = _less_conjugates(problem, step, model, gain, norm / 2)
    return Bound(value, lam, delta, mu, gain_error + norm_error / 2)


def _less_conjugates(
    problem: Problem, step: _StepToFeasible, model: ScoredModel, gain: Any, of_weights: Any
) -> tuple[Any, Any]:
    """``gain`` less the weights' term and P*(λ), or the floor if that is higher. And the δ."""
    lam, xi = step.lam, problem.slacks(model.margins)
    conjugate = problem.penalty.conjugate(lam, problem.weights, problem.C, xi)  # At least P*(λ)
    last_error = _LAST_ROUNDINGS * UNIT * (abs(gain) + 2 * of_weights + abs(conjugate.value))
    if problem.penalty.is_signed:  # Its terms may rise as the multipliers are scaled down.
        last_error += (step.share + _SIGNED_ROUNDINGS * UNIT) * conjugate.size
    value = gain - of_weights - conjugate.value - last_error
    return unwrapped(np.fmax(value, floor_of(problem))), conjugate.delta


def _with_elastic_net(
    problem: Problem, lam: np.ndarray, mu: np.ndarray | None, model: ScoredModel, precision: int
) -> Bound:
    """At a ratio of 1 the dual needs ‖v‖∞ ≤ 1, so the multipliers are scaled down until it holds.

    That scaling rounds, and may leave a little to do. The rest of the dual is concave and is at
    least the floor at λ = 0, so t·λ proves the share t of the way from the floor to λ's value.
    """
    ratio, step = problem.l1_ratio, _StepToFeasible(problem, lam)
    mu, v, error = _combination(problem, lam, mu, step, precision)
    share = elastic_net.feasible_share(v, error, ratio)
    lost_share = elastic_net.feasible_share(v, 0.0, ratio) - share
    unscaled_gain = abs(float(lam @ problem.margins))
    if share < 1 - _NEGLIGIBLE_SHARE:
        lam = share * lam
        step = _StepToFeasible(problem, lam)
        mu, v, error = _combination(
            problem, lam, None if mu is None else share * mu, step, precision
        )
        share = elastic_net.feasible_share(v, error, ratio)
    gain, gain_error = _gain(problem, lam, mu, model, step)
    of_weights = rounding = 0.0
    if ratio < 1:
        of_weights = elastic_net.conjugate(v, error, ratio)
        rounding = of_weights - elastic_net.conjugate(v, 0.0, ratio)
    value, delta = _less_conjugates(problem, step, model, gain - gain_error, of_weights)
    if share < 1:
        floor = floor_of(problem)
        value = floor + share * (value - floor) - _LAST_ROUNDINGS * UNIT * (abs(value) + abs(floor))
        value = max(floor, value)
    # Scaling λ down at first costs that share of ‖w‖₁ under a smooth loss, and otherwise of mᵀλ.
    is_smooth = problem.penalty.has_delta and problem.penalty.loss.is_smooth
    at_first = float(np.abs(model.coefficients).sum()) if is_smooth else abs(gain)
    rounding += lost_share * (at_first + lost_share * unscaled_gain)
    return Bound(value, lam, delta, mu, gain_error + rounding)


def floor_of(problem: Problem) -> float:
    """A lower bound that needs no solver: λ = 0 proves P(0), and ν-SVR's λ⁺ = λ⁻ proves zero."""
    if problem.is_homogeneous:
        return -math.inf
    # EPS is two roundings, of which the subtraction takes one.
    baseline = problem.baseline
    return baseline - (problem.penalty.baseline_error(problem.C) + EPS * abs(baseline))


class _StepToFeasible:
    """A bound on the step d from λ to an exactly feasible point. Σ|d| is at most ``size``.

    Without ν, the step scales the heavier sign of y·λ down by the imbalance |yᵀλ|. That side has
    at least half of Σ|λ|, so no multiplier moves by more than the ``share`` 2·size/Σ|λ| of itself.
    With ν each group's sum is fixed, and the whole step may fall on any one row.
    """

    def __init__(self, problem: Problem, lam: np.ndarray) -> None:
        self.lam, self.lam_sizes = lam, np.abs(lam)
        self.total = unwrapped(self.lam_sizes.sum(axis=-1))
        self.is_proportional = problem.nu is None
        roundings = 0 if self.is_proportional else _NU_STEP_ROUNDINGS
        if problem.copies == 2:  # A row's β = λ⁺ − λ⁻ is rounded, which moves v as a step would.
            roundings += 1
        self.size = UNIT * self.total * roundings
        for mask, wanted in problem.groups:
            in_group = lam if len(problem.groups) == 1 else lam * mask
            reached, error = long_dot(in_group, problem.y)
            self.size += _SUM_ALLOWANCE * (abs(reached - wanted) + error)
        self.share = 2 * self.size / np.fmax(self.total, UNDERFLOW)

    def times(self, sizes: np.ndarray) -> Any:
        """At least Σ |d|·sizes, for sizes that are not negative."""
        if not self.is_proportional:
            return self.size * unwrapped(sizes.max(axis=-1))
        return unwrapped(self.share * np.vecdot(self.lam_sizes, sizes))


def _gain(
    problem: Problem,
    lam: np.ndarray,
    mu: np.ndarray | None,
    model: ScoredModel,
    step: _StepToFeasible,
) -> tuple[Any, Any]:
    """mᵀλ + hᵀμ, and a bound on the error in that."""
    gain, error = long_dot(lam, problem.margins)
    error += step.times(np.abs(problem.margins))
    error += unwrapped(np.sum(step.lam_sizes * problem.margin_rounding, axis=-1))
    if problem.constraints and mu is not None:
        # A model may miss a constraint by a tolerance, so the bound is for relaxed constraints.
        relaxed = problem.constraints.h - problem.constraints.room(model.coefficients)
        more, more_error = long_dot(mu, relaxed)
        error = error + more_error + UNIT * (abs(gain) + abs(more))
        gain = gain + more
    return gain, error


def _kernel_norm(
    problem: Problem, lam: np.ndarray, model: ScoredModel, step: _StepToFeasible, precision: int
) -> tuple[Any, Any]:
    """‖v‖² = βᵀKβ, and a bound on the error in that."""
    beta = problem.fold(problem.y * lam)
    expansion = model.expansion
    if not np.array_equal(beta, expansion.coefficients):
        expansion = problem.gram.expand(beta, precision)
    # The step adds e = Σ d y x to v, and so 2<v, e> + ‖e‖² to its square. <v, x> is a row's score.
    inner_product = step.times(problem.unfold(np.abs(expansion.scores) + expansion.score_error))
    length = step.times(problem.unfold(problem.gram.lengths))
    return expansion.norm, expansion.norm_error + 2 * inner_product + length**2


def _combination(
    problem: Problem, lam: np.ndarray, mu: np.ndarray | None, step: _StepToFeasible, precision: int
) -> tuple[np.ndarray | None, np.ndarray, np.ndarray]:
    """The best μ, v, and a bound on the error in each entry of v."""
    linear, constraints = problem.linear, problem.constraints
    assert linear is not None
    v, error = linear.bounded_combination(problem.fold(problem.y * lam), precision)
    error = error + step.size * linear.column_max
    if constraints:
        mu = constraints.multipliers(v, mu, problem.l1_ratio)
        # An entry sums the general rows, its two bounds and v's own, with one rounding to spare.
        error += (constraints.general + 4) * UNIT * (np.abs(v) + abs(constraints.G).T @ mu)
        v = v + constraints.G.T @ mu
    return mu, v, error


def _linear_norm(v: np.ndarray, error: np.ndarray) -> tuple[float, float]:
    """‖v‖², and a bound on the error in that."""
    norm = float(v @ v)
    # (|v| + error)² − v² for each entry, and then the rounding of the sum of squares.
    norm_error = float(error @ (2 * np.abs(v) + error)) + (np.count_nonzero(v) + 1) * UNIT * norm
    return norm, norm_error
