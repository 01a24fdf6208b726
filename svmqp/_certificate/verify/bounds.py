"""Both bounds for one problem, in the form that every model shares.

    minimise   ½‖w‖² + P(ξ) − r ρ     subject to   y (<w, x> − b) − ρ ≥ m − ξ,   ξ ≥ 0,   G w ≥ h
    maximise   mᵀλ + hᵀμ − ½‖Σ λ y x + Gᵀμ‖² − P*(λ)   subject to   yᵀλ = 0,   Σλ = r,   λ, μ ≥ 0

A problem without b has no yᵀλ = 0, and one without ρ no Σλ = r. By weak duality the second value,
at any feasible point, is below the first at any model.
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

from svmqp._certificate.verify.penalties import INFINITY, ExactPenalty, kth_largest, positive
from svmqp._certificate.verify.products import (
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


@dataclass(frozen=True, eq=False)
class Constraints:
    """G w ≥ h, each row relaxed by ``tolerance`` (|h| + ‖G‖ ‖w‖), and its multipliers μ ≥ 0."""

    G: Any
    h: np.ndarray
    tolerance: float
    mu: np.ndarray


@dataclass(frozen=True, eq=False)
class Claim:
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
    constraints: Constraints | None = None


@dataclass(frozen=True, eq=False)
class Enclosure:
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


def enclose(claim: Claim, jobs: int = 1, show: Callable[[float], None] = _quiet) -> Enclosure:
    """The model's objective rounded up, and a lower bound on the optimum rounded down."""
    # The dual is P(0) at λ = 0, and in regression with ρ at equal multipliers for each row.
    has_floor = claim.r is None or len(claim.y) > claim.X.shape[0]
    for bits in BITS:
        with _precision(bits):
            penalty = claim.penalty and claim.penalty()
            lam = feasible(claim, penalty)
            scores, norm, dual_norm = _products(claim, lam, jobs, show)
            upper = objective(claim, scores - arb(claim.b), norm)
            floor = penalty.value(balls(0 * claim.s)) if penalty else arb(0)
            lower = _dual(claim, penalty, lam, norm, dual_norm)
            lower = lower.max(floor) if has_floor else lower
            size = max(x.abs_lower() if x.is_finite() else arb(0) for x in (upper, lower))
            if all(x.rad() <= NARROW * size and not x.is_nan() for x in (upper, lower)):
                break
    with _precision(bits):
        gap = _relative_gap(upper.upper(), lower.lower(), floor if has_floor else None)
        return Enclosure(above(upper), -above(-lower) + 0.0, gap, norm, bits)


def objective(claim: Claim, decisions: np.ndarray, norm: arb) -> arb:
    """The objective of a model with these values of <w, x> − b on the rows, and ‖w‖² = ``norm``."""
    values = claim.y * np.resize(decisions, len(claim.y))
    if not _meets_constraints(claim, norm, arb(1)):
        return INFINITY
    if claim.penalty is None:
        return _hard_objective(claim, values, norm)
    r, shortfall = claim.r or 0, claim.m - values
    penalty = claim.penalty()
    if claim.rho is None and penalty.box is not None:
        # The best ρ is where the boxes of the violated constraints add up to r.
        rho = -kth_largest(shortfall, penalty.box.astype(float), float(r))
    else:
        rho = arb(claim.rho or 0)
    rest = penalty.value(positive(shortfall + rho)) - rho * r
    if claim.rescale and norm > 0:  # t (w, b, ρ) costs t² norm / 2 + t rest.
        return -rest.min(0) * rest.min(0) / norm / 2
    return norm / 2 + rest


def slacks(claim: Claim) -> np.ndarray:
    """The model's ξ as floats, for a problem without ρ. No bound rests on them."""
    with _precision(BITS[1]):
        scores = _products(claim, 0 * claim.m, 1, _quiet)[0] - arb(claim.b)
        return (claim.m - claim.y * np.resize(scores, len(claim.y))).astype(float).clip(0)


def _hard_objective(claim: Claim, values: np.ndarray, norm: arb) -> arb:
    least, surplus = reduce(arb.min, values), reduce(arb.min, values - claim.m)
    # Dividing a classifier by its least margin makes it feasible.
    if (claim.m == 1).all() and not least <= 0 and _meets_constraints(claim, norm, least):
        return norm / 2 / least / least
    return norm / 2 if surplus >= 0 else INFINITY if surplus < 0 else arb("nan")


def _relaxed(given: Constraints, norm: arb) -> np.ndarray:
    lengths = np.sqrt(squared_lengths(given.G) * norm)
    return balls(given.h) - (balls(np.abs(given.h)) + lengths) * arb(given.tolerance)


def _meets_constraints(claim: Claim, norm: arb, divisor: arb) -> bool:
    if not (given := claim.constraints):
        return True
    return all(times(given.G, balls(claim.coefficients)) / divisor >= _relaxed(given, norm))


def feasible(claim: Claim, penalty: ExactPenalty | None) -> np.ndarray:
    """Rationals near the claim's λ that meet the dual's constraints exactly."""
    box, budget = (penalty.box, penalty.budget) if penalty else (None, None)
    lam = rationals(np.maximum(claim.lam, 0))
    lam = lam if box is None else np.minimum(lam, box)
    sides = [claim.y > 0, claim.y < 0] if claim.has_intercept else [claim.y != 0]
    # Scaling down stays inside the box.
    limits = [lam[side].sum() for side in sides]
    limits += [limit / len(sides) for limit in (claim.r, budget) if limit is not None]
    total = min(limits)
    for side in sides:
        lam[side] *= total / lam[side].sum() if total else 0
    if claim.r is not None and (lack := claim.r / len(sides) - total):
        lam += _top_up(claim, lam, box - lam, sides, lack)
    return lam


def _top_up(claim: Claim, lam: np.ndarray, room: np.ndarray, sides: list, lack: fmpq) -> np.ndarray:
    """Add ``lack`` to each side's sum, within each multiplier's room."""
    # Raising both of a regression row's multipliers leaves w as it is. Otherwise the support
    # vectors go first, since any other row costs one more column of the kernel.
    twice = len(lam) > claim.X.shape[0]
    first = np.tile(np.minimum(*np.split(room, 2)), 2) if twice else room * (lam > 0).astype(int)
    added = 0 * room
    for side in sides:
        shares = first[side] if first[side].sum() >= lack else room[side]
        assert shares.sum() >= lack, "r is more than the boxes hold"
        added[side] = shares * (lack / shares.sum())
    return added


def _products(
    claim: Claim, lam: np.ndarray, jobs: int, show: Callable[[float], None]
) -> tuple[np.ndarray, arb, arb]:
    """<w, x> for each row, ‖w‖², and ‖Σ λ y x + Gᵀμ‖²."""
    X, dual_beta = claim.X, (claim.y * lam).reshape(-1, claim.X.shape[0]).sum(axis=0)
    if not claim.has_w:
        V = np.column_stack([rationals(claim.coefficients), dual_beta])
        KV = kernel_times(claim.kernel, X, V, jobs, show)
        return KV[:, 0], KV[:, 0] @ V[:, 0], KV[:, 1] @ V[:, 1]
    X = features(claim.kernel, X)
    w, support = balls(claim.coefficients), np.flatnonzero(dual_beta != 0)
    dual_w = times(X[support].T, balls(dual_beta[support]))
    show(0.5)
    if claim.constraints:
        dual_w += times(claim.constraints.G.T, balls(claim.constraints.mu.clip(0)))
    return times(X, w), w @ w, dual_w @ dual_w


def _dual(
    claim: Claim, penalty: ExactPenalty | None, lam: np.ndarray, norm: arb, dual_norm: arb
) -> arb:
    gain = arb(claim.m @ lam)
    if claim.constraints:
        gain += _relaxed(claim.constraints, norm) @ balls(claim.constraints.mu.clip(0))
    if penalty:
        return gain - dual_norm / 2 - penalty.conjugate(lam)
    # With no slack, any multiple of (λ, μ) is feasible, and this is the value at the best one.
    dual_norm = dual_norm if dual_norm > 0 else dual_norm.upper().max(arb(2) ** -4000)
    return gain.max(0) * gain.max(0) / dual_norm / 2


def _relative_gap(upper: arb, lower: arb, floor: arb | None) -> float:
    if upper == lower:
        return 0.0
    scale = abs(upper).max(abs(lower)) if floor is None else upper - floor
    gap = above((upper - lower) / scale) if upper > lower and scale > 0 else math.inf
    # The optimum is not below the floor, so no finite objective has a gap above one.
    return gap if floor is None or gap == math.inf else min(gap, 1.0)


def above(x: arb) -> float:
    """The least float that is certainly not below x."""
    if not x.is_finite():
        return math.inf
    nearest = float(x.upper())
    return nearest if arb(nearest) >= x else math.nextafter(nearest, math.inf)
