"""The certificate: both bounds, their gap, and the KKT residuals."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from svmqp._certificate.lower import Bound, feasible, lower_bound
from svmqp._certificate.point import Point, checked_point
from svmqp._certificate.upper import Model, model_of, rescaled, upper_bound
from svmqp._pickles import public
from svmqp._problem.problem import Problem, checked_problem

# Below this gap a model is left as it is.
_SETTLED = 1e-10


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
        Σ λ·max(0, y f(x) − 1), plus the like term for the slacks, over the objective.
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
        The model's objective. It is infinite if a hard-margin model does not separate the rows.
    dual : float
        The value of a feasible dual point.
    gap : float
        ``primal - dual``.
    relative_gap : float
        ``gap / (primal - C·F(0))``.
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
    model: Model
    upper: float
    bound: Bound
    repair: float = 0.0

    @property
    def gap(self) -> float:
        return relative_gap(self.problem, self.upper, self.bound.value)

    def limited_by_rounding(self, tol: float) -> bool:
        """Whether the allowance for rounding explains much of the gap, or alone exceeds ``tol``."""
        problem, lam = self.problem, self.bound.lam
        rounding = self.model.expansion.norm_error + float(lam @ self.model.margin_error)
        rounding += problem.gram.expand(problem.y * lam).norm_error
        return rounding > min((self.upper - self.bound.value) / 30, tol * abs(self.upper))

    def best_with(self, other: Proof) -> Proof:
        """The better model of the two with the better dual point."""
        upper = self if self.upper <= other.upper else other
        lower = self if self.bound.value > other.bound.value else other
        return replace(lower, model=upper.model, upper=upper.upper)

    def certificate(self) -> Certificate:
        lower = self.bound.value
        return Certificate(self.upper, lower, self.upper - lower, self.gap, _residuals(self))


def relative_gap(problem: Problem, upper: float, lower: float) -> float:
    if not math.isfinite(upper):
        return math.inf
    scale = upper - (0.0 if problem.penalty.hard else problem._cost(0.0))
    # Bounds that cross disprove an assumption, such as a semidefinite kernel: no certificate.
    return abs(upper - lower) / scale if scale > 0 else 0.0


def certify(problem: Problem, point: Point) -> Certificate:
    """Bound the optimum from any point, such as one from your own solver.

    The point need not be feasible. Its model gives the upper bound and its λ the lower bound, each
    after repair, so a bad point shows as a wide gap and never as a false one.

    Examples
    --------
    >>> problem = Problem([[-1.0], [1.0]], [-1, 1], C=0.25)
    >>> certify(problem, Point(w=[0.5], b=0.0, lam=[0.25, 0.25])).relative_gap < 1e-12
    True
    """
    return prove_as_given(problem, checked_point(checked_problem(problem), point)).certificate()


def prove_as_given(problem: Problem, point: Point) -> Proof:
    """The proof for a point's own model."""
    with np.errstate(over="ignore", invalid="ignore"):
        model = model_of(problem, point)
        given = np.zeros(problem.n) if point.lam is None else point.lam
        lam = feasible(problem, given, point.delta)
        slack = problem.penalty.total_slack(model.margins, problem.weights)
        bound = lower_bound(problem, lam, slack)
        repair = _ratio(np.abs(lam - given).max(), np.abs(given).max())
        return Proof(problem, model, upper_bound(problem, model), bound, repair)


def prove_adjusted(problem: Problem, point: Point) -> Proof:
    """The proof for the model that a point leads to: the best b, and a stretch where that helps."""
    return with_best_scale(prove_as_given(problem, replace(point, b=None)))


def with_best_scale(proof: Proof) -> Proof:
    """The proof with its model rescaled, if that helps. Its slack then says nothing about δ."""
    problem = proof.problem
    if proof.gap <= _SETTLED and not problem.penalty.hard:
        return proof
    with np.errstate(over="ignore", invalid="ignore"):
        model = rescaled(problem, proof.model)
        other = replace(proof, model=model, upper=upper_bound(problem, model))
    return other if problem.penalty.hard or other.gap < proof.gap / 2 else proof


def _residuals(proof: Proof) -> Residuals:
    problem, model, lam = proof.problem, proof.model, proof.bound.lam
    penalty, beta = problem.penalty, problem.y * proof.bound.lam
    if linear := problem.linear:
        distance = float(np.linalg.norm(model.coefficients - linear.combine(beta)))
    elif np.array_equal(beta, model.coefficients):
        distance = 0.0
    else:
        scores = problem.gram.expand(beta).scores - model.expansion.scores
        distance = math.sqrt(max((beta - model.coefficients) @ scores, 0.0))
    xi = np.maximum(1 - model.margins, 0)
    slackness = float(lam @ np.maximum(model.margins - 1, 0))
    if proof.bound.delta is not None:
        with np.errstate(over="ignore", invalid="ignore"):
            slope = proof.bound.delta * penalty.sigma * problem.weights * xi ** (penalty.sigma - 1)
            slackness += float(np.abs(slope - lam) @ xi)
    return Residuals(
        stationarity=_ratio(distance, max(math.sqrt(model.expansion.norm), distance)),
        primal_feasibility=float(xi.max()) if penalty.hard else 0.0,
        dual_feasibility=proof.repair,
        complementarity=_ratio(slackness, abs(proof.upper)),
    )


def _ratio(part: float, whole: float) -> float:
    return float(part) / float(whole) if whole > 0 else 0.0
