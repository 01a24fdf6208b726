"""The certificate: both bounds, their gap, and the KKT residuals."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmqp._certificate.lower import Bound, feasible, floor_of, lower_bound, with_closed_tube
from svmqp._certificate.point import Point, checked_point
from svmqp._certificate.upper import Model, model_of, multiple_of, rescaled, upper_bound
from svmqp._kernels.predict import Precision
from svmqp._pickles import public
from svmqp._problem.problem import Problem, checked_problem
from svmqp._rounding import UNIT, unwrapped

# Below this gap a model is left as it is.
_SETTLED = 1e-10
# The precision of the certificate's own scores, and that of prediction. Each step is taken only if
# rounding is what keeps the gap open. The first costs nothing until the model predicts.
_PRECISIONS = (
    (Precision.FAST, Precision.FAST),
    (Precision.FAST, Precision.CAREFUL),
    (Precision.CAREFUL, Precision.CAREFUL),
    (Precision.EXTENDED, Precision.EXTENDED),
)


@public
@dataclass(frozen=True)
class Residuals:
    """How far a point is from the KKT conditions. Each figure is relative, and zero at an optimum.

    Attributes
    ----------
    stationarity
        ‖w − Σ λ y x‖ / ‖w‖.
    primal_feasibility
        The hard margin's worst violation. Soft slacks are recomputed, so they have none.
    dual_feasibility
        The largest change that the repair made to λ, over the largest λ.
    complementarity
        Σ λ times each margin's surplus, plus the like term for the slacks, over the objective.
    """

    stationarity: float
    primal_feasibility: float
    dual_feasibility: float
    complementarity: float


@public
@dataclass(frozen=True)
class Certificate:
    """Proof that ``dual`` ≤ the optimum ≤ ``primal``.

    Attributes
    ----------
    primal : float
        At least the model's objective. It is infinite if the model breaks a hard constraint.
    dual : float
        The value of a feasible dual point.
    gap : float
        ``primal - dual``.
    relative_gap : float
        ``gap / (primal - P(0))``, or over the larger bound in size where the optimum is negative.
        It is infinite if the bounds cross.
    residuals : Residuals
    """

    primal: float
    dual: float
    gap: float
    relative_gap: float
    residuals: Residuals


@dataclass(frozen=True, eq=False)
class Proof:
    """A model and a dual point for one problem, with what they prove."""

    problem: Problem
    point: Point
    model: Model
    upper: float
    bound: Bound
    #: The gap that is wanted, and the step of ``_PRECISIONS`` that it has called for.
    tol: float
    step: int = 0

    @cached_property
    def gap(self) -> float:
        problem, model = self.problem, self.model
        # With w = 0 and no slack the objective is P(0), the least there is, however it rounds.
        at_origin = problem.nu is None and not model.coefficients.any() and self.upper < math.inf
        if at_origin and (model.margins - problem.margins >= problem.margin_rounding).all():
            return 0.0
        return relative_gap(problem, self.upper, self.bound.value)

    @cached_property
    def rounding(self) -> float:
        """About how much of the relative gap is allowance for rounding."""
        problem, model, lam = self.problem, self.model, self.bound.lam
        with np.errstate(over="ignore", invalid="ignore"):
            bare = upper_bound(problem, replace(model, margin_error=np.zeros(problem.n)))
            if self.upper == math.inf:
                return 1.0 if bare < math.inf else 0.0
            if problem.penalty.hard and lam.any():  # Here λ may be any multiple of the true one.
                lam = lam * (model.expansion.norm / max(abs(lam @ problem.margins), 1e-300))
            # A rescaled model has paid for the error in its margins by a longer w.
            allowance = max(self.upper - bare, float(lam @ model.margin_error))
        if problem.level or (problem.linear and model.precision < Precision.EXTENDED):
            allowance += UNIT * abs(model.b) * float(lam.sum())  # b itself had to be rounded.
        allowance += model.expansion.norm_error / 2 + self.bound.rounding
        scale = _scale(problem, self.upper, self.bound.value)
        return allowance / scale if scale > 0 else 0.0

    def limited_by_rounding(self, tol: float) -> bool:
        """Whether the allowance for rounding explains much of the gap, or alone exceeds ``tol``."""
        return self.rounding > min(self.gap / 10, tol)

    def best_with(self, other: Proof) -> Proof:
        """The better model of the two with the better dual point."""
        upper = min(self, other, key=Proof._badness)
        lower = self if self.bound.value > other.bound.value else other
        return replace(lower, model=upper.model, upper=upper.upper)

    def _badness(self) -> tuple[float, float]:
        """Of two models that break a hard constraint, the better gets fewer rows badly wrong."""
        problem, margins = self.problem, self.model.margins
        if problem.task == "classification":
            return self.upper, float(problem.weights @ (margins <= 0))
        return self.upper, problem.total_slack(margins)

    def certificate(self) -> Certificate:
        lower = self.bound.value
        return Certificate(self.upper, lower, self.upper - lower, self.gap, _residuals(self))


def relative_gap(problem: Problem, upper: Any, lower: Any) -> Any:
    with np.errstate(all="ignore"):
        scale = np.asarray(_scale(problem, upper, lower))
        # Bounds that cross disprove an assumption, such as a semidefinite kernel: no certificate.
        sound = (upper > lower) & (scale > 0) & (scale < math.inf)
        gap = np.where(sound, (upper - lower) / scale, math.inf)
    return unwrapped(np.where(upper == lower, 0.0, gap))


def _scale(problem: Problem, upper: float, lower: float) -> float:
    if floor_of(problem) == -math.inf:
        return unwrapped(np.maximum(abs(upper), abs(lower)))
    return upper - problem.baseline


def certify(problem: Problem, point: Point) -> Certificate:
    """Bound the optimum from any point, such as one from your own solver.

    The point need not be feasible. Its model gives the upper bound and its λ the lower bound, each
    after repair, so a bad point shows as a wide gap and never as a false one.

    Parameters
    ----------
    problem : Problem
    point : Point

    Returns
    -------
    Certificate

    Examples
    --------
    >>> problem = Problem([[-1.0], [1.0]], [-1, 1], C=0.25)
    >>> certify(problem, Point(w=[0.5], b=0.0, lam=[0.25, 0.25])).relative_gap < 1e-12
    True
    """
    point = checked_point(checked_problem(problem), point)
    return prove_as_given(problem.with_gram(problem.gram.with_cache(0)), point).certificate()


def prove_as_given(problem: Problem, point: Point, tol: float = _SETTLED) -> Proof:
    """The proof for a point's own model, computed as precisely as a gap of ``tol`` calls for."""
    return _precise_enough(_prove(problem, point, tol, 0), lambda proof: proof)


def prove_adjusted(problem: Problem, point: Point, tol: float = _SETTLED) -> Proof:
    """The proof for the model that a point leads to, with the best offsets and the best scale."""
    return with_best_scale(_prove(problem, replace(point, b=None, rho=None), tol, 0))


def prove_stack(stack: Problem, point: Point, b_interval: tuple[Any, Any], tol: float) -> Proof:
    """One proof for all the lines of a ``ProblemStack``. Each of its figures is an array.

    λ is not repaired. Outside its box it proves nothing, and any imbalance is counted against it.
    The point must give its offsets.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        model = model_of(stack, point, Precision.FAST, Precision.FAST)
        model = replace(model, b_interval=b_interval)
        bound = lower_bound(stack, point.lam, None, model, Precision.FAST)
        return Proof(stack, point, model, upper_bound(stack, model), bound, tol)


def with_best_scale(proof: Proof) -> Proof:
    """The proof with its model rescaled, if that helps. Its slack then says nothing about δ."""
    return _precise_enough(proof, _rescaled)


def _prove(problem: Problem, point: Point, tol: float, step: int) -> Proof:
    precision, prediction = _PRECISIONS[step]
    with np.errstate(over="ignore", invalid="ignore"):
        model = model_of(problem, point, precision, prediction)
        given = np.zeros(problem.n) if point.lam is None else point.lam
        bounded = problem
        if precision > Precision.FAST:
            bounded, given = with_closed_tube(problem, given)
        lam = feasible(bounded, given, problem.slacks(model.margins), point.delta)
        bound = lower_bound(bounded, lam, point.mu, model, precision)
        return Proof(problem, point, model, upper_bound(problem, model), bound, tol, step)


def _precise_enough(first: Proof, adjust: Callable[[Proof], Proof]) -> Proof:
    proof, tol = adjust(first), first.tol
    for step in range(first.step + 1, len(_PRECISIONS)):
        precision, prediction = _PRECISIONS[step]
        if precision == Precision.FAST:
            harmless = (tol if proof.gap > tol else max(tol, 1e-9)) / 10
            wanted = proof.gap > harmless and proof.rounding > harmless  # It is part of the gap.
        else:
            wanted = proof.gap > tol and proof.rounding > max(tol / 4, min(proof.gap, 1) / 10)
        if not wanted or prediction not in proof.problem.gram.precisions:
            break
        proof = adjust(_prove(proof.problem, proof.point, tol, step))
    return proof


def _rescaled(proof: Proof) -> Proof:
    problem, hard = proof.problem, proof.problem.penalty.hard
    if problem.spends_budget:
        return _or_without_w(proof)
    if not problem.is_scalable or (proof.gap <= _SETTLED and not hard):
        return proof
    with np.errstate(over="ignore", invalid="ignore"):
        model = rescaled(problem, proof.model, (proof.upper - proof.bound.value) / 3)
        if model is proof.model:
            return proof
        upper = upper_bound(problem, model)
    # A hard margin's bound is for the model scaled exactly, and this one is a little longer.
    whole = float(model.expansion.norm + model.expansion.norm_error) / 2 * (1 + 4 * UNIT)
    other = replace(proof, model=model, upper=max(upper, whole) if hard else upper)
    return other if hard or other.gap < proof.gap / 2 else proof


def _or_without_w(proof: Proof) -> Proof:
    """The proof with w = 0, if that is no worse.

    Where classes overlap, the largest slacks are least at w = 0. A w that is merely short costs in
    proportion to its length, so its proof would need twice the digits.
    """
    model = multiple_of(proof.problem, proof.model, 0.0)
    upper = upper_bound(proof.problem, model)
    return replace(proof, model=model, upper=upper) if upper <= proof.upper else proof


def _residuals(proof: Proof) -> Residuals:
    problem, model, lam = proof.problem, proof.model, proof.bound.lam
    penalty, beta = problem.penalty, problem.fold(problem.y * lam)
    if linear := problem.linear:
        w = linear.combine(beta)
        if problem.constraints:
            w = w + problem.constraints.G.T @ proof.bound.mu
        distance = float(np.linalg.norm(model.coefficients - w))
    elif np.array_equal(beta, model.coefficients):
        distance = 0.0
    else:
        scores = problem.gram.expand(beta).scores - model.expansion.scores
        distance = math.sqrt(max((beta - model.coefficients) @ scores, 0.0))
    xi, given = problem.slacks(model.margins), lam if proof.point.lam is None else proof.point.lam
    return Residuals(
        stationarity=_ratio(distance, np.maximum(np.sqrt(model.expansion.norm), distance)),
        primal_feasibility=float(xi.max()) if penalty.hard else 0.0,
        dual_feasibility=_ratio(np.abs(lam - given).max(axis=-1), np.abs(given).max(axis=-1)),
        complementarity=_ratio(_complementarity(problem, model, proof.bound), abs(proof.upper)),
    )


def _complementarity(problem: Problem, model: Model, bound: Bound) -> Any:
    """Σ λ times each margin's surplus, plus the like term for the slacks."""
    total = np.vecdot(bound.lam, np.maximum(model.margins - problem.margins, 0))
    if bound.delta is None:
        return total
    xi, costs = problem.slacks(model.margins), bound.delta * problem.weights
    with np.errstate(over="ignore", invalid="ignore"):
        return total + problem.penalty.loss.complementarity(xi, bound.lam, costs).sum(axis=-1)


def _ratio(part: Any, whole: Any) -> Any:
    """Zero where the whole is."""
    if isinstance(whole, np.ndarray):
        with np.errstate(all="ignore"):
            return np.where(whole > 0, part / whole, 0.0)
    return float(part) / float(whole) if whole > 0 else 0.0
