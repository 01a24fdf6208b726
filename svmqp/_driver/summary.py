"""A solution in a few readable lines."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from html import escape
from typing import Any

from svmqp._certificate.certificate import Certificate

_MOST_PAIRS_SHOWN = 15


@dataclass(frozen=True)
class PairSummary:
    """What is worth keeping of one pair's solution once its data is gone."""

    classes: tuple[str, str]
    rows: int
    status: str
    solver: str
    form: str
    certificate: Certificate
    margin: float
    delta: float | None
    b: float
    b_interval: tuple[float, float]
    on_margin: int
    inside: int
    misclassified: int
    history: tuple[tuple[int, float], ...]

    @property
    def support(self) -> int:
        return self.on_margin + self.inside + self.misclassified


@dataclass(frozen=True, repr=False)
class Summary:
    """Prints as text, and shows as a table in a notebook."""

    penalty: str
    C: float
    kernel: str
    pairs: Sequence[PairSummary]

    @property
    def worst(self) -> PairSummary:
        """The pair with the widest gap."""
        return max(self.pairs, key=lambda pair: pair.certificate.relative_gap)

    def __repr__(self) -> str:
        return "\n\n".join("\n".join(_aligned(table)) for table in self._tables())

    def _repr_html_(self) -> str:
        cell = '<td style="text-align:left">{}</td>'.format
        # The classes keep MathJax from reading a label's dollar signs as mathematics.
        return "".join(
            '<table class="tex2jax_ignore mathjax_ignore">'
            + "".join(f"<tr>{''.join(cell(escape(text)) for text in row)}</tr>" for row in table)
            + "</table>"
            for table in self._tables()
        )

    def _tables(self) -> list[list[tuple[str, ...]]]:
        worst = self.worst
        strength = "" if worst.delta is None else f", C = {self.C:g}"
        head = [("problem", f"{self.penalty}{strength}, kernel {self.kernel}")]
        if len(self.pairs) == 1:
            return [[*head, *_binary(worst)]]
        certified = sum(pair.status == "certified" for pair in self.pairs)
        head += [
            ("status", f"{certified} of {len(self.pairs)} pairs of classes certified"),
            ("worst gap", f"{worst.certificate.relative_gap:.1e} ({_versus(worst)})"),
        ]
        shown = self.pairs
        if len(shown) > _MOST_PAIRS_SHOWN:
            by_gap = sorted(shown, key=lambda pair: -pair.certificate.relative_gap)
            shown = tuple(by_gap[:_MOST_PAIRS_SHOWN])
            head.append(("shown", f"the {len(shown)} pairs with the widest gaps"))
        columns = ("pair", "rows", "objective", "gap", "margin", "δ", "support", "on/inside/wrong")
        return [[*head], [columns, *map(_pair_row, shown)]]


def enclosure(proof: Any, digits: int) -> str:
    """Both bounds, rounded outwards so that they still hold as printed."""
    low, high = (
        float(Context(digits, rounding).create_decimal_from_float(bound))
        for bound, rounding in ((proof.dual, ROUND_FLOOR), (proof.primal, ROUND_CEILING))
    )
    return f"between {low:.{digits}g} and {high:.{digits}g}"


def _versus(pair: PairSummary) -> str:
    return " vs ".join(pair.classes)


def _pair_row(pair: PairSummary) -> tuple[str, ...]:
    certified = pair.status == "certified"
    return (
        _versus(pair),
        str(pair.rows),
        f"{pair.certificate.primal:.7g}",
        f"{pair.certificate.relative_gap:.1e}",
        f"{pair.margin:.4g}",
        "-" if pair.delta is None else f"{pair.delta:.4g}",
        str(pair.support),
        f"{pair.on_margin}/{pair.inside}/{pair.misclassified}" if certified else "-",
    )


def _binary(pair: PairSummary) -> list[tuple[str, ...]]:
    proof, (low, high) = pair.certificate, pair.b_interval
    unique, interval = high - low <= 1e-6, f", or any value from {low:.6g} to {high:.6g}"
    rows: list[tuple[str, ...]] = [
        ("classes", f"{pair.classes[0]} (negative) and {pair.classes[1]} (positive)"),
        ("status", f"{pair.status}, by {pair.solver} on the {pair.form}"),
        ("optimum", enclosure(proof, 12)),
        ("relative gap", f"{proof.relative_gap:.1e}"),
        ("margin width", f"{pair.margin:.6g}"),
        ("b (−intercept)", f"{pair.b:.6g}{'' if unique else interval}"),
    ]
    if pair.delta is not None:
        rows.append(("effective C (δ)", f"{pair.delta:.6g}"))
    count = f"{pair.support} of {pair.rows} rows"
    if pair.status != "certified":  # The kinds and the bound mean something only at the optimum.
        return [*rows, ("support vectors", f"{count}, so far")]
    kinds = f"{pair.on_margin} on the margin, {pair.inside} inside it, {pair.misclassified}"
    return [
        *rows,
        ("support vectors", f"{count}: {kinds} misclassified"),
        ("leave-one-out error", f"at most {_error_bound(pair)}, the share of support vectors"),
    ]


def _error_bound(pair: PairSummary) -> str:
    return f"{math.ceil(1000 * pair.support / pair.rows) / 10:.1f}%"


def _aligned(table: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
