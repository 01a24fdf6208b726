"""The solvers by name."""

from __future__ import annotations

from svmqp._exceptions import InputError
from svmqp._solvers import backends
from svmqp._solvers.ascent.coordinate import Coordinate
from svmqp._solvers.ascent.smo import Smo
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

#: What a comparison runs unless told otherwise.
COMPARED = tuple(SOLVERS)

SolverLike = str | Solver


def resolve_solver(solver: SolverLike) -> Solver:
    if not isinstance(solver, str):
        if isinstance(solver, Solver) and not isinstance(solver, type):
            return solver
        raise InputError(
            "solver must be a name, or an object with the methods refusal(problem, form) and "
            f"run(problem, form, limits), not {solver!r}."
        )
    name = solver.lower()
    if name in SOLVERS:
        return SOLVERS[name]
    if name in installed():
        return CvxpySolver(backends.Backend(name))
    raise InputError(
        f"There is no solver {solver!r}. Choose 'auto', {', '.join(map(repr, SOLVERS))}, "
        "or install that solver for cvxpy."
    )
