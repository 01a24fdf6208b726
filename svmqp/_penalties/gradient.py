"""A user's P of a whole vector: its value and its gradient, each with a bound on its rounding.

cvxpy gives each atom's Jacobian, and the chain rule runs backwards through them from the result.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.quad_form import QuadForm

from svmqp._exceptions import InputError
from svmqp._penalties.running_error import ENTROPIES, Node, Rounded
from svmqp._penalties.traced import NEAR_ZERO, no_slopes, traced_expression, with_true_slopes
from svmqp._rounding import SPARE, UNIT


class _Jacobian(NamedTuple):
    """A line for each entry of an argument, a column for each of the atom, and their rounding."""

    entries: Any
    error: Any


class VectorFunction:
    """``function`` on a non-negative vector of this size."""

    def __init__(self, function: Callable[[Any], Any], size: int) -> None:
        self.expression = traced_expression(function, cp.Variable(size, nonneg=True), "P", "xi")
        if not self.expression.is_scalar():
            raise InputError("P must give one number that depends on xi alone.")
        self._root = Node(with_true_slopes(cp.sum(self.expression), "P"))
        self._fixed_jacobians: dict[Node, list[_Jacobian | None]] = {}

    def value(self, x: np.ndarray) -> float:
        """Infinite outside the domain, and where it overflows."""
        with np.errstate(all="ignore"):
            return _or_infinite(self._root.value_at(x))

    def rounded_value(self, x: np.ndarray) -> Rounded:
        with np.errstate(all="ignore"):
            return Rounded(*map(_or_infinite, self._root.at(x)))

    def gradient(self, x: np.ndarray) -> Rounded:
        """A subgradient, which is infinite where there is none."""
        with np.errstate(all="ignore"):
            one = Rounded(np.ones(1), np.zeros(1))
            found = self._pulled_back(self._root, one, np.maximum(x, NEAR_ZERO))
        return Rounded(*(np.where(np.isnan(part), math.inf, part) for part in found))

    def _pulled_back(self, node: Node, above: Rounded, x: np.ndarray) -> Rounded:
        """The gradient in x, from ``above``, the gradient in this node's entries."""
        if not node.args:
            return above
        total, error = np.zeros((2, len(x)))
        for arg, jacobian in zip(node.args, self._jacobians(node, x), strict=True):
            if arg.constant:
                continue
            if jacobian is None:
                return Rounded(total + math.inf, error + math.inf)
            inherited = abs(jacobian.entries) @ above.error + jacobian.error @ np.abs(above.value)
            part = self._pulled_back(arg, Rounded(jacobian.entries @ above.value, inherited), x)
            total = total + part.value
            error = error + part.error + UNIT * np.abs(total)
        return Rounded(total, error * SPARE)

    def _jacobians(self, node: Node, x: np.ndarray) -> list[_Jacobian | None]:
        if not node.is_affine:
            return _jacobians(node, x)
        if node not in self._fixed_jacobians:
            self._fixed_jacobians[node] = _jacobians(node, x)
        return self._fixed_jacobians[node]


def _jacobians(node: Node, x: np.ndarray) -> list[_Jacobian | None]:
    values = [arg.value_at(x) for arg in node.args]
    value, atom = node.applied(values), node.atom
    matrices = cvxpy_jacobians(node, values, "P")
    share = UNIT + _share_of_factors(node) if node.is_affine else node.derivative_share(value)
    if isinstance(atom, cp.log_sum_exp):  # cvxpy takes exp of each entry less the rounded value.
        share *= 1 + np.abs(values[0]).max()
    found: list[_Jacobian | None] = []
    for place, entries in enumerate(matrices):
        if entries is None:
            found.append(None)
            continue
        sizes = abs(entries)
        if isinstance(atom, ENTROPIES):
            is_spread = entries.shape[0] < atom.size  # One number stands beside every entry.
            sizes = sizes + (np.ones(entries.shape) if is_spread else sp.eye_array(atom.size))
        elif isinstance(atom, QuadForm):
            sizes = abs(cvxpy_jacobians(node, [abs(each) for each in values], "P")[place])
        # The product with the Jacobian rounds once for each term of a line.
        terms = np.diff(entries.indptr).max()
        found.append(_Jacobian(entries, (share + terms * UNIT) * sizes))
    return found


def _share_of_factors(node: Node) -> float:
    """The relative error of a product's constant factors, such as cp.log(2), if cvxpy made them."""
    factors = [arg.constant for arg in node.args if arg.constant and node.is_product]
    return sum(np.nanmax(error / np.abs(value)) for value, error in factors if np.any(error))


def cvxpy_jacobians(node: Node, values: list[Any], name: str) -> list[Any]:
    """One sparse matrix for each argument, or None for a constant and where there is no slope."""
    try:
        found = list(node.atom._grad(list(values)))
    except (NotImplementedError, ValueError) as error:
        raise no_slopes(name, node.atom) from error
    found += [None] * (len(node.args) - len(found))
    return [
        None if arg.constant or each is None else _as_matrix(each, arg.atom.size, node.atom.size)
        for arg, each in zip(node.args, found, strict=False)
    ]


def _as_matrix(jacobian: Any, lines: int, columns: int) -> Any:
    if sp.issparse(jacobian):
        return sp.csr_array(jacobian.reshape((lines, columns)))
    return sp.csr_array(np.reshape(jacobian, (lines, columns)))


def _or_infinite(value: Any) -> float:
    return math.inf if np.isnan(value) else float(value)
