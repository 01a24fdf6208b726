"""What the repeats of one run come to: whether they were certified, and how soon."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from svmqp._bench.results.records import RunSettings
from svmqp._compare.ranking import Cost
from svmqp._compare.runs import Run
from svmqp._driver.solution import Status

#: Keeps differences of a millisecond or two, which are mostly noise, from deciding a mean.
SHIFT_SECONDS = 0.01
TICK = 1e-9  # Seconds. It stands for a time that the clock missed.


@dataclass(frozen=True)
class Timing:
    """One contender on one problem: the median time of its repeats, and their worst outcome.

    With a trace, the time is that to the gap ``tol``, so a stopping rule is not what gets measured.
    """

    runs: tuple[Run, ...]
    settings: RunSettings

    @cached_property
    def _traced(self) -> tuple[float, float]:
        """The share of the traced run's time that it took to prove ``tol``, and its best gap."""
        for run in self.runs:
            if run.trace:
                first = run.trace.seconds_to(self.settings.tol)
                return first / max(run.seconds, TICK), float(run.trace.relative_gap.min())
        return math.inf, math.inf

    @cached_property
    def certified(self) -> bool:
        if self._traced[0] < math.inf:
            return self.gap <= self.settings.tol
        return all(run.status == Status.CERTIFIED for run in self.runs)

    @property
    def refused(self) -> bool:
        return all(run.status == Status.UNSUPPORTED for run in self.runs)

    @property
    def worst(self) -> Run:
        return max(self.runs, key=lambda run: (run.status != Status.CERTIFIED, _gap(run)))

    @property
    def gap(self) -> float:
        """A trace keeps the best bounds. It speaks for each repeat that ended as its run did."""
        alike = {run.status for run in self.runs if run.trace}
        return max(
            min(_gap(run), self._traced[1]) if run.status in alike else _gap(run)
            for run in self.runs
        )

    @cached_property
    def seconds(self) -> float:
        if not self.certified:
            return self.settings.hard_seconds
        return median(run.seconds for run in self.runs) * min(self._traced[0], 1)

    @property
    def cost(self) -> Cost:
        return Cost(int(not self.certified), math.log(self.seconds + SHIFT_SECONDS))

    @property
    def false_claims(self) -> set[str]:
        return {run.false_claim for run in self.runs if run.false_claim}


def _gap(run: Run) -> float:
    return math.inf if run.relative_gap is None else run.relative_gap
