"""The solvers by name."""

from __future__ import annotations

from svmqp._exceptions import InputError
from svmqp._problem.problem import Problem
from svmqp._solvers import backends
from svmqp._solvers.ascent.coordinate import Coordinate
from svmqp._solvers.ascent.smo import Smo
from svmqp._solvers.baselines import Liblinear, Libsvm
from svmqp._solvers.contract import Solver
from svmqp._solvers.interior.solver import Interior
from svmqp._solvers.newton.solver import Newton
from svmqp._solvers.through_cvxpy import CvxpySolver, installed

SOLVERS: dict[str, Solver] = {
    "osqp": CvxpySolver(backends.OSQP),
    "ecos": CvxpySolver(backends.ECOS),
    "clarabel": CvxpySolver(backends.CLARABEL),
    "piqp": CvxpySolver(backends.PIQP),
    "scs": CvxpySolver(backends.SCS),
    "highs": CvxpySolver(backends.HIGHS),
    "interior": Interior(),
    "smo": Smo(),
    "coordinate": Coordinate(),
    "newton": Newton(),
}

#: Others' solvers, to compare with. They run only where they are named, and in benchmarks.
BASELINES: dict[str, Solver] = {"libsvm": Libsvm(), "liblinear": Liblinear()}

# Columns. With fewer, the rows are so alike that steps on one at a time crawl.
_WIDE = 200

#: What a comparison runs unless told otherwise.
COMPARED = tuple(SOLVERS)

SolverLike = str | Solver


def left_out(problem: Problem) -> dict[str, str]:
    """The solvers that a comparison skips unless they are named, each with the reason."""
    through_cvxpy = (name for name in COMPARED if isinstance(SOLVERS[name], CvxpySolver))
    absent = [name for name in through_cvxpy if name not in installed()]
    reasons = {name: f"is not installed (pip install {name})" for name in absent}
    if not (problem.kernel.is_linear and problem.d >= problem.gram.n / 10 and problem.d >= _WIDE):
        reasons["coordinate"] = "is meant for wide linear data, such as text"
    return reasons


def is_auto(solver: SolverLike) -> bool:
    return isinstance(solver, str) and solver.lower() == "auto"


def resolve_solver(solver: SolverLike) -> Solver:
    if not isinstance(solver, str):
        if isinstance(solver, Solver) and not isinstance(solver, type):
            return solver
        raise InputError(
            "solver must be a name, or an object with the methods refusal(problem, form) and "
            f"run(problem, form, limits), not {solver!r}."
        )
    name = solver.lower()
    built_in = SOLVERS | BASELINES
    if name in built_in:
        return built_in[name]
    if name in installed():
        return CvxpySolver(backends.Backend(name))
    raise InputError(
        f"There is no solver {solver!r}. Choose 'auto', {', '.join(map(repr, built_in))}, "
        "or install that solver for cvxpy."
    )
