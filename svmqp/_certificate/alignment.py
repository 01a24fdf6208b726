"""Choosing the last bits of w, so that the best b is a float64.

On rows far from zero, b is near <w, centre>, which may be 1e14 times the margin. Rounding b then
moves every score by up to a hundredth. But a step of one last bit in a weight moves <w, centre> by
about the spacing of b, and by no simple fraction of it. So some small number of such steps makes
<w, centre> fit a float64 b almost exactly, while w itself hardly changes.

This only proposes a model. Whatever error is left shows in its margins, like any other.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

# More steps fit b more closely, and move w further. These move a weight by at most 2e-9 of itself,
# and typically leave 1e-7 of the spacing of b.
_MOST_STEPS = 2**23
_MOST_COLUMNS = 8
#: What aligning typically does to a classifier's margins.
ALIGNMENT_ERROR = 3e-8


def aligned(w: np.ndarray, centre: np.ndarray, b: float, excess: float) -> tuple[np.ndarray, float]:
    """A model near (w, b) whose <w, centre> − b is larger by about ``excess``."""
    spacing = Fraction(math.ulp(b))
    best, least_miss = (w, b), abs(Fraction(excess))
    for column in np.argsort(-np.abs(w * centre))[:_MOST_COLUMNS]:
        if not w[column]:  # A weight of zero stays so.
            continue
        last_bit = math.ulp(w[column])
        step = Fraction(centre[column]) * Fraction(last_bit)
        other_w = w.copy()
        other_w[column] += _steps_to(Fraction(excess), step, spacing) * last_bit
        moved = Fraction(centre[column]) * (Fraction(other_w[column]) - Fraction(w[column]))
        wanted_b = Fraction(b) + moved - Fraction(excess)
        miss = abs(wanted_b - Fraction(float(wanted_b)))
        if miss < least_miss:
            best, least_miss = (other_w, float(wanted_b)), miss
    return best


def _steps_to(target: Fraction, step: Fraction, modulus: Fraction) -> int:
    """A small k for which k·step is near ``target``, up to a multiple of ``modulus``.

    Euclid's algorithm gives ever smaller remainders, each a known number of steps. The target is
    paid off with them, as a sum is with ever smaller coins.
    """
    larger, larger_steps = modulus, 0
    smaller, smaller_steps = step % modulus, 1
    total = 0
    while smaller:
        coins = round(target / smaller)
        if abs(total + coins * smaller_steps) > _MOST_STEPS:
            break
        total += coins * smaller_steps
        target -= coins * smaller
        quotient = round(larger / smaller)
        larger, smaller = smaller, larger - quotient * smaller
        larger_steps, smaller_steps = smaller_steps, larger_steps - quotient * smaller_steps
    return total
