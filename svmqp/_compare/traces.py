"""Proven bounds against iterations and seconds. Points are kept as a run goes, and proven after."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from svmqp._certificate.certificate import prove_as_given, relative_gap
from svmqp._certificate.point import Point, checked_point
from svmqp._compare.supplied import completed, in_order, supplied_from_list
from svmqp._exceptions import InputError
from svmqp._pickles import public
from svmqp._problem.problem import Problem
from svmqp._solvers.contract import LazyPoint
from svmqp._validation import number

# Past the first few, a point is kept once the count of them has grown by this factor.
# Each costs a copy and a proof, and at this rate a million iterations keep about 130.
_FIRST_POINTS = 40
_GROWTH = 1.12
_MOST_SECONDS = 1e12  # A stored time beyond this is damage, and would overflow a plot's axis.
#: Each array of a trace, and what JSON's null stands for in it.
_ABSENT = {
    "iterations": math.nan,
    "seconds": math.nan,
    "upper": math.inf,
    "lower": -math.inf,
    "relative_gap": math.inf,
}


@public
@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """What one run had proven, step by step. Each array has an entry for each step.

    Attributes
    ----------
    label : str
        The solver, the form and the penalty.
    iterations : ndarray
        As the solver counts them, or NaN where it does not.
    seconds : ndarray
        The solver's own time, set-up included and proving left out.
    upper, lower : ndarray
        The best proven bounds on the optimum so far. ``upper`` is infinite until some model meets
        every hard constraint.
    relative_gap : ndarray
        Their relative distance.
    supplied : tuple of str
        What the solver left out of its points, as in `Run`. With "lam", ``lower`` is the best bound
        of other answers, and ``relative_gap`` is the distance from that.
    """

    label: str
    iterations: np.ndarray
    seconds: np.ndarray
    upper: np.ndarray
    lower: np.ndarray
    relative_gap: np.ndarray
    supplied: tuple[str, ...] = ()

    def seconds_to(self, gap: float) -> float:
        """When a relative gap was first proven, or infinity if it never was."""
        reached = self.seconds[self.relative_gap <= number("gap", gap)]
        return float(reached.min(initial=math.inf))

    def to_dict(self) -> dict[str, Any]:
        """Give plain JSON data, with None for a value that is not finite."""
        values: dict[str, Any] = {"label": self.label}
        for name in _ABSENT:
            column = getattr(self, name).tolist()
            values[name] = [each if math.isfinite(each) else None for each in column]
        if self.supplied:
            values["supplied"] = list(self.supplied)
        return values

    def to_frame(self) -> Any:
        """Give a pandas DataFrame with a row for each step."""
        import pandas as pd

        return pd.DataFrame({name: getattr(self, name) for name in _ABSENT})

    def __repr__(self) -> str:
        supplied = f"; supplied: {', '.join(self.supplied)}" if self.supplied else ""
        return (
            f"Trace({self.label}: {len(self.seconds)} steps, to a gap of "
            f"{self.relative_gap[-1]:.1e} in {self.seconds[-1]:.3g} s{supplied})"
        )


def trace_from_dict(values: Any) -> Trace:
    """The reverse of ``to_dict``. Raises ``ValueError`` for anything else."""
    damaged = ValueError("its 'trace' is not valid")
    try:
        label = str(values["label"])
        columns = [
            [absent if each is None else each for each in values[name]]
            for name, absent in _ABSENT.items()
        ]
        table = np.array(columns, dtype=float)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise damaged from None
    if table.ndim != 2 or not table.size:
        raise damaged
    iterations, seconds, upper, lower, gaps = table
    if not ((seconds >= 0) & (seconds < _MOST_SECONDS)).all():
        raise damaged
    supplied = supplied_from_list(values.get("supplied", []))
    return Trace(label, iterations, seconds, upper, lower, gaps, supplied)


class TraceStep(NamedTuple):
    seconds: float
    iterations: int | None
    upper: float
    lower: float
    supplied: tuple[str, ...]


def trace_of(problem: Problem, label: str, steps: Sequence[TraceStep]) -> Trace:
    """``steps`` are in the order of their times."""
    figures = [(step.seconds, step.iterations, step.upper, step.lower) for step in steps]
    seconds, iterations, upper, lower = np.array(figures, dtype=float).T
    parts = {part for step in steps for part in step.supplied}
    if "lam" not in steps[-1].supplied:  # An early point without λ just has the trivial bound.
        parts.discard("lam")
    upper, lower = np.fmin.accumulate(upper), np.fmax.accumulate(lower)
    gaps = [relative_gap(problem, *pair) for pair in zip(upper, lower, strict=True)]
    return Trace(label, iterations, seconds, upper, lower, np.array(gaps), in_order(parts))


class Recorder:
    """A run's clock, and its ``limits.record``. The clock stands still while it copies a point."""

    def __init__(self) -> None:
        self.points: list[tuple[float, int, Point]] = []
        self.began = self.paused = self.seconds = 0.0
        self.calls = 0
        self.next_kept = 0.0  # The count of calls at which a point is next kept.
        self.earlier_iterations = 0
        self.last = 0

    def start(self) -> None:
        self.began = time.perf_counter()

    def stop(self) -> None:
        self.seconds = time.perf_counter() - self.began - self.paused

    def __call__(self, iteration: int, point: LazyPoint) -> None:
        if iteration < self.last:  # A solver that starts again counts from zero again.
            self.earlier_iterations += self.last
        self.last = iteration
        self.calls += 1
        if self.calls <= _FIRST_POINTS or self.calls >= self.next_kept:
            now = time.perf_counter()
            self.next_kept = self.calls * _GROWTH
            kept = deepcopy(point() if callable(point) else point)
            seconds = now - self.began - self.paused
            self.points.append((seconds, self.earlier_iterations + iteration, kept))
            self.paused += time.perf_counter() - now

    def proven(self, problem: Problem, tol: float) -> tuple[list[TraceStep], str]:
        """A step for each point, and what was wrong with any that had to be left out."""
        steps = []
        fault = ""
        for seconds, iteration, point in self.points:
            try:
                own = prove_as_given(problem, checked_point(problem, point), tol)
                proof, supplied = completed(own)
                steps.append(
                    TraceStep(seconds, iteration, proof.upper, proof.bound.value, supplied)
                )
            except InputError as error:
                fault = fault or f"The point of iteration {iteration} is not in the trace. {error}"
        return steps, fault
