"""Equal rows with equal labels or targets, as one row of their total weight."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from svmqp._certificate.certificate import Proof, prove_adjusted
from svmqp._certificate.point import Point
from svmqp._driver.restatements.monomials import on_monomials
from svmqp._driver.restatements.restatement import Restatement, point_of
from svmqp._kernels.repeats import Repeats, repeats_of
from svmqp._problem.derived import on_rows
from svmqp._problem.problem import Problem

# On fewer rows no solver is slow.
_FEWEST_MERGED = 200


def with_merged_rows(problem: Problem) -> Iterator[Restatement]:
    rows = equal_rows(problem)
    if rows is None:
        yield Restatement(problem)
        return
    labels = problem.y if problem.targets is None else problem.targets
    repeats = repeats_of(np.column_stack([rows.group, labels, problem.margins[: len(labels)]]))
    if not problem.linear:  # Whatever their labels, equal rows share their kernel values.
        problem = problem.with_gram(problem.gram.with_cache(problem.gram.cache.cache_bytes, rows))
    if repeats is None:
        yield Restatement(problem)
        return
    sides = np.split(problem.weights, problem.copies)
    smaller = on_rows(problem, repeats.first, np.concatenate([repeats.sums(s) for s in sides]))
    merged = _Merged(problem, smaller, repeats)
    yield Restatement(smaller, merged.forth, merged.back, merged.proven_back)


def equal_rows(problem: Problem) -> Repeats | None:
    """The equal rows of X, if there are many and the kernel is known to treat them alike."""
    large = problem.gram.n >= _FEWEST_MERGED and problem.kernel.always_semidefinite
    return repeats_of(problem.X) if large else None


@dataclass(frozen=True, eq=False)
class _Merged:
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

    def proven_back(self, proof: Proof) -> Proof:
        """The answer for the merged rows, proved on the rows that they stand for."""
        whole, point, tol = self.whole, self.back(point_of(proof)), proof.tol
        if proof.problem.linear:
            explicit = whole if whole.linear else on_monomials(whole)
            if explicit is not None:
                return prove_adjusted(explicit, point, tol)
        # The model y·λ has the same support as the multipliers, so it goes first.
        plain = prove_adjusted(whole, replace(point, w=None, beta=None), tol)
        if plain.gap <= tol or proof.problem.linear:
            return plain
        return plain.best_with(prove_adjusted(whole, point, tol))
