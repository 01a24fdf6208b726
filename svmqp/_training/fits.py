"""The answers to all the binary problems of a training set, as arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._certificate.point import Point
from svmqp._driver.summary import PairSummary
from svmqp._exceptions import setting
from svmqp._kernels.kernel import Matrix
from svmqp._model.weights import line_of
from svmqp._problem.problem import Problem
from svmqp._training.pair_table import Answers, PairTable
from svmqp._training.training_set import TrainingSet


@dataclass(frozen=True, eq=False)
class Coefficients:
    """The entries of β that are not zero. β has a line for each problem and a column for each row.

    SciPy's sparse arrays would hold the same, but checking one takes a twentieth of a small fit.
    """

    problems: np.ndarray
    rows: np.ndarray
    values: np.ndarray
    shape: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Fits:
    """The answers, a line for each problem, in the problem's own signs."""

    beta: Coefficients
    #: By problem, each w that is not just Σ β x, as a matrix of one line: see ``compact``. With a
    #: polynomial kernel it is on the monomials.
    own_w: dict[int, Matrix]
    b: np.ndarray
    rho: np.ndarray | None  # The second offset of a ν form.
    mu: np.ndarray | None
    delta: np.ndarray  # NaN where the penalty has none.
    precision: np.ndarray
    gap: np.ndarray
    iterations: np.ndarray
    radius: np.ndarray  # How far the optimum's w can be.
    offset_radius: np.ndarray
    summaries: Sequence[PairSummary]  # Only the worst is read by a fit, so it may be lazy.
    warning: str | None  # None if every problem is certified.

    def point(self, number: int, problem: Problem) -> Point:
        """An answer as the start for a like problem on the same rows."""
        own = self.beta.problems == number
        beta = np.zeros(self.beta.shape[1])
        beta[self.beta.rows[own]] = self.beta.values[own]
        lam = problem.y * problem.unfold(beta[problem.rows])
        has_w = problem.kernel.is_linear and number in self.own_w
        w = line_of(self.own_w[number], 0) if has_w else None
        delta = float(self.delta[number])
        is_usable = w is not None and len(w) == problem.d  # It may have been on monomials.
        return Point(w=w if is_usable else None, lam=lam, delta=delta if delta > 0 else None)


def gathered(
    data: TrainingSet, stacks: list[Answers], alone: list[Answers], unsolved: int, tol: float
) -> Fits:
    """The answers of the batches, with those of the problems solved alone in their places."""
    answers, count = stacks + alone, len(data.layout.pairs)
    table = PairTable(
        answers, data.layout.pairs, data.names, data.codes, data.settings.has_rho, tol
    )

    def column(unreached: Any, figure: Callable[[Answers], Any]) -> np.ndarray:
        values = np.full(count, unreached)
        for each in answers:
            values[each.numbers] = figure(each)  # NumPy stores None as NaN.
        return values

    beta = _coefficients(answers, table.sources, (count, len(data.codes)))
    mu = [each.mu for each in alone if each.mu is not None]
    return Fits(
        beta=beta,
        own_w={each.numbers: each.w for each in alone if each.w is not None},
        b=column(0.0, lambda each: each.summary.b),
        rho=column(1.0, lambda each: each.summary.rho) if table.has_rho else None,
        mu=np.array(mu) if mu else None,
        delta=column(math.nan, lambda each: each.summary.delta),
        precision=column(np.int32(0), lambda each: each.precision),
        gap=column(math.inf, lambda each: each.summary.certificate.relative_gap),
        iterations=column(0, lambda each: each.iterations),
        radius=column(math.inf, lambda each: each.radius),
        offset_radius=column(math.inf, lambda each: each.offset_radius),
        summaries=table,
        warning=_warning(alone, unsolved, count),
    )


def _coefficients(
    answers: list[Answers], sources: np.ndarray, shape: tuple[int, int]
) -> Coefficients:
    """β from the answers that count: ``sources`` has the position of each problem's."""
    if not answers:
        return Coefficients(np.empty(0, dtype=int), np.empty(0, dtype=int), np.empty(0), shape)
    problems, rows, values = [], [], []
    for source, each in enumerate(answers):
        counts = sources[each.owners] == source
        problems.append(each.owners[counts])
        rows.append(each.rows[counts])
        values.append(each.beta[counts])
    return Coefficients(
        np.concatenate(problems), np.concatenate(rows), np.concatenate(values), shape
    )


def _warning(alone: list[Answers], unsolved: int, count: int) -> str | None:
    """One message for the whole fit, or None if every problem is certified."""
    if unsolved:
        return (
            f"Not certified: {setting('time_limit')} ran out before {unsolved:,} of the "
            f"{count:,} binary problems were solved, so predictions are poor. Raise it."
        )
    short = [each for each in alone if each.warning]
    if not short:
        return None
    worst = max(short, key=lambda each: each.summary.certificate.relative_gap).warning
    if count == 1:
        return worst
    return f"{worst} This is the worst of {len(short)} such pairs of classes, out of {count}."
