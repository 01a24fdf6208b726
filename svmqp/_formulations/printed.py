"""The two programs as formulas. The model states its part here, and each penalty its own."""

from __future__ import annotations

import re
from dataclasses import dataclass

from svmqp._penalties import elastic_net
from svmqp._penalties.notation import latex, unweighted
from svmqp._problem.problem import Problem
from svmqp._problem.tasks import TASKS
from svmqp._text import printable_name

_AS_TEXT = str.maketrans(
    {special: rf"}}\{special}\text{{" for special in "_%&#${}"} | dict.fromkeys("\\^~<>", " ")
)


@dataclass(frozen=True)
class Formula:
    """A program in plain symbols. ``where`` has each symbol with its meaning in words."""

    goal: str
    objective: str
    constraints: list[str]
    where: list[tuple[str, str]]

    def text(self) -> str:
        meanings = [f"{symbol} is {words}" for symbol, words in self.where]
        lines = self._headed([self.objective], self.constraints, meanings)
        return "\n".join(f"{heading:<12}{line}" for heading, line in lines)

    def latex(self) -> str:
        """One line for each constraint, so that a narrow page cuts none off."""
        meanings = [
            rf"{latex(symbol)} \text{{ is {words.translate(_AS_TEXT)}}}"
            for symbol, words in self.where
        ]
        lines = self._headed([latex(self.objective)], list(map(latex, self.constraints)), meanings)
        rows = (rf"& \text{{{heading}}} && {line}" for heading, line in lines)
        return "$$\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}$$"

    def _headed(self, *parts: list[str]) -> list[tuple[str, str]]:
        return [
            ("" if number else heading, line)
            for heading, lines in zip((self.goal, "subject to", "where"), parts, strict=True)
            for number, line in enumerate(lines)
        ]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Printed:
    """A program that prints as its formula, and is typeset in a notebook."""

    _formula: Formula

    def __repr__(self) -> str:
        return self._formula.text()

    def _repr_latex_(self) -> str:
        return self._formula.latex()


def primal_formula(problem: Problem) -> Formula:
    task, penalty = TASKS[problem.task], problem.penalty.notation
    objective = " + ".join(
        filter(None, [elastic_net.primal_text(problem.l1_ratio), penalty.primal])
    )
    wanted = "yᵢ tᵢ − ε" if task.has_targets else "mᵢ" if problem.has_own_margins else "1"
    if problem.nu is not None:
        if task.has_targets:
            objective += " + C ν S ε"
        else:
            objective += " − C ν S ρ" if task.has_classes else " − C ν S b"
            wanted = "ρ" if task.has_classes else "0"
    reached = "⟨w, xᵢ⟩" if problem.kernel.is_linear else "⟨w, Φ(xᵢ)⟩"
    if problem.fit_intercept:
        reached = f"({reached} − b)" if task.is_two_sided else f"{reached} − b"
    if task.is_two_sided:
        reached = f"yᵢ {reached}"
    slack = "" if problem.penalty.hard else " − ξᵢ"
    constraints = [f"{reached} {penalty.relation} {wanted}{slack}", *penalty.on_slacks]
    if problem.constraints:
        constraints.append("G w ≥ h")
    return _formula(problem, "minimise", objective, constraints)


def dual_formula(problem: Problem) -> Formula:
    task, penalty = TASKS[problem.task], problem.penalty.notation
    gains, constraints = [], list(penalty.on_multipliers)
    if task.has_targets:
        gains.append("Σ λᵢ (yᵢ tᵢ − ε)" if problem.nu is None else "Σ λᵢ yᵢ tᵢ")
    elif problem.nu is None:
        gains.append("Σ mᵢ λᵢ" if problem.has_own_margins else "Σ λᵢ")
    if problem.is_balanced:
        constraints.append("Σ yᵢ λᵢ = 0")
    if problem.nu is not None:
        constraints.append("Σ λᵢ = C ν S")
    if problem.constraints:
        gains.append("hᵀμ")
        constraints.append("μ ≥ 0")
    of_weights, limits = _for_weights(problem)
    objective = " − ".join([" + ".join(gains), *of_weights, *penalty.dual])
    return _formula(problem, "maximise", objective.strip(), constraints + limits)


def _for_weights(problem: Problem) -> tuple[list[str], list[str]]:
    """The dual's terms and constraints for the cost of w."""
    is_signed = TASKS[problem.task].is_two_sided
    if not problem.kernel.is_linear:
        return [f"½ ΣᵢΣⱼ λᵢ λⱼ{' yᵢ yⱼ' if is_signed else ''} K(xᵢ, xⱼ)"], []
    w = "Σ λᵢ yᵢ xᵢ" if is_signed else "Σ λᵢ xᵢ"
    return elastic_net.dual_text(f"Gᵀμ + {w}" if problem.constraints else w, problem.l1_ratio)


def _formula(problem: Problem, goal: str, objective: str, constraints: list[str]) -> Formula:
    """Without the weights if they are all 1, and with the meaning of each symbol that is left."""
    if (problem.weights == 1).all():
        objective, constraints = unweighted(objective), list(map(unweighted, constraints))
    used = " ".join([objective, *constraints])
    where = [
        (symbol, printable_name(words))
        for symbol, words in _meanings(problem)
        if re.search(rf"(?<![A-Za-z]){re.escape(symbol)}(?![A-Za-z])", used)
    ]
    return Formula(goal, objective, constraints, where)


def _meanings(problem: Problem) -> list[tuple[str, str]]:
    numbers = {"C": problem.C, "ν": problem.nu, "ε": problem.epsilon, "α": problem.l1_ratio}
    return [
        *((symbol, f"{value:g}") for symbol, value in numbers.items() if value is not None),
        *problem.penalty.notation.where,
        ("S", "the total weight of the rows"),
        ("sᵢ", "the weight"),
        ("mᵢ", "the wanted margin"),
        ("tᵢ", "the target; each row enters twice, with y = 1 and y = -1"),
        ("K", f"the kernel {problem.kernel}"),
        ("Φ", f"the feature map of the kernel {problem.kernel}"),
    ]
