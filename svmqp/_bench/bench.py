"""Run a suite into a folder, or finish one that was begun there, and report on it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from joblib import cpu_count

from svmqp._bench.benchmark import Benchmark
from svmqp._bench.report.page import as_html
from svmqp._bench.report.scores import Scores
from svmqp._bench.report.spreadsheet import as_csv
from svmqp._bench.results.store import Store, opened
from svmqp._bench.running.dispatch import check_executor, executor_of, records_of
from svmqp._bench.suites.plan import RunPlan, plan_of
from svmqp._bench.suites.suite import Suite, suite_of
from svmqp._compare.compare import Progress
from svmqp._compare.entries import importable_from
from svmqp._exceptions import InputError
from svmqp._writing import check_distinct, check_own, write_whole

#: What every release has put near the start of each report. A file without it is the user's.
_MARKS = {"results.csv": b'"format","data",', "report.html": b"An svmqp benchmark</title>"}


def bench(
    out: str | os.PathLike[str],
    suite: str | os.PathLike[str] | None = None,
    *,
    data: Any = None,
    solvers: Any = None,
    penalties: Any = None,
    C: Any = None,
    kernels: Any = None,
    forms: Any = None,
    solver_options: Mapping[str, Mapping[str, Any]] | None = None,
    repeats: int | None = None,
    tol: float | None = None,
    time_limit: float | None = None,
    memory_limit: float | None = None,
    threads: int | None = None,
    seed: int | None = None,
    trace: bool | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    report_only: bool = False,
    progress: Progress | None = None,
) -> Benchmark:
    """Run data sets × penalties × C × kernels × solvers × forms, and say which solver to use.

    Each record goes to ``out``/results.jsonl as its run ends, and the same call resumes after an
    interruption. A setting that is given here replaces the suite's.

    Parameters
    ----------
    out : path
        The folder for results.jsonl, results.csv and report.html.
    suite : {"standard", "quick"} or path, optional
        A built-in suite or a TOML file. By default "standard", unless ``data`` is given.
    data : path, list or dict, optional
        Data files, or dicts with the keys of a ``[[data]]`` table. A dict at the top maps names to
        those, to tuples ``(X, y)`` or to instances of `Problem`. A `Problem` brings its own model,
        and its own penalty, C and kernel unless this call gives them.
    solvers, penalties, forms, solver_options
        As in ``compare``. By default "auto" and the built-in solvers, on every penalty.
    C, kernels
        One or several. A kernel may be a dict, such as ``{"name": "rbf", "gamma": 0.5}``.
    repeats : int, default 1
    tol : float, default 1e-6
    time_limit, memory_limit, threads : default 10 seconds, 4096 megabytes and 1
        For each run. A run that passes a limit is killed, and becomes a row.
    seed : int, default 0
        For generated data.
    trace : bool, optional
        Keep gap against time for every problem, or for none. By default, where the suite says. A
        traced run is ranked by its time to ``tol``, and not by when it stopped.
    jobs : int
        Runs at a time on this machine.
    scheduler : str, optional
        The address of a Dask scheduler, to run on its cluster instead.
    report_only : bool
        Run nothing, and report on the records that ``out`` holds.
    progress : callable, optional
        Called as ``progress(done, total, text)`` at the start and after each run.

    Returns
    -------
    Benchmark
        The finding, every run, and the path of the report.

    Raises
    ------
    InputError
        For bad settings or data, or if ``out`` holds a benchmark with other settings or data.
    """
    given = {
        "solvers": solvers,
        "penalties": penalties,
        "C": C,
        "kernels": kernels,
        "forms": forms,
        "solver_options": solver_options,
        "repeats": repeats,
        "tol": tol,
        "time_limit": time_limit,
        "memory_limit": memory_limit,
        "threads": threads,
        "seed": seed,
        "trace": trace,
    }
    if not isinstance(out, str | os.PathLike):
        raise InputError(f"out must be the path of a folder, not {type(out).__name__}.")
    if not report_only:
        return run_suite(Path(out), suite_of(suite, data, given), jobs, scheduler, progress)
    return report_on(Path(out), given | {"suite": suite, "data": data})


def run_suite(
    out: Path,
    suite: Suite,
    jobs: int,
    scheduler: str | None,
    progress: Progress | None,
    announce: Callable[[str], None] = lambda notice: None,
) -> Benchmark:
    """``announce`` gets the notices before the first run, while there is time to act on them."""
    check_executor(jobs, scheduler)
    show = progress or (lambda done, total, text: None)
    with importable_from(suite.folder if suite.origin else None):
        plan = plan_of(suite)
        _check_no_input_is_replaced(out, suite)
        with opened(out) as store:
            _check_reports_are_ours(out)
            tasks = plan.still_to_do(store)
            total = len(plan.tasks)
            notices = [*plan.notices, *_notices_on_resuming(plan, store)]
            if tasks and not scheduler and jobs * plan.settings.threads > cpu_count():
                notices.append("There are more threads than cores, so the times will be too long.")
            for notice in notices:
                announce(notice)
            show(len(store.records), total, "starting")
            if tasks:
                with closing(executor_of(jobs, scheduler)) as executor:
                    for record in records_of(plan, tasks, executor):
                        store.append(record)
                        show(len(store.records), total, f"{record.case}: {record.run.solver}")
            return _reported(store, tuple(notices))


def _check_no_input_is_replaced(out: Path, suite: Suite) -> None:
    for entry in suite.entries:
        if "file" in entry:
            data = suite.data_folder / os.path.expanduser(entry["file"])
            for name in _MARKS:
                check_distinct({"the data file": data, "the benchmark's report": out / name})


def _check_reports_are_ours(out: Path) -> None:
    for name, mark in _MARKS.items():
        check_own(out / name, mark, "Move it, or choose another folder.")


def _notices_on_resuming(plan: RunPlan, store: Store) -> list[str]:
    if not store.records:
        return []
    notices = [f"{len(store.records)} of the {len(plan.tasks)} runs are already done."]
    wanted = {task.key for task in plan.tasks if task.trace}
    done = [record.run for key, record in store.records.items() if key in wanted]
    untraced = sum(run.primal is not None and not run.trace for run in done)
    if untraced:
        notices.append(f"{untraced} finished runs have no trace. For those, use a new folder.")
    return notices


def report_on(out: Path, given: Mapping[str, Any]) -> Benchmark:
    """It takes no lock, so that a benchmark can be looked at while it runs."""
    if named := [name for name, value in given.items() if value is not None]:
        raise InputError(f"A report alone covers all the stored records. Leave out {named[0]}.")
    store = Store(out)
    if not store.records:
        raise InputError(f"{store.path}: there are no records. Run a benchmark into {out} first.")
    return _reported(store, ())


def _reported(store: Store, notices: tuple[str, ...]) -> Benchmark:
    records = sorted(store.records.values(), key=lambda r: r.key._replace(C=r.key.C or 0.0))
    scores, report = Scores(records), store.path.with_name("report.html")
    _check_reports_are_ours(store.path.parent)
    write_whole(store.path.with_suffix(".csv"), as_csv(records).encode(errors="backslashreplace"))
    write_whole(report, as_html(scores).encode(errors="backslashreplace"))
    return Benchmark(report, notices, scores)
