"""R(w) = ½(1 − α)‖w‖² + α‖w‖₁ and its conjugate, in ball arithmetic. α is the ``l1_ratio``."""

from __future__ import annotations

from functools import reduce

import numpy as np
from flint import arb, fmpq

from svmqp._verify.penalties import positive
from svmqp._verify.products import rationals


def cost_of_weights(w: np.ndarray, norm: arb, ratio: float) -> arb:
    """R(w), given ‖w‖². Only a ratio above zero reads w."""
    if not ratio:
        return norm / 2
    return (1 - arb(ratio)) * norm / 2 + arb(ratio) * rationals(np.abs(w)).sum()


def conjugate(v: np.ndarray, ratio: float) -> tuple[fmpq, arb]:
    """A factor t on the multipliers that give v, and R*(t v).

    R*(v) is ‖(|v| − α)₊‖² / (2(1 − α)). At α = 1 it is zero if ‖v‖∞ ≤ 1, which t brings about.
    """
    if ratio < 1:
        excess = positive(np.abs(v) - arb(ratio))
        return fmpq(1), (excess @ excess) / (2 * (1 - arb(ratio)))
    mantissa, exponent = reduce(arb.max, np.abs(v), arb(1)).upper().man_exp()
    return 1 / (fmpq(mantissa) * fmpq(2) ** int(exponent)), arb(0)
