"""The polish under the elastic net, whose KKT system also has an active set of weights.

Newton's steps from a nearly optimal point solve that system, and leave exact zeros in w and in λ.
Where they cannot be taken, the zeros are guessed.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from svmqp._certificate.certificate import Proof, prove_adjusted
from svmqp._certificate.point import Point
from svmqp._solvers.contract import Limits, for_subproblem
from svmqp._solvers.newton.solver import Newton

# The steps aim for this gap, or for tol if that is smaller, and there are at most this many.
_EXACT, _MOST_STEPS = 1e-10, 60
# A certified answer with true zeros gains only digits, which are worth this many entries of X.
_CHEAP = 2e4
# An interior point leaves remainders below these shares of the largest term. The boldest guess
# that keeps the certificate is taken.
_REMAINDERS = (1e-5, 1e-7, 1e-9)


def with_exact_zeros(proof: Proof, limits: Limits, has_true_zeros: bool) -> Proof:
    problem, w = proof.problem, proof.model.coefficients
    is_dear = problem.n * np.count_nonzero(w) > _CHEAP
    if has_true_zeros and proof.gap <= limits.tol and (is_dear or proof.gap <= _EXACT):
        return proof
    point = Point(w=w, lam=proof.bound.lam, mu=proof.bound.mu, delta=proof.bound.delta)
    allowed = max(proof.gap, limits.tol)
    # These steps would only go on from where max_iter stopped the same ones.
    is_cut_short = has_true_zeros and limits.options and proof.gap > limits.tol
    if problem.is_native and limits.seconds_left() > 0 and not is_cut_short:
        own = for_subproblem(limits, min(_EXACT, limits.tol), point)
        steps = Newton().run(problem, "dual", replace(own, options={"max_iter": _MOST_STEPS}))
        assert steps.point is not None
        exact = prove_adjusted(problem, steps.point, limits.tol)
        if exact.gap <= (proof.gap if has_true_zeros else allowed):
            return exact
    if has_true_zeros:
        return proof
    guesses = (_without_remainders(proof, point, share) for share in _REMAINDERS)
    proofs = (prove_adjusted(problem, guess, limits.tol) for guess in guesses)
    return next((each for each in proofs if each.gap <= allowed), proof)


def _without_remainders(proof: Proof, point: Point, share: float) -> Point:
    """A weight counts by what it costs and by how far it moves a score, which is 1 at a margin."""
    problem = proof.problem
    assert problem.linear is not None
    sizes, lam = np.abs(point.w), np.abs(point.lam) / problem.weights
    reach = max(float(np.abs(problem.margins).max()), float(sizes @ problem.linear.column_max))
    moves_little = sizes * problem.linear.column_max < share * reach
    is_remainder = moves_little & (sizes < share * proof.above_baseline[0])
    kept = np.where(lam > share * lam.max(), point.lam, 0.0)
    return replace(point, w=np.where(is_remainder, 0.0, point.w), lam=kept)
