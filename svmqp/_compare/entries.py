"""The solvers and penalties of a comparison, each under a name of its own."""

from __future__ import annotations

import ast
import pkgutil
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle

from svmqp._exceptions import InputError
from svmqp._penalties.penalties import Penalty, PenaltyLike, resolve_penalty
from svmqp._pickles import public
from svmqp._solvers.contract import FORMS, name_of
from svmqp._solvers.registry import SolverLike, is_auto, resolve_solver
from svmqp._text import distinct
from svmqp._validation import choice, listed

EVERY_PENALTY = ("hard", "l1", "squared_sum", "squared_hinge", "general")

_TEXT = re.compile(r"(?:(?P<label>[^\[\]]+)=)?(?P<solver>[^=\[\]]+)(?:\[(?P<options>.*)\])?", re.S)


@public
@dataclass(frozen=True)
class Entry:
    """A solver with options of its own, so that it can enter a comparison several times.

    As text, which the command line takes too, an entry is ``"label=solver[name=value,...]"``.

    Parameters
    ----------
    solver : str or Solver
        A name, "module:attribute", or your own object.
    options : mapping, optional
        Raw options, which override svmqp's settings for the solver.
    label : str, optional
        Its name in tables and plots. By default, the solver's name with the options.

    Examples
    --------
    >>> loose = Entry("osqp", {"eps_abs": 1e-3, "eps_rel": 1e-3}, label="OSQP 1e-3")
    """

    solver: SolverLike
    options: Mapping[str, Any] | None = None
    label: str | None = None


EntryLike = SolverLike | Entry | Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class SolverConfig:
    """A checked ``Entry``, under a name that no other in the comparison has.

    ``solver`` is the name of a built-in solver, "auto", or the user's object.
    """

    name: str
    solver: SolverLike
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_auto(self) -> bool:
        return isinstance(self.solver, str) and self.solver == "auto"

    def forms(self, wanted: Iterable[str]) -> list[str]:
        """``auto`` runs once, and chooses its own form."""
        checked = [choice("form", form, FORMS) for form in listed("forms", wanted)]
        return ["auto"] if self.is_auto else [form for form in FORMS if form in checked]

    @cached_property
    def packed(self) -> bytes:
        return packed(self, f"Solver {self.name}")


def packed(value: Any, what: str) -> bytes:
    """``value`` for a worker process. Lambdas, and classes from a script, go with their code."""
    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise InputError(
            f"{what} cannot be sent to a worker process ({error}). Create what cannot be pickled, "
            "such as a lock or an open file, when it is first used."
        ) from error


def solver_configs(
    solvers: Any, options: Mapping[str, Mapping[str, Any]] | None = None
) -> list[SolverConfig]:
    """One for each of ``solvers``. ``options`` are by name, and yield to an entry's own."""
    given = [solvers] if isinstance(solvers, Mapping) else listed("solvers", solvers)
    entries = [_entry(each) for each in given]
    names = _names(entries)
    by_name = _checked_options(options, names)
    return [
        SolverConfig(name, entry.solver, {**by_name.get(name, {}), **(entry.options or {})})
        for name, entry in zip(names, entries, strict=True)
    ]


def _names(entries: list[Entry]) -> list[str]:
    """The plain built-in solvers choose first, so that no other can take their names."""
    order = sorted(range(len(entries)), key=lambda at: entries[at].label != entries[at].solver)
    chosen = distinct(str(entries[at].label) for at in order)
    by_place = dict(zip(order, chosen, strict=True))
    return [by_place[at] for at in range(len(entries))]


def _checked_options(options: Any, names: list[str]) -> Mapping[str, Mapping[str, Any]]:
    if options is None:
        return {}
    is_mapping = isinstance(options, Mapping)
    if not (is_mapping and all(isinstance(each, Mapping) for each in options.values())):
        raise InputError("solver_options must give a table of options for each solver's name.")
    stray = set(options) - set(names)
    if stray:
        raise InputError(
            f"solver_options is keyed by solver, and {min(map(str, stray))!r} is not compared. "
            f"Use {', '.join(names)}."
        )
    return options


def _entry(given: Any) -> Entry:
    """Checked, with its solver loaded and its label filled in."""
    entry = _as_entry(given)
    solver = _loaded(entry.solver)
    options = {} if entry.options is None else entry.options
    if not isinstance(options, Mapping) or not all(isinstance(name, str) for name in options):
        raise InputError(
            f"An entry's options must be a table of names and values, not {options!r}."
        )
    if entry.label is not None:
        if not (isinstance(entry.label, str) and entry.label.strip()):
            raise InputError(f"An entry's label must be text, not {entry.label!r}.")
        return Entry(solver, options, entry.label)
    label = solver if isinstance(solver, str) else name_of(solver)
    if options:
        spelled = ",".join(f"{key}={value}" for key, value in options.items())
        label += f"[{spelled}]"
    return Entry(solver, options, label)


def _as_entry(given: Any) -> Entry:
    if isinstance(given, Entry):
        return given
    if isinstance(given, str):
        return _from_text(given)
    if not isinstance(given, Mapping):
        return Entry(given)
    if "solver" not in given or set(given) - {"solver", "options", "label"}:
        raise InputError(
            f"An entry has a solver, and may have a label and options, but this one has "
            f"{', '.join(map(repr, given)) or 'nothing'}. Put the solver's settings in options."
        )
    return Entry(**given)


def _from_text(text: str) -> Entry:
    try:
        parts = _TEXT.fullmatch(text.strip())
        if parts is None:
            raise ValueError
        options = _options_from_text(parts["options"] or "")
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        raise InputError(
            f"Cannot read the solver {text!r}. Write NAME, NAME[option=value,...] or "
            "LABEL=NAME[...], such as 'loose=osqp[eps_abs=1e-3,eps_rel=1e-3]'."
        ) from None
    label = None if parts["label"] is None else parts["label"].strip()
    return Entry(parts["solver"].strip(), options, label)


def _options_from_text(text: str) -> dict[Any, Any]:
    """Options are spelt as the keywords of a call, so Python's parser reads them. Nothing runs."""
    call = ast.parse(f"f({text})", mode="eval").body
    if not isinstance(call, ast.Call) or call.args or not isinstance(call.func, ast.Name):
        raise ValueError
    return {keyword.arg: _value(keyword.value) for keyword in call.keywords}


def _value(node: ast.expr) -> Any:
    """A Python literal, or a bare word."""
    if isinstance(node, ast.Name):
        return {"true": True, "false": False, "inf": float("inf")}.get(node.id, node.id)
    return ast.literal_eval(node)


@contextmanager
def importable_from(folder: Path | None) -> Iterator[None]:
    """Let module:attribute name a file in ``folder``. It comes last, and so shadows no library."""
    if folder is None:
        yield
        return
    sys.path.append(str(folder.resolve()))
    try:
        yield
    finally:
        sys.path.remove(str(folder.resolve()))


def _loaded(solver: Any) -> Any:
    if not isinstance(solver, str):
        return resolve_solver(solver)
    if ":" not in solver:
        return "auto" if is_auto(solver) else name_of(resolve_solver(solver))
    try:
        found = pkgutil.resolve_name(solver)
        found = found() if isinstance(found, type) else found
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Cannot load the solver {solver!r} ({type(error).__name__}: {error}). Write "
            "module:attribute, naming a solver object or a class that takes no arguments."
        ) from error
    if isinstance(found, str):
        raise InputError(f"{solver!r} holds text. Name a solver object, or its class.")
    return resolve_solver(found)


def named_penalties(penalties: Iterable[PenaltyLike]) -> list[Penalty]:
    """The penalties without repeats. Two functions may share a name, as lambdas do."""
    resolved = list(dict.fromkeys(map(resolve_penalty, penalties)))
    names = distinct(penalty.name for penalty in resolved)
    return [replace(each, name=name) for each, name in zip(resolved, names, strict=True)]
