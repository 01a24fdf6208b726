"""A QP in free-format MPS. QUADOBJ holds the lower triangle of the P in ½ xᵀP x."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp


def as_mps(
    name: str,
    P: sp.csc_matrix,
    q: np.ndarray,
    constant: float,
    A: sp.csc_matrix,
    low: np.ndarray,
    high: np.ndarray,
    columns: list[str],
    rows: list[str],
) -> str:
    """The first rows of A are ``rows``, each = or ≤. Each later one bounds one variable."""
    count, lines = len(rows), [f"NAME {name}", "ROWS", " N objective"]
    lines += [f" {'E' if low[i] == high[i] else 'L'} {row}" for i, row in enumerate(rows)]
    lines.append("COLUMNS")
    general = sp.csc_array(A[:count])
    for j, column in enumerate(columns):
        # Even a zero is written, since a column exists only if it has an entry.
        lines.append(f" {column} objective {float(q[j])!r}")
        lines += [f" {column} {rows[i]} {value!r}" for i, value in _entries(general, j)]
    # By convention, the objective's right side is minus its constant.
    sides = [("objective", -constant), *zip(rows, high.tolist(), strict=False)]
    lines += ["RHS", *(f" rhs {row} {value!r}" for row, value in sides if value)]
    bounded = sp.csr_array(A[count:]).indices.tolist()
    bounds = dict(
        zip(bounded, zip(low[count:].tolist(), high[count:].tolist(), strict=True), strict=True)
    )
    lines.append("BOUNDS")
    for j, column in enumerate(columns):
        lines += _bounds(column, *bounds.get(j, (-np.inf, np.inf)))
    lines.append("QUADOBJ")
    triangle = sp.csc_array(sp.tril(P))
    for j, column in enumerate(columns):
        lines += [f" {column} {columns[i]} {value!r}" for i, value in _entries(triangle, j)]
    return "\n".join([*lines, "ENDATA", ""])


def _entries(matrix: sp.csc_array, column: int) -> Iterator[tuple[int, float]]:
    own = slice(*matrix.indptr[column : column + 2])
    return zip(matrix.indices[own].tolist(), matrix.data[own].tolist(), strict=True)


def _bounds(column: str, lower: float, upper: float) -> list[str]:
    if lower == -np.inf and upper == np.inf:
        return [f" FR bound {column}"]
    first = f" MI bound {column}" if lower == -np.inf else f" LO bound {column} {lower!r}"
    return [first] if upper == np.inf else [first, f" UP bound {column} {upper!r}"]
