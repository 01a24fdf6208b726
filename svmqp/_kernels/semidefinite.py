"""How far a matrix that may be no kernel is from being symmetric and positive semidefinite."""

from __future__ import annotations

import math
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy.linalg import eigvalsh
from scipy.linalg.lapack import dpotrf

from svmqp import _costs
from svmqp._exceptions import InputError
from svmqp._kernels.all_rows import defects_of_pairs, least_eigenvalue
from svmqp._kernels.gram import Expansion, Gram
from svmqp._kernels.kernel import Kernel, Matrix, read_only
from svmqp._kernels.predict import Precision
from svmqp._resources import cores, slices
from svmqp._rounding import EPS, LIBRARY_ROUNDINGS, UNIT, long_dot

#: Up to this many rows K is factored, which proves it semidefinite. Beyond, a sample of this size
#: is factored, and ``all_rows`` looks for a fault in the rest.
FACTORED_ROWS = 4000
# A function has to compute every entry again for each pass. Past this many rows even one pass
# would take longer than most fits.
_MOST_COMPUTED_ROWS = 20_000
# Shares of the diagonal. A matrix in float64 may miss by the first, and none by the second.
_ROUNDING_DEFECT, _LARGEST_DEFECT = 1e-10, 0.2
# A symmetric matrix of independent errors has eigenvalues of up to about 2√n times their size
# (Wigner's semicircle law). This allows four times that, and decides only what is refused.
_NOISE_SPREAD = 8
# Cholesky's factor of a unit diagonal is exact for a matrix whose entries differ by about n
# roundings (Higham, theorem 10.3). A shift of this many times n·EPS lets it pass a singular kernel.
_CHOLESKY_SHIFT = 8
# A sum of β is taken for zero if it is within this many times EPS of Σ |β|. Balancing λ leaves a
# few roundings. The rest is charged for in ``prediction_error``, so no bound rests on this figure.
_BALANCED = 8
_BAND_ROWS = 512  # K is computed this many rows at a time, which limits the temporary arrays.
_TILE_ROWS = 128
# Entries are sampled from about this many rows, to see how many digits they were given with.
_SAMPLED_ROWS = 64


def checked_gram(X: Matrix, kernel: Kernel, balanced: bool) -> Gram:
    """``Kernel.gram``, tested unless the kernel is known to be semidefinite."""
    gram = kernel.gram(X, balanced)
    return gram if kernel.always_semidefinite else semidefinite(gram, kernel, balanced)


class AnchoredGram(Gram):
    """K(x, z) − K(x, a) − K(a, z) + K(a, a), for the first row a.

    It is semidefinite exactly when K is so on the β with Σβ = 0 (Berg, Christensen and Ressel
    1984). On those β the two give the same norm, and scores that differ by a constant.
    """

    precisions = (Precision.FAST,)

    def __init__(self, inner: Gram) -> None:
        self.n, self.inner, self.entry_cost = inner.n, inner, inner.entry_cost + _costs.GIVEN_ENTRY
        self.anchor = read_only(inner.block(np.arange(self.n), np.zeros(1, dtype=int))[:, 0])
        # An entry is made of four of the given ones. Its three subtractions round results of at
        # most twice the product of the ``lengths``.
        self.entry_error = 4 * np.max(inner.entry_error) + 6 * UNIT

    @property
    def given(self) -> Gram:
        return self.inner

    def side(self, index: np.ndarray | slice) -> tuple[Any, np.ndarray]:
        return self.inner.side(index), self.anchor[index]

    def tile(self, left: tuple[Any, np.ndarray], right: tuple[Any, np.ndarray]) -> np.ndarray:
        return self.inner.tile(left[0], right[0]) - left[1][:, None] - (right[1] - self.anchor[0])

    @cached_property
    def lengths(self) -> np.ndarray:
        """These bound the entries of the given K too, and the three that the anchor adds."""
        shift = max(3 * np.abs(self.anchor).max(), self.inner.lengths.max() ** 2)
        return read_only(np.sqrt(np.abs(self.diagonal)) + math.sqrt(shift))

    def coefficients(self, beta: np.ndarray) -> np.ndarray:
        """The anchor is the origin here, so it can take up any Σβ that is more than rounding."""
        excess = math.fsum(beta)
        if abs(excess) <= _BALANCED * EPS * np.abs(beta).sum():
            return beta
        return np.append(beta[0] - excess, beta[1:])

    def offset(self, coefficients: np.ndarray, b: float) -> float:
        return b + long_dot(coefficients, self.anchor)[0]

    def prediction_error(self, expansion: Expansion, precision: int) -> np.ndarray:
        beta = expansion.coefficients
        unbalanced = abs(math.fsum(beta)) * np.abs(self.anchor - self.anchor[0]) * (1 + EPS)
        # Once for the given kernel's sums, and once for the anchor's entries that went into b.
        return 2 * super().prediction_error(expansion, Precision.FAST) + unbalanced


def semidefinite(gram: Gram, kernel: Kernel, balanced: bool) -> Gram:
    """The matrix, or its anchored form, with its defect measured. Any other is refused."""
    rows = np.arange(gram.n)
    if gram.n > FACTORED_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, FACTORED_ROWS, replace=False))
    K = _block(gram, rows)
    noise = _NOISE_SPREAD * math.sqrt(gram.n) * _precision(K)
    allowed = min(max(noise, _ROUNDING_DEFECT), _LARGEST_DEFECT)
    asymmetry, defect = _defects(gram, K, rows)
    if defect > allowed and balanced:
        anchored = AnchoredGram(gram)
        anchored_defects = _defects(anchored, _block(anchored, rows), rows)
        if max(anchored_defects) <= allowed:
            gram = anchored
            asymmetry, defect = anchored_defects
    if asymmetry > allowed:
        raise InputError(
            f"The kernel matrix is not symmetric: K[i, j] and K[j, i] differ by up to "
            f"{asymmetry:.2g} of the diagonal. Pass (K + K.T) / 2."
        )
    if defect > allowed:
        raise _indefinite(gram, defect, kernel)
    gram.entry_error = gram.entry_error + asymmetry
    gram.defect = defect
    return gram


def _block(gram: Gram, rows: np.ndarray) -> np.ndarray:
    K = np.empty((len(rows), len(rows)))
    columns = gram.side(slice(0, gram.n) if len(rows) == gram.n else rows)  # A slice is no gather.
    for part in slices(len(rows), _BAND_ROWS):
        K[part] = gram.tile(gram.side(rows[part]), columns)
    return K


def _precision(K: np.ndarray) -> float:
    """The share by which entries were rounded, if that was to float32 or to a few digits."""
    sample = np.abs(K[:: max(len(K) // _SAMPLED_ROWS, 1)]).ravel()
    sample = sample[(sample > 1e-30) & (sample < 1e30)]  # Well within float32's range.
    mantissas = sample / 10.0 ** np.floor(np.log10(sample))
    single = 0.0
    if np.array_equal(sample.astype(np.float32), sample):  # It may have been computed so, too.
        single = LIBRARY_ROUNDINGS * float(np.finfo(np.float32).eps)
    precision = 0.0
    for decimals in range(11, 1, -1):
        if np.abs(mantissas.round(decimals) - mantissas).max(initial=0) > 1e-14:
            break
        precision = 0.5 * 10.0**-decimals
    return max(precision, single)


def _defects(gram: Gram, K: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    """How far the matrix, over its rows' lengths, is from symmetric and from semidefinite.

    K is its block on ``rows``, and is spoilt.
    """
    asymmetry, defect = _defects_of_block(gram, K, rows)
    if len(rows) == gram.n:
        return asymmetry, defect
    defect *= math.sqrt(gram.n / len(rows))  # As that of independent errors would grow.
    is_stored = gram.given.kernel.is_precomputed
    if not is_stored and gram.n > _MOST_COMPUTED_ROWS:
        return asymmetry, max(defect, float(gram.diagonal.min() < 0))
    elsewhere, found = defects_of_pairs(gram)
    if is_stored:
        with cores.lent():
            found = max(found, -least_eigenvalue(gram))
    is_rounding = found <= _CHOLESKY_SHIFT * gram.n * EPS
    return max(asymmetry, elsewhere), defect if is_rounding else max(defect, found)


def _defects_of_block(gram: Gram, K: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    lengths = np.where(gram.lengths[rows] > 0, gram.lengths[rows], 1.0)
    K /= lengths
    K /= lengths[:, None]
    asymmetry = _make_symmetric(K)
    # No shift that is in proportion to a diagonal of zero could mend its row.
    if np.any(K[gram.lengths[rows] == 0]):
        return asymmetry, math.inf
    rounding = _CHOLESKY_SHIFT * len(K) * EPS
    diagonal = K.diagonal().copy()
    np.fill_diagonal(K, diagonal + rounding)
    with cores.lent():
        # LAPACK factors K.T where it lies, in K's upper triangle. eigvalsh reads the lower one.
        if dpotrf(K.T, lower=1, clean=0, overwrite_a=1)[1] == 0:
            return asymmetry, 0.0
        np.fill_diagonal(K, diagonal)
        return asymmetry, rounding - float(eigvalsh(K, subset_by_index=(0, 0))[0])


def _make_symmetric(K: np.ndarray) -> float:
    """Set K to (K + Kᵀ)/2, and return the largest |K − Kᵀ|. Tiles transpose in the CPU's cache."""
    largest = []
    for rows, columns in combinations_with_replacement(slices(len(K), _TILE_ROWS), 2):
        above, below = K[rows, columns], np.ascontiguousarray(K[columns, rows].T)
        largest.append(np.abs(above - below).max())
        if largest[-1]:
            K[rows, columns] = mean = (above + below) / 2
            K[columns, rows] = mean.T
    return float(np.max(largest))


def _indefinite(gram: Gram, defect: float, kernel: Kernel) -> InputError:
    evidence = f"scaled to a unit diagonal, it has the eigenvalue {-defect:.2g}"
    if gram.diagonal.min() < 0 or defect == math.inf:
        evidence = f"K(x, x) is {gram.diagonal.min():.3g} for one row"
    return InputError(
        f"The kernel matrix is not positive semidefinite: {evidence}. The problem is then not "
        f"convex, and no gap can be proven. {kernel.indefinite_cure}"
    )
