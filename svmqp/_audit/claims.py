"""Solutions and fitted estimators, read as claims for the second judge. No bound is read."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from flint import arb, fmpq

from svmqp._certificate.verify import penalties
from svmqp._certificate.verify.bounds import Claim, above
from svmqp._certificate.verify.products import Kernel, rationals
from svmqp._exceptions import InputError
from svmqp._penalties.outer import Exp, Huber, Power
from svmqp._penalties.tangent import find_tangent
from svmqp._problem.svc_layout import REST, SVCLayout

#: By exact type, since a subclass may be another function.
_OUTERS: dict[type, Callable[..., penalties.Outer]] = {
    Power: lambda F: penalties.power(float(F.p)),
    Exp: lambda F: penalties.exp(float(F.scale)),
    Huber: lambda F: penalties.huber(float(F.threshold)),
}
_MOST_STRETCH = 1.02  # A fit may lengthen β by up to a hundredth, to lift rows out of the margin.


@dataclass(frozen=True, eq=False)
class Rows:
    """An estimator's training data."""

    X: Any
    targets: np.ndarray | None
    codes: np.ndarray  # Each row's position in ``classes``, or −1 if it has no weight.
    weights: np.ndarray
    support: np.ndarray  # The support vectors' rows.
    classes: Sequence[Any]


def trusted(terms: Any) -> tuple[str, ...]:
    """What cannot be proven about a problem with this ``kernel`` and ``penalty``."""
    kernel, penalty, notes = terms.kernel, terms.penalty, []
    if kernel.name == "callable":
        notes.append("the values that your kernel function returns")
    if kernel.name in ("callable", "precomputed"):
        notes.append("that your kernel matrix is positive semidefinite")
    if kernel.name == "poly" and kernel.coef0 < 0:
        notes.append("that the polynomial kernel is positive semidefinite, although coef0 < 0")
    if not penalty.hard and type(penalty.F) not in _OUTERS:
        notes.append("that your F is convex and increasing, and its values and slopes in float64")
    return tuple(notes)


def solution_claim(solution: Any) -> Claim:
    problem = solution.problem
    return _claim(
        problem,
        problem.X,
        problem.y,
        problem.weights,
        solution.delta,
        coefficients=solution.beta if solution.w is None else solution.w,
        b=solution.b,
        lam=solution.lam,
    )


def estimator_claims(model: Any, terms: Any, data: Rows) -> Iterator[Claim]:
    """A claim for each binary problem."""
    layout, X, codes, s, support = (
        SVCLayout.of(model),
        data.X,
        data.codes,
        data.weights,
        data.support,
    )
    deltas = [pair.delta for pair in model.summary().pairs] if hasattr(model, "_summary") else None
    for number, (_, positive) in enumerate(layout.pairs):
        rows = layout.members(number, codes)
        own, coefficients = layout.beta(model, number)
        beta = np.bincount(support[own], coefficients, len(codes))[rows]
        y, delta = np.where(codes[rows] == positive, 1, -1), deltas[number] if deltas else terms.C
        lam = np.maximum(y * beta, 0)
        if terms.penalty.boxed and delta:
            stretch = (lam / s[rows]).max() / delta
            lam = lam / stretch if 1 < stretch < _MOST_STRETCH else lam
        if terms.kernel.name == "linear":
            beta = layout.sign * _dense(model.coef_[[number]]).ravel()
        part = X if len(rows) == len(codes) else X[rows]
        if terms.kernel.name == "precomputed" and part is not X:
            part = part[:, rows]
        b = float(layout.b(model)[number])
        yield _claim(terms, part, y, s[rows], delta, coefficients=beta, b=b, lam=lam)


def problem_classes(model: Any, labels: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Each binary problem's negative and positive class. Against the rest, only the latter."""
    pairs = SVCLayout.of(model).pairs
    return [tuple(labels[code] for code in pair if code != REST) for pair in pairs]


def _claim(
    terms: Any, X: Any, y: np.ndarray, s: np.ndarray, delta: float | None, **model: Any
) -> Claim:
    if not all(np.isfinite(values).all() for values in model.values()):
        raise InputError("The model's coefficients hold NaN or infinity. Fit it again.")
    m = np.full(len(y), fmpq(1))
    delta = delta if delta and math.isfinite(delta) else 0.0
    penalty = None if terms.penalty.hard else partial(_penalty, terms.penalty, terms.C, s, delta)
    return Claim(X, _kernel(terms.kernel, X), y.astype(int), m, s, None, True, penalty, **model)


def _penalty(penalty: Any, C: float, s: np.ndarray, delta: float) -> penalties.Penalty:
    F = _OUTERS.get(type(penalty.F), partial(_own_outer, slope=delta / C))(penalty.F)
    return penalties.general(F, penalty.sigma, C, s, delta)


def _own_outer(F: Any, slope: float) -> penalties.Outer:
    """A user's F, on trust: its values, and one line below it of about this slope."""
    line = find_tangent(F, lambda u: slope, 1.0)
    exact = rationals(line.slope)
    return penalties.Outer(
        lambda u: arb(F.value(above(u))), lambda t: arb(line.conjugate), exact, exact
    )


def _kernel(kernel: Any, X: Any) -> Kernel:
    if kernel.name == "precomputed":
        return Kernel(kernel.name, given=lambda rows, columns: _dense(X[np.ix_(rows, columns)]))
    if kernel.name == "callable":
        return Kernel(kernel.name, given=lambda rows, columns: kernel.call(X[rows], X[columns]))
    return Kernel(kernel.name, float(kernel.gamma), int(kernel.degree), float(kernel.coef0))


def _dense(X: Any) -> np.ndarray:
    return X.toarray() if sp.issparse(X) else np.asarray(X)
