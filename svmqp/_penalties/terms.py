"""The parts of a cvxpy objective that a penalty writes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Term:
    """A part of a cvxpy objective, with the constraints that it brings."""

    expression: Any
    constraints: list[Any] = field(default_factory=list)
    delta: Any = None


def scaled_conjugate(
    function: Callable[[Any], Any], slope: Any, factor: Any, is_signed: bool = False
) -> Any:
    """The supremum of slopeᵀx − factor·function(x), over x ≥ 0 unless x is signed.

    It is the support function of the epigraph {(x, v): function(x) ≤ v} at (slope, −factor), and so
    is jointly convex in ``slope`` and ``factor``. No conjugate has to be worked out by hand.
    """
    import cvxpy as cp

    point, x = cp.Variable(slope.size + 1), cp.Variable(slope.shape, nonneg=not is_signed)
    support = cp.suppfunc(point, [point[:-1] == x, function(x) <= point[-1]])
    return support(cp.hstack([slope, -factor]))
