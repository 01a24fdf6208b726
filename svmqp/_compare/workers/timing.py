"""The process that solves, and how it keeps loading and compiling off the clock.

A solver's first job here is tried on a few rows. Larger problems can reach code that the
warm-up did not, so a run during which anything was imported or compiled is done again.
"""

from __future__ import annotations

import pickle
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from multiprocessing.connection import Connection
from typing import Any

import psutil
from numba.core import event

from svmqp._compare.best_bounds import Bounds, reference_bounds, with_best_bounds
from svmqp._compare.entries import SolverConfig
from svmqp._compare.runs import Run, run_once, warm_up
from svmqp._compare.tracing import run_traced
from svmqp._compare.workers.job import Allowance, Budget, Job
from svmqp._exceptions import InputError

#: For each of loading, compiling and proving, unless the time limit is longer.
OFF_CLOCK_SECONDS = 120.0
_OFF_CLOCK_MEGABYTES = 1024.0
_WARM_UP_HARD_SECONDS = 5.0
# Compiling can use up a run's soft limit, so that each try reaches only the next function.
_MOST_TRIES = 6


def solve_jobs(pipe: Connection, supervisors_end: Connection) -> None:
    supervisors_end.close()
    warmed_up: set[tuple[bytes, str]] = set()
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_answer(pipe.recv(), pipe, warmed_up))


@cache
def _unpacked_config(packed: bytes) -> SolverConfig:
    """One object for all its jobs, so that it keeps whatever it prepared in the first."""
    return pickle.loads(packed)


@lru_cache(1)
def _reference(problem: bytes, tol: float, seconds: float) -> Bounds:
    """A benchmark's runs on one problem come in a row, and share one solve."""
    return reference_bounds(pickle.loads(problem), tol, seconds)


def _answer(job: Job, pipe: Connection, warmed_up: set[tuple[bytes, str]]) -> Run | InputError:
    began = time.perf_counter()
    form, budget = job.run.form, job.budget
    try:
        config, problem = _unpacked_config(job.config), pickle.loads(job.problem)
    except Exception as error:
        return InputError(
            f"A worker cannot load the solver {job.run.solver} or its problem "
            f"({type(error).__name__}: {error}). Install that code where the workers run."
        )
    if job.warm_up and (job.config, form) not in warmed_up:
        warmed_up.add((job.config, form))
        with _Clock(pipe, budget, warming_up=True).installed() as clock:
            warm_up(problem, config, form, budget.tol, clock.running)
    runner = run_traced if job.trace else run_once
    for _ in range(_MOST_TRIES):
        warmup = time.perf_counter() - began
        with _Clock(pipe, budget).installed() as clock:
            run = runner(problem, config, form, budget.tol, budget.time_limit, clock.running)
        if not clock.loaded_code:
            break
    sys.stdout.flush()
    if job.stands_alone:
        seconds = min(budget.time_limit, OFF_CLOCK_SECONDS / 2)
        reference = partial(_reference, job.problem, budget.tol, seconds)
        (run,) = with_best_bounds(problem, [replace(run, _answer=None)], budget.tol, reference)
    return replace(run, warmup_seconds=warmup)


class _Clock(event.Listener):
    """Tells the supervisor when the solver is at work. It stands still while numba compiles."""

    def __init__(self, pipe: Connection, budget: Budget, warming_up: bool = False) -> None:
        self.pipe, self.budget, self.warming_up = pipe, budget, warming_up
        self.loaded_code = False
        self.deadline: float | None = None
        self.lock = threading.Lock()
        self.compilers = 0  # The threads that hold numba's lock, or wait for it.
        self.paused_at = 0.0
        self.paused_for = 0.0

    @contextmanager
    def installed(self) -> Iterator[_Clock]:
        self._off_clock()
        # numba takes this lock to read its cache, too.
        with event.install_listener("numba:compiler_lock", self):
            yield self

    @contextmanager
    def running(self) -> Iterator[None]:
        seconds = self.budget.hard_seconds
        if self.warming_up:
            seconds = max(seconds, _WARM_UP_HARD_SECONDS)
        modules = len(sys.modules)
        self.deadline = time.perf_counter() + seconds
        self._on_clock(self.deadline)
        try:
            yield
        finally:
            self.loaded_code |= len(sys.modules) > modules
            self.deadline = None
            self._off_clock()

    def on_start(self, _: Any) -> None:
        with self.lock:
            self.compilers += 1
            if self.compilers == 1 and self.deadline is not None:
                self.loaded_code = True
                self.paused_at = time.perf_counter()
                self._off_clock()

    def on_end(self, _: Any) -> None:
        with self.lock:
            self.compilers -= 1
            if self.compilers == 0 and self.deadline is not None:
                self.paused_for += time.perf_counter() - self.paused_at
                self._on_clock(self.deadline + min(self.paused_for, OFF_CLOCK_SECONDS))

    def _on_clock(self, deadline: float) -> None:
        self._ask(deadline - time.perf_counter(), self.budget.memory_limit, on_clock=True)

    def _off_clock(self) -> None:
        seconds = max(OFF_CLOCK_SECONDS - self.paused_for, self.budget.time_limit)
        self._ask(seconds, max(_OFF_CLOCK_MEGABYTES, self.budget.memory_limit), on_clock=False)

    def _ask(self, seconds: float, megabytes: float, on_clock: bool) -> None:
        resident = psutil.Process().memory_info().rss + megabytes * 2**20
        self.pipe.send(Allowance(seconds, resident, on_clock, self.warming_up))
