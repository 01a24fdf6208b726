"""Linear constraints on w, as the rows of G w ≥ h."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from scipy.optimize import Bounds, LinearConstraint, linprog

from svmqp._exceptions import InputError, setting
from svmqp._kernels.kernel import Kernel, Matrix, read_only
from svmqp._rounding import SHORTEST, TINY, UNIT

# Each round of a projection solves a system. A w that needs more is too far out to be worth them.
_MOST_PROJECTIONS = 20
# A system of more operations than this is solved only for a w that is within this many tolerances.
# An earlier iterate then has no upper bound, and no time goes into giving it a poor one.
_CHEAP_PROJECTION_WORK, _NEARLY_MET = 5e7, 1e6
# Pivots times entries: about half a second of the simplex method. Larger sets of constraints are
# checked for a contradiction only after a solver has failed to meet them.
_QUICK_CHECK_WORK = 5e6
# A multiplier below this share of the largest is the linear program's rounding.
_NEGLIGIBLE = 1e-14


@dataclass(frozen=True, eq=False)
class Constraints:
    """The first ``general`` rows come from ``LinearConstraint``s, and the rest from the bounds."""

    G: Matrix
    h: np.ndarray
    general: int
    lower: np.ndarray
    upper: np.ndarray

    #: A model meets row k if G_k w ≥ h_k − TOLERANCE·(|h_k| + ‖G_k‖·‖w‖). It keeps bounds exactly.
    TOLERANCE: ClassVar[float] = 1e-12

    @cached_property
    def lengths(self) -> np.ndarray:
        """‖G_k‖ for each row."""
        return sp.linalg.norm(self.G, axis=1)

    @cached_property
    def _squares(self) -> Matrix:
        return self.G.power(2)

    @cached_property
    def _rounding(self) -> np.ndarray:
        """The error in each h_k − G_k w, as a share of the sum of its terms' sizes.

        A sum of m products rounds m times, the subtraction once, and one more covers second order.
        """
        return (np.diff(self.G.indptr) + 2) * UNIT

    def compliance(self, curvature: np.ndarray) -> np.ndarray:
        """How far a multiplier of one moves its own G_k w, against this diagonal Hessian."""
        moved = self._squares @ (1 / curvature)
        return np.where(moved > 0, moved, 1.0)

    def on_bounds(self, w: np.ndarray, active: np.ndarray) -> np.ndarray:
        """w, with each weight exactly on its bound if that row is ``active``."""
        rows = self.general + np.flatnonzero(active[self.general :])
        entries = self.G.indptr[rows]  # A bound's row has one entry, which is ±1.
        w = w.copy()
        w[self.G.indices[entries]] = self.G.data[entries] * self.h[rows] + 0.0  # Never −0.
        return w

    def tolerance(self, length: float) -> np.ndarray:
        """For each row, given ‖w‖."""
        return self.TOLERANCE * (np.abs(self.h) + self.lengths * length)

    def room(self, w: np.ndarray) -> np.ndarray:
        """How far to relax each row, so that a lower bound also holds for w and models near it.

        It is twice w's own shortfall, which thereby counts against the gap, and the tolerance on
        the terms of G w, which covers the rounding of that sum.
        """
        terms = abs(self.G) @ np.abs(w) + np.abs(self.h)
        shortfall = np.clip(self.h - self.G @ w, 0, self.tolerance(float(np.linalg.norm(w))))
        return 2 * shortfall + (self.TOLERANCE + self._rounding) * terms

    def are_met(self, w: np.ndarray) -> bool:
        sizes = abs(self.G)
        rounding = self._rounding * (sizes @ np.abs(w) + np.abs(self.h))
        rounding += TINY * (sizes.sign() @ (w != 0))  # Each product may underflow.
        shortfall = (self.h - self.G @ w + rounding) - self.tolerance(float(np.linalg.norm(w)))
        return bool((shortfall[: self.general] <= 0).all() and (w == self.clipped(w)).all())

    def clipped(self, w: np.ndarray) -> np.ndarray:
        return np.clip(w, self.lower, self.upper)

    def projected(self, w: np.ndarray, fixed: np.ndarray | bool = False) -> np.ndarray:
        """A nearby w that meets them: the rows that it has broken are held with equality.

        The ``fixed`` weights move only to meet their bounds.
        """
        G, h = self.G[: self.general], self.h[: self.general]
        broken, held = np.zeros(self.general, dtype=bool), np.full(len(w), fixed)
        for _ in range(_MOST_PROJECTIONS):
            held |= w != self.clipped(w)
            w = self.clipped(w)
            if self.are_met(w) or held.all():
                break
            broken |= G @ w < h
            system, shortfall = G[broken][:, ~held], (h - G @ w)[broken]
            is_dear = math.prod(system.shape) * min(system.shape) > _CHEAP_PROJECTION_WORK
            allowed = self.tolerance(float(np.linalg.norm(w)))[: self.general][broken]
            if is_dear and (shortfall > _NEARLY_MET * allowed).any():
                break
            w[~held] += np.linalg.lstsq(system.toarray(), shortfall)[0]
            # Where the constraints force a zero, each projection only comes 16 digits nearer.
            w[np.abs(w) < SHORTEST] = 0.0
        return self.clipped(w)

    def multipliers(
        self, combination: np.ndarray, mu: np.ndarray | None, l1_ratio: float = 0.0
    ) -> np.ndarray:
        """μ ≥ 0, with the best values for the bounds, given Σ λ y x and the other rows' μ."""
        general = np.zeros(self.general) if mu is None else np.maximum(mu[: self.general], 0)
        v = combination + self.G[: self.general].T @ general
        # The least pull that holds a weight on its bound is the slope of its cost there.
        holding = (1 - l1_ratio) * self.h + np.where(self.h > 0, l1_ratio, -l1_ratio)
        return np.append(general, np.maximum(holding - self.G @ v, 0)[self.general :])

    def scaled(self, factor: float) -> Constraints:
        """The same constraints, on w / factor."""
        return replace(
            self, h=self.h / factor, lower=self.lower / factor, upper=self.upper / factor
        )


def constraints_on(given: Any, d: int, kernel: Kernel, nu: float | None) -> Constraints | None:
    """The checked constraints of a model that can have them."""
    if isinstance(given, list | tuple) and not given:
        return None
    if not kernel.is_linear:
        raise InputError(
            f"constraints act on w, and a model with the kernel {kernel.name} has no explicit w. "
            f"Use {setting('kernel', 'linear')}, on features of your own if need be."
        )
    if nu is not None:
        raise InputError("constraints cannot be combined with nu. Use C, or epsilon, in its place.")
    return checked_constraints(given, d)


def checked_constraints(given: Any, d: int) -> Constraints | None:
    """From SciPy's ``Bounds`` and ``LinearConstraint``s on a w of d entries."""
    lower, upper = np.full(d, -np.inf), np.full(d, np.inf)
    rows, sides = [sp.csr_array((0, d))], [np.zeros(0)]
    if not isinstance(given, list | tuple):
        given = [given]
    for each in given:
        if isinstance(each, Bounds):
            low, high = _limits(each, d)
            lower, upper = np.maximum(lower, low), np.minimum(upper, high)
        elif isinstance(each, LinearConstraint):
            A = sp.csr_array(each.A, dtype=float, copy=True)
            if A.shape[1] != d or not np.isfinite(A.data).all():
                raise InputError(
                    f"A LinearConstraint needs a finite matrix with a column for each of the {d} "
                    f"features, but its matrix has shape {A.shape}."
                )
            _add_rows(rows, sides, A, *_limits(each, A.shape[0]))
        else:
            raise InputError(
                "constraints must be a list of scipy.optimize's Bounds and LinearConstraint, "
                f"not of {type(each).__name__}."
            )
    general = sum(map(len, sides))
    if (lower > upper).any():
        raise _contradiction(f"the bounds on w[{np.argmax(lower > upper)}] leave it no value")
    _add_rows(rows, sides, sp.eye_array(d, format="csr"), lower, upper)
    G, h = sp.vstack(rows, format="csr"), np.concatenate(sides)
    if not len(h):
        return None
    constraints = Constraints(
        read_only(G), read_only(h), general, read_only(lower), read_only(upper)
    )
    if min(general, d) * G.nnz <= _QUICK_CHECK_WORK:
        refuse_contradictory(constraints)
    return constraints


def refuse_contradictory(constraints: Constraints, seconds: float = math.inf) -> None:
    """Raise if some μ ≥ 0 has Gᵀμ = 0 and hᵀμ > 0, so that no w has G w ≥ h (Farkas's lemma).

    A linear program proposes μ, and it counts only once both conditions have been checked.
    """
    G, h = constraints.G, constraints.h
    if seconds <= 0 or constraints.are_met(constraints.clipped(np.zeros(G.shape[1]))):
        return
    mu = _proposed_contradiction(constraints, seconds)
    cancels = (np.abs(G.T @ mu) <= Constraints.TOLERANCE * (abs(G).T @ mu)).all()
    if cancels and h @ mu > Constraints.TOLERANCE * (np.abs(h) @ mu):
        count = np.count_nonzero(mu)
        raise _contradiction(f"no w meets them all, as {count} of their limits already show")


def _proposed_contradiction(constraints: Constraints, seconds: float) -> np.ndarray:
    """μ ≥ 0 with Gᵀμ = 0 and hᵀμ > 0 as HiGHS sees it, or zeros. Its tolerances are absolute."""
    G, h, general = constraints.G, constraints.h, constraints.general
    G = G @ sp.diags_array(1 / _largest(G[:general], axis=0))
    # The scale of w is set by the row that is furthest from w = 0. Loose limits then count little.
    distance = float(np.max(h / _largest(G, axis=1)))
    inequalities = sp.hstack([G, sp.csr_array(h[:, None] / (distance if distance > 0 else 1.0))])
    sizes = _largest(inequalities, axis=1)
    found = linprog(
        np.zeros(len(h)),
        A_eq=(sp.diags_array(1 / sizes) @ inequalities).T,
        b_eq=np.append(np.zeros(G.shape[1]), 1.0),
        options={"time_limit": seconds},
    )
    if found.x is None:
        return np.zeros(len(h))
    return np.where(found.x > _NEGLIGIBLE * found.x.max(), found.x, 0.0) / sizes


def _largest(matrix: Matrix, axis: int) -> np.ndarray:
    """The largest magnitudes along an axis, or one where all are zero."""
    largest = abs(matrix).max(axis=axis).toarray().ravel()
    return np.where(largest > 0, largest, 1.0)


def _limits(constraint: Bounds | LinearConstraint, count: int) -> tuple[np.ndarray, np.ndarray]:
    try:
        low, high = (
            np.broadcast_to(np.array(v, float), count) for v in (constraint.lb, constraint.ub)
        )
    except (TypeError, ValueError):
        raise InputError(f"A constraint's limits must be one number, or {count} of them.") from None
    if np.isnan([low, high]).any():
        raise InputError("A constraint's limit is NaN. For no limit, use -np.inf or np.inf.")
    if ((low > high) | (low == np.inf) | (high == -np.inf)).any():
        raise _contradiction("a lower limit is above its upper limit")
    return low, high


def _add_rows(rows: list, sides: list, A: Matrix, low: np.ndarray, high: np.ndarray) -> None:
    for sign, limit in ((1, low), (-1, high)):
        finite = np.flatnonzero(np.isfinite(limit))
        rows.append(sign * A[finite])
        sides.append(sign * limit[finite])


def _contradiction(evidence: str) -> InputError:
    return InputError(f"The constraints contradict each other: {evidence}. Drop or widen one.")
