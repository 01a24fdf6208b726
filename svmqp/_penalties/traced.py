"""A user's function, called once on a cvxpy variable to see what it computes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from svmqp._exceptions import InputError
from svmqp._pickles import forwarding

#: Slopes at zero are taken here, since some atoms have none at the edge of their domain.
NEAR_ZERO = 1e-100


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


def no_slopes(name: str, atom: Any) -> InputError:
    return InputError(
        f"svmqp cannot differentiate {name}, which holds cvxpy's {type(atom).__name__}, and the "
        "bound needs its tangents. Write it with other atoms"
        + (", or use Convex(P)." if name == "loss" else ".")
    )


def with_true_slopes(expression: Any, name: str) -> Any:
    """The same function, without the atoms whose gradient in cvxpy is missing or no subgradient.

    It differentiates a power with the exponent as a fraction. At a tie, ``sum_largest`` with a
    fractional k (so ``cvar`` too) loses a term, and ``sum_squares`` along an axis mixes up its
    entries. Such a slope could give a false bound.
    """
    import cvxpy as cp
    from cvxpy.atoms.atom import Atom
    from cvxpy.atoms.elementwise.power import PowerApprox

    if not expression.args:
        return expression
    if not isinstance(expression, Atom):
        raise no_slopes(name, expression)
    args = [with_true_slopes(each, name) for each in expression.args]
    along = {key: getattr(expression, key, None) for key in ("axis", "keepdims")}
    if isinstance(expression, PowerApprox) and expression.approx_error:
        return cp.power(args[0], expression.p, approx=False)
    if isinstance(expression, cp.norm_inf):
        return cp.max(cp.abs(args[0]), **along)
    if isinstance(expression, cp.quad_over_lin) and expression.axis is not None:
        return cp.sum(cp.square(args[0]), **along) / args[1]
    if isinstance(expression, cp.sum_largest) and expression.k % 1:
        whole, part = divmod(min(expression.k, args[0].size // expression.size), 1)
        shares = {int(whole): 1 - part, int(whole) + 1: part}
        return sum(
            share * cp.sum_largest(args[0], k, **along) for k, share in shares.items() if k * share
        )
    return expression.copy(args)


__getattr__ = forwarding(Traced="_penalties.gradient.VectorFunction")
