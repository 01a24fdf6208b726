"""Can the two classes be separated? Either answer comes with its evidence."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from svmqp._driver.solution import Solution
from svmqp._driver.solve import DEFAULT_CACHE_SIZE, limits_of, run_routes, with_cache
from svmqp._exceptions import NotSeparableError, Witness
from svmqp._kernels.kernel import KernelLike
from svmqp._pickles import public
from svmqp._problem.problem import Problem


@public
@dataclass(frozen=True, repr=False)
class Separability:
    """The result of ``separability``. It is true only if the classes are proven separable.

    Attributes
    ----------
    separable : True, False or None
        None if neither kind of evidence was found.
    model : Solution or None
        If True: a model with y f(x) ≥ 1 on every row.
    margin : float or None
        If True: the width of that model's margin. It is the widest if the model is certified.
    witness : Witness or None
        If False: a convex combination of each class, at the same point.
    """

    separable: bool | None
    model: Solution | None = None
    margin: float | None = None
    witness: Witness | None = None

    def __bool__(self) -> bool:
        return self.separable is True

    def __repr__(self) -> str:
        if self.model:
            bound = "" if self.model.status == "certified" else "at least "
            return f"Separable, by a margin of width {bound}{self.margin:.6g}."
        if self.witness:
            rows = int((self.witness.weights > 0).sum())
            return f"Not separable: the classes' convex hulls meet, as {rows} rows show."
        return "Undecided: no separating model was found, and no point in both convex hulls."


def separability(
    X: Any,
    y: Any,
    kernel: KernelLike = "linear",
    *,
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    time_limit: float | None = None,
) -> Separability:
    """Decide whether a hard margin exists for two classes.

    Parameters
    ----------
    X, y, kernel, gamma, degree, coef0
        As in ``Problem``.
    time_limit : float, optional
        Seconds, after which the question may be left undecided.

    Returns
    -------
    Separability

    Examples
    --------
    >>> xor = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]
    >>> separability(*xor).witness.point.round(9)
    array([0.5, 0.5])
    >>> separability(*xor, kernel="rbf").separable
    True
    """
    limits = limits_of(1e-6, time_limit)
    problem = Problem(X, y, "hard", kernel=kernel, gamma=gamma, degree=degree, coef0=coef0)
    try:
        model = run_routes(with_cache(problem, DEFAULT_CACHE_SIZE), "auto", "auto", limits).solution
    except NotSeparableError as error:
        return Separability(False, witness=error.witness)
    if math.isfinite(model.certificate.primal):
        return Separability(True, model, model.margin)
    return Separability(None)
