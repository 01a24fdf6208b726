"""Every run of a comparison, as tables. Below 100 columns they do without two columns each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from rich.cells import cell_len

from svmqp._compare.agreement import Agreement
from svmqp._compare.runs import Run
from svmqp._compare.supplied import sentences
from svmqp._compare.text import padded, wrapped
from svmqp._driver.solution import Status

_WIDE, _NAME = 100, 10
#: Each column after the solver's: its title, its format, and whether a narrow table keeps it.
_RUN = (
    *(("form", "<7", True), ("status", "<12", True), ("reported", ">12", False)),
    *(("lower", ">12", True), ("upper", ">12", True), ("gap", ">8", True)),
    *(("to best", ">8", False), ("iter", ">7", True), ("ms", ">11", True)),
)
_PAIR = (
    *(("primal said", ">14", True), ("gap", ">9", False)),
    *(("dual said", ">16", True), ("gap", ">9", False)),
    *(("forms' gap", ">13", True), ("w apart", ">12", True), ("scores apart", ">14", True)),
)
_LEGEND = (
    "lower and upper are proven, and gap is their relative distance. {}ms: set-up + solve. "
    "forms' gap: from the primal form's model to the dual form's multipliers. ! marks a claim that "
    "the proof refutes or does not bear out. ~ marks a distance from the best lower bound."
)
_TO_BEST = "to best: the relative distance of w from the answer with the smallest gap. "


def details(agreements: Sequence[Agreement], width: int) -> str:
    blocks, width = [], min(width, _WIDE)
    for penalty, group in groupby(agreements, key=lambda each: each.runs[0].penalty):
        title = wrapped(f"── {penalty}", width - 1) + " "
        blocks.append(
            "\n".join([title + "─" * (width - cell_len(title)), *_block(list(group), width)])
        )
    return "\n\n".join([*blocks, wrapped(_LEGEND.format(_TO_BEST * (width == _WIDE)), width)])


def _block(agreements: list[Agreement], width: int) -> list[str]:
    runs = [run for each in agreements for run in each.runs]
    if all(run.status == Status.NOT_SEPARABLE for run in runs):
        return [wrapped(f"not_separable, in all {len(runs)} runs. {runs[0].message}", width)]
    lines = [_line(_RUN, "solver", (title for title, _, _ in _RUN), width)]
    for each in agreements:
        first = each.runs[0]
        above, solver = _name_column(first.solver, width)
        lines += above
        if len(each.runs) == 2 and not first.claim and first.message == each.runs[1].message:
            lines.append(_without_answer(first, solver, "both", width))
            continue
        for run, from_best in zip(each.runs, each.from_best, strict=True):
            if run.status == "unsupported" and any(other.claim for other in each.runs):
                # The cure is the solver's other form, in the next row.
                run = replace(run, _cure="")
            lines.append(_run_line(run, solver if run.form == first.form else "", from_best, width))
    lines += _notes(runs, width)
    paired = [_pair_line(each, width) for each in agreements if each.form_gap is not None]
    head = _line(_PAIR, "solver", (title for title, _, _ in _PAIR), width)
    return [*lines, "", head, *paired] if paired else lines


def _notes(runs: Sequence[Run], width: int) -> list[str]:
    """What was supplied, and what is known of why an answer is not certified."""
    notes = sentences((f"{run.solver} {run.form}", run.supplied) for run in runs)
    for run in runs:
        if run._fault and run.status != Status.CERTIFIED:
            notes.append(f"{run.solver} {run.form}: {run._fault}")
    return [wrapped(note, width, indent=2) for note in notes]


def _gap(run: Run) -> str:
    if "lam" in run.supplied and run.relative_gap:
        return f"~{run.relative_gap:.0e}"
    return _small(run.relative_gap)


def _line(
    columns: Sequence[tuple[str, str, bool]], solver: str, cells: Iterable[str], width: int
) -> str:
    pairs = zip(cells, columns, strict=True)
    kept = (format(text, spec) for text, (_, spec, narrow) in pairs if narrow or width == _WIDE)
    return f"{padded(solver, _NAME)} {''.join(kept)}"


def _name_column(solver: str, width: int) -> tuple[list[str], str]:
    """A long name gets a line of its own, since cutting it could make two solvers look alike."""
    return ([wrapped(solver, width)], "") if cell_len(solver) > _NAME else ([], solver)


def _run_line(run: Run, solver: str, from_best: float | None, width: int) -> str:
    if run.relative_gap is None:
        return _without_answer(run, solver, run.form, width)
    values = (_value(value, 11) for value in (run.reported, run.dual, run.primal))
    figures = _gap(run), _small(from_best), _count(run.iterations), _times(run)
    return _line(_RUN, solver, (run.form, _status(run), *values, *figures), width)


def _count(iterations: int | None) -> str:
    if iterations is None:
        return "-"
    return str(iterations) if abs(iterations) < 10**6 else f"{iterations:.0e}"


def _times(run: Run) -> str:
    text = f"{run.setup_seconds * 1e3:.0f}+{run.solve_seconds * 1e3:.0f}"
    return text if len(text) <= 10 else f"{run.setup_seconds:.0f}+{run.solve_seconds:.0f} s"


def _without_answer(run: Run, solver: str, form: str, width: int) -> str:
    start = f"{padded(solver, _NAME)} {form:<6} {_status(run):<13} "
    reason = f"{run._reason} {run._cure}" if run._reason else run.message
    return wrapped(reason or "no answer", width, first=start, indent=cell_len(start))


def _pair_line(each: Agreement, width: int) -> str:
    cells = [(_value(run.reported, 13), _gap(run)) for run in each.runs]
    apart = map(_small, (each.form_gap, each.w_distance, each.score_distance))
    above, solver = _name_column(each.runs[0].solver, width)
    return "\n".join([*above, _line(_PAIR, solver, (*cells[0], *cells[1], *apart), width)])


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
