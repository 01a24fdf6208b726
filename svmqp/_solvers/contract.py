"""What a solver is given, and what it gives back."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Protocol, runtime_checkable

from svmqp._certificate.certificate import Proof
from svmqp._certificate.point import Point
from svmqp._compiling.clock import Deadline
from svmqp._exceptions import InputError
from svmqp._pickles import public
from svmqp._problem.problem import Problem
from svmqp._validation import whole

FORMS = ("primal", "dual")
#: A point, or a function that makes it only if it is wanted.
LazyPoint = Point | Callable[[], Point]


class Claim(StrEnum):
    """Why a solver says that it stopped. It is shown, and never believed."""

    OPTIMAL = "optimal"
    INACCURATE = "inaccurate"
    LIMIT = "limit"
    INFEASIBLE = "infeasible"  # Also an unbounded dual.
    ERROR = "error"


@public
@dataclass(frozen=True, kw_only=True)
class Limits:
    """When a solver should stop.

    Attributes
    ----------
    tol : float
        The relative gap that is wanted.
    options : mapping
        The user's raw options for this solver.
    start : Point or None
        A point to start from, for solvers that can.
    report : callable
        Call ``report(iteration, relative_gap)`` with an estimate, to show progress.
    record : callable
        Call ``record(iteration, point)`` as often as you like, to give the run a trace. ``point``
        is a `Point`, or a function that returns one. Copying and proving it are off the clock.
    """

    tol: float = 1e-6
    options: Mapping[str, Any] = field(default_factory=dict)
    start: Point | None = None
    report: Callable[[int, float], None] = lambda iteration, gap: None
    record: Callable[[int, LazyPoint], None] = lambda iteration, point: None
    _deadline: Deadline = field(default=Deadline())

    def seconds_left(self) -> float:
        """Infinite when there is no time limit. Compiling svmqp's own loops takes none of it."""
        return self._deadline.seconds_left()


def within(limits: Limits, seconds: float) -> Limits:
    """The same limits, with a deadline this far from now."""
    return replace(limits, _deadline=Deadline.after(seconds))


def for_turn(limits: Limits, turns_left: int, turns: int) -> Limits:
    """The limits for one of several solves that share the time.

    Only half of a fair share is kept back for each later one, so a limit of twice the time that
    they all need cuts none of them short.
    """
    left = limits.seconds_left()
    if left == math.inf:
        return limits
    kept_back = limits._deadline.seconds * (turns_left - 1) / (2 * turns)
    return within(limits, max(left - kept_back, left / turns_left))


def for_subproblem(limits: Limits, tol: float, start: Point | None = None) -> Limits:
    """Limits that share only the deadline, for a solve that prepares this one."""
    return Limits(tol=tol, start=start, _deadline=limits._deadline)


def through(limits: Limits, back: Callable[[Point], Point]) -> Limits:
    """The limits for a restated problem, whose recorded points go through ``back``."""

    def record(iteration: int, point: LazyPoint) -> None:
        limits.record(iteration, lambda: back(point() if callable(point) else point))

    return replace(limits, record=record)


def continuing(limits: Limits, attempt: Attempt) -> Limits:
    """The limits for a native solver to go on from its own attempt, and to count on from there."""
    done = attempt.iterations or 0
    return replace(
        limits,
        start=attempt.point,
        options={"max_iter": iteration_limit(limits) - done},
        report=lambda iteration, gap: limits.report(done + iteration, gap),
        record=lambda iteration, point: limits.record(done + iteration, point),
    )


@public
@dataclass(frozen=True, eq=False)
class Attempt:
    """The result of one run.

    Attributes
    ----------
    point : Point or None
    claim : {"optimal", "inaccurate", "limit", "infeasible", "error"}
    reported : float or None
        The objective value according to the solver.
    iterations : int or None
    setup_seconds : float
        The part of the run that was spent building the program.
    message : str
    settings : mapping, optional
        What the solver really ran with. By default, ``tol`` and the options that it was given.
    given_tol : bool, default True
        False if the solver worked to some other tolerance. Its "optimal" is then no claim about
        ``tol``, and so is not marked as false.
    is_exact : bool, default False
        True if the point has true zeros and its last digits, so that a polish would be wasted.
    """

    point: Point | None
    claim: str = Claim.OPTIMAL
    reported: float | None = None
    iterations: int | None = None
    setup_seconds: float = 0.0
    message: str = ""
    settings: Mapping[str, Any] | None = None
    given_tol: bool = True
    is_exact: bool = False
    #: The certificate's proof for the point, where a native solver has asked for it already.
    _proof: Proof | None = field(default=None, repr=False)


@public
@runtime_checkable
class Solver(Protocol):
    """Any object with these two methods is a solver. An attribute ``name`` labels its rows.

    An attribute ``iteration_option`` names the option that limits its iterations. A solver that
    records no points is then traced by running it at rising values of that option.
    """

    def refusal(self, problem: Problem, form: str) -> str | None:
        """Why this solver cannot take the problem in ``form``, or None if it can."""

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        """Propose a point."""


def name_of(solver: Solver) -> str:
    return str(getattr(solver, "name", type(solver).__name__))


def native_refusal(problem: Problem, takes_l1_ratio: bool = False) -> str | None:
    """Why a native solver cannot take the problem."""
    if problem.l1_ratio and not takes_l1_ratio:
        return "it takes no l1_ratio"
    return None if problem.is_native else f"it does not take the penalty {problem.penalty.name}"


def claim_of(gap: float, iterations: int, limits: Limits) -> Claim:
    """Why a native solver stopped."""
    if gap <= limits.tol:
        return Claim.OPTIMAL
    spent = limits.seconds_left() <= 0 or iterations >= limits.options.get("max_iter", math.inf)
    return Claim.LIMIT if spent else Claim.INACCURATE


def iteration_limit(limits: Limits, default: int = 10**9) -> int:
    """``max_iter``, the one raw option of the native solvers."""
    unknown = set(limits.options) - {"max_iter"}
    if unknown:
        raise InputError(f"The native solvers' only option is 'max_iter', not {min(unknown)!r}.")
    return whole("max_iter", limits.options.get("max_iter", default), least=0)
