"""Penalties as users name them, and the checked penalty that each stands for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sklearn.base import BaseEstimator

from svmqp._exceptions import InputError, setting
from svmqp._penalties.base import Penalty as Penalty
from svmqp._penalties.convex import ConvexPenalty
from svmqp._penalties.named import NAMED as NAMED
from svmqp._penalties.outer import Outer, Power, UserOuter, label_of
from svmqp._penalties.slack_sum import SlackSum
from svmqp._penalties.top_k import LargestSlacks
from svmqp._pickles import public
from svmqp._validation import choice, number


@public
class General(BaseEstimator):
    """The penalty C·F(Σ s ξ^σ).

    Parameters
    ----------
    F : Power, Exp, Huber or callable, default F(u) = u
        Convex and increasing on u ≥ 0. A callable receives and returns a cvxpy expression.
    sigma : float, default 1
        The power of each slack, at least 1.
    """

    def __init__(self, F: Outer | Callable[[Any], Any] | None = None, sigma: float = 1.0) -> None:
        self.F = F
        self.sigma = sigma


@public
class TopK(BaseEstimator):
    """The penalty C times the sum of the k largest slacks.

    Parameters
    ----------
    k : float, default 1
        How many slacks count. A row of weight s stands for s rows, so k need not be whole.
    """

    def __init__(self, k: float = 1) -> None:
        self.k = k


@public
class Convex(BaseEstimator):
    """The penalty C·P(ξ), for any convex function P of the slack vector.

    Parameters
    ----------
    P : callable
        ``P(xi)`` receives a cvxpy expression with one slack for each row, and returns a scalar
        expression that never falls as a slack grows. To honour sample or class weights, write
        ``P(xi, weights)``.
    """

    def __init__(self, P: Callable[..., Any]) -> None:
        self.P = P


PenaltyLike = str | General | TopK | Convex | Penalty


def resolve_penalty(penalty: PenaltyLike) -> Penalty:
    match penalty:
        case Penalty():
            return penalty
        case General():
            return _general(penalty)
        case TopK():
            k = number("TopK's k", penalty.k, above=0)
            return LargestSlacks(f"TopK({k:g})", k=k)
        case Convex():
            if not callable(penalty.P):
                raise InputError(f"P must be a function of a cvxpy vector, not {penalty.P!r}.")
            return ConvexPenalty(f"Convex({label_of(penalty.P, 'own P')})", P=penalty.P)
        case str("hinge"):  # scikit-learn's tools take penalty="l1" to mean that w is sparse.
            return NAMED["l1"]
        case str("l2"):
            raise InputError(
                f"{setting('penalty', 'l2')} could mean two things: "
                "'squared_hinge' is C·Σξ², and 'squared_sum' "
                "is ½C·(Σξ)². Choose one. The term ½‖w‖² is always there."
            )
    try:
        return NAMED[choice("penalty", penalty, NAMED)]
    except InputError as error:
        others = "General(F, sigma), TopK(k) or Convex(P)"
        raise InputError(f"{error} For any other, use {others}.") from None


def _general(penalty: General) -> Penalty:
    sigma = number("sigma", penalty.sigma)
    if sigma < 1:
        raise InputError(f"sigma must be at least 1, not {sigma:g}: below 1, ξ^σ is not convex.")
    F: Outer
    if penalty.F is None:
        F = Power(1)
    elif isinstance(penalty.F, Outer):
        F = penalty.F
    elif isinstance(penalty.F, type) and issubclass(penalty.F, Outer):
        name = penalty.F.__name__
        raise InputError(f"F is the class {name} itself. Give it a value, as in {name}(2).")
    elif callable(penalty.F):  # cvxpy's atoms, such as cp.exp, are classes.
        F = UserOuter(penalty.F)
    else:
        raise InputError(
            "F must be Power(p), Exp(scale), Huber(threshold) or a function of a cvxpy "
            f"expression, not {penalty.F!r}."
        )
    F = F.frozen()
    F.check()
    return SlackSum(f"{F.label}, sigma={sigma:g}", F, sigma)
