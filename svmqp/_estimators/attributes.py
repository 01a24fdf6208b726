"""An estimator's fitted attributes, whether they come from a fit, a file or an old pickle."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from svmqp._driver.summary import Summary
from svmqp._kernels.kernel import Kernel, Matrix, dense
from svmqp._kernels.predict import least_precision

if TYPE_CHECKING:
    from svmqp._estimators.base import BaseSVM


@dataclass(frozen=True, eq=False, kw_only=True)
class Arrays:
    """A fitted model's numbers, dense but for the vectors, in the layout of ``SVCLayout``."""

    support: np.ndarray
    vectors: Matrix
    n_support: np.ndarray
    dual_coef: np.ndarray
    intercept: np.ndarray
    coef: np.ndarray | None  # Of a polynomial kernel: on its monomials, or NaN, for each problem.
    precision: np.ndarray | None = None  # Without it, one is chosen from the other numbers.
    delta: np.ndarray | None = None
    rho: np.ndarray | None = None
    mu: np.ndarray | None = None
    iterations: np.ndarray | None = None
    shape: tuple[int, ...] = ()


def set_arrays(model: BaseSVM, kernel: Kernel, arrays: Arrays) -> None:
    """Give a model all that it predicts from."""
    count, precision = len(arrays.intercept), arrays.precision
    if precision is None:
        coefficients = arrays.dual_coef if arrays.coef is None else arrays.coef
        precision = np.full(count, least_precision(kernel, arrays.vectors, coefficients.T))
    model.kernel_, model.support_vectors_, model._coef = kernel, arrays.vectors, arrays.coef
    model.monomial_coef_ = None if kernel.is_linear else arrays.coef
    model.support_ = arrays.support.astype(np.int32)
    model.n_support_ = arrays.n_support.astype(np.int32)
    model.dual_coef_, model.intercept_ = arrays.dual_coef, arrays.intercept
    model.precision_, model.mu_ = precision.astype(np.int32), arrays.mu
    model.delta_ = np.full(count, np.nan) if arrays.delta is None else arrays.delta
    if arrays.rho is not None:
        model._keep_rho(arrays.rho)
    if model._follows_sklearn and arrays.iterations is not None:
        # scikit-learn counts at least the pass that finds nothing to do.
        counts = np.maximum(arrays.iterations, 1).astype(np.int32)
        model.n_iter_ = counts if len(arrays.n_support) > 1 else int(counts[0])
        model.shape_fit_ = arrays.shape
        if sp.issparse(arrays.vectors) and kernel.function is None:
            model.dual_coef_ = sp.csr_array(arrays.dual_coef)


def arrays_of(model: BaseSVM) -> Arrays:
    """The inverse of ``set_arrays``. What a released model lacks is found from what it has."""
    pairs = model.summary().pairs
    delta = np.array([np.nan if pair.delta is None else pair.delta for pair in pairs])
    return Arrays(
        support=model.support_,
        vectors=model.support_vectors_,
        n_support=model.n_support_,
        dual_coef=dense(model.dual_coef_),
        intercept=model.intercept_,
        coef=model._coef,
        precision=getattr(model, "precision_", None),
        delta=getattr(model, "delta_", delta),
        rho=None if pairs[0].rho is None else np.array([pair.rho for pair in pairs]),
        mu=getattr(model, "mu_", None),
        iterations=np.atleast_1d(model.n_iter_) if hasattr(model, "n_iter_") else None,
        shape=getattr(model, "shape_fit_", ()),
    )


def set_summary(model: BaseSVM, summary: Summary, worst: int | None = None) -> None:
    """Give a model its proofs. ``worst`` is the problem with the widest gap, if that is known."""
    pair = summary.worst if worst is None else summary.pairs[worst]
    model._summary, model.certificate_, model.solver_ = summary, pair.certificate, pair.solver
    model.fit_status_ = int(pair.status != "certified")
