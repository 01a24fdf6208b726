"""What runs a benchmark's jobs, and the executor for this machine."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from queue import LifoQueue
from typing import NamedTuple, Protocol

from svmqp._bench.running.environment import hardware, versions
from svmqp._compare.runs import Run
from svmqp._compare.workers.job import Job
from svmqp._compare.workers.worker import Worker


class JobResult(NamedTuple):
    run: Run
    versions: dict
    hardware: dict


class JobExecutor(Protocol):
    def capacity(self) -> int:
        """How many jobs it can run at once just now. Raises if there is no hope of any."""

    def submit(self, job: Job) -> Future[JobResult]: ...

    def result(self, future: Future[JobResult], job: Job) -> JobResult: ...

    def close(self) -> None:
        """Stop whatever is still running."""


def finish(worker: Worker, job: Job) -> JobResult:
    return JobResult(worker.run(job), versions(), hardware())


class LocalExecutor:
    def __init__(self, jobs: int) -> None:
        self._workers = [Worker() for _ in range(jobs)]
        self._idle: LifoQueue[Worker] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(jobs)

    def capacity(self) -> int:
        return len(self._workers)

    def submit(self, job: Job) -> Future[JobResult]:
        return self._threads.submit(self._run, job)

    def result(self, future: Future[JobResult], job: Job) -> JobResult:
        return future.result()

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self._threads.shutdown(cancel_futures=True)

    def _run(self, job: Job) -> JobResult:
        worker = self._idle.get()
        try:
            return finish(worker, job)
        finally:
            self._idle.put(worker)
