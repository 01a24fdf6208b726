"""A dual point of the plain problem δ·Σ s φ(ξ), held as β = y·λ, and how it follows δ.

The dual's gradient in β is y (m − ξ(λ)) − Kβ, where ξ(λ) is the slack that λ pays for: the one with
λ = cost·φ′(ξ), at cost = δ s. For the hinge it is zero, and the cost bounds λ instead.
"""

from __future__ import annotations

import math

import numpy as np

from svmqp._certificate.point import Point
from svmqp._certificate.repair import feasible
from svmqp._penalties.slope_table import ON_KNOT
from svmqp._problem.problem import Problem
from svmqp._solvers.ascent.table import GRADIENT, LINES
from svmqp._solvers.scales import first_delta, margin_unit

# In units of the margin: a slack that counts as one, and the most that a move of δ may leave.
_SOME_SLACK, _LARGEST_SLACK = 0.1, 1e6
# The start of a ν form samples about this many columns, and fewer of a small problem.
_SAMPLED_COLUMNS, _FEWEST_SAMPLED, _SMALL_STEP = 256, 48, 16
# Newton's multipliers near a level before they reach it. From this share, they count as on it.
_NEARLY = 0.95


class Multipliers:
    """``low`` ≤ β ≤ ``high``. ``unit`` is the size of a margin."""

    def __init__(self, problem: Problem, start: Point | None) -> None:
        self.problem, self.y, penalty = problem, problem.y, problem.penalty
        self.loss = penalty.loss
        self.beta, self.targets = np.zeros(problem.n), problem.y * problem.margins
        self.unit = margin_unit(problem)
        wanted = math.inf if penalty.hard else first_delta(problem, share=0.1)
        if problem.nu is not None:
            self._bound(wanted)
            self._start_with_nu(start)
            return
        if start is None or start.lam is None or not (start.delta or penalty.hard):
            self._bound(wanted)
            return
        # A soft margin's start must not leave its bound on the hard margin's λ.
        self._bound(wanted if penalty.hard else start.delta or wanted)
        self.beta = self.y * penalty.clipped(start.lam)
        self._clip()
        if not (penalty.moves_delta or penalty.hard):
            self.move(wanted)

    def _start_with_nu(self, start: Point | None) -> None:
        """λ = 0 is not feasible. Fill the rows that a rough model, from a sample, fits worst."""
        problem, gram = self.problem, self.problem.gram
        even = feasible(problem, np.zeros(problem.n), problem.margins, None)
        beta, step = problem.fold(self.y * even), max(gram.n // _SAMPLED_COLUMNS, 1)
        step = max(step, min(gram.n // _FEWEST_SAMPLED, _SMALL_STEP))
        sample = np.random.default_rng(0).permutation(gram.n)[::step]
        scores = gram.cache.columns.times(sample, beta[sample] * step)
        if problem.targets is None:
            self.unit = abs(float(beta @ scores)) / float(even.sum()) or 1.0
        lam = np.zeros(problem.n)
        if start is not None and start.lam is not None and start.delta:
            lam = start.lam * (self.delta / start.delta)
        else:
            order = np.argsort(self.y * problem.unfold(scores) - problem.margins, kind="stable")
            for mask, total in problem.groups:
                rows = order[mask[order]]
                before = np.cumsum(self.cost[rows]) - self.cost[rows]
                lam[rows] = np.clip(abs(total) - before, 0, self.cost[rows])
        self.beta = self.y * feasible(problem, lam, problem.margins, None)

    def _bound(self, delta: float) -> None:
        self.delta, problem = delta, self.problem
        self.cost = delta * problem.weights
        ceiling = self.cost * self.loss.max_slope
        floor = self.cost * self.loss.min_slope if self.loss.is_signed else 0.0
        self.high = np.where(self.y > 0, ceiling, 0.0 - floor)
        self.low = np.where(self.y > 0, floor, -ceiling)

    @property
    def lam(self) -> np.ndarray:
        return self.y * self.beta + 0.0  # Adding zero turns −0 into 0.

    def table(self) -> np.ndarray:
        """The dual for the compiled rounds. Its gradient still lacks Kβ and the slacks."""
        table = np.zeros((LINES, len(self.y)))
        table[:GRADIENT] = self.y, self.beta, self.low, self.high, self.cost, self.targets
        table[GRADIENT] = self.targets
        return table

    def point(self, w: np.ndarray | None = None) -> Point:
        delta = None if self.problem.penalty.hard else self.delta
        return Point(w=w, lam=self.lam, delta=delta)

    def free(self, rows: np.ndarray | slice) -> np.ndarray:
        """The rows whose λ is on no bound and on no level."""
        beta = self.beta[rows]
        inside = (beta > self.low[rows]) & (beta < self.high[rows])
        jump = self.loss.slack_jump(self.y[rows] * beta, self.cost[rows])
        return inside if jump is None else inside & (jump == 0)

    def total_slack(self, margins: np.ndarray) -> float:
        """u, without the slack that rows have only because the solve is unfinished."""
        loss = self.loss
        lam, nearly = self.lam, _NEARLY * self.cost
        paying = (lam > nearly * loss.corner) | (lam < nearly * loss.lower_corner)
        shortfalls = (self.problem.margins - margins)[paying]
        if not loss.is_power:
            return loss.total(loss.clipped(shortfalls), self.problem.weights[paying])
        products = lam[paying] * shortfalls  # At the optimum this is σ δ s ξ^σ.
        if loss.is_hinge:
            products = np.maximum(products, 0)
        return max(float(products.sum()), 0.0) / (loss.sigma * self.delta)

    def move(self, delta: float) -> None:
        """Change δ. Scaling λ with it suits rows with slack, and upsets rows on the margin."""
        lam, ratio, loss = self.lam, delta / self.delta, self.loss
        if loss.max_slope == math.inf:
            self._move_unbounded(delta)
            return
        at_top = lam >= self.cost * loss.max_slope * (1 - ON_KNOT)
        at_bottom = (lam < 0) & (lam <= self.cost * loss.min_slope * (1 - ON_KNOT))
        with_slack = (lam != 0) & (np.abs(loss.slack(lam, self.cost)) > _SOME_SLACK * self.unit)
        with_slack |= at_top | at_bottom
        jump = loss.slack_jump(lam, self.cost)
        if jump is not None:
            with_slack |= (jump > 0) & (lam != 0)
        self._bound(delta)
        if np.count_nonzero(with_slack) > np.count_nonzero(lam) / 3:
            scaled = np.clip(self.beta * ratio, self.low, self.high)
            ends = self.y * self.cost * np.where(at_top, loss.max_slope, loss.min_slope)
            self.beta = np.where(at_top | at_bottom, ends, scaled)
        else:
            self._clip()

    def _move_unbounded(self, delta: float) -> None:
        lam, ratio, loss = self.lam, delta / self.delta, self.loss
        if lam @ loss.slack(lam, self.cost) > np.abs(lam).sum() / 3:
            self.beta = self.beta * ratio
        self._bound(delta)
        # With σ near 1, a λ left above its cost would stand for a slack that overflows.
        steepest = loss.slopes(np.float64(_LARGEST_SLACK * self.unit))
        room = steepest / np.max(np.abs(self.beta) / self.cost)
        if room < 1:
            self.beta = self.beta * room

    def _clip(self) -> None:
        """Into the box, and back in balance at the cost of the heavier sign's largest rows."""
        self.beta = np.clip(self.beta, self.low, self.high)
        excess = float(self.beta.sum()) * self.problem.fit_intercept
        heavy = np.flatnonzero(self.beta * excess > 0)
        heavy = heavy[np.argsort(-np.abs(self.beta[heavy]), kind="stable")]
        lam = np.abs(self.beta[heavy])
        taken = np.clip(abs(excess) - (np.cumsum(lam) - lam), 0, lam)
        self.beta[heavy] -= np.sign(excess) * taken
