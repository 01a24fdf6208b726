"""δ as an effective C: any F has the solution of δ·Σ s φ(ξ) at the δ where δ = C·F′(u(δ))."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from svmqp._certificate.certificate import Proof, prove_as_given, with_best_scale
from svmqp._certificate.point import Point
from svmqp._penalties.tangent import find_tangent
from svmqp._problem.problem import Problem
from svmqp._solvers.contract import Attempt, Claim, Limits
from svmqp._solvers.scales import first_delta, margin_unit

# In log δ. A longer step saves solves far from the root, but can leap past every usable δ.
_LONGEST_STEP = math.log(1e4)
# δ stays below e to this power, which is about the largest C that a Problem takes.
_LARGEST_LOG = 230.0
# A search ends after this many solves, or this many in a row that leave this share of the gap.
_MOST_SOLVES, _PATIENCE, _IDLE_SHARE = 40, 4, 0.9
# Until two solves have measured it, u is taken to fall as δ to the minus the first power. If they
# show no fall, it is taken to be the second.
_USUAL_FALL, _SLIGHT_FALL = 0.7, 1 / 20
# A relative difference in δ or λ below this may be the solver's error alone.
_NOISE = 1e-6


class DeltaSteering:
    """Secant steps on log u against log δ, each solved exactly against F, inside a bracket.

    With a corner in the loss and separable rows, u reaches zero at a finite δ, which no power of δ
    does. Once that has been seen, the secant is a straight line in u against δ.
    """

    def __init__(self, problem: Problem) -> None:
        self.C, self.penalty = problem.C, problem.penalty
        self.last: tuple[float, float] | None = None
        self.low, self.high = -math.inf, math.inf  # The bracket on log δ.
        self.bisections = 0
        self.vanishes = False
        self.drop = 0.0  # −du/dδ, once u is known to vanish.

    def step(self, delta: float, u: float) -> float:
        """The next δ, given the total slack u that this one led to."""
        self.vanishes |= u == 0 and self.penalty.loss.corner > 0
        fall = _USUAL_FALL
        if self.last is not None and math.log(self.last[0]) != math.log(delta):
            fall = _fall_between(*self.last, delta, u)
            self._measure_drop(*self.last, delta, u)
        self.last = delta, u
        move = math.log(max(self.C * self._next_slope(delta, u, fall) / delta, 1e-300))
        target = math.log(delta) + min(max(move, -_LONGEST_STEP), _LONGEST_STEP)
        return math.exp(min(self._bracketed(target, delta, u), _LARGEST_LOG))

    def _measure_drop(self, last_delta: float, last_u: float, delta: float, u: float) -> None:
        drop, last_excess = (last_u - u) / (delta - last_delta), self._excess(last_delta, last_u)
        if self.vanishes and 0 < drop < math.inf and abs(delta / last_delta - 1) > _NOISE:
            self.drop = drop
        elif last_excess and self._excess(delta, u) / last_excess > 1 / 2:
            self.drop /= 10  # Rough solves gave too steep a line, and δ is creeping along it.

    def _next_slope(self, delta: float, u: float, fall: float) -> float:
        """The δ/C at which the secant meets F′."""
        F = self.penalty.F

        def on_power(other: float) -> float:
            move = math.log(max(u / other, 1e-300)) / fall
            return delta / self.C * math.exp(min(max(move, -2 * _LONGEST_STEP), 2 * _LONGEST_STEP))

        def on_line(other: float) -> float:
            return max(delta + (u - other) / self.drop, 0.0) / self.C

        half = delta / self.C / 2
        if self.drop:
            slope = find_tangent(F, on_line, u).slope
            if not slope < half:  # The line is trusted only nearby.
                return slope
        if u > 0:
            return find_tangent(F, on_power, u).slope
        return max(half, F.slope(0.0))  # With no slack, halve δ until there is some.

    def _bracketed(self, target: float, delta: float, u: float) -> float:
        """Narrow the bracket with this solve, and keep the log of the next δ inside it."""
        too_small = self._excess(delta, u) < 0
        if too_small:
            self.low = math.log(delta)
        else:
            self.high = math.log(delta)
        if self.low <= target <= self.high or not math.isfinite(self.high - self.low):
            self.bisections = 0
            return target
        if self.bisections < 2:
            self.bisections += 1
            return (self.low + self.high) / 2
        # The far end may come from a rough solve, so it is given up.
        if too_small:
            self.high = math.inf
        else:
            self.low = -math.inf
        return target

    def _excess(self, delta: float, u: float) -> float:
        return delta - self.C * self.penalty.F.slope(u)


def _fall_between(last_delta: float, last_u: float, delta: float, u: float) -> float:
    """The p for which u falls as δ to the power −p."""
    if not 0 < u * last_u < math.inf:
        return _USUAL_FALL
    secant = (math.log(last_u) - math.log(u)) / (math.log(delta) - math.log(last_delta))
    return secant if secant > 0 else _SLIGHT_FALL


def search_delta(
    run: Callable[[Problem, str, Limits], Attempt], problem: Problem, form: str, limits: Limits
) -> Attempt:
    """Solve for any F with a solver that knows only F(u) = u."""
    steering, delta = DeltaSteering(problem), first_delta(problem, share=0.25)
    best: tuple[Proof, Attempt] | None = None
    iterations = idle = 0
    setup = 0.0
    for _ in range(_MOST_SOLVES):
        attempt = run(problem.with_delta(delta), form, replace(limits, tol=limits.tol / 10))
        iterations += attempt.iterations or 0
        setup += attempt.setup_seconds
        if attempt.point is None:
            break
        point = replace(attempt.point, delta=delta)
        plain = prove_as_given(problem, replace(point, b=None), limits.tol)
        proof = with_best_scale(plain)
        u = problem.total_slack(plain.model.margins)
        # Far from the root the gap stays near one, and then only a failed solve is a bad sign.
        travelling = proof.gap > 0.5 and attempt.claim == Claim.OPTIMAL
        improved = best is None or proof.gap < _IDLE_SHARE * best[0].gap
        idle = 0 if improved or travelling else idle + 1
        previous, slack = _least_with_same_model(problem, point, delta, u)
        if best is None or (proof.gap, proof.upper) <= (best[0].gap, best[0].upper):
            # A δ above every λ/s would lower the dual's value, and is no part of the answer.
            reported = _reported(
                problem, form, attempt.reported, previous if form == "dual" else delta, u
            )
            best = proof, replace(attempt, point=point, reported=reported)
        patience = 1 if proof.gap < 0.1 and proof.limited_by_rounding(limits.tol) else _PATIENCE
        if proof.gap <= limits.tol / 100 or idle >= patience or limits.seconds_left() <= 0:
            break
        delta = steering.step(previous, slack)
        if math.isclose(delta, previous, rel_tol=1e-12):
            break
    if best is not None:
        attempt = best[1]
        if best[0].gap > limits.tol and attempt.claim == Claim.OPTIMAL:
            # The solver's word was about one step of the search, and not about this problem.
            attempt = replace(attempt, claim=Claim.INACCURATE)
    return replace(attempt, iterations=iterations, setup_seconds=setup)


def _least_with_same_model(
    problem: Problem, point: Point, delta: float, u: float
) -> tuple[float, float]:
    """δ and u. With no slack, every δ down to the largest λ/s gives this same model."""
    corner = problem.penalty.loss.corner
    largest = float(np.max(point.lam / problem.weights)) / (corner or 1.0)
    if corner and largest < (1 - _NOISE) * delta and u < _NOISE * margin_unit(problem):
        u = 0.0  # Only a row at its bound has slack.
    if u == 0:
        delta = min(delta, largest or delta)
    return delta, u


def _reported(
    problem: Problem, form: str, plain: float | None, delta: float, u: float
) -> float | None:
    """The solver's value for the plain problem, with F's term in place of δ's."""
    if plain is None:
        return None
    if form == "primal":
        return plain - delta * u + problem.cost(u)
    tangent = find_tangent(problem.penalty.F, lambda _: delta / problem.C, u)
    return plain - problem.C * tangent.conjugate
