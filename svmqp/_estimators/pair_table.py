"""What is known of each of a model's binary problems, kept as columns until a line is read."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from svmqp._certificate.certificate import Certificate, Residuals
from svmqp._driver.solution import Status
from svmqp._driver.summary import PairSummary

# Each column, and its value for a problem that no solver has reached: w = 0, and nothing proven.
_UNREACHED = {"primal": math.inf, "dual": -math.inf, "gap": math.inf, "margin": math.inf}
_UNREACHED |= {"delta": math.nan, "b": 0.0, "b_low": 0.0, "b_high": 0.0, "complementarity": 0.0}
_COUNTS = ("rows", "on_margin", "inside", "misclassified", "positives", "iterations", "precision")


class PairTable(Sequence[PairSummary]):
    """``own`` has the summaries of the problems that were solved alone."""

    def __init__(self, sides: np.ndarray, names: Sequence[str], has_rho: bool) -> None:
        self.sides, self.names, self.has_rho = sides, names, has_rho
        self.columns = {name: np.full(len(sides), value) for name, value in _UNREACHED.items()}
        self.columns |= {name: np.zeros(len(sides), dtype=int) for name in _COUNTS}
        self.certified = np.zeros(len(sides), dtype=bool)
        self.own: dict[int, PairSummary] = {}

    def fill(self, numbers: np.ndarray | int, **values: Any) -> None:
        for name, value in values.items():
            self.columns[name][numbers] = value

    def adopt(self, number: int, summary: PairSummary, **values: Any) -> None:
        self.own[number] = summary
        delta = math.nan if summary.delta is None else summary.delta
        self.fill(number, b=summary.b, delta=delta, gap=summary.certificate.relative_gap, **values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __len__(self) -> int:
        return len(self.sides)

    def __getitem__(self, number: Any) -> Any:
        number = range(len(self))[number]
        if isinstance(number, range):
            return tuple(map(self.__getitem__, number))
        if number in self.own:
            return self.own[number]
        line = {name: column[number].item() for name, column in self.columns.items()}
        primal, dual = line["primal"], line["dual"]
        residuals = Residuals(0.0, 0.0, 0.0, line["complementarity"])
        return PairSummary(
            classes=tuple(self.names[side] for side in self.sides[number]),
            status=str(Status.CERTIFIED if self.certified[number] else Status.TIME_LIMIT),
            solver="smo" if line["iterations"] else "none",
            form="dual",
            certificate=Certificate(primal, dual, primal - dual, line["gap"], residuals),
            delta=None if math.isnan(line["delta"]) else line["delta"],
            b_interval=(line["b_low"], line["b_high"]),
            history=(),
            rho=1.0 if self.has_rho else None,
            **{name: line[name] for name in ("margin", "b", *_COUNTS[:5])},
        )

    def __reduce__(self) -> tuple[type, tuple]:
        """A pickle holds plain summaries, so that it does not depend on this class."""
        return tuple, (list(self),)
