"""From records to figures that compare solvers fairly.

Only problems that every contender has run are scored. A failure is charged the hard deadline, so
that giving up early never looks fast. A refusal is counted apart, and two contenders are compared
on the problems that both took.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, geometric_mean
from typing import NamedTuple, TypeVar

from svmqp._bench.report.timing import SHIFT_SECONDS, TICK, Timing
from svmqp._bench.results.records import PLAIN_MODEL, Case, Record, RunSettings
from svmqp._compare.ranking import ranked
from svmqp._driver.solution import Status
from svmqp._kernels.linear import LinearKernel

_LEVELS = (1e-3, 1e-6, 1e-9)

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
class Score:
    """One contender on those of some problems that it took."""

    contender: Contender
    trials: dict[Case, Timing]
    refused: int

    @property
    def took(self) -> int:
        return len(self.trials)

    @property
    def certified(self) -> int:
        return sum(trial.certified for trial in self.trials.values())

    @property
    def seconds(self) -> float:
        return shifted_geometric_mean([trial.seconds for trial in self.trials.values()])

    @property
    def is_charged(self) -> bool:
        """Whether ``seconds`` includes the charge for a failure."""
        return self.certified < self.took

    def share_within(self, gap: float) -> float:
        return sum(trial.gap <= gap for trial in self.trials.values()) / self.took

    def false_claims(self, claim: str) -> int:
        return sum(claim in trial.false_claims for trial in self.trials.values())

    def ended(self, status: Status) -> int:
        """Of the problems on which it was not certified."""
        short = (trial for trial in self.trials.values() if not trial.certified)
        return sum(trial.worst.status == status for trial in short)


class BoardRow(NamedTuple):
    """A line of the scoreboard. ``slowdown`` is NaN for a contender that was never certified."""

    contender: Contender
    took: int
    refused: int
    certified: int
    within_1e3: float
    within_1e6: float
    within_1e9: float
    inaccurate: int
    time_limit: int
    failed: int
    false_claims: int
    slowdown: float
    seconds: float


#: The heading of each figure of a ``BoardRow``. None has a character that LaTeX would obey.
BOARD_COLUMNS = (
    *("took", "refused", "certified", "1e-3", "1e-6", "1e-9"),
    *("inaccurate", "time limit", "failed", "false claims", "slowdown", "seconds"),
)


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
            key: Timing(tuple(record.run for record in repeats), self.settings)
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
        self.contenders = [each for each in everyone if self.of(each, self.cases).took]
        self.abstainers = [each for each in everyone if self.cases and each not in self.contenders]

    @property
    def solvers(self) -> list[str]:
        return list(dict.fromkeys(each.solver for each in self.contenders if not each.is_auto))

    def trial(self, case: Case, contender: Contender) -> Timing:
        return self._trials[case, contender]

    @property
    def is_traced(self) -> bool:
        return any(record.run.trace for record in self.records)

    def of(self, contender: Contender, cases: Iterable[Case]) -> Score:
        trials = {case: self.trial(case, contender) for case in cases}
        taken = {case: trial for case, trial in trials.items() if not trial.refused}
        return Score(contender, taken, len(trials) - len(taken))

    def shared(self, one: Score, other: Score) -> tuple[Score, Score]:
        """Each on the problems that both took."""
        cases = [case for case in one.trials if case in other.trials]
        return self.of(one.contender, cases), self.of(other.contender, cases)

    def ranking(self, cases: Sequence[Case]) -> list[Score]:
        """On the problems that two share, the better is certified more often, or else is faster."""
        scores = {each: self.of(each, cases) for each in self.contenders}
        costs = {
            each: {case: trial.cost for case, trial in score.trials.items()}
            for each, score in scores.items()
            if score.took
        }
        return [scores[each] for each in ranked(costs)]

    def ratios(self, score: Score) -> list[float]:
        """For each problem on which it was certified, its time over the fastest certified time."""
        return [
            max(trial.seconds, TICK) / max(self._fastest(case), TICK)
            for case, trial in score.trials.items()
            if trial.certified
        ]

    def _fastest(self, case: Case) -> float:
        rivals = (self.trial(case, each) for each in self.contenders)
        return min(trial.seconds for trial in rivals if trial.certified)

    @cached_property
    def board(self) -> list[BoardRow]:
        """What the terminal, the page and ``Benchmark.table`` all show."""
        return [
            BoardRow._make(
                [
                    *(score.contender, score.took, score.refused, score.certified),
                    *map(score.share_within, _LEVELS),
                    *map(score.ended, (Status.INACCURATE, Status.TIME_LIMIT, Status.FAILED)),
                    sum(bool(trial.false_claims) for trial in score.trials.values()),
                    geometric_mean(self.ratios(score)) if score.certified else math.nan,
                    score.seconds,
                ]
            )
            for score in self.ranking(self.cases)
        ]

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
