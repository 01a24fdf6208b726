"""Any convex loss that is given as a function: increasing on the slack, or signed."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmqp._penalties.curve_loss import CurveLoss
from svmqp._penalties.functions import stored_function
from svmqp._penalties.notation import Notation
from svmqp._penalties.outer import Outer
from svmqp._penalties.slope_table import KINK_WIDTH, Tangents
from svmqp._penalties.terms import Term, scaled_conjugate
from svmqp._rounding import TINY, UNIT

# A chord between two tangents: two differences, a quotient, a product and a sum.
_CHORD_ROUNDING = 6 * UNIT


class TabulatedLoss(CurveLoss):
    """φ is ``function`` less its least value, which is ``offset``."""

    def __init__(self, function: Outer) -> None:
        self.function, self.is_signed = function, function.is_signed
        least, error = function.least
        self.offset = least if abs(least) > error else 0.0
        self.offset_error = error + abs(least - self.offset)

    def __reduce__(self) -> tuple[Any, ...]:
        return TabulatedLoss, (self.function,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TabulatedLoss) and self._settings == other._settings

    def __hash__(self) -> int:
        return hash(type(self.function))

    @property
    def _settings(self) -> tuple[type, dict[str, Any]]:
        return type(self.function), self.function.unshifted.get_params(deep=False)

    @property
    def label(self) -> str:
        return f"{'signed ' * self.is_signed}loss={self.function.label}"

    def notation(self, delta: str) -> Notation:
        dual = f"{delta} Σ sᵢ φ*(λᵢ/({delta} sᵢ))"
        notation = Notation("Σ sᵢ φ(ξᵢ)", (dual,), where=(("φ", self.function.label),))
        return notation.on_signed_margin() if self.is_signed else notation

    def stored(self) -> dict[str, Any]:
        signed = {"signed": True} if self.is_signed else {}
        return {"loss": stored_function(self.function.unshifted, self.is_signed)} | signed

    def values(self, xi: np.ndarray) -> np.ndarray:
        found, some = np.zeros(np.shape(xi)), self.is_signed | (xi > 0)
        found[some] = self.function.value(xi[some]) - self.offset
        return found

    def slopes(self, xi: np.ndarray) -> np.ndarray:
        return np.asarray(self.function.slope(xi))

    def primal_total(self, xi: Any, s: np.ndarray, power_cones: bool) -> Any:
        return s @ self.function.expression(xi) - self.offset * s.sum()

    def dual_term(self, lam: Any, s: np.ndarray, delta: Any, power_cones: bool) -> Term:
        def total(xi: Any) -> Any:
            return self.primal_total(xi, s, power_cones)

        if delta.is_constant():  # Solvers do better with the scale outside the cones.
            return Term(delta * scaled_conjugate(total, lam / delta, 1.0, self.is_signed))
        return Term(scaled_conjugate(total, lam, delta, self.is_signed))

    def cones_needed(self, form: str) -> str | None:
        """cvxpy takes a support function to need cones, whatever its set is."""
        import cvxpy as cp

        xi = cp.Variable(2, nonneg=not self.is_signed)
        if form == "primal" and self.function.expression(xi).is_qpwa():
            return None
        return f"and this loss's {form} needs cones"

    def values_above(self, xi: np.ndarray) -> np.ndarray:
        found, some = np.zeros(xi.shape), self.is_signed | (xi > 0)
        underflow = 0.0 if self.function.may_be_flat else TINY
        found[some] = self.function.rise_above(xi[some]) + underflow
        return found

    def slope_range(self, xi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.function.slope_range(xi)

    def tangents(self, xi: np.ndarray) -> Tangents:
        with np.errstate(over="ignore", invalid="ignore"):
            lines = self.function.tangent_to_rise(xi)
        return Tangents(xi, lines.slope, lines.conjugate)

    def conjugates(self, g: np.ndarray) -> np.ndarray:
        """A chord between two true tangents.

        The table's own chord is loose where the curve bends. There two more tangents close in on
        g: one where the table puts it, and one as far again past what that one missed by.
        """
        table, found = self.table, np.zeros(g.shape)
        some = g != 0 if self.is_signed else g > table.slopes[table.slacks == 0].max()
        g = g[some]
        after = np.maximum(np.searchsorted(table.slopes, g), 1)
        low, high = table.at(after - 1), table.at(after)
        chords = _chord(low, high, g)
        run = high.slacks - low.slacks
        # At a kink the chord is exact.
        is_wide = run > KINK_WIDTH * np.abs(high.slacks)
        curved = np.flatnonzero((low.slopes < g) & (g < high.slopes) & is_wide)
        g, low, high = g[curved], low.at(curved), high.at(curved)
        rate = run[curved] / (high.slopes - low.slopes)
        slack = low.slacks + rate * (g - low.slopes)
        for _ in range(2):
            new = self.tangents(np.clip(slack, low.slacks, high.slacks))
            is_low = new.slopes < g
            low, high = low.unless(is_low, new), high.unless(~is_low, new)
            slack = new.slacks + 2 * rate * (g - new.slopes) + KINK_WIDTH * abs(slack) * is_low
        chords[curved] = np.fmin(chords[curved], _chord(low, high, g))
        found[some] = chords
        return found


def _chord(low: Tangents, high: Tangents, g: np.ndarray) -> np.ndarray:
    share = (g - low.slopes) / (high.slopes - low.slopes)
    chord = low.conjugates + share * (high.conjugates - low.conjugates)
    return chord + _CHORD_ROUNDING * (np.abs(low.conjugates) + share * np.abs(high.conjugates))
