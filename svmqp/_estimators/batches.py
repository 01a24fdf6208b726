"""Many small pairs of classes, solved and certified together.

Alone, a pair costs a few milliseconds of set-up and proof, however small it is. Here one compiled
call solves a strip of pairs, and the certificate's own code judges a stack of them at once. A pair
that is left uncertified is then solved alone.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp._certificate.certificate import complementarity, prove_stack
from svmqp._driver.solution import ON_MARGIN
from svmqp._estimators.pair_table import PairTable
from svmqp._estimators.training_set import TrainingSet
from svmqp._exceptions import InputError
from svmqp._kernels.pairs import ClassBlocks, StackedGram
from svmqp._problem.inputs import take_rows
from svmqp._problem.problem import Problem
from svmqp._resources import affordable, parallel_map, slices
from svmqp._solvers.contract import Limits

#: With fewer pairs than this, loading the compiled loops would take longer than it saves.
FEWEST_PAIRS = 20
# The pair steps take up to 2,048 rows. Narrow linear data soon does better in the interior point.
_LARGEST_CLASS, _LARGEST_LINEAR_CLASS = 1024, 256
_STACK_ENTRIES = 2**15


def solve_batches(data: TrainingSet, limits: Limits, table: PairTable) -> sp.csr_array:
    """β for each problem, on the rows of ``data``. What is proven goes into ``table``."""
    shape = len(table), len(data.codes)
    sizes = _batched_sizes(data, limits)
    if np.count_nonzero(sizes) * (np.count_nonzero(sizes) - 1) < 2 * FEWEST_PAIRS:
        return sp.csr_array(shape)
    rows = np.flatnonzero((data.codes >= 0) & (sizes[data.codes] > 0))
    whole = _on_all_classes(data, rows, order := np.argsort(data.codes[rows], kind="stable"))
    if whole is None:
        return sp.csr_array(shape)
    batches = _Batches(whole, np.append(0, np.cumsum(sizes)), limits)
    parallel_map(batches.solve, batches.blocks.strips())
    first, second = data.layout.pairs.T
    numbers = np.flatnonzero(batches.ends[first, second, 2])
    widths = sizes[first[numbers]] + sizes[second[numbers]]
    numbers = numbers[np.argsort(-widths, kind="stable")]  # Like sizes need little padding.
    stacks = slices(len(numbers), max(_STACK_ENTRIES // widths.max(initial=1), 1))

    def judge(stack: slice) -> None:
        some = numbers[stack]
        table.fill(some, **batches.judge(first[some], second[some]))

    parallel_map(judge, stacks)
    table.certified[:] = table.columns["gap"] <= limits.tol
    other, row = np.nonzero(batches.beta)
    number_of = np.zeros((len(sizes),) * 2, dtype=int)
    number_of[first, second] = number_of[second, first] = np.arange(len(first))
    places = number_of[other, data.codes[rows[order]][row]], rows[order][row]
    return sp.csr_array((batches.beta[other, row], places), shape)


def _batched_sizes(data: TrainingSet, limits: Limits) -> np.ndarray:
    """The rows of each class whose pairs suit a batch, and zero for the others."""
    settings, penalty = data.settings, data.penalty
    sizes = np.bincount(data.codes[data.codes >= 0], minlength=data.layout.count)
    solver = settings.solver.lower() if isinstance(settings.solver, str) else None
    suits = solver in ("auto", "smo") and settings.form in ("auto", "dual") and not limits.options
    suits &= data.layout.shares_lines and settings.nu is None and settings.fit_intercept is True
    suits &= penalty.has_delta and penalty.F.is_linear
    sizes[sizes > (_LARGEST_LINEAR_CLASS if data.kernel.is_linear else _LARGEST_CLASS)] = 0
    needed = 8.0 * float(sizes @ sizes)
    return sizes * (suits and needed <= min(affordable(needed), settings.cache_size * 2**20))


def _on_all_classes(data: TrainingSet, rows: np.ndarray, order: np.ndarray) -> Problem | None:
    """A problem that holds the kernel on all the rows, sorted by class, if that is a kernel."""
    X, rows = take_rows(data.X, rows, data.kernel), rows[order]
    X = X[np.ix_(order, order)] if data.kernel.is_precomputed else X[order]
    y, s = data.codes[rows] > data.codes[rows[0]], data.weights[rows]
    try:
        # Without an intercept the matrix is neither centred nor anchored, which would move b.
        return Problem.borrowing(
            X, y, data.penalty, data.C, data.kernel, sample_weight=s, fit_intercept=False
        )
    except InputError:  # Each pair's own matrix may still be semidefinite, or will say why not.
        return None


class _Batches:
    def __init__(self, whole: Problem, starts: np.ndarray, limits: Limits) -> None:
        self.whole, self.starts, self.limits = whole, starts, limits
        self.blocks, count = ClassBlocks(whole.gram, starts), len(starts) - 1
        self.beta, self.sums = np.zeros((2, count, whole.n))
        self.ends = np.zeros((count, count, 3))
        penalty = whole.penalty
        self.costs = penalty.sigma * (whole.C * penalty.F.max_slope) * whole.weights

    def solve(self, classes: tuple[int, int, int]) -> None:
        from svmqp._kernels.pair_loops import pair_sums
        from svmqp._solvers.ascent.pairs import solve_strip

        if self.limits.seconds_left() <= 0:
            return
        sigma, own, strip = self.whole.penalty.sigma, self.blocks.own, self.blocks.strip(*classes)
        power = 0.0 if sigma == 1 else 1 / (sigma - 1)
        solve_strip(own, strip, *classes, self.costs, power, self.limits.tol, self.beta, self.ends)
        # The certificate gets a new product, and not the gradient that the solver kept.
        pair_sums(own, strip, *classes, self.beta, self.sums)

    def judge(self, first: np.ndarray, second: np.ndarray) -> dict[str, Any]:
        """The table's columns for these pairs."""
        sizes, starts, i, j = self.blocks.sizes, self.starts, first[:, None], second[:, None]
        count = sizes[first] + sizes[second]
        at = np.arange(count.max())
        negative, real = at < sizes[i], at < count[:, None]
        rows = np.where(negative, starts[i] + at, starts[j] + (at - sizes[i]) * real)
        places = np.where(negative, j, i) * self.whole.n + rows
        beta, sums = self.beta.take(places) * real, self.sums.take(places)
        # A line is padded with constraints that have no sign, and a margin that is always met.
        y, margins = np.where(negative, -1.0, real), np.where(real, 1.0, -1.0)
        gram = StackedGram(self.whole.gram, rows, beta, sums)
        stack = self.whole.stacked(gram, y, self.whole.weights[rows], margins)
        low, high, steps = self.ends[first, second].T
        b, lam = (low + high) / 2, np.abs(beta)
        model, upper, bound, gap = prove_stack(stack, lam, b)
        xi, support = stack.slacks(model.margins), lam > 0
        at_bound = lam >= self.costs[rows] if stack.penalty.boxed else True
        slack, wrong = support & at_bound & (xi > ON_MARGIN), support & (xi >= 1)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return {
                "primal": upper,
                "dual": bound.value,
                "gap": gap,
                "complementarity": complementarity(stack, model, bound) / np.abs(upper),
                "margin": 2 / np.sqrt(model.expansion.norm),
                "delta": bound.delta,
                "b": b,
                "b_low": np.minimum(low, b),
                "b_high": np.maximum(high, b),
                "on_margin": (support & ~slack & ~wrong).sum(axis=1),
                "inside": (slack & ~wrong).sum(axis=1),
                "misclassified": wrong.sum(axis=1),
                "positives": (y * model.margins > 0).sum(axis=1),
                "iterations": steps,
            }
