"""Seeded, awkward problems: how many are certified, and does any fit crash, hang or claim too much?

Each fit, certified or not, is held to ``verify``, and each refusal to an exact proof that no model
exists. The ``score_bounds`` of a loose and a tight fit must meet. The families take turns, so a run
that is stopped still prints a fair table.

python -m benchmarks.sweep [--family NAME ...] [--share 0.25 | --seeds 3 17] [--jobs 1]
"""

from __future__ import annotations

import argparse
import signal
import time
import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from joblib import Parallel, delayed

import svmqp
from benchmarks.sweep import long_double
from benchmarks.sweep.existence import has_no_model, overflows
from benchmarks.sweep.false_bounds import TOL, Fitted, false_bounds, fit_estimator, fit_problem
from benchmarks.sweep.families import FAMILIES, Arguments, case
from benchmarks.sweep.intervals import Intervals, compare_intervals

#: A fit that needs more CPU seconds than this falls short, whatever its time limit.
TIME_LIMIT = 5.0
GRACE = 30.0  # A fit that ends this many seconds after its time limit counts as a hang.


class Verdict(StrEnum):
    CERTIFIED = "certified"
    NO_MODEL = "rightly refused"
    OVERFLOW = "proven to overflow"  # A model exists, but float64 cannot hold its objective.
    UNPROVEN_REFUSAL = "refused without proof"
    SOLVER_FAILURE = "solver failed"
    WARNED = "warned"
    SLOW = "out of time"
    SILENT = "silent"
    FALSE = "false certificate"
    CRASH = "crash"
    HANG = "hang"


SUCCESSES = (Verdict.CERTIFIED, Verdict.NO_MODEL)
FAULTS = (Verdict.SILENT, Verdict.FALSE, Verdict.CRASH, Verdict.HANG)


@dataclass(frozen=True)
class Trial:
    family: str
    seed: int
    kernel: str
    outcome: Verdict
    detail: str
    routes: tuple[str, ...]  # One for each binary problem.
    intervals: Intervals | None  # None if there was no model.
    fit_cpu_seconds: float
    cpu_seconds: float  # Of the fit and its check.


def trial(family: str, seed: int, solver: str = "auto", time_limit: float = TIME_LIMIT) -> Trial:
    arguments = case(family, seed)
    fit = fit_estimator if "estimator" in arguments else fit_problem
    parts: list[Fitted] = []
    failure = None
    began, cpu_began = time.perf_counter(), time.process_time()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("error")
        warnings.simplefilter("always", svmqp.UncertifiedWarning)
        try:
            parts = fit(arguments, solver, time_limit)
        except Exception as error:
            failure = error
    seconds, fit_cpu_seconds = time.perf_counter() - began, time.process_time() - cpu_began

    if failure is None:
        outcome, detail = _judge_fit(parts, [str(each.message) for each in caught])
    elif isinstance(failure, svmqp.InputError):
        outcome, detail = _judge_refusal(arguments), str(failure)
    elif isinstance(failure, svmqp.SolverFailure):
        outcome, detail = Verdict.SOLVER_FAILURE, str(failure)
    else:
        outcome, detail = Verdict.CRASH, repr(failure)
    if seconds > time_limit + GRACE:
        outcome = Verdict.HANG
    elif outcome == Verdict.WARNED and seconds > time_limit:
        outcome = Verdict.SLOW

    intervals = compare_intervals(arguments) if parts else None
    if intervals == Intervals.APART:
        outcome, detail = Verdict.FALSE, "the intervals of a loose and a tight fit do not meet"

    kernel = arguments["kernel"] if isinstance(arguments["kernel"], str) else "callable"
    routes = tuple(part.route for part in parts)
    cpu_seconds = time.process_time() - cpu_began
    return Trial(
        family, seed, kernel, outcome, detail, routes, intervals, fit_cpu_seconds, cpu_seconds
    )


def _judge_refusal(arguments: Arguments) -> Verdict:
    if has_no_model(arguments):
        return Verdict.NO_MODEL
    return Verdict.OVERFLOW if overflows(arguments) else Verdict.UNPROVEN_REFUSAL


def _judge_fit(parts: list[Fitted], said: list[str]) -> tuple[Verdict, str]:
    for part in parts:
        for fault in false_bounds(part):
            return Verdict.FALSE, fault
    if all(part.certificate.relative_gap <= TOL for part in parts):
        return Verdict.CERTIFIED, ""
    if said:
        return Verdict.WARNED, said[0]
    return Verdict.SILENT, ""


def _counted_as(each: Trial) -> Verdict:
    if each.outcome in SUCCESSES and each.fit_cpu_seconds > TIME_LIMIT:
        return Verdict.SLOW
    return each.outcome


def schedule(families: list[str], share: float, first: int) -> list[tuple[str, int]]:
    """This share of each family's problems, mixed evenly."""
    sizes = {name: max(round(share * FAMILIES[name][1]), 1) for name in families}
    turns = [(i / size, name, first + i) for name, size in sizes.items() for i in range(size)]
    return [(name, seed) for _, name, seed in sorted(turns)]


def report(trials: list[Trial]) -> None:
    groups = defaultdict(list)
    for each in sorted(trials, key=lambda each: (list(FAMILIES).index(each.family), each.seed)):
        kind = "linear" if each.kernel == "linear" else "kernels"
        groups[f"general, {kind}" if each.family == "general" else each.family].append(each)
    print("\n| family | problems | certified or rightly refused | outcomes | routes ", end="")
    print("| intervals | CPU s |")
    print("|---" * 7 + "|")
    for name, group in groups.items():
        outcomes = Counter(map(_counted_as, group))
        share = sum(outcomes[success] for success in SUCCESSES) / len(group)
        routes = Counter(route for each in group for route in each.routes)
        cpu = sum(each.cpu_seconds for each in group)
        intervals = Counter(each.intervals for each in group if each.intervals)
        counts = map(_listed, (outcomes, routes, intervals))
        cells = name, len(group), f"{share:.1%}", *counts, f"{cpu:.0f}"
        print("|", " | ".join(map(str, cells)), "|")
    print()
    for name, group in groups.items():
        seeds = [each.seed for each in group if _counted_as(each) not in SUCCESSES]
        if seeds:
            print(f"Short in {name}:", *seeds)
    faults = [f"{each.family} {each.seed}" for each in trials if each.outcome in FAULTS]
    print(f"{len(trials)} problems, {len(faults)} faults. {', '.join(faults[:20])}", flush=True)


def _listed(counts: Counter) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--family", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--share", type=float, default=1.0, help="of each family's problems")
    parser.add_argument("--first", type=int, default=0, help="each family's first seed")
    parser.add_argument("--seeds", type=int, nargs="+", help="run these, in place of a share")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    parser.add_argument("--solver", default="auto")
    parser.add_argument("--time-limit", type=float, default=TIME_LIMIT, help="seconds for a fit")
    parser.add_argument(long_double.FLAG, action="store_true", help=long_double.__doc__)
    return parser.parse_args()


def main() -> int:
    options = _options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if options.seeds:
        turns = [(family, seed) for family in options.family for seed in options.seeds]
    else:
        turns = schedule(options.family, options.share, options.first)
    run = delayed(partial(trial, solver=options.solver, time_limit=options.time_limit))
    trials: list[Trial] = []
    try:
        for each in Parallel(options.jobs, return_as="generator_unordered")(
            run(*turn) for turn in turns
        ):
            trials.append(each)
            if _counted_as(each) not in SUCCESSES:
                what = f"{each.family} {each.seed} {each.kernel}, {each.fit_cpu_seconds:.1f} CPU s"
                print(f"{what}, {_counted_as(each)}: {each.detail[:200]}", flush=True)
    finally:
        report(trials)
    return int(any(each.outcome in FAULTS for each in trials))
