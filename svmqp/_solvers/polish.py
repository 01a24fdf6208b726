"""Polish: guess the active set, and solve its KKT system. It gives true zeros and last digits.

The free constraints hold with equality, y <w, x> − B c = m − ξ(λ), beside Bᵀλ = r. Rows that a step
takes out of their bounds are pinned, and pinned rows on the wrong side of the margin are freed.
Constraints on w are rows with no slack, and those that are active hold with equality too.
"""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from svmqp._certificate.certificate import Proof, prove_adjusted
from svmqp._certificate.point import Point
from svmqp._certificate.repair import with_closed_tube
from svmqp._penalties.base import Penalty
from svmqp._resources import memory_shortage
from svmqp._solvers.active_constraints import ActiveConstraints
from svmqp._solvers.contract import Limits
from svmqp._solvers.delta import DeltaSteering
from svmqp._solvers.interior.systems import ConstrainedSystem, System, TallSystem, WideSystem
from svmqp._solvers.scales import margin_unit
from svmqp._solvers.sparse_polish import with_exact_zeros

# Each round factors a system. A good guess needs two or three.
_ROUNDS = 15
# Each system is solved this many times, for what the last solve left.
_REFINEMENTS = 3
# A pull towards the given λ, which picks one solution when there are many.
_PROXIMITY = 1e-10
# Margins and relative multipliers within this of their limits are on them.
_ON_LIMIT = 1e-13
# A multiplier below this share of the largest is an interior point's remainder.
_NEGLIGIBLE = 1e-7
# Gaps, and relative changes, below this are at the level of rounding.
_EXACT = 1e-10
# Above this gap, the point says too little of the active set.
_WIDEST_GAP = 0.5
# A certified point with true zeros gains only digits, which are worth this many entries of K.
_CHEAP = 2e5
# Up to this many features, the system in them is cheap however few rows are free.
_FEW_FEATURES = 200
_LARGEST_SYSTEM = 6000
# A step pins the rows that reach a bound within this multiple of the first one's share of it.
_FIRST_TO_LEAVE = 3


def polished(proof: Proof, limits: Limits, has_true_zeros: bool) -> Proof:
    """A proof whose zero multipliers are exactly zero, if one can be had that is no worse."""
    problem = proof.problem
    if not (proof.gap < _WIDEST_GAP and proof.bound.lam.any()):
        return proof
    if has_true_zeros and _is_exact(proof, limits.tol):
        return proof
    if problem.l1_ratio:
        return with_exact_zeros(proof, limits, has_true_zeros)
    if problem.penalty.is_signed:  # Rows beyond the margin have multipliers too.
        return proof
    with np.errstate(all="ignore"):
        active = _ActiveSet(proof)
        if has_true_zeros and proof.gap <= limits.tol and _cost(proof, active) > _CHEAP:
            return proof
        guess = active.point()
        exact = None
        if problem.is_native and _is_power(problem.penalty):
            with suppress(np.linalg.LinAlgError, MemoryError):
                exact = prove_adjusted(problem, active.solved(limits), limits.tol)
        if exact and exact.gap <= max(proof.gap, min(_EXACT, limits.tol)):
            return exact
        # Failing that, the guess itself has true zeros, and may still be certified.
        best = prove_adjusted(problem, guess, limits.tol)
        if exact and exact.gap < best.gap:
            best = exact
    return best if best.gap <= max(proof.gap, limits.tol) else proof


def _is_exact(proof: Proof, tol: float) -> bool:
    """Whether the gap is only the allowance for rounding, as after Newton's last step."""
    return proof.gap <= min(_EXACT, tol) and proof.limited_by_rounding(tol)


def _cost(proof: Proof, active: _ActiveSet) -> int:
    """Roughly the entries of K that a round takes."""
    problem = proof.problem
    # A careful sum cannot be updated, so each costs the whole support.
    is_careful = proof.model.precision > 0 and not problem.linear
    entries = problem.n * int(np.count_nonzero(active.lam if is_careful else active.free))
    if problem.constraints:
        entries += problem.width**2
    return entries


def _is_power(penalty: Penalty) -> bool:
    """The KKT system is written for the losses ξ^σ. Other answers only lose their remainders."""
    return penalty.has_loss and penalty.loss.is_power


class _ActiveSet:
    """Each row has λ = 0, is ``at_bound`` with λ = δ·s, or is ``free`` and meets its equation."""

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
        self.at_bound = np.zeros(problem.n, dtype=bool)
        if self.penalty.boxed:
            self.at_bound = 1 - share / self.delta < -self.surplus / self.unit
        self.free = used & ~self.at_bound
        self.lam = lam
        self.on_w = ActiveConstraints(proof, self.scale / self.unit)
        self._pin()

    def _pin(self) -> None:
        self.lam = np.where(self.free, self.lam, np.where(self.at_bound, self.delta * self.s, 0.0))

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
            released_rows = self._release(before[0])
            released_constraints = self.on_w.release()
            if released_rows or released_constraints:  # Take the step back, and try without them.
                self.on_w.restore(mu)
                self.lam, self.model, self.offsets, self.surplus = before
                self._pin()
                continue
            admitted_rows = self._admit()
            admitted_constraints = self.on_w.admit(self.model)
            settled = not (admitted_rows or admitted_constraints) and self._equations_hold()
            if steering and self._move_delta(steering):
                settled = False
            if settled:
                break
        return self.point()

    def _free_a_row_in_each_group(self) -> None:
        """Something has to fix each offset, and to meet its equality."""
        masks = [mask for mask, _ in self.problem.groups] or [np.ones(self.problem.n, dtype=bool)]
        for mask in masks:
            if not (self.free & mask).any():
                nearest = np.argmin(np.where(mask, np.abs(self.surplus), np.inf))
                self.free[nearest] = True
                self.at_bound[nearest] = False

    def _newton(self) -> None:
        """One Newton step on the equations of the free rows, which may leave their bounds."""
        problem, linear = self.problem, self.problem.linear
        self._free_a_row_in_each_group()
        rows = np.flatnonzero(self.free)
        system = self._system(rows)
        lam = self.lam.copy()
        xi, xi_per_lam, lam[rows] = self._slack_line(rows, lam[rows])
        # The system sees only the free rows, so the pinned rows' part of w and of r is set aside.
        pinned = np.where(self.free, 0.0, lam)
        pinned_w = linear.combine(problem.fold(self.y * pinned)) if linear else 0.0
        if isinstance(system, TallSystem):
            whole_model = self.model
            model = self.model - pinned_w
            surplus = self.surplus[rows]
        else:
            model = system.first_model(lam[rows])
            whole_model = model + pinned_w
            surplus = self._surplus(self._scores(lam))[rows]
        r = problem.r - pinned @ problem.B

        unknowns = np.append(lam[rows], self.on_w.mu[self.on_w.active])
        D = np.zeros(len(unknowns))
        D[: len(rows)] = xi_per_lam
        system.factor(D + _PROXIMITY * self._compliances(rows))
        R = np.append(-xi - surplus, self.on_w.shortfalls(self.model))
        moved = np.zeros_like(model)
        for _ in range(_REFINEMENTS):
            step = system.solve(R, unknowns, model + moved, r)
            R = R - step.margins - D * step.lam
            moved = moved + step.model
            unknowns += step.lam
            self.offsets = self.offsets + step.offsets

        lam[rows] = unknowns[: len(rows)]
        self.lam = lam
        self.on_w.take(unknowns[len(rows) :])
        if linear:
            self.model = whole_model + moved
        self.surplus = self._surplus(linear.scores(self.model) if linear else self._scores(lam))

    def _compliances(self, rows: np.ndarray) -> np.ndarray:
        """About how far a multiplier of one moves its own margin, for each unknown."""
        gram, s = self.problem.gram, self.s[rows]
        usual = min(float(gram.diagonal[rows % gram.n].mean()) or np.inf, self.unit / self.scale)
        return np.append(usual / s * s.min(), self.on_w.compliance())

    def _scores(self, lam: np.ndarray) -> np.ndarray:
        return self.problem.gram.expand(self.problem.fold(self.y * lam), self.precision).scores

    def _surplus(self, scores: np.ndarray) -> np.ndarray:
        problem = self.problem
        return self.y * problem.unfold(scores) - problem.B @ self.offsets - problem.margins

    def _system(self, free: np.ndarray) -> System:
        problem, linear = self.problem, self.problem.linear
        rows = free % problem.gram.n
        y, B = self.y[free], problem.B[free]
        tall = linear is not None and bool(
            linear.d <= max(len(rows), _FEW_FEATURES) or problem.constraints
        )
        size = linear.d if linear and tall else len(rows)
        if size > _LARGEST_SYSTEM or memory_shortage(3 * 8 * size**2):  # Three such matrices.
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
        tolerance = _ON_LIMIT * self.scale * self.s
        if self.penalty.loss.sigma > 2:  # There λ follows ξ, and so never turns negative.
            under = self.free & (self.surplus > 0)
        else:
            under = self.free & (self.lam < -tolerance)
        over = self.free & (self.lam > self.delta * self.s + tolerance) & self.penalty.boxed
        if self.penalty.loss.sigma == 1 and (under | over).any():
            # One free row too many sends them all far out. Only the first to leave are to blame.
            room = np.where(over, self.delta * self.s - before, before)
            share = np.where(under | over, room / np.abs(self.lam - before), np.inf)
            first = share <= max(_FIRST_TO_LEAVE * share.min(), 1e-9)
            under, over = under & first, over & first
        self.free &= ~(under | over)
        self.at_bound |= over
        return bool(under.any() or over.any())

    def _admit(self) -> bool:
        """Free the pinned rows that are on the wrong side of the margin."""
        excess = np.where(self.at_bound, self.surplus, -self.surplus)
        noise = np.abs(self.surplus[self.free]).max() if self.penalty.loss.sigma == 1 else 0.0
        wrong = ~self.free & (excess > 10 * _ON_LIMIT * self.unit + 4 * noise)
        self.free |= wrong
        self.at_bound &= ~wrong
        return bool(wrong.any())

    def _equations_hold(self) -> bool:
        if self.penalty.loss.sigma in (1, 2):  # They are linear, so one step solves them.
            return True
        rows = np.flatnonzero(self.free)
        xi, _, lam = self._slack_line(rows, self.lam[rows])
        margin_error = np.abs(xi + self.surplus[rows]).max() / self.unit
        return bool(max(margin_error, np.abs(lam - self.lam[rows]).max() / lam.max()) < _EXACT)

    def _move_delta(self, steering: DeltaSteering) -> bool:
        xi = np.maximum(-self.surplus, 0)
        if self.penalty.boxed:  # A free row's slack is only rounding.
            xi[self.free] = 0
        delta = steering.step(self.delta, self.penalty.total_slack(xi, self.s))
        if abs(delta / self.delta - 1) < _EXACT:
            return False
        self.delta = delta
        self._pin()
        return True
