"""A printed program is read back as Python, and must hold at the solution with the right value."""

import re

import numpy as np
import pytest
from matplotlib.mathtext import MathTextParser
from scipy.optimize import Bounds

from svmqp import Convex, General, Huber, Power, Problem, TopK, dual, primal, solve
from tests.reference import blobs

X, Y = blobs(n=12)
TARGETS = X[:, 0] - X[:, 1] ** 2
WEIGHTS = np.linspace(0.5, 2, 12)
SIX = Problem([[0.0], [1], [2], [3], [4], [5]], [0, 0, 1, 0, 1, 1], "squared_sum", C=2)
PROBLEMS = {
    "hard": Problem(X, X[:, 0] > 0, "hard"),
    **{
        f"{name}, {weighted=}": Problem(
            X, Y, penalty, 2, sample_weight=WEIGHTS if weighted else None
        )
        for name, penalty in {
            **{name: name for name in ("l1", "squared_sum", "squared_hinge")},
            "cubes": General(Power(3), 1.5),
            "squares": General(Power(2), 2),
            "huber": General(loss=Huber(0.5)),
        }.items()
        for weighted in (False, True)
    },
    "top_k": Problem(X, Y, TopK(2), 2),
    "no intercept": Problem(X, Y, fit_intercept=False),
    "bounds": Problem(X, Y, constraints=Bounds(-0.1, 0.1)),
    "nu": Problem(X, Y, C=2, nu=0.7),
    "one class": Problem(X + 3, task="one_class", nu=0.4),
    "regression": Problem(X, TARGETS, task="regression", epsilon=0.2),
    "quantile": Problem(X, TARGETS, "squared_sum", task="regression", quantile=0.8),
    "nu regression": Problem(X, TARGETS, C=2, task="regression", nu=0.5),
}
SPELLINGS = {
    r"⟨w, xᵢ⟩": "(x @ w)",
    r"Σ λᵢ( yᵢ)? xᵢ": r"((λᵢ\1) @ x)",
    r"‖(.*?)‖²": r" total((\1)²)",
    r"(\w)ᵀμ": r"(\1.T @ μ)",
    r"G w": "(G @ w)",
    r"φ\*": "conjugate",
    r"(\d)([Cδ])": r"\1 \2",
    r"(?<=[\w)½²]) (?=[\w(])": "*",
    **{"ᵢ": "", "½": "0.5", "²": "**2", r"\^": "**", "−": "-"},
}


def evaluated(text, names):
    for pattern, python in list(SPELLINGS.items())[:2]:
        text = re.sub(pattern, python, text)
    while (start := text.rfind("Σ ")) >= 0:  # A sum runs to the end of its term.
        end, depth = start + 2, 0
        while end < len(text) and (depth or not re.match(r"\)| [−+] ", text[end:])):
            depth += (text[end] == "(") - (text[end] == ")")
            end += 1
        text = f"{text[:start]}total({text[start + 2 : end]}){text[end:]}"
    for pattern, python in SPELLINGS.items():
        text = re.sub(pattern, python, text)
    return eval(text, dict(names))


@pytest.mark.parametrize("name", PROBLEMS)
def test_both_printed_programs_hold_at_the_solution_and_give_the_optimum(name):
    problem = PROBLEMS[name]
    found = solve(problem, tol=1e-9)
    names = {"x": np.vstack([problem.X] * problem.copies), "y": problem.y, "s": problem.weights}
    names |= {"C": problem.C, "ν": problem.nu, "S": 12, "t": np.tile(TARGETS, 2), "total": np.sum}
    names |= {"w": found.w, "b": found.b, "ξ": found.xi, "λ": found.lam, "δ": found.delta}
    names |= {"ρ": found.rho, "ε": problem.epsilon or -(found.rho or 0), "μ": found.mu}
    names |= {"φ": Huber(0.5).value, "conjugate": lambda g: g**2 / 2}
    names |= {"P": lambda xi: np.sort(xi)[-2:].sum()}
    if problem.constraints:
        names |= {"G": problem.constraints.G, "h": problem.constraints.h}
    for program in (primal(problem), dual(problem)):
        objective, *constraints = (
            line[12:] for line in str(program).split("\nwhere")[0].split("\n")
        )
        assert evaluated(objective, names) == pytest.approx(found.certificate.primal, rel=1e-6)
        for constraint in constraints:
            parts = re.split(" ([≤≥=]) ", constraint)
            for left, relation, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
                excess = evaluated(left, names) - evaluated(right, names)
                assert np.all({"≤": excess, "≥": -excess, "=": abs(excess)}[relation] < 1e-6)


def test_the_squared_sums_dual_reads_as_in_a_textbook():
    assert str(dual(SIX)).splitlines() == [
        "maximise    Σ λᵢ − ½‖Σ λᵢ yᵢ xᵢ‖² − δ²/(2C)",
        "subject to  0 ≤ λᵢ ≤ δ",
        "            δ ≥ 0",
        "            Σ yᵢ λᵢ = 0",
        "where       C is 2",
    ]
    assert r"\delta^2/(2C)" in dual(SIX)._repr_latex_()
    assert r"0\leq\lambda_i\leq\delta" in dual(SIX)._repr_latex_()


def test_every_line_can_be_typeset_and_a_users_name_stays_text():
    def my_norm(xi):
        return xi @ np.ones(xi.size)

    kernel = Problem(X, Y, Convex(my_norm), kernel="rbf", gamma=0.5)
    assert "K(xᵢ, xⱼ)" in str(dual(kernel)) and "P is my_norm" in str(primal(kernel))
    assert r"\text{ is my}\_\text{norm}" in primal(kernel)._repr_latex_()
    programs = [form(each) for each in (kernel, *PROBLEMS.values()) for form in (primal, dual)]
    rows = {row for each in programs for row in each._repr_latex_().splitlines()[1:-1]}
    for row in rows:
        assert row.isascii()
        MathTextParser("path").parse("$" + row.partition("&&")[2].removesuffix(r"\\") + "$")
