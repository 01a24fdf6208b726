"""Any solver that cvxpy knows, run on the declared primal or dual."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from typing import Any

from svmqp._certificate.certificate import prove_adjusted, prove_as_given
from svmqp._certificate.point import checked_point
from svmqp._exceptions import UnsupportedProblem, setting
from svmqp._problem.problem import Problem
from svmqp._solvers.backends import Backend
from svmqp._solvers.conditioning import conditioned
from svmqp._solvers.contract import Attempt, Claim, Limits
from svmqp._solvers.cvxpy_calls import attempts, flattened
from svmqp._solvers.delta import search_delta
from svmqp._solvers.scales import first_delta, margin_unit
from svmqp._threadsafe import silenced

# A solver that resumes cheaply goes this far below tol, so that its two forms agree to tol too.
_HEADROOM = 4
# cvxpy rounds an exponent to a fraction with at most this denominator.
_LARGEST_DENOMINATOR = 1024
# Nanoseconds for cvxpy to compile, and a solver to order, each entry of the program's matrix.
_SETUP_WORK_PER_ENTRY = 1000


@cache
def installed() -> frozenset[str]:
    import cvxpy as cp

    return frozenset(name.lower() for name in cp.installed_solvers())


def _capped_delta(problem: Problem) -> float:
    return min(first_delta(problem), 1.0)


def _hard_margin_scale(problem: Problem) -> float:
    """The size of λ when no row needs slack."""
    return margin_unit(problem) / (float(problem.gram.diagonal.mean()) or 1.0)


@dataclass(frozen=True)
class CvxpySolver:
    backend: Backend
    #: Gives the size of λ, by which the objective is divided. No one guess suits every problem.
    scaling: Callable[[Problem], float] = _capped_delta
    searches: bool = False

    @property
    def name(self) -> str:
        return self.backend.name

    @property
    def iteration_option(self) -> str | None:
        return self.backend.iteration_option

    def retries(self, problem: Problem) -> list[CvxpySolver]:
        """Other ways to put the problem to this same solver."""
        ways = [self, replace(self, searches=True)] if problem.penalty.moves_delta else [self]
        if first_delta(problem) > 1:
            ways += [replace(way, scaling=first_delta) for way in ways]
        # Other penalties have the native solvers to fall back on.
        if not problem.is_native and _hard_margin_scale(problem) < _capped_delta(problem) / 1e3:
            ways.append(replace(self, scaling=_hard_margin_scale))
        return ways[1:]

    def setup_seconds(self, problem: Problem) -> float:
        """About how long it runs before it has any answer, or can read a clock."""
        from svmqp._formulations.parts import matrix_entries

        return 1e-9 * (_SETUP_WORK_PER_ENTRY * matrix_entries(problem) + _step_work(problem))

    def refusal(self, problem: Problem, form: str) -> str | None:
        from svmqp._formulations.parts import too_large

        if self.name not in installed():
            return f"it is not installed (pip install {self.name})"
        if not self.backend.quadratic:
            return "cvxpy cannot give it a quadratic objective"
        need = problem.penalty.cones_needed(form)
        if need and not self.backend.cones:
            return f"it solves only quadratic programs, {need}"
        for sigma in problem.penalty.exponents:
            if _needs_power_cones(sigma) and not self.backend.has_cone("PowCone3D"):
                return f"it has no power cones, and no small fraction is near sigma={sigma:g}"
        return too_large(problem)

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        limits = replace(limits, options=flattened(self.backend, limits.options))
        if self.searches and problem.penalty.moves_delta:
            return self._search(problem, form, limits)
        began = time.perf_counter()
        scale = 1.0 if problem.penalty.hard else self.scaling(problem)
        restated = conditioned(problem, form, scale)
        declared = self._declare(restated.problem, form)
        if not is_declarable_for(self.name, declared.program):
            if problem.penalty.moves_delta:
                return self._search(problem, form, limits)
            reason = f"this {form} needs a kind of cone that it lacks"
            raise UnsupportedProblem.refused_by(
                self.name, reason, f"Use {setting('solver', 'auto')}."
            )

        def back(attempt: Attempt) -> Attempt:
            try:
                point = attempt.point and checked_point(problem, restated.back(attempt.point))
            except ValueError as error:
                return replace(attempt, point=None, reported=None, message=str(error))
            reported = None if attempt.reported is None else attempt.reported * scale
            return replace(attempt, point=point, reported=reported)

        stages = attempts(self.backend, declared, limits, began, _step_work(problem))
        return self._best(problem, ((back(each), last) for each, last in stages), limits.tol)

    def _best(
        self, problem: Problem, stages: Iterator[tuple[Attempt, bool]], tol: float
    ) -> Attempt:
        """The first stage's answer that is proven, or else the nearest."""
        best: tuple[float, Attempt] | None = None
        for attempt, is_last in stages:
            if attempt.point is None or (is_last and best is None):
                continue
            gap = prove_adjusted(problem, attempt.point, tol).gap
            settled = gap <= tol / (_HEADROOM if self.backend.resumes else 1)
            if settled and prove_as_given(problem, attempt.point, tol).gap <= tol:
                return attempt
            if best is None or gap <= best[0]:
                best = gap, attempt
        if best is None or best[1] is attempt:
            return attempt
        claim = attempt.claim if attempt.claim == Claim.LIMIT else Claim.INACCURATE
        return replace(best[1], claim=claim, iterations=attempt.iterations)

    def _search(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        iterations = 0

        def recorded(plain: Problem, form: str, limits: Limits) -> Attempt:
            nonlocal iterations
            attempt = self.run(plain, form, limits)
            iterations += attempt.iterations or 0
            if attempt.point:
                limits.record(iterations, replace(attempt.point, delta=plain.C))
            return attempt

        return search_delta(recorded, problem, form, limits)

    def _declare(self, problem: Problem, form: str) -> Any:
        from svmqp._formulations.dual import dual
        from svmqp._formulations.primal import primal

        exact = self.backend.power_cones or any(map(_needs_power_cones, problem.penalty.exponents))
        return (primal if form == "primal" else dual)(problem, power_cones=exact)


def is_declarable_for(solver: str, program: Any) -> bool:
    """Only cvxpy's reductions know which cones a program needs. It keeps their work."""
    from cvxpy.error import SolverError

    try:
        with silenced():
            return bool(program.is_qp() or program.get_problem_data(solver.upper(), solver_opts={}))
    except SolverError:
        return False


def _step_work(problem: Problem) -> float:
    """Roughly the nanoseconds of one step of an interior point method."""
    rank = min(problem.n, problem.d) if problem.kernel.is_linear else problem.n
    return float(problem.n * (max(rank, 1) * max(rank, problem.d) + 1000))


def _needs_power_cones(sigma: float) -> bool:
    """Whether cvxpy's fraction for σ would pose a noticeably different problem."""
    rounded = Fraction(1 / sigma).limit_denominator(_LARGEST_DENOMINATOR)
    return sigma != 1 and (rounded in (0, 1) or abs(rounded * sigma - 1) > 1e-4)
