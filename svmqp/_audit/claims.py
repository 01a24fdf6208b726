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
from svmqp._exceptions import InputError
from svmqp._model.fitted_model import FittedModel
from svmqp._model.svc_layout import REST, SVCLayout
from svmqp._penalties.elastic_net import checked_l1_ratio
from svmqp._penalties.penalties import resolve_penalty
from svmqp._problem.constraints import checked_constraints
from svmqp._problem.inputs import checked_C
from svmqp._problem.tasks import TASKS, checked_nu, checked_quantile
from svmqp._store.fitted import Fitted
from svmqp._verify.bounds import ExactConstraints, ModelClaim, slacks
from svmqp._verify.products import FORMULAS, ExactKernel, rationals

#: Relative. The largest feasible ν is a quotient of sums of weights, and the user's float for it
#: can be too large by the rounding of those sums. This allows for some thousands of roundings.
_SAME_NU = 1e-12
#: A fit may lengthen β by up to a hundredth, to lift rows out of the margin. Multipliers that are
#: less than twice that above their bound are scaled back. Any choice gives a true bound.
_MOST_STRETCH = 1.02


def trusted(terms: Any) -> tuple[str, ...]:
    """What cannot be proven about a problem with this ``kernel`` and ``penalty``."""
    kernel = terms.kernel
    notes = []
    if kernel.is_callable:
        notes.append("the values that your kernel function returns")
    if not kernel.has_formula:
        notes.append("that your kernel matrix is positive semidefinite")
    if kernel.name == "poly" and kernel.coef0 < 0:
        notes.append("that the polynomial kernel is positive semidefinite, although coef0 < 0")
    bias = getattr(terms, "bias", None)
    if bias and math.frexp(bias)[0] != 0.5:  # Only a power of two divides every float exactly.
        notes.append("that the last bit of intercept_ / intercept_scaling does not matter")
    return (*notes, *trusted_about(terms.penalty))


def solution_claim(solution: Any) -> ModelClaim:
    problem = solution.problem
    b, rho = solution.b, solution.rho or 0.0
    if not TASKS[problem.task].is_two_sided:  # Its one offset is ρ.
        b, rho = 0.0, solution.b
    claim = _claim(
        problem,
        problem.X,
        problem.y if problem.targets is None else problem.targets,
        problem.weights,
        has_w=solution.w is not None,
        coefficients=solution.beta if solution.w is None else solution.w,
        b=b,
        lam=solution.lam,
        rho=rho,
    )
    if problem.has_own_margins:
        claim = replace(claim, m=rationals(problem.margins))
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
        l1_ratio=checked_l1_ratio(settings.l1_ratio),
        constraints=constraints,
        fit_intercept=settings.has_free_intercept,
    )


def estimator_claims(fitted: Fitted, terms: Any, data: TrainingRows) -> Iterator[ModelClaim]:
    """A claim for each binary problem."""
    model = fitted.model
    all_rows = _with_constant_column(data.X, terms.bias) if terms.bias else data.X
    for number, (_, positive) in enumerate(model.layout.pairs):
        rows = model.layout.members(number, data.codes)
        X = all_rows
        if len(rows) < len(data.codes):
            X = X[np.ix_(rows, rows)] if terms.kernel.is_precomputed else X[rows]
        s = data.weights[rows]
        if data.targets is None:
            labels = np.where(data.codes[rows] == positive, 1, -1)
        else:
            labels = data.targets[rows]
            s = np.concatenate([s * (2 * terms.quantile), s * (2 * (1 - terms.quantile))])
        if terms.bias is not None and model.layout.one_against_rest:
            # LIBLINEAR leaves the rest at a class weight of 1.
            s = np.where(labels > 0, s, data.sample_weight[rows])
        own, coefficients = model.beta(number)
        beta = np.bincount(data.support[own], coefficients, len(data.codes))[rows]
        w, b = _w_and_b(model, terms, number)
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


def _with_constant_column(X: Any, value: float) -> Any:
    column = np.full((X.shape[0], 1), value)
    return sp.hstack([X, column], format="csr") if sp.issparse(X) else np.hstack([X, column])


def _w_and_b(model: FittedModel, terms: Any, number: int) -> tuple[np.ndarray | None, float]:
    """w is None where the problem predicts from β."""
    b = -model.layout.sign * float(model.intercept[number])
    if model.coef is None:
        return None, b
    w = model.w(number)
    if not terms.kernel.is_linear and np.isnan(w).all():
        return None, b
    if terms.bias:  # The intercept is the weight of the constant column.
        return np.append(w, -b / terms.bias), 0.0
    return w, b


def _as_fitted(claim: ModelClaim, svm: Any, terms: Any, number: int) -> ModelClaim:
    """An estimator keeps β where a solution has λ, and leaves ρ implied."""
    task = TASKS[terms.task]
    lam = terms.penalty.clipped(claim.y * np.resize(claim.lam, len(claim.y)))
    if terms.kernel.has_formula and terms.penalty.has_delta:
        lam = _shared_among_copies(claim, lam)
    delta = terms.C if svm is None else svm.summary().pairs[number].delta
    if not task.is_two_sided:
        claim = replace(claim, b=0.0, rho=claim.b)
    elif terms.nu and task.has_targets:
        claim = replace(claim, rho=None)
    elif terms.nu:  # It has divided everything by ρ.
        claim = replace(claim, rho=1.0, rescale=True)
        lam *= float(claim.r or 0) / (lam.sum() or 1)
    elif terms.penalty.boxed and delta:
        largest = (lam / claim.s).max()
        if 1 < largest / delta < _MOST_STRETCH:
            lam *= delta / largest
    claim = replace(claim, lam=lam)
    if terms.constraints:
        mu = None if svm.mu_ is None else svm.mu_[number]
        claim = _with_constraints(claim, terms.constraints, mu)
    penalty = terms.penalty.on_rows(claim.s, 2 if claim.has_two_copies else 1)
    return _with_penalty(claim, penalty, terms.C, delta, partial(slacks, claim))


def _shared_among_copies(claim: ModelClaim, lam: np.ndarray) -> np.ndarray:
    """A model may keep on one row the β of all its copies, which is past that row's bound on λ.

    Rows are compared by one random product. A wrong match could only weaken the bound.
    """
    probe = np.random.default_rng(0).uniform(1, 2, claim.X.shape[1])
    products = claim.X @ probe if sp.issparse(claim.X) else np.vecdot(claim.X, probe)
    keys = np.column_stack([np.resize(products, len(lam)), claim.y, claim.m.astype(float)])
    _, group = np.unique(keys, axis=0, return_inverse=True)
    group = group.ravel()
    is_gathered = (np.bincount(group, lam != 0) == 1) & (np.bincount(group) > 1)
    per_weight = np.bincount(group, lam) / np.bincount(group, claim.s)
    return np.where(is_gathered[group], per_weight[group] * claim.s, lam)


def problem_classes(layout: SVCLayout, labels: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Each binary problem's negative and positive class. Against the rest, only the latter."""
    if not labels:
        return [()]
    return [tuple(labels[code] for code in pair if code != REST) for pair in layout.pairs]


def _claim(terms: Any, X: Any, labels: np.ndarray, s: np.ndarray, **model: Any) -> ModelClaim:
    """The problem in the shared form, with nothing rounded.

    ``labels`` are ±1 or the targets, one for each row, and ``s`` has a weight for each constraint.
    """
    if not all(np.isfinite(values).all() for values in model.values()):
        raise InputError("The model's coefficients hold NaN or infinity. Fit it again.")
    task = TASKS[terms.task]
    if task.has_targets:
        y = np.repeat([1, -1], len(labels))
        m = y * np.tile(rationals(labels), 2) - rationals(0 if terms.nu else terms.epsilon)
    else:
        y = labels.astype(int)
        m = np.full(len(y), fmpq(0 if terms.nu else 1))
    r = None
    if terms.nu:
        r = rationals(terms.nu) * rationals(terms.C) * rationals(s[: len(labels)]).sum()
        if task.has_classes:
            r = _feasible_total(r, terms.C, y, s)
    if task.is_two_sided and not terms.fit_intercept and model["b"]:
        raise InputError("The model has an intercept, although fit_intercept is False.")
    has_intercept = task.is_two_sided and bool(terms.fit_intercept)
    kernel = _kernel(terms.kernel, X)
    return ModelClaim(X, kernel, y, m, s, r, has_intercept, None, l1_ratio=terms.l1_ratio, **model)


def _feasible_total(r: fmpq, C: float, y: np.ndarray, s: np.ndarray) -> fmpq:
    """Each class's multipliers add up to r/2, which the smaller class must be able to hold."""
    most = 2 * rationals(C) * min(rationals(s[y == side]).sum() for side in (-1, 1))
    if r > most * rationals(1 + _SAME_NU):
        raise InputError("These are not the model's weights: with them, its nu is infeasible.")
    return min(r, most)


def _with_constraints(claim: ModelClaim, given: Any, mu: np.ndarray | None) -> ModelClaim:
    if given is None:
        return claim
    # Without multipliers for these very constraints, zeros still give a true bound.
    mu = mu if mu is not None and len(mu) == len(given.h) else np.zeros(len(given.h))
    return replace(claim, constraints=ExactConstraints(given.G, given.h, given.TOLERANCE, mu))


def _with_penalty(
    claim: ModelClaim, penalty: Any, C: float, delta: float | None, xi: Callable[[], np.ndarray]
) -> ModelClaim:
    known = float(delta) if delta and math.isfinite(delta) else 0.0
    hints = Hints(penalty.clipped(claim.lam), known, xi, 2 if claim.has_two_copies else 1)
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
