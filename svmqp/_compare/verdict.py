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
_SHORTFALLS = {
    Status.INACCURATE: "Fell short, with no false claim",
    Status.TIME_LIMIT: "Ran out of time",
}


def verdict(runs: Sequence[Run], tol: float) -> list[str]:
    counts = Counter(run.status for run in runs)
    tried = len(runs) - counts[Status.UNSUPPORTED] - counts[Status.NOT_SEPARABLE]
    head = f"Verdict: {counts[Status.CERTIFIED]} of {tried} runs are certified to {tol:g}."
    if not tried:
        head = "Verdict: there was nothing to solve."
    if counts[Status.NOT_SEPARABLE]:
        head += " The data is not separable, so there is no hard margin."
    lines = [head]
    by_solver = defaultdict(list)
    for run in runs:
        if run.status not in (Status.UNSUPPORTED, Status.NOT_SEPARABLE):
            by_solver[run.solver].append(run)
    sound = {
        solver: _slowness(own, runs)
        for solver, own in by_solver.items()
        if all(run.status == Status.CERTIFIED and not run.false_claim for run in own)
    }
    if sound:
        fastest_first = ", ".join(sorted(sound, key=sound.__getitem__))
        lines.append(f"Right in every run that they took, fastest first: {fastest_first}.")
    for claim, words in FALSE_CLAIMS.items():
        lines += _named(words, (run for run in runs if run.false_claim == claim))
    honest = [run for run in runs if not run.false_claim]
    for status, words in _SHORTFALLS.items():
        lines += _named(words, (run for run in honest if run.status == status))
    return lines + _failures([run for run in honest if run.status == Status.FAILED])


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
    return geometric_mean((run.seconds + 1e-6) / (fastest[run.penalty] + 1e-6) for run in own)


def _named(words: str, runs: Iterable[Run]) -> list[str]:
    counts = Counter(run.solver for run in runs)
    names = ", ".join(f"{solver} ({n} run{'s' * (n > 1)})" for solver, n in counts.items())
    return [f"{words}: {names}."] if counts else []
