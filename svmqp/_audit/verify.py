"""``verify``: check that the data is the model's, and hand each problem to the second judge."""

from __future__ import annotations

import math
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from svmqp._audit import claims
from svmqp._audit.training_data import TrainingRows, check_solution_data, training_rows
from svmqp._driver.solution import Solution
from svmqp._exceptions import InputError
from svmqp._model.svc_layout import REST_NAME
from svmqp._pickles import public
from svmqp._resources import cores
from svmqp._store.fitted import Fitted
from svmqp._store.reading import read_fitted, require_ours
from svmqp._verify.bounds import ModelClaim, enclose

_QUIET_SECONDS = 1.0  # Shorter work shows no progress unless it is asked to.
_SAME_OBJECTIVE = 1e-9  # Relative. A stored bound within this of the objective contradicts nothing.


@public
@dataclass(frozen=True, repr=False)
class Verification:
    """The result of ``verify``: proof that ``dual`` ≤ the optimum ≤ ``primal``.

    With several binary problems, it leads with the one of the widest gap.

    Attributes
    ----------
    primal : float
        The model's objective, rounded up. It is infinite if the model is not feasible.
    dual : float
        The value of an exactly feasible dual point, rounded down.
    relative_gap : float
        As in a ``Certificate``, rounded up.
    classes : tuple
        The problem's negative and positive class, or the one that stands against the rest.
    pairs : tuple of Verification
        One for each binary problem, in the order of ``intercept_``.
    trusted : tuple of str
        What had to be taken on trust. It is empty for the built-in penalties and kernels.
    notes : tuple of str
        Where the result contradicts the model's own certificate.
    """

    primal: float
    dual: float
    relative_gap: float
    classes: tuple[Any, ...] = ()
    pairs: tuple[Verification, ...] = ()
    trusted: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        lines = [
            f"objective     at most {self.primal!r}",
            f"optimum       at least {self.dual!r}",
            f"relative gap  {self.relative_gap:.1e}",
        ]
        if len(self.pairs) > 1:
            names = " vs ".join(map(str, [*self.classes, REST_NAME][:2]))
            lines.append(f"worst pair    {names}, of {len(self.pairs)}")
        lines += [f"on trust      {text}" for text in self.trusted or ["nothing"]]
        return "\n".join(lines + [textwrap.fill(note, 99) for note in self.notes])


def verify(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    verbose: bool | None = None,
) -> Verification:
    """Bound a model's distance from the optimum again, in ball arithmetic.

    No stored bound is believed, no solver runs, and no rounding error is estimated.

    Parameters
    ----------
    model : Solution or fitted svmqp estimator
        Bare, at the end of a ``Pipeline``, or as the best estimator of a search. Or what
        ``load`` returned.
    X, y, sample_weight
        What it was fitted on, in the same order. A ``Solution`` needs none of them.
    verbose : bool, optional
        Show progress on standard error. By default, only for long work and on a terminal.

    Returns
    -------
    Verification

    Raises
    ------
    InputError
        If the rows or labels are not those that the model was fitted on.

    Examples
    --------
    >>> from svmqp import SVM
    >>> X, y = [[-1.0], [1.0]], ["no", "yes"]
    >>> result = verify(SVM(C=0.25).fit(X, y), X, y)
    >>> result.dual <= 0.375 <= result.primal, result.relative_gap < 1e-6
    (True, True)
    """
    if isinstance(model, Solution):
        check_solution_data(model, X, y, sample_weight)
        with _progress(verbose) as show:
            return _verify_solution(model, show)
    fitted = read_fitted(model)
    require_ours(fitted, "verify", "Check it with svmqp.audit, or its file with 'svmqp gap'.")
    if X is None:
        raise InputError("An estimator does not keep its training data. Call verify(model, X, y).")
    rows = training_rows(fitted, X, y, sample_weight)
    with _progress(verbose) as show:
        return verify_fitted(fitted, rows, show)


def verify_fitted(
    fitted: Fitted, rows: TrainingRows, show: Callable[[float], None]
) -> Verification:
    terms = claims.terms_of(fitted)
    parts = claims.estimator_claims(fitted, terms, rows)
    classes = claims.problem_classes(fitted.model.layout, rows.classes)
    result = _judged(parts, classes, claims.trusted(terms), show)
    if fitted.estimator is None:
        return result
    return _held_against(result, fitted.estimator.certificates_)


def _verify_solution(solution: Solution, show: Callable[[float], None]) -> Verification:
    problem = solution.problem
    classes = () if problem.classes is None else tuple(problem.classes.tolist())
    result = _judged([claims.solution_claim(solution)], [classes], claims.trusted(problem), show)
    return _held_against(result, [solution.certificate])


def _judged(
    parts: Iterable[ModelClaim],
    classes: Sequence[tuple[Any, ...]],
    trusted: tuple[str, ...],
    show: Callable[[float], None],
) -> Verification:
    pairs: list[Verification] = []

    def show_part(share: float) -> None:
        show((len(pairs) + share) / len(classes))

    with cores.held() as jobs:
        for claim, names in zip(parts, classes, strict=True):
            found = enclose(claim, jobs, show_part)
            pairs.append(
                Verification(found.primal, found.dual, found.relative_gap, names, trusted=trusted)
            )
    worst = max(pairs, key=lambda pair: pair.relative_gap)
    return replace(worst, pairs=tuple(pairs))


def _held_against(result: Verification, certificates: Sequence[Any]) -> Verification:
    """Add a note if a stored certificate leaves out the model's true objective."""
    for stored, pair in zip(certificates, result.pairs, strict=True):
        lowest = stored.dual - _SAME_OBJECTIVE * abs(stored.dual)
        highest = stored.primal + _SAME_OBJECTIVE * abs(stored.primal)
        if pair.primal < lowest or pair.primal > highest:
            note = (
                f"The model's certificate gives the objective as {stored.primal:.10g}, and these "
                f"rows give {pair.primal:.10g}. Either the data, the weights or the model have "
                "changed since the fit, or that certificate is false."
            )
            return replace(result, notes=(note,))
    return result


@contextmanager
def _progress(verbose: bool | None) -> Iterator[Callable[[float], None]]:
    start = math.inf
    if verbose:
        start = 0.0
    elif verbose is None and sys.stderr is not None and sys.stderr.isatty():
        start = time.monotonic() + _QUIET_SECONDS
    shown = ""

    def show(share: float) -> None:
        nonlocal shown
        text = f"\rverify {share:4.0%}"
        if text != shown and time.monotonic() >= start:
            shown = text
            print(text, end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if shown:
            print(file=sys.stderr)
