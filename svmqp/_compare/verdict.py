"""What the runs of a comparison come to, in a few sentences."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import geometric_mean

from svmqp._compare.runs import Run
from svmqp._driver.solution import Status

FALSE_CLAIMS = {
    "optimal": 'Said "optimal", but not certified',
    "infeasible": 'Said "infeasible" or "unbounded" with no evidence',
    "value": "Reported a value outside the proven bounds",
}
# Seconds. It is added to each time, so that a run which the clock missed divides nothing by zero.
_TICK = 1e-6
_SHORTFALLS = {
    Status.INACCURATE: "Fell short, with no false claim",
    Status.TIME_LIMIT: "Ran out of time",
}


def verdict(runs: Sequence[Run], tol: float) -> list[str]:
    tried = [run for run in runs if run.status not in (Status.UNSUPPORTED, Status.NOT_SEPARABLE)]
    lines = [_headline(runs, len(tried), tol), *_always_right(tried)]
    for claim, words in FALSE_CLAIMS.items():
        lines += _named(words, (run for run in runs if run.false_claim == claim))
    honest = [run for run in runs if not run.false_claim]
    for status, words in _SHORTFALLS.items():
        lines += _named(words, (run for run in honest if run.status == status))
    return lines + _failures([run for run in honest if run.status == Status.FAILED])


def _headline(runs: Sequence[Run], tried: int, tol: float) -> str:
    counts = Counter(run.status for run in runs)
    if tried:
        words = f"Verdict: {counts[Status.CERTIFIED]} of {tried} runs are certified to {tol:g}."
    else:
        words = "Verdict: there was nothing to solve."
    if counts[Status.NOT_SEPARABLE]:
        words += " The data is not separable, so there is no hard margin."
    return words


def _always_right(runs: Sequence[Run]) -> list[str]:
    by_solver = defaultdict(list)
    for run in runs:
        by_solver[run.solver].append(run)
    slowness = {
        solver: _slowness(own, runs)
        for solver, own in by_solver.items()
        if all(run.status == Status.CERTIFIED and not run.false_claim for run in own)
    }
    if not slowness:
        return []
    fastest_first = ", ".join(sorted(slowness, key=lambda solver: slowness[solver]))
    return [f"Right in every run that they took, fastest first: {fastest_first}."]


def _failures(runs: Sequence[Run]) -> list[str]:
    """Each solver that gave no answer, with the cause of its first such run."""
    causes: dict[str, str] = {}
    for run in runs:
        causes.setdefault(run.solver, run.message.rstrip("."))
    named = "; ".join(f"{solver} ({cause})" for solver, cause in causes.items())
    return [f"Failed, and gave no answer: {named}."] if causes else []


def _slowness(own: Sequence[Run], runs: Sequence[Run]) -> float:
    """Against the fastest on each penalty, so that refusing a slow penalty gains nothing."""
    fastest: dict[str, float] = {}
    for run in runs:
        if run.status == Status.CERTIFIED:
            fastest[run.penalty] = min(run.seconds, fastest.get(run.penalty, run.seconds))
    return geometric_mean((run.seconds + _TICK) / (fastest[run.penalty] + _TICK) for run in own)


def _named(words: str, runs: Iterable[Run]) -> list[str]:
    counts = Counter(run.solver for run in runs)
    names = ", ".join(f"{solver} ({_runs(count)})" for solver, count in counts.items())
    return [f"{words}: {names}."] if counts else []


def _runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count} runs"
