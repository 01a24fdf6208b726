"""An estimator's fitted attributes, which are its ``FittedModel`` under scikit-learn's names.

Programs for scikit-learn assign to those attributes, and edit them in place. So the estimator keeps
them, and ``record_of`` gathers them for each prediction, which copies nothing.
"""

from __future__ import annotations

import math
import zlib
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from svmqp._driver.summary import Summary
from svmqp._exceptions import InputError
from svmqp._kernels.kernel import Matrix, dense
from svmqp._model.fitted_model import FittedModel
from svmqp._model.svc_layout import SVCLayout
from svmqp._model.weights import compact
from svmqp._resources import slices

if TYPE_CHECKING:
    from svmqp._estimators.base import BaseSVM

_SUMMED_ENTRIES = 2**17  # At a time, so that no copy of the support vectors is made.


def record_of(svm: BaseSVM) -> FittedModel:
    """The model that a fitted estimator predicts with, as its attributes now stand."""
    if svm._coef is None or not svm.kernel_.is_linear:
        _check_sizes(svm)
    return FittedModel(
        task=svm._task,
        kernel=svm.kernel_,
        layout=SVCLayout.of(svm),
        support=svm.support_,
        vectors=svm.support_vectors_,
        n_support=svm.n_support_,
        dual_coef=_as_array(svm.dual_coef_),
        coef=svm._coef,
        intercept=svm.intercept_,
        precision=svm.precision_,
        n_features=getattr(svm, "n_features_in_", None),
        classes=svm.classes_ if svm._task.has_classes else None,
        threshold=svm._task.threshold(svm.intercept_),
        break_ties=getattr(svm, "break_ties", False),
        decides_by_pair=getattr(svm, "decision_function_shape", None) == "ovo",
        calibration=svm._calibration,
        radii=svm._radii,
    )


def proven_record_of(svm: BaseSVM) -> FittedModel:
    """``record_of``, without the radii if the numbers that they were proven for were edited."""
    model = record_of(svm)
    if model.radii is None:
        return model
    if _kernel_checksum(model) != svm._kernel_checksum:
        return replace(model, radii=None)
    coef = _compact_coef(model)
    # The pickles of earlier releases have the checksum of dense weights.
    if any(_checksum(model, form) == svm._checksum for form in (coef, model.coef)):
        return model
    return replace(model, radii=None)


def _compact_coef(model: FittedModel) -> Matrix | None:
    return compact(model.coef) if model.kernel.is_linear and model.coef is not None else model.coef


def _checksum(model: FittedModel, coef: Matrix | None) -> int:
    """Of the coefficients that predict, and the intercepts. ``coef`` is a form of the model's."""
    arrays = [model.intercept]
    if coef is not None:
        arrays += [coef.data, coef.indices, coef.indptr] if sp.issparse(coef) else [coef]
    if coef is None or not model.kernel.is_linear:
        arrays.append(model.dual_coef)
    return _checksum_of(arrays)


def _kernel_checksum(model: FittedModel) -> int:
    """Of all else that the scores depend on."""
    kernel, layout, vectors = model.kernel, model.layout, model.vectors
    settings = [kernel.gamma, kernel.degree, kernel.coef0, layout.count, layout.one_against_rest]
    parts: list[Any] = [kernel.name, settings]
    if model.coef is None or not kernel.is_linear:
        parts.append(model.n_support)
        if sp.issparse(vectors):
            parts += [vectors.data, vectors.indices, vectors.indptr]
        else:
            parts.append(vectors)
    return _checksum_of(parts)


def _checksum_of(parts: list[Any]) -> int:
    checksum = 0
    for part in map(np.asarray, parts):
        if part.dtype.kind in "biuf":
            for rows in slices(len(part), _SUMMED_ENTRIES * len(part) // (part.size + 1) + 1):
                # Adding zero turns −0 into 0, as sparse storage does, and makes floats.
                checksum = zlib.crc32(np.add(part[rows], 0.0, order="C").data, checksum)
        else:  # Of a kernel's own objects, only text and numbers read the same after a pickle.
            plain = [each for each in part.ravel().tolist() if isinstance(each, str | bytes | Real)]
            checksum = zlib.crc32(ascii(plain).encode(), checksum)
    return checksum


def complete_checksums(svm: BaseSVM) -> None:
    """A pickle of an earlier release has only the checksum of its coefficients."""
    if svm._radii is not None and svm._kernel_checksum is None:
        with suppress(InputError):  # Its sizes were edited, so it gets no bounds.
            svm._kernel_checksum = _kernel_checksum(record_of(svm))


def _check_sizes(svm: BaseSVM) -> None:
    vectors = svm.support_ if svm.kernel_.is_precomputed else svm.support_vectors_
    if not vectors.shape[0] == svm.dual_coef_.shape[1] == svm.n_support_.sum():
        raise InputError(
            f"The internal representation of {type(svm).__name__} was altered: n_support_, "
            "dual_coef_ and the support vectors no longer agree. Fit it again."
        )


def set_record(svm: BaseSVM, model: FittedModel) -> None:
    """Give an estimator all that it predicts from. Its own parameters say how it votes."""
    assert model.scaling is None, "An estimator has no place for a scaling."
    svm.kernel_ = model.kernel
    svm.support_ = model.support.astype(np.int32)
    svm.support_vectors_ = model.vectors
    svm.n_support_ = model.n_support.astype(np.int32)
    svm.dual_coef_ = model.dual_coef
    if svm._follows_sklearn and sp.issparse(model.vectors) and not model.kernel.is_callable:
        svm.dual_coef_ = _as_full_csr(model.dual_coef)
    svm._coef = _for_prediction(model, svm._keeps_dense_weights)
    svm.monomial_coef_ = None if model.kernel.is_linear else model.coef
    svm.intercept_ = model.intercept
    svm.precision_ = model.precision.astype(np.int32)
    svm._calibration = model.calibration
    svm._radii = model.radii
    svm._checksum = _checksum(model, _compact_coef(model))
    svm._kernel_checksum = _kernel_checksum(model)
    if model.classes is not None:
        svm.classes_ = model.classes
    if model.n_features is not None:
        svm.n_features_in_ = model.n_features


def _for_prediction(model: FittedModel, is_dense: bool) -> Matrix | None:
    """Dense weights lie column by column, since SciPy would otherwise copy them for each call."""
    if sp.issparse(model.coef):
        return model.coef.toarray(order="F") if is_dense else model.coef  # type: ignore[union-attr]
    if model.coef is None or not model.kernel.is_linear:
        return model.coef
    return np.asfortranarray(model.coef)


def _as_full_csr(array: np.ndarray) -> Matrix:
    """With its zeros stored too, as scikit-learn's is, so that ``_as_array`` need not copy it."""
    lines, width = array.shape
    kind = sp.get_index_dtype(maxval=array.size)
    columns = np.tile(np.arange(width, dtype=kind), lines)
    starts = width * np.arange(lines + 1, dtype=kind)
    return sp.csr_array((array.ravel(), columns, starts), array.shape)


def _as_array(matrix: Matrix) -> np.ndarray:
    is_csr = sp.issparse(matrix) and matrix.format == "csr"
    if is_csr and matrix.nnz == math.prod(matrix.shape) and matrix.has_canonical_format:
        return matrix.data.reshape(matrix.shape)
    return dense(matrix)


def set_multipliers(
    svm: BaseSVM, *, delta: np.ndarray, rho: np.ndarray | None, mu: np.ndarray | None
) -> None:
    """Give an estimator the parts of each problem's solution that no prediction needs."""
    svm.delta_ = delta
    svm.mu_ = mu
    if rho is not None:
        svm._keep_rho(rho)


def set_counts(svm: BaseSVM, iterations: np.ndarray, shape: tuple[int, ...]) -> None:
    """Give a twin of scikit-learn's classes its ``n_iter_`` and ``shape_fit_``."""
    # scikit-learn counts at least the pass that finds nothing to do.
    counts = np.maximum(iterations, 1).astype(np.int32)
    svm.n_iter_ = counts if svm._task.has_classes else int(counts[0])
    svm.shape_fit_ = shape


def set_summary(svm: BaseSVM, summary: Summary, worst: int | None = None) -> None:
    """Give an estimator its proofs. ``worst`` is the problem with the widest gap, if known."""
    pair = summary.worst if worst is None else summary.pairs[worst]
    svm._summary = summary
    svm.certificate_ = pair.certificate
    svm.solver_ = pair.solver
    svm.fit_status_ = int(pair.status != "certified")
