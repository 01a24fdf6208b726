"""LIBSVM's file holds neither C nor ν, so the user states them. Its multipliers can say no."""

from __future__ import annotations

import math

import numpy as np

from svmqp._audit.subproblems import SAME_C
from svmqp._audit.training_data import TrainingRows
from svmqp._exceptions import InputError, option
from svmqp._store.fitted import Fitted


def doubts_about_settings(fitted: Fitted, rows: TrainingRows) -> list[str]:
    """Refuse a stated setting that the multipliers rule out, and name one that looks wrong."""
    doubts = []
    if "C" in fitted.unstated:
        doubts += _doubts_about_C(fitted, rows)[:1]
    if "nu" in fitted.unstated:
        doubts += _doubts_about_nu(fitted, rows)
    return doubts


def _doubts_about_C(fitted: Fitted, rows: TrainingRows) -> list[str]:
    """Each multiplier is at most C times its class's weight, and most models reach that."""
    model = fitted.model
    if rows.classes:
        owners = [f"class {name}" for name in rows.classes]
        cure = f"Give svm-train's -c as {option('C')}, and each -wi as {option('class_weight')}."
    else:
        owners = ["the model"]
        cure = f"Give svm-train's -c as {option('C')}."
    by_class = np.split(np.abs(model.dual_coef), np.cumsum(model.n_support)[:-1], axis=1)
    ceilings = fitted.settings.C * rows.class_weight
    doubts = []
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
    return doubts


def _doubts_about_nu(fitted: Fitted, rows: TrainingRows) -> list[str]:
    """In the first problem, Σλ = ν n times the bound on λ."""
    lam = np.abs(fitted.model.beta(0)[1])
    bound = fitted.settings.C
    if rows.classes:  # A ν-classifier has been divided by ρ, so its bound shows only where λ stop.
        bound = lam.max(initial=0)
        if not bound or (lam == bound).sum() < 2:
            return []
    count = len(fitted.model.layout.members(0, rows.codes))
    shown = lam.sum() / (count * bound)
    if math.isclose(shown, fitted.settings.nu or 0, rel_tol=SAME_C):
        return []
    cure = f"Give svm-train's -n as {option('nu')}."
    return [f"The multipliers add up as if ν were {shown:.7g}. {cure}"]
