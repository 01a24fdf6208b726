"""``verify``: check that the data is the model's, and hand each problem to the second judge."""

from __future__ import annotations

import math
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from svmqp._audit import claims
from svmqp._audit.subproblem import other_data
from svmqp._certificate.verify.bounds import Claim, enclose
from svmqp._driver.solution import Solution
from svmqp._estimators.settings import settings_of
from svmqp._exceptions import InputError
from svmqp._model.svc_layout import REST_NAME, SVCLayout, vector_classes
from svmqp._pickles import public
from svmqp._problem.inputs import checked_labels, checked_rows, checked_targets, checked_weights
from svmqp._resources import cores

_QUIET_SECONDS = 1.0
_SAME_OBJECTIVE = 1e-9  # Relative.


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
        Bare, at the end of a ``Pipeline``, or as the best estimator of a search.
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
    while isinstance(model, Pipeline) or hasattr(model, "best_estimator_"):
        if not isinstance(model, Pipeline):
            model = model.best_estimator_
            continue
        _require_fitted(model[-1])
        X, model = (model[:-1].transform(X) if len(model) > 1 and X is not None else X), model[-1]
    with _progress(verbose) as show:
        if isinstance(model, Solution):
            _check_solution(model, X, y, sample_weight)
            problem = model.problem
            classes = [() if problem.classes is None else tuple(problem.classes.tolist())]
            parts = [claims.solution_claim(model)]
            return _judged(problem, parts, classes, [model.certificate], show)
        _require_fitted(model)
        if not hasattr(model, "certificates_"):
            raise InputError(
                f"verify takes a Solution or a fitted svmqp estimator, not {type(model).__name__}. "
                "Check another library's model with svmqp.audit, and a FileModel with "
                "'svmqp gap --rigorous'."
            )
        return verify_estimator(model, training_data(model, X, y, sample_weight), show)


def verify_estimator(model: Any, data: claims.Rows, show: Callable[[float], None]) -> Verification:
    terms = claims.terms_of(model, data.X)
    parts = claims.estimator_claims(model, terms, data)
    classes = claims.problem_classes(model, data.classes)
    return _judged(terms, parts, classes, getattr(model, "certificates_", []), show)


def fitted_rows(model: Any) -> int:
    """The number of rows of positive weight that an estimator was fitted on."""
    return sum(pair.rows for pair in model.summary().pairs) // SVCLayout.of(model).lines


def _judged(
    terms: Any,
    parts: Iterable[Claim],
    classes: Sequence[tuple[Any, ...]],
    certificates: Sequence[Any],
    show: Callable[[float], None],
) -> Verification:
    pairs, trusted = [], claims.trusted(terms)
    with cores.held() as jobs:
        for done, (claim, names) in enumerate(zip(parts, classes, strict=True)):
            found = enclose(claim, jobs, lambda share, k=done: show((k + share) / len(classes)))  # type: ignore[misc]
            bounds = found.primal, found.dual, found.relative_gap
            pairs.append(Verification(*bounds, names, trusted=trusted))
    notes = [
        f"The model's certificate gives the objective as {stored.primal:.10g}, and these rows give "
        f"{pair.primal:.10g}. Either the data, the weights or the model have changed since the "
        "fit, or that certificate is false."
        for stored, pair in zip(certificates, pairs, strict=False)
        if stored.primal + _SAME_OBJECTIVE * abs(stored.primal) < pair.primal
        or stored.dual - _SAME_OBJECTIVE * abs(stored.dual) > pair.primal
    ]
    worst = max(pairs, key=lambda pair: pair.relative_gap)
    bounds = worst.primal, worst.dual, worst.relative_gap
    return Verification(*bounds, worst.classes, tuple(pairs), trusted, tuple(notes[:1]))


@contextmanager
def _progress(verbose: bool | None) -> Iterator[Callable[[float], None]]:
    on_terminal = verbose is None and sys.stderr is not None and sys.stderr.isatty()
    start = 0.0 if verbose else time.monotonic() + _QUIET_SECONDS if on_terminal else math.inf
    shown: list[str] = []

    def show(share: float) -> None:
        if time.monotonic() >= start and (text := f"\rverify {share:4.0%}") not in shown[-1:]:
            shown.append(text)
            print(text, end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if shown:
            print(file=sys.stderr)


def _require_fitted(model: Any) -> None:
    if isinstance(model, BaseEstimator) and not any(name.endswith("_") for name in vars(model)):
        raise InputError("The model is not fitted. Call fit first.")


def training_data(model: Any, X: Any, y: Any, sample_weight: Any) -> claims.Rows:
    """The data with its weights and class numbers, if it can be what the model was fitted on."""
    if X is None:
        raise InputError("An estimator does not keep its training data. Call verify(model, X, y).")
    names = list(getattr(model, "feature_names_in_", []))
    if names and list(getattr(X, "columns", names)) != names:
        raise other_data("its columns have other names, or are in another order")
    X = checked_rows(X, model.kernel_)
    if X.ndim > 1 and X.shape[1] != getattr(model, "n_features_in_", X.shape[1]):
        raise other_data(f"X has {X.shape[1]} columns, and the model {model.n_features_in_}")
    if model.kernel_.is_precomputed and X.shape[0] != X.shape[1]:
        raise other_data(f"the kernel matrix has shape {X.shape}, and is not square")
    s, task = checked_weights(sample_weight, X.shape[0]), settings_of(model).task
    targets = checked_targets(y, len(s)) if task == "regression" else None
    codes, classes = np.zeros(len(s), dtype=int), []
    if task == "classification":
        classes = model.classes_.tolist()
        numbers = {label: number for number, label in enumerate(classes)}
        codes = np.array([numbers.get(label, -1) for label in checked_labels(y, len(s)).tolist()])
        s = s * np.append(model.class_weight_, 0)[codes]
    codes[s == 0] = -1
    if (rows := int((codes >= 0).sum())) != (fitted := fitted_rows(model)):
        raise other_data(f"{rows} rows have a weight and one of its classes, and fit had {fitted}")
    support, vectors = model.support_, model.support_vectors_
    if support.max(initial=0) >= len(codes) or (vectors.size and _differ(vectors, X[support])):
        raise other_data("its support vectors are not the rows that it numbers in X")
    if not np.array_equal(codes[support], vector_classes(model)):
        raise other_data("its support vectors have other labels in y")
    return claims.Rows(X, targets, codes, s, support, classes)


def _check_solution(solution: Solution, X: Any, y: Any, sample_weight: Any) -> None:
    problem = solution.problem
    rows, count = problem.rows, problem.given_rows
    if X is not None:
        X = checked_rows(X, problem.kernel)
        square = problem.kernel.is_precomputed
        if X.shape != ((count, count) if square else (count, *problem.X.shape[1:])):
            raise other_data(f"X has shape {X.shape}, which is not that of the problem")
        if _differ(X[np.ix_(rows, rows)] if square else X[rows], problem.X):
            raise other_data("X has other values than the problem")
    if y is not None and problem.task != "one_class":
        signs = (problem.y > 0).astype(int)
        labels = problem.classes[signs] if problem.targets is None else problem.targets
        if checked_labels(y, count)[rows].tolist() != labels.tolist():
            raise other_data("y has other values than the problem")
    if sample_weight is not None:
        s = checked_weights(sample_weight, count)
        if not np.array_equal(s, np.bincount(rows, problem.weights[: len(rows)], count)):
            raise other_data("the weights are not the problem's")


def _differ(A: Any, B: Any) -> bool:
    if sp.issparse(A) or sp.issparse(B):
        return A.shape != B.shape or bool((sp.csr_array(A) != sp.csr_array(B)).nnz)
    if A.dtype == object:  # Items for a callable kernel, which may have no equality of their own.
        return A.shape != B.shape
    return not np.array_equal(A, B)
