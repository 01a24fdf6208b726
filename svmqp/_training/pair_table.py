"""What is known of each of a model's binary problems, kept as arrays until one of them is read."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from svmqp._certificate.certificate import Certificate, Residuals
from svmqp._driver.solution import Status
from svmqp._driver.summary import PairSummary
from svmqp._kernels.kernel import Matrix
from svmqp._model.svc_layout import REST, REST_NAME

#: Up to this many problems, pickles and model files spell out the summary of each.
FEW_PROBLEMS = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class Answers:
    """The answer to one problem, or those to a stack of problems.

    For a stack, ``numbers``, ``iterations``, the radii and each figure in ``summary`` are arrays.
    """

    numbers: Any
    summary: PairSummary
    iterations: Any
    #: How far the optimum's w and its offsets can be: see ``radii_of``.
    radius: Any
    offset_radius: Any
    #: Each support vector's problem, its row in the training set, and its β.
    owners: np.ndarray
    rows: np.ndarray
    beta: np.ndarray
    w: Matrix | None = None  # Of one line.
    mu: np.ndarray | None = None
    precision: int = 0
    warning: str | None = None


class Part(NamedTuple):
    """All that a table reads of ``Answers``."""

    numbers: Any
    summary: PairSummary


class PairTable(Sequence[PairSummary]):
    """The summary of each problem, from the last of the answers that holds it.

    ``sides`` has each problem's two classes. ``codes`` has each row's class, or −1 for none.
    """

    def __init__(
        self,
        answers: Sequence[Answers | Part],
        sides: np.ndarray,
        names: Sequence[str],
        codes: np.ndarray,
        has_rho: bool,
        tol: float,
    ) -> None:
        self.sides, self.names = sides, names
        self.class_sizes = np.bincount(codes[codes >= 0])
        self.has_rho, self.tol = has_rho, tol
        self.numbers = [each.numbers for each in answers]
        self.summaries = [each.summary for each in answers]
        #: For each problem, the position of its answers or −1, and its line in a stack or −1.
        self.sources, self.lines = np.full((2, len(sides)), -1, dtype=np.int32)
        for source, each in enumerate(answers):
            self.sources[each.numbers] = source
            is_stack = isinstance(each.numbers, np.ndarray)
            self.lines[each.numbers] = np.arange(len(each.numbers)) if is_stack else -1

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __len__(self) -> int:
        return len(self.sides)

    def __getitem__(self, number: Any) -> Any:
        number = range(len(self))[number]
        if isinstance(number, range):
            return tuple(map(self.__getitem__, number))
        source, line = self.sources[number], self.lines[number]
        if source < 0:
            return self._unreached(number)
        if line < 0:
            return self.summaries[source]
        summary = _on_line(self.summaries[source], line)
        # Had there been time, an uncertified pair would have been solved again alone.
        is_certified = summary.certificate.relative_gap <= self.tol
        status = Status.CERTIFIED if is_certified else Status.TIME_LIMIT
        return replace(summary, classes=self._classes(number), status=str(status))

    def column(self, figure: Callable[[PairSummary], Any]) -> np.ndarray:
        """One figure of every problem. It is NaN where that is None, or no solver ran."""
        values = np.full(len(self), np.nan)
        for numbers, summary in zip(self.numbers, self.summaries, strict=True):
            values[numbers] = figure(summary)
        return values

    def certified_stacks(self) -> Iterator[Part]:
        """The problems that were certified in stacks, still as arrays."""
        for source, summary in enumerate(self.summaries):
            numbers = self.numbers[source]
            if isinstance(numbers, np.ndarray):
                is_certified = summary.certificate.relative_gap <= self.tol
                lines = np.flatnonzero(is_certified & (self.sources[numbers] == source))
                yield Part(numbers[lines], _on_line(summary, lines))

    def _classes(self, number: int) -> tuple[str, ...]:
        return tuple(REST_NAME if side == REST else self.names[side] for side in self.sides[number])

    def _unreached(self, number: int) -> PairSummary:
        """No solver ran: w = 0, and nothing is proven."""
        sides, sizes = self.sides[number], self.class_sizes
        return PairSummary(
            classes=self._classes(number),
            rows=int(sizes.sum() if sides[0] == REST else sizes[sides].sum()),
            status=str(Status.TIME_LIMIT),
            solver="none",
            form="dual",
            certificate=Certificate(math.inf, -math.inf, math.inf, math.inf, _UNKNOWN),
            margin=math.inf,
            delta=None,
            b=0.0,
            b_interval=(0.0, 0.0),
            on_margin=0,
            inside=0,
            misclassified=0,
            history=(),
            rho=1.0 if self.has_rho else None,
            positives=0,
        )

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Few problems are pickled as plain summaries. Many would take far longer than the rest."""
        if len(self) <= FEW_PROBLEMS:
            return tuple, (list(self),)
        return super().__reduce_ex__(protocol)


_UNKNOWN = Residuals(math.inf, math.inf, math.inf, math.inf)


def _on_line(value: Any, line: int | np.ndarray) -> Any:
    """A stack's record, or any part of it, as it is for one of the problems or for some."""
    if isinstance(value, np.ndarray):
        return value[line] if np.ndim(line) else value[line].item()
    if isinstance(value, tuple):
        return tuple(_on_line(part, line) for part in value)
    if is_dataclass(value):
        kind: Any = type(value)
        return kind(**{name: _on_line(part, line) for name, part in vars(value).items()})
    return value
