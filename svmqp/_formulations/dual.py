"""The dual program."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from svmqp._formulations.parts import require_declarable
from svmqp._formulations.printed import Printed, dual_formula
from svmqp._penalties import elastic_net
from svmqp._pickles import public
from svmqp._problem.problem import Problem


@public
@dataclass(frozen=True, eq=False, repr=False)
class Dual(Printed):
    """The dual as a cvxpy program, and its named parts. It prints as its formula.

    Attributes
    ----------
    program : cvxpy.Problem
    lam : cvxpy.Variable
    delta : cvxpy.Variable, cvxpy.Constant or None
        The effective C: a constant when F is linear, and None if the penalty has no δ.
    balance : cvxpy.Constraint or None
        yᵀλ = 0, or in general Bᵀλ = r. None without an intercept.
    mu : cvxpy.Variable or None
        The multipliers of the constraints G w ≥ h.
    within : cvxpy.Constraint or None
        At ``l1_ratio=1``, it keeps each entry of Σ λ y x within ±1. Its ``dual_value`` is w.
    """

    program: Any
    lam: Any
    delta: Any
    balance: Any
    mu: Any = None
    within: Any = None


def dual(problem: Problem, *, power_cones: bool = False) -> Dual:
    """Declare the dual::

        maximise    mᵀλ − ½ λᵀQλ − P*(λ)
        subject to  λ ≥ 0,  Bᵀλ = r

    For a classifier, mᵀλ is Σλ and the equality is yᵀλ = 0. Each penalty writes its own P*: for
    the squared sum it is δ²/(2C), under λ ≤ δ s. Constraints G w ≥ h add hᵀμ to the objective, and
    Gᵀμ to v = Σ λ y x. With ``l1_ratio`` = α, ½ λᵀQλ = ½‖v‖² becomes
    ``‖(|v| − α)₊‖² / (2(1 − α))``, and at α = 1 the constraint ‖v‖∞ ≤ 1. Under a signed loss λ may
    be negative.

    Parameters
    ----------
    problem : Problem
    power_cones : bool
        Write ξ^σ exactly, for solvers that have such cones. Otherwise cvxpy rounds σ to a fraction
        and uses second-order cones.

    Returns
    -------
    Dual
    """
    require_declarable(problem)
    y, m, B, r = problem.y, problem.margins, problem.B, problem.r

    lam = cp.Variable(problem.n, name="lam", nonneg=not problem.penalty.is_signed)
    beta = cp.multiply(y, lam)
    if problem.copies == 2:  # A regression has two constraints for each row.
        beta = beta[: problem.gram.n] + beta[problem.gram.n :]
    conjugate = problem.penalty.dual_term(lam, problem.weights, problem.C, power_cones)
    objective = m @ lam - conjugate.expression
    constraints, mu, within = list(conjugate.constraints), None, None
    if problem.kernel.is_linear:
        v = problem.X.T @ beta
        if problem.constraints:
            mu = cp.Variable(len(problem.constraints.h), name="mu", nonneg=True)
            objective += problem.constraints.h @ mu
            v += problem.constraints.G.T @ mu
        cost, limits, within = elastic_net.dual_term(v, problem.l1_ratio)
        objective -= cost
        constraints += limits
    else:
        objective -= _squared_norm(problem, beta) / 2
    balance = None
    if len(r) == 1:
        balance = B[:, 0] @ lam == r[0]
    elif len(r) == 2:
        balance = B.T @ lam == r
    if balance is not None:
        constraints.insert(0, balance)
    program = cp.Problem(cp.Maximize(objective), constraints)
    return Dual(program, lam, conjugate.delta, balance, mu, within, _formula=dual_formula(problem))


def _squared_norm(problem: Problem, beta: Any) -> Any:
    """βᵀKβ: through a factor when the rank is low, which is both faster and more accurate."""
    features = problem.gram.factor().features
    if 2 * features.shape[1] <= problem.gram.n:
        return cp.sum_squares(features.T @ beta)
    return cp.quad_form(beta, cp.psd_wrap(features @ features.T))
