"""The certificate: both bounds for one point, and their gap.

``_prove`` is the whole of it: score the model, repair λ, and take the two bounds. The rest of this
file decides how precisely to do that, and whether a multiple of the model does better.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmqp._certificate import residuals
from svmqp._certificate.assumptions import assumptions
from svmqp._certificate.constant import (
    bounds_less_constant,
    is_hidden_by_constant,
    without_constant,
)
from svmqp._certificate.lower import Bound, lower_bound
from svmqp._certificate.model import ScoredModel, model_of, multiple_of
from svmqp._certificate.point import Point, checked_point
from svmqp._certificate.repair import feasible, with_closed_tube
from svmqp._certificate.rescaling import rescaled
from svmqp._certificate.upper import upper_bound
from svmqp._kernels.predict import Precision
from svmqp._pickles import public
from svmqp._problem.problem import Problem, checked_problem
from svmqp._problem.tasks import TASKS
from svmqp._rounding import UNIT, unwrapped

# Below this gap, or below the tolerance, a model is left as it is.
_SETTLED = 1e-10
# The precision of the certificate's own scores, and that of prediction. Each step is taken only if
# rounding is what keeps the gap open. The first costs nothing until the model predicts.
_PRECISIONS = (
    (Precision.FAST, Precision.FAST),
    (Precision.FAST, Precision.CAREFUL),
    (Precision.CAREFUL, Precision.CAREFUL),
    (Precision.EXTENDED, Precision.EXTENDED),
)
# Rounding is blamed for a gap once it makes up this share of it. A smaller share would spend more
# precise proofs on points that are simply unfinished.
_BLAMED_SHARE = 1 / 10
# A certified model predicts in plain float64 if that adds less than this to its gap.
_HARMLESS = 1e-10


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
        Under a signed loss, the least value that P can have stands for P(0).
        It is infinite if the bounds cross. Where the rounding of a large P(0) would hide it, it
        comes from bounds that leave P(0) out, and is smaller than that quotient.
    residuals : Residuals
    assumes : tuple of str
        What the bounds take on trust about this problem, such as that a large precomputed matrix
        is semidefinite. It is empty for the built-in penalties and kernels.
    """

    primal: float
    dual: float
    gap: float
    relative_gap: float
    residuals: Residuals
    assumes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Proof:
    """A model and a dual point for one problem, with what they prove."""

    problem: Problem
    point: Point
    model: ScoredModel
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
        at_origin = at_origin and not problem.penalty.is_signed
        if at_origin and (model.margins - problem.margins >= problem.margin_rounding).all():
            return 0.0
        return relative_gap(*self.sharpest_bounds)

    @cached_property
    def sharpest_bounds(self) -> tuple[Problem, float, float]:
        """A problem and two bounds that give the relative gap. They leave out a large P(0)."""
        problem = self.problem
        is_hidden = is_hidden_by_constant(problem, self.upper, self.tol)
        plain = without_constant(problem) if is_hidden else None
        whole = problem, self.upper, self.bound.value
        if plain is None:
            return whole
        with np.errstate(over="ignore", invalid="ignore"):
            less_constant = plain, *bounds_less_constant(problem, plain, self.model, self.bound)
        return min(less_constant, whole, key=lambda bounds: relative_gap(*bounds))

    @property
    def above_baseline(self) -> tuple[float, float]:
        """The upper and the lower bound, each less P(0)."""
        judged, upper, lower = self.sharpest_bounds
        return upper - judged.baseline, lower - judged.baseline

    @cached_property
    def rounding(self) -> float:
        """About how much of the relative gap is allowance for rounding."""
        problem, model, lam = self.problem, self.model, self.bound.lam
        with np.errstate(over="ignore", invalid="ignore"):
            # The upper bound as it would be if the margins were exact.
            bare = upper_bound(problem, replace(model, margin_error=np.zeros(problem.n)))
            if self.upper == math.inf:
                return 1.0 if bare < math.inf else 0.0
            if problem.penalty.hard and lam.any() and not problem.l1_ratio:
                # Here λ may be any multiple of the true one.
                lam = lam * (model.expansion.norm / max(abs(lam @ problem.margins), 1e-300))
            # A rescaled model has paid for the error in its margins by a longer w.
            allowance = max(self.upper - bare, float(np.abs(lam) @ model.margin_error))
        if problem.level or (problem.linear and model.precision < Precision.EXTENDED):
            allowance += UNIT * abs(model.b) * float(np.abs(lam).sum())  # b had to be rounded.
        allowance += model.expansion.norm_error / 2 + self.bound.rounding
        scale = _scale(problem, self.upper, self.bound.value)
        return allowance / scale if scale > 0 else 0.0

    def limited_by_rounding(self, tol: float) -> bool:
        """Whether the allowance for rounding explains much of the gap, or alone exceeds ``tol``."""
        return self.rounding > min(_BLAMED_SHARE * self.gap, tol)

    def best_with(self, other: Proof) -> Proof:
        """The better model of the two with the better dual point."""
        primal = min(self, other, key=Proof._model_rank)
        dual = self if self.above_baseline[1] > other.above_baseline[1] else other
        return replace(dual, model=primal.model, upper=primal.upper)

    def _model_rank(self) -> tuple[float, float]:
        """Of two models that break a hard constraint, the better gets fewer rows badly wrong."""
        problem, margins = self.problem, self.model.margins
        upper, _ = self.above_baseline
        if TASKS[problem.task].has_classes:
            return upper, float(problem.weights @ (margins <= 0))
        return upper, problem.total_slack(margins)

    def certificate(self) -> Certificate:
        problem, model, bound = self.problem, self.model, self.bound
        kkt = Residuals(
            stationarity=residuals.stationarity(problem, model, bound),
            primal_feasibility=residuals.primal_feasibility(problem, model),
            dual_feasibility=residuals.dual_feasibility(self.point.lam, bound.lam),
            complementarity=residuals.complementarity(problem, model, bound, self.upper),
        )
        gap = self.upper - bound.value
        return Certificate(self.upper, bound.value, gap, self.gap, kkt, assumptions(problem))


def relative_gap(problem: Problem, upper: Any, lower: Any) -> Any:
    with np.errstate(all="ignore"):
        scale = np.asarray(_scale(problem, upper, lower))
        # Bounds that cross disprove an assumption, such as a semidefinite kernel: no certificate.
        sound = (upper > lower) & (scale > 0) & (scale < math.inf)
        gap = np.where(sound, (upper - lower) / scale, math.inf)
    return unwrapped(np.where(upper == lower, 0.0, gap))


def _scale(problem: Problem, upper: float, lower: float) -> float:
    """What the gap is a share of."""
    if problem.is_homogeneous:  # The optimum is negative.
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
        for_dual = problem
        if precision > Precision.FAST:
            for_dual, given = with_closed_tube(problem, given)
        lam = feasible(for_dual, given, problem.slacks(model.margins), point.delta)
        bound = lower_bound(for_dual, lam, point.mu, model, precision)
        return Proof(problem, point, model, upper_bound(problem, model), bound, tol, step)


def _precise_enough(first: Proof, adjust: Callable[[Proof], Proof]) -> Proof:
    """The adjusted proof, made again at each higher precision while that is likely to help."""
    proof = adjust(first)
    for step in range(first.step + 1, len(_PRECISIONS)):
        precision, prediction = _PRECISIONS[step]
        if not _is_worth(proof, precision) or prediction not in proof.problem.gram.precisions:
            break
        proof = adjust(_prove(proof.problem, proof.point, proof.tol, step))
    return proof


def _is_worth(proof: Proof, precision: Precision) -> bool:
    """Whether rounding matters enough for the next step, whose scores have this precision."""
    gap, tol = proof.gap, proof.tol
    if precision == Precision.FAST:  # Only prediction gets slower, so a little is reason enough.
        harmless = _BLAMED_SHARE * tol
        if gap <= tol:
            harmless = max(harmless, _HARMLESS)
        return gap > harmless and proof.rounding > harmless  # The gap is the cheaper to test.
    return gap > tol and proof.rounding > max(tol / 4, _BLAMED_SHARE * min(gap, 1))


def _rescaled(proof: Proof) -> Proof:
    problem, hard = proof.problem, proof.problem.penalty.hard
    if problem.spends_budget:
        return _or_without_w(proof)
    if not problem.is_scalable or (proof.gap <= max(proof.tol, _SETTLED) and not hard):
        return proof
    # A model that is no longer Σ λ y x is worth having only if it halves the gap. A multiple that
    # is not expected to gain a third of it is not even scored.
    with np.errstate(over="ignore", invalid="ignore"):
        judged, above, below = proof.sharpest_bounds
        model = rescaled(judged, proof.model, least_gain=(above - below) / 3)
        if model is proof.model:
            return proof
        upper = upper_bound(problem, model)
    if hard:
        # That bound is for the model scaled exactly, and this one is a little longer. The sum and
        # the product round once each, and two more are to spare.
        own = float(model.expansion.norm + model.expansion.norm_error) / 2 * (1 + 4 * UNIT)
        return replace(proof, model=model, upper=max(upper, own))
    other = replace(proof, model=model, upper=upper)
    return other if other.gap < proof.gap / 2 else proof


def _or_without_w(proof: Proof) -> Proof:
    """The proof with w = 0, if that is no worse.

    Where classes overlap, the largest slacks are least at w = 0. A w that is merely short costs in
    proportion to its length, so its proof would need twice the digits.
    """
    model = multiple_of(proof.problem, proof.model, 0.0)
    other = replace(proof, model=model, upper=upper_bound(proof.problem, model))
    if other.upper > proof.upper:
        return proof
    # Where rounding is all that holds the model back, more precise sums will prove it.
    if other.gap > proof.tol and proof.limited_by_rounding(proof.tol):
        return proof
    return other
