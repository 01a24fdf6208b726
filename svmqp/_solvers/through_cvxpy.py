"""Any solver that cvxpy knows, run on the declared primal or dual."""

from __future__ import annotations

import _thread
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from svmqp._certificate.point import Point, checked_point
from svmqp._exceptions import InputError
from svmqp._problem.problem import Problem
from svmqp._solvers.backends import Backend
from svmqp._solvers.conditioning import conditioned
from svmqp._solvers.contract import Attempt, Claim, Limits
from svmqp._solvers.delta import search_delta
from svmqp._solvers.scales import first_delta
from svmqp._threadsafe import sigint, silenced

_CLAIMS = {
    "optimal": Claim.OPTIMAL,
    "optimal_inaccurate": Claim.INACCURATE,
    "user_limit": Claim.LIMIT,
}
# cvxpy rounds an exponent to a fraction with at most this denominator.
_LARGEST_DENOMINATOR = 1024


@cache
def installed() -> frozenset[str]:
    import cvxpy as cp

    return frozenset(name.lower() for name in cp.installed_solvers())


@dataclass(frozen=True)
class CvxpySolver:
    backend: Backend
    #: Scale the objective by δ when δ is large too. It cures some problems and spoils others.
    full_scaling: bool = False
    searches: bool = False

    @property
    def name(self) -> str:
        return self.backend.name

    def retries(self, problem: Problem) -> list[CvxpySolver]:
        """Other ways to put the problem to this same solver."""
        ways = [self] if problem.penalty.F.is_linear else [self, replace(self, searches=True)]
        if first_delta(problem) > 1:
            ways += [replace(way, full_scaling=True) for way in ways]
        return ways[1:]

    def refusal(self, problem: Problem, form: str) -> str | None:
        from svmqp._formulations.parts import too_large

        sigma = problem.penalty.sigma
        if self.name not in installed():
            return f"it is not installed (pip install {self.name})"
        if not self.backend.quadratic:
            return "cvxpy cannot give it a quadratic objective"
        if not (self.backend.cones or problem.penalty.is_quadratic(form)):
            need = "so sigma must be 1 or 2" if sigma != 1 else f"and this {form} needs cones"
            return f"it solves only quadratic programs, {need}"
        if self.name == "ecos" and _needs_power_cones(sigma):
            return f"it has no power cones, and no small fraction is near sigma={sigma:g}"
        return too_large(problem)

    def run(self, problem: Problem, form: str, limits: Limits) -> Attempt:
        if self.searches and not problem.penalty.F.is_linear:
            return search_delta(self.run, problem, form, limits)
        began = time.perf_counter()
        scale = 1.0 if problem.penalty.hard else first_delta(problem)
        scale = scale if self.full_scaling else min(scale, 1.0)
        restated = conditioned(problem, form, scale)
        declared = self._declare(restated.problem, form)
        if not (self.backend.cones or declared.program.is_qp() or problem.penalty.F.is_linear):
            return search_delta(self.run, problem, form, limits)
        attempt = self._solve(declared, limits, began)
        if attempt.point is None:
            return attempt
        try:
            point = checked_point(problem, restated.back(attempt.point))
        except ValueError as error:
            return replace(attempt, point=None, reported=None, message=str(error))
        reported = None if attempt.reported is None else attempt.reported * scale
        return replace(attempt, point=point, reported=reported)

    def _declare(self, problem: Problem, form: str) -> Any:
        from svmqp._formulations.dual import dual
        from svmqp._formulations.primal import primal

        exact = self.backend.power_cones or _needs_power_cones(problem.penalty.sigma)
        return (primal if form == "primal" else dual)(problem, power_cones=exact)

    def _solve(self, declared: Any, limits: Limits, began: float) -> Attempt:
        program, setup = declared.program, 0.0
        options = self.backend.settings(limits.tol) | dict(limits.options)
        try:
            with silenced():  # cvxpy's warnings doubt the accuracy, which is measured later.
                data, chain, inverse = program.get_problem_data(self.name.upper(), solver_opts={})
                setup = time.perf_counter() - began
                raw = self._call(program, chain, data, options, limits)
                program.unpack_results(raw, chain, inverse)
        except Exception as error:
            self._check_options(limits.options)
            return Attempt(None, Claim.ERROR, setup_seconds=setup, message=_first_sentence(error))
        claim = _CLAIMS.get(program.status, Claim.INFEASIBLE)
        iterations = program.solver_stats.num_iters
        if claim == Claim.INFEASIBLE:
            return Attempt(None, claim, None, iterations, setup, f"said {program.status}")
        return Attempt(_point(declared), claim, float(program.solution.opt_val), iterations, setup)

    def _call(self, program: Any, chain: Any, data: Any, options: dict, limits: Limits) -> Any:
        backend = self.backend

        def call(**extra: Any) -> Any:
            return self._call_once(program, chain, data, options | extra)

        left = limits.seconds_left()
        if left == float("inf"):
            return call()
        if backend.time_option:
            return call(**{backend.time_option: max(left, 1e-3)})
        if not backend.iteration_option:
            return call()
        # This solver has no clock, so time two iterations and allow as many as will fit.
        raw = call(**{backend.iteration_option: 2})
        fit = int(limits.seconds_left() / ((left - limits.seconds_left()) / 3))
        most = min(fit, options[backend.iteration_option])
        return call(**{backend.iteration_option: most}) if fit > 2 else raw

    def _call_once(self, program: Any, chain: Any, data: Any, options: dict) -> Any:
        verbose = options.pop("verbose", False)
        with sigint.kept():
            raw = chain.solve_via_data(program, data, False, verbose, options)
        if self.backend.interrupted(raw):
            if threading.current_thread() is not threading.main_thread():
                _thread.interrupt_main()  # The solver took a Ctrl-C that was meant for it.
            raise KeyboardInterrupt
        return raw

    def _check_options(self, options: Mapping[str, Any]) -> None:
        """After a failure: an option is to blame if it alone spoils a trivial program."""
        if not options or self._trivial_failure({}):
            return
        for name, value in options.items():
            if error := self._trivial_failure({name: value}):
                raise InputError(
                    f"{self.name} rejects its options: with {name!r} set to {value!r} it fails "
                    f"even on a trivial problem ({_first_sentence(error)}). "
                    "Correct it, or leave it out."
                ) from error

    def _trivial_failure(self, options: dict) -> Exception | None:
        import cvxpy as cp

        x = cp.Variable(2)
        program = cp.Problem(cp.Minimize(cp.sum_squares(x)), [x >= 1])
        try:
            with silenced():
                data, chain, inverse = program.get_problem_data(self.name.upper(), solver_opts={})
                raw = self._call_once(program, chain, data, self.backend.settings(1e-6) | options)
                program.unpack_results(raw, chain, inverse)
        except Exception as error:
            return error
        return None


def _first_sentence(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split()).split('. ')[0][:200]}"


def _point(declared: Any) -> Point:
    if hasattr(declared, "w"):
        return Point(
            w=declared.w.value,
            b=declared.b.value,
            rho=getattr(declared.rho, "value", None),
            lam=declared.margins.dual_value,
            mu=getattr(declared.constraints, "dual_value", None),
        )
    # The offsets are the multipliers of the equalities.
    found = getattr(declared.balance, "dual_value", None)
    offsets = {} if found is None else dict(zip(("b", "rho"), -np.ravel(found), strict=False))
    delta, mu = (getattr(each, "value", None) for each in (declared.delta, declared.mu))
    return Point(**offsets, lam=declared.lam.value, delta=delta, mu=mu)


def _needs_power_cones(sigma: float) -> bool:
    """Whether cvxpy's fraction for σ would pose a noticeably different problem."""
    rounded = Fraction(1 / sigma).limit_denominator(_LARGEST_DENOMINATOR)
    return sigma != 1 and (rounded in (0, 1) or abs(rounded * sigma - 1) > 1e-4)
