"""Polish: guess the active set, and solve its KKT system. It gives true zeros and last digits."""

from __future__ import annotations

import numpy as np

from svmqp._certificate.certificate import Proof, prove_adjusted
from svmqp._certificate.point import Point
from svmqp._resources import memory_shortage
from svmqp._solvers.contract import Limits
from svmqp._solvers.delta import DeltaSteering
from svmqp._solvers.interior.systems import System, TallSystem, WideSystem

_ROUNDS = 15
# A pull towards the given λ, which picks one solution when there are many.
_PROXIMITY = 1e-10
# Margins and relative multipliers within this of their limits are on them.
_ON_LIMIT = 1e-13
# Gaps below this differ only in their allowance for rounding.
_EXACT = 1e-11
# A certified point with true zeros gains only digits, which are worth this many entries of K.
_CHEAP = 2e5
_LARGEST_SYSTEM = 6000


def polished(proof: Proof, limits: Limits, already_definite: bool) -> Proof:
    """A proof with a definite support, if one can be had that is no worse."""
    problem = proof.problem
    if not (proof.gap < 0.5 and proof.bound.lam.any()):
        return proof
    with np.errstate(all="ignore"):
        active = _ActiveSet(proof)
        if already_definite and proof.gap <= limits.tol and problem.n * active.free.sum() > _CHEAP:
            return proof
        snapped = active.point()
        try:
            exact = prove_adjusted(problem, active.solved(limits))
        except (np.linalg.LinAlgError, MemoryError):
            exact = proof
        if exact is not proof and exact.gap <= max(proof.gap, min(_EXACT, limits.tol)):
            return exact
        rough = min(
            prove_adjusted(problem, snapped), exact, key=lambda each: (each is proof, each.gap)
        )
    return rough if rough.gap <= max(proof.gap, limits.tol) else proof


class _ActiveSet:
    """Each row has λ = 0, or is ``full`` with λ = δ·s, or is ``free`` with its equation to meet."""

    def __init__(self, proof: Proof) -> None:
        self.problem = problem = proof.problem
        self.penalty, self.y = problem.penalty, problem.y
        self.s = np.ones(problem.n) if self.penalty.hard else problem.weights
        self.model, self.margins = proof.model.coefficients, proof.model.margins
        self.b = float(np.mean(proof.model.expansion.scores - self.y * self.margins))
        self.delta = proof.bound.delta or np.inf
        share = proof.bound.lam / self.s
        self.scale = float(share.max())
        # Of a multiplier and its slack, the smaller is the one that is heading for zero.
        used = share / self.scale > self.margins - 1
        self.full = np.zeros(problem.n, dtype=bool)
        if self.penalty.boxed:
            self.full = 1 - share / self.delta < 1 - self.margins
        self.free = used & ~self.full
        self.lam = proof.bound.lam
        self._pin()

    def _pin(self) -> None:
        self.lam = np.where(self.free, self.lam, np.where(self.full, self.delta * self.s, 0.0))

    def point(self) -> Point:
        w = self.model if self.problem.kernel.is_linear else None
        lam = np.where(self.lam > _ON_LIMIT * self.scale * self.s, self.lam, 0.0)
        if not np.isfinite(self.lam).all() or not np.isfinite(self.model).all():
            raise np.linalg.LinAlgError("The polish diverged.")
        return Point(w=w, lam=lam, delta=None if self.penalty.hard else self.delta)

    def solved(self, limits: Limits) -> Point:
        steering = None if self.penalty.F.is_linear else DeltaSteering(self.problem)
        for _ in range(_ROUNDS):
            if limits.seconds_left() <= 0:
                break
            before = self.lam, self.model, self.b, self.margins
            self._newton()
            if self._release(before[0]):
                self.lam, self.model, self.b, self.margins = before
                self._pin()
                continue
            settled = not self._admit() and self._equations_hold()
            if steering:
                settled &= not self._move_delta(steering)
            if settled:
                break
        return self.point()

    def _newton(self) -> None:
        problem, linear = self.problem, self.problem.linear
        if not self.free.any():  # Something has to fix b and absorb any imbalance.
            nearest = np.argmin(np.abs(self.margins - 1))
            self.free[nearest], self.full[nearest] = True, False
        rows = np.flatnonzero(self.free)
        system, lam = self._system(rows), self.lam.copy()
        xi, D, lam[rows] = self._slack_line(rows, lam[rows])
        fixed = np.where(self.free, 0.0, self.y * lam)
        pinned_w = linear.combine(fixed) if linear else 0.0
        if isinstance(system, TallSystem):
            model, margins = self.model - pinned_w, self.margins[rows]
        else:
            model = system.first_model(lam[rows])
            margins = self.y[rows] * (problem.gram.expand(self.y * lam).scores[rows] - self.b)
        stiffness = min(float(problem.gram.diagonal[rows].mean()) or np.inf, 1 / self.scale)
        system.factor(D + _PROXIMITY * stiffness / self.s[rows] * self.s[rows].min())
        R, moved = 1 - xi - margins, np.zeros_like(model)
        for _ in range(3):
            step = system.solve(R, lam[rows], model + moved, float(fixed.sum()))
            R, moved = R - step.margins - D * step.lam, moved + step.model
            lam[rows] += step.lam
            self.b += step.b
        self.lam = lam
        if linear:
            self.model = (
                self.model if isinstance(system, TallSystem) else model + pinned_w
            ) + moved
            self.margins = self.y * (linear.scores(self.model) - self.b)
        else:
            self.margins = self.y * (problem.gram.expand(self.y * lam).scores - self.b)

    def _system(self, rows: np.ndarray) -> System:
        linear = self.problem.linear
        tall = linear is not None and linear.d <= max(len(rows), 200)
        size = linear.d if linear and tall else len(rows)
        if size > _LARGEST_SYSTEM or memory_shortage(24 * size**2):
            raise MemoryError
        if linear and tall:
            return TallSystem(linear.subset(rows), self.y[rows])
        return WideSystem(
            self.problem.gram.square(rows), self.y[rows], linear and linear.subset(rows)
        )

    def _slack_line(
        self, rows: np.ndarray, lam: np.ndarray
    ) -> tuple[np.ndarray | float, np.ndarray | float, np.ndarray]:
        """ξ, dξ/dλ and λ at a point of λ = δ σ s ξ^(σ−1), reached from the side that is smooth."""
        sigma = self.penalty.sigma
        if sigma == 1:
            return 0.0, 0.0, lam
        cost = self.delta * sigma * self.s[rows]
        if sigma <= 2:
            ratio, power = np.maximum(lam / cost, 0), self.penalty.q - 1
            return ratio**power, power * ratio ** (power - 1) / cost, lam
        xi = np.maximum(1 - self.margins[rows], _ON_LIMIT)
        lam = np.maximum(cost * xi ** (sigma - 1), 1e-200)
        return xi, xi / lam / (sigma - 1), lam

    def _release(self, before: np.ndarray) -> bool:
        """Pin the free rows that the step from ``before`` took out of bounds."""
        slop = _ON_LIMIT * self.scale * self.s
        under = self.free & (self.margins > 1 if self.penalty.sigma > 2 else self.lam < -slop)
        over = self.free & (self.lam > self.delta * self.s + slop) & self.penalty.boxed
        if self.penalty.sigma == 1 and (under | over).any():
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
        excess = np.where(self.full, self.margins - 1, 1 - self.margins)
        noise = np.abs(self.margins[self.free] - 1).max() if self.penalty.sigma == 1 else 0.0
        wrong = ~self.free & (excess > 10 * _ON_LIMIT + 4 * noise)
        self.free |= wrong
        self.full &= ~wrong
        return bool(wrong.any())

    def _equations_hold(self) -> bool:
        if self.penalty.sigma in (1, 2):  # They are linear, so one step solves them.
            return True
        rows = np.flatnonzero(self.free)
        xi, _, lam = self._slack_line(rows, self.lam[rows])
        margin_error = np.abs(xi + self.margins[rows] - 1).max()
        return bool(max(margin_error, np.abs(lam - self.lam[rows]).max() / lam.max()) < 1e-10)

    def _move_delta(self, steering: DeltaSteering) -> bool:
        margins = self.margins
        if self.penalty.boxed:  # A free row's slack is only rounding.
            margins = np.where(self.free, 1.0, margins)
        delta = steering.step(self.delta, self.penalty.total_slack(margins, self.s))
        if abs(delta / self.delta - 1) < 1e-10:
            return False
        self.delta = delta
        self._pin()
        return True
