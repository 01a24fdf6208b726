"""The dual program."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from svmqp._formulations.parts import power, require_declarable
from svmqp._problem.problem import Problem


@dataclass(frozen=True, eq=False)
class Dual:
    """A cvxpy program and its named parts.

    Attributes
    ----------
    program : cvxpy.Problem
    lam : cvxpy.Variable
    delta : cvxpy.Variable, cvxpy.Constant or None
        The effective C: a constant when F is linear, and None for the hard margin.
    balance : cvxpy.Constraint
        yᵀλ = 0.
    """

    program: Any
    lam: Any
    delta: Any
    balance: Any


def dual(problem: Problem, *, power_cones: bool = False) -> Dual:
    """Declare the dual, with q = σ/(σ − 1)::

        maximise    Σλ − ½ λᵀQλ − C·F*(δ/C) − (σ − 1) δ Σ s (λ / (σ δ s))^q
        subject to  λ ≥ 0,  yᵀλ = 0

    At σ = 1 the last term becomes the constraint λ ≤ δ s. For the squared sum, C·F*(δ/C) is
    δ²/(2C). ``power_cones`` is as in ``primal``.
    """
    require_declarable(problem)
    y, s, C, penalty = problem.y, problem.weights, problem.C, problem.penalty
    F, sigma = penalty.F, penalty.sigma

    lam = cp.Variable(problem.n, name="lam", nonneg=True)
    balance = y @ lam == 0
    constraints = [balance]
    objective = cp.sum(lam) - _squared_norm(problem, cp.multiply(y, lam)) / 2
    if penalty.hard:
        return Dual(cp.Problem(cp.Maximize(objective), constraints), lam, None, balance)

    if F.is_linear:
        delta = cp.Constant(C * F.max_slope)
        objective += C * F.value(0)
    else:
        delta = cp.Variable(name="delta", nonneg=True)
        conjugate, domain = F.conjugate(delta / C)
        objective -= C * conjugate
        constraints += domain

    if sigma == 1:
        constraints.append(lam <= delta * s)
    elif F.is_linear:
        # The scale stays inside the power, where it cannot overflow.
        fixed, q = float(delta.value), penalty.q
        ratio = cp.multiply(lam, s ** (1 / q - 1) / (sigma * fixed))
        objective -= (sigma - 1) * fixed * cp.sum(power(ratio, q, power_cones))
    else:
        # t ≥ δ Σ s (λ / (σ δ s))^q, in a form that is jointly convex in (λ, δ, t).
        t, q = cp.Variable(name="t", nonneg=True), penalty.q
        norm = cp.pnorm(cp.multiply(lam, s ** (-1 / sigma)), q, approx=not power_cones or q == 2)
        mean = cp.geo_mean(cp.hstack([t, delta]), [1 / q, 1 / sigma], approx=not power_cones)
        objective -= (sigma - 1) * t
        constraints.append(norm / sigma <= mean)
    return Dual(cp.Problem(cp.Maximize(objective), constraints), lam, delta, balance)


def _squared_norm(problem: Problem, beta: Any) -> Any:
    """βᵀKβ: through a factor when the rank is low, which is both faster and more accurate."""
    if problem.kernel.is_linear:
        return cp.sum_squares(problem.X.T @ beta)
    features = problem.gram.factor().features
    if 2 * features.shape[1] <= problem.n:
        return cp.sum_squares(features.T @ beta)
    return cp.quad_form(beta, cp.psd_wrap(features @ features.T))
