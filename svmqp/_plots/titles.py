"""Penalties, kernels and models as mathematics."""

from __future__ import annotations

from typing import Any

from svmqp._driver.solution import Solution
from svmqp._exceptions import InputError
from svmqp._penalties.penalties import NAMED, Penalty, resolve_penalty
from svmqp._plots.canvas import literal


def formula(penalty: Penalty) -> str:
    return "hard margin" if penalty.hard else f"${penalty.formula}$"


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


def title_of(model: Any) -> str:
    """Two lines: the problem, and what came of it."""
    summary, solved = model.summary(), isinstance(model, Solution)
    pair, regression = summary.worst, summary.task == "regression"
    terms = [penalty_of(model) if summary.nu is None else rf"$\nu$ = {summary.nu:g}"]
    if summary.penalty != "hard" and (summary.nu is None or regression):
        terms.append(f"$C$ = {summary.C:.3g}")
    if len(summary.pairs) == 1 and summary.nu is None and pair.delta not in (None, summary.C):
        terms.append(rf"$\delta$ = {pair.delta:.3g}")
    if regression:
        terms.append(rf"$\varepsilon$ = {half_width(model):.3g}")
    terms += ["$b$ = 0"] * (not summary.fit_intercept) + ["$Gw \\geq h$"] * bool(
        summary.constraints
    )
    kernel = model.problem.kernel if solved else model.kernel_
    terms += kernel.title_terms(kernel.gamma, kernel.degree)
    count = len(model.support if solved else model.support_)
    return f"{', '.join(terms)}\n{count} support vectors, gap {pair.certificate.relative_gap:.0e}"


def half_width(model: Any) -> float:
    """A regression's ε, whether it was given or found."""
    summary = model.summary()
    return float(-summary.pairs[0].rho if summary.epsilon is None else summary.epsilon)
