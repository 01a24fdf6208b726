"""The primal program."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from svmqp._formulations.parts import power, require_declarable
from svmqp._problem.problem import Problem


@dataclass(frozen=True, eq=False)
class Primal:
    """A cvxpy program and its named parts.

    Attributes
    ----------
    program : cvxpy.Problem
    w, b : cvxpy.Variable
        The classifier is ``features @ w - b``.
    xi : cvxpy.Variable or None
        The slacks; None for the hard margin.
    margins : cvxpy.Constraint
        Its ``dual_value`` is λ.
    features : array or sparse matrix
        X for the linear kernel, and otherwise a factor Φ with K = ΦΦᵀ.
    """

    program: Any
    w: Any
    b: Any
    xi: Any
    margins: Any
    features: Any


def primal(problem: Problem, *, power_cones: bool = False) -> Primal:
    """Declare the primal::

        minimise    ½‖w‖² + C·F(Σ s ξ^σ)
        subject to  y (<w, x> − b) ≥ 1 − ξ,  ξ ≥ 0

    ``power_cones`` writes ξ^σ exactly, for solvers that have such cones. Otherwise cvxpy rounds σ
    to a fraction and uses second-order cones.
    """
    require_declarable(problem)
    y, s, C, penalty = problem.y, problem.weights, problem.C, problem.penalty
    X = problem.X if problem.kernel.is_linear else problem.gram.factor().features

    w = cp.Variable(X.shape[1], name="w")
    b = cp.Variable(name="b")
    margin = cp.multiply(y, X @ w - b)
    objective = cp.sum_squares(w) / 2
    if penalty.hard:
        margins = margin >= 1
        return Primal(cp.Problem(cp.Minimize(objective), [margins]), w, b, None, margins, X)

    xi = cp.Variable(problem.n, name="xi", nonneg=True)
    margins = margin >= 1 - xi
    constraints = [margins]
    if penalty.sigma == 2:  # Written as a sum of squares, it stays in the QP's objective.
        total = cp.sum_squares(cp.multiply(s**0.5, xi))
    else:
        total = s @ power(xi, penalty.sigma, power_cones)
    if penalty.F.is_linear:
        objective += C * (penalty.F.value(0) + penalty.F.max_slope * total)
    else:
        # F is increasing, so u falls to the total even where cvxpy cannot see that it is.
        u = cp.Variable(name="u", nonneg=True)
        constraints.append(total <= u)
        objective += C * penalty.F.expression(u)
    return Primal(cp.Problem(cp.Minimize(objective), constraints), w, b, xi, margins, X)
