"""What the runs of a comparison come to, in a few sentences."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from svmqp._compare.ranking import Cost, ranked
from svmqp._compare.runs import Run
from svmqp._driver.solution import Status

FALSE_CLAIMS = {
    "optimal": 'Said "optimal", but not certified',
    "infeasible": 'Said "infeasible" or "unbounded" with no evidence',
    "value": "Reported a value outside the proven bounds",
}
# Seconds. It is added to each time, so that a run which the clock missed has a logarithm.
_TICK = 1e-6
_SHORTFALLS = {
    Status.INACCURATE: "Fell short, with no false claim",
    Status.TIME_LIMIT: "Ran out of time",
}
# Solvers. The details explain every run.
_MOST_EXPLAINED = 3


def verdict(runs: Sequence[Run], tol: float) -> list[str]:
    tried = [run for run in runs if run.status not in (Status.UNSUPPORTED, Status.NOT_SEPARABLE)]
    lines = [_headline(runs, len(tried), tol), *_always_right(tried, tol)]
    for claim, words in FALSE_CLAIMS.items():
        lines += _named(words, (run for run in runs if run.false_claim == claim))
    honest = [run for run in runs if not run.false_claim]
    for status, words in _SHORTFALLS.items():
        lines += _named(words, (run for run in honest if run.status == status))
    lines += _causes("Failed, and gave no answer", [r for r in runs if r.status == Status.FAILED])
    return lines + _worst_runs(runs)[:_MOST_EXPLAINED] + _abstainers(runs)


def explanation(run: Run) -> str:
    """How far off each side of an uncertified answer is, and any likely slip. Or nothing."""
    if run.status == Status.CERTIFIED or run.primal_excess is None:
        return ""
    sides = [f"its model's objective is off by {_part(run.primal_excess)} of the optimum"]
    if run.primal == math.inf:
        sides = ["its model breaks a hard constraint"]
    if run.dual_shortfall is not None:
        sides.append(f"its dual value is off by {_part(run.dual_shortfall)}")
    return f"{', and '.join(sides)}. {run._slips}".strip()


def _part(share: float) -> str:
    return f"{share:,.0%}" if 0.01 <= share < 1e4 else f"{share:.0e}"


def _headline(runs: Sequence[Run], tried: int, tol: float) -> str:
    counts = Counter(run.status for run in runs)
    words = "Verdict: there was nothing to solve."
    if tried:
        words = (
            f"Verdict: {counts[Status.CERTIFIED]} of {tried} runs are certified, that is, proven "
            f"to be within {tol:g} of the optimum."
        )
    if counts[Status.NOT_SEPARABLE]:
        words += " The data is not separable, so there is no hard margin."
    return words


def _by_solver(runs: Iterable[Run]) -> dict[str, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[run.solver].append(run)
    return groups


def _always_right(runs: Sequence[Run], tol: float) -> list[str]:
    costs = {
        solver: {each.penalty: _cost(own, each.penalty, tol) for each in own}
        for solver, own in _by_solver(runs).items()
        if all(run.status == Status.CERTIFIED and not run.false_claim for run in own)
    }
    if not costs:
        return []
    order = "by the time to that gap" if any(run.trace for run in runs) else "fastest first"
    return [f"Right in every run that they took, {order}: {', '.join(ranked(costs))}."]


def _cost(runs: Sequence[Run], penalty: str, tol: float) -> Cost:
    """By the faster form, so that offering a second one does no harm."""
    seconds = min(
        min(run.seconds, run.trace.seconds_to(tol)) if run.trace else run.seconds
        for run in runs
        if run.penalty == penalty
    )
    return Cost(0, math.log(seconds + _TICK))


def _worst_runs(runs: Sequence[Run]) -> list[str]:
    """A sentence on each solver's widest gap. Those with a likely slip come first."""
    worst = [
        max(own, key=lambda run: (bool(run._slips), run.relative_gap))
        for own in _by_solver(filter(explanation, runs)).values()
    ]
    return [
        f"{', '.join(dict.fromkeys([run.solver, run.form]))}, on {run.penalty}: {explanation(run)}"
        for run in sorted(worst, key=lambda run: not run._slips)
    ]


def _abstainers(runs: Sequence[Run]) -> list[str]:
    idle = [own[-1] for own in _by_solver(runs).values() if all(run._reason for run in own)]
    return _causes("Took no problem", idle)


def _causes(words: str, runs: Sequence[Run]) -> list[str]:
    """Each solver, with the cause of its first run."""
    causes = {solver: own[0]._reason or own[0].message for solver, own in _by_solver(runs).items()}
    named = "; ".join(f"{solver} ({cause.rstrip('.')})" for solver, cause in causes.items())
    return [f"{words}: {named}."] if causes else []


def _named(words: str, runs: Iterable[Run]) -> list[str]:
    counts = Counter(run.solver for run in runs)
    names = ", ".join(f"{solver} ({_runs(count)})" for solver, count in counts.items())
    return [f"{words}: {names}."] if counts else []


def _runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count} runs"
