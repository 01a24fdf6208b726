"""A user's function of each entry of a cvxpy vector, with its values and slopes in NumPy.

cvxpy differentiates by building sparse Jacobians, which is far too slow for a loss on many rows.
Here the expression is traced once, and a change in the input is pushed forward through its atoms.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import BinaryOperator
from cvxpy.atoms.axis_atom import AxisAtom
from cvxpy.atoms.elementwise.huber import HuberAtom
from cvxpy.atoms.elementwise.power import Power
from cvxpy.atoms.pnorm import Pnorm
from scipy.special import expit

from svmqp._exceptions import InputError
from svmqp._penalties.traced import NEAR_ZERO, traced_expression
from svmqp._rounding import LIBRARY_ROUNDINGS, UNIT

# The length of the traced vector. Longer inputs go through it in blocks, and shorter ones padded.
_BLOCK = 2048


def _ties(atom: Any, value: Any, *args: Any) -> list[Any]:
    """The arguments that attain a maximum or a minimum share its slope evenly."""
    attained = [arg == value for arg in args]
    count = sum(each.astype(float) for each in attained)
    return [each / count for each in attained]


def _ties_along_axis(atom: Any, value: Any, x: Any) -> list[Any]:
    attained = x == value
    return [attained / attained.sum(axis=atom.axis, keepdims=True)]


def _norm_slopes(atom: Any, value: Any, x: Any) -> list[Any]:
    return [np.sign(x) * np.nan_to_num(np.abs(x) / value) ** (float(atom.p) - 1)]


#: For each atom that is not affine, its derivative in each argument, given its value and theirs.
_DERIVATIVES: dict[type, Callable[..., list[Any]]] = {
    cp.abs: lambda atom, value, x: [np.sign(x)],
    cp.entr: lambda atom, value, x: [-np.log(x) - 1],
    cp.exp: lambda atom, value, x: [value],
    HuberAtom: lambda atom, value, x: [2 * np.clip(x, -atom.M.value, atom.M.value)],
    cp.kl_div: lambda atom, value, x, y: [np.log(x / y), 1 - x / y],
    cp.log1p: lambda atom, value, x: [1 / (1 + x)],
    cp.log: lambda atom, value, x: [1 / x],
    cp.logistic: lambda atom, value, x: [expit(x)],
    cp.maximum: _ties,
    cp.minimum: _ties,
    cp.rel_entr: lambda atom, value, x, y: [np.log(x / y) + 1, -x / y],
    cp.xexp: lambda atom, value, x: [value + np.exp(x)],
    Power: lambda atom, value, x: [float(atom.p.value) * x ** (float(atom.p.value) - 1)],
    # Along an axis of stacked terms, as in cp.norm(cp.vstack([xi, 1 + 0 * xi]), axis=0).
    cp.log_sum_exp: lambda atom, value, x: [np.exp(x - value)],
    cp.max: _ties_along_axis,
    cp.min: _ties_along_axis,
    cp.norm1: lambda atom, value, x: [np.sign(x)],
    Pnorm: _norm_slopes,
}


class Elementwise:
    """``function`` on a non-negative vector. Results are infinite outside its domain."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        variable = cp.Variable(_BLOCK, nonneg=True)
        self.expression = traced_expression(function, variable, "loss", "xi")
        if self.expression.shape != variable.shape:
            raise _not_elementwise()
        slacks = np.random.default_rng(0).random(_BLOCK)
        others_changed = np.append(slacks[_BLOCK // 2 :], 3 * slacks[: _BLOCK // 2])
        same = self.values(slacks)[_BLOCK // 2 :], self.values(others_changed)[: _BLOCK // 2]
        if not np.allclose(*same, rtol=1e-9, atol=1e-14):
            raise _not_elementwise()
        # A loss such as xi / xi.size would take the block's length for the number of rows.
        shorter = traced_expression(function, cp.Variable(_BLOCK // 2, nonneg=True), "loss", "xi")
        with np.errstate(all="ignore"):
            on_shorter = _value(shorter, slacks[_BLOCK // 2 :])
        on_shorter = np.where(np.isnan(on_shorter), np.inf, on_shorter)
        if not np.allclose(on_shorter, same[0], rtol=1e-9, atol=1e-14):
            raise InputError(
                "loss must not depend on how many slacks there are. For a mean over the rows, "
                "divide C by their number."
            )

    def values(self, x: Any) -> Any:
        return _in_blocks(lambda block: _value(self.expression, block), x)

    def slopes(self, x: Any) -> Any:
        inside = np.maximum(x, NEAR_ZERO)
        return _in_blocks(lambda block: _slope(self.expression, block), inside)

    def rounding_at_zero(self) -> float:
        """A running error bound (Higham, section 3.3). It shows terms that cancel."""
        with np.errstate(all="ignore"):
            return float(_with_error(self.expression, np.full(_BLOCK, NEAR_ZERO))[1][0])


def _not_elementwise() -> InputError:
    return InputError(
        "loss must give one number for each slack, which depends on that slack alone, such as "
        "lambda xi: xi + cp.square(xi). General does the sum and applies the weights. For a "
        "function of the whole vector, use Convex(P)."
    )


def _in_blocks(function: Callable[[np.ndarray], Any], x: Any) -> Any:
    size = np.size(x)
    blocks = np.ones((-(-size // _BLOCK), _BLOCK))
    flat = blocks.reshape(-1)[:size]
    flat[:] = np.ravel(x)
    with np.errstate(all="ignore"):
        for block in blocks:
            block[:] = function(block)
    flat[np.isnan(flat)] = np.inf
    return flat.reshape(np.shape(x))


def _value(node: Any, x: np.ndarray) -> Any:
    if node.is_constant():
        return node.value
    if not node.args:
        return x
    return _applied(node, [_value(arg, x) for arg in node.args])


def _applied(atom: Any, args: list[Any]) -> Any:
    """NaN outside the atom's domain. Of the powers, cvxpy defines 1, 2, 4 and so on everywhere."""
    value = atom.numeric(args)
    if isinstance(atom, Power):
        p = float(atom.p.value)
        if not (p >= 1 and np.log2(p).is_integer()):
            return np.where(args[0] < 0, np.nan, value)
    return value


def _slope(expression: Any, x: np.ndarray) -> Any:
    value, slope = _with_slope(expression, x)
    return np.where(np.isfinite(value), slope, np.inf)


def _with_slope(node: Any, x: np.ndarray) -> tuple[Any, Any]:
    """A node's value, and its derivative in x, which is None for a constant."""
    if node.is_constant():
        return node.value, None
    if not node.args:
        return x, np.ones(len(x))
    args, slopes = map(list, zip(*(_with_slope(arg, x) for arg in node.args), strict=True))
    value = _applied(node, args)
    return value, _pushed(node, value, args, slopes)


def _with_error(node: Any, x: np.ndarray) -> tuple[Any, Any]:
    """A node's value, and a bound on its rounding, which is None for an exact input."""
    if node.is_constant():
        return node.value, None
    if not node.args:
        return x, None
    args, errors = map(list, zip(*(_with_error(arg, x) for arg in node.args), strict=True))
    value = _applied(node, args)
    error = LIBRARY_ROUNDINGS * UNIT * np.abs(value)
    for place, own in enumerate(errors):
        if own is not None:
            alone = [own if other == place else None for other in range(len(args))]
            error = error + np.abs(_pushed(node, value, args, alone))
    return value, error


def _pushed(atom: Any, value: Any, args: list[Any], changes: list[Any]) -> Any:
    """The change in an atom, to first order, from changes in its arguments. None is no change."""
    if isinstance(atom, AffAtom):
        # A product keeps its constant factor. A sum or a stack drops its constant terms.
        constants = args if isinstance(atom, BinaryOperator) else map(np.zeros_like, args)
        pairs = zip(constants, changes, strict=True)
        return atom.numeric([fixed if change is None else change for fixed, change in pairs])
    rule = next((rule for kind, rule in _DERIVATIVES.items() if isinstance(atom, kind)), None)
    if rule is None:
        raise InputError(
            f"svmqp cannot differentiate cvxpy's {type(atom).__name__} in a loss, and the bound "
            "needs its tangents. Write it with other atoms, or use Convex(P)."
        )
    along_axis = isinstance(atom, AxisAtom)
    if along_axis and atom.axis is not None and not atom.keepdims:
        value = np.expand_dims(value, atom.axis)
    pairs = zip(rule(atom, value, *args), changes, strict=True)
    total = sum(derivative * change for derivative, change in pairs if change is not None)
    return np.sum(total, axis=atom.axis, keepdims=atom.keepdims) if along_axis else total
