"""The primal program."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from svmqp._formulations.parts import require_declarable
from svmqp._formulations.printed import Printed, primal_formula
from svmqp._penalties import elastic_net
from svmqp._pickles import public
from svmqp._problem.problem import Problem


@public
@dataclass(frozen=True, eq=False, repr=False)
class Primal(Printed):
    """The primal as a cvxpy program, and its named parts. It prints as its formula.

    Attributes
    ----------
    program : cvxpy.Problem
    w, b : cvxpy.Variable
        The model is ``features @ w - b``. Without an intercept, b is the constant zero.
    xi : cvxpy.Variable or None
        The slacks; None for the hard margin.
    margins : cvxpy.Constraint
        Its ``dual_value`` is λ.
    features : array or sparse matrix
        X for the linear kernel, and otherwise a factor Φ with K = ΦΦᵀ.
    rho : cvxpy.Variable or None
        The second offset: ρ in ν-SVC, and −ε in ν-SVR.
    constraints : cvxpy.Constraint or None
        G w ≥ h. Its ``dual_value`` is μ.
    """

    program: Any
    w: Any
    b: Any
    xi: Any
    margins: Any
    features: Any
    rho: Any = None
    constraints: Any = None


def primal(problem: Problem, *, power_cones: bool = False) -> Primal:
    """Declare the primal::

        minimise    ½‖w‖² + P(ξ)
        subject to  y (<w, x> − b) ≥ m − ξ,  ξ ≥ 0

    The wanted margin m is 1 for a classifier. With ν the margin grows by a variable ρ, and the
    objective gains −C ν S ρ; for one class, b plays that part. Each penalty writes its own P.
    With ``l1_ratio`` = α, the first term is ½(1 − α)‖w‖² + α‖w‖₁. Under a signed loss the
    margin's constraint is an equality, and ξ is free.

    Parameters
    ----------
    problem : Problem
    power_cones : bool
        Write ξ^σ exactly, for solvers that have such cones. Otherwise cvxpy rounds σ to a fraction
        and uses second-order cones.

    Returns
    -------
    Primal
    """
    require_declarable(problem)
    y, m, penalty = problem.y, problem.margins, problem.penalty
    X = problem.X if problem.kernel.is_linear else problem.gram.factor().features

    w = cp.Variable(X.shape[1], name="w")
    b = cp.Variable(name="b") if problem.fit_intercept else cp.Constant(0.0)
    xi = None if penalty.hard else cp.Variable(problem.n, name="xi", nonneg=not penalty.is_signed)
    rho = cp.Variable(name="rho") if len(problem.r) == 2 else None

    scores = X @ w if problem.copies == 1 else cp.hstack([X @ w] * problem.copies)
    wanted = m if rho is None else m + rho
    wanted, reached = wanted if xi is None else wanted - xi, cp.multiply(y, scores - b)
    margins = wanted == reached if penalty.is_signed else reached >= wanted
    P = penalty.primal_term(xi, problem.weights, problem.C, power_cones)
    objective = elastic_net.primal_term(w, problem.l1_ratio) + P.expression
    constraints = [margins, *P.constraints]
    if problem.nu is not None:
        objective -= problem.r[-1] * (b if rho is None else rho)
    on_w = None
    if problem.constraints:
        constraints.append(on_w := problem.constraints.G @ w >= problem.constraints.h)
    program = cp.Problem(cp.Minimize(objective), constraints)
    return Primal(program, w, b, xi, margins, X, rho, on_w, _formula=primal_formula(problem))
