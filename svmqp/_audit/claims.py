"""Solutions and fitted estimators, read as claims for the second judge. No bound is read."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from flint import fmpq

from svmqp._audit.penalty_claims import Hints, exact_penalty, trusted_about
from svmqp._audit.training_data import TrainingRows
from svmqp._certificate.verify.bounds import Claim, Constraints, slacks
from svmqp._certificate.verify.products import FORMULAS, ExactKernel, rationals
from svmqp._estimators.training_set import liblinear_weights, with_bias
from svmqp._exceptions import InputError
from svmqp._io.models.fitted import Fitted
from svmqp._model.svc_layout import REST, SVCLayout
from svmqp._penalties.penalties import resolve_penalty
from svmqp._problem.constraints import checked_constraints
from svmqp._problem.inputs import checked_C
from svmqp._problem.tasks import MEDIAN, checked_nu, checked_quantile

_SAME_NU = 1e-12  # Relative.
_MOST_STRETCH = 1.02  # A fit may lengthen β by up to a hundredth, to lift rows out of the margin.


def trusted(terms: Any) -> tuple[str, ...]:
    """What cannot be proven about a problem with this ``kernel`` and ``penalty``."""
    kernel, penalty, notes = terms.kernel, terms.penalty, []
    if kernel.is_callable:
        notes.append("the values that your kernel function returns")
    if not kernel.has_formula:
        notes.append("that your kernel matrix is positive semidefinite")
    if kernel.name == "poly" and kernel.coef0 < 0:
        notes.append("that the polynomial kernel is positive semidefinite, although coef0 < 0")
    bias = getattr(terms, "bias", None)
    if bias and math.frexp(bias)[0] != 0.5:  # Only a power of two divides every float exactly.
        notes.append("that the last bit of intercept_ / intercept_scaling does not matter")
    return (*notes, *trusted_about(penalty))


def solution_claim(solution: Any) -> Claim:
    problem, count = solution.problem, len(solution.problem.rows)
    # The offset of a one-class problem is its ρ.
    b, rho = (0.0, solution.b) if problem.task == "one_class" else (solution.b, solution.rho or 0.0)
    claim = _claim(
        problem,
        problem.X,
        problem.y[:count] if problem.targets is None else problem.targets,
        problem.weights,
        has_w=solution.w is not None,
        coefficients=solution.beta if solution.w is None else solution.w,
        b=b,
        lam=solution.lam,
        rho=rho,
    )
    claim = _with_constraints(claim, problem.constraints, solution.mu)
    return _with_penalty(claim, problem.penalty, problem.C, solution.delta, lambda: solution.xi)


def terms_of(fitted: Fitted) -> Any:
    """A model's settings, under the names and in the form that a ``Problem`` has them."""
    settings, constraints = fitted.settings, None
    if settings.constraints:
        constraints = checked_constraints(settings.constraints, fitted.model.n_features or 0)
    return replace(
        settings,
        penalty=resolve_penalty(settings.penalty),
        C=checked_C(settings.C),
        nu=checked_nu(settings.nu),
        quantile=checked_quantile(settings.quantile),
        constraints=constraints,
        fit_intercept=settings.has_free_intercept,
    )


def estimator_claims(fitted: Fitted, terms: Any, data: TrainingRows) -> Iterator[Claim]:
    """A claim for each binary problem."""
    model = fitted.model
    all_rows = with_bias(data.X, fitted.bias)
    sign = model.layout.sign
    for number, (_, positive) in enumerate(model.layout.pairs):
        rows = model.layout.members(number, data.codes)
        own, coefficients = model.beta(number)
        beta = np.bincount(data.support[own], coefficients, len(data.codes))[rows]
        weights = data.weights
        if fitted.bias is not None:
            weights = liblinear_weights(
                model.layout, number, data.codes, weights, data.sample_weight
            )
        X = all_rows
        if len(rows) < len(data.codes):
            X = X[np.ix_(rows, rows)] if terms.kernel.is_precomputed else X[rows]
        s = weights[rows]
        if data.targets is None:
            labels = np.where(data.codes[rows] == positive, 1, -1)
        else:
            labels = data.targets[rows]
            s = np.concatenate([s * (2 * terms.quantile), s * (2 * (1 - terms.quantile))])
        w = None if model.coef is None else sign * model.coef[number]
        if w is not None and not terms.kernel.is_linear and np.isnan(w).all():
            w = None  # This problem predicts from β, and not from the monomials.
        b = -sign * float(model.intercept[number])
        if fitted.bias and w is not None:  # The intercept is one more weight.
            w = np.append(w, -b / fitted.bias)
            b = 0.0
        claim = _claim(
            terms,
            X,
            labels,
            s,
            has_w=w is not None,
            coefficients=beta if w is None else w,
            b=b,
            lam=beta,
        )
        yield _as_fitted(claim, fitted.estimator, terms, number)


def _as_fitted(claim: Claim, svm: Any, terms: Any, number: int) -> Claim:
    """An estimator keeps β where a solution has λ, and leaves ρ implied."""
    lam = np.maximum(claim.y * np.resize(claim.lam, len(claim.y)), 0)
    delta = terms.C if svm is None else svm.summary().pairs[number].delta
    if terms.task == "one_class":
        claim = replace(claim, b=0.0, rho=claim.b)
    elif terms.nu and terms.task == "regression":
        claim = replace(claim, rho=None)
    elif terms.nu:  # It has divided everything by ρ.
        claim = replace(claim, rho=1.0, rescale=True)
        lam *= float(claim.r or 0) / (lam.sum() or 1)
    elif terms.penalty.boxed and delta and 1 < (lam / claim.s).max() / delta < _MOST_STRETCH:
        lam *= delta / (lam / claim.s).max()
    claim = replace(claim, lam=lam)
    if terms.constraints:
        claim = _with_constraints(
            claim, terms.constraints, None if svm.mu_ is None else svm.mu_[number]
        )
    # If a row's two slacks differ in weight, each counts as a row.
    count = claim.X.shape[0] if terms.quantile == MEDIAN else len(claim.y)
    penalty = terms.penalty.on_rows(claim.s[:count], len(claim.y) // count)
    return _with_penalty(claim, penalty, terms.C, delta, partial(slacks, claim))


def problem_classes(layout: SVCLayout, labels: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Each binary problem's negative and positive class. Against the rest, only the latter."""
    if not labels:
        return [()]
    return [tuple(labels[code] for code in pair if code != REST) for pair in layout.pairs]


def _claim(terms: Any, X: Any, labels: np.ndarray, s: np.ndarray, **model: Any) -> Claim:
    """The problem in the shared form, with nothing rounded.

    ``labels`` are ±1 or the targets, one for each row, and ``s`` has a weight for each constraint.
    """
    if not all(np.isfinite(values).all() for values in model.values()):
        raise InputError("The model's coefficients hold NaN or infinity. Fit it again.")
    r = terms.nu and rationals(terms.nu) * rationals(terms.C) * rationals(s[: len(labels)]).sum()
    if terms.task == "regression":
        y = np.repeat([1, -1], len(labels))
        m = y * np.tile(rationals(labels), 2) - rationals(0 if terms.nu else terms.epsilon)
    else:
        y, m = labels.astype(int), np.full(len(s), fmpq(0 if terms.nu else 1))
    if terms.nu and terms.task == "classification":
        # As a float, the largest feasible ν may be a rounding too large.
        most = 2 * rationals(terms.C) * min(rationals(s[y == side]).sum() for side in (-1, 1))
        if r > most * rationals(1 + _SAME_NU):
            raise InputError("These are not the model's weights: with them, its nu is infeasible.")
        r = min(r, most)
    has_intercept = bool(terms.fit_intercept) and terms.task != "one_class"
    if not has_intercept and terms.task != "one_class" and model["b"]:
        raise InputError("The model has an intercept, although fit_intercept is False.")
    return Claim(X, _kernel(terms.kernel, X), y, m, s, r, has_intercept, None, **model)


def _with_constraints(claim: Claim, given: Any, mu: np.ndarray | None) -> Claim:
    if given is None:
        return claim
    # Without multipliers for these very constraints, zeros still give a true bound.
    mu = mu if mu is not None and len(mu) == len(given.h) else np.zeros(len(given.h))
    return replace(claim, constraints=Constraints(given.G, given.h, given.TOLERANCE, mu))


def _with_penalty(
    claim: Claim, penalty: Any, C: float, delta: float | None, xi: Callable[[], np.ndarray]
) -> Claim:
    known = float(delta) if delta and math.isfinite(delta) else 0.0
    hints = Hints(np.maximum(claim.lam, 0), known, xi)
    return replace(claim, penalty=exact_penalty(penalty, C, claim.s, hints))


def _kernel(kernel: Any, X: Any) -> ExactKernel:
    if kernel.is_precomputed:
        return ExactKernel(kernel.name, given=lambda i, j: _dense(X[np.ix_(i, j)]))
    if kernel.is_callable:
        return ExactKernel(kernel.name, given=lambda i, j: kernel.entries(X[i], X[j]))
    if kernel.name not in FORMULAS:
        raise InputError(
            f"verify has no formula of its own for the kernel {kernel.name}. Fit on its matrix "
            "with kernel='precomputed', whose values verify takes as exact."
        )
    return ExactKernel(kernel.name, kernel.gamma, kernel.degree, kernel.coef0)


def _dense(X: Any) -> np.ndarray:
    return X.toarray() if sp.issparse(X) else np.asarray(X)
