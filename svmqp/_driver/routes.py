"""Which solver runs on which form, and what is tried next: the ``auto`` rule and the retries."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace

from svmqp import _costs
from svmqp._driver.restatements.budget import solves_budgets
from svmqp._exceptions import UnsupportedProblem, setting
from svmqp._problem.derived import writable_copy
from svmqp._problem.problem import Problem
from svmqp._solvers.ascent.coordinate import Coordinate
from svmqp._solvers.ascent.finish import has_finish
from svmqp._solvers.ascent.outer_loop import Progress
from svmqp._solvers.ascent.smo import Smo, runs_compiled
from svmqp._solvers.contract import FORMS, Attempt, Limits, Solver, name_of
from svmqp._solvers.newton.plain import suits_plain_steps
from svmqp._solvers.newton.solver import expected_work
from svmqp._solvers.registry import SOLVERS, SolverLike, is_auto, resolve_solver
from svmqp._solvers.through_cvxpy import CvxpySolver
from svmqp._validation import choice

# A set-up that is expected to pass the time limit by no more than this is still tried.
_GRACE_SECONDS = 0.5
# On a larger X, a second chance through cvxpy would take minutes.
_MOST_RETRIED_ENTRIES = 5e5


@dataclass(frozen=True)
class Route:
    solver: Solver
    form: str
    #: An uncertified answer is only the next route's start.
    hands_over: bool = False
    #: What the solver's problem has added to every wanted margin: see ``tightening.py``.
    rise: float = 0.0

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
        return self.solver.refusal(writable_copy(problem), form)

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        own = replace(limits, options=dict(limits.options), start=copy.deepcopy(limits.start))
        return self.solver.run(writable_copy(problem), form, own)


def routes(problem: Problem, solver: SolverLike, form: str) -> list[Route]:
    """The routes to try, in order, until one is certified."""
    problem = _as_given_to(solver, problem)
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


def _as_given_to(solver: SolverLike, problem: Problem) -> Problem:
    is_restated = problem.has_budget and solves_budgets(solver)
    return problem.replace(penalty="l1") if is_restated else problem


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
        forms = [form for form in FORMS if not solver.refusal(_as_given_to(other, problem), form)]
        if forms:
            able.append(other if len(forms) == 2 else f"{other} ({setting('form', forms[0])})")
    if able:
        return f"These can: {', '.join(able)}."
    return f"No solver can; use fewer rows. {problem.penalty.size_advice()}".rstrip()


def _automatic(problem: Problem, forms: list[str]) -> list[Route]:
    if not problem.is_native:
        return _through_cvxpy(problem, forms)
    if problem.l1_ratio:
        return _with_sparse_weights(problem, forms)
    rule = _constrained if problem.constraints else _unconstrained
    native = rule(problem, forms)
    if problem.penalty.loss.is_power:
        return native
    # ``interior`` refuses other losses, so cvxpy has the only primal, and is the second chance.
    if "dual" not in forms:
        return _through_cvxpy(problem, forms)
    most_rows = _costs.LONG_DATA if problem.linear else _costs.SMALL_KERNEL_SYSTEM
    if problem.gram.n <= most_rows:
        return [*native, Route(SOLVERS["clarabel"], forms[0])]
    return native


def _unconstrained(problem: Problem, forms: list[str]) -> list[Route]:
    """``interior`` on a small system. Otherwise a cheap method, and ``newton`` from its point."""
    interior = _interior_routes(problem, forms)
    if "dual" not in forms:
        return interior
    newton, size = Route(SOLVERS["newton"], "dual"), problem.gram.n
    if "primal" in forms:
        size = min(_primal_size(problem), size)
    last_resort = interior if size <= _costs.LARGEST_INTERIOR_SYSTEM else []
    compiled = []
    if runs_compiled(problem):
        compiled = [Route(Smo(is_first_try=True), "dual", hands_over=True)]
    if not problem.linear:
        if size <= _costs.SMALL_KERNEL_SYSTEM:
            return [*compiled, *interior, newton]
        return [Route(Smo(_newton_wins), "dual", hands_over=True), newton, *last_resort]
    # A budget's ν form starts from L1's solution, of which only newton makes use.
    if problem.spends_budget and problem.n > _costs.SMALL_KERNEL_SYSTEM:
        return [*compiled, newton, *last_resort]
    if suits_plain_steps(problem):
        return [newton, *last_resort]
    is_small_system = size <= _costs.SMALL_LINEAR_SYSTEM
    if is_small_system and not _is_too_long_for_interior(problem):
        return [*compiled, *interior, newton]
    if size < problem.linear.n and (problem.linear.dots.as_dense or is_small_system):
        return [*compiled, newton, *last_resort]
    sweeps = [Route(Coordinate(_newton_wins), "dual", hands_over=True), newton, *last_resort]
    # On wide sparse rows, forming K takes ten times as long as the sweeps of ``coordinate``.
    return [*compiled, *sweeps] if problem.linear.dots.as_dense else sweeps


def _with_sparse_weights(problem: Problem, forms: list[str]) -> list[Route]:
    """Only ``newton`` takes an ``l1_ratio``, so cvxpy is the second chance."""
    if "dual" not in forms:
        return _through_cvxpy(problem, forms)
    newton = Route(SOLVERS["newton"], "dual")
    if problem.X.size > _MOST_RETRIED_ENTRIES:
        return [newton]
    return [newton, *_with_retries(problem, SOLVERS["clarabel"], forms)]


def _interior_routes(problem: Problem, forms: list[str]) -> list[Route]:
    """The other form is a second chance, if its system is not large either."""
    width = problem.width if problem.linear else 0
    if max(problem.gram.n, width) > _costs.LARGEST_INTERIOR_SYSTEM:
        forms = forms[:1]
    return [Route(SOLVERS["interior"], form) for form in forms]


def _is_too_long_for_interior(problem: Problem) -> bool:
    """Whether ``newton`` is the quicker on linear data, though the system is small."""
    if problem.n <= _costs.LONG_DATA:
        return False
    if not problem.penalty.loss.is_hinge:
        return True
    # Each step of interior sums a matrix over thousands of rows, which BLAS does fast if dense.
    is_plain_l1 = problem.penalty.boxed and not problem.penalty.moves_delta and problem.nu is None
    return is_plain_l1 and problem.linear is not None and not problem.linear.dots.as_dense


def _through_cvxpy(problem: Problem, forms: list[str]) -> list[Route]:
    general = (_with_retries(problem, SOLVERS[name], forms) for name in ("piqp", "clarabel"))
    return [route for ways in general for route in ways]


def _constrained(problem: Problem, forms: list[str]) -> list[Route]:
    """Only ``newton``, and ``interior`` with a system in the features, take constraints on w."""
    newton, interior = Route(SOLVERS["newton"], "dual"), Route(SOLVERS["interior"], "primal")
    if problem.width <= _costs.SMALL_LINEAR_SYSTEM and problem.n <= _costs.LONG_DATA:
        native = [interior, newton]
    elif problem.width <= _costs.LARGEST_INTERIOR_SYSTEM:
        native = [newton, interior]
    else:
        native = [newton]
    return [route for route in native if route.form in forms] or [interior]


def _newton_wins(problem: Problem, progress: Progress) -> bool:
    """Whether the rest of the way, at the pace so far, is more work than all of ``newton``'s."""
    newton = expected_work(problem, progress.free)
    share = _costs.TRIAL_SHARE
    if not problem.linear and has_finish(problem):  # The pace before a finish says little.
        share = _costs.TRIAL_SHARE_BEFORE_FINISH
    tried = progress.settled and progress.work > share * newton
    return tried and progress.work * (1 - progress.done) > newton * progress.done
