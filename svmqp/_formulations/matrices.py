"""A declared primal or dual as the matrices of a QP, with the place of each named part."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from svmqp._threadsafe import silenced

Places = dict[str, np.ndarray]

_VARIABLES = ("w", "b", "rho", "xi", "lam", "delta", "mu")
_ROWS = {"margins": "margin", "constraints": "constraint", "balance": "balance", "within": "within"}


class Matrices(NamedTuple):
    """Minimise ½ xᵀP x + qᵀx + constant, subject to low ≤ A x ≤ high."""

    P: sp.csc_matrix
    q: np.ndarray
    A: sp.csc_matrix
    low: np.ndarray
    high: np.ndarray
    constant: float
    variables: Places
    rows: Places


def matrices_of(declared: Any) -> Matrices:
    """``declared`` is a ``Primal`` or a ``Dual`` whose program is a QP."""
    data, chain, inverse = declared.program.get_problem_data("OSQP", solver_opts={})
    A = sp.csr_array(sp.vstack([data["A"], data["F"]]))
    low, high = (
        np.append(data["b"], np.full(len(data["G"]), -np.inf)),
        np.append(data["b"], data["G"]),
    )
    constant = _numbered(declared.program, chain, inverse, A.shape)
    variables = _places(declared, {name: name for name in _VARIABLES}, "value", A.shape[1], "aux")
    rows = _places(declared, _ROWS, "dual_value", A.shape[0], "other")
    A, low, high, rows = _with_bounds_last(A, low, high, rows)
    P, q = sp.csc_matrix((data["P"] + data["P"].T) / 2), np.array(data["q"], dtype=float)
    return Matrices(P, q, sp.csc_matrix(A), low, high, constant, variables, rows)


def _numbered(program: Any, chain: Any, inverse: Any, shape: tuple[int, int]) -> float:
    """Let cvxpy read back x = (1, 2, ...) and a like y, which shows where it has put each part.

    Returns the objective's constant.
    """
    info = SimpleNamespace(status_val=1, obj_val=0.0, iter=0, run_time=0.0)
    answer = SimpleNamespace(y=np.arange(shape[0]) + 1.0, x=np.arange(shape[1]) + 1.0, info=info)
    with silenced():
        program.unpack_results(answer, chain, inverse)
    return float(program.solution.opt_val) * (1 if program.objective.NAME == "minimize" else -1)


def _places(declared: Any, names: dict[str, str], reading: str, size: int, rest: str) -> Places:
    places = {}
    for attribute, name in names.items():
        part = getattr(declared, attribute, None)
        # A constant, such as the b of a model with no intercept, has no place.
        if part is not None and part.variables() and getattr(part, reading) is not None:
            places[name] = np.abs(np.ravel(getattr(part, reading))).astype(int) - 1
    others = np.setdiff1d(np.arange(size), np.concatenate([[], *places.values()]))
    return places | ({rest: others} if len(others) else {})


def _with_bounds_last(
    A: sp.csr_array, low: np.ndarray, high: np.ndarray, rows: Places
) -> tuple[sp.csr_array, np.ndarray, np.ndarray, Places]:
    """Unnamed inequalities on one variable become its bounds: one row for both sides."""
    A.eliminate_zeros()
    others = rows.pop("other", np.zeros(0, dtype=int))
    single = (np.diff(A.indptr)[others] == 1) & (low[others] == -np.inf)
    entries = A[others[single]]
    limits, rising = high[others[single]] / entries.data + 0.0, entries.data > 0
    lower, upper = np.full(A.shape[1], -np.inf), np.full(A.shape[1], np.inf)
    np.minimum.at(upper, entries.indices[rising], limits[rising])
    np.maximum.at(lower, entries.indices[~rising], limits[~rising])
    bounded = np.unique(entries.indices)
    groups = rows | {"other": others[~single]}
    kept = np.concatenate(list(groups.values()))
    A = sp.vstack([A[kept], sp.eye_array(A.shape[1], format="csr")[bounded]], format="csr")
    sizes = {name: len(at) for name, at in (groups | {"bound": bounded}).items() if len(at)}
    places = np.split(np.arange(A.shape[0]), np.cumsum(list(sizes.values())))
    low, high = np.append(low[kept], lower[bounded]), np.append(high[kept], upper[bounded])
    return A, low, high, dict(zip(sizes, places, strict=False))
