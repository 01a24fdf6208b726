"""What passes between the caller, the supervisor and the process that solves."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import psutil

from svmqp._compare.entries import SolverConfig, packed
from svmqp._compare.runs import Run, plain
from svmqp._driver.solution import Status
from svmqp._problem.problem import Problem


@dataclass(frozen=True)
class Budget:
    """``time_limit`` is in seconds, and ``memory_limit`` in megabytes."""

    tol: float
    time_limit: float
    memory_limit: float
    threads: int

    @property
    def hard_seconds(self) -> float:
        """A solver that watches the clock needs a moment past the limit to hand in its point."""
        return self.time_limit + max(1.0, self.time_limit / 4)


@dataclass(frozen=True)
class Job:
    """The problem and the solver stay pickled, so that users' code loads only where it runs."""

    problem: bytes
    config: bytes
    budget: Budget
    #: The record so far, which a failure completes.
    run: Run
    warm_up: bool = True
    #: A comparison sets its runs beside each other. A benchmark's record must stand alone.
    stands_alone: bool = False
    trace: bool = False


def packed_problem(problem: Problem) -> bytes:
    return packed(problem, "The problem's F or kernel")


def job_of(
    problem: Problem,
    config: SolverConfig,
    form: str,
    budget: Budget,
    pack: Callable[[Problem], bytes] = packed_problem,
    stands_alone: bool = False,
    trace: bool = False,
) -> Job:
    run = Run(problem.penalty.name, config.name, form, Status.FAILED)
    run = replace(run, settings=plain({"tol": budget.tol, **config.options}))
    return Job(pack(problem), config.packed, budget, run, stands_alone=stands_alone, trace=trace)


@dataclass(frozen=True)
class Allowance:
    """The solving process asks to be killed ``seconds`` from now, or on holding ``resident``."""

    seconds: float
    resident: float
    on_clock: bool = False
    warming_up: bool = False


def family(pid: int) -> list[psutil.Process]:
    """A process and whatever it has started."""
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def kill_family(pid: int) -> None:
    for process in family(pid):
        with suppress(psutil.Error):
            process.kill()
