"""The flags of ``svmqp fit``, checked before any time is spent on the data."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from svmqp._cli.messages import about
from svmqp._driver.solve import limits_of
from svmqp._estimators.selection import KERNELS_WITH_GAMMA, candidates
from svmqp._estimators.svm import SVM
from svmqp._exceptions import InputError
from svmqp._io.writing import check_writable
from svmqp._kernels.kernel import resolve_kernel
from svmqp._penalties.spelling import gamma_from_text, penalties_from_text
from svmqp._solvers.contract import FORMS
from svmqp._solvers.registry import resolve_solver
from svmqp._validation import choice, number, whole

PLOT_FORMATS = (".png", ".pdf", ".svg")


def models_to_try(
    base: SVM,
    penalties: Sequence[str],
    Cs: Sequence[str],
    gammas: Sequence[str],
    F: str | None,
    sigma: float | None,
    folds: int | None,
) -> list[SVM]:
    with about(None):
        _check_fixed_settings(base)
        if gammas and base.kernel not in KERNELS_WITH_GAMMA:
            raise InputError(
                f"The {base.kernel} kernel has no gamma. Add --kernel rbf, or leave out --gamma."
            )
        if base.kernel != "poly" and (base.degree, base.coef0) != (SVM().degree, SVM().coef0):
            raise InputError("--degree and --coef0 shape the polynomial kernel. Add --kernel poly.")
        svms = candidates(
            base,
            penalties_from_text(_values(penalties), F, sigma) or ["l1"],
            [_C_from_text(text) for text in _values(Cs)] or [1.0],
            [gamma_from_text(text) for text in _values(gammas)] or ["scale"],
        )
    if folds is not None:
        whole("--cv", folds, least=2)
    elif len(svms) > 1:
        raise InputError(
            "Several values of --C, --gamma or --penalty need a way to choose. Add --cv 5, "
            "or give one value, with a decimal point."
        )
    return svms


def scaling(standard: bool, to_range: bool) -> str | None:
    if standard and to_range:
        raise InputError("--scale and --scale-range are two ways to scale. Choose one.")
    return "standard" if standard else "range" if to_range else None


def check_targets(data: Path, model: Path | None, plot: Path | None) -> None:
    if plot and plot.suffix.lower() not in PLOT_FORMATS:
        raise InputError(f"{plot}: end the plot's name in one of {', '.join(PLOT_FORMATS)}.")
    roles = {"the data file": data, "the model": model, "the plot": plot}
    given = [(role, path) for role, path in roles.items() if path]
    for (role, path), (other_role, other) in combinations(given, 2):
        if _same_file(path, other):
            raise InputError(f"{other}: {other_role} would replace {role}. Choose another name.")
    for _, path in given[1:]:
        check_writable(path)


def _same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def _check_fixed_settings(svm: SVM) -> None:
    limits_of(svm.tol, svm.time_limit)
    number("--cache-size", svm.cache_size, above=0)
    choice("form", svm.form, ("auto", *FORMS))
    resolve_kernel(svm.kernel, "auto", svm.degree, svm.coef0, np.ones((1, 1)), np.ones(1))
    if str(svm.solver).lower() != "auto":
        resolve_solver(svm.solver)


def _values(texts: Sequence[str]) -> list[str]:
    return [value.strip() for text in texts for value in text.split(",")]


def _C_from_text(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"--C takes numbers, such as 10 or 0.1,1,10; not {text!r}.") from None
