"""A polynomial kernel's Gram matrix, held as the monomials of its rows."""

from __future__ import annotations

import numpy as np

from svmqp._kernels.gram import Expansion
from svmqp._kernels.kernel import Kernel, Matrix
from svmqp._kernels.linear import LinearGram, far_centre, sampled
from svmqp._kernels.monomials import Monomials
from svmqp._kernels.predict import Precision
from svmqp._resources import slices
from svmqp._rounding import LONG_UNIT, UNIT

_BLOCK_ROWS = 1024  # At a time, which limits the temporary arrays in long double.


class MonomialGram(LinearGram):
    """Z is φ − centre, computed in long double and then rounded. The bounds are for the exact φ."""

    def __init__(self, X: Matrix, kernel: Kernel, balanced: bool) -> None:
        monomials = Monomials(kernel, X.shape[1])
        centre = np.zeros(len(monomials.counts))
        if balanced:
            centre = far_centre(monomials.of(sampled(X)).astype(float))
        blocks = slices(X.shape[0], _BLOCK_ROWS)
        Z = np.vstack([(monomials.of(X[rows]) - centre).astype(float) for rows in blocks])
        super().__init__(Z, np.zeros(len(centre)))
        self.centre = centre
        self.long_error = (monomials.roundings + 1) * LONG_UNIT  # One more, for the centring.

    def _entry_error(self, centred: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """The error in entries of Z, or in sums of them, given their sizes and their centre's."""
        return UNIT * centred + self.long_error * (centred + centre)

    def bounded_combination(
        self, beta: np.ndarray, precision: int
    ) -> tuple[np.ndarray, np.ndarray]:
        w, error = super().bounded_combination(beta, precision)
        entries = self._entry_error(self.column_max, np.abs(self.centre))
        return w, error + np.abs(beta).sum() * entries

    def evaluate(self, coefficients: np.ndarray, precision: int = Precision.FAST) -> Expansion:
        plain = super().evaluate(coefficients)
        far = np.abs(self.centre) @ np.abs(coefficients)
        error = plain.score_error + self._entry_error(self.magnitudes(coefficients), far)
        return Expansion(coefficients, plain.scores, error, plain.norm, plain.norm_error)

    def prediction_error(self, expansion: Expansion, precision: int) -> np.ndarray:
        """At any precision, prediction computes φ, its d terms and b in long double."""
        share = self.long_error + (self.d + 1) * LONG_UNIT
        return share / UNIT * self.coefficient_rounding(expansion.coefficients)
