"""Tall linear problems, solved on the rows near the margin.

A sample places every row roughly. Rows safely outside the margin are dropped. For σ = 1, those
safely inside it are merged into their class's mean, whose slack is then the mean of theirs. The
small problem has the whole one's optimum unless a row turns out to be on the wrong side, and then
it is solved again with that row. Portnoy and Koenker (1997) do the like for quantile regression.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from svmqp._certificate.certificate import prove_adjusted
from svmqp._certificate.point import Point
from svmqp._kernels.linear import LinearGram
from svmqp._problem.derived import on_features
from svmqp._problem.problem import Problem
from svmqp._solvers.contract import Attempt, Claim, Limits, iteration_limit, through
from svmqp._solvers.interior.systems import Cholesky
from svmqp._solvers.scales import margin_unit

Run = Callable[[Problem, Limits], Attempt]

# On fewer rows, or unless the first two solves leave out a sixth of them, screening does not pay.
_FEWEST_ROWS, _LEAST_SAVING = 6000, 1.2
# Row counts, in units of (n²d)^⅓. A sample of m rows places a score to about √(d/m). A wider band
# costs more for each step, and less often has to be solved again.
_SAMPLE, _WIDE_BAND, _NARROW_BAND = 1.25, 3.0, 0.75
# The first two solves only place the rows, so they may stop at these gaps.
_SAMPLE_TOL, _WIDE_TOL = 0.1, 3e-3
# After this many bands, or at a band with this share of the rows, the whole problem is solved.
_MOST_ROUNDS, _WIDEST_BAND = 7, 0.7
# A band that misplaces more rows than this share of its size was too thin to hold the model.
_MOST_MISPLACED = 1 / 4
# Random probes of each score's error. Each costs a pass over the rows.
_PROBES = 8


def screened(run: Run, problem: Problem, limits: Limits) -> Attempt:
    """``run``'s answer to the problem, by way of smaller ones where that is likely to pay."""
    attempts: list[Attempt] = []

    def steps_left() -> int:
        return iteration_limit(limits) - sum(each.iterations or 0 for each in attempts)

    def counted(part: Problem, own: Limits) -> Attempt:
        if limits.options:  # max_iter counts the steps of all the solves together.
            own = replace(own, options={"max_iter": steps_left()})
        attempts.append(run(part, own))
        return attempts[-1]

    n = problem.n
    unit = (n * n * problem.width) ** (1 / 3)
    is_tall = n >= max(_FEWEST_ROWS, _LEAST_SAVING * (_SAMPLE + _WIDE_BAND) * unit)
    attempt = _by_bands(counted, problem, limits, unit) if is_tall else None
    may_go_on = limits.seconds_left() > 0 and steps_left() > 0
    if attempt is None or (attempt.claim != Claim.OPTIMAL and may_go_on):
        attempt = counted(problem, limits)
    return replace(attempt, iterations=sum(each.iterations or 0 for each in attempts))


def _by_bands(run: Run, problem: Problem, limits: Limits, unit: float) -> Attempt:
    """Solve a sample, then a wide band roughly, then narrow ones until no row is misplaced."""
    linear, boxed = problem.linear, problem.penalty.boxed
    assert linear is not None
    rows, sample, attempt = _on_sample(run, problem, limits, int(_SAMPLE * unit))
    assert attempt.point is not None
    unfinished = Attempt(Point(w=attempt.point.w), Claim.LIMIT)
    if attempt.claim != Claim.OPTIMAL:
        return unfinished
    placed = _excess(problem, attempt)
    uncertainty = problem.unfold(_uncertainty(linear, sample, placed[rows], attempt))
    size = _WIDE_BAND * unit
    near = _nearest(placed / uncertainty, size)
    is_rough = boxed  # Only the hinge can go on from a rough answer.
    # Steps are cheap here, and extra digits spare the polish its rounds on all rows.
    fine_tol = max(limits.tol / 100, min(limits.tol, 1e-9))
    for _ in range(_MOST_ROUNDS):
        if not boxed:  # Under a curved loss, rows with slack cannot be merged.
            near |= placed < 0
        if np.count_nonzero(near) > _WIDEST_BAND * problem.n:
            break
        inside = ~near & (placed < 0)
        tol = _WIDE_TOL if is_rough else fine_tol
        own = replace(limits, tol=tol, start=attempt.point if boxed else None)
        attempt = _on_band(run, problem, near, inside, own)
        assert attempt.point is not None
        if attempt.claim != Claim.OPTIMAL:  # It may have missed only the extra digits.
            if prove_adjusted(problem, attempt.point, limits.tol).gap <= limits.tol:
                return replace(attempt, claim=Claim.OPTIMAL)
            break
        excess = _excess(problem, attempt)
        misplaced = ~near & np.where(inside, excess > 0, excess < 0)
        if not (is_rough or misplaced.any()):
            return attempt
        if np.count_nonzero(misplaced) > _MOST_MISPLACED * size:
            size *= 2
            near |= _nearest(placed / uncertainty, size)
            continue
        narrow = misplaced | _nearest(excess / uncertainty, _NARROW_BAND * unit)
        near = narrow if is_rough else near | narrow
        placed = excess
        is_rough = False
        unfinished = Attempt(attempt.point, Claim.LIMIT)
    return unfinished


def _on_sample(
    run: Run, problem: Problem, limits: Limits, size: int
) -> tuple[np.ndarray, Problem, Attempt]:
    """A sample's rows, its problem, and a rough answer to that."""
    linear = problem.linear
    assert linear is not None
    rows, weights = _sample(problem, size)
    sample = on_features(
        problem,
        linear.Z[rows % linear.n],
        y=problem.y[rows],
        weights=weights,
        margins=problem.margins[rows],
    )
    # The sample's gap says nothing of the problem's.
    own = replace(limits, tol=_SAMPLE_TOL, report=lambda i, _: limits.report(i, 1))
    return rows, sample, run(sample, through(own, lambda point: Point(w=point.w)))


def _sample(problem: Problem, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows from each class, a rare one included, with weights that make up for the rest."""
    random = np.random.default_rng(0)
    rows, weights = [], []
    for label in np.unique(problem.y):
        own = np.flatnonzero(problem.y == label)
        count = min(len(own), max(size * len(own) // problem.n, size // 4))
        rows.append(np.sort(random.choice(own, count, replace=False)))
        taken = problem.weights[rows[-1]]
        weights.append(taken * (problem.weights[own].sum() / taken.sum()))
    return np.concatenate(rows), np.concatenate(weights)


def _excess(problem: Problem, attempt: Attempt) -> np.ndarray:
    """How far each row is outside the margin."""
    assert problem.linear is not None and attempt.point is not None
    point, scores = attempt.point, problem.unfold(problem.linear.scores(attempt.point.w))
    excess = problem.y * (scores - (point.b or 0.0)) - (point.rho or 0.0) - problem.margins
    return excess / margin_unit(problem)


def _uncertainty(
    linear: LinearGram, sample: Problem, excess: np.ndarray, attempt: Attempt
) -> np.ndarray:
    """In proportion to the error in each row's score: √(zᵀH⁻¹z), by a few random probes."""
    assert sample.linear is not None and attempt.point is not None
    delta = attempt.point.delta or float(attempt.point.lam.max())
    # Rows near the margin give the objective its curvature, and the others little.
    curvature = sample.linear.moments(delta * sample.weights / (1 + 4 * excess**2))
    cholesky = Cholesky(curvature, np.append(np.ones(linear.d), 0.0))
    probes = cholesky.inverse_root(np.random.default_rng(0).normal(size=(linear.d + 1, _PROBES)))
    errors = linear.scores(probes[:-1]) + probes[-1]
    return np.sqrt(np.einsum("ij,ij->i", errors, errors)) + 1e-300


def _nearest(distance: np.ndarray, size: float) -> np.ndarray:
    distance = np.abs(distance)
    count = min(int(size), len(distance) - 1)
    return distance <= np.partition(distance, count)[count]


def _on_band(
    run: Run, problem: Problem, near: np.ndarray, inside: np.ndarray, limits: Limits
) -> Attempt:
    """Solve on the near rows and the means of the others, and give λ on all rows."""
    linear, y, s = problem.linear, problem.y, problem.weights
    rows = np.flatnonzero(near)
    assert linear is not None
    groups = [s * (inside & (y == label)) for label in (-1, 1)]
    # The outside rows' means cost nothing, and keep both classes in the problem.
    groups += [s * (~near & ~inside & (y == label)) for label in (-1, 1)]
    labels = [label for label, group in zip((-1, 1, -1, 1), groups, strict=True) if group.any()]
    shares = np.array([group for group in groups if group.any()]).reshape(-1, problem.n)
    totals = shares.sum(axis=1)
    shares /= totals[:, None]
    means = linear.combine(problem.fold(shares.T)).T
    Z = linear.Z[rows % linear.n]
    if linear.sparse:
        Z = sp.vstack([Z, sp.csr_array(means)], format="csr")
    else:
        Z = np.vstack([Z, means])
    band = on_features(
        problem,
        Z,
        y=np.append(y[rows], labels),
        weights=np.append(s[rows], totals),
        margins=np.append(problem.margins[rows], shares @ problem.margins),
    )

    def back(point: Point) -> Point:
        lam = point.lam[len(rows) :] @ shares
        lam[rows] = point.lam[: len(rows)]
        return replace(point, lam=lam)

    attempt = run(band, through(limits, back))
    assert attempt.point is not None
    return replace(attempt, point=back(attempt.point))
