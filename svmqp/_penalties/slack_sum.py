"""The penalty C·F(Σ s φ(ξ)), whose term in the dual is

    C·F*(δ/C) + δ Σ s φ*(λ / (δ s)).

δ ≥ 0 is a variable of the dual, and any δ gives a valid bound. F answers for the first part and the
loss φ for the second. With a linear F, the numerical methods also take a stack of problems.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from svmqp._exceptions import InputError, option, setting
from svmqp._penalties.base import Conjugate, Penalty, PenaltySettings
from svmqp._penalties.functions import (
    Power,
    checked_function,
    function_from_stored,
    function_from_text,
    stored_function,
)
from svmqp._penalties.loss import Loss
from svmqp._penalties.notation import Notation
from svmqp._penalties.outer import Mirrored, Outer, Shifted
from svmqp._penalties.own import UserFunction, UserLoss, UserOuter, own_atoms
from svmqp._penalties.own_signed import UserSignedLoss, looks_signed
from svmqp._penalties.power_loss import HINGE, PowerLoss
from svmqp._penalties.tabulated_loss import TabulatedLoss
from svmqp._penalties.terms import Term
from svmqp._pickles import public
from svmqp._rounding import FUNCTION_ROUNDING, SPARE
from svmqp._validation import number

IDENTITY = Power(1).checked()

Function = Outer | Callable[[Any], Any]

_MEANT_AS_SIGNED = (
    "This loss looks meant for the signed margin, but General gives it the slack "
    "max(1 - y f(x), 0), so all the rows beyond the margin pay alike. Add signed=True to give it "
    "1 - y f(x) itself, or signed=False if you mean the slack."
)


@public
class General(PenaltySettings):
    """The penalty C·F(Σ s φ(ξ)), where φ is ξ^σ or a loss of your choice.

    Parameters
    ----------
    F : Power, Exp, Huber or callable, default F(u) = u
        Applied to the total. It is convex and increasing on u ≥ 0. A callable receives and returns
        a cvxpy expression.
    sigma : float, default 1
        The power of each slack, at least 1.
    loss : Power, Exp, Huber or callable, optional
        φ, applied to each slack in place of a power. It is convex and increasing on ξ ≥ 0. A
        callable receives a cvxpy vector, and works on each of its entries. Any φ(0) is paid once
        for each row, in a regression too.
    signed : bool, optional
        If True, ``loss`` gets ξ = 1 − y f(x) of either sign, and so also prices the rows beyond the
        margin. It must be convex and never negative, and the model a classifier. ``Power`` and
        ``Huber`` then act on the size of ξ. If False, ``loss`` gets the slack max(ξ, 0). So it does
        by default, with a warning if it looks meant for either sign.

    Examples
    --------
    >>> huberised_hinge = General(loss=Huber(0.5))
    >>> robust_least_squares = General(loss=Huber(0.5), signed=True)
    """

    # Pickles of earlier releases lack these.
    loss: Function | None = None
    signed: bool | None = None

    def __init__(
        self,
        F: Function | None = None,
        sigma: float = 1.0,
        loss: Function | None = None,
        signed: bool | None = None,
    ) -> None:
        self.F = F
        self.sigma = sigma
        self.loss = loss
        self.signed = signed

    def checked(self) -> Penalty:
        loss = self._checked_loss()
        F = IDENTITY if self.F is None else checked_function(self.F, "F", UserOuter)
        if loss.offset < 0 and not F.is_linear:
            raise InputError(
                f"loss(0) is {loss.offset:g}, but F is defined only for a total of zero or more. "
                f"Add {-loss.offset:g} to the loss."
            )
        own = getattr(loss, "function", None)
        in_doubt = self.signed is None and isinstance(own, UserLoss) and looks_signed(own.function)
        return SlackSum(f"{F.label}, {loss.label}", F, loss, _MEANT_AS_SIGNED * in_doubt)

    def _checked_loss(self) -> Loss:
        sigma = number("sigma", self.sigma)
        if sigma < 1:
            raise InputError(
                f"sigma must be at least 1, not {sigma:g}: below 1, ξ^σ is not convex."
            )
        if not isinstance(self.signed, bool | np.bool_ | None):
            raise InputError(f"signed must be True or False, not {self.signed!r}.")
        if self.loss is None and self.signed:
            raise InputError(
                f"{option('signed')} needs a {option('loss')}, such as Power(p), which is |ξ|^p/p. "
                f"For ξ² itself, use {setting('penalty', 'least_squares')}."
            )
        if self.loss is None:
            return PowerLoss(sigma)
        if sigma != 1:
            raise InputError(
                f"sigma={sigma:g} and loss each say what one slack costs. Leave out sigma, and "
                "write any power into the loss."
            )
        function = checked_function(self.loss, "loss", UserSignedLoss if self.signed else UserLoss)
        if not self.signed or function.is_signed:
            return TabulatedLoss(function)
        if not function.is_even:
            raise InputError(
                f"{function.label} is defined for a slack of zero or more, and cannot be a signed "
                "loss. Give one that is never negative, such as lambda xi: cp.exp(xi - 1)."
            )
        return TabulatedLoss(Mirrored(function))


@dataclass(frozen=True)
class SlackSum(Penalty):
    F: Outer = IDENTITY
    loss: Loss = HINGE
    caution: str = field(default="", compare=False, repr=False)

    has_delta = True
    shaped_by: ClassVar[tuple[str, ...]] = ("F", "sigma", "loss", "signed")

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Earlier releases held σ in place of the loss."""
        if "sigma" in state:
            state = {"name": state["name"], "F": state["F"], "loss": PowerLoss(state["sigma"])}
        vars(self).update(state)

    @property
    def sigma(self) -> float:
        """The exponent if the loss is ξ^σ, and otherwise NaN."""
        return self.loss.sigma

    def value(self, xi: np.ndarray, s: np.ndarray, C: float) -> float:
        cost = C * self.F.value_above(self.loss.total_above(xi, s))
        return cost + FUNCTION_ROUNDING * abs(cost)

    def worst_slacks(self, shortfall: np.ndarray, error: np.ndarray) -> np.ndarray:
        return self.loss.worst_slacks(shortfall, error)

    def primal_term(self, xi: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        import cvxpy as cp

        F, total = self.F, self.loss.primal_total(xi, s, power_cones)
        if F.is_linear:
            return Term(C * (F.value(0.0) + F.max_slope * total))
        # F is increasing, so u falls to the total even where cvxpy cannot see that it is.
        u = cp.Variable(name="u", nonneg=True)
        return Term(C * F.expression(u), [total <= u])

    def dual_term(self, lam: Any, s: np.ndarray, C: float, power_cones: bool) -> Term:
        import cvxpy as cp

        if self.F.is_linear:
            delta = cp.Constant(self.price(C))
            conjugate, domain = -self.F.value(0.0), list[Any]()
        else:
            delta = cp.Variable(name="delta", nonneg=True)
            conjugate, domain = self.F.conjugate(delta / C)
        rows = self.loss.dual_term(lam, s, delta, power_cones)
        return Term(C * conjugate + rows.expression, [*domain, *rows.constraints], delta)

    def repaired(
        self, lam: np.ndarray, s: np.ndarray, C: float, xi: np.ndarray, delta: float | None
    ) -> np.ndarray:
        if self.loss.max_slope == np.inf:
            return lam
        largest_delta = C * self.F.max_slope
        if delta is not None and self.moves_delta:
            largest_delta = min(largest_delta, max(delta, 0))
        lam = np.minimum(lam, largest_delta * self.loss.max_slope * s)
        least = self.loss.min_slope
        return np.maximum(lam, largest_delta * least * s) if least else lam

    def conjugate(self, lam: np.ndarray, s: np.ndarray, C: float, xi: np.ndarray) -> Conjugate:
        if self.F.is_linear:
            tangent = self.F.tangent(0.0)
        else:
            tangent = self.loss.best_tangent(self.F, lam, s, C, self.total_slack(xi, s))
        delta = C * tangent.slope
        rows = self.loss.conjugate_above(lam, s, delta)
        return Conjugate(C * tangent.conjugate + rows.value, delta, rows.size)

    def baseline(self, C: float) -> float:
        return C * self.F.at_zero

    def baseline_error(self, C: float) -> float:
        return C * (self.F.zero_error * SPARE + FUNCTION_ROUNDING * abs(self.F.at_zero))

    @property
    def assumptions(self) -> tuple[str, ...]:
        parts = {"F": self.F.unshifted, "loss": getattr(self.loss, "function", None)}
        found = [own_atoms(role) for role, part in parts.items() if isinstance(part, UserFunction)]
        if isinstance(parts["loss"], UserSignedLoss):
            found.append("your signed loss is never negative: that is tested, not proved")
        return tuple(found)

    @property
    def may_be_flat(self) -> bool:
        return self.F.may_be_flat or not self.loss.is_power

    def on_rows(self, s: np.ndarray, copies: int) -> Penalty:
        loss = self.loss
        if not (loss.offset or loss.offset_error):
            return self
        weight = math.fsum(s) / copies
        shift = weight * loss.offset
        error = weight * loss.offset_error * SPARE + FUNCTION_ROUNDING * abs(shift)
        return replace(self, F=Shifted(self.F.unshifted, shift, error).checked())

    def price(self, C: float) -> float:
        return C * self.F.max_slope

    def plain(self) -> Penalty:
        return SlackSum(self.name, IDENTITY, self.loss)

    def total_slack(self, xi: np.ndarray, s: np.ndarray) -> float:
        return self.loss.total(xi, s)

    def cones_needed(self, form: str) -> str | None:
        return self.loss.cones_needed(form)

    @property
    def exponents(self) -> tuple[float, ...]:
        return (self.sigma,) if self.loss.is_power else ()

    @property
    def notation(self) -> Notation:
        F = self.F.unshifted
        is_plain = isinstance(F, Power) and F.is_linear
        rows = self.loss.notation("C" if is_plain else "δ")
        total = F.notation(rows.primal)
        return replace(
            rows,
            primal=total.primal,
            dual=total.dual + rows.dual,
            on_multipliers=rows.on_multipliers + (() if is_plain else ("δ ≥ 0",)),
            where=total.where + rows.where,
        )

    def stored(self, rows: int) -> dict[str, Any]:
        return {"F": stored_function(self.F.unshifted)} | self.loss.stored()

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], functions: Iterator[Any]) -> General:
        F = function_from_stored(stored["F"], functions)
        if "loss" in stored:
            loss = function_from_stored(stored["loss"], functions)
            return General(F, stored.get("sigma", 1.0), loss, stored.get("signed"))
        return General(F, stored["sigma"])

    @classmethod
    def from_spelling(cls, spelled: Mapping[str, Any]) -> General:
        if not spelled:  # Named alone, it stands for a case that no other name covers.
            return General(Power(2), 1.5)
        F = function_from_text(str(spelled.get("F", "power:1")))
        loss = function_from_text(str(spelled["loss"]), "loss") if "loss" in spelled else None
        return General(F, spelled.get("sigma", 1.0), loss, spelled.get("signed"))
