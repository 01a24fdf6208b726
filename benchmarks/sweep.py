"""Seeded, awkward problems: does any fit crash, hang or carry a false certificate?

Each fit, certified or not, is held to the second judge. The families take turns, and the table is
printed as it grows, so a run that is stopped still counts.

python -m benchmarks.sweep [--count 10000] [--family NAME ...] [--first 0] [--jobs 2]
"""

from __future__ import annotations

import argparse
import signal
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from flint import arb, ctx
from joblib import Parallel, delayed

import svmqp
from benchmarks.families import FAMILIES, case
from benchmarks.own_penalties import own_F, own_F_penalty, own_P_penalty
from svmqp._audit.claims import solution_claim
from svmqp._certificate.verify.bounds import Claim, above, enclose, objective
from svmqp._certificate.verify.products import balls

TIME_LIMIT = 5.0
GRACE = 30.0  # A fit that ends this many seconds after its time limit counts as a hang.
SINGLE_ROWS = 8
FAULTS = ("crash", "hang", "false certificate", "silent")
UNSOLVABLE = ("not separable", "refused")


@dataclass(frozen=True)
class Result:
    family: str
    seed: int
    kernel: str
    outcome: str
    detail: str = ""
    seconds: float = 0.0  # of the fit
    cpu_seconds: float = 0.0  # of the fit and its check


def trial(family: str, seed: int, solver: str = "auto", time_limit: float = TIME_LIMIT) -> Result:
    cpu, began, arguments = time.process_time(), time.perf_counter(), case(family, seed)
    kernel = arguments["kernel"] if isinstance(arguments["kernel"], str) else "callable"
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("error")
            warnings.simplefilter("always", svmqp.UncertifiedWarning)
            solution = svmqp.solve(svmqp.Problem(**arguments), solver, time_limit=time_limit)
            seconds = time.perf_counter() - began
            fault = next(false_bounds(solution, arguments), "")
    except Exception as error:
        expected = {svmqp.NotSeparableError: "not separable", svmqp.InputError: "refused"}
        expected[svmqp.SolverFailure] = "no model"
        outcome = next(
            (word for kind, word in expected.items() if isinstance(error, kind)), "crash"
        )
        seconds, detail = time.perf_counter() - began, repr(error)
    else:
        outcome, detail = str(solution.status), fault or (str(caught[0].message) if caught else "")
        if fault or not (caught or outcome == "certified"):
            outcome = "false certificate" if fault else "silent"
    outcome = "hang" if seconds > time_limit + GRACE else outcome
    return Result(family, seed, kernel, outcome, detail, seconds, time.process_time() - cpu)


def false_bounds(solution: svmqp.Solution, arguments: dict) -> Iterator[str]:
    """Each way in which the certificate claims more than ball arithmetic proves."""
    claimed, claim = solution.certificate, _claim(solution, arguments)
    proven = enclose(claim)
    if not claimed.dual <= proven.dual:
        yield f"claims the lower bound {claimed.dual!r}, and has {proven.dual!r}"
    if not claimed.primal >= proven.primal:
        yield f"claims the objective {claimed.primal!r}, and has {proven.primal!r}"
    # The quotient is rounded to the nearest, three times. Above one it no longer grows with the
    # bounds, and at w = 0 it may be 0/0, which no ball around an irrational P(0) can show.
    if proven.norm != 0 and not claimed.relative_gap * (1 + 2.0**-51) >= min(
        proven.relative_gap, 1
    ):
        yield f"claims the gap {claimed.relative_gap!r}, and has {proven.relative_gap!r}"
    # The scores as they are returned: in one call, and then a few support vectors on their own.
    X, scores = arguments["X"], solution.decision_function(arguments["X"])
    alone = scores.copy()
    for row in np.random.default_rng(0).permutation(solution.support)[:SINGLE_ROWS]:
        alone[row] = solution.decision_function(X[[row]])[0]
    for how, values in [("all rows", scores), ("single rows", alone)][
        : 2 - (alone == scores).all()
    ]:
        with ctx.workprec(proven.bits):
            seen = above(objective(claim, _decisions(solution, values), proven.norm))
        if not claimed.primal >= seen:
            yield f"claims the objective {claimed.primal!r}, and the scores of {how} give {seen!r}"


def _decisions(solution: svmqp.Solution, scores: np.ndarray) -> np.ndarray:
    """From what ``decision_function`` gives to a claim's <w, x> − b."""
    problem = solution.problem
    if problem.task == "one_class":
        return balls(scores) + arb(solution.b)
    return balls(scores) * arb(solution.rho if problem.nu and problem.classes is not None else 1)


def _claim(solution: svmqp.Solution, arguments: dict) -> Claim:
    claim, given, C = solution_claim(solution), arguments["penalty"], solution.problem.C
    if getattr(given, "F", None) is own_F:
        terms = float(given.sigma), C, solution.delta
        return replace(claim, penalty=partial(own_F_penalty, claim, *terms))
    if hasattr(given, "P"):
        return replace(claim, penalty=partial(own_P_penalty, claim, given.P, C))
    return claim


def schedule(families: list[str], count: int, first: int) -> list[tuple[str, int]]:
    """``count`` problems in the families' proportions, mixed evenly."""
    total = sum(FAMILIES[name][1] for name in families)
    sizes = {name: max(round(count * FAMILIES[name][1] / total), 1) for name in families}
    turns = [(i / size, name, first + i) for name, size in sizes.items() for i in range(size)]
    return [(name, seed) for _, name, seed in sorted(turns)]


def report(results: list[Result]) -> None:
    groups = defaultdict(list)
    for each in sorted(results, key=lambda each: list(FAMILIES).index(each.family)):
        kind = "linear" if each.kernel == "linear" else "kernels"
        groups[f"general, {kind}" if each.family == "general" else each.family].append(each)
    print(f"\n{'family':17} problems  certified  CPU s  other outcomes")
    for name, group in groups.items():
        counts = Counter(each.outcome for each in group)
        share = counts.pop("certified", 0) / max(
            len(group) - sum(map(counts.__getitem__, UNSOLVABLE)), 1
        )
        cpu = sum(each.cpu_seconds for each in group)
        others = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
        print(f"{name:17} {len(group):8}  {share:9.1%}  {cpu:5.0f}  {others}")
    faults = [f"{each.family} {each.seed}" for each in results if each.outcome in FAULTS]
    print(f"{len(results)} problems, {len(faults)} faults. {', '.join(faults[:20])}\n", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--family", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--first", type=int, default=0, help="each family's first seed")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--solver", default="auto")
    parser.add_argument("--time-limit", type=float, default=TIME_LIMIT, help="seconds for a fit")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run = delayed(partial(trial, solver=options.solver, time_limit=options.time_limit))
    tasks = (run(*turn) for turn in schedule(options.family, options.count, options.first))
    results: list[Result] = []
    try:
        for each in Parallel(options.jobs, return_as="generator_unordered")(tasks):
            results.append(each)
            if each.outcome not in ("certified", "not separable"):
                print(
                    each.family, each.seed, each.kernel, each.outcome, each.detail[:150], flush=True
                )
            if len(results) % 1000 == 0:
                report(results)
    finally:
        if len(results) % 1000:
            report(results)
    return int(any(result.outcome in FAULTS for result in results))


if __name__ == "__main__":
    raise SystemExit(main())
