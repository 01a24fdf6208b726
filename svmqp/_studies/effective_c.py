"""From δ, the effective C, to a penalty's own C; and the δ at which a path begins.

With u = Σ s φ(ξ), the penalty C·F(u) has the solution of the plain penalty δ u when δ = C·F′(u).
So one solve of the plain problem gives u, and then C = δ / F′(u).
"""

from __future__ import annotations

import math
import warnings

import numpy as np

from svmqp._driver.solution import Solution
from svmqp._driver.solve import DEFAULT_CACHE_SIZE, limits_of, run_routes, with_cache
from svmqp._exceptions import InputError, UncertifiedWarning
from svmqp._penalties.penalties import Penalty
from svmqp._problem.problem import Problem, checked_problem
from svmqp._solvers.registry import SolverLike
from svmqp._solvers.scales import margin_unit
from svmqp._validation import number

_LEAST_C, _MOST_C = 1e-100, 1e100
# Each costs a product with K, and the eigenvalue is wanted only to a power of ten.
_POWER_STEPS = 6
# To show the first weight leaving zero, a path begins at most this factor sooner.
_FURTHEST_BACK = 1e3


def C_for_delta(
    problem: Problem, delta: float, *, solver: SolverLike = "auto", tol: float = 1e-6
) -> float:
    """Find the C at which the problem's penalty has a wanted δ, the effective C.

    Penalties of the same loss give the same model at equal δ, whatever their F. It takes one
    solve, or none if F is linear.

    Parameters
    ----------
    problem : Problem
        Its penalty is C·F(Σ s φ(ξ)). Its own C is ignored.
    delta : float
        The wanted δ.
    solver : str or Solver
        As in `solve`.
    tol : float
        The relative gap of the solve that finds the total slack.

    Returns
    -------
    float
        C = δ / F′(Σ s φ(ξ)). It holds for these rows alone, since other rows have other slacks.

    Raises
    ------
    InputError
        If the penalty has no δ, or if no C gives this one.

    Examples
    --------
    >>> from svmqp import Problem
    >>> round(C_for_delta(Problem([[-1], [1]], [0, 1], "squared_sum"), 0.25), 6)
    0.25
    """
    require_delta(checked_problem(problem).penalty)
    delta = checked_delta(delta)
    limits = limits_of(tol)
    F = problem.penalty.F
    if F.is_linear:
        return delta / F.max_slope
    plain = with_cache(problem, DEFAULT_CACHE_SIZE).with_delta(delta)
    outcome = run_routes(plain, solver, "auto", limits)
    if outcome.warning:
        warnings.warn(f"C is only an estimate. {outcome.warning}", UncertifiedWarning, stacklevel=2)
    C = matching_C(problem.penalty, outcome.solution)
    if math.isfinite(C):
        return C
    refusal = f"No C gives {problem.penalty.name} a δ of {delta:g}"
    if math.inf == C:
        raise InputError(
            f"{refusal}: that δ leaves no slack, and this penalty only nears the hard margin as C "
            "grows. Use a smaller δ, or the hard margin."
        )
    u = _total_slack(outcome.solution)
    cure = "a smaller δ" if F.slope(u) < 1 else "a larger δ, or an F that is less steep"
    raise InputError(
        f"{refusal}: that δ leaves a total slack of {u:.4g}, where the slope of F is "
        f"{F.slope(u):.3g}. Use {cure}."
    )


def require_delta(penalty: Penalty) -> None:
    if not penalty.has_delta:
        raise InputError(
            f"The penalty {penalty.name} has no δ, since it is not C·F(Σ s φ(ξ)). "
            "Use 'l1', 'squared_sum', 'squared_hinge' or General."
        )


def checked_delta(delta: float) -> float:
    if not _LEAST_C <= number("delta", delta, above=0) <= _MOST_C:
        raise InputError(f"delta must be from {_LEAST_C:g} to {_MOST_C:g}, not {delta:g}.")
    return float(delta)


def matching_C(penalty: Penalty, plain: Solution) -> float:
    """The C at which ``penalty`` has the solution of a plain problem.

    It is infinite if that solution is only the limit as C grows, and NaN if it is not even that.
    """
    u = _total_slack(plain)
    slope = penalty.F.slope(u)
    if slope == 0:
        return math.inf if u == 0 and penalty.F.slope(plain.tol) > 0 else math.nan
    C = plain.problem.C / slope
    return C if _LEAST_C <= C <= _MOST_C else math.nan


def _total_slack(plain: Solution) -> float:
    problem = plain.problem
    if problem.penalty.loss.has_flat_conjugate and (plain.kinds == "on_margin").all():
        return 0.0  # What is left is rounding, and δ over it would be any number.
    return problem.penalty.total_slack(plain.xi, problem.weights)


def least_delta(problem: Problem) -> float:
    """A δ at which the scores are still well short of the margin.

    Near w = 0, λ is about δ s φ′(ξ), and the scores are Kβ. So their size is at most λ/s times
    the largest eigenvalue of the weighted, centred K, which a few power steps estimate. With
    an ``l1_ratio``, w stays zero until some entry of Σ λ y x has reached that ratio.
    """
    s = problem.fold(problem.weights) / problem.copies

    def centred(values: np.ndarray) -> np.ndarray:
        return values - np.average(values, weights=s) if problem.fit_intercept else values

    vector = centred(np.random.default_rng(0).normal(size=len(s)))
    eigenvalue = 0.0
    for _ in range(_POWER_STEPS):
        if not vector.any():
            break
        vector = centred(problem.gram.expand(s * (vector / np.abs(vector).max())).scores)
        eigenvalue = float(np.abs(vector).max())
    unit, slope = np.float64(margin_unit(problem)), 1.0
    with np.errstate(divide="ignore", over="ignore"):
        if problem.penalty.has_loss:
            slope = abs(float(problem.penalty.loss.slopes(np.array([unit]))[0]))
        delta = float(unit / (slope * eigenvalue or 1))
        if problem.l1_ratio and problem.linear:
            sides = problem.y if problem.targets is None else np.sign(centred(problem.targets))
            pull = np.abs(problem.linear.combine(s * centred(sides))).max()
            first_weight = problem.l1_ratio / (slope * pull or 1)
            delta = max(first_weight, (1 - problem.l1_ratio) * delta / _FURTHEST_BACK)
        exponent = np.log10(delta)
    return 10.0 ** math.floor(np.clip(exponent - 0.5, -80, 80))
