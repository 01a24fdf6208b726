"""Users' functions whose terms cancel, each in cvxpy and in closed form.

Each takes a size a, which is 3 times a power of two so that a² and a − 2 are exact.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from flint import arb, fmpq

from benchmarks.sweep.own_penalties import LOSSES, ClosedForm, kinked, softplus
from svmqp._verify.penalties import INFINITY, ExactFunction, exp, power, raised
from svmqp._verify.products import rationals


class Shape(NamedTuple):
    expression: Callable[[Any, float], Any]
    exact: Callable[[float], ExactFunction]
    #: The least and the greatest power of two in a.
    exponents: tuple[int, int] = (0, 0)


def _exp_less_tangent(a: float) -> ExactFunction:
    return ExactFunction(
        lambda u: INFINITY if u > 1e4 else u.expm1() - u, lambda t: arb(t).log1p() * (1 + t) - t
    )


def _square_less_constant(a: float) -> ExactFunction:
    size = rationals(a)
    return ExactFunction(
        lambda u: u * (u / size + 2), lambda t: arb((t - 2) ** 2 * size / 4), least=2
    )


def _square_less_tangent(a: float) -> ExactFunction:
    return ExactFunction(lambda u: u * u, lambda t: arb(t * t / 4))


def _hyperbola(a: float) -> ExactFunction:
    return ExactFunction(
        lambda u: u * u / ((u * u + a * a).sqrt() + a),
        lambda t: arb(t * t) / (1 + raised(arb(1 - t * t), arb(0.5))) * a,
        most=1,
    )


SHAPES = {
    "exp": Shape(lambda u, a: cp.exp(u) - 1, lambda a: exp(1.0)),
    "scaled exp": Shape(lambda u, a: a * cp.exp(u / a) - a, exp, (0, 20)),
    "exp less tangent": Shape(lambda u, a: cp.exp(u) - 1 - u, _exp_less_tangent),
    "square": Shape(lambda u, a: (cp.square(u + a) - a * a) / a, _square_less_constant, (-3, 20)),
    "square less tangent": Shape(
        lambda u, a: cp.square(u + a) - 2 * a * u - a * a, _square_less_tangent, (-3, 10)
    ),
    "kink": Shape(
        lambda u, a: cp.maximum(u + a, 3 * u + (a - 2)) - a, lambda a: LOSSES[kinked], (0, 24)
    ),
    "softplus": Shape(lambda u, a: softplus(u), lambda a: LOSSES[softplus]),
    "hyperbola": Shape(
        lambda u, a: cp.norm(cp.vstack([u, a + 0 * u]), axis=0) - a, _hyperbola, (-4, 6)
    ),
    "line": Shape(lambda u, a: (a + 1) * u - a * u, lambda a: power(1), (0, 24)),
}


@dataclass(frozen=True)
class Cancelling:
    """One of ``SHAPES``, as an F or as a loss."""

    shape: str
    a: float

    @classmethod
    def drawn(cls, random: np.random.Generator) -> Cancelling:
        shape = str(random.choice(list(SHAPES)))
        least, most = SHAPES[shape].exponents
        return cls(shape, 3 * 2.0 ** int(random.integers(least, most + 1)))

    def __call__(self, u: Any) -> Any:
        return SHAPES[self.shape].expression(u, self.a)

    def exact(self) -> ExactFunction:
        return SHAPES[self.shape].exact(self.a)


@dataclass(frozen=True)
class Summed:
    """The P that adds up a ``Cancelling`` function of each slack."""

    term: Cancelling

    def __call__(self, xi: Any) -> Any:
        return cp.sum(self.term(xi))

    def exact(self) -> ClosedForm:
        term = self.term.exact()

        def slope(g: np.ndarray) -> np.ndarray:
            g = np.maximum(g, fmpq(term.least))
            return g if term.most is None else np.minimum(g, fmpq(term.most))

        return ClosedForm(
            lambda xi: sum(map(term.value, xi)), slope, lambda g: sum(map(term.conjugate, g))
        )
