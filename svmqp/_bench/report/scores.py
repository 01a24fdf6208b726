"""From records to figures that compare solvers fairly.

Only problems that every contender has run are scored. A failure or a refusal is charged the hard
deadline, so that giving up early never looks fast.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import NamedTuple, TypeVar

from svmqp._bench.results.records import PLAIN_MODEL, Case, Record, RunSettings
from svmqp._compare.runs import Run
from svmqp._driver.solution import Status
from svmqp._kernels.linear import LinearKernel

#: Keeps differences of a millisecond or two, which are mostly noise, from deciding a mean.
SHIFT_SECONDS = 0.01
LEVELS = (1e-3, 1e-6, 1e-9)

Item = TypeVar("Item")
Group = TypeVar("Group", bound=Hashable)


class Contender(NamedTuple):
    solver: str
    form: str

    @property
    def is_auto(self) -> bool:
        return self.form == "auto"

    def __str__(self) -> str:
        return self.solver if self.is_auto else f"{self.solver} {self.form}"


@dataclass(frozen=True)
class Timing:
    """One contender on one problem: the median time of its repeats, and their worst outcome."""

    runs: tuple[Run, ...]
    charge: float

    @property
    def certified(self) -> bool:
        return all(run.status == Status.CERTIFIED for run in self.runs)

    @property
    def refused(self) -> bool:
        return all(run.status == Status.UNSUPPORTED for run in self.runs)

    @property
    def worst(self) -> Run:
        return max(self.runs, key=lambda run: (run.status != Status.CERTIFIED, _gap(run)))

    @property
    def gap(self) -> float:
        return max(map(_gap, self.runs))

    @property
    def seconds(self) -> float:
        return median(run.seconds for run in self.runs) if self.certified else self.charge

    @property
    def false_claims(self) -> set[str]:
        return {run.false_claim for run in self.runs if run.false_claim}


@dataclass(frozen=True)
class Score:
    """One contender on some problems."""

    contender: Contender
    trials: tuple[Timing, ...]

    @property
    def certified(self) -> int:
        return sum(trial.certified for trial in self.trials)

    @property
    def taken(self) -> int:
        return sum(not trial.refused for trial in self.trials)

    @property
    def seconds(self) -> float:
        return shifted_geometric_mean([trial.seconds for trial in self.trials])

    @property
    def is_charged(self) -> bool:
        """Whether ``seconds`` includes the charge for a failure or a refusal."""
        return self.certified < len(self.trials)

    def share_within(self, gap: float) -> float:
        """Of the problems that it took."""
        return sum(trial.gap <= gap for trial in self.trials) / max(self.taken, 1)

    def false_claims(self, claim: str) -> int:
        return sum(claim in trial.false_claims for trial in self.trials)

    def ended(self, status: Status) -> int:
        return sum(trial.worst.status == status for trial in self.trials)


class Agreed(NamedTuple):
    """On how many problems a solver's two forms met within tol, and their widest gap."""

    met: int
    tried: int
    widest: float


class Scores:
    def __init__(self, records: Sequence[Record]) -> None:
        """``records`` must not be empty."""
        self.records = records
        self.settings: RunSettings = records[0].settings
        runs = grouped(records, lambda r: (r.case, Contender(r.run.solver, r.run.form)))
        self._trials = {
            key: Timing(tuple(record.run for record in repeats), self.settings.hard_seconds)
            for key, repeats in runs.items()
        }
        everyone = sorted({contender for _, contender in runs}, key=_place)
        met = sorted({case for case, _ in runs}, key=_order)
        # A witness is a fact about the problem, whichever run found it.
        impossible = {r.case for r in records if r.run.status == Status.NOT_SEPARABLE}
        self.inseparable = [case for case in met if case in impossible]
        posed = [case for case in met if case not in impossible]
        self.cases = [case for case in posed if all((case, each) in runs for each in everyone)]
        self.unfinished = len(posed) - len(self.cases)
        self.contenders = [each for each in everyone if self.of(each, self.cases).taken]
        self.abstainers = [each for each in everyone if self.cases and each not in self.contenders]

    @property
    def solvers(self) -> list[str]:
        return list(dict.fromkeys(each.solver for each in self.contenders if not each.is_auto))

    def trial(self, case: Case, contender: Contender) -> Timing:
        return self._trials[case, contender]

    def of(self, contender: Contender, cases: Iterable[Case]) -> Score:
        return Score(contender, tuple(self.trial(case, contender) for case in cases))

    def ranking(self, cases: Sequence[Case]) -> list[Score]:
        """Most problems certified first, and among equals the fastest."""
        scores = (self.of(each, cases) for each in self.contenders)
        return sorted(scores, key=lambda score: (-score.certified, score.seconds))

    def ratios(self, contender: Contender, cases: Iterable[Case]) -> list[float]:
        """For each problem, its time over the fastest certified time; infinite if it failed."""
        ratios = []
        for case in cases:
            own = self.trial(case, contender)
            ratio = math.inf
            if own.certified:
                rivals = (self.trial(case, each) for each in self.contenders)
                fastest = min(trial.seconds for trial in rivals if trial.certified)
                ratio = max(own.seconds, 1e-9) / max(fastest, 1e-9)
            ratios.append(ratio)
        return ratios

    def agreement(self, solver: str, cases: Iterable[Case]) -> Agreed | None:
        """From the primal form's model to the dual form's λ, where the solver took both forms."""
        gaps = []
        for case in cases:
            pair = [self._trials.get((case, Contender(solver, f))) for f in ("primal", "dual")]
            if pair[0] and pair[1] and not (pair[0].refused or pair[1].refused):
                gaps.append(_form_gap(case, pair[0].worst.primal, pair[1].worst.dual))
        met = sum(gap <= self.settings.tol for gap in gaps)
        return Agreed(met, len(gaps), max(gaps)) if gaps else None


def shifted_geometric_mean(seconds: Sequence[float]) -> float:
    logs = [math.log1p(each / SHIFT_SECONDS) for each in seconds]
    return SHIFT_SECONDS * math.expm1(fmean(logs))


def grouped(items: Iterable[Item], key: Callable[[Item], Group]) -> dict[Group, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def _gap(run: Run) -> float:
    return math.inf if run.relative_gap is None else run.relative_gap


def _form_gap(case: Case, upper: float | None, lower: float | None) -> float:
    if upper is None or lower is None:
        return math.inf
    if case.offset is None:
        return abs(upper - lower) / (max(abs(upper), abs(lower)) or 1.0)
    return abs(upper - lower) / (upper - case.offset) if upper > case.offset else 0.0


# Records arrive in any order, and the report must not depend on it.


def _place(contender: Contender) -> tuple:
    return not contender.is_auto, contender.solver, contender.form != "primal"


def _order(case: Case) -> tuple:
    names = ["hard", "l1", "squared_sum", "squared_hinge", case.penalty]
    kernel = case.kernel != LinearKernel.name, case.kernel
    model = case.model != PLAIN_MODEL, case.model
    return (
        kernel,
        model,
        names.index(case.penalty),
        case.penalty,
        case.rows,
        case.data,
        case.C or 0.0,
    )
