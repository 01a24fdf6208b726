"""A candidate answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._exceptions import InputError
from svmqp._pickles import public
from svmqp._problem.problem import Problem

_LARGEST_ENTRY = 1e150  # The square of a larger one is near the end of float64's range.


@public
@dataclass(frozen=True, eq=False, kw_only=True)
class Point:
    """What a solver proposes. Nothing in it has to be feasible, and any part may be left out.

    Attributes
    ----------
    w : array of shape (d,), optional
        The model, for the linear kernel.
    beta : array with an entry for each row, optional
        The model as Σ β_i K(x_i, ·), for any kernel. Without ``w`` or ``beta`` it comes from y·λ.
    b : float, optional
        The model is <w, x> − b. Without it, the best b for the model is used.
    lam : array of shape (n,), optional
        The dual point. Without it, the lower bound is the trivial one.
    delta : float, optional
        For σ = 1, λ is clipped to δ·s before the best δ is found.
    rho : float, optional
        The second offset: ρ in ν-SVC, and −ε in ν-SVR.
    mu : array, optional
        The multipliers of the constraints G w ≥ h.
    """

    w: Any = None
    beta: Any = None
    b: float | None = None
    lam: Any = None
    delta: float | None = None
    rho: float | None = None
    mu: Any = None


def zero_point(problem: Problem) -> Point:
    """λ = 0, and so no model at all."""
    return Point(lam=np.zeros(problem.n))


def checked_point(problem: Problem, point: Point) -> Point:
    """The point with float64 vectors of the right lengths, which are its own."""
    if not isinstance(point, Point):
        raise InputError(f"Expected a Point(w=..., b=..., lam=...), not {type(point).__name__}.")
    if point.w is not None and not problem.linear:
        raise InputError("A kernel model has no explicit w. Give the point beta or lam instead.")
    if point.w is None and point.beta is None and point.lam is None:
        raise InputError("The point is empty. Give it w, beta or lam.")
    constraints = len(problem.constraints.h) if problem.constraints else 0
    lengths = {"w": problem.width, "beta": problem.gram.n, "lam": problem.n, "mu": constraints}
    parts: dict[str, Any] = {}
    for name, given in vars(point).items():
        if given is None:
            continue
        if name in lengths:
            parts[name] = _vector(name, given, lengths[name])
        else:
            parts[name] = float(_vector(name, given, 1)[0])
    return Point(**parts)


def _vector(name: str, values: Any, length: int) -> np.ndarray:
    try:
        vector = np.array(values, dtype=float).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"The point's {name} must hold numbers: {error}.") from error
    if len(vector) != length:
        raise InputError(f"The point's {name} has {len(vector)} entries, and needs {length}.")
    if not (np.abs(vector) < _LARGEST_ENTRY).all():
        raise InputError(f"The point's {name} contains NaN, infinity or a value that overflows.")
    return vector
