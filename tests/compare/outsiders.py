"""Solvers from outside the package, on its public names alone: one honest, and many not."""

import ctypes
import os
import signal
import time
from dataclasses import replace
from pathlib import Path

import numba
import numpy as np
import psutil
from sklearn.svm import SVC
from threadpoolctl import threadpool_info

from svmqp import Attempt, Point, solve

#: A worker's warm-up has no more rows than this.
WARM_UP_ROWS = 24


class Honest:
    name = "libsvm"

    def refusal(self, problem, form):
        if form != "dual" or problem.penalty.name != "l1":
            return "it solves only the dual of l1"

    def run(self, problem, form, limits):
        fitted = SVC(kernel="precomputed", C=problem.C, tol=limits.options.get("tol", 1e-10))
        fitted.fit(problem.kernel_matrix(), problem.y)
        lam = np.zeros(problem.n)
        lam[fitted.support_] = np.abs(fitted.dual_coef_[0])
        return Attempt(Point(lam=lam), iterations=int(fitted.n_iter_[0]))


class Liar(Honest):
    """Calls half of the right answer optimal."""

    name = "liar"

    def run(self, problem, form, limits):
        return Attempt(Point(lam=super().run(problem, form, limits).point.lam / 2), "optimal")


class Raises(Honest):
    name = "raises"

    def run(self, problem, form, limits):
        raise RuntimeError("no licence")


class ModelOnly:
    """Gives the optimal model, and no multipliers."""

    name = "model_only"

    def refusal(self, problem, form):
        return None if form == "primal" else "it solves only the primal"

    def run(self, problem, form, limits):
        best = solve(problem, "interior")
        return Attempt(Point(w=best.w, b=best.b), "optimal")


class Doing(Honest):
    """Does ``act(problem)`` on the real problem, and then answers honestly unless that did."""

    def __init__(self, name, act, in_warm_up=False):
        self.name, self.act, self.in_warm_up = name, act, in_warm_up

    def run(self, problem, form, limits):
        acts = self.in_warm_up or problem.n > WARM_UP_ROWS
        result = self.act(problem) if acts else None
        return super().run(problem, form, limits) if result is None else result


def hang(problem):
    """Sleeps without releasing the GIL, as a compiled solver does."""
    ctypes.PyDLL(None).sleep(600)


def crash(problem):
    os.kill(os.getpid(), signal.SIGKILL)


def kill_the_supervisor(problem):
    """What the system does when it runs short of memory and picks the watching process."""
    parent = psutil.Process().parent()
    assert "supervisor" in " ".join(parent.cmdline())
    parent.kill()
    time.sleep(600)


def hog(problem):
    held = np.ones(400 * 2**20 // 8)
    time.sleep(600)
    return held


def chatter(problem):
    os.write(1, b"noise from C\n")


def count_threads(problem):
    counts = {pool["num_threads"] for pool in threadpool_info()} | {numba.config.NUMBA_NUM_THREADS}
    return Attempt(None, "error", message=f"threads {sorted(counts)}")


class Compiling(Honest):
    """Compiles a function that only the real problem reaches, and says whether this run did."""

    name = "compiling"
    compiled = None

    def run(self, problem, form, limits):
        fresh = problem.n > WARM_UP_ROWS and self.compiled is None
        if fresh:
            self.compiled = numba.njit(lambda x: x + 1)
            self.compiled(1.0)
        return replace(super().run(problem, form, limits), message=f"compiled: {fresh}")


class Gated(Honest):
    """At C = 3, writes its process id into the folder $GATE and waits while 'shut' is there."""

    name = "gated"

    def run(self, problem, form, limits):
        gate = Path(os.environ["GATE"])
        if problem.n > WARM_UP_ROWS:
            with open(gate / "runs", "a") as log:
                print(problem.C, file=log)
            if problem.C == 3 and (gate / "shut").exists():
                (gate / f"{os.getpid()}.pid").touch()
                while (gate / "shut").exists():
                    time.sleep(0.02)
        return super().run(problem, form, limits)


def eventually(condition, patience=120):
    """The first true value of ``condition()``. The patience only keeps a failure from hanging."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def held_at(gate):
    """The process that a ``Gated`` solver is waiting in."""
    return psutil.Process(int(eventually(lambda: list(gate.glob("*.pid")))[0].stem))


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
