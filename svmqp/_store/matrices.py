"""Matrices and constraints on w in a model file."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import Bounds, LinearConstraint

from svmqp._kernels.kernel import Matrix
from svmqp._store.archive import Stored


def matrix_to_arrays(name: str, matrix: Matrix) -> dict[str, np.ndarray]:
    if not sp.issparse(matrix):
        return {name: matrix}
    rows = sp.csr_array(matrix, dtype=float)
    return {f"{name}_{part}": getattr(rows, part) for part in ("data", "indices", "indptr")}


def matrix_from_arrays(file: Stored, name: str, shape: tuple[int, int]) -> Matrix:
    if f"{name}_data" not in file.arrays:
        return file.array(name, *shape)
    data = file.array(f"{name}_data", None)
    indices = file.array(f"{name}_indices", len(data), whole=True)
    starts = file.array(f"{name}_indptr", shape[0] + 1, whole=True)
    file.require(starts[-1] == len(data) and (np.diff(starts) >= 0).all(), f"{name}_indptr")
    with file.judging(f"{name}_indices"):
        matrix = sp.csr_array((data, indices, starts), shape)
        matrix.check_format()  # SciPy's compiled loops trust the indices.
    return matrix


def constraints_to_arrays(constraints: list[Any]) -> dict[str, np.ndarray]:
    """Constraint k is lb ≤ A w ≤ ub, or lb ≤ w ≤ ub if it has no A."""
    arrays = {}
    for number, constraint in enumerate(constraints):
        name = f"constraint{number}"
        limits = np.broadcast_arrays(constraint.lb, constraint.ub)
        arrays[f"{name}_limits"] = np.array(limits, dtype=float).reshape(2, -1)
        if hasattr(constraint, "A"):
            arrays |= matrix_to_arrays(f"{name}_A", constraint.A.astype(float))
    return arrays


def constraints_from_arrays(file: Stored, count: int, width: int) -> list[Any] | None:
    constraints = []
    for number in range(count):
        name = f"constraint{number}"
        lb, ub = file.array(f"{name}_limits", 2, None, finite=False)
        file.require((lb <= ub).all(), f"{name}_limits")
        if {f"{name}_A", f"{name}_A_data"} & file.arrays.keys():
            A = matrix_from_arrays(file, f"{name}_A", (len(lb), width))
            constraints.append(LinearConstraint(A, lb, ub))
        else:
            file.require(len(lb) in (1, width), f"{name}_limits")
            constraints.append(Bounds(lb, ub))
    return constraints or None
