"""``svmqp bench``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from svmqp._cli import options
from svmqp._cli.output import clean_stdout, notify, print_json, progress_bar

_INTERRUPTED = 130


def bench(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the records and the report.")],
    data: Annotated[
        list[Path] | None,
        Argument(metavar="FILE", help="Data files, in place of the suite's data."),
    ] = None,
    quick: Annotated[bool, Option("--quick", help="The small built-in suite.")] = False,
    suite: Annotated[
        str | None, Option(metavar="FILE", help="A TOML file. Default: the standard suite.")
    ] = None,
    solver: options.Solvers = None,
    form: options.Forms = None,
    penalty: Annotated[
        list[str] | None, Option(metavar="NAME", help=f"{options.PENALTY_HELP} Repeatable.")
    ] = None,
    F: options.F = None,
    sigma: options.Sigma = None,
    signed: options.Signed = False,
    tau: options.Tau = None,
    loss: options.Loss = None,
    C: Annotated[
        list[float] | None, Option("--C", metavar="NUMBER", help="Repeatable. Default: 1.")
    ] = None,
    kernel: Annotated[
        list[str] | None, Option(metavar="NAME", help=f"One of {options.KERNEL_NAMES}. Repeatable.")
    ] = None,
    repeats: Annotated[int | None, Option(help="Times to do each run. Default: 1.")] = None,
    tol: Annotated[float | None, Option(help="The relative gap to prove. Default: 1e-6.")] = None,
    time_limit: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Seconds for each run. Default: the suite's, or 10."),
    ] = None,
    memory_limit: Annotated[
        float | None, Option(metavar="MB", help="Megabytes for each run. Default: 4096.")
    ] = None,
    threads: Annotated[int | None, Option(help="Threads for each run. Default: 1.")] = None,
    seed: Annotated[int | None, Option(help="For generated data. Default: 0.")] = None,
    trace: Annotated[
        bool | None,
        Option("--trace/--no-trace", help="Gap against time. Default: where the suite says."),
    ] = None,
    jobs: Annotated[int, Option(help="Runs at a time on this machine.")] = 1,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
    ] = None,
    scale: Annotated[bool, Option("--scale", help="Standardise the files' features.")] = False,
    label: options.Label = None,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    missing: options.Missing = "error",
    missing_as: options.MissingAs = None,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
    report_only: Annotated[
        bool, Option("--report-only", help="Run nothing, and report on the records in DIR.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Run many problems on many solvers, and report which to use.

    The same command resumes after an interruption. A flag replaces the suite's setting.

    \b
    Examples:
      svmqp bench --quick --out quick
      svmqp bench a.svm b.csv --scale --C 0.1 --C 10 --jobs 2 --out mine
    """
    from svmqp._bench.bench import report_on, run_suite
    from svmqp._bench.suites.suite import suite_of
    from svmqp._compare.entries import importable_from
    from svmqp._exceptions import InputError
    from svmqp._penalties.spelling import penalties_from_text

    if quick and suite is not None:
        raise InputError("--quick is a suite of its own. Give either it or --suite.")
    suite = "quick" if quick else suite
    reading = {
        "scale": scale,
        "label": label,
        "drop": drop,
        "categorical": categorical,
        "missing": None if missing == "error" else missing,
        "encoding": None if encoding == "utf-8" else encoding,
        "sheet": sheet,
        "missing_as": missing_as,
    }
    entries = _entries(data or [], {name: value for name, value in reading.items() if value})
    given: dict[str, Any] = {
        "solvers": solver,
        "forms": form,
        "C": C,
        "kernels": kernel,
        "penalties": penalties_from_text(
            penalty or [], F=F, sigma=sigma, loss=loss, signed=signed or None, tau=tau
        )
        or None,
        "tol": tol,
        "repeats": repeats,
        "time_limit": time_limit,
        "memory_limit": memory_limit,
        "threads": threads,
        "seed": seed,
        "trace": trace,
    }
    try:
        if report_only:
            result = report_on(out, given | {"suite": suite, "data": entries})
        else:
            chosen = suite_of(suite, entries, given)
            with importable_from(Path()), clean_stdout(), progress_bar() as show:
                result = run_suite(out, chosen, jobs, scheduler, show, notify)
    except KeyboardInterrupt:
        notify(f"Interrupted. The finished runs are kept in {out}, and the same command resumes.")
        raise Exit(_INTERRUPTED) from None
    if as_json:
        print_json(result.to_dict())
    else:
        print(result, end="\n\n", flush=True)
    notify(f"Wrote {result.report}, with results.csv and results.jsonl beside it.")


def _entries(files: list[Path], reading: dict[str, Any]) -> list[dict[str, Any]] | None:
    from svmqp._exceptions import InputError

    if reading and not files:
        flag = next(iter(reading))
        raise InputError(
            f"--{flag} is for data files named on the command line. In a suite, set {flag} in a "
            "[[data]] table."
        )
    for path in files:
        if path.suffix.lower() == ".toml":
            raise InputError(f"{path} is named as data. To run it as a suite, put --suite first.")
    return [{"file": path} | reading for path in files] or None
