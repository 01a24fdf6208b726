"""Polish: guess the active set, and solve its KKT system. It gives true zeros and last digits.

The free constraints hold with equality, y <w, x> − B c = m − ξ(λ), beside Bᵀλ = r. Rows that a step
takes out of their bounds are pinned, and pinned rows on the wrong side of the margin are freed.
Constraints on w are rows with no slack, and those that are active hold with equality too.
"""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from svmqp._certificate.certificate import Proof, prove_adjusted
from svmqp._certificate.lower import with_closed_tube
from svmqp._certificate.point import Point
from svmqp._penalties.base import Penalty
from svmqp._resources import memory_shortage
from svmqp._solvers.active_constraints import ActiveConstraints
from svmqp._solvers.contract import Limits
from svmqp._solvers.delta import DeltaSteering
from svmqp._solvers.interior.systems import ConstrainedSystem, System, TallSystem, WideSystem
from svmqp._solvers.scales import margin_unit

_ROUNDS = 15
# A pull towards the given λ, which picks one solution when there are many.
_PROXIMITY = 1e-10
# Margins and relative multipliers within this of their limits are on them.
_ON_LIMIT = 1e-13
# A multiplier below this share of the largest is an interior point's remainder.
_NEGLIGIBLE = 1e-7
# Gaps below this differ only in their allowance for rounding.
_EXACT = 1e-10
# A certified point with true zeros gains only digits, which are worth this many entries of K.
_CHEAP = 2e5
_LARGEST_SYSTEM = 6000


def polished(proof: Proof, limits: Limits, already_definite: bool) -> Proof:
    """A proof with a definite support, if one can be had that is no worse."""
    problem = proof.problem
    if not (proof.gap < 0.5 and proof.bound.lam.any()):
        return proof
    if already_definite and limits.is_content_with(proof.gap):
        return proof
    with np.errstate(all="ignore"):
        active = _ActiveSet(proof)
        # A careful sum cannot be updated, so each costs the whole support.
        careful = proof.model.precision > 0 and not problem.linear
        columns = np.count_nonzero(active.lam if careful else active.free)
        entries = problem.n * columns + (problem.width**2 if problem.constraints else 0)
        if already_definite and proof.gap <= limits.tol and entries > _CHEAP:
            return proof
        snapped, exact = active.point(), proof
        if problem.is_native and _is_power(problem.penalty):
            with suppress(np.linalg.LinAlgError, MemoryError):
                exact = prove_adjusted(problem, active.solved(limits), limits.tol)
        if exact is not proof and exact.gap <= max(proof.gap, min(_EXACT, limits.tol)):
            return exact
        rough = prove_adjusted(problem, snapped, limits.tol)
        rough = min(rough, exact, key=lambda each: (each is proof, each.gap))
    return rough if rough.gap <= max(proof.gap, limits.tol) else proof


def _is_power(penalty: Penalty) -> bool:
    """The KKT system is written for the losses ξ^σ. Other answers only lose their remainders."""
    return penalty.has_loss and penalty.loss.is_power


class _ActiveSet:
    """Each row has λ = 0, or is ``full`` with λ = δ·s, or is ``free`` with its equation to meet."""

    def __init__(self, proof: Proof) -> None:
        problem, lam = with_closed_tube(proof.problem, proof.bound.lam)
        self.problem = problem
        self.penalty, self.y = problem.penalty, problem.y
        self.s = np.ones(problem.n) if self.penalty.hard else problem.weights
        model = proof.model
        self.model, self.precision = model.coefficients, model.expansion.precision
        self.surplus = model.margins - problem.margins
        centred_b = -problem.gram.offset(self.model, -model.b)
        self.offsets = np.array([centred_b, model.rho][: len(problem.r)])
        self.unit = margin_unit(problem)
        if problem.is_homogeneous:
            self.unit = abs(self.offsets[-1]) or 1.0
        self.delta = proof.bound.delta or np.inf
        share = lam / self.s
        self.scale = float(share.max())
        # Of a multiplier and its slack, the smaller is the one that is heading for zero.
        used = share / self.scale > self.surplus / self.unit
        if not _is_power(self.penalty):  # A slack may then cost nothing.
            used &= share > _NEGLIGIBLE * self.scale
        self.full = np.zeros(problem.n, dtype=bool)
        if self.penalty.boxed:
            self.full = 1 - share / self.delta < -self.surplus / self.unit
        self.free = used & ~self.full
        self.lam = lam
        self.on_w = ActiveConstraints(proof, self.scale / self.unit)
        self._pin()

    def _pin(self) -> None:
        self.lam = np.where(self.free, self.lam, np.where(self.full, self.delta * self.s, 0.0))

    def point(self) -> Point:
        w = self.model if self.problem.linear else None
        lam = np.where(self.lam > _ON_LIMIT * self.scale * self.s, self.lam, 0.0)
        if not np.isfinite(self.lam).all() or not np.isfinite(self.model).all():
            raise np.linalg.LinAlgError("The polish diverged.")
        point = Point(w=w, lam=lam, delta=self.delta if self.penalty.has_delta else None)
        return self.on_w.added_to(point)

    def solved(self, limits: Limits) -> Point:
        steering = DeltaSteering(self.problem) if self.penalty.moves_delta else None
        for _ in range(_ROUNDS):
            if limits.seconds_left() <= 0:
                break
            before = self.lam, self.model, self.offsets, self.surplus
            mu = self.on_w.mu
            self._newton()
            if self._release(before[0]) | self.on_w.release():
                self.on_w.restore(mu)
                self.lam, self.model, self.offsets, self.surplus = before
                self._pin()
                continue
            admitted = self._admit() | self.on_w.admit(self.model)
            settled = not admitted and self._equations_hold()
            if steering:
                settled &= not self._move_delta(steering)
            if settled:
                break
        return self.point()

    def _newton(self) -> None:
        problem, linear = self.problem, self.problem.linear
        for mask in [each for each, _ in problem.groups] or [np.ones(problem.n, dtype=bool)]:
            if not (self.free & mask).any():  # Something has to fix an offset, and its equality.
                nearest = np.argmin(np.where(mask, np.abs(self.surplus), np.inf))
                self.free[nearest], self.full[nearest] = True, False
        rows = np.flatnonzero(self.free)
        system, lam = self._system(rows), self.lam.copy()
        xi, D, lam[rows] = self._slack_line(rows, lam[rows])
        pinned = np.where(self.free, 0.0, lam)
        pinned_w = linear.combine(problem.fold(self.y * pinned)) if linear else 0.0
        if isinstance(system, TallSystem):
            model, surplus = self.model - pinned_w, self.surplus[rows]
        else:
            model, surplus = system.first_model(lam[rows]), self._surplus(self._scores(lam))[rows]
        diagonal = problem.gram.diagonal[rows % problem.gram.n]
        stiffness = min(float(diagonal.mean()) or np.inf, self.unit / self.scale)
        proximity = np.append(stiffness / self.s[rows] * self.s[rows].min(), self.on_w.compliance())
        unknowns = np.append(lam[rows], self.on_w.mu[self.on_w.active])
        D = np.append(np.broadcast_to(D, len(rows)), np.zeros(len(unknowns) - len(rows)))
        system.factor(D + _PROXIMITY * proximity)
        R = np.append(-xi - surplus, self.on_w.shortfalls(self.model))
        moved, r = np.zeros_like(model), problem.r - pinned @ problem.B
        for _ in range(3):
            step = system.solve(R, unknowns, model + moved, r)
            R, moved = R - step.margins - D * step.lam, moved + step.model
            unknowns += step.lam
            self.offsets = self.offsets + step.offsets
        lam[rows] = unknowns[: len(rows)]
        self.lam = lam
        self.on_w.take(unknowns[len(rows) :])
        if linear:
            self.model = (
                self.model if isinstance(system, TallSystem) else model + pinned_w
            ) + moved
        self.surplus = self._surplus(linear.scores(self.model) if linear else self._scores(lam))

    def _scores(self, lam: np.ndarray) -> np.ndarray:
        return self.problem.gram.expand(self.problem.fold(self.y * lam), self.precision).scores

    def _surplus(self, scores: np.ndarray) -> np.ndarray:
        problem = self.problem
        return self.y * problem.unfold(scores) - problem.B @ self.offsets - problem.margins

    def _system(self, free: np.ndarray) -> System:
        problem, linear = self.problem, self.problem.linear
        rows, y, B = free % problem.gram.n, self.y[free], problem.B[free]
        tall = linear is not None and bool(linear.d <= max(len(rows), 200) or problem.constraints)
        size = linear.d if linear and tall else len(rows)
        if size > _LARGEST_SYSTEM or memory_shortage(24 * size**2):
            raise MemoryError
        if linear and problem.constraints and self.on_w.active.any():
            G = problem.constraints.G[self.on_w.active]
            return ConstrainedSystem(linear.subset(rows), y, B, G)
        if linear and tall:
            return TallSystem(linear.subset(rows), y, B)
        return WideSystem(problem.gram.square(rows), y, B, linear and linear.subset(rows))

    def _slack_line(
        self, rows: np.ndarray, lam: np.ndarray
    ) -> tuple[np.ndarray | float, np.ndarray | float, np.ndarray]:
        """ξ, dξ/dλ and λ at a point of λ = δ σ s ξ^(σ−1), reached from the side that is smooth."""
        sigma = self.penalty.loss.sigma
        if sigma == 1:
            return 0.0, 0.0, lam
        cost = self.delta * sigma * self.s[rows]
        if sigma <= 2:
            ratio, power = np.maximum(lam / cost, 0), sigma / (sigma - 1) - 1
            return ratio**power, power * ratio ** (power - 1) / cost, lam
        xi = np.maximum(-self.surplus[rows], _ON_LIMIT * self.unit)
        lam = np.maximum(cost * xi ** (sigma - 1), 1e-200)
        return xi, xi / lam / (sigma - 1), lam

    def _release(self, before: np.ndarray) -> bool:
        """Pin the free rows that the step from ``before`` took out of bounds."""
        slop = _ON_LIMIT * self.scale * self.s
        under = self.free & (self.surplus > 0 if self.penalty.loss.sigma > 2 else self.lam < -slop)
        over = self.free & (self.lam > self.delta * self.s + slop) & self.penalty.boxed
        if self.penalty.loss.sigma == 1 and (under | over).any():
            # One free row too many sends them all far out. Only the first to leave are to blame.
            room = np.where(over, self.delta * self.s - before, before)
            share = np.where(under | over, room / np.abs(self.lam - before), np.inf)
            first = share <= max(3 * share.min(), 1e-9)
            under, over = under & first, over & first
        self.free &= ~(under | over)
        self.full |= over
        return bool(under.any() or over.any())

    def _admit(self) -> bool:
        """Free the pinned rows that are on the wrong side of the margin."""
        excess = np.where(self.full, self.surplus, -self.surplus)
        noise = np.abs(self.surplus[self.free]).max() if self.penalty.loss.sigma == 1 else 0.0
        wrong = ~self.free & (excess > 10 * _ON_LIMIT * self.unit + 4 * noise)
        self.free |= wrong
        self.full &= ~wrong
        return bool(wrong.any())

    def _equations_hold(self) -> bool:
        if self.penalty.loss.sigma in (1, 2):  # They are linear, so one step solves them.
            return True
        rows = np.flatnonzero(self.free)
        xi, _, lam = self._slack_line(rows, self.lam[rows])
        margin_error = np.abs(xi + self.surplus[rows]).max() / self.unit
        return bool(max(margin_error, np.abs(lam - self.lam[rows]).max() / lam.max()) < 1e-10)

    def _move_delta(self, steering: DeltaSteering) -> bool:
        xi = np.maximum(-self.surplus, 0)
        if self.penalty.boxed:  # A free row's slack is only rounding.
            xi[self.free] = 0
        delta = steering.step(self.delta, self.penalty.total_slack(xi, self.s))
        if abs(delta / self.delta - 1) < 1e-10:
            return False
        self.delta = delta
        self._pin()
        return True
