"""Many small classes against the rest, solved and certified together, as ``batches`` does pairs.

It serves the linear kernel under a smooth loss. A class left uncertified is then solved alone.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from svmqp import _costs
from svmqp._certificate.certificate import prove_stack
from svmqp._certificate.point import Point
from svmqp._certificate.radii import radii_of
from svmqp._driver.solution import Status, pair_summary, solution_of
from svmqp._kernels.pairs import StackedGram
from svmqp._problem.problem import Problem
from svmqp._problem.stack import ProblemStack
from svmqp._resources import cores, even_slices, parallel_map
from svmqp._solvers.contract import Limits, iteration_limit
from svmqp._solvers.newton.stacked import stacked_steps
from svmqp._training.pair_table import Answers
from svmqp._training.training_set import TrainingSet

# The arrays of a stack should stay in the CPU's cache. On more rows, or with more work in each
# Hessian, a class is quicker alone, where its Hessian is updated and far rows are set aside.
_STACK_ENTRIES, _MOST_ROWS, _MOST_HESSIAN_TERMS = 2**15, 5000, 2e7


def solve_against_rest(data: TrainingSet, limits: Limits) -> list[Answers]:
    """The answers of the classes that time allowed, certified or not."""
    if not (_takes_stacks(data) and iteration_limit(limits)):
        return []
    whole, count = data.problem(0), data.layout.count
    if whole.linear is None or whole.linear.centre.any():  # A stack's b is for the rows as given.
        return []
    stacks = even_slices(count, min(count * whole.n // _STACK_ENTRIES + 1, count))
    with cores.held():
        solve = partial(_solved_and_judged, data, whole, limits)
        found = parallel_map(solve, [np.arange(count)[stack] for stack in stacks])
    return [each for each in found if each is not None]


def _takes_stacks(data: TrainingSet) -> bool:
    settings = data.settings
    solver = settings.solver.lower() if isinstance(settings.solver, str) else None
    if solver not in ("auto", "newton") or settings.form not in ("auto", "dual"):
        return False
    if settings.l1_ratio or settings.is_constrained or settings.nu is not None:
        return False
    if not (data.layout.one_against_rest and data.kernel.is_linear):
        return False
    if not data.penalty.has_delta or data.penalty.moves_delta or data.penalty.loss.offset:
        return False
    n, d = data.X.shape
    is_narrow = d <= n <= _MOST_ROWS and n * d**2 <= _MOST_HESSIAN_TERMS
    return data.penalty.loss.is_smooth and (is_narrow or n <= _costs.SMALL_LINEAR_SYSTEM)


@np.errstate(all="ignore")  # A line that overflows is left uncertified.
def _solved_and_judged(
    data: TrainingSet, whole: Problem, limits: Limits, numbers: np.ndarray
) -> Answers | None:
    if limits.seconds_left() <= 0:
        return None
    linear, rows, layout = whole.linear, whole.rows, data.layout
    assert linear is not None
    y = np.where(data.codes[rows] == layout.pairs[numbers, 1:], 1.0, -1.0)
    weights = np.array([data.weights_in(number, rows) for number in numbers])
    loss, stop = whole.penalty.loss, (iteration_limit(limits), limits.seconds_left)
    cost, has_b = whole.penalty.price(whole.C) * weights, whole.fit_intercept
    beta, scores, steps = stacked_steps(linear, y, cost, loss, has_b, *stop)
    lam = np.clip(y * beta, cost * loss.min_slope, cost * loss.max_slope)
    if not lam.any():  # Every line has failed.
        return None
    beta = y * lam
    # The certificate gets a new product, and not the scores that the solver kept.
    sums = np.ascontiguousarray((linear.Z @ (linear.Z.T @ beta.T)).T)
    gram = StackedGram(linear, np.broadcast_to(np.arange(whole.n), y.shape), beta, sums)
    stack = ProblemStack(whole, gram, y, weights, nu=None, has_intercept=has_b)
    b = (sums - scores).mean(axis=1) if has_b else 0.0
    proof = prove_stack(stack, Point(lam=lam, b=b), (b, b), limits.tol)
    lengths = np.broadcast_to(data.lengths(linear, rows), y.shape)
    radius, offset_radius = radii_of(proof, lengths)
    origin = {"solver": "newton", "form": "dual", "history": ((steps, proof.gap),)}
    lines, places = np.nonzero(beta)
    return Answers(
        numbers=numbers,
        summary=pair_summary(solution_of(stack, proof, Status.CERTIFIED, **origin)),
        iterations=steps,
        radius=radius,
        offset_radius=offset_radius,
        owners=numbers[lines],
        rows=rows[places],
        beta=beta[lines, places],
    )
