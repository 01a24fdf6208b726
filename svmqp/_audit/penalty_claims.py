"""Which of ``verify``'s own formulas stands for a penalty, and what it must take on trust.

Penalties and functions are looked up by exact class, since a subclass may be another function.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from flint import arb

from svmqp._exceptions import InputError
from svmqp._penalties.functions import function_name
from svmqp._penalties.penalties import Penalty, registered_name
from svmqp._penalties.signed import ClosedFormLoss
from svmqp._penalties.tangent import find_tangent
from svmqp._rounding import FUNCTION_ROUNDING
from svmqp._verify import penalties as exact
from svmqp._verify.bounds import above
from svmqp._verify.products import balls, rationals

#: Makes the penalty in balls. It is called later, at the working precision.
Formula = Callable[[], exact.ExactPenalty]


@dataclass(frozen=True, eq=False)
class Hints:
    """The model's λ, δ and slacks. They only choose among true bounds."""

    lam: np.ndarray
    delta: float
    slacks: Callable[[], np.ndarray]
    copies: int  # How many slacks each row has.


def exact_penalty(penalty: Penalty, C: float, s: np.ndarray, hints: Hints) -> Formula | None:
    """None for the hard margin."""
    formula = _formula_of(penalty)(penalty, C, s, hints)
    if formula is None or not trusted_about(penalty):
        return formula
    baseline, error = arb(penalty.baseline(C)), arb(penalty.baseline_error(C))
    return lambda: replace(formula(), floor=baseline - error)


def trusted_about(penalty: Penalty) -> list[str]:
    formula, notes = _formula_of(penalty), []
    if formula is _convex:
        notes.append("that your P is convex and increasing, and its values and tangents in float64")
    if penalty.has_delta and _exact_function(penalty.F.unshifted) is None:
        notes.append("that your F is convex and increasing, and its values and slopes in float64")
    if penalty.has_delta and _exact_loss(penalty.loss) is None:
        shape = "never negative" if penalty.is_signed else "increasing"
        notes.append(f"that your loss is convex and {shape}, and its values and slopes in float64")
    return notes


def _formula_of(penalty: Penalty) -> Callable[..., Formula | None]:
    name = registered_name(penalty)
    if name not in _FORMULAS:
        raise InputError(
            f"verify has no formula of its own for the penalty {penalty.name}. "
            "Write it as Convex(P), whose values and tangents verify takes on trust."
        )
    return _FORMULAS[name]


def _hard(penalty: Any, C: float, s: np.ndarray, hints: Hints) -> None:
    return None


def _top_k(penalty: Any, C: float, s: np.ndarray, hints: Hints) -> Formula:
    return partial(exact.top_k, penalty.k, C, s)


def _convex(penalty: Any, C: float, s: np.ndarray, hints: Hints) -> Formula:
    g, c = penalty.tangent(hints.lam, s, C, hints.slacks())
    trusted = exact.ExactPenalty(
        lambda xi: arb(penalty.value(_floats_above(xi), s, C)), lambda lam: arb(c), rationals(g)
    )
    return lambda: trusted


def _slack_sum(penalty: Any, C: float, s: np.ndarray, hints: Hints) -> Formula:
    given = penalty.F.unshifted
    F = _exact_function(given) or _trusted_function(given, hints.delta / C)
    trusted = _trusted_signed_loss if penalty.is_signed else _trusted_loss
    loss = _exact_loss(penalty.loss) or partial(trusted, penalty.loss, s, hints)
    return lambda: exact.general(F(), loss(), C, s, hints.delta, hints.copies)


def _exact_loss(loss: Any) -> Callable[[], exact.ExactLoss] | None:
    if loss.is_power:
        return partial(exact.power_loss, loss.sigma)
    if isinstance(loss, ClosedFormLoss):
        return partial(exact.SIGNED_LOSSES[loss.name], **loss.stored())
    function = _exact_function(loss.function.unshifted)
    as_loss = exact.mirrored if loss.is_signed else exact.loss_of
    return function and (lambda: as_loss(function()))


def _trusted_loss(loss: Any, s: np.ndarray, hints: Hints) -> exact.ExactLoss:
    """A user's loss: its values, and for each row one line below it of about that row's slope."""
    slopes = np.minimum(hints.lam / ((hints.delta or 1.0) * s), loss.max_slope)
    offset, error, heights = (
        arb(loss.offset),
        arb(loss.offset_error),
        balls(loss.conjugates(slopes)),
    )
    return exact.ExactLoss(
        lambda xi: balls(loss.values_above(_floats_above(xi))) + (offset + error),
        lambda g: heights - (offset - error),
        rationals(slopes * (1 - FUNCTION_ROUNDING)),
    )


def _trusted_signed_loss(loss: Any, s: np.ndarray, hints: Hints) -> exact.ExactLoss:
    """The same, where each row's φ* lies below its chord from zero to that row's slope."""
    slopes = np.clip(hints.lam / ((hints.delta or 1.0) * s), loss.min_slope, loss.max_slope)
    heights, divisors = balls(loss.conjugates(slopes)), rationals(np.where(slopes, slopes, 1.0))

    def values(xi: np.ndarray) -> np.ndarray:
        ends = _floats_above(xi), -_floats_above(-xi)
        return balls(np.maximum(*map(loss.values_above, ends))) + arb(loss.offset)

    return exact.ExactLoss(
        values,
        lambda g: heights * balls(g / divisors) - arb(loss.offset),
        rationals(np.maximum(slopes, 0)),
        rationals(np.minimum(slopes, 0)),
        is_signed=True,
    )


def _exact_function(function: Any) -> Callable[[], exact.ExactFunction] | None:
    name = function_name(function)
    if name not in exact.FUNCTIONS:
        return None
    return partial(exact.FUNCTIONS[name], *(getattr(function, key) for key in function.parameters))


def _trusted_function(F: Any, slope: float) -> Callable[[], exact.ExactFunction]:
    """A user's F: its values, and one line below it of about this slope."""
    line = find_tangent(F, lambda u: slope, 1.0)
    only = rationals(line.slope)

    def value(u: arb) -> arb:
        found = arb(F.value_above(above(u)))
        return found + abs(found) * FUNCTION_ROUNDING

    return lambda: exact.ExactFunction(value, lambda t: arb(line.conjugate), only, only)


def _floats_above(xi: np.ndarray) -> np.ndarray:
    return np.array([above(each) for each in xi])


_FORMULAS: dict[str | None, Callable[..., Formula | None]] = {
    "hard": _hard,
    "l1": _slack_sum,
    "squared_sum": _slack_sum,
    "squared_hinge": _slack_sum,
    "least_squares": _slack_sum,
    "logistic": _slack_sum,
    "pinball": _slack_sum,
    "general": _slack_sum,
    "top_k": _top_k,
    "convex": _convex,
}
