"""Penalties, kernels and models as mathematics."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmqp._driver.solution import Solution
from svmqp._driver.summary import Summary, depends_on_C
from svmqp._exceptions import InputError
from svmqp._model.fitted_model import FittedModel
from svmqp._penalties.notation import latex, unweighted
from svmqp._penalties.penalties import NAMED, Penalty, resolve_penalty
from svmqp._plots.canvas import literal
from svmqp._problem.tasks import MEDIAN, TASKS


def formula(penalty: Penalty) -> str:
    """P(ξ) without weights or indices, and what its functions stand for."""
    if penalty.hard:
        return "hard margin"
    notation = penalty.notation
    term = latex(unweighted(notation.primal).replace("ᵢ", "")).replace(r"\sum", r"\Sigma")
    meanings = (f"${latex(symbol)}$ = {literal(words)}" for symbol, words in notation.where)
    return ", ".join([f"${term}$", *meanings, *(["signed"] if penalty.is_signed else [])])


def penalty_named(name: str) -> str:
    """For results that keep a penalty's name alone."""
    return formula(NAMED[name]) if name in NAMED else literal(name)


def penalty_of(model: Any) -> str:
    if isinstance(model, Solution):
        return formula(model.problem.penalty)
    name = model.summary().penalty
    try:
        penalty = resolve_penalty(getattr(model, "penalty", name))
    except InputError:  # A loaded model may lack its user's function.
        return penalty_named(name)
    return formula(penalty) if penalty.name == name else penalty_named(name)


def title_of(fitted: Any, record: FittedModel, support: np.ndarray) -> str:
    """Two lines: the problem, and what came of it."""
    summary: Summary = fitted.summary()
    pair, kernel = summary.worst, record.kernel
    terms = [penalty_of(fitted) if summary.nu is None else rf"$\nu$ = {summary.nu:g}"]
    if depends_on_C(summary):
        terms.append(f"$C$ = {summary.C:.3g}")
    if len(summary.pairs) == 1 and summary.nu is None and pair.delta not in (None, summary.C):
        terms.append(rf"$\delta$ = {pair.delta:.3g}")
    if record.task.has_targets:
        terms.append(rf"$\varepsilon$ = {half_width(summary):.3g}")
    if summary.quantile != MEDIAN:
        terms.append(f"quantile {summary.quantile:g}")
    if summary.l1_ratio:
        terms.append(rf"$\ell_1$ ratio {summary.l1_ratio:g}")
    if not summary.fit_intercept:
        terms.append("$b$ = 0")
    if summary.constraints:
        terms.append(r"$Gw \geq h$")
    terms += kernel.title_terms(kernel.gamma, kernel.degree)
    outcome = f"{len(support)} support vectors, gap {pair.certificate.relative_gap:.0e}"
    return f"{', '.join(terms)}\n{outcome}"


def half_width(summary: Summary) -> float:
    """A regression's ε, whether it was given or found. Any other model's is 0."""
    if not TASKS[summary.task].has_targets:
        return 0.0
    if summary.epsilon is not None:
        return summary.epsilon
    return -float(summary.pairs[0].rho or 0.0)
