"""The linear system of a Newton step, in as many unknowns as there are free rows, or features.

For the free rows J, their slopes D and the columns A of the offsets, the system by rows is

    (K + D⁻¹) u − A Δc = R,        Aᵀ u + ridge·Δc = imbalance.

With K = ZZᵀ, R = −Z g and Δw = g + Zᵀu, eliminating u gives the system by features. Either is
factored, or solved by preconditioned conjugate gradients.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from svmqp import _costs
from svmqp._kernels.linear import LinearGram
from svmqp._solvers.interior.systems import Cholesky
from svmqp._solvers.newton.hessian import bordered

_MOST_PRODUCTS = 500
# The share of its residual that an iterative solve by features leaves.
_LEFT = 0.05
# Under a gentle loss it leaves more, and the diagonal has only this share of the rows' part, since
# all of it would scatter the many eigenvalues that are near one.
_GENTLE = 0.15, 0.03

Operator = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Free:
    """The free rows, by their positions, and the parts of the system that follow them."""

    rows: np.ndarray
    D: np.ndarray
    A: np.ndarray
    ridge: np.ndarray
    imbalance: np.ndarray
    #: An iterative solve by rows may leave a residual ρ with ρᵀDρ this large.
    enough: float
    seconds_left: Callable[[], float]
    #: About the D of a row that is free, even if none is.
    usual: float

    def on_all_rows(self, count: int) -> np.ndarray:
        """D, with zeros for the rows that are not free."""
        D = np.zeros(count)
        D[self.rows] = self.D
        return D


def factor_cost(size: float) -> float:
    """Nanoseconds to form and factor a system."""
    return _costs.NEWTON_FACTOR * size**3 + _costs.NEWTON_ENTRY * size**2


def factor_by_rows(free: Free, R: np.ndarray, K: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """u and Δc."""
    cholesky = Cholesky(K, 1 / free.D)
    u, per_offset = cholesky.solve(R), np.zeros(free.A.shape)
    for k, column in enumerate(free.A.T):
        per_offset[:, k] = cholesky.solve(column)
    offsets = _inverse(free.A.T @ per_offset, free.ridge) @ (free.imbalance - u @ free.A)
    return u + per_offset @ offsets, offsets


def factor_by_features(free: Free, Z: LinearGram) -> Operator:
    """The map from (g, imbalance) to (Δw, Δc), where ``Z`` holds the free rows."""
    matrix = bordered(Z.moments(free.D), Z, free.A, free.D)
    return Cholesky(matrix, np.append(np.ones(Z.d), free.ridge)).solve


def iterate_by_rows(
    free: Free, R: np.ndarray, times: Operator, U: LinearGram, diagonal: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """u, Δc and the count of products. Every iterate meets the second equation.

    The preconditioner is the same system for UUᵀ in place of K, with K's own ``diagonal``. It is
    solved by features.
    """
    size, weights = len(R), 1 / (np.maximum(diagonal - U.diagonal, 0) + 1 / free.D)
    solve, zeros = factor_by_features(replace(free, D=weights), U), np.zeros(len(free.ridge))

    def precondition(residual: np.ndarray) -> np.ndarray:
        u = weights * residual[:size]
        w, offsets = np.split(solve(np.append(U.combine(u), residual[size:] - u @ free.A)), [U.d])
        return np.append(u + weights * (free.A @ offsets - U.scores(w)), offsets)

    def apply(x: np.ndarray) -> np.ndarray:
        return np.append(times(x[:size]) + x[:size] / free.D - free.A @ x[size:], zeros)

    start = precondition(np.append(R, free.imbalance))
    x, count = _conjugate_gradients(
        apply,
        precondition,
        np.append(R, zeros) - apply(start),
        lambda residual, _: (
            free.D @ residual[:size] ** 2 <= free.enough or free.seconds_left() <= 0
        ),
    )
    return (start + x)[:size], (start + x)[size:], count + 1


def iterate_by_features(
    free: Free, Z: LinearGram, g: np.ndarray, is_gentle: bool = False
) -> tuple[np.ndarray, np.ndarray, int]:
    """Δw, Δc and the count of products. The offsets are eliminated, and the diagonal scales."""
    weighted = free.A * free.D[:, None]
    inverse = _inverse(free.A.T @ weighted, free.ridge)
    left, scaling = _GENTLE if is_gentle else (_LEFT, 1.0)
    diagonal = 1 + scaling * Z.column_squares(free.D)

    def apply(w: np.ndarray) -> np.ndarray:
        scores = Z.scores(w)
        return w + Z.combine(free.D * scores - weighted @ (inverse @ (scores @ weighted)))

    w, count = _conjugate_gradients(
        apply,
        lambda residual: residual / diagonal,
        g + Z.combine(weighted @ (inverse @ free.imbalance)),
        lambda _, share: share <= left**2 or free.seconds_left() <= 0,
    )
    return w, inverse @ (free.imbalance + Z.scores(w) @ weighted), count + 2


def _conjugate_gradients(
    apply: Operator,
    precondition: Operator,
    residual: np.ndarray,
    done: Callable[[np.ndarray, float], bool],
) -> tuple[np.ndarray, int]:
    """``done`` is given the residual, and the share of its preconditioned square that is left."""
    x, direction = np.zeros(len(residual)), precondition(residual)
    size = first = float(residual @ direction)
    count = 0
    while size > 0 and count < _MOST_PRODUCTS and not done(residual, size / first):
        image = apply(direction)
        length = size / (direction @ image)
        x += length * direction
        residual = residual - length * image
        scaled = precondition(residual)
        size, before = float(residual @ scaled), size
        direction = scaled + size / before * direction
        count += 1
    return x, count


def _inverse(matrix: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """Of matrix + diag(ridge), which is small and may be empty."""
    if not len(ridge):
        return matrix
    root = Cholesky(matrix, ridge).inverse_root(np.eye(len(ridge)))
    return root @ root.T
