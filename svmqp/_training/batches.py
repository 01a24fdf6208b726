"""Many small pairs of classes, solved and certified together.

Alone, a pair costs a millisecond or two of set-up and proof, however small it is. Here one compiled
call solves a strip of pairs, and the code that judges and sums up a single problem does so for a
stack of them at once. A pair that is left uncertified is then solved alone.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from svmqp import _costs
from svmqp._certificate.certificate import prove_stack
from svmqp._certificate.point import Point
from svmqp._certificate.radii import radii_of
from svmqp._driver.solution import Status, pair_summary, solution_of
from svmqp._exceptions import InputError
from svmqp._kernels.pair_loops import pair_sums
from svmqp._kernels.pairs import ClassBlocks, StackedGram
from svmqp._problem.inputs import take_rows
from svmqp._problem.problem import Problem
from svmqp._problem.stack import ProblemStack
from svmqp._resources import affordable, cores, parallel_map, slices
from svmqp._solvers.ascent.pairs import solve_strip
from svmqp._solvers.contract import Limits, iteration_limit
from svmqp._training.fits import Fits
from svmqp._training.pair_table import Answers
from svmqp._training.training_set import TrainingSet

# The arrays of a stack should stay in the CPU's cache.
_STACK_ENTRIES = 2**15
# A start's λ that passes its bound by this share is on it.
_ROUNDING = 1e-12


def solve_batches(data: TrainingSet, limits: Limits, start: Fits | None = None) -> list[Answers]:
    """The answers of the pairs that suit a batch and that time allowed, certified or not."""
    if not (_takes_batches(data) and iteration_limit(limits)):
        return []
    sizes = _batched_sizes(data)
    if np.count_nonzero(sizes) < 2:
        return []
    rows = np.flatnonzero((data.codes >= 0) & (sizes[data.codes] > 0))
    whole = _on_all_classes(data, rows)
    if whole is None:
        return []
    batches = _Batches(whole, sizes, data.settings.nu, limits)
    if start is not None and data.settings.nu is None:
        batches.start_from(start, data)
    with cores.held():
        return _solved_and_judged(data, batches)


def _solved_and_judged(data: TrainingSet, batches: _Batches) -> list[Answers]:
    whole, sizes = batches.whole, batches.blocks.sizes
    lengths = data.lengths(whole.gram, whole.rows)
    pairs = _Pairs.joined(parallel_map(batches.solve, batches.blocks.strips()))
    widths = sizes[pairs.first] + sizes[pairs.second]
    order = np.argsort(-widths, kind="stable")  # Like sizes need little padding.
    stacks = slices(len(order), max(_STACK_ENTRIES // widths.max(initial=1), 1))
    return parallel_map(
        partial(batches.judge, lengths=lengths), [pairs.some(order[stack]) for stack in stacks]
    )


def _takes_batches(data: TrainingSet) -> bool:
    settings, penalty = data.settings, data.penalty
    solver = settings.solver.lower() if isinstance(settings.solver, str) else None
    if solver not in ("auto", "smo") or settings.form not in ("auto", "dual"):
        return False
    if settings.nu is not None and not 0 < settings.nu <= 1:  # A pair alone says what is wrong.
        return False
    # A loss that is not zero at zero gives each pair a constant of its own, and a stack has one.
    if not penalty.has_delta or penalty.moves_delta or penalty.loss.offset:
        return False
    return data.layout.shares_lines and settings.fit_intercept is True and not settings.l1_ratio


def _batched_sizes(data: TrainingSet) -> np.ndarray:
    """The rows of each class whose pairs suit a batch, and zero for the others."""
    sizes = np.bincount(data.codes[data.codes >= 0], minlength=data.layout.count)
    largest = _costs.LARGEST_BATCHED_CLASS
    if data.kernel.is_linear:
        largest = _costs.LARGEST_BATCHED_LINEAR_CLASS
    sizes[sizes > largest] = 0
    needed = 8.0 * float(sizes @ sizes)
    if needed > min(affordable(needed), data.settings.cache_size * 2**20):
        sizes[:] = 0
    return sizes


def _on_all_classes(data: TrainingSet, rows: np.ndarray) -> Problem | None:
    """A problem that holds the kernel on all the rows, sorted by class, if that is a kernel."""
    order = np.argsort(data.codes[rows], kind="stable")
    X, rows = take_rows(data.X, rows, data.kernel), rows[order]
    X = X[np.ix_(order, order)] if data.kernel.is_precomputed else X[order]
    y, s = data.codes[rows] > data.codes[rows[0]], data.weights[rows]
    try:
        # Without an intercept the matrix is neither centred nor anchored, which would move b.
        return Problem.borrowing(
            X, y, data.penalty, data.C, data.kernel, sample_weight=s, fit_intercept=False, rows=rows
        )
    except InputError:  # Each pair's own matrix may still be semidefinite, or will say why not.
        return None


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Solved pairs: their two classes, and a line of ``solve_strip``'s results for each."""

    first: np.ndarray
    second: np.ndarray
    results: np.ndarray

    @classmethod
    def joined(cls, parts: list[_Pairs]) -> _Pairs:
        return cls(
            np.concatenate([part.first for part in parts]),
            np.concatenate([part.second for part in parts]),
            np.concatenate([part.results for part in parts]),
        )

    def some(self, index: np.ndarray) -> _Pairs:
        return _Pairs(self.first[index], self.second[index], self.results[index])


_NO_PAIRS = _Pairs(np.empty(0, dtype=int), np.empty(0, dtype=int), np.empty((0, 4)))


class _Batches:
    """``beta`` and ``sums``, which is Kβ, are vectors on the pairs: see ``ClassBlocks``."""

    def __init__(self, whole: Problem, sizes: np.ndarray, nu: float | None, limits: Limits) -> None:
        self.whole, self.limits = whole, limits
        self.nu = None if nu is None else float(nu)
        self.blocks = ClassBlocks(whole.gram, np.append(0, np.cumsum(sizes)))
        self.beta, self.sums = np.zeros((2, len(sizes), whole.n))
        self.costs = whole.penalty.price(whole.C) * whole.weights
        self.class_weights = np.bincount(np.repeat(np.arange(len(sizes)), sizes), whole.weights)

    def start_from(self, start: Fits, data: TrainingSet) -> None:
        """Each pair's β, scaled from its δ to this one, unless that leaves the loss's box."""
        whole, old, loss = self.whole, start.beta, self.whole.penalty.loss
        places = np.full(len(data.codes), -1)
        places[whole.rows] = np.arange(whole.n)
        sides, own = data.layout.pairs[old.problems], data.codes[old.rows]
        y = np.where(own == sides[:, 1], 1.0, -1.0)
        slopes = y * old.values / (start.delta[old.problems] * data.weights[old.rows])
        in_box = slopes.clip(loss.min_slope, loss.max_slope)
        is_inside = np.isclose(slopes, in_box, rtol=_ROUNDING, atol=0)
        is_batched = self.blocks.sizes[sides].all(axis=1)
        taken = is_batched & ~np.isin(old.problems, old.problems[~is_inside])
        other, at = (sides.sum(axis=1) - own)[taken], places[old.rows[taken]]
        self.beta[other, at] = (y * in_box)[taken] * self.costs[at]

    def solve(self, classes: tuple[int, int, int]) -> _Pairs:
        if self.limits.seconds_left() <= 0:
            return _NO_PAIRS
        first, low, high = classes
        loss, own, strip = self.whole.penalty.loss, self.blocks.own, self.blocks.strip(*classes)
        curve = (loss.min_slope, loss.max_slope), *loss.for_steps
        results = np.empty((high - low, 4))
        nu, stop = self.nu or 0.0, (self.limits.tol, iteration_limit(self.limits))
        solve_strip(own, strip, *classes, self.costs, *curve, nu, *stop, self.beta, results)
        # The certificate gets a new product, and not the gradient that the solver kept.
        pair_sums(own, strip, *classes, self.beta, self.sums)
        second = low + np.flatnonzero(self.blocks.sizes[low:high])
        if self.nu is not None:  # An infeasible pair is left out, and alone it says why.
            weights = self.class_weights[first], self.class_weights[second]
            second = second[self.nu * sum(weights) / 2 <= np.minimum(*weights)]
        return _Pairs(np.full(len(second), first), second, results[second - low])

    def judge(self, pairs: _Pairs, lengths: np.ndarray) -> Answers:
        """``lengths`` has those that ``radii_of`` needs, for the rows of all the classes."""
        stack, rows, beta = self._stack(pairs.first, pairs.second)
        low, high, rho, rounds = pairs.results.T
        b = (low + high) / 2
        offsets: dict[str, Any] = {"b": b, "rho": rho}
        interval = np.minimum(low, b), np.maximum(high, b)
        proof = prove_stack(
            stack, Point(lam=stack.y * beta + 0.0, **offsets), interval, self.limits.tol
        )
        radius, offset_radius = radii_of(proof, lengths[rows])
        rounds = rounds.astype(int)
        origin = {"solver": "smo", "form": "dual", "history": ((rounds, proof.gap),)}
        summary = pair_summary(solution_of(stack, proof, Status.CERTIFIED, **origin))
        sizes, count = self.blocks.sizes, len(self.blocks.sizes)
        lines, places = np.nonzero(beta)
        # The pairs of class i come after those of the classes before it: see ``SVCLayout``.
        numbers = pairs.first * (2 * count - pairs.first - 3) // 2 + pairs.second - 1
        return Answers(
            numbers=numbers,
            summary=replace(summary, rows=sizes[pairs.first] + sizes[pairs.second]),
            iterations=rounds,
            radius=radius,
            offset_radius=offset_radius,
            owners=numbers[lines],
            rows=self.whole.rows[rows[lines, places]],
            beta=beta[lines, places],
        )

    def _stack(
        self, first: np.ndarray, second: np.ndarray
    ) -> tuple[Problem, np.ndarray, np.ndarray]:
        """The pairs as one problem with a line for each, and the rows and the β on those lines."""
        sizes, starts = self.blocks.sizes, self.blocks.starts
        i, j = first[:, None], second[:, None]
        count = sizes[i] + sizes[j]
        at = np.arange(count.max())
        negative, real = at < sizes[i], at < count
        rows = np.where(negative, starts[i] + at, starts[j] + (at - sizes[i]) * real)
        places = np.where(negative, j, i) * self.whole.n + rows
        beta, sums = self.beta.take(places) * real, self.sums.take(places)
        y = np.where(negative, -1.0, real)
        gram = StackedGram(self.whole.gram, rows, beta, sums)
        return ProblemStack(self.whole, gram, y, self.whole.weights[rows], self.nu), rows, beta
