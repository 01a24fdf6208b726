"""Second-order cones, rescaled about an earlier answer, for solvers with no quadratic objective.

cvxpy writes ‖x‖² ≤ t y as ‖(y − t, 2x)‖ ≤ y + t, with y = 1. Far from t = y, the two sides agree in
most of their digits, and the solver breaks down early. The cone is the same with k y and t / k in
their places, which on its first two rows is the hyperbolic rotation

    [cosh a  sinh a]
    [sinh a  cosh a],   a = log k.

k = √(t / y), at the earlier answer, makes the two equal there.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

_LARGEST_ANGLE = np.log(1e5)
# Many cones of one size are each about one row's slack, which is rightly zero for most rows.
_FEW = 4


def rotation(dimensions: Any, slacks: np.ndarray) -> sp.csc_array:
    """The symmetric M for which M (h − G x) is in the cones whenever h − G x is."""
    sizes = np.array(dimensions.soc, dtype=int)
    first = (dimensions.nonneg + np.cumsum(sizes) - sizes)[sizes > 2]
    sizes = sizes[sizes > 2]
    y, t = slacks[first] + slacks[first + 1], slacks[first] - slacks[first + 1]
    with np.errstate(all="ignore"):
        angle = np.nan_to_num(np.log(t / y) / 2).clip(-_LARGEST_ANGLE, _LARGEST_ANGLE)
    angle[(np.bincount(sizes)[sizes] > _FEW) & (angle < 0)] = 0
    diagonal, beside = np.ones(len(slacks)), np.zeros(len(slacks) - 1)
    diagonal[first] = diagonal[first + 1] = np.cosh(angle)
    beside[first] = np.sinh(angle)
    M = sp.diags_array([beside, diagonal, beside], offsets=[-1, 0, 1], format="csc")
    M.eliminate_zeros()
    return M
