"""What ``svmqp gap`` finds out about a stored model, once the files have been read."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svmqp._audit.recheck import Recheck, Sample, recheck, recheck_parts, recheck_rigorously
from svmqp._audit.subproblem import FittedModel
from svmqp._estimators.base import BaseSVM
from svmqp._estimators.settings import settings_of
from svmqp._exceptions import InputError
from svmqp._model.svc_layout import SVCLayout
from svmqp._penalties.penalties import resolve_penalty

SAME_C = 1e-6  # Relative. Some builds of svm-train read C in single precision.
DEFAULT_TOL = 1e-6
SAME_OBJECTIVE = 1e-6  # Relative.


@dataclass(frozen=True)
class Request:
    """Without ``tol``, a model is held to its own. ``show`` gets the share of the work done."""

    tol: float | None
    time_limit: float | None
    rigorous: bool
    show: Callable[[float], None]


@dataclass(frozen=True, eq=False)
class Checked:
    problem: str
    rows: int
    proof: Recheck
    notices: tuple[str, ...]


def check_saved(svm: BaseSVM, sample: Sample, request: Request) -> Checked:
    """One of our own models, whose file records what the fit proved."""
    summary, proof = svm.summary(), _proof(svm, sample, request)
    notices = [
        f"For {' vs '.join(new.classes) or 'this fit'}, the model file records the objective "
        f"{old.primal:.10g} and the gap {old.relative_gap:.1e}, and this is not what the rows "
        "give. The rows or the model have changed, or the fit had other sample weights."
        for old, new in zip(svm.certificates_, proof.pairs, strict=True)
        if not math.isclose(old.primal, new.primal, rel_tol=SAME_OBJECTIVE)
        or new.relative_gap > old.relative_gap + SAME_OBJECTIVE
    ]
    problem = f"{summary.terms}, kernel {summary.kernel}"
    return Checked(problem, sample.X.shape[0], proof, tuple(notices[:1]))


def check_libsvm(svm: BaseSVM, sample: Sample, request: Request) -> Checked:
    """A model from svm-train, whose C, ν, ε and class weights are the user's word."""
    settings = settings_of(svm)
    doubts = _check_C(svm, sample.names) if hasattr(svm, "C") else ()
    if settings.nu is not None:
        doubts += _check_nu(svm, sample)
    proof = _proof(svm, sample, request)
    terms = settings.summary(resolve_penalty(settings.penalty).name, "", (), None).terms
    problem = f"{terms}, kernel {svm.kernel_}"
    return Checked(problem, sample.X.shape[0], proof, () if proof.certified else doubts)


def check_liblinear(fitted: FittedModel, sides: list[tuple[str, ...]], request: Request) -> Checked:
    """A model from LIBLINEAR's train. It holds only w, so a solver must find the lower bound."""
    if request.rigorous:
        raise InputError(
            "--rigorous takes its lower bound from the model's multipliers, and LIBLINEAR's file "
            "holds none. Leave out --rigorous."
        )
    tol, first = request.tol or DEFAULT_TOL, fitted.parts[0].problem
    proof = recheck_parts(fitted.parts, sides, lambda: fitted, tol, request.time_limit)
    task = f"SVR, ε = {first.epsilon:g}, " if first.task == "regression" else ""
    problem = f"{task}{first.penalty.name}, C = {first.C:g}, no free intercept, kernel linear"
    return Checked(problem, fitted.X.shape[0], proof, fitted.notes)


def _proof(svm: BaseSVM, sample: Sample, request: Request) -> Recheck:
    tol = svm.tol if request.tol is None else request.tol
    if request.rigorous:
        return recheck_rigorously(svm, sample, tol, request.show)
    return recheck(svm, sample, tol, request.time_limit)


def _check_C(svm: BaseSVM, classes: tuple[str, ...]) -> tuple[str, ...]:
    """Each multiplier is at most C times its class's weight, and most models reach that."""
    cure = "Give svm-train's -c as --C" + (", and each -wi as --class-weight." if classes else ".")
    by_class = np.split(np.abs(svm.dual_coef_), np.cumsum(svm.n_support_)[:-1], axis=1)
    owners = [f"class {name}" for name in classes] or ["the model"]
    ceilings, doubts = settings_of(svm).C * (svm.class_weight_ if classes else np.ones(1)), []
    for owner, ceiling, lam in zip(owners, ceilings, by_class, strict=True):
        largest = float(lam.max(initial=0))
        if largest > ceiling * (1 + SAME_C):
            raise InputError(
                f"The multipliers of {owner} reach {largest:.7g}, so its C was not "
                f"{ceiling:g}. {cure}"
            )
        if largest < ceiling * (1 - SAME_C) and (lam == largest).sum() > 1:
            doubts.append(
                f"Several multipliers of {owner} stop at {largest:.7g}. Was that its C, and "
                f"not {ceiling:g}? {cure}"
            )
    return tuple(doubts[:1])


def _check_nu(svm: BaseSVM, sample: Sample) -> tuple[str, ...]:
    """Σλ = ν n times the bound on λ. A ν-classifier's bound shows only if some λ stop at it."""
    settings, layout = settings_of(svm), SVCLayout.of(svm)
    lam = np.abs(layout.beta(svm, 0)[1])
    rows = np.isin(sample.y, (0, 1)).sum() if sample.names else sample.X.shape[0]
    bound = lam.max(initial=0) if sample.names else settings.C
    if not bound or (sample.names and (lam == bound).sum() < 2):
        return ()
    shown = lam.sum() / (rows * bound)
    if math.isclose(shown, settings.nu or 0, rel_tol=SAME_C):
        return ()
    return (f"The multipliers add up as if ν were {shown:.7g}. Give svm-train's -n as --nu.",)
