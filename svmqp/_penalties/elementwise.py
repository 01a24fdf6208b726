"""A user's function of one number, or of each entry of a vector, with its slope and its rounding.

cvxpy differentiates by building sparse Jacobians, which is far too slow for a loss on many rows.
Here the expression is traced once, and a change in the input is pushed forward through its atoms.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.axis_atom import AxisAtom
from cvxpy.atoms.elementwise.huber import HuberAtom
from cvxpy.atoms.elementwise.power import Power
from cvxpy.atoms.pnorm import Pnorm
from scipy.special import expit, softmax

from svmqp._exceptions import InputError
from svmqp._penalties.gradient import cvxpy_jacobians
from svmqp._penalties.running_error import ENTROPIES, Node, Rounded
from svmqp._penalties.traced import NEAR_ZERO, no_slopes, traced_expression, with_true_slopes
from svmqp._rounding import SPARE, UNIT

# The length of the traced vector. Longer inputs go through it in blocks, and shorter ones padded.
_BLOCK_BITS = 11
_BLOCK = 2**_BLOCK_BITS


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
    cp.log_sum_exp: lambda atom, value, x: [softmax(x, axis=atom.axis)],
    cp.max: _ties_along_axis,
    cp.min: _ties_along_axis,
    cp.norm1: lambda atom, value, x: [np.sign(x)],
    Pnorm: _norm_slopes,
}


class Estimate(NamedTuple):
    """A function at some points. Each figure is infinite where nothing is known."""

    value: Any
    error: Any
    #: Within ``slope_error`` of this is the slope of a line through value − error that lies below.
    slope: Any
    slope_error: Any
    #: How much further a true derivative can be, as where rounding may have crossed a kink.
    doubt: Any


class Elementwise:
    """``function`` of u ≥ 0 for an F, and of a vector ξ ≥ 0 for a loss, unless it is signed."""

    def __init__(self, function: Callable[[Any], Any], name: str, is_signed: bool = False) -> None:
        #: The least point at which slopes are taken.
        self.start = -np.inf if is_signed else NEAR_ZERO
        self.name, self.of = name, "xi" if name == "loss" else "u"
        self.shape = (_BLOCK,) if name == "loss" else ()
        self.expression = self._traced(function, self.shape)
        if name == "loss":
            self._root = Node(with_true_slopes(self.expression, name))
            self._check_entries(function)
        elif self.expression.is_scalar():
            self._root = Node(with_true_slopes(cp.sum(self.expression), name))
        else:
            raise InputError(f"{name} must give one number that depends on u alone.")

    def _traced(self, function: Callable[[Any], Any], shape: tuple[int, ...]) -> Any:
        variable = cp.Variable(shape, nonneg=self.start > 0)
        return traced_expression(function, variable, self.name, self.of)

    def _check_entries(self, function: Callable[[Any], Any]) -> None:
        """Refuse a loss that depends on other slacks, on a slack's place, or on their number."""
        if self.expression.shape != self.shape or _mixes_entries(self._root):
            raise _not_elementwise()
        half = _BLOCK // 2
        slacks = np.random.default_rng(0).permutation(np.geomspace(1e-6, 1e15, half))
        first, second = self.values(np.tile(slacks, 2)).reshape(2, half)
        backwards = self.values(slacks[::-1])[::-1]
        if not (_are_alike(first, second) and _are_alike(first, backwards)):
            raise _not_elementwise()
        # A loss such as xi / xi.size would take the block's length for the number of rows.
        with np.errstate(all="ignore"):
            on_fewer = Node(self._traced(function, (half,))).value_at(slacks)
        if not _are_alike(np.where(np.isnan(on_fewer), np.inf, on_fewer), first):
            raise InputError(
                "loss must not depend on how many slacks there are. For a mean over the rows, "
                "divide C by their number."
            )

    def values(self, x: Any) -> Any:
        """Infinite outside the domain, and where it overflows."""
        return self._in_blocks(lambda block: [self._root.value_at(block)], x, 1)[0]

    def slopes(self, x: Any) -> Any:
        def slope(block: np.ndarray) -> list[Any]:
            value, slope = self._with_slope(self._root, block)
            return [np.where(np.isfinite(value), slope, np.inf)]

        return self._in_blocks(slope, np.maximum(x, self.start), 1)[0]

    def at_zero(self) -> Rounded:
        return Rounded(*map(float, self._in_blocks(self._root.at, 0.0, 2)))

    def estimate(self, x: Any) -> Estimate:
        """At x, or at ``start`` if that is more."""

        def figures(block: np.ndarray) -> list[Any]:
            value, slope, doubt = self._with_errors(self._root, block)
            return [
                *value,
                np.where(np.isfinite(value.value), slope.value, np.inf),
                slope.error,
                doubt,
            ]

        return Estimate(*self._in_blocks(figures, np.maximum(x, self.start), 5))

    def _in_blocks(self, function: Callable[[Any], Any], x: Any, figures: int) -> np.ndarray:
        size, length = np.size(x), _BLOCK if self.shape else 1
        blocks = np.ones((-(-size // length), *self.shape))
        blocks.reshape(-1)[:size] = np.ravel(x)
        found = np.empty((figures, *blocks.shape))
        with np.errstate(all="ignore"):
            for number, block in enumerate(blocks):
                for line, figure in zip(found, function(block), strict=True):
                    line[number] = figure
        found[np.isnan(found)] = np.inf
        return found.reshape(figures, -1)[:, :size].reshape(figures, *np.shape(x))

    def _with_slope(self, node: Node, x: np.ndarray) -> tuple[Any, Any]:
        """A node's value, and its derivative in x, which is None for a constant."""
        if node.constant:
            return node.constant.value, None
        if not node.args:
            return x, np.ones(self.shape)
        args, slopes = zip(*(self._with_slope(arg, x) for arg in node.args), strict=True)
        value = node.applied(args)
        if node.is_affine:
            return value, node.applied(node.linear_part(args, slopes))
        return value, _chained(node, self._derivatives(node, args, value), slopes)

    def _with_errors(self, node: Node, x: np.ndarray) -> tuple[Rounded, Any, Any]:
        """A node's value, its derivative, and the doubt in that: see ``Estimate``."""
        if node.constant:
            return node.constant, None, None
        if not node.args:
            zeros = np.zeros(self.shape)
            return Rounded(x), Rounded(zeros + 1, zeros), zeros
        args, slopes, doubts = zip(*(self._with_errors(arg, x) for arg in node.args), strict=True)
        value, values = node.rounded(args), [arg.value for arg in args]
        if node.is_affine:
            parts = node.linear_part(args, slopes)
            slope = node.rounded([p if isinstance(p, Rounded) else Rounded(p) for p in parts])
            return value, slope, node.size_of(node.linear_part(values, doubts))

        derivatives = self._derivatives(node, values, value.value)
        sizes = [np.abs(each) for each in derivatives]
        steepest = [each and np.abs(each.value) + each.error for each in slopes]
        # Each term of the chain rule is rounded as a product, and again in their sum.
        terms = len(args) if node.is_elementwise else node.args[0].atom.size / node.atom.size
        share = node.derivative_share(value.value) + (terms + 1) * UNIT
        rounding = [share * (size + isinstance(node.atom, ENTROPIES)) for size in sizes]
        error = _chained(node, sizes, [each and each.error for each in slopes])
        error = (error + _chained(node, rounding, steepest)) * SPARE
        slope = Rounded(
            _chained(node, derivatives, [each and each.value for each in slopes]), error
        )

        doubt = _chained(node, sizes, doubts)
        steepest = [a if a is None else a + b for a, b in zip(steepest, doubts, strict=True)]
        for drift in self._drifts(node, args, derivatives):
            doubt = doubt + _chained(node, drift, steepest)
        return value, slope, doubt * SPARE

    def _drifts(self, node: Node, args: Any, derivatives: list[Any]) -> Iterator[list[Any]]:
        """For each inexact input of an atom, how far its error can move each derivative."""
        for place, arg in enumerate(args):
            for entries in _inputs(node, place) if np.any(arg.error) else ():
                up, down = (
                    self._derivatives(node, moved, node.applied(moved))
                    for moved in node.moved(args, place, entries)
                )
                yield [
                    np.maximum(np.abs(higher - here), np.abs(lower - here))
                    for higher, lower, here in zip(up, down, derivatives, strict=True)
                ]

    def _derivatives(self, node: Node, args: Any, value: Any) -> list[Any]:
        atom = node.atom
        rule = next((rule for kind, rule in _DERIVATIVES.items() if isinstance(atom, kind)), None)
        if rule is not None:
            if isinstance(atom, AxisAtom) and atom.axis is not None and not atom.keepdims:
                value = np.expand_dims(value, atom.axis)
            return rule(atom, value, *args)
        if atom.size > 1:
            raise no_slopes(self.name, atom)
        return [
            np.inf if each is None else each.toarray().reshape(np.shape(arg), order="F")
            for each, arg in zip(cvxpy_jacobians(node, args, self.name), args, strict=True)
        ]


def _chained(node: Node, derivatives: Any, changes: Any) -> Any:
    """The change in an atom from changes in its arguments. None is no change."""
    pairs = zip(derivatives, changes, strict=True)
    terms = [derivative * change for derivative, change in pairs if change is not None]
    if node.is_elementwise:
        return sum(terms, np.zeros(node.atom.shape))
    axis = getattr(node.atom, "axis", None)
    return np.reshape(sum(np.sum(term, axis=axis) for term in terms), node.atom.shape)


def _inputs(node: Node, place: int) -> Iterator[Any]:
    """Masks that part an argument, so that an entry of the atom has one input in each part."""
    if node.is_elementwise:
        yield True
        return
    shape, axis = node.args[place].atom.shape, getattr(node.atom, "axis", None)
    numbers = np.indices(shape)[axis] if axis is not None else np.arange(np.prod(shape, dtype=int))
    for number in range(numbers.max() + 1):
        yield numbers.reshape(shape) == number


def _mixes_entries(root: Node) -> bool:
    """Whether an entry of the result can depend on another slack, however large that must be.

    Two places differ in some bit, so each half that a bit marks must reach only itself.
    """
    for bit in range(_BLOCK_BITS):
        marked = (np.arange(_BLOCK) >> bit) % 2 == 1
        if any(_reach(root, half * 1.0)[~half].any() for half in (marked, ~marked)):
            return True
    return False


def _reach(node: Node, marks: np.ndarray) -> Any:
    """Above zero in each entry that depends on a marked slack, and None for a constant."""
    if node.constant:
        return None
    if not node.args:
        return marks
    reached = [_reach(arg, marks) for arg in node.args]
    if node.is_affine:
        factors = [arg.constant and arg.constant.value for arg in node.args]
        return node.size_of(node.linear_part(factors, reached))
    if not node.is_elementwise and node.atom.size == node.args[0].atom.size > 1:
        raise _not_elementwise()  # Such as a running maximum.
    return _chained(node, [1.0] * len(reached), reached)


def _are_alike(first: np.ndarray, second: np.ndarray) -> bool:
    return np.allclose(first, second, rtol=1e-9, atol=1e-14)


def _not_elementwise() -> InputError:
    return InputError(
        "loss must give one number for each slack, which depends on that slack alone, such as "
        "lambda xi: xi + cp.square(xi). General does the sum and applies the weights. For a "
        "function of the whole vector, use Convex(P)."
    )
