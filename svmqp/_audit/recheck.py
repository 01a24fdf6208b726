"""The proof for a stored model, recomputed from its coefficients and its training rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from svmqp._audit.audit import Audit, Finding, audit_fitted
from svmqp._audit.claims import Rows
from svmqp._audit.fitted import pair_parts
from svmqp._audit.subproblem import FittedModel, Subproblem
from svmqp._audit.verify import Verification, verify_estimator
from svmqp._certificate.certificate import Certificate, relative_gap
from svmqp._driver.solve import limits_of
from svmqp._estimators.scoring import binary_scores
from svmqp._estimators.settings import settings_of
from svmqp._estimators.svm import SVM
from svmqp._estimators.training_set import TrainingSet, training_set
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Matrix
from svmqp._problem.svc_layout import vector_classes


@dataclass(frozen=True)
class Bounds:
    """One pair of classes: the model's objective, and the best bounds on the optimum."""

    classes: tuple[str, ...]
    primal: float
    relative_gap: float
    optimum: Certificate | Verification  # Its primal may be that of a better model.


@dataclass(frozen=True)
class Recheck:
    """``audit`` is None if no solver ran, as when the model's own multipliers prove ``tol``."""

    pairs: tuple[Bounds, ...]
    tol: float
    audit: Audit | None
    trusted: tuple[str, ...] | None = None  # None unless the second judge gave the bounds.

    @property
    def worst(self) -> Bounds:
        return max(self.pairs, key=lambda pair: pair.relative_gap)

    @property
    def certified(self) -> bool:
        return self.worst.relative_gap <= self.tol


def recheck(
    model: SVM,
    X: Matrix,
    codes: np.ndarray,
    names: tuple[str, ...],
    tol: float,
    time_limit: float | None = None,
    digits: int | None = None,
) -> Recheck:
    """Bound the model's distance from the optimum. No stored bound is believed.

    ``codes`` are the rows' positions in ``model.classes_``, and ``names`` spells those classes.
    The rows may come in any order. ``digits`` says to how many the support vectors were rounded.
    """
    limits_of(tol, time_limit)
    data = _training_set(model, X, codes, names)
    parts = pair_parts(data, model, _locate_support(model, data, digits))
    pairs = [_own_bounds(data.sides(number), part, tol) for number, part in enumerate(parts)]
    if all(pair.relative_gap <= tol for pair in pairs):
        return Recheck(tuple(pairs), tol, None)
    # A wide gap may be the fault of the multipliers alone. Only the optimum can tell.
    audit = audit_fitted(_fitted(model, data, parts), tol, time_limit)
    return Recheck(tuple(map(_tightened, pairs, parts, audit.findings)), tol, audit)


def recheck_rigorously(
    model: SVM,
    X: Matrix,
    codes: np.ndarray,
    names: tuple[str, ...],
    tol: float,
    digits: int | None,
    show: Callable[[float], None],
) -> Recheck:
    """As ``recheck``, by the second judge, and from the model's own multipliers alone."""
    data = _training_set(model, X, codes, names)
    support = _locate_support(model, data, digits)
    rows = Rows(data.X, None, data.codes, model.class_weight_[codes], support, names)
    result = verify_estimator(model, rows, show)
    pairs = (
        Bounds(data.sides(number), pair.primal, pair.relative_gap, pair)
        for number, pair in enumerate(result.pairs)
    )
    return Recheck(tuple(pairs), tol, None, result.trusted)


def _training_set(model: SVM, X: Matrix, codes: np.ndarray, names: tuple[str, ...]) -> TrainingSet:
    weights = dict(enumerate(model.class_weight_))
    settings = settings_of(model, kernel=model.kernel_, class_weight=weights)
    return training_set(settings, X, codes, None, names)


def _own_bounds(classes: tuple[str, ...], part: Subproblem, tol: float) -> Bounds:
    proof = part.proof(tol / 10)
    return Bounds(classes, proof.upper, proof.gap, proof.certificate())


def _tightened(own: Bounds, part: Subproblem, finding: Finding) -> Bounds:
    # Under a time limit, the search may end short of what the model itself proves.
    found = finding.certificate
    lower, upper = max(own.optimum.dual, found.dual), min(own.primal, found.primal)
    gap = relative_gap(part.problem, upper, lower)
    optimum = replace(found, primal=upper, dual=lower, gap=upper - lower, relative_gap=gap)
    return Bounds(own.classes, own.primal, relative_gap(part.problem, own.primal, lower), optimum)


def _fitted(model: SVM, data: TrainingSet, parts: list[Subproblem]) -> FittedModel:
    predicted = data.layout.votes(binary_scores(model, data.X), model.break_ties).argmax(axis=1)
    return FittedModel(parts, data.X, predicted, data.layout, model.break_ties)


def _locate_support(model: SVM, data: TrainingSet, digits: int | None) -> np.ndarray:
    """Give each support vector a row of its own, with the same class and the same features."""
    own_codes = vector_classes(model)
    if data.kernel.is_precomputed:
        rows = np.where(model.support_ < len(data.codes), model.support_, -1)
        rows[data.codes[rows] != own_codes] = -1
    else:
        free = defaultdict(list)
        for row, key in enumerate(_keys(data.X, data.codes, digits)):
            free[key].append(row)
        wanted = _keys(model.support_vectors_, own_codes, digits)
        rows = np.array([free[key].pop() if free[key] else -1 for key in wanted], dtype=int)
    if absent := int((rows < 0).sum()):
        raise InputError(
            f"This is not the model's training data: {absent} of its {len(rows)} support vectors "
            "are not among the rows. Give the very file that it was fitted on."
        )
    return rows


def _keys(X: Matrix, codes: np.ndarray, digits: int | None) -> Iterator[tuple[int, bytes, bytes]]:
    X = sp.csr_array(X, copy=True)
    X.eliminate_zeros()
    indices, values = X.indices.astype(np.int64), X.data
    if digits:
        distinct, position = np.unique(values, return_inverse=True)
        values = np.array([float(f"{value:.{digits}g}") for value in distinct.tolist()])[position]
    for code, (start, end) in zip(codes.tolist(), pairwise(X.indptr.tolist()), strict=True):
        yield code, indices[start:end].tobytes(), values[start:end].tobytes()
