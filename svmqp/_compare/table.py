"""A comparison as text, in 100 columns."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from statistics import geometric_mean

from svmqp._compare.agreement import Agreement
from svmqp._compare.entrants import printable
from svmqp._compare.runs import Run
from svmqp._driver.solution import Status

_WIDTH = 100
_RUN = "{:<10} {:<6} {:<12}{:>12}{:>12}{:>12}{:>8}{:>8}{:>7}{:>11}".format
_RUN_HEAD = _RUN(
    "solver", "form", "status", "reported", "lower", "upper", "gap", "to best", "iter", "ms"
)
_PAIR = "{:<10} {:>14}{:>9}  {:>14}{:>9}  {:>12}{:>12}{:>14}".format
_PAIR_HEAD = _PAIR(
    "solver", "primal said", "gap", "dual said", "gap", "forms' gap", "w apart", "scores apart"
)
_LEGEND = (
    "lower and upper are proven, and gap is their relative distance. to best: the relative "
    "distance of w from the answer with the smallest gap. ms: set-up + solve. forms' gap: from the "
    "primal form's model to the dual form's multipliers. ! marks a claim that the proof refutes "
    "or does not bear out."
)
FALSE_CLAIMS = {
    "optimal": 'Said "optimal", but not certified',
    "infeasible": 'Said "infeasible" or "unbounded" with no evidence',
    "value": "Reported a value outside the proven bounds",
}


def table(agreements: Sequence[Agreement]) -> str:
    blocks = []
    for penalty, group in groupby(agreements, key=lambda each: each.runs[0].penalty):
        blocks.append("\n".join([f"── {penalty} ".ljust(_WIDTH - 1, "─"), *_block(list(group))]))
    return "\n\n".join([*blocks, _wrapped(_LEGEND)])


def _block(agreements: list[Agreement]) -> list[str]:
    runs = [run for each in agreements for run in each.runs]
    if all(run.status == Status.NOT_SEPARABLE for run in runs):
        return [
            f"not_separable, in all {len(runs)} runs: the convex hulls of the two classes meet, "
            "so no hard margin exists."
        ]
    lines = [_RUN_HEAD]
    for each in agreements:
        first = each.runs[0]
        above, solver = _name_column(first.solver)
        lines += above
        if len(each.runs) == 2 and not first.claim and first.message == each.runs[1].message:
            lines.append(_without_answer(first, solver, "both"))
            continue
        for run, from_best in zip(each.runs, each.from_best, strict=True):
            if run.status == "unsupported" and any(other.claim for other in each.runs):
                # The cure is the solver's other form, in the next row.
                run = replace(run, _cure="")
            lines.append(_run_line(run, solver if run.form == first.form else "", from_best))
    paired = [_pair_line(each) for each in agreements if each.form_gap is not None]
    return [*lines, "", _PAIR_HEAD, *paired] if paired else lines


def _name_column(solver: str) -> tuple[list[str], str]:
    """A long name gets a line of its own, since cutting it could make two solvers look alike."""
    return ([_wrapped(solver)], "") if len(solver) > 10 else ([], solver)


def _run_line(run: Run, solver: str, from_best: float | None) -> str:
    if run.relative_gap is None:
        return _without_answer(run, solver, run.form)
    return _RUN(
        solver,
        run.form,
        _status(run),
        *(_value(value, 11) for value in (run.reported, run.dual, run.primal)),
        _small(run.relative_gap),
        _small(from_best),
        _count(run.iterations),
        _times(run),
    )


def _count(iterations: int | None) -> str:
    if iterations is None:
        return "-"
    return str(iterations) if abs(iterations) < 10**6 else f"{iterations:.0e}"


def _times(run: Run) -> str:
    text = f"{run.setup_seconds * 1e3:.0f}+{run.solve_seconds * 1e3:.0f}"
    return text if len(text) <= 10 else f"{run.setup_seconds:.0f}+{run.solve_seconds:.0f} s"


def _without_answer(run: Run, solver: str, form: str) -> str:
    start = f"{solver:<10} {form:<6} {_status(run):<13} "
    reason = f"{run._reason} {run._cure}" if run._reason else run.message
    return _wrapped(reason or "no answer", first=start, indent=len(start))


def _pair_line(each: Agreement) -> str:
    cells = [(_value(run.reported, 13), _small(run.relative_gap)) for run in each.runs]
    apart = map(_small, (each.form_gap, each.w_distance, each.score_distance))
    above, solver = _name_column(each.runs[0].solver)
    return "\n".join([*above, _PAIR(solver, *cells[0], *cells[1], *apart)])


def _status(run: Run) -> str:
    return f"{run.status}{' !' if run.false_claim else ''}"


def _value(value: float | None, width: int) -> str:
    """As many digits as fit."""
    if value is None:
        return "-"
    texts = (f"{value:#.{digits}g}".replace("e+0", "e") for digits in range(width - 1, 0, -1))
    return next(text for text in texts if len(text) <= width)


def _small(value: float | None) -> str:
    return "-" if value is None else "0" if value == 0 else f"{value:.1e}"


def _wrapped(text: str, first: str = "", indent: int = 0) -> str:
    text = printable(" ".join(text.split()))
    return textwrap.fill(text, _WIDTH - 1, initial_indent=first, subsequent_indent=" " * indent)


def verdict(runs: Sequence[Run], tol: float) -> str:
    counts = Counter(run.status for run in runs)
    tried = len(runs) - counts[Status.UNSUPPORTED] - counts[Status.NOT_SEPARABLE]
    head = f"Verdict: {counts[Status.CERTIFIED]} of {tried} runs are certified to {tol:g}."
    if not tried:
        head = "Verdict: there was nothing to solve."
    if counts[Status.UNSUPPORTED]:
        head += f" {counts[Status.UNSUPPORTED]} more were refused as unsupported."
    if counts[Status.NOT_SEPARABLE]:
        head += " The classes are not separable, so there is no hard margin."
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
    short = (run for own in by_solver.values() for run in own if run.status != Status.CERTIFIED)
    lines += _named(
        "Fell short, with no false claim", (run for run in short if not run.false_claim)
    )
    return "\n".join(_wrapped(line, indent=2) for line in lines)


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
