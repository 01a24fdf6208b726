"""Both bounds for one problem, in the form that every model shares.

    minimise   ½‖w‖² + P(ξ) − r ρ     subject to   y (<w, x> − b) − ρ ≥ m − ξ,   ξ ≥ 0,   G w ≥ h
    maximise   mᵀλ + hᵀμ − ½‖Σ λ y x + Gᵀμ‖² − P*(λ)   subject to   yᵀλ = 0,   Σλ = r,   λ, μ ≥ 0

A problem without b has no yᵀλ = 0, and one without ρ no Σλ = r. By weak duality the second value,
at any feasible point, is below the first at any model; ``lower.py``, in the folder above, has the
three-line proof. Under a signed loss each margin's constraint is an equality, and ξ and λ are free.
Here nothing is estimated: λ is made feasible in rational arithmetic, and both
values are then enclosed in balls.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq

from svmqp._verify import elastic_net
from svmqp._verify.penalties import INFINITY, ExactPenalty, kth_largest, positive
from svmqp._verify.products import (
    ExactKernel,
    balls,
    features,
    kernel_times,
    rationals,
    squared_lengths,
    times,
)

#: The precision doubles until each bound's radius is this small, relative to the larger bound.
NARROW = 2.0**-64
BITS = (120, 240, 480, 960, 1920)  # With Arb's guard bits, the first fills two machine words.
_TINY_EXPONENT = -4000  # Two to this power is far below the square of any float64.


@dataclass(frozen=True, eq=False)
class ExactConstraints:
    """G w ≥ h, each row relaxed by ``tolerance`` (|h| + ‖G‖ ‖w‖), and its multipliers μ ≥ 0."""

    G: Any
    h: np.ndarray
    tolerance: float
    mu: np.ndarray


@dataclass(frozen=True, eq=False)
class ModelClaim:
    """A problem, a model and multipliers. In regression the constraints run over X twice."""

    X: Any
    kernel: ExactKernel
    y: np.ndarray  # ±1, as integers
    m: np.ndarray  # rationals
    s: np.ndarray
    r: fmpq | None
    has_intercept: bool
    penalty: Callable[[], ExactPenalty] | None  # Made anew at each precision. None: ξ = 0.
    has_w: bool  # On the columns of X, or on a polynomial kernel's monomials.
    coefficients: np.ndarray  # w, or else β, with w = Σ β K(x, ·)
    b: float
    lam: np.ndarray
    rho: float | None = 0.0  # None: the model does not say, and the best is used.
    rescale: bool = False  # (w, b, ρ) is known only up to a factor, and the best is used.
    constraints: ExactConstraints | None = None
    l1_ratio: float = 0.0  # Above zero, ``elastic_net`` gives the terms in place of both norms.

    @property
    def has_two_copies(self) -> bool:
        """Whether each row has two constraints, as in regression."""
        return len(self.y) > self.X.shape[0]


@dataclass(frozen=True, eq=False)
class Enclosure:
    """The bounds, each rounded outwards to a float, and the precision that they took."""

    primal: float
    dual: float
    relative_gap: float
    norm: arb  # ‖w‖²
    bits: int


_precision_lock = threading.RLock()


@contextmanager
def _precision(bits: int) -> Iterator[None]:
    """python-flint has one precision for the whole process, so threads take turns with it."""
    with _precision_lock, ctx.workprec(bits):
        yield


def _quiet(share: float) -> None:
    pass


def enclose(claim: ModelClaim, jobs: int = 1, show: Callable[[float], None] = _quiet) -> Enclosure:
    """The model's objective rounded up, and a lower bound on the optimum rounded down."""
    for bits in BITS:
        with _precision(bits):
            penalty = claim.penalty() if claim.penalty else None
            lam = feasible(claim, penalty)
            scores, norm, dual_norm, dual_w = _products(claim, lam, jobs, show)
            upper = objective(claim, scores - arb(claim.b), norm)
            lower = _dual(claim, penalty, lam, norm, dual_norm, dual_w)
            floor = _trivial_bound(claim, penalty)
            if floor is not None:
                lower = lower.max(floor)
            if _are_narrow(upper, lower):
                break
    with _precision(bits):
        gap = _relative_gap(upper.upper(), lower.lower(), floor)
        is_on_slacks = claim.r is None and not (penalty and penalty.is_signed)
        if is_on_slacks and upper.is_finite() and _costs_nothing(claim, scores, norm):
            gap = 0.0
        return Enclosure(above(upper), _below(lower), gap, norm, bits)


def _trivial_bound(claim: ModelClaim, penalty: ExactPenalty | None) -> arb | None:
    """P(0), which is the dual's value at λ = 0, and in ν-SVR where a row's two λ are equal."""
    if claim.r is not None and not claim.has_two_copies:
        return None
    return arb(0) if penalty is None else _least_penalty(claim, penalty)


def _least_penalty(claim: ModelClaim, penalty: ExactPenalty) -> arb:
    return penalty.value(balls(np.zeros(len(claim.s)))) if penalty.floor is None else penalty.floor


def _costs_nothing(claim: ModelClaim, scores: np.ndarray, norm: arb) -> bool:
    """With w = 0 and no slack the objective is P(0), the least there is, whatever that is."""
    return norm == 0 and all(_margins(claim, scores - arb(claim.b)) - claim.m >= 0)


def _are_narrow(*bounds: arb) -> bool:
    size = max(bound.abs_lower() if bound.is_finite() else arb(0) for bound in bounds)
    return all(bound.rad() <= NARROW * size and not bound.is_nan() for bound in bounds)


def objective(claim: ModelClaim, decisions: np.ndarray, norm: arb) -> arb:
    """The objective of a model with these values of <w, x> − b on the rows, and ‖w‖² = ``norm``."""
    margins = _margins(claim, decisions)
    if not _meets_constraints(claim, norm, arb(1)):
        return INFINITY
    if claim.penalty is None:
        return _hard_objective(claim, margins, norm)
    penalty, r = claim.penalty(), claim.r or 0
    shortfall = claim.m - margins
    if claim.rho is None and penalty.box is not None:
        # The best ρ is where the boxes of the violated constraints add up to r.
        rho = -kth_largest(shortfall, penalty.box.astype(float), float(r))
    else:
        rho = arb(claim.rho or 0)
    rest = penalty.value(shortfall if penalty.is_signed else positive(shortfall + rho)) - rho * r
    if claim.rescale and norm > 0:
        # t·(w, b, ρ) costs t²·norm/2 + t·rest, and this is the least of that over t ≥ 0.
        return -rest.min(0) * rest.min(0) / norm / 2
    return elastic_net.cost_of_weights(claim.coefficients, norm, claim.l1_ratio) + rest


def slacks(claim: ModelClaim) -> np.ndarray:
    """The model's ξ as floats, for a problem without ρ. No bound rests on them."""
    with _precision(BITS[1]):
        scores, *_ = _products(claim, rationals(np.zeros(len(claim.y))), 1, _quiet)
        shortfall = claim.m - _margins(claim, scores - arb(claim.b))
        return shortfall.astype(float).clip(0)


def _margins(claim: ModelClaim, decisions: np.ndarray) -> np.ndarray:
    """y (<w, x> − b) for each constraint."""
    return claim.y * (np.tile(decisions, 2) if claim.has_two_copies else decisions)


def _hard_objective(claim: ModelClaim, margins: np.ndarray, norm: arb) -> arb:
    least = reduce(arb.min, margins)
    # Dividing a classifier by its least margin makes it feasible. "Not ≤ 0" lets in a ball that
    # holds zero, whose quotient is NaN and so calls for more bits.
    is_scalable = (claim.m == 1).all() and not claim.l1_ratio
    if is_scalable and not least <= 0 and _meets_constraints(claim, norm, least):
        return norm / 2 / least / least
    surplus = reduce(arb.min, margins - claim.m)
    if surplus >= 0:
        return elastic_net.cost_of_weights(claim.coefficients, norm, claim.l1_ratio)
    if surplus < 0:
        return INFINITY
    return arb("nan")  # The ball holds zero, and more bits may decide.


def _relaxed(given: ExactConstraints, norm: arb) -> np.ndarray:
    """h, lowered by the tolerance within which a model counts as meeting each constraint."""
    lengths = np.sqrt(squared_lengths(given.G) * norm)
    return balls(given.h) - (balls(np.abs(given.h)) + lengths) * arb(given.tolerance)


def _just_met(claim: ModelClaim, given: ExactConstraints, norm: arb) -> np.ndarray:
    """h, lowered only as far as the model needs, and never by more than the tolerance."""
    reached = times(given.G, balls(claim.coefficients))
    limits = zip(balls(given.h), reached, _relaxed(given, norm), strict=True)
    return np.array([h.min(value).max(least) for h, value, least in limits])


def _meets_constraints(claim: ModelClaim, norm: arb, divisor: arb) -> bool:
    given = claim.constraints
    if given is None:
        return True
    return all(times(given.G, balls(claim.coefficients)) / divisor >= _relaxed(given, norm))


def feasible(claim: ModelClaim, penalty: ExactPenalty | None) -> np.ndarray:
    """Rationals near the claim's λ that meet the dual's constraints exactly."""
    if penalty and penalty.is_signed:
        return _feasible_with_signs(claim, penalty)
    box = penalty.box if penalty else None
    budget = penalty.budget if penalty else None
    lam = rationals(np.maximum(claim.lam, 0))
    if box is not None:
        lam = np.minimum(lam, box)
    # yᵀλ = 0 says that the two signs have equal sums, so each has half of any limit on Σλ.
    sides = [claim.y > 0, claim.y < 0] if claim.has_intercept else [claim.y != 0]
    limits = [lam[side].sum() for side in sides]
    limits += [limit / len(sides) for limit in (claim.r, budget) if limit is not None]
    total = min(limits)
    for side in sides:  # Scaling down stays inside the box.
        lam[side] *= total / lam[side].sum() if total else 0
    if claim.r is not None and total < claim.r / len(sides):
        lam += _top_up(claim, lam, box - lam, sides, claim.r / len(sides) - total)
    return lam


def _feasible_with_signs(claim: ModelClaim, penalty: ExactPenalty) -> np.ndarray:
    """Zero is within every λ's bounds, so the heavier sign of y·λ can be scaled down."""
    lam = rationals(claim.lam)
    for bound, nearer in ((penalty.box, np.minimum), (penalty.lowest, np.maximum)):
        if bound is not None:
            lam = nearer(lam, bound)
    if claim.has_intercept:
        sides = [claim.y * lam > 0, claim.y * lam < 0]
        sums = [abs(lam[side]).sum() for side in sides]
        for side, own in zip(sides, sums, strict=True):
            lam[side] *= min(sums) / own if own else 0
    return lam


def _top_up(
    claim: ModelClaim, lam: np.ndarray, room: np.ndarray, sides: list, lack: fmpq
) -> np.ndarray:
    """What to add to λ so that each side's sum rises by ``lack``, within each multiplier's room."""
    if claim.has_two_copies:  # Raising both of a row's multipliers leaves w as it is.
        preferred = np.tile(np.minimum(*np.split(room, 2)), 2)
    else:  # Any row but a support vector would cost one more column of the kernel.
        preferred = np.where(lam > 0, room, np.full(len(lam), fmpq(0)))
    added = np.full(len(lam), fmpq(0))
    for side in sides:
        shares = preferred[side] if preferred[side].sum() >= lack else room[side]
        assert shares.sum() >= lack, "r is more than the boxes hold"
        added[side] = shares * (lack / shares.sum())
    return added


def _products(
    claim: ModelClaim, lam: np.ndarray, jobs: int, show: Callable[[float], None]
) -> tuple[np.ndarray, arb, arb, np.ndarray | None]:
    """<w, x> for each row, ‖w‖², ‖v‖², and v = Σ λ y x + Gᵀμ itself if the model has a w."""
    X = claim.X
    dual_beta = (claim.y * lam).reshape(-1, X.shape[0]).sum(axis=0)  # Σ y λ for each row
    if not claim.has_w:
        V = np.column_stack([rationals(claim.coefficients), dual_beta])
        KV = kernel_times(claim.kernel, X, V, jobs, show)
        return KV[:, 0], KV[:, 0] @ V[:, 0], KV[:, 1] @ V[:, 1], None
    X = features(claim.kernel, X)
    w = balls(claim.coefficients)
    support = np.flatnonzero(dual_beta != 0)
    dual_w = times(X[support].T, balls(dual_beta[support]))
    show(0.5)
    if claim.constraints:
        dual_w += times(claim.constraints.G.T, balls(claim.constraints.mu.clip(0)))
    return times(X, w), w @ w, dual_w @ dual_w, dual_w


def _dual(
    claim: ModelClaim,
    penalty: ExactPenalty | None,
    lam: np.ndarray,
    norm: arb,
    dual_norm: arb,
    dual_w: Any,
) -> arb:
    """The dual's value at a feasible λ."""
    gain = arb(claim.m @ lam)
    if claim.constraints:
        gain += _just_met(claim, claim.constraints, norm) @ balls(claim.constraints.mu.clip(0))
    if claim.l1_ratio:
        share, of_weights = elastic_net.conjugate(dual_w, claim.l1_ratio)
        if not penalty:
            return gain * share - of_weights
        # P* is convex. Where it rests on the fit's δ, its chord from λ = 0 may be the closer bound.
        chord = share * penalty.conjugate(lam) - (1 - share) * _least_penalty(claim, penalty)
        return gain * share - of_weights - penalty.conjugate(lam * share).min(chord)
    if penalty:
        return gain - dual_norm / 2 - penalty.conjugate(lam)
    # With no slack, any multiple of (λ, μ) is feasible, and this is the value at the best one.
    # A larger norm only lowers it, so one that may be zero is replaced by a positive one.
    if not dual_norm > 0:
        dual_norm = dual_norm.upper().max(arb(2) ** _TINY_EXPONENT)
    return gain.max(0) * gain.max(0) / dual_norm / 2


def _relative_gap(upper: arb, lower: arb, floor: arb | None) -> float:
    if upper == lower:
        return 0.0
    scale = abs(upper).max(abs(lower)) if floor is None else upper - floor
    if not (upper > lower and scale > 0):
        return math.inf
    gap = above((upper - lower) / scale)
    if floor is None or gap == math.inf:
        return gap
    return min(gap, 1.0)  # The optimum is not below the floor.


def _below(x: arb) -> float:
    return -above(-x) + 0.0  # Adding zero turns −0 into 0.


def above(x: arb) -> float:
    """The least float that is certainly not below x."""
    if not x.is_finite():
        return math.inf
    nearest = float(x.upper())
    return nearest if arb(nearest) >= x else math.nextafter(nearest, math.inf)
