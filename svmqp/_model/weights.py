"""How a linear model keeps its w, a line for each problem, so that its size follows the non-zeros.

- Usually they are dense.
- If most are zero, as with hashed words, they are a CSR array.
- k classes in pairs have k(k − 1)/2 of them. Where that is far more than the support vectors hold,
  none is kept, and the model predicts from Σ β <x, z> as any kernel's does.
"""

from __future__ import annotations

from typing import Literal

import numpy as np
import scipy.sparse as sp

from svmqp._kernels.kernel import Matrix, dense
from svmqp._model.svc_layout import SVCLayout

# Up to this many, weights are always dense.
_FEW_WEIGHTS = 2**16
# Dense weights predict the quickest, so they may take this many times the room of another form.
_DENSE_GROWTH = 4


def compact(weights: Matrix, parts: int = 1) -> Matrix:
    """The dense or the CSR form, by the values alone. They are one of so many like ``parts``."""
    lines, width = weights.shape
    if parts * lines * width <= _FEW_WEIGHTS:
        return dense(weights)
    if sp.issparse(weights):
        weights = sp.csr_array(weights)
        if not (weights.has_canonical_format and weights.data.all()):
            weights = weights.copy()
            weights.sum_duplicates()
            weights.eliminate_zeros()
        return weights if _DENSE_GROWTH * weights.nnz < lines * width else weights.toarray()
    # SciPy's own conversion takes ten times as long as a search of this mask in its own order.
    mask = weights != 0
    if _DENSE_GROWTH * np.count_nonzero(mask) >= lines * width:
        return weights
    order: Literal["C", "F"] = "F" if mask.flags.f_contiguous else "C"
    places = np.unravel_index(np.flatnonzero(mask.ravel(order)), mask.shape, order)
    return sp.csr_array((weights[places], places), weights.shape)


def compact_row(row: Matrix) -> Matrix:
    """A vector, or a CSR array of one line."""
    line = compact(row.reshape(1, -1))
    return line if sp.issparse(line) else line[0]


def are_worth_keeping(layout: SVCLayout, vectors: Matrix) -> bool:
    """Whether to multiply out w = Σ β z, for these support vectors."""
    count, width = vectors.shape
    own_room = vectors.size + layout.lines * count  # The size of a sparse array is what it stores.
    most = max(_DENSE_GROWTH * own_room, _FEW_WEIGHTS)
    return not layout.shares_lines or len(layout.pairs) * width <= most


def multiplied_out(
    layout: SVCLayout, n_support: np.ndarray, dual_coef: np.ndarray, vectors: Matrix
) -> Matrix:
    """Each problem's w = Σ β z. It is sparse if the vectors are."""
    lines, places = np.nonzero(dual_coef)
    codes = np.repeat(np.arange(layout.count), n_support)
    problems = layout.problem_on_line[codes[places], lines]
    shape = len(layout.pairs), len(codes)
    return sp.csr_array((dual_coef[lines, places], (problems, places)), shape) @ vectors


def stacked(parts: list[Matrix]) -> Matrix:
    if any(map(sp.issparse, parts)):
        return sp.vstack(list(map(sp.csr_array, parts)), format="csr")
    return np.concatenate(parts)


def line_of(weights: Matrix, problem: int) -> np.ndarray:
    return weights[[problem]].toarray()[0] if sp.issparse(weights) else weights[problem]


def divided(weights: Matrix, divisors: np.ndarray) -> Matrix:
    """Each line by its own number."""
    if not sp.issparse(weights):
        return weights / divisors[:, None]
    data = weights.data / np.repeat(divisors, np.diff(weights.indptr))
    return sp.csr_array((data, weights.indices, weights.indptr), weights.shape)
