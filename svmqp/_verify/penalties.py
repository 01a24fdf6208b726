"""Each penalty P(ξ) in balls, and its side of the dual.

P(ξ)                        λ ≥ 0 and       P*(λ) is at most
C F(Σ s φ(ξ))               λ ≤ δ s max φ′  C F*(δ/C) + δ Σ s φ*(λ / (δ s)), for any δ ≥ 0
C × the k largest slacks    λ ≤ C s, Σλ ≤ C k   0
any P ≥ gᵀξ − c             λ ≤ g           c

Under a signed loss, λ ≥ δ s min φ′ takes the place of λ ≥ 0.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, fmpq

from svmqp._verify.products import balls, rationals

INFINITY = arb("inf")


@dataclass(frozen=True)
class ExactPenalty:
    """P(ξ) ≤ ``value(ξ)``. P*(λ) ≤ ``conjugate(λ)`` wherever λ ≤ ``box`` and Σλ ≤ ``budget``."""

    value: Callable[[np.ndarray], arb]
    conjugate: Callable[[np.ndarray], arb]
    box: np.ndarray | None = None
    budget: fmpq | None = None
    #: At most P(0), where ``value`` is only a bound. None: ``value`` encloses it.
    floor: arb | None = None
    #: Whether ξ and λ take either sign. λ is then at least ``lowest``, if that is given.
    is_signed: bool = False
    lowest: np.ndarray | None = None


@dataclass(frozen=True)
class ExactFunction:
    """F(u), and F*(t) for the t that it is asked about, which lie from ``least`` to ``most``."""

    value: Callable[[arb], arb]
    conjugate: Callable[[fmpq], arb]
    least: fmpq | int = 0
    most: fmpq | int | None = None


def power(p: float) -> ExactFunction:
    """u^p / p."""
    if p == 1:
        return ExactFunction(lambda u: u, lambda t: arb(0), 1, 1)
    q = arb(p) / (arb(p) - 1)
    return ExactFunction(lambda u: raised(u, arb(p)) / p, lambda t: raised(arb(t), q) / q)


def exp(scale: float) -> ExactFunction:
    """scale (e^(u/scale) − 1)."""
    return ExactFunction(
        lambda u: INFINITY if u / scale > 1e4 else (u / scale).expm1() * scale,
        lambda t: (arb(t).log() * t - (t - 1)) * scale,
        least=1,
    )


def huber(threshold: float) -> ExactFunction:
    """u²/2 up to the threshold, and linear beyond."""
    return ExactFunction(
        lambda u: u.min(threshold) * (u - u.min(threshold) / 2),
        lambda t: arb(t * t / 2),
        most=rationals(threshold),
    )


#: By the names that the model file uses.
FUNCTIONS: dict[str | None, Callable[..., ExactFunction]] = {
    "power": power,
    "exp": exp,
    "huber": huber,
}


@dataclass(frozen=True)
class ExactLoss:
    """φ at each slack. For ``least`` ≤ g ≤ ``most``, φ*(g) is at most ``conjugates(g)``."""

    values: Callable[[np.ndarray], np.ndarray]
    conjugates: Callable[[np.ndarray], np.ndarray]
    most: Any = None
    least: Any = 0
    is_signed: bool = False


def power_loss(sigma: float) -> ExactLoss:
    """ξ^σ."""
    if sigma == 1:
        return ExactLoss(lambda xi: xi, lambda g: 0 * g, 1)
    exponent = arb(sigma)
    q = exponent / (exponent - 1)
    return ExactLoss(
        lambda xi: raised(xi, exponent), lambda g: raised(balls(g) / exponent, q) * (exponent - 1)
    )


def loss_of(function: ExactFunction) -> ExactLoss:
    """φ* never falls, so below the least slope its value there will do."""
    return ExactLoss(
        np.frompyfunc(function.value, 1, 1),
        np.frompyfunc(lambda g: function.conjugate(fmpq(max(g, function.least))), 1, 1),
        function.most,
    )


def mirrored(function: ExactFunction) -> ExactLoss:
    """φ(|ξ|), whose conjugate is φ*(|g|)."""
    half = loss_of(function)
    least = None if half.most is None else -half.most
    return ExactLoss(
        lambda xi: half.values(abs(xi)), lambda g: half.conjugates(abs(g)), half.most, least, True
    )


def least_squares() -> ExactLoss:
    """ξ²."""
    return ExactLoss(lambda xi: xi * xi, lambda g: balls(g * g / 4), None, None, True)


def pinball(tau: float) -> ExactLoss:
    """max(ξ, −τξ)."""
    values = np.frompyfunc(lambda xi: xi.max(-xi * tau), 1, 1)
    return ExactLoss(values, lambda g: 0 * g, 1, -rationals(tau), True)


def logistic() -> ExactLoss:
    """log(1 + e^(ξ−1))."""

    def value(xi: arb) -> arb:
        return (xi - 1).max(0) + (-abs(xi - 1)).exp().log1p()

    def conjugate(g: fmpq) -> arb:
        return sum((arb(share).log() * share for share in (g, 1 - g) if share != 0), arb(g))

    return ExactLoss(np.frompyfunc(value, 1, 1), np.frompyfunc(conjugate, 1, 1), 1, 0, True)


#: The signed losses that have names.
SIGNED_LOSSES: dict[str, Callable[..., ExactLoss]] = {
    "least_squares": least_squares,
    "pinball": pinball,
    "logistic": logistic,
}


def general(
    F: ExactFunction, loss: ExactLoss, C: float, s: np.ndarray, delta: float, copies: int = 1
) -> ExactPenalty:
    """C F(Σ s φ(ξ)). Any δ gives a true bound, and the model's own a tight one.

    A row with several ``copies`` of its slack pays φ(0) only once.
    """
    slope = max(rationals(delta) / rationals(C), F.least)
    if F.most is not None and slope > F.most * (1 - fmpq(1, 2**50)):
        slope = F.most  # δ is a rounded product, so it may just miss the slope that it stands for.
    costs, weights = rationals(s) * rationals(C) * slope, balls(s)
    repeated = weights.sum() * loss.values(balls(np.zeros(1)))[0] * (copies - 1) / copies

    def value(xi: np.ndarray) -> arb:
        return F.value(weights @ loss.values(xi) - repeated) * C

    def conjugate(lam: np.ndarray) -> arb:
        term = (F.conjugate(fmpq(slope)) + repeated * slope) * C
        if slope == 0:
            return term
        return term + balls(costs) @ loss.conjugates(lam / costs)

    box, lowest = (
        costs if slope == 0 else None if end is None else costs * end
        for end in (loss.most, loss.least)
    )
    if not loss.is_signed:
        return ExactPenalty(value, conjugate, box)
    floor = F.value(arb(0)) * C  # φ is never negative.
    return ExactPenalty(value, conjugate, box, floor=floor, is_signed=True, lowest=lowest)


def top_k(k: float, C: float, s: np.ndarray) -> ExactPenalty:
    """The k largest slacks sum to at most k t + Σ s max(0, ξ − t), for any t ≥ 0."""

    def value(xi: np.ndarray) -> arb:
        t = kth_largest(xi, s, k).max(0) if k <= s.sum() else arb(0)
        return (t * k + balls(s) @ positive(xi - t)) * C

    return ExactPenalty(
        value, lambda lam: arb(0), rationals(s) * rationals(C), rationals([C, k]).prod()
    )


def kth_largest(values: np.ndarray, s: np.ndarray, k: float) -> arb:
    """An exact number near the k-th largest value, counting each s times. No bound rests on it."""
    middles = np.array([x.mid() for x in values])
    order = np.argsort(-middles)
    return middles[order[np.searchsorted(np.cumsum(s[order])[:-1], k)]]


def _raised(x: arb, p: arb) -> arb:
    """x^p, for a ball whose true value is known not to be negative."""
    return x**p if x > 0 else arb(0).union(x.upper() ** p)


raised: Any = np.frompyfunc(_raised, 2, 1)
positive: Any = np.frompyfunc(lambda x: x.max(0), 1, 1)
