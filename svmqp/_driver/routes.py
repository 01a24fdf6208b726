"""Which solver runs on which form, and what is tried next: the ``auto`` rule and the retries."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, replace

from svmqp._exceptions import UnsupportedProblem, setting
from svmqp._problem.problem import Problem
from svmqp._solvers.ascent.coordinate import Coordinate
from svmqp._solvers.ascent.outer_loop import Progress
from svmqp._solvers.ascent.smo import Smo
from svmqp._solvers.contract import FORMS, Attempt, Limits, Solver, name_of
from svmqp._solvers.newton.solver import expected_work
from svmqp._solvers.registry import SOLVERS, SolverLike, is_auto, resolve_solver
from svmqp._solvers.through_cvxpy import CvxpySolver
from svmqp._validation import choice

# Sizes of the interior point's system: n for a kernel, and the smaller of n and d otherwise.
_SMALL_KERNEL, _SMALL_LINEAR, _LARGEST_FALLBACK = 300, 400, 2000
# From this many rows, Newton's method is the quicker on any loss but the hinge.
_LONG = 6000
# The cheap method's pace is judged once it has done this share of Newton's work.
_TRIAL_SHARE = 0.08
# A set-up that is expected to pass the time limit by no more than this is still tried.
_GRACE_SECONDS = 0.5


@dataclass(frozen=True)
class Route:
    solver: Solver
    form: str
    #: An uncertified answer is only the next route's start.
    hands_over: bool = False

    @property
    def name(self) -> str:
        return name_of(self.solver)


@dataclass(frozen=True)
class _OnCopies:
    """A user's solver. It gets a copy of the problem, so nothing that it does reaches the judge."""

    solver: Solver

    @property
    def name(self) -> str:
        return name_of(self.solver)

    def refusal(self, problem: Problem, form: str) -> str | None:
        return self.solver.refusal(problem.writable_copy(), form)

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        own = replace(limits, options=dict(limits.options), start=copy.deepcopy(limits.start))
        return self.solver.run(problem.writable_copy(), form, own)


def routes(problem: Problem, solver: SolverLike, form: str) -> list[Route]:
    """The routes to try, in order, until one is certified."""
    forms = [form]
    if choice("form", form, ("auto", *FORMS)) == "auto":
        forms = list(FORMS if _primal_size(problem) < problem.gram.n else FORMS[::-1])
    if is_auto(solver):
        label, wanted = "auto", _automatic(problem, forms)
    else:
        named = resolve_solver(solver)
        label, wanted = name_of(named), _with_retries(problem, named, forms)
        if not isinstance(solver, str):
            wanted = [Route(_OnCopies(route.solver), route.form) for route in wanted]
    reasons = [route.solver.refusal(problem, route.form) for route in wanted]
    if all(reasons):
        # The last route is the most general, so its reason is the one that cannot be avoided.
        reason = reasons[-1] if is_auto(solver) and not problem.is_native else reasons[0]
        raise UnsupportedProblem.refused_by(label, str(reason), _other_solvers(problem))
    return [route for route, reason in zip(wanted, reasons, strict=True) if not reason]


def in_time(problem: Problem, ways: list[Route], seconds: float) -> list[Route]:
    """Without the routes through cvxpy that would pass the time limit before a first step."""
    setups = [
        way.solver.setup_seconds(problem) if isinstance(way.solver, CvxpySolver) else 0.0
        for way in ways
    ]
    allowed = max(seconds, 0.0) + _GRACE_SECONDS
    if min(setups) > allowed:
        reason = (
            f"cvxpy would take about {min(setups):.2g} s to set it up, and cannot be stopped sooner"
        )
        cure = f"Raise {setting('time_limit')}, or use fewer rows. {problem.penalty.size_advice()}"
        raise UnsupportedProblem.refused_by(ways[0].name, reason, cure.rstrip())
    return [way for way, setup in zip(ways, setups, strict=True) if setup <= allowed]


def _primal_size(problem: Problem) -> int:
    """The most features that the primal has: a kernel's factor has one for each distinct row."""
    return problem.width if problem.linear else problem.gram.distinct


def _with_retries(problem: Problem, solver: Solver, forms: list[str]) -> list[Route]:
    retries = solver.retries(problem) if isinstance(solver, CvxpySolver) else []
    return [Route(way, form) for way in (solver, *retries) for form in forms]


def _other_solvers(problem: Problem) -> str:
    able = []
    for other, solver in SOLVERS.items():
        forms = [form for form in FORMS if not solver.refusal(problem, form)]
        if forms:
            able.append(other if len(forms) == 2 else f"{other} ({setting('form', forms[0])})")
    if able:
        return f"These can: {', '.join(able)}."
    return f"No solver can; use fewer rows. {problem.penalty.size_advice()}".rstrip()


def _automatic(problem: Problem, forms: list[str]) -> list[Route]:
    if not problem.is_native:
        return _through_cvxpy(problem, forms)
    native = _constrained(problem, forms) if problem.constraints else _free(problem, forms)
    if problem.penalty.loss.is_power:
        return native
    # ``interior`` refuses other losses, so cvxpy is the second chance, and the only primal.
    is_small = problem.gram.n <= (_LONG if problem.linear else _SMALL_KERNEL)
    if is_small or "dual" not in forms:
        return native + _through_cvxpy(problem, forms)
    return native


def _free(problem: Problem, forms: list[str]) -> list[Route]:
    """``interior`` on a small system. Otherwise the cheap method, and ``newton`` from its point."""
    linear, newton = problem.linear, [Route(SOLVERS["newton"], "dual")] * ("dual" in forms)
    size = min(_primal_size(problem) if "primal" in forms else math.inf, problem.gram.n)
    # The interior point's other form is a second chance, if that system is not large either.
    sure = (
        forms
        if max(problem.gram.n, problem.width * bool(linear)) <= _LARGEST_FALLBACK
        else forms[:1]
    )
    interior = [Route(SOLVERS["interior"], form) for form in sure]
    # A budget's ν form starts from L1's solution, of which only newton makes use.
    long_and_spent = linear and problem.spends_budget and problem.n > _SMALL_KERNEL
    long_and_smooth = linear and problem.n > _LONG and not problem.penalty.loss.is_hinge
    if long_and_spent and newton:
        return newton + interior * (size <= _LARGEST_FALLBACK)
    if not newton or (size <= (_SMALL_LINEAR if linear else _SMALL_KERNEL) and not long_and_smooth):
        return interior + newton
    if not linear:
        cheap = [Route(Smo(_newton_wins), "dual", hands_over=True)]
    elif size < linear.n and (linear.dots.as_dense or size <= _SMALL_LINEAR):
        cheap = []
    else:
        cheap = [Route(Coordinate(_newton_wins), "dual", hands_over=True)]
    return cheap + newton + interior * (size <= _LARGEST_FALLBACK)


def _through_cvxpy(problem: Problem, forms: list[str]) -> list[Route]:
    general = (_with_retries(problem, SOLVERS[name], forms) for name in ("piqp", "clarabel"))
    return [route for ways in general for route in ways]


def _constrained(problem: Problem, forms: list[str]) -> list[Route]:
    """Only ``newton``, and ``interior`` with a system in the features, take constraints on w."""
    newton, interior = Route(SOLVERS["newton"], "dual"), Route(SOLVERS["interior"], "primal")
    if problem.width <= _SMALL_LINEAR and problem.n <= _LONG:
        native = [interior, newton]
    elif problem.width <= _LARGEST_FALLBACK:
        native = [newton, interior]
    else:
        native = [newton]
    return [route for route in native if route.form in forms] or [interior]


def _newton_wins(problem: Problem, progress: Progress) -> bool:
    """Whether the rest of the way, at the pace so far, is more work than all of ``newton``'s."""
    newton = expected_work(problem, progress.free)
    tried = progress.settled and progress.work > _TRIAL_SHARE * newton
    return tried and progress.work * (1 - progress.done) > newton * progress.done
