"""Calls of one solver on one declared program: its options, its stages, its clock and Ctrl-C."""

from __future__ import annotations

import _thread
import math
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp._certificate.point import Point
from svmqp._exceptions import InputError
from svmqp._solvers.backends import Backend, Options
from svmqp._solvers.balanced_cones import rotation
from svmqp._solvers.contract import Attempt, Claim, Limits
from svmqp._threadsafe import sigint, silenced

_CLAIMS = {
    "optimal": Claim.OPTIMAL,
    "optimal_inaccurate": Claim.INACCURATE,
    "user_limit": Claim.LIMIT,
}
#: These options tell cvxpy how to write the program, and are not the solver's.
_FOR_CVXPY = ("use_quad_obj",)
#: cvxpy resets these when a solver resumes, unless it is given them again.
_RESENT = ("polishing", "verbose", "time_limit")


def flattened(backend: Backend, options: Mapping[str, Any]) -> Options:
    """cvxpy also takes options in a table, such as ``highs_options``, and refuses them in both."""
    flat, table = dict(options), f"{backend.name}_options"
    nested = flat.pop(table) if isinstance(flat.get(table), Mapping) else {}
    return flat | dict(nested)


def attempts(
    backend: Backend, declared: Any, limits: Limits, began: float, step_work: float
) -> Iterator[tuple[Attempt, bool]]:
    """The answer at each stage, and whether it is the last. A user's tolerances are one stage."""
    ours = backend.tolerances(limits.tol)
    given_tol = bool(ours) and not ours.keys() & limits.options.keys()
    stages = [*backend.stages(limits.tol), ours] if given_tol else [ours]
    settings, setup = backend.settings() | stages[0] | dict(limits.options), 0.0
    counter, done = backend.iteration_option or "", 0
    most = settings.get(counter, math.inf)
    try:
        program = _Program(backend, declared.program, settings)
        setup = time.perf_counter() - began
        for number, stage in enumerate(stages, 1):
            settings = settings | stage | dict(limits.options)
            # A solver that resumes has its other settings already, and cannot change some of them.
            resent = {name: settings[name] for name in (*stage, *_RESENT) if name in settings}
            options = resent if done and backend.resumes else settings
            if len(stages) > 1:
                options = options | {counter: min(most - done, backend.longest_stage)}
            hurry = program.solve_within(options, limits, step_work)
            settings = settings if done else settings | hurry
            attempt = _attempt(declared)
            done += attempt.iterations or 0
            if attempt.claim == Claim.INACCURATE and done >= most:
                attempt = replace(attempt, claim=Claim.LIMIT)  # SCS has no word for a limit.
            is_last = number == len(stages) or not 0 < done < most or limits.seconds_left() <= 0
            is_last |= attempt.claim != Claim.OPTIMAL and backend.resumes
            is_last |= attempt.claim == Claim.LIMIT and counter in hurry
            if (
                is_last
                and number < len(stages)
                and attempt.claim == Claim.OPTIMAL
                and stage != ours
            ):
                attempt = replace(attempt, claim=Claim.LIMIT)  # It has met only a looser tolerance.
            facts: Any = {"setup_seconds": setup, "settings": settings, "given_tol": given_tol}
            yield replace(attempt, iterations=done or attempt.iterations, **facts), is_last
            if is_last:
                return
    except Exception as error:
        _check_options(backend, limits.options)
        failure = Attempt(None, Claim.ERROR, None, done or None, setup, _first_sentence(error))
        yield replace(failure, settings=settings), True


class _Program:
    """A cvxpy program, compiled once for one solver."""

    def __init__(self, backend: Backend, program: Any, options: Options) -> None:
        self.backend, self.program = backend, program
        writing = {name: options[name] for name in _FOR_CVXPY if name in options}
        with silenced():
            compiled = program.get_problem_data(backend.name.upper(), solver_opts=writing)
        self.data, self.chain, self.inverse = compiled
        self.raw: Any = None
        self.rotations: list[Any] = []

    def solve_within(self, options: Options, limits: Limits, step_work: float) -> Options:
        """Solve in the time that is left, and return the option that held the solver to it."""
        if self.raw is not None and self.backend.balances_cones:
            self._balance()
        clock, counter = self.backend.time_option, self.backend.iteration_option
        left, limit = limits.seconds_left(), {}
        if clock and left < math.inf:
            seconds, own = float(f"{max(left, 1e-3):.3g}"), options.get(clock)
            limit = {clock: min(seconds, own) if isinstance(own, int | float) and own else seconds}
        elif counter and left < math.inf and 1e-9 * step_work * options[counter] > left:
            # This solver has no clock, so time two iterations and allow as many as will fit.
            limit = {counter: min(2, options[counter])}
            self.call(options | limit)
            fit = int(limits.seconds_left() / ((left - limits.seconds_left()) / 3))
            if min(fit, options[counter]) <= 2:
                self.unpack()
                return limit
            limit = {counter: fit} if fit < options[counter] else {}
        self.call(options | limit)
        self.unpack()
        return limit

    def _balance(self) -> None:
        M = rotation(self.data["dims"], self.raw["s"])
        self.data = self.data | {"G": M @ self.data["G"], "h": M @ self.data["h"]}
        self.rotations.insert(0, M)

    def call(self, options: Options) -> None:
        options = {name: value for name, value in options.items() if name not in _FOR_CVXPY}
        verbose = options.pop("verbose", False)
        warm = self.raw is not None and self.backend.resumes
        with silenced(), sigint.kept():
            raw = self.chain.solve_via_data(self.program, self.data, warm, verbose, options)
        if self.backend.interrupted(raw):
            if threading.current_thread() is not threading.main_thread():
                _thread.interrupt_main()  # The solver took a Ctrl-C that was meant for it.
            raise KeyboardInterrupt
        self.raw = raw

    def unpack(self) -> None:
        raw = self.raw
        for M in self.rotations:
            raw = raw | {"z": M @ raw["z"]}
        with silenced():  # cvxpy's warnings doubt the accuracy, which is measured later.
            self.program.unpack_results(raw, self.chain, self.inverse)


def _attempt(declared: Any) -> Attempt:
    program = declared.program
    claim, iterations = (
        _CLAIMS.get(program.status, Claim.INFEASIBLE),
        program.solver_stats.num_iters,
    )
    if claim == Claim.INFEASIBLE:
        return Attempt(None, claim, None, iterations, message=f"said {program.status}")
    return Attempt(_point(declared), claim, float(program.solution.opt_val), iterations)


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
    w = getattr(declared.within, "dual_value", None)
    return Point(**offsets, w=w, lam=declared.lam.value, delta=delta, mu=mu)


def _check_options(backend: Backend, options: Mapping[str, Any]) -> None:
    """After a failure: an option is to blame if it alone spoils a trivial program."""
    if not options or _trivial_failure(backend, {}):
        return
    for name, value in options.items():
        if error := _trivial_failure(backend, {name: value}):
            raise InputError(
                f"{backend.name} rejects its options: with {name!r} set to {value!r} it fails "
                f"even on a trivial problem ({_first_sentence(error)}). "
                "Correct it, or leave it out."
            ) from error


def _trivial_failure(backend: Backend, options: Options) -> Exception | None:
    import cvxpy as cp

    x, options = cp.Variable(2), backend.settings() | backend.tolerances(1e-6) | options
    try:
        program = _Program(backend, cp.Problem(cp.Minimize(cp.sum_squares(x)), [x >= 1]), options)
        program.call(options)
        program.unpack()
    except Exception as error:
        return error
    return None


def _first_sentence(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split()).split('. ')[0][:200]}"
