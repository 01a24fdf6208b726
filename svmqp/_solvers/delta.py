"""δ as an effective C: any F has the solution of δ·Σ s φ(ξ) at the δ where δ = C·F′(u(δ))."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from svmqp._certificate.certificate import Proof, prove_as_given, with_best_scale
from svmqp._penalties.tangent import find_tangent
from svmqp._problem.problem import Problem
from svmqp._solvers.contract import Attempt, Claim, Limits
from svmqp._solvers.scales import first_delta, margin_unit

_LONGEST_STEP = math.log(1e4)
_MOST_SOLVES = 40
# Until two solves have measured it, u is taken to fall as δ to the minus this power.
_USUAL_FALL = 0.7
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
        self.bracket = [-math.inf, math.inf]
        self.bisections = 0
        self.vanishes = False
        self.drop = 0.0  # −du/dδ, once u is known to vanish.

    def step(self, delta: float, u: float) -> float:
        """The next δ, given the total slack u that this one led to."""
        here, fall = math.log(delta), _USUAL_FALL
        self.vanishes |= u == 0 and self.penalty.loss.corner > 0
        if self.last is not None and math.log(self.last[0]) != here:
            last_delta, last_u = self.last
            if 0 < u * last_u < math.inf:
                secant = (math.log(last_u) - math.log(u)) / (here - math.log(last_delta))
                fall = secant if secant > 0 else 1 / 20
            drop = (last_u - u) / (delta - last_delta)
            if self.vanishes and 0 < drop < math.inf and abs(delta / last_delta - 1) > _NOISE:
                self.drop = drop
            elif self._excess(delta, u) > self._excess(*self.last) / 2 > 0:
                self.drop /= 10  # Rough solves gave too steep a line, and δ is creeping down it.
        self.last = delta, u
        too_small = self._excess(delta, u) < 0
        self.bracket[0 if too_small else 1] = here

        def on_power(other: float) -> float:
            move = min(
                max(math.log(max(u / other, 1e-300)) / fall, -2 * _LONGEST_STEP), 2 * _LONGEST_STEP
            )
            return delta / self.C * math.exp(move)

        def on_line(other: float) -> float:
            return max(delta + (u - other) / self.drop, 0.0) / self.C

        half = delta / self.C / 2
        slope = find_tangent(self.penalty.F, on_line, u).slope if self.drop else 0.0
        if slope < half:  # The line is trusted only nearby. With no slack, halve δ until there is.
            slope = (
                find_tangent(self.penalty.F, on_power, u).slope
                if u > 0
                else max(half, self.penalty.F.slope(0.0))
            )
        move = math.log(max(self.C * slope / delta, 1e-300))
        target = here + min(max(move, -_LONGEST_STEP), _LONGEST_STEP)
        low, high = self.bracket
        if low <= target <= high or not math.isfinite(high - low):
            self.bisections = 0
        elif self.bisections < 2:
            self.bisections += 1
            target = (low + high) / 2
        else:  # The far end may come from a rough solve.
            self.bracket[1 if too_small else 0] = math.inf if too_small else -math.inf
        return math.exp(min(target, 230.0))

    def _excess(self, delta: float, u: float) -> float:
        return delta - self.C * self.penalty.F.slope(u)


def search_delta(
    run: Callable[[Problem, str, Limits], Attempt], problem: Problem, form: str, limits: Limits
) -> Attempt:
    """Solve for any F with a solver that knows only F(u) = u."""
    steering, delta = DeltaSteering(problem), first_delta(problem, share=0.25)
    best: tuple[Proof, Attempt] | None = None
    iterations, setup, idle, unit = 0, 0.0, 0, margin_unit(problem)
    for _ in range(_MOST_SOLVES):
        attempt = run(problem.with_delta(delta), form, replace(limits, tol=limits.tol / 10))
        iterations, setup = iterations + (attempt.iterations or 0), setup + attempt.setup_seconds
        if attempt.point is None:
            break
        point = replace(attempt.point, delta=delta)
        plain = prove_as_given(problem, replace(point, b=None), limits.tol)
        proof = with_best_scale(plain)
        u = problem.total_slack(plain.model.margins)
        # Far from the root the gap stays near one, and then only a failed solve is a bad sign.
        travelling = proof.gap > 0.5 and attempt.claim == Claim.OPTIMAL
        idle = 0 if best is None or proof.gap < 0.9 * best[0].gap or travelling else idle + 1
        if best is None or (proof.gap, proof.upper) <= (best[0].gap, best[0].upper):
            reported = _reported(problem, form, attempt.reported, delta, u)
            best = proof, replace(attempt, point=point, reported=reported)
        patience = 1 if proof.gap < 0.1 and proof.limited_by_rounding(limits.tol) else 4
        if proof.gap <= limits.tol / 100 or idle >= patience or limits.seconds_left() <= 0:
            break
        largest = float(np.max(point.lam / problem.weights))
        corner = problem.penalty.loss.corner
        largest /= corner or 1.0
        if corner and largest < (1 - _NOISE) * delta and u < _NOISE * unit:
            u = 0.0  # Only a row at its bound has slack.
        if u == 0:  # Every δ down to the largest λ/s gives this same model.
            delta = min(delta, largest or delta)
        delta, previous = steering.step(delta, u), delta
        if math.isclose(delta, previous, rel_tol=1e-12):
            break
    if best is not None:
        attempt = best[1]
        if best[0].gap > limits.tol and attempt.claim == Claim.OPTIMAL:
            # The solver's word was about one step of the search, and not about this problem.
            attempt = replace(attempt, claim=Claim.INACCURATE)
    return replace(attempt, iterations=iterations, setup_seconds=setup)


def _reported(
    problem: Problem, form: str, plain: float | None, delta: float, u: float
) -> float | None:
    """The solver's value for the plain problem, with F's term in place of δ's."""
    if plain is None:
        return None
    if form == "primal":
        return plain - delta * u + problem.cost(u)
    return (
        plain
        - problem.C * find_tangent(problem.penalty.F, lambda _: delta / problem.C, u).conjugate
    )
