"""A problem's arguments, read back from it, to pose the same model on other rows or labels."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.optimize import LinearConstraint

from svmqp._exceptions import InputError
from svmqp._problem.problem import Problem


def model_of(problem: Problem) -> dict[str, Any]:
    """All but the data, the penalty, C and the kernel."""
    if problem.has_own_margins:
        raise InputError(
            "This poses the problem again on other rows or labels, where the margins from "
            "with_margins have no meaning. Leave them out, or use solve, path or compare."
        )
    limits = problem.constraints
    return {
        "task": problem.task,
        "nu": problem.nu,
        "epsilon": problem.epsilon or 0.0,
        "quantile": problem.quantile,
        "l1_ratio": problem.l1_ratio,
        "fit_intercept": problem.fit_intercept,
        "constraints": LinearConstraint(limits.G, limits.h) if limits else None,
    }


def labels_of(problem: Problem) -> np.ndarray:
    """Each row's class or target. One class has neither, and gets its signs."""
    if problem.classes is None:
        return problem.y if problem.targets is None else problem.targets
    return np.asarray(problem.classes[(problem.y > 0).astype(int)])


def row_weights(problem: Problem) -> np.ndarray:
    """A quantile weighs a row's two constraints differently, about this mean."""
    return problem.fold(problem.weights) / problem.copies
