"""What each solver takes, found by asking it about a small problem of each kind."""

from __future__ import annotations

from svmqp._penalties.functions import Exp
from svmqp._penalties.penalties import NAMED
from svmqp._penalties.slack_sum import General
from svmqp._problem.problem import Problem
from svmqp._solvers.contract import FORMS, Solver
from svmqp._solvers.registry import SOLVERS, resolve_solver
from svmqp._solvers.through_cvxpy import CvxpySolver, installed

_X, _Y = [[0.0], [1.0]], [0, 1]


def capabilities() -> list[dict[str, str | bool]]:
    """A row for each built-in solver: for each kind of problem, the forms that it takes."""
    names = [name for name, penalty in NAMED.items() if not penalty.is_signed]
    problems = {name: Problem(_X, _Y, name) for name in names} | {
        "any_F": Problem(_X, _Y, General(Exp(), 1)),
        "any_sigma": Problem(_X, _Y, General(sigma=1.5)),
        "signed": Problem(_X, _Y, "least_squares"),
        "kernels": Problem(_X, _Y, kernel="rbf"),
        "l1_ratio": Problem(_X, _Y, l1_ratio=0.5),
    }
    return [
        {
            "solver": name,
            "engine": "cvxpy" if isinstance(solver, CvxpySolver) else "native",
            "installed": not isinstance(solver, CvxpySolver) or name in installed(),
            **{kind: _forms(solver, problem) for kind, problem in problems.items()},
        }
        for name, solver in SOLVERS.items()
    ]


def other_installed() -> list[str]:
    """cvxpy's other solvers, without those that cannot take an SVM."""
    # ECOS_BB is ECOS again, for integer programs.
    others = sorted(installed() - set(SOLVERS) - {"ecos_bb"})
    return [name for name in others if _forms(resolve_solver(name), Problem(_X, _Y)) != "no"]


def _forms(solver: Solver, problem: Problem) -> str:
    forms = [form for form in FORMS if not solver.refusal(problem, form)]
    return "both" if len(forms) == 2 else forms[0] if forms else "no"
