"""An easier problem with the same answer, and the ways there and back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from svmqp._certificate.certificate import Proof
from svmqp._certificate.point import Point
from svmqp._problem.problem import Problem

Value = TypeVar("Value")


def _unchanged(value: Value) -> Value:
    return value


@dataclass(frozen=True, eq=False)
class Restatement:
    """With only its ``problem``, it changes nothing."""

    problem: Problem
    #: Takes a start to ``problem``.
    forth: Callable[[Point], Point] = _unchanged
    #: Brings a solver's point back, for a trace.
    back: Callable[[Point], Point] = _unchanged
    #: Brings an answer back, and proves it for the problem that was restated.
    proven_back: Callable[[Proof], Proof] = _unchanged
    #: Whether it starts from the answer to the statement before it.
    continues: bool = False
    #: Of the time that is left. Below one, it is the time limit that called for the restatement.
    share_of_time: float = 1.0

    def then(self, inner: Restatement) -> Restatement:
        """This restatement, followed by one of its problem."""
        return Restatement(
            inner.problem,
            _chained(self.forth, inner.forth),
            _chained(inner.back, self.back),
            _chained(inner.proven_back, self.proven_back),
            self.continues or inner.continues,
            self.share_of_time * inner.share_of_time,
        )


def _chained(
    first: Callable[[Value], Value], second: Callable[[Value], Value]
) -> Callable[[Value], Value]:
    if first is _unchanged:
        return second
    return lambda value: second(first(value))


def point_of(proof: Proof, factor: float = 1.0) -> Point:
    """The multipliers that a proof rests on, and its model times ``factor``."""
    bound, coefficients = proof.bound, proof.model.coefficients * factor
    w, beta = (coefficients, None) if proof.problem.linear else (None, coefficients)
    return Point(w=w, beta=beta, lam=bound.lam, delta=bound.delta, mu=bound.mu)
