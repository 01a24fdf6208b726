"""The outer loop: ask a method for more accuracy, check the gap, move δ, and know when to stop."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from svmqp._certificate.certificate import Proof, prove_adjusted, prove_as_given, with_best_scale
from svmqp._certificate.model import ScoredModel
from svmqp._certificate.point import Point
from svmqp._kernels.predict import Precision
from svmqp._problem.problem import Problem
from svmqp._resources import cores
from svmqp._solvers.ascent.multipliers import Multipliers
from svmqp._solvers.contract import Attempt, Limits, claim_of, iteration_limit
from svmqp._solvers.delta import DeltaSteering

# Accuracies are violations of the KKT conditions, in units of the margin. A check touches every
# row, so checks are few: the first is late, unless δ has yet to be found.
_ROUGH_ACCURACY, _FIRST_ACCURACY, _FINEST_ACCURACY = 0.5, 3e-3, 1e-15
# Work is in estimated nanoseconds, so that every run stops at the same point.
_WORK_BETWEEN_CHECKS = 2e9
# A solve has stalled if its gap does not halve in this work, plus the second for each multiplier.
_STALLED_WORK, _STALLED_WORK_PER_ROW = 5e8, 2e5
# While δ is still moving, the violation is asked to fall by at most this factor between checks.
_MOST_GAIN = 300
# From λ = 0, an easy problem is solved in about this many sweeps' work.
_SETTLING_SWEEPS = 5
# Within this factor of the allowance for rounding, a gap that does not fall to this share is final.
_NEAR_ROUNDING, _LEAST_FALL = 3, 0.9
#: The relative gap is about this share of the violation.
GAP_PER_VIOLATION = 0.1


class Method(Protocol):
    #: The violation when it was last seen.
    violation: float
    #: True once it knows that more rounds are of no use.
    stalled: bool

    @property
    def work(self) -> float: ...

    def sweep_cost(self) -> float:
        """The work of bringing every row up to date."""

    def rounds(self, accuracy: float) -> Iterator[None]:
        """Improve the multipliers, yielding often, until the violation is about ``accuracy``."""

    def point(self) -> Point: ...


class Progress(NamedTuple):
    """The work so far, the share of the wanted digits that it has won, and the free rows."""

    work: float
    done: float
    free: int
    #: False while the support vectors are being found. Until then, ``done`` says nothing.
    settled: bool
    #: Σ|β| over the rows.
    total: float


#: Whether a method should stop, and leave its point to another.
StoppingRule = Callable[[Problem, Progress], bool]


def ascend(
    problem: Problem,
    build: Callable[[Multipliers], Method],
    limits: Limits,
    stopping_rule: StoppingRule | None = None,
) -> Attempt:
    with cores.held(), np.errstate(all="ignore"):
        dual = Multipliers(problem, limits.start)
        method = build(dual)
        run = _RoundCounter(method, limits, _Pace(dual, limits, stopping_rule))
        steering, stall = DeltaSteering(problem), _StallTest(problem.n)
        moves_delta = problem.penalty.moves_delta
        accuracy = _ROUGH_ACCURACY if moves_delta else max(_FIRST_ACCURACY, limits.tol)
        best: tuple[Proof, Point] | None = None
        while True:
            between = max(min(_WORK_BETWEEN_CHECKS, stall.span), 2 * method.sweep_cost())
            finished = run.advance(accuracy, method.work + between)
            point = method.point()
            if moves_delta:  # δ is steered by the model as it is.
                plain = prove_as_given(problem, point, limits.tol)
                proof = with_best_scale(plain)
            else:  # Rescaling first can spare long sums.
                proof = prove_adjusted(problem, point, limits.tol)
            run.report(proof.gap)
            is_idle = best is not None and proof.gap > _LEAST_FALL * best[0].gap
            if best is None or not proof.gap > best[0].gap:
                best = proof, point
            if proof.gap <= limits.tol or run.must_stop() or method.stalled:
                break
            if stall.has_stalled(proof.gap, method):
                break
            if GAP_PER_VIOLATION * method.violation < limits.tol < proof.gap / 2 < proof.rounding:
                break  # The method has converged, and most of the gap is allowance for rounding.
            if finished and is_idle and is_at_rounding_floor(proof):
                break
            if finished:
                accuracy = _next_accuracy(method.violation, accuracy, limits.tol, proof.gap)
                if moves_delta:
                    enough = _steer(dual, steering, plain.model)
                    accuracy = max(accuracy, enough, min(method.violation, 1) / _MOST_GAIN)
    proof, point = best
    claim = claim_of(proof.gap, run.iteration, limits)
    adjusted = None if moves_delta else proof
    return Attempt(point, claim, proof.bound.value, run.iteration, _proof=adjusted)


def is_at_rounding_floor(proof: Proof) -> bool:
    """Whether a kernel model's gap is mostly rounding, though its scores were summed with care."""
    is_careful = not proof.problem.linear and proof.model.precision > Precision.FAST
    return is_careful and proof.gap < _NEAR_ROUNDING * proof.rounding


class _RoundCounter:
    """Counts a method's rounds, reports them, and holds them to the limits."""

    def __init__(self, method: Method, limits: Limits, pace: _Pace) -> None:
        self.method, self.limits, self.pace = method, limits, pace
        self.iteration = 0
        self.most_iterations = iteration_limit(limits)
        self.gap_per_violation = GAP_PER_VIOLATION

    def must_stop(self) -> bool:
        is_spent = self.iteration >= self.most_iterations or self.limits.seconds_left() <= 0
        return is_spent or self.pace.should_stop

    def advance(self, accuracy: float, most_work: float) -> bool:
        """Take rounds, and say whether they ended because the accuracy was reached."""
        method, limits = self.method, self.limits
        if self.must_stop():
            return False
        for _ in method.rounds(accuracy):
            self.iteration += 1
            limits.record(self.iteration, method.point)
            self.pace.watch(method)
            if self.must_stop() or method.work > most_work:
                return False
            if self.iteration % (1 + self.iteration // 50) == 0:  # Keeps a long history short.
                limits.report(self.iteration, min(self.gap_per_violation * method.violation, 1.0))
        return True

    def report(self, gap: float) -> None:
        """Report a proven gap, which also scales the estimates that follow it."""
        self.limits.report(self.iteration, min(gap, 1.0))
        if 0 < self.method.violation < math.inf:
            self.gap_per_violation = min(gap / self.method.violation, 1.0)


class _Pace:
    """Asks the stopping rule each time that the work has grown by a fifth."""

    def __init__(
        self, dual: Multipliers, limits: Limits, stopping_rule: StoppingRule | None
    ) -> None:
        self.dual, self.stopping_rule = dual, stopping_rule
        self.should_stop = False
        self.work = 0.0
        #: The work, and the count of support vectors, when the rule was last asked.
        self.asked, self.support = 0.0, np.count_nonzero(dual.beta)
        #: The δ that is being solved for, and the work that went into earlier ones.
        self.delta, self.earlier = dual.delta, 0.0
        self.sweeps = _SETTLING_SWEEPS if limits.start is None else 1
        # The violation is two at λ = 0, and its logarithm falls about evenly with the work.
        self.digits = math.log(min(limits.tol / GAP_PER_VIOLATION, 1) / 2)

    def watch(self, method: Method) -> None:
        work = self.work  # A round's violation is the one that it started from.
        self.work = method.work
        if not 0.9 * self.delta <= self.dual.delta <= 1.1 * self.delta:  # This is a new problem.
            self.delta, self.earlier = self.dual.delta, work
            self.asked = 0.0
        work -= self.earlier
        if self.stopping_rule is None or work <= 1.2 * self.asked:
            return
        dual, support = self.dual, np.count_nonzero(self.dual.beta)
        settled = support < 1.05 * self.support and work > self.sweeps * method.sweep_cost()
        progress = Progress(
            work=work,
            done=max(float(np.log(method.violation / 2)) / self.digits, 0.0),
            free=int(dual.free(slice(None)).sum()),
            settled=bool(settled),
            total=float(np.abs(dual.problem.fold(dual.beta)).sum()),
        )
        self.asked, self.support = work, support
        self.should_stop = self.stopping_rule(dual.problem, progress)


def _next_accuracy(violation: float, accuracy: float, tol: float, gap: float) -> float:
    """The gap falls about as the violation does.

    Below ``tol`` the steps are short, as rows that shrinking set aside are then the likelier cause.
    """
    level = min(violation, accuracy)
    share = max(tol / gap / 2, 0.1 if level > 0.1 else 1e-5)
    return max(level * share, min(level / 100, tol), _FINEST_ACCURACY)


def _steer(dual: Multipliers, steering: DeltaSteering, model: ScoredModel) -> float:
    """Move δ, and return an accuracy that is enough to judge the move."""
    before = delta = dual.delta
    u = dual.total_slack(model.margins)
    if u == 0 and dual.loss.corner:  # The model stays the same until some λ reaches the corner.
        delta *= float(np.max(np.abs(dual.beta) / dual.cost)) / dual.loss.corner or 1.0
    dual.move(steering.step(delta, u))
    return min(math.log(dual.delta / before) ** 2 / 2, _ROUGH_ACCURACY)


class _StallTest:
    """A solve has stalled when its gap has not halved in much work, or in many checks."""

    def __init__(self, n: int) -> None:
        self.span = _STALLED_WORK + _STALLED_WORK_PER_ROW * n
        self.gap, self.work, self.checks = math.inf, 0.0, 0

    def has_stalled(self, gap: float, method: Method) -> bool:
        self.checks += 1
        if gap < self.gap / 2:
            self.gap, self.work, self.checks = gap, method.work, 0
        least = max(self.span, 30 * method.sweep_cost())
        allowed = min(max(2 * self.work, least), 4 * least)
        idle = method.work - self.work
        return idle > allowed or (self.checks > 40 and idle < self.checks * self.span / 100)
