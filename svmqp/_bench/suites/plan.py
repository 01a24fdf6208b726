"""Every run that a suite asks for, checked before the first one starts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from svmqp._bench.results.records import Case, Key, Record, RunSettings
from svmqp._bench.results.store import Store, changed_meaning, changed_setting
from svmqp._bench.suites.data import Data, data_sets
from svmqp._bench.suites.fingerprint import fingerprint
from svmqp._bench.suites.models import model_arguments, model_name, penalty_from
from svmqp._bench.suites.schema import refuse_unknown
from svmqp._bench.suites.suite import Suite, errors_located
from svmqp._compare.entries import SolverConfig, packed, solver_configs
from svmqp._driver.solve import limits_of
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Kernel
from svmqp._kernels.registry import kernel_class, kernel_names
from svmqp._penalties.penalties import NAMED, Penalty, resolve_penalty
from svmqp._penalties.slack_sum import IDENTITY
from svmqp._problem.inputs import checked_C
from svmqp._problem.problem import Problem
from svmqp._text import printable_name, spellings
from svmqp._validation import choice, listed

MAX_RUNS = 200_000
_NONE_FITS = "nothing to run: nu needs the penalty l1, and constraints need the linear kernel."


@dataclass(frozen=True, eq=False)
class PlannedRun:
    """One run that is to be done."""

    case: Case
    problem: Problem
    config: SolverConfig
    form: str
    repeat: int
    trace: bool

    @property
    def key(self) -> Key:
        return self.case.key(self.config.name, self.form, self.repeat)


@dataclass(frozen=True)
class RunPlan:
    """``meanings`` holds the digest for each part, such as "data", and name."""

    settings: RunSettings
    tasks: list[PlannedRun]
    meanings: dict[tuple[str, str], str]
    notices: tuple[str, ...]

    def digests(self, key: Key) -> dict[str, str]:
        parts = ("data", "penalty", "kernel", "solver")
        return {part: self.meanings[part, getattr(key, part)] for part in parts}

    def still_to_do(self, store: Store) -> list[PlannedRun]:
        """A plan may add to the stored runs. It must hold every one of them, unchanged."""
        keys, meanings = {task.key for task in self.tasks}, dict(self.meanings)
        for record in store.records.values():
            change = changed_setting(record.settings, self.settings)
            change = change or changed_meaning(record, meanings) or _left_out(record, keys)
            if change:
                raise InputError(
                    f"{store.path} holds another benchmark: {change}. Choose another folder, or "
                    "delete that file to start again."
                )
        return [task for task in self.tasks if task.key not in store.records]


def _left_out(record: Record, keys: set[Key]) -> str | None:
    if record.key in keys:
        return None
    for part, value in record.key._asdict().items():
        if all(getattr(key, part) != value for key in keys):
            return f"it has runs with {part} {value!r}, and this one has none"
    return f"it has runs on {record.case}, and this one has none"


class _Names:
    """Gives things that differ different names, and remembers what each name stands for."""

    def __init__(self) -> None:
        self.meanings: dict[tuple[str, str], str] = {}
        self._given: dict[tuple[str, str, str], str] = {}

    def of(self, part: str, wanted: str, content: Any) -> str:
        digest = fingerprint(content)
        if (part, wanted, digest) not in self._given:
            name = next(each for each in spellings(wanted) if (part, each) not in self.meanings)
            self._given[part, wanted, digest], self.meanings[part, name] = name, digest
        return self._given[part, wanted, digest]


def plan_of(suite: Suite) -> RunPlan:
    names, given = _Names(), suite.settings
    with errors_located(suite.origin):
        settings, repeats = _settings(given), given["repeats"]
        chosen = solver_configs(given["solvers"], given["solver_options"])
        forms = listed("forms", given["forms"])
        lineup = [(config, form) for config in chosen for form in config.forms(forms)]
        _refuse_too_many(suite, len(lineup) * repeats)
        for config in chosen:
            config.packed  # noqa: B018  (refuses now what could not be sent to a worker)
            names.of("solver", config.name, (config.solver, config.options))
        problems: dict[Case, Problem] = {}
        traced: set[Case] = set()
        notices: list[str] = []
        for entry in suite.entries:
            for data in data_sets(entry, suite.data_folder, settings.seed):
                own = dict(_problems(data, entry, names))
                said = data.notices if own else [f"{data.name}: {_NONE_FITS}"]
                notices += map(printable_name, said)
                problems |= own
                if entry["trace"]:
                    traced.update(own)
        if not problems:
            raise InputError(_NONE_FITS)
    # SuiteFields passes, so that a slow minute cannot fall on all the repeats of one run.
    tasks = [
        PlannedRun(case, problem, config, form, repeat, case in traced and repeat == 1)
        for repeat in range(1, repeats + 1)
        for case, problem in problems.items()
        for config, form in lineup
    ]
    unique = {task.key: task for task in tasks}
    return RunPlan(settings, list(unique.values()), names.meanings, tuple(dict.fromkeys(notices)))


def _settings(given: Mapping[str, Any]) -> RunSettings:
    limits = {key: given[key] for key in ("time_limit", "memory_limit", "threads", "seed")}
    return RunSettings(tol=limits_of(given["tol"]).tol, **limits)


def _refuse_too_many(suite: Suite, runs_each: int) -> None:
    axes = ("penalties", "C", "kernels")
    runs = runs_each * sum(
        len(listed("rows", entry.get("rows", 1))) * math.prod(len(entry[axis]) for axis in axes)
        for entry in suite.entries
    )
    if runs > MAX_RUNS:
        raise InputError(f"{runs:,} runs are past the limit of {MAX_RUNS:,}. Split the suite.")


def _problems(
    data: Data, entry: Mapping[str, Any], names: _Names
) -> Iterator[tuple[Case, Problem]]:
    penalties = [_penalty(each, names) for each in entry["penalties"]]
    Cs = [checked_C(C) for C in entry["C"]]
    model = model_arguments(entry)
    if model.get("nu") is not None:
        penalties = [each for each in penalties if type(each) is type(NAMED["l1"])]
    for spelled in entry["kernels"]:
        kernel, shape = _kernel(spelled, names)
        is_own = isinstance(spelled, Kernel)
        if not is_own and "problem" in entry and not entry["problem"].kernel.has_formula:
            raise InputError(f"{data.name} has a kernel of its own making. Leave out kernels.")
        if model.get("constraints") and not kernel_class(shape["kernel"]).is_linear:
            continue
        with errors_located(printable_name(data.name)):
            base = Problem(data.X, data.y, sample_weight=data.weights, **shape, **model)
        name = _data_name(data, base, spelled if is_own else None, names)
        rows, features = len(base.rows), base.d
        ladder = data.ladder and printable_name(data.ladder)
        for penalty, C in product(penalties, Cs):
            problem = base.replace(penalty=penalty, C=1.0 if penalty.hard else C)
            case = Case(
                data=name,
                rows=rows,
                features=features,
                ladder=ladder,
                penalty=penalty.name,
                C=None if penalty.hard else C,
                kernel=kernel,
                offset=None if problem.is_homogeneous else problem.baseline,
                model=model_name(base),
            )
            yield case, problem


def _data_name(data: Data, problem: Problem, kernel: Kernel | None, names: _Names) -> str:
    """A ``Problem``'s own kernel is named by its kind alone, so its settings count as data."""
    wanted = data.name
    if problem.classes is None and problem.targets is None:
        wanted += ", unlabelled"
    content: list[Any] = [problem.X, problem.y if problem.targets is None else problem.targets]
    if data.weights is not None:
        content.append(problem.weights)
    if kernel is not None and kernel.settings:
        content.append([getattr(kernel, name) for name in kernel.settings])
    return names.of("data", wanted, content)


def _penalty(spelled: Any, names: _Names) -> Penalty:
    penalty = resolve_penalty(penalty_from(spelled))
    packed(penalty, f"The penalty {penalty.name}")
    return replace(penalty, name=names.of("penalty", penalty.name, _digested(penalty)))


def _digested(penalty: Penalty) -> Any:
    """What tells penalties apart. A folder resumes only if its digests stay as they were written,
    and they were first written when every penalty had an F and a σ.
    """
    if not penalty.has_loss:
        return [*penalty.__reduce_ex__(4)[:2], {"F": IDENTITY, "sigma": 1.0} | vars(penalty)]
    F, loss = penalty.F if penalty.has_delta else IDENTITY, penalty.loss
    return type(F).__name__, F.get_params(deep=False), loss.sigma if loss.is_power else loss


def _kernel(spelled: Any, names: _Names) -> tuple[str, dict[str, Any]]:
    """Its name, and its arguments for ``Problem``. gamma="scale" varies, so it is not named."""
    if isinstance(spelled, Kernel):
        return _kernel(spelled.function or spelled.name, names)[0], {"kernel": spelled}
    if not isinstance(spelled, Mapping):
        packed(spelled, "The kernel")
        label = getattr(spelled, "__name__", type(spelled).__name__).strip("<>")
        label = spelled if isinstance(spelled, str) else label
        return names.of("kernel", label, spelled), {"kernel": spelled}
    kind = choice("A kernel's name", spelled.get("name"), kernel_names())
    refuse_unknown(spelled, ("name", *kernel_class(kind).settings))
    shape = {key: spelled[key] for key in sorted(spelled) if key != "name"}
    if not shape:
        return _kernel(kind, names)
    words = (f"{k}={v:g}" if isinstance(v, int | float) else f"{k}={v}" for k, v in shape.items())
    label = f"{kind} ({', '.join(words)})"
    return names.of("kernel", label, (kind, shape)), {"kernel": kind, **shape}
