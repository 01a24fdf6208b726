"""What ``svmqp gap`` finds out about a stored model, once the files have been read."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svmqp._audit.recheck import Recheck, recheck, recheck_rigorously
from svmqp._estimators.svm import SVM
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Matrix

SAME_C = 1e-6  # Relative. Some builds of svm-train read C in single precision.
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


def check_saved(
    svm: SVM, X: Matrix, codes: np.ndarray, names: tuple[str, ...], request: Request
) -> Checked:
    """One of our own models, whose file records what the fit proved."""
    summary, proof = svm.summary(), _proof(svm, X, codes, names, None, request)
    notices = [
        f"For {' vs '.join(new.classes)}, the model file records the objective "
        f"{old.primal:.10g} and the gap {old.relative_gap:.1e}, and this is not what the rows "
        "give. The rows or the model have changed, or the fit had sample weights."
        for old, new in zip(svm.certificates_, proof.pairs, strict=True)
        if not math.isclose(old.primal, new.primal, rel_tol=SAME_OBJECTIVE)
        or new.relative_gap > old.relative_gap + SAME_OBJECTIVE
    ]
    problem = f"{summary.terms}, kernel {summary.kernel}"
    return Checked(problem, len(codes), proof, tuple(notices[:1]))


def check_libsvm(
    svm: SVM, X: Matrix, codes: np.ndarray, names: tuple[str, ...], digits: int, request: Request
) -> Checked:
    """A model from svm-train, whose C and class weights are the user's word."""
    doubts = _check_C(svm, names)
    proof = _proof(svm, X, codes, names, digits, request)
    problem = f"l1, C = {svm.C:g}, kernel {svm.kernel_}"
    return Checked(problem, len(codes), proof, () if proof.certified else doubts)


def _proof(
    svm: SVM,
    X: Matrix,
    codes: np.ndarray,
    names: tuple[str, ...],
    digits: int | None,
    request: Request,
) -> Recheck:
    tol = svm.tol if request.tol is None else request.tol
    if request.rigorous:
        return recheck_rigorously(svm, X, codes, names, tol, digits, request.show)
    return recheck(svm, X, codes, names, tol, request.time_limit, digits)


def _check_C(svm: SVM, classes: tuple[str, ...]) -> tuple[str, ...]:
    """Each multiplier is at most C times its class's weight, and most models reach that."""
    cure = "Give svm-train's -c as --C, and each -wi as --class-weight."
    by_class = np.split(np.abs(svm.dual_coef_), np.cumsum(svm.n_support_)[:-1], axis=1)
    doubts = []
    for name, ceiling, lam in zip(classes, svm.C * svm.class_weight_, by_class, strict=True):
        largest = float(lam.max(initial=0))
        if largest > ceiling * (1 + SAME_C):
            raise InputError(
                f"The multipliers of class {name} reach {largest:.7g}, so its C was not "
                f"{ceiling:g}. {cure}"
            )
        if largest < ceiling * (1 - SAME_C) and (lam == largest).sum() > 1:
            doubts.append(
                f"Several multipliers of class {name} stop at {largest:.7g}. Was that its C, and "
                f"not {ceiling:g}? {cure}"
            )
    return tuple(doubts[:1])
