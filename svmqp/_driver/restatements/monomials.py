"""A polynomial kernel as the linear one on its monomials.

Few monomials make a quicker solve. More are the remedy when Σ β K rounds too much.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from svmqp import _costs
from svmqp._certificate.certificate import Proof, prove_adjusted
from svmqp._certificate.point import Point
from svmqp._driver.restatements.restatement import Restatement, point_of
from svmqp._kernels.monomial_gram import MonomialGram
from svmqp._problem.problem import Problem
from svmqp._rounding import UNIT
from svmqp._solvers.ascent.smo import runs_compiled

_MOST_MONOMIALS, _MOST_ENTRIES = 5000, 5e7
# Monomials are few if they are at most this many, and at most half as many as the rows.
_FEW_MONOMIALS = 400
# ``smo`` slows down as C·K(x, x) grows, on a matrix of such low rank.
_LARGEST_QUICK_C = 5e4
# Σ β K is tried on this many entries of K whatever it may lose. It rounds about this many times.
_CHEAP_ENTRIES, _SUM_ROUNDINGS = 2e5, 300


def with_monomials(problem: Problem) -> Iterator[Restatement]:
    """The proof that comes back is on the monomials, if the model must predict from those."""
    go_first = has_few_monomials(problem) and problem.gram.n > _costs.SMALL_KERNEL_SYSTEM
    go_first = go_first and not _is_quick_as_a_kernel(problem)
    if not go_first:
        yield Restatement(problem)
    explicit = on_monomials(problem)
    if explicit is not None:
        yield Restatement(explicit, _multipliers, _multipliers, partial(_as_kernel_model, problem))
    if go_first:
        yield Restatement(problem)


def has_few_monomials(problem: Problem) -> bool:
    return problem.kernel.monomial_count(problem.d) <= min(_FEW_MONOMIALS, problem.gram.n / 2)


def _is_quick_as_a_kernel(problem: Problem) -> bool:
    """Whether the compiled ``smo`` should be done before the monomials could be formed."""
    if not runs_compiled(problem):
        return False
    return problem.C * float(problem.gram.diagonal.mean()) <= _LARGEST_QUICK_C


def on_monomials(problem: Problem) -> Problem | None:
    """A polynomial problem as a linear one, if its monomials can be held."""
    count = problem.kernel.monomial_count(problem.d)
    if count > _MOST_MONOMIALS or count * problem.gram.n > _MOST_ENTRIES:
        return None
    gram = MonomialGram(problem.X, problem.kernel, problem.is_balanced)
    return problem.with_gram(gram.with_cache(problem.gram.cache.cache_bytes))


def _multipliers(point: Point) -> Point:
    return Point(lam=point.lam, delta=point.delta)


def _as_kernel_model(problem: Problem, proof: Proof) -> Proof:
    """The same answer as Σ β K, which other tools can read, if that is certified too."""
    lam, tol = abs(proof.bound.lam), proof.tol
    rounding = _SUM_ROUNDINGS * UNIT * float(lam @ problem.unfold(problem.gram.lengths)) ** 2
    is_cheap = problem.gram.n * (lam > 0).sum() <= _CHEAP_ENTRIES
    if not (proof.gap <= tol and (is_cheap or rounding < tol * abs(proof.upper))):
        return proof
    plain = prove_adjusted(problem, _multipliers(point_of(proof)), tol)
    return plain if plain.gap <= tol else proof
