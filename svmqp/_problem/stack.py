"""Many classifiers as one problem, so that the certificate can judge them all at once."""

from __future__ import annotations

import math

import numpy as np

from svmqp._kernels.gram import Gram
from svmqp._problem.problem import Problem
from svmqp._rounding import UNDERFLOW


class ProblemStack(Problem):
    """Each array has a line for each classifier, and each figure an entry. No solver takes it.

    The classifiers have the penalty and C of ``whole``. Where ``y`` is zero, a line is padded with
    constraints that have no multiplier and next to no weight.
    """

    def __init__(
        self,
        whole: Problem,
        gram: Gram,
        y: np.ndarray,
        weights: np.ndarray,
        nu: float | None,
        has_intercept: bool = True,
    ) -> None:
        is_real = y != 0
        if nu is None:  # Padding then has a margin that is always met.
            margins = np.where(is_real, 1.0, -1.0)
            r = np.zeros(int(has_intercept))
            groups: tuple = ((is_real, 0.0),) if has_intercept else ()
        else:
            margins = np.zeros(y.shape)
            # Summed exactly, the total weight has the one rounding that is allowed for.
            totals = whole.C * nu * np.array(list(map(math.fsum, (weights * is_real).tolist())))
            r = np.array([np.zeros_like(totals), totals])
            groups = (y > 0, totals / 2), (y < 0, -totals / 2)
        vars(self).update(vars(whole), gram=gram, y=y, margins=margins, nu=nu, r=r, groups=groups)
        vars(self).update(
            weights=np.where(is_real, weights, UNDERFLOW), fit_intercept=has_intercept
        )
