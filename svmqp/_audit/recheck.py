"""The proof for a stored model, recomputed from its coefficients and its training rows."""

from __future__ import annotations

from collections import defaultdict, deque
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
from svmqp._estimators.attributes import record_of
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.settings import settings_of
from svmqp._estimators.training_set import TrainingSet, training_set
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Matrix, dense
from svmqp._model.svc_layout import vector_classes


@dataclass(frozen=True, eq=False)
class Sample:
    """A stored model's training rows, in any order."""

    X: Matrix
    y: np.ndarray  # Positions in ``names``, or targets.
    names: tuple[str, ...]  # The classes, if there are any.
    weights: np.ndarray | None = None
    digits: int | None = None  # To which the support vectors were rounded.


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


def recheck(model: BaseSVM, sample: Sample, tol: float, time_limit: float | None) -> Recheck:
    """Bound the model's distance from the optimum. No stored bound is believed."""
    data = _training_set(model, sample)
    parts = pair_parts(data, model, _locate_support(model, data, sample.digits))
    sides = [data.sides(number) for number in range(len(parts))]
    return recheck_parts(parts, sides, lambda: _fitted(model, data, parts), tol, time_limit)


def recheck_parts(
    parts: list[Subproblem],
    sides: list[tuple[str, ...]],
    fitted: Callable[[], FittedModel],
    tol: float,
    time_limit: float | None,
) -> Recheck:
    limits_of(tol, time_limit)
    pairs = [_own_bounds(names, part, tol) for names, part in zip(sides, parts, strict=True)]
    if all(pair.relative_gap <= tol for pair in pairs):
        return Recheck(tuple(pairs), tol, None)
    # A wide gap may be the fault of the multipliers alone. Only the optimum can tell.
    audit = audit_fitted(fitted(), tol, time_limit)
    return Recheck(tuple(map(_tightened, pairs, parts, audit.findings)), tol, audit)


def recheck_rigorously(
    model: BaseSVM, sample: Sample, tol: float, show: Callable[[float], None]
) -> Recheck:
    """As ``recheck``, by the second judge, and from the model's own multipliers alone."""
    data = _training_set(model, sample)
    support = _locate_support(model, data, sample.digits)
    rows = Rows(data.X, _targets(data), data.codes, data.weights, support, sample.names)
    result = verify_estimator(model, rows, show)
    pairs = (
        Bounds(data.sides(number), pair.primal, pair.relative_gap, pair)
        for number, pair in enumerate(result.pairs)
    )
    return Recheck(tuple(pairs), tol, None, result.trusted)


def _training_set(model: BaseSVM, sample: Sample) -> TrainingSet:
    by_class = dict(enumerate(model.class_weight_)) if sample.names else None
    settings = settings_of(model, kernel=model.kernel_, class_weight=by_class)
    return training_set(settings, sample.X, sample.y, sample.weights, sample.names)


def _targets(data: TrainingSet) -> np.ndarray | None:
    return data.y if data.settings.task == "regression" else None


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


def _fitted(model: BaseSVM, data: TrainingSet, parts: list[Subproblem]) -> FittedModel:
    record = replace(record_of(model), classes=np.arange(data.layout.count))
    return FittedModel(parts, data.X, record.predict(data.X), data.layout, record.break_ties)


def _locate_support(model: BaseSVM, data: TrainingSet, digits: int | None) -> np.ndarray:
    """Give each support vector a row of its own, with the same class and the same features."""
    own_codes = vector_classes(model)
    rows = np.where(model.support_ < len(data.codes), model.support_, -1)
    if data.kernel.is_precomputed:
        rows[data.codes[rows] != own_codes] = -1
    else:
        keys = list(_keys(data.X, data.codes, digits))
        wanted = list(_keys(model.support_vectors_, own_codes, digits))
        in_order = not digits and (rows >= 0).all() and [keys[row] for row in rows] == wanted
        rows = rows if in_order else _matched(model, data, keys, wanted)
    if absent := int((rows < 0).sum()):
        raise InputError(
            f"This is not the model's training data: {absent} of its {len(rows)} support vectors "
            "are not among the rows. Give the very file that it was fitted on."
        )
    return rows


def _matched(model: BaseSVM, data: TrainingSet, keys: list, wanted: list) -> np.ndarray:
    """Among equal rows, β rises with the target, or in size with the weight.

    A poor match weakens only the lower bound: the model is the same on any of those rows.
    """
    beta, targets = dense(model.dual_coef_), _targets(data)
    free: dict[tuple, deque[int]] = defaultdict(deque)
    for row in np.argsort(data.weights if targets is None else targets, kind="stable").tolist():
        free[keys[row]].append(row)
    rows = np.full(len(wanted), -1)
    for at in np.argsort(-np.abs(beta).max(axis=0), kind="stable").tolist():
        if equal := free[wanted[at]]:
            rows[at] = equal.popleft() if targets is not None and beta[0, at] < 0 else equal.pop()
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
