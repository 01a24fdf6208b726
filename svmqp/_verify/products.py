"""Products with the data and with the kernel matrix, as arrays of balls."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import factorial, prod
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from flint import arb, arb_mat, ctx, fmpq
from joblib import Parallel, delayed

TILE = 512  # Rows. A larger tile makes Arb's products quicker, and takes more memory.
PARALLEL_ENTRIES = 4_000_000  # Fewer do not pay for starting processes.
# A sparse column that adds to more than this share of a tile is quicker in a dense product.
_FULL_SHARE = 0.02

balls: Any = np.frompyfunc(arb, 1, 1)
rationals: Any = np.frompyfunc(lambda x: fmpq(*float(x).as_integer_ratio()), 1, 1)


@dataclass(frozen=True)
class ExactKernel:
    """K by its name and settings. For a user's own, ``given(rows, columns)`` has its values."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    given: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None


@dataclass(frozen=True)
class Formula:
    """K(a, b) = scale(a)·T(a·b)·scale(b). ``FORMULAS``, below, has one for each known kernel."""

    #: T for each entry of a matrix of inner products, row by row.
    of_dots: Callable[[ExactKernel, arb_mat], list[arb]]
    scale: Callable[[ExactKernel, Any], Any] = lambda kernel, X: arb(1)
    #: φ(X), for a kernel whose models may have an explicit w.
    features: Callable[[ExactKernel, Any], Any] | None = None


def features(kernel: ExactKernel, X: Any) -> Any:
    """The rows that an explicit w multiplies."""
    explicit = FORMULAS[kernel.name].features
    assert explicit is not None, f"A model with the kernel {kernel.name} has no explicit w."
    return explicit(kernel, X)


def times(X: Any, v: np.ndarray) -> np.ndarray:
    """X v, for a sparse X of floats, or a dense one of floats or balls."""
    result = np.full(X.shape[0], arb(0))
    if not X.size:
        return result
    step = max(TILE**2 * X.shape[0] // X.size, 1)  # So many rows hold as many entries as a tile.
    column = arb_mat(len(v), 1, list(v))
    for start in range(0, X.shape[0], step):
        part, rows = result[start : start + step], X[start : start + step]
        if sp.issparse(X):
            rows = rows.tocoo()
            np.add.at(part, rows.row, balls(rows.data) * v[rows.col])
        else:
            part[:] = (arb_mat(rows.tolist()) * column).entries()
    return result


def _monomials(kernel: ExactKernel, X: Any) -> np.ndarray:
    """φ(X), where <φ(a), φ(b)> = (γ a·b + coef0)^degree by the multinomial theorem."""
    z = list(balls(X.toarray().T if sp.issparse(X) else X.T) * arb(kernel.gamma).sqrt())
    if kernel.coef0:
        z.append(np.full(X.shape[0], arb(kernel.coef0).sqrt()))
    columns: list[Any] = []
    for factors in combinations_with_replacement(range(len(z)), kernel.degree):
        orders = factorial(kernel.degree) // prod(map(factorial, Counter(factors).values()))
        columns.append(prod(z[k] for k in factors) * arb(orders).sqrt())
    return np.column_stack(columns)


def kernel_times(
    kernel: ExactKernel, X: Any, V: np.ndarray, jobs: int, show: Callable[[float], None]
) -> np.ndarray:
    """K V, for a V of rationals with one line for each row of X."""
    if isinstance(X, np.ndarray) and not kernel.given:
        distinct, inverse = np.unique(X, axis=0, return_inverse=True)
        if len(distinct) < len(X):  # Equal rows share one line of K.
            merged = np.full((len(distinct), V.shape[1]), fmpq(0))
            np.add.at(merged, inverse.ravel(), V)
            return kernel_times(kernel, distinct, merged, jobs, show)[inverse.ravel()]
    is_support = (V != 0).any(axis=1)
    # Our own kernels are symmetric, and a user's is read as it is given.
    tiles = _tiles(is_support, symmetric=not kernel.given)
    scale = arb(1) if kernel.given else FORMULAS[kernel.name].scale(kernel, X)
    packed = _pack(scale * V)

    def task(tile: _Tile) -> Any:
        right = packed[tile.columns]
        if kernel.given:
            return delayed(_given_tile)(kernel.given(tile.rows, tile.columns), right)
        left = packed[tile.rows] if tile.serves_mirror else None
        return delayed(_tile)(kernel, X[tile.rows], X[tile.columns], left, right, ctx.prec)

    if kernel.given or len(V) * is_support.sum() < PARALLEL_ENTRIES:
        jobs = 1
    # The backend is not the caller's choice: threads would share flint's one precision, and
    # "multiprocessing" cannot hand back the tiles one by one.
    results = Parallel(jobs, backend="loky", return_as="generator")(map(task, tiles))
    KV = np.full(V.shape, arb(0))
    for done, (tile, sums) in enumerate(zip(tiles, results, strict=True), 1):
        KV[tile.rows] += _unpack(sums[0])
        if tile.serves_mirror:
            KV[tile.columns] += _unpack(sums[1])
        show(done / len(tiles))
    return scale * KV


class _Tile(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray
    serves_mirror: bool  # Its transpose stands for K[columns, rows], which is then left out.


def _tiles(is_support: np.ndarray, symmetric: bool) -> list[_Tile]:
    """Blocks that cover the support vectors' columns of K."""
    support = _split(np.flatnonzero(is_support))
    tiles = []
    for i, rows in enumerate(support):
        for j, columns in enumerate(support):
            if j <= i or not symmetric:
                tiles.append(_Tile(rows, columns, serves_mirror=symmetric and j < i))
    for rows in _split(np.flatnonzero(~is_support)):
        tiles += [_Tile(rows, columns, serves_mirror=False) for columns in support]
    return tiles


def _split(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + TILE] for start in range(0, len(rows), TILE)]


def _given_tile(K: np.ndarray, V: np.ndarray) -> list[np.ndarray]:
    return [_pack((arb_mat(K.tolist()) * arb_mat(_unpack(V).tolist())).tolist())]


def _tile(
    kernel: ExactKernel, A: Any, B: Any, U: Any, V: np.ndarray, bits: int
) -> list[np.ndarray]:
    """T V, and Tᵀ U if there is a U. T is the formula's, on A Bᵀ."""
    ctx.prec = bits  # This may be another process.
    entries = FORMULAS[kernel.name].of_dots(kernel, _dots(A, B))
    T = arb_mat(A.shape[0], B.shape[0], entries)
    sums = [T * arb_mat(_unpack(V).tolist())]
    if U is not None:
        sums.append((arb_mat(_unpack(U).T.tolist()) * T).transpose())
    return [_pack(each.tolist()) for each in sums]


def _dots(A: Any, B: Any) -> arb_mat:
    """A Bᵀ. Columns that are mostly zero add their few products one by one."""
    if not sp.issparse(A):
        return arb_mat(A.tolist()) * arb_mat(B.T.tolist())
    shared = np.intersect1d(A.indices, B.indices)
    A, B = A[:, shared].tocsc(), B[:, shared].tocsc()
    full = np.diff(A.indptr) / A.shape[0] * np.diff(B.indptr) / B.shape[0] > _FULL_SHARE
    a, b = balls(A.data), balls(B.data)
    rest = np.full((A.shape[0], B.shape[0]), arb(0))
    for column in np.flatnonzero(~full):
        i = slice(A.indptr[column], A.indptr[column + 1])
        j = slice(B.indptr[column], B.indptr[column + 1])
        rest[A.indices[i, None], B.indices[j]] += a[i, None] * b[j]
    dots = arb_mat(rest.tolist())
    if full.any():
        dots += _dots(A[:, full].toarray(), B[:, full].toarray())
    return dots


def squared_lengths(X: Any) -> np.ndarray:
    rows = np.split(X.data, X.indptr[1:-1]) if sp.issparse(X) else X
    lines = (arb_mat(1, len(row), row.tolist()) for row in rows)
    return np.array([(line * line.transpose())[0, 0] for line in lines])


def _rbf_of_dots(kernel: ExactKernel, dots: arb_mat) -> list[arb]:
    """exp(−γ‖a − b‖²) = exp(−γ‖a‖²) exp(2γ a·b) exp(−γ‖b‖²), and a ball cannot overflow."""
    return list(map(arb.exp, (dots * (2 * arb(kernel.gamma))).entries()))


def _rbf_scale(kernel: ExactKernel, X: Any) -> np.ndarray:
    return np.exp(squared_lengths(X) * arb(-kernel.gamma))[:, None]


def _polynomial_of_dots(kernel: ExactKernel, dots: arb_mat) -> list[arb]:
    base = np.array((dots * arb(kernel.gamma)).entries()) + arb(kernel.coef0)
    return list(_whole_power(base, kernel.degree))


def _whole_power(x: np.ndarray, degree: int) -> np.ndarray:
    """Arb's own power gives NaN on a ball around zero."""
    if degree < 2:
        return x if degree else np.full(len(x), arb(1))
    half = _whole_power(x, degree // 2)
    return half * half * x if degree % 2 else half * half


FORMULAS = {
    "linear": Formula(lambda kernel, dots: dots.entries(), features=lambda kernel, X: X),
    "rbf": Formula(_rbf_of_dots, scale=_rbf_scale),
    "poly": Formula(_polynomial_of_dots, features=_monomials),
}

# Balls cannot be pickled, so they travel as their exact midpoints and radii.
_pack: Any = np.frompyfunc(
    lambda x: (x.mid().man_exp(), x.rad().man_exp()) if x.is_finite() else ("nan",), 1, 1
)
_unpack: Any = np.frompyfunc(lambda parts: arb(*parts), 1, 1)
