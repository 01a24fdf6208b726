"""The process that holds another to its time and memory limits."""

from __future__ import annotations

import math
import multiprocessing
import os
import pickle
import signal
import sys
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

import psutil

from svmqp._compare.runs import Run
from svmqp._compare.workers.job import Allowance, Job, family, kill_family
from svmqp._compare.workers.timing import OFF_CLOCK_SECONDS, solve_jobs
from svmqp._driver.solution import Status
from svmqp._exceptions import InputError
from svmqp._solvers.through_cvxpy import installed

_POLL_SECONDS = 0.05
# Forking saves seconds of imports after each kill, and is safe only on Linux.
_PROCESSES: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


def serve(requests_fd: int, replies_fd: int, caller_pid: int) -> None:
    """Answer jobs until the caller closes the pipe or dies."""
    installed()  # Loads cvxpy and its solvers, once for all the processes to come.
    gone = suppress(EOFError, BrokenPipeError, pickle.UnpicklingError, psutil.NoSuchProcess)
    with gone, open(requests_fd, "rb") as requests, open(replies_fd, "wb") as replies:
        if sys.platform == "linux":
            # A child that held these open would hide this process's death from the caller.
            os.register_at_fork(after_in_child=requests.close)
            os.register_at_fork(after_in_child=replies.close)
        supervisor = _Supervisor(psutil.Process(caller_pid))
        reply: Any = "ready"
        try:
            while True:
                pickle.dump(reply, replies)
                replies.flush()
                reply = supervisor.answer(pickle.load(requests))
        finally:
            supervisor.kill()


class _Supervisor:
    def __init__(self, caller: psutil.Process) -> None:
        self.caller = caller
        self.process: Any = None
        self.pipe: Any = None
        self.allowance = Allowance(OFF_CLOCK_SECONDS, math.inf)
        self.died_warming_up: set[bytes] = set()

    def answer(self, job: Job) -> Run | InputError:
        if not (self.process and self.process.is_alive()):
            self._start()
        warm_up = job.config not in self.died_warming_up
        reply = self._watch(replace(job, warm_up=warm_up))
        if self.process is None and self.allowance.warming_up:
            # A record must tell what the solver did with the real problem.
            self.died_warming_up.add(job.config)
            return self.answer(job)
        return reply

    def kill(self) -> None:
        if self.process:
            if self.process.is_alive():
                kill_family(self.process.pid)
            self.process.join()
            self.pipe.close()
        self.process = None

    def _start(self) -> None:
        self.kill()
        self.pipe, theirs = _PROCESSES.Pipe()
        self.process = _PROCESSES.Process(target=solve_jobs, args=(theirs, self.pipe))
        self.process.start()
        theirs.close()

    def _watch(self, job: Job) -> Run | InputError:
        self.allowance = Allowance(OFF_CLOCK_SECONDS, math.inf)
        since = time.perf_counter()
        breach = None
        with suppress(EOFError, OSError):
            self.pipe.send(job)
            while self.process.is_alive() and not breach:
                if not self.pipe.poll(_POLL_SECONDS):
                    breach = self._breach(job, time.perf_counter() - since)
                    continue
                message = self.pipe.recv()
                if not isinstance(message, Allowance):
                    return message
                self.allowance = message
                since = time.perf_counter()
        seconds = time.perf_counter() - since if self.allowance.on_clock else 0.0
        if breach is None:
            self.process.join(1)
            breach = replace(job.run, message=_exit_message(self.process.exitcode))
        self.kill()
        return replace(breach, seconds=seconds, solve_seconds=seconds)

    def _breach(self, job: Job, seconds: float) -> Run | None:
        if not self.caller.is_running() or self.caller.status() == psutil.STATUS_ZOMBIE:
            raise psutil.NoSuchProcess(self.caller.pid)
        if seconds > self.allowance.seconds:
            cause = f"the solver did not stop at the time limit of {job.budget.time_limit:g} s"
            if not self.allowance.on_clock:
                cause = "loading, compiling or proving took too long"
            return replace(job.run, status=Status.TIME_LIMIT, message=f"Killed: {cause}.")
        if _resident(self.process.pid) > self.allowance.resident:
            cause = f"the run passed the memory limit of {job.budget.memory_limit:.0f} MB"
            return replace(job.run, message=f"Killed: {cause}.")
        return None


def _resident(pid: int) -> int:
    total = 0
    for process in family(pid):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _exit_message(code: int | None) -> str:
    if code is None or code >= 0:
        return f"The worker process crashed, with exit status {code}."
    return f"The worker process died of signal {-code} ({signal.strsignal(-code)})."
