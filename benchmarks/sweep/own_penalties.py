"""The sweep's own F, losses and P, in cvxpy for the fit and in closed form for the check.

``verify`` takes a user's function on trust. With these the sweep does not have to.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from flint import arb, fmpq
from scipy.optimize import brentq

import svmqp
from svmqp._verify.bounds import ModelClaim, above
from svmqp._verify.penalties import (
    FUNCTIONS,
    ExactFunction,
    ExactLoss,
    ExactPenalty,
    general,
    logistic,
    loss_of,
    mirrored,
    power_loss,
    raised,
)
from svmqp._verify.products import balls, rationals


def own_F(u: Any) -> Any:
    return u + 0.1 * u**2


def _own_F() -> ExactFunction:
    k = rationals(0.1)
    return ExactFunction(lambda u: u + u * u * k, lambda t: arb((t - 1) ** 2 / 4 / k), least=1)


def kinked(xi: Any) -> Any:
    return cp.maximum(xi, 3 * xi - 2)


def hinge_and_square(xi: Any) -> Any:
    return xi + cp.square(xi)


def softplus(xi: Any) -> Any:
    return cp.logistic(xi) - np.log(2)


def flat_at_first(xi: Any) -> Any:
    return cp.pos(xi - 0.25)


def above_zero(xi: Any) -> Any:
    return cp.square(xi + 1)


def _rounding_of_log_2() -> arb:
    """What softplus is at zero, since its constant is a float."""
    return arb.const_log2() - float(np.log(2))


def _softplus_conjugate(t: fmpq) -> arb:
    divergence = sum(arb(2 * share).log() * share for share in (t, 1 - t) if share)
    return divergence - _rounding_of_log_2()


#: Each is φ, φ*, and the least and the greatest slope of φ.
LOSSES: dict[Callable[[Any], Any], ExactFunction] = {
    kinked: ExactFunction(lambda x: x.max(3 * x - 2), lambda t: arb(t - 1), 1, 3),
    hinge_and_square: ExactFunction(lambda x: x + x * x, lambda t: arb((t - 1) ** 2 / 4), 1),
    softplus: ExactFunction(
        lambda x: x + ((-x).expm1() / 2).log1p() + _rounding_of_log_2(),
        _softplus_conjugate,
        fmpq(1, 2),
        1,
    ),
    flat_at_first: ExactFunction(lambda x: (x - 0.25).max(0), lambda t: arb(t / 4), 0, 1),
    above_zero: ExactFunction(lambda x: (x + 1) * (x + 1), lambda t: arb(t * t / 4 - t), 2),
}


def insensitive(xi: Any) -> Any:
    return cp.pos(cp.abs(xi) - 0.25)


def lopsided(xi: Any) -> Any:
    return cp.maximum(2 * xi + 1, -0.25 * xi - 0.125)


def off_centre(xi: Any) -> Any:
    return cp.square(xi - 0.5) + 2


def exponential(xi: Any) -> Any:
    return cp.exp(xi - 1)


def own_logistic(xi: Any) -> Any:
    return cp.logistic(xi - 1)


def _signed(value: Callable, conjugate: Callable, least: Any, most: Any) -> ExactLoss:
    each = np.frompyfunc(value, 1, 1), np.frompyfunc(conjugate, 1, 1)
    return ExactLoss(*each, most=most, least=least, is_signed=True)


SIGNED_LOSSES: dict[Callable[[Any], Any], ExactLoss] = {
    insensitive: _signed(lambda x: (abs(x) - 0.25).max(0), lambda t: arb(abs(t) / 4), -1, 1),
    lopsided: _signed(
        lambda x: (2 * x + 1).max(-x / 4 - 0.125), lambda t: arb(-t / 2), fmpq(-1, 4), 2
    ),
    off_centre: _signed(
        lambda x: (x - 0.5) * (x - 0.5) + 2, lambda t: arb(t * t / 4 + t / 2 - 2), None, None
    ),
    exponential: _signed(
        lambda x: (x - 1).exp(), lambda t: arb(t).log() * t if t else arb(0), 0, None
    ),
    own_logistic: logistic(),
}


def _exact_loss(given: Any) -> ExactLoss:
    if given.loss is None:
        return power_loss(float(given.sigma))
    if not given.signed:
        return loss_of(_exact(given.loss))
    return SIGNED_LOSSES[given.loss] if callable(given.loss) else mirrored(_exact(given.loss))


def _exact(function: Any) -> ExactFunction:
    if hasattr(function, "exact"):
        return function.exact()
    if function is own_F:
        return _own_F()
    if function in LOSSES:
        return LOSSES[function]
    return FUNCTIONS[type(function).__name__.lower()](*function.get_params().values())


def general_penalty(claim: ModelClaim, given: Any, C: float, delta: float) -> ExactPenalty:
    F, loss = _exact(given.F or svmqp.Power(1)), _exact_loss(given)
    return general(F, loss, C, claim.s, delta, copies=2 if claim.has_two_copies else 1)


class ClosedForm(NamedTuple):
    value: Callable[[np.ndarray], arb]
    slope: Callable[[np.ndarray], np.ndarray]  # A g near the given one, at which P* is finite.
    conjugate: Callable[[np.ndarray], Any]


def _onto_simplex(g: np.ndarray) -> np.ndarray:
    """Raise the smallest entries to one level, which gives the least Σ g log g."""
    rough = g.astype(float)
    if rough.sum() < 1:
        level = brentq(lambda x: np.maximum(rough, x).sum() - 1, 0, 1, xtol=1e-300, maxiter=2000)
        g = np.maximum(g, rationals(level))
    return g / g.sum()


CONVEX: dict[Callable[[Any], Any], ClosedForm] = {
    lambda xi: cp.sum(xi) + cp.sum_squares(xi): ClosedForm(
        lambda xi: xi.sum() + xi @ xi,
        lambda g: np.maximum(g, fmpq(1)),
        lambda g: (g - 1) @ (g - 1) / 4,
    ),
    lambda xi: cp.norm(xi, 2): ClosedForm(
        lambda xi: raised(xi @ xi, arb(0.5)),
        lambda g: g / rationals(max(above(arb(g @ g).sqrt()), 1)),
        lambda g: 0,
    ),
    lambda xi: cp.sum(cp.huber(xi, 0.5)): ClosedForm(
        lambda xi: sum(x.min(0.5) * (2 * x - x.min(0.5)) for x in xi),
        lambda g: np.minimum(g, fmpq(1)),
        lambda g: g @ g / 4,
    ),
    cp.log_sum_exp: ClosedForm(
        lambda xi: np.exp(xi).sum().log(),
        _onto_simplex,
        lambda g: balls(g[g > 0]) @ np.log(balls(g[g > 0])),
    ),
    cp.max: ClosedForm(lambda xi: reduce(arb.max, xi), lambda g: g / max(g.sum(), 1), lambda g: 0),
}


def own_P_penalty(claim: ModelClaim, P: Any, C: float) -> ExactPenalty:
    """In regression P sees the sum of a row's two slacks, so P* sees the larger multiplier."""
    form, shape = P.exact() if hasattr(P, "exact") else CONVEX[P], (-1, claim.X.shape[0])
    g = form.slope(rationals(claim.lam.reshape(shape).max(axis=0)) / rationals(C))
    return ExactPenalty(
        lambda xi: form.value(xi.reshape(shape).sum(axis=0)) * C,
        lambda lam: arb(form.conjugate(g)) * C,
        np.resize(g, len(claim.y)) * rationals(C),
    )
