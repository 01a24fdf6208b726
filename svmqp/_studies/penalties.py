"""Penalties side by side, by held-out score over one grid of δ.

One grid of C is no fair test, since each F gives C another meaning. Here each penalty is solved, on
each fold, at the C of its own that has the grid's δ. None borrows another's model, so it is a
finding, and no assumption, that penalties of the same loss agree.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from svmqp._driver.solution import Solution
from svmqp._driver.solve import DEFAULT_CACHE_SIZE, limits_of, with_cache
from svmqp._exceptions import InputError, UncertifiedWarning
from svmqp._penalties.loss import Loss
from svmqp._penalties.penalties import Penalty, PenaltyLike, resolve_penalty
from svmqp._problem.problem import Problem, checked_problem
from svmqp._solvers.contract import Limits
from svmqp._solvers.registry import SolverLike
from svmqp._studies.effective_c import checked_delta, matching_C, require_delta
from svmqp._studies.folds import StudyFold, folds_of, scorer_of
from svmqp._studies.path import along, until_settled
from svmqp._studies.penalty_study import PenaltyStudy
from svmqp._text import distinct
from svmqp._validation import listed, number

_STEPS = 2  # For each power of ten of δ. Each costs a fit for every penalty, fold and noise.


def compare_penalties(
    problem: Problem,
    penalties: Sequence[PenaltyLike] = ("l1", "squared_sum", "squared_hinge"),
    deltas: Sequence[float] | None = None,
    *,
    noise: float | Sequence[float] = 0.0,
    class_weight: Mapping[Any, float] | str | None = None,
    cv: Any = 5,
    scoring: str | Callable[..., float] | None = None,
    random_state: int = 0,
    solver: SolverLike = "auto",
    tol: float = 1e-6,
) -> PenaltyStudy:
    """Score penalties on held-out rows, over one grid of δ, the effective C.

    Only the loss on each slack, such as ξ^σ, changes the family of models. F changes what C means,
    so penalties of the same loss score alike at equal δ. All penalties get the same folds and the
    same wrong labels.

    Parameters
    ----------
    problem : Problem
        Two classes or a regression, without ``nu``. Its own penalty and C are ignored.
    penalties : sequence of str or General
        Each is C·F(Σ s φ(ξ)).
    deltas : sequence of float, optional
        By default, two values for each power of ten in the range that `path` chooses for the first
        penalty.
    noise : float or sequence of float
        The share of each class's training labels to flip, below 0.5. In a regression, that share of
        the training targets are shuffled. Held-out rows keep their true labels. A flipped row's
        weight is scaled from its own class's mean weight to the other's, so that weights by class
        cannot give its label away.
    class_weight : dict or "balanced", optional
        As in `SVM`, by the labels that each fold trains on, wrong ones included. It does not weigh
        the score; for that, choose a ``scoring`` such as "balanced_accuracy".
    cv : int, splitter or iterable of (train, test)
        A number of shuffled folds, stratified for classes; or as in scikit-learn, on the rows of
        ``problem.X``.
    scoring : str or callable, optional
        A scikit-learn scorer. By default accuracy, or R² for a regression.
    random_state : int
        The seed of the folds and of the noise.
    solver : str or Solver
        As in `solve`.
    tol : float
        The relative gap to prove for each fit. Any misses are named in one ``UncertifiedWarning``.

    Returns
    -------
    PenaltyStudy
        Print it for a table, or draw it with `plots.study`.
    """
    checked = _checked_penalties(checked_problem(problem), penalties)
    limits = limits_of(tol)
    shares = sorted({_checked_noise(each) for each in listed("noise", noise)})
    if class_weight is not None and problem.classes is None:
        raise InputError("class_weight is for two classes. Leave it out of a regression.")
    name, scorer = scorer_of(problem, scoring)
    folds = folds_of(problem, cv, random_state)
    if deltas is None:
        plain = with_cache(problem, DEFAULT_CACHE_SIZE).replace(penalty=checked[0].plain())
        deltas = [each.solution.problem.C for each in until_settled(plain, _STEPS, solver, limits)]
    grid = sorted({checked_delta(each) for each in listed("deltas", deltas)})
    # The scores, the Cs and the gaps.
    found = np.empty((3, len(shares), len(checked), len(grid), len(folds)))
    misses: list[str] = []
    for level, part in np.ndindex(len(shares), len(folds)):
        training = with_cache(folds[part].training(shares[level], class_weight), DEFAULT_CACHE_SIZE)
        for column, fits in enumerate(_fits(training, checked, grid, solver, limits, misses)):
            found[:, level, column, :, part] = np.transpose(
                [_measured(C, solution, folds[part], scorer) for C, solution in fits]
            )
    if misses:
        message = f"{len(misses)} of the study's solves missed tol. {misses[0]}"
        warnings.warn(message, UncertifiedWarning, stacklevel=2)
    scores, Cs, gaps = found
    ratio = fmean(len(fold.test) / len(fold.train) for fold in folds)
    return PenaltyStudy(
        tuple(checked), np.array(grid), np.array(shares), name, scores, Cs, gaps, ratio
    )


def _fits(
    training: Problem,
    penalties: list[Penalty],
    deltas: list[float],
    solver: SolverLike,
    limits: Limits,
    misses: list[str],
) -> Iterator[list[tuple[float, Solution]]]:
    """For each penalty, its C and its solution at each δ; or the plain one, if C is not finite."""

    def solved(penalty: Penalty, Cs: list[float]) -> Iterator[Solution]:
        for outcome in along(training.replace(penalty=penalty), Cs, solver, limits):
            if outcome.warning:
                misses.append(f"For {penalty.name}: {outcome.warning}")
            yield outcome.solution

    plain: dict[Loss, list[Solution]] = {}
    for penalty in penalties:
        if penalty.loss not in plain:
            plain[penalty.loss] = list(solved(penalty.plain(), deltas))
        on_these_rows = training.replace(penalty=penalty).penalty
        fits = [(matching_C(on_these_rows, each), each) for each in plain[penalty.loss]]
        if penalty.moves_delta:  # With a linear F it is the plain problem itself.
            own = solved(penalty, [C for C, _ in fits if math.isfinite(C)])
            fits = [(C, next(own) if math.isfinite(C) else each) for C, each in fits]
        yield fits


def _measured(
    C: float, solution: Solution, fold: StudyFold, scorer: Any
) -> tuple[float, float, float]:
    if math.isnan(C):
        return math.nan, C, math.nan
    return fold.score(solution, scorer), C, solution.certificate.relative_gap


def _checked_penalties(problem: Problem, penalties: Sequence[PenaltyLike]) -> list[Penalty]:
    if problem.nu is not None:
        raise InputError("A problem with nu takes the L1 penalty alone. Make one without nu.")
    checked = [resolve_penalty(each) for each in listed("penalties", penalties)]
    for penalty in checked:
        require_delta(penalty)
    names = distinct(penalty.name for penalty in checked)  # Lambdas share a name.
    return [replace(each, name=name) for each, name in zip(checked, names, strict=True)]


def _checked_noise(share: float) -> float:
    if not 0 <= number("noise", share) < 0.5:
        raise InputError(f"noise is a share of the labels, from 0 to below 0.5, not {share:g}.")
    return float(share)
