"""``auto`` solves the simplest statement of a problem, and the certificate judges the original."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from svmqp._certificate.certificate import Proof, prove_adjusted
from svmqp._certificate.point import Point
from svmqp._problem.problem import Problem
from svmqp._rounding import UNIT
from svmqp._solvers.contract import Limits, through
from svmqp._solvers.structure import Merged, equal_rows, merged, on_monomials

# Monomials go first if they are at most this many, and at most half as many as the rows.
_FEW_MONOMIALS = 400
# Σ β K is tried on this many entries of K whatever it may lose. It rounds about this many times.
_CHEAP_ENTRIES, _SUM_ROUNDINGS = 2e5, 300

Origin = TypeVar("Origin")
#: Runs the routes, and gives the best proof and where it came from.
Search = Callable[[Problem, Limits], tuple[Proof, Origin]]


def simplified(search: Search[Origin], problem: Problem, limits: Limits) -> tuple[Proof, Origin]:
    """The proof is for ``problem``, or for it on its monomials if the model predicts from those."""
    rows = equal_rows(problem)
    if rows is None:
        return _polynomial(search, problem, limits)
    smaller = merged(problem, rows)
    if not problem.linear:
        problem = problem.with_gram(problem.gram.with_cache(problem.gram.cache.cache_bytes, rows))
    if smaller is None:
        return _polynomial(search, problem, limits)
    own = through(limits, smaller.back)
    if limits.start is not None:
        own = replace(own, start=smaller.forth(limits.start))
    proof, origin = _polynomial(search, smaller.problem, own)
    return _on_all_rows(problem, smaller, proof, limits.tol), origin


def _on_all_rows(problem: Problem, smaller: Merged, proof: Proof, tol: float) -> Proof:
    """The answer for the merged rows, proved on the rows that they stand for."""
    point = Point(lam=proof.bound.lam, delta=proof.bound.delta, mu=proof.bound.mu)
    if proof.problem.linear:
        explicit = problem if problem.linear else on_monomials(problem)
        if explicit is not None:
            with_w = replace(point, w=proof.model.coefficients)
            return prove_adjusted(explicit, smaller.back(with_w), tol)
    whole = prove_adjusted(problem, smaller.back(point), tol)
    if whole.gap <= tol or proof.problem.linear:
        return whole
    point = smaller.back(replace(point, beta=proof.model.coefficients))
    return whole.best_with(prove_adjusted(problem, point, tol))


def has_few_monomials(problem: Problem) -> bool:
    """Whether it is a polynomial problem that is quicker to solve as a linear one."""
    return problem.kernel.monomial_count(problem.d) <= min(_FEW_MONOMIALS, problem.gram.n / 2)


def _polynomial(search: Search[Origin], problem: Problem, limits: Limits) -> tuple[Proof, Origin]:
    """Few monomials make a quicker solve. More are the remedy when Σ β K rounds too much."""
    ways: list[Callable[[Problem, Limits], tuple[Proof, Origin] | None]]
    ways = [search, partial(_by_monomials, search)]
    if has_few_monomials(problem):
        ways.reverse()
    found = []
    for way in ways:
        answer = way(problem, limits)
        if answer is None:
            continue
        found.append(answer)
        if answer[0].gap <= limits.tol or limits.seconds_left() <= 0:
            break
    return min(found, key=lambda each: (each[0].gap, each[0].upper))


def _by_monomials(
    search: Search[Origin], problem: Problem, limits: Limits
) -> tuple[Proof, Origin] | None:
    """None unless the kernel is a polynomial whose monomials can be held."""
    explicit = on_monomials(problem)
    if explicit is None:
        return None
    own = through(limits, lambda point: Point(lam=point.lam, delta=point.delta))
    proof, origin = search(explicit, replace(own, start=None))
    return _as_kernel_model(problem, proof, limits.tol) or proof, origin


def _as_kernel_model(problem: Problem, proof: Proof, tol: float) -> Proof | None:
    """The same answer as Σ β K, which other tools can read, if that is certified too."""
    lam = proof.bound.lam
    rounding = _SUM_ROUNDINGS * UNIT * float(lam @ problem.unfold(problem.gram.lengths)) ** 2
    cheap = problem.gram.n * (lam > 0).sum() <= _CHEAP_ENTRIES
    if not (proof.gap <= tol and (cheap or rounding < tol * abs(proof.upper))):
        return None
    plain = prove_adjusted(problem, Point(lam=lam, delta=proof.bound.delta), tol)
    return plain if plain.gap <= tol else None
