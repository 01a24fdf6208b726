"""The outer loop: ask a method for more accuracy, check the gap, move δ, and know when to stop."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from svmqp._certificate.certificate import Proof, prove_adjusted, prove_as_given, with_best_scale
from svmqp._certificate.model import ScoredModel
from svmqp._certificate.point import Point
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
# From λ = 0, an easy problem is solved in about this many sweeps' work.
_SETTLING_SWEEPS = 5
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
GivesWay = Callable[[Problem, Progress], bool]


def ascend(
    problem: Problem,
    build: Callable[[Multipliers], Method],
    limits: Limits,
    gives_way: GivesWay | None = None,
) -> Attempt:
    most, iteration = iteration_limit(limits, 10**9), 0
    with cores.held(), np.errstate(all="ignore"):
        dual = Multipliers(problem, limits.start)
        method, steering = build(dual), DeltaSteering(problem)
        best: tuple[Proof, Point] | None = None
        patience, fixed_delta = _Patience(problem.n), not problem.penalty.moves_delta
        accuracy = max(_FIRST_ACCURACY, limits.tol) if fixed_delta else _ROUGH_ACCURACY
        gap_per_violation, pace = GAP_PER_VIOLATION, _Pace(dual, limits, gives_way)
        while True:
            between = max(min(_WORK_BETWEEN_CHECKS, patience.span), 2 * method.sweep_cost())
            next_check = method.work + between
            finished = iteration < most and limits.seconds_left() > 0
            for _ in method.rounds(accuracy) if finished else ():
                iteration += 1
                limits.record(iteration, method.point)
                pace.watch(method)
                spent = pace.leaves or iteration >= most or limits.seconds_left() <= 0
                if spent or method.work > next_check:
                    finished = False
                    break
                if iteration % (1 + iteration // 50) == 0:  # Keeps a long run's history short.
                    limits.report(iteration, min(gap_per_violation * method.violation, 1.0))
            point = method.point()
            # δ is steered by the model as it is. Otherwise, rescaling first can spare long sums.
            plain = None if fixed_delta else prove_as_given(problem, point, limits.tol)
            proof = with_best_scale(plain) if plain else prove_adjusted(problem, point, limits.tol)
            limits.report(iteration, min(proof.gap, 1.0))
            if 0 < method.violation < math.inf:
                gap_per_violation = min(proof.gap / method.violation, 1.0)
            if best is None or not proof.gap > best[0].gap:
                best = proof, point
            spent = pace.leaves or method.stalled or iteration >= most or limits.seconds_left() <= 0
            if proof.gap <= limits.tol or spent or patience.lost(proof.gap, method):
                break
            if GAP_PER_VIOLATION * method.violation < limits.tol < proof.gap / 2 < proof.rounding:
                break  # The method has converged, and most of the gap is allowance for rounding.
            if finished:
                accuracy = _next_accuracy(method.violation, accuracy, limits.tol, proof.gap)
                if plain:
                    enough = _steer(dual, steering, plain.model)
                    accuracy = max(accuracy, enough, min(method.violation, 1) / 300)
    proof, point = best
    return Attempt(point, claim_of(proof.gap, iteration, limits), proof.bound.value, iteration)


class _Pace:
    """Asks ``gives_way`` each time that the work has grown by a fifth."""

    def __init__(self, dual: Multipliers, limits: Limits, gives_way: GivesWay | None) -> None:
        self.dual, self.gives_way, self.leaves = dual, gives_way, False
        self.work, self.asked, self.support = 0.0, 0.0, np.count_nonzero(dual.beta)
        self.delta, self.earlier = dual.delta, 0.0
        self.sweeps = _SETTLING_SWEEPS if limits.start is None else 1
        # The violation is two at λ = 0, and its logarithm falls about evenly with the work.
        self.digits = math.log(min(limits.tol / GAP_PER_VIOLATION, 1) / 2)

    def watch(self, method: Method) -> None:
        work, self.work = self.work, method.work  # A round's violation is the one it started from.
        if not 0.9 * self.delta <= self.dual.delta <= 1.1 * self.delta:  # This is a new problem.
            self.delta, self.earlier, self.asked = self.dual.delta, work, 0.0
        work -= self.earlier
        if self.gives_way is None or work <= 1.2 * self.asked:
            return
        dual, support = self.dual, np.count_nonzero(self.dual.beta)
        settled = support < 1.05 * self.support and work > self.sweeps * method.sweep_cost()
        done = max(float(np.log(method.violation / 2)) / self.digits, 0.0)
        free, total = dual.free(slice(None)).sum(), np.abs(dual.problem.fold(dual.beta)).sum()
        progress = Progress(work, done, int(free), bool(settled), float(total))
        self.asked, self.support, self.leaves = (
            work,
            support,
            self.gives_way(dual.problem, progress),
        )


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
    if u == 0 and dual.loss.is_hinge:  # Every δ down to the largest λ/s gives this same model.
        delta *= float(np.max(np.abs(dual.beta) / dual.cost)) or 1.0
    dual.move(steering.step(delta, u))
    return min(math.log(dual.delta / before) ** 2 / 2, _ROUGH_ACCURACY)


class _Patience:
    """Runs out when the gap has not halved in much work, or in many checks."""

    def __init__(self, n: int) -> None:
        self.span = 5e8 + 2e5 * n
        self.gap, self.work, self.checks = math.inf, 0.0, 0

    def lost(self, gap: float, method: Method) -> bool:
        self.checks += 1
        if gap < self.gap / 2:
            self.gap, self.work, self.checks = gap, method.work, 0
        least = max(self.span, 30 * method.sweep_cost())
        allowed = min(max(2 * self.work, least), 4 * least)
        idle = method.work - self.work
        return idle > allowed or (self.checks > 40 and idle < self.checks * self.span / 100)
