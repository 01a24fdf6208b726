"""Smaller problems with the same optimum: equal rows as weights, and a polynomial's monomials."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from svmqp._certificate.point import Point
from svmqp._kernels.monomial_gram import MonomialGram
from svmqp._kernels.repeats import Repeats, repeats_of
from svmqp._problem.problem import Problem

# On fewer rows no solver is slow.
_FEWEST_MERGED = 200
_MOST_MONOMIALS, _MOST_ENTRIES = 5000, 5e7


@dataclass(frozen=True, eq=False)
class Merged:
    """``problem`` has one row for each of ``repeats``' groups of the rows of ``whole``."""

    whole: Problem
    problem: Problem
    repeats: Repeats

    @property
    def _group(self) -> np.ndarray:
        """The constraint of ``problem`` that stands for each of ``whole``'s."""
        count = len(self.repeats.first)
        return np.concatenate([self.repeats.group + k * count for k in range(self.whole.copies)])

    def forth(self, point: Point) -> Point:
        lam = None if point.lam is None else np.bincount(self._group, point.lam)
        return replace(point, lam=lam, beta=None)

    def back(self, point: Point) -> Point:
        """A group's λ fills its rows in turn where it can, which leaves few support vectors."""
        whole, group, beta = self.whole, self._group, None
        if point.beta is not None:
            beta = np.zeros(whole.gram.n)
            beta[self.repeats.first] = point.beta
        if point.lam is None:
            return replace(point, beta=beta)
        if whole.penalty.hard or (whole.penalty.boxed and point.delta):
            s, order, before = whole.weights, np.argsort(group, kind="stable"), np.empty(whole.n)
            reached = np.cumsum(s[order]) - s[order]
            before[order] = reached - reached[np.searchsorted(group[order], group[order])]
            if point.delta is None:
                return replace(point, beta=beta, lam=point.lam[group] * (before == 0))
            lam = np.clip(point.lam[group] - point.delta * before, 0, point.delta * s)
        else:
            lam = (point.lam / self.problem.weights)[group] * whole.weights
        return replace(point, beta=beta, lam=lam)


def equal_rows(problem: Problem) -> Repeats | None:
    """The equal rows of X, if there are many and the kernel is known to treat them alike."""
    large = problem.gram.n >= _FEWEST_MERGED and problem.kernel.always_semidefinite
    return repeats_of(problem.X) if large else None


def merged(problem: Problem, rows: Repeats) -> Merged | None:
    """Equal ``rows`` with equal labels or targets as one row each, if that leaves far fewer."""
    labels = problem.y if problem.targets is None else problem.targets
    repeats = repeats_of(np.column_stack([rows.group, labels]))
    if repeats is None:
        return None
    weights = np.concatenate(
        [repeats.sums(side) for side in np.split(problem.weights, problem.copies)]
    )
    return Merged(problem, problem.on_rows(repeats.first, weights), repeats)


def on_monomials(problem: Problem) -> Problem | None:
    """A polynomial problem as a linear one, if its monomials can be held."""
    count = problem.kernel.monomial_count(problem.d)
    if count > _MOST_MONOMIALS or count * problem.gram.n > _MOST_ENTRIES:
        return None
    gram = MonomialGram(problem.X, problem.kernel, problem.is_balanced)
    return problem.with_gram(gram.with_cache(problem.gram.cache.cache_bytes))
