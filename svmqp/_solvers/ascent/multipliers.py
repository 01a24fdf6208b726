"""A dual point of the plain problem δ·Σ s ξ^σ, held as β = y·λ, and how it follows δ.

The dual's gradient in β is y (m − ξ(λ)) − Kβ. Here ξ(λ) = (λ / cost)^power, with cost = σ δ s and
power = 1/(σ − 1). For σ = 1 there is no such term, and cost bounds λ instead.
"""

from __future__ import annotations

import copy
import math

import numpy as np

from svmqp._certificate.lower import feasible
from svmqp._certificate.point import Point
from svmqp._problem.problem import Problem
from svmqp._solvers.scales import first_delta, margin_unit

_LARGEST_SLACK = 1e6
_SAMPLED_COLUMNS = 256


class Multipliers:
    """``low`` ≤ β ≤ ``high``. ``unit`` is the size of a margin."""

    def __init__(self, problem: Problem, start: Point | None) -> None:
        self.problem, self.y, penalty = problem, problem.y, problem.penalty
        self.power = 0.0 if penalty.sigma == 1 else 1 / (penalty.sigma - 1)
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
        self._bound(start.delta or math.inf)
        self.beta = self.y * np.maximum(start.lam, 0)
        self._clip()
        if penalty.F.is_linear and not penalty.hard:
            self.move(wanted)

    def _start_with_nu(self, start: Point | None) -> None:
        """λ = 0 is not feasible. Fill the rows that a rough model, from a sample, fits worst."""
        problem, gram = self.problem, self.problem.gram
        even = feasible(problem, np.zeros(problem.n), problem.margins, None)
        beta, step = problem.fold(self.y * even), max(gram.n // _SAMPLED_COLUMNS, 1)
        sample = np.random.default_rng(0).permutation(gram.n)[::step]
        scores = gram.cache.columns.times(sample, beta[sample] * step)
        if problem.task != "regression":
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
        self.cost = problem.penalty.sigma * delta * problem.weights
        ceiling = self.cost if problem.penalty.boxed else math.inf
        self.high = np.where(self.y > 0, ceiling, 0.0)
        self.low = np.where(self.y > 0, 0.0, -ceiling)

    def point(self, w: np.ndarray | None = None) -> Point:
        delta = None if self.problem.penalty.hard else self.delta
        return Point(w=w, lam=np.abs(self.beta), delta=delta)

    def gradient(self, scores: np.ndarray) -> np.ndarray:
        """The dual's gradient in β, given Kβ. At the optimum it is −b where β is free."""
        gradient = self.targets - self.problem.unfold(scores)
        if self.power:
            gradient -= self.y * (np.abs(self.beta) / self.cost) ** self.power
        return gradient

    def movable(self, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of the rows whose β may rise, and of those whose β may fall."""
        rising = np.where(self.beta < self.high, gradient, -np.inf)
        return rising, np.where(self.beta > self.low, gradient, np.inf)

    def free(self, rows: np.ndarray | slice) -> np.ndarray:
        return (self.beta[rows] > self.low[rows]) & (self.beta[rows] < self.high[rows])

    def on(self, rows: np.ndarray) -> Multipliers:
        """A copy that holds only these rows."""
        part = copy.copy(self)
        part.y, part.beta, part.cost = self.y[rows], self.beta[rows], self.cost[rows]
        part.low, part.high, part.targets = self.low[rows], self.high[rows], self.targets[rows]
        return part

    def total_slack(self, margins: np.ndarray) -> float:
        """u, without the slack that rows have only because the solve is unfinished."""
        lam = np.abs(self.beta)
        products = lam * (self.problem.margins - margins)  # At the optimum this is σ δ s ξ^σ.
        if not self.power:  # Newton's multipliers near their bound before they reach it.
            products = np.maximum(products[lam > 0.95 * self.cost], 0)
        return max(float(products.sum()), 0.0) / (self.problem.penalty.sigma * self.delta)

    def move(self, delta: float) -> None:
        """Change δ. Scaling λ with it suits rows with slack, and upsets rows on the margin."""
        lam, ratio = np.abs(self.beta), delta / self.delta
        slack = lam * (lam / self.cost) ** self.power if self.power else lam * (lam >= self.cost)
        self._bound(delta)
        if self.power:
            if slack.sum() > lam.sum() / 3:
                self.beta = self.beta * ratio
            # With σ near 1, a λ left above its cost would stand for a slack that overflows.
            room = np.power(_LARGEST_SLACK * self.unit, 1 / self.power) / np.max(
                np.abs(self.beta) / self.cost
            )
            if room < 1:
                self.beta = self.beta * room
        elif np.count_nonzero(lam * ratio >= self.cost * (1 - 1e-12)) > np.count_nonzero(lam) / 3:
            scaled = np.clip(self.beta * ratio, self.low, self.high)
            self.beta = np.where(slack > 0, self.y * self.cost, scaled)
        else:
            self._clip()

    def _clip(self) -> None:
        """Into the box, and back in balance at the cost of the heavier class's largest rows."""
        self.beta = np.clip(self.beta, self.low, self.high)
        excess = float(self.beta.sum()) * self.problem.fit_intercept
        heavy = np.flatnonzero(self.beta * excess > 0)
        heavy = heavy[np.argsort(-np.abs(self.beta[heavy]), kind="stable")]
        lam = np.abs(self.beta[heavy])
        taken = np.clip(abs(excess) - (np.cumsum(lam) - lam), 0, lam)
        self.beta[heavy] -= self.y[heavy] * taken
