"""Feeding an executor with the runs of a plan, and making records of what comes back."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from datetime import UTC, datetime
from functools import lru_cache

from joblib import cpu_count

from svmqp._bench.results.records import Record
from svmqp._bench.running.cluster import DaskExecutor
from svmqp._bench.running.executor import JobExecutor, JobResult, LocalExecutor
from svmqp._bench.suites.plan import PlannedRun, RunPlan
from svmqp._compare.workers.job import Job, job_of, packed_problem
from svmqp._exceptions import InputError
from svmqp._validation import whole

MAX_JOBS_A_CORE = 4
_POLL_SECONDS = 0.5


def check_executor(jobs: int, scheduler: str | None) -> None:
    most = MAX_JOBS_A_CORE * cpu_count()
    if whole("jobs", jobs, least=1) > most:
        raise InputError(f"jobs must be {most} or fewer on this machine, not {jobs}.")
    if scheduler is not None and not (isinstance(scheduler, str) and scheduler.strip()):
        raise InputError(
            f"scheduler must be an address, such as 'tcp://127.0.0.1:8786', not {scheduler!r}."
        )
    if scheduler is not None and jobs != 1:
        raise InputError("A cluster runs one job on each of its threads. Leave out jobs.")


def executor_of(jobs: int, scheduler: str | None) -> JobExecutor:
    return LocalExecutor(jobs) if scheduler is None else DaskExecutor(scheduler)


def records_of(plan: RunPlan, tasks: list[PlannedRun], executor: JobExecutor) -> Iterator[Record]:
    """A record for each task, as it finishes. Only running jobs hold a copy of their data."""
    waiting = deque(tasks)
    running: dict[Future[JobResult], tuple[PlannedRun, Job]] = {}
    pack = lru_cache(1)(packed_problem)
    while waiting or running:
        room = executor.capacity() - len(running)
        for _ in range(min(room, len(waiting))):
            task = waiting.popleft()
            run = task.problem, task.config, task.form
            job = job_of(*run, plan.settings, pack, stands_alone=True, trace=task.trace)
            running[executor.submit(job)] = task, job
        if not running:
            time.sleep(_POLL_SECONDS)
        for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
            task, job = running.pop(future)
            yield _record(plan, task, executor.result(future, job))


def _record(plan: RunPlan, task: PlannedRun, finished: JobResult) -> Record:
    return Record(
        case=task.case,
        run=finished.run,
        settings=plan.settings,
        repeat=task.repeat,
        finished=datetime.now(UTC).isoformat(timespec="seconds"),
        solver_options={str(name): repr(value) for name, value in task.config.options.items()},
        digests=plan.digests(task.key),
        versions=finished.versions,
        hardware=finished.hardware,
    )
