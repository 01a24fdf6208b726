"""Every run of a comparison, as tables. Below 100 columns they do without two columns each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from rich.cells import cell_len

from svmqp._compare.agreement import Agreement
from svmqp._compare.runs import Run
from svmqp._compare.supplied import sentences
from svmqp._compare.text import padded, wrapped
from svmqp._compare.verdict import explanation
from svmqp._driver.solution import Status

# The width of a full table, and of its column of names.
_WIDE = 100
_NAME = 10


class _DetailColumn(NamedTuple):
    title: str
    format: str
    only_if_wide: bool = False


#: The columns after the solver's, in the table of runs and in that of pairs of forms.
_RUN = (
    _DetailColumn("form", "<7"),
    _DetailColumn("status", "<12"),
    _DetailColumn("reported", ">12", only_if_wide=True),
    _DetailColumn("lower", ">12"),
    _DetailColumn("upper", ">12"),
    _DetailColumn("gap", ">8"),
    _DetailColumn("to best", ">8", only_if_wide=True),
    _DetailColumn("iter", ">7"),
    _DetailColumn("ms", ">11"),
)
_PAIR = (
    _DetailColumn("primal said", ">14"),
    _DetailColumn("gap", ">9", only_if_wide=True),
    _DetailColumn("dual said", ">16"),
    _DetailColumn("gap", ">9", only_if_wide=True),
    _DetailColumn("forms' gap", ">13"),
    _DetailColumn("w apart", ">12"),
    _DetailColumn("scores apart", ">14"),
)
_LEGEND = (
    "lower and upper are proven, and gap is their relative distance. {}ms: set-up + solve. "
    "forms' gap: from the primal form's model to the dual form's multipliers. ! marks a claim that "
    "the proof refutes or does not bear out. ~ marks a distance from the best lower bound."
)
_TO_BEST = "to best: the relative distance of w from the answer with the smallest gap. "


def details(agreements: Sequence[Agreement], width: int) -> str:
    width = min(width, _WIDE)
    blocks = []
    for penalty, group in groupby(agreements, key=lambda each: each.runs[0].penalty):
        title = wrapped(f"── {penalty}", width - 1) + " "
        rule = "─" * (width - cell_len(title))
        blocks.append("\n".join([title + rule, *_block(list(group), width)]))
    legend = _LEGEND.format(_TO_BEST if width == _WIDE else "")
    return "\n\n".join([*blocks, wrapped(legend, width)])


def _block(agreements: list[Agreement], width: int) -> list[str]:
    runs = [run for each in agreements for run in each.runs]
    if all(run.status == Status.NOT_SEPARABLE for run in runs):
        return [wrapped(f"not_separable, in all {len(runs)} runs. {runs[0].message}", width)]
    lines = [_titles(_RUN, width)]
    for each in agreements:
        lines += _solver_lines(each, width)
    lines += _notes(runs, width)
    paired = [_pair_line(each, width) for each in agreements if each.form_gap is not None]
    if paired:
        lines += ["", _titles(_PAIR, width), *paired]
    return lines


def _solver_lines(each: Agreement, width: int) -> list[str]:
    first = each.runs[0]
    lines, solver = _name_column(first.solver, width)
    if len(each.runs) == 2 and not first.claim and first.message == each.runs[1].message:
        return [*lines, _without_answer(first, solver, "both", width)]
    for run, from_best in zip(each.runs, each.from_best, strict=True):
        if run.status == Status.UNSUPPORTED and any(other.claim for other in each.runs):
            run = replace(run, _cure="")  # The cure is the solver's other form, in the next row.
        name = solver if run.form == first.form else ""
        lines.append(_run_line(run, name, from_best, width))
    return lines


def _notes(runs: Sequence[Run], width: int) -> list[str]:
    """What was supplied, why an answer is not certified, and where a solver raised."""
    notes = sentences((f"{run.solver} {run.form}", run.supplied) for run in runs)
    for run in runs:
        if words := explanation(run):
            notes.append(f"{run.solver} {run.form}: {words}")
    lines = [wrapped(note, width, indent=2) for note in notes]
    for run in runs:
        if run.traceback:
            lines.append(wrapped(f"{run.solver} {run.form} raised:", width))
            for call in run.traceback.split("\n"):
                margin = "    " if call.startswith(" ") else "  "
                lines.append(wrapped(call, width, first=margin, indent=6))
    return lines


def _gap(run: Run) -> str:
    if "lam" in run.supplied and run.relative_gap:
        return f"~{run.relative_gap:.0e}"
    return _small(run.relative_gap)


def _titles(columns: Sequence[_DetailColumn], width: int) -> str:
    return _line(columns, "solver", [column.title for column in columns], width)


def _line(columns: Sequence[_DetailColumn], solver: str, cells: Iterable[str], width: int) -> str:
    line = f"{padded(solver, _NAME)} "
    for text, column in zip(cells, columns, strict=True):
        if width == _WIDE or not column.only_if_wide:
            line += format(text, column.format)
    return line


def _name_column(solver: str, width: int) -> tuple[list[str], str]:
    """A long name gets a line of its own, since cutting it could make two solvers look alike."""
    if cell_len(solver) > _NAME:
        return [wrapped(solver, width)], ""
    return [], solver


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
    if value is None:
        return "-"
    return f"{value:.1e}" if value else "0"
