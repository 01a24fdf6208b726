"""The proof for a stored model, recomputed from its coefficients and its training rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from svmqp._audit.audit import Audit, Finding, audit_parts
from svmqp._audit.subproblems import Subproblem, subproblems
from svmqp._audit.training_data import TrainingRows
from svmqp._audit.verify import Verification, verify_fitted
from svmqp._certificate.certificate import Certificate, relative_gap
from svmqp._exceptions import InputError, option
from svmqp._model.svc_layout import REST_NAME
from svmqp._store.fitted import Fitted


@dataclass(frozen=True)
class PairBounds:
    """One binary problem: the model's objective, and the best bounds on the optimum."""

    classes: tuple[str, ...]
    primal: float
    relative_gap: float
    optimum: Certificate | Verification  # Its primal may be that of a better model.


@dataclass(frozen=True)
class Recheck:
    """``audit`` is None if no solver ran, as when the model's own multipliers prove ``tol``."""

    pairs: tuple[PairBounds, ...]
    tol: float
    audit: Audit | None
    trusted: tuple[str, ...] | None = None  # None unless the second judge gave the bounds.

    @property
    def worst(self) -> PairBounds:
        return max(self.pairs, key=lambda pair: pair.relative_gap)

    @property
    def certified(self) -> bool:
        return self.worst.relative_gap <= self.tol


def recheck(fitted: Fitted, rows: TrainingRows, tol: float, time_limit: float | None) -> Recheck:
    """Bound the model's distance from the optimum. No stored bound is believed."""
    parts = subproblems(fitted, rows)
    pairs = [_own_bounds(part, tol) for part in parts]
    if all(pair.relative_gap <= tol for pair in pairs):
        return Recheck(tuple(pairs), tol, None)
    # A wide gap may be the fault of the multipliers alone. Only the optimum can tell.
    audit = audit_parts(fitted, rows, parts, tol, time_limit)
    return Recheck(tuple(map(_tightened, pairs, parts, audit.findings)), tol, audit)


def recheck_rigorously(
    fitted: Fitted, rows: TrainingRows, tol: float, show: Callable[[float], None]
) -> Recheck:
    """As ``recheck``, by the second judge, and from the model's own multipliers alone."""
    if fitted.settings.bias is not None and fitted.estimator is None:
        flag = option("rigorous")
        raise InputError(
            f"{flag} takes its lower bound from the model's multipliers, and LIBLINEAR's file "
            f"holds none. Leave out {flag}."
        )
    result = verify_fitted(fitted, rows, show)
    pairs = []
    for pair in result.pairs:
        sides = (REST_NAME, *pair.classes) if len(pair.classes) == 1 else pair.classes
        pairs.append(PairBounds(sides, pair.primal, pair.relative_gap, pair))
    return Recheck(tuple(pairs), tol, None, result.trusted)


def _own_bounds(part: Subproblem, tol: float) -> PairBounds:
    proof = part.proof(tol / 10)
    return PairBounds(part.sides, proof.upper, proof.gap, proof.certificate())


def _tightened(own: PairBounds, part: Subproblem, finding: Finding) -> PairBounds:
    # Under a time limit, the search may end short of what the model itself proves.
    found = finding.certificate
    lower = max(own.optimum.dual, found.dual)
    upper = min(own.primal, found.primal)
    gap = relative_gap(part.problem, upper, lower)
    optimum = replace(found, primal=upper, dual=lower, gap=upper - lower, relative_gap=gap)
    return replace(own, relative_gap=relative_gap(part.problem, own.primal, lower), optimum=optimum)
