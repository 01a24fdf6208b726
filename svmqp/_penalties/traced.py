"""A user's function of a cvxpy expression, evaluated and differentiated by cvxpy."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from svmqp._exceptions import InputError
from svmqp._rounding import LIBRARY_ROUNDINGS

# A cvxpy expression is evaluated by assigning to its variable, which threads must not interleave.
_EVALUATION = threading.Lock()
#: Slopes at zero are taken here, since some atoms have none at the edge of their domain.
NEAR_ZERO = 1e-100
#: Beyond one for each term of a sum, a user's expression is trusted to this many roundings: enough
#: for three library functions in a row, and the arithmetic between them.
TRACED_ROUNDINGS = 4 * LIBRARY_ROUNDINGS


def traced_expression(function: Callable[[Any], Any], variable: Any, name: str, of: str) -> Any:
    """``function`` of the variable, and of no other. Messages call it ``name(of)``."""
    import cvxpy as cp

    try:
        traced = function(variable)
    except Exception as error:
        cause = " ".join(str(error).split()).split(". ")[0].rstrip(".")
        raise InputError(
            f"{name} failed on a cvxpy expression ({type(error).__name__}: {cause}). "
            f"Write it with cvxpy's atoms, such as cp.exp({of}) rather than np.exp({of})."
        ) from error
    if not isinstance(traced, cp.Expression) or traced.is_constant():
        raise InputError(
            f"{name} must be increasing, but it gives a constant. Make it depend on {of}."
        )
    if len(traced.variables()) > 1 or traced.parameters():
        raise InputError(
            f"{name} must depend on {of} alone, with no other cvxpy Variable or Parameter."
        )
    return traced


class Traced:
    """``function`` on a non-negative variable of this shape. Messages call it ``name(of)``."""

    def __init__(
        self, function: Callable[[Any], Any], shape: tuple[int, ...], name: str, of: str
    ) -> None:
        import cvxpy as cp

        self.name, self.variable = name, cp.Variable(shape, nonneg=True)
        traced = traced_expression(function, self.variable, name, of)
        if not traced.is_scalar():
            raise InputError(f"{name} must give one number that depends on {of} alone.")
        self.expression = _with_true_slopes(cp.sum(traced))
        self.domain = self.expression.domain

    def value(self, x: Any) -> float:
        """Infinite outside the domain, and where it overflows."""
        with _EVALUATION, np.errstate(all="ignore"):
            self.variable.save_value(np.array(x, dtype=float))
            inside = all(limit.value(tolerance=0) for limit in self.domain)
            value = float(self.expression.value) if inside else math.inf
        return math.inf if math.isnan(value) else value

    def gradient(self, x: Any) -> np.ndarray:
        """A subgradient, which is infinite where there is none."""
        with _EVALUATION, np.errstate(all="ignore"):
            self.variable.save_value(np.array(np.maximum(x, NEAR_ZERO), dtype=float))
            try:
                found = self.expression.grad[self.variable]
            except (NotImplementedError, ValueError) as error:
                raise InputError(
                    f"cvxpy cannot differentiate {self.name}, and the bound needs its tangents. "
                    "Write it with other atoms."
                ) from error
        if found is None:
            return np.full(self.variable.size, math.inf)
        found = np.ravel(found.toarray() if hasattr(found, "toarray") else found)
        return np.where(np.isnan(found), math.inf, found)


def _with_true_slopes(expression: Any) -> Any:
    """The same function, without the atoms whose gradient in cvxpy is missing or no subgradient.

    It differentiates a power with the exponent as a fraction. At a tie, ``sum_largest`` with a
    fractional k (so ``cvar`` too) loses a term, and ``sum_squares`` along an axis mixes up its
    entries. Such a slope could give a false bound.
    """
    import cvxpy as cp
    from cvxpy.atoms.elementwise.power import PowerApprox

    if not expression.args:
        return expression
    args = [_with_true_slopes(each) for each in expression.args]
    if isinstance(expression, PowerApprox) and expression.approx_error:
        return cp.power(args[0], expression.p, approx=False)
    if isinstance(expression, cp.norm_inf):
        return cp.max(cp.abs(args[0]), axis=expression.axis, keepdims=expression.keepdims)
    if isinstance(expression, cp.quad_over_lin) and expression.axis is not None:
        squares = cp.sum(cp.square(args[0]), axis=expression.axis, keepdims=expression.keepdims)
        return squares / args[1]
    if isinstance(expression, cp.sum_largest) and expression.is_scalar() and expression.k % 1:
        whole, part = divmod(min(expression.k, args[0].size), 1)
        shares = {int(whole): 1 - part, int(whole) + 1: part}
        return sum(share * cp.sum_largest(args[0], k) for k, share in shares.items() if k * share)
    return expression.copy(args)
