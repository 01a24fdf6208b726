"""The settings that the command takes from the data, when its user has not given them.

If the targets are multiplied by a, so are w, b and the slacks, and ½‖w‖² grows by a². So the model
stays the same, in the new unit, if ε grows by a and the penalty by a². Both follow from

    ε = 0.1 σ,    C = σ² / P(σ),

where σ is the targets' spread, and P(σ) is what one slack of that size costs at C = 1. ‖w‖₁ grows
only by a, so an ``l1_ratio`` puts σ in place of that share of σ².
"""

from __future__ import annotations

from typing import Any

import numpy as np

from svmqp._data.dataset import Dataset
from svmqp._estimators.base import BaseSVM
from svmqp._penalties.penalties import resolve_penalty
from svmqp._problem.tasks import MEDIAN, TASKS

TUBE_SHARE = 0.1
NORMAL_QUARTILE_RANGE = 1.349  # in standard deviations


def default_kernel(task: str) -> str:
    """A linear one-class model only cuts the rows off from the origin, and passes any huge row."""
    return "linear" if TASKS[task].is_two_sided else "rbf"


def settings_for_targets(svm: BaseSVM, data: Dataset) -> dict[str, Any]:
    """A regression's C, and its ε unless ν chooses that. For any other task, nothing."""
    if not TASKS[data.layout.task].has_targets or data.y is None:
        return {}
    if data.weights is not None and not data.weights.any():  # The fit will refuse these.
        return {}
    deviation, narrow = _spreads(data.y, data.weights)
    settings = {"C": _C(getattr(svm, "penalty", "l1"), deviation, getattr(svm, "l1_ratio", 0.0))}
    if hasattr(svm, "quantile") and svm.quantile != MEDIAN:
        settings["epsilon"] = 0.0  # A tube would move the fit off the quantile.
    elif hasattr(svm, "epsilon"):
        settings["epsilon"] = TUBE_SHARE * narrow
    return settings


def _spreads(y: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
    """The standard deviation, and a spread that a few huge targets cannot widen."""
    weights = np.ones(len(y)) if weights is None else weights
    if not np.ptp(y[weights > 0]):
        size = float(np.abs(y[weights > 0][0])) or 1.0
        return size, size
    variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    low, high = np.quantile(y, [0.25, 0.75], weights=weights, method="inverted_cdf")
    deviation = float(np.sqrt(variance))
    return deviation, min(deviation, float(high - low) / NORMAL_QUARTILE_RANGE or deviation)


def _C(given: Any, spread: float, l1_ratio: float) -> float:
    penalty = resolve_penalty(given)
    if penalty.hard:
        return 1.0
    with np.errstate(over="ignore"):
        cost = penalty.value(np.array([spread]), np.ones(1), 1.0) - penalty.baseline(1.0)
    if not 0 < cost < np.inf:  # As for exp of a price: no C would suit.
        return 1.0
    of_weights = (1 - l1_ratio) * spread**2 + l1_ratio * spread
    # Twelve digits leave out the allowance for rounding that the cost includes.
    return float(np.clip(float(f"{of_weights / cost:.12g}"), 1e-100, 1e100))
