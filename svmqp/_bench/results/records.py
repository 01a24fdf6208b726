"""One line of results.jsonl. Fields may be added; none may change its name or its meaning."""

from __future__ import annotations

import math
from dataclasses import MISSING, asdict, dataclass, fields
from functools import cache
from typing import Any, NamedTuple, get_type_hints

from svmqp._compare.runs import Run
from svmqp._compare.supplied import supplied_from_list
from svmqp._compare.traces import trace_from_dict
from svmqp._compare.workers.job import Budget
from svmqp._driver.solution import Status
from svmqp._text import printable, printable_name

#: Format 2 added ``model``, without which two of its runs could be taken for one.
#: Format 3 added ``supplied``, and its bounds are for the solver's own intercept.
#: Format 4 added ``primal_excess``, ``dual_shortfall`` and ``traceback``.
FORMAT = 4
PLAIN_MODEL = "SVC"


@dataclass(frozen=True)
class Case:
    """One problem of a benchmark.

    Attributes
    ----------
    ladder
        The name shared by data sets that differ only in their number of rows.
    C
        None for the hard margin.
    offset
        C·F(0), which a relative gap leaves out of the objective. None where the optimum may be
        negative, and the gap is relative to the larger bound.
    model
        The task, with its ν or ε and anything else that changes the program.
    """

    data: str
    rows: int
    features: int
    ladder: str | None
    penalty: str
    C: float | None
    kernel: str
    offset: float | None
    model: str = PLAIN_MODEL

    @property
    def objective(self) -> str:
        """The penalty, after the model unless that is the plain classifier."""
        return self.penalty if self.model == PLAIN_MODEL else f"{self.model}: {self.penalty}"

    def key(self, solver: str, form: str, repeat: int) -> Key:
        return Key(self.data, self.penalty, self.C, self.kernel, solver, form, repeat, self.model)

    def __str__(self) -> str:
        weight = "" if self.C is None else f", C={self.C:g}"
        return f"{self.data}, {self.objective}{weight}, {self.kernel}"


@dataclass(frozen=True)
class RunSettings(Budget):
    """What all the records of one benchmark share."""

    seed: int


class Key(NamedTuple):
    """A benchmark has one record for each of these."""

    data: str
    penalty: str
    C: float | None
    kernel: str
    solver: str
    form: str
    repeat: int
    model: str


@dataclass(frozen=True)
class Record:
    """``digests`` fingerprints what the names of the data, penalty, kernel and solver stood for."""

    case: Case
    run: Run
    settings: RunSettings
    repeat: int
    finished: str
    solver_options: dict
    digests: dict
    versions: dict
    hardware: dict
    format: int = FORMAT

    @property
    def key(self) -> Key:
        return self.case.key(self.run.solver, self.run.form, self.repeat)

    def to_dict(self) -> dict[str, Any]:
        parts = asdict(self.case) | self.run.to_dict() | asdict(self.settings)
        own = {each.name: getattr(self, each.name) for each in fields(self)[3:]}
        return {"format": self.format} | parts | own


def record_from(values: dict[str, Any]) -> Record:
    """Raises ``ValueError`` with the name of the first field that is absent or wrong."""
    parts = {"case": Case, "run": Run, "settings": RunSettings}
    built = {name: _filled(kind, values) for name, kind in parts.items()}
    record: Record = _filled(Record, values | built)
    if record.case.rows < 1 or record.run.seconds < 0 or record.settings.time_limit <= 0:
        raise ValueError("its rows, seconds or time_limit are out of range")
    return record


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def _filled(kind: Any, values: dict[str, Any]) -> Any:
    found = {}
    for each in fields(kind):
        if each.name in values:
            found[each.name] = _checked(each.name, values[each.name], _hints(kind)[each.name])
        elif each.default is MISSING and each.default_factory is MISSING:
            raise ValueError(f"it has no {each.name!r}")
    return kind(**found)


def _checked(name: str, value: Any, hint: Any) -> Any:
    if name == "trace":
        return None if value is None else trace_from_dict(value)
    if name == "supplied":
        return supplied_from_list(value)
    if hint is Status and value in list(Status):
        return Status(value)
    # Tools such as jq write 1.0 as 1.
    if type(value) is int and isinstance(1.0, hint) and abs(value) < 1e300:
        return float(value)
    if not isinstance(value, hint) or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError(f"its {name!r} is not valid")
    if name == "traceback":
        return printable(value)
    return printable_name(value) if isinstance(value, str) else value
