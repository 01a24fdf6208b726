"""Jobs on a Dask cluster. Each task drives a worker process, so the same hard limits hold."""

from __future__ import annotations

import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version

from svmqp import __version__
from svmqp._bench.running.executor import JobResult, finish
from svmqp._compare.workers.job import Job
from svmqp._compare.workers.worker import Worker
from svmqp._exceptions import InputError, SolverFailure
from svmqp._threadsafe import silenced

CONNECT_SECONDS = 10.0
#: How long a cluster may have no worker before the benchmark gives up.
PATIENCE_SECONDS = 120.0
# A client that is killed cannot ask for its processes to be ended.
_IDLE_SECONDS = 60.0
_RESUME = "The finished runs are kept, and the same command resumes."


class DaskExecutor:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("A cluster needs Dask. Run: pip install 'svmqp[dask]'.") from None
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except Exception as error:
            raise InputError(
                f"No Dask scheduler answers at {address!r} ({error}). Give the address that "
                "'dask scheduler' prints, such as tcp://127.0.0.1:8786."
            ) from error
        self._executor = self._client.get_executor(pure=False)
        self._killed_worker = distributed.KilledWorker
        self._token, self._last_staffed = uuid.uuid4().hex, time.monotonic()
        self._checked: set[str] = set()

    def capacity(self) -> int:
        with _talking():
            threads = self._client.nthreads()
            self._check_release(sorted(set(threads) - self._checked))
        if threads:
            self._last_staffed = time.monotonic()
        elif time.monotonic() - self._last_staffed > PATIENCE_SECONDS:
            raise SolverFailure(
                f"The cluster has had no worker for {PATIENCE_SECONDS:g} s. Start one with "
                f"'dask worker ADDRESS'. {_RESUME}"
            )
        return sum(threads.values())

    def submit(self, job: Job) -> Future[JobResult]:
        # Dask advises scattering large data, but scattered data is lost with its worker.
        with _talking(), silenced(UserWarning):
            return self._executor.submit(_run, self._token, job)

    def result(self, future: Future[JobResult], job: Job) -> JobResult:
        """Dask moves a lost worker's job to another, and gives up after a few such losses."""
        with _talking():
            try:
                return future.result()
            except self._killed_worker:
                message = "Every Dask worker that took this run was lost."
                return JobResult(replace(job.run, message=message), {}, {})

    def close(self) -> None:
        with suppress(Exception):  # The cluster may be gone, and idle processes end anyway.
            if self._client.status == "running":
                self._client.run(_release, self._token, on_error="ignore")
        self._client.close()

    def _check_release(self, addresses: list[str]) -> None:
        if not addresses:
            return
        answers = self._client.run(version, "svmqp", workers=addresses, on_error="return")
        for address, found in answers.items():
            if isinstance(found, ImportError) or (isinstance(found, str) and found != __version__):
                has = f"svmqp {found}" if isinstance(found, str) else "no svmqp"
                raise InputError(
                    f"The Dask worker at {address} has {has}. Install svmqp {__version__} on the "
                    "scheduler and on every worker."
                )
        self._checked.update(addresses)


@contextmanager
def _talking() -> Iterator[None]:
    try:
        yield
    except (InputError, SolverFailure):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".rstrip(": .")
        raise SolverFailure(
            f"The Dask cluster failed ({cause}). Check that its scheduler is up and has svmqp "
            f"installed. {_RESUME}"
        ) from error


# What follows runs on the Dask workers.


@dataclass
class _Kept:
    """A worker process that waits between the tasks of one benchmark on one Dask thread."""

    worker: Worker
    timer: threading.Timer | None = None


_kept: dict[tuple[str, int], _Kept] = {}
_lock = threading.Lock()


def _run(token: str, job: Job) -> JobResult:
    slot = token, threading.get_ident()
    with _lock:
        kept = _kept.setdefault(slot, _Kept(Worker()))
        if kept.timer:
            kept.timer.cancel()
        kept.timer = None
    try:
        return finish(kept.worker, job)
    finally:
        kept.timer = threading.Timer(_IDLE_SECONDS, _expire, [slot])
        kept.timer.daemon = True
        kept.timer.start()


def _expire(slot: tuple[str, int]) -> None:
    with _lock:
        if slot in _kept and _kept[slot].timer is threading.current_thread():
            _kept.pop(slot).worker.close()


def _release(token: str) -> None:
    with _lock:
        for slot in [each for each in _kept if each[0] == token]:
            _kept.pop(slot).worker.close()
