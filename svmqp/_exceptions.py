"""What svmqp raises and warns with."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from svmqp._pickles import public


@public
class InputError(ValueError):
    """Data, a file or a setting that cannot be used. The message names the cause and the cure."""


@public
class UnsupportedProblem(InputError):
    """A valid problem that the chosen solver cannot take."""


@public
class SolverFailure(ValueError):
    """The chosen solver ended without any point to judge. Another solver may do better."""


@public
class UncertifiedWarning(ConvergenceWarning):
    """The model is usable, but its proven gap is above ``tol``."""


@dataclass(frozen=True, eq=False)
class Witness:
    """Two convex combinations of rows, one of each class, that fall on the same point.

    Attributes
    ----------
    weights : ndarray of shape (n,)
        Non-negative, one per row of the caller's X. They sum to one within each class.
    point : ndarray of shape (d,) or None
        The shared point, for the linear kernel.
    distance : float
        What rounding leaves between the two combinations, in the kernel's feature space.
    """

    weights: np.ndarray
    point: np.ndarray | None
    distance: float


@public
class NotSeparableError(InputError):
    """The hard margin has no solution. ``witness`` holds the evidence."""

    def __init__(self, message: str, witness: Witness | None = None) -> None:
        super().__init__(message)
        self.witness = witness
