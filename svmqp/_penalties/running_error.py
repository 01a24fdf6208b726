"""A user's cvxpy expression in NumPy, with a running bound on its rounding (Higham, section 3.3).

This is the one allowance for every function that a user gives: F, a loss or P. Each atom's error is
its own rounding plus the most that the errors of its arguments can move it. No error is taken as a
share of the result, so terms that cancel are paid for at their full size.

The same error serves a tangent. An atom's derivative at its *computed* arguments is a true one
there, so by cvxpy's rules of composition the chain rule gives a line that lies below the function
once it is lowered by that error. This holds even where rounding picks the wrong side of a kink.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import DivExpression
from cvxpy.atoms.affine.concatenate import Concatenate
from cvxpy.atoms.affine.hstack import Hstack
from cvxpy.atoms.affine.vstack import Vstack
from cvxpy.atoms.elementwise.elementwise import Elementwise
from cvxpy.atoms.elementwise.power import Power
from cvxpy.atoms.pnorm import Pnorm

from svmqp._rounding import EPS, FUNCTION_ROUNDING, SPARE, UNIT, two_sum

# Linear in all their arguments at once. Any other affine atom of several arguments is a product.
_JOINS = (AddExpression, Hstack, Vstack, Concatenate)
# These only choose among their arguments, and so never round.
_CHOICES = (cp.abs, cp.max, cp.maximum, cp.min, cp.minimum)
#: Their values and derivatives hold a logarithm, whose error is absolute where it is near zero.
ENTROPIES = (cp.entr, cp.kl_div, cp.rel_entr)
# Softmax takes exp of a rounded difference, which is above −750 unless the result underflows.
_SOFTMAX_ROUNDINGS = 750


class Rounded(NamedTuple):
    """The true figure is within ``error`` of ``value``. Either is NaN where nothing is known."""

    value: Any
    error: Any = 0.0


class Node:
    """An atom and its arguments, or the variable, or a constant, which is evaluated only once."""

    def __init__(self, expression: Any) -> None:
        self.atom, self.args = expression, [Node(arg) for arg in expression.args]
        self.is_affine = isinstance(expression, AffAtom)
        self.is_elementwise = isinstance(expression, Elementwise)
        self.is_product = len(self.args) > 1 and not isinstance(expression, _JOINS)
        self.constant: Rounded | None = None
        if expression.is_constant():
            with np.errstate(all="ignore"):
                self.constant = self.at(None) if self.args else Rounded(expression.value)

    def value_at(self, x: np.ndarray) -> Any:
        if self.constant:
            return self.constant.value
        return self.applied([arg.value_at(x) for arg in self.args]) if self.args else x

    def at(self, x: Any) -> Rounded:
        if self.constant:
            return self.constant
        return self.rounded([arg.at(x) for arg in self.args]) if self.args else Rounded(x)

    def applied(self, args: Sequence[Any]) -> Any:
        """NaN outside the domain. Of the powers, cvxpy defines 1, 2, 4 and so on everywhere."""
        atom = self.atom
        value = atom.numeric(list(args))
        if sp.issparse(value) and not atom.is_constant():
            return value.toarray()
        if isinstance(atom, Power):
            p = float(atom.p.value)
            if not (p >= 1 and np.log2(p).is_integer()):
                return np.where(args[0] < 0, np.nan, value)
        if isinstance(atom, cp.quad_over_lin):
            return np.where(args[1] <= 0, np.nan, value)
        return value

    def rounded(self, args: Sequence[Rounded]) -> Rounded:
        """The atom on arguments that have errors of their own."""
        if isinstance(self.atom, AddExpression):
            return _sum_of(args)
        values = [arg.value for arg in args]
        value = self.applied(values)
        if sp.issparse(value):  # A constant matrix that is only reshaped.
            return Rounded(value)
        if self.is_affine:
            return Rounded(value, self._affine_error(args, value))
        own = error = self._own_error(args, value)
        for place, arg in enumerate(args):
            if np.any(arg.error):
                error = error + self._change(args, place, value) + 2 * own
        return Rounded(value, error * SPARE)

    # Affine atoms.

    def linear_part(self, values: Sequence[Any], changes: Sequence[Any]) -> list[Any]:
        """The arguments that give the atom's change. A change of None marks a constant."""
        return [
            (value if self.is_product else np.zeros(arg.atom.shape)) if change is None else change
            for arg, value, change in zip(self.args, values, changes, strict=True)
        ]

    def size_of(self, args: Sequence[Any]) -> Any:
        """The atom with every term made positive."""
        return np.abs(self.applied([abs(arg) for arg in args]))

    @cached_property
    def _affine_roundings(self) -> Any:
        """For each entry, one for each of its terms but the first, and one for their products."""
        marks = [
            (arg.constant.value != 0) * 1.0 if arg.constant else np.ones(arg.atom.shape)
            for arg in self.args
        ]
        return np.maximum(self.size_of(marks) - 1 + self.is_product, 0)

    def _affine_error(self, args: Sequence[Rounded], value: Any) -> Any:
        values = [arg.value for arg in args]
        if isinstance(self.atom, DivExpression):
            inherited = (args[0].error + np.abs(value) * args[1].error) / np.abs(values[1])
            return (inherited + UNIT * np.abs(value)) * SPARE
        error = UNIT * self._affine_roundings * self.size_of(values)
        inexact = [place for place, arg in enumerate(args) if np.any(arg.error)]
        for place in inexact:
            changes: list[Any] = [None] * len(args)
            changes[place] = np.broadcast_to(args[place].error, self.args[place].atom.shape)
            error = error + self.size_of(self.linear_part(values, changes))
        return error * SPARE

    # The other atoms.

    def _own_error(self, args: Sequence[Rounded], value: Any) -> Any:
        atom, size, values = self.atom, np.abs(value), [arg.value for arg in args]
        if isinstance(atom, _CHOICES):
            return 0.0
        if isinstance(atom, cp.exp | Power):  # C's standard makes exp(0) and each 1^p exact.
            exact_at = 1.0 if isinstance(atom, Power) else 0.0
            size = size * ((values[0] != exact_at) | (args[0].error != 0))
        elif isinstance(atom, ENTROPIES):
            size = size + sum(map(np.abs, values))
        elif not self.is_elementwise:
            size = np.fmax(size, self.size_of(values))
        return self._share(value) * size

    def _share(self, value: Any) -> Any:
        """A function's rounding, and one more for each term that is summed inside it."""
        if self.is_elementwise:
            return FUNCTION_ROUNDING
        roundings = 2 * self.args[0].atom.size / self.atom.size
        if isinstance(self.atom, Pnorm) and self.atom.p != 2:  # The exponent 1/p is rounded.
            roundings = roundings + np.abs(np.log(np.where(value > 0, value, 1.0)))
        return FUNCTION_ROUNDING + roundings * UNIT

    def derivative_share(self, value: Any) -> float:
        """The rounding in a derivative at exact arguments, as a share of the size of its terms."""
        if isinstance(self.atom, _CHOICES):
            return 2 * UNIT  # Tied arguments share a slope.
        share = float(np.max(self._share(value)))
        if isinstance(self.atom, Pnorm):
            return share * (1 + abs(float(self.atom.p)))
        return share + _SOFTMAX_ROUNDINGS * UNIT * isinstance(self.atom, cp.log_sum_exp)

    def _change(self, args: Sequence[Rounded], place: int, value: Any) -> Any:
        """The most that one argument's error can move the atom.

        A convex or concave atom moves most at a corner of the argument's box: all up or all down
        if it is monotone, and otherwise, as a norm does, with every term growing in size.
        """
        up, down = (np.abs(self.applied(moved) - value) for moved in self.moved(args, place))
        change = np.maximum(up, down)
        if self.is_elementwise or self.atom.is_incr(place) or self.atom.is_decr(place):
            return change
        sizes = [Rounded(abs(arg.value), arg.error) for arg in args]
        grown = self.applied(next(self.moved(sizes, place)))
        return np.maximum(change, np.abs(grown - self.applied([each.value for each in sizes])))

    def moved(self, args: Sequence[Rounded], place: int, entries: Any = True) -> Iterator[list]:
        """The arguments, with some entries of one moved up and then down by more than its error.

        Twice the error lets one argument at a time stand for two that move together.
        """
        value, error = args[place]
        step = np.where((error != 0) & entries, 2 * (error + EPS * np.abs(value)), 0.0)
        least = 0.0 if self.args[place].atom.is_nonneg() else -np.inf
        for end in (value + step, np.maximum(value - step, least)):
            yield [end if other == place else arg.value for other, arg in enumerate(args)]


def _sum_of(terms: Sequence[Rounded]) -> Rounded:
    """Each addition is charged exactly what it lost, so a sum that is exact costs nothing."""
    dense = [Rounded(v.toarray() if sp.issparse(v) else v, error) for v, error in terms]
    total, error = dense[0]
    for term in dense[1:]:
        total, lost = two_sum(total, term.value)
        error = error + term.error + np.abs(lost)
    return Rounded(total, error * SPARE)
