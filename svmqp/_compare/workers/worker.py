"""The caller's handle on a worker."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace

from svmqp._compare.runs import Run
from svmqp._compare.workers.job import Job, kill_family
from svmqp._exceptions import InputError, SolverFailure

# multiprocessing would run the caller's script again, and refuses to start inside a Dask worker.
# The pipes leave descriptors 0 and 1 before any import, because solvers print from C.
_START = (
    "import os, sys; pipes = os.dup(0), os.dup(1); "
    "os.dup2(os.open(os.devnull, os.O_RDONLY), 0); os.dup2(2, 1); "
    "from svmqp._compare.workers.supervisor import serve; serve(*pipes, int(sys.argv[1]))"
)
_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "RAYON")
_LOST = (EOFError, OSError, ValueError, pickle.UnpicklingError)


class Worker:
    """Runs jobs one at a time, with the first one's thread count. Any thread may close it."""

    def __init__(self) -> None:
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._closed = False

    def run(self, job: Job) -> Run:
        """A time-out, a crash or a kill becomes a record. A job that cannot load raises."""
        supervisor = self._started(job.budget.threads)
        assert supervisor.stdin and supervisor.stdout
        try:
            pickle.dump(job, supervisor.stdin)
            supervisor.stdin.flush()
            reply = pickle.load(supervisor.stdout)
        except _LOST:
            self._stop()
            return replace(job.run, message="The worker process was killed.")
        if isinstance(reply, InputError):
            raise reply
        return reply

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _started(self, threads: int) -> subprocess.Popen[bytes]:
        if self._supervisor and self._supervisor.poll() is None:
            return self._supervisor
        self._stop()
        with self._lock:
            if self._closed:
                raise SolverFailure("The worker is closed.")
            self._supervisor = supervisor = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=_environment(threads),
                # Some solvers catch Ctrl-C and report an error, which would be recorded as theirs.
                start_new_session=True,
            )
        assert supervisor.stdout
        try:
            pickle.load(supervisor.stdout)
        except _LOST:
            raise SolverFailure("A worker process ended as it started. Run again.") from None
        return supervisor

    def _stop(self) -> None:
        with self._lock:
            supervisor, self._supervisor = self._supervisor, None
            if supervisor is None:
                return
            if sys.platform == "win32":
                kill_family(supervisor.pid)
            else:
                # The group also holds the processes that a killed supervisor has orphaned.
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(supervisor.pid, signal.SIGKILL)
            with suppress(OSError), supervisor:
                pass  # Leaving closes the pipes and reaps the process.


def _environment(threads: int) -> dict[str, str]:
    counts = {f"{pool}_NUM_THREADS": str(threads) for pool in _THREAD_POOLS}
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    return {**os.environ, **counts, "VECLIB_MAXIMUM_THREADS": str(threads), "PYTHONPATH": path}
