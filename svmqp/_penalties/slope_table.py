"""The curve of a loss's slope g against its slack ξ, as straight pieces between knots.

The curve is level before its first knot, which is (0, 0) for a loss on the slack, and past its
last. Knots are placed only where it bends, so a loss made of lines and parabolas is followed
exactly. Each knot is a true tangent, with φ*(g) = g ξ − φ(ξ). Since φ* is convex, its chords
between knots lie above it, which is the side that a lower bound needs.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from svmqp._penalties.traced import NEAR_ZERO

#: Slopes within this share of a knot's are on that knot. It absorbs the rounding of λ/(δ s).
ON_KNOT = 1e-13
#: A piece that is narrower than this share of its slack is a kink.
KINK_WIDTH = 1e-12
# A smaller relative rise is level. It keeps distinct levels further apart than ON_KNOT.
_LEVEL = 1e-12
# The relative error of the pieces. The gap that it leaves is about its square, and the count of
# knots goes as one over its root.
_SLOPE_ERROR = 1e-5
# The first knots. Past the last, and past the steepest slope, solvers take the loss to be linear.
_FIRST_KNOTS = np.append(NEAR_ZERO, 2.0 ** np.arange(-20, 51))
SIGNED_KNOTS = np.append(-_FIRST_KNOTS[::-1], _FIRST_KNOTS)
_FLATTEST, _STEEPEST = 1e-50, 1e50
# A kink is located to this share of its slack, or to this slack.
_NARROWEST_SHARE, _NARROWEST = 1e-13, 1e-18
# Where each piece is tested and cut. They are irrational, so that no regular staircase passes.
_CUTS = np.array([[(3 - 5**0.5) / 2], [0.5**0.5]])
# Neighbouring pieces whose rates agree to this share are one line.
_STRAIGHT = 1e-9

Function = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Tangents:
    """Points of the curve, each with a bound on φ* at its slope."""

    slacks: np.ndarray
    slopes: np.ndarray
    conjugates: np.ndarray

    def at(self, places: np.ndarray) -> Tangents:
        return Tangents(self.slacks[places], self.slopes[places], self.conjugates[places])

    def mirrored(self) -> Tangents:
        """Those of ξ ↦ φ(−ξ), in order. Subtracting from zero leaves no −0."""
        return Tangents(0.0 - self.slacks[::-1], 0.0 - self.slopes[::-1], self.conjugates[::-1])

    def joined(self, other: Tangents) -> Tangents:
        return Tangents(*map(np.append, vars(self).values(), vars(other).values()))

    def unless(self, replaced: np.ndarray, other: Tangents) -> Tangents:
        return Tangents(
            np.where(replaced, other.slacks, self.slacks),
            np.where(replaced, other.slopes, self.slopes),
            np.where(replaced, other.conjugates, self.conjugates),
        )


def slope_table(
    slopes: Function,
    slope_range: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    tangents: Callable[[np.ndarray], Tangents],
    is_signed: bool = False,
) -> Tangents:
    """The knots, in order. One has the slope zero, and the last piece is not level."""
    first_knots = SIGNED_KNOTS if is_signed else _FIRST_KNOTS
    least, most = slope_range(first_knots)
    with np.errstate(invalid="ignore"):
        doubt = np.nan_to_num(most - least, posinf=0.0)
    # A knot may lie on a kink, so the surer end of each piece speaks for its rounding.
    found = tangents(_bends(slopes, first_knots, noise=np.minimum(doubt[:-1], doubt[1:])))
    found = found.at((np.abs(found.slopes) <= _STEEPEST) & np.isfinite(found.conjugates))
    found = replace(found, slacks=np.where(np.abs(found.slacks) == NEAR_ZERO, 0.0, found.slacks))
    if not is_signed:  # φ lies above its tangent at zero, so φ* is zero up to that slope.
        found.conjugates[0] = 0.0
        return _without_straight_knots(_rising_from(0.0, found))
    bottom, count = _bottom(found)
    left = _rising_from(-bottom, found.at(np.arange(count)).mirrored()).mirrored()
    right = _rising_from(bottom, found.at(np.arange(count, len(found.slacks))))
    return _without_straight_knots(left.joined(right.at(np.arange(1, len(right.slacks)))))


def _bottom(found: Tangents) -> tuple[float, int]:
    """About the ξ where the slope passes zero, and how many of the tangents lie before it."""
    flat = np.flatnonzero(np.abs(found.slopes) <= _FLATTEST)
    if len(flat):  # Far from the margin, a slope of zero may be all rounding.
        count = int(flat[np.argmin(np.abs(found.slacks[flat]))])
        return float(found.slacks[count]), count
    count = int(np.argmax(found.slopes > 0))
    around = slice(max(count - 1, 0), count + 1)
    return float(np.interp(0.0, found.slopes[around], found.slacks[around])), count


def _rising_from(bottom: float, found: Tangents) -> Tangents:
    """The curve from a slack where φ is least, through tangents that lie on from there."""
    slacks, conjugates = np.append(bottom, found.slacks), np.append(0.0, found.conjugates)
    rising = np.maximum.accumulate(np.append(0.0, found.slopes))
    # A level's first tangent stands for all of it, since its rounding is the least.
    starts_level = np.append(True, np.diff(rising) > _LEVEL * rising[1:] + _FLATTEST)
    first = np.maximum.accumulate(np.arange(len(slacks)) * starts_level)
    distinct = starts_level | np.append(True, np.diff(slacks) > 0)
    distinct[first[-1] + 1 :] = False
    return Tangents(slacks, rising[first], conjugates[first]).at(distinct)


def _bends(slopes: Function, first_knots: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Cut each piece in three until the slope is straight to within its noise, or is a kink's."""

    def capped(slacks: np.ndarray) -> np.ndarray:
        return np.clip(slopes(slacks), -2 * _STEEPEST, 2 * _STEEPEST)

    knots = [first_knots]
    ends = np.array([first_knots[:-1], first_knots[1:]])
    while ends.size:
        width = ends[1] - ends[0]
        cuts = ends[0] + _CUTS * width
        points = np.vstack([ends[0], cuts, ends[1]])
        found = capped(points)
        error = np.abs(found[0] + _CUTS * (found[3] - found[0]) - found[1:3])
        bent = (error > _SLOPE_ERROR * np.abs(found[1:3]) + noise + _FLATTEST).any(axis=0)
        bent &= width > _NARROWEST_SHARE * np.abs(ends[1]) + _NARROWEST
        bent &= (found[0] <= _STEEPEST) & (found[3] >= -_STEEPEST)
        knots.append(cuts[:, bent].ravel())
        ends = np.array([points[:-1, bent].ravel(), points[1:, bent].ravel()])
        noise = np.tile(noise[bent], 3)
    return np.sort(np.concatenate(knots))


def _without_straight_knots(table: Tangents) -> Tangents:
    """A level piece is left with exactly two knots."""
    if len(table.slacks) < 3:
        return table
    rise, run = np.diff(table.slopes), np.diff(table.slacks)
    before, after = rise[:-1] * run[1:], rise[1:] * run[:-1]
    bends = np.abs(after - before) > _STRAIGHT * np.maximum(before, after)
    # Pieces are read from their left end, so one that began far below zero would lose digits.
    slanted = (rise[:-1] > 0) & (run[:-1] > 0)
    bends |= (slanted & (table.slacks[1:-1] <= 0)) | ((rise[:-1] > 0) & (table.slopes[1:-1] == 0))
    return table.at(np.concatenate([[True], bends, [True]]))
