"""What a fitted model keeps of the distance to the optimum. ``_certificate/radii.py`` proves it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from svmqp._kernels.kernel import Matrix, dense, squared_lengths
from svmqp._resources import slices
from svmqp._rounding import UNIT

_BLOCK_ENTRIES = 2**16  # The differences from the centre should stay in the CPU's cache.


@dataclass(frozen=True, eq=False, kw_only=True)
class Radii:
    """In each binary problem, the optimum's score of a row x is within

        weights·‖φ(x) − centre‖ + offset

    of the model's. A radius is NaN where no such bound holds.
    """

    #: At least ‖w − w*‖, for each problem.
    weights: np.ndarray
    #: At least the change in the score of the centre, for each problem.
    offset: np.ndarray
    #: The mean row of a linear model with an intercept. None stands for zero. If most of it is
    #: zero, it is a sparse matrix of one line.
    centre: Matrix | None = None
    #: The scores are divided by ρ, as a ν-classifier's are. The optimum's ρ is then within
    #: ``offset`` of this model's, which is 1.
    divides_by_rho: bool = False

    def without_constant_column(self, value: float) -> Radii:
        """For a model whose intercept is the weight of one more column, which holds this value.

        ``SPARE`` covers the rounding of that product, since the gap's own allowance keeps a radius
        above 1e-8·‖w‖.
        """
        return replace(self, offset=self.weights * abs(value))


def distances_from(centre: Matrix, X: Matrix) -> np.ndarray:
    """‖x − centre‖ for each row, or a little more. ``SPARE`` covers the rounding that is left."""
    centre = dense(centre).ravel()
    if not sp.issparse(X):
        squares = np.empty(X.shape[0])
        for rows in slices(X.shape[0], _BLOCK_ENTRIES // X.shape[1] + 1):
            differences = X[rows] - centre
            squares[rows] = np.vecdot(differences, differences)
        return np.sqrt(squares)
    sizes = squared_lengths(X) + centre @ centre
    # Three inner products of up to d terms, whose sizes add up to at most twice ``sizes``, and
    # three more sums.
    rounding = 2 * (X.shape[1] + 3) * UNIT * sizes
    return np.sqrt(sizes - 2 * (X @ centre) + rounding)
