"""Equal rows, found by a hash that costs one product with X."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from svmqp._kernels.kernel import Matrix
from svmqp._resources import slices

# Unless at most this share of the rows is distinct, merging them does not pay.
_MOST_DISTINCT = 0.85
_LONGEST_PROBE = 65_537  # Wider sparse rows wrap round it. It is prime, so no stride lines up.
_COMPARED_ROWS = 4096  # At a time, which limits the temporary arrays.


@dataclass(frozen=True, eq=False)
class Repeats:
    """Row i equals row ``first[group[i]]``."""

    first: np.ndarray
    group: np.ndarray

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Over each group, in long double and then rounded once."""
        totals = np.zeros((len(self.first), *values.shape[1:]), dtype=np.longdouble)
        np.add.at(totals, self.group, values.astype(np.longdouble))
        return totals.astype(float)


def repeats_of(X: Matrix) -> Repeats | None:
    """The equal rows of a table of numbers, if there are many."""
    n = X.shape[0]
    with np.errstate(all="ignore"):
        hashes = _hashes(X)
        if np.count_nonzero(np.diff(np.sort(hashes))) >= _MOST_DISTINCT * n:
            return None
    original = _first_with_same_hash(hashes)
    copies = np.flatnonzero(original != np.arange(n))
    for some in slices(len(copies), _COMPARED_ROWS):
        rows = copies[some]
        differ = rows[np.flatnonzero((X[rows] != X[original[rows]]).sum(axis=1))]
        original[differ] = differ  # A row that shares only its hash stands alone.
    is_first = original == np.arange(n)
    first, group = np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[original]
    return Repeats(first, group) if len(first) <= _MOST_DISTINCT * n else None


def _hashes(X: Matrix) -> np.ndarray:
    if sp.issparse(X) and X.shape[1] > _LONGEST_PROBE:
        X = sp.csr_array(X)
        parts = X.data, X.indices % _LONGEST_PROBE, X.indptr
        X = sp.csr_array(parts, (X.shape[0], _LONGEST_PROBE))
    probe = np.random.default_rng(0).uniform(1, 2, X.shape[1])
    # Unlike a matrix product, vecdot rounds a row in the same way wherever it stands.
    return X @ probe if sp.issparse(X) else np.vecdot(X, probe)


def _first_with_same_hash(hashes: np.ndarray) -> np.ndarray:
    """For each row, the first row with its hash. ``np.unique`` would need a slower, stable sort."""
    order = np.argsort(hashes)
    starts = np.flatnonzero(np.append(True, hashes[order[1:]] != hashes[order[:-1]]))
    firsts = np.minimum.reduceat(order, starts)
    original = np.empty_like(order)
    original[order] = np.repeat(firsts, np.diff(starts, append=len(order)))
    return original
