"""The four penalties that have names, each with its primal and dual term written out."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._penalties.base import Conjugate, Penalty
from svmqp._penalties.functions import Power
from svmqp._penalties.loss import Loss
from svmqp._penalties.notation import Notation
from svmqp._penalties.outer import Outer
from svmqp._penalties.power_loss import HINGE, PowerLoss
from svmqp._penalties.slack_sum import SlackSum
from svmqp._penalties.terms import Term

_HALF_SQUARE, _SQUARE = Power(2).checked(), PowerLoss(2.0)


class HardMargin(Penalty):
    """No slack is allowed, and so λ has no upper bound. It is the hinge at an infinite cost."""

    hard = True
    loss = HINGE
    sigma = 1.0
    notation = Notation(on_slacks=())

    def value(self, xi: np.ndarray, s: np.ndarray, C: float) -> float:
        return math.inf if xi.any() else 0.0

    def primal_term(self, xi: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        return Term(0.0)

    def dual_term(self, lam: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        return Term(0.0)

    def conjugate(self, lam: np.ndarray, s: np.ndarray, C: float, xi: np.ndarray) -> Conjugate:
        return Conjugate(0.0)


class L1(SlackSum):
    """C Σ s ξ. The dual has the box λ ≤ C s."""

    takes_nu = True
    shaped_by = ()

    def primal_term(self, xi: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        return Term(C * (s @ xi))

    def dual_term(self, lam: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        import cvxpy as cp

        return Term(0.0, [lam <= C * s], delta=cp.Constant(C))


@dataclass(frozen=True)
class SquaredSum(SlackSum):
    """½ C (Σ s ξ)². The dual loses δ²/(2C), under λ ≤ δ s."""

    F: Outer = _HALF_SQUARE

    shaped_by = ()

    def primal_term(self, xi: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        import cvxpy as cp

        u = cp.Variable(name="u", nonneg=True)
        return Term(C * cp.square(u) / 2, [s @ xi <= u])

    def dual_term(self, lam: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        import cvxpy as cp

        delta = cp.Variable(name="delta", nonneg=True)
        # δ²/(2C). Solvers do better with δ/C, the total slack, as the quantity that is squared.
        return Term(C * cp.square(delta / C) / 2, [lam <= delta * s], delta)


@dataclass(frozen=True)
class SquaredHinge(SlackSum):
    """C Σ s ξ². The dual loses Σ λ²/(4 C s), which shifts the diagonal of Q."""

    loss: Loss = _SQUARE

    shaped_by = ()

    def primal_term(self, xi: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        import cvxpy as cp

        return Term(C * cp.sum_squares(cp.multiply(s**0.5, xi)))

    def dual_term(self, lam: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        import cvxpy as cp

        xi = cp.multiply(lam, 1 / (2 * C * s))
        return Term(C * cp.sum_squares(cp.multiply(s**0.5, xi)), delta=cp.Constant(C))
