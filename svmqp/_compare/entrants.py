"""The solvers and penalties of a comparison, each under a name of its own."""

from __future__ import annotations

import pkgutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import cloudpickle

from svmqp._exceptions import InputError
from svmqp._penalties.penalties import Penalty, PenaltyLike, resolve_penalty
from svmqp._solvers.contract import FORMS, name_of
from svmqp._solvers.registry import SolverLike, resolve_solver
from svmqp._validation import choice, listed

EVERY_PENALTY = ("hard", "l1", "squared_sum", "squared_hinge", "general")


@dataclass(frozen=True, eq=False)
class Entrant:
    """``solver`` is the name of a built-in solver, "auto", or the user's object."""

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


def entrants(solvers: Any, options: Mapping[str, Mapping[str, Any]] | None = None) -> list[Entrant]:
    """An entrant for each of ``solvers``. One that is given twice is one entrant twice."""
    given = listed("solvers", solvers)
    unique = {_identity(each): each for each in given}
    loaded = {identity: _loaded(each) for identity, each in unique.items()}
    # The built-in solvers come first, so that no other can take their names.
    order = sorted(loaded, key=lambda identity: not isinstance(loaded[identity], str))
    own = [each if isinstance(each := loaded[key], str) else name_of(each) for key in order]
    names = dict(zip(order, distinct(own), strict=True))
    options = {} if options is None else options
    if not isinstance(options, Mapping) or not all(
        isinstance(o, Mapping) for o in options.values()
    ):
        raise InputError("solver_options must give a table of options for each solver's name.")
    if stray := set(options) - set(names.values()):
        raise InputError(
            f"solver_options is keyed by solver, and {min(map(str, stray))!r} is not compared. "
            f"Use {', '.join(names.values())}."
        )
    made = {
        identity: Entrant(name, loaded[identity], dict(options.get(name, {})))
        for identity, name in names.items()
    }
    return [made[_identity(each)] for each in given]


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


def _identity(solver: Any) -> str | int:
    if not isinstance(solver, str):
        return id(solver)
    return solver if ":" in solver else solver.lower()


def _loaded(solver: Any) -> Any:
    if not isinstance(solver, str):
        return resolve_solver(solver)
    if ":" not in solver:
        return "auto" if solver.lower() == "auto" else name_of(resolve_solver(solver))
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


def distinct(names: Iterable[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        taken[next(each for each in spellings(name) if each not in taken)] = None
    return list(taken)


def spellings(name: str) -> Iterator[str]:
    """The name in printable characters, and then with "#2" and so on, in case it is taken."""
    yield printable(name)
    yield from (f"{printable(name)} #{number}" for number in count(2))


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
