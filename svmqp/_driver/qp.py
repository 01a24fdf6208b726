"""A primal or a dual as the matrices of a QP, for any other solver; and the way back."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp._certificate.certificate import Certificate, prove_adjusted
from svmqp._certificate.point import Point, checked_point
from svmqp._driver.solve import DEFAULT_CACHE_SIZE, limits_of, run_routes, with_cache
from svmqp._exceptions import InputError, UnsupportedProblem
from svmqp._formulations.matrices import Places, matrices_of
from svmqp._formulations.mps import as_mps
from svmqp._pickles import public
from svmqp._problem.problem import Problem, checked_problem
from svmqp._solvers.contract import FORMS
from svmqp._solvers.features import on_factor
from svmqp._solvers.through_cvxpy import is_declarable_for
from svmqp._validation import choice
from svmqp._writing import write_whole

# The gap to which svmqp finds multipliers, when a primal answer comes without them.
_REFERENCE_TOL = 1e-10


@public
@dataclass(frozen=True, eq=False, repr=False)
class QP:
    """Minimise ½ xᵀP x + qᵀx + constant, subject to l ≤ A x ≤ u. The result of `matrices`.

    A dual is negated, so its minimum is minus the problem's optimum.

    Attributes
    ----------
    problem : Problem
    form : {"primal", "dual"}
    P, A : scipy.sparse.csc_matrix
        P is symmetric, with both triangles stored.
    q, l, u : ndarray
    constant : float
    variables : dict of str to ndarray
        The positions in x of each variable: "w", "b", "xi" and "rho", or "lam", "delta" and "mu".
        "aux" holds those that only define a term, such as the Xᵀ(yλ) of a dual.
    rows : dict of str to ndarray
        The rows of A: "margin", "constraint", "balance", "within" (see `Dual`), "other", and last
        "bound", which has one for each variable with bounds.
    """

    problem: Problem
    form: str
    P: sp.csc_matrix
    q: np.ndarray
    A: sp.csc_matrix
    l: np.ndarray  # noqa: E741  (OSQP's own name)
    u: np.ndarray
    constant: float
    variables: Places
    rows: Places

    @property
    def names(self) -> list[str]:
        """The name of each entry of x, such as "w_0" or "b"."""
        return _names(self.variables)

    def write_mps(self, path: str | os.PathLike[str]) -> None:
        """Write free-format MPS with a QUADOBJ section, in which every number is exact.

        Parameters
        ----------
        path : path
            The file. Its columns are in the order of x. Its rows are those of A, but for the
            "bound" rows, which go in the BOUNDS section.
        """
        rows = _names({name: at for name, at in self.rows.items() if name != "bound"})
        program = self.P, self.q, self.constant, self.A, self.l, self.u
        write_whole(path, as_mps(f"svm_{self.form}", *program, self.names, rows).encode())

    def point(self, x: Any, y: Any = None) -> Point:
        """Read a solver's answer as a point of the problem.

        Parameters
        ----------
        x : array
            The solution vector.
        y : array, optional
            The multipliers of the rows, in either convention of sign, with or without those of the
            "bound" rows. For a primal they give λ, and for a dual at ``l1_ratio=1`` they give w.

        Returns
        -------
        Point
            What ``svmqp.certify`` takes.
        """
        x, problem = _vector("x", x, [len(self.q)]), self.problem
        parts: dict[str, Any] = {name: x[at] for name, at in self.variables.items()}
        if y is not None:
            y = _vector("y", y, [len(self.l), len(self.l) - len(self.rows.get("bound", ()))])
        if self.form == "dual":
            dual = {name: parts.get(name) for name in ("lam", "delta", "mu")}
            if y is not None and "within" in self.rows:  # Their multipliers are w, or −w.
                w = y[self.rows["within"]]
                pull = problem.fold(problem.y * parts["lam"]) @ (problem.X @ w)
                dual["w"] = w if pull >= 0 else -w
            return checked_point(problem, Point(**dual))
        model = {"w": parts["w"]} | {name: parts[name][0] for name in ("b", "rho") if name in parts}
        if y is not None:
            sign = -1.0 if y[self.rows["margin"]].sum() < 0 else 1.0
            model["lam"] = sign * y[self.rows["margin"]]
            model["mu"] = sign * y[self.rows["constraint"]] if problem.constraints else None
        point = Point(**model)
        return checked_point(
            problem, point if problem.kernel.is_linear else on_factor(problem).back(point)
        )

    def certify(self, x: Any, y: Any = None) -> Certificate:
        """Prove how near the optimum a solver's answer is.

        The upper bound is always that of the answer's own model, with its best b and scale.

        Parameters
        ----------
        x, y : array
            As in `point`. A primal's x alone proves no lower bound, so without y svmqp solves the
            problem to find one.

        Returns
        -------
        Certificate
            For the problem, not for the negated dual.
        """
        point, problem = self.point(x, y), with_cache(self.problem, DEFAULT_CACHE_SIZE)
        proof = prove_adjusted(problem, point)
        if point.lam is None:
            found = run_routes(problem, "auto", "auto", limits_of(_REFERENCE_TOL)).solution
            other = Point(
                w=found.w if problem.kernel.is_linear else None, lam=found.lam, mu=found.mu
            )
            reference = prove_adjusted(problem, other)
            proof = replace(reference, model=proof.model, upper=proof.upper)
        return proof.certificate()

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} {len(at)}" for name, at in self.variables.items())
        return f"QP({self.form}, {len(self.q)} variables ({sizes}), {len(self.l)} rows)"


def matrices(problem: Problem, form: str = "primal") -> QP:
    """State a primal or a dual as the matrices of a QP, just as declared: not centred or scaled.

    Parameters
    ----------
    problem : Problem
        With a kernel, the primal's w acts on a factor Φ of K = ΦΦᵀ.
    form : {"primal", "dual"}
        Which program to state.

    Returns
    -------
    QP
        It has P, q, A, l and u, writes MPS, and certifies a solution vector.

    Raises
    ------
    UnsupportedProblem
        If that program is not a QP.

    Examples
    --------
    >>> qp = matrices(Problem([[-1.0], [1.0]], [-1, 1], "hard"))
    >>> qp.names
    ['w_0', 'b']
    >>> qp.certify([1.0, 0.0], [0.5, 0.5]).relative_gap < 1e-12
    True
    """
    from svmqp._formulations.dual import dual
    from svmqp._formulations.primal import primal

    form = choice("form", form, FORMS)
    declared = (primal if form == "primal" else dual)(checked_problem(problem))
    if not is_declarable_for("osqp", declared.program):
        raise UnsupportedProblem(
            f"The {form} of the penalty {problem.penalty.name} is not a QP, so it has no such "
            f"matrices. svmqp.{form}(problem).program states it with cones, for cvxpy."
        )
    return QP(problem, form, *matrices_of(declared))


def _names(places: Places) -> list[str]:
    named = {
        position: name if name in ("b", "rho", "delta") and len(at) == 1 else f"{name}_{k}"
        for name, at in places.items()
        for k, position in enumerate(at.tolist())
    }
    return [named[position] for position in range(len(named))]


def _vector(name: str, values: Any, lengths: Iterable[int]) -> np.ndarray:
    try:
        vector = np.array(values, dtype=float).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error
    if not np.isfinite(vector).all():
        raise InputError(f"{name} holds NaN or infinity. Did the solver find a solution?")
    if len(vector) not in (lengths := dict.fromkeys(lengths)):
        wanted = " or ".join(map(str, lengths))
        raise InputError(f"{name} has {len(vector)} entries, and this QP needs {wanted}.")
    return vector
