"""A solution in a few readable lines."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from html import escape
from typing import Any

from svmqp._certificate.certificate import Certificate
from svmqp._exceptions import setting
from svmqp._model.svc_layout import versus
from svmqp._pickles import public
from svmqp._problem.problem import Problem
from svmqp._problem.tasks import MEDIAN, TASKS
from svmqp._text import aligned

_MOST_PAIRS_SHOWN = 15
# ½‖w‖² below this share of the objective is lost in its rounding, so w reads as zero.
_ROUNDING = 1e-12
# An interval of b narrower than this is the solver's tolerance, and b is shown as one number.
_NARROWEST_INTERVAL = 1e-6


@dataclass(frozen=True)
class PairSummary:
    """What is worth keeping of one pair's solution once its data is gone."""

    classes: tuple[str, ...]  # The negative and the positive, or none.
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
    inside: int  # Without classes: outside the tube or the boundary.
    misclassified: int
    history: tuple[tuple[int, float], ...]
    rho: float | None = None  # The second offset of a ν form.
    positives: int | None = None  # The rows that a classifier scores above zero.
    solver_gap: float | None = None  # Before the polish, if there was one.
    rms_error: float | None = None  # A regression's, on its training rows, under their weights.
    target_spread: float | None = None  # The like error of the targets' mean.
    beyond: int = 0  # The support vectors beyond the margin, which only a signed loss has.

    @property
    def only_class(self) -> str | None:
        """The class that a certified classifier gives to every row, if there is one."""
        if self.status != "certified" or self.positives not in (0, self.rows):
            return None
        negative, positive = self.classes
        return positive if self.positives else negative

    @property
    def is_constant(self) -> bool:
        """Whether a model that tells no rows apart has w = 0, as far as its gap can show."""
        proof = self.certificate
        tells_none_apart = self.only_class is not None or not self.support
        half_square = 2 / self.margin**2  # ½‖w‖², since the margin is 2/‖w‖.
        return tells_none_apart and half_square <= abs(proof.gap) + _ROUNDING * abs(proof.primal)

    @property
    def support(self) -> int:
        return self.on_margin + self.inside + self.misclassified + self.beyond


@public
@dataclass(frozen=True, repr=False)
class Summary:
    """A fit in a few lines. It prints as text, and shows as a table in a notebook.

    Attributes
    ----------
    penalty, C, kernel, task, nu, epsilon, quantile, l1_ratio, fit_intercept
        The problem that was solved.
    has_own_margins : bool
        Whether it came from ``with_margins``.
    constraints : int
        How many constraints on w it had.
    pairs : sequence
        For each binary problem: its ``classes``, ``rows``, ``status``, ``solver``, ``form``,
        ``certificate``, ``margin``, ``delta``, ``b`` and count of ``support`` vectors.
    """

    penalty: str
    C: float
    kernel: str
    pairs: Sequence[PairSummary]
    task: str = "classification"
    nu: float | None = None
    epsilon: float | None = None  # If it was given.
    fit_intercept: bool = True
    constraints: int = 0
    quantile: float = MEDIAN
    l1_ratio: float = 0.0
    has_own_margins: bool = False

    @classmethod
    def of(cls, problem: Problem, pair: PairSummary) -> Summary:
        return cls(
            problem.penalty.name,
            problem.C,
            str(problem.kernel),
            (pair,),
            task=problem.task,
            nu=problem.nu,
            epsilon=problem.epsilon,
            fit_intercept=problem.fit_intercept,
            constraints=len(problem.constraints.h) if problem.constraints else 0,
            quantile=problem.quantile,
            has_own_margins=problem.has_own_margins,
            l1_ratio=problem.l1_ratio,
        )

    @property
    def terms(self) -> str:
        """The model and the numbers that define it, without the kernel."""
        task = TASKS[self.task]
        if self.nu is not None:
            words = [task.nu_name, f"ν = {self.nu:g}"]
        elif task.has_targets:
            words = ["SVR", self.penalty, f"ε = {self.epsilon:g}"]
        else:
            words = [self.penalty]
        if self.quantile != MEDIAN:
            words.append(f"quantile {self.quantile:g}")
        if depends_on_C(self):
            words.append(f"C = {self.C:g}")
        if self.l1_ratio:
            words.append(f"l1_ratio = {self.l1_ratio:g}")
        if self.has_own_margins:
            words.append("own margins")
        if not self.fit_intercept:
            words.append("no intercept")
        if self.constraints:
            noun = "constraint" if self.constraints == 1 else "constraints"
            words.append(f"{self.constraints} {noun} on w")
        return ", ".join(words)

    @property
    def notice(self) -> str | None:
        """What to do about a classifier that is optimal, and of no use."""
        found = [pair for pair in self.pairs if pair.only_class is not None]
        if not found:
            return None
        pair, cure = found[0], setting("class_weight", "balanced")
        if self.l1_ratio:
            cure += f", or raise {setting('C')}, so that a weight is worth its price"
        if len(self.pairs) > 1:
            return (
                f"In {len(found)} of {len(self.pairs)} problems, such as {versus(pair.classes)}, "
                f"one side is always predicted on the training rows. Try class weights: {cure}."
            )
        if pair.is_constant:
            return (
                f"w = 0, so one class, {pair.only_class}, is always predicted. "
                f"Try class weights: {cure}."
            )
        return (
            f"One class, {pair.only_class}, is always predicted on the training rows. "
            f"Try class weights: {cure}."
        )

    @property
    def assumes(self) -> tuple[str, ...]:
        """What any of the certificates takes on trust."""
        return tuple(
            dict.fromkeys(text for pair in self.pairs for text in pair.certificate.assumes)
        )

    @property
    def worst(self) -> PairSummary:
        """The pair with the widest gap."""
        return max(self.pairs, key=lambda pair: pair.certificate.relative_gap)

    def __repr__(self) -> str:
        return "\n\n".join(map(aligned, self._tables()))

    def _repr_html_(self) -> str:
        return "".join(map(_html_table, self._tables()))

    def _tables(self) -> list[Sequence[tuple[str, ...]]]:
        worst = self.worst
        head = [("problem", f"{self.terms}, kernel {self.kernel}")]
        notice = self.notice
        notes = [("assumes", text) for text in self.assumes]
        notes += [("note", notice)] if notice else []
        if len(self.pairs) == 1:
            return [[*head, *_proof(worst), *_model(self, worst), *_support(self, worst), *notes]]
        against_rest = len({pair.classes[0] for pair in self.pairs}) == 1
        problems = "classes against the rest" if against_rest else "pairs of classes"
        certified = sum(pair.status == "certified" for pair in self.pairs)
        head += [
            ("status", f"{certified} of {len(self.pairs)} {problems} certified"),
            ("worst gap", f"{worst.certificate.relative_gap:.1e} ({versus(worst.classes)})"),
        ]
        head += notes
        shown = self.pairs
        if len(shown) > _MOST_PAIRS_SHOWN:
            by_gap = sorted(shown, key=lambda pair: -pair.certificate.relative_gap)
            shown = tuple(by_gap[:_MOST_PAIRS_SHOWN])
            head.append(("shown", f"the {len(shown)} pairs with the widest gaps"))
        has_beyond = any(pair.beyond for pair in shown)
        kinds = "beyond/on/inside/wrong" if has_beyond else "on/inside/wrong"
        columns = ("pair", "rows", "objective", "gap", "margin", "δ", "support", kinds)
        return [head, [columns, *(_pair_row(pair, has_beyond) for pair in shown)]]


def depends_on_C(summary: Summary) -> bool:
    """The hard margin has no C, and in ν-SVC and one class it only scales the answer."""
    if summary.penalty == "hard":
        return False
    return summary.nu is None or TASKS[summary.task].has_targets


def _html_table(rows: Sequence[tuple[str, ...]]) -> str:
    """Styled in place, since neither a notebook nor a site is sure to style a bare table."""
    cell = '<td style="text-align:left;padding:0.2em 0.7em">{}</td>'.format
    lines = "".join(f"<tr>{''.join(cell(escape(text)) for text in row)}</tr>" for row in rows)
    # The classes keep MathJax from reading a label's dollar signs as mathematics.
    classes = "tex2jax_ignore mathjax_ignore"
    return f'<table class="{classes}" style="display:block;overflow-x:auto">{lines}</table>'


def enclosure(proof: Any, digits: int) -> str:
    """Both bounds, rounded outwards so that they still hold as printed."""
    low, high = (
        float(Context(digits, rounding).create_decimal_from_float(bound))
        for bound, rounding in ((proof.dual, ROUND_FLOOR), (proof.primal, ROUND_CEILING))
    )
    return f"between {low:.{digits}g} and {high:.{digits}g}"


def _pair_row(pair: PairSummary, has_beyond: bool) -> tuple[str, ...]:
    kinds = f"{pair.on_margin}/{pair.inside}/{pair.misclassified}"
    if has_beyond:
        kinds = f"{pair.beyond}/{kinds}"
    return (
        versus(pair.classes),
        str(pair.rows),
        f"{pair.certificate.primal:.7g}",
        f"{pair.certificate.relative_gap:.1e}",
        "-" if pair.is_constant else f"{pair.margin:.4g}",
        "-" if pair.delta is None else f"{pair.delta / _unit(pair):.4g}",
        str(pair.support),
        kinds if pair.status == "certified" else "-",
    )


def _unit(pair: PairSummary) -> float:
    """A ν-classifier is shown divided by ρ, as it predicts."""
    return pair.rho if pair.classes and pair.rho else 1.0


def _proof(pair: PairSummary) -> list[tuple[str, str]]:
    status = f"{pair.status}, by {pair.solver} on the {pair.form}"
    if pair.solver_gap is not None:
        status += f", polished from a gap of {pair.solver_gap:.1e}"
    rows = [
        ("status", status),
        ("optimum", enclosure(pair.certificate, 12)),
        ("relative gap", f"{pair.certificate.relative_gap:.1e}"),
    ]
    if pair.classes:
        rows.insert(0, ("classes", "{} (negative) and {} (positive)".format(*pair.classes)))
    return rows


def _model(summary: Summary, pair: PairSummary) -> list[tuple[str, str]]:
    rows = []
    task, unit = TASKS[summary.task], _unit(pair)
    if pair.classes:
        width = "none, as w = 0" if pair.is_constant else f"{pair.margin:.6g}"
        rows.append(("margin width", width))
    else:
        rows.append(("‖w‖", f"{2 / pair.margin:.6g}"))
    if summary.fit_intercept:
        b, low, high = (value / unit for value in (pair.b, *pair.b_interval))
        interval = ""
        if high - low > _NARROWEST_INTERVAL:
            interval = f", or any value from {low:.6g} to {high:.6g}"
        name = "b" if task.is_two_sided else "ρ"
        rows.append((f"{name} (−intercept)", f"{b:.6g}{interval}"))
    if pair.rho is not None:
        rows.append(("ρ", f"{pair.rho:.6g}") if pair.classes else ("ε", f"{-pair.rho:.6g}"))
    if pair.delta is not None and task.is_two_sided:
        rows.append(("effective C (δ)", f"{pair.delta / unit:.6g}"))
    if pair.rms_error is not None:
        error = f"root mean squared {pair.rms_error:.6g}"
        if pair.target_spread:
            error += f", R² {1 - (pair.rms_error / pair.target_spread) ** 2:.4f}"
        rows.append(("training error", error))
    return rows


def _support(summary: Summary, pair: PairSummary) -> list[tuple[str, str]]:
    count = f"{pair.support} of {pair.rows} rows"
    if pair.status != "certified":  # The kinds and the bound mean something only at the optimum.
        return [("support vectors", f"{count}, so far")]
    if not pair.classes:
        task = TASKS[summary.task]
        kinds = f"{pair.on_margin} on {task.edge}, {pair.support - pair.on_margin} outside it"
        if not pair.support and task.has_targets:
            kinds = "every target fits inside the tube, so the model is a constant"
        return [("support vectors", f"{count}: {kinds}")]
    kinds = f"{pair.on_margin} on the margin, {pair.inside} inside it, {pair.misclassified}"
    rows = [("support vectors", f"{count}: {kinds} misclassified")]
    if pair.beyond:  # Nearly every row is then a support vector, so their share bounds nothing.
        return [
            ("support vectors", f"{count}: {pair.beyond} beyond the margin, {kinds} misclassified")
        ]
    # Leaving out another row changes nothing, unless the objective counts rows, as ν and P may.
    # Under ‖w‖₁ alone it may change which of several optimal models is found.
    is_sum = summary.nu is None and (pair.delta is not None or summary.penalty == "hard")
    if is_sum and summary.l1_ratio < 1 and not summary.has_own_margins:
        bound = f"at most {_error_bound(pair)}, the share of support vectors"
        rows.append(("leave-one-out error", bound))
    return rows


def _error_bound(pair: PairSummary) -> str:
    return f"{math.ceil(1000 * pair.support / pair.rows) / 10:.1f}%"
