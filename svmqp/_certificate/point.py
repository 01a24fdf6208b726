"""A candidate answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp._exceptions import InputError
from svmqp._pickles import public
from svmqp._problem.problem import Problem


@public
@dataclass(frozen=True, eq=False, kw_only=True)
class Point:
    """What a solver proposes. Nothing in it has to be feasible, and any part may be left out.

    Attributes
    ----------
    w : array of shape (d,), optional
        The model, for the linear kernel.
    beta : array of shape (n,), optional
        The model as Σ β_i K(x_i, ·), for any kernel. Without ``w`` or ``beta`` it is y·λ.
    b : float, optional
        The classifier is <w, x> − b. Without it, the best b for the model is used.
    lam : array of shape (n,), optional
        The dual point. Without it, the lower bound is the trivial one.
    delta : float, optional
        For σ = 1, λ is clipped to δ·s before the best δ is found.
    """

    w: Any = None
    beta: Any = None
    b: float | None = None
    lam: Any = None
    delta: float | None = None


def checked_point(problem: Problem, point: Point) -> Point:
    """The point with float64 vectors of the right lengths."""
    if not isinstance(point, Point):
        raise InputError(f"Expected a Point(w=..., b=..., lam=...), not {type(point).__name__}.")
    if point.w is not None and not problem.kernel.is_linear:
        raise InputError("A kernel model has no explicit w. Give the point beta or lam instead.")
    if point.w is None and point.beta is None and point.lam is None:
        raise InputError("The point is empty. Give it w, beta or lam.")
    b, delta = _vector("b", point.b, 1), _vector("delta", point.delta, 1)
    return Point(
        w=_vector("w", point.w, problem.X.shape[1]),
        beta=_vector("beta", point.beta, problem.n),
        b=None if b is None else float(b[0]),
        lam=_vector("lam", point.lam, problem.n),
        delta=None if delta is None else float(delta[0]),
    )


def _vector(name: str, values: Any, length: int) -> np.ndarray | None:
    if values is None:
        return None
    try:
        vector = np.asarray(values, dtype=float).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"The point's {name} must hold numbers: {error}.") from error
    if len(vector) != length:
        raise InputError(f"The point's {name} has {len(vector)} entries, and needs {length}.")
    if not (np.abs(vector) < 1e150).all():
        raise InputError(f"The point's {name} contains NaN, infinity or a value that overflows.")
    return vector
